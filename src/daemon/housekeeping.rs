//! The chores that the loop must not do: draining its telemetry, saving, and hearing from and telling systemd.

use super::Handle;
use crate::linux;
use sd_notify::NotifyState;
use std::{sync::Arc, time::Duration};
use tokio::time::sleep;

const DRAIN_EVERY: Duration = Duration::from_millis(250);
const SAVE_EVERY: Duration = Duration::from_secs(10);

/// Runs for ever.
pub async fn keep_house(handle: Arc<Handle>) {
    tokio::join!(
        report_health(&handle),
        save_learning(&handle),
        linux::sleep::watch(async |phase| handle.follow_sleep(phase).await)
    );
}

/// Outside systemd the notifications go nowhere.
async fn report_health(handle: &Handle) {
    let mut heard = 0;
    loop {
        let (heartbeats, state) = {
            let telemetry = handle.telemetry();
            (telemetry.heartbeats, telemetry.progress.state)
        };
        // Only a turning loop feeds the watchdog.
        if heartbeats > heard {
            let status = state.describe();
            let news = [NotifyState::Ready, NotifyState::Watchdog, NotifyState::Status(&status)];
            let _ = sd_notify::notify(&news[usize::from(heard > 0)..]);
        }
        heard = heartbeats;
        sleep(DRAIN_EVERY).await;
    }
}

async fn save_learning(handle: &Arc<Handle>) {
    loop {
        sleep(SAVE_EVERY).await;
        let handle = handle.clone();
        // A failure shows in the status.
        let _ = tokio::task::spawn_blocking(move || handle.save_learning()).await;
    }
}
