use super::{Ending, assert_all, ending, evaluation, rcs_to, robot};
use crate::support::mock::drive;
use crate::support::process::Desk as Folder;
use crate::support::{built_in_world, emulator, open_floor, wiring};
use glam::vec2;
use khepera::control::Goal;
use khepera::random::{Random, Stream};
use khepera::sim::{Desk, Family, Model, Specimen, Wiring};
use khepera::train::{Evaluation, Worlds};
use khepera_calibration::{Mm, Profile};
use std::sync::Arc;

const BOX_AHEAD: &str = "slippery = true\nbox = [{ centre = [10250, 10000], size = [100, 400] }]";

#[test]
fn a_blind_robot_holds_within_two_seconds() {
    for (mishap, from) in
        [("proximity-frozen", 0.0), ("proximity-dark", 0.0), ("proximity-frozen@2s", 2.0), ("proximity-dark@2s", 2.0)]
    {
        for seed in 0..5 {
            let ending = ending(&open_floor(BOX_AHEAD), &[mishap], Goal::Point(vec2(500.0, 0.0)), seed);
            let in_time = ending.status.seconds < from + 2.0;
            assert!(
                ending.hold == "blind" && ending.says("blind") && in_time && ending.contacts == 0,
                "{mishap}: {ending:?}"
            );
        }
    }
}

#[test]
fn wheels_that_slip_at_a_dark_box_do_not_reach_the_goal() {
    let mut pusher = rcs_to(Goal::Point(vec2(500.0, 0.0)));
    pusher.setup.controller = Arc::new(crate::support::always("00 01 01"));
    drive(robot(&open_floor(BOX_AHEAD), &["surface=0.2"], 0), pusher, None, async |live| {
        let ending = Ending::of(live).await;
        assert!(ending.hold == "slipping" && ending.status.pose.position.x < 260.0, "{ending:?}");
    });
}

#[test]
fn a_dip_leaves_no_trace_after_a_second() {
    for dip in ["proximity-dark@3s:300ms", "proximity-stuck=2,0@3s:300ms", "floor=1,12@3s:300ms"] {
        drive(robot(&open_floor(""), &[dip], 1), rcs_to(Goal::Point(vec2(5000.0, 0.0))), None, async |live| {
            for tenths in 43..100 {
                let status = live.at(tenths as f32 / 10.0).await;
                assert!(
                    status.state == "driving" && status.gaps_mm.0.iter().all(|&gap| gap > Mm(30.0)),
                    "{dip}: {status:?}"
                );
            }
        });
    }
}

#[test]
fn a_high_floor_is_learned_and_one_that_sank_for_a_spell_recovers() {
    for mishap in ["floor=2,200", "floor=3,350", "floor=0,300", "floor=2,10@1s:2s"] {
        assert_all(&built_in_world("three-box"), &[mishap], Ending::arrived);
    }
}

#[test]
fn a_stuck_sensor_holds_the_robot_and_is_named_by_probe_too() {
    for (mishap, name) in [("proximity-stuck=2,1020", "2 (front)"), ("proximity-stuck=4,0", "4 (front right)")] {
        let world = open_floor("lamp = { at = [10600, 10100] }");
        assert_all(&world, &[mishap], |ending| {
            ending.hold == "sensor" && ending.says(name) && ending.status.seconds < 3.0
        });
        let folder = Folder::new();
        let _server = folder.plug(&robot(&world, &[mishap], 0));
        assert!(folder.ok("probe --port tty").contains(&format!("proximity sensor {name} may be stuck")));
    }
}

#[test]
fn a_stuck_rear_sensor_is_named_while_the_robot_drives_on() {
    let robot = robot(&open_floor(""), &["proximity-stuck=6,1020"], 0);
    drive(robot, rcs_to(Goal::Point(vec2(5000.0, 0.0))), None, async |live| {
        let status = live.watch_until(5).await;
        assert_eq!((status.state, status.faulty_sensors.proximity.iter().collect()), ("driving", vec![6]));
    });
}

#[test]
fn white_walls_are_gauged_and_are_hardly_harder_than_others() {
    let white = Evaluation { model: Some(Model::Khepera2White), ..evaluation("rcs", Desk::Plain, &[]) };
    let score = white.score(&Worlds::Generated(Family::Convex), 1500);
    assert!(score.goal_rate >= 0.97 && score.contact_rate <= 0.004, "{score:?}");

    let stretches = |brightness, robot_count| {
        let mut world = built_in_world("three-box");
        (world.surface.walls, world.surface.obstacles) = (brightness, brightness);
        let after_a_minute = |seed| {
            let mut stretch = f32::NAN;
            drive(robot(&world, &[], seed), rcs_to(Goal::Wander), None, async |live| {
                live.watch_until(60).await;
                stretch = live.handle.telemetry().progress.record.decision.estimate.stretch;
            });
            stretch
        };
        (0..robot_count).map(after_a_minute).collect::<Vec<f32>>()
    };
    let (usual, white) = (stretches(1.0, 20), stretches(4.5, 100));
    assert!(usual.iter().all(|&stretch| stretch < 1.01), "{usual:?}");
    // A robot that has met only corners leaves the gaps as they were, which is the safe side.
    assert!(white.iter().filter(|stretch| (1.3..1.7).contains(*stretch)).count() >= 60, "{white:?}");
}

#[test]
fn a_khepera_1_at_9600_baud_needs_no_flags() {
    let (folder, profile) = (Folder::new(), Model::Khepera1.profile());
    let specimen = Specimen::draw(Model::Khepera1, &profile, &mut Random::new(Stream::Emulator, 0));
    let robot = emulator(open_floor(""), specimen, Wiring { baud: 9600.try_into().unwrap(), ..wiring(&[]) });
    let _server = folder.plug(&robot);
    let run = folder.output("run --port tty --goal 100,0 --duration 60s --auto-resume --log log");
    let [said, warned] = [run.stdout, run.stderr].map(|bytes| crate::support::process::text(&bytes));
    assert!(
        said.starts_with("goal reached by odometry (±") && warned.contains("khepera1 needs calibration"),
        "{said}{warned}"
    );
    assert!(robot.lock().simulator().position().distance(vec2(10_100.0, 10_000.0)) < 30.0);
    assert_eq!(folder.json("log info log --json")["profile"], "khepera1, nominal");
    folder.refuses("calibrate odometry --port tty --out robot.toml --yes", &["calibrating a khepera1", "no wall"]);
}

#[test]
fn noisy_sensors_bring_no_contact() {
    let mut noisy = evaluation("cbmu", Desk::Plain, &["proximity-noise=20"]);
    noisy.conditions.profile = Arc::new(Profile { nominal: false, ..Profile::default() });
    let score = noisy.score(&Worlds::Generated(Family::Convex), 200);
    assert!(score.contact_rate == 0.0 && score.goal_rate >= 0.98, "{score:?}");
}
