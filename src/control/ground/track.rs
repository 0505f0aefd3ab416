//! The path that the robot has just driven forwards. No ground sensor faces backwards, so only there is it safe to reverse.

use glam::Vec2;
use khepera_calibration::{Pose, wrap_angle};
use khepera_protocol::WheelSpeeds;
use std::collections::VecDeque;

const CAPACITY: usize = 128;
/// For a robot of a Khepera II's size.
const SPACING_MM: f32 = 5.0;
const LATERAL_TOLERANCE_MM: f32 = 3.0;

#[derive(Clone, Debug)]
pub struct Track {
    /// Of the robot's centre, oldest first.
    points: VecDeque<Vec2>,
    last_pose: Pose,
    /// In radians, since the robot drove to the newest point.
    turn: f32,
    scale: f32,
}

impl Track {
    pub(super) fn new(scale: f32) -> Self {
        Self { points: VecDeque::with_capacity(CAPACITY), last_pose: Pose::default(), turn: 0.0, scale }
    }

    pub(super) fn clear(&mut self) {
        self.points.clear();
        self.turn = 0.0;
    }

    pub(super) fn update(&mut self, pose: Pose) {
        let last_pose = std::mem::replace(&mut self.last_pose, pose);
        let step = pose.position - last_pose.position;
        self.turn += wrap_angle(pose.heading - last_pose.heading);
        let facing = pose.facing();
        if step.dot(facing) < 0.0 {
            let is_passed = |point: &mut Vec2| (*point - pose.position).dot(facing) >= 0.0;
            while self.points.len() > 1 && self.points.pop_back_if(is_passed).is_some() {
                self.turn = 0.0;
            }
        } else if self.points.back().is_none_or(|last| last.distance(pose.position) >= SPACING_MM * self.scale) {
            self.points.drain(..usize::from(self.points.len() == CAPACITY));
            self.points.push_back(pose.position);
            self.turn = 0.0;
        }
    }

    /// Whether the speeds retrace the robot's last motion: straight back, or back through a turn on the spot.
    pub fn is_retracing(&self, speeds: WheelSpeeds) -> bool {
        let is_undoing_turn = speeds.advance() == 0 && f32::from(speeds.right) * self.turn < 0.0;
        is_undoing_turn || (speeds.left < 0 && speeds.right < 0)
    }

    pub(super) fn list_points(&self) -> impl Iterator<Item = Vec2> {
        self.points.iter().copied()
    }

    /// How many mm the track runs straight back from this pose.
    pub fn get_reverse_distance(&self, pose: Pose) -> f32 {
        let facing = pose.facing();
        let offsets = self.points.iter().rev().map(|&point| point - pose.position);
        let in_line = offsets.take_while(|offset| offset.perp_dot(facing).abs() <= LATERAL_TOLERANCE_MM * self.scale);
        in_line.fold(0.0, |distance, offset| distance.max(-offset.dot(facing)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::f32::consts::{FRAC_PI_2, PI};

    fn drive_along_x(track: &mut Track, positions: impl Iterator<Item = i16>) {
        positions.for_each(|x| track.update(Pose { position: Vec2::new(x.into(), 0.0), heading: 0.0 }));
    }

    #[test]
    fn allows_reversing_only_along_the_track_and_only_to_its_start() {
        let mut track = Track::new(1.0);
        let distance_at =
            |track: &Track, x, heading| track.get_reverse_distance(Pose { position: Vec2::new(x, 0.0), heading });
        drive_along_x(&mut track, 0..=100);
        assert_eq!(distance_at(&track, 100.0, 0.0), 100.0);
        assert!([FRAC_PI_2, PI].iter().all(|&heading| distance_at(&track, 100.0, heading) < 0.01));

        // Rocking at the start gains no ground.
        drive_along_x(&mut track, (-1..100).rev());
        for _ in 0..10 {
            drive_along_x(&mut track, (-1..8).chain((-1..8).rev()));
            assert_eq!(distance_at(&track, -1.0, 0.0), 0.0);
        }
    }
}
