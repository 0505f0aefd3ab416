//! A serial line's settings.

use serde::{Deserialize, Serialize};
use std::{fmt, str::FromStr, time::Duration};

/// A rate that the robot's mode selector offers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "u32", into = "u32")]
pub struct Baud(u32);

#[derive(Debug, thiserror::Error)]
#[error("a Khepera cannot talk at {0} baud; use 9600, 19200, 38400, 57600 or 115200")]
pub struct UnsupportedBaud(String);

impl Baud {
    /// The likeliest first.
    pub const ALL: [Self; 5] = [Self(38400), Self(9600), Self(19200), Self(57600), Self::FASTEST];
    pub const FASTEST: Self = Self(115200);
}

impl Default for Baud {
    fn default() -> Self {
        Self::ALL[0]
    }
}

impl TryFrom<u32> for Baud {
    type Error = UnsupportedBaud;

    fn try_from(rate: u32) -> Result<Self, UnsupportedBaud> {
        Self::ALL.into_iter().find(|baud| baud.0 == rate).ok_or_else(|| UnsupportedBaud(rate.to_string()))
    }
}

impl From<Baud> for u32 {
    fn from(baud: Baud) -> u32 {
        baud.0
    }
}

impl FromStr for Baud {
    type Err = UnsupportedBaud;

    fn from_str(text: &str) -> Result<Self, UnsupportedBaud> {
        text.parse::<u32>().map_err(|_| UnsupportedBaud(text.into()))?.try_into()
    }
}

impl fmt::Display for Baud {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// There are always eight data bits, and no parity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wire {
    pub baud: Baud,
    pub stop_bits: u8,
}

impl Wire {
    pub const fn one_stop_bit(baud: Baud) -> Self {
        Self { baud, stop_bits: 1 }
    }

    pub const fn two_stop_bits(baud: Baud) -> Self {
        Self { baud, stop_bits: 2 }
    }

    /// Those that a robot may have, at `baud` if that is known, and the likeliest first.
    pub fn candidates(baud: Option<Baud>) -> Vec<Self> {
        let mut all = Baud::ALL.map(Self::two_stop_bits).to_vec();
        all.insert(1, Self::one_stop_bit(Baud::FASTEST));
        all.retain(|wire| baud.is_none_or(|baud| baud == wire.baud));
        all
    }

    pub fn time(self, bytes: usize) -> Duration {
        let bits = bytes as u64 * (9 + u64::from(self.stop_bits));
        Duration::from_nanos(bits * 1_000_000_000 / u64::from(self.baud.0))
    }
}

impl Default for Wire {
    fn default() -> Self {
        Self::two_stop_bits(Baud::default())
    }
}

impl fmt::Display for Wire {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} baud, 8N{}", self.baud, self.stop_bits)
    }
}
