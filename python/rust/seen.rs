//! A briefing and a profile, as Python sees them.

use crate::game::Game;
use khepera::control::Briefing;
use numpy::{PyArray1, PyArray2};
use pyo3::{exceptions::PyValueError, prelude::*, sync::PyOnceLock, types::PyType};
use std::sync::Arc;

/// Refuses the speeds that a broken policy gives, which would otherwise pass for a stop or full speed.
pub fn finite<T: Copy + Into<f64>>(speeds: [T; 2]) -> PyResult<[T; 2]> {
    match speeds.map(Into::into) {
        [left, right] if left.is_finite() && right.is_finite() => Ok(speeds),
        [left, right] => Err(PyValueError::new_err(format!("the speeds are {left} and {right}; give finite numbers"))),
    }
}

/// What the robot knows at one tick. Lengths are in mm, and angles in radians, counter-clockwise.
#[pyclass(frozen, module = "khepera")]
pub struct Seen {
    briefing: Briefing,
    game: Arc<Game>,
}

impl Seen {
    pub fn new(briefing: Briefing, game: &Arc<Game>) -> Self {
        Self { briefing, game: game.clone() }
    }
}

#[pymethods]
impl Seen {
    /// The tick's number. A simulated episode starts at 0.
    #[getter]
    fn tick(&self) -> u64 {
        self.briefing.tick
    }

    /// The time since the run or the simulated episode began.
    #[getter]
    fn seconds(&self) -> f64 {
        self.briefing.seconds
    }

    /// Each sensor's gap from the rim. One that sees nothing gives the end of its range.
    #[getter]
    fn gaps_mm<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        PyArray1::from_slice(py, &self.briefing.gaps_mm.0.map(|gap| gap.0.into()))
    }

    /// The raw proximity readings, from 0 to 1023, or to 4095 on a Khepera III or an e-puck. Higher is nearer.
    #[getter]
    fn proximity<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<i64>> {
        PyArray1::from_slice(py, &self.briefing.proximity.0.map(i64::from))
    }

    /// The raw light readings. Lower is brighter.
    #[getter]
    fn light<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<i64>> {
        PyArray1::from_slice(py, &self.briefing.light.0.map(i64::from))
    }

    /// False if a reply was lost, so that `proximity` or `light` is from an earlier tick.
    #[getter]
    fn fresh(&self) -> bool {
        self.briefing.fresh
    }

    /// Where the robot is by its wheel counters.
    #[getter]
    fn pose<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        static POSE: PyOnceLock<Py<PyType>> = PyOnceLock::new();
        let pose = self.briefing.pose;
        POSE.import(py, "khepera.places", "Pose")?.call1((pose.position.x, pose.position.y, pose.heading))
    }

    /// How far the robot may be from `pose`, unless its wheels slipped or a hand moved it.
    #[getter]
    fn pose_doubt_mm(&self) -> f32 {
        self.briefing.pose_doubt_mm.0
    }

    /// Where the goal seems to be. None while wandering, or while no lamp is known.
    #[getter]
    fn goal<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        static GOAL: PyOnceLock<Py<PyType>> = PyOnceLock::new();
        let Some(goal) = self.briefing.goal else { return Ok(None) };
        let fields = (goal.bearing, goal.distance_mm.0, goal.aim, goal.doubt_mm.0, goal.position.x, goal.position.y);
        GOAL.import(py, "khepera.places", "Goal")?.call1(fields).map(Some)
    }

    /// The measured speeds of the left and the right wheel.
    #[getter]
    fn speeds_mm_s(&self) -> (f32, f32) {
        self.briefing.speeds_mm_s.into()
    }

    /// What the shield did to the last command: "none", "capped", "slowed", "blocked", "stopped", "unwinding", "wound", "edge",
    /// "near-edge" or "unseen-floor".
    #[getter]
    fn restraint(&self) -> &'static str {
        self.briefing.restraint.name()
    }

    /// Who sets the wheels in this tick: "program" (you), "check", "shield", "hand" or "nobody".
    #[getter]
    fn steered_by(&self) -> &'static str {
        self.briefing.steered_by.name()
    }

    /// Why the robot is held still, such as "arrived" or "stopped". None if it is not.
    #[getter]
    fn hold(&self) -> Option<&str> {
        self.briefing.hold.as_deref()
    }

    /// The same tick as `khepera/Goal-v0` observes it.
    #[getter]
    fn observation<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f32>> {
        PyArray1::from_slice(py, &self.game.observation(&self.briefing))
    }

    /// The robot's build.
    #[getter]
    fn body(&self) -> Body {
        Body(self.game.clone())
    }

    fn __repr__(&self) -> String {
        format!("Seen({})", serde_json::to_string(&self.briefing).unwrap_or_default())
    }
}

/// The robot's build and pace, from its profile.
#[pyclass(frozen, module = "khepera")]
pub struct Body(pub Arc<Game>);

#[pymethods]
impl Body {
    /// A row for each sensor: where its gap starts, in mm ahead and to the left, and the way it faces in radians.
    #[getter]
    fn sensors<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let geometry = &self.0.profile.geometry;
        let rows = geometry.sensors.iter().map(|&mount| {
            let start = mount.position() + mount.axis() * geometry.inset(mount);
            vec![start.x.into(), start.y.into(), f64::from(mount.2).to_radians()]
        });
        Ok(PyArray2::from_vec2(py, &rows.collect::<Vec<_>>())?)
    }

    /// The gap up to which every sensor sees.
    #[getter]
    fn range_mm(&self) -> f32 {
        self.0.range_mm
    }

    /// Across the body.
    #[getter]
    fn diameter_mm(&self) -> f32 {
        self.0.profile.geometry.diameter_mm.0
    }

    /// Between the wheels.
    #[getter]
    fn wheelbase_mm(&self) -> f32 {
        self.0.profile.odometry.wheelbase_mm.0
    }

    /// The shield lets neither wheel go faster.
    #[getter]
    fn top_speed_mm_s(&self) -> f32 {
        self.0.top_speed_mm_s
    }

    /// The length of a tick.
    #[getter]
    fn tick_seconds(&self) -> f64 {
        self.0.tick_seconds
    }

    /// The length of `Seen.observation`.
    #[getter]
    fn observation_size(&self) -> usize {
        self.0.observation_size()
    }
}
