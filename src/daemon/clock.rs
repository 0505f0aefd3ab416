//! The time since a run began. Unlike `Instant`, it goes on while the computer sleeps.

use std::time::Duration;
use tokio::time::Instant;

/// Less than this is the error of reading two clocks one after the other.
pub const SHORTEST_SLEEP: Duration = Duration::from_millis(50);

pub struct RunClock {
    epoch: Instant,
    /// How long the computer had slept before the run, and has slept during it.
    slept_before: Duration,
    slept: Duration,
    woke: Option<Instant>,
}

impl RunClock {
    pub fn start(total_sleep: Duration) -> Self {
        Self { epoch: Instant::now(), slept_before: total_sleep, slept: Duration::ZERO, woke: None }
    }

    pub fn now(&self) -> Duration {
        self.time_of(Instant::now())
    }

    pub fn time_of(&self, instant: Instant) -> Duration {
        instant.saturating_duration_since(self.epoch) + self.slept
    }

    pub fn instant_of(&self, time: Duration) -> Instant {
        self.epoch + time.saturating_sub(self.slept)
    }

    /// Gives the length of any sleep since the last call.
    pub fn catch_up(&mut self, total_sleep: Duration) -> Option<Duration> {
        let sleep = total_sleep.checked_sub(self.slept_before + self.slept).filter(|&sleep| sleep >= SHORTEST_SLEEP)?;
        (self.slept, self.woke) = (self.slept + sleep, Some(Instant::now()));
        Some(sleep)
    }

    pub fn has_slept_since(&self, instant: Instant) -> bool {
        self.woke.is_some_and(|woke| instant < woke)
    }
}
