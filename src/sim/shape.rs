//! The two shapes that worlds are made of.

use glam::Vec2;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Segment {
    pub from: Vec2,
    pub to: Vec2,
}

impl Segment {
    #[inline]
    pub fn distance_squared(self, point: Vec2) -> f32 {
        let (along, offset) = (self.to - self.from, point - self.from);
        let share = (offset.dot(along) / (along.length_squared() + 1e-12)).clamp(0.0, 1.0);
        (offset - along * share).length_squared()
    }

    pub fn crosses(self, other: Self) -> bool {
        let straddles = |a: Self, b: Self| {
            (a.to - a.from).perp_dot(b.from - a.from) * (a.to - a.from).perp_dot(b.to - a.from) < 0.0
        };
        straddles(self, other) && straddles(other, self)
    }

    pub fn comes_within(self, other: Self, distance: f32) -> bool {
        let (low, high) = (self.from.min(self.to) - distance, self.from.max(self.to) + distance);
        if other.from.max(other.to).cmplt(low).any() || other.from.min(other.to).cmpgt(high).any() {
            return false;
        }
        let near = |a: Self, b: Self| a.distance_squared(b.from).min(a.distance_squared(b.to)) < distance * distance;
        self.crosses(other) || near(self, other) || near(other, self)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Disc {
    pub centre: Vec2,
    pub radius: f32,
}

impl Disc {
    #[inline]
    pub fn distance(self, point: Vec2) -> f32 {
        self.centre.distance(point) - self.radius
    }
}

pub fn rectangle(centre: Vec2, size: Vec2, angle: f32) -> Vec<Vec2> {
    placed([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)].map(|corner| Vec2::from(corner) * size), centre, angle)
}

pub fn placed(points: impl IntoIterator<Item = Vec2>, centre: Vec2, angle: f32) -> Vec<Vec2> {
    points.into_iter().map(|point| centre + Vec2::from_angle(angle).rotate(point)).collect()
}

pub fn edges(polygon: &[Vec2]) -> impl Iterator<Item = Segment> + Clone {
    polygon.iter().zip(polygon.iter().cycle().skip(1)).map(|(&from, &to)| Segment { from, to })
}

pub fn encloses(polygon: &[Vec2], point: Vec2) -> bool {
    let passes_right = |&Segment { from, to }: &Segment| {
        (from.y > point.y) != (to.y > point.y)
            && point.x < from.x + (point.y - from.y) / (to.y - from.y) * (to.x - from.x)
    };
    edges(polygon).filter(passes_right).count() % 2 == 1
}
