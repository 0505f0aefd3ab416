//! Where the lamp is. Its power is unknown, so one reading gives only its direction: the distance
//! comes from how the light changes along the robot's track.

use super::parallax::{self, TRIED, View};
use super::{Evidence, LampFix, Motion, daylight::DaylightWatch, glow::Glow, proving::Proving, steering::Steering};
use glam::{Vec2, Vec4};
use khepera_calibration::{LightTransform, Mm, Reckoning};
use std::array::from_fn;

// Lengths are in arrival radii, which are 75 mm as a rule.
const VIEWS: usize = 16;
const VIEW_SPACING: f32 = 0.16;
const NEAREST_TRIED: f32 = 0.3;
/// Evidence for an arrival is gathered while the lamp is surely within this.
const NEAR: f32 = 2.5;
/// Light whose source is surely within this is no daylight.
const LOCAL: f32 = 8.0;
/// A lamp that is hidden for less travel than this is not missed.
const BLINK: f32 = 0.5;
/// A distance is ruled out by this much more squared error than the best one's.
const RULED_OUT: f32 = 7.0;
/// With this much squared error for each view, no one lamp explains the track.
const CONTRADICTION: f32 = 2.5;
/// In radians since the last view, and as a ratio since the last tick.
const SUDDEN_SWING: f32 = 0.6;
const SUDDEN_RISE: f32 = 4.0;
/// The first guess of the distance, or the last estimate, is good to this many steps.
const GUESS_STEPS: f32 = 3.5;
/// A hidden lamp is remembered for this much travel, and a faint one, which may have been noise, for less.
const MEMORY: f32 = 14.0;
const FAINT_MEMORY: f32 = 2.0;
/// In counts. Fainter light gives bearings too poor to stop by.
const FAINTEST_ARRIVAL: f32 = 35.0;

/// The views since the light last did what no lamp at rest can.
#[derive(Clone, Debug, Default)]
struct Track {
    views: [View; VIEWS],
    count: usize,
    brightest: f32,
    proving: Proving,
}

#[derive(Clone, Copy, Debug)]
struct Belief {
    position: Vec2,
    /// The bounds on the distance, as of the last view, and the distance then.
    bounds: [f32; 2],
    distance: f32,
    power: f32,
    /// The robot's path when it last saw the lamp.
    seen_at: f32,
}

#[derive(Clone, Debug)]
pub struct LampTracker {
    radius: f32,
    track: Track,
    belief: Option<Belief>,
    /// At the last sighting.
    brightness: f32,
    daylight: DaylightWatch,
}

impl LampTracker {
    pub fn new(Mm(radius): Mm) -> Self {
        Self { radius, track: Track::default(), belief: None, brightness: 0.0, daylight: DaylightWatch::new(radius) }
    }

    pub fn start_track(&mut self) {
        self.track = Track::default();
    }

    #[inline]
    pub fn fix(&self, odometry: &Reckoning) -> Option<LampFix> {
        let Belief { position, bounds, distance, power, seen_at } = self.belief?;
        let further = position.distance(odometry.pose.position) - distance;
        let [nearest, furthest] = bounds.map(|bound| Mm((bound + further).max(0.0)));
        let evidence = if odometry.path.0 - seen_at < VIEW_SPACING * self.radius {
            self.track.proving.evidence()
        } else {
            Evidence::Lacking
        };
        Some(LampFix { position, nearest, furthest, power, local: self.daylight.is_local(), evidence })
    }

    /// A miswired robot swings the light by itself, so no track is kept until the steering is sound.
    #[inline]
    pub fn update(&mut self, glow: Option<&Glow>, motion: &Motion, steering: Steering, light: &LightTransform) {
        let (here, path, radius) = (motion.odometry.pose.position, motion.odometry.path.0, self.radius);
        if glow.is_some_and(|glow| self.daylight.explains(glow, here)) {
            self.belief = None;
            return self.start_track();
        }
        let Some(glow) = glow else {
            let is_missed = self.belief.is_some_and(|lamp| path - lamp.seen_at >= BLINK * radius);
            if is_missed || matches!(self.track.proving, Proving::Resting { .. } | Proving::Turning) {
                self.track.proving = Proving::Lacking;
            }
            // Reaching the place of a lamp that is not there is no arrival.
            let memory = radius * if self.brightness > FAINTEST_ARRIVAL { MEMORY } else { FAINT_MEMORY };
            let hidden = |lamp: &Belief| path - lamp.seen_at < memory && lamp.position.distance(here) > radius;
            self.belief = self.belief.filter(|lamp| hidden(lamp) || path - lamp.seen_at < BLINK * radius);
            return;
        };
        let last = self.track.count.checked_sub(1).map(|last| self.track.views[last % VIEWS]);
        let moved = last.map_or(f32::MAX, |last| last.from.distance(here));
        let swung = last.is_some_and(|last| last.direction.distance(glow.direction) > SUDDEN_SWING + 3.0 * glow.error);
        self.track.proving = self.track.proving.after_tick(glow, motion);
        let moved_by_hand = (swung && moved < 1.0) || matches!(self.track.proving, Proving::Refuted);
        // Passing under a lamp swings it at once, but standing still does not, and no step makes it many times as bright.
        if moved_by_hand || glow.brightness > SUDDEN_RISE * std::mem::replace(&mut self.brightness, glow.brightness) {
            self.start_track();
            self.belief = None;
        }
        let guess = match self.belief {
            Some(lamp) if self.track.count > 0 => lamp.position.distance(here).max(NEAREST_TRIED * radius),
            _ => light.curve.distance(light.mean_room() - glow.brightness).0.max(2.0 * radius),
        };
        match &mut self.belief {
            Some(lamp) if moved < VIEW_SPACING * radius && !swung => {
                (lamp.position, lamp.seen_at) = (here + glow.direction * guess, path)
            }
            _ => self.belief = Some(self.add_view(glow, motion.odometry, guess, light)),
        }
        if steering != Steering::Sound {
            self.start_track();
            self.track.proving = if steering == Steering::Suspect { Proving::Turning } else { Proving::Lacking };
        }
    }

    fn add_view(&mut self, glow: &Glow, odometry: &Reckoning, guess: f32, light: &LightTransform) -> Belief {
        let (here, radius, track) = (odometry.pose.position, self.radius, &mut self.track);
        let log_brightness = (!glow.glare).then(|| libm::logf(glow.brightness));
        let now = View { from: here, direction: glow.direction, weight: glow.error.powi(-2), log_brightness };
        track.views[track.count % VIEWS] = now;
        (track.count, track.brightest) = (track.count + 1, track.brightest.max(glow.brightness));
        let (views, nearest) = (&track.views[..track.count.min(VIEWS)], NEAREST_TRIED * radius);
        let costs = parallax::costs(views, &now, nearest, radius);
        let least = costs.bearing.into_iter().fold(f32::MAX, f32::min);
        if least > RULED_OUT + CONTRADICTION * views.len() as f32 {
            self.start_track();
            return self.add_view(glow, odometry, guess.max(2.0 * radius), light);
        }

        let (brightness, guessed_step) = (costs.limited_brightness(), parallax::step(nearest, guess));
        let total: [f32; TRIED] =
            from_fn(|i| costs.bearing[i] + brightness[i] + ((i as f32 - guessed_step) / GUESS_STEPS).powi(2));
        let distance = parallax::distance(nearest, likeliest_step(&total));
        // Only the bearings bound the distance, as they depend on no law of the lamp's.
        let bounds = allowed_steps(&costs.bearing, least + RULED_OUT).map(|step| parallax::distance(nearest, step));
        let position = here + glow.direction * distance;
        if views.len() == VIEWS && bounds[1] < LOCAL * radius {
            self.daylight.note_parallax();
        }
        let near = views.len() >= VIEWS / 2 && bounds[1] < NEAR * radius && track.brightest > FAINTEST_ARRIVAL;
        track.proving = track.proving.after_view(views, &now, near, radius);
        Belief {
            position,
            bounds: [bounds[0].min(distance), bounds[1].max(distance)],
            distance,
            power: glow.brightness / (light.mean_room() - light.curve.reading(Mm(distance))).max(1.0),
            seen_at: odometry.path.0,
        }
    }
}

/// The mean step, with each weighted by how well it does.
fn likeliest_step(costs: &[f32; TRIED]) -> f32 {
    let least = costs.iter().copied().fold(f32::MAX, f32::min);
    let weights = costs.map(|cost| parallax::likelihood(Vec4::splat(cost - least)).x);
    weights.iter().enumerate().map(|(step, weight)| step as f32 * weight).sum::<f32>() / weights.iter().sum::<f32>()
}

/// Where the cost first falls below `limit`, and where it last rises above.
fn allowed_steps(costs: &[f32; TRIED], limit: f32) -> [f32; 2] {
    let allowed = |cost: &f32| *cost <= limit;
    let crossing = |inside: usize, outside: Option<&f32>| {
        outside.map_or(0.0, |outside| (limit - costs[inside]) / (outside - costs[inside]))
    };
    let (first, last) =
        (costs.iter().position(allowed).unwrap_or(0), costs.iter().rposition(allowed).unwrap_or(TRIED - 1));
    [first as f32 - crossing(first, costs[..first].last()), last as f32 + crossing(last, costs.get(last + 1))]
}
