//! The learned controllers, as one policy.

use super::{Choice, Design, Percept, Policy, cbmu::Cbmu, heading::Heading, rcs::Rcs};
use crate::control::{Reason, Setup, Task};
use crate::random::{Random, Stream};
use khepera_calibration::Robot;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub enum Learned {
    Rcs(Box<Rcs>),
    Cbmu(Box<Cbmu>),
    /// An outside program keeps what it learns to itself.
    External,
}

impl Learned {
    /// The controller as it stands, with what it has learned.
    pub fn design(&self) -> Design {
        match self {
            Self::Rcs(rcs) => Design::Rcs(rcs.rule_set()),
            Self::Cbmu(cbmu) => Design::Cbmu(cbmu.memory()),
            Self::External => Design::External,
        }
    }

    fn forget_goal(&mut self) {
        match self {
            Self::Rcs(rcs) => rcs.start_episode(),
            Self::Cbmu(cbmu) => cbmu.start_episode(),
            Self::External => {}
        }
    }
}

#[derive(Clone, Debug)]
pub struct Controller {
    pub learned: Learned,
    robot: Arc<Robot>,
    random: Random,
    heading: Heading,
}

impl Controller {
    pub fn new(Setup { controller, tick, seed, learn, .. }: &Setup, robot: Arc<Robot>) -> Self {
        let mut random = Random::new(Stream::Policy, *seed);
        let learned = match &controller.design {
            Design::Rcs(set) => Learned::Rcs(Box::new(Rcs::new(set, *learn, &mut random))),
            Design::Cbmu(memory) => {
                Learned::Cbmu(Box::new(Cbmu::new(memory, tick.div_duration_f32(controller.tick), *learn)))
            }
            Design::External => Learned::External,
        };
        Self { learned, robot, random, heading: Heading::default() }
    }
}

impl Policy for Controller {
    #[inline]
    fn decide(&mut self, percept: &Percept) -> Choice {
        let Percept { gaps, target, odometry, speeds, collided, seconds, task } = *percept;
        if task == Task::Wander && self.heading.bounce(percept, &self.robot, &mut self.random) {
            self.learned.forget_goal();
        }
        let (target, task) = match target {
            Some(target) => (target, task),
            None if task == Task::Wall => self.heading.seek_wall(percept, &self.robot),
            None => (self.heading.roam(percept, &mut self.random), task),
        };
        let percept = Percept { gaps, target, odometry, speeds, collided, seconds, task };
        match &mut self.learned {
            Learned::Rcs(rcs) => rcs.decide(&percept, &self.robot, &mut self.random),
            Learned::Cbmu(cbmu) => cbmu.decide(&percept, &self.robot, &mut self.random),
            Learned::External => Choice::halt(Reason::Unanswered),
        }
    }

    fn interrupt(&mut self) {
        match &mut self.learned {
            Learned::Rcs(rcs) => rcs.interrupt(),
            Learned::Cbmu(cbmu) => cbmu.interrupt(),
            Learned::External => {}
        }
    }

    fn start_episode(&mut self) {
        self.interrupt();
        self.heading = Heading::default();
        self.learned.forget_goal();
    }
}
