//! A controller's own changes to the profile's edges, as shares, so that they carry over to other robots.

use crate::stored::{Invalid, ensure_within};
use crate::{Gaps, Mm, Robot, Zone};
use khepera_protocol::PerSensor;
use serde::{Deserialize, Serialize};
use std::array::from_fn;

/// Distances are scaled from the gap at which the sensors saturate.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Heed {
    /// Scales each of the three edges, the nearest first.
    pub edges: [f32; 3],
    /// Scale them again for the sensors that face these ways. A wall beside the robot is no danger
    /// at a gap at which one in front is, so heeding it less opens narrow passages.
    pub front: f32,
    pub diagonal: f32,
    pub side: f32,
}

impl Default for Heed {
    fn default() -> Self {
        Self { edges: [1.0; 3], front: 1.0, diagonal: 1.0, side: 1.0 }
    }
}

impl Heed {
    pub fn is_full(&self) -> bool {
        *self == Self::default()
    }

    /// `key` is where it stands in a file.
    pub fn check(&self, key: &str) -> Result<(), Invalid> {
        for (way, share) in [("front", self.front), ("diagonal", self.diagonal), ("side", self.side)] {
            ensure_within(format_args!("{key}.{way}"), share, 0.1..=1.0)?;
        }
        self.edges.into_iter().try_for_each(|share| ensure_within(format_args!("{key}.edges"), share, 0.1..=3.0))
    }

    /// No edge goes beyond the profile's furthest, where the sensors see little but noise.
    #[inline]
    pub fn place(&self, edges: [Mm; 3], robot: &Robot) -> [Mm; 3] {
        from_fn(|i| scaled(edges[i], self.edges[i], robot).min(edges[2]))
    }

    /// The gaps, made wider as they are heeded less. `nearest_edge` is as [`Heed::place`] gave it.
    #[inline]
    pub fn widen(&self, gaps: &Gaps, nearest_edge: Mm, robot: &Robot) -> Gaps {
        let [front, diagonal, side] = [self.front, self.diagonal, self.side].map(f32::recip);
        // Side sensors that saturate early cannot tell a passage from a graze. The diagonal ones still can.
        let least_side = if self.side < 1.0 && robot.saturation > robot.profile.graze() { nearest_edge.0 } else { 0.0 };
        Gaps(PerSensor::from_fn(gaps.0.len(), |i| match robot.sensors[i].name.zone {
            Zone::Front => scaled(gaps.0[i], front, robot),
            Zone::FrontLeft | Zone::FrontRight => scaled(gaps.0[i], diagonal, robot),
            Zone::Left | Zone::Right => Mm(scaled(gaps.0[i], side, robot).0.max(least_side)),
            Zone::Rear => gaps.0[i],
        }))
    }
}

#[inline]
fn scaled(Mm(gap): Mm, factor: f32, robot: &Robot) -> Mm {
    Mm(gap + (gap - robot.saturation.0).max(0.0) * (factor - 1.0))
}
