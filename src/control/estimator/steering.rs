//! Judging the counters against the light. A wheel whose motor and counter are both miswired agrees
//! with every command, but the light then swings otherwise than the counters say that it must.

use super::{Miswiring, Motion, Trouble, glow::Glow, suspicion::Suspects};
use glam::Vec2;
use khepera_calibration::{Mm, wrap_angle};

/// The swing is measured over this many seconds, and longer in noisy light.
const WINDOW_SECONDS: f32 = 0.19;
/// A miswiring must explain this many radians of swing, beyond what passing a lamp at this many mm gives.
const PROOF: f32 = 1.3;
const SUSPECT: f32 = 0.25;
/// Sound steering shows itself before this. After it, the light is too poor to tell.
const OVERDUE_SECONDS: std::ops::Range<f32> = 3.0..6.0;
const PASSING_MM: f32 = 60.0;
/// A robot that has steered well has up to this much credit, and is trusted from the second amount.
const CREDIT: f32 = 5.0;
const TRUSTED: f32 = 0.3;
/// No window counts for more than this, and one whose bearing errs by more than the second counts for less.
const MOST_PER_WINDOW: f32 = 0.6;
const VAGUE: f32 = 0.25;
/// In radians. Uneven sensors bend a swing by about this much.
const LEAST_SWING: f32 = 0.1;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Steering {
    Untested,
    /// Only a long turn will tell.
    Suspect,
    /// The light has ruled out each miswiring.
    Sound,
}

#[derive(Clone, Copy, Debug)]
struct Mark {
    bearing: f32,
    rotation: f32,
    position: Vec2,
    seconds: f32,
}

#[derive(Clone, Debug)]
pub struct SteeringWatch {
    half_wheelbase: f32,
    mark: Option<Mark>,
    /// With the light in sight and the wheels turning.
    watched_seconds: f32,
    suspects: Suspects<3>,
}

impl SteeringWatch {
    pub fn new(Mm(wheelbase): Mm) -> Self {
        use Miswiring::*;
        Self {
            half_wheelbase: wheelbase / 2.0,
            mark: None,
            watched_seconds: 0.0,
            suspects: Suspects::new([LeftReversed, RightReversed, Mirrored], CREDIT),
        }
    }

    pub fn forget_motion(&mut self) {
        self.mark = None;
    }

    #[inline]
    pub fn steering(&self) -> Steering {
        match [SUSPECT, -TRUSTED].map(|evidence| self.suspects.culprit(evidence).is_some()) {
            [suspect, true] if self.mark.is_some() && (suspect || OVERDUE_SECONDS.contains(&self.watched_seconds)) => {
                Steering::Suspect
            }
            [_, true] => Steering::Untested,
            _ => Steering::Sound,
        }
    }

    #[inline]
    pub fn update(&mut self, glow: Option<&Glow>, motion: &Motion) {
        let before = self.mark.take().map(|mark| Mark { seconds: mark.seconds + motion.seconds, ..mark });
        let Some(glow) = glow.filter(|glow| glow.outshines_offsets) else { return };
        self.mark =
            before.filter(|mark| mark.seconds < WINDOW_SECONDS + (2.0 * glow.beam_noise - LEAST_SWING).clamp(0.0, 0.7));
        if self.mark.is_some() {
            return;
        }
        let (rotation, position) = (motion.odometry.rotation, motion.odometry.pose.position);
        let now = *self.mark.insert(Mark { bearing: glow.beam.to_angle(), rotation, position, seconds: 0.0 });
        let Some(before) = before else { return };
        let (turn, advance) = (rotation - before.rotation, (position - before.position).dot(motion.facing));
        let counted = Vec2::new(-turn, turn) * self.half_wheelbase + advance;
        self.watched_seconds += if counted == Vec2::ZERO { 0.0 } else { before.seconds };
        let miss = |wiring: Option<Miswiring>| {
            let wheels = wiring.map_or(counted, |wiring| wiring.garble(counted));
            wrap_angle(now.bearing - before.bearing + (wheels.y - wheels.x) / (2.0 * self.half_wheelbase)).abs()
        };
        self.suspects.weigh(miss, LEAST_SWING + 2.0 * glow.beam_noise, |swing| {
            (swing - advance.abs() / PASSING_MM).clamp(0.0, MOST_PER_WINDOW) * (VAGUE / glow.error).min(1.0)
        });
    }

    #[inline]
    pub fn trouble(&self) -> Option<Trouble> {
        self.suspects.culprit(PROOF).map(Trouble::Miswired)
    }
}
