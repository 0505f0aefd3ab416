//! Many attempts as a few figures.

use super::{Attempt, Conditions, Upshot};
use crate::control::Task;
use crate::plot::{Block, tallied};
use crate::statistics::Rate;
use khepera_calibration::fit::median;
use serde::Serialize;
use std::collections::BTreeMap;

#[derive(Clone, Debug, Serialize)]
pub struct Score {
    pub worlds: String,
    pub episodes: usize,
    /// For a task without a goal, the share of episodes that passed.
    pub goal_rate: f64,
    /// Wilson's 95% interval.
    pub goal_rate_interval: [f64; 2],
    /// Episodes that claimed the goal from over 50 mm outside its arrival radius.
    pub false_claims: usize,
    /// Episodes that ended in a hold short of the goal, by its name.
    pub holds: BTreeMap<&'static str, usize>,
    pub contacts_per_episode: f64,
    /// The share of episodes with any contact.
    pub contact_rate: f64,
    pub bumper_trips_per_episode: f64,
    /// Ticks in which a wheel, or the turn, changed sign.
    pub flips_per_second: f64,
    /// The shares of the time in which the shield, and the escape from ruts, steered.
    pub shield_share: f64,
    pub escape_share: f64,
    /// Over the episodes that reached the goal, as is the ratio.
    pub seconds_median: Option<f32>,
    pub path_ratio_median: Option<f32>,
    #[serde(flatten)]
    pub ground: Option<GroundScore>,
}

/// Means, for a task without a goal.
#[derive(Clone, Debug, Serialize)]
pub struct GroundScore {
    pub task: Task,
    pub coverage: f64,
    pub wall_mm_s: f64,
    /// Of the path.
    pub wall_share: f64,
}

impl Score {
    pub(super) fn new(worlds: &str, conditions: &Conditions, attempts: &[Attempt]) -> Self {
        let (episodes, task) = (attempts.len(), conditions.goal.task());
        let arrivals = || attempts.iter().filter(|attempt| attempt.upshot == Upshot::Reached);
        let mean = |measure: fn(&Attempt) -> f64| attempts.iter().map(measure).sum::<f64>() / episodes as f64;
        let rate = Rate::of(attempts.iter().filter(|attempt| attempt.reached).count(), episodes);
        let ticks = mean(|attempt| attempt.handling.ticks.into()).max(f64::MIN_POSITIVE);
        let defined = |value: f32| value.is_finite().then_some(value);
        let mut holds = BTreeMap::new();
        for attempt in attempts.iter().filter(|attempt| matches!(attempt.upshot, Upshot::Held(_))) {
            *holds.entry(attempt.upshot.name()).or_default() += 1;
        }
        Self {
            false_claims: attempts.iter().filter(|attempt| attempt.upshot == Upshot::FalseClaim).count(),
            holds,
            worlds: worlds.into(),
            episodes,
            goal_rate: rate.mean,
            goal_rate_interval: rate.interval,
            contacts_per_episode: mean(|attempt| attempt.contacts.into()),
            contact_rate: mean(|attempt| attempt.contacts.min(1).into()),
            bumper_trips_per_episode: mean(|attempt| attempt.trips.into()),
            flips_per_second: mean(|attempt| attempt.handling.flips.into()) / ticks / conditions.tick.as_secs_f64(),
            shield_share: mean(|attempt| attempt.handling.shielded.into()) / ticks,
            escape_share: mean(|attempt| attempt.handling.escaping.into()) / ticks,
            seconds_median: defined(median(arrivals().map(|attempt| attempt.seconds))),
            path_ratio_median: defined(median(arrivals().filter_map(|attempt| attempt.path_ratio))),
            ground: (task != Task::Goal).then(|| GroundScore {
                task,
                coverage: mean(|attempt| attempt.ground.unwrap_or_default().coverage.into()),
                wall_mm_s: mean(|attempt| attempt.wall_mm_s().unwrap_or_default().into()),
                wall_share: mean(|attempt| attempt.ground.unwrap_or_default().wall_share.into()),
            }),
        }
    }

    pub fn rate(&self) -> Rate {
        Rate { mean: self.goal_rate, interval: self.goal_rate_interval }
    }

    /// Each with its column's name.
    fn cells(&self) -> Vec<(&'static str, String)> {
        let or_dash = |value: Option<f32>, digits: usize| value.map_or("-".into(), |value| format!("{value:.digits$}"));
        let percent = |share: f64| format!("{:.1}%", 100.0 * share);
        let mut cells = vec![
            ("worlds", self.worlds.clone()),
            (if self.ground.is_some() { "passed" } else { "goals" }, percent(self.goal_rate)),
            ("95% interval", self.rate().interval_in_percent()),
            ("contacts/run", format!("{:.3}", self.contacts_per_episode)),
            ("trips/run", format!("{:.2}", self.bumper_trips_per_episode)),
        ];
        cells.extend(match &self.ground {
            None => {
                vec![("median s", or_dash(self.seconds_median, 1)), ("path ratio", or_dash(self.path_ratio_median, 2))]
            }
            Some(ground) if ground.task == Task::Wander => vec![("coverage", percent(ground.coverage))],
            Some(ground) => {
                vec![("wall mm/s", format!("{:.1}", ground.wall_mm_s)), ("wall share", percent(ground.wall_share))]
            }
        });
        cells.extend([
            ("flips/s", format!("{:.2}", self.flips_per_second)),
            ("shield", percent(self.shield_share)),
            ("escape", percent(self.escape_share)),
        ]);
        cells.extend(self.ground.is_none().then(|| ("false claims", self.false_claims.to_string())));
        cells.push(("holds", tallied(&self.holds, "-")));
        cells
    }
}

/// Of one task. Each controller comes with its name, which is shown if there are several.
pub fn score_table(controllers: &[(impl AsRef<str>, impl AsRef<[Score]>)]) -> Block {
    let mut rows = Vec::new();
    for (name, scores) in controllers {
        for score in scores.as_ref() {
            let named = (controllers.len() > 1).then(|| ("controller", name.as_ref().to_owned()));
            let (header, row): (Vec<_>, _) = named.into_iter().chain(score.cells()).unzip();
            if rows.is_empty() {
                rows.push(header.into_iter().map(String::from).collect());
            }
            rows.push(row);
        }
    }
    Block::Table(rows)
}
