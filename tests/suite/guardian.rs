//! Every way for the process to end, seen from the robot.

use crate::support::process::{Running, eventually, forward_robot, until_moving};
use khepera_protocol::WheelSpeeds;
use rustix::process::{Signal, kill_process, kill_process_group};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;

const RUN: &str = "run --port tty --controller forward.toml --goal none --no-log";

#[test]
fn orderly_signals_end_with_a_confirmed_stop() {
    let (desk, robot, _server) = forward_robot();
    for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
        let daemon = desk.start(RUN);
        until_moving(&robot, true);
        kill_process_group(daemon.pid(), signal).unwrap();
        let (code, said) = daemon.wait();
        assert!(code == Some(0) && said.contains("interrupted"), "{said}");
        assert_eq!(robot.lock().wheels(), WheelSpeeds::ZERO);
    }
}

#[test]
fn a_killed_group_is_stopped_and_the_port_is_free_again_without_root() {
    let (desk, robot, _server) = forward_robot();
    for _ in 0..2 {
        let daemon = Running::spawn(&mut desk.command_without_root(RUN));
        until_moving(&robot, true);
        let guardian = daemon.guardian().unwrap();
        kill_process_group(daemon.pid(), Signal::KILL).unwrap();
        until_moving(&robot, false);
        let state = format!("/proc/{}/stat", guardian.as_raw_nonzero());
        eventually("the guardian's end", || {
            std::fs::read_to_string(&state).ok().is_none_or(|stat| stat.contains(") Z")).then_some(())
        });
    }
}

#[test]
fn a_frozen_daemon_is_stopped_despite_half_a_command_and_stays_held() {
    let (desk, robot, _server) = forward_robot();
    let mut line = std::fs::File::options().write(true).custom_flags(libc::O_NOCTTY).open(desk.path("tty")).unwrap();
    let daemon = desk.start(RUN);
    until_moving(&robot, true);
    daemon.signal(Signal::STOP);
    line.write_all(b"D,1").unwrap();
    until_moving(&robot, false);
    daemon.signal(Signal::CONT);
    let held = desk.status_when(|status| status["hold"] == "freeze");
    desk.status_when(|status| status["ticks"].as_u64() > held["ticks"].as_u64().map(|ticks| ticks + 5));
    assert_eq!(robot.lock().wheels(), WheelSpeeds::ZERO);
    desk.ok("resume");
    until_moving(&robot, true);
}

#[test]
fn a_dead_or_frozen_guardian_is_replaced() {
    let (desk, robot, _server) = forward_robot();
    let mut daemon = desk.start(RUN);
    until_moving(&robot, true);
    kill_process(daemon.guardian().unwrap(), Signal::STOP).unwrap();
    daemon.wait_for_line("the guardian froze and was replaced");
    let second = eventually("a second guardian", || daemon.guardian());
    kill_process(second, Signal::KILL).unwrap();
    let third = eventually("a third guardian", || daemon.guardian().filter(|&pid| pid != second));

    // Even one that has only just frozen does its job.
    daemon.freeze();
    until_moving(&robot, false);
    kill_process(third, Signal::STOP).unwrap();
    let mut line = std::fs::File::options().write(true).custom_flags(libc::O_NOCTTY).open(desk.path("tty")).unwrap();
    eventually("the wheels turning", || {
        line.write_all(b"\nD,5,5\n").unwrap();
        (robot.lock().wheels() != WheelSpeeds::ZERO).then_some(())
    });
    daemon.signal(Signal::KILL);
    until_moving(&robot, false);
}

#[test]
fn an_unplugged_adapter_is_let_go_and_found_again() {
    let (desk, robot, server) = forward_robot();
    let daemon = desk.start(RUN);
    until_moving(&robot, true);
    drop(server);
    desk.status_when(|status| status["state"] == "reconnecting");
    let guardian_port = format!("/proc/{}/fd/1", daemon.guardian().unwrap().as_raw_nonzero());
    eventually("the guardian closing the port", || {
        std::fs::read_link(&guardian_port).ok().filter(|target| !target.starts_with("/dev/pts"))
    });
    desk.refuses("resume", &["plug the adapter back in"]);
    let server = desk.plug(&robot);
    desk.status_when(|status| status["state"] == "held");
    assert!(daemon.guardian().is_some() && robot.lock().wheels() == WheelSpeeds::ZERO);

    drop(server);
    daemon.signal(Signal::TERM);
    let (code, said) = daemon.wait();
    assert!(code == Some(1) && said.contains("may still be moving"), "{said}");
}

#[test]
fn send_stops_the_wheels_unless_told_not_to_and_stop_needs_no_daemon() {
    let (desk, robot, _server) = forward_robot();
    assert_eq!(desk.ok("send --port tty D,5,5 B Q"), "d\nb,5.02,5.01\nz,Command not found\n");
    assert_eq!(robot.lock().wheels(), WheelSpeeds::ZERO);
    desk.ok("send --port tty --leave-running D,5,-5");
    assert_eq!(robot.lock().wheels(), WheelSpeeds::new(5, -5));
    desk.ok("stop --port tty");
    assert_eq!(robot.lock().wheels(), WheelSpeeds::ZERO);
}

#[test]
fn a_second_program_is_refused_and_stop_finds_the_first() {
    let (desk, robot, _server) = forward_robot();
    let _daemon = desk.start(&format!("{RUN} --socket elsewhere.sock"));
    until_moving(&robot, true);
    desk.refuses(RUN, &["busy"]);
    desk.refuses(&format!("{RUN} --socket elsewhere.sock"), &["another daemon"]);
    assert_eq!(desk.json("status --json")["state"], "driving");
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&desk.path("elsewhere.sock").metadata().unwrap()) & 0o777, 0o600);
    assert!(desk.ok("stop --port tty").starts_with("held"));
    assert_eq!(robot.lock().wheels(), WheelSpeeds::ZERO);
}
