//! How two controllers differ on the same episodes. Pairing takes the luck of the draw out of it.

use super::Attempt;
use crate::control::Task;
use crate::plot::Block;
use crate::statistics::{Rate, Spread};
use serde::Serialize;

/// Each is `controller`'s figure less `baseline`'s.
#[derive(Clone, Debug, Serialize)]
pub struct Difference {
    pub controller: String,
    pub baseline: String,
    pub worlds: String,
    pub episodes: usize,
    pub goal_rate: Rate,
    pub contacts: Option<Spread>,
    pub bumper_trips: Option<Spread>,
    /// Over the episodes in which both reached the goal.
    pub seconds: Option<Spread>,
    pub path_mm: Option<Spread>,
    /// For wandering.
    pub coverage: Option<Spread>,
    /// For wall following.
    pub wall_mm_s: Option<Spread>,
}

impl Difference {
    pub fn new(
        task: Task,
        worlds: &str,
        (controller, ours): (&str, &[Attempt]),
        (baseline, theirs): (&str, &[Attempt]),
    ) -> Self {
        let pairs = ours.iter().zip(theirs);
        let of = |measure: fn(&Attempt) -> Option<f32>| {
            Spread::of(pairs.clone().filter_map(move |(a, b)| Some(f64::from(measure(a)? - measure(b)?))))
        };
        fn arrival(attempt: &Attempt) -> Option<&Attempt> {
            (attempt.reached && attempt.ground.is_none()).then_some(attempt)
        }
        Self {
            controller: controller.into(),
            baseline: baseline.into(),
            worlds: worlds.into(),
            episodes: ours.len(),
            goal_rate: Rate::paired_difference(pairs.clone().map(|(a, b)| (a.reached, b.reached))),
            contacts: of(|attempt| Some(attempt.contacts as f32)),
            bumper_trips: of(|attempt| Some(attempt.trips as f32)),
            seconds: of(|attempt| Some(arrival(attempt)?.seconds)),
            path_mm: of(|attempt| Some(arrival(attempt)?.path.0)),
            coverage: of(|attempt| Some(attempt.ground?.coverage)).filter(|_| task == Task::Wander),
            wall_mm_s: of(Attempt::wall_mm_s).filter(|_| task == Task::Wall),
        }
    }

    fn rows(&self) -> impl Iterator<Item = [String; 7]> {
        let row = move |name: &str, pairs: usize, mean: f64, interval: Option<[f64; 2]>, scale: f64, digits: usize| {
            let signed = |value: f64| format!("{:+.digits$}", value * scale);
            let is_clear = interval.is_some_and(|[low, high]| low > 0.0 || high < 0.0);
            [
                self.worlds.clone(),
                format!("{} - {}", self.controller, self.baseline),
                name.into(),
                pairs.to_string(),
                signed(mean),
                interval.map_or("-".into(), |[low, high]| format!("{} to {}", signed(low), signed(high))),
                if is_clear { "yes" } else { "no" }.into(),
            ]
        };
        let success = if self.coverage.or(self.wall_mm_s).is_some() { "passed (points)" } else { "goals (points)" };
        let spreads = [
            ("time (s)", self.seconds, 1.0, 2),
            ("path (mm)", self.path_mm, 1.0, 0),
            ("coverage (points)", self.coverage, 100.0, 1),
            ("along walls (mm/s)", self.wall_mm_s, 1.0, 1),
            ("contacts", self.contacts, 1.0, 3),
            ("bumper trips", self.bumper_trips, 1.0, 2),
        ];
        let means = spreads.into_iter().filter_map(move |(name, spread, scale, digits)| {
            spread.map(|spread| row(name, spread.count, spread.mean, spread.interval, scale, digits))
        });
        [row(success, self.episodes, self.goal_rate.mean, Some(self.goal_rate.interval), 100.0, 1)]
            .into_iter()
            .chain(means)
    }
}

pub fn difference_blocks(differences: &[Difference]) -> [Block; 2] {
    let method =
        "Mean differences on the same episodes. Any time or path counts only those in which both reached the goal.";
    let header = ["worlds", "pair", "measure", "episodes", "difference", "95% interval", "excludes 0"];
    [Block::Text(method.into()), Block::table(header, differences.iter().flat_map(Difference::rows))]
}
