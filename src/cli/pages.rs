//! Writing what a command draws: as a page, as figures, or both.

use crate::files::{Kind, Output};
use crate::plot::{Page, counted};
use crate::record::command_line;
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct FiguresArg {
    /// Write each figure as an SVG file in this folder
    #[arg(long, value_name = "DIR")]
    pub figures: Option<PathBuf>,
}

pub struct Pages {
    page: Option<Output>,
    figures: Option<PathBuf>,
    /// What made them. Each figure carries it too.
    pub origin: String,
}

pub fn create_folder(folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder)
        .and_then(|()| tempfile::tempfile_in(folder))
        .map(drop)
        .with_context(|| format!("cannot write in the folder {}; name one of yours", folder.display()))
}

impl Pages {
    /// Fails now, rather than after the work.
    pub fn claim(page: Option<&Path>, FiguresArg { figures }: &FiguresArg) -> Result<Self> {
        figures.as_deref().map(create_folder).transpose()?;
        let command = command_line(std::env::args_os().skip(1).map(|argument| argument.to_string_lossy().into()));
        let origin = format!("Made with khepera {} by: {command}", env!("CARGO_PKG_VERSION"));
        Ok(Self {
            page: page.map(|path| Output::claim(path, Kind::Page)).transpose()?,
            figures: figures.clone(),
            origin,
        })
    }

    pub fn are_wanted(&self) -> bool {
        self.page.is_some() || self.figures.is_some()
    }

    /// For a command that also writes a table.
    pub fn claim_beside(&self, path: Option<&Path>, kind: Kind) -> Result<Option<Output>> {
        let output = path.map(|path| Output::claim(path, kind)).transpose()?;
        output.as_ref().zip(self.page.as_ref()).map(|(output, page)| output.ensure_apart_from(page)).transpose()?;
        Ok(output)
    }

    /// Says what it wrote.
    pub fn write(self, page: &Page) -> Result<String> {
        let (origin, mut written) = (self.origin, Vec::new());
        if let Some(mut output) = self.page {
            output.write_with(|out| page.write_html(&origin, out))?;
            written.push(output.path().display().to_string());
        }
        if let Some(folder) = self.figures {
            let claim = |figure| Ok((Output::claim(&folder.join(page.file_name(figure)), Kind::Figure)?, figure));
            let files = page.figures().map(claim).collect::<Result<Vec<_>>>()?;
            written.push(format!("{} in {}", counted(files.len(), "figure"), folder.display()));
            files.into_iter().try_for_each(|(mut output, figure)| output.write(figure.to_svg(&origin)))?;
        }
        Ok(written.join(" and "))
    }

    /// For a command whose result is something else.
    pub fn write_if_wanted(self, page: impl FnOnce() -> Result<Page>) -> Result<()> {
        if self.are_wanted() {
            tracing::info!("wrote {}", self.write(&page()?)?);
        }
        Ok(())
    }
}
