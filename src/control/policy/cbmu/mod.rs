//! Davesne and Barret's Constraint based Memory Units. `graph`, `unit` and `hierarchy` know
//! nothing of robots; the rest builds the Khepera controller from them.

mod activity;
mod graph;
mod hierarchy;
mod khepera;
mod layout;
mod memory;
mod strategy;
mod table;
mod unit;
mod units;

pub use activity::{Activity, Direction, PerceptBox, Role, Side, Task};
pub use graph::{PerceptiveGraph, Target};
pub use hierarchy::{Hierarchy, Link};
pub use khepera::Cbmu;
pub use layout::{Area, Priorities, TaskSpeeds};
pub use memory::{Bump, Constraint, Failure, Memory, Method, Strategy};
pub use table::{dot, policy_table};
pub use unit::{Channel, Output, Unit};
