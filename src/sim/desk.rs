//! Drawing lamps, surfaces and robots from wider laws than any profile states.

use super::{Fitting, Lamp, Specimen, Sun, Surfaces, World};
use crate::random::Random;
use glam::Vec2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Desk {
    /// The published lamp, the profile's own surfaces, and a robot as its makers describe it.
    Plain,
    /// What training and tuning see.
    Varied,
    /// For scoring: as `Varied`, with laws that no training sees.
    Unseen,
    /// As `Unseen`, with surfaces darker than the profile's.
    Dark,
}

/// Uniform in the logarithm.
fn ratio_between(low: f32, high: f32, random: &mut Random) -> f32 {
    low * libm::powf(high / low, random.between(0.0, 1.0))
}

impl Desk {
    pub const ALL: [Self; 4] = [Self::Plain, Self::Varied, Self::Unseen, Self::Dark];

    pub fn name(self) -> &'static str {
        ["plain", "varied", "unseen", "dark"][self as usize]
    }

    fn is_for_scoring(self) -> bool {
        matches!(self, Self::Unseen | Self::Dark)
    }

    /// Redraws the lamp where it stands, the room's light and the floor's grip.
    pub fn light(self, world: &mut World, random: &mut Random) {
        if self == Self::Plain {
            return;
        }
        world.room_light = random.between(420.0, 520.0);
        world.flicker = if random.chance(0.3) { random.between(0.0, 20.0) } else { 0.0 };
        world.sun =
            random.chance(0.25).then(|| Sun { degrees: random.around_zero(180.0), counts: random.between(0.0, 15.0) });
        world.slippery = random.chance(0.5);
        let Some(lamp) = &mut world.lamp else { return };
        let (strength, shadows) = (ratio_between(0.3, 6.0, random), random.chance(0.15));
        *lamp = Lamp { strength, shadows, reach: lamp.reach, ..Lamp::above(lamp.at) };
        if random.chance(0.8) {
            (lamp.height, lamp.falloff) = (Some(random.between(15.0, 100.0)), Some(random.between(1.2, 2.4)));
        }
        let (shade, tube) = (
            Fitting::Shade(random.between(100.0, 300.0)),
            Vec2::from_angle(random.angle()) * random.between(10.0, 40.0),
        );
        lamp.fitting = random.pick(&[Fitting::Bare, Fitting::Bare, shade, Fitting::Frosted]);
        if self.is_for_scoring() && random.chance(0.5) {
            lamp.fitting = random.pick(&[Fitting::Tube(tube), Fitting::Reflector(tube.normalize())]);
        }
    }

    /// Redraws how much infrared the walls and the obstacles reflect.
    pub fn paint(self, world: &mut World, random: &mut Random) {
        let (darkest, brightest) = match self {
            Self::Plain => return,
            Self::Varied | Self::Unseen => (0.8, 4.5),
            Self::Dark => (0.2, 0.8),
        };
        let walls = ratio_between(darkest, brightest, random);
        let obstacles = if random.chance(0.3) { ratio_between(darkest, brightest, random) } else { walls };
        world.surface = Surfaces { walls, obstacles };
    }

    /// Makes a robot's sensors and wheels less alike, and noisier.
    pub fn wear(self, specimen: &mut Specimen, random: &mut Random) {
        if self == Self::Plain || specimen.light_noise == 0.0 {
            return;
        }
        // Sensors that idle near zero, as a Khepera I's do, stay there.
        for floor in specimen.floors.iter_mut().filter(|floor| **floor >= 20.0) {
            *floor = if random.chance(0.1) { random.between(10.0, 260.0) } else { *floor };
        }
        specimen.proximity_noise = ratio_between(2.0, 10.0, random);
        specimen.half_cone = random.between(8.0, 22.0).to_radians();
        specimen.light_noise = ratio_between(1.0, 4.0, random);
        specimen.light_gains = specimen.light_gains.map(|_| 1.0 + random.around_zero(0.15));
        specimen.light_offsets = specimen.light_offsets.map(|_| random.around_zero(10.0));
        let (power, bell) = (ratio_between(0.6, 2.5, random), random.between(0.55, 0.9));
        if self.is_for_scoring() && random.chance(0.3) {
            specimen
                .set_lobe(|cosine| libm::expf(-0.5 * (libm::acosf(cosine) / bell).powi(2)) * (8.0 * cosine).min(1.0));
        } else {
            specimen.set_lobe(|cosine| libm::powf(cosine, power));
        }
        specimen.light_softness = if random.chance(0.3) { random.between(0.0, 0.002) } else { 0.0 };
        specimen.motor_lag = ratio_between(0.015, 0.08, random);
        specimen.misjudge_wheels(random.around_zero(0.002), random.around_zero(0.005));
    }
}

impl std::str::FromStr for Desk {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let known = Self::ALL.into_iter().find(|desk| desk.name().eq_ignore_ascii_case(name.trim()));
        known.ok_or_else(|| format!("give one of {}", Self::ALL.map(Self::name).join(", ")))
    }
}
