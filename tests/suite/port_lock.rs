//! Who can reach a port whose holder has died or frozen. Root passes every lock, so these run as another user.

use crate::support::process::{Desk, Running, eventually, forward_robot, text, until_moving};
use crate::support::serial_server::SerialServer;
use crate::support::{RELATIVES, always, open_floor, robot_of, wiring};
use khepera::sim::{Model, Wiring};
use khepera_protocol::WheelSpeeds;
use rustix::process::{Signal, kill_process};
use std::time::Duration;

const RUN: &str = "run --controller forward.toml --goal none --no-log";

fn run_ok_without_root(desk: &Desk, line: &str) -> String {
    let output = desk.command_without_root(line).output().unwrap();
    assert!(output.status.success(), "khepera {line}: {}", text(&output.stderr));
    text(&output.stdout)
}

#[test]
fn leaves_no_lock_after_a_signal_during_the_handshake() {
    let slow_wiring = Wiring { reply_delay: Duration::from_millis(20), ..wiring(&[]) };
    let (desk, robot) = (Desk::new(), robot_of(Model::Khepera2, 0, open_floor(""), slow_wiring));
    let _server = desk.plug(&robot);
    for (command, signal) in
        [("probe", Signal::INT), ("stop", Signal::INT), ("send B", Signal::KILL), ("run --no-log", Signal::KILL)]
    {
        robot.lock().take_journal();
        let process = Running::spawn(&mut desk.command_without_root(&format!("{command} --port tty --baud 38400")));
        eventually("the first request", || robot.lock().take_journal().pop());
        process.signal(signal);
        process.wait();
        assert_eq!(run_ok_without_root(&desk, "stop --port tty --baud 38400"), "stopped\n", "after {command}");
    }
}

#[test]
fn leaves_no_lock_after_the_daemon_and_its_guardian_are_killed_together() {
    let (desk, robot, _server) = forward_robot();
    let daemon = Running::spawn(&mut desk.command_without_root(&format!("{RUN} --port tty")));
    until_moving(&robot, true);
    let refused = desk.command_without_root("probe --port tty").output().unwrap();
    assert!(text(&refused.stderr).contains("busy"));
    let guardian = daemon.guardian().unwrap();
    daemon.freeze();
    kill_process(guardian, Signal::KILL).unwrap();
    drop(daemon);
    run_ok_without_root(&desk, "stop --port tty");
    assert_eq!(robot.lock().wheels(), WheelSpeeds::ZERO);
}

#[test]
fn writes_the_stop_to_the_port_of_a_frozen_daemon() {
    // `--for-sleep` would reach every other test's daemon too, so tests/outside/logind.py checks it.
    for (index, model) in RELATIVES.into_iter().chain([Model::Khepera2]).enumerate() {
        let (desk, robot) = (Desk::new(), robot_of(model, 0, open_floor(""), wiring(&[])));
        desk.write("forward.toml", always("00 01 01").to_toml());
        let is_tcp = index == 0 && rustix::process::geteuid().is_root();
        let _terminal = (!is_tcp).then(|| desk.plug(&robot));
        let port = if is_tcp { SerialServer::start(&robot).address() } else { "tty".into() };
        let build_command = |line: &str| if is_tcp { desk.command(line) } else { desk.command_without_root(line) };
        // A long tick keeps the guardian from acting before it is frozen too.
        let daemon = Running::spawn(&mut build_command(&format!("{RUN} --port {port} --tick 200ms --auto-resume")));
        until_moving(&robot, true);
        daemon.freeze();
        let guardian = daemon.guardian().unwrap();
        kill_process(guardian, Signal::STOP).unwrap();

        let stop = if index % 2 == 0 { format!("stop --port {port}") } else { "stop".into() };
        let output = build_command(&stop).output().unwrap();
        assert!(text(&output.stdout).contains("written to its port"), "{model:?}: {}", text(&output.stderr));
        assert_eq!(robot.lock().wheels(), WheelSpeeds::ZERO);

        kill_process(guardian, Signal::CONT).unwrap();
        daemon.signal(Signal::CONT);
        eventually("the hold `stopped`", || {
            let status = build_command("status --json").output().unwrap();
            serde_json::from_slice::<serde_json::Value>(&status.stdout)
                .ok()
                .filter(|status| status["hold"] == "stopped")
        });
    }
}
