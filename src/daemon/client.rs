//! Finding the commands that hold ports, and talking to them.

use super::{OtherPort, Request, SetupReply, socket};
use crate::control::ControllerFile;
use crate::files::MAX_TEXT_BYTES;
use crate::link::Address;
use crate::linux::beacon::{self, Reach, may_steer};
use crate::runtime::block_on;
use anyhow::{Context, Result, anyhow, bail, ensure};
use khepera_calibration::{Profile, stored::Stored};
use rustix::net::sockopt::{self, Timeout};
use rustix::net::{AddressFamily, SocketAddrUnix, SocketFlags, SocketType};
use rustix::process::Pid;
use serde_json::Value;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::{collections::HashSet, fmt, time::Duration};

const PATIENCE: Duration = Duration::from_secs(8);
/// Connecting waits only when a frozen daemon's queue of clients is full.
const CONNECT_PATIENCE: Duration = Duration::from_millis(200);

/// Where a command that holds a port listens.
#[derive(Clone, Debug)]
pub enum Holder {
    Socket(PathBuf),
    Beacon(String),
}

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Socket(path) => path.display().fmt(f),
            Self::Beacon(name) => write!(f, "@{name}"),
        }
    }
}

/// The holder neither accepted nor refused the request.
#[derive(Debug, thiserror::Error)]
pub(super) enum NoAnswer {
    #[error(
        "the daemon at {0} is frozen or does not answer; if the robot still moves, switch it off. On waking it obeys a stop, but nothing that would start the wheels"
    )]
    Timeout(Holder),
    #[error("the daemon at {0} ended without an answer; `khepera stop --port PATH` stops its robot")]
    Closed(Holder),
}

/// A request that is on its way.
pub(super) struct Pending {
    holder: Holder,
    stream: BufReader<UnixStream>,
}

impl Holder {
    fn connect(&self) -> io::Result<UnixStream> {
        let address = match self {
            Self::Socket(path) => SocketAddrUnix::new(path),
            Self::Beacon(name) => SocketAddrUnix::new_abstract_name(name.as_bytes()),
        }?;
        let socket = rustix::net::socket_with(AddressFamily::UNIX, SocketType::STREAM, SocketFlags::CLOEXEC, None)?;
        sockopt::set_socket_timeout(&socket, Timeout::Send, Some(CONNECT_PATIENCE))?;
        rustix::net::connect(&socket, &address)?;
        Ok(socket.into())
    }

    pub(super) fn find_pid(&self) -> Option<Pid> {
        self.process().and_then(Pid::from_raw)
    }

    /// Its process, if it is there and this user may steer it. It shows as 0 if it is in another container, or
    /// so long frozen that it takes no more clients.
    fn process(&self) -> Option<i32> {
        let stream = match self.connect() {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Some(0),
            connected => connected.ok()?,
        };
        stream.set_nonblocking(true).ok()?;
        // Through tokio, as rustix cannot represent that 0.
        let peer = block_on(async { Ok(tokio::net::UnixStream::from_std(stream)?.peer_cred()?) }).ok()?;
        peer.pid().filter(|_| may_steer(rustix::process::geteuid().as_raw(), peer.uid()))
    }

    /// Returns once the request is in the holder's queue, even if the holder is frozen.
    pub(super) fn send(&self, request: &Request) -> Result<Pending> {
        let send = || {
            let mut stream = self.connect()?;
            stream.set_write_timeout(Some(PATIENCE))?;
            stream.write_all((serde_json::to_string(request)? + "\n").as_bytes())?;
            io::Result::Ok(Pending { holder: self.clone(), stream: BufReader::new(stream) })
        };
        send().with_context(|| format!("cannot reach a daemon at {self}; check that it is running, as this user"))
    }

    /// The answer, unless it is a refusal.
    pub fn ask(&self, request: &Request) -> Result<Value> {
        self.send(request)?.read_answer((!matches!(request, Request::Goal { wait: true, .. })).then_some(PATIENCE))
    }

    /// Makes the caller the run's controller. Briefings then come on the connection that this gives.
    pub fn control(&self, name: &str) -> Result<BufReader<UnixStream>> {
        let mut pending = self.send(&Request::Control { name: name.into() })?;
        pending.read_answer(Some(PATIENCE))?;
        Ok(pending.stream)
    }

    /// The run's profile and tick, and its controller unless that is an outside program.
    pub fn setup(&self) -> Result<(Profile, Duration, Option<ControllerFile>)> {
        let reply: SetupReply = serde_json::from_value(self.ask(&Request::Setup)?["setup"].take())?;
        let controller = reply.controller.as_deref().map(ControllerFile::from_toml).transpose()?;
        Ok((Profile::from_toml(&reply.profile)?, Duration::from_micros(reply.tick_us), controller))
    }

    fn port(&self) -> Option<Address> {
        self.ask(&Request::Status).ok()?["status"]["port"].as_str().map(|port| PathBuf::from(port).into())
    }
}

impl Pending {
    pub(super) fn read_answer(&mut self, timeout: Option<Duration>) -> Result<Value> {
        self.stream.get_ref().set_read_timeout(timeout)?;
        let (name, mut line) = (&self.holder, String::new());
        match (&mut self.stream).take(MAX_TEXT_BYTES).read_line(&mut line) {
            Ok(1..) => {}
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => bail!(NoAnswer::Timeout(name.clone())),
            Ok(0) | Err(_) => bail!(NoAnswer::Closed(name.clone())),
        }
        let answer: Value =
            serde_json::from_str(&line).with_context(|| format!("{name} is not a khepera daemon's socket"))?;
        ensure!(answer["other_port"] != true, OtherPort);
        ensure!(answer["ok"] == true, "{}", answer["error"].as_str().unwrap_or("the daemon refused"));
        Ok(answer)
    }
}

/// Every holder that this user may steer, by its socket file where it still has one.
pub fn find_all(reach: Reach) -> Vec<Holder> {
    let sockets = socket::listed(reach).into_iter().map(Holder::Socket);
    let (all, mut seen) = (sockets.chain(beacon::list(reach).into_iter().map(Holder::Beacon)), HashSet::new());
    all.filter(|holder| holder.process().is_some_and(|process| process == 0 || seen.insert(process))).collect()
}

pub fn none_running() -> anyhow::Error {
    anyhow!(
        "no daemon of yours is running; start one with `khepera run`, use sudo for a service, or stop a robot without one by `khepera stop --port PATH`"
    )
}

/// The daemon that the user named, by its socket or its port, or else the only one.
pub fn find(socket: Option<&Path>, port: Option<&Address>) -> Result<Holder> {
    match (socket, port) {
        (Some(socket), _) => Ok(Holder::Socket(socket.into())),
        (_, Some(port)) => find_by_port(port),
        _ => find_one(),
    }
}

pub fn find_by_port(port: &Address) -> Result<Holder> {
    let port = port.absolute()?;
    let holds_it = |holder: &Holder| holder.port().is_some_and(|held| held.is_same_as(&port));
    let found = find_all(Reach::AllScopes).into_iter().find(holds_it);
    found.with_context(|| format!("no daemon of yours answers for {port}; use sudo for a service"))
}

/// The only daemon with a socket in the usual folders, or else the only one anywhere.
fn find_one() -> Result<Holder> {
    let (listed, others): (Vec<_>, _) =
        find_all(Reach::OwnScope).into_iter().partition(|holder| matches!(holder, Holder::Socket(_)));
    let mut holders = if listed.is_empty() { others } else { listed };
    let choice = |holder: &Holder| match (holder, holder.port().unwrap_or_default()) {
        (Holder::Socket(_), port) => format!("\n  --socket {holder}  ({port})"),
        (Holder::Beacon(_), port) => format!("\n  --port {port}"),
    };
    ensure!(
        holders.len() <= 1,
        "{} daemons are running; choose one:{}",
        holders.len(),
        holders.iter().map(choice).collect::<String>()
    );
    holders.pop().ok_or_else(none_running)
}
