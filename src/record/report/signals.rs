//! A run's sensors, wheels and timing over time.

use crate::plot::{Block, Chart, GREY, Series, Shade, Style};
use crate::record::{TickRecord, thinning::Timeline};
use anyhow::Result;
use khepera_calibration::{Robot, Zone};
use khepera_protocol::{MOST_SENSORS, PerSensor};
use std::ops::Range;

pub struct Signals {
    proximity: Timeline<MOST_SENSORS>,
    light: Timeline<MOST_SENSORS>,
    gaps: Timeline<4>,
    /// Asked for, and then measured.
    speeds: Timeline<4>,
    timing: Timeline<3>,
}

fn lines<const N: usize>(timeline: &Timeline<N>, names: &[impl AsRef<str>]) -> Vec<Series> {
    names.iter().enumerate().map(|(i, name)| Series::line(name.as_ref(), i, timeline.points(i))).collect()
}

impl Signals {
    pub fn new() -> Self {
        Self {
            proximity: Timeline::new(),
            light: Timeline::new(),
            gaps: Timeline::new(),
            speeds: Timeline::new(),
            timing: Timeline::new(),
        }
    }

    pub fn tick(&mut self, TickRecord { time, input, decision, timing, .. }: &TickRecord, robot: &Robot) {
        let (seconds, readings) = (time.as_secs_f32(), input.readings);
        let counts = |readings: Option<PerSensor<u16>>| {
            std::array::from_fn(|i| readings.and_then(|readings| readings.get(i).copied()).map_or(f32::NAN, f32::from))
        };
        let [front, left, right] = robot.sides();
        let nearest = |sensors| decision.estimate.gaps.of(sensors).fold(f32::NAN, |nearest, gap| gap.0.min(nearest));
        self.proximity.add(seconds, counts(readings.proximity.map(|proximity| proximity.0)));
        self.light.add(seconds, counts(readings.light.map(|light| light.0)));
        self.gaps.add(seconds, [front, left, right, robot.zone(Zone::Rear)].map(nearest));
        let measured = readings.speeds.map_or([f32::NAN; 2], |speeds| [speeds.left.into(), speeds.right.into()]);
        let speeds = [decision.speeds().left.into(), decision.speeds().right.into(), measured[0], measured[1]];
        self.speeds.add(seconds, speeds.map(|units| units * robot.profile.odometry.unit_speed()));
        self.timing.add(seconds, [timing.late_us, timing.command_us, timing.busy_us].map(|us| us as f32 / 1000.0));
    }

    pub fn blocks(&self, robot: &Robot, shades: &[(Shade, Range<f32>)], tick_ms: f64) -> Result<[Block; 8]> {
        let figure = |name, unit, series, caption: &str| {
            let chart = Chart { labels: ["time (s)", unit], series, shades: shades.into() };
            anyhow::Ok(Block::figure(name, chart.to_svg()?, caption))
        };
        let sensors: Vec<String> = robot.sensors.iter().map(|sensor| sensor.name.to_string()).collect();
        let wheel = |wheel: usize| {
            let asked = Series::line("asked for", GREY, self.speeds.points(wheel)).styled(Style::Faint);
            vec![asked, Series::line("measured", 0, self.speeds.points(2 + wheel)).styled(Style::Path)]
        };
        let (gaps, timing) = (
            lines(&self.gaps, &["front", "left", "right", "rear"]),
            lines(&self.timing, &["late start", "command sent", "line free"]),
        );
        Ok([
            Block::Heading("Sensors".into()),
            figure("gaps", "gap (mm)", gaps, "Calibrated gaps from the rim. The top of the range means nothing seen.")?,
            figure(
                "proximity",
                "proximity (counts)",
                lines(&self.proximity, &sensors),
                "Raw proximity; higher is nearer.",
            )?,
            figure("light", "light (counts)", lines(&self.light, &sensors), "Raw ambient light; lower is brighter.")?,
            Block::Heading("Wheels and timing".into()),
            figure("left-wheel", "speed (mm/s)", wheel(0), "The left wheel.")?,
            figure("right-wheel", "speed (mm/s)", wheel(1), "The right wheel.")?,
            figure("timing", "time in the tick (ms)", timing, &format!("Timing within each tick of {tick_ms} ms."))?,
        ])
    }
}
