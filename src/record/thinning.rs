//! Keeping a drawable amount of a run of any length.

use glam::Vec2;
use std::{collections::BTreeSet, ops::Range};

const MOST_BUCKETS: usize = 700;
const MOST_POINTS: usize = 6000;

/// Values over time, each bucket keeping its lowest and highest so that no spike is lost.
pub struct Timeline<const N: usize> {
    per_bucket: usize,
    in_last: usize,
    buckets: Vec<(f32, [[f32; 2]; N])>,
}

/// NaN stands for a missing value, which `min` and `max` pass over.
fn merge<const N: usize>(a: [[f32; 2]; N], b: [[f32; 2]; N]) -> [[f32; 2]; N] {
    std::array::from_fn(|i| [a[i][0].min(b[i][0]), a[i][1].max(b[i][1])])
}

impl<const N: usize> Timeline<N> {
    pub fn new() -> Self {
        Self { per_bucket: 1, in_last: 0, buckets: Vec::new() }
    }

    pub fn add(&mut self, seconds: f32, values: [f32; N]) {
        let ranges = values.map(|value| [value; 2]);
        if let Some((_, last)) = self.buckets.last_mut().filter(|_| self.in_last < self.per_bucket) {
            *last = merge(*last, ranges);
            self.in_last += 1;
            return;
        }
        if self.buckets.len() == MOST_BUCKETS {
            self.buckets = self.buckets.chunks(2).map(|pair| (pair[0].0, merge(pair[0].1, pair[1].1))).collect();
            self.per_bucket *= 2;
        }
        self.buckets.push((seconds, ranges));
        self.in_last = 1;
    }

    pub fn points(&self, series: usize) -> Vec<[f32; 2]> {
        let mut points: Vec<_> =
            self.buckets.iter().flat_map(|(seconds, ranges)| ranges[series].map(|value| [*seconds, value])).collect();
        points.retain(|[_, value]| value.abs() < 1e12);
        points.dedup();
        points
    }
}

fn is_drawable(point: Vec2) -> bool {
    point.length() < 1e8
}

/// A path, with its points spaced further apart as it grows.
#[derive(Default)]
pub struct Trail {
    spacing: f32,
    pub points: Vec<Vec2>,
}

impl Trail {
    /// The way to the next point is unknown.
    pub fn break_off(&mut self) {
        self.points.push(Vec2::NAN);
    }

    pub fn add(&mut self, point: Vec2) {
        if is_drawable(point)
            && self.points.last().is_none_or(|last| last.is_nan() || last.distance(point) > self.spacing + 1.0)
        {
            self.points.push(point);
        }
        while self.points.len() > MOST_POINTS {
            self.spacing = self.spacing * 1.5 + 2.0;
            self.points.dedup_by(|later, earlier| later.distance(*earlier) <= self.spacing);
        }
    }
}

/// Scattered points, on a grid that coarsens as they grow in number.
#[derive(Default)]
pub struct Scatter {
    coarsenings: i32,
    cells: BTreeSet<[i32; 2]>,
}

impl Scatter {
    fn cell_mm(&self) -> f32 {
        2f32.powi(self.coarsenings + 1)
    }

    pub fn add(&mut self, point: Vec2) {
        if is_drawable(point) {
            self.cells.insert((point / self.cell_mm()).floor().to_array().map(|cell| cell as i32));
        }
        while self.cells.len() > MOST_POINTS {
            self.coarsenings += 1;
            self.cells = self.cells.iter().map(|cell| cell.map(|at| at >> 1)).collect();
        }
    }

    pub fn points(&self) -> Vec<Vec2> {
        self.cells.iter().map(|cell| (Vec2::from(cell.map(|at| at as f32)) + 0.5) * self.cell_mm()).collect()
    }
}

/// Stretches of time in order, with near ones joined as they grow in number.
#[derive(Default)]
pub struct Spans {
    joined_within: f32,
    pub spans: Vec<Range<f32>>,
}

impl Spans {
    pub fn add(&mut self, span: Range<f32>) {
        self.spans.push(span);
        while self.spans.len() > MOST_BUCKETS {
            self.joined_within = self.joined_within * 1.5 + 0.1;
            self.spans.dedup_by(|later, earlier| {
                let is_near = later.start <= earlier.end + self.joined_within;
                if is_near {
                    earlier.end = later.end;
                }
                is_near
            });
        }
    }
}
