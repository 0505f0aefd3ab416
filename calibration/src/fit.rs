//! Fitting transforms to measured samples, and placing the thresholds inside what they resolve.

use crate::{Curve, Mm, Profile, ProximityTransform, SensorTransform, Thresholds};
use khepera_protocol::MAX_READING;

const FEWEST_DISTANCES: usize = 4;
/// A working sensor's reading changes by more than this between near and far.
pub const LEAST_CONTRAST: f32 = 60.0;
/// Readings this close are level: the robot's converter steps by four.
const LEVEL: f32 = 6.0;
const SATURATED: f32 = MAX_READING as f32 - LEVEL;
/// Knots further apart than this get one between them, as the response is far from straight.
const WIDEST_SPAN_MM: f32 = 4.0;
/// The room's light moves a real sensor's floor by about this much between sessions.
const CALIBRATED_FLOOR_TOLERANCE: f32 = 24.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample {
    pub distance: Mm,
    pub reading: f32,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum FitError {
    #[error(
        "{sensor} has too few samples: {found} distances, where {FEWEST_DISTANCES} are needed; measure from contact out to 60 mm"
    )]
    TooFewSamples { sensor: String, found: usize },
    #[error(
        "{sensor} is dead or saw nothing: its reading does not follow the distance; clean it, check what it faces, and measure again"
    )]
    Dead { sensor: String },
    #[error(
        "the sensors share too short a range ({near} to {far}) to place thresholds in; use a white, matt wall and measure again"
    )]
    NoSharedRange { near: Mm, far: Mm },
}

/// NaN for no values.
pub fn median(values: impl IntoIterator<Item = f32>) -> f32 {
    let mut values: Vec<f32> = values.into_iter().collect();
    values.sort_by(f32::total_cmp);
    match values.len() {
        0 => f32::NAN,
        count => (values[(count - 1) / 2] + values[count / 2]) / 2.0,
    }
}

#[derive(Clone, Copy)]
struct Knot {
    mm: f32,
    reading: f32,
    weight: f32,
}

/// The median of each group of samples at about one distance.
fn group(samples: &[Sample]) -> Vec<Knot> {
    let mut sorted = samples.to_vec();
    sorted.sort_by(|a, b| a.distance.0.total_cmp(&b.distance.0));
    let mut rest = &sorted[..];
    let mut knots = Vec::new();
    while let Some(first) = rest.first() {
        // Wider groups further out, where the response flattens; this also bounds their number.
        let end = first.distance.0 + (first.distance.0 * 0.08).max(0.95);
        let (members, later) = rest.split_at(rest.partition_point(|sample| sample.distance.0 <= end));
        knots.push(Knot {
            mm: median(members.iter().map(|sample| sample.distance.0)),
            reading: median(members.iter().map(|sample| sample.reading)),
            weight: members.len() as f32,
        });
        rest = later;
    }
    knots
}

/// The heaviest run of knots that roughly falls. The others are outliers.
fn without_outliers(knots: &[Knot]) -> Vec<Knot> {
    let mut best: Vec<(f32, Option<usize>)> = Vec::new();
    for (i, knot) in knots.iter().enumerate() {
        let earlier = (0..i)
            .filter(|&j| knot.reading <= knots[j].reading + 3.0 * LEVEL)
            .max_by(|&a, &b| best[a].0.total_cmp(&best[b].0));
        best.push((knot.weight + earlier.map_or(0.0, |j| best[j].0), earlier));
    }
    let last = (0..knots.len()).max_by(|&a, &b| best[a].0.total_cmp(&best[b].0));
    let mut kept: Vec<Knot> = std::iter::successors(last, |&i| best[i].1).map(|i| knots[i]).collect();
    kept.reverse();
    kept
}

/// Strictly falling knots, from the end of saturation outwards, by pooling adjacent violators.
fn falling_knots(sensor: &str, samples: &[Sample]) -> Result<Vec<[f32; 2]>, FitError> {
    let groups = group(samples);
    if groups.len() < FEWEST_DISTANCES {
        return Err(FitError::TooFewSamples { sensor: sensor.into(), found: groups.len() });
    }
    let kept = without_outliers(&groups);
    let saturated = kept.iter().take_while(|knot| knot.reading >= kept[0].reading - LEVEL).count();
    let mut pooled: Vec<Knot> = Vec::new();
    for mut knot in kept[saturated - 1..].iter().copied() {
        while let Some(before) = pooled.pop_if(|before| before.reading < knot.reading + 1.0) {
            let weight = before.weight + knot.weight;
            let mix = |a: f32, b: f32| (a * before.weight + b * knot.weight) / weight;
            knot = Knot { mm: mix(before.mm, knot.mm), reading: mix(before.reading, knot.reading), weight };
        }
        pooled.push(knot);
    }
    // Saturation ends somewhere between two samples: where the slope beyond them meets it.
    if let [top, first, second, ..] = &mut pooled[..]
        && top.reading >= SATURATED
    {
        let knee = first.mm - (top.reading - first.reading) * (second.mm - first.mm) / (first.reading - second.reading);
        top.mm = top.mm.max(knee.min(first.mm - 0.2));
    }
    let contrast = pooled[0].reading - pooled[pooled.len() - 1].reading;
    if contrast < LEAST_CONTRAST || kept.len() * 2 <= groups.len() {
        return Err(FitError::Dead { sensor: sensor.into() });
    }
    Ok(pooled.iter().map(|knot| [knot.mm.max(0.0), knot.reading]).collect())
}

/// Rounds the knots for people to read, dropping any that rounding leaves level.
fn tidy(sensor: &str, knots: Vec<[f32; 2]>) -> Result<Curve, FitError> {
    let mut knots: Vec<_> = knots.into_iter().map(|knot| knot.map(|value| (value * 10.0).round() / 10.0)).collect();
    knots.dedup_by(|later, earlier| later[0] <= earlier[0] || later[1] == earlier[1]);
    Curve::try_from(knots).map_err(|_| FitError::Dead { sensor: sensor.into() })
}

fn in_ten_bits(samples: &[Sample], fineness: f32) -> Vec<Sample> {
    samples.iter().map(|sample| Sample { reading: sample.reading / fineness, ..*sample }).collect()
}

/// `fineness` is as [`Profile::fineness`] gives it.
pub fn fit_sensor(index: usize, samples: &[Sample], fineness: f32) -> Result<SensorTransform, FitError> {
    let samples = &in_ten_bits(samples, fineness);
    let name = format!("sensor {index}");
    let knots = falling_knots(&name, samples)?;
    let furthest = samples.iter().fold(0.0f32, |far, sample| far.max(sample.distance.0));
    let tail = || samples.iter().filter(|sample| sample.distance.0 >= 0.75 * furthest).map(|sample| sample.reading);
    let typical = median(tail());
    let noise = 1.48 * median(tail().map(|reading| (reading - typical).abs()));
    let floor = typical.min(knots[knots.len() - 1][1] + 2.0 * LEVEL).round();
    let faintest = floor + (2.5 * noise).clamp(2.0 * LEVEL, 4.0 * LEVEL);

    let ([top_mm, top], [next_mm, next]) = (knots[0], knots[1]);
    let mut useful = vec![knots[0]];
    // A sensor that has not levelled off goes on rising, to contact or to the converter's limit.
    let nearest_sampled = samples.iter().fold(f32::MAX, |near, sample| near.min(sample.distance.0));
    if top_mm > 0.1 && top_mm < nearest_sampled + 1.5 && top < SATURATED {
        let slope = (top - next) / (next_mm - top_mm);
        let reach = top_mm.min((SATURATED - top) / slope);
        useful.insert(0, [top_mm - reach, top + slope * reach]);
    }
    for pair in knots.windows(2).take_while(|pair| pair[0][1] > faintest) {
        let ([near_mm, near], [far_mm, far]) = (pair[0], pair[1]);
        if far <= faintest {
            // The signal fades by a ratio, so a straight line would stretch the range.
            let fall = |to: f32| libm::logf((near - floor) / (to - floor).max(0.5));
            useful.push([near_mm + (far_mm - near_mm) * fall(faintest) / fall(far), faintest]);
            break;
        }
        if far_mm - near_mm > WIDEST_SPAN_MM && useful.len() < 32 {
            useful.push([(near_mm + far_mm) / 2.0, floor + ((near - floor) * (far - floor)).sqrt()]);
        }
        useful.push(pair[1]);
    }
    Ok(SensorTransform { floor, curve: tidy(&name, useful)? }.scaled(1.0, fineness))
}

/// The lamp's curve from samples of its brightness, and the median miss.
pub fn fit_lamp(room: f32, brightness: &[Sample], fineness: f32) -> Result<(Curve, Mm), FitError> {
    let name = "the light sensing";
    let knots = falling_knots(name, &in_ten_bits(brightness, fineness))?;
    let curve =
        tidy(name, knots.into_iter().map(|[mm, brightness]| [mm, (room - fineness * brightness).max(0.0)]).collect())?;
    let misses = brightness.iter().map(|sample| (curve.distance(room - sample.reading).0 - sample.distance.0).abs());
    let error = Mm(median(misses));
    Ok((curve, error))
}

impl Profile {
    /// This profile with measured sensors, and the model's thresholds moved inside their range.
    pub fn with_sensors(&self, sensors: Vec<SensorTransform>) -> Result<Self, FitError> {
        let proximity = ProximityTransform { floor_tolerance: CALIBRATED_FLOOR_TOLERANCE * self.fineness(), sensors };
        let mut profile = Self { nominal: false, proximity, ..self.clone() };
        let (near, far) = profile.useful_range();
        let usual = Self::built_in(&self.model).map_or(self.thresholds, |model| model.thresholds);
        let usual_span = usual.rcs_edges_mm[2].0.max(usual.cbmu_edges_mm[2].0) - usual.block_mm.0;
        let block = usual.block_mm.0.max(near.0 + 1.0);
        let span = usual_span.min(far.0 - 1.0 - block);
        if span < 4.0 {
            return Err(FitError::NoSharedRange { near, far });
        }
        let place = |Mm(edge)| Mm(((block + (edge - usual.block_mm.0) * span / usual_span) * 100.0).round() / 100.0);
        profile.thresholds = Thresholds {
            block_mm: place(usual.block_mm),
            rcs_edges_mm: usual.rcs_edges_mm.map(place),
            near_bump_mm: place(usual.near_bump_mm),
            cbmu_edges_mm: usual.cbmu_edges_mm.map(place),
        };
        Ok(profile)
    }
}
