//! How far the lamp is, from the bearings and brightnesses of the last stretch of the path.
//!
//! Some distances along the present bearing are tried, and each is given the squared errors that it
//! leaves, in deviations. What is not known is fitted afresh for each: the error of the present
//! bearing, an error common to all bearings, the lamp's power and its fall-off.

use glam::{Vec2, Vec4};
use std::array::from_fn;

pub const TRIED: usize = 16;
/// Each distance tried is this many times the one before.
const RATIO: f32 = 1.3;
/// The deviation, in radians, of the error that all bearings share.
const COMMON_ERROR: f32 = 0.08;
/// The sensors are not at the centre, nor is the lamp a point, which matters from close by.
const PLACE_ERROR_MM: f32 = 6.0;
/// Brightness falls with about this power of the distance, give or take the second number.
const FALL_OFF: (f32, f32) = (1.3, 0.5);
/// The deviation of a brightness's logarithm, for each radian of its bearing's.
const BRIGHTNESS_ERROR: f32 = 1.6;
/// Lamps follow many laws, so brightness never counts for more than this against a distance.
const MOST_BRIGHTNESS_COST: f32 = 5.0;

#[derive(Clone, Copy, Debug, Default)]
pub struct View {
    pub from: Vec2,
    pub direction: Vec2,
    /// One over the bearing's variance.
    pub weight: f32,
    /// None in glare.
    pub log_brightness: Option<f32>,
}

impl View {
    pub fn error(&self) -> f32 {
        self.weight.sqrt().recip()
    }
}

/// For each distance tried.
pub struct Costs {
    pub bearing: [f32; TRIED],
    pub brightness: [f32; TRIED],
}

/// The distance at a step, which need not be whole.
pub fn distance(nearest: f32, step: f32) -> f32 {
    nearest * libm::powf(RATIO, step)
}

pub fn step(nearest: f32, distance: f32) -> f32 {
    libm::logf(distance / nearest) / libm::logf(RATIO)
}

/// For a squared error this far above the least. Close to exp(-excess / 2), and far cheaper.
#[inline]
pub fn likelihood(excess: Vec4) -> Vec4 {
    let root = (1.0 - excess / 10.0).max(Vec4::ZERO);
    (root * root) * (root * root)
}

/// Within 0.01, and the same on every machine.
#[inline]
fn rough_log(values: Vec4) -> Vec4 {
    Vec4::from_array(values.to_array().map(|value| {
        let bits = value.to_bits();
        let fraction = (bits & 0x7f_ffff) as i32 as f32 / (1 << 23) as f32;
        (((bits >> 23) as i32 - 127) as f32 + fraction * (1.346 - 0.346 * fraction)) * std::f32::consts::LN_2
    }))
}

/// `views` includes `now`. Within `softness` of a lamp, its height levels the brightness off.
pub fn costs(views: &[View], now: &View, nearest: f32, softness: f32) -> Costs {
    let mut tried = Vec4::new(1.0, RATIO, RATIO.powi(2), RATIO.powi(3)) * nearest;
    let fours: [[Vec4; 2]; TRIED / 4] = from_fn(|_| {
        let four = [bearing_cost(views, now, tried), brightness_cost(views, now, tried, softness)];
        tried *= RATIO * RATIO * RATIO * RATIO;
        four
    });
    Costs { bearing: from_fn(|i| fours[i / 4][0][i % 4]), brightness: from_fn(|i| fours[i / 4][1][i % 4]) }
}

/// From a view's place to the lamp, if that is at these distances.
#[inline]
fn offsets(view: &View, now: &View, tried: Vec4) -> [Vec4; 2] {
    let moved = now.from - view.from;
    [tried * now.direction.x + moved.x, tried * now.direction.y + moved.y]
}

#[inline]
fn bearing_cost(views: &[View], now: &View, tried: Vec4) -> Vec4 {
    let [mut ee, mut ej, mut e1, mut jj, mut j1] = [Vec4::ZERO; 5];
    let mut weights = Vec4::splat(COMMON_ERROR.powi(-2));
    for view in views {
        let [x, y] = offsets(view, now, tried);
        let inverse = (x * x + y * y + 1.0).sqrt().recip();
        let sine = (y * view.direction.x - x * view.direction.y) * inverse;
        let cosine = (x * view.direction.x + y * view.direction.y) * inverse;
        // Twice the tangent of half the angle: the angle while that is small, and rising all the way round.
        let error = 2.0 * sine / (cosine + 1.001);
        // How this error changes with the present bearing's.
        let lever = tried * (x * now.direction.x + y * now.direction.y) * inverse * inverse;
        let weight = (inverse * inverse * (PLACE_ERROR_MM * PLACE_ERROR_MM) + view.weight.recip()).recip();
        let (weighted_error, weighted_lever) = (error * weight, lever * weight);
        (ee, ej, e1) = (ee + weighted_error * error, ej + weighted_error * lever, e1 + weighted_error);
        (jj, j1, weights) = (jj + weighted_lever * lever, j1 + weighted_lever, weights + weight);
    }
    let [ee, ej, jj] = [ee - e1 * e1 / weights, ej - e1 * j1 / weights, jj - j1 * j1 / weights];
    ee - ej * ej / jj
}

#[inline]
fn brightness_cost(views: &[View], now: &View, tried: Vec4, softness: f32) -> Vec4 {
    let [mut ee, mut en, mut e1, mut nn, mut n1] = [Vec4::ZERO; 5];
    let mut weights = 1e-3;
    for view in views {
        let Some(log_brightness) = view.log_brightness else { continue };
        let [x, y] = offsets(view, now, tried);
        let nearness = -0.5 * rough_log((x * x + y * y + softness * softness) / (tried * tried + softness * softness));
        let error = log_brightness - FALL_OFF.0 * nearness;
        let weight = view.weight / (BRIGHTNESS_ERROR * BRIGHTNESS_ERROR);
        (ee, en, e1) = (ee + error * error * weight, en + error * nearness * weight, e1 + error * weight);
        (nn, n1, weights) = (nn + nearness * nearness * weight, n1 + nearness * weight, weights + weight);
    }
    let [ee, en, nn] = [ee - e1 * e1 / weights, en - e1 * n1 / weights, nn - n1 * n1 / weights];
    ee - en * en / (nn + FALL_OFF.1.powi(-2))
}

impl Costs {
    /// The brightness's costs over the least of them, within their limit.
    pub fn limited_brightness(&self) -> [f32; TRIED] {
        let least = self.brightness.into_iter().fold(f32::MAX, f32::min);
        self.brightness.map(|cost| (cost - least).min(MOST_BRIGHTNESS_COST))
    }
}
