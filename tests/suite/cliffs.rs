//! Robots with ground sensors on a table, judged by their true wheel positions.

use crate::support::mock::{Live, drive, plan};
use crate::support::process::Desk;
use crate::support::{TICK, always, open_floor, robot_of, setup_for, wiring, world};
use glam::Vec2;
use khepera::control::{ControllerFile, Goal};
use khepera::daemon::{Plan, Request};
use khepera::sim::{Model, Simulator, World};
use khepera_calibration::wrap_angle;
use std::ops::{Range, RangeInclusive};
use std::time::Duration;

const MODELS: [Model; 3] = [Model::Khepera3, Model::Khepera4, Model::EPuck2];

fn build_table(size: [f32; 2], start: [f32; 2], degrees: f32) -> World {
    world(&format!("size = {size:?}\ntable = true\nstart = [{{ at = {start:?}, degrees = {degrees} }}]"))
}

fn plan_forward(model: Model) -> Plan {
    plan(setup_for(model, always("00 01 01"), Goal::Wander))
}

fn get_truth(live: &Live) -> Simulator {
    live.robot.lock().simulator().clone()
}

/// Sends the speeds at each tick for as long as `condition` holds, and then lets go. Returns the last refusal.
async fn drive_while(
    live: &Live,
    [left, right]: [i8; 2],
    max_ticks: u32,
    condition: impl Fn() -> bool,
) -> Option<String> {
    let mut refusal = None;
    for _ in (0..max_ticks).take_while(|_| condition()) {
        refusal = live.tell(Request::Drive { left, right }).await.err().map(|error| error.to_string());
        tokio::time::sleep(TICK).await;
    }
    live.tell(Request::Drive { left: 0, right: 0 }).await.unwrap();
    tokio::time::sleep(3 * TICK).await;
    refusal
}

async fn turn_to_degrees(live: &Live, degrees: f32) {
    let get_remaining_turn = || wrap_angle(degrees.to_radians() - get_truth(live).pose().heading);
    let direction = get_remaining_turn().signum();
    let speed = direction as i8;
    drive_while(live, [-speed, speed], 400, || get_remaining_turn() * direction > 0.02).await;
}

/// The least distance from a wheel to the edge at `edge_x`, over a drive at full speed.
async fn approach_edge(live: &Live, model: Model, edge_x: f32) -> f32 {
    let half_wheelbase = model.profile().odometry.wheelbase_mm.0 / 2.0;
    let least_distance = std::cell::Cell::new(f32::MAX);
    let measure = || {
        let pose = get_truth(live).pose();
        let distance = edge_x - pose.position.x - half_wheelbase * pose.heading.sin().abs();
        least_distance.set(least_distance.get().min(distance));
        true
    };
    drive_while(live, [10, 10], 300, measure).await;
    least_distance.get()
}

#[test]
fn keeps_clear_of_a_seen_edge_at_every_shallow_angle() {
    for (model, seed) in MODELS.into_iter().zip(0..) {
        for (first_degrees, shallow_degrees) in [0.0, 25.0, -45.0]
            .into_iter()
            .flat_map(|first| [10.0, 19.0, 28.0, -10.0, -28.0f32].map(|shallow| (first, shallow)))
        {
            let table = build_table([1000.0, 8000.0], [600.0, 4000.0], first_degrees);
            drive(robot_of(model, seed, table, wiring(&[])), plan_forward(model), None, async |live| {
                assert_eq!(live.until_held().await, "edge");
                let scale = model.profile().geometry.scale();
                drive_while(live, [-5, -5], 100, || get_truth(live).position().x > 1000.0 - 90.0 * scale).await;
                turn_to_degrees(live, 90f32.copysign(shallow_degrees) - shallow_degrees).await;
                let distance = approach_edge(live, model, 1000.0).await;
                assert!(distance > 5.0, "{model:?} at {first_degrees}° and then {shallow_degrees}°: {distance} mm");
            });
        }
    }
}

#[test]
fn sees_an_unknown_edge_at_every_angle_beyond_the_stated_blind_ones() {
    // The least angle between the heading and the edge that docs/safety.md promises.
    for (model, min_degrees) in [(Model::Khepera3, 45), (Model::Khepera4, 5), (Model::EPuck2, 45)] {
        let angles = (min_degrees..=180 - min_degrees).step_by(5);
        for (seed, (degrees, tick_ms)) in (0..).zip(angles.flat_map(|degrees| [(degrees, 50), (degrees, 300)])) {
            let table = build_table([1000.0, 8000.0], [880.0, 4000.0], (90 - degrees) as f32);
            let mut forward = plan_forward(model);
            forward.setup.tick = Duration::from_millis(tick_ms);
            drive(robot_of(model, seed, table, wiring(&[])), forward, None, async |live| {
                assert_eq!(live.until_held().await, "edge");
                tokio::time::sleep(10 * TICK).await;
                assert_eq!(get_truth(live).contacts(), 0, "{model:?} at {degrees}° and {tick_ms} ms");
            });
        }
    }
}

#[test]
fn reverses_only_along_its_own_track() {
    for model in MODELS {
        let parked = Plan { stay: true, ..plan(setup_for(model, always("00 01 01"), Goal::Point(Vec2::ZERO))) };
        let (desk, table) = (Desk::new(), build_table([2000.0, 2000.0], [100.0, 1000.0], 0.0));
        drive(robot_of(model, 0, table, wiring(&[])), parked, Some(&desk.path("log")), async |live| {
            let assert_reverses_to = async |expected_x: RangeInclusive<f32>| {
                drive_while(live, [-10, -10], 200, || true).await;
                assert!(
                    expected_x.contains(&get_truth(live).position().x),
                    "{model:?}: {}",
                    get_truth(live).position()
                );
            };
            assert_reverses_to(99.0..=101.0).await;
            drive_while(live, [10, 10], 40, || true).await;
            assert_reverses_to(95.0..=250.0).await;

            // After a turn, what is behind it is new.
            drive_while(live, [10, 10], 40, || true).await;
            turn_to_degrees(live, 90.0).await;
            drive_while(live, [-10, -10], 100, || true).await;
            assert!(get_truth(live).position().y > 995.0);
        });
        assert!(desk.ok("log events log").contains("only along its own track"));
        assert!(desk.ok("replay log").contains("replay exactly"));
    }
}

#[test]
fn reverses_freely_where_the_profile_switches_the_ground_sensors_off() {
    let mut backward = plan(setup_for(Model::Khepera4, always("00 11 11"), Goal::Wander));
    let mut profile = Model::Khepera4.profile();
    profile.ground.as_mut().unwrap().least = 0;
    backward.setup.profile = profile.into();
    drive(robot_of(Model::Khepera4, 0, open_floor(""), wiring(&[])), backward, None, async |live| {
        assert!(live.at(3.0).await.pose.position.x < -100.0);
    });
}

#[test]
fn backs_away_from_an_edge_under_its_hold_and_then_drives_on() {
    for (model, seed) in MODELS.into_iter().zip(0..) {
        let wander = plan(setup_for(model, ControllerFile::built_in("rcs"), Goal::Wander));
        let (desk, table) = (Desk::new(), build_table([4000.0, 8000.0], [3700.0, 4000.0], 0.0));
        drive(robot_of(model, seed, table, wiring(&[])), wander, Some(&desk.path("log")), async |live| {
            assert_eq!(live.until_held().await, "edge");
            let at_edge = get_truth(live).position();
            assert!(drive_while(live, [5, 5], 20, || true).await.unwrap().contains("only be driven back"));
            drive_while(live, [0, -5], 20, || true).await;
            assert!(get_truth(live).position().distance(at_edge) < 0.5);

            // Only just far enough to see the floor again.
            let sees_no_floor = || live.handle.telemetry().progress.record.decision.estimate.may_be_at_edge;
            assert_eq!(drive_while(live, [-1, -1], 100, sees_no_floor).await, None);
            assert_eq!(live.handle.status().hold, Some("edge"));
            live.tell(Request::Resume).await.unwrap();
            tokio::time::sleep(300 * TICK).await;
            let truth = get_truth(live);
            assert!(
                truth.position().distance(at_edge) > 300.0 && truth.contacts() == 0,
                "{model:?}: {}",
                truth.position()
            );
        });
        assert!(desk.ok("replay log").contains("replay exactly"));
    }
}

#[test]
fn turns_back_from_an_edge_that_it_found_by_turning() {
    let parked = Plan { stay: true, ..plan(setup_for(Model::Khepera3, always("00 01 01"), Goal::Point(Vec2::ZERO))) };
    let mut table = build_table([1000.0, 1000.0], [500.0, 500.0], 180.0);
    // Closer to the edge than a world file allows.
    table.starts[0].position.x = 948.0;
    drive(robot_of(Model::Khepera3, 0, table, wiring(&[])), parked, None, async |live| {
        let sees_no_floor = || live.handle.telemetry().progress.record.decision.estimate.may_be_at_edge;
        live.at(1.0).await;
        drive_while(live, [-2, 2], 200, || true).await;
        let heading = get_truth(live).pose().heading;
        assert!(live.handle.status().hold == Some("edge") && (-1.2..-0.3).contains(&heading), "{heading}");
        drive_while(live, [2, -2], 20, || true).await;
        assert!(!sees_no_floor() && get_truth(live).contacts() == 0);
    });
}

#[test]
fn forgets_its_edges_when_it_is_carried() {
    let table = build_table([1000.0, 1000.0], [600.0, 500.0], 0.0);
    drive(robot_of(Model::Khepera3, 0, table, wiring(&[])), plan_forward(Model::Khepera3), None, async |live| {
        assert_eq!(live.until_held().await, "edge");
        tokio::time::sleep(20 * TICK).await;
        live.robot.lock().simulator().set_world(open_floor(""));
        tokio::time::sleep(20 * TICK).await;
        live.tell(Request::Resume).await.unwrap();
        tokio::time::sleep(60 * TICK).await;
        assert!(get_truth(live).position().x > 1200.0);
    });
}

/// Wanders for five minutes, with an operator who backs the robot away from each edge and resumes.
/// If it falls, returns whether it had seen that edge before.
fn wander_on_table(model: Model, seed: u64) -> Option<bool> {
    let side = 700.0 * model.profile().geometry.scale();
    let table = build_table([side; 2], [side / 2.0; 2], 37.0 * seed as f32 % 360.0);
    let wander = plan(setup_for(model, ControllerFile::built_in("rcs"), Goal::Wander));
    let mut fall = None;
    drive(robot_of(model, seed, table, wiring(&[])), wander, None, async |live| {
        let mut is_edge_seen = [false; 4];
        while fall.is_none() && live.handle.telemetry().progress.time.as_secs() < 300 {
            tokio::time::sleep(TICK).await;
            let Vec2 { x, y } = live.robot.lock().simulator().position();
            let distances = [x, y, side - x, side - y];
            let nearest_edge = (0..4).min_by(|&a, &b| distances[a].total_cmp(&distances[b])).unwrap();
            fall = (live.robot.lock().simulator().contacts() > 0).then_some(is_edge_seen[nearest_edge]);
            if fall.is_none() && live.handle.telemetry().progress.state.hold().is_some() {
                is_edge_seen[nearest_edge] = true;
                drive_while(live, [-5, -5], 10, || true).await;
                live.tell(Request::Resume).await.unwrap();
            }
        }
    });
    fall
}

fn count_falls_off_seen_edges(seeds: Range<u64>) -> usize {
    let count_for_model = |model: Model| {
        let falls: Vec<bool> = seeds.clone().filter_map(|seed| wander_on_table(model, seed)).collect();
        let seen_edge_count = falls.iter().filter(|&&was_seen| was_seen).count();
        println!("{model:?}: {} falls in seeds {seeds:?}, {seen_edge_count} off a seen edge", falls.len());
        seen_edge_count
    };
    MODELS.into_iter().map(count_for_model).sum()
}

#[test]
fn a_wanderer_does_not_fall_off_an_edge_that_it_has_seen() {
    assert_eq!(count_falls_off_seen_edges(100..106), 0);
}

#[test]
#[ignore = "takes minutes; it gives the figures in docs/performance.md"]
fn few_wanderers_drift_far_enough_to_fall_off_a_seen_edge() {
    assert!(count_falls_off_seen_edges(1000..1200) <= 12);
}
