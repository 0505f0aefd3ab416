//! What robots say of their batteries.

use crate::fields::{Problem, epuck_battery, numbers};
use serde::Serialize;
use std::fmt;

/// 3.4 V for each of a Khepera's two cells, where an e-puck calls its one cell empty. The pack cuts off at 6 V.
const LOW_MILLIVOLTS: u16 = 6800;
/// No robot runs on less, so it has another supply.
const LEAST_MILLIVOLTS: i64 = 5000;
const LOW_PERCENT: u8 = 5;
/// An e-puck 1's raw reading at 3.4 V, and one that is above 3.4 V on either e-puck.
const EMPTY_RAW: i64 = 2070;
const SURELY_CHARGED_RAW: i64 = 2800;

/// A Khepera's gauge drifts as its pack ages, so it is judged by its voltage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Battery {
    Millivolts(u16),
    Percent(u8),
    /// An early e-puck tells no more.
    Good(bool),
}

impl Battery {
    pub fn is_low(self) -> bool {
        match self {
            Self::Millivolts(millivolts) => millivolts < LOW_MILLIVOLTS,
            Self::Percent(percent) => percent <= LOW_PERCENT,
            Self::Good(good) => !good,
        }
    }

    fn of_pack(millivolts: i64) -> Option<Self> {
        (millivolts >= LEAST_MILLIVOLTS).then_some(Self::Millivolts(millivolts as u16))
    }

    /// Volts, and the rest in tenths of a millivolt.
    pub(crate) fn of_khepera3(fields: &[u8]) -> Result<Option<Self>, Problem> {
        let [volts, rest] = numbers(fields, [0..=15, 0..=9999])?;
        Ok(Self::of_pack(1000 * volts + rest / 10))
    }

    pub(crate) fn of_khepera4(fields: &[u8]) -> Result<Option<Self>, Problem> {
        numbers(fields, [0..=15_000]).map(|[millivolts]| Self::of_pack(millivolts))
    }

    pub(crate) fn of_epuck(fields: &[u8]) -> Result<Option<Self>, Problem> {
        Ok(match fields {
            // The oldest firmware takes the request for its body LED's.
            b"" => None,
            b",0" | b",1" => Some(Self::Good(fields == b",1")),
            _ => match epuck_battery(fields)? {
                // Early firmware of the e-puck 2 always says 0%, and that of the 1 wraps below it.
                (SURELY_CHARGED_RAW.., 0) => None,
                (..EMPTY_RAW, 101..) => Some(Self::Percent(0)),
                (_, percent) => Some(Self::Percent(percent.clamp(0, 100) as u8)),
            },
        })
    }
}

impl fmt::Display for Battery {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Millivolts(millivolts) => write!(f, "{:.2} V", f32::from(millivolts) / 1000.0),
            Self::Percent(percent) => write!(f, "{percent}%"),
            Self::Good(good) => f.write_str(if good { "good" } else { "low" }),
        }
    }
}
