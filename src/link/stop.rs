//! Sending zero speed until the robot has confirmed it.

use super::{Link, Transport};
use khepera_protocol::Report;
use std::{io, time::Duration};
use tokio::time::{Instant, timeout, timeout_at};

/// A move is sent only on a reading of its own tick or the one before, and that reading resolved every older command.
const MAX_UNACKNOWLEDGED_MOVES: u64 = 2;
/// Up to this many superseded acknowledgements are counted off with zeros. More are resolved by a marker.
const MAX_COUNTED_OFF: u64 = MAX_UNACKNOWLEDGED_MOVES + 1;
/// More commands than another process can have written.
const UNKNOWN_COMMAND_COUNT: u64 = 1 << 32;
pub(super) const WRITE_TIMEOUT: Duration = Duration::from_millis(25);

impl<S: Transport> Link<S> {
    /// The robot has confirmed zero speed, and has been sent no other speed since.
    pub fn is_stopped(&self) -> bool {
        self.pending.is_stop_confirmed()
    }

    /// From now on, only the acknowledgements of later zeros confirm a stop.
    pub fn invalidate_stop(&mut self) {
        self.pending.invalidate_stop();
    }

    /// For a port that was written to outside this link, as by the guardian: those replies must confirm nothing.
    pub fn assume_untracked_commands(&mut self) {
        self.pending.push_untracked_commands(UNKNOWN_COMMAND_COUNT);
    }

    /// The first request on a line where another writer may have left half a command.
    ///
    /// A line end would make the robot obey that half: `D,10,1` from a truncated `D,10,10`. A zero joins
    /// it instead, and makes it a line that a I or II refuses. Its reply proves nothing, and the
    /// others obey any line, so another zero must follow at once.
    pub async fn break_in(&mut self) -> io::Result<()> {
        let written = timeout(WRITE_TIMEOUT, self.send(&self.phrases.stop())).await;
        self.invalidate_stop();
        written.unwrap_or(Ok(()))
    }

    /// Breaks in on a dead or frozen process's port. [`Link::confirm_stop`] then sends only zeros, so
    /// a process that resumes cannot take one of its replies for a reading.
    pub async fn take_over(&mut self) -> io::Result<()> {
        self.pending.push_untracked_commands(MAX_UNACKNOWLEDGED_MOVES);
        self.break_in().await
    }

    /// Sends zero until the stop is confirmed or `timeout` has passed, and says which.
    pub async fn confirm_stop(&mut self, timeout: Duration) -> io::Result<bool> {
        let end = Instant::now() + timeout;
        while !self.is_stopped() && Instant::now() < end {
            self.send_stop(end).await?;
            if self.pending.count_superseded_commands() > MAX_COUNTED_OFF {
                let marker = self.pending.choose_marker(self.phrases.markers());
                let deadline = self.deadline_for(&marker).min(end);
                timeout_at(deadline, self.exchange_marker()).await.unwrap_or(Ok(()))?;
            }
        }
        Ok(self.is_stopped())
    }

    /// Sends one zero, and says whether any speed command was acknowledged within its timeout, and before `end`.
    pub(super) async fn send_stop(&mut self, end: Instant) -> io::Result<bool> {
        let stop = self.phrases.stop();
        let deadline = self.deadline_for(&stop).min(end);
        let exchange = async {
            self.send(&stop).await?;
            while !matches!(self.receive().await?, Ok(Report::Done)) {}
            Ok(true)
        };
        timeout_at(deadline, exchange).await.unwrap_or(Ok(false))
    }
}
