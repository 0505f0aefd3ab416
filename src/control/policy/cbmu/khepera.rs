//! One tick of the Khepera controller: watch the constraints, lay the blame, then decide.

use super::strategy::{Navigator, Tactic};
use super::{
    Activity, Bump, Constraint, Direction, Failure, Memory, Method, PerceptBox, Role, Side, Task, TaskSpeeds,
    units::Units,
};
use crate::control::{Choice, Percept, Reason, Target};
use crate::random::Random;
use khepera_calibration::{Robot, codify::Pairs};
use khepera_protocol::WheelSpeeds;
use std::collections::VecDeque;

/// The paper's 30 steps, at a pace of one.
const LOST_WALL_SECONDS: f64 = 3.75;
const BACK_OFF_MM: f32 = 40.0;
/// Commands remembered for backing off.
const TRAIL: usize = 128;

/// A decision, as far as blame needs it.
#[derive(Clone, Copy, Debug)]
struct Act {
    activity: Activity,
    percept: PerceptBox,
    nearest: Direction,
}

#[derive(Clone, Debug)]
pub struct Cbmu {
    /// The arcs live in `units`.
    memory: Memory,
    units: Units,
    navigator: Navigator,
    learn: bool,
    pace: f32,
    /// The last two decisions, newest first. With the wire's delay either may be executing.
    acts: [Option<Act>; 2],
    /// The side being followed, when it last saw the wall, and whether it has at all.
    wall: Option<(Side, f64, bool)>,
    trail: VecDeque<WheelSpeeds>,
    backing_from: Option<glam::Vec2>,
    last_seconds: Option<f64>,
    learned_seconds: f64,
    /// In this tick, whether or not that taught anything.
    broken: Option<Constraint>,
}

impl Cbmu {
    pub fn new(memory: &Memory, slowness: f32, learn: bool) -> Self {
        let papers_pace = f32::from(TaskSpeeds::default().forward) / f32::from(memory.speeds.forward);
        Self {
            units: Units::new(memory),
            navigator: Navigator::new(memory),
            learn,
            // The boxes were learned for steps of a certain length, so a longer tick slows the tasks.
            pace: (f32::from(memory.pace) / slowness).max(papers_pace).min(memory.pace.into()),
            acts: [None; 2],
            wall: None,
            trail: VecDeque::with_capacity(TRAIL),
            backing_from: None,
            last_seconds: None,
            learned_seconds: memory.seconds.into(),
            broken: None,
            memory: Memory { arcs: Vec::new(), ..memory.clone() },
        }
    }

    pub fn memory(&self) -> Memory {
        Memory { arcs: self.units.arcs(), seconds: self.learned_seconds as u32, ..self.memory.clone() }
    }

    pub fn interrupt(&mut self) {
        self.units.deselect();
        self.trail.clear();
        (self.acts, self.wall, self.backing_from) = ([None; 2], None, None);
    }

    pub fn start_episode(&mut self) {
        self.navigator = Navigator::new(&self.memory);
    }

    #[inline]
    pub fn decide(&mut self, percept: &Percept<Target>, robot: &Robot, random: &mut Random) -> Choice {
        let choice = self.choose(percept, robot, random);
        Choice { failure: self.broken.take(), ..choice }
    }

    #[inline]
    fn choose(&mut self, percept: &Percept<Target>, robot: &Robot, random: &mut Random) -> Choice {
        let (thresholds, heed) = (&robot.profile.thresholds, self.memory.heed);
        let edges = heed.place(thresholds.cbmu_edges_mm, robot);
        let elapsed =
            self.last_seconds.replace(percept.seconds).map_or(0.0, |last| (percept.seconds - last).clamp(0.0, 1.0));
        self.learned_seconds += if self.learn { elapsed } else { 0.0 };
        let [forward, left, right] = Pairs::Nearer.join(&heed.widen(&percept.gaps, edges[0], robot), robot);
        let gaps = [left, forward, right];
        let seen = PerceptBox::new(gaps, edges);
        let nearest = Direction::ALL
            .into_iter()
            .min_by(|&a, &b| gaps[a as usize].0.total_cmp(&gaps[b as usize].0))
            .unwrap_or(Direction::Forward);
        let choice = |speeds, reason| Choice { codified: seen.index() as u16, ..Choice::plain(speeds, reason) };

        // A near bump lies as far inside the nearest edge as it does in the profile.
        let near_bump = edges[0].0 - (thresholds.cbmu_edges_mm[0].0 - thresholds.near_bump_mm.0) * heed.edges[0];
        let too_near = self.memory.bump == Bump::Near && gaps[nearest as usize].0 < near_bump;
        if self.learn
            && let Some(act) = self.bumped(percept.collided, too_near, seen, nearest)
        {
            self.fail(Constraint::Bump, act, percept);
            self.backing_from = Some(percept.odometry.pose.position);
        }
        if let Some(speeds) = self.back_off(percept, BACK_OFF_MM * robot.scale) {
            return choice(speeds, Reason::BackingOff);
        }
        self.watch_wall(percept, seen);

        let activity = match self.navigator.tactic(percept, gaps, seen, &self.units, robot) {
            Tactic::Reach(task) => {
                if self.wall.take().is_some() {
                    self.units.deselect();
                }
                Some(Activity { unit: None, task })
            }
            Tactic::Follow(side) => {
                if self.wall.is_none_or(|(followed, ..)| followed != side) {
                    self.units.deselect();
                    self.wall = Some((side, percept.seconds, false));
                }
                self.units.follow(side, seen, self.learn, random)
            }
        };
        let Some(activity) = activity else {
            return Choice { dead_end: true, ..choice(WheelSpeeds::ZERO, Reason::DeadState) };
        };
        self.acts = [Some(Act { activity, percept: seen, nearest }), self.acts[0]];
        let speeds = self.memory.speeds.of(activity.task, self.pace);
        if self.trail.len() == TRAIL {
            self.trail.pop_front();
        }
        self.trail.push_back(speeds);
        choice(speeds, Reason::Units(activity))
    }

    /// The decision to blame for a bump, if there was one. A spin in place is never blamed.
    fn bumped(&self, collided: bool, too_near: bool, seen: PerceptBox, nearest: Direction) -> Option<Act> {
        let moving = |act: &Act| act.activity.task.translates();
        if collided {
            return self.acts.into_iter().flatten().find(moving);
        }
        // A corner that leaps into view was not there to be seen when the task was chosen.
        self.acts[0].filter(|act| too_near && moving(act) && act.percept == seen).map(|act| Act { nearest, ..act })
    }

    fn fail(&mut self, broke: Constraint, Act { activity, percept: seen, nearest }: Act, percept: &Percept<Target>) {
        let at_mm = percept.odometry.pose.position.to_array().map(|mm| mm as i32);
        let failure = Failure {
            broke,
            unit: activity.unit,
            percept: seen,
            task: activity.task,
            nearest,
            seconds: self.learned_seconds as u32,
            at_mm,
        };
        self.broken = Some(broke);
        // One unseen obstacle must not forbid driving in open space for ever.
        let excused = self.memory.method == Method::Shared && seen == PerceptBox::CLEAR;
        if !excused && self.units.learn_from(&failure) {
            self.memory.failures.push(failure);
        }
        self.navigator.leave_wall();
        (self.acts, self.wall) = ([None; 2], None);
    }

    /// Retraces the last moves, since the rear sensors do not cover the rear corners.
    fn back_off(&mut self, percept: &Percept<Target>, mm: f32) -> Option<WheelSpeeds> {
        let from = self.backing_from.take().filter(|from| from.distance(percept.odometry.pose.position) < mm)?;
        let undone = self.trail.pop_back()?;
        self.backing_from = Some(from);
        Some(WheelSpeeds::new(-undone.left, -undone.right))
    }

    #[inline]
    fn watch_wall(&mut self, percept: &Percept<Target>, seen: PerceptBox) {
        let Some((side, seen_at, has_seen)) = &mut self.wall else {
            return;
        };
        if seen.class(side.direction()) < PerceptBox::CLEAR.class(side.direction()) {
            (*seen_at, *has_seen) = (percept.seconds, true);
        }
        let following = |act: &Act| act.activity.unit == Some(Role::follower(*side));
        let unseen_for = (percept.seconds - *seen_at) * f64::from(self.pace);
        // The avoider may need half a turn to bring the wall round to this side.
        let patience = if self.acts[0].is_some_and(|act| following(&act)) && *has_seen { 1.0 } else { 4.0 };
        if unseen_for < LOST_WALL_SECONDS * patience {
            return;
        }
        // Not before this side has seen the wall, and never on the call to the avoider.
        let blamable = |act: &Act| {
            *has_seen && following(act) && (act.activity.task == Task::T1 || act.percept != PerceptBox::CLEAR)
        };
        match self.acts[0].filter(blamable) {
            Some(act) if self.learn => self.fail(Constraint::LostWall, act, percept),
            _ => {
                self.memory.excused += u32::from(self.learn);
                self.navigator.leave_wall();
                self.units.deselect();
                self.wall = None;
            }
        }
    }
}
