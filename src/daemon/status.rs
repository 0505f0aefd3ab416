//! What `status` answers. Scripts read these names.

use super::{Audience, Hold, Progress, Telemetry, program::Punctuality, saver::SaveStatus};
use crate::control::{ControllerFile, Faulty, Goal, LampFix, Readings, Target};
use crate::link::{Address, LinkCounters};
use crate::record::{LogHealth, Timing};
use khepera_calibration::{Gaps, Mm, Pose};
use khepera_protocol::{Battery, Baud, WheelSpeeds};
use serde::Serialize;
use std::{path::PathBuf, sync::Arc, time::Duration};

/// What does not change during a run.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    pub port: Address,
    pub robot: &'static str,
    pub baud: Baud,
    pub realtime: bool,
    pub log: Option<(PathBuf, Arc<LogHealth>)>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Running {
    pub name: String,
    /// An outside program has none.
    pub hash: Option<String>,
}

impl From<&ControllerFile> for Running {
    fn from(file: &ControllerFile) -> Self {
        Self { name: file.name.clone(), hash: (!file.is_external()).then(|| file.hash()) }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct LogStatus {
    pub path: String,
    pub lost: u64,
    pub error: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct BatteryStatus {
    #[serde(flatten)]
    pub reading: Battery,
    pub shown: String,
    pub low: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct RouteStatus {
    pub goals: usize,
    /// The number of the goal that is pursued, from 1.
    pub next: usize,
    #[serde(rename = "loop")]
    pub is_patrol: bool,
    /// In the whole run.
    pub waypoints: u32,
}

#[derive(Clone, Debug, Serialize)]
pub struct Status {
    pub state: &'static str,
    pub hold: Option<&'static str>,
    /// Every hold in force, oldest first. `hold` is the one that `cause` and `cure` describe.
    pub holds: Vec<&'static str>,
    pub cause: Option<String>,
    pub cure: Option<String>,
    pub wheels: &'static str,
    /// There while the robot may be moving although it should not.
    pub warning: Option<&'static str>,
    /// Since the last proximity reading.
    pub silent_seconds: f64,
    pub controller: Running,
    pub learning: bool,
    pub program: Option<Punctuality>,
    pub goal: Goal,
    /// There if it has several goals.
    pub route: Option<RouteStatus>,
    pub goal_fix: Option<Target>,
    pub lamp: Option<LampFix>,
    pub pose: Pose,
    pub pose_doubt_mm: Mm,
    /// The numbers of those that are not believed.
    pub faulty_sensors: Faulty,
    pub readings: Readings,
    pub gaps_mm: Gaps,
    /// What the controller saw and what decided, in plain words.
    pub input: Option<String>,
    pub decision: String,
    pub command: WheelSpeeds,
    pub blocked: bool,
    /// What the policy asked for, and what the shield did about it.
    pub wanted: WheelSpeeds,
    pub restraint: &'static str,
    pub seconds: f64,
    pub path_mm: f32,
    pub bumper_trips: u32,
    pub tick_ms: f64,
    pub ticks: u64,
    pub overruns: u64,
    pub timing: Timing,
    pub realtime: bool,
    pub robot: &'static str,
    /// There if the robot reports it.
    pub battery: Option<BatteryStatus>,
    pub port: String,
    pub baud: Baud,
    pub link: LinkCounters,
    pub link_errors: u64,
    pub log: Option<LogStatus>,
    pub save: Option<SaveStatus>,
    pub telemetry_dropped: u64,
    pub pid: u32,
}

impl Status {
    pub(super) fn new(
        facts: &Facts,
        tick: Duration,
        controller: Running,
        telemetry: &Telemetry,
        save: Option<SaveStatus>,
        audience: Audience,
    ) -> Self {
        let Progress {
            time,
            state,
            wheels,
            heard,
            record,
            leg,
            vocabulary,
            goal,
            learning,
            ticks,
            overruns,
            bumper_trips,
            link,
            program,
            battery,
            ..
        } = telemetry.progress;
        let (goals, is_patrol) = (telemetry.route.goals().len(), telemetry.route.is_patrol());
        let hold = state.shown_hold();
        let (decision, has_port) = (record.decision, !state.is_disconnected);
        Self {
            state: state.name(),
            hold: hold.map(Hold::name),
            holds: state.holds.iter().map(Hold::name).collect(),
            cause: hold.map(Hold::cause),
            cure: telemetry.progress.cure(audience),
            wheels: wheels.name(),
            warning: wheels.warning(),
            silent_seconds: time.saturating_sub(heard).as_secs_f64(),
            controller,
            learning,
            program,
            goal,
            route: (goals > 1).then_some(RouteStatus {
                goals,
                next: leg + 1,
                is_patrol,
                waypoints: decision.guidance.waypoints,
            }),
            goal_fix: decision.guidance.target,
            lamp: decision.estimate.lamp,
            pose: decision.pose(),
            pose_doubt_mm: decision.estimate.odometry.doubt,
            faulty_sensors: decision.estimate.faulty,
            readings: record.input.readings,
            gaps_mm: decision.estimate.gaps,
            input: decision.explain_input(vocabulary).filter(|_| has_port),
            decision: if has_port {
                decision.reason().explain(record.winner, vocabulary)
            } else {
                "None, as the port is closed".into()
            },
            command: decision.speeds(),
            blocked: decision.tripped(),
            wanted: decision.choice.speeds,
            restraint: decision.verdict.restraint.name(),
            seconds: time.as_secs_f64(),
            path_mm: decision.estimate.odometry.path.0,
            bumper_trips,
            tick_ms: tick.as_secs_f64() * 1000.0,
            ticks,
            overruns,
            timing: record.timing,
            realtime: facts.realtime,
            port: facts.port.to_string(),
            robot: facts.robot,
            battery: battery.map(|reading| BatteryStatus {
                reading,
                shown: reading.to_string(),
                low: reading.is_low(),
            }),
            baud: facts.baud,
            link,
            link_errors: link.errors(),
            log: facts.log.as_ref().map(|(path, health)| LogStatus {
                path: path.display().to_string(),
                lost: health.lost(),
                error: health.error(),
            }),
            save,
            telemetry_dropped: telemetry.dropped(),
            pid: std::process::id(),
        }
    }
}
