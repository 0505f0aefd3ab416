//! `stop` reaches whatever holds a port, and nothing that comes late starts the wheels.

use crate::support::process::{Desk, Running, eventually, forward_robot, text, until_moving};
use crate::support::{built_in_world, emulator, specimen, wiring};
use khepera_protocol::WheelSpeeds;
use rustix::process::{Resource, Rlimit, Signal, prlimit};
use serde_json::Value;
use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::{net::UnixStream, process::CommandExt};
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::{fs, thread, time::Duration};

const RUN: &str = "run --port tty --controller forward.toml --goal none --no-log";
/// Longer than a request to move stays valid.
const TOO_LONG: Duration = Duration::from_millis(1300);

fn long_send() -> String {
    format!("send --port tty --leave-running D,5,5 {}", "N ".repeat(20_000))
}

#[test]
fn stop_ends_a_send_or_a_calibration() {
    for stop in ["stop --port tty", "stop"] {
        for job in [long_send(), "calibrate proximity --port tty --out robot.toml --yes".into()] {
            let (desk, robot) = (Desk::new(), emulator(built_in_world("wall"), specimen(0), wiring(&[])));
            let _server = desk.plug(&robot);
            let errand = desk.start(&job);
            until_moving(&robot, true);
            desk.refuses("resume", &["takes only `stop`"]);
            assert!(desk.ok(stop).starts_with("stopped"));
            assert_eq!(robot.lock().wheels(), WheelSpeeds::ZERO);
            let (code, said) = errand.wait();
            assert!(code == Some(1) && said.contains("interrupted") && !desk.path("robot.toml").exists(), "{said}");
        }
    }
}

#[test]
fn stop_ends_a_calibration_that_waits_for_enter() {
    let (desk, _robot, _server) = forward_robot();
    let mut errand = Running::spawn(desk.command("calibrate light --port tty --out robot.toml").stdin(Stdio::piped()));
    errand.wait_for_line("press Enter");
    assert!(desk.ok("stop --port tty").contains("`khepera calibrate`"));
    assert_eq!(errand.wait().0, Some(1));
}

#[test]
fn another_scope_finds_a_run_only_by_its_port_though_the_runtime_folder_is_the_same() {
    let (desk, robot, _server) = forward_robot();
    let _daemon = desk.start(RUN);
    until_moving(&robot, true);
    let succeeds = |line| desk.command(line).env("KHEPERA_SCOPE", "other").output().unwrap().status.success();
    assert!(!succeeds("status") && !succeeds("goal light") && succeeds("status --port tty"));
}

#[test]
fn a_run_is_found_whatever_became_of_its_runtime_folder() {
    let (desk, robot, _server) = forward_robot();
    fs::create_dir(desk.path("other")).unwrap();
    let mut from_cron = desk.command(RUN);
    from_cron.env_remove("XDG_RUNTIME_DIR").env("TMPDIR", desk.path("other"));
    let _daemon = Running::spawn(&mut from_cron);
    for logged_out in [false, true] {
        if logged_out {
            fs::remove_dir_all(desk.path("other")).unwrap();
        }
        for (stop, resume) in [("stop", "resume"), ("stop --port tty", "resume --port tty")] {
            until_moving(&robot, true);
            assert!(desk.ok(stop).starts_with("held"));
            assert_eq!(robot.lock().wheels(), WheelSpeeds::ZERO);
            desk.ok(resume);
        }
    }
}

#[test]
fn stop_by_port_takes_any_name_of_the_port_and_leaves_other_robots_alone() {
    let ((desk, robot, _server), (other_desk, other_robot, _other_server)) = (forward_robot(), forward_robot());
    let _daemons = [desk.start(RUN), other_desk.start(&format!("{RUN} --auto-resume"))];
    until_moving(&robot, true);
    until_moving(&other_robot, true);
    other_desk.ok(&format!("stop --port {}", desk.path("tty").canonicalize().unwrap().display()));
    assert_eq!(desk.json("status --json")["hold"], "stopped");
    assert_ne!(other_desk.json("status --json")["hold"], "stopped");
}

#[test]
fn root_can_stop_a_users_robot_and_another_user_cannot() {
    let (desk, robot, _server) = forward_robot();
    let _daemon = Running::spawn(&mut desk.command_without_root(RUN));
    until_moving(&robot, true);
    if rustix::process::geteuid().is_root() {
        let refused = desk.command_without_root("stop").uid(65533).current_dir("/").output();
        assert!(refused.is_ok_and(|refused| text(&refused.stderr).contains("no daemon of yours")));
    }
    assert!(desk.ok("stop").starts_with("held"));
    assert_eq!(robot.lock().wheels(), WheelSpeeds::ZERO);
}

struct Client(BufReader<UnixStream>);

impl Client {
    fn connect(desk: &Desk) -> Self {
        Self(BufReader::new(UnixStream::connect(desk.path("control.sock")).unwrap()))
    }

    fn send(&mut self, line: &str) {
        writeln!(self.0.get_mut(), "{line}").unwrap();
    }

    fn answer(&mut self) -> Value {
        serde_json::from_str(&(&mut self.0).lines().next().unwrap().unwrap()).unwrap()
    }
}

#[test]
fn what_waited_out_a_freeze_may_stop_the_wheels_but_not_start_them() {
    let (desk, robot, _server) = forward_robot();
    let daemon = desk.start(&format!("{RUN} --socket control.sock --auto-resume"));
    until_moving(&robot, true);
    desk.ok("stop");
    let mut connected = Client::connect(&desk);
    connected.send(r#"{"command":"status"}"#);
    connected.answer();

    daemon.freeze();
    robot.lock().take_journal();
    let mut newcomer = Client::connect(&desk);
    let late = [
        r#"{"command":"resume"}"#,
        r#"{"command":"goal","goal":"500,0"}"#,
        r#"{"command":"drive","left":5,"right":5}"#,
    ];
    late.iter().for_each(|line| connected.send(line));
    newcomer.send(late[0]);
    thread::sleep(TOO_LONG);
    daemon.signal(Signal::CONT);
    for answer in [connected.answer(), connected.answer(), connected.answer(), newcomer.answer()] {
        assert!(answer["error"].as_str().unwrap().contains("held up"), "{answer}");
    }
    assert_eq!(desk.json("status --json")["hold"], "stopped");
    assert!(robot.lock().take_journal().iter().all(|exchange| exchange.wheels == WheelSpeeds::ZERO));

    // A client that has long been idle is not taken for a late one.
    thread::sleep(TOO_LONG);
    connected.send(late[0]);
    assert_eq!(connected.answer()["ok"], true);
    until_moving(&robot, true);

    daemon.freeze();
    let mut leaver = Client::connect(&desk);
    leaver.send(r#"{"command":"status"}"#);
    leaver.send(r#"{"command":"stop"}"#);
    drop(leaver);
    thread::sleep(TOO_LONG);
    daemon.signal(Signal::CONT);
    desk.status_when(|status| status["hold"] == "stopped");
}

#[test]
fn stops_during_a_flood_of_clients_under_a_low_descriptor_limit() {
    const DESCRIPTOR_LIMIT: usize = 256;
    for request in
        ["{\"command\":\"control\",\"name\":\"second\"}\n", "{\"command\":\"send\",\"request\":\"B\"}\n", "{"]
    {
        let (desk, _robot, _server) = forward_robot();
        let daemon = desk.start("run --port tty --controller external --goal none --no-log --socket control.sock");
        let limit = Some(DESCRIPTOR_LIMIT as u64);
        prlimit(Some(daemon.pid()), Resource::Nofile, Rlimit { current: limit, maximum: limit }).unwrap();
        desk.status_when(|_| true);
        let (is_over, connection_count) = (AtomicBool::new(false), AtomicUsize::new(0));
        let flood = || {
            let mut connections = VecDeque::new();
            while !is_over.load(Ordering::Relaxed) {
                let mut connection = UnixStream::connect(desk.path("control.sock")).unwrap();
                let _ = connection.write_all(request.as_bytes());
                connections.push_back(connection);
                connections.drain(..usize::from(connections.len() > DESCRIPTOR_LIMIT));
                connection_count.fetch_add(1, Ordering::Relaxed);
                thread::sleep(Duration::from_millis(1));
            }
        };
        let (descriptor_count, stopped) = thread::scope(|scope| {
            scope.spawn(flood);
            eventually("the flood", || (connection_count.load(Ordering::Relaxed) > 4 * DESCRIPTOR_LIMIT).then_some(()));
            let descriptor_count = fs::read_dir(format!("/proc/{}/fd", daemon.0.id())).unwrap().count();
            let stopped = desk.output("stop");
            is_over.store(true, Ordering::Relaxed);
            (descriptor_count, stopped)
        });
        assert!(stopped.status.success(), "{request}: {}", text(&stopped.stderr));
        assert!(descriptor_count < DESCRIPTOR_LIMIT * 3 / 4, "{request}: {descriptor_count} descriptors");
    }
}

#[test]
fn a_blocked_terminal_neither_keeps_the_wheels_turning_nor_outlasts_a_signal() {
    let (desk, robot, _server) = forward_robot();
    for line in [long_send(), RUN.into()] {
        let (_unread, mut full) = std::io::pipe().unwrap();
        rustix::io::ioctl_fionbio(&full, true).unwrap();
        while full.write(&[b'.'; 4096]).is_ok() {}
        rustix::io::ioctl_fionbio(&full, false).unwrap();
        let mut command = desk.command(&line);
        // A run speaks before it moves, so only its results are blocked.
        command.stderr(if line == RUN { Stdio::null() } else { full.try_clone().unwrap().into() });
        let mut blocked = Running(command.stdout(full).spawn().unwrap());
        until_moving(&robot, true);
        blocked.signal(Signal::INT);
        eventually("its end", || blocked.0.try_wait().unwrap());
        assert_eq!(robot.lock().wheels(), WheelSpeeds::ZERO);
    }
}

#[test]
fn a_log_on_a_pipe_waits_for_its_reader_or_a_signal() {
    let (desk, robot, _server) = forward_robot();
    rustix::fs::mkfifoat(rustix::fs::CWD, desk.path("pipe"), 0o600.into()).unwrap();
    let waiting = || {
        let mut daemon = desk.start("run --port tty --goal none --duration 300ms --log pipe");
        daemon.wait_for_line("waiting for something to read");
        daemon
    };
    robot.lock().take_journal();
    let daemon = waiting();
    daemon.signal(Signal::TERM);
    assert_eq!((daemon.wait().0, robot.lock().take_journal().len()), (Some(1), 0));

    let daemon = waiting();
    desk.write("copy", fs::read(desk.path("pipe")).unwrap());
    assert_eq!(daemon.wait().0, Some(0));
    assert_eq!(desk.json("log info copy --json")["cut"], false);
}
