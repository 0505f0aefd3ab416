//! A held robot's log stays small, and still replays exactly.

use crate::support::mock::{Live, drive, plan};
use crate::support::process::Desk;
use crate::support::{built_in_world, emulator, setup, specimen, wiring};
use khepera::control::{ControllerFile, Goal};
use khepera::daemon::{Plan, Request};
use khepera::record::{Digest, LogReader, replay};
use std::time::Duration;

/// The log's size and digest, once it has been seen to account for every tick.
fn held_run(faults: &[&str], script: impl AsyncFnOnce(&Live)) -> (u64, Digest) {
    let (desk, robot) = (Desk::new(), emulator(built_in_world("three-box"), specimen(0), wiring(faults)));
    let plan = Plan { start_held: true, stay: true, ..plan(setup(ControllerFile::built_in("rcs"), Goal::Light)) };
    let summary = drive(robot, plan, Some(&desk.path("log")), script);
    let (digest, replayed) =
        (Digest::of(&desk.path("log")).unwrap(), replay(LogReader::open(&desk.path("log")).unwrap(), None));
    assert_eq!((digest.ticks + digest.ticks_at_rest, digest.skipped_ticks), (summary.ticks, 0));
    assert_eq!((replayed.ticks, replayed.differing, replayed.gap), (digest.ticks, 0, None));
    (desk.path("log").metadata().unwrap().len(), digest)
}

#[test]
fn an_hour_on_hold_takes_under_a_megabyte_even_with_the_robot_off() {
    for faults in [&[][..], &["silence=2s:2h"], &["lost=0.05", "garbled=0.05", "digit=0.05"]] {
        let (bytes, digest) = held_run(faults, async |live| drop(live.at(3600.0).await));
        // In paused time, ticks share chunks that would each take about 130 bytes more.
        assert!(bytes + 130 * digest.ticks < 1_000_000, "{bytes} bytes with {faults:?}");
        assert!(digest.ticks > 600 && digest.events.contains_key("fault") != faults.is_empty());
    }
}

#[test]
fn at_rest_status_stays_live_and_the_robot_then_reaches_its_goal() {
    let (_, digest) = held_run(&["digit=0.02"], async |live| {
        // Here nothing else empties the loop's queue of reports.
        live.at(59.0).await;
        let (earlier, later) = (live.at(60.0).await, live.at(60.5).await);
        assert!((9..=11).contains(&(later.ticks - earlier.ticks)) && later.readings != earlier.readings);
        live.tell(Request::Resume).await.unwrap();
        live.at(65.0).await;
        live.tell(Request::STOP).await.unwrap();
        live.at(200.0).await;
        live.tell(Request::Resume).await.unwrap();
        assert_eq!(live.until_held().await, "arrived");
        let (position, lamp) = {
            let mut robot = live.robot.lock();
            (robot.simulator().position(), robot.simulator().world().lamp.unwrap().at)
        };
        assert!(position.distance(lamp) < 100.0);
    });
    assert!(digest.ticks_at_rest > 3500);
}

#[test]
fn a_robot_that_moves_while_held_is_logged_at_every_tick() {
    let (_, digest) = held_run(&[], async |live| {
        live.at(20.0).await;
        for step in 1..=200 {
            let pushed = khepera_protocol::Counters { left: 20 * step, right: 20 * step };
            live.robot.lock().simulator().set_counters(pushed);
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        live.at(50.0).await;
    });
    assert!((200..300).contains(&digest.ticks) && (digest.distance_mm - 320.0).abs() < 1.0, "{digest:?}");
}
