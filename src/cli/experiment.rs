//! `khepera experiment`.

use super::pages::{FiguresArg, Pages, create_folder};
use super::terminal::say;
use crate::train::experiments::{ALL, Seeds};
use anyhow::{Context, Result};
use clap::builder::{PossibleValue, PossibleValuesParser};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// The experiment to run
    #[arg(value_parser = PossibleValuesParser::new(ALL.map(|experiment| PossibleValue::new(experiment.name).help(experiment.about))))]
    name: String,
    /// The folder for its page of plots
    #[arg(long, value_name = "DIR", default_value = ".")]
    out: PathBuf,
    #[command(flatten)]
    figures: FiguresArg,
    /// Gives other runs
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// How many runs [default: the experiment's own number]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    runs: Option<u16>,
}

pub fn run(args: Args) -> Result<()> {
    let experiment = ALL.iter().find(|experiment| experiment.name == args.name).context("no such experiment")?;
    create_folder(&args.out)?;
    let pages = Pages::claim(Some(&args.out.join(format!("{}.html", experiment.name))), &args.figures)?;
    let page = experiment.run(Seeds { first: args.seed, count: args.runs.map(usize::from) })?;
    say(format_args!("{}\nWrote {}", page.to_text(), pages.write(&page)?))
}
