//! The dashboard's server, and what it has to tell. tests/outside/dashboard drives the page itself.

use crate::support::mock::{Live, drive, plan};
use crate::support::process::{Desk, Site, until_moving};
use crate::support::{always, emulator, open_floor, setup, specimen, wiring};
use khepera::control::{Goal, Halt, Trouble};
use khepera::daemon::{Audience, Hold, Request};
use serde_json::{Value, json};
use std::net::TcpStream;
use tungstenite::{Message, WebSocket};

fn next_with(socket: &mut WebSocket<TcpStream>, key: &str) -> Value {
    std::iter::repeat_with(|| serde_json::from_str::<Value>(socket.read().unwrap().to_text().unwrap()).unwrap())
        .find(|message| !message[key].is_null())
        .unwrap()
}

#[test]
fn only_the_token_holder_gets_in_and_within_the_limits() {
    let desk = Desk::new();
    let mut daemon = desk.start("run --emulate --goal none --web");
    let site = Site::of(&mut daemon);
    assert!(site.address.starts_with("127.0.0.1:"));
    assert_eq!(site.status_of(&format!("/{}", site.query), ""), "200");
    for target in [
        "/",
        "/app.js",
        "/00000000000000000000000000000000/app.js",
        "/feed",
        "/?token=",
        "/?token=00000000000000000000000000000000",
    ] {
        assert_eq!(site.status_of(target, ""), "403");
    }
    assert!(site.feed("http://other.example").is_none());

    let mut socket = site.viewer().unwrap();
    assert!(next_with(&mut socket, "robot")["robot"]["world"]["polygons"].is_array());
    socket.send(Message::text(r#"{"command":"rollback"}"#)).unwrap();
    assert!(next_with(&mut socket, "error")["error"].as_str().unwrap().contains("control socket"));
    let viewers: Vec<_> = std::iter::from_fn(|| site.viewer()).take(40).collect();
    assert_eq!(viewers.len(), 31);
    for (mut socket, (count, size)) in viewers.into_iter().zip([(1, 2000), (300, 1)]) {
        let _ = (0..count).try_for_each(|_| socket.send(Message::text(" ".repeat(size))));
        assert!((0..1000).any(|_| socket.read().is_err()));
    }
}

#[test]
fn a_driver_who_disconnects_stops_the_robot() {
    let (desk, robot) = (Desk::new(), emulator(open_floor(""), specimen(0), wiring(&[])));
    let _server = desk.plug(&robot);
    let mut daemon = desk.start("run --port tty --goal 0,0 --stay --web");
    let site = Site::of(&mut daemon);
    desk.status_when(|status| status["hold"] == "arrived");
    let mut socket = site.viewer().unwrap();
    crate::support::process::eventually("manual driving", || {
        socket.send(Message::text(r#"{"command":"drive","left":5,"right":5}"#)).unwrap();
        (next_with(&mut socket, "status")["status"]["command"]["left"] == 5).then_some(())
    });
    drop(socket);
    until_moving(&robot, false);
    desk.status_when(|status| status["hold"] == "released");
}

#[test]
fn a_late_resume_is_dropped_and_a_stop_behind_a_flood_is_not() {
    let desk = Desk::new();
    let mut daemon = desk.start("run --emulate --goal none --web");
    let mut socket = Site::of(&mut daemon).viewer().unwrap();
    let resume = |seen: &Value| Message::text(format!(r#"{{"command":"resume","seen":{}}}"#, seen["seconds"]));
    desk.ok("stop");
    let seen = desk.json("status --json");
    desk.status_when(|status| status["seconds"].as_f64() > seen["seconds"].as_f64().map(|seconds| seconds + 1.5));
    socket.send(resume(&seen)).unwrap();
    assert!(next_with(&mut socket, "error")["error"].as_str().unwrap().contains("held up"));
    assert_eq!(desk.json("status --json")["hold"], "stopped");
    socket.send(resume(&desk.json("status --json"))).unwrap();
    desk.status_when(|status| status["hold"] != "stopped");

    (0..150).for_each(|_| socket.write(Message::text(r#"{"command":"drive","left":5,"right":5,"seen":0}"#)).unwrap());
    socket.send(Message::text(r#"{"command":"stop","seen":0}"#)).unwrap();
    desk.status_when(|status| status["hold"] == "stopped");
}

/// The events as a viewer who comes now is given them.
fn event_rows(live: &Live) -> Vec<Value> {
    live.handle.telemetry().history.events.unseen(&mut 0).map(|row| json!(row)).collect()
}

fn while_driving(faults: &[&str], script: impl AsyncFnOnce(&Live)) {
    let robot = emulator(open_floor(""), specimen(0), wiring(faults));
    drive(robot, plan(setup(always("00 01 01"), Goal::Wander)), None, script);
}

#[test]
fn the_warning_lasts_exactly_as_long_as_the_robot_drives_on_out_of_reach() {
    for fault in ["silence=3s:60s", "unplug=3s:60s"] {
        while_driving(&[fault], async |live| {
            assert_eq!(live.at(2.0).await.wheels, "driven");
            for second in 4..62 {
                let status = live.at(second as f32).await;
                assert!(live.moving() && status.warning.is_some() && status.readings.speeds.is_none(), "{status:?}");
                assert!(status.silent_seconds > f64::from(second - 4), "{status:?}");
            }
            let status = live.at(66.0).await;
            assert!(!live.moving() && status.warning.is_none() && status.wheels == "stopped", "{status:?}");
            assert_eq!(status.cure.unwrap(), "the robot answers again, so run `khepera resume`");
        });
    }
}

#[test]
fn a_poor_line_raises_no_warning_and_wipes_out_no_event() {
    while_driving(&["lost=0.03"], async |live| {
        live.tell(Request::goal(Goal::Wall)).await.unwrap();
        live.tell(Request::goal(Goal::Wander)).await.unwrap();
        assert!(live.watch_until(100).await.link_errors > 250);
        let rows = event_rows(live);
        assert!(rows.len() < 8 && rows.iter().any(|row| row["text"] == "wall"), "{rows:?}");
        assert!(rows.iter().all(|row| !row["text"].as_str().unwrap().contains("may still be moving")));
    });
}

#[test]
fn no_cure_sends_the_pages_reader_to_a_shell() {
    let troubles = [Trouble::Blind, Trouble::Stuck(Default::default()), Trouble::Edge, Trouble::Slipping];
    let halts = [Halt::Stale, Halt::Arrived, Halt::NoLamp, Halt::NoProgress, Halt::Lost, Halt::DeadState];
    let halted = halts.into_iter().chain(troubles.map(Halt::Trouble)).map(Hold::Halted);
    for hold in halted.chain([Hold::Stopped, Hold::Released, Hold::Unplugged, Hold::Reboot, Hold::Battery]) {
        let cure = hold.cure(Audience::Page);
        assert!(cure.contains("press Resume") && !cure.contains('`'), "{cure}");
    }
}
