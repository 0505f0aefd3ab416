//! Trying a controller in simulation, on its own task, before it gets a real robot.

use crate::control::{ControllerFile, Guards, Task};
use crate::sim::{Desk, Family};
use crate::statistics::Rate;
use crate::train::{Attempt, Conditions, Evaluation, GoalKind, Score, TIME_LIMIT, Worlds};
use khepera_calibration::Profile;
use std::{sync::Arc, time::Duration};

const EPISODES: usize = 100;
/// For the tasks without a goal, whose runs take all of their time.
const ROVING_LIMIT: Duration = Duration::from_secs(60);
const LEAST_GOAL_RATE: f64 = 0.5;
/// Judged with the bumper off too, as it would otherwise cover for the controller.
const MOST_CONTACTS: f64 = 1.0;

pub struct DeployCheck {
    /// Of the new controller, and then of the running one.
    pub figures: String,
    pub refusal: Option<&'static str>,
}

fn in_words(score: &Score) -> String {
    let (percent, contacts) = (100.0 * score.goal_rate, score.contacts_per_episode);
    let success = match (&score.ground, score.seconds_median) {
        (None, None) => format!("reaches {percent:.0}% of goals"),
        (None, Some(seconds)) => format!("reaches {percent:.0}% of goals, as a rule in {seconds:.1} s"),
        (Some(ground), _) if ground.task == Task::Wall => {
            format!("passes {percent:.0}%, making {:.0} mm/s along walls", ground.wall_mm_s)
        }
        (Some(ground), _) => format!("passes {percent:.0}%, covering {:.0}% of the arena", 100.0 * ground.coverage),
    };
    format!("{success}, with {contacts:.2} contacts a run")
}

pub fn check_for_deploy(
    controller: &Arc<ControllerFile>,
    running: Option<Arc<ControllerFile>>,
    profile: Arc<Profile>,
    tick: Duration,
) -> DeployCheck {
    let (task, worlds) = (controller.task, Worlds::Generated(Family::Convex));
    let play = |controller: &Arc<ControllerFile>, guards| -> (Score, Vec<Attempt>) {
        let conditions = Conditions { profile: profile.clone(), tick, goal: GoalKind::from(task), guards };
        let time_limit = if task == Task::Goal { TIME_LIMIT } else { ROVING_LIMIT };
        let evaluation =
            Evaluation { desk: Desk::Plain, time_limit, ..Evaluation::new(controller.clone(), conditions, 0) };
        let attempts = evaluation.play(&worlds, EPISODES);
        (evaluation.sum_up(&worlds, &attempts), attempts)
    };
    let [(guarded, attempts), (bare, _)] = [Guards::ALL, Guards::CAP_ONLY].map(|guards| play(controller, guards));
    let mut figures = format!(
        "in {EPISODES} simulated runs of its task ({}), with this robot's profile and tick:\n  {} {}, and {:.2} with the bumper off \
         (wanted: at least {:.0}%, and at most {MOST_CONTACTS} contact)",
        task.name(),
        controller.name,
        in_words(&guarded),
        bare.contacts_per_episode,
        100.0 * LEAST_GOAL_RATE,
    );
    let mut is_worse = false;
    if let Some(running) = running {
        let (score, theirs) = play(&running, Guards::ALL);
        figures += &format!("\n  the running {} {}", running.name, in_words(&score));
        let is_rarer = |is_good: fn(&Attempt) -> bool| {
            let pairs = attempts.iter().zip(&theirs).map(|(ours, theirs)| (is_good(ours), is_good(theirs)));
            Rate::paired_difference(pairs).interval[1] < 0.0
        };
        is_worse = is_rarer(|attempt| attempt.reached) || is_rarer(|attempt| attempt.contacts == 0);
    }
    let collides = guarded.contacts_per_episode.max(bare.contacts_per_episode) > MOST_CONTACTS;
    let refusal = collides
        .then_some("it collides")
        .or((guarded.goal_rate < LEAST_GOAL_RATE).then_some("it gets nowhere"))
        .or(is_worse.then_some("it does worse than the running controller"));
    DeployCheck { figures, refusal }
}
