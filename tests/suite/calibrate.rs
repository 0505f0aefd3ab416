use crate::support::mock::{MockPlatform, paused};
use crate::support::process::{Desk, eventually};
use crate::support::{RELATIVES, TICK, built_in_world, emulator, open_floor, robot_of, specimen, wiring, world};
use khepera::control::{ControllerFile, Guards};
use khepera::daemon::connect;
use khepera::ops::calibrate::{FailedCalibration, Part, Routine, Samples, fit_proximity, read_samples};
use khepera::random::{Random, Stream};
use khepera::sim::{self, Model, Specimen, Wiring, World, WorldFile};
use khepera::train::{Conditions, Episode, Evaluation, GoalKind, Worlds};
use khepera_calibration::{Mm, Profile};
use khepera_protocol::{Baud, Dialect, WheelSpeeds};
use std::sync::{Arc, atomic::AtomicBool};

const FAMILIES: [&str; 4] = ["convex", "mover", "u-trap", "clutter"];

/// The new profile, and the robot seconds that it took.
fn calibrate(
    routine: Routine,
    world: World,
    specimen: &Specimen,
    wiring: Wiring,
    profile: &Profile,
) -> anyhow::Result<(Profile, f32)> {
    let robot = emulator(world, specimen.clone(), wiring);
    let result = paused(async {
        let (mut platform, began) = (MockPlatform::new(&robot), tokio::time::Instant::now());
        let connection = connect(&mut platform).await.unwrap();
        let calibrated = routine.run(&mut platform, connection, profile, &AtomicBool::new(false)).await?;
        Ok((calibrated.profile, began.elapsed().as_secs_f32()))
    });
    assert_eq!(robot.lock().wheels(), WheelSpeeds::ZERO);
    result
}

/// A robot unlike any profile, set down a little askew. Some saturate early and some never do.
fn stranger(seed: u64) -> (Specimen, Profile, World, Wiring) {
    let (model, mut random) = (Model::ALL[seed as usize % 3], Random::new(Stream::Evaluation, seed));
    let (profile, gain) = (model.profile(), if model == Model::Khepera2 { random.between(0.8, 1.6) } else { 1.0 });
    let mut specimen = Specimen::draw(model, &profile, &mut random);
    (0..8).for_each(|sensor| specimen.amplify(sensor, gain));
    specimen.half_cone *= random.between(0.0, 1.3);
    specimen.misjudge_wheels(random.around_zero(0.02), random.around_zero(0.02));
    let mut wall = WorldFile::load("wall", profile.geometry.radius()).unwrap();
    wall.starts[0].heading = random.around_zero(0.08);
    let baud = if seed % 5 == 4 { 9600 } else { 38400 }.try_into().unwrap();
    (
        specimen,
        profile,
        wall,
        Wiring { baud, seed, ..wiring(if seed % 5 == 2 { &["lost=0.01", "digit=0.02"] } else { &[] }) },
    )
}

#[test]
fn each_relative_calibrates_and_then_drives_well() {
    for (model, seed) in RELATIVES.into_iter().zip(0..) {
        let (mut profile, random) = (model.profile(), &mut Random::new(Stream::Evaluation, seed));
        let mut specimen = Specimen::draw(model, &profile, random);
        specimen.misjudge_wheels(0.015, -0.015);
        for (routine, world) in [(Routine::Wall, "wall"), (Routine::Light, "lamp")] {
            let world = WorldFile::load(world, profile.geometry.radius()).unwrap();
            let seconds;
            (profile, seconds) = calibrate(routine, world, &specimen, wiring(&[]), &profile).unwrap();
            assert!(seconds <= 90.0, "{model:?} took {seconds} s");
        }
        let (scale, (Mm(saturation), _)) = (profile.geometry.scale(), profile.useful_range());
        for (sensor, mm) in
            (0..specimen.floors.len()).flat_map(|sensor| [8.0, 15.0, 22.0].map(|mm| (sensor, saturation + mm)))
        {
            let offset = if model == Model::EPuck2 { specimen.floors[sensor] } else { 0.0 };
            let gap = profile
                .proximity
                .sensor(sensor)
                .gap(((specimen.response(sensor, mm) - offset) * specimen.fineness) as u16);
            assert!((gap.0 - mm).abs() < 2.0 * scale, "{model:?}: sensor {sensor} reads {mm} mm as {gap}");
        }
        let [found, truth] = [profile.odometry, specimen.odometry];
        assert!((found.wheelbase_mm.0 / truth.wheelbase_mm.0 - 1.0).abs() < 0.005, "{model:?}: {found:?}");
        let conditions = Conditions { profile: profile.into(), tick: TICK, goal: GoalKind::Light, guards: Guards::ALL };
        let evaluation = Evaluation::new(Arc::new(ControllerFile::built_in("rcs")), conditions, seed);
        let score =
            Evaluation { desk: sim::Desk::Plain, ..evaluation }.score(&Worlds::Generated(sim::Family::Convex), 1000);
        // A corner that an e-puck curves round can stay between two sensors' views until it is grazed.
        let most_contacts = if model.dialect() == Dialect::EPuck { 0.02 } else { 0.01 };
        assert!(score.goal_rate >= 0.98 && score.contacts_per_episode <= most_contacts, "{model:?}: {score:?}");
    }
}

#[test]
fn twenty_strangers_calibrate_to_2_mm_and_half_a_percent_and_then_drive_well() {
    let (mut worst_mm, mut worst_share, mut longest, mut outcomes) =
        (0.0f32, 0.0f32, [0.0f32; 2], FAMILIES.map(|_| Vec::new()));
    for seed in 0..20 {
        let (specimen, nominal, wall, wiring) = stranger(seed);
        let is_slow_line = wiring.baud != Baud::default();
        let (profile, seconds) = calibrate(Routine::Wall, wall, &specimen, wiring, &nominal).unwrap();
        for (sensor, mm) in (0..8).flat_map(|sensor| (0..=50).map(move |half| (sensor, half as f32 / 2.0))) {
            let reading = specimen.response(sensor, mm);
            if reading < 1016.0 {
                let error = (profile.proximity.sensor(sensor).gap(reading.round() as u16).0 - mm).abs();
                assert!(error <= 2.0, "robot {seed}, sensor {sensor} is {error} mm off at {mm} mm");
                worst_mm = worst_mm.max(error);
            }
        }
        let (found, truth) = (profile.odometry, specimen.odometry);
        let errors = [
            found.wheelbase_mm.0 / truth.wheelbase_mm.0,
            (found.left_mm_per_pulse / found.right_mm_per_pulse) / (truth.left_mm_per_pulse / truth.right_mm_per_pulse),
        ];
        worst_share = errors.into_iter().fold(worst_share, |worst, ratio| worst.max((ratio - 1.0).abs()));
        longest[usize::from(is_slow_line)] = longest[usize::from(is_slow_line)].max(seconds);
        assert_eq!(profile.light, nominal.light);

        let conditions = Conditions {
            profile: Arc::new(profile.clone()),
            tick: crate::support::TICK,
            goal: GoalKind::Light,
            guards: Guards::ALL,
        };
        let usual = Evaluation::new(Arc::new(ControllerFile::built_in("rcs")), conditions, seed);
        let evaluation = Evaluation { desk: sim::Desk::Plain, ..usual };
        for (family, outcomes) in FAMILIES.into_iter().zip(&mut outcomes) {
            let worlds = Worlds::load(family, profile.geometry.diameter_mm.0).unwrap();
            let episode = |index| Episode { specimen: specimen.clone(), ..evaluation.episode(&worlds, index) };
            outcomes.extend((0..25).map(|index| episode(index).run(&evaluation.controller, evaluation.time_limit)));
        }
    }
    let scores = outcomes.map(|outcomes| {
        (
            outcomes.iter().filter(|outcome| outcome.reached).count(),
            outcomes.iter().map(|outcome| outcome.contacts).sum::<u32>(),
        )
    });
    println!(
        "worst gap {worst_mm:.2} mm, worst odometry {:.2}%, longest at 38400 and 9600 baud {longest:.0?} s",
        100.0 * worst_share
    );
    println!("goals and contacts in 500 runs of each of {FAMILIES:?}: {scores:?}");
    assert!(worst_share <= 0.005 && longest[0] <= 90.0 && longest[1] <= 150.0);
    let targets = [(495, 5), (495, 5), (495, 8), (480, 8)];
    assert!(
        scores.into_iter().zip(targets).all(|((goals, contacts), (least, most))| goals >= least && contacts <= most)
    );
}

#[test]
fn a_routine_for_one_part_measures_that_and_keeps_the_rest() {
    let (specimen, nominal, wall, wiring) = stranger(3);
    for routine in [Routine::Proximity, Routine::Odometry] {
        let (profile, _) = calibrate(routine, wall.clone(), &specimen, wiring.clone(), &nominal).unwrap();
        let changed: Vec<_> = Part::ALL.into_iter().filter(|part| part.tells_apart(&profile, &nominal)).collect();
        assert_eq!(changed, routine.parts());
    }
}

#[test]
fn a_calibrated_weak_lamp_reads_its_true_distance() {
    let (robot, lamp) = (specimen(4), built_in_world("lamp"));
    let (profile, _) =
        calibrate(Routine::Light, lamp.clone(), &robot, wiring(&["digit=0.02"]), &Profile::default()).unwrap();
    assert!((profile.light.mean_room() - lamp.room_light).abs() < 3.0);
    for mm in [90.0, 150.0, 250.0] {
        let brightness = robot.lamp_curve.reading(Mm(mm / 0.6f32.sqrt())) * robot.light_gains.iter().sum::<f32>() / 8.0;
        let found = profile.light.curve.distance(profile.light.mean_room() - brightness).0;
        assert!((found / mm - 1.0).abs() < 0.05, "{found} for {mm}");
    }
    assert_eq!(Profile { light: Profile::default().light, ..profile }, Profile::default());
}

#[test]
fn what_cannot_be_measured_is_refused_by_name() {
    let refusal = |routine, world, robot: &Specimen, faults| {
        format!("{:#}", calibrate(routine, world, robot, wiring(faults), &Profile::default()).unwrap_err())
    };
    let mut broken = specimen(0);
    broken.amplify(5, 0.0);
    assert!(refusal(Routine::Proximity, built_in_world("wall"), &broken, &[]).contains("sensor 5 is dead"));
    assert!(refusal(Routine::Proximity, open_floor(""), &specimen(0), &[]).contains("no wall"));
    assert!(refusal(Routine::Odometry, open_floor(""), &specimen(0), &[]).contains("no wall"));
    assert!(refusal(Routine::Light, open_floor(""), &specimen(0), &[]).contains("no lamp"));
    assert!(refusal(Routine::Proximity, built_in_world("wall"), &specimen(0), &["reboot=5s"]).contains("restarted"));
    assert!(
        refusal(Routine::Proximity, built_in_world("wall"), &specimen(0), &["stall=5s:1h"]).contains("does not turn")
    );
    for miswiring in [&["counter-reversed=left"], &["motor-reversed=both"], &["motors-swapped"]] {
        assert!(refusal(Routine::Proximity, built_in_world("wall"), &specimen(0), miswiring).contains("miswired"));
    }
}

#[test]
fn stops_and_releases_the_guardian_for_each_computation() {
    let robot = emulator(built_in_world("wall"), specimen(0), wiring(&[]));
    let platform = paused(async {
        let mut platform = MockPlatform::new(&robot);
        let connection = connect(&mut platform).await.unwrap();
        Routine::Wall.run(&mut platform, connection, &Profile::default(), &false.into()).await.unwrap();
        platform
    });
    // For the check of the wall, each wheel's period, and the last fit.
    assert_eq!(platform.released_at_speeds, [WheelSpeeds::ZERO; 4]);
}

#[test]
fn keeps_the_proximity_samples_when_the_odometry_part_fails() {
    let (nominal, wall) = (Profile::default(), built_in_world("wall"));
    let (expected, _) = calibrate(Routine::Proximity, wall.clone(), &specimen(0), wiring(&[]), &nominal).unwrap();
    let error = calibrate(Routine::Wall, wall, &specimen(0), wiring(&["reboot=70s"]), &nominal).unwrap_err();
    let failure: &FailedCalibration = error.downcast_ref().unwrap();
    let samples = read_eight(failure.samples.as_ref().unwrap()).unwrap();
    let recovered = fit_proximity(&samples, &nominal).unwrap().profile;
    for (sensor, reading) in (0..8).flat_map(|sensor| [300, 600].map(|reading| (sensor, reading))) {
        let [gap, expected_gap] = [&recovered, &expected].map(|profile| profile.proximity.sensor(sensor).gap(reading));
        assert!((gap.0 - expected_gap.0).abs() < 0.3, "sensor {sensor}: {gap} against {expected_gap}");
    }
}

#[test]
fn writes_the_measurements_of_an_interrupted_calibration_beside_the_profile() {
    let (desk, robot) = (Desk::new(), emulator(built_in_world("wall"), specimen(0), wiring(&[])));
    let _server = desk.plug(&robot);
    let start = robot.lock().simulator().position();
    let process = desk.start("calibrate --port tty --out robot.toml --yes");
    eventually("the second step", || (robot.lock().simulator().position().distance(start) > 5.0).then_some(()));
    process.signal(rustix::process::Signal::INT);
    let (code, output) = process.wait();
    assert!(code == Some(1) && output.contains("khepera calibrate fit robot.samples.csv"), "{output}");
    assert!(read_eight(&desk.text("robot.samples.csv")).unwrap().iter().all(|samples| samples.len() > 4));
    assert!(desk.text("robot.readings.csv").lines().count() > 100 && !desk.path("robot.toml").exists());
}

#[test]
fn does_not_reverse_off_a_table() {
    let table = world("size = [1200, 1000]\ntable = true\nlamp = { at = [750, 500] }\nstart = [{ at = [600, 500] }]");
    let (profile, robot) = (Model::Khepera4.profile(), robot_of(Model::Khepera4, 0, table, wiring(&[])));
    let failure = paused(async {
        let mut platform = MockPlatform::new(&robot);
        let connection = connect(&mut platform).await.unwrap();
        Routine::Light.run(&mut platform, connection, &profile, &false.into()).await.err().unwrap()
    });
    assert!(failure.to_string().contains("no floor"), "{failure}");
    assert_eq!(robot.lock().simulator().contacts(), 0);
}

fn read_eight(text: &str) -> anyhow::Result<Samples> {
    read_samples(text, &Profile::default())
}

fn sample_rows(row: impl Fn(usize, f32, f32) -> String) -> String {
    let robot = specimen(1);
    (0..8)
        .flat_map(|sensor| (0..32).map(move |step| (sensor, step as f32 * 2.5)))
        .map(|(sensor, mm)| row(sensor, mm, robot.response(sensor, mm).min(1020.0).round()))
        .collect()
}

#[test]
fn samples_read_the_same_however_a_spreadsheet_saved_them() {
    let clean = read_eight(
        &("sensor,distance_mm,reading\n".to_owned()
            + &sample_rows(|sensor, mm, reading| format!("{sensor},{mm},{reading}\n"))),
    )
    .unwrap();
    let european = "Sweep of Tuesday;;;\r\n;;;\r\nNote;Reading;Distance (mm);SENSOR\r\n".to_owned()
        + &sample_rows(|sensor, mm, reading| {
            format!("\"a; b\";{reading};{};{sensor}\r\n;;;\r\n", mm.to_string().replace('.', ","))
        });
    let tabbed = "sensor\tdistance_mm\treading\n\n".to_owned()
        + &sample_rows(|sensor, mm, reading| format!(" {sensor}.0\t{mm}\t\"{reading}\"\t\n"));
    assert_eq!([read_eight(&european).unwrap(), read_eight(&tabbed).unwrap()], [clean.clone(), clean]);

    let error = |rows: &str| {
        read_eight(&format!("sensor,distance_mm,reading\r\n\r\n0,0,900\r\n{rows}")).unwrap_err().to_string()
    };
    assert!(error("8,0,5").starts_with("line 4: sensor is \"8\""));
    assert!(error("0,0,\"1,020\"").contains("thousands"));
    assert!(error("0,2,5,700").contains("more cells"));
}

#[test]
fn outliers_do_not_bend_a_fit_and_a_failed_fit_keeps_the_old_profile() {
    let wild = |sensor: usize, mm: f32, reading: f32| {
        format!(
            "{sensor},{mm},{}\n",
            if mm == 7.5 {
                3.0
            } else if mm == 22.5 {
                990.0
            } else {
                reading
            }
        )
    };
    let profile = fit_proximity(
        &read_eight(&("sensor,distance_mm,reading\n".to_owned() + &sample_rows(wild))).unwrap(),
        &Profile::default(),
    )
    .unwrap()
    .profile;
    for (sensor, mm) in (0..8).flat_map(|sensor| [7.5, 15.0, 22.5].map(|mm| (sensor, mm))) {
        assert!((profile.proximity.sensor(sensor).gap(specimen(1).response(sensor, mm) as u16).0 - mm).abs() < 1.0);
    }
    let desk = Desk::new();
    desk.write("robot.toml", profile.to_toml());
    desk.write("few.csv", "sensor,distance_mm,reading\n0,0,900\n0,10,300\n");
    desk.refuses("calibrate fit few.csv --out robot.toml", &["sensor 0 has too few samples"]);
    assert_eq!(khepera::files::load::<Profile>(&desk.path("robot.toml")).unwrap(), profile);
}
