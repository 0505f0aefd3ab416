//! Learning CbMU in simulation, task after task, until it stops failing.

use super::{Conditions, Episode, Worlds};
use crate::control::{ControllerFile, Halt};
use crate::random::Random;
use crate::sim::Specimen;
use std::sync::Arc;

pub struct Rehearsal {
    pub conditions: Conditions,
    pub worlds: Vec<Worlds>,
    /// One robot throughout, or `None` for a new one at each task.
    pub specimen: Option<Specimen>,
    /// Learning is over after this many steps in a row without a failure.
    pub clean_steps: u64,
    pub most_steps: u64,
}

#[derive(Clone, Debug)]
pub struct Rehearsed {
    pub controller: ControllerFile,
    pub converged: bool,
    /// The step of each failure.
    pub failures: Vec<u64>,
    pub steps: u64,
    pub contacts: u32,
    /// Since the last failure. Dithering on the spot never fails either.
    pub clean_goals: u32,
}

impl Rehearsal {
    /// `go_on` hears the clean steps so far after each task, and may end the learning.
    pub fn run(
        &self,
        start: &Arc<ControllerFile>,
        mut random: Random,
        mut go_on: impl FnMut(u64) -> bool,
    ) -> Rehearsed {
        let profile = &self.conditions.profile;
        let mut result = Rehearsed {
            controller: (**start).clone(),
            converged: false,
            failures: Vec::new(),
            steps: 0,
            contacts: 0,
            clean_goals: 0,
        };
        let mut pilot = None;
        for (index, worlds) in self.worlds.iter().cycle().enumerate() {
            let trial = worlds.trial(index / self.worlds.len(), profile.geometry.diameter_mm.0, &mut random);
            let specimen = self.specimen.clone().unwrap_or_else(|| Specimen::for_profile(profile, &mut random));
            let episode = Episode {
                conditions: self.conditions.clone(),
                trial,
                specimen,
                faults: Vec::new(),
                random: random.split(),
            };
            let mut rig = episode.rig(episode.learner(pilot, start));
            rig.drive(start.episode_limit(), |_, decision| {
                result.steps += 1;
                result.clean_goals += u32::from(decision.halt() == Some(Halt::Arrived));
                if decision.choice.failure.is_some() {
                    result.failures.push(result.steps);
                    result.clean_goals = 0;
                }
            });
            result.contacts += rig.simulator.contacts();
            let clean = result.steps - result.failures.last().unwrap_or(&0);
            result.converged = clean >= self.clean_steps;
            if result.converged || result.steps >= self.most_steps || !go_on(clean) {
                result.controller = rig.pilot.snapshot();
                break;
            }
            pilot = Some(rig.pilot);
        }
        result
    }
}
