//! The real binary against each dialect, on a terminal and through a serial server.

use crate::support::process::{Desk, Running, eventually, text, until_moving};
use crate::support::serial_server::SerialServer;
use crate::support::{RELATIVES, always, open_floor, robot_of, wiring};
use khepera::sim::{Model, PtyServer, SharedEmulator, Wiring};
use khepera_protocol::WheelSpeeds;
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::fs::{Mode, OFlags};
use rustix::process::Signal;
use std::net::TcpListener;
use std::time::Duration;
use std::{mem::MaybeUninit, process::Command};

fn forward(model: Model) -> (Desk, SharedEmulator) {
    let desk = Desk::new();
    desk.write("forward.toml", always("00 01 01").to_toml());
    (desk, robot_of(model, 0, open_floor(""), wiring(&[])))
}

fn plugged(model: Model) -> (Desk, SharedEmulator, PtyServer) {
    let (desk, robot) = forward(model);
    let server = desk.plug(&robot);
    (desk, robot, server)
}

fn run_on(port: &str) -> String {
    format!("run --port {port} --controller forward.toml --goal none --no-log")
}

/// Freezes a run and then kills it, and then stops a robot that was left running.
fn assert_guarded(desk: &Desk, robot: &SharedEmulator, port: &str, drive: &str) {
    let daemon = desk.start(&run_on(port));
    until_moving(robot, true);
    daemon.freeze();
    until_moving(robot, false);
    daemon.signal(Signal::CONT);
    desk.status_when(|status| status["hold"] == "freeze");
    desk.ok(&format!("resume --port {port}"));
    until_moving(robot, true);
    let guardian = format!("/proc/{}/fd/1", daemon.guardian().unwrap().as_raw_nonzero());
    drop(daemon);
    until_moving(robot, false);
    eventually("the guardian's end", || std::fs::read_link(&guardian).err());

    desk.ok(&format!("send --port {port} --leave-running {drive}"));
    assert_ne!(robot.lock().wheels(), WheelSpeeds::ZERO);
    assert_eq!(desk.ok(&format!("stop --port {port}")), "stopped\n");
    assert_eq!(robot.lock().wheels(), WheelSpeeds::ZERO);
}

#[test]
fn the_guardian_and_stop_send_each_robot_its_own_stop() {
    for (model, drive) in RELATIVES.into_iter().zip(["D,l9000,l9000", "D,l9000,l9000", "D,99,99", "D,99,99", "D,99,99"])
    {
        let (desk, robot, _server) = plugged(model);
        assert_guarded(&desk, &robot, "tty", drive);
    }
}

#[test]
fn the_guardian_and_stop_work_through_a_serial_server() {
    for (model, drive) in [(Model::Khepera2, "D,5,5"), (Model::Khepera3, "D,l9000,l9000")] {
        let (desk, robot) = forward(model);
        assert_guarded(&desk, &robot, &SerialServer::start(&robot).address(), drive);
    }
}

#[test]
fn a_server_is_one_port_by_any_name_and_is_called_again_when_it_hangs_up() {
    let (desk, robot) = forward(Model::EPuck);
    let server = SerialServer::start(&robot);
    desk.write("run.toml", format!("version = 1\nport = \"{}\"", server.address()));
    let _daemon = desk.start("run --config ./run.toml --controller forward.toml --goal none --no-log");
    until_moving(&robot, true);
    desk.refuses(&run_on(&server.address()), &["busy"]);
    server.go_down_until_retried();
    server.lock_network().is_down = false;
    desk.status_when(|status| status["state"] == "held" && status["link"]["reconnects"] == 1);
    assert_eq!(robot.lock().wheels(), WheelSpeeds::ZERO);
    desk.ok("resume");
    assert!(desk.ok(&format!("stop --port TCP://localhost:{}/", server.port)).starts_with("held"));
}

#[test]
fn holds_for_a_grown_delay_and_confirms_no_stop_on_a_stalled_link() {
    let (desk, robot) = forward(Model::Khepera2);
    let server = SerialServer::start(&robot);
    let _daemon = desk.start(&format!("{} --auto-resume", run_on(&server.address())));
    until_moving(&robot, true);
    server.lock_network().delay = Duration::from_millis(150);
    let status = desk.status_when(|status| status["hold"] == "delay" && status["wheels"] == "stopped");
    let delay_ms = status["cause"].as_str().unwrap().split(' ').find_map(|word| word.parse::<u32>().ok());
    assert!(delay_ms >= Some(280), "{status}");
    assert_eq!(robot.lock().wheels(), WheelSpeeds::ZERO);
    desk.ok("stop");

    // Old acknowledgements still arrive.
    server.lock_network().is_stalled = true;
    desk.refuses("stop", &["has not acknowledged"]);

    *server.lock_network() = Default::default();
    desk.status_when(|status| status["holds"] == serde_json::json!(["stopped"]));
    desk.ok("resume");
    until_moving(&robot, true);
}

#[test]
fn never_sends_a_request_that_overflows_the_fourths_server() {
    let (desk, robot, _server) = plugged(Model::Khepera4);
    let assert_refused =
        || ["S", "T"].map(|request| desk.refuses(&format!("send --port tty {request}"), &["harmless"]));
    assert_refused();
    let _daemon = desk.start(&run_on("tty"));
    until_moving(&robot, true);
    assert_refused();
    desk.ok("stop");
}

#[test]
fn the_rate_behind_a_server_is_found_by_timing() {
    let wiring = Wiring { baud: 9600.try_into().unwrap(), ..wiring(&[]) };
    let server = SerialServer::start(&robot_of(Model::Khepera2, 0, open_floor(""), wiring));
    assert_eq!(Desk::new().json(&format!("probe --json --port {}", server.address()))["baud"], 9600);
}

#[test]
fn a_wrong_address_names_its_cure() {
    let (desk, unused) = (Desk::new(), TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap());
    desk.refuses("probe --port tcp://127.0.0.1", &["tcp://HOST:PORT"]);
    desk.refuses(&format!("probe --port tcp://{unused}"), &["serial server is running"]);
}

#[test]
fn a_program_that_had_the_port_first_is_named_and_the_cable_is_not_blamed() {
    let (desk, _robot, _server) = plugged(Model::Khepera2);
    let complaint = |desk: &Desk| text(&desk.output("probe --port tty --baud 38400").stderr);
    assert_eq!(complaint(&desk), "");
    let holding = |desk: &Desk| {
        let port = rustix::fs::open(desk.path("tty"), OFlags::RDONLY | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty());
        Running::spawn(Command::new("sleep").arg("600").stdin(port.unwrap()))
    };
    let named = |rival: &Running| format!("sleep (process {})", rival.0.id());
    let rival = holding(&desk);
    assert!(complaint(&desk).contains(&named(&rival)));

    let desk = Desk::new();
    let _server = desk.plug(&robot_of(Model::Khepera2, 0, open_floor(""), wiring(&["silence=0s:1h"])));
    assert!(complaint(&desk).contains("cable"));
    let rival = holding(&desk);
    let said = complaint(&desk);
    assert!(said.contains(&named(&rival)) && !said.contains("cable"), "{said}");
}

#[test]
fn no_command_closes_the_port_before_it_is_done() {
    let (desk, _robot, _server) = plugged(Model::Khepera4);
    let watch = inotify::init(CreateFlags::NONBLOCK).unwrap();
    inotify::add_watch(&watch, desk.path("tty"), WatchFlags::OPEN | WatchFlags::CLOSE).unwrap();
    for line in ["probe --port tty", "stop --port tty", "send --port tty B", &(run_on("tty") + " --duration 200ms")] {
        desk.ok(line);
        let mut buffer = [MaybeUninit::uninit(); 1024];
        let mut events = inotify::Reader::new(&watch, &mut buffer);
        let opens = std::iter::from_fn(|| events.next().ok().map(|event| event.events().contains(ReadFlags::OPEN)));
        assert_eq!(opens.collect::<Vec<_>>(), [true, false], "{line}");
    }
}

#[test]
fn probe_names_the_robot_and_its_profile() {
    let names = ["a Khepera III", "a Khepera III", "a Khepera IV", "an e-puck 1", "an e-puck 2"];
    for (model, name) in RELATIVES.into_iter().zip(names) {
        let (desk, _robot, _server) = plugged(model);
        let probe = desk.json("probe --port tty --json");
        assert_eq!((&probe["robot"], &probe["suggested_profile"]), (&name.into(), &model.profile().model.into()));
        assert!(probe["battery"].is_object() && probe["stop_bits"] == 1);
    }
}

#[test]
fn habits_from_a_second_khepera_are_refused_and_send_goes_through_a_daemon() {
    let (desk, robot, _server) = plugged(Model::Khepera3Old);
    robot.lock().take_journal();
    for request in ["H", "L,1,1", "D,-15,25"] {
        desk.refuses(&format!("send --port tty N {request}"), &["Khepera III", "K,0-1,0-2"]);
    }
    desk.refuses(&format!("{} --calibration khepera2", run_on("tty")), &["this is a Khepera III"]);
    desk.refuses(&format!("{} --calibration khepera3", run_on("tty")), &["khepera3-old"]);
    assert!(
        robot
            .lock()
            .take_journal()
            .iter()
            .all(|exchange| !b"HL".contains(&exchange.request[0]) && exchange.wheels == WheelSpeeds::ZERO)
    );

    let _daemon = desk.start(&run_on("tty"));
    desk.status_when(|status| status["battery"]["millivolts"].is_u64());
    assert_eq!([desk.ok("send K,0,1 B"), desk.ok("send --port tty V,5")], ["k\nb,1,3\n", "v,80\n"]);
    desk.refuses("send D,l9000,l9000", &["not known to be harmless"]);
    assert!(desk.ok("status").contains("8.19 V"));
}
