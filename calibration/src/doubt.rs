//! How far dead reckoning may be from the truth.

use crate::Mm;
use glam::Vec2;

/// Deviations, as shares: of one wheel's size against the other's, of the wheelbase, and of both
/// wheels' size. These errors repeat, so they add up along a path and cancel on the way back.
const MISMATCH: f32 = 0.003;
const WHEELBASE: f32 = 0.005;
const SCALE: f32 = 0.005;
/// The variance that slip adds to a wheel's travel, in mm² for each mm.
const SLIP: f32 = 0.001;

/// How one of the repeating errors, at one deviation, has moved the pose.
#[derive(Clone, Copy, Debug, Default)]
struct Drift {
    heading: f32,
    position: Vec2,
}

#[derive(Clone, Debug, Default)]
pub struct Doubt {
    drifts: [Drift; 2],
    /// Of the errors that do not repeat.
    heading_variance: f32,
    covariance: Vec2,
    position_variance: f32,
}

impl Doubt {
    /// The robot moved by `chord`. The other lengths are mm, and `turn` is radians.
    #[inline]
    pub fn travel(&mut self, chord: Vec2, advance: f32, turn: f32, wheel_travel: f32, wheelbase: f32) {
        // An error in the heading moves each later step sideways.
        let sideways = chord.perp();
        for (drift, added) in self.drifts.iter_mut().zip([MISMATCH * advance / wheelbase, WHEELBASE * turn]) {
            drift.position += sideways * (drift.heading + added / 2.0);
            drift.heading += added;
        }
        self.position_variance += (2.0 * self.covariance + sideways * self.heading_variance).dot(sideways);
        self.covariance += sideways * self.heading_variance;
        self.heading_variance += 2.0 * SLIP * wheel_travel / (wheelbase * wheelbase);
    }

    /// The robot may have moved and turned by about this much more than is known.
    pub fn add(&mut self, mm: f32, radians: f32) {
        self.position_variance += mm * mm;
        self.heading_variance += radians.min(1.0).powi(2);
    }

    /// Two deviations, for a robot that believes itself at `position`.
    #[inline]
    pub fn radius(&self, position: Vec2) -> Mm {
        let repeating: f32 = self.drifts.iter().map(|drift| drift.position.length_squared()).sum();
        Mm(2.0 * (repeating + (SCALE * position).length_squared() + self.position_variance.max(0.0)).sqrt())
    }
}
