//! Judging a battery by its readings, which sag under load and may lose a digit.

use khepera_protocol::Battery;
use std::time::Duration;

/// Readings in a row that must agree before it counts as low, or as charged again.
const AGREEING: u8 = 3;
const LOG_EVERY: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct BatteryWatch {
    pub is_low: bool,
    disagreeing: u8,
    logged: Option<(Battery, Duration)>,
}

impl BatteryWatch {
    /// Says whether the reading is worth a line in the log.
    pub fn note(&mut self, battery: Battery, now: Duration) -> bool {
        self.disagreeing = if battery.is_low() == self.is_low { 0 } else { self.disagreeing + 1 };
        let has_turned = self.disagreeing == AGREEING;
        if has_turned {
            (self.is_low, self.disagreeing) = (!self.is_low, 0);
        }
        let is_news = has_turned || self.logged.is_none_or(|(last, at)| last != battery && now >= at + LOG_EVERY);
        if is_news {
            self.logged = Some((battery, now));
        }
        is_news
    }
}
