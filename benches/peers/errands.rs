//! The short commands, the control socket and Python's calls, as a user waits for them.

use crate::compute::exhaustive_rules;
use crate::scale::{timed, write_log};
use crate::support::process::Desk;
use crate::support::{RELATIVES, open_floor, robot_of, wiring};
use crate::{memory_mb, python, quantile, run_peer};
use khepera::control::rcs::Matching;
use khepera::sim::Model;
use serde_json::json;
use std::io::{BufRead, BufReader, Write};
use std::{os::unix::net::UnixStream, time::Instant};

/// The median of five, in ms.
fn typical_ms(desk: &Desk, line: &str) -> f64 {
    1e3 * quantile((0..5).map(|_| timed(desk, line).0).collect(), 0.5)
}

fn listed(desk: &Desk, lines: &[&str]) -> String {
    lines.iter().map(|line| format!("\n  {line}: {:.0} ms", typical_ms(desk, line))).collect()
}

/// Each robot, first on a free port with no rate given, and then through its daemon.
pub fn robots() {
    for model in [Model::Khepera1, Model::Khepera2].into_iter().chain(RELATIVES) {
        let (desk, robot) = (Desk::new(), robot_of(model, 7, open_floor(""), wiring(&[])));
        let _server = desk.plug(&robot);
        let direct = ["probe --port tty", "send --port tty N", "stop --port tty", "run --port tty --duration 1ms"];
        let direct = listed(&desk, &direct);
        let _daemon = desk.start("run --port tty --goal none");
        desk.status_when(|status| status["ticks"].as_u64() > Some(5));
        println!("{}{direct}{}", model.name(), listed(&desk, &["status", "send N", "goal 900,0", "stop", "resume"]));
    }
}

pub fn requests() {
    let desk = Desk::new();
    let daemon = desk.start("run --emulate --goal none --auto-resume --socket socket");
    desk.status_when(|_| true);
    let mut socket = BufReader::new(UnixStream::connect(desk.path("socket")).unwrap());
    let mut ask = |request: &str| {
        let (began, mut answer) = (Instant::now(), String::new());
        socket.get_mut().write_all(request.as_bytes()).unwrap();
        socket.read_line(&mut answer).unwrap();
        (began.elapsed().as_secs_f64() * 1e3, answer.contains("\"ok\":true"))
    };
    for (command, count) in [("status", 10_000), ("setup", 1000), ("stop", 20), ("resume", 20)] {
        let times = (0..count).map(|_| ask(&format!("{}\n", json!({ "command": command }))).0);
        println!("{command} on the socket: {:.3} ms", quantile(times.collect(), 0.5));
    }
    let peak = || memory_mb(daemon.0.id(), "VmHWM:").unwrap();
    let junk = format!("a = [{}]", "1,".repeat(4_000_000));
    let (ms, accepted) = ask(&format!("{}\n", json!({ "command": "deploy", "controller": junk })));
    assert!(!accepted);
    println!("8 MB of junk, deployed on the socket: refused in {ms:.0} ms; the daemon's peak is {:.0} MB", peak());
    desk.write("large.toml", exhaustive_rules(16_384, Matching::Auction).to_toml());
    let lines = ["deploy cbmu", "deploy cbmu --force", "deploy large.toml --force", "deploy --rollback"];
    println!("commands{}\nthe daemon's peak is {:.0} MB", listed(&desk, &lines), peak());
    println!("without a robot{}", listed(&desk, &["--version", "probe", "show rcs", "manual --out manual"]));
}

pub fn python_calls() {
    let desk = Desk::new();
    write_log(&desk, "minute", 1200);
    write_log(&desk, "day", 1_728_000);
    let _daemon = desk.start("run --emulate --goal none --controller external --socket socket");
    desk.status_when(|_| true);
    run_peer(python("calls.py").arg(desk.path(""))).inspect(|said| println!("{said}"));
}
