//! `khepera run --trials`: one run after another from the same start, each with a log of its own.

use super::common::{QUIT, typed_key};
use super::run_files::RunFiles;
use super::run_options::RunOptions;
use super::terminal::{say, say_json};
use super::{closing::Closing, run::Series};
use crate::daemon::Outcome;
use crate::link::Address;
use crate::ops::{SET_DOWN_CURE, wait_for_set_down};
use crate::train::TIME_LIMIT;
use anyhow::{Result, bail, ensure};
use rustix::termios::{QueueSelector, tcflush, tcgetpgrp};
use std::path::{Path, PathBuf};
use std::{io, sync::atomic::Ordering, time::Duration};

#[derive(Clone, Copy)]
pub struct TrialNumber {
    /// From 1.
    pub number: u32,
    pub count: u32,
}

impl TrialNumber {
    /// How many came before it, which is what a trial adds to the seed. A single run has none.
    pub fn earlier(trial: Option<Self>) -> u64 {
        trial.map_or(0, |trial| u64::from(trial.number) - 1)
    }

    /// `run.mcap` becomes `run-01.mcap`.
    pub fn numbered(self, log: &Path) -> PathBuf {
        let (mut name, digits) = (log.file_stem().unwrap_or_default().to_owned(), self.count.to_string().len());
        name.push(format!("-{:0digits$}", self.number));
        log.with_file_name(name).with_added_extension(log.extension().unwrap_or_default())
    }
}

fn wait_for_robot(port: &Address, options: &RunOptions, TrialNumber { number, count }: TrialNumber) -> Result<()> {
    // A job in the background would be suspended for touching the terminal.
    let has_keyboard = || tcgetpgrp(io::stdin()).ok().is_none_or(|foreground| foreground == rustix::process::getpgrp());
    if has_keyboard() {
        // A key that was pressed during the last trial must not start this one.
        let _ = tcflush(io::stdin(), QueueSelector::IFlush);
    }
    tracing::info!("trial {number} of {count}: {SET_DOWN_CURE}");
    let is_over = || {
        let mut keys = std::iter::from_fn(|| typed_key(Duration::ZERO).ok().flatten()).take(100);
        QUIT.load(Ordering::Relaxed) || (has_keyboard() && keys.any(|key| key == b'\n'))
    };
    let cause = format!("trial {number} of {count} has not begun");
    wait_for_set_down(port, options.baud, options.socket.as_deref(), cause, is_over)
}

pub fn run(mut series: Series, count: u32, json: bool) -> Result<()> {
    let options = &mut series.options;
    ensure!(
        !(options.learn || options.stay || options.service.is_some()),
        "each trial must end by itself; leave out --learn, --stay and --service"
    );
    if let Some(log) = options.log.as_ref().filter(|log| log.exists() && !log.is_file()) {
        bail!(
            "{} is no file; give --log a name such as trials/rcs.mcap, which is numbered for each trial",
            log.display()
        );
    }
    options.duration.get_or_insert(TIME_LIMIT);
    let trials = (1..=count).map(|number| TrialNumber { number, count });
    // Now, so that no later trial finds its log's name taken.
    let files = trials.clone().map(|trial| RunFiles::plan(options, Some(trial))).collect::<Result<Vec<_>>>()?;
    let mut closings: Vec<Closing> = Vec::new();
    let ran = trials.zip(files).try_for_each(|(trial, files)| {
        let was_ended = closings.last().is_some_and(|last| last.summary.was_stopped || !last.summary.stop_confirmed);
        if let Some(port) = series.options.port.as_ref().filter(|_| !was_ended && !QUIT.load(Ordering::Relaxed)) {
            wait_for_robot(port, &series.options, trial)?;
        }
        if !was_ended && !QUIT.load(Ordering::Relaxed) {
            let closing = series.run(files, Some(trial))?;
            (!json).then(|| say(format_args!("trial {} of {count}: {}", trial.number, closing.line()))).transpose()?;
            closings.push(closing);
        }
        anyhow::Ok(())
    });
    let arrivals = closings.iter().filter(|closing| closing.summary.outcome == Outcome::GoalReached).count();
    if json {
        say_json(&closings.iter().map(Closing::to_json).collect::<Vec<_>>())?;
    } else if !closings.is_empty() {
        say(format_args!(
            "{} of {count} trials ran, and {arrivals} reached a goal; `khepera log summary` compares their logs",
            closings.len()
        ))?;
    }
    ran?;
    // The last first, as only it can have left the wheels in doubt.
    closings.into_iter().rev().try_for_each(Closing::verdict)
}
