//! Casting the proximity sensors' rays, a sensor's all at once so that they run on vector instructions.

use crate::sim::{Disc, Segment, Specimen};
use glam::{Vec2, Vec4};
use khepera_protocol::PerSensor;

/// A sensor's rays in the robot's frame: its axis, and the two edges of its cone.
#[derive(Clone, Copy, Debug, Default)]
struct Cone {
    origin: Vec2,
    dx: Vec4,
    dy: Vec4,
    inset: f32,
}

#[derive(Clone, Debug)]
pub struct Rays(PerSensor<Cone>);

/// How far each ray has got.
pub struct Reach([Vec4; khepera_protocol::MOST_SENSORS]);

impl Default for Reach {
    fn default() -> Self {
        Self([Vec4::splat(1000.0); _])
    }
}

impl Rays {
    pub fn new(specimen: &Specimen) -> Self {
        Self(specimen.geometry.sensors.map(|mount| {
            let rays = [-1.0, 0.0, 0.0, 1.0].map(|side| Vec2::from_angle(mount.heading() + side * specimen.half_cone));
            Cone {
                origin: mount.position(),
                dx: rays.map(|ray| ray.x).into(),
                dy: rays.map(|ray| ray.y).into(),
                inset: specimen.geometry.inset(mount),
            }
        }))
    }

    #[inline]
    pub fn cast_at_segment(&self, Segment { from, to }: Segment, Reach(reach): &mut Reach) {
        let along = to - from;
        for (cone, reach) in self.0.iter().zip(reach) {
            let offset = from - cone.origin;
            let scale = (cone.dx * along.y - cone.dy * along.x).recip();
            let distance = scale * offset.perp_dot(along);
            let share = (cone.dy * offset.x - cone.dx * offset.y) * scale;
            let hit = distance.cmpge(Vec4::ZERO) & distance.cmplt(*reach) & (share - 0.5).abs().cmple(Vec4::splat(0.5));
            *reach = Vec4::select(hit, distance, *reach);
        }
    }

    #[inline]
    pub fn cast_at_disc(&self, Disc { centre, radius }: Disc, Reach(reach): &mut Reach) {
        for (cone, reach) in self.0.iter().zip(reach) {
            let offset = centre - cone.origin;
            let (ahead, aside) = (cone.dx * offset.x + cone.dy * offset.y, cone.dy * offset.x - cone.dx * offset.y);
            // NaN for a miss, which fails both tests.
            let distance = ahead - (radius * radius - aside * aside).sqrt();
            *reach = Vec4::select(distance.cmpge(Vec4::ZERO) & distance.cmplt(*reach), distance, *reach);
        }
    }

    /// A sensor's gap from the rim, by its shortest ray.
    #[inline]
    pub fn gap(&self, sensor: usize, Reach(reach): &Reach) -> f32 {
        reach[sensor].min_element() - self.0[sensor].inset
    }
}
