//! Gathering the evidence that a lamp is close by.

use super::{Evidence, Motion, glow::Glow, parallax::View};
use glam::Vec2;

/// The swings before and after the rest, in radians, beyond the bearings' errors.
const FIRST_SWING: f32 = 0.3;
const SECOND_SWING: f32 = 0.35;
/// In glare, a bearing moves in jumps as one sensor after another saturates.
const GLARE_JUMP: f32 = 0.25;
/// In the logarithm of the brightness.
const FADED: f32 = 0.4;
/// In arrival radii.
const CLOSE: f32 = 1.3;
/// The robot rests for this long within this many mm, and the bearing may move by this many radians.
const REST_SECONDS: f32 = 0.24;
const REST_MM: f32 = 0.6;
const STEADY: f32 = 0.04;
/// The further seconds of rest for each radian of noise.
const PATIENCE: f32 = 12.0;

#[derive(Clone, Copy, Debug, Default)]
pub enum Proving {
    #[default]
    Lacking,
    Turning,
    Resting {
        at: Vec2,
        direction: Vec2,
        seconds: f32,
    },
    Rested {
        at: Vec2,
        direction: Vec2,
        log_brightness: f32,
    },
    Complete,
    /// The light moved while the robot did not.
    Refuted,
}

impl Proving {
    pub fn evidence(self) -> Evidence {
        match self {
            Self::Turning => Evidence::AwaitsTurn,
            Self::Resting { .. } => Evidence::AwaitsRest,
            Self::Rested { .. } => Evidence::AwaitsSwing,
            Self::Complete => Evidence::Complete,
            _ => Evidence::Lacking,
        }
    }

    /// At each new view. `near` is whether the views put the lamp close by.
    pub fn after_view(self, views: &[View], now: &View, near: bool, radius: f32) -> Self {
        let swing = |view: &View| view.direction.distance(now.direction) - view.error() - now.error();
        match self {
            Self::Turning => Self::Lacking,
            _ if !near => Self::Lacking,
            Self::Lacking if views.iter().filter(|view| swing(view) > FIRST_SWING).count() > 1 => {
                Self::Resting { at: now.from, direction: now.direction, seconds: 0.0 }
            }
            Self::Rested { at, direction, log_brightness } => {
                // The second swing must by itself put the lamp close by.
                let (swung, aside) = (direction.perp_dot(now.direction), (at - now.from).dot(direction.perp()));
                let jump = if now.log_brightness.is_none() { GLARE_JUMP } else { 0.0 };
                let swing = direction.distance(now.direction) - now.error() - jump;
                // A lamp that is hidden leaves the daylight, which may come from anywhere.
                let faded = now.log_brightness.is_some_and(|now| now < log_brightness - FADED);
                if !faded
                    && swing > SECOND_SWING
                    && swung * aside > 0.0
                    && aside.abs() < swing.min(1.0) * radius * CLOSE
                {
                    Self::Complete
                } else if at.distance(now.from) > radius * CLOSE {
                    Self::Lacking
                } else {
                    self
                }
            }
            _ => self,
        }
    }

    #[inline]
    pub fn after_tick(self, glow: &Glow, motion: &Motion) -> Self {
        let (Self::Resting { at, direction, seconds }, here) = (self, motion.odometry.pose.position) else {
            return self;
        };
        if here.distance(at) > REST_MM {
            Self::Resting { at: here, direction: glow.direction, seconds: 0.0 }
        } else if seconds + motion.seconds < REST_SECONDS + PATIENCE * glow.noise {
            Self::Resting { at, direction, seconds: seconds + motion.seconds }
        } else if direction.distance(glow.direction) < STEADY + 3.0 * glow.noise {
            Self::Rested { at, direction: glow.direction, log_brightness: libm::logf(glow.brightness) }
        } else {
            Self::Refuted
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// After a rest, the robot has driven 20 mm across the light, whose bearing has swung by `swing`.
    fn evidence(swing: f32, log_brightness: Option<f32>) -> Evidence {
        let rested = Proving::Rested { at: Vec2::ZERO, direction: Vec2::X, log_brightness: 4.0 };
        let now = View { from: -20.0 * Vec2::Y, direction: Vec2::from_angle(swing), weight: 400.0, log_brightness };
        rested.after_view(&[now], &now, true, 75.0).evidence()
    }

    #[test]
    fn a_swing_proves_nothing_if_the_light_faded_or_may_have_jumped_in_glare() {
        assert_eq!([evidence(0.5, Some(4.0)), evidence(0.8, None)], [Evidence::Complete; 2]);
        assert_eq!([evidence(0.8, Some(3.0)), evidence(0.5, None)], [Evidence::AwaitsSwing; 2]);
    }
}
