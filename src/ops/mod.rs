//! Procedures that people run on a robot: probing, calibrating, checking a deploy and starting a trial.

pub mod calibrate;
mod deploy_check;
mod probe;
mod set_down;

pub use deploy_check::{DeployCheck, check_for_deploy};
pub use probe::{Probe, stop_robot};
pub use set_down::{SET_DOWN_CURE, wait_for_set_down};
