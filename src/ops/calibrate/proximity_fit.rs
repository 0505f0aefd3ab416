//! Fitting the proximity sensors to samples, and saying how far the result can be trusted.

use super::{Calibrated, Samples};
use crate::plot::{Block, Chart, Page, Series, Shape, Style, edges_in_words, range_in_words};
use anyhow::Result;
use khepera_calibration::fit::{Sample, fit_sensor, median};
use khepera_calibration::held_out::{Miss, misses};
use khepera_calibration::{Mm, Profile, SensorTransform};
use rayon::prelude::*;

const MOST_PLOTTED: usize = 500;
const MOST_LISTED: usize = 10;

struct Sensor<'a> {
    number: usize,
    samples: &'a [Sample],
    fit: SensorTransform,
    misses: Vec<Miss>,
}

impl Sensor<'_> {
    fn outliers(&self) -> impl Iterator<Item = &Miss> {
        self.misses.iter().filter(|miss| miss.is_outlier)
    }

    /// Errors count up to `furthest`, the furthest threshold, and wherever a sample is an outlier.
    fn row(&self, furthest: Mm) -> [String; 8] {
        let judged = || self.misses.iter().filter(|miss| miss.is_outlier || miss.sample.distance <= furthest);
        let resolved = judged().filter(|miss| miss.sample.distance > self.fit.curve.nearest().0);
        let typical = Some(median(resolved.map(|miss| miss.error.0))).filter(|mm| mm.is_finite()).map(Mm);
        let worst = judged().max_by(|a, b| a.error.0.total_cmp(&b.error.0));
        let [typical, worst, at] = [typical, worst.map(|miss| miss.error), worst.map(|miss| miss.sample.distance)]
            .map(|mm| mm.map_or("unknown".into(), |mm| mm.to_string()));
        [
            self.number.to_string(),
            self.samples.len().to_string(),
            self.fit.floor.to_string(),
            range_in_words(&self.fit.curve),
            typical,
            worst,
            at,
            self.outliers().count().to_string(),
        ]
    }

    fn figure(&self) -> Result<Block> {
        let point = |sample: &Sample| [sample.distance.0, sample.reading];
        let dots = self.samples.iter().step_by(self.samples.len() / MOST_PLOTTED + 1).map(point);
        let outliers = self.outliers().take(MOST_PLOTTED).map(|miss| point(&miss.sample));
        let series = vec![
            Series::line("fit", 0, self.fit.curve.knots().to_vec()).styled(Style::Path),
            Series::line("samples", 2, dots).styled(Style::Dots),
            Series::line("outlier", 1, outliers).styled(Style::Marks(Shape::Cross)),
        ];
        let chart = Chart::new(["gap (mm)", "reading"], series).to_svg()?;
        Ok(Block::figure(&format!("sensor-{}", self.number), chart, format!("Sensor {}.", self.number)))
    }
}

fn outlier_blocks(sensors: &[Sensor]) -> Vec<Block> {
    let mut outliers: Vec<_> =
        sensors.iter().flat_map(|sensor| sensor.outliers().map(|miss| (sensor.number, miss))).collect();
    if outliers.is_empty() {
        return Vec::new();
    }
    outliers.sort_by(|a, b| b.1.error.0.total_cmp(&a.1.error.0));
    let row = |(sensor, miss): &(usize, &Miss)| {
        [
            sensor.to_string(),
            miss.sample.distance.to_string(),
            miss.sample.reading.to_string(),
            miss.predicted.to_string(),
        ]
    };
    let advice = format!(
        "Outliers: {}, with the worst first. Among few samples, one that is wrong bends the curve and makes its neighbours look wrong too. Check the worst, or measure again.",
        outliers.len()
    );
    vec![
        Block::Text(advice),
        Block::table(["sensor", "gap", "reading", "the other samples say"], outliers.iter().take(MOST_LISTED).map(row)),
    ]
}

fn thresholds_in_words(before: &Profile, after: &Profile) -> String {
    let placed = after.thresholds;
    let (was, saturation) = (before.thresholds.block_mm, after.useful_range().0);
    let moved = match after.proximity.sensors.iter().position(|sensor| sensor.curve.nearest().0 == saturation) {
        Some(sensor) if placed.block_mm > was => {
            format!(" instead of {was}, as sensor {sensor} cannot tell gaps under {saturation} apart")
        }
        _ => String::new(),
    };
    format!(
        "The bumper blocks at {}{moved}. RCS edges: {}. CbMU near-bump: {}; box edges: {}.",
        placed.block_mm,
        edges_in_words(placed.rcs_edges_mm),
        placed.near_bump_mm,
        edges_in_words(placed.cbmu_edges_mm)
    )
}

pub fn fit_proximity(samples: &Samples, base: &Profile) -> Result<Calibrated> {
    let fits = samples
        .iter()
        .enumerate()
        .map(|(sensor, samples)| fit_sensor(sensor, samples, base.fineness()))
        .collect::<Result<Vec<_>, _>>()?;
    let profile = base.with_sensors(fits.clone())?;
    let check = |(number, fit): (usize, _)| Sensor {
        number,
        samples: &samples[number],
        fit,
        misses: misses(&samples[number], base.fineness()),
    };
    let sensors: Vec<Sensor> = fits.into_par_iter().enumerate().map(check).collect();
    let furthest = Mm(base.thresholds.rcs_edges_mm[2].0.max(profile.thresholds.rcs_edges_mm[2].0));
    let header = ["sensor", "samples", "floor", "useful range", "median error", "worst error", "at", "outliers"];
    let mut blocks = vec![
        Block::table(header, sensors.iter().map(|sensor| sensor.row(furthest))),
        Block::Text(format!("Each error is that of a sample that was left out of the fit, at gaps up to {furthest}.")),
    ];
    blocks.extend(outlier_blocks(&sensors));
    blocks.push(Block::Text(thresholds_in_words(base, &profile)));
    blocks.extend(sensors.iter().map(Sensor::figure).collect::<Result<Vec<_>>>()?);
    Calibrated::checked(profile, Page { title: "Proximity calibration".into(), blocks })
}
