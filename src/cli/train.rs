//! `khepera train`.

use super::common::{DEFAULT_PROFILE, keep, progress_bar, quit_flag};
use super::terminal::say;
use crate::control::{ControllerFile, Design, Guards, Task, rcs::Matching};
use crate::files::{self, Kind, Output};
use crate::random::{Random, Stream};
use crate::train::{Conditions, Evolution, GoalKind, Origin, Rehearsal, Syllabus, Worlds, load_controller};
use anyhow::{Result, bail};
use khepera_calibration::Profile;
use std::path::{Path, PathBuf};
use std::sync::{Arc, atomic::Ordering};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Evolve an ordered rule set, on all cores
    Rcs {
        #[command(flatten)]
        common: Common,
        /// What the rules are for: goal, wander or wall [default: that of --from, so goal as a rule]
        #[arg(long, value_name = "TASK")]
        task: Option<Task>,
        /// A TOML file of what a run costs, such as `contact = 20` after `version = 1`
        #[arg(long, value_name = "FILE")]
        fitness: Option<PathBuf>,
        /// How many generations to run
        #[arg(long, value_name = "N", default_value_t = 200)]
        generations: u32,
        /// Multiplies each generation's tasks, to tell good rule sets from better ones
        #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=100))]
        effort: u8,
    },
    /// Learn the memory units, until they stop failing
    Cbmu {
        #[command(flatten)]
        common: Common,
        /// The steps without a failure that end the learning
        #[arg(long, value_name = "N", default_value_t = 500_000)]
        clean_steps: u32,
    },
}

#[derive(clap::Args)]
pub struct Common {
    /// The controller file to write. Ctrl-C writes the best so far
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// The same seed gives the same file, on any number of threads
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// The robot to train for
    #[arg(long, value_name = "NAME|FILE", default_value = DEFAULT_PROFILE)]
    calibration: String,
    /// Families or world files [default: all families]
    #[arg(long, value_name = "NAME|FILE", num_args = 1.., value_delimiter = ',')]
    worlds: Vec<String>,
    /// A controller to carry on from, or `nothing` [default: rcs-hand, or cbmu-blank]
    #[arg(long, value_name = "NAME|FILE")]
    from: Option<String>,
}

impl Common {
    fn load(&self, task: Task) -> Result<(Arc<Profile>, Vec<Worlds>)> {
        let profile = files::load_profile(&self.calibration)?;
        let worlds = Worlds::load_tasks(&self.worlds, task, profile.geometry.diameter_mm.0)?;
        Ok((Arc::new(profile), worlds))
    }

    /// Writes the file, with the command that makes it again.
    fn write(
        &self,
        mut out: Output,
        kind: &str,
        flags: String,
        controller: ControllerFile,
        result: String,
    ) -> Result<()> {
        let worlds =
            if self.worlds.is_empty() { String::new() } else { format!(" --worlds {}", self.worlds.join(",")) };
        let from = self.from.as_ref().map_or(String::new(), |from| format!(" --from {from}"));
        let trained = format!(
            "khepera train {kind} --seed {} --calibration {} {flags}{worlds}{from}",
            self.seed, self.calibration
        );
        let controller = ControllerFile { name: name_of(&self.out), trained, ..controller };
        keep(&mut out, &controller.to_toml())?;
        say(format_args!("wrote {} ({}): {result}; `khepera eval` scores it", self.out.display(), controller.hash()))
    }
}

/// A file's name without its ending, cut to what a controller may be called.
fn name_of(path: &Path) -> String {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy().replace(char::is_control, " ");
    stem[..stem.floor_char_boundary(ControllerFile::LONGEST_NAME)].into()
}

pub fn run(command: Command) -> Result<()> {
    match command {
        Command::Rcs { common, task, fitness, generations, effort } => {
            evolve(&common, task, fitness.as_deref(), generations, effort)
        }
        Command::Cbmu { common, clean_steps } => rehearse(&common, clean_steps.into()),
    }
}

fn is_nothing(from: &str) -> bool {
    from.eq_ignore_ascii_case("nothing")
}

fn evolve(
    common: &Common,
    task: Option<Task>,
    fitness_file: Option<&Path>,
    generations: u32,
    effort: u8,
) -> Result<()> {
    let out = Output::claim(&common.out, Kind::Controller)?;
    let start = Some(common.from.as_deref().unwrap_or("rcs-hand"))
        .filter(|from| !is_nothing(from))
        .map(load_controller)
        .transpose()?;
    let origin = match start.as_ref().map(|start| start.design.clone()) {
        None => Origin::Nothing,
        Some(Design::Rcs(set)) if set.rules.is_empty() => Origin::Nothing,
        Some(Design::Rcs(set)) if set.matching == Matching::Ordered => Origin::Rules(set),
        _ => bail!("--from needs an ordered rule set, such as rcs, or the word nothing"),
    };
    let task_flag = task.map_or(String::new(), |task| format!(" --task {}", task.name()));
    let fitness_flag = fitness_file.map_or(String::new(), |file| format!(" --fitness {}", file.display()));
    let task = task.or(start.map(|start| start.task)).unwrap_or_default();
    let ((profile, worlds), fitness) =
        (common.load(task)?, fitness_file.map(files::load).transpose()?.unwrap_or_default());
    let syllabus = Syllabus { profile, worlds, task, fitness };
    let (mut evolution, quit, bar) =
        (Evolution::new(syllabus, common.seed, origin), quit_flag()?, progress_bar(generations.into())?);
    while bar.position() < generations.into() && !quit.load(Ordering::Relaxed) {
        evolution.generation(effort.into());
        let standing = format!("{:.1}% succeed, cost {:.3}", 100.0 * evolution.goal_rate(), evolution.cost());
        tracing::debug!("generation {}: {standing}", bar.position());
        bar.set_message(standing);
        bar.inc(1);
    }
    let done = bar.position();
    bar.finish_and_clear();
    common.write(
        out,
        "rcs",
        format!("--generations {done} --effort {effort}{task_flag}{fitness_flag}"),
        evolution.best(),
        format!("the best of {done} generations"),
    )
}

fn rehearse(common: &Common, clean_steps: u64) -> Result<()> {
    let out = Output::claim(&common.out, Kind::Controller)?;
    let (profile, worlds) = common.load(Task::Goal)?;
    let start = load_controller(common.from.as_deref().filter(|from| !is_nothing(from)).unwrap_or("cbmu-blank"))?;
    let Design::Cbmu(_) = start.design else { bail!("--from needs a CbMU controller, such as cbmu-blank") };
    let conditions = Conditions { profile, tick: start.tick, goal: GoalKind::Light, guards: Guards::ALL };
    let (rehearsal, quit, bar) = (
        Rehearsal { conditions, worlds, specimen: None, clean_steps, most_steps: 40 * clean_steps },
        quit_flag()?,
        progress_bar(clean_steps)?,
    );
    let learned = rehearsal.run(&start, Random::new(Stream::Training, common.seed), |clean| {
        bar.set_position(clean);
        !quit.load(Ordering::Relaxed)
    });
    bar.finish_and_clear();
    let last_failure = learned.failures.last().copied().unwrap_or(0);
    let result = format!(
        "{} failures in {:.1} robot minutes, then {} clean steps with {} goals{}",
        learned.failures.len(),
        last_failure as f64 * start.tick.as_secs_f64() / 60.0,
        learned.steps - last_failure,
        learned.clean_goals,
        if learned.converged { "" } else { ", short of the number asked for" },
    );
    common.write(out, "cbmu", format!("--clean-steps {clean_steps}"), learned.controller, result)
}
