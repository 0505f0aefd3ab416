//! What several subcommands share.

use crate::daemon::client::{self, Holder};
use crate::files::{Output, Unsaved};
use crate::link::Address;
use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use rustix::event::{PollFd, PollFlags, poll};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::{fs::File, path::PathBuf, time::Duration};

pub const DEFAULT_PROFILE: &str = "khepera2";
/// How often a wait looks at [`QUIT`].
pub const QUIT_POLL: Duration = Duration::from_millis(20);

/// Raised when the command must wind up and end.
pub static QUIT: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// The program exits with 3 for this.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct EndedHeld(pub String);

/// The program exits with 101 for this, as for any panic, so that systemd starts it again.
#[derive(Debug, thiserror::Error)]
#[error("the loop panicked, and the guardian was left to stop the wheels")]
pub struct Panicked;

#[derive(clap::Args)]
pub struct DaemonArgs {
    /// The daemon's control socket; not needed while only one is running
    #[arg(long, value_name = "PATH")]
    socket: Option<PathBuf>,
    /// The daemon that holds this port
    #[arg(long, value_name = "PATH", conflicts_with = "socket")]
    port: Option<Address>,
}

impl DaemonArgs {
    pub fn find(self) -> Result<Holder> {
        client::find(self.socket.as_deref(), self.port.as_ref())
    }
}

/// From now on SIGINT, SIGTERM and SIGHUP, which have no other owner, raise [`QUIT`].
pub fn quit_flag() -> Result<Arc<AtomicBool>> {
    ctrlc::set_handler(|| QUIT.store(true, Ordering::Relaxed))?;
    Ok(QUIT.clone())
}

pub fn ensure_not_quitting() -> Result<()> {
    ensure!(!QUIT.load(Ordering::Relaxed), "interrupted");
    Ok(())
}

/// Takes one byte at most, so that later commands keep their input. Fails once the input has ended.
pub fn typed_key(patience: Duration) -> Result<Option<u8>> {
    let (keyboard, mut key) = (std::io::stdin(), [0]);
    if poll(&mut [PollFd::new(&keyboard, PollFlags::IN)], Some(&patience.try_into()?)) != Ok(1) {
        return Ok(None);
    }
    ensure!(rustix::io::read(&keyboard, &mut key)? > 0, "nobody answered");
    Ok(Some(key[0]))
}

/// Opens a log or a trace. For a pipe, that means waiting for its reader.
pub fn open_growing(output: &Output) -> Result<File> {
    if let Some(file) = output.open()? {
        return Ok(file);
    }
    tracing::info!("waiting for something to read {}", output.path().display());
    loop {
        ensure_not_quitting()?;
        std::thread::sleep(QUIT_POLL);
        if let Some(file) = output.open()? {
            return Ok(file);
        }
    }
}

/// Writes learning or a measurement, which must end up somewhere.
pub fn keep(output: &mut Output, text: &str) -> Result<()> {
    output.write_or_rescue(text).map_err(|unsaved| print_if_lost(unsaved, text))
}

pub fn print_if_lost(unsaved: Unsaved, text: &str) -> anyhow::Error {
    if unsaved.rescued.is_none() {
        tracing::error!("no disk takes this file, so copy it from here:\n{text}");
    }
    unsaved.into()
}

/// Drawn only on a terminal.
pub fn progress_bar(length: u64) -> Result<ProgressBar> {
    Ok(ProgressBar::new(length).with_style(ProgressStyle::with_template("{bar:30} {percent}% {elapsed} {msg}")?))
}
