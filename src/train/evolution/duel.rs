//! Whether a changed rule list is truly better than the best so far, found out as cheaply as can be.

use super::exercise::{Exercise, Run};
use crate::control::{ControllerFile, rcs::RuleSet};
use rayon::prelude::*;
use std::sync::Arc;

const FIRST_ROUND: usize = 4;
/// Each round doubles the tasks. To go on, the challenger's lead must then be this many deviations.
const LEADS: [f32; 9] = [-1.0, -0.5, 0.0, 0.3, 0.7, 1.0, 1.3, 1.6, 1.9];
const WINNING_LEAD: f32 = 2.2;
/// A saving up to this is from driving better, and not from a lucky turn.
const STEADY: f32 = 0.15;
/// The most that such savings add to a lead.
const STEADY_BONUS: f32 = 1.3;

/// An exercise, with the best list's run on it.
pub struct Trial {
    pub exercise: Exercise,
    pub run: Run,
}

pub struct Duel {
    challenger: Arc<ControllerFile>,
    /// The trials in which it would decide otherwise. Only these are simulated.
    contested: Vec<usize>,
    /// Its runs on the first of them.
    runs: Vec<Run>,
    rounds: usize,
    /// What its length saves over all the trials.
    thrift: f32,
}

impl Duel {
    /// The trials are taken from `first` on, so that no few of them judge every challenger.
    pub fn new(best: &RuleSet, challenger: RuleSet, trials: &[Trial], first: usize, cost_per_rule: f32) -> Self {
        let recoded = best.codification != challenger.codification;
        let differs = |&index: &usize| recoded || !trials[index].run.is_repeated_by(&challenger);
        Self {
            contested: (first..trials.len()).chain(0..first).filter(differs).collect(),
            thrift: cost_per_rule * trials.len() as f32 * (best.rules.len() as f32 - challenger.rules.len() as f32),
            challenger: Arc::new(super::file(challenger)),
            runs: Vec::new(),
            rounds: 0,
        }
    }

    /// The cost that it has saved so far, over what chance would give. No task counts for more than `limit`.
    fn lead_within(&self, limit: f32, trials: &[Trial]) -> f32 {
        let savings = self.contested.iter().zip(&self.runs).map(|(&index, run)| trials[index].run.cost - run.cost);
        let savings = savings.map(|saving| saving.clamp(-limit, limit));
        let (saved, squares) =
            savings.fold((0.0, 0.0), |(sum, squares), saving| (sum + saving, squares + saving * saving));
        let played = if self.contested.is_empty() { 1.0 } else { self.runs.len() as f32 / self.contested.len() as f32 };
        (saved + self.thrift * played) / f32::sqrt(squares + 1e-9)
    }

    /// Any change turns a few failures into successes and back by chance, which would hide a small and
    /// steady gain. So such a gain counts too, if the whole cost bears it out.
    pub fn lead(&self, trials: &[Trial]) -> f32 {
        let whole = self.lead_within(f32::INFINITY, trials);
        self.lead_within(STEADY, trials).clamp(whole, whole + STEADY_BONUS)
    }

    /// Plays until it has had this many rounds, and says whether it still stands.
    pub fn survives(&mut self, rounds: usize, trials: &[Trial]) -> bool {
        while self.runs.len() < self.contested.len() && self.rounds < rounds {
            let next = &self.contested[self.runs.len()..self.contested.len().min(FIRST_ROUND << self.rounds)];
            let runs = next.par_iter().with_max_len(1).map(|&index| trials[index].exercise.run(&self.challenger));
            self.runs.par_extend(runs);
            if self.lead(trials) < LEADS[self.rounds.min(LEADS.len() - 1)] {
                return false;
            }
            self.rounds += 1;
        }
        self.runs.len() < self.contested.len() || self.lead(trials) > WINNING_LEAD
    }

    /// Plays to the end. If it wins, the trials get its runs.
    pub fn wins(mut self, trials: &mut [Trial]) -> bool {
        let won = self.survives(usize::MAX, trials);
        if won {
            self.contested.into_iter().zip(self.runs).for_each(|(index, run)| trials[index].run = run);
        }
        won
    }
}
