//! A second process that holds the port, and stops the wheels when the daemon dies or freezes.
//!
//! Its standard input is a socket that carries the daemon's heartbeat, and its standard output is
//! the port. End of file means that the daemon is dead; silence, that it is frozen. It answers each
//! heartbeat, so that the daemon can tell the same of it.

use super::guarded_port::{GuardedPort, take_over_port};
use super::{Errand, SHUTDOWN_TIMEOUT, shut_down};
use crate::link::Address;
use crate::{linux::realtime, runtime::block_on};
use anyhow::{Context, Result, ensure};
use khepera_protocol::{Baud, Dialect};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process};
use std::io::{self, ErrorKind, Read, Write};
use std::os::{
    fd::{AsFd, OwnedFd},
    unix::net::{UnixDatagram, UnixStream},
    unix::process::CommandExt,
};
use std::{
    path::PathBuf,
    process::{Child, Command, Stdio},
    sync::Arc,
    time::{Duration, Instant},
};

/// Not "khepera", so that `killall -9 khepera` leaves it to do its job.
const NAME: &std::ffi::CStr = c"kh-guardian";
const AWAKE: u8 = b'r';
const ACTED: u8 = b'a';
const HEARTBEAT: u8 = b'.';
const CLOSE_PORT: u8 = b'c';
const FIRST_ATTEMPT_TIMEOUT: Duration = Duration::from_millis(200);
const START_PATIENCE: Duration = Duration::from_secs(5);
/// A killed process is gone long before this, unless a debugger holds it.
const KILL_PATIENCE: Duration = Duration::from_millis(20);

/// The silence after which the guardian acts.
pub fn patience(tick: Duration) -> Duration {
    3 * tick + Duration::from_millis(50)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pulse {
    Watching,
    /// It found the daemon frozen, and stopped the wheels.
    Acted,
    Dead,
    /// It has stopped answering.
    Frozen,
}

/// What a guardian needs in order to stop a robot.
pub struct Post {
    /// None while the port is closed.
    pub port: Option<GuardedPort>,
    pub address: Address,
    pub baud: Baud,
    pub dialect: Dialect,
    pub patience: Duration,
}

/// The daemon's end. Dropping it makes the guardian stop the wheels.
pub struct Guardian {
    child: Child,
    socket: UnixStream,
    patience: Duration,
    /// When the oldest unanswered heartbeat must be answered.
    answer_due: Option<Instant>,
    end_patience: Duration,
}

impl Guardian {
    pub fn spawn(&Post { ref port, ref address, baud, dialect, patience }: &Post) -> Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        socket.set_nonblocking(true)?;
        // This name still works after the binary has been upgraded on disk.
        let child = Command::new("/proc/self/exe")
            .arg0(NAME.to_string_lossy().as_ref())
            .args(["guardian", &baud.to_string(), dialect.key(), &format!("{}us", patience.as_micros())])
            .arg(PathBuf::from(address.absolute()?))
            .stdin(OwnedFd::from(theirs))
            .stdout(port.as_ref().map_or(Ok(Stdio::null()), |port| port.as_fd().try_clone_to_owned().map(Stdio::from))?)
            .stderr(Stdio::null())
            .spawn()
            .context("cannot start the guardian process")?;
        let answer_due = Some(Instant::now() + START_PATIENCE);
        let mut guardian = Self { child, socket, patience, answer_due, end_patience: 2 * SHUTDOWN_TIMEOUT };
        if port.is_none() {
            guardian.close_port();
        }
        Ok(guardian)
    }

    pub fn close_port(&mut self) {
        // A dead guardian has closed it already.
        let _ = self.socket.write(&[CLOSE_PORT]);
    }

    /// Until this returns, a signal to the daemon's process group would kill the guardian too.
    pub fn wait_until_ready(&mut self) -> Result<()> {
        poll(&mut [PollFd::new(&self.socket, PollFlags::IN)], Some(&START_PATIENCE.try_into()?))?;
        let mut answer = [0];
        ensure!(self.socket.read(&mut answer).is_ok() && answer == [AWAKE], "the guardian process did not start");
        self.answer_due = None;
        Ok(())
    }

    /// Never blocks.
    pub fn beat(&mut self) -> Pulse {
        let (mut news, now) = ([0; 16], Instant::now());
        let heard = self.socket.read(&mut news);
        if heard.is_ok() {
            self.answer_due = None;
        }
        let due = *self.answer_due.get_or_insert(now + self.patience);
        match (self.socket.write(&[HEARTBEAT]), heard) {
            (_, Ok(count)) if news[..count].contains(&ACTED) => Pulse::Acted,
            (Err(_), _) | (_, Ok(0)) => Pulse::Dead,
            _ if now > due => Pulse::Frozen,
            _ => Pulse::Watching,
        }
    }

    /// Ends it without touching the wheels.
    pub fn dismiss(mut self) {
        let _ = self.child.kill();
        self.end_patience = KILL_PATIENCE;
    }
}

impl Drop for Guardian {
    fn drop(&mut self) {
        let _ = self.socket.shutdown(std::net::Shutdown::Write);
        let _ = kill_process(Pid::from_child(&self.child), Signal::CONT);
        let deadline = Instant::now() + self.end_patience;
        while matches!(self.child.try_wait(), Ok(None)) && Instant::now() < deadline {
            std::thread::sleep(Duration::from_micros(200));
        }
    }
}

/// The guardian process itself.
pub fn watch(address: &Address, baud: Baud, dialect: Dialect, patience: Duration) -> Result<()> {
    rustix::process::setsid()?;
    // Even if it has been stopped, the daemon's death wakes it.
    rustix::process::set_parent_process_death_signal(Some(Signal::CONT))?;
    rustix::thread::set_name(NAME)?;
    // A shutdown signals every process at once, and this one must be the last to go.
    ctrlc::set_handler(|| {})?;
    realtime::request(realtime::Rank::Guardian);
    let (mut daemon, port) = (UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?), io::stdout());
    let _ = daemon.write(&[AWAKE]);
    let mut timeout = patience;
    let mut has_acted = false;
    let mut has_port = true;
    let mut messages = [0; 64];
    loop {
        let mut watched = [PollFd::new(&daemon, PollFlags::IN), PollFd::new(&port, PollFlags::empty())];
        let polled = poll(&mut watched, Some(Timespec::try_from(timeout)?).filter(|_| has_port).as_ref());
        let mut is_port_closed = !watched[1].revents().is_empty();
        match polled {
            Err(rustix::io::Errno::INTR) => {}
            _ if is_port_closed => {}
            Ok(0) => {
                if !std::mem::replace(&mut has_acted, true) {
                    let _ = daemon.write(&[ACTED]);
                }
                // In short attempts, so as to leave the line to a daemon that wakes.
                let stopped = block_on(async {
                    Ok(take_over_port(port.as_fd(), baud, dialect).await?.confirm_stop(patience / 2).await?)
                });
                is_port_closed = stopped.is_err();
                // And again later, as it may wake for just long enough to send one command.
                timeout = if matches!(stopped, Ok(true)) { patience } else { Duration::ZERO };
            }
            _ => match daemon.read(&mut messages) {
                Ok(count @ 1..) => {
                    is_port_closed = messages[..count].contains(&CLOSE_PORT);
                    timeout = patience;
                    has_acted = false;
                    let _ = daemon.write(&[AWAKE]);
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Ok(0) | Err(_) => break,
            },
        }
        if is_port_closed {
            close_standard_output()?;
            has_port = false;
        }
    }
    block_on(stop_after_daemon(address, baud, dialect))
}

/// Leaves a socket without a peer there, on which every exchange fails as on a closed port.
fn close_standard_output() -> io::Result<()> {
    Ok(rustix::stdio::dup2_stdout(UnixDatagram::unbound()?)?)
}

async fn stop_after_daemon(address: &Address, baud: Baud, dialect: Dialect) -> Result<()> {
    let port = io::stdout();
    let mut link = take_over_port(port.as_fd(), baud, dialect).await?;
    // The daemon could not clear it.
    let _ = rustix::termios::ioctl_tiocnxcl(&port);
    if link.confirm_stop(FIRST_ATTEMPT_TIMEOUT).await.unwrap_or(false) {
        return Ok(());
    }
    // The link has its own descriptors, which it closes if it must reconnect.
    close_standard_output()?;
    let mut errand = Errand::begin("guardian", address, Some(baud), Arc::default())?;
    Ok(shut_down(&mut errand.platform, link).await?)
}
