//! `khepera stop`, `resume` and `goal`.

use super::common::{DaemonArgs, EndedHeld};
use super::terminal::say;
use super::{run_options::RunOptions, status::state_line};
use crate::control::{Goal, Route};
use crate::daemon::client::{self, Holder};
use crate::daemon::{OtherPort, Request, by_odometry, stop_holders};
use crate::link::{Address, Busy, Port};
use crate::linux::beacon::Reach;
use crate::{ops::stop_robot, runtime::block_on};
use anyhow::{Result, ensure};
use khepera_protocol::Baud;
use serde_json::Value;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct StopArgs {
    /// The daemon to stop; without it, all of yours, and any `calibrate` or `send`
    #[arg(long, value_name = "PATH", conflicts_with_all = ["port", "config"])]
    socket: Option<PathBuf>,
    /// Stop the robot on this port, whether or not a khepera command holds it
    #[arg(long, value_name = "PATH")]
    port: Option<Address>,
    /// The port's rate; without it, each is tried
    #[arg(long, value_name = "N")]
    baud: Option<Baud>,
    /// Take the port and the rate from a config file of `run`
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Stop every robot because the computer is about to sleep
    #[arg(long, exclusive = true)]
    for_sleep: bool,
}

#[derive(clap::Args)]
pub struct GoalArgs {
    /// light for the lamp, X,Y for a point in mm (X ahead of the start, Y to its left), wander or wall. Several are reached in turn
    #[arg(value_name = "GOAL", required = true)]
    goals: Vec<Goal>,
    /// Go back to the first goal after the last, for ever
    #[arg(long = "loop")]
    is_patrol: bool,
    /// Return only once the robot has arrived. Exits with 3 if it is held instead
    #[arg(long)]
    wait: bool,
    #[command(flatten)]
    daemon: DaemonArgs,
}

fn show(answer: &Value) -> Result<()> {
    say(state_line(&answer["status"]))
}

pub fn stop(args: StopArgs) -> Result<()> {
    if args.for_sleep {
        return stop_all(&client::find_all(Reach::AllScopes), &Request::Sleep);
    }
    let config = args.config.as_deref().map(RunOptions::load).transpose()?;
    let baud = args.baud.or(config.as_ref().and_then(|config| config.baud));
    match (args.port, config) {
        (Some(port), _) | (None, Some(RunOptions { port: Some(port), .. })) => stop_port(&port, baud),
        // A config without a port is an emulated robot, which went with its daemon.
        (None, Some(_)) => Ok(()),
        (None, None) => {
            let holders =
                args.socket.map_or_else(|| client::find_all(Reach::OwnScope), |path| vec![Holder::Socket(path)]);
            ensure!(!holders.is_empty(), client::none_running());
            stop_all(&holders, &Request::STOP)
        }
    }
}

fn stop_all(holders: &[Holder], request: &Request) -> Result<()> {
    let results = stop_holders(holders, request).into_iter().map(|answer| show(&answer?));
    let failures: Vec<String> = results.filter_map(|result| Some(format!("{:#}", result.err()?))).collect();
    ensure!(failures.is_empty(), failures.join("\n"));
    Ok(())
}

/// Each holder judges for itself whether the port is its own. So the stop also reaches one that
/// is frozen, or is waiting for the port to come back.
fn stop_port(address: &Address, baud: Option<Baud>) -> Result<()> {
    let request = Request::Stop { port: Some(address.absolute()?) };
    let answers = stop_holders(&client::find_all(Reach::AllScopes), &request);
    block_on(async {
        let (opened, mut failure) = (Port::open_now(address).await, None);
        if opened.is_err() {
            for answer in answers {
                match answer {
                    Ok(answer) => return show(&answer),
                    Err(error) if error.is::<OtherPort>() => {}
                    Err(error) => failure = failure.or(Some(error)),
                }
            }
        }
        match (stop_robot(address, baud, opened.ok()).await, failure) {
            (Ok(()), _) => say("stopped"),
            (Err(error), Some(failure)) if error.is::<Busy>() => Err(failure),
            (Err(error), _) => Err(error),
        }
    })
}

pub fn resume(daemon: DaemonArgs) -> Result<()> {
    show(&daemon.find()?.ask(&Request::Resume)?)
}

pub fn goal(GoalArgs { goals, is_patrol, wait, daemon }: GoalArgs) -> Result<()> {
    Route::new(goals.clone(), is_patrol).map_err(anyhow::Error::msg)?;
    let answer = daemon.find()?.ask(&Request::Goal { goal: goals, is_patrol, wait })?;
    let status = &answer["status"];
    match (answer["arrived"].as_bool(), status["pose_doubt_mm"].as_f64().filter(|_| status["goal"] != "light")) {
        (None, _) => show(&answer),
        (Some(true), Some(doubt)) => say(format_args!("goal reached{}", by_odometry(doubt as f32))),
        (Some(true), None) => say("goal reached"),
        (Some(false), _) => Err(EndedHeld(format!("the robot has not arrived, and is {}", state_line(status))).into()),
    }
}
