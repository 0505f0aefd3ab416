//! Which ticks fit on the wire.

use khepera_protocol::{Baud, Order, Phrasebook, Wire};
use std::time::Duration;

const MARGIN: Duration = Duration::from_millis(2);

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("a tick of {tick:?} cannot fit {limit}; use --tick {shortest:?} or longer, or a higher baud rate")]
pub struct TickError {
    pub tick: Duration,
    pub limit: String,
    pub shortest: Duration,
}

/// What a tick's exchanges take.
#[derive(Clone, Copy, Debug)]
pub struct RoundTrip {
    pub wire: Wire,
    /// With every number at its longest.
    pub(super) worst_bytes: usize,
    /// What the robot and the link add to the wire time of nearly every exchange, and how much that varies.
    pub delay: Duration,
    pub jitter: Duration,
    pub delay_per_tick: Duration,
}

pub fn default_tick(baud: Baud) -> Duration {
    Duration::from_millis(match u32::from(baud) {
        9600 => 200,
        19200 => 100,
        _ => 50,
    })
}

fn round_up(time: Duration, step_ms: u64) -> Duration {
    Duration::from_millis((time.as_micros() as u64).div_ceil(step_ms * 1000) * step_ms)
}

pub(super) fn tick_orders(phrases: Phrasebook) -> impl Iterator<Item = Order> {
    phrases.readings().chain([phrases.stop()])
}

impl RoundTrip {
    /// For a robot that answers at once.
    pub fn on(wire: Wire, phrases: Phrasebook) -> Self {
        let worst_bytes = tick_orders(phrases).map(|order| order.longest()).sum();
        Self { wire, worst_bytes, delay: Duration::ZERO, jitter: Duration::ZERO, delay_per_tick: Duration::ZERO }
    }

    fn wire_limit(&self) -> Duration {
        round_up(self.wire.time(self.worst_bytes), 1)
    }

    pub fn shortest_tick(&self) -> Duration {
        // For a robot some metres into a run.
        let usual_bytes = (self.worst_bytes * 4).div_ceil(5);
        round_up(self.wire.time(usual_bytes) + self.delay_per_tick + MARGIN, 1).max(self.wire_limit())
    }
}

/// The tick that was asked for if it fits, or else the default, lengthened to fit.
pub fn choose_tick(asked: Option<Duration>, round_trip: &RoundTrip) -> Result<Duration, TickError> {
    let (shortest, RoundTrip { wire, worst_bytes, delay, .. }) = (round_trip.shortest_tick(), round_trip);
    match asked {
        None => Ok(default_tick(wire.baud).max(round_up(shortest, 10))),
        Some(tick) if tick >= shortest => Ok(tick),
        Some(tick) if tick < round_trip.wire_limit() => {
            Err(TickError { tick, limit: format!("its {worst_bytes} bytes at {} baud", wire.baud), shortest })
        }
        Some(tick) => {
            Err(TickError { tick, limit: format!("this robot's replies, which come {delay:.1?} late"), shortest })
        }
    }
}
