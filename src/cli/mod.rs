//! The command line. Results go to stdout; progress and diagnostics go to stderr.

mod calibrate;
mod clients;
mod closing;
mod common;
mod deploy;
mod emulate;
mod eval;
mod experiment;
mod launch;
mod lobby;
mod log;
mod manual;
mod monitor;
mod pages;
mod probe;
mod replay;
mod run;
mod run_files;
mod run_options;
mod send;
mod show;
mod stand_in;
mod status;
mod steer;
mod terminal;
mod train;
mod trials;

use crate::control::Goal;
use crate::daemon::guardian;
use crate::link::Address;
use clap::{Parser, Subcommand};
use khepera_protocol::{Baud, Dialect};
use std::{ffi::OsString, path::PathBuf, process::ExitCode, time::Duration};

/// Drives a Khepera or an e-puck over a serial line with learned controllers. Try: khepera run --emulate
#[derive(Parser)]
#[command(name = "khepera", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Show every diagnostic, with repeats
    #[arg(short, long, global = true)]
    verbose: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Drive the robot to its goal
    Run(Box<run::Args>),
    /// Serve an emulated robot on a pseudo-terminal
    Emulate(emulate::Args),
    /// List the ports, or identify and time the robot on one without moving it
    Probe(probe::Args),
    /// Send raw requests and print the replies, through the daemon if one holds the port
    Send(send::Args),
    /// Show what a running daemon is doing
    Status(status::Args),
    /// Stop the wheels and hold them until `resume`
    Stop(steer::StopArgs),
    /// Let a held robot drive on
    Resume(common::DaemonArgs),
    /// Give a running daemon a new goal, or a route of them
    Goal(steer::GoalArgs),
    /// Check a controller in simulation and swap it into a running daemon
    Deploy(deploy::Args),
    /// Measure a robot's proximity sensors and wheels, starting against a wall
    Calibrate(calibrate::Args),
    /// Learn a controller in simulation
    #[command(subcommand)]
    Train(train::Command),
    /// Score or compare controllers on unseen tasks
    Eval(eval::Args),
    /// Show a controller, a world or a profile
    Show(show::Args),
    /// Repeat one of the papers' experiments
    Experiment(experiment::Args),
    /// Read run logs
    #[command(subcommand)]
    Log(log::Command),
    /// Check that a log's readings give its commands again
    Replay(replay::Args),
    /// Write the man pages and shell completions
    Manual(manual::Args),
    /// Name the other programs that have a config's port open. The unit runs this as root, who sees them all
    #[command(hide = true)]
    Rivals { config: PathBuf },
    #[command(hide = true)]
    Guardian {
        baud: Baud,
        dialect: Dialect,
        #[arg(value_parser = humantime::parse_duration)]
        patience: Duration,
        address: Address,
    },
}

/// Clap would take a goal such as -100,50 for a flag. Goals ignore the space that this puts before it.
fn shield_goal(argument: OsString) -> OsString {
    match argument.to_str() {
        Some(text) if text.starts_with('-') && text.parse::<Goal>().is_ok() => format!(" {text}").into(),
        _ => argument,
    }
}

pub fn main() -> ExitCode {
    let cli = Cli::parse_from(std::env::args_os().map(shield_goal));
    let level = if cli.verbose { tracing::Level::DEBUG } else { tracing::Level::INFO };
    // A closed terminal must not turn a diagnostic into a panic.
    tracing_subscriber::fmt()
        .with_writer(|| terminal::Diagnostics)
        .with_max_level(level)
        .without_time()
        .with_target(false)
        .log_internal_errors(false)
        .init();
    let result = match cli.command {
        Command::Run(args) => run::run(*args),
        Command::Emulate(args) => emulate::run(args),
        Command::Probe(args) => probe::run(args),
        Command::Send(args) => send::run(args),
        Command::Status(args) => status::run(args),
        Command::Stop(args) => steer::stop(args),
        Command::Resume(args) => steer::resume(args),
        Command::Goal(args) => steer::goal(args),
        Command::Deploy(args) => deploy::run(args),
        Command::Calibrate(args) => calibrate::run(args),
        Command::Train(command) => train::run(command),
        Command::Eval(args) => eval::run(args),
        Command::Show(args) => show::run(args),
        Command::Experiment(args) => experiment::run(args),
        Command::Log(command) => log::run(command),
        Command::Replay(args) => replay::run(args),
        Command::Manual(args) => manual::run(args),
        Command::Rivals { config } => probe::warn_of_rivals(&config),
        Command::Guardian { baud, dialect, patience, address } => guardian::watch(&address, baud, dialect, patience),
    };
    result.map_or_else(
        |error| {
            tracing::error!("{error:#}");
            match error {
                _ if error.is::<common::EndedHeld>() => ExitCode::from(3),
                _ if error.is::<common::Panicked>() => ExitCode::from(101),
                _ => ExitCode::FAILURE,
            }
        },
        |()| ExitCode::SUCCESS,
    )
}
