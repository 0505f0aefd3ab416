//! What a calibration had measured when it failed, as CSV.

use super::{bench::Glimpse, proximity, samples::COLUMNS};
use khepera_calibration::Robot;

/// Further than a turn on the spot drifts.
const MIN_SWEEP_DISTANCE_MM: f32 = 3.0;

#[derive(Debug, thiserror::Error)]
#[error("{cause:#}")]
pub struct FailedCalibration {
    cause: anyhow::Error,
    pub model: String,
    /// In the form that `calibrate fit` reads. None unless the robot had left the wall.
    pub samples: Option<String>,
    /// Every reading. None unless the robot had moved.
    pub readings: Option<String>,
}

fn format_samples(sweeps: &[Glimpse], robot: &Robot) -> String {
    let mut table = COLUMNS.join(",") + "\n";
    for (sensor, samples) in proximity::samples(sweeps, robot).iter().enumerate() {
        table.extend(samples.iter().map(|sample| format!("{sensor},{:.2},{}\n", sample.distance.0, sample.reading)));
    }
    table
}

fn format_readings(glimpses: &[Glimpse], robot: &Robot) -> String {
    let has_light = !glimpses[0].light.0.is_empty();
    let mut table = String::from("left_pulses,right_pulses,left_speed,right_speed");
    for kind in ["proximity"].into_iter().chain(has_light.then_some("light")) {
        table.extend((0..robot.sensors.len()).map(|sensor| format!(",{kind}_{sensor}_counts")));
    }
    for Glimpse { pulses: [left, right], speeds, proximity, light, .. } in glimpses {
        table += &format!("\n{left},{right},{},{}", speeds.left, speeds.right);
        table.extend(proximity.0.iter().chain(&*light.0).map(|counts| format!(",{counts}")));
    }
    table + "\n"
}

impl FailedCalibration {
    pub(super) fn new(cause: anyhow::Error, glimpses: &[Glimpse], sweep_count: usize, robot: &Robot) -> Self {
        let sweeps = &glimpses[..sweep_count];
        let has_left_wall = sweeps.iter().any(|glimpse| glimpse.pose.position.length() > MIN_SWEEP_DISTANCE_MM);
        Self {
            cause,
            model: robot.profile.model.clone(),
            samples: has_left_wall.then(|| format_samples(sweeps, robot)),
            readings: (glimpses.len() > 1).then(|| format_readings(glimpses, robot)),
        }
    }
}
