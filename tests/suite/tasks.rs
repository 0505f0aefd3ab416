//! Routes, wandering and wall following: run, scored, trained and deployed.

use crate::support::mock::{Live, drive, plan};
use crate::support::process::Desk;
use crate::support::{always, built_in_world, emulator, log_entries, open_floor, setup, specimen, wiring};
use glam::{Vec2, vec2};
use khepera::control::{ControllerFile, Goal, Task};
use khepera::daemon::{Plan, Request};
use khepera::record::{Entry, EventKind, LogReader, replay};
use std::time::Duration;

const ROOM: &str = "version = 1\nsize = [600, 500]\nstart = [{ at = [300, 250] }]\n";

fn route(points: &[Vec2], is_patrol: bool, wait: bool) -> Request {
    Request::Goal { goal: points.iter().map(|&point| Goal::Point(point)).collect(), is_patrol, wait }
}

fn on_open_floor(faults: &[&str], log: Option<&std::path::Path>, script: impl AsyncFnOnce(&Live)) {
    let plan = Plan { stay: true, ..plan(setup(ControllerFile::built_in("rcs"), Goal::Point(Vec2::ZERO))) };
    drive(emulator(open_floor(""), specimen(0), wiring(faults)), plan, log, script);
}

#[test]
fn a_patrol_truly_visits_its_goals_in_turn_and_replays() {
    let (desk, corners) = (Desk::new(), [vec2(250.0, 0.0), vec2(250.0, 250.0), vec2(-50.0, 100.0)]);
    on_open_floor(&[], Some(&desk.path("log")), async |live| {
        live.tell(route(&corners, true, false)).await.unwrap();
        let mut passed = 0;
        for step in 1..2000 {
            let waypoints = live.at(step as f32 * 0.025).await.route.unwrap().waypoints as usize;
            if waypoints > std::mem::replace(&mut passed, waypoints) {
                let truth = live.robot.lock().simulator().position() - 10_000.0;
                assert!(truth.distance(corners[(passed - 1) % 3]) < 50.0, "waypoint {passed} at {truth}");
            }
        }
        assert!(passed >= 7 && live.moving());
    });
    let said = desk.ok("log events log");
    assert!(said.matches("waypoint: 3 of 3 reached by odometry").count() >= 2, "{said}");
    let replayed = replay(LogReader::open(&desk.path("log")).unwrap(), None);
    assert!(replayed.ticks > 900 && replayed.differing == 0);
}

#[test]
fn a_wait_ends_at_the_last_goal_at_a_hold_or_when_the_goal_is_replaced() {
    on_open_floor(&["stall=20s:100s"], None, async |live| {
        let answer = live.tell(route(&[vec2(150.0, 0.0), vec2(150.0, 150.0)], false, true)).await.unwrap();
        assert_eq!(answer["arrived"], true);
        assert!(live.robot.lock().simulator().position().distance(vec2(10_150.0, 10_150.0)) < 40.0);

        let far = route(&[vec2(5000.0, 0.0)], false, true);
        let replace = async {
            live.at(12.0).await;
            live.tell(Request::goal(Goal::Wander)).await.unwrap();
        };
        let (replaced, ()) = tokio::join!(live.tell(far.clone()), replace);
        assert!(replaced.unwrap_err().to_string().contains("another goal"));

        let answer = live.tell(far).await.unwrap();
        assert_eq!((&answer["arrived"], &answer["status"]["hold"]), (&false.into(), &"stalled".into()));
    });
}

#[test]
fn goal_wait_hears_of_an_arrival_that_ends_the_run() {
    let desk = Desk::new();
    let daemon = desk.start("run --emulate --goal -9000,0 --goal 0,0 --loop --auto-resume");
    desk.status_when(|status| status["route"]["loop"] == true);
    desk.refuses("goal wall 0,0", &["has no end"]);
    desk.refuses("goal 5,5 --loop", &["two goals"]);
    assert!(desk.ok("goal 60,40 -1,1 --wait").starts_with("goal reached by odometry"));
    assert_eq!(daemon.wait().0, Some(0));
}

#[test]
fn tasks_without_a_goal_need_no_lamp_and_pass_only_what_does_them() {
    let desk = Desk::new();
    desk.write("room.toml", ROOM);
    desk.write("spin.toml", always("00 11 00").to_toml());
    desk.write("circle.toml", always("00 00 01").to_toml());
    desk.refuses("eval rcs --worlds room.toml", &["no goal", "--task"]);
    desk.refuses("eval rcs --task wall --goal point", &["leave out --goal"]);
    for task in ["wander", "wall"] {
        let all = desk
            .json(&format!("eval rcs cbmu spin.toml circle.toml --task {task} --worlds room.toml --episodes 4 --json"));
        let rates: Vec<_> =
            (0..4).map(|place| all["controllers"][place]["scores"][0]["goal_rate"].as_f64().unwrap()).collect();
        assert_eq!(rates, [1.0, 1.0, 0.0, 0.0], "{task}");
    }
    let share = |task| {
        desk.json(&format!("eval rcs --task {task} --worlds convex --episodes 10 --json"))[0]["wall_share"]
            .as_f64()
            .unwrap()
    };
    assert!(share("wall") > 0.85 && share("wander") < 0.7);
}

#[test]
fn a_wall_controller_is_trained_with_a_fitness_file_and_judged_and_run_by_its_task() {
    let desk = Desk::new();
    desk.write("room.toml", ROOM);
    desk.write("thrifty.toml", "version = 1\nrule = 50");
    desk.write("wrong.toml", "version = 1\ncontact = -1");
    let train = "train rcs --task wall --worlds room.toml --generations 1 --out wall.toml";
    desk.refuses(&format!("{train} --fitness wrong.toml"), &["line 2", "contact"]);
    let rules = |flags: &str| {
        desk.ok(&format!("{train} {flags}"));
        desk.ok("show wall.toml --toml").matches("{ if").count()
    };
    assert!(rules("--fitness thrifty.toml") + 2 < rules(""));
    assert_eq!(desk.json("eval wall.toml --worlds room.toml --episodes 1 --json")[0]["task"], "wall");
    desk.refuses("eval wall.toml rcs", &["different tasks"]);

    let _daemon = desk.start("run --emulate --world room.toml --controller wall.toml --auto-resume");
    desk.status_when(|status| status["goal"] == "wall");
    desk.write("spin.toml", ControllerFile { task: Task::Wander, ..always("00 11 00") }.to_toml());
    desk.refuses("deploy spin.toml", &["gets nowhere", "(wander)", "the running wall passes"]);
}

#[test]
fn each_episode_and_failure_of_learning_is_an_event_a_cell_and_a_curve() {
    for name in ["rcs-random", "cbmu-paper"] {
        let (desk, robot) = (Desk::new(), emulator(built_in_world("three-box"), specimen(0), wiring(&[])));
        let mut plan = plan(setup(ControllerFile::built_in(name), Goal::Point(vec2(350.0, -300.0))));
        (plan.setup.learn, plan.auto_resume) = (true, true);
        // Few enough ticks for the log's queue, whose thread does not share the paused clock.
        plan.setup.tick = Duration::from_millis(200);
        drive(robot, plan, Some(&desk.path("log")), async |live| drop(live.at(360.0).await));
        let (entries, _) = log_entries(&desk.path("log"));
        let events =
            |kind| entries.iter().filter(|entry| matches!(entry, Entry::Event(event) if event.kind == kind)).count();
        desk.ok("log export log --out log.csv");
        let rows = crate::released::rows(desk.path("log.csv"));
        let cells = |column: &str| rows.iter().filter(|row| !row[column].is_empty()).count();
        assert!(events(EventKind::Episode) > 0 && events(EventKind::Failure) > 0, "{name}");
        assert_eq!(
            [cells("episode_ending"), cells("failure")],
            [events(EventKind::Episode), events(EventKind::Failure)]
        );

        desk.ok("log report log --out log.html --figures figures");
        assert!(desk.path("figures/episode-times.svg").exists() && desk.path("figures/failures.svg").exists());
        let page = desk.text("log.html");
        assert!(name != "rcs-random" || (page.contains("rules and reasons together") && !page.contains("<td>rule ")));
    }
}
