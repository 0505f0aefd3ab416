//! What driving needs from the machine: a port, a guardian and a clock. Tests bring their own.

use super::guarded_port::GuardedPort;
use super::guardian::{Guardian, Post, Pulse};
use crate::link::{Address, Link, Port, Transport, serial};
use crate::linux::{rivals, sleep};
use anyhow::{Context, Error, Result, anyhow};
use khepera_protocol::{Baud, Wire};
use std::{os::fd::AsFd, path::PathBuf, time::Duration};
use tokio::time::Instant;

/// How the wheels are left when the port is given up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Parting {
    Parked,
    Unconfirmed,
    /// The port has gone, or the user wants them left running.
    AsTheyAre,
}

#[expect(async_fn_in_trait, reason = "each caller runs on one thread, so no future needs to be Send")]
pub trait Platform {
    type Port: Transport;

    /// See [`Link::nap`].
    const NAP: fn(Duration);

    async fn open(&mut self) -> Result<Self::Port>;
    /// The settings that the robot's line may have, the likeliest first.
    fn wires(&self) -> Vec<Wire>;
    /// False if a server sets them.
    fn sets_wire(&self) -> bool;
    fn tune(&mut self, port: &mut Self::Port, wire: Wire) -> Result<()>;
    /// Adds what the machine knows to a failure to meet the robot.
    fn explain(&self, failure: Error) -> Error {
        failure
    }
    /// Starts a guardian on the port, in place of any other.
    fn guard(&mut self, link: &Link<Self::Port>, patience: Duration) -> Result<()>;
    /// Tells the guardian that all is well. A dead or frozen one is replaced.
    fn beat(&mut self) -> Pulse;
    /// Makes the guardian close a failed port. It opens the port again if this process dies.
    fn release_port(&mut self);
    /// Ends the guardian.
    fn release(&mut self, parting: Parting);
    /// How long the computer has slept since it booted.
    fn total_sleep(&self) -> Duration;
    async fn sleep_until(&mut self, deadline: Instant);
}

/// This computer, with a robot on one of its ports.
pub struct Machine {
    address: Address,
    /// An adapter that is reset while its port is open, as by a sleep, comes back here under another number.
    socket: Option<PathBuf>,
    wires: Vec<Wire>,
    /// For the next guardian. It is dropped first, so that the port is closed while the last one works.
    post: Option<Post>,
    guardian: Option<Guardian>,
    parting: Parting,
}

impl Machine {
    /// Without a rate, each is tried.
    pub fn new(address: Address, baud: Option<Baud>) -> Self {
        Self {
            address,
            socket: None,
            wires: Wire::candidates(baud),
            guardian: None,
            post: None,
            parting: Parting::Unconfirmed,
        }
    }

    /// How the wheels were last left.
    pub fn parting(&self) -> Parting {
        self.parting
    }

    fn replace_guardian(&mut self, new: Option<Guardian>) {
        if let Some(old) = std::mem::replace(&mut self.guardian, new) {
            old.dismiss();
        }
    }
}

impl Platform for Machine {
    type Port = Port;
    const NAP: fn(Duration) = std::thread::sleep;

    async fn open(&mut self) -> Result<Port> {
        let path = self.address.path();
        if let Some(socket) = &self.socket
            && path.is_some_and(|path| !path.exists())
        {
            return Port::open(&Address::Serial(socket.clone())).await;
        }
        self.socket = path.and_then(serial::by_socket);
        Port::open(&self.address).await
    }

    fn wires(&self) -> Vec<Wire> {
        self.wires.clone()
    }

    fn sets_wire(&self) -> bool {
        self.address.path().is_some()
    }

    fn tune(&mut self, port: &mut Port, wire: Wire) -> Result<()> {
        port.tune(wire).with_context(|| format!("cannot set {} to {wire}", self.address))
    }

    fn explain(&self, failure: Error) -> Error {
        let Some(path) = self.address.path() else { return failure };
        let sees_all = rustix::process::geteuid().is_root() || self.address.is_pseudo_terminal();
        match rivals::complaint(path) {
            Some(complaint) => anyhow!(complaint),
            None if sees_all => failure,
            None => anyhow!(
                "{failure:#}. `sudo fuser -v {}` shows whether another user's program has the port open",
                self.address
            ),
        }
    }

    fn guard(&mut self, link: &Link<Port>, patience: Duration) -> Result<()> {
        let (baud, dialect) = (link.wire.baud, link.phrases.dialect);
        let port = GuardedPort::new(link.port.stream().context("the port is closed")?.as_fd(), baud, dialect)?;
        self.replace_guardian(None);
        let post = self.post.insert(Post { port: Some(port), address: self.address.clone(), baud, dialect, patience });
        self.guardian.insert(Guardian::spawn(post)?).wait_until_ready()
    }

    fn beat(&mut self) -> Pulse {
        let Some(post) = &self.post else { return Pulse::Watching };
        let pulse = self.guardian.as_mut().map_or(Pulse::Dead, Guardian::beat);
        if matches!(pulse, Pulse::Dead | Pulse::Frozen) {
            self.replace_guardian(Guardian::spawn(post).ok());
        }
        // The robot must not drive unguarded.
        if self.guardian.is_none() { Pulse::Acted } else { pulse }
    }

    fn release_port(&mut self) {
        if let Some(post) = &mut self.post {
            post.port = None;
        }
        self.guardian.as_mut().map(Guardian::close_port);
    }

    fn release(&mut self, parting: Parting) {
        self.post = None;
        self.parting = parting;
        self.replace_guardian(None);
    }

    fn total_sleep(&self) -> Duration {
        sleep::total()
    }

    /// Sleeps the thread itself, as tokio's timer has steps of a millisecond.
    async fn sleep_until(&mut self, deadline: Instant) {
        std::thread::sleep(deadline.saturating_duration_since(Instant::now()));
    }
}
