//! A tick as a ROS 2 message. The structs have the fields of schemas/Tick.msg, in its order.

use super::{Format, TickRecord, Timing, messages::decode};
use crate::control::{
    Choice, Decision, Estimate, Evidence, Faulty, Freshness, Guidance, Helm, Input, LampFix, Miswiring,
};
use crate::control::{Readings, Reason, Restraint, Standing, Target, Trouble, Verdict};
use crate::control::{cbmu::Constraint, rcs::Condition, rcs::Message, rcs::Rule};
use anyhow::{Context, Result};
use khepera_calibration::{Gaps, Mm, Pose, Reckoning, SensorName, SensorSet, Zone};
use khepera_protocol::{Counters, Ground, Light, PerSensor, Proximity, WheelSpeeds};
use serde::{Deserialize, Serialize};
use std::time::Duration;

const FRESHNESS: [Freshness; 3] = [Freshness::Fresh, Freshness::OneMissed, Freshness::Stale];
const EVIDENCE: [Evidence; 5] =
    [Evidence::Lacking, Evidence::AwaitsTurn, Evidence::AwaitsRest, Evidence::AwaitsSwing, Evidence::Complete];

const FAILURES: [Option<Constraint>; 3] = [None, Some(Constraint::Bump), Some(Constraint::LostWall)];

pub fn decode_tick(bytes: &[u8], format: Format) -> Result<TickRecord> {
    match format {
        Format::V1 => decode::<Head<[u16; 8], [Mm; 8]>>(bytes)?.into_record(),
        Format::V2 => {
            let TickMessage(head, stages) = decode(bytes)?;
            stages.complete(head.into_record()?)
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct TickMessage(Head<PerSensor<u16>, PerSensor<Mm>>, Stages);

impl From<&TickRecord> for TickMessage {
    fn from(record: &TickRecord) -> Self {
        Self(record.into(), record.into())
    }
}

/// All of a tick in format 1, which had eight sensors and no lengths before their values.
#[derive(Serialize, Deserialize)]
struct Head<Counts, Lengths> {
    tick: u64,
    time_ns: u64,
    has: [bool; 4],
    counters: Counters,
    light: Counts,
    speeds: WheelSpeeds,
    proximity: Counts,
    helm: u8,
    manual_speeds: WheelSpeeds,
    gaps: Lengths,
    floors_learned: bool,
    pose: [f32; 3],
    has_goal: bool,
    goal: [f32; 4],
    codified: u16,
    reason: (u8, u16),
    command: WheelSpeeds,
    tripped: bool,
    acknowledged: bool,
    timing: [u32; 3],
}

impl From<&TickRecord> for Head<PerSensor<u16>, PerSensor<Mm>> {
    fn from(&TickRecord { time, input, ref decision, acknowledged, timing, .. }: &TickRecord) -> Self {
        let Readings { counters, light, speeds, proximity, .. } = input.readings;
        let (target, pose, gaps) =
            (decision.guidance.target.unwrap_or_default(), decision.pose(), decision.estimate.gaps.0);
        let (helm, manual_speeds) = match input.helm {
            Helm::Controller => (0, WheelSpeeds::ZERO),
            Helm::Manual(speeds) => (1, speeds),
            Helm::Held => (2, WheelSpeeds::ZERO),
        };
        Self {
            tick: input.tick,
            time_ns: time.as_nanos() as u64,
            has: [counters.is_some(), light.is_some(), speeds.is_some(), proximity.is_some()],
            counters: counters.unwrap_or_default(),
            light: light.map_or(gaps.map(|_| 0), |light| light.0),
            speeds: speeds.unwrap_or_default(),
            proximity: proximity.map_or(gaps.map(|_| 0), |proximity| proximity.0),
            helm,
            manual_speeds,
            gaps,
            floors_learned: decision.estimate.floors_learned,
            pose: [pose.position.x, pose.position.y, pose.heading],
            has_goal: decision.guidance.target.is_some(),
            goal: [target.position.x, target.position.y, target.bearing, target.distance.0],
            codified: decision.choice.codified,
            reason: decision.reason().pack(),
            command: decision.speeds(),
            tripped: decision.tripped(),
            acknowledged,
            timing: [timing.late_us, timing.command_us, timing.busy_us],
        }
    }
}

impl<Counts: Into<PerSensor<u16>>, Lengths: Into<PerSensor<Mm>>> Head<Counts, Lengths> {
    fn into_record(self) -> Result<TickRecord> {
        let Self { has, pose: [x, y, heading], goal: [goal_x, goal_y, bearing, distance], .. } = self;
        let readings = Readings {
            counters: has[0].then_some(self.counters),
            light: has[1].then_some(Light(self.light.into())),
            speeds: has[2].then_some(self.speeds),
            proximity: has[3].then_some(Proximity(self.proximity.into())),
            ground: Ground::default(),
        };
        let helm = pick(&[Helm::Controller, Helm::Manual(self.manual_speeds), Helm::Held], self.helm, "helm")?;
        let odometry = Reckoning { pose: Pose { position: [x, y].into(), heading }, ..Reckoning::default() };
        let target = Target { position: [goal_x, goal_y].into(), bearing, distance: Mm(distance), ..Target::default() };
        let restraint = if self.tripped { Restraint::Blocked } else { Restraint::None };
        let decision = Decision {
            estimate: Estimate {
                gaps: Gaps(self.gaps.into()),
                floors_learned: self.floors_learned,
                odometry,
                ..Estimate::default()
            },
            guidance: Guidance { target: self.has_goal.then_some(target), ..Guidance::default() },
            choice: Choice { codified: self.codified, ..Choice::plain(self.command, unpack_reason(self.reason)?) },
            verdict: Verdict { speeds: self.command, restraint },
        };
        let [late_us, command_us, busy_us] = self.timing;
        Ok(TickRecord {
            time: Duration::from_nanos(self.time_ns),
            input: Input { tick: self.tick, helm, readings, answer: None },
            decision,
            winner: None,
            acknowledged: self.acknowledged,
            timing: Timing { late_us, command_us, busy_us },
            left_out: 0,
        })
    }
}

/// What format 2 adds: chiefly the rest of each stage's output.
#[derive(Serialize, Deserialize)]
struct Stages {
    left_out: u32,
    freshness: u8,
    trouble: [u8; 3],
    faulty: [u16; 2],
    stretch: f32,
    stretches: u8,
    odometry: [f32; 5],
    wheel_speeds: WheelSpeeds,
    lamp_flags: [bool; 2],
    evidence: u8,
    lamp: [f32; 5],
    goal: [f32; 2],
    standing: u8,
    mission_speeds: WheelSpeeds,
    wanted: WheelSpeeds,
    policy_reason: (u8, u16),
    dead_end: bool,
    restraint: u8,
    has_answer: bool,
    answer: WheelSpeeds,
    failure: u8,
    has_rule: bool,
    rule: [u32; 3],
    rule_strength: f32,
    waypoints: u32,
    ground: Ground,
    may_be_at_edge: bool,
}

fn standings(speeds: WheelSpeeds) -> [Standing; 10] {
    use Standing::*;
    [
        UnderWay,
        Searching(speeds),
        Leaving(speeds),
        Arrived,
        NoLamp,
        NoProgress,
        Lost,
        Checking(speeds),
        Gauging(speeds),
        Roaming,
    ]
}

fn place_in<T: PartialEq>(all: &[T], one: T) -> u8 {
    all.iter().position(|listed| *listed == one).expect("every value is listed") as u8
}

fn pick<T: Copy>(all: &[T], place: u8, what: &str) -> Result<T> {
    all.get(usize::from(place)).copied().with_context(|| format!("an unknown {what}"))
}

fn unpack_reason((kind, detail): (u8, u16)) -> Result<Reason> {
    Reason::unpack(kind, detail).context("an unknown reason")
}

fn pack_trouble(trouble: Option<Trouble>) -> [u8; 3] {
    match trouble {
        None => [0; 3],
        Some(Trouble::Blind) => [1, 0, 0],
        Some(Trouble::Stuck(SensorName { number, zone })) => [2, number, zone as u8],
        Some(Trouble::Stalled) => [3, 0, 0],
        Some(Trouble::Slipping) => [4, 0, 0],
        Some(Trouble::Miswired(miswiring)) => [5, miswiring as u8, 0],
        Some(Trouble::Edge) => [6, 0, 0],
    }
}

fn unpack_trouble([kind, number, zone]: [u8; 3]) -> Result<Option<Trouble>> {
    Ok(match kind {
        2 => Some(Trouble::Stuck(SensorName { number, zone: pick(&Zone::ALL, zone, "zone")? })),
        5 => Some(Trouble::Miswired(pick(&Miswiring::ALL, number, "miswiring")?)),
        6 => Some(Trouble::Edge),
        _ => {
            pick(&[None, Some(Trouble::Blind), None, Some(Trouble::Stalled), Some(Trouble::Slipping)], kind, "trouble")?
        }
    })
}

impl From<&TickRecord> for Stages {
    fn from(record: &TickRecord) -> Self {
        let Decision { estimate, guidance, choice, verdict } = &record.decision;
        let (odometry, lamp, target) =
            (estimate.odometry, estimate.lamp.unwrap_or_default(), guidance.target.unwrap_or_default());
        let mission_speeds = match guidance.standing {
            Standing::Searching(speeds)
            | Standing::Leaving(speeds)
            | Standing::Checking(speeds)
            | Standing::Gauging(speeds) => speeds,
            _ => WheelSpeeds::ZERO,
        };
        Self {
            left_out: record.left_out,
            freshness: place_in(&FRESHNESS, estimate.freshness),
            trouble: pack_trouble(estimate.trouble),
            faulty: [estimate.faulty.proximity.0, estimate.faulty.light.0],
            stretch: estimate.stretch,
            stretches: estimate.stretches,
            odometry: [
                odometry.doubt.0,
                odometry.rotation,
                odometry.path.0,
                odometry.wheel_travel.0,
                odometry.uncounted.0,
            ],
            wheel_speeds: estimate.speeds,
            lamp_flags: [estimate.lamp.is_some(), lamp.local],
            evidence: place_in(&EVIDENCE, lamp.evidence),
            lamp: [lamp.position.x, lamp.position.y, lamp.nearest.0, lamp.furthest.0, lamp.power],
            goal: [target.doubt.0, target.aim],
            standing: place_in(&standings(mission_speeds), guidance.standing),
            mission_speeds,
            wanted: choice.speeds,
            policy_reason: choice.reason.pack(),
            dead_end: choice.dead_end,
            restraint: verdict.restraint as u8,
            has_answer: record.input.answer.is_some(),
            answer: record.input.answer.unwrap_or_default(),
            failure: place_in(&FAILURES, choice.failure),
            has_rule: record.winner.is_some(),
            rule: record.winner.map_or([0; 3], |rule| [rule.condition.care, rule.condition.value, rule.message.0]),
            rule_strength: record.winner.map_or(0.0, |rule| rule.strength),
            waypoints: guidance.waypoints,
            ground: record.input.readings.ground,
            may_be_at_edge: estimate.may_be_at_edge,
        }
    }
}

impl Stages {
    fn complete(self, head: TickRecord) -> Result<TickRecord> {
        let Self {
            lamp_flags: [has_lamp, local], lamp: [x, y, nearest, furthest, power], goal: [goal_doubt, aim], ..
        } = self;
        let [doubt, Mm(rotation), path, wheel_travel, uncounted] = self.odometry.map(Mm);
        let lamp = LampFix {
            position: [x, y].into(),
            nearest: Mm(nearest),
            furthest: Mm(furthest),
            power,
            local,
            evidence: pick(&EVIDENCE, self.evidence, "evidence")?,
        };
        let Decision { estimate, guidance, choice, verdict } = head.decision;
        let decision = Decision {
            estimate: Estimate {
                freshness: pick(&FRESHNESS, self.freshness, "freshness")?,
                trouble: unpack_trouble(self.trouble)?,
                faulty: Faulty { proximity: SensorSet(self.faulty[0]), light: SensorSet(self.faulty[1]) },
                may_be_at_edge: self.may_be_at_edge,
                stretch: self.stretch,
                stretches: self.stretches,
                odometry: Reckoning { doubt, rotation, path, wheel_travel, uncounted, ..estimate.odometry },
                speeds: self.wheel_speeds,
                lamp: has_lamp.then_some(lamp),
                ..estimate
            },
            guidance: Guidance {
                target: guidance.target.map(|target| Target { doubt: Mm(goal_doubt), aim, ..target }),
                standing: pick(&standings(self.mission_speeds), self.standing, "standing")?,
                waypoints: self.waypoints,
            },
            choice: Choice {
                speeds: self.wanted,
                reason: unpack_reason(self.policy_reason)?,
                dead_end: self.dead_end,
                failure: pick(&FAILURES, self.failure, "failure")?,
                ..choice
            },
            verdict: Verdict { restraint: pick(&Restraint::ALL, self.restraint, "restraint")?, ..verdict },
        };
        let readings = Readings { ground: self.ground, ..head.input.readings };
        let input = Input { readings, answer: self.has_answer.then_some(self.answer), ..head.input };
        let [care, value, message] = self.rule;
        let rule =
            Rule { condition: Condition::new(care, value), message: Message(message), strength: self.rule_strength };
        Ok(TickRecord { input, decision, winner: self.has_rule.then_some(rule), left_out: self.left_out, ..head })
    }
}
