//! Scoring a controller on tasks that no training saw.

use super::{Attempt, Conditions, Episode, Furnishing, Score, Upshot, Worlds};
use crate::control::{Briefing, ControllerFile};
use crate::random::{Random, Stream};
use crate::sim::{Desk, Fault, Model, Specimen};
use khepera_protocol::WheelSpeeds;
use rayon::prelude::*;
use std::{sync::Arc, time::Duration};

/// The same for every controller, so that their scores compare.
pub const TIME_LIMIT: Duration = Duration::from_secs(150);
pub const MOST_EPISODES: i64 = 1_000_000;

#[derive(Clone, Debug)]
pub struct Evaluation {
    pub controller: Arc<ControllerFile>,
    pub conditions: Conditions,
    pub time_limit: Duration,
    /// Whoever learns from the tasks takes them from [`Stream::Training`].
    pub stream: Stream,
    pub seed: u64,
    pub desk: Desk,
    pub faults: Vec<Fault>,
    /// Robots of this model, rather than of the profile's.
    pub model: Option<Model>,
    /// A further error in each sensor's gain, up to this share.
    pub gain_error: f32,
    /// A further mismatch of the wheels, up to this share.
    pub odometry_error: f32,
    /// The motors' time constant, rather than the desk's.
    pub motor_lag: Option<Duration>,
}

fn with_path_ratio(attempt: Attempt, episode: &Episode, worlds: &Worlds) -> Attempt {
    let shortest = (attempt.upshot == Upshot::Reached).then(|| worlds.shortest_path(episode)).flatten();
    Attempt { path_ratio: shortest.filter(|&mm| mm > 0.0).map(|mm| attempt.path.0 / mm), ..attempt }
}

impl Evaluation {
    pub fn new(controller: Arc<ControllerFile>, conditions: Conditions, seed: u64) -> Self {
        Self {
            time_limit: TIME_LIMIT,
            controller,
            conditions,
            stream: Stream::Evaluation,
            seed,
            desk: Desk::Unseen,
            faults: Vec::new(),
            model: None,
            gain_error: 0.0,
            odometry_error: 0.0,
            motor_lag: None,
        }
    }

    pub fn episode(&self, worlds: &Worlds, index: usize) -> Episode {
        let profile = &self.conditions.profile;
        let mut random = Random::new(self.stream, self.seed).branch(index as u64);
        let mut trial = worlds.trial(index, profile.geometry.diameter_mm.0, &mut random);
        let mut specimen = Specimen::of(self.model, profile, &mut random);
        Furnishing { desk: self.desk, worlds, profile, model: self.model }.apply(&mut trial, &mut specimen, &random);
        specimen.scatter_gains(self.gain_error, &mut random);
        specimen.misjudge_wheels(random.around_zero(self.odometry_error), random.around_zero(self.odometry_error));
        specimen.motor_lag = self.motor_lag.map_or(specimen.motor_lag, |lag| lag.as_secs_f32());
        Episode { conditions: self.conditions.clone(), trial, specimen, faults: self.faults.clone(), random }
    }

    /// Any controller gets the same episodes.
    pub fn play(&self, worlds: &Worlds, episodes: usize) -> Vec<Attempt> {
        let run = |index| {
            let episode = self.episode(worlds, index);
            with_path_ratio(episode.run(&self.controller, self.time_limit), &episode, worlds)
        };
        (0..episodes).into_par_iter().map(run).collect()
    }

    pub fn sum_up(&self, worlds: &Worlds, attempts: &[Attempt]) -> Score {
        Score::new(worlds.name(), &self.conditions, attempts)
    }

    pub fn score(&self, worlds: &Worlds, episodes: usize) -> Score {
        self.sum_up(worlds, &self.play(worlds, episodes))
    }

    /// The same tasks, one after another, for an external controller that gives these answers.
    pub fn score_answers<E>(
        &self,
        worlds: &Worlds,
        episodes: usize,
        mut answer: impl FnMut(&Briefing) -> Result<WheelSpeeds, E>,
    ) -> Result<Score, E> {
        let run = |index| {
            let episode = self.episode(worlds, index);
            let attempt = episode.rig(episode.pilot(&self.controller, false)).drive_by(self.time_limit, &mut answer)?;
            Ok(with_path_ratio(attempt, &episode, worlds))
        };
        Ok(self.sum_up(worlds, &(0..episodes).map(run).collect::<Result<Vec<_>, E>>()?))
    }
}
