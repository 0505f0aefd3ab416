//! The one decision path, from raw readings to wheel speeds. Pure and seeded: no I/O, no clock.
//!
//! ```text
//! readings -> Estimator -> Mission -> Policy -> Shield -> wheel speeds
//! ```

mod briefing;
mod decision;
mod estimator;
mod ground;
mod manoeuvre;
mod mission;
mod pilot;
mod policy;
mod reason;
mod shield;
mod stage;
#[cfg(test)]
pub(crate) mod testing;

pub use briefing::{Briefing, GoalSeen, Steerer};
pub use decision::{Decision, Halt, Helm, Input, Outlook, Readings};
pub use estimator::{
    EdgeWatch, Estimate, Evidence, Faulty, Freshness, LampFix, Miswiring, Trouble, WheelWatch, suspect_sensors,
};
pub use mission::{Goal, Guidance, Route, Standing, Target, Task, one_or_more};
pub use pilot::{Change, Guards, Pilot, Setup};
pub use policy::{Choice, ControllerFile, Design, Learned, MAX_TICK, Percept, Policy, cbmu, check_tick, rcs};
pub use reason::Reason;
pub use shield::{Restraint, Trips, Verdict, capped, winds_past_tether};
pub use stage::{Stage, Versions};
