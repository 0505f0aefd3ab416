//! `khepera show`.

mod controller;
mod profile;
mod world;

use super::pages::{FiguresArg, Pages};
use super::terminal::say;
use crate::control::ControllerFile;
use crate::files::{self, Kind, find_built_in};
use crate::sim::{Family, WorldFile};
use crate::train::load_controller;
use anyhow::{Result, bail, ensure};
use khepera_calibration::Profile;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Args {
    /// The controller, world or profile to show
    #[arg(value_name = "NAME|FILE")]
    name: String,
    /// The order of a rule set's rules [default: strength where the strongest wins, or else place]
    #[arg(long, value_name = "ORDER", ignore_case = true)]
    sort: Option<controller::Order>,
    /// Print a CbMU's perceptive graph for Graphviz
    #[arg(long, conflicts_with = "sort")]
    dot: bool,
    /// Print the file itself, to copy and edit
    #[arg(long, conflicts_with_all = ["dot", "sort"])]
    toml: bool,
    /// Picks one of a family of worlds, as for `run --emulate`
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Write a page, with drawings of a world or a profile
    #[arg(long, value_name = "FILE.html", conflicts_with_all = ["dot", "toml"])]
    out: Option<PathBuf>,
    #[command(flatten)]
    figures: FiguresArg,
}

/// A file of no known kind is read as a controller, whose errors then say what it lacks.
fn kind_of(name: &str) -> Result<Kind> {
    let kind = match name {
        _ if find_built_in(name, &ControllerFile::BUILT_IN).is_some() || name == ControllerFile::EXTERNAL => {
            Kind::Controller
        }
        _ if find_built_in(name, &Profile::BUILT_IN).is_some() => Kind::Profile,
        _ if find_built_in(name, &WorldFile::BUILT_IN).is_some() || Family::named(name).is_some() => Kind::World,
        _ if Path::new(name).exists() => {
            let resembled = || Kind::resembled_by(&files::read_text(Path::new(name)).ok()?);
            Kind::of(Path::new(name)).or_else(resembled).unwrap_or(Kind::Controller)
        }
        _ => bail!(
            "there is no \"{name}\"; give a file, a controller ({}), a world ({}) or a profile ({})",
            ControllerFile::BUILT_IN.map(|(name, _)| name).join(", "),
            Family::ALL.map(Family::name).join(", "),
            Profile::BUILT_IN.map(|(name, _)| name).join(", ")
        ),
    };
    Ok(kind)
}

pub fn run(Args { name, sort, dot, toml, seed, out, figures }: Args) -> Result<()> {
    let kind = kind_of(&name)?;
    let is_controller = kind == Kind::Controller;
    ensure!(is_controller || !(dot || sort.is_some()), "{name} is {}; leave out --dot and --sort", kind.name());
    ensure!(!is_controller || figures.figures.is_none(), "a controller has no figures; leave out --figures");
    let page = match kind {
        Kind::Controller if toml => return say(load_controller(&name)?.to_toml()),
        Kind::Controller if dot => return say(controller::dot(&*load_controller(&name)?)?),
        Kind::Controller => controller::page(&load_controller(&name)?, sort)?,
        Kind::Profile if toml => return say(files::load_profile(&name)?.to_toml()),
        Kind::Profile => profile::page(&name, files::load_profile(&name)?)?,
        Kind::World if toml => match find_built_in(&name, &WorldFile::BUILT_IN) {
            Some(text) => return say(text),
            None if Family::named(&name).is_some() => {
                bail!("{name} is generated, and has no file; copy three-box instead")
            }
            None => return say(files::read_text(Path::new(&name))?),
        },
        Kind::World => world::page(&name, seed)?,
        _ => bail!("{name} is {}; `show` takes a controller, a world or a profile, and `log info` a log", kind.name()),
    };
    say(page.to_text())?;
    Pages::claim(out.as_deref(), &figures)?.write_if_wanted(|| Ok(page))
}
