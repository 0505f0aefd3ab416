//! Odometry: pivot on each wheel beside a wall. The wall's pattern in the sensors repeats after
//! exactly one turn, which gives each wheel's pulses for a circle of the wheelbase's radius.

use super::{
    Calibrated,
    bench::{Bench, Glimpse},
};
use crate::daemon::Platform;
use crate::plot::{Block, Chart, Page, Series};
use anyhow::{Context, Result, ensure};
use khepera_calibration::{Mm, Odometry, Profile, Zone, fit::median};
use khepera_protocol::{PerSensor, WheelSpeeds};
use std::f32::consts::TAU;

/// The pivots' nearest approach to the wall.
const CLEARANCE_MM: f32 = 10.0;
const TURNS: f32 = 3.0;
const PIVOT_SPEED: i8 = 10;
/// The true period is within this share of the profile's.
const SEARCH: f32 = 0.08;

fn pivot(wheel: usize, speed: i8) -> WheelSpeeds {
    if wheel == 0 { WheelSpeeds::new(speed, 0) } else { WheelSpeeds::new(0, speed) }
}

/// How far a pivot on the other wheel has come.
fn lead(glimpse: &Glimpse, wheel: usize) -> f32 {
    (glimpse.pulses[wheel] - glimpse.pulses[1 - wheel]) as f32
}

fn usual_period(odometry: &Odometry) -> f32 {
    TAU / odometry.motion(-0.5, 0.5).1
}

pub async fn check_wall<P: Platform>(bench: &mut Bench<'_, P>) -> Result<()> {
    let (profile, first) = (&bench.robot.profile, bench.latest().await?);
    let sees_wall = bench
        .robot
        .zone(Zone::Front)
        .iter()
        .any(|i| profile.proximity.sensor(i).gap(first.proximity.0[i]) < profile.thresholds.rcs_edges_mm[0]);
    ensure!(sees_wall, "no wall is in front; set the robot against a white wall, facing it");
    Ok(())
}

/// Begins by reversing to its place: from the wall, or back from where the proximity sweeps ended.
pub async fn measure<P: Platform>(bench: &mut Bench<'_, P>) -> Result<()> {
    let odometry = bench.robot.profile.odometry;
    let travel = |lead: f32| odometry.motion(lead, 0.0).0;
    let distance = odometry.wheelbase_mm.0 / 2.0 + CLEARANCE_MM * bench.robot.scale;
    ensure!(bench.retreat_to(distance).await?, "something is behind the robot; {}", bench.clear(200.0));
    for wheel in 0..2 {
        let start = lead(&bench.step(WheelSpeeds::ZERO).await?, wheel);
        let nearly = start + (TURNS - 0.1) * usual_period(&odometry);
        let onwards = |now: &Glimpse| (lead(now, wheel) < nearly).then_some(pivot(wheel, PIVOT_SPEED));
        bench.drive(travel(nearly - start), onwards).await?;
        // On to whole turns, or the second pivot would swing into the wall.
        let whole = start + TURNS * bench.analyze(|glimpses| Period::find(glimpses, wheel, &odometry)).await?.pulses;
        let direction = (whole - nearly).signum();
        bench
            .drive(travel(whole - nearly), |now| {
                let seconds_left = direction * (whole - lead(now, wheel)) / odometry.pulse_rate;
                let speed = direction * (seconds_left / 0.3).clamp(1.0, 8.0);
                (seconds_left > 0.05).then_some(pivot(wheel, speed as i8))
            })
            .await?;
    }
    Ok(())
}

struct Period {
    pulses: f32,
    /// The share by which the first and second turns' periods differ.
    error: f32,
    /// The mean difference in counts between turns, against the period tried.
    mismatch: Vec<[f32; 2]>,
}

impl Period {
    fn find(glimpses: &[Glimpse], wheel: usize, odometry: &Odometry) -> Result<Self> {
        let forwards = |glimpse: &&Glimpse| {
            let speeds = [glimpse.speeds.left, glimpse.speeds.right];
            speeds[wheel] > 0 && speeds[1 - wheel] == 0
        };
        let mut trace: Vec<(f32, PerSensor<f32>)> = glimpses
            .iter()
            .filter(forwards)
            .map(|glimpse| (lead(glimpse, wheel), glimpse.proximity.0.map(f32::from)))
            .collect();
        trace.sort_by(|a, b| a.0.total_cmp(&b.0));
        let scan = |turns: f32| {
            let periods = (-400..=400).map(|step| usual_period(odometry) * (1.0 + SEARCH * step as f32 / 400.0));
            periods.map(|period| [period, mismatch(&trace, turns * period)]).collect::<Vec<_>>()
        };
        let best = |scan: &[[f32; 2]]| scan.iter().copied().min_by(|a, b| a[1].total_cmp(&b[1]));
        let mismatch = scan(2.0);
        let repeats = |&[_, least]: &[f32; 2]| least < 0.7 * median(mismatch.iter().map(|point| point[1]));
        let [pulses, _] = best(&mismatch).filter(repeats).context("the wall did not come round again; check that the wheels do not slip and the wall is white, and start again")?;
        let error = best(&scan(1.0)).map_or(0.0, |[single, _]| 2.0 * (single / pulses - 1.0).abs());
        Ok(Self { pulses, error, mismatch })
    }
}

/// The mean difference between the trace and itself `shift` pulses later.
fn mismatch(trace: &[(f32, PerSensor<f32>)], shift: f32) -> f32 {
    let differences = trace.iter().filter_map(|&(at, readings)| {
        let next = trace.partition_point(|&(later, _)| later <= at + shift);
        let ((from, before), (to, after)) = (trace[next - 1], *trace.get(next)?);
        let share = (at + shift - from) / (to - from);
        let difference = |i: usize| (before[i] + (after[i] - before[i]) * share - readings[i]).abs();
        Some((0..readings.len()).map(difference).sum::<f32>() / readings.len() as f32)
    });
    let (sum, count) = differences.fold((0.0, 0.0), |(sum, count), difference| (sum + difference, count + 1.0));
    sum / count
}

/// Turning cannot show the wheels' mean size, so that stays as the profile has it.
pub fn fit(glimpses: &[Glimpse], profile: &Profile) -> Result<Calibrated> {
    let [left, right] = [Period::find(glimpses, 0, &profile.odometry)?, Period::find(glimpses, 1, &profile.odometry)?];
    let circle = 2.0 * profile.odometry.motion(1.0, 1.0).0 / (1.0 / left.pulses + 1.0 / right.pulses);
    let odometry = Odometry {
        wheelbase_mm: Mm(circle / TAU),
        left_mm_per_pulse: circle / left.pulses,
        right_mm_per_pulse: circle / right.pulses,
        ..profile.odometry
    };
    let summary = format!(
        "The wheelbase is {:.2} mm, and the left wheel is {:+.2}% against the right. Successive turns agree within {:.2}%.",
        odometry.wheelbase_mm.0,
        100.0 * (right.pulses / left.pulses - 1.0),
        100.0 * left.error.max(right.error),
    );
    let series = vec![Series::line("left wheel", 0, left.mismatch), Series::line("right wheel", 1, right.mismatch)];
    let chart = Chart::new(["pulses in a turn", "mismatch (counts)"], series);
    let blocks = vec![
        Block::Text(summary),
        Block::figure("odometry", chart.to_svg()?, "The sensors' pattern matches itself best after exactly one turn."),
    ];
    Calibrated::checked(Profile { odometry, ..profile.clone() }, Page { title: "Odometry calibration".into(), blocks })
}
