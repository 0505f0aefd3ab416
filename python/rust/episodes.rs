//! A simulated robot's episodes, one after another and one action at a time.

use crate::game::{Ending, Outcome, has_arrived};
use crate::{picture, tasks::Tasks};
use khepera::control::Briefing;
use khepera::train::{Question, Rig};
use numpy::PyArray3;
use pyo3::prelude::*;

pub struct Episodes {
    seed: u64,
    /// How many came before this one.
    count: u64,
    rig: Rig,
    question: Question,
    pub is_over: bool,
}

impl Episodes {
    pub fn new(tasks: &Tasks, seed: u64) -> Self {
        Self::begin(tasks, seed, 0)
    }

    pub fn next(&self, tasks: &Tasks) -> Self {
        Self::begin(tasks, self.seed, self.count + 1)
    }

    fn begin(tasks: &Tasks, seed: u64, count: u64) -> Self {
        let mut rig = tasks.practice(seed, count);
        Self { seed, count, question: rig.ask(), rig, is_over: false }
    }

    #[inline]
    pub fn seen(&self) -> &Briefing {
        &self.question.briefing
    }

    #[inline]
    pub fn step(&mut self, tasks: &Tasks, action: [f32; 2]) -> Outcome {
        let (game, rig) = (&tasks.game, &mut self.rig);
        let miss = rig.miss();
        rig.answer(&self.question, game.profile.odometry.nearest_speeds(game.speeds(action)));
        self.question = rig.ask();

        let seen = &self.question.briefing;
        let is_success = has_arrived(seen) && rig.is_at_goal();
        self.is_over = seen.hold.is_some() || seen.tick >= tasks.most_ticks;
        Outcome {
            reward: game.reward(miss.0 - rig.miss().0, seen, is_success),
            ending: self.is_over.then(|| Ending {
                is_success,
                hold: seen.hold.as_deref().map(String::from),
                contacts: Some(rig.simulator.contacts()),
            }),
        }
    }

    pub fn draw<'py>(&self, py: Python<'py>, tasks: &Tasks) -> PyResult<Bound<'py, PyArray3<u8>>> {
        picture::draw(py, &tasks.game, self.seen(), Some(&self.rig.simulator))
    }
}
