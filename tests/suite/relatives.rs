//! The Khepera III and IV and the e-puck, through the real tick loop on the mock port.

use crate::support::mock::{Live, MockPlatform, drive, paused, plan};
use crate::support::process::Desk;
use crate::support::{RELATIVES, TICK, always, emulator, log_entries, open_floor, robot_of, setup_for, wiring, world};
use khepera::control::{ControllerFile, Goal, Guards};
use khepera::daemon::{Outcome, Plan, Request, Summary, connect};
use khepera::link::choose_tick;
use khepera::ops::calibrate::Routine;
use khepera::random::{Random, Stream};
use khepera::record::{Entry, EventKind};
use khepera::sim::{Exchange, Family, Model, SharedEmulator, Specimen, Wiring, World};
use khepera::train::{Conditions, Evaluation, GoalKind, Worlds};
use khepera_protocol::{Dialect, Sense, WheelSpeeds, Wire};
use std::{sync::Arc, time::Duration};

fn forward(model: Model) -> Plan {
    plan(setup_for(model, always("00 01 01"), Goal::Wander))
}

fn on_open_floor(model: Model, faults: &[&str], plan: Plan, script: impl AsyncFnOnce(&Live)) -> Summary {
    drive(robot_of(model, 0, open_floor(""), wiring(faults)), plan, None, script)
}

fn to_the_lamp(model: Model) -> Plan {
    Plan {
        duration: Some(Duration::from_secs(150)),
        ..plan(setup_for(model, ControllerFile::built_in("rcs"), Goal::Light))
    }
}

fn three_boxes(model: Model) -> World {
    Family::ThreeBox.generate(model.profile().geometry.diameter_mm.0, &mut Random::new(Stream::Emulator, 0))
}

fn assert_reaches_lamp(robot: SharedEmulator, plan: Plan) -> Summary {
    let radius = plan.setup.profile.light.arrival_radius_mm.0;
    let summary = drive(robot.clone(), plan, None, async |live| {
        live.until_held().await;
    });
    let simulator = robot.lock().simulator().clone();
    let miss = simulator.position().distance(simulator.world().lamp.unwrap().at);
    assert!(
        summary.outcome == Outcome::GoalReached && miss < radius + 25.0 && simulator.contacts() == 0,
        "{summary:?}"
    );
    summary
}

/// By what each firmware does with a line: it goes by the first byte.
fn assert_harmless(model: Model, journal: &[Exchange]) {
    let harmful = match model.dialect() {
        Dialect::Khepera => "ACFGJPW",
        Dialect::Khepera3 => "ACFHIJLPU",
        Dialect::Khepera4 => "AFHIJLPUZ",
        Dialect::EPuck => "HKPRWZhkprwz",
    };
    let first = journal.iter().find(|exchange| harmful.as_bytes().contains(&exchange.request[0]));
    assert!(first.is_none() && !journal.is_empty(), "{model:?} heard {first:?}");
}

#[test]
fn each_is_found_and_stopped_without_a_harmful_letter_at_any_rate() {
    let runaways: [&[u8]; 5] =
        [b"D,l9000,l9000\n", b"D,l9000,l9000\nD,l90", b"D,99,99\nD,9", b"D,99,99\n\x80", b"D,99,99\n\xbc"];
    let models = ["khepera3", "khepera3-old", "khepera4", "e-puck", "e-puck"];
    for ((model, left_behind), profile) in RELATIVES.into_iter().zip(runaways).zip(models) {
        let robot = robot_of(model, 0, open_floor(""), wiring(&[]));
        let connection = paused(async {
            let mut platform = MockPlatform::new(&robot);
            platform.wires = Wire::candidates(None);
            for line in left_behind.split_inclusive(|&byte| byte == b'\n') {
                robot.lock().receive(platform.age(), line);
                tokio::time::sleep(TICK).await;
                robot.lock().advance(platform.age());
            }
            assert_ne!(robot.lock().wheels(), WheelSpeeds::ZERO);
            robot.lock().take_journal();
            let began = platform.age();
            let connection = connect(&mut platform).await.unwrap();
            assert!(platform.age() - began < Duration::from_millis(500), "{model:?}: {:?}", platform.age() - began);
            connection
        });
        assert_eq!(
            (connection.identity.likely_model(), connection.link.wire.to_string()),
            (profile, "115200 baud, 8N1".into())
        );
        assert_eq!(robot.lock().wheels(), WheelSpeeds::ZERO);
        assert_harmless(model, &robot.lock().take_journal());
    }
}

#[test]
fn a_long_reply_for_the_light_does_not_lengthen_the_wait_for_proximity() {
    let robot = robot_of(Model::Khepera3, 0, open_floor(""), wiring(&[]));
    paused(async {
        let mut link = connect(&mut MockPlatform::new(&robot)).await.unwrap().link;
        let [light, proximity] = [Sense::Light, Sense::Proximity].map(|sense| link.phrases.read(sense).unwrap());
        link.ask(&light).await.unwrap();
        assert!(light.letter() == proximity.letter() && link.last_time(&proximity) < link.last_time(&light));
    });
}

#[test]
fn a_second_khepera_is_found_at_each_rate_within_two_seconds_and_later_if_it_is_slow() {
    let wires = Wire::candidates(None).into_iter().filter(|wire| wire.stop_bits == 2);
    for (wire, reply_delay) in wires.flat_map(|wire| [Duration::ZERO, 2 * TICK].map(|delay| (wire, delay))) {
        let robot =
            robot_of(Model::Khepera2, 0, open_floor(""), Wiring { baud: wire.baud, reply_delay, ..wiring(&[]) });
        robot.lock().take_journal();
        let (found, took) = paused(async {
            let mut platform = MockPlatform::new(&robot);
            platform.wires = Wire::candidates(None);
            (connect(&mut platform).await.unwrap().link.wire, platform.age())
        });
        assert_eq!(found, wire);
        assert!(took < Duration::from_secs(2) || !reply_delay.is_zero(), "{wire}: {took:?}");
        assert!(robot.lock().take_journal().iter().all(|exchange| exchange.wheels == WheelSpeeds::ZERO));
    }
}

#[test]
fn a_noisy_line_never_makes_one_robot_of_another() {
    for (model, seed) in RELATIVES.into_iter().flat_map(|model| (0..60).map(move |seed| (model, seed))) {
        let faults = wiring(&["lost=0.02", "cut=0.02", "garbled=0.02", "digit=0.02", "noise=0.02"]);
        let robot = robot_of(model, seed, open_floor(""), Wiring { seed, ..faults });
        let mut connection = paused(async { connect(&mut MockPlatform::new(&robot)).await }).unwrap();
        assert_eq!(connection.usual_profile(), model.profile(), "{seed}");
        assert_eq!(connection.link.phrases.fittings.ground_module, model == Model::EPuck2);
        let accepted = Model::ALL.into_iter().filter(|other| connection.adopt(&other.profile()).is_ok());
        assert!(
            accepted.map(Model::profile).eq(vec![model.profile(); 1 + usize::from(model.dialect() == Dialect::EPuck)])
        );
    }
}

#[test]
fn each_reaches_the_lamp_and_its_log_replays() {
    for model in RELATIVES {
        let robot = robot_of(model, 1, three_boxes(model), wiring(&[]));
        robot.lock().take_journal();
        let summary = assert_reaches_lamp(robot.clone(), to_the_lamp(model));
        assert_eq!((summary.overruns, summary.link_errors, summary.stop_confirmed), (0, 0, true));
        assert_harmless(model, &robot.lock().take_journal());

        let (desk, robot) = (Desk::new(), robot_of(model, 1, three_boxes(model), wiring(&["lost=0.01"])));
        drive(robot, to_the_lamp(model), Some(&desk.path("log")), async |live| drop(live.at(5.0).await));
        for line in ["replay log", "log report log --out page.html", "log export log --out ticks.csv"] {
            desk.ok(line);
        }
        let table = desk.text("ticks.csv");
        assert!(table.lines().all(|row| row.split(',').count() == table.lines().next().unwrap().split(',').count()));
        assert!(table.contains("ground_1_counts") && desk.ok("log events log").contains("battery"));
    }
}

#[test]
fn rcs_carries_over_to_each_body_on_unseen_desks() {
    for model in [Model::Khepera3, Model::Khepera4, Model::EPuck] {
        let conditions =
            Conditions { profile: model.profile().into(), tick: TICK, goal: GoalKind::Light, guards: Guards::ALL };
        let evaluation = Evaluation::new(Arc::new(ControllerFile::built_in("rcs")), conditions, 2027);
        for family in [Family::Convex, Family::UTrap] {
            let score = evaluation.score(&Worlds::Generated(family), 4000);
            assert!(score.goal_rate >= 0.98 && score.contacts_per_episode <= 0.01, "{model:?}: {score:?}");
        }
    }
}

#[test]
fn faults_hold_each_robot_and_it_drives_on_after_them() {
    let faults = [
        ("silence=3s:3s", "silence"),
        ("unplug=3s:2s", "unplugged"),
        ("reboot=4s", "reboot"),
        ("stall=3s:3s", "stalled"),
    ];
    for (model, (fault, hold)) in RELATIVES.into_iter().flat_map(|model| faults.map(|fault| (model, fault))) {
        // An e-puck has no encoders, and a IV does not survive the loss of its link.
        if (hold == "stalled" && model.dialect() == Dialect::EPuck) || (hold == "unplugged" && model == Model::Khepera4)
        {
            continue;
        }
        on_open_floor(model, &[fault], forward(model), async |live| {
            assert_eq!((live.at(10.0).await.hold, live.moving()), (Some(hold), false), "{model:?}");
            let from = live.robot.lock().simulator().position();
            live.tell(Request::Resume).await.unwrap();
            live.at(11.0).await;
            assert!(live.robot.lock().simulator().position().distance(from) > 50.0, "{model:?} after {fault}");
        });
    }
}

#[test]
fn a_fourth_that_lost_its_link_is_never_said_to_have_stopped() {
    let summary = on_open_floor(Model::Khepera4, &["unplug=2s:1s"], forward(Model::Khepera4), async |live| {
        assert_eq!((live.at(10.0).await.state, live.moving()), ("reconnecting", true));
        assert!(live.tell(Request::STOP).await.unwrap_err().to_string().contains("may still be moving"));
    });
    assert!(!summary.stop_confirmed);
}

#[test]
fn an_epucks_pose_survives_its_counters_wrapping() {
    on_open_floor(Model::EPuck, &[], forward(Model::EPuck), async |live| {
        let status = live.watch_until(120).await;
        let truth = live.robot.lock().simulator().path().0;
        assert!(truth > 9000.0 && (status.path_mm / truth - 1.0).abs() < 0.01 && status.readings.speeds.is_none());
    });
}

#[test]
fn ground_sensors_stop_the_robot_at_an_edge_and_are_no_obstacle() {
    for model in RELATIVES.into_iter().filter(|&model| model != Model::EPuck) {
        for (degrees, tick_ms) in [(0, 50), (30, 50), (-40, 50), (0, 300)] {
            let table = world(&format!(
                "size = [1000, 3000]\ntable = true\nstart = [{{ at = [300, 1500], degrees = {degrees} }}]"
            ));
            let mut plan = forward(model);
            plan.setup.tick = Duration::from_millis(tick_ms);
            drive(robot_of(model, 2, table, wiring(&[])), plan, None, async |live| {
                assert_eq!(live.until_held().await, "edge");
                let robot = live.robot.lock().simulator().clone();
                assert!(
                    robot.position().x > 900.0 && !robot.has_fallen(),
                    "{model:?} at {degrees}°: {}",
                    robot.position()
                );
            });
        }
        on_open_floor(model, &["digit=0.05"], forward(model), async |live| {
            assert_eq!(live.watch_until(40).await.hold, None);
        });
    }
}

#[test]
fn a_calibration_stops_the_wheels_at_the_first_sight_of_an_edge() {
    let table = world(
        "size = [1000, 1000]\ntable = true\nstart = [{ at = [75, 500], degrees = 0 }]\nwall = [{ from = [146, 0], to = [146, 1000] }]",
    );
    let (robot, profile) = (robot_of(Model::Khepera3, 2, table, wiring(&[])), Model::Khepera3.profile());
    let refusal = paused(async {
        let mut platform = MockPlatform::new(&robot);
        let connection = connect(&mut platform).await.unwrap();
        robot.lock().take_journal();
        Routine::Proximity.run(&mut platform, connection, &profile, &false.into()).await.err().unwrap()
    });
    assert!(refusal.to_string().contains("no floor"), "{refusal}");
    let shows_no_floor = |exchange: &&Exchange| {
        let reply = String::from_utf8_lossy(&exchange.reply);
        let mut ground = reply.split(',').skip(10).take(2).map(|reading| reading.parse::<u16>().unwrap());
        exchange.request == b"N" && ground.any(|reading| reading < profile.ground.unwrap().least)
    };
    let journal = robot.lock().take_journal();
    let first = journal.iter().find(shows_no_floor).unwrap();
    let next = journal.iter().find(|exchange| exchange.at > first.at && exchange.request.starts_with(b"D"));
    assert_eq!(next.unwrap().wheels, WheelSpeeds::ZERO);
}

#[test]
fn a_battery_is_shown_and_logged_and_holds_the_robot_before_it_is_flat() {
    for model in RELATIVES {
        let (desk, robot) = (Desk::new(), robot_of(model, 0, open_floor(""), wiring(&["battery=3@5s:15s"])));
        drive(robot, Plan { auto_resume: true, ..forward(model) }, Some(&desk.path("log")), async |live| {
            assert!(live.at(4.0).await.battery.is_some_and(|battery| !battery.low) && live.moving());
            assert_eq!((live.at(10.0).await.hold, live.moving()), (Some("battery"), false));
            assert!(live.tell(Request::Resume).await.unwrap_err().to_string().contains("charge"));
            assert_eq!(live.at(26.0).await.hold, Some("battery"));
            live.tell(Request::Resume).await.unwrap();
            assert!(live.moving());
        });
        let is_battery = |entry: &&Entry| matches!(entry, Entry::Event(event) if event.kind == EventKind::Battery);
        assert_eq!(log_entries(&desk.path("log")).0.iter().filter(is_battery).count(), 3);
        desk.ok("replay log");
    }
    on_open_floor(Model::Khepera2, &["battery"], forward(Model::Khepera2), async |live| {
        assert!(live.at(10.0).await.battery.is_none() && live.moving());
    });
}

#[test]
fn a_fourth_whose_light_readings_rise_is_recognised() {
    let mut profile = Model::Khepera4.profile();
    profile.light.rises = true;
    let specimen = Specimen::for_profile(&profile, &mut Random::new(Stream::Emulator, 1));
    let robot = || emulator(three_boxes(Model::Khepera4), specimen.clone(), wiring(&[]));
    assert_eq!(paused(async { connect(&mut MockPlatform::new(&robot())).await.unwrap().usual_profile() }), profile);
    let mut plan = to_the_lamp(Model::Khepera4);
    plan.setup.profile = profile.into();
    assert_reaches_lamp(robot(), plan);
}

#[test]
fn the_tick_and_the_deadlines_follow_a_bluetooth_links_jitter() {
    for (model, seed) in RELATIVES.into_iter().zip(0..) {
        let robot = || robot_of(model, 1, three_boxes(model), Wiring { seed, ..wiring(&["jitter=5ms:30ms"]) });
        let mut plan = to_the_lamp(model);
        let round_trip = paused(async { connect(&mut MockPlatform::new(&robot())).await.unwrap().round_trip });
        plan.setup.tick = choose_tick(None, &round_trip).unwrap();
        assert!((150..350).contains(&plan.setup.tick.as_millis()), "{round_trip:?}");
        let summary = assert_reaches_lamp(robot(), plan);
        assert!(summary.link_errors * 100 <= summary.link.exchanges && summary.overruns == 0, "{summary:?}");
    }
}

#[test]
fn requests_that_cannot_move_the_wheels_pass_between_ticks_and_are_logged() {
    let (desk, robot) = (Desk::new(), robot_of(Model::Khepera2, 0, open_floor(""), wiring(&[])));
    drive(robot, forward(Model::Khepera2), Some(&desk.path("log")), async |live| {
        let send = async |request: &str| live.tell(Request::Send { request: request.into() }).await;
        for (request, reply) in [("L,1,1", "l"), ("T,1,E,200", "t,1,e"), ("T,1,H,1", "t,1,h,200"), ("T,2,O", "t,2,o,0")]
        {
            assert_eq!(send(request).await.unwrap()["reply"], reply);
        }
        send("T,2,T").await.unwrap();
        assert_eq!(live.at(2.0).await.overruns, 0);
        live.robot.lock().take_journal();
        for request in ["D,5,5", "P,9,9", "G,0,0", "restart", "T,1,E,255", "L,1,1\nD,5,5"] {
            assert!(send(request).await.unwrap_err().to_string().contains("not known to be harmless"));
        }
        // A whole image takes longer than a tick, and the robot is never left unwatched for two.
        for _ in 0..10 {
            assert_eq!(send("T,2,N").await.unwrap()["reply"].as_str().unwrap().split(',').count(), 3 + 64);
        }
        let journal = live.robot.lock().take_journal();
        assert_harmless(Model::Khepera2, &journal);
        let commands: Vec<_> = journal.iter().filter(|exchange| exchange.request[0] == b'D').collect();
        assert!(commands.len() > 25 && commands.windows(2).all(|pair| pair[1].at - pair[0].at < 5 * TICK / 2));
    });
    assert!(desk.ok("log events log").contains("T,1,H,1: t,1,h,200"));
    desk.ok("replay log");
}
