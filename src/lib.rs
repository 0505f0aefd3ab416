//! Drives a Khepera robot over RS-232. docs/architecture.md says how the parts fit.

pub mod cli;
pub mod control;
pub mod daemon;
pub mod files;
pub mod link;
pub mod linux;
pub mod ops;
pub mod plot;
pub mod random;
pub mod record;
pub mod runtime;
pub mod sim;
pub mod statistics;
pub mod train;
pub mod web;
