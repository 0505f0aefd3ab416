//! The ways in which the estimator gathers evidence against a reading.

use super::{Miswiring, Motion};

/// Losing a digit on the wire at least halves a number, so such a fall needs a second reading.
#[inline]
pub fn may_have_lost_digit(reading: u16, previous: u16) -> bool {
    u32::from(reading) * 9 < u32::from(previous) * 5
}

/// A value that has not changed, and how the robot has moved meanwhile.
#[derive(Clone, Copy, Debug, Default)]
pub struct Frozen<T> {
    pub value: T,
    pub seconds: f32,
    from_travel: f32,
}

impl<T: PartialEq + Copy> Frozen<T> {
    /// Says whether the value is as before.
    #[inline]
    pub fn note(&mut self, value: &T, motion: &Motion) -> bool {
        let same = *value == self.value;
        if same {
            self.seconds += motion.seconds;
        } else {
            *self = Self { value: *value, seconds: 0.0, from_travel: motion.odometry.wheel_travel.0 };
        }
        same
    }

    /// Of the wheels, since it last changed.
    #[inline]
    pub fn travel(&self, motion: &Motion) -> f32 {
        motion.odometry.wheel_travel.0 - self.from_travel
    }

    /// Whether it has lasted this long, and through this much travel of the wheels.
    #[inline]
    pub fn has_lasted(&self, seconds: f32, mm: f32, motion: &Motion) -> bool {
        self.seconds >= seconds && self.travel(motion) >= mm
    }
}

/// A miswiring explains a motion if it misses by under this share of what sound wiring misses by,
/// and is refuted if sound wiring misses by under the second share of what it does.
const EXPLAINS: f32 = 0.4;
const REFUTES: f32 = 0.7;
/// Evidence fades at this share of the rate at which it grows, so that accidents do not add up.
const FADING: f32 = 0.1;

/// For each of some miswirings, how much of the motion it has explained, less what has refuted it.
#[derive(Clone, Copy, Debug)]
pub struct Suspects<const N: usize> {
    evidence: [(Miswiring, f32); N],
    /// How far below zero the evidence can go: wiring that has been sound seldom fails on the move.
    credit: f32,
}

impl<const N: usize> Suspects<N> {
    pub fn new(miswirings: [Miswiring; N], credit: f32) -> Self {
        Self { evidence: miswirings.map(|miswiring| (miswiring, 0.0)), credit }
    }

    /// `miss` gives how far what was seen is from what a wiring predicts. Misses under `noise` tell nothing.
    /// `worth` gives what such a miss counts for.
    #[inline]
    pub fn weigh(&mut self, miss: impl Fn(Option<Miswiring>) -> f32, noise: f32, worth: impl Fn(f32) -> f32) {
        let sound = miss(None);
        for (miswiring, evidence) in &mut self.evidence {
            let faulty = miss(Some(*miswiring));
            if sound > noise && faulty < EXPLAINS * sound {
                *evidence += worth(sound);
            } else if faulty > noise && sound < REFUTES * faulty {
                *evidence = (*evidence - worth(faulty)).max(-self.credit);
            } else if *evidence > 0.0 {
                *evidence -= FADING * worth(noise);
            }
        }
    }

    /// The likeliest, if it has this much evidence.
    #[inline]
    pub fn culprit(&self, enough: f32) -> Option<Miswiring> {
        let proven = self.evidence.iter().filter(|(_, evidence)| *evidence >= enough);
        proven.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(miswiring, _)| *miswiring)
    }
}
