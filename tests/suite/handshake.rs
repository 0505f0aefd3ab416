//! Meeting the Khepera's relatives on a bad line, or in a bad state.

use crate::support::mock::{MockPlatform, drive, paused, plan};
use crate::support::{RELATIVES, always, emulator, open_floor, robot_of, setup_for, wiring, world};
use khepera::control::Goal;
use khepera::daemon::{Plan, connect};
use khepera::random::{Random, Stream};
use khepera::sim::{Model, SharedEmulator, Specimen};
use khepera_protocol::{WheelSpeeds, Wire};
use std::time::Duration;

/// Leaves a robot driving, with these bytes received after its last command.
async fn leave_driving(robot: &SharedEmulator, platform: &MockPlatform, last_bytes: &[u8]) {
    let has_prefix = robot.lock().model().profile().model.starts_with("khepera3");
    for bytes in [if has_prefix { &b"D,l9000,l9000\n"[..] } else { b"D,50,50\n" }, last_bytes] {
        robot.lock().receive(platform.age(), bytes);
        tokio::time::sleep(Duration::from_millis(50)).await;
        robot.lock().advance(platform.age());
    }
}

#[test]
fn stops_an_epuck_in_binary_mode_at_once_and_delays_no_other_robot() {
    let binary_states: [&[u8]; 4] = [b"\x80", b"\xbc", b"\xbc\x01", b"\x80\xbc"];
    let epucks = binary_states.map(|bytes| (Model::EPuck2, bytes));
    let others = [Model::Khepera2, Model::Khepera3Old, Model::Khepera4].map(|model| (model, &b""[..]));
    for ((model, last_bytes), searches_wire) in
        epucks.into_iter().chain(others).flat_map(|case| [(case, false), (case, true)])
    {
        let robot = robot_of(model, 0, open_floor(""), wiring(&[]));
        let start = paused(async {
            let mut platform = MockPlatform::new(&robot);
            if searches_wire && model != Model::Khepera3Old {
                platform.wires = Wire::candidates(None);
            }
            leave_driving(&robot, &platform, last_bytes).await;
            robot.lock().take_journal();
            let start = platform.age();
            connect(&mut platform).await.unwrap();
            start
        });
        let exchanges = robot.lock().take_journal();
        let stop_index = exchanges.iter().position(|exchange| exchange.wheels == WheelSpeeds::ZERO).unwrap();
        assert!(exchanges[stop_index].at - start < Duration::from_millis(15), "{model:?} after {last_bytes:?}");
        assert!(exchanges[stop_index..].iter().all(|exchange| exchange.wheels == WheelSpeeds::ZERO));
    }
}

#[test]
fn finds_every_capability_whenever_replies_drop_during_the_handshake() {
    let mut rising_profile = Model::Khepera4.profile();
    rising_profile.light.rises = true;
    let mut connected_count = 0;
    for (model, start_ms) in RELATIVES.into_iter().flat_map(|model| (0..400).step_by(5).map(move |ms| (model, ms))) {
        let faults = wiring(&[&format!("silence={start_ms}ms:700ms")]);
        let (robot, expected_profile) = if model == Model::Khepera4 {
            let specimen = Specimen::for_profile(&rising_profile, &mut Random::new(Stream::Emulator, 1));
            (emulator(open_floor(""), specimen, faults), rising_profile.clone())
        } else {
            (robot_of(model, 0, open_floor(""), faults), model.profile())
        };
        let Ok(connection) = paused(async { connect(&mut MockPlatform::new(&robot)).await }) else { continue };
        connected_count += 1;
        let capabilities = connection.link.phrases.fittings;
        assert_eq!(connection.usual_profile(), expected_profile, "{start_ms} ms");
        assert_eq!((capabilities.battery, capabilities.ground_module), (true, model == Model::EPuck2), "{start_ms} ms");
        assert_eq!(capabilities.light_letter == b'n', model == Model::Khepera3, "{start_ms} ms");
    }
    assert!(connected_count > 350, "{connected_count}");
}

#[test]
fn keeps_the_ground_module_across_a_reconnection_that_drops_replies() {
    for silence_ms in (1500..1900).step_by(20) {
        let table = world("size = [800, 800]\ntable = true\nstart = [{ at = [200, 400] }]");
        let faults = wiring(&["unplug=1s:500ms", &format!("silence={silence_ms}ms:250ms")]);
        let forward = Plan { auto_resume: true, ..plan(setup_for(Model::EPuck2, always("00 01 01"), Goal::Wander)) };
        drive(robot_of(Model::EPuck2, 0, table, faults), forward, None, async |live| {
            assert_eq!(live.watch_until(15).await.hold, Some("edge"));
            assert!(!live.robot.lock().simulator().has_fallen());
        });
    }
}
