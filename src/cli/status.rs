//! `khepera status`.

use super::common::DaemonArgs;
use super::terminal::{say, say_json};
use crate::daemon::Request;
use crate::plot::Block;
use anyhow::Result;
use serde_json::Value;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    daemon: DaemonArgs,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

fn field(status: &Value, path: &str) -> String {
    match status.pointer(path) {
        Some(Value::String(text)) => text.clone(),
        Some(Value::Number(number)) => format!("{:.0}", number.as_f64().unwrap_or_default()),
        _ => String::new(),
    }
}

pub fn state_line(status: &Value) -> String {
    let [state, cause, cure] = ["/state", "/cause", "/cure"].map(|path| field(status, path));
    match (cause.is_empty(), cure.is_empty()) {
        (true, _) => state,
        (_, true) => format!("{state}: {cause}"),
        _ => format!("{state}: {cause}; {cure}"),
    }
}

pub fn run(args: Args) -> Result<()> {
    let status = &args.daemon.find()?.ask(&Request::Status)?["status"];
    if args.json {
        return say_json(status);
    }
    // Between two trials, or while a service waits for its robot, there is no run to tell of.
    if status["ticks"].is_null() {
        return say(state_line(status));
    }
    // Each {…} names a field of the status.
    let fill = |template: &str| {
        template
            .split(['{', '}'])
            .enumerate()
            .map(|(i, part)| if i % 2 == 0 { part.into() } else { field(status, part) })
            .collect::<String>()
    };
    let rows = [
        ("State", state_line(status)),
        (
            "Controller",
            fill("{/controller/name} {/controller/hash}") + if status["learning"] == true { ", learning" } else { "" },
        ),
        (
            "Goal",
            fill(if status["route"].is_null() { "{/goal}" } else { "{/goal}, number {/route/next} of {/route/goals}" }),
        ),
        ("Decision", fill("{/decision}")),
        ("Wheels", fill("{/wheels}; last told {/command/left}, {/command/right}")),
        (
            "Position",
            fill(
                "{/pose/position/0}, {/pose/position/1} mm by odometry (±{/pose_doubt_mm} mm), after {/path_mm} mm in {/seconds} s",
            ),
        ),
        ("Ticks", fill("{/ticks} of {/tick_ms} ms, {/overruns} overruns")),
        (
            "Link",
            fill(
                "{/robot} on {/port} at {/baud} baud: {/link/timeouts} timeouts, {/link/broken} broken, {/link/late} late, {/link/reboots} reboots, {/link/reconnects} reconnects",
            ),
        ),
        (
            "Log",
            if status["log"].is_null() {
                "none".into()
            } else {
                fill("{/log/path}, {/log/lost} entries lost {/log/error}")
            },
        ),
    ];
    let saving = match &status["save"] {
        Value::Null => None,
        save if save["error"].is_null() => Some(("Saving", fill("{/save/path}"))),
        _ => Some(("Saving", fill("FAILING: {/save/error}"))),
    };
    let answers = "{/program/answered} in time, {/program/missed} ticks missed, {/program/late} late; the last took {/program/answer_us} µs";
    let program = (!status["program"].is_null()).then(|| ("Answers", fill(answers)));
    let low = if status["battery"]["low"] == true { ", nearly flat" } else { "" };
    let battery = (!status["battery"].is_null()).then(|| ("Battery", fill("{/battery/shown}") + low));
    let faulty = [("Stuck proximity", "proximity"), ("Stuck light", "light")].into_iter().filter_map(|(row, kind)| {
        let sensors = status["faulty_sensors"][kind].as_array().filter(|sensors| !sensors.is_empty())?;
        Some((row, format!("sensor {}", sensors.iter().map(Value::to_string).collect::<Vec<_>>().join(", "))))
    });
    let warning = status["warning"].as_str().map(|warning| ("WARNING", warning.to_owned()));
    let holds: Vec<&str> = status["holds"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
    let holds = (holds.len() > 1).then(|| ("Holds", holds.join(", ")));
    say(Block::measures(
        warning.into_iter().chain(rows).chain(holds).chain(battery).chain(program).chain(faulty).chain(saving),
    )
    .to_text())
}
