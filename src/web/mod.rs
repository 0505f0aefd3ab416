//! The dashboard: one more client of the daemon's commands and telemetry.

mod feed;
mod frames;
mod server;

pub use frames::TrueWorld;
pub use server::Dashboard;
