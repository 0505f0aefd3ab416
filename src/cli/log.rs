//! `khepera log`.

use super::pages::{FiguresArg, Pages};
use super::terminal::{say, say_json};
use crate::files::{self, Kind, Output};
use crate::plot::{Arena, Block};
use crate::record::{
    Comparison, Digest, Entry, Header, LogReader, Trial, export, find_log, list_logs, recover, report,
};
use crate::sim::{self, WorldFile};
use crate::train::arena;
use anyhow::{Result, ensure};
use rayon::prelude::*;
use serde_json::json;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List your runs, the latest last
    List {
        /// Only the logs in this folder
        folder: Option<PathBuf>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Show what a log holds
    Info(Listing),
    /// List every event
    Events(Listing),
    /// Write a CSV file, with a row for each tick
    Export(Conversion),
    /// Write a self-contained HTML page, or its figures
    #[command(group = clap::ArgGroup::new("outputs").args(["out", "figures"]).required(true).multiple(true))]
    Report {
        #[command(flatten)]
        log: LogArg,
        #[command(flatten)]
        drawing: Drawing,
    },
    /// Write a finished, indexed copy of a cut log
    Recover(Conversion),
    /// Compare controllers over repeated trials: success, time, distance and bumper trips
    Summary {
        /// One log for each trial, or a folder of them
        #[arg(value_name = "LOG", required = true)]
        logs: Vec<PathBuf>,
        /// Print JSON
        #[arg(long)]
        json: bool,
        /// Write a row for each trial
        #[arg(long, value_name = "FILE")]
        csv: Option<PathBuf>,
        #[command(flatten)]
        drawing: Drawing,
    },
}

#[derive(clap::Args)]
pub struct LogArg {
    /// The run's log, or `latest`
    log: PathBuf,
}

impl LogArg {
    pub fn find(&self) -> Result<PathBuf> {
        find_log(&self.log)
    }
}

#[derive(clap::Args)]
pub struct Listing {
    #[command(flatten)]
    log: LogArg,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub struct Conversion {
    #[command(flatten)]
    log: LogArg,
    /// The file to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

#[derive(clap::Args)]
pub struct Drawing {
    /// The page to write
    #[arg(long, value_name = "FILE.html")]
    out: Option<PathBuf>,
    #[command(flatten)]
    figures: FiguresArg,
    /// Draw the paths in this world, from its first start [default: an emulated run's own]
    #[arg(long, value_name = "NAME|FILE")]
    world: Option<String>,
}

impl Drawing {
    fn claim(&self) -> Result<Pages> {
        Pages::claim(self.out.as_deref(), &self.figures)
    }

    /// For the robot that wrote this header.
    fn arena(&self, header: &Header) -> Result<Option<Arena>> {
        let Some(name) = &self.world else { return Ok(None) };
        let world = WorldFile::lay_out(name, header.setup.profile.geometry.radius())?;
        Ok(Some(arena(&sim::Trial { start: world.starts[0], world: world.into() })))
    }
}

impl Conversion {
    /// `convert` gives any warning about how the log ends.
    fn run(&self, kind: Kind, convert: impl FnOnce(&Path, &mut Output) -> Result<Option<String>>) -> Result<()> {
        let log = self.log.find()?;
        warn(&log, convert(&log, &mut Output::claim(&self.out, kind)?)?);
        say(format_args!("wrote {}", self.out.display()))
    }
}

pub fn warn(log: &Path, warning: Option<String>) {
    warning.inspect(|warning| tracing::warn!("{}: {warning}", log.display()));
}

pub fn run(command: Command) -> Result<()> {
    match command {
        Command::List { folder, json } => list(folder.as_deref(), json),
        Command::Info(Listing { log, json }) => {
            let log = log.find()?;
            let digest = Digest::of(&log)?;
            warn(&log, digest.warning());
            if json {
                say_json(&digest)
            } else {
                say(Block::measures(digest.measures().into_iter().chain(digest.details())).to_text())
            }
        }
        Command::Events(Listing { log, json }) => events(&log.find()?, json),
        Command::Export(files) => files.run(Kind::Export, |log, out| {
            let reader = LogReader::open(log)?;
            Ok(out.write_with(|csv| export(reader, csv))?.warning())
        }),
        Command::Report { log, drawing } => {
            let (log, mut pages) = (log.find()?, drawing.claim()?);
            let reader = LogReader::open(&log)?;
            let arena = drawing.arena(&reader.header)?;
            let (page, digest) = report(reader, &log.file_stem().unwrap_or_default().to_string_lossy(), arena)?;
            warn(&log, digest.warning());
            pages.origin += &format!("\nThe run was: {}", digest.command);
            say(format_args!("wrote {}", pages.write(&page)?))
        }
        Command::Recover(files) => {
            files.run(Kind::Log, |log, out| Ok(out.write_with(|copy| recover(log, copy))?.warning()))
        }
        Command::Summary { logs, json, csv, drawing } => {
            let mut pages = drawing.claim()?;
            let csv = pages.claim_beside(csv.as_deref(), Kind::Trials)?;
            let trials = trials(&logs)?;
            let (arena, comparison) = (drawing.arena(&trials[0].header)?, Comparison::new(trials));
            csv.map(|mut csv| csv.write_with(|out| comparison.write_csv(out))).transpose()?;
            pages.origin += &format!("\n{}", comparison.conditions());
            pages.write_if_wanted(|| comparison.page(arena.as_ref()))?;
            if json { say_json(&comparison) } else { say(comparison.to_text()) }
        }
    }
}

/// A log that is named twice is one trial.
fn trials(names: &[PathBuf]) -> Result<Vec<Trial>> {
    let mut logs = Vec::new();
    for name in names {
        let found = if name.is_dir() { list_logs(Some(name))? } else { vec![find_log(name)?] };
        ensure!(!found.is_empty(), "the folder {} holds no log", name.display());
        logs.extend(found);
    }
    let mut trials: Vec<Trial> = logs.par_iter().map(|log| Trial::read(log)).collect::<Result<_>>()?;
    logs.iter().zip(&trials).for_each(|(log, trial)| warn(log, trial.digest.warning()));
    let mut seen = HashSet::new();
    trials.retain(|trial| seen.insert(files::resolve(Path::new(&trial.log))));
    Ok(trials)
}

/// One at a time, as a poor line can give millions.
fn events(log: &Path, json: bool) -> Result<()> {
    let mut reader = LogReader::open(log)?;
    let mut events =
        reader.by_ref().filter_map(|entry| if let Entry::Event(event) = entry { Some(event) } else { None }).peekable();
    json.then(|| say("[")).transpose()?;
    while let Some(event) = events.next() {
        say(if json {
            json!(event).to_string() + if events.peek().is_some() { "," } else { "" }
        } else {
            event.to_string()
        })?;
    }
    json.then(|| say("]")).transpose()?;
    warn(log, reader.ending().warning());
    Ok(())
}

fn list(folder: Option<&Path>, json: bool) -> Result<()> {
    let logs = list_logs(folder)?;
    let read = |log: &PathBuf| {
        let digest = Digest::of(log).inspect_err(|error| tracing::warn!("{error:#}")).ok()?;
        Some((log.display().to_string(), digest))
    };
    let runs: Vec<(String, Digest)> = logs.par_iter().filter_map(read).collect();
    if json {
        let entry = |(log, digest): &(String, Digest)| {
            let mut entry = json!(digest);
            entry["log"] = json!(log);
            entry
        };
        return say_json(&runs.iter().map(entry).collect::<Vec<_>>());
    }
    if runs.is_empty() {
        return say("there is no log yet");
    }
    let row = |(log, digest): (String, Digest)| {
        let (controller, seconds) = (digest.controller(), format!("{:.1}", digest.seconds));
        let Digest { started, robot, goal, cause, note, .. } = digest;
        [started, controller, robot, goal, cause.unwrap_or("cut".into()), seconds, note.unwrap_or_default(), log]
    };
    say(Block::table(
        ["started", "controller", "robot", "goal", "ending", "seconds", "note", "log"],
        runs.into_iter().map(row),
    )
    .to_text())
}
