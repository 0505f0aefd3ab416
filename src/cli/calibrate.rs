//! `khepera calibrate`.

use super::common::{DEFAULT_PROFILE, QUIT_POLL, ensure_not_quitting, keep, quit_flag, typed_key};
use super::pages::{FiguresArg, Pages};
use super::terminal::say;
use crate::daemon::{Errand, connect, shut_down};
use crate::files::{self, Kind, Output};
use crate::link::Address;
use crate::linux::rivals;
use crate::ops::calibrate::{Calibrated, FailedCalibration, Part, Routine, fit_proximity, read_samples};
use crate::runtime::block_on;
use anyhow::{Context, Result, anyhow, bail};
use khepera_calibration::Profile;
use khepera_protocol::Baud;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, arg_required_else_help = true)]
pub struct Args {
    #[command(subcommand)]
    part: Option<Command>,
    #[command(flatten)]
    whole: Option<RobotArgs>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Fit only the proximity sensors, starting against a wall
    Proximity(RobotArgs),
    /// Fit the lamp and the room's light, starting at the lamp
    Light(RobotArgs),
    /// Measure only the wheelbase and the wheels' mismatch, starting against a wall
    Odometry(RobotArgs),
    /// Fit the proximity sensors to samples of your own
    Fit {
        /// With the columns sensor, distance_mm and reading
        #[arg(value_name = "SAMPLES.csv")]
        samples: PathBuf,
        #[command(flatten)]
        target: Target,
    },
}

#[derive(clap::Args)]
struct Target {
    /// The profile to write. If it exists, the rest of it is kept. The plots go beside it
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// The profile to start from [default: the existing file, or else the robot's likely model]
    #[arg(long, value_name = "NAME|FILE")]
    calibration: Option<String>,
    #[command(flatten)]
    figures: FiguresArg,
}

// Clap finds no members by itself for a group with another inside it.
#[derive(clap::Args)]
#[group(args = ["port"])]
struct RobotArgs {
    /// The robot's serial port, or tcp://HOST:PORT
    #[arg(long, value_name = "PATH")]
    port: Address,
    /// The rate that the robot's mode selector sets [default: found by trying each]
    #[arg(long, value_name = "N")]
    baud: Option<Baud>,
    #[command(flatten)]
    target: Target,
    /// The robot is in place; do not ask
    #[arg(long)]
    yes: bool,
}

/// Where a calibration goes, and the profile that it starts from if the user has one.
struct Destination {
    profile: Output,
    plots: Pages,
    base: Option<Profile>,
}

impl Target {
    fn prepare(&self, routine: Routine) -> Result<Destination> {
        let mut profile = Output::claim(&self.out, Kind::Profile)?;
        let plots = Pages::claim(Some(&self.out.with_extension(format!("{}.html", routine.name()))), &self.figures)?;
        let existing: Option<Profile> = profile.has_content().then(|| files::load(&self.out)).transpose()?;
        let named = self.calibration.as_deref().map(files::load_profile).transpose()?;
        let base = match (existing, named) {
            (None, named) => named,
            // Naming the model that the file already has is no wish to start again.
            (Some(existing), Some(named))
                if named != existing && Profile::built_in(&existing.model).as_ref() != Some(&named) =>
            {
                let is_lost = |part: &Part| {
                    !routine.parts().contains(part)
                        && part.is_measured_in(&existing)
                        && part.tells_apart(&existing, &named)
                };
                if let Some(part) = Part::ALL.into_iter().find(is_lost) {
                    bail!(
                        "{} is a {} whose {} was measured, and starting from another profile would lose that; leave out --calibration, or choose another --out",
                        self.out.display(),
                        existing.model,
                        part.name()
                    );
                }
                Some(named)
            }
            (Some(existing), _) => {
                if !routine.parts().iter().any(|part| part.is_measured_in(&existing)) {
                    profile.carry_on(&existing.to_toml());
                }
                Some(existing)
            }
        };
        Ok(Destination { profile, plots, base })
    }
}

impl Destination {
    fn write(mut self, Calibrated { profile, report }: Calibrated) -> Result<()> {
        keep(&mut self.profile, &profile.to_toml())?;
        let drawn = self.plots.write(&report)?;
        say(format_args!("{}\nWrote {} and {drawn}", report.to_text(), self.profile.path().display()))
    }
}

pub fn run(Args { part, whole }: Args) -> Result<()> {
    let Some(command) = part else {
        return measure(Routine::Wall, whole.context("name the robot's port with --port PATH")?);
    };
    match command {
        Command::Proximity(args) => measure(Routine::Proximity, args),
        Command::Light(args) => measure(Routine::Light, args),
        Command::Odometry(args) => measure(Routine::Odometry, args),
        Command::Fit { samples, target } => {
            let mut destination = target.prepare(Routine::Proximity)?;
            let base = destination.base.take().map_or_else(|| files::load_profile(DEFAULT_PROFILE), Ok)?;
            let fitted =
                read_samples(&files::read_text(&samples)?, &base).and_then(|samples| fit_proximity(&samples, &base));
            destination.write(fitted.with_context(|| samples.display().to_string())?)
        }
    }
}

fn wait_for_enter() -> Result<()> {
    tracing::info!("press Enter when it is in place");
    while typed_key(QUIT_POLL).map_err(|error| anyhow!("{error}; pass --yes if the robot is in place"))? != Some(b'\n')
    {
        ensure_not_quitting()?;
    }
    Ok(())
}

fn measure(routine: Routine, args: RobotArgs) -> Result<()> {
    let (mut destination, quit) = (args.target.prepare(routine)?, quit_flag()?);
    let calibrated = block_on(async {
        let mut errand = Errand::begin("calibrate", &args.port, args.baud, quit.clone())?;
        let connection = connect(&mut errand.platform).await?;
        let profile = destination.base.take().unwrap_or_else(|| connection.usual_profile());
        rivals::warn_of(args.port.path());
        tracing::info!("calibrating a {}. {}", profile.model, routine.instructions(&profile));
        if !args.yes
            && let Err(no_go) = wait_for_enter()
        {
            shut_down(&mut errand.platform, connection.link).await?;
            return Err(no_go);
        }
        tracing::info!("measuring, for a minute or two; Ctrl-C stops the robot");
        routine.run(&mut errand.platform, connection, &profile, &quit).await
    });
    if let Some(failure) = calibrated.as_ref().err().and_then(anyhow::Error::downcast_ref) {
        save_measurements(failure, &args.target.out);
    }
    destination.write(calibrated.context("no profile was changed")?)
}

/// Writes beside the profile, or to the state directory if that name holds another kind of file.
fn write_table(profile_path: &Path, extension: &str, table: &str) -> Result<PathBuf> {
    let mut output = Output::claim(&profile_path.with_extension(extension), Kind::Measurements).or_else(|_| {
        let fallback = files::in_state_folder("rescued", &format!("{}.{extension}", files::unique_name()))?;
        Output::claim(&fallback, Kind::Measurements)
    })?;
    keep(&mut output, table)?;
    Ok(output.path().into())
}

/// The calibration's own error is the one to exit with, so an error here is only reported.
fn save_measurements(failure: &FailedCalibration, profile_path: &Path) {
    let save_table = |extension, table: &Option<String>| {
        let written = write_table(profile_path, extension, table.as_deref()?);
        Some(written.inspect_err(|error| tracing::error!("{error:#}")).ok()?.display().to_string())
    };
    if let Some(path) = save_table("readings.csv", &failure.readings) {
        tracing::info!("the readings so far are kept in {path}");
    }
    if let Some(path) = save_table("samples.csv", &failure.samples) {
        tracing::info!(
            "`khepera calibrate fit {path} --out {} --calibration {}` fits the proximity samples so far",
            profile_path.display(),
            failure.model
        );
    }
}
