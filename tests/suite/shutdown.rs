//! However a command ends, it keeps trying to stop the robot, across an outage of the link.

use crate::support::mock::{MockPlatform, drive, paused, plan};
use crate::support::process::{Desk, until_moving};
use crate::support::serial_server::SerialServer;
use crate::support::{always, built_in_world, emulator, open_floor, setup, specimen, wiring};
use khepera::control::Goal;
use khepera::daemon::{Outcome, Plan, Request, SHUTDOWN_TIMEOUT, connect};
use khepera::ops::calibrate::Routine;
use khepera_protocol::WheelSpeeds;
use rustix::process::Signal;
use std::time::Duration;

fn plan_forward() -> Plan {
    plan(setup(always("00 01 01"), Goal::Wander))
}

#[test]
fn stops_the_robot_when_a_run_ends_during_an_outage() {
    let trial = Plan { ends_when_held: true, ..plan_forward() };
    let timed = Plan { duration: Some(Duration::from_secs(2)), ..plan_forward() };
    for (plan, fault, expected_outcome) in [
        (&trial, "unplug=1s:300ms", Outcome::GivenUp),
        (&trial, "silence=1s:6s", Outcome::GivenUp),
        (&timed, "unplug=1s:9s", Outcome::DurationOver),
        (&timed, "silence=1s:9s", Outcome::DurationOver),
    ] {
        let robot = emulator(open_floor(""), specimen(0), wiring(&[fault]));
        let summary = drive(robot.clone(), Plan { quit: Default::default(), ..plan.clone() }, None, async |live| {
            drop(live.at(15.0).await)
        });
        assert_eq!((summary.outcome, summary.stop_confirmed), (expected_outcome, true), "{fault}");
        assert_eq!(robot.lock().wheels(), WheelSpeeds::ZERO);
    }
}

#[test]
fn answers_clients_until_the_shutdown_timeout() {
    let timed = Plan { duration: Some(Duration::from_secs(2)), ..plan_forward() };
    let summary = drive(emulator(open_floor(""), specimen(0), wiring(&["unplug=1s:1h"])), timed, None, async |live| {
        let status = live.at(1.0 + SHUTDOWN_TIMEOUT.as_secs_f32()).await;
        assert!(status.state == "ending" && status.warning.is_some());
        assert!(live.tell(Request::Resume).await.unwrap_err().to_string().contains("ending"));
        assert!(live.tell(Request::STOP).await.is_err());
        live.at(3.0 + SHUTDOWN_TIMEOUT.as_secs_f32()).await;
        assert!(live.handle.telemetry().summary.is_some());
    });
    assert!(!summary.stop_confirmed && summary.seconds < 2.5, "{summary:?}");
}

#[test]
fn stops_the_robot_when_an_outage_ends_a_calibration() {
    for fault in ["unplug=2s:3s", "silence=2s:5s"] {
        let robot = emulator(built_in_world("wall"), specimen(0), wiring(&[fault]));
        let failure = paused(async {
            let mut platform = MockPlatform::new(&robot);
            let connection = connect(&mut platform).await.unwrap();
            Routine::Proximity.run(&mut platform, connection, &Default::default(), &false.into()).await.err().unwrap()
        });
        assert!(!failure.to_string().contains("may still be moving"), "{failure}");
        assert_eq!(robot.lock().wheels(), WheelSpeeds::ZERO);
    }
}

#[test]
fn reconnects_to_stop_the_robot_after_a_signal_or_a_kill() {
    let send = format!("send D,5,5 {}", "N ".repeat(20_000));
    let run = "run --controller forward.toml --goal none --no-log";
    for (command, signal) in [(run, Some(Signal::INT)), (run, Some(Signal::KILL)), (&send, None)] {
        let (desk, robot) = (Desk::new(), emulator(open_floor(""), specimen(0), wiring(&[])));
        desk.write("forward.toml", always("00 01 01").to_toml());
        let server = SerialServer::start(&robot);
        let process = desk.start(&format!("{command} --port {}", server.address()));
        until_moving(&robot, true);
        server.go_down_until_retried();
        signal.inspect(|&signal| process.signal(signal));
        server.go_down_until_retried();
        server.go_down_until_retried();
        assert_ne!(robot.lock().wheels(), WheelSpeeds::ZERO);
        server.lock_network().is_down = false;
        until_moving(&robot, false);
        let (_, output) = process.wait();
        assert!(!output.contains("switch it off, or check"), "{output}");
    }
}
