//! Remembering what has slipped out of view between two sensors.
//!
//! On some robots the sensors look straight out from the rim, far apart. A corner that one of them
//! saw a moment ago can then reach the body unseen.

use super::Motion;
use glam::Vec2;
use khepera_calibration::{Gaps, Mm, Robot, Sensor, SensorSet, Zone};

/// Sensors whose views cross the rim further apart than this, in radians, leave room for a corner.
const WIDE_APART: f32 = 0.7;
const KEPT: usize = 32;
const SPACING_MM: f32 = 3.0;
/// What is remembered counts if it would pass the rim closer than this, and until the wheels have gone this far.
const MARGIN_MM: f32 = 3.0;
const KEPT_FOR_MM: f32 = 160.0;
/// A sensor that looks within this angle of a point, and sees this much further, shows that it has gone.
const LOOKS_AT: f32 = 0.05;
const GONE_MM: f32 = 8.0;
/// A diagonal sensor sees a wall beside the robot with the outer edge of its view, about this far off its axis.
const OUTWARDS: f32 = 0.3;
/// Beyond this share of its range, a sensor sees little but noise.
const SURE_SHARE: f32 = 0.9;

/// In the robot's frame, if it sees anything.
fn seen_point(i: usize, gap: Mm, robot: &Robot) -> Option<Vec2> {
    let sensor = &robot.sensors[i];
    let turn = match sensor.name.zone {
        Zone::FrontLeft => OUTWARDS,
        Zone::FrontRight => -OUTWARDS,
        _ => 0.0,
    };
    let along = sensor.inset + gap.0.max(robot.saturation.0);
    let in_sight = gap.0 < SURE_SHARE * robot.profile.proximity.sensor(i).range().0;
    in_sight.then(|| sensor.position + sensor.axis.rotate(Vec2::from_angle(turn)) * along)
}

fn sees_past(point: Vec2, sensor: &Sensor, Mm(gap): Mm) -> bool {
    let offset = point - sensor.position;
    let along = offset.dot(sensor.axis);
    offset.perp_dot(sensor.axis).abs() < LOOKS_AT * along && sensor.inset + gap > along + GONE_MM
}

#[derive(Clone, Debug)]
pub struct Corners {
    /// Those on either side of such room.
    sensors: SensorSet,
    /// In the odometry frame, each with the wheels' travel when it was seen. The oldest come first.
    points: Vec<(Vec2, f32)>,
}

impl Corners {
    /// None for a robot that leaves no such room.
    pub fn new(robot: &Robot) -> Option<Self> {
        let (radius, leading) = (robot.profile.geometry.radius(), robot.ahead() | robot.abeam());
        let at_rim = |i: usize| {
            let (position, axis) = (robot.sensors[i].position, robot.sensors[i].axis);
            position + axis * ((radius.powi(2) - position.perp_dot(axis).powi(2)).sqrt() - position.dot(axis))
        };
        let mut sensors = SensorSet::default();
        for (i, next) in leading.iter().map(|i| (i, robot.sensors[i].neighbours[0])) {
            if leading.contains(next) && at_rim(i).angle_to(at_rim(next)) > WIDE_APART {
                sensors = sensors | SensorSet(1 << i | 1 << next);
            }
        }
        (sensors != SensorSet::default()).then(|| Self { sensors, points: Vec::with_capacity(KEPT) })
    }

    pub fn forget(&mut self) {
        self.points.clear();
    }

    /// Notes what the sensors see, and narrows their gaps to what is remembered to be in the way.
    pub fn narrow(&mut self, gaps: &mut Gaps, Motion { odometry, facing, .. }: &Motion, robot: &Robot) {
        let (Gaps(seen), radius) = (*gaps, robot.profile.geometry.radius());
        let (here, travel) = (odometry.pose.position, odometry.wheel_travel.0);
        let to_local = |point: Vec2| Vec2::new(facing.x, -facing.y).rotate(point - here);
        let has_gone = |local| robot.sensors.iter().zip(&*seen).any(|(sensor, &gap)| sees_past(local, sensor, gap));
        self.points.retain(|&(point, seen_at)| travel < seen_at + KEPT_FOR_MM && !has_gone(to_local(point)));

        let remembered = self.points.iter().map(|&(point, _)| to_local(point));
        for local in remembered.filter(|local| local.x > 0.0 && local.y.abs() < radius + MARGIN_MM) {
            let until_contact = local.x - (radius * radius - local.y * local.y).max(0.0).sqrt();
            let faces = |i: &usize| robot.sensors[*i].axis.dot(local);
            if let Some(i) = robot.ahead().iter().max_by(|a, b| faces(a).total_cmp(&faces(b))) {
                gaps.0[i] = gaps.0[i].min(Mm(until_contact.max(0.0)));
            }
        }

        for local in self.sensors.iter().filter_map(|i| seen_point(i, seen[i], robot)) {
            let point = here + facing.rotate(local);
            if self.points.iter().all(|(known, _)| known.distance(point) > SPACING_MM) {
                self.points.drain(..usize::from(self.points.len() == KEPT));
                self.points.push((point, travel));
            }
        }
    }
}
