//! The emulated robot of `run --emulate`.

use super::emulate::{DEFAULT_DESK, DEFAULT_WORLD, set_up};
use super::{run_options::RunOptions, trials::TrialNumber};
use crate::daemon::socket;
use crate::plot::Arena;
use crate::sim::{Emulator, PtyServer, Simulator, Wiring};
use crate::train::arena;
use crate::web::TrueWorld;
use anyhow::{Result, anyhow};
use khepera_calibration::Profile;
use std::path::PathBuf;

pub struct StandIn {
    pub port: PathBuf,
    pub server: PtyServer,
    pub world: TrueWorld,
    pub arena: Arena,
}

impl StandIn {
    /// Every trial has the same robot, world and start, as on a desk. Only the noise is new.
    pub fn start(options: &RunOptions, profile: &Profile, trial: Option<TrialNumber>) -> Result<Self> {
        let faults =
            options.fault.iter().map(|spec| spec.parse()).collect::<Result<_, String>>().map_err(anyhow::Error::msg)?;
        let desk = options
            .desk
            .as_deref()
            .map_or(Ok(DEFAULT_DESK), str::parse)
            .map_err(|cure| anyhow!("no such desk; {cure}"))?;
        let (seed, earlier) = (options.seed.unwrap_or(0), TrialNumber::earlier(trial));
        let (setting, specimen, noise) =
            set_up(options.world.as_deref().unwrap_or(DEFAULT_WORLD), 0, desk, profile, None, seed)?;
        let (arena, fixed) = (arena(&setting), serde_json::to_value(&setting.world)?);
        let simulator = Simulator::new(setting, specimen, if earlier == 0 { noise } else { noise.branch(earlier) });
        let wiring = Wiring {
            baud: options.baud.unwrap_or_default(),
            seed: seed.wrapping_add(earlier),
            faults,
            ..Wiring::default()
        };
        let (emulator, port) =
            (Emulator::new(simulator, wiring).share(), socket::folder()?.join(format!("{}.tty", std::process::id())));
        let server = PtyServer::start(emulator.clone(), &port)?;
        let moving = Box::new(move || {
            let mut emulator = emulator.lock();
            let robot = emulator.simulator();
            serde_json::json!({ "pose": robot.pose(), "movers": robot.movers().collect::<Vec<_>>() })
        });
        Ok(Self { port, server, world: TrueWorld { fixed, moving }, arena })
    }
}
