//! What a rule list is tried on, and what its run costs.

use super::fitness::{Fitness, Progress};
use crate::control::rcs::{Message, RuleSet};
use crate::control::{ControllerFile, Design, Guards, Halt, Learned, Task};
use crate::random::Random;
use crate::sim::{Desk, Specimen};
use crate::train::{Attempt, Conditions, Episode, Furnishing, GoalKind, TIME_LIMIT, USUAL_TICK, Worlds};
use khepera_calibration::Profile;
use std::{sync::Arc, time::Duration};

/// A run is cut short once the robot has stayed within this many mm of one place for this many seconds.
const DITHERING: (f32, f32) = (110.0, 20.0);

/// For the tasks without a goal, whose runs take all of their time.
const ROVING_LIMIT: Duration = Duration::from_secs(40);

/// What evolution is for.
pub struct Syllabus {
    pub profile: Arc<Profile>,
    pub worlds: Vec<Worlds>,
    pub task: Task,
    pub fitness: Fitness,
}

pub struct Exercise {
    episode: Episode,
    fitness: Fitness,
    /// The share of the usual time limit that it gets.
    patience: f32,
}

/// One list's run on one task.
#[derive(Clone, Debug)]
pub struct Run {
    pub cost: f32,
    pub reached: bool,
    /// Each input that the rules met, once, with their answer.
    answers: Vec<(u32, Option<Message>)>,
}

impl Run {
    /// Whether a list with the same codification would have decided just the same.
    pub fn is_repeated_by(&self, set: &RuleSet) -> bool {
        self.answers.iter().all(|&(input, message)| answer(set, input) == message)
    }

    pub fn any_input(&self, random: &mut Random) -> u32 {
        self.answers.get(random.below(self.answers.len())).map_or(0, |&(input, _)| input)
    }
}

fn answer(set: &RuleSet, input: u32) -> Option<Message> {
    set.first_match(input).map(|at| set.rules[at].message)
}

impl Exercise {
    /// Robots vary more than the model says, so that the result survives a real one.
    pub fn draw(syllabus: &Syllabus, turn: usize, patience: f32, mut random: Random) -> Self {
        let (profile, worlds) = (&syllabus.profile, &syllabus.worlds[turn % syllabus.worlds.len()]);
        let mut trial = worlds.trial(random.below(1 << 16), profile.geometry.diameter_mm.0, &mut random);
        let mut specimen = Specimen::for_profile(profile, &mut random);
        let desk = if random.chance(0.4) { Desk::Plain } else { Desk::Varied };
        Furnishing { desk, worlds, profile, model: None }.apply(&mut trial, &mut specimen, &random);
        let goal =
            if syllabus.task == Task::Goal && random.chance(0.3) { GoalKind::Point } else { syllabus.task.into() };
        if let Some(lamp) = Arc::make_mut(&mut trial.world).lamp.as_mut().filter(|_| worlds.is_drawn()) {
            // A search for a hidden lamp is mostly luck. The rest needs no lamp, and simulates faster without.
            lamp.strength = if goal == GoalKind::Light { lamp.strength.max(1.0) } else { 0.0 };
            lamp.shadows = false;
        }
        specimen.scatter_gains(0.1, &mut random);
        if random.chance(0.2) {
            specimen.half_cone *= random.between(0.0, 0.7);
        }
        if random.chance(0.25) {
            specimen.motor_lag = random.between(0.01, 0.16);
        }
        let tick = USUAL_TICK * if random.chance(0.9) { 1 } else { random.pick(&[2, 2, 4]) };
        let conditions = Conditions { profile: profile.clone(), tick, goal, guards: Guards::ALL };
        Self {
            episode: Episode { conditions, trial, specimen, faults: Vec::new(), random },
            fitness: syllabus.fitness,
            patience,
        }
    }

    /// For a task without a goal: the new floor or the wall covered, over what top speed could give.
    fn ground_share(&self, attempt: &Attempt, limit: Duration) -> Option<f32> {
        let (ground, Conditions { profile, goal, .. }) = (attempt.ground?, &self.episode.conditions);
        let mm =
            if *goal == GoalKind::Wall { ground.wall_mm } else { ground.cells as f32 * profile.geometry.diameter_mm.0 };
        Some(mm / (profile.top_speed_mm_s() * limit.as_secs_f32()))
    }

    pub fn run(&self, file: &Arc<ControllerFile>) -> Run {
        let Self { episode, fitness, patience } = self;
        let limit =
            if episode.conditions.goal.task() == Task::Goal { TIME_LIMIT } else { ROVING_LIMIT }.mul_f32(*patience);
        let (start, goal) = (episode.trial.start.position, episode.target());
        let (mut inputs, mut nearest, mut stay) = (Vec::with_capacity(256), start.distance(goal), (start, 0.0));
        let mut rig = episode.rig(episode.pilot(file, false));
        let attempt = rig.drive_while(limit, |rig, _| {
            if let Learned::Rcs(rcs) = rig.pilot.learned() {
                inputs.extend(rcs.last_input().filter(|input| inputs.last() != Some(input)));
            }
            let (here, seconds) = (rig.simulator.position(), rig.time().as_secs_f32());
            nearest = nearest.min(here.distance(goal));
            if here.distance(stay.0) > DITHERING.0 {
                stay = (here, seconds);
            }
            seconds < stay.1 + DITHERING.1 * patience
        });
        inputs.sort_unstable();
        inputs.dedup();
        let Design::Rcs(set) = &file.design else { unreachable!("only rule sets evolve") };
        let progress = match (attempt.halt, self.ground_share(&attempt, limit)) {
            // Where the robot then truly stands is up to the estimator, and not to the rules.
            (Some(Halt::Arrived), _) => Progress::Arrived,
            (None, Some(share)) => Progress::Covered(share),
            (_, share) => Progress::Failed(share.unwrap_or(1.0 - nearest / start.distance(goal).max(1.0))),
        };
        Run {
            cost: fitness.cost(&attempt, progress, rig.simulator.least_clearance().0),
            reached: attempt.reached || attempt.halt == Some(Halt::Arrived),
            answers: inputs.into_iter().map(|input| (input, answer(set, input))).collect(),
        }
    }
}
