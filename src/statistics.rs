//! Means, rates and their differences, each with its 95% interval.

use crate::plot::Row;
use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};

/// The normal distribution's 97.5th percentile.
const Z: f64 = 1.96;

/// What can be said of some values. One value has no spread.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Spread {
    pub count: usize,
    pub minimum: f64,
    pub maximum: f64,
    pub mean: f64,
    /// The sample's.
    pub deviation: Option<f64>,
    /// Of the mean, by Student's t.
    pub interval: Option<[f64; 2]>,
}

impl Spread {
    pub fn of(values: impl Iterator<Item = f64> + Clone) -> Option<Self> {
        let (minimum, maximum) = (values.clone().reduce(f64::min)?, values.clone().reduce(f64::max)?);
        let count = values.clone().count();
        let (mean, freedom) = (values.clone().sum::<f64>() / count as f64, count as f64 - 1.0);
        let deviation = (count > 1).then(|| (values.map(|value| (value - mean).powi(2)).sum::<f64>() / freedom).sqrt());
        let interval = deviation.zip(StudentsT::new(0.0, 1.0, freedom).ok()).map(|(deviation, student)| {
            let margin = student.inverse_cdf(0.975) * deviation / (count as f64).sqrt();
            [mean - margin, mean + margin]
        });
        Some(Self { count, minimum, maximum, mean, deviation, interval })
    }

    /// For values that cannot be negative, so that neither can their mean.
    pub fn of_amounts(values: impl Iterator<Item = f64> + Clone) -> Option<Self> {
        Self::of(values)
            .map(|spread| Self { interval: spread.interval.map(|[low, high]| [low.max(0.0), high]), ..spread })
    }

    /// Amounts with their mean, to draw.
    pub fn row(name: String, values: impl Iterator<Item = f64> + Clone) -> Row {
        let spread = Self::of_amounts(values.clone());
        Row {
            name,
            values: values.map(|value| value as f32).collect(),
            mean: spread.map(|spread| spread.mean as f32),
            interval: spread.and_then(|spread| spread.interval).map(|ends| ends.map(|end| end as f32)),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Rate {
    pub mean: f64,
    pub interval: [f64; 2],
}

impl Rate {
    /// With Wilson's interval.
    pub fn of(successes: usize, count: usize) -> Self {
        let (mean, count, z_squared) = (successes as f64 / count as f64, count as f64, Z.powi(2));
        let centre = mean + z_squared / (2.0 * count);
        let margin = (z_squared * (mean * (1.0 - mean) + z_squared / (4.0 * count)) / count).sqrt();
        let interval = [centre - margin, centre + margin].map(|end| (end / (1.0 + z_squared / count)).clamp(0.0, 1.0));
        Self { mean, interval }
    }

    /// How much more often the first of each pair succeeds. The interval is Agresti and Min's, which
    /// does not shrink to nothing when the two never differ.
    pub fn paired_difference(pairs: impl Iterator<Item = (bool, bool)> + Clone) -> Self {
        let count = |pair| pairs.clone().filter(|&found| found == pair).count() as f64;
        let (gained, lost, all) = (count((true, false)), count((false, true)), pairs.clone().count() as f64);
        let (lead, padded) = (gained - lost, all + 2.0);
        let margin = Z * (gained + lost + 1.0 - lead.powi(2) / padded).sqrt();
        Self { mean: lead / all, interval: [lead - margin, lead + margin].map(|end| (end / padded).clamp(-1.0, 1.0)) }
    }

    pub fn interval_in_percent(self) -> String {
        format!("{:.1} to {:.1}", 100.0 * self.interval[0], 100.0 * self.interval[1])
    }

    /// In percent, to draw.
    pub fn row(self, name: String) -> Row {
        let percent = |share: f64| 100.0 * share as f32;
        Row { name, values: Vec::new(), mean: Some(percent(self.mean)), interval: Some(self.interval.map(percent)) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::{Random, Stream};

    #[test]
    fn a_mean_has_students_interval_and_one_value_has_none() {
        let three = Spread::of([1.0, 2.0, 3.0].into_iter()).unwrap();
        // The tables give 4.303 for two degrees of freedom.
        assert!((three.interval.unwrap()[1] - 2.0 - 4.303 / 3f64.sqrt()).abs() < 1e-3);
        assert_eq!((three.deviation, Spread::of([1.0].into_iter()).unwrap().interval), (Some(1.0), None));
        assert_eq!(Spread::of([].into_iter()), None);
    }

    #[test]
    fn a_paired_interval_holds_the_true_difference_95_times_in_100() {
        let mut random = Random::new(Stream::Experiment, 0);
        let mut covers = |_: &u32| {
            let pairs: Vec<_> =
                (0..100).map(|_| random.between(0.0, 1.0)).map(|luck| (luck < 0.9, luck < 0.8)).collect();
            let [low, high] = Rate::paired_difference(pairs.into_iter()).interval;
            (low..high).contains(&0.1)
        };
        assert!((1850..1960).contains(&(0..2000).filter(&mut covers).count()));
    }
}
