//! The file under a live log: valid after every write, and never the one to fill its disk.

use super::{Ending, live::closing, recover};
use crate::files::replace_with;
use anyhow::{Result, ensure};
use std::io::{self, Write};
use std::{fs::File, os::unix::fs::FileExt, path::Path};

/// The bytes that logs leave free; on a small disk, a tenth of it.
const RESERVE: u64 = 100_000_000;

/// In bytes.
#[derive(Clone, Copy, Debug)]
pub struct Space {
    pub free: u64,
    pub total: u64,
}

impl Space {
    /// `None` where the file system does not say.
    fn around(file: &File) -> Option<Self> {
        let disk = rustix::fs::fstatvfs(file).ok().filter(|disk| disk.f_blocks > 0)?;
        Some(Self {
            free: disk.f_bavail.saturating_mul(disk.f_frsize),
            total: disk.f_blocks.saturating_mul(disk.f_frsize),
        })
    }

    fn reserve(self) -> u64 {
        RESERVE.min(self.total / 10)
    }

    fn ensure_room_for(self, bytes: u64) -> Result<()> {
        ensure!(
            self.free >= self.reserve() + bytes,
            "the disk is nearly full; make room, for instance by deleting old logs"
        );
        Ok(())
    }
}

pub struct LogFile {
    file: File,
    /// Where the next chunk goes, over the last closing. A pipe or a device has no such place.
    end: Option<u64>,
    /// Whole records that the disk has yet to take.
    pub(super) backlog: Vec<u8>,
    unsynced: bool,
    /// Tests bring a disk of their own.
    pub space: fn(&File) -> Option<Space>,
}

impl LogFile {
    pub fn new(file: File) -> Self {
        let end = file.metadata().is_ok_and(|found| found.is_file()).then_some(0);
        Self { file, end, backlog: Vec::new(), unsynced: false, space: Space::around }
    }

    /// What is not taken stays in the backlog, so a later call carries on without tearing a record.
    pub(super) fn write_backlog(&mut self) -> Result<()> {
        if self.backlog.is_empty() {
            return Ok(());
        }
        if let Some(space) = self.disk() {
            space.ensure_room_for(self.backlog.len() as u64)?;
        }
        Ok(self.pour()?)
    }

    fn disk(&self) -> Option<Space> {
        self.end.and_then(|_| (self.space)(&self.file))
    }

    fn pour(&mut self) -> io::Result<()> {
        let Some(end) = &mut self.end else {
            while !self.backlog.is_empty() {
                let count = self.file.write(&self.backlog)?;
                self.backlog.drain(..count);
            }
            return Ok(());
        };
        self.file.write_all_at(&[&self.backlog[..], &closing()].concat(), *end)?;
        *end += self.backlog.len() as u64;
        self.backlog.clear();
        self.unsynced = true;
        Ok(())
    }

    /// Against a power cut.
    pub(super) fn sync(&mut self) -> io::Result<()> {
        if std::mem::take(&mut self.unsynced) { self.file.sync_data() } else { Ok(()) }
    }

    pub(super) fn finish(mut self) -> Result<()> {
        if self.end.is_none() {
            self.backlog.extend(closing());
        }
        if let Some(space) = self.disk() {
            // The end of a log that is under way says what was lost, so it may use some of the reserve.
            let spared = if self.end == Some(0) { 0 } else { space.reserve() / 2 };
            Space { free: space.free + spared, ..space }.ensure_room_for(self.backlog.len() as u64)?;
        }
        self.pour()?;
        Ok(self.sync()?)
    }
}

/// Replaces the log of a run that is over with an indexed copy.
pub fn add_index(log: &Path) -> Result<()> {
    let file = File::open(log)?;
    if let Some(space) = Space::around(&file) {
        space.ensure_room_for(file.metadata()?.len())?;
    }
    replace_with(log, |copy| {
        ensure!(recover(log, copy)? == Ending::Finished, "{} does not read back to its end", log.display());
        Ok(())
    })
}
