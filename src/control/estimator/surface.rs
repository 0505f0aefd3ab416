//! How bright the obstacles are, from how a gap closes as the robot drives at it.
//!
//! Reflected light falls with the square of the distance. So a surface four times as bright as the
//! profile's reads as if it were half as far, and its gap closes half as fast as the wheels say.

use super::Motion;
use glam::Vec2;
use std::ops::Range;

/// An approach counts if the gap changes by this many mm, within this many radians of one heading.
const BASELINE_MM: f32 = 8.0;
const SAME_HEADING: f32 = 0.15;
/// A stretch outside this is an obstacle that moved, or a corner that came into view.
const POSSIBLE: Range<f32> = 0.4..3.0;
/// Sensors' gains and walls' angles scatter a measurement by this ratio, so only more is acted on.
const SCATTER: f32 = 1.15;
/// The next obstacle may be of another colour, so no more than this is believed.
const BELIEVED: Range<f32> = 0.7..1.6;

/// A distance that was read in front, and where.
#[derive(Clone, Copy, Debug)]
pub struct Mark {
    pub distance: f32,
    position: Vec2,
    rotation: f32,
}

impl Mark {
    pub fn new(distance: f32, motion: &Motion) -> Self {
        Self { distance, position: motion.odometry.pose.position, rotation: motion.odometry.rotation }
    }

    pub fn advanced(&self, motion: &Motion) -> f32 {
        (motion.odometry.pose.position - self.position).dot(motion.facing)
    }

    pub fn turned(&self, motion: &Motion) -> f32 {
        (motion.odometry.rotation - self.rotation).abs()
    }
}

#[derive(Clone, Debug)]
pub struct Surface {
    /// The two ends of a straight move towards the wall, or away from it.
    approach: Option<[Mark; 2]>,
    /// The last measurements, newest first, and how many there have been.
    measured: [f32; 5],
    pub count: u8,
    pub stretch: f32,
}

impl Default for Surface {
    fn default() -> Self {
        Self { approach: None, measured: [1.0; 5], count: 0, stretch: 1.0 }
    }
}

impl Surface {
    pub fn forget_motion(&mut self) {
        self.approach = None;
    }

    /// Takes the distance from the front sensors to a wall that they face from close by.
    #[inline]
    pub fn update(&mut self, distance: Option<f32>, motion: &Motion) {
        let now = distance.map(|distance| Mark::new(distance, motion));
        if let Some([from, to]) = &mut self.approach {
            let on_course = from.turned(motion) < SAME_HEADING;
            let advance = |to: &Mark| (to.position - from.position).dot(motion.facing);
            let (so_far, closed) = (advance(to), from.distance - to.distance);
            match now.filter(|_| on_course) {
                Some(now) if advance(&now).abs() >= so_far.abs() => return *to = now,
                _ if closed.abs() >= BASELINE_MM && POSSIBLE.contains(&(so_far / closed)) => {
                    self.learn(so_far / closed)
                }
                _ => {}
            }
        }
        self.approach = now.map(|now| [now; 2]);
    }

    fn learn(&mut self, stretch: f32) {
        self.measured.rotate_right(1);
        (self.measured[0], self.count) = (stretch, self.count.saturating_add(1));
        let mut sorted = self.measured;
        let known = &mut sorted[..usize::from(self.count).min(self.measured.len())];
        known.sort_unstable_by(f32::total_cmp);
        let median = 1f32.clamp(known[(known.len() - 1) / 2], known[known.len() / 2]);
        self.stretch =
            if median.max(1.0 / median) > SCATTER { median.clamp(BELIEVED.start, BELIEVED.end) } else { 1.0 };
    }
}
