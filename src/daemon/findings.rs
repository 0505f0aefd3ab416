//! Telling the user what the decision path has found, when it changes.

use super::by_odometry;
use crate::control::{Decision, Faulty, Goal, Pilot, Restraint, cbmu::Constraint};
use crate::record::{EventKind, Lesson, Lessons, TickRecord};
use khepera_calibration::Robot;

/// Surfaces that stretch the gaps by more than this ratio, either way, are worth a calibration.
const MISFIT: f32 = 1.25;

#[derive(Default)]
pub struct Findings {
    faulty: Faulty,
    advised: bool,
    wound: bool,
    /// The restraints by the ground sensors that the user has been told of.
    explained_restraints: Vec<Restraint>,
    waypoints: u32,
    lessons: Lessons,
    /// The last episode to have ended.
    pub lesson: Option<Lesson>,
}

type News = Vec<(EventKind, String)>;

impl Findings {
    pub fn news(&mut self, record: &TickRecord, pilot: &Pilot) -> News {
        let mut news = self.of_robot(&record.decision, pilot.robot());
        news.extend(self.of_route(&record.decision, pilot));
        self.lessons.is_learning = pilot.setup().learn;
        let ended = self.lessons.note(record);
        self.lesson = ended.or(self.lesson);
        news.extend(record.decision.choice.failure.map(|broken| {
            let (number, at) = (self.lessons.failures, record.decision.pose().position);
            let what = if broken == Constraint::Bump { "came too near an obstacle" } else { "lost its wall" };
            (EventKind::Failure, format!("number {number}: the robot {what} at {:.0},{:.0}", at.x, at.y))
        }));
        news.extend(ended.map(|lesson| (EventKind::Episode, lesson.to_string())));
        news
    }

    fn of_route(&mut self, decision: &Decision, pilot: &Pilot) -> Option<(EventKind, String)> {
        if decision.guidance.waypoints == std::mem::replace(&mut self.waypoints, decision.guidance.waypoints) {
            return None;
        }
        let goals = pilot.setup().route.goals();
        let passed = (pilot.leg() + goals.len() - 1) % goals.len();
        let doubt = match goals[passed] {
            Goal::Point(_) => by_odometry(decision.estimate.odometry.doubt.0),
            _ => String::new(),
        };
        Some((EventKind::Waypoint, format!("{} of {} reached{doubt}: {}", passed + 1, goals.len(), goals[passed])))
    }

    fn of_robot(&mut self, decision: &Decision, robot: &Robot) -> News {
        let (mut news, now, stretch) = (Vec::new(), decision.estimate.faulty, decision.estimate.stretch);
        let before = std::mem::replace(&mut self.faulty, now);
        for (kind, before, now) in [("proximity", before.proximity, now.proximity), ("light", before.light, now.light)]
        {
            for i in (before | now).iter().filter(|&i| before.contains(i) != now.contains(i)) {
                let state = if now.contains(i) { "is stuck, so its readings are not believed" } else { "works again" };
                news.push((EventKind::Sensor, format!("{kind} sensor {} {state}", robot.sensors[i].name)));
            }
        }
        if stretch.max(1.0 / stretch) > MISFIT && !std::mem::replace(&mut self.advised, true) {
            let shade = if stretch > 1.0 { "brighter" } else { "darker" };
            let advice = format!(
                "the obstacles are {shade} than the profile expects; run `khepera calibrate proximity` against one"
            );
            news.push((EventKind::Advice, advice));
        }
        let wound = decision.verdict.restraint == Restraint::Wound;
        if !std::mem::replace(&mut self.wound, wound) && wound {
            news.push((EventKind::Advice, cable_is_wound(robot.profile.tether_turns)));
        }
        let restraint = decision.verdict.restraint;
        if let Some(advice) = explain_restraint(restraint).filter(|_| !self.explained_restraints.contains(&restraint)) {
            self.explained_restraints.push(restraint);
            news.push((EventKind::Advice, advice.into()));
        }
        news
    }
}

fn explain_restraint(restraint: Restraint) -> Option<&'static str> {
    match restraint {
        Restraint::NearEdge => {
            Some("the robot keeps clear of an edge that it has seen; lift it to make it forget its edges")
        }
        Restraint::UnseenFloor => Some(
            "no ground sensor faces backwards, so the robot reverses only along its own track; turn it round instead",
        ),
        _ => None,
    }
}

pub fn cable_is_wound(turns: u8) -> String {
    format!("the cable is wound {turns} turns, which is its limit; turn the other way")
}
