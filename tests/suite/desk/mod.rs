//! What happens on a desk, judged by the true pose. The real loop drives an uncalibrated robot.

mod lamp;
mod proximity;
mod shield;
mod wheels;

use crate::support::mock::{Live, drive, plan};
use crate::support::{TICK, emulator, setup, specimen, wiring};
use glam::Vec2;
use khepera::control::{ControllerFile, Goal, Guards};
use khepera::daemon::{Plan, Status};
use khepera::sim::{Desk, SharedEmulator, Wiring, World};
use khepera::train::{Conditions, Evaluation, GoalKind};
use std::sync::Arc;

/// The arrival radius, and the allowance that `eval` gives.
const ARRIVED_MM: f32 = 100.0;

fn robot(world: &World, faults: &[&str], seed: u64) -> SharedEmulator {
    emulator(world.clone(), specimen(seed), Wiring { seed, ..wiring(faults) })
}

fn rcs_to(goal: Goal) -> Plan {
    Plan { stay: true, ..plan(setup(ControllerFile::built_in("rcs"), goal)) }
}

/// How a run stood when it was first held.
#[derive(Debug)]
struct Ending {
    hold: &'static str,
    status: Status,
    position: Vec2,
    /// From the lamp, wherever that is by then.
    miss: f32,
    contacts: u32,
}

impl Ending {
    async fn of(live: &Live) -> Self {
        let (hold, status) = (live.until_held().await, live.handle.status());
        tokio::time::sleep(3 * TICK).await;
        assert!(!live.moving());
        let truth = live.robot.lock().simulator().clone();
        let miss = truth.world().lamp.map_or(f32::INFINITY, |lamp| lamp.at.distance(truth.position()));
        Self { hold, status, position: truth.position(), miss, contacts: truth.contacts() }
    }

    fn arrived(&self) -> bool {
        self.hold == "arrived" && self.miss < ARRIVED_MM && self.contacts == 0
    }

    fn says(&self, words: &str) -> bool {
        self.status.cause.as_ref().is_some_and(|cause| cause.contains(words)) && self.status.cure.is_some()
    }
}

fn ending(world: &World, faults: &[&str], goal: Goal, seed: u64) -> Ending {
    let mut ending = None;
    drive(robot(world, faults, seed), rcs_to(goal), None, async |live| ending = Some(Ending::of(live).await));
    ending.unwrap()
}

/// Five robots each make for the lamp.
fn assert_all(world: &World, faults: &[&str], right: impl Fn(&Ending) -> bool) {
    for seed in 0..5 {
        let ending = ending(world, faults, Goal::Light, seed);
        assert!(
            right(&ending),
            "robot {seed} with {faults:?} and {:?}: {} after {} s, {} mm away",
            world.lamp,
            ending.hold,
            ending.status.seconds,
            ending.miss
        );
    }
}

fn evaluation(controller: &str, desk: Desk, faults: &[&str]) -> Evaluation {
    let conditions = Conditions { profile: Arc::default(), tick: TICK, goal: GoalKind::Light, guards: Guards::ALL };
    let usual = Evaluation::new(Arc::new(ControllerFile::built_in(controller)), conditions, 7);
    Evaluation { desk, faults: wiring(faults).faults, ..usual }
}
