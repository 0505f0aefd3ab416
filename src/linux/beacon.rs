//! How a command that holds a port is found, whatever its environment and whichever folders exist.
//!
//! A beacon is a socket in Linux's abstract namespace. It has no file that a logout could remove,
//! it goes when its process does, and the kernel lists it. Anyone can connect to it, so both ends
//! ask the kernel who the other is.

use rustix::process::geteuid;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};
use std::{collections::BTreeSet, env, fs, io, os::unix::ffi::OsStrExt};

/// Keeps a test suite and a real run on one machine from finding each other.
const SCOPE_VARIABLE: &str = "KHEPERA_SCOPE";

#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    OwnScope,
    AllScopes,
}

impl Reach {
    /// Services belong to the scope of those who set none.
    pub fn includes_services(self) -> bool {
        self == Self::AllScopes || scope() == 0
    }
}

/// Zero if none is set.
pub fn scope() -> u32 {
    crc32fast::hash(env::var_os(SCOPE_VARIABLE).unwrap_or_default().as_bytes())
}

/// Root may steer every user's robot.
pub fn may_steer(user: u32, owner: u32) -> bool {
    user == owner || user == 0
}

/// The name's last part is random, so that nobody can take it first.
pub fn light() -> io::Result<UnixListener> {
    let unique = getrandom::u64().map_err(|error| io::Error::other(error.to_string()))?;
    let name = format!("khepera/{}/{}/{unique:x}", geteuid().as_raw(), scope());
    UnixListener::bind_addr(&SocketAddr::from_abstract_name(name)?)
}

/// The names of the beacons that this user may steer.
pub fn list(reach: Reach) -> BTreeSet<String> {
    let (user, own_scope) = (geteuid().as_raw(), scope());
    let wanted = |line: &str| {
        let (_, rest) = line.split_once(" @khepera/")?;
        let mut numbers = rest.split('/').map(str::parse::<u32>);
        let (owner, scope) = (numbers.next()?.ok()?, numbers.next()?.ok()?);
        (may_steer(user, owner) && (reach == Reach::AllScopes || scope == own_scope)).then(|| format!("khepera/{rest}"))
    };
    String::from_utf8_lossy(&fs::read("/proc/net/unix").unwrap_or_default()).lines().filter_map(wanted).collect()
}
