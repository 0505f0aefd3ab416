//! What the stages' own tests start from.

use super::{ControllerFile, Estimate, Freshness, Goal, Guards, Setup};
use khepera_calibration::{Gaps, Mm, Robot};
use std::{sync::Arc, time::Duration};

pub fn setup() -> Setup {
    Setup {
        profile: Arc::default(),
        controller: Arc::new(ControllerFile::built_in("rcs")),
        route: Goal::Light.into(),
        tick: Duration::from_millis(50),
        seed: 1,
        learn: false,
        guards: Guards::ALL,
    }
}

pub fn robot() -> Arc<Robot> {
    Arc::new(Robot::new(Arc::default()))
}

/// Nothing in sight, and nothing wrong.
pub fn clear() -> Estimate {
    Estimate { gaps: Gaps([Mm(40.0); 8].into()), freshness: Freshness::Fresh, stretch: 1.0, ..Estimate::default() }
}

pub fn cases() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
