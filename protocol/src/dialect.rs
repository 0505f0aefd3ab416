//! What is fixed for each kind of robot that can be driven.

use crate::{Baud, Wire, fields::contains};
use serde::{Deserialize, Serialize};
use std::str::FromStr;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    /// A I or a II.
    #[default]
    Khepera,
    Khepera3,
    Khepera4,
    #[serde(rename = "e-puck")]
    EPuck,
}

const BANNERS: [&str; 4] =
    ["ROM of minirobot KHEPERA", "Serial Communication Protocol", "Khepera3 OS", "WELCOME to the SerCom protocol"];

/// A reset can cut a reply short, so a banner may start anywhere in a line.
pub fn is_banner(line: &[u8]) -> bool {
    BANNERS.iter().any(|text| contains(line, text))
}

/// The robot's words, if the line is a refusal.
pub fn refusal(line: &[u8]) -> Option<&'static str> {
    let said = ["Command not found", "Protocol error"].into_iter().find(|text| contains(line, text));
    said.or((line == b"$").then_some("$"))
}

impl Dialect {
    pub const ALL: [Self; 4] = [Self::Khepera, Self::Khepera3, Self::Khepera4, Self::EPuck];

    /// As profiles give it.
    pub fn key(self) -> &'static str {
        ["khepera", "khepera3", "khepera4", "e-puck"][self as usize]
    }

    pub fn name(self) -> &'static str {
        ["a Khepera I or II", "a Khepera III", "a Khepera IV", "an e-puck"][self as usize]
    }

    /// The sensors that look outwards. In a reply they come before any that face the ground.
    pub fn sensors(self) -> usize {
        [8, 9, 8, 8][self as usize]
    }

    /// An e-puck has them only with its ground module.
    pub fn ground_sensors(self) -> usize {
        [0, 2, 4, 3][self as usize]
    }

    /// How many bits its readings of proximity and light have beyond ten.
    #[inline]
    pub fn extra_bits(self) -> u32 {
        [0, 2, 0, 2][self as usize]
    }

    #[inline]
    pub fn highest_reading(self) -> u16 {
        (1024 << self.extra_bits()) - 1
    }

    /// Pulses a second for a speed of 1 on the wire. A III's two firmwares differ in the pulse, not in this.
    pub fn pulse_rate(self) -> f32 {
        [100.0, 0.149, 100.0, 1.0][self as usize]
    }

    /// The highest speed on the wire that the robot regulates.
    pub fn top_speed(self) -> i32 {
        [127, 43_000, 1200, 1000][self as usize]
    }

    /// The robot's own side of a line that it answered on. Over Bluetooth or USB, any setting gets through.
    pub fn wire(self, answered_on: Wire) -> Wire {
        if self == Self::Khepera { Wire::two_stop_bits(answered_on.baud) } else { Wire::one_stop_bit(Baud::FASTEST) }
    }

    /// A stray byte puts an e-puck into a binary mode, which a NUL ends. A binary command may first take
    /// four bytes as the wheel speeds.
    pub fn wake_up(self) -> &'static [u8] {
        if self == Self::EPuck { &[0; 6] } else { &[] }
    }
}

impl FromStr for Dialect {
    type Err = &'static str;

    fn from_str(key: &str) -> Result<Self, Self::Err> {
        Self::ALL.into_iter().find(|dialect| dialect.key() == key).ok_or("no such dialect")
    }
}
