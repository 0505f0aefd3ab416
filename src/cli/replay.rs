//! `khepera replay`.

use super::log::{LogArg, warn};
use super::terminal::say;
use crate::control::{Decision, Stage};
use crate::plot::Block;
use crate::record::{Difference, Ending, LogReader, replay};
use crate::train::load_controller;
use anyhow::{Result, bail, ensure};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    log: LogArg,
    /// Show where this controller would have acted differently on the same readings
    #[arg(long, value_name = "NAME|FILE")]
    controller: Option<String>,
}

fn action(decision: &Decision) -> String {
    format!("{},{} ({})", decision.speeds().left, decision.speeds().right, decision.reason().label())
}

pub fn run(args: Args) -> Result<()> {
    let other = args.controller.as_deref().map(load_controller).transpose()?;
    let log = args.log.find()?;
    let reader = LogReader::open(&log)?;
    let version = reader.header.version.clone();
    let result = replay(reader, other.clone());
    warn(&log, result.ending.warning());
    ensure!(result.ticks > 0, "{} has no ticks that can be replayed", log.display());
    let extent = result
        .gap
        .map_or(String::new(), |at| format!(", up to a gap in the log that ends at {:.1} s", at.as_secs_f64()));
    if let Some(other) = other {
        let row = |Difference { logged, replayed, .. }: &Difference| {
            [
                logged.input.tick.to_string(),
                format!("{:.2}", logged.time.as_secs_f64()),
                action(&logged.decision),
                action(replayed),
            ]
        };
        let table = Block::table(["from tick", "time (s)", "logged", &other.name], result.differences.iter().map(row));
        let stretches = if result.differing == 0 { String::new() } else { table.to_text() };
        return say(format_args!(
            "{} would have acted differently at {} of {} ticks{extent}\n{stretches}",
            other.name, result.differing, result.ticks
        ));
    }
    if let Some(Difference { logged, replayed, stage }) = result.differences.first() {
        bail!(
            "tick {} differs in the {}. The log, from khepera {version}, has\n  {}\nand the replay gives\n  {}",
            logged.input.tick,
            stage.name(),
            stage.output(&logged.decision),
            stage.output(replayed)
        );
    }
    ensure!(
        !matches!(result.ending, Ending::Damaged(_)),
        "only the {} ticks before the damage could be checked, and they match",
        result.ticks
    );
    let names: Vec<&str> = result.other_versions.iter().map(|stage| stage.name()).collect();
    let (ticks, names) = (result.ticks, names.join(", "));
    say(match result.other_versions.len() {
        0 => format!("all {ticks} ticks replay exactly{extent}"),
        count if count == Stage::ALL.len() => format!(
            "another version's stages wrote this log (khepera {version}), so its {ticks} ticks were read{extent} but cannot be checked; replay it with that version"
        ),
        _ => format!(
            "another version's stages wrote part of this log (khepera {version}: {names}); in the other stages, all {ticks} ticks replay exactly{extent}"
        ),
    })
}
