//! Where a robot is plugged in.

use super::tcp;
use crate::files::{resolve, same_file};
use serde::{Deserialize, Serialize};
use std::{ffi::OsString, fmt, io, path::Path, path::PathBuf};

const TCP: &str = "tcp://";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "PathBuf", into = "PathBuf")]
pub enum Address {
    Serial(PathBuf),
    /// `HOST:PORT` of a serial server or a bridge.
    Tcp(String),
}

impl Address {
    pub fn path(&self) -> Option<&Path> {
        if let Self::Serial(path) = self { Some(path) } else { None }
    }

    /// With a relative path taken from `folder`.
    pub fn within(&self, folder: &Path) -> Self {
        self.path().map_or_else(|| self.clone(), |path| Self::Serial(folder.join(path)))
    }

    pub fn absolute(&self) -> io::Result<Self> {
        self.path().map_or_else(|| Ok(self.clone()), |path| std::path::absolute(path).map(Self::Serial))
    }

    /// Under any of its names.
    pub fn is_same_as(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Serial(a), Self::Serial(b)) => same_file(a, b),
            (Self::Tcp(a), Self::Tcp(b)) => tcp::is_same(a, b),
            _ => false,
        }
    }

    /// An emulator or a relay is behind it.
    pub fn is_pseudo_terminal(&self) -> bool {
        self.path().is_some_and(|path| resolve(path).starts_with("/dev/pts"))
    }
}

impl Default for Address {
    fn default() -> Self {
        Self::Serial(PathBuf::new())
    }
}

impl From<PathBuf> for Address {
    fn from(given: PathBuf) -> Self {
        match given.to_str().and_then(|text| text.split_at_checked(TCP.len())) {
            Some((scheme, server)) if scheme.eq_ignore_ascii_case(TCP) => {
                Self::Tcp(server.trim_end_matches('/').into())
            }
            _ => Self::Serial(given),
        }
    }
}

impl From<OsString> for Address {
    fn from(given: OsString) -> Self {
        PathBuf::from(given).into()
    }
}

impl From<Address> for PathBuf {
    fn from(address: Address) -> Self {
        address.path().map_or_else(|| address.to_string().into(), Self::from)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Serial(path) => path.display().fmt(f),
            Self::Tcp(server) => write!(f, "{TCP}{server}"),
        }
    }
}
