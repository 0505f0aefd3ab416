//! `khepera emulate`.

use super::common::{DEFAULT_PROFILE, open_growing, quit_flag};
use super::terminal::say;
use crate::files::{self, Kind, Output};
use crate::random::{Random, Stream};
use crate::sim::{Desk, Emulator, Fault, Model, PtyServer, Simulator, Specimen, Trial, Wiring};
use crate::train::{Furnishing, Worlds};
use anyhow::{Result, ensure};
use khepera_calibration::Profile;
use khepera_protocol::{Baud, Dialect};
use std::{
    io::Write,
    path::{Path, PathBuf},
    sync::atomic::Ordering,
    time::Duration,
};

pub const DEFAULT_WORLD: &str = "three-box";
pub const DEFAULT_DESK: Desk = Desk::Varied;

#[derive(clap::Args)]
pub struct Args {
    /// Where to put the link to the pseudo-terminal
    #[arg(long, value_name = "PATH")]
    link: PathBuf,
    /// A file, a family such as maze, or wall or lamp for calibrating
    #[arg(long, value_name = "NAME|FILE", default_value = DEFAULT_WORLD)]
    world: String,
    /// How the lamp, the surfaces and the robot are drawn: plain, varied, unseen or dark
    #[arg(long, value_name = "NAME", default_value = DEFAULT_DESK.name())]
    desk: Desk,
    /// Which of the world's start poses to take
    #[arg(long, value_name = "N", default_value_t = 1)]
    start: usize,
    /// That of a Khepera I or II, which clients must use too [default: 38400]
    #[arg(long, value_name = "N")]
    baud: Option<Baud>,
    /// khepera2, khepera2-white, khepera1, khepera3, khepera3-old, khepera4, e-puck, e-puck2, paper, or a calibrated profile to take on
    #[arg(long, value_name = "NAME|FILE", default_value = DEFAULT_PROFILE)]
    model: String,
    /// The firmware's time from a request to its reply
    #[arg(long, value_name = "TIME", default_value = "0ms", value_parser = humantime::parse_duration)]
    reply_delay: Duration,
    #[arg(long, value_name = "SPEC", help = Fault::help())]
    fault: Vec<Fault>,
    /// Picks the desk, the robot's sensors, its noise and its faults
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Write each exchange as the robot saw it, as JSON lines
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
}

/// A world, and in it a robot of `model`, or else one that fits `profile`. The rest of the seed's
/// stream is for the robot's noise.
pub fn set_up(
    world: &str,
    start: usize,
    desk: Desk,
    profile: &Profile,
    model: Option<Model>,
    seed: u64,
) -> Result<(Trial, Specimen, Random)> {
    let (sensors, emulated) = (profile.geometry.sensors.len(), profile.dialect.sensors());
    ensure!(
        sensors == emulated,
        "the emulated firmware has {emulated} sensors and the profile {sensors}; `khepera eval` can simulate it"
    );
    let mut random = Random::new(Stream::Emulator, seed);
    let diameter = profile.geometry.diameter_mm.0;
    let worlds = Worlds::load(world, diameter)?;
    // The robot first, so that a seed gives the same one in every world.
    let (mut specimen, furnishing_random) = (Specimen::of(model, profile, &mut random), random.clone());
    let mut trial = worlds.trial(start, diameter, &mut random);
    Furnishing { desk, worlds: &worlds, profile, model }.apply(&mut trial, &mut specimen, &furnishing_random);
    ensure!(start < trial.world.starts.len(), "--start must be from 1 to {} in {world}", trial.world.starts.len());
    Ok((trial, specimen, random))
}

pub fn run(args: Args) -> Result<()> {
    let model = Model::named(&args.model);
    ensure!(
        model.is_some() || Path::new(&args.model).exists(),
        "no model \"{}\"; give a profile file, or one of {}",
        args.model,
        Model::ALL.map(Model::name).join(", ")
    );
    let profile = model.map_or_else(|| files::load_profile(&args.model), |model| Ok(model.profile()))?;
    ensure!(
        profile.dialect == Dialect::Khepera || args.baud.is_none_or(|baud| baud == Baud::FASTEST),
        "{} talks only at {} baud; leave out --baud",
        profile.dialect.name(),
        Baud::FASTEST
    );
    let wiring = Wiring {
        baud: args.baud.unwrap_or_default(),
        reply_delay: args.reply_delay,
        faults: args.fault,
        seed: args.seed,
    };
    let (trial, specimen, random) = set_up(
        &args.world,
        args.start.wrapping_sub(1),
        args.desk,
        &profile,
        model.filter(|&model| model != Model::Khepera2),
        args.seed,
    )?;
    let emulator = Emulator::new(Simulator::new(trial, specimen, random), wiring).share();
    let quit = quit_flag()?;
    let mut trace = args.trace.map(|path| open_growing(&Output::claim(&path, Kind::Trace)?)).transpose()?;
    let mut write_trace = || {
        let Some(file) = &mut trace else {
            return Ok(());
        };
        let journal = emulator.lock().take_journal();
        journal.into_iter().try_for_each(|exchange| {
            let [request, reply] = [&exchange.request, &exchange.reply].map(|line| line.trim_ascii_end().escape_ascii().to_string());
            file.write_all(format!("{}\n", serde_json::json!({ "seconds": exchange.at.as_secs_f64(), "request": request, "reply": reply, "wheels": exchange.wheels })).as_bytes())
        })
    };
    write_trace()?;
    let _server = PtyServer::start(emulator.clone(), &args.link)?;
    tracing::info!(
        "an emulated {} is at {}, at {}; Ctrl-C ends it",
        model.map_or(&*profile.model, |model| model.name()),
        args.link.display(),
        emulator.lock().wire()
    );
    while !quit.load(Ordering::Relaxed) {
        std::thread::sleep(Duration::from_millis(50));
        write_trace()?;
    }
    let (wheels, robot) = {
        let mut emulator = emulator.lock();
        (emulator.wheels(), emulator.simulator().clone())
    };
    let at = robot.position();
    say(format_args!(
        "the robot is at {:.0},{:.0} after {:.0} mm and {} contacts, with its wheels at {},{}",
        at.x,
        at.y,
        robot.path().0,
        robot.contacts(),
        wheels.left,
        wheels.right
    ))
}
