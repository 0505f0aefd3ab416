//! Telling a lamp from daylight, which is the same everywhere.

use super::glow::Glow;
use glam::Vec2;

/// Light that changes by under this share over this many arrival radii is daylight.
const UNCHANGED: (f32, f32) = (0.2, 4.4);
/// A lamp must outshine daylight by this ratio, and light that changes by it from place to place is a lamp's.
const OUTSHINES: f32 = 1.7;
/// Light that falls by this ratio at once is another source's.
const SWITCHED_OFF: f32 = 2.0;

#[derive(Clone, Debug)]
pub struct DaylightWatch {
    proving_mm: f32,
    /// A place, and the beam there.
    sample: Option<(Vec2, Vec2)>,
    /// The longest distance over which the light has not changed.
    unchanged_over: f32,
    dimmest: f32,
    last: f32,
    local: bool,
    /// The brightness of light that proved the same everywhere.
    daylight: f32,
}

impl DaylightWatch {
    pub fn new(arrival_radius: f32) -> Self {
        let proving_mm = UNCHANGED.1 * arrival_radius;
        Self {
            proving_mm,
            sample: None,
            unchanged_over: 0.0,
            dimmest: f32::MAX,
            last: 0.0,
            local: false,
            daylight: 0.0,
        }
    }

    pub fn note_parallax(&mut self) {
        self.local = true;
    }

    /// False while the light looks like daylight, though that is not yet proven.
    pub fn is_local(&self) -> bool {
        self.local || self.unchanged_over < self.proving_mm / 2.0
    }

    /// Whether daylight accounts for this glow.
    #[inline]
    pub fn explains(&mut self, glow: &Glow, here: Vec2) -> bool {
        if SWITCHED_OFF * glow.brightness < std::mem::replace(&mut self.last, glow.brightness) {
            (self.sample, self.unchanged_over, self.dimmest, self.local) = (None, 0.0, f32::MAX, false);
        }
        // The sensors ahead are the ones to compare, and in full glare they show no change.
        if glow.brightness >= OUTSHINES * self.daylight && glow.ahead > 0.0 && !glow.glare {
            let beam = glow.direction * glow.brightness;
            let (place, before) = *self.sample.get_or_insert((here, beam));
            self.dimmest = self.dimmest.min(glow.brightness);
            self.local |= glow.brightness * (1.0 - 4.0 * glow.noise) > OUTSHINES * self.dimmest;
            if beam.distance(before) > (UNCHANGED.0 + glow.error / 2.0) * glow.brightness {
                self.sample = Some((here, beam));
            } else {
                self.unchanged_over = self.unchanged_over.max(place.distance(here));
            }
            if self.unchanged_over > self.proving_mm && !self.local {
                (self.daylight, self.sample, self.unchanged_over) = (glow.brightness, None, 0.0);
            }
        }
        glow.brightness < OUTSHINES * self.daylight
    }
}
