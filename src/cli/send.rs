//! `khepera send`.

use super::common::{QUIT_POLL, ensure_not_quitting, quit_flag};
use super::terminal::say;
use crate::daemon::guardian::{Pulse, patience};
use crate::daemon::{Errand, Machine, Parting, Platform, Request, client, connect, shut_down};
use crate::link::Address;
use crate::runtime::block_on;
use anyhow::{Result, bail, ensure};
use khepera_protocol::{Baud, Dialect, MAX_LINE, Phrasebook};
use std::{path::PathBuf, sync::mpsc, thread, time::Duration};

/// The guardian is as patient as in a run with this tick.
const LIKE_A_TICK: Duration = Duration::from_millis(150);

#[derive(clap::Args)]
pub struct Args {
    /// The robot's serial port, or tcp://HOST:PORT; not needed while one daemon is running
    #[arg(long, value_name = "PATH")]
    port: Option<Address>,
    /// The control socket of the daemon to send through
    #[arg(long, value_name = "PATH", conflicts_with = "port")]
    socket: Option<PathBuf>,
    /// The rate that the robot's mode selector sets [default: found by trying each]
    #[arg(long, value_name = "N")]
    baud: Option<Baud>,
    /// Do not stop the wheels at the end. Nothing then guards the robot
    #[arg(long)]
    leave_running: bool,
    /// Such as N or D,5,5. They go out as typed, with no bumper and no speed cap. A daemon takes only those that cannot move the wheels
    #[arg(value_name = "REQUEST", required = true)]
    requests: Vec<String>,
}

pub fn run(args: Args) -> Result<()> {
    for request in &args.requests {
        ensure!(
            (1..MAX_LINE).contains(&request.len()) && !request.contains(char::is_control),
            "{request:?} is not one short line; give each request as an argument of its own"
        );
    }
    match (client::find(args.socket.as_deref(), args.port.as_ref()), &args.port) {
        (Ok(daemon), _) => args
            .requests
            .into_iter()
            .try_for_each(|request| say(daemon.ask(&Request::Send { request })?["reply"].as_str().unwrap_or_default())),
        (Err(_), Some(port)) => send_directly(port, &args),
        (Err(error), None) => Err(error.context("name the robot's port with --port PATH")),
    }
}

/// A I or II takes anything. The others obey whatever they can half read, and habits from a II harm them.
fn ensure_harmless(request: &str, phrases: &Phrasebook) -> Result<()> {
    let prefix = if phrases.dialect == Dialect::Khepera3 { "l" } else { "" };
    let is_speed =
        |field: &str| field.len() < 8 && field.strip_prefix(prefix).is_some_and(|number| number.parse::<i32>().is_ok());
    let is_drive =
        matches!(request.split(',').collect::<Vec<_>>()[..], ["D", left, right] if is_speed(left) && is_speed(right));
    match phrases.extra(request) {
        Err(refusal) if phrases.dialect != Dialect::Khepera && !is_drive => {
            bail!("{refusal}  D,{prefix}LEFT,{prefix}RIGHT")
        }
        _ => Ok(()),
    }
}

fn send_directly(port: &Address, args: &Args) -> Result<()> {
    // The wheels may be turning, so they must never wait for the terminal.
    let (replies, to_print) = mpsc::channel::<String>();
    let printer = thread::spawn(move || to_print.into_iter().try_for_each(say));
    let sent = block_on(exchange(port, args, replies));
    sent.and(printer.join().expect("printing does not panic"))
}

async fn exchange(port: &Address, args: &Args, replies: mpsc::Sender<String>) -> Result<()> {
    let mut errand = Errand::begin("send", port, args.baud, quit_flag()?)?;
    let platform = &mut errand.platform;
    let mut link = connect(platform).await?.link;
    args.requests.iter().try_for_each(|request| ensure_harmless(request, &link.phrases))?;
    platform.guard(&link, patience(LIKE_A_TICK))?;
    let send_all = async {
        for request in &args.requests {
            ensure_not_quitting()?;
            let lines = link.raw_exchange(request).await?;
            ensure!(!lines.is_empty(), "no reply to {request}; check the robot's power and cable");
            lines.into_iter().for_each(|line| drop(replies.send(line)));
        }
        ensure_not_quitting()
    };
    let sent = tokio::select! {
        biased;
        cut_short = keep_watch(platform) => cut_short,
        sent = send_all => sent,
    };
    if args.leave_running && sent.is_ok() {
        platform.release(Parting::AsTheyAre);
        return Ok(());
    }
    shut_down(platform, link).await?;
    sent
}

/// Ends only with the reason to send no more.
async fn keep_watch(platform: &mut Machine) -> Result<()> {
    loop {
        ensure_not_quitting()?;
        ensure!(platform.beat() != Pulse::Acted, "the program froze and the guardian stopped the robot");
        tokio::time::sleep(QUIT_POLL).await;
    }
}
