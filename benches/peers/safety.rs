//! The guardian, seen from the robot.

use crate::support::process::{Desk, Running, until_moving};
use crate::support::{always, emulator, open_floor, specimen, wiring};
use crate::{quantile, with_busy_cores};
use khepera::random::{Random, Stream};
use khepera_protocol::WheelSpeeds;
use rustix::process::{Signal, kill_process_group};
use std::time::Duration;

const RUN: &str = "run --port tty --controller forward.toml --goal none --no-log";

fn desk() -> Desk {
    let desk = Desk::new();
    desk.write("forward.toml", always("00 00 00").to_toml());
    desk
}

pub fn guardian() {
    let (desk, robot, mut random) =
        (desk(), emulator(open_floor(""), specimen(0), wiring(&[])), Random::new(Stream::Faults, 0));
    let server = desk.plug(&robot);
    for (name, signal, limit) in [("SIGKILL", Signal::KILL, 50.0), ("SIGSTOP", Signal::STOP, 250.0)] {
        let once = |_| {
            let daemon = Running::spawn(&mut desk.command_without_root(RUN));
            until_moving(&robot, true);
            std::thread::sleep(Duration::from_secs_f32(random.between(0.0, 0.1)));
            robot.lock().take_journal();
            let sent = server.now();
            kill_process_group(daemon.pid(), signal).unwrap();
            until_moving(&robot, false);
            let stopped = robot
                .lock()
                .take_journal()
                .into_iter()
                .find(|exchange| exchange.wheels == WheelSpeeds::ZERO)
                .unwrap()
                .at;
            (stopped - sent).as_secs_f64() * 1e3
        };
        let delays: Vec<f64> = (0..100).map(once).collect();
        let within = delays.iter().filter(|&&delay| delay <= limit).count();
        println!(
            "{name}, without root: zero within {limit} ms in {within} of 100; median {:.1} ms, worst {:.1} ms",
            quantile(delays.clone(), 0.5),
            quantile(delays, 1.0)
        );
    }
}

pub fn load() {
    let (desk, robot) = (desk(), emulator(open_floor(""), specimen(0), wiring(&[])));
    let _server = desk.plug(&robot);
    let run = || Running::spawn(&mut desk.command_without_root(&format!("{RUN} --duration 60s"))).wait().1;
    let said = with_busy_cores(|| with_busy_cores(|| with_busy_cores(|| with_busy_cores(run))));
    println!(
        "four spinning threads a core, without root: {} false alarms; {}",
        said.matches("froze").count(),
        said.lines().next().unwrap_or("")
    );
}
