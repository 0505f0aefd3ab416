//! A bright lamp's bearing, and how sure that is, from the pattern in the sensors.
//!
//! How wide a sensor's lobe is, and how far past saturation it is, are unknown. So each bearing is
//! tried with several of both, and all that fit have a say. In full glare a whole sector fits.

use super::parallax::likelihood;
use glam::{Vec2, Vec4};
use khepera_calibration::{Robot, SensorSet};
use std::{array::from_fn, f32::consts::TAU};

const BEARINGS: usize = 48;
const SPACING: f32 = TAU / BEARINGS as f32;
/// This many fours of bearings are tried, round a first guess.
const FOURS: usize = 4;
/// A lobe is one of these powers of the cosine.
const LOBES: [f32; 4] = [0.6, 1.0, 1.7, 2.8];
/// Each a lobe, and how many times what saturates a sensor the lamp is.
const PLAIN: [(usize, f32); 4] = [(0, 1.0), (1, 1.0), (2, 1.0), (3, 1.0)];
const GLARING: [(usize, f32); 8] = [(0, 1.3), (1, 1.2), (2, 1.3), (3, 1.5), (1, 2.0), (2, 2.5), (1, 6.0), (3, 8.0)];
/// Sensors' gains differ by about this share.
const UNEVEN_GAIN: f32 = 0.09;

#[derive(Clone, Copy, Debug)]
pub struct Bearing {
    /// In the robot's frame. Its length is the brightness, as far as saturation lets that show.
    pub beam: Vec2,
    /// In radians.
    pub deviation: f32,
}

/// For each sensor and lobe, the response at each bearing, and on into a second turn.
#[derive(Clone, Debug)]
pub struct Patterns(Vec<[[f32; BEARINGS + 4 * FOURS]; LOBES.len()]>);

impl Patterns {
    pub fn new(robot: &Robot) -> Self {
        let directions: [Vec2; BEARINGS] = from_fn(|i| Vec2::from_angle(i as f32 * SPACING));
        let of_sensor = |axis: Vec2| {
            let log_cosines = directions.map(|direction| libm::logf(direction.dot(axis).max(0.0)));
            LOBES.map(|power| from_fn(|i| libm::expf(power * log_cosines[i % BEARINGS])))
        };
        Self(robot.sensors.iter().map(|sensor| of_sensor(sensor.axis)).collect())
    }

    /// `guess` is a beam within 50° of the truth, and `noise` a signal's deviation.
    #[inline]
    pub fn refine(&self, guess: Vec2, signals: &[f32], left_out: SensorSet, glare: bool, noise: f32) -> Bearing {
        let first = (guess.to_angle() / SPACING + (BEARINGS + 1 - 2 * FOURS) as f32) as usize % BEARINGS;
        let used = self.0.iter().zip(signals).enumerate().filter(|(i, _)| !left_out.contains(*i)).map(|(_, pair)| pair);
        let count = used.clone().count() as f32;
        let mean = used.clone().map(|(_, signal)| signal).sum::<f32>() / count;
        let spread = used.clone().map(|(_, signal)| (signal - mean).powi(2)).sum::<f32>();
        // Light that reaches every sensor is also taken in unevenly.
        let scattered = used.clone().fold(f32::MAX, |least, (_, &signal)| least.min(signal)).max(0.0);
        let variance = noise * noise + UNEVEN_GAIN * UNEVEN_GAIN * (4.0 * spread / count + scattered * scattered);

        let shapes = if glare { &GLARING[..] } else { &PLAIN };
        // For each shape and bearing: how much of the signals it explains, and with what brightness.
        let mut fits = [[[Vec4::ZERO; 2]; FOURS]; GLARING.len()];
        for (fit, &(lobe, excess)) in fits.iter_mut().zip(shapes) {
            let mut sums = [[Vec4::ZERO; 3]; FOURS];
            for (responses, signal) in used.clone() {
                for ([sum, squares, product], four) in sums.iter_mut().zip(responses[lobe][first..].chunks_exact(4)) {
                    let response = (Vec4::from_slice(four) * excess).min(Vec4::ONE);
                    (*sum, *squares) = (*sum + response, *squares + response * response);
                    *product += response * (signal - mean);
                }
            }
            *fit = sums.map(|[sum, squares, product]| {
                let brightness = product.max(Vec4::ZERO) / (squares - sum * sum / count + 1e-3);
                [brightness * product / variance, brightness]
            });
        }
        let fits = &fits[..shapes.len()];
        let best =
            fits.as_flattened().iter().fold(Vec4::ZERO, |best, [explained, _]| best.max(*explained)).max_element();
        let mut moments = [Vec4::ZERO; 4];
        for (four, [explained, brightness]) in fits.iter().flat_map(|fit| fit.iter().enumerate()) {
            let (weight, step) = (likelihood(best - *explained), Vec4::new(0.0, 1.0, 2.0, 3.0) + 4.0 * four as f32);
            let added = [weight, weight * step, weight * step * step, weight * *brightness];
            moments = from_fn(|i| moments[i] + added[i]);
        }
        let [_, step, square, brightness] = moments.map(|moment| moment.element_sum() / moments[0].element_sum());
        // Two sources of light leave much of the pattern unexplained.
        let unexplained = (1.0 - best * variance / spread.max(1.0) - 0.03).max(0.0);
        Bearing {
            beam: Vec2::from_angle((first as f32 + step) * SPACING) * brightness,
            deviation: ((square - step * step).max(0.0) * SPACING * SPACING + unexplained).sqrt(),
        }
    }
}
