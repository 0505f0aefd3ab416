//! What a viewer is shown of the ticks that have passed, however late it comes.

use super::{Chronicle, Progress, Recent};
use crate::control::{Decision, Goal, Helm, Reason, rcs::Rule, rcs::Vocabulary};
use crate::record::{Event, EventKind, Lesson, TickRecord};
use glam::Vec2;
use khepera_calibration::{Mm, Robot};
use khepera_protocol::WheelSpeeds;
use std::time::Duration;

const POINTS_KEPT: usize = 4000;
const POINT_SPACING_MM: f32 = 3.0;
/// A point is compared with this many of the obstacles that were sensed last.
const OBSTACLES_COMPARED: usize = 64;
const SAMPLES_KEPT: usize = 1000;
const DECISIONS_KEPT: usize = 6;
const LESSONS_KEPT: usize = 2000;
const NEARER_MM: f32 = 10.0;

/// One tick's wheel speeds.
pub struct Sample {
    pub tick: u64,
    pub wanted: WheelSpeeds,
    pub acknowledged: Option<WheelSpeeds>,
    pub measured: Option<WheelSpeeds>,
}

/// A decision that had another reason than the one before.
pub struct Decided {
    pub time: Duration,
    pub decision: Decision,
    pub winner: Option<Rule>,
    pub vocabulary: Vocabulary,
}

/// The nearest that the controller has come to a point, and the ticks that it has driven since.
#[derive(Clone, Copy)]
pub struct Nearest {
    goal: Goal,
    distance: Mm,
    pub ticks_since: u32,
}

pub struct History {
    robot: Robot,
    ticks: u64,
    pub trail: Recent<Vec2>,
    pub obstacles: Recent<Vec2>,
    pub samples: Recent<Sample>,
    pub decisions: Recent<Decided>,
    pub episodes: Recent<Lesson>,
    pub failures: Recent<Duration>,
    pub nearest: Option<Nearest>,
    pub events: Chronicle,
}

fn push_unless_near(points: &mut Recent<Vec2>, point: Vec2, compared: usize) {
    if points.iter().rev().take(compared).all(|known| known.distance(point) > POINT_SPACING_MM) {
        points.push(point.round());
    }
}

impl History {
    pub(super) fn new(robot: Robot) -> Self {
        Self {
            robot,
            ticks: 0,
            trail: Recent::new(POINTS_KEPT),
            obstacles: Recent::new(POINTS_KEPT),
            samples: Recent::new(SAMPLES_KEPT),
            decisions: Recent::new(DECISIONS_KEPT),
            episodes: Recent::new(LESSONS_KEPT),
            failures: Recent::new(LESSONS_KEPT),
            nearest: None,
            events: Chronicle::default(),
        }
    }

    pub(super) fn add_event(&mut self, event: &Event) {
        self.events.add(event);
        if event.kind == EventKind::Failure {
            self.failures.push(event.time);
        }
    }

    pub(super) fn add_progress(&mut self, progress: &Progress) {
        // The loop also reports when it has skipped a tick, or has no port.
        if std::mem::replace(&mut self.ticks, progress.ticks) == progress.ticks {
            return;
        }
        let TickRecord { time, input, decision, winner, acknowledged, .. } = progress.record;
        push_unless_near(&mut self.trail, decision.pose().position, 1);
        for point in decision.obstacle_points(&self.robot).filter(|_| input.readings.proximity.is_some()) {
            push_unless_near(&mut self.obstacles, point, OBSTACLES_COMPARED);
        }
        self.samples.push(Sample {
            tick: input.tick,
            wanted: decision.choice.speeds,
            acknowledged: acknowledged.then(|| decision.speeds()),
            measured: input.readings.speeds,
        });
        if let Some(lesson) = progress.lesson.filter(|lesson| self.episodes.iter().next_back() != Some(lesson)) {
            self.episodes.push(lesson);
        }
        if input.helm == Helm::Held {
            self.nearest.take_if(|nearest| nearest.goal != progress.goal);
            return;
        }
        self.nearest = self.nearest_after(progress.goal, &decision);
        if self.decisions.iter().next_back().is_none_or(|last| last.decision.reason() != decision.reason()) {
            self.decisions.push(Decided { time, decision, winner, vocabulary: progress.vocabulary });
        }
    }

    /// A lamp's distance is too doubtful for this.
    fn nearest_after(&self, goal: Goal, decision: &Decision) -> Option<Nearest> {
        let is_pursued = !matches!(decision.reason(), Reason::Manual | Reason::Arrived | Reason::Leaving);
        let distance = decision.guidance.target.filter(|_| is_pursued && matches!(goal, Goal::Point(_)))?.distance;
        Some(match self.nearest {
            Some(nearest) if nearest.goal == goal && distance.0 > nearest.distance.0 - NEARER_MM => {
                Nearest { ticks_since: nearest.ticks_since + 1, ..nearest }
            }
            _ => Nearest { goal, distance, ticks_since: 0 },
        })
    }
}
