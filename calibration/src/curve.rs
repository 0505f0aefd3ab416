use crate::Mm;
use serde::{Deserialize, Serialize};

const MAX_KNOTS: usize = 128;
/// No robot's converters have more than twelve bits.
const MAX_READING: u16 = 4095;

/// A piecewise-linear, strictly monotone relation of distance and reading, as `[mm, reading]` knots.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<[f32; 2]>", into = "Vec<[f32; 2]>")]
pub struct Curve(Vec<[f32; 2]>);

impl TryFrom<Vec<[f32; 2]>> for Curve {
    type Error = String;

    fn try_from(knots: Vec<[f32; 2]>) -> Result<Self, String> {
        if !(2..=MAX_KNOTS).contains(&knots.len()) {
            return Err(format!("a curve needs 2 to {MAX_KNOTS} [mm, reading] knots, not {}", knots.len()));
        }
        let possible =
            |&[mm, reading]: &[f32; 2]| (0.0..=10_000.0).contains(&mm) && (0.0..=MAX_READING.into()).contains(&reading);
        if let Some(knot) = knots.iter().find(|knot| !possible(knot)) {
            return Err(format!(
                "the knot {knot:?} is impossible; give [mm, reading] with 0 to 10000 mm and a reading of 0 to {MAX_READING}"
            ));
        }
        let direction = (knots[1][1] - knots[0][1]).signum();
        match knots.windows(2).find(|pair| pair[1][0] <= pair[0][0] || (pair[1][1] - pair[0][1]) * direction <= 0.0) {
            Some(pair) => Err(format!(
                "the knots {pair:?} are out of order; distances must rise, and readings all fall or all rise"
            )),
            None => Ok(Self(knots)),
        }
    }
}

impl From<Curve> for Vec<[f32; 2]> {
    fn from(curve: Curve) -> Self {
        curve.0
    }
}

impl Curve {
    pub fn knots(&self) -> &[[f32; 2]] {
        &self.0
    }

    /// With its distances and its readings times these positive factors.
    pub fn scaled(&self, distances: f32, readings: f32) -> Self {
        Self(self.0.iter().map(|&[mm, reading]| [mm * distances, reading * readings]).collect())
    }

    #[inline]
    pub fn nearest(&self) -> (Mm, f32) {
        let [mm, reading] = self.0[0];
        (Mm(mm), reading)
    }

    #[inline]
    pub fn furthest(&self) -> (Mm, f32) {
        let [mm, reading] = self.0[self.0.len() - 1];
        (Mm(mm), reading)
    }

    #[inline]
    pub fn falls(&self) -> bool {
        self.0[1][1] < self.0[0][1]
    }

    /// Held at the end knots.
    #[inline]
    pub fn distance(&self, reading: f32) -> Mm {
        Mm(self.interpolate(1, if self.falls() { -1.0 } else { 1.0 }, reading))
    }

    /// Held at the end knots.
    #[inline]
    pub fn reading(&self, distance: Mm) -> f32 {
        self.interpolate(0, 1.0, distance.0)
    }

    /// Searches from the far end, where most readings are.
    #[inline]
    fn interpolate(&self, from: usize, direction: f32, value: f32) -> f32 {
        let to = 1 - from;
        let Some(index) = self.0.iter().rposition(|knot| (value - knot[from]) * direction >= 0.0) else {
            return self.0[0][to];
        };
        let near = self.0[index];
        match self.0.get(index + 1) {
            Some(far) => near[to] + (far[to] - near[to]) * (value - near[from]) / (far[from] - near[from]),
            None => near[to],
        }
    }
}
