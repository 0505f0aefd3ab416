//! `khepera eval`.

use super::common::progress_bar;
use super::pages::{FiguresArg, Pages};
use super::terminal::{say, say_json};
use crate::control::{ControllerFile, Guards, Task, check_tick};
use crate::files::{self, Kind};
use crate::sim::{Desk, Fault, Model};
use crate::train::{Conditions, Contest, EpisodeTable, Evaluation, GoalKind, MOST_EPISODES, Worlds, load_controller};
use anyhow::{Result, bail, ensure};
use khepera_calibration::Profile;
use khepera_protocol::Dialect;
use std::{io::Write, path::PathBuf, sync::Arc, time::Duration};

/// Every two of them are compared.
const MOST_CONTROLLERS: usize = 16;

#[derive(clap::Args)]
pub struct Args {
    /// The controllers to score. Several play the same episodes, and their differences are given
    #[arg(value_name = "NAME|FILE", required = true)]
    controllers: Vec<String>,
    /// goal, wander (without contact) or wall (following) [default: the controllers' own]
    #[arg(long, value_name = "TASK")]
    task: Option<Task>,
    /// World files, or the families three-box, convex, clutter, u-trap, mover, rotated-clutter, maze and wide-u-trap [default: all families]
    #[arg(long, value_name = "NAME|FILE", num_args = 1.., value_delimiter = ',')]
    worlds: Vec<String>,
    /// For each of the worlds
    #[arg(long, value_name = "N", default_value_t = 200, value_parser = clap::value_parser!(u32).range(1..=MOST_EPISODES))]
    episodes: u32,
    /// No seed gives tasks that training saw
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// A nominal profile gets a different robot in each episode; a calibrated one, its own [default: khepera2, or that of a --model of another family]
    #[arg(long, value_name = "NAME|FILE")]
    calibration: Option<String>,
    /// Robots of this model instead: khepera2, khepera2-white, khepera1, khepera3, khepera3-old, khepera4, e-puck, e-puck2 or paper
    #[arg(long, value_name = "NAME", value_parser = |name: &str| Model::named(name).ok_or("no such model"))]
    model: Option<Model>,
    /// How lamps, surfaces and robots are drawn: plain, varied, unseen or dark
    #[arg(long, value_name = "NAME", default_value = Desk::Unseen.name())]
    desk: Desk,
    /// Goes wrong in each episode: a mishap on the desk, as for `emulate`, or reboot, silence, unplug or stall
    #[arg(long, value_name = "SPEC", value_parser = Fault::simulated)]
    fault: Vec<Fault>,
    /// light for the lamp itself, or point for its place given as coordinates [default: light]
    #[arg(long, value_name = "light|point")]
    goal: Option<GoalKind>,
    /// The tick to simulate
    #[arg(long, value_name = "TIME", default_value = "50ms", value_parser = humantime::parse_duration)]
    tick: Duration,
    /// For each episode [default: 150s]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    time_limit: Option<Duration>,
    /// Run without the bumper, the stall stop, the tether's unwinding and the escape from ruts
    #[arg(long)]
    no_bumper: bool,
    /// Run without just these: cap, bumper, stall, tether or escape
    #[arg(long, value_name = "GUARD", value_delimiter = ',', value_parser = ["cap", "bumper", "stall", "tether", "escape"], hide_possible_values = true)]
    without: Vec<String>,
    /// Put each sensor's gain off by up to this further share, such as 0.3
    #[arg(long, value_name = "SHARE", default_value_t = 0.0, value_parser = share)]
    gain_error: f32,
    /// Put the wheels' match and the wheelbase off by up to this further share, such as 0.005
    #[arg(long, value_name = "SHARE", default_value_t = 0.0, value_parser = share)]
    odometry_error: f32,
    /// The time in which the motors make up 63% of a change of speed [default: drawn with the desk]
    #[arg(long, value_name = "TIME", value_parser = motor_lag)]
    motor_lag: Option<Duration>,
    /// Write a page that draws the scores, and the episodes that failed or had a contact
    #[arg(long, value_name = "FILE.html", num_args = 0..=1, default_missing_value = "eval.html")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    figures: FiguresArg,
    /// Write a row for each episode, with why it ended
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

fn motor_lag(text: &str) -> Result<Duration, &'static str> {
    let possible = Duration::from_millis(1)..=Duration::from_secs(1);
    humantime::parse_duration(text).ok().filter(|lag| possible.contains(lag)).ok_or("give 1ms to 1s, such as 150ms")
}

fn guards(args: &Args) -> Guards {
    let usual = if args.no_bumper { Guards::CAP_ONLY } else { Guards::ALL };
    let kept = |name: &str| !args.without.iter().any(|guard| guard == name);
    Guards {
        cap: usual.cap && kept("cap"),
        bumper: usual.bumper && kept("bumper"),
        stall: usual.stall && kept("stall"),
        tether: usual.tether && kept("tether"),
        escape: usual.escape && kept("escape"),
    }
}

fn share(text: &str) -> Result<f32, &'static str> {
    text.parse()
        .ok()
        .filter(|share| (0.0..1.0).contains(share))
        .ok_or("give a share from 0 to under 1, such as 0.3 for 30%")
}

fn goal_kind(args: &Args, controllers: &[Arc<ControllerFile>]) -> Result<GoalKind> {
    let own = controllers[0].task;
    match (args.task, args.goal) {
        (None | Some(Task::Goal), Some(goal)) => Ok(goal),
        (Some(task), Some(_)) => bail!("the task {} has no goal; leave out --goal", task.name()),
        (Some(task), None) => Ok(task.into()),
        (None, None) if controllers.iter().all(|controller| controller.task == own) => Ok(own.into()),
        (None, None) => {
            bail!("these controllers are made for different tasks; choose one with --task goal, wander or wall")
        }
    }
}

fn profile(Args { calibration, model, .. }: &Args) -> Result<Profile> {
    let usual = || model.filter(|model| model.dialect() != Dialect::Khepera).map(Model::profile).unwrap_or_default();
    let profile = calibration.as_deref().map_or_else(|| Ok(usual()), files::load_profile)?;
    let fits = model.is_none_or(|model| model.dialect() == profile.dialect);
    ensure!(fits, "the profile is for {}, and --model is not; leave out one of them", profile.dialect.name());
    Ok(profile)
}

/// Each by its own name, or as it was given if another has that name too.
fn named(given: &[String], controllers: Vec<Arc<ControllerFile>>) -> Vec<(String, Arc<ControllerFile>)> {
    let name = |(given, file): (&String, &Arc<ControllerFile>)| {
        let is_unique = controllers.iter().filter(|other| other.name == file.name).count() == 1;
        (if is_unique { file.name.clone() } else { given.clone() }, file.clone())
    };
    given.iter().zip(&controllers).map(name).collect()
}

pub fn run(args: Args) -> Result<()> {
    ensure!(args.controllers.len() <= MOST_CONTROLLERS, "give {MOST_CONTROLLERS} controllers at most");
    let controllers = args.controllers.iter().map(|name| load_controller(name)).collect::<Result<Vec<_>>>()?;
    let (goal, profile) = (goal_kind(&args, &controllers)?, Arc::new(profile(&args)?));
    let all_worlds = Worlds::load_tasks(&args.worlds, goal.task(), profile.geometry.diameter_mm.0)?;
    let pages = Pages::claim(args.plot.as_deref(), &args.figures)?;
    let csv = pages.claim_beside(args.csv.as_deref(), Kind::Episodes)?;
    let conditions = Conditions { profile, tick: check_tick(args.tick)?, goal, guards: guards(&args) };
    let usual = Evaluation::new(controllers[0].clone(), conditions, args.seed);
    let evaluation = Evaluation {
        time_limit: args.time_limit.unwrap_or(usual.time_limit),
        desk: args.desk,
        faults: args.fault,
        model: args.model,
        gain_error: args.gain_error,
        odometry_error: args.odometry_error,
        motor_lag: args.motor_lag,
        ..usual
    };
    let mut contest =
        Contest::new(named(&args.controllers, controllers), evaluation, args.episodes as usize, pages.are_wanted());
    let bar = progress_bar(all_worlds.len() as u64)?;
    let mut play = |out: Option<&mut dyn Write>| {
        let mut table = out.map(EpisodeTable::new).transpose()?;
        bar.wrap_iter(all_worlds.iter()).try_for_each(|worlds| contest.play(worlds, table.as_mut()))
    };
    match csv {
        Some(mut csv) => csv.write_with(|out| play(Some(out))),
        None => play(None),
    }?;
    bar.finish_and_clear();
    pages.write_if_wanted(|| contest.page())?;
    if args.json { say_json(&contest) } else { say(contest.tables().to_text()) }
}
