//! The Khepera's four units, and what each failure teaches them.

use super::{
    Activity, Channel, Constraint, Failure, Hierarchy, Memory, Method, Output, PerceptBox, Role, Side, Target, Task,
    Unit,
};
use super::{Link, PerceptiveGraph, layout::area_of, memory::Arcs};
use crate::random::Random;
use std::collections::{BTreeMap, BTreeSet};

pub const CHANNELS: usize = 3;
/// The follower's channel that calls the avoider.
const CALL: usize = 2;

/// A unit's outputs, in the order of their fixed priorities.
pub fn outputs(role: Role) -> [Output; CHANNELS] {
    let task = |task: Task| Output::Task(if role.side() == Side::Left { task.mirrored() } else { task } as usize);
    if role == Role::follower(role.side()) {
        [task(Task::T2), task(Task::T1), Output::Call(Role::avoider(role.side()) as usize)]
    } else {
        [task(Task::T1), task(Task::T3), task(Task::T5)]
    }
}

pub fn channel_of(role: Role, task: Task) -> Option<usize> {
    outputs(role).iter().position(|&output| output == Output::Task(task as usize))
}

#[derive(Clone, Debug)]
pub struct Units {
    method: Method,
    hierarchy: Hierarchy,
}

impl Units {
    pub fn new(memory: &Memory) -> Self {
        let unit = |role| {
            let channels = outputs(role).into_iter().zip(memory.priorities.of(role));
            let mut unit =
                Unit::new(PerceptBox::COUNT, channels.map(|(output, priority)| Channel { output, priority }).collect());
            unit.graph = PerceptiveGraph::with_areas(
                (0..CHANNELS).map(|channel| area_of(&memory.areas, role, channel)).collect(),
            );
            unit
        };
        let mut units = Self { method: memory.method, hierarchy: Hierarchy::new(Role::ALL.map(unit).into()) };
        for arcs in &memory.arcs {
            for &next in &arcs.to {
                let (unit, state) = units.place(arcs.unit, arcs.percept);
                let target = Target::State(units.place(arcs.unit, next).1);
                units.hierarchy.units[unit].graph.add_arc(state, arcs.channel, target);
            }
        }
        for failure in &memory.failures {
            units.learn_from(failure);
        }
        units.deselect();
        units
    }

    fn mirrors(&self, side: Side) -> bool {
        self.method == Method::Shared && side == Side::Left
    }

    /// The unit and state that hold what this role knows of this box.
    #[inline]
    fn place(&self, role: Role, percept: PerceptBox) -> (usize, usize) {
        if self.mirrors(role.side()) {
            (role.mirrored() as usize, percept.mirrored().index())
        } else {
            (role as usize, percept.index())
        }
    }

    #[inline]
    pub fn channel_is_good(&self, role: Role, percept: PerceptBox, channel: usize) -> bool {
        let (unit, state) = self.place(role, percept);
        self.hierarchy.units[unit].graph.choice_is_good(state, channel)
    }

    #[inline]
    pub fn allows(&self, role: Role, percept: PerceptBox, task: Task) -> bool {
        channel_of(role, task).is_some_and(|channel| self.channel_is_good(role, percept, channel))
    }

    /// The good channel with the highest priority, if there is one.
    pub fn preferred(&self, role: Role, percept: PerceptBox) -> Option<usize> {
        let (unit, state) = self.place(role, percept);
        let good = (0..CHANNELS).filter(|&channel| self.channel_is_good(role, percept, channel));
        good.max_by_key(|&channel| (self.hierarchy.units[unit].channels()[channel].priority)(state))
    }

    /// `None` in a dead state, where the paper's rule would drive at the wall again and again.
    #[inline]
    pub fn follow(&mut self, side: Side, percept: PerceptBox, learn: bool, random: &mut Random) -> Option<Activity> {
        let (top, state) = self.place(Role::follower(side), percept);
        let task = Task::ALL[self.hierarchy.step(top, |_| state, learn, random)?];
        let chain = self.hierarchy.chain();
        let alive = chain.iter().all(|link| self.hierarchy.units[link.unit].graph.state_is_good(link.state));
        let unit = if chain.len() == 1 { Role::follower(side) } else { Role::avoider(side) };
        alive.then_some(Activity { unit: Some(unit), task: if self.mirrors(side) { task.mirrored() } else { task } })
    }

    pub fn deselect(&mut self) {
        self.hierarchy.start_trial();
    }

    /// Blames the chain of units by which `role` runs this channel, and says whether that was news.
    fn blame(&mut self, broke: Constraint, role: Role, percept: PerceptBox, channel: usize) -> bool {
        let link = |role, channel| {
            let (unit, state) = self.place(role, percept);
            Link { unit, state, channel }
        };
        let follower = Role::follower(role.side());
        let links = [link(follower, CALL), link(role, channel)];
        let chain = if role == follower { &links[1..] } else { &links };
        self.hierarchy.blame(chain, |link| match broke {
            Constraint::Bump => true,
            // Only a follower keeps the wall, and it must be free to call the avoider.
            Constraint::LostWall => link.unit == links[0].unit && link.channel != CALL,
        })
    }

    /// Adds the failure's arcs to E, and says whether any was news.
    pub fn learn_from(&mut self, failure: &Failure) -> bool {
        let generalises =
            self.method == Method::Shared && failure.broke == Constraint::Bump && failure.percept != PerceptBox::CLEAR;
        let blamed = |role: &Role| match failure.unit {
            // A task bumps whichever unit chose it.
            _ if generalises => true,
            Some(unit) => *role == unit,
            None => *role == Role::avoider(role.side()),
        };
        let class = failure.percept.class(failure.nearest);
        let taught = |percept: &PerceptBox| {
            *percept == failure.percept || (generalises && percept.class(failure.nearest) <= class)
        };
        let mut news = false;
        for role in Role::ALL.into_iter().filter(blamed) {
            let Some(channel) = channel_of(role, failure.task) else {
                continue;
            };
            for percept in PerceptBox::all().filter(taught) {
                news |= self.blame(failure.broke, role, percept, channel);
            }
        }
        news
    }

    pub fn arcs(&self) -> Vec<Arcs> {
        let mut targets: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for (role, unit) in Role::ALL.into_iter().zip(&self.hierarchy.units) {
            for (state, channel, next) in unit.graph.arcs() {
                targets
                    .entry((role, PerceptBox::from_index(state), channel))
                    .or_default()
                    .insert(PerceptBox::from_index(next));
            }
        }
        targets
            .into_iter()
            .map(|((unit, percept, channel), to)| Arcs { unit, percept, channel, to: to.into_iter().collect() })
            .collect()
    }
}
