//! The emulator on a pseudo-terminal, in real time, for any client.

use super::SharedEmulator;
use crate::linux::realtime;
use anyhow::{Context, Result, ensure};
use khepera_protocol::{Baud, Wire};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};
use rustix::{pty, termios};
use std::os::{
    fd::OwnedFd,
    unix::fs::{MetadataExt, symlink},
};
use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};
use std::{
    fs,
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

const IDLE: Duration = Duration::from_millis(20);

struct Terminal {
    master: OwnedFd,
    /// Held, or the master would read EIO between clients. As under `rfcomm`, a client's `TIOCEXCL` outlives it.
    slave: OwnedFd,
    link: PathBuf,
}

impl Terminal {
    fn open(link: &Path, baud: u32) -> Result<Self> {
        // A link left by a killed emulator dangles, or is older than the terminal that has its number now.
        let changed = |found: std::io::Result<fs::Metadata>| {
            found.map_or((i64::MAX, 0), |found| (found.ctime(), found.ctime_nsec()))
        };
        let left_over = fs::read_link(link).is_ok_and(|target| {
            target.starts_with("/dev/pts") && changed(fs::metadata(target)) > changed(fs::symlink_metadata(link))
        });
        if left_over {
            fs::remove_file(link)?;
        }
        ensure!(
            fs::symlink_metadata(link).is_err(),
            "{} exists; choose another path, or remove it if no emulator is using it",
            link.display()
        );
        let master = pty::openpt(pty::OpenptFlags::RDWR | pty::OpenptFlags::NOCTTY | pty::OpenptFlags::CLOEXEC)?;
        pty::grantpt(&master)?;
        pty::unlockpt(&master)?;
        rustix::fs::fcntl_setfl(&master, OFlags::NONBLOCK)?;
        let name = pty::ptsname(&master, Vec::new())?.into_string()?;
        let slave = rustix::fs::open(&name, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())?;
        // A fresh terminal echoes, and the robot would read its own banner.
        let mut settings = termios::tcgetattr(&slave)?;
        settings.make_raw();
        settings.set_speed(baud)?;
        termios::tcsetattr(&slave, termios::OptionalActions::Now, &settings)?;
        symlink(name, link)
            .with_context(|| format!("cannot create {}; check that its folder exists and is yours", link.display()))?;
        Ok(Self { master, slave, link: link.into() })
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.link);
    }
}

/// Serves until dropped.
pub struct PtyServer {
    epoch: Instant,
    quit: Arc<AtomicBool>,
    thread: Option<thread::JoinHandle<()>>,
}

impl PtyServer {
    pub fn start(emulator: SharedEmulator, link: &Path) -> Result<Self> {
        let baud = emulator.lock().wire().baud.into();
        let (terminal, epoch, quit) = (Terminal::open(link, baud)?, Instant::now(), Arc::new(AtomicBool::new(false)));
        let asked_to_quit = quit.clone();
        let thread = thread::Builder::new().name("emulator".into()).spawn(move || {
            // A robot has a processor of its own, so it must not wait for the host's.
            realtime::request(realtime::Rank::Robot);
            if let Err(error) = serve(&emulator, terminal, epoch, &asked_to_quit) {
                tracing::error!("the emulator failed: {error:#}");
            }
        })?;
        Ok(Self { epoch, quit, thread: Some(thread) })
    }

    /// The time on the robot's clock.
    pub fn now(&self) -> Duration {
        self.epoch.elapsed()
    }
}

impl Drop for PtyServer {
    fn drop(&mut self) {
        self.quit.store(true, Ordering::Relaxed);
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}

fn serve(emulator: &SharedEmulator, mut terminal: Terminal, epoch: Instant, quit: &AtomicBool) -> Result<()> {
    let (mut buffer, baud) = ([0; 256], emulator.lock().wire().baud.into());
    while !quit.load(Ordering::Relaxed) {
        if emulator.lock().is_unplugged(epoch.elapsed()) {
            let link = terminal.link.clone();
            drop(terminal);
            while emulator.lock().is_unplugged(epoch.elapsed()) && !quit.load(Ordering::Relaxed) {
                emulator.lock().advance(epoch.elapsed());
                thread::sleep(IDLE);
            }
            terminal = Terminal::open(&link, baud)?;
        }
        let bytes = emulator.lock().advance(epoch.elapsed());
        if !bytes.is_empty() {
            // Bytes that nobody reads are lost, as on a wire.
            let _ = rustix::io::write(&terminal.master, &bytes);
        }
        let due = emulator.lock().next_due();
        let wait = due.map_or(IDLE, |due| due.saturating_sub(epoch.elapsed()).min(IDLE));
        match poll(&mut [PollFd::new(&terminal.master, PollFlags::IN)], Some(&Timespec::try_from(wait)?)) {
            Ok(0) | Err(rustix::io::Errno::INTR) => {}
            ready => {
                ready?;
                let count = rustix::io::read(&terminal.master, &mut buffer).unwrap_or(0);
                let now = epoch.elapsed();
                let settings = termios::tcgetattr(&terminal.slave)?;
                let stop_bits = 1 + u8::from(settings.control_modes.contains(termios::ControlModes::CSTOPB));
                if let Ok(baud) = Baud::try_from(settings.output_speed()) {
                    emulator.lock().receive_on(Wire { baud, stop_bits }, now, &buffer[..count]);
                }
                if count == buffer.len() {
                    // A client that floods must not pin a real-time thread to its core.
                    thread::sleep(Duration::from_millis(1));
                }
            }
        }
    }
    Ok(())
}
