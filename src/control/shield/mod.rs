//! The last stage: what may reach the wheels, whoever asked for it.

mod bumper;
mod cliff_guard;
mod trips;

pub use trips::Trips;

use super::{Estimate, Freshness, Guards, Helm, Setup, Trouble, ground::GroundMemory, manoeuvre::unwinding};
use bumper::Bumper;
use cliff_guard::{CliffGuard, get_speed_limit};
use khepera_calibration::{Profile, Robot};
use khepera_protocol::WheelSpeeds;
use serde::{Deserialize, Serialize};
use std::{f32::consts::TAU, sync::Arc};

pub const VERSION: u32 = 3;
const UNWINDING_SPEED: i8 = 10;

/// What the shield did to the wanted speeds. Logs store its place here, so add only at the end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Restraint {
    #[default]
    None,
    Capped,
    Slowed,
    Blocked,
    /// The readings are stale, or the estimator has found trouble.
    Stopped,
    Unwinding,
    /// A driver's turn would wind the cable past its limit.
    Wound,
    /// A sensor has shown no floor. The robot is held if the next readings agree.
    Edge,
    /// The motion would lead towards an edge that was seen before.
    NearEdge,
    /// Reversing would leave the robot's own track.
    UnseenFloor,
}

impl Restraint {
    pub const ALL: [Self; 10] = [
        Self::None,
        Self::Capped,
        Self::Slowed,
        Self::Blocked,
        Self::Stopped,
        Self::Unwinding,
        Self::Wound,
        Self::Edge,
        Self::NearEdge,
        Self::UnseenFloor,
    ];

    pub fn name(self) -> &'static str {
        ["none", "capped", "slowed", "blocked", "stopped", "unwinding", "wound", "edge", "near-edge", "unseen-floor"]
            [self as usize]
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Verdict {
    pub speeds: WheelSpeeds,
    pub restraint: Restraint,
}

/// The same curve, with neither wheel above `cap`.
#[inline]
pub fn capped(wanted: WheelSpeeds, cap: i8) -> WheelSpeeds {
    let fastest = f32::from(wanted.left.unsigned_abs().max(wanted.right.unsigned_abs()));
    if fastest <= f32::from(cap) {
        return wanted;
    }
    // A half rounds down, so that a gentle curve does not become straight.
    let slowed = |speed: i8| (f32::from(speed) * f32::from(cap) / fastest + 0.49f32.copysign(speed.into())) as i8;
    WheelSpeeds::new(slowed(wanted.left), slowed(wanted.right))
}

#[inline]
fn is_wound(profile: &Profile, rotation: f32) -> bool {
    profile.tether_turns > 0 && rotation.abs() >= f32::from(profile.tether_turns) * TAU
}

/// Whether these speeds would wind a cable that is at its limit.
pub fn winds_past_tether(profile: &Profile, rotation: f32, speeds: WheelSpeeds) -> bool {
    is_wound(profile, rotation) && (f32::from(speeds.right) - f32::from(speeds.left)) * rotation > 0.0
}

#[derive(Clone, Debug)]
pub struct Shield {
    robot: Arc<Robot>,
    guards: Guards,
    bumper: Bumper,
    cap: i8,
    /// The direction of the turn, while the cable is being unwound.
    unwinding: Option<f32>,
}

impl Shield {
    pub fn new(setup: &Setup, robot: Arc<Robot>) -> Self {
        let (bumper, profile) = (Bumper::new(&robot, setup.tick.as_secs_f32()), &robot.profile);
        let cap = get_speed_limit(profile, setup.tick.as_secs_f32(), bumper.reach).clamp(1, profile.max_speed);
        Self { bumper, cap, robot, guards: setup.guards, unwinding: None }
    }

    #[inline]
    pub fn restrain(
        &mut self,
        wanted: WheelSpeeds,
        estimate: &Estimate,
        ground: Option<&GroundMemory>,
        helm: Helm,
    ) -> Verdict {
        let stop = |restraint| Verdict { speeds: WheelSpeeds::ZERO, restraint };
        self.bumper.watch(estimate, &self.robot);
        let ground = ground.filter(|ground| ground.has_readings());
        let is_retracing = |speeds| ground.is_some_and(|memory| memory.track.is_retracing(speeds));
        let may_leave_edge = matches!(helm, Helm::Manual(_)) && is_retracing(wanted);
        let trouble = estimate.trouble.filter(|&trouble| !(may_leave_edge && trouble == Trouble::Edge));
        if estimate.freshness == Freshness::Stale || (self.guards.stall && trouble.is_some()) {
            return stop(Restraint::Stopped);
        }
        if self.guards.stall && estimate.may_be_at_edge && !may_leave_edge {
            return stop(Restraint::Edge);
        }
        let verdict = self.limit_motion(wanted, estimate, helm);
        let Some(memory) = ground else { return verdict };
        let guard = CliffGuard { memory, robot: &self.robot, pose: estimate.odometry.pose, reach: self.bumper.reach };
        // The bumper has not seen a back-off.
        let recheck = |limited: Verdict| self.apply_bumper(limited.speeds, estimate).unwrap_or(limited);
        let verdict = guard.restrain(verdict.speeds, helm).map_or(verdict, recheck);
        if estimate.may_be_at_edge && !is_retracing(verdict.speeds) { stop(verdict.restraint) } else { verdict }
    }

    #[inline]
    fn apply_bumper(&self, speeds: WheelSpeeds, estimate: &Estimate) -> Option<Verdict> {
        self.guards.bumper.then(|| self.bumper.restrain(speeds, estimate, &self.robot)).flatten()
    }

    /// The tether, the cap and the bumper.
    #[inline]
    fn limit_motion(&mut self, wanted: WheelSpeeds, estimate: &Estimate, helm: Helm) -> Verdict {
        let (profile, rotation) = (&*self.robot.profile, estimate.odometry.rotation);
        if self.guards.tether {
            let due = is_wound(profile, rotation).then(|| unwinding(&estimate.odometry));
            self.unwinding = self.unwinding.or(due).filter(|way| helm == Helm::Controller && rotation * way < 0.0);
            if let Some(way) = self.unwinding {
                let speed = UNWINDING_SPEED.min(profile.max_speed);
                return Verdict { speeds: WheelSpeeds::spin(way as i8 * speed), restraint: Restraint::Unwinding };
            }
            if winds_past_tether(profile, rotation, wanted) {
                return Verdict { speeds: WheelSpeeds::ZERO, restraint: Restraint::Wound };
            }
        }
        let speeds = if self.guards.cap { capped(wanted, self.cap) } else { wanted };
        self.apply_bumper(speeds, estimate).unwrap_or(Verdict {
            speeds,
            restraint: if speeds == wanted { Restraint::None } else { Restraint::Capped },
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::control::{Trouble, testing};
    use khepera_calibration::Mm;
    use proptest::prelude::*;

    fn verdict(guards: Guards, wanted: (i8, i8), change: impl Fn(&mut Estimate)) -> (i8, i8, Restraint) {
        let (mut estimate, wanted) = (testing::clear(), WheelSpeeds::new(wanted.0, wanted.1));
        change(&mut estimate);
        let mut shield = Shield::new(&Setup { guards, ..testing::setup() }, testing::robot());
        let Verdict { speeds, restraint } = shield.restrain(wanted, &estimate, None, Helm::Manual(wanted));
        (speeds.left, speeds.right, restraint)
    }

    #[test]
    fn each_guard_acts_and_can_be_switched_off_alone() {
        type Case = (Guards, fn(&mut Estimate), (i8, i8, Restraint));
        let all = Guards::ALL;
        let cases: [Case; 3] = [
            (Guards { bumper: false, ..all }, |seen| seen.gaps.0[2] = Mm(0.0), (-2, 2, Restraint::Blocked)),
            (Guards { stall: false, ..all }, |seen| seen.trouble = Some(Trouble::Stalled), (0, 0, Restraint::Stopped)),
            (Guards { tether: false, ..all }, |seen| seen.odometry.rotation = 19.0, (0, 0, Restraint::Wound)),
        ];
        for (without, change, guarded) in cases {
            assert_eq!(
                [all, without].map(|guards| verdict(guards, (5, 10), change)),
                [guarded, (5, 10, Restraint::None)]
            );
        }
        assert_eq!(verdict(all, (20, 10), |_| {}), (10, 5, Restraint::Capped));
        assert_eq!(verdict(Guards { cap: false, ..all }, (20, 10), |_| {}), (20, 10, Restraint::None));
        assert_eq!(verdict(all, (10, 5), |seen| seen.odometry.rotation = 19.0), (10, 5, Restraint::None));
    }

    proptest! {
        #![proptest_config(testing::cases())]

        #[test]
        fn the_cap_keeps_the_curve(left: i8, right: i8, cap in 1i8..) {
            let speeds = capped(WheelSpeeds::new(left, right), cap);
            let scale = (f32::from(cap) / f32::from(left.unsigned_abs().max(right.unsigned_abs()))).min(1.0);
            for (sent, wanted) in [(speeds.left, left), (speeds.right, right)] {
                prop_assert!(sent.unsigned_abs() <= cap as u8 && (f32::from(sent) - f32::from(wanted) * scale).abs() < 0.52);
            }
        }
    }
}
