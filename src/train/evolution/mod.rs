//! Evolving a whole ordered rule list, on robots and worlds that keep changing.

mod duel;
mod exercise;
mod fitness;
mod mirror;
mod mutate;
mod origin;

pub use exercise::Syllabus;
pub use fitness::Fitness;
pub use origin::Origin;

use super::USUAL_TICK;
use crate::control::{ControllerFile, Design, Task, rcs::RuleSet};
use crate::random::{Random, Stream};
use duel::{Duel, Trial};
use exercise::{Exercise, Run};
use mutate::{Edit, draw_edits};
use rayon::prelude::*;
use std::sync::Arc;

const CHILDREN: usize = 60;
/// The children play this many rounds side by side. Those that are left then challenge in turn.
const HEAT_ROUNDS: usize = 5;
/// The tasks that a skilful list is judged on, at an effort of one.
const TASKS: usize = 1000;
/// The same without a goal, where each run is longer and nearly every edit changes it.
const ROVING_TASKS: usize = 200;
/// Each generation replaces one task in this many.
const TURNOVER: usize = 12;

pub struct Evolution {
    syllabus: Syllabus,
    random: Random,
    best: RuleSet,
    /// The oldest first.
    trials: Vec<Trial>,
}

fn file(set: RuleSet) -> ControllerFile {
    ControllerFile {
        name: String::new(),
        tick: USUAL_TICK,
        task: Task::Goal,
        trained: String::new(),
        design: Design::Rcs(set),
    }
}

impl Evolution {
    pub fn new(syllabus: Syllabus, seed: u64, origin: Origin) -> Self {
        let mut random = Random::new(Stream::Training, seed);
        Self { best: origin.rule_set(&mut random), syllabus, random, trials: Vec::new() }
    }

    /// The best so far, without the rules that can never fire.
    pub fn best(&self) -> ControllerFile {
        let mut set = self.best.clone();
        let mut fires = set.can_fire().into_iter();
        set.rules.retain(|_| fires.next() == Some(true));
        ControllerFile { task: self.syllabus.task, ..file(set) }
    }

    fn mean(&self, measure: impl Fn(&Run) -> f32) -> f32 {
        self.trials.iter().map(|trial| measure(&trial.run)).sum::<f32>() / self.trials.len().max(1) as f32
    }

    /// The share of its tasks in which the best list reaches the goal, or passes.
    pub fn goal_rate(&self) -> f32 {
        self.mean(|run| run.reached.into())
    }

    pub fn cost(&self) -> f32 {
        self.mean(|run| run.cost)
    }

    fn renew_trials(&mut self, effort: usize) {
        // Poor lists differ plainly, and their runs are long. So they get this share of the tasks and of the time.
        let care = (1.2 * self.goal_rate().powi(3)).clamp(0.15, 1.0);
        self.trials.drain(..self.trials.len() / TURNOVER);
        let tasks = if self.syllabus.task == Task::Goal { TASKS } else { ROVING_TASKS };
        let missing = ((care * (tasks * effort) as f32) as usize).saturating_sub(self.trials.len());
        let (random, first, best) =
            (self.random.split(), self.random.below(self.syllabus.worlds.len()), Arc::new(file(self.best.clone())));
        let fresh = (0..missing).into_par_iter().map(|index| {
            let exercise = Exercise::draw(&self.syllabus, first + index, care.sqrt(), random.branch(index as u64));
            Trial { run: exercise.run(&best), exercise }
        });
        self.trials.par_extend(fresh);
    }

    /// Most are aimed at what the list met in its costlier runs.
    fn draw_child(&self, random: &mut Random) -> Vec<Edit> {
        let draw = |random: &mut Random| {
            let runs = [(); 3].map(|()| &self.trials[random.below(self.trials.len())].run);
            let costliest = runs.into_iter().max_by(|a, b| a.cost.total_cmp(&b.cost));
            draw_edits(&self.best, costliest.map_or(0, |run| run.any_input(random)), random)
        };
        (0..random.pick(&[1, 1, 1, 1, 2])).flat_map(|_| draw(random)).collect()
    }

    fn challenge(&self, edits: &[Edit], first_trial: usize) -> (RuleSet, Duel) {
        let mut child = self.best.clone();
        edits.iter().for_each(|edit| edit.apply(&mut child));
        (child.clone(), Duel::new(&self.best, child, &self.trials, first_trial, self.syllabus.fitness.rule))
    }

    /// `effort` multiplies the tasks, as finer differences need more. The result does not depend on
    /// the number of threads.
    pub fn generation(&mut self, effort: usize) {
        self.renew_trials(effort);
        let random = self.random.split();
        let heat = |index| {
            let mut random = random.branch(index as u64);
            let (edits, first_trial) = (self.draw_child(&mut random), random.below(self.trials.len()));
            let (child, mut duel) = self.challenge(&edits, first_trial);
            duel.survives(HEAT_ROUNDS, &self.trials).then(|| (duel.lead(&self.trials), edits, first_trial, child, duel))
        };
        let mut finalists: Vec<_> = (0..CHILDREN).into_par_iter().with_max_len(1).filter_map(heat).collect();
        finalists.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut changed = false;
        for (_, edits, first_trial, child, duel) in finalists {
            // After a win, the other edits must prove themselves on the winner.
            let (child, duel) = if changed { self.challenge(&edits, first_trial) } else { (child, duel) };
            if duel.wins(&mut self.trials) {
                (self.best, changed) = (child, true);
            }
        }
    }
}
