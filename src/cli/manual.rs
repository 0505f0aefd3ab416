//! `khepera manual`.

use crate::files::{Kind, Output};
use anyhow::{Context, Result};
use clap::CommandFactory;
use clap_complete::Shell;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// The folder to write them in
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

pub fn run(Args { out }: Args) -> Result<()> {
    std::fs::create_dir_all(&out).with_context(|| format!("cannot create {}", out.display()))?;
    let drafts = tempfile::tempdir_in(&out).with_context(|| format!("cannot write in {}", out.display()))?;
    clap_mangen::generate_to(super::Cli::command(), &drafts)?;
    for shell in [Shell::Bash, Shell::Zsh, Shell::Fish] {
        clap_complete::generate_to(shell, &mut super::Cli::command(), "khepera", drafts.path())?;
    }
    for draft in std::fs::read_dir(&drafts)? {
        let draft = draft?;
        Output::claim(&out.join(draft.file_name()), Kind::Manual)?.write(std::fs::read(draft.path())?)?;
    }
    super::terminal::say(format_args!("wrote the man pages and completions to {}", out.display()))
}
