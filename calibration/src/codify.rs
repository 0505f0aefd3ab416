//! The RCS paper's environmental message: seven fields of two bits.

use crate::stored::{Invalid, ensure, ensure_within};
use crate::{Gaps, Heed, Mm, Robot};
use khepera_protocol::WheelSpeeds;
use serde::{Deserialize, Serialize};

/// Four ordered classes get these codes, so that neighbours differ by one bit.
pub const GRAY: [u8; 4] = [0b00, 0b01, 0b11, 0b10];
/// The wheel speed for each code, as a rule.
pub const SPEEDS: [i8; 4] = [5, 10, 0, -5];
/// A goal nearer than this has been reached, by a robot whose scale is 1.
pub const ARRIVED: Mm = Mm(25.0);

/// How the sensors of one side become one input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Pairs {
    #[default]
    Nearer,
    /// The paper's choice. It hides corners.
    Average,
}

impl Pairs {
    /// The gaps in front, on the left and on the right.
    #[inline]
    pub fn join(self, gaps: &Gaps, robot: &Robot) -> [Mm; 3] {
        robot.sides().map(|sensors| match (self, sensors.iter().count()) {
            (Self::Average, count @ 1..) => Mm(gaps.of(sensors).map(|gap| gap.0).sum::<f32>() / count as f32),
            _ => gaps.nearest(sensors),
        })
    }
}

/// Which of four classes a distance is in, from 0 for the nearest.
#[inline]
pub fn class(distance: Mm, edges: [Mm; 3]) -> usize {
    edges.iter().filter(|&&edge| distance >= edge).count()
}

/// The part of the codification that belongs to a rule set. The profile places the gaps' edges.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Codification {
    #[serde(deserialize_with = "crate::stored::any_case")]
    pub pairs: Pairs,
    /// A goal within this angle is "slightly" to one side.
    pub ahead_degrees: f32,
    pub goal_edges_mm: [Mm; 2],
    /// With these, the goal's field tells how much further off it is than it has been.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub setback_edges_mm: Option<[Mm; 3]>,
    /// The speed that code 11 asks for. The paper has -5 in one place and -10 in another.
    #[serde(skip_serializing_if = "is_usual_reverse")]
    pub reverse: i8,
    #[serde(skip_serializing_if = "Heed::is_full")]
    pub heed: Heed,
}

fn is_usual_reverse(speed: &i8) -> bool {
    *speed == SPEEDS[3]
}

impl Default for Codification {
    fn default() -> Self {
        Self {
            pairs: Pairs::Nearer,
            ahead_degrees: 30.0,
            goal_edges_mm: [Mm(100.0), Mm(200.0)],
            setback_edges_mm: None,
            reverse: SPEEDS[3],
            heed: Heed::default(),
        }
    }
}

/// The goal, as far as rules can test it.
#[derive(Clone, Copy, Debug)]
pub struct GoalView {
    pub bearing: f32,
    pub distance: Mm,
    /// How much further off it is than when it was nearest.
    pub setback: Mm,
}

impl Codification {
    pub fn check(&self) -> Result<(), Invalid> {
        let rise_from = |least: Mm, edges: &[Mm]| {
            least < edges[0] && edges.is_sorted_by(|a, b| a < b) && edges.iter().all(|edge| edge.0.is_finite())
        };
        ensure_within("rcs.codification.ahead_degrees", self.ahead_degrees, 1.0..=179.0)?;
        ensure(rise_from(ARRIVED, &self.goal_edges_mm), "rcs.codification.goal_edges_mm", "must rise from above 25")?;
        let setbacks_rise = self.setback_edges_mm.is_none_or(|edges| rise_from(Mm(0.0), &edges));
        ensure(setbacks_rise, "rcs.codification.setback_edges_mm", "must rise from above 0")?;
        ensure([-5, -10].contains(&self.reverse), "rcs.codification.reverse", "must be -5 or -10")?;
        self.heed.check("rcs.codification.heed")
    }

    /// What a message's last four bits ask of the wheels.
    #[inline]
    pub fn speeds(&self, bits: u32) -> WheelSpeeds {
        let [left, right] =
            [bits >> 2 & 3, bits & 3].map(|code| if code == 3 { self.reverse } else { SPEEDS[code as usize] });
        WheelSpeeds::new(left, right)
    }

    #[inline]
    pub fn goal_class(&self, distance: Mm, robot: &Robot) -> usize {
        let [near, far] = self.goal_edges_mm.map(|Mm(edge)| Mm(edge * robot.scale));
        class(distance, [robot.profile.geometry.arrived(), near, far])
    }

    /// In front, on the left and on the right.
    #[inline]
    pub fn gap_classes(&self, gaps: &Gaps, robot: &Robot) -> [usize; 3] {
        let edges = self.heed.place(robot.profile.thresholds.rcs_edges_mm, robot);
        self.pairs.join(&self.heed.widen(gaps, edges[0], robot), robot).map(|gap| class(gap, edges))
    }

    /// `S1 S2 S3 Angle Distance V1 V2`, with S1 in the highest bits.
    #[inline]
    pub fn message(&self, gaps: &Gaps, robot: &Robot, goal: GoalView, speeds: WheelSpeeds) -> u16 {
        let GoalView { bearing, distance, setback } = goal;
        let setback = Mm(setback.0 / robot.scale);
        let nearness = self.setback_edges_mm.map_or(self.goal_class(distance, robot), |edges| class(setback, edges));
        let [front, left, right] = self.gap_classes(gaps, robot).map(|class| GRAY[class]);
        let angle = u8::from(bearing > 0.0) << 1 | u8::from(bearing.abs() > self.ahead_degrees.to_radians());
        let fields = [front, left, right, angle, GRAY[nearness], speed_code(speeds.left), speed_code(speeds.right)];
        fields.into_iter().fold(0, |message, code| message << 2 | u16::from(code))
    }
}

/// The code of the nearest of [`SPEEDS`].
#[inline]
fn speed_code(speed: i8) -> u8 {
    match speed {
        ..=-3 => 0b11,
        -2..=2 => 0b10,
        3..=7 => 0b00,
        8.. => 0b01,
    }
}
