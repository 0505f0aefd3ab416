//! The fitness file: what a run costs. deploy/fitness.toml explains each weight.

use crate::train::Attempt;
use khepera_calibration::stored::{Invalid, Stored, Version1, ensure, ensure_within};
use serde::Deserialize;

/// Passing further off than this is no shave.
const SHAVE_MM: f32 = 3.5;
/// Wear costs no more than this many flips a second do.
const MOST_FLIPS: f32 = 10.0;
/// Added to a share of ground, whose logarithm would otherwise have no floor.
const LEAST_GROUND: f32 = 0.02;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Fitness {
    version: Option<Version1>,
    failure: f32,
    approach: f32,
    time: f32,
    second: f32,
    ground: f32,
    contact: f32,
    shave: f32,
    trip: f32,
    flip: f32,
    change: f32,
    escape: f32,
    pub(super) rule: f32,
}

impl Default for Fitness {
    fn default() -> Self {
        Self {
            version: None,
            failure: 25.0,
            approach: 5.0,
            time: 1.0,
            second: 0.01,
            ground: 1.5,
            contact: 12.0,
            shave: 1.5,
            trip: 0.02,
            flip: 0.15,
            change: 0.005,
            escape: 2.0,
            rule: 0.0003,
        }
    }
}

impl Stored for Fitness {
    fn check(&self) -> Result<(), Invalid> {
        let Self { version, failure, approach, time, second, ground, contact, shave, trip, flip, change, escape, rule } =
            *self;
        ensure(version.is_some(), "version", "is missing; start the file with `version = 1`")?;
        let keys = "failure approach time second ground contact shave trip flip change escape rule".split(' ');
        let weights = [failure, approach, time, second, ground, contact, shave, trip, flip, change, escape, rule];
        keys.zip(weights).try_for_each(|(key, weight)| ensure_within(key, weight, 0.0..=1e4))
    }
}

/// How far a run got.
#[derive(Clone, Copy)]
pub(super) enum Progress {
    Arrived,
    /// The share that it covered of the ground that its top speed could have.
    Covered(f32),
    /// The share of the way that it made good before it failed.
    Failed(f32),
}

impl Fitness {
    pub(super) fn cost(&self, attempt: &Attempt, progress: Progress, least_gap_mm: f32) -> f32 {
        let Attempt { seconds, handling, contacts, trips, .. } = *attempt;
        let wear = (self.flip * handling.flips as f32 + self.change * handling.changes as f32) / seconds;
        let wear = wear.min(MOST_FLIPS * self.flip.max(self.change));
        let mishaps = self.contact * (contacts.min(4) as f32).sqrt()
            + self.trip * trips.min(10) as f32
            + self.escape * handling.escaping as f32 / handling.ticks as f32;
        let journey = match progress {
            Progress::Arrived => self.time * libm::logf(1.0 + seconds / 2.0) + self.second * seconds + wear,
            Progress::Covered(share) => wear - self.ground * libm::logf(share + LEAST_GROUND),
            Progress::Failed(share) => self.failure - self.approach * share,
        };
        let shave = (1.0 - least_gap_mm / SHAVE_MM).clamp(0.0, 1.0);
        mishaps + journey + self.shave * shave * shave
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_example_has_the_defaults() {
        let example = Fitness::from_toml(include_str!("../../../deploy/fitness.toml")).unwrap();
        assert_eq!(example, Fitness { version: Some(Version1), ..Fitness::default() });
    }
}
