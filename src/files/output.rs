//! The one rule for writing to a path that a user gave.
//!
//! A file is replaced only by another of its own kind, which also protects every input. A log is
//! never replaced. A controller or a profile is first copied aside, unless the new one grew from it.

use super::atomic::{cannot_write, folder_of, replace, replace_with, resolve, same_file};
use super::{Kind, in_state_folder, unique_name};
use anyhow::{Context, Result, bail, ensure};
use rustix::fs::OFlags;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

/// In memory, so it takes a file when the disk is full.
const LAST_RESORT: &str = "/dev/shm";

const PICTURES: [&str; 6] = ["svg", "png", "jpg", "jpeg", "pdf", "eps"];

/// Changes whenever a file does.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Stamp {
    inode: u64,
    length: u64,
    modified: (i64, i64),
}

impl Stamp {
    /// `None` unless there is a regular file with something in it to lose.
    fn of(path: &Path) -> Option<Self> {
        let file = fs::metadata(path).ok().filter(|file| file.is_file() && file.len() > 0)?;
        Some(Self { inode: file.ino(), length: file.len(), modified: (file.mtime(), file.mtime_nsec()) })
    }
}

/// A write that failed, and where its content went instead.
#[derive(Debug, thiserror::Error)]
#[error("{error}. {}", rescued.as_ref().map_or("No other folder would take it".into(), |path| format!("It is kept in {path} instead")))]
pub struct Unsaved {
    pub error: String,
    pub rescued: Option<String>,
}

/// A path that may be written.
#[derive(Debug)]
pub struct Output {
    path: PathBuf,
    kind: Kind,
    /// What was there when it was claimed, or last written.
    known: Option<Stamp>,
    keeps_old: bool,
    rescued: Option<PathBuf>,
}

impl Output {
    /// Fails now, rather than after minutes of work.
    pub fn claim(path: &Path, kind: Kind) -> Result<Self> {
        let name = path.display();
        let output =
            Self { path: path.into(), kind, known: Stamp::of(path), keeps_old: kind.is_precious(), rescued: None };
        ensure!(!path.is_dir(), "{name} is a folder; name a file");
        let is_picture =
            path.extension().is_some_and(|ending| PICTURES.iter().any(|picture| ending.eq_ignore_ascii_case(picture)));
        ensure!(
            kind == Kind::Figure || !is_picture,
            "{name} would hold {}, and no picture; choose another ending, and use --figures DIR for SVG files",
            kind.name()
        );
        if output.is_stream() {
            ensure!(kind.can_stream(), "{name} is not a regular file; name one");
            return Ok(output);
        }
        ensure!(
            kind != Kind::Log || !path.exists(),
            "{name} exists, and is never overwritten with a log; choose another name"
        );
        if output.known.is_some() {
            match Kind::of(path) {
                Some(Kind::Log) => bail!("{name} is a log, and a log is never overwritten; choose another name"),
                Some(found) if found == kind => {}
                found => bail!(
                    "{name} is {}, so it is never overwritten with {}; choose another name, or remove it first",
                    found.map_or("another kind of file", Kind::name),
                    kind.name()
                ),
            }
        }
        tempfile::tempfile_in(folder_of(&resolve(path))).with_context(|| cannot_write(path))?;
        Ok(output)
    }

    /// For a command with two outputs.
    pub fn ensure_apart_from(&self, other: &Self) -> Result<()> {
        ensure!(
            !same_file(&self.path, &other.path),
            "{} cannot hold both {} and {}; give each a name of its own",
            self.path.display(),
            self.kind.name(),
            other.kind.name()
        );
        Ok(())
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn has_content(&self) -> bool {
        self.known.is_some()
    }

    /// A pipe or a device.
    pub fn is_stream(&self) -> bool {
        fs::metadata(&self.path).is_ok_and(|found| !found.is_file())
    }

    /// What will be written builds on `continued`, so no copy is needed if the file holds exactly that text.
    /// Any other text has comments or edits to lose.
    pub fn carry_on(&mut self, continued: &str) {
        self.keeps_old &= !fs::read(&self.path).is_ok_and(|content| content == continued.as_bytes());
    }

    fn ensure_unchanged(&self) -> Result<()> {
        ensure!(
            Stamp::of(&self.path).is_none_or(|now| Some(now) == self.known),
            "something else has written {} meanwhile, so it is left alone; give each command a file of its own",
            self.path.display()
        );
        Ok(())
    }

    /// Opens a file that grows. `None` means a pipe that nothing reads yet.
    pub fn open(&self) -> Result<Option<File>> {
        self.ensure_unchanged()?;
        let mut options = File::options();
        options.write(true).create(true).truncate(true).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY);
        // Two runs may have claimed one name at the same moment.
        options.create_new(self.kind == Kind::Log && !self.is_stream());
        let file = match options.open(&self.path) {
            Err(error) if error.raw_os_error() == Some(libc::ENXIO) && self.is_stream() => return Ok(None),
            opened => opened.with_context(|| cannot_write(&self.path))?,
        };
        rustix::fs::fcntl_setfl(&file, OFlags::empty())?;
        Ok(Some(file))
    }

    /// Replaces the file whole, or not at all.
    pub fn write_with<T>(&mut self, write: impl FnOnce(&mut BufWriter<&File>) -> Result<T>) -> Result<T> {
        let result = replace_with(&self.path, |draft| {
            let result = write(draft)?;
            self.ensure_unchanged()?;
            Ok(result)
        })?;
        (self.known, self.keeps_old) = (Stamp::of(&self.path), false);
        Ok(result)
    }

    pub fn write(&mut self, content: impl AsRef<[u8]>) -> Result<()> {
        let (content, failure) = (content.as_ref(), cannot_write(&self.path));
        if self.keeps_old && Stamp::of(&self.path).is_some() {
            self.ensure_unchanged()?;
            self.copy_aside_unless(content)?;
        }
        self.write_with(|draft| draft.write_all(content).context(failure))
    }

    fn copy_aside_unless(&self, same_as: &[u8]) -> Result<()> {
        let old = fs::read(&self.path).with_context(|| format!("cannot read {}", self.path.display()))?;
        if old != same_as {
            let mut names = (1..).map(|number| self.path.with_added_extension(format!("old-{number}")));
            let copy = names.find(|name| fs::symlink_metadata(name).is_err()).expect("the numbers do not end");
            replace(&copy, old)?;
            tracing::info!("what {} held before is kept in {}", self.path.display(), copy.display());
        }
        Ok(())
    }

    /// For learning and measurements: if the path fails, they go to another folder.
    pub fn write_or_rescue(&mut self, text: &str) -> Result<(), Unsaved> {
        let Err(error) = self.write(text) else {
            self.rescued.take().map(fs::remove_file);
            return Ok(());
        };
        let rescued = self.rescue(text).map(|place| place.display().to_string());
        Err(Unsaved { error: format!("{error:#}"), rescued })
    }

    /// Into one file for as long as that can be written.
    fn rescue(&mut self, text: &str) -> Option<&Path> {
        if self.rescued.as_ref().is_none_or(|place| replace(place, text).is_err()) {
            let stem = format!("{}-{}-", self.path.file_stem().unwrap_or_default().display(), unique_name());
            let write_in = |folder: PathBuf| {
                let mut file = tempfile::Builder::new().prefix(&stem).suffix(".toml").tempfile_in(folder).ok()?;
                file.write_all(text.as_bytes()).and_then(|()| file.as_file().sync_all()).ok()?;
                file.keep().ok().map(|(_, path)| path)
            };
            let mut folders = in_state_folder("rescued", "").into_iter().chain([LAST_RESORT.into()]);
            self.rescued = Some(folders.find_map(write_in)?);
        }
        self.rescued.as_deref()
    }
}
