//! What goes into the decision path at each tick, and what comes out.

use super::{Choice, Estimate, Freshness, Guidance, Reason, Restraint, Standing, Trouble, Verdict};
use super::{cbmu::PerceptBox, rcs::Vocabulary};
use khepera_calibration::{Pose, Robot};
use khepera_protocol::{Counters, Ground, Light, Phrasebook, Proximity, Report, WheelSpeeds};
use serde::Serialize;

/// One tick's replies. A bad or missing reply is `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Readings {
    pub counters: Option<Counters>,
    pub light: Option<Light>,
    pub speeds: Option<WheelSpeeds>,
    pub proximity: Option<Proximity>,
    pub ground: Ground,
}

impl Readings {
    /// An e-puck's ground reply can be lost on its own, and the robot must not drive on without it.
    pub fn discard_proximity_without_ground(&mut self, codec: &Phrasebook) {
        if codec.fittings.ground_module && self.ground.0.is_empty() {
            self.proximity = None;
        }
    }

    pub fn take_in(&mut self, report: Report) {
        match report {
            Report::Counters(counters) => self.counters = Some(counters),
            Report::Light(light) => self.light = Some(light),
            Report::Speeds(speeds) => self.speeds = Some(speeds),
            Report::Ground(ground) => self.ground = ground,
            Report::Proximity(proximity, ground) if ground.0.is_empty() => self.proximity = Some(proximity),
            Report::Proximity(proximity, ground) => (self.proximity, self.ground) = (Some(proximity), ground),
            Report::Done | Report::Battery(_) | Report::Text(_) => {}
        }
    }
}

/// Who is driving.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Helm {
    #[default]
    Controller,
    Manual(WheelSpeeds),
    Held,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Input {
    /// Counts skipped ticks too, so it is the decision path's only clock.
    pub tick: u64,
    pub helm: Helm,
    pub readings: Readings,
    /// What an outside program asked for within this tick.
    pub answer: Option<WheelSpeeds>,
}

/// What the first two stages gave: all that a policy goes by.
#[derive(Clone, Copy, Debug)]
pub struct Outlook {
    pub estimate: Estimate,
    pub guidance: Guidance,
}

/// What each stage gave.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Decision {
    pub estimate: Estimate,
    pub guidance: Guidance,
    pub choice: Choice,
    pub verdict: Verdict,
}

/// Why the robot cannot or need not drive on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Halt {
    /// Replies are missing.
    Stale,
    Trouble(Trouble),
    Arrived,
    NoLamp,
    NoProgress,
    Lost,
    DeadState,
}

impl Halt {
    /// `stops` is whether the shield stops the wheels for trouble.
    #[inline]
    pub(super) fn of(estimate: &Estimate, standing: Standing, stops: bool) -> Option<Self> {
        match (estimate.trouble, standing) {
            (Some(trouble), _) if stops => Some(Self::Trouble(trouble)),
            _ if estimate.freshness == Freshness::Stale => Some(Self::Stale),
            (_, Standing::Arrived) => Some(Self::Arrived),
            (_, Standing::NoLamp) => Some(Self::NoLamp),
            (_, Standing::NoProgress) => Some(Self::NoProgress),
            (_, Standing::Lost) => Some(Self::Lost),
            _ => None,
        }
    }

    /// That of the hold that follows.
    pub fn name(self) -> &'static str {
        match self {
            Self::Stale => "silence",
            Self::Trouble(Trouble::Blind) => "blind",
            Self::Trouble(Trouble::Stuck(_)) => "sensor",
            Self::Trouble(Trouble::Edge) => "edge",
            Self::Trouble(Trouble::Stalled) => "stalled",
            Self::Trouble(Trouble::Slipping) => "slipping",
            Self::Trouble(Trouble::Miswired(_)) => "miswired",
            Self::Arrived => "arrived",
            Self::NoLamp => "no-lamp",
            Self::NoProgress => "no-progress",
            Self::Lost => "lost",
            Self::DeadState => "dead-state",
        }
    }
}

impl Decision {
    /// What goes to the wheels.
    pub fn speeds(&self) -> WheelSpeeds {
        self.verdict.speeds
    }

    pub fn pose(&self) -> Pose {
        self.estimate.odometry.pose
    }

    /// The bumper blocked the motion that was asked for.
    pub fn tripped(&self) -> bool {
        self.verdict.restraint == Restraint::Blocked
    }

    #[inline]
    pub fn halt(&self) -> Option<Halt> {
        Halt::of(&self.estimate, self.guidance.standing, self.verdict.restraint == Restraint::Stopped)
            .or(self.choice.dead_end.then_some(Halt::DeadState))
    }

    /// The policy's reason, unless the shield took the wheels from it.
    pub fn reason(&self) -> Reason {
        match (self.verdict.restraint, self.estimate.trouble) {
            (Restraint::Unwinding, _) => Reason::Unwinding,
            (Restraint::Edge, _) | (Restraint::Stopped, Some(Trouble::Edge)) => Reason::Edge,
            (Restraint::Stopped, Some(Trouble::Stalled)) => Reason::Stalled,
            (Restraint::Stopped, Some(Trouble::Blind) | None) => Reason::Blind,
            (Restraint::Stopped, _) => Reason::Trouble,
            _ => self.choice.reason,
        }
    }

    /// What the sensors surely see, in the odometry frame.
    pub fn obstacle_points(&self, robot: &Robot) -> impl Iterator<Item = glam::Vec2> {
        let points = robot.obstacle_points(self.estimate.gaps);
        points.filter(|_| self.estimate.floors_learned).map(|point| self.pose().to_world(point))
    }

    /// What the controller saw, in plain words, if it was the controller that decided.
    pub fn explain_input(&self, vocabulary: Vocabulary) -> Option<String> {
        let codified = self.choice.codified;
        match self.reason() {
            Reason::Rule(_) | Reason::NoRule => Some(vocabulary.environment(codified)),
            Reason::Units(_) | Reason::DeadState => Some(PerceptBox::from_index(codified.into()).in_words()),
            _ => None,
        }
    }
}
