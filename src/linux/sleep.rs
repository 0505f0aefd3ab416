//! The computer's sleep: logind's warning before it, and its length afterwards.

use futures_util::StreamExt;
use rustix::time::{ClockId, clock_gettime};
use std::{path::Path, time::Duration};
use zbus::{Connection, OwnedFd, Proxy};

const LOGIND: &str = "org.freedesktop.login1";
/// The package installs it, and it stops the robot where logind will not wait.
const HOOK: &str = "/lib/systemd/system-sleep/khepera";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Phase {
    AboutToSleep,
    Awake,
}

/// How long the computer has slept since it booted. `Instant` stands still during sleep.
pub fn total() -> Duration {
    // In this order, a pause between the two cannot pass for sleep.
    let [with_sleep, without] = [ClockId::Boottime, ClockId::Monotonic]
        .map(|clock| Duration::try_from(clock_gettime(clock)).unwrap_or_default());
    with_sleep.saturating_sub(without)
}

/// Calls `react` at each phase, and holds sleep back until it returns. Ends only if the system
/// bus is missing or goes away.
pub async fn watch(react: impl AsyncFn(Phase)) {
    let _ = follow_logind(&react).await;
    react(Phase::Awake).await;
}

async fn follow_logind(react: &impl AsyncFn(Phase)) -> zbus::Result<()> {
    let bus = Connection::system().await?;
    let logind = Proxy::new(&bus, LOGIND, "/org/freedesktop/login1", "org.freedesktop.login1.Manager").await?;
    let mut warnings = logind.receive_signal("PrepareForSleep").await?;
    let granted = delay_sleep(&logind).await;
    match granted.as_ref().map_err(zbus::Error::to_string) {
        // The warning came before this command began.
        Err(refusal) if refusal.contains("OperationInProgress") => react(Phase::AboutToSleep).await,
        Err(refusal) if !refusal.contains("ServiceUnknown") && !Path::new(HOOK).exists() => warn_of(refusal),
        _ => {}
    }
    let mut lock = granted.ok();
    while let Some(warning) = warnings.next().await {
        if warning.body().deserialize()? {
            react(Phase::AboutToSleep).await;
            drop(lock.take());
        } else {
            react(Phase::Awake).await;
            lock = delay_sleep(&logind).await.ok();
        }
    }
    Ok(())
}

/// Sleep waits, for a few seconds at most, until this descriptor is closed.
async fn delay_sleep(logind: &Proxy<'_>) -> zbus::Result<OwnedFd> {
    logind.call("Inhibit", &("sleep", "khepera", "Stopping the robot", "delay")).await
}

/// On another thread, as a stalled terminal must not hold up a stop.
fn warn_of(refusal: String) {
    std::thread::spawn(move || {
        tracing::warn!(
            "logind will not wait for the robot to stop before sleep ({refusal}); install polkitd, or khepera's .deb with its sleep hook"
        )
    });
}
