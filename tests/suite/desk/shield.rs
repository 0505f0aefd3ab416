use super::{rcs_to, robot};
use crate::support::mock::{Live, drive};
use crate::support::{TICK, open_floor};
use khepera::control::Goal;
use khepera::daemon::{Plan, Request};
use khepera_calibration::Profile;
use khepera_protocol::WheelSpeeds;
use std::f32::consts::TAU;

/// Keeps the keys down, and gives the last refusal.
async fn hold_keys(live: &Live, left: i8, right: i8, seconds: u32) -> Option<String> {
    let mut refusal = None;
    for _ in 0..20 * seconds {
        refusal = live.tell(Request::Drive { left, right }).await.err().map(|error| error.to_string());
        tokio::time::sleep(TICK).await;
    }
    refusal
}

/// Reached from the start, so that only the driver moves the robot.
fn parked() -> Plan {
    rcs_to(Goal::Point(Default::default()))
}

#[test]
fn a_capped_driver_keeps_the_curve() {
    for (max_speed, (left, right), sent) in [(10, (20, 10), (10, 5)), (5, (5, 10), (2, 5))] {
        let mut plan = parked();
        plan.setup.profile = Profile { max_speed, ..Profile::default() }.into();
        drive(robot(&open_floor(""), &[], 0), plan, None, async |live| {
            hold_keys(live, left, right, 1).await;
            assert_eq!(
                (live.robot.lock().wheels(), live.handle.status().restraint),
                (WheelSpeeds::new(sent.0, sent.1), "capped")
            );
        });
    }
}

#[test]
fn a_driver_cannot_wind_the_cable_but_may_unwind_it() {
    drive(robot(&open_floor(""), &[], 0), parked(), None, async |live| {
        let refusal = hold_keys(live, -10, 10, 25).await.unwrap();
        let counters = live.robot.lock().simulator().counters();
        let turns = (counters.right - counters.left) as f32 * 0.08 / 53.0 / TAU;
        assert!(refusal.contains("wound 3 turns") && (3.0..3.1).contains(&turns) && !live.moving(), "{turns}");
        assert!(hold_keys(live, 10, -10, 1).await.is_none() && live.moving());
    });
}

#[test]
fn reversing_at_a_wall_is_blocked_at_any_slant_and_the_driver_may_drive_free() {
    for (seed, degrees) in (0..).zip([0, 30, 45, 55, 60, 65, 70, 75, 80, -55, -65, -80].into_iter().cycle().take(48)) {
        let room = crate::support::world(&format!(
            "size = [4000, 4000]\nstart = [{{ at = [90, 2000], degrees = {degrees} }}]"
        ));
        drive(robot(&room, &[], seed), parked(), None, async |live| {
            hold_keys(live, -10, -10, 8).await;
            let (status, stopped) = (live.handle.status(), live.robot.lock().simulator().clone());
            // At the limit, sensor noise lets single ticks through at the lowest speed.
            let blocked = status.bumper_trips > 0 && status.command.advance() >= -2;
            assert!(
                blocked && stopped.contacts() == 0 && stopped.position().x < 70.0,
                "robot {seed} at {degrees}°: {}, with {} contacts",
                stopped.position(),
                stopped.contacts()
            );
            hold_keys(live, 10, 10, 2).await;
            assert!(
                live.robot.lock().simulator().position().distance(stopped.position()) > 100.0,
                "robot {seed} at {degrees}°"
            );
        });
    }
}
