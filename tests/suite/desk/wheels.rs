use super::{Ending, assert_all, ending, evaluation, rcs_to, robot};
use crate::support::mock::{drive, plan};
use crate::support::process::{Desk as Folder, text};
use crate::support::{TICK, always, built_in_world, open_floor, setup, world};
use glam::{Vec2, vec2};
use khepera::control::Goal;
use khepera::daemon::{Plan, Request};
use khepera::sim::{Desk, Family};
use khepera::train::{GoalKind, Worlds};

const START: Vec2 = Vec2::splat(10_000.0);

#[test]
fn a_turn_made_in_silence_is_followed_exactly_and_adds_doubt() {
    let arc = Plan { auto_resume: true, ..plan(setup(always("00 00 01"), Goal::Wander)) };
    drive(robot(&open_floor(""), &["silence=2s:8s"], 0), arc, None, async |live| {
        let before = live.at(1.9).await;
        live.at(10.5).await;
        live.tell(Request::STOP).await.unwrap();
        let (after, truth) = (live.at(11.5).await, live.robot.lock().simulator().position() - START);
        let error = after.pose.position.distance(truth);
        assert!(after.path_mm > 500.0 && error < 10.0 && error < after.pose_doubt_mm.0, "{error} mm off: {after:?}");
        assert!(after.pose_doubt_mm.0 > before.pose_doubt_mm.0 + 20.0);
    });
}

#[test]
fn counters_outlast_an_unplug_and_a_reboot_during_one_loses_the_robot() {
    let goal = vec2(600.0, 0.0);
    for (faults, hold) in [(&["unplug=2s:2s"][..], "arrived"), (&["unplug=2s:4s", "reboot=5s"], "lost")] {
        let mut straight = Plan { auto_resume: true, ..rcs_to(Goal::Point(goal)) };
        straight.setup.controller = always("00 01 01").into();
        drive(robot(&open_floor(""), faults, 0), straight, None, async |live| {
            live.at(12.0).await;
            let ending = Ending::of(live).await;
            let at_goal = ending.position.distance(START + goal) < 35.0;
            assert!(ending.hold == hold && at_goal == (hold == "arrived"), "{ending:?}");
        });
    }
}

#[test]
fn a_point_is_reached_within_the_stated_doubt() {
    let (mut evaluation, worlds) = (evaluation("rcs", Desk::Unseen, &[]), Worlds::Generated(Family::Convex));
    evaluation.conditions.goal = GoalKind::Point;
    let within = |index| {
        let (episode, mut pose) = (evaluation.episode(&worlds, index), Default::default());
        let mut rig = episode.rig(episode.pilot(&evaluation.controller, false));
        rig.drive(evaluation.time_limit, |_, decision| pose = decision.estimate.odometry);
        assert!(pose.doubt.0 < 0.2 * pose.wheel_travel.0);
        episode.trial.start.to_local(rig.simulator.position()).distance(pose.pose.position) < pose.doubt.0
    };
    assert!((0..200).filter(|&index| within(index)).count() >= 190);
}

#[test]
fn a_miswired_robot_holds_within_two_seconds() {
    let world = open_floor("lamp = { at = [10300, 10250] }");
    let by_the_counters = ["counter-reversed=left", "counter-reversed=both", "motor-reversed=both", "motors-swapped"];
    let by_the_light = ["wheel-reversed=right", "wheel-reversed=both", "wheels-swapped"];
    for mishap in by_the_counters.into_iter().chain(by_the_light) {
        assert_all(&world, &[mishap], |ending| {
            ending.hold == "miswired" && ending.says("miswired") && ending.status.seconds < 2.0
        });
    }
}

#[test]
fn a_goal_that_cannot_be_reached_is_given_up() {
    let room =
        world("size = [600, 600]\nstart = [{ at = [100, 300] }]\nbox = [{ centre = [350, 300], size = [120, 120] }]");
    for (goal, seed) in [vec2(250.0, 0.0), vec2(900.0, 100.0)].into_iter().cycle().zip(0..6) {
        let ending = ending(&room, &[], Goal::Point(goal), seed);
        assert!(ending.hold == "no-progress" && ending.says("gave up"), "{goal}: {ending:?}");
    }
}

#[test]
fn a_run_that_ends_held_by_a_fault_exits_with_3_and_says_why() {
    let folder = Folder::new();
    let run = folder.output("run --emulate --fault proximity-dark --duration 2s --auto-resume --log log");
    assert!(
        run.status.code() == Some(3) && text(&run.stdout).contains("while held (blind: the robot is blind"),
        "{run:?}"
    );
    assert!(folder.json("log info log --json")["outcome"].as_str().unwrap().contains("blind"));
    assert!(folder.ok("replay log").contains("replay exactly"));
    folder.refuses("run --emulate --fault sunn", &["is no fault", "proximity-dark"]);
}

#[test]
fn a_jittery_line_is_no_stall() {
    for seed in 0..3 {
        let mut wander = rcs_to(Goal::Wander);
        wander.setup.tick = 6 * TICK;
        drive(robot(&built_in_world("three-box"), &["jitter=12ms:27ms"], seed), wander, None, async |live| {
            let status = live.watch_until(600).await;
            assert!(status.hold.is_none() && status.path_mm > 8000.0, "{status:?}");
        });
    }
}

#[test]
fn a_jammed_wheel_gets_a_few_automatic_tries_and_then_rests() {
    let plan = Plan { auto_resume: true, ..plan(setup(always("00 01 01"), Goal::Wander)) };
    drive(robot(&open_floor(""), &["jam=left@1s"], 0), plan, None, async |live| {
        let mut driven = Vec::new();
        for tenths in 10..1200 {
            live.at(tenths as f32 / 10.0).await;
            driven.push(live.moving());
        }
        assert_eq!(driven.windows(2).filter(|pair| pair == &[false, true]).count(), 3);
        assert!(!driven[100..].contains(&true) && live.handle.status().hold == Some("stalled"));
    });
}
