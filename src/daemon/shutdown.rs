//! The one way in which a command gives up a robot: it keeps trying to stop it, across reconnections.

use super::{Parting, Platform, guardian::Pulse, reconnect};
use crate::link::Link;
use std::time::Duration;
use tokio::time::{Instant, timeout_at};

/// For a robot that may be moving.
pub const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(10);
/// For a robot that has confirmed a stop already, and was perhaps switched off since.
const STOPPED_TIMEOUT: Duration = Duration::from_secs(2);
/// Shorter than the guardian's shortest timeout.
const HEARTBEAT_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Debug, thiserror::Error)]
#[error(
    "the robot has not acknowledged the stop and may still be moving; switch it off, or check its cable and run `khepera stop --port PATH`"
)]
pub struct StopUnconfirmed;

/// For a caller that has work to do between attempts. Others call [`shut_down`].
pub struct Shutdown {
    deadline: Instant,
}

impl Shutdown {
    pub fn begin<P: Platform>(platform: &mut P, link: &mut Link<P::Port>) -> Self {
        let timeout = if link.is_stopped() { STOPPED_TIMEOUT } else { SHUTDOWN_TIMEOUT };
        link.invalidate_stop();
        if platform.beat() == Pulse::Acted {
            link.assume_untracked_commands();
        }
        Self { deadline: Instant::now() + timeout }
    }

    /// Returns None while there is time for another attempt.
    pub async fn attempt_stop<P: Platform>(
        &self,
        platform: &mut P,
        link: &mut Link<P::Port>,
    ) -> Option<Result<(), StopUnconfirmed>> {
        if link.port.stream().is_none() {
            let _ = timeout_at(self.deadline, reconnect::reconnect(platform, link)).await;
        } else if link.confirm_stop(HEARTBEAT_INTERVAL).await.is_err() {
            reconnect::disconnect(platform, link);
        }
        if link.is_stopped() {
            platform.release(Parting::Parked);
            Some(Ok(()))
        } else if Instant::now() >= self.deadline {
            platform.release(Parting::Unconfirmed);
            Some(Err(StopUnconfirmed))
        } else {
            platform.beat();
            None
        }
    }
}

pub async fn shut_down<P: Platform>(platform: &mut P, mut link: Link<P::Port>) -> Result<(), StopUnconfirmed> {
    let shutdown = Shutdown::begin(platform, &mut link);
    loop {
        if let Some(result) = shutdown.attempt_stop(platform, &mut link).await {
            return result;
        }
    }
}
