//! Counting how often the bumper had to act.

use std::time::Duration;

/// Blocks up to half a second apart are one trip, as touches are one contact.
#[derive(Clone, Copy, Debug, Default)]
pub struct Trips {
    pub count: u32,
    last: Option<Duration>,
}

impl Trips {
    /// Says whether a new trip began.
    pub fn note(&mut self, tripped: bool, now: Duration) -> bool {
        let new =
            tripped && self.last.replace(now).is_none_or(|last| now.saturating_sub(last) > Duration::from_millis(500));
        self.count += u32::from(new);
        new
    }
}
