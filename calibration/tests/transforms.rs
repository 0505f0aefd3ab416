use glam::Vec2;
use khepera_calibration::codify::{Codification, GoalView, Pairs};
use khepera_calibration::fit::{Sample, fit_sensor};
use khepera_calibration::{Gaps, Heed, Mm, Mount, Odometer, Profile, Robot, SensorSet, Sighting, Zone, wrap_angle};
use khepera_protocol::{Counters, Light, WheelSpeeds};
use proptest::{prelude::*, test_runner::RngSeed};
use std::sync::Arc;

#[test]
fn the_papers_line_calls_a_real_10_mm_far_and_the_default_does_not() {
    let gap = |name, reading| Profile::built_in(name).unwrap().proximity.sensor(0).gap(reading).0.round();
    assert_eq!([gap("paper", 274), gap("khepera2", 274)], [29.0, 10.0]);
    assert_eq!([gap("khepera1", 1023), gap("khepera1", 3), gap("khepera2", 70)], [0.0, 32.0, 40.0]);
}

#[test]
fn a_wall_that_is_heeded_less_is_in_a_further_class_on_any_robot() {
    let classes = |profile, heed, side_gap, diagonal_gap| {
        let gaps = Gaps([side_gap, 32.0, 32.0, 32.0, diagonal_gap, 32.0, 32.0, 32.0].map(Mm).into());
        let robot = Robot::new(Arc::new(Profile::built_in(profile).unwrap()));
        Codification { heed, ..Codification::default() }.gap_classes(&gaps, &robot)
    };
    let (full, narrow) = (Heed::default(), Heed { side: 0.5, edges: [1.3, 1.0, 2.0], ..Heed::default() });
    assert_eq!([classes("khepera2", full, 8.0, 12.0), classes("khepera2", narrow, 8.0, 12.0)], [[3, 0, 1], [3, 1, 0]]);
    // A Khepera I's side sensor saturates in a passage that it fits through.
    assert_eq!([classes("khepera1", full, 0.0, 0.0), classes("khepera1", narrow, 0.0, 0.0)], [[3, 0, 0], [3, 1, 0]]);
}

#[test]
fn the_codification_is_the_papers() {
    let gaps = Gaps([25.0, 40.0, 5.0, 35.0, 40.0, 15.0, 0.0, 0.0].map(Mm).into());
    let message = |pairs, bearing, mm| {
        Codification { pairs, ..Codification::default() }.message(
            &gaps,
            &Robot::new(Arc::default()),
            GoalView { bearing, distance: Mm(mm), setback: Mm(0.0) },
            WheelSpeeds::new(-4, 9),
        )
    };
    assert_eq!(message(Pairs::Nearer, 0.3, 150.0), 0b00_11_01_10_11_11_01);
    assert_eq!(message(Pairs::Average, -2.0, 24.0), 0b11_10_11_01_00_11_01);
}

#[test]
fn zones_and_neighbours_come_from_the_mounts_in_any_order_and_number() {
    let mut profile = Profile::default();
    let degrees = [180.0, -17.0, 90.0, 45.0, 17.0, -150.0, -45.0, 150.0, -90.0];
    profile.geometry.sensors = degrees.map(|degrees| Mount(0.0, 0.0, degrees)).into();
    let robot = Robot::new(profile.into());
    let members = |sensors: SensorSet| sensors.iter().collect::<Vec<_>>();
    assert_eq!(robot.sides().map(members), [[1, 4], [2, 3], [6, 8]]);
    assert_eq!((members(robot.zone(Zone::Rear)), robot.sensors[0].neighbours), (vec![0, 5, 7], [5, 7]));

    let khepera = Robot::new(Arc::default());
    assert_eq!([2, 3, 7].map(|sensor| khepera.sensors[sensor].neighbours), [[1, 3], [2, 4], [6, 0]]);
    assert_eq!(khepera.sensors[4].name.to_string(), "4 (front right)");
}

fn odometer_after(readings: &[([i32; 2], f32)]) -> Odometer {
    let mut odometer = Odometer::new(Profile::default().odometry, 10, 0.05);
    for &([left, right], seconds) in readings {
        odometer.update(Some(Counters { left, right }), seconds);
    }
    odometer
}

#[test]
fn after_a_gap_counters_that_rolled_on_are_kept_and_restarted_ones_are_not() {
    let before = [([5000, 5000], 0.05), ([5050, 5050], 0.05)];
    let after = |counters| odometer_after(&[&before[..], &[(counters, 2.0)], &[(counters, 0.05); 4]].concat());
    let (rolled, restarted) = (after([7050, 7050]), after([0, 0]));
    assert_eq!((rolled.reckoning().pose.position.x, rolled.reckoning().uncounted, rolled.jumps()), (164.0, Mm(0.0), 0));
    assert_eq!((restarted.reckoning().pose.position.x, restarted.jumps()), (4.0, 1));
    assert!(restarted.reckoning().uncounted > Mm(160.0) && restarted.reckoning().doubt > Mm(160.0));

    // One reading that has lost a digit is no journey.
    let misread = odometer_after(&[&before[..], &[([505, 5050], 8.0), ([5050, 5050], 0.05)]].concat());
    assert_eq!(misread.reckoning().path, Mm(4.0));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_lamp_is_found_from_any_side_in_any_room(bearing in -3.2f32..3.2, mm in 100f32..400.0, room in 480f32..600.0) {
        let robot = Robot::new(Arc::default());
        let light = &robot.profile.light;
        let beam = Vec2::from_angle(bearing) * (500.0 - light.curve.reading(Mm(mm)));
        let seen = |beam: Vec2| {
            let readings = Light(robot.sensors.map(|sensor| (room - sensor.axis.dot(beam).max(0.0)).round() as u16));
            Sighting::fit(&robot.sensors, &light.signals(&readings), SensorSet::default()).beam
        };
        prop_assert!(wrap_angle(seen(beam).to_angle() - bearing).abs() < 0.03);
        prop_assert!((seen(beam).length() - beam.length()).abs() < 3.0);
        prop_assert!(seen(Vec2::ZERO).length() < 0.1);
    }

    #[test]
    fn odometry_follows_an_arc_across_the_counters_wrap(left in -50i32..50, right in -50i32..50, before_wrap in 0i32..2000) {
        prop_assume!(left != right);
        let (mut odometer, start) = (odometer_after(&[]), i32::MAX - before_wrap);
        for step in 0..=100 {
            let counters = Counters { left: start.wrapping_add(left * step), right: (-start).wrapping_add(right * step) };
            prop_assert!(odometer.update(Some(counters), 0.05).is_some());
        }
        let (turn, radius) = ((right - left) as f32 * 8.0 / 53.0, 26.5 * (left + right) as f32 / (right - left) as f32);
        prop_assert!(odometer.reckoning().pose.position.distance(Vec2::new(turn.sin(), 1.0 - turn.cos()) * radius) < 0.1);
        prop_assert!((odometer.reckoning().rotation - turn).abs() < 1e-3);
    }

    #[test]
    fn one_long_step_is_the_same_arc_as_many_short_ones(left in -50i32..50, right in -50i32..50) {
        let steps: Vec<_> = (0..=160).map(|step| ([1000 + left * step, 1000 + right * step], 0.05)).collect();
        let end = steps[160].0;
        prop_assume!(end.iter().any(|pulses| pulses.abs() > 400));
        let (short, long) = (odometer_after(&steps), odometer_after(&[steps[0], (end, 8.0), (end, 0.05)]));
        prop_assert!(long.reckoning().pose.position.distance(short.reckoning().pose.position) < 0.1);
    }

    #[test]
    fn a_fit_to_any_samples_is_monotone_or_refused(samples in prop::collection::vec((0f32..100.0, 0f32..1023.0), 0..60), tame: bool) {
        let samples: Vec<_> = samples.into_iter().map(|(mm, reading)| Sample { distance: Mm(mm), reading: if tame { reading / (1.0 + mm / 5.0) } else { reading } }).collect();
        if let Ok(fit) = fit_sensor(0, &samples, 1.0) {
            prop_assert!((0..1023).all(|reading| fit.gap(reading) >= fit.gap(reading + 1)));
        }
    }
}
