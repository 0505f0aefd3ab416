//! `khepera probe`.

use super::run_options::RunOptions;
use super::terminal::{say, say_json};
use crate::link::{Address, serial};
use crate::linux::rivals;
use crate::runtime::block_on;
use crate::{ops::Probe, plot::Block};
use anyhow::Result;
use khepera_protocol::{Baud, Dialect};
use std::path::Path;

#[derive(clap::Args)]
pub struct Args {
    /// A serial port, or tcp://HOST:PORT. Without it, the ports are listed and none is written to
    #[arg(long, value_name = "PATH")]
    port: Option<Address>,
    /// Try only this rate
    #[arg(long, value_name = "N")]
    baud: Option<Baud>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// A bad config is for the run itself to report.
pub fn warn_of_rivals(config: &Path) -> Result<()> {
    let port = RunOptions::load(config).ok().and_then(|options| options.port);
    rivals::warn_of(port.as_ref().and_then(Address::path));
    Ok(())
}

pub fn run(args: Args) -> Result<()> {
    let Some(path) = args.port else {
        let listing = format!("{} `khepera probe --port PATH` asks what is on one.", serial::describe_ports());
        return if args.json { say_json(&serde_json::json!({ "ports": serial::list() })) } else { say(listing) };
    };
    let probe = block_on(Probe::take(&path, args.baud))?;
    rivals::warn_of(path.path());
    if args.json {
        return say_json(&probe);
    }
    let latency = match probe.latency_timer_ms {
        None => "not reported".into(),
        Some(ms @ 0..=2) => format!("{ms} ms"),
        Some(ms) => format!("{ms} ms; the udev rule 70-khepera.rules lowers it to 1"),
    };
    let version = match (&probe.bios, &probe.protocol) {
        (Some(bios), Some(protocol)) => format!("BIOS {bios}, protocol {protocol}"),
        _ => format!("version {}", probe.version.trim_start_matches("Version ")),
    };
    let line = if path.path().is_some() { "at" } else { "timed like" };
    let evidence = if probe.dialect == Dialect::Khepera { ", going by its idle readings" } else { "" };
    let rows = [
        (
            "Robot",
            format!("{} on {} {line} {} baud, 8N{} ({version})", probe.robot, probe.port, probe.baud, probe.stop_bits),
        ),
        ("Profile", format!("{}{evidence}", probe.suggested_profile)),
        ("Proximity", format!("{:?}", probe.proximity.0)),
        ("Light", probe.light.map_or("no reply".into(), |light| format!("{:?}", light.0))),
        (
            "Round trip",
            format!(
                "{} ms for N, of which {} ms is not wire time, with {} ms of jitter",
                probe.round_trip_ms, probe.delay_ms, probe.jitter_ms
            ),
        ),
        ("Adapter latency", latency),
        ("Shortest tick", format!("{} ms (the default is {} ms)", probe.shortest_tick_ms, probe.default_tick_ms)),
    ];
    let suspects = (!probe.suspect_sensors.is_empty()).then(|| {
        let cure = "with nothing near the robot, probe again, and clean any that is named again";
        ("Suspect", format!("proximity sensor {} may be stuck; {cure}", probe.suspect_sensors.join(", ")))
    });
    let ground = (!probe.ground.0.is_empty()).then(|| ("Ground", format!("{:?}", probe.ground.0)));
    let battery = probe.battery.map(|battery| ("Battery", battery.to_string()));
    let caution = "closing its Bluetooth link crashes a Khepera IV, so hold the link open with `rfcomm connect`";
    let caution = (probe.dialect == Dialect::Khepera4).then(|| ("Caution", caution.into()));
    say(Block::measures(rows.into_iter().chain([ground, battery, suspects, caution].into_iter().flatten())).to_text())
}
