//! Proximity: leave a wall in steps, and at each show it to every sensor in turn.

use super::Samples;
use super::bench::{Bench, Glimpse};
use crate::daemon::Platform;
use anyhow::{Result, ensure};
use glam::Vec2;
use khepera_calibration::fit::{FitError, LEAST_CONTRAST, Sample};
use khepera_calibration::{Mm, Pose, Robot, Zone, wrap_angle};
use std::f32::consts::PI;

const STOPS_MM: [f32; 20] = [
    2.0, 4.0, 6.0, 8.0, 10.0, 12.0, 14.0, 16.0, 18.0, 20.0, 22.0, 24.0, 26.0, 28.5, 31.0, 34.0, 38.0, 45.0, 60.0, 80.0,
];
/// A sensor within this many radians of square to the wall gives a sample.
const SQUARE: f32 = 0.2;

/// The sweeps end facing away from the wall, so that the front sensors watch each move, and they
/// alternate, so that the cable is not wound and timing errors cancel.
pub async fn measure<P: Platform>(bench: &mut Bench<'_, P>) -> Result<()> {
    let mut end = PI + SQUARE / 3.0;
    bench.turn_to(end).await?;
    end = -end;
    bench.turn_to(end).await?;
    let robot = bench.robot;
    bench.analyze(|glimpses| check_wall(glimpses, robot)).await?;
    for mm in STOPS_MM {
        ensure!(
            bench.drive_to(mm * bench.robot.scale, 1).await?,
            "something is in the robot's way; {}",
            bench.clear(200.0)
        );
        end = -end;
        bench.turn_to(end).await?;
    }
    Ok(())
}

/// A sensor's lowest and highest readings, passing over those that may have lost a digit.
fn span(glimpses: &[Glimpse], sensor: usize) -> (f32, f32) {
    let mut readings: Vec<u16> = glimpses.iter().map(|glimpse| glimpse.proximity.0[sensor]).collect();
    readings.sort_unstable();
    (readings[readings.len() / 10].into(), readings[readings.len() - 1].into())
}

/// Judges a whole turn at the wall.
fn check_wall(glimpses: &[Glimpse], robot: &Robot) -> Result<()> {
    let spans: Vec<(f32, f32)> = (0..robot.sensors.len()).map(|sensor| span(glimpses, sensor)).collect();
    let blind: Vec<usize> = (0..spans.len())
        .filter(|&sensor| spans[sensor].1 - spans[sensor].0 < LEAST_CONTRAST * robot.profile.fineness())
        .collect();
    let faced = |sensor: usize| {
        glimpses
            .iter()
            .take(2)
            .any(|first| f32::from(first.proximity.0[sensor]) > spans[sensor].0.midpoint(spans[sensor].1))
    };
    ensure!(blind.len() <= spans.len() / 2, "no wall is in sight; set the robot against a white wall, facing it");
    if let Some(sensor) = blind.first() {
        return Err(FitError::Dead { sensor: format!("sensor {sensor}") }.into());
    }
    ensure!(
        robot.zone(Zone::Front).iter().any(faced),
        "the wall was not in front; set the robot against it, facing it squarely"
    );
    Ok(())
}

/// Where the wall seems to be while turning left (`sense` 1) or right (-1). Nobody sets a robot down
/// exactly square, and readings lag behind the turn. Each sensor's response is lopsided, but its
/// mirror image's is so the other way.
fn wall_direction(glimpses: &[Glimpse], robot: &Robot, sense: f32) -> f32 {
    let (profile, mirrored) = (&robot.profile, (robot.ahead() | robot.abeam()).iter());
    let centres = mirrored.clone().map(|sensor| {
        let floor = span(glimpses, sensor).0 + LEAST_CONTRAST * profile.fineness() / 2.0;
        let (moment, mass) = glimpses.windows(2).fold((0.0, f32::EPSILON), |(moment, mass), pair| {
            let angle = wrap_angle(pair[1].rotation + profile.geometry.sensors[sensor].heading());
            let signal =
                if angle.abs() < 2.0 { (f32::from(pair[1].proximity.0[sensor]) - floor).max(0.0) } else { 0.0 };
            let weight = signal * (sense * (pair[1].rotation - pair[0].rotation)).max(0.0);
            (moment + weight * angle, mass + weight)
        });
        moment / mass
    });
    centres.sum::<f32>() / mirrored.count() as f32
}

pub fn samples(glimpses: &[Glimpse], robot: &Robot) -> Samples {
    let geometry = robot.profile.geometry;
    let [leftwards, rightwards] = [1.0, -1.0].map(|sense| wall_direction(glimpses, robot, sense));
    let wall = leftwards.midpoint(rightwards);
    let normal = Vec2::from_angle(wall);
    // Where the robot faced when the sensors were read.
    let heading = |glimpse: &Glimpse| {
        let sense = f32::from((glimpse.speeds.right - glimpse.speeds.left).signum());
        glimpse.rotation - sense * (leftwards - wall)
    };
    let of_sensor = |sensor: usize| {
        let mount = geometry.sensors[sensor];
        let sample = |glimpse: &Glimpse| {
            let pose = Pose { heading: heading(glimpse), ..glimpse.pose };
            let gap = geometry.radius() - pose.to_world(mount.position()).dot(normal) - geometry.inset(mount);
            let askew = wrap_angle(pose.heading + mount.heading() - wall);
            let distance = Mm(gap.max(0.0) / libm::cosf(askew));
            (askew.abs() < SQUARE).then_some(Sample { distance, reading: glimpse.proximity.0[sensor].into() })
        };
        glimpses.iter().filter_map(sample).collect()
    };
    (0..robot.sensors.len()).map(of_sensor).collect()
}
