//! How well a sensor's fit predicts samples that it was not made from. A curve through one sweep
//! misses none of its own samples, however wrong they are.

use crate::Mm;
use crate::fit::{Sample, fit_sensor};

const FOLDS: usize = 10;
/// An outlier is missed by more than this many mm, and by more than this share of its distance.
const OUTLIER: (f32, f32) = (4.0, 0.5);

#[derive(Clone, Copy, Debug)]
pub struct Miss {
    pub sample: Sample,
    /// Where a fit without the sample puts its reading.
    pub predicted: Mm,
    /// Beyond either end of that fit's range, all distances are the same.
    pub error: Mm,
    pub is_outlier: bool,
}

/// Leaves out each tenth of the samples in turn. Those without which there is no fit have no miss.
pub fn misses(samples: &[Sample], fineness: f32) -> Vec<Miss> {
    let mut sorted = samples.to_vec();
    sorted.sort_by(|a, b| a.distance.0.total_cmp(&b.distance.0));
    let mut misses = Vec::new();
    for fold in 0..FOLDS.min(sorted.len()) {
        let kept: Vec<Sample> =
            sorted.iter().enumerate().filter(|(i, _)| i % FOLDS != fold).map(|(_, kept)| *kept).collect();
        let Ok(fit) = fit_sensor(0, &kept, fineness) else { continue };
        misses.extend(sorted[fold..].iter().step_by(FOLDS).map(|&sample| {
            let distance = sample.distance.0.clamp(fit.curve.nearest().0.0, fit.range().0);
            let predicted = fit.curve.distance(sample.reading);
            let error = (predicted.0 - distance).abs();
            Miss { sample, predicted, error: Mm(error), is_outlier: error > OUTLIER.0.max(OUTLIER.1 * distance) }
        }));
    }
    misses
}
