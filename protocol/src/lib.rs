//! The serial dialects of the Khepera family: orders to bytes, and bytes to reports. No I/O and no clock.

mod battery;
mod dialect;
mod extras;
mod fields;
mod kin;
mod line;
mod order;
mod per_sensor;
mod phrasebook;
mod values;
mod wire;

pub use battery::Battery;
pub use dialect::{Dialect, is_banner, refusal};
pub use extras::NotAnExtra;
pub use fields::{ParseError, Problem};
pub use kin::Kin;
pub use line::{Line, LineBuffer, MAX_LINE};
pub use order::{Order, Purpose, Report, Sense};
pub use per_sensor::{MOST_SENSORS, PerSensor};
pub use phrasebook::{Fittings, Phrasebook};
pub use values::*;
pub use wire::{Baud, UnsupportedBaud, Wire};
