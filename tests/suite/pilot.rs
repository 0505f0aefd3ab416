//! The decision path's guards and its goal, in the simulator.

use crate::support::{TICK, always, open_floor, setup, specimen, world};
use glam::{Vec2, vec2};
use khepera::control::{ControllerFile, Decision, Goal, Guards, Helm, Input, Pilot, Readings, Reason};
use khepera::random::{Random, Stream};
use khepera::sim::{Desk, Family, Lamp, Trial, World};
use khepera::train::{Conditions, Episode, Evaluation, GoalKind, Rig, Worlds};
use khepera_calibration::{Mm, Mount, Profile, stored::Stored};
use khepera_protocol::{Counters, Light, Proximity, WheelSpeeds};
use std::{f32::consts::TAU, sync::Arc, time::Duration};

const LIMIT: Duration = Duration::from_secs(60);

fn rig(world: World, controller: ControllerFile, goal: GoalKind, seed: u64) -> Rig {
    let conditions = Conditions { profile: Arc::default(), tick: TICK, goal, guards: Guards::ALL };
    let episode = Episode {
        conditions,
        trial: Trial { start: world.starts[0], world: Arc::new(world) },
        specimen: specimen(seed),
        faults: Vec::new(),
        random: Random::new(Stream::Emulator, seed),
    };
    episode.rig(episode.pilot(&Arc::new(controller), false))
}

fn clear(tick: u64) -> Input {
    let readings = Readings {
        counters: Some(Counters::default()),
        light: Some(Light([500; 8].into())),
        speeds: Some(WheelSpeeds::ZERO),
        proximity: Some(Proximity([68 + 4 * (tick % 2) as u16; 8].into())),
        ..Readings::default()
    };
    Input { tick, readings, ..Input::default() }
}

#[test]
fn the_bumper_keeps_a_rammer_off_a_wall_at_any_angle_and_behind() {
    let walls = [0, 20, 40, 60, 75, 82].map(|degrees| ("00 01 01", degrees)).into_iter().chain([("00 11 11", 180)]);
    for (seed, (message, degrees)) in (0..).zip(walls.cycle().take(70)) {
        let room = world(&format!(
            "size = [130, 5000]\nlamp = {{ at = [65, 4900] }}\nstart = [{{ at = [65, 100], degrees = {degrees} }}]"
        ));
        let outcome = rig(room, always(message), GoalKind::Point, seed).drive(Duration::from_secs(20), |_, _| {});
        assert!(outcome.contacts == 0 && outcome.trips > 0, "robot {seed} at {degrees}°: {outcome:?}");
    }
}

#[test]
fn turning_stays_free_against_a_wall() {
    let mut input = clear(0);
    input.readings.proximity = Some(Proximity([1020; 8].into()));
    let decide = |message| Pilot::new(setup(always(message), Goal::Wander)).step(&input);
    assert_eq!((decide("00 11 00").speeds(), decide("00 11 00").tripped()), (WheelSpeeds::spin(5), false));
    assert_eq!((decide("00 00 01").speeds(), decide("00 00 01").tripped()), (WheelSpeeds::spin(2), true));
}

#[test]
fn a_wound_tether_is_unwound() {
    let mut rig = rig(open_floor("lamp = { at = [0, 0] }"), always("00 11 00"), GoalKind::Point, 0);
    let mut turns = Vec::new();
    rig.drive(LIMIT, |_, decision| turns.push(decision.estimate.odometry.rotation / TAU));
    let wound = turns.iter().position(|&turns| turns >= 3.0).unwrap();
    assert!(turns.iter().all(|&turns| turns < 3.1) && turns[wound..].iter().any(|&turns| turns <= 0.0));
}

#[test]
fn a_lost_digit_neither_clears_the_way_nor_moves_the_robot() {
    let mut pilot = Pilot::new(setup(always("00 01 01"), Goal::Wander));
    let mut step = |tick, front: u16, left: i32| {
        let mut input = clear(tick);
        input.readings.proximity = Some(Proximity([68, 68, front, 68, 68, 68, 68, 68].into()));
        input.readings.counters = Some(Counters { left, right: 41_234 });
        pilot.step(&input)
    };
    assert!(step(0, 1020, 41_234).tripped());
    let doubted = step(1, 102, 4_234);
    assert_eq!((doubted.tripped(), doubted.estimate.gaps.0[2], doubted.pose().position), (true, Mm(0.0), Vec2::ZERO));
    assert!(!step(2, 102, 41_234).tripped());
}

#[test]
fn stale_readings_stop_the_wheels_on_time() {
    let first_blind = |lose: fn(&mut Readings)| {
        let mut pilot = Pilot::new(setup(always("00 11 00"), Goal::Wander));
        pilot.step(&clear(0));
        (1..100).find(|&tick| {
            let mut input = clear(tick);
            input.readings.counters = Some(Counters { left: -25 * tick as i32, right: 25 * tick as i32 });
            lose(&mut input.readings);
            pilot.step(&input).speeds() == WheelSpeeds::ZERO
        })
    };
    assert_eq!(first_blind(|readings| readings.proximity = None), Some(2));
    assert_eq!(first_blind(|readings| readings.light = None), Some(20));
    assert_eq!(first_blind(|readings| readings.counters = None), Some(20));
    assert_eq!(first_blind(|readings| readings.speeds = None), None);
}

#[test]
fn the_lamp_is_reached_in_a_bright_room_when_weak_and_from_behind_a_box() {
    let rooms = [
        "lamp = { at = [10500, 10200] }\nroom_light = 400",
        "lamp = { at = [9700, 10100], strength = 0.15 }",
        "lamp = { at = [10450, 10000], shadows = true }\nbox = [{ centre = [10200, 10050], size = [80, 80] }]",
        "lamp = { at = [10030, 9990] }",
    ];
    for (room, seed) in rooms.into_iter().cycle().zip(0..40) {
        let outcome =
            rig(open_floor(room), ControllerFile::built_in("rcs"), GoalKind::Light, seed).drive(LIMIT, |_, _| {});
        assert!(outcome.reached, "{room}, robot {seed}: {outcome:?}");
    }
}

#[test]
fn a_moved_lamp_is_followed_and_one_switched_off_is_not_reached() {
    for lamp in [Some(Lamp::above(vec2(9800.0, 10_000.0))), None] {
        let mut rig =
            rig(open_floor("lamp = { at = [10400, 10000] }"), ControllerFile::built_in("rcs"), GoalKind::Light, 1);
        rig.drive(Duration::from_secs(2), |_, _| {});
        let mut changed = open_floor("");
        changed.lamp = lamp;
        rig.simulator.set_world(changed);
        let mut last = Reason::Held;
        rig.drive(2 * LIMIT, |_, decision| last = decision.reason());
        assert_eq!(last, if lamp.is_some() { Reason::Arrived } else { Reason::NoLamp });
        assert!(lamp.is_none_or(|lamp| lamp.at.distance(rig.simulator.position()) < 100.0));
    }
}

#[test]
fn lost_digits_in_the_light_cause_no_false_arrival() {
    for seed in 0..30 {
        let (mut rig, mut random) = (
            rig(open_floor("lamp = { at = [10600, 10300] }"), ControllerFile::built_in("rcs"), GoalKind::Light, seed),
            Random::new(Stream::Faults, seed),
        );
        let arrived = (0..1000).any(|_| {
            let mut input = rig.sense();
            if let Some(Light(readings)) = input.readings.light.as_mut().filter(|_| random.chance(0.2)) {
                readings[random.below(8)] /= 10;
            }
            rig.act(&input).reason() == Reason::Arrived
        });
        let miss = rig.simulator.position().distance(vec2(10_600.0, 10_300.0));
        assert!(arrived && miss < 100.0, "robot {seed} ends {miss} mm away");
    }
}

#[test]
fn a_shipped_controllers_decision_allocates_nothing() {
    for name in ["rcs", "rcs-paper", "cbmu"] {
        let mut rig =
            rig(crate::support::built_in_world("three-box"), ControllerFile::built_in(name), GoalKind::Light, 0);
        let inputs: Vec<Input> = (0..500)
            .map(|_| {
                let input = rig.sense();
                rig.act(&input);
                input
            })
            .collect();
        let mut pilot = Pilot::new(rig.pilot.setup().clone());
        let allocations = allocation_counter::measure(|| {
            inputs.iter().for_each(|input| {
                pilot.step(input);
            })
        });
        assert_eq!(allocations.count_total, 0, "{name}");
    }
}

#[test]
fn a_robot_with_other_sensors_in_another_order_reaches_the_lamp() {
    let mut profile = Profile::default();
    let clockwise = [-15.0f32, -48.0, -85.0, -135.0, 180.0, 135.0, 85.0, 48.0, 15.0];
    let mount = |degrees: f32| Mount(27.0 * degrees.to_radians().cos(), 27.0 * degrees.to_radians().sin(), degrees);
    profile.geometry.sensors = clockwise.map(mount).into();
    (profile.light.room, profile.light.gains) = ([500.0; 9].into(), [1.0; 9].into());
    let profile = Arc::new(Profile::from_toml(&profile.to_toml()).unwrap());
    let conditions = Conditions { profile, tick: TICK, goal: GoalKind::Light, guards: Guards::ALL };
    let usual = Evaluation::new(Arc::new(ControllerFile::built_in("rcs")), conditions, 0);
    let score = Evaluation { desk: Desk::Plain, ..usual }.score(&Worlds::Generated(Family::Convex), 200);
    assert!(score.goal_rate >= 0.97 && score.contact_rate <= 0.02, "{score:?}");
}

#[test]
fn the_manuals_worked_tick_is_what_the_robot_does() {
    let mut pilot = Pilot::new(setup(ControllerFile::built_in("rcs"), "300,50".parse().unwrap()));
    let reading = |proximity: [u16; 8]| Readings {
        counters: Some(Counters::default()),
        light: Some(Light([500; 8].into())),
        speeds: Some(WheelSpeeds::ZERO),
        proximity: Some(Proximity(proximity.into())),
        ..Readings::default()
    };
    let mut step =
        |tick, helm, proximity| pilot.step(&Input { tick, helm, readings: reading(proximity), answer: None });
    let corner = [68, 212, 68, 68, 68, 68, 68, 68];
    for tick in 0..20 {
        step(tick, Helm::Held, if tick < 18 { [68; 8] } else { corner });
    }
    let Decision { estimate, choice, verdict, .. } = step(20, Helm::Controller, corner);
    assert_eq!((estimate.gaps.0[1], estimate.gaps.0[2]), (Mm(15.0), Mm(40.0)));
    assert_eq!((choice.codified, choice.reason), (0b10_01_10_10_00_10_10, Reason::Rule(34 - 1)));
    assert_eq!((choice.speeds, verdict.speeds), (WheelSpeeds::new(10, 0), WheelSpeeds::new(8, -2)));
}
