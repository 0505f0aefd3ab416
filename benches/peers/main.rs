//! Every speed figure, each beside its peer from the same run: `cargo bench [-- NAME...]`.
//! docs/performance.md says what the peers need.

#[path = "../../tests/support/mod.rs"]
#[expect(dead_code, reason = "the tests use the rest")]
mod support;

mod compute;
mod daemons;
mod errands;
mod safety;
mod scale;
mod wire;

use std::process::Command;

const SECTIONS: [(&str, fn()); 19] = [
    ("latency", wire::latency),
    ("period", wire::period),
    ("program", wire::program),
    ("environment", compute::environment),
    ("simulator", compute::simulator),
    ("learning", compute::learning),
    ("decision", compute::decision),
    ("training", compute::training),
    ("footprint", daemons::footprint),
    ("fleet", daemons::fleet),
    ("clients", daemons::clients),
    ("agreement", daemons::agreement),
    ("guardian", safety::guardian),
    ("load", safety::load),
    ("logs", scale::logs),
    ("robots", errands::robots),
    ("requests", errands::requests),
    ("calls", errands::python_calls),
    ("scale", scale::commands),
];

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    assert!(
        wanted.iter().all(|name| SECTIONS.iter().any(|(known, _)| known == name)),
        "choose from {:?}",
        SECTIONS.map(|(name, _)| name)
    );
    for (name, run) in
        SECTIONS.into_iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|asked| asked == name))
    {
        println!("\n# {name}");
        run();
    }
}

fn peer_file(name: &str) -> String {
    format!("{}/benches/peers/{name}", env!("CARGO_MANIFEST_DIR"))
}

fn python(script: &str) -> Command {
    let mut command = Command::new(std::env::var("PYTHON").unwrap_or("python3".into()));
    command.arg(peer_file(script));
    command
}

/// What a peer printed, or `None` after saying why it could not run.
fn run_peer(command: &mut Command) -> Option<String> {
    match command.output() {
        Ok(output) if output.status.success() => return Some(support::process::text(&output.stdout).trim().into()),
        Ok(output) => {
            println!("the peer is missing: {}", support::process::text(&output.stderr).lines().last().unwrap_or(""))
        }
        Err(error) => println!("the peer is missing: {error}"),
    }
    None
}

fn quantile(mut values: Vec<f64>, share: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    values.get(((values.len() as f64 - 1.0) * share).round() as usize).copied().unwrap_or(f64::NAN)
}

/// A field of /proc/PID/status, in MB.
fn memory_mb(pid: u32, field: &str) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    Some(
        status.lines().find_map(|line| line.strip_prefix(field))?.split_whitespace().next()?.parse::<f64>().ok()?
            / 1024.0,
    )
}

/// Runs `work` while every core spins.
fn with_busy_cores<T>(work: impl FnOnce() -> T) -> T {
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
    let done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().unwrap().get() {
            scope.spawn(|| {
                while !done.load(Relaxed) {
                    std::hint::spin_loop()
                }
            });
        }
        let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
        done.store(true, Relaxed);
        result.unwrap()
    })
}
