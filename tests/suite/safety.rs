//! The safety table, on the mock port.

use crate::support::mock::{Live, drive, plan};
use crate::support::process::Desk;
use crate::support::{TICK, always, emulator, log_entries, open_floor, setup, specimen, wiring};
use khepera::control::{ControllerFile, Goal};
use khepera::daemon::{Audience, Outcome, Plan, Request, Respond, Session, Summary, guardian::Pulse};
use khepera::linux::sleep::Phase;
use khepera::record::{Entry, EventKind};
use khepera_protocol::WheelSpeeds;
use std::time::Duration;
use tokio::time::Instant;

fn forward() -> Plan {
    plan(setup(always("00 01 01"), Goal::Wander))
}

fn on_open_floor(faults: &[&str], plan: Plan, script: impl AsyncFnOnce(&Live)) -> Summary {
    drive(emulator(open_floor(""), specimen(0), wiring(faults)), plan, None, script)
}

#[test]
fn each_tick_is_h_o_e_n_d_without_drift_and_the_run_ends_on_zero() {
    let robot = emulator(open_floor(""), specimen(0), wiring(&[]));
    let summary =
        drive(robot.clone(), Plan { duration: Some(Duration::from_secs(100)), ..forward() }, None, async |live| {
            live.robot.lock().take_journal();
            live.at(102.0).await;
        });
    assert_eq!(
        (summary.outcome, summary.ticks, summary.overruns, summary.link_errors, summary.stop_confirmed),
        (Outcome::DurationOver, 2000, 0, 0, true)
    );
    let journal = robot.lock().take_journal();
    let letters: Vec<u8> = journal.iter().map(|exchange| exchange.request[0]).collect();
    assert_eq!(letters, [b"HOEND".repeat(2000), b"DD".into()].concat());
    assert_eq!(journal[1999 * 5].at - journal[0].at, 1999 * TICK);
    assert_eq!(journal.last().unwrap().request, b"D,0,0");
}

#[test]
fn one_bad_reply_costs_no_more_than_its_own_reading() {
    for fault in ["lost", "cut", "garbled", "noise", "late=1:20ms", "split=1:20ms"] {
        for offset_ms in (0..50).step_by(2) {
            let summary = on_open_floor(&[], forward(), async |live| {
                live.at(1.0 + offset_ms as f32 / 1000.0).await;
                let spec = if fault.contains('=') { fault.into() } else { format!("{fault}=1") };
                live.robot.lock().take_journal();
                *live.robot.lock().faults() = wiring(&[&spec]).faults;
                while live.robot.lock().take_journal().is_empty() {
                    tokio::time::sleep(Duration::from_millis(1)).await;
                }
                live.robot.lock().faults().clear();
                live.at(2.0).await;
                assert!(
                    live.robot.lock().take_journal().iter().all(|exchange| exchange.wheels != WheelSpeeds::ZERO),
                    "{fault} at {offset_ms}"
                );
            });
            assert_eq!(summary.overruns, 0);
        }
    }
}

#[test]
fn a_short_silence_pauses_the_robot_and_it_drives_on() {
    on_open_floor(&[], forward(), async |live| {
        assert_eq!(live.at(1.0).await.state, "driving");
        *live.robot.lock().faults() = wiring(&["lost=1"]).faults;
        assert_eq!(live.at(1.15).await.state, "recovering");
        assert!(!live.moving());
        live.at(1.8).await;
        live.robot.lock().faults().clear();
        assert_eq!(live.at(2.2).await.state, "driving");
        assert!(live.moving());
    });
}

#[test]
fn longer_faults_hold_the_robot_until_resume_unless_that_is_automatic() {
    for (fault, hold) in [
        ("silence=1s:3s", "silence"),
        ("unplug=1s:2s", "unplugged"),
        ("reboot=2s", "reboot"),
        ("stall=1s:3s", "stalled"),
    ] {
        let summary = on_open_floor(&[fault], forward(), async |live| {
            let status = live.at(8.0).await;
            assert_eq!((status.state, status.hold, live.moving()), ("held", Some(hold), false));
            live.tell(Request::Resume).await.unwrap();
            let after = live.at(9.0).await;
            assert!(live.moving());
            // Odometry carries on from where it was.
            assert!((60.0..90.0).contains(&after.pose.position.distance(status.pose.position)), "{fault}");
        });
        assert_eq!(
            (summary.link.reboots, summary.link.reconnects),
            ((hold == "reboot").into(), (hold == "unplugged").into())
        );
        on_open_floor(&[fault], Plan { auto_resume: true, ..forward() }, async |live| {
            assert_eq!((live.at(8.0).await.state, live.moving()), ("driving", true), "{fault}");
        });
    }
}

#[test]
fn a_reboot_is_noticed_without_its_banner() {
    on_open_floor(&["reboot=3s", "silence=2990ms:100ms"], forward(), async |live| {
        assert_eq!(live.at(4.0).await.hold, Some("reboot"))
    });
}

#[test]
fn a_stop_that_cannot_be_confirmed_is_not_claimed() {
    let summary = on_open_floor(&["silence=1s:1h"], forward(), async |live| {
        live.at(1.2).await;
        assert!(live.tell(Request::STOP).await.unwrap_err().to_string().contains("may still be moving"));
    });
    assert!(!summary.stop_confirmed);
}

#[test]
fn a_guardian_that_acted_holds_the_robot() {
    on_open_floor(&[], forward(), async |live| {
        live.at(1.0).await;
        let mut pulses = [Pulse::Acted].into_iter();
        *live.on_beat.borrow_mut() = Box::new(move || pulses.next().unwrap_or(Pulse::Watching));
        assert_eq!((live.at(3.0).await.hold, live.moving()), (Some("freeze"), false));
    });
}

#[test]
fn a_missed_tick_is_skipped_and_never_made_up() {
    let summary = on_open_floor(&[], forward(), async |live| {
        live.at(1.0).await;
        live.robot.lock().take_journal();
        tokio::time::advance(Duration::from_millis(120)).await;
        live.at(2.0).await;
        let starts: Vec<Duration> = live
            .robot
            .lock()
            .take_journal()
            .iter()
            .filter(|exchange| exchange.request == b"H")
            .map(|exchange| exchange.at)
            .collect();
        assert!(starts.windows(2).all(|pair| pair[1] - pair[0] >= TICK / 2));
    });
    assert!((1..=3).contains(&summary.overruns));
}

#[test]
fn with_no_lamp_the_robot_searches_near_by_and_a_new_goal_frees_it() {
    on_open_floor(&[], plan(setup(ControllerFile::built_in("rcs"), Goal::Light)), async |live| {
        assert_eq!(live.until_held().await, "no-lamp");
        let strayed = live.robot.lock().simulator().position().distance([10_000.0; 2].into());
        assert!(strayed < 700.0 && (60.0..62.0).contains(&live.handle.status().seconds));
        live.tell(Request::goal("200,-100".parse().unwrap())).await.unwrap();
        assert_eq!(live.until_held().await, "arrived");
    });
}

#[test]
fn a_driver_is_capped_alone_and_cannot_outlast_a_lease_or_a_stop() {
    on_open_floor(&[], Plan { stay: true, auto_resume: true, ..forward() }, async |live| {
        let keys = Request::Drive { left: 100, right: -100 };
        live.at(1.0).await;
        live.tell(keys.clone()).await.unwrap();
        live.at(1.1).await;
        assert_eq!(live.robot.lock().wheels(), WheelSpeeds::new(10, -10));
        assert!(
            Session::new(live.handle.clone(), Audience::Terminal)
                .respond(keys.clone(), Instant::now())
                .await
                .unwrap_err()
                .to_string()
                .contains("someone else")
        );
        assert_eq!((live.at(1.3).await.hold, live.moving()), (Some("released"), false));
        assert_eq!(live.at(5.0).await.hold, Some("released"));
        live.tell(Request::STOP).await.unwrap();
        assert!(live.tell(keys).await.is_err());
    });
}

#[test]
fn a_service_is_held_from_its_first_status() {
    on_open_floor(&[], Plan { start_held: true, ..forward() }, async |live| {
        let status = live.handle.status();
        assert_eq!((status.ticks, status.hold, status.goal), (0, Some("starting"), Goal::Wander));
    });
}

#[test]
fn a_request_to_move_expires_and_a_stop_does_not() {
    on_open_floor(&[], forward(), async |live| {
        let (session, long_ago) = (Session::new(live.handle.clone(), Audience::Terminal), Instant::now());
        live.at(5.0).await;
        assert!(session.respond(Request::Drive { left: 5, right: -5 }, long_ago).await.is_err());
        session.respond(Request::STOP, long_ago).await.unwrap();
        assert!(session.respond(Request::Resume, long_ago).await.is_err());

        // This one is fresh when it arrives, but the loop hangs before taking it.
        let (resumed, ()) =
            tokio::join!(biased; live.tell(Request::Resume), tokio::time::advance(Duration::from_secs(3)));
        assert!(resumed.unwrap_err().to_string().contains("held up"));
        assert_eq!((live.at(10.0).await.hold, live.moving()), (Some("stopped"), false));
    });
}

#[test]
fn a_flood_of_drive_commands_cannot_keep_a_stop_out() {
    on_open_floor(&[], forward(), async |live| {
        let flood = async {
            for _ in 0..1000 {
                while live.tell(Request::Drive { left: 5, right: 5 }).await.is_ok() {}
                tokio::time::sleep(Duration::from_millis(1)).await;
            }
        };
        tokio::select! {
            biased;
            () = flood => panic!("the stop never got through"),
            stopped = live.tell(Request::STOP) => assert!(stopped.is_ok() && !live.moving()),
        }
    });
}

#[test]
fn the_robot_stops_before_sleep_wakes_held_and_its_log_keeps_time() {
    for (warned, words) in [(true, "3600.0 s, with the wheels stopped"), (false, "may have driven on")] {
        let (desk, robot) = (Desk::new(), emulator(open_floor(""), specimen(0), wiring(&[])));
        let summary = drive(robot, Plan { auto_resume: true, ..forward() }, Some(&desk.path("log")), async |live| {
            live.at(1.0).await;
            if warned {
                live.handle.follow_sleep(Phase::AboutToSleep).await;
                assert!(!live.moving() && live.tell(Request::Resume).await.is_err());
            }
            let before_sleep = Instant::now();
            live.slept.set(Duration::from_secs(3600));
            live.handle.follow_sleep(Phase::Awake).await;
            assert!(
                Session::new(live.handle.clone(), Audience::Terminal)
                    .respond(Request::Resume, before_sleep - TICK)
                    .await
                    .is_err()
            );
            assert_eq!((live.at(5.0).await.hold, live.moving()), (Some("sleep"), false));
            live.tell(Request::Resume).await.unwrap();
            assert!(live.at(6.0).await.seconds > 3605.0 && live.moving());
        });
        let (entries, _) = log_entries(&desk.path("log"));
        let says_so = |entry: &Entry| matches!(entry, Entry::Event(event) if event.kind == EventKind::Sleep && event.text.contains(words));
        assert!(entries.iter().any(says_so) && entries.last().unwrap().time() > Duration::from_secs(3605));
        assert_eq!(summary.overruns, 0);
    }
}
