//! Both papers' controllers steer by a goal's bearing, so without a goal they need a heading.

use super::Percept;
use crate::control::{Target, Task};
use crate::random::Random;
use glam::Vec2;
use khepera_calibration::Robot;

/// A robot that roams holds one random heading for this long.
const ROAM_SECONDS: f64 = 15.0;
/// A wanderer leaves an obstacle within this many radians of straight away from it.
const BOUNCE_SPREAD: f32 = 1.3;
/// It keeps a heading at least this long, as following an obstacle for a while is how it finds narrow gaps.
const BOUNCE_SECONDS: f64 = 7.0;
/// A wall is given up after this long out of sight, which is enough to round its end.
const WALL_SECONDS: f64 = 3.0;
/// So far that no rule takes the heading for a place to stop at.
const HORIZON_MM: f32 = 100_000.0;

#[derive(Clone, Copy, Debug, Default)]
pub struct Heading {
    /// The point on the horizon to make for, and since when.
    roaming: Option<(Vec2, f64)>,
    /// The direction in which a wall was last seen, and when.
    wall: Option<(Vec2, f64)>,
}

/// In the odometry frame, if one is in sight.
fn towards_obstacle(Percept { gaps, odometry, .. }: &Percept, robot: &Robot) -> Option<Vec2> {
    let nearest = gaps.nearest_sensor(robot.ahead() | robot.abeam())?;
    robot.sees_obstacle(gaps).then(|| odometry.pose.facing().rotate(robot.sensors[nearest].axis))
}

impl Heading {
    pub fn roam(&mut self, Percept { odometry, seconds, .. }: &Percept, random: &mut Random) -> Target {
        self.roaming.take_if(|(_, since)| *seconds > *since + ROAM_SECONDS);
        let (point, _) = self
            .roaming
            .get_or_insert_with(|| (odometry.pose.position + Vec2::from_angle(random.angle()) * HORIZON_MM, *seconds));
        Target::at(*point, odometry)
    }

    /// Turns a heading that leads into an obstacle away from it, and says so. A controller would
    /// otherwise follow the arena's walls in search of a way round them.
    pub fn bounce(&mut self, percept: &Percept, robot: &Robot, random: &mut Random) -> bool {
        let here = percept.odometry.pose.position;
        let settled = self.roaming.filter(|(_, since)| percept.seconds > since + BOUNCE_SECONDS);
        let is_in_the_way = |obstacle: &Vec2| settled.is_some_and(|(point, _)| obstacle.dot(point - here) > 0.0);
        let Some(obstacle) = towards_obstacle(percept, robot).filter(is_in_the_way) else { return false };
        let away = -obstacle.rotate(Vec2::from_angle(random.around_zero(BOUNCE_SPREAD)));
        self.roaming = Some((here + away * HORIZON_MM, percept.seconds));
        true
    }

    /// Straight on until a wall is met, and from then on through it. A controller that goes round
    /// obstacles then follows the wall. The task is to wander while there is no wall to keep to.
    pub fn seek_wall(&mut self, percept: &Percept, robot: &Robot) -> (Target, Task) {
        let Percept { odometry, seconds, .. } = percept;
        self.wall = towards_obstacle(percept, robot).map(|direction| (direction, *seconds)).or(self.wall);
        self.wall.take_if(|(_, seen)| *seconds > *seen + WALL_SECONDS);
        let (direction, task) =
            self.wall.map_or((odometry.pose.facing(), Task::Wander), |(direction, _)| (direction, Task::Wall));
        (Target::at(odometry.pose.position + direction * HORIZON_MM, odometry), task)
    }
}
