//! `run`'s options, which are both its flags and the keys of its config file.

use crate::control::{Goal, Route, check_tick, one_or_more};
use crate::files;
use crate::link::Address;
use crate::sim::Fault;
use anyhow::Result;
use khepera_calibration::stored::{Invalid, Stored, Version1, ensure, ensure_within};
use khepera_protocol::Baud;
use serde::{Deserialize, Serialize};
use std::{
    path::{Path, PathBuf},
    time::Duration,
};

/// Loopback, on any free port.
pub const DEFAULT_WEB: &str = "127.0.0.1:0";
const MOST_TRIALS: u32 = 1000;

#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct RunOptions {
    #[arg(skip)]
    #[serde(skip_serializing)]
    pub version: Option<Version1>,
    /// The robot's serial port, or tcp://HOST:PORT
    #[arg(long, value_name = "PATH", conflicts_with = "emulate")]
    pub port: Option<Address>,
    /// Drive an emulated robot, through a pseudo-terminal
    #[arg(long)]
    pub emulate: bool,
    /// The rate that the robot's mode selector sets [default: found by trying each]
    #[arg(long, value_name = "N")]
    pub baud: Option<Baud>,
    /// rcs, rcs-hand, rcs-paper, rcs-random, cbmu, cbmu-hand, cbmu-paper, cbmu-blank, a file, or external for a program of yours [default: rcs]
    #[arg(long, value_name = "NAME|FILE")]
    pub controller: Option<String>,
    /// khepera2, khepera1, khepera3, khepera3-old, khepera4, e-puck, paper or a file. With --emulate it also chooses the robot [default: the robot's likely model]
    #[arg(long, value_name = "NAME|FILE")]
    pub calibration: Option<String>,
    /// light for the lamp, X,Y for a point in mm (X ahead of the start, Y to its left), wander or wall. Several are reached in turn [default: by the controller's task, so light as a rule]
    #[arg(long, value_name = "GOAL", num_args = 1..)]
    #[serde(with = "one_or_more")]
    pub goal: Vec<Goal>,
    /// Go back to the first goal after the last, for ever
    #[arg(long = "loop")]
    #[serde(rename = "loop")]
    pub is_patrol: bool,
    /// Run this many trials from one start, each with its own log. Each ends at the goal, at a hold, or after --duration [default for that: 150s]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(MOST_TRIALS)))]
    pub trials: Option<u32>,
    /// A remark to keep in the log
    #[arg(long, value_name = "TEXT")]
    pub note: Option<String>,
    /// [default: 50ms, or longer where the line needs it]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    #[serde(with = "humantime_serde")]
    pub tick: Option<Duration>,
    /// End after this long, such as 30s
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    #[serde(with = "humantime_serde")]
    pub duration: Option<Duration>,
    /// Seeds the controller and the emulated robot [default: 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// The emulated robot's world: a file, or a name such as maze [default: three-box]
    #[arg(long, value_name = "NAME|FILE", conflicts_with = "port")]
    pub world: Option<String>,
    /// How the emulated lamp, surfaces and robot are drawn: plain, varied, unseen or dark [default: varied]
    #[arg(long, value_name = "NAME", conflicts_with = "port")]
    pub desk: Option<String>,
    #[arg(long, value_name = "SPEC", conflicts_with = "port", help = format!("Goes wrong with the emulated robot. {}", Fault::help()))]
    pub fault: Vec<String>,
    /// Learn while driving, one episode after another
    #[arg(long)]
    pub learn: bool,
    /// Where learning is saved. If the file exists, learning carries on from it
    #[arg(long, value_name = "FILE")]
    pub save: Option<PathBuf>,
    /// [default: a new file in the state folder]
    #[arg(long, value_name = "FILE", conflicts_with = "no_log")]
    pub log: Option<PathBuf>,
    /// Keep no log
    #[arg(long)]
    pub no_log: bool,
    /// The control socket [default: one of its own in the runtime folder]
    #[arg(long, value_name = "PATH")]
    pub socket: Option<PathBuf>,
    /// Serve the dashboard, on loopback unless an address says otherwise
    #[arg(long, value_name = "ADDR", num_args = 0..=1, default_missing_value = DEFAULT_WEB)]
    pub web: Option<String>,
    /// Drive on by itself after a fault has cleared, but never after `stop`
    #[arg(long)]
    pub auto_resume: bool,
    /// Hold at the goal instead of ending
    #[arg(long)]
    pub stay: bool,
    /// Run as the service NAME: wait for `resume`, hold at the goal, and remember what is deployed
    #[arg(long, value_name = "NAME")]
    pub service: Option<String>,
}

impl Stored for RunOptions {
    fn check(&self) -> Result<(), Invalid> {
        ensure(self.version.is_some(), "version", "is missing; start the file with `version = 1`")?;
        ensure(!(self.emulate && self.port.is_some()), "emulate", "and `port` are both set; keep one")?;
        ensure(!(self.no_log && self.log.is_some()), "no_log", "and `log` are both set; keep one")?;
        ensure_within("trials", self.trials.unwrap_or(1), 1..=MOST_TRIALS)?;
        let tick = self.tick.map(check_tick).transpose();
        ensure(tick.is_ok(), "tick", "must be from \"1ms\" to \"1s\"")
    }
}

impl RunOptions {
    /// Paths in the file are relative to the file.
    pub fn load(path: &Path) -> Result<Self> {
        let (mut options, folder): (Self, _) = (files::load(path)?, path.parent().unwrap_or(path));
        options.port = options.port.map(|port| port.within(folder));
        for path in [&mut options.save, &mut options.log, &mut options.socket].into_iter().flatten() {
            *path = folder.join(&*path);
        }
        for name in [&mut options.controller, &mut options.calibration, &mut options.world].into_iter().flatten() {
            if name.contains(['.', '/']) {
                *name = folder.join(&*name).display().to_string();
            }
        }
        Ok(options)
    }

    /// `usual` is for when no goal is given.
    pub fn route(&self, usual: Goal) -> Result<Route> {
        let goals = if self.goal.is_empty() { vec![usual] } else { self.goal.clone() };
        Route::new(goals, self.is_patrol).map_err(anyhow::Error::msg)
    }

    /// These flags, with the config's values where there is none.
    pub fn over(self, config: Self) -> Self {
        Self {
            version: config.version,
            emulate: self.emulate || (config.emulate && self.port.is_none()),
            port: self.port.or(config.port.filter(|_| !self.emulate)),
            no_log: self.no_log || (config.no_log && self.log.is_none()),
            log: self.log.or(config.log.filter(|_| !self.no_log)),
            baud: self.baud.or(config.baud),
            controller: self.controller.or(config.controller),
            calibration: self.calibration.or(config.calibration),
            is_patrol: self.is_patrol || (config.is_patrol && self.goal.is_empty()),
            goal: if self.goal.is_empty() { config.goal } else { self.goal },
            trials: self.trials.or(config.trials),
            note: self.note.or(config.note),
            tick: self.tick.or(config.tick),
            duration: self.duration.or(config.duration),
            seed: self.seed.or(config.seed),
            world: self.world.or(config.world),
            desk: self.desk.or(config.desk),
            fault: if self.fault.is_empty() { config.fault } else { self.fault },
            learn: self.learn || config.learn,
            save: self.save.or(config.save),
            socket: self.socket.or(config.socket),
            web: self.web.or(config.web),
            auto_resume: self.auto_resume || config.auto_resume,
            stay: self.stay || config.stay,
            service: self.service.or(config.service),
        }
    }
}
