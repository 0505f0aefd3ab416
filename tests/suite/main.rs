//! All tests that span parts, in one binary so that they link once.

#[path = "../support/mod.rs"]
mod support;

mod calibrate;
mod cbmu;
mod cliffs;
mod command_line;
mod comparing;
mod dashboard;
mod deploy;
mod desk;
mod files;
mod firmware;
mod guardian;
mod handshake;
mod holds;
mod link;
mod link_model;
mod log_damage;
mod logs;
mod outputs;
mod pages;
mod pilot;
mod port_lock;
mod ports;
mod program;
mod rcs;
mod relatives;
mod released;
mod rest;
mod safety;
mod shutdown;
mod simulator;
mod soak;
mod stopping;
mod tasks;

use proptest::test_runner::{Config, RngSeed};

/// Seeded, so that every run tries the same cases.
fn cases(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
