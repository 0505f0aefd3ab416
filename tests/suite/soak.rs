//! A million ticks with 5% of exchanges faulty.

use crate::support::mock::{drive, plan};
use crate::support::{TICK, always, open_floor, robot_of, setup_for, wiring};
use khepera::control::{ControllerFile, Goal};
use khepera::daemon::{Plan, Summary, guardian::Pulse};
use khepera::sim::{Exchange, Model, WorldFile};
use khepera_protocol::{Phrasebook, Purpose, Report, Sense, WheelSpeeds};

/// Nothing on the wire can show that a digit is missing; the decision path deals with that.
fn is_from(exchange: &Exchange, sense: Sense, taken: &Report, phrases: &Phrasebook) -> bool {
    let sent = exchange.reply.trim_ascii_end();
    let gives = |line: &[u8]| phrases.parse(Purpose::Read(sense), line).as_ref() == Ok(taken);
    let without = |at: usize| [&sent[..at], &sent[at + 1..]].concat();
    let was_asked = phrases
        .read(sense)
        .is_some_and(|order| order.to_string().as_bytes()[0] == exchange.request[0].to_ascii_uppercase());
    was_asked && (gives(sent) || (0..sent.len()).any(|at| sent[at].is_ascii_digit() && gives(&without(at))))
}

fn soak(model: Model, ticks: u32) -> Summary {
    let faults = ["lost", "late", "split", "cut", "garbled", "digit", "request-digit", "noise", "stray"]
        .map(|kind| format!("{kind}=0.0064"));
    let setup = setup_for(model, ControllerFile::built_in("rcs"), Goal::Wander);
    let world = WorldFile::load("three-box", setup.profile.geometry.radius()).unwrap();
    let robot = robot_of(model, 3, world, wiring(&faults.each_ref().map(String::as_str)));
    let mut phrases = Phrasebook::new(model.dialect());
    phrases.gear(setup.profile.odometry.pulse_rate);
    drive(robot, Plan { auto_resume: true, ..plan(setup) }, None, async |live| {
        let (robot, handle, mut last_fresh) = (live.robot.clone(), live.handle.clone(), 0);
        robot.lock().take_journal();
        // Between two ticks, the robot's journal holds what it answered during the last.
        *live.on_beat.borrow_mut() = Box::new(move || {
            let (journal, record) = (robot.lock().take_journal(), handle.telemetry().progress.record);
            let readings = record.input.readings;
            let ground = if model == Model::EPuck2 { Default::default() } else { readings.ground };
            let taken = [
                (Sense::Counters, readings.counters.map(Report::Counters)),
                (Sense::Light, readings.light.map(Report::Light)),
                (Sense::Speeds, readings.speeds.map(Report::Speeds)),
                (Sense::Proximity, readings.proximity.map(|proximity| Report::Proximity(proximity, ground))),
            ];
            for (sense, report) in taken.into_iter().filter_map(|(sense, report)| Some((sense, report?))) {
                assert!(
                    journal.iter().any(|exchange| is_from(exchange, sense, &report, &phrases)),
                    "{report:?} is stale or malformed at tick {}",
                    record.input.tick
                );
            }
            last_fresh = if readings.proximity.is_some() { record.input.tick } else { last_fresh };
            assert!(record.input.tick < last_fresh + 2 || record.decision.speeds() == WheelSpeeds::ZERO);
            Pulse::Watching
        });
        tokio::time::sleep(ticks * TICK).await;
        *live.on_beat.borrow_mut() = Box::new(|| Pulse::Watching);
    })
}

fn assert_sound(model: Model, ticks: u32) {
    let summary = soak(model, ticks);
    assert_eq!(summary.overruns, 0, "{model:?}");
    assert!(summary.link_errors > u64::from(ticks) / 10 && summary.path_mm > ticks as f32, "{model:?}: {summary:?}");
}

#[test]
fn nothing_stale_gets_through_in_any_other_dialect() {
    crate::support::RELATIVES.into_iter().for_each(|model| assert_sound(model, 50_000));
}

#[test]
fn recovers_from_a_silence_of_any_length_in_bounded_memory() {
    let run_through_silence = |seconds: u16| {
        let robot = robot_of(Model::Khepera2, 0, open_floor(""), wiring(&[&format!("silence=1s:{seconds}s")]));
        let wander = plan(setup_for(Model::Khepera2, always("00 00 01"), Goal::Wander));
        drive(robot, wander, None, async |live| {
            let silent = live.watch_until(seconds).await;
            assert_eq!((silent.hold, silent.wheels), (Some("silence"), "unknown"));
            let recovered = live.at(f32::from(seconds) + 1.2).await;
            assert!(recovered.silent_seconds < 0.05 && recovered.wheels == "stopped", "{recovered:?}");
        });
    };
    let [short, long] = [120, 3600].map(|seconds| allocation_counter::measure(|| run_through_silence(seconds)));
    assert!(long.bytes_max < short.bytes_max * 11 / 10, "{} bytes against {}", long.bytes_max, short.bytes_max);
}

#[test]
fn nothing_stale_gets_through_and_memory_stays_flat() {
    let [short, long] =
        [50_000, 1_000_000].map(|ticks| allocation_counter::measure(|| assert_sound(Model::Khepera2, ticks)));
    assert!(long.bytes_max < short.bytes_max * 11 / 10, "{} bytes against {}", long.bytes_max, short.bytes_max);
}
