//! Light: back away from the lamp, with one turn on the way to compare the sensors.

use super::{
    Calibrated,
    bench::{Bench, Glimpse},
};
use crate::daemon::Platform;
use crate::plot::{Block, Chart, Page, Series, Style};
use anyhow::{Result, ensure};
use glam::Vec2;
use khepera_calibration::fit::{FitError, Sample, fit_lamp, median};
use khepera_calibration::{LightTransform, Mm, Profile, Robot, SensorSet, Sighting};
use khepera_protocol::PerSensor;
use std::f32::consts::TAU;

/// Far enough from the lamp that no sensor saturates.
const TURN_AT_MM: f32 = 125.0;
const FURTHEST_MM: f32 = 650.0;
/// In counts of ten bits: at the turn, and anywhere.
const FAINTEST: f32 = 30.0;
const FAINTEST_SAMPLE: f32 = 20.0;

pub async fn measure<P: Platform>(bench: &mut Bench<'_, P>) -> Result<()> {
    let robot = bench.robot;
    ensure!(bench.retreat_to(robot.scale * TURN_AT_MM).await?, "something is behind the robot; {}", bench.clear(700.0));
    bench.turn_to(TAU).await?;
    bench.turn_to(0.0).await?;
    bench.analyze(|glimpses| compare_sensors(glimpses, &robot.profile)).await?;
    // A shorter way still calibrates the distances that matter most.
    bench.retreat_to(robot.scale * FURTHEST_MM).await.map(drop)
}

fn lamp_position(profile: &Profile) -> Vec2 {
    Vec2::X * profile.light.arrival_radius_mm.0
}

/// The profile's light transform, with each sensor's room reading and gain from the turn.
fn compare_sensors(glimpses: &[Glimpse], profile: &Profile) -> Result<LightTransform> {
    let views = |sensor: usize| {
        let axis = profile.geometry.sensors[sensor].axis();
        let scale = profile.geometry.scale();
        // A robot with ground sensors also turns where it starts and ends.
        let is_at_turn =
            move |glimpse: &Glimpse| (glimpse.pose.position.length() / scale - TURN_AT_MM).abs() < TURN_AT_MM / 2.0;
        let turning =
            glimpses.iter().filter(move |glimpse| glimpse.speeds.left != glimpse.speeds.right && is_at_turn(glimpse));
        turning.map(move |glimpse| {
            (glimpse.pose.to_local(lamp_position(profile)).normalize().dot(axis), f32::from(glimpse.light.0[sensor]))
        })
    };
    let count = profile.geometry.sensors.len();
    let room = PerSensor::from_fn(count, |sensor| {
        median(views(sensor).filter(|&(cos, _)| cos < -0.5).map(|(_, reading)| reading))
    });
    let peaks = PerSensor::from_fn(count, |sensor| {
        median(views(sensor).filter(|&(cos, _)| cos > 0.85).map(|(cos, reading)| (room[sensor] - reading) / cos))
    });
    let usual = median(peaks.iter().copied());
    ensure!(
        usual >= FAINTEST * profile.fineness(),
        "no lamp is in front of the robot; switch it on, face the robot towards it, and start again"
    );
    if let Some(sensor) = peaks.iter().position(|&peak| peak < usual / 4.0) {
        return Err(FitError::Dead { sensor: format!("light sensor {sensor}") }.into());
    }
    let mean = peaks.iter().sum::<f32>() / count as f32;
    Ok(LightTransform {
        room,
        gains: peaks.map(|peak| (peak / mean * 1000.0).round() / 1000.0),
        ..profile.light.clone()
    })
}

pub fn fit(glimpses: &[Glimpse], robot: &Robot) -> Result<Calibrated> {
    let profile = &*robot.profile;
    let mut light = compare_sensors(glimpses, profile)?;
    let sample = |glimpse: &Glimpse| {
        let reading = Sighting::fit(&robot.sensors, &light.signals(&glimpse.light), SensorSet::default()).beam.length();
        let distance = Mm(glimpse.pose.position.distance(lamp_position(profile)));
        (reading >= FAINTEST_SAMPLE * profile.fineness()).then_some(Sample { distance, reading })
    };
    let samples: Vec<Sample> = glimpses.iter().filter_map(sample).collect();
    let room = light.mean_room();
    let (curve, error) = fit_lamp(room, &samples, profile.fineness())?;
    light.curve = curve;
    let dots = samples.iter().map(|sample| [sample.distance.0, room - sample.reading]);
    let series = vec![
        Series::line("samples", 0, dots).styled(Style::Dots),
        Series::line("fit", 1, light.curve.knots().to_vec()),
    ];
    let blocks = vec![
        Block::Text(format!(
            "The room reads {room:.0} and \"arrived\" reads {:.0}. The useful range is {} to {}, with a median error of {error}.",
            light.curve.reading(light.arrival_radius_mm),
            light.curve.nearest().0,
            light.curve.furthest().0,
        )),
        Block::table(
            ["sensor", "room", "gain"],
            (0..robot.sensors.len())
                .map(|sensor| [sensor.to_string(), light.room[sensor].to_string(), light.gains[sensor].to_string()]),
        ),
        Block::figure(
            "light",
            Chart::new(["distance from the centre (mm)", "reading"], series).to_svg()?,
            "The average sensor, facing the lamp.",
        ),
    ];
    Calibrated::checked(Profile { light, ..profile.clone() }, Page { title: "Light calibration".into(), blocks })
}
