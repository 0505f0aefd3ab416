//! The light in a world: the lamp and its laws, and the sun.

use glam::Vec2;
use khepera_calibration::{Curve, Mm};
use serde::{Deserialize, Serialize};

/// A bulb of strength 1 gives this many counts at this many mm, as the published 50 W lamp does.
const BULB: (f32, f32) = (250.0, 200.0);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lamp {
    pub at: Vec2,
    /// Over a 50 W lamp's.
    #[serde(default = "Lamp::full_strength")]
    pub strength: f32,
    /// The lamp is low enough for obstacles to hide it.
    #[serde(default)]
    pub shadows: bool,
    /// With either of these it is a bare bulb, this high above the sensors, whose light falls with
    /// this power of the distance. With neither it follows the published measurements.
    pub height: Option<f32>,
    pub falloff: Option<f32>,
    #[serde(skip)]
    pub fitting: Fitting,
    /// In a world that has been enlarged, it shines this many times as far.
    #[serde(skip, default = "Lamp::full_strength")]
    pub reach: f32,
}

/// What is round a bulb. Desks draw these, and no file can ask for one.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Fitting {
    #[default]
    Bare,
    /// A shade: a pool of light of this radius, and a third as much outside it.
    Shade(f32),
    /// Frosted glass: the light falls by a fixed ratio for each mm, and part of it comes from all round.
    Frosted,
    /// For scoring only. A tube: the light comes from its two ends, this far to either side.
    Tube(Vec2),
    /// For scoring only. A reflector that throws three times as much light this way as the other.
    Reflector(Vec2),
}

/// A lamp as it appears from one place.
#[derive(Clone, Copy, Debug, Default)]
pub struct Shine {
    /// Towards the lamp, shortened by the cosine of its elevation.
    pub direction: Vec2,
    /// The counts for a sensor that points at it, and for every sensor.
    pub direct: f32,
    pub scattered: f32,
}

impl Lamp {
    fn full_strength() -> f32 {
        1.0
    }

    pub fn above(at: Vec2) -> Self {
        Self { at, strength: 1.0, shadows: false, height: None, falloff: None, fitting: Fitting::Bare, reach: 1.0 }
    }

    /// From each of its parts, to a robot at `place`. `measured` is the law for a lamp that is no bulb.
    #[inline]
    pub fn shine(&self, place: Vec2, measured: &Curve) -> [Shine; 2] {
        let Fitting::Tube(end) = self.fitting else {
            return [self.shine_from(self.at - place, measured), Shine::default()];
        };
        [end, -end]
            .map(|end| self.shine_from(self.at + end * self.reach - place, measured))
            .map(|shine| Shine { direct: shine.direct / 2.0, ..shine })
    }

    #[inline]
    fn shine_from(&self, offset: Vec2, measured: &Curve) -> Shine {
        let offset = offset / self.reach;
        let (level, distance) = offset.normalize_and_length();
        if self.height.is_none() && self.falloff.is_none() {
            // A lamp a quarter as strong looks twice as far.
            return Shine {
                direction: level,
                direct: measured.reading(Mm(distance / self.strength.sqrt())),
                scattered: 0.0,
            };
        }
        let slant = Vec2::new(distance, self.height.unwrap_or(0.0)).length().max(1.0);
        let bare = || libm::powf(BULB.1 / slant, self.falloff.unwrap_or(2.0));
        let (share, scatter) = match self.fitting {
            Fitting::Bare | Fitting::Tube(_) => (bare(), 0.0),
            Fitting::Reflector(way) => (bare() * (1.0 - 0.5 * way.dot(offset / slant)), 0.0),
            Fitting::Shade(pool) => (bare() * (0.33 + 0.67 / (1.0 + (distance / pool).powi(8))), 0.0),
            Fitting::Frosted => (libm::expf(1.0 - slant / BULB.1), 0.08),
        };
        let direct = self.strength * BULB.0 * share;
        Shine { direction: offset / slant, direct, scattered: scatter * direct }
    }
}

/// Light from one direction, as bright everywhere.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sun {
    pub degrees: f32,
    pub counts: f32,
}

impl Sun {
    pub fn beam(self) -> Vec2 {
        Vec2::from_angle(self.degrees.to_radians()) * self.counts
    }
}
