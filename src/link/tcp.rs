//! Connecting to a serial server or a bridge.

use super::{Address, Busy, WrongAddress};
use anyhow::{Result, anyhow};
use rustix::net::sockopt;
use std::net::{SocketAddr, ToSocketAddrs};
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::{linux::net::SocketAddrExt, unix::net};
use std::{io, time::Duration};
use tokio::{net::TcpStream, time::timeout};

const CONNECT_PATIENCE: Duration = Duration::from_secs(2);
/// A connection that takes nothing for this long is given up, so that a new one can be made.
const DEAD_AFTER_MS: u32 = 10_000;

/// Keeps this computer's other commands off a server, which may take several clients at once.
pub struct Claim {
    _names: Vec<net::UnixDatagram>,
}

impl Claim {
    fn stake(peers: &[SocketAddr]) -> io::Result<Self> {
        let bind =
            |peer| net::UnixDatagram::bind_addr(&net::SocketAddr::from_abstract_name(format!("khepera-tcp-{peer}"))?);
        Ok(Self { _names: peers.iter().map(bind).collect::<io::Result<_>>()? })
    }
}

pub async fn connect(server: &str) -> Result<(OwnedFd, Claim)> {
    let address = Address::Tcp(server.into());
    let connect = async {
        let found = tokio::net::lookup_host(server).await.map_err(|error| match error.kind() {
            io::ErrorKind::InvalidInput => {
                WrongAddress(format!("{address} is no address; give tcp://HOST:PORT")).into()
            }
            _ => anyhow!("cannot find {address}: {error}; check the host's name and the network"),
        });
        let mut peers: Vec<_> = found?.collect();
        peers.sort();
        peers.dedup();
        let claim = Claim::stake(&peers).map_err(|error| match error.kind() {
            io::ErrorKind::AddrInUse => Busy(address.clone()).into(),
            _ => anyhow!(error),
        })?;
        let stream = TcpStream::connect(&peers[..]).await.map_err(|error| {
            anyhow!(
                "cannot connect to {address}: {error}; check that its serial server is running, and the port's number"
            )
        })?;
        stream.set_nodelay(true)?;
        sockopt::set_tcp_user_timeout(&stream, DEAD_AFTER_MS)?;
        Ok((stream.into_std()?.into(), claim))
    };
    timeout(CONNECT_PATIENCE, connect).await.map_err(|_| anyhow!("{address} does not answer; check the network"))?
}

/// A server that sends a reply in parts may wait for each to be acknowledged, which Linux puts off for 40 ms.
pub fn acknowledge_at_once(socket: BorrowedFd) {
    let _ = sockopt::set_tcp_quickack(socket, true);
}

/// Names are looked up only if nothing else tells.
pub fn is_same(a: &str, b: &str) -> bool {
    let peers = |server: &str| server.to_socket_addrs().map(Vec::from_iter).unwrap_or_default();
    let shares_peer = || {
        let others = peers(b);
        peers(a).iter().any(|peer| others.contains(peer))
    };
    a == b || (a.rsplit(':').next() == b.rsplit(':').next() && shares_peer())
}
