//! The port of a robot that is being driven, and how `stop` writes to it while its holder is frozen.
//!
//! A frozen holder cannot say where its port is. So it keeps an empty memfd open whose name says so, which its
//! user and root can read in `/proc`, and which no other process can forge.

use crate::link::{Address, Link, Port, serial};
use crate::runtime::block_on;
use anyhow::{Context, Result};
use khepera_protocol::{Baud, Dialect, Phrasebook, Wire};
use rustix::fs::{MemfdFlags, Mode, OFlags, memfd_create};
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, geteuid, pidfd_getfd, pidfd_open};
use std::net::{SocketAddr, TcpStream};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::os::unix::fs::MetadataExt;
use std::{fs, io, time::Duration};

const RECORD_PREFIX: &str = "khepera-port";
const DIRECT_STOP_TIMEOUT: Duration = Duration::from_secs(2);

pub struct GuardedPort {
    descriptor: OwnedFd,
    is_exclusive: bool,
    _record: OwnedFd,
}

impl GuardedPort {
    pub fn new(port: BorrowedFd, baud: Baud, dialect: Dialect) -> io::Result<Self> {
        let descriptor = port.try_clone_to_owned()?;
        let peer = rustix::net::getpeername(port).ok().flatten().and_then(|peer| SocketAddr::try_from(peer).ok());
        let peer = peer.map_or("serial".into(), |peer| peer.to_string());
        let name = format!("{RECORD_PREFIX} {} {baud} {} {peer}", descriptor.as_raw_fd(), dialect.key());
        let record = memfd_create(name, MemfdFlags::CLOEXEC)?;
        Ok(Self { is_exclusive: serial::try_set_exclusive(port), descriptor, _record: record })
    }
}

impl AsFd for GuardedPort {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.descriptor.as_fd()
    }
}

impl Drop for GuardedPort {
    fn drop(&mut self) {
        if self.is_exclusive {
            let _ = rustix::termios::ioctl_tiocnxcl(&self.descriptor);
        }
    }
}

/// A link on another process's port, which has sent its first zero.
pub async fn take_over_port(port: BorrowedFd<'_>, baud: Baud, dialect: Dialect) -> io::Result<Link<Port>> {
    let mut link = Link::new(Port::share(port)?, dialect.wire(Wire::two_stop_bits(baud)));
    link.phrases = Phrasebook::new(dialect);
    // If the port has closed, the next write says so.
    let _ = link.take_over().await;
    Ok(link)
}

/// Another process's [`GuardedPort`].
pub struct RemotePort {
    pub address: Address,
    process: Pid,
    descriptor_number: RawFd,
    baud: Baud,
    dialect: Dialect,
}

impl RemotePort {
    pub fn find(process: Pid) -> Option<Self> {
        let directory = format!("/proc/{}/fd", process.as_raw_nonzero());
        let parse_record = |entry: fs::DirEntry| {
            let target = fs::read_link(entry.path()).ok()?;
            let fields: Vec<&str> = target.to_str()?.strip_prefix("/memfd:")?.split(' ').collect();
            let [RECORD_PREFIX, descriptor_number, baud, dialect, peer, ..] = fields[..] else { return None };
            let descriptor_number = descriptor_number.parse().ok()?;
            let address = match peer.parse::<SocketAddr>() {
                Ok(peer) => Address::Tcp(peer.to_string()),
                Err(_) => Address::Serial(fs::read_link(format!("{directory}/{descriptor_number}")).ok()?),
            };
            Some(Self { address, process, descriptor_number, baud: baud.parse().ok()?, dialect: dialect.parse().ok()? })
        };
        fs::read_dir(&directory).ok()?.flatten().find_map(parse_record)
    }

    /// Needs the permission to trace the process, which root has.
    fn duplicate_descriptor(&self) -> io::Result<OwnedFd> {
        let process = pidfd_open(self.process, PidfdFlags::empty())?;
        Ok(pidfd_getfd(process, self.descriptor_number, PidfdGetfdFlags::empty())?)
    }

    /// Only for this user's own process: root must not open what another user names.
    fn open_again(&self) -> io::Result<OwnedFd> {
        if fs::metadata(format!("/proc/{}", self.process.as_raw_nonzero()))?.uid() != geteuid().as_raw() {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        Ok(match &self.address {
            Address::Serial(path) => {
                rustix::fs::open(path, OFlags::RDWR | OFlags::NOCTTY | OFlags::NONBLOCK, Mode::empty())?
            }
            Address::Tcp(peer) => {
                let stream = TcpStream::connect_timeout(&peer.parse().map_err(io::Error::other)?, DIRECT_STOP_TIMEOUT)?;
                stream.set_nodelay(true)?;
                stream.into()
            }
        })
    }

    /// Says whether the robot confirmed the stop.
    pub fn write_stop(&self) -> Result<bool> {
        let port = self.duplicate_descriptor().or_else(|_| self.open_again());
        let port = port.with_context(|| format!("cannot open {}; try sudo, or switch the robot off", self.address))?;
        rustix::io::ioctl_fionbio(&port, true)?;
        block_on(async {
            let mut link = take_over_port(port.as_fd(), self.baud, self.dialect).await?;
            Ok(link.confirm_stop(DIRECT_STOP_TIMEOUT).await?)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::io::Read;
    use std::net::TcpListener;

    #[test]
    fn opens_a_recorded_port_again_without_tracing_its_holder() {
        let server = TcpListener::bind("127.0.0.1:0").unwrap();
        let connection = TcpStream::connect(server.local_addr().unwrap()).unwrap();
        let _port = GuardedPort::new(connection.as_fd(), Baud::FASTEST, Dialect::Khepera3).unwrap();

        let remote = RemotePort::find(rustix::process::getpid()).unwrap();
        assert_eq!((remote.baud, remote.dialect), (Baud::FASTEST, Dialect::Khepera3));
        rustix::io::write(remote.open_again().unwrap(), b"D").unwrap();
        let mut second_connection = server.incoming().nth(1).unwrap().unwrap();
        let mut received = Vec::new();
        second_connection.read_to_end(&mut received).unwrap();
        assert_eq!(received, b"D");
    }
}
