//! A run on the terminal: its diagnostics, with repeats summarised, and a live status line.

use crate::daemon::{Handle, Status};
use crate::record::{Event, EventKind};
use indicatif::{ProgressBar, ProgressStyle};
use std::{
    collections::BTreeMap,
    path::Path,
    time::{Duration, Instant},
};

/// A diagnostic like the last one shown waits this long.
const QUIET: Duration = Duration::from_secs(5);

pub struct Monitor {
    line: ProgressBar,
    seen: u64,
    /// For each sort of trouble, when it was last shown and how often it has come since.
    repeats: BTreeMap<&'static str, (Instant, u64)>,
    log_error: Option<String>,
    /// Whether saving fails, and where the learning goes then.
    unsaved: Option<Option<String>>,
}

impl Monitor {
    pub const REFRESH: Duration = Duration::from_millis(200);

    pub fn announce(handle: &Handle, socket: &Path, url: Option<String>) -> Self {
        let status = handle.status();
        let priority = if status.realtime { "real-time" } else { "ordinary" };
        tracing::info!(
            "running {} on {}, {} at {} baud, every {} ms, at {priority} priority",
            handle.setup.controller.label(),
            status.robot,
            status.port,
            status.baud,
            status.tick_ms
        );
        for (name, place) in [
            ("socket", Some(socket.display().to_string())),
            ("log", status.log.map(|log| log.path)),
            ("learning is saved in", status.save.map(|save| save.path)),
            ("dashboard", url),
        ] {
            place.inspect(|place| tracing::info!("{name}: {place}"));
        }
        let line = ProgressBar::no_length()
            .with_style(ProgressStyle::with_template("{wide_msg}").expect("the template is fixed"));
        Self { line, seen: 0, repeats: BTreeMap::new(), log_error: None, unsaved: None }
    }

    pub fn refresh(&mut self, handle: &Handle) {
        // Copied out, so that a stalled terminal does not hold the lock.
        let events: Vec<Event> = handle.telemetry().events.unseen(&mut self.seen).cloned().collect();
        let line = self.line.clone();
        let shown = events.iter().filter(|event| line.suspend(|| self.show(event))).count();
        let now = handle.status();
        self.show_disk_trouble(&now);
        // It must stay the last thing said, for as long as it holds.
        if let Some(warning) = now.warning.filter(|_| shown > 0) {
            line.suspend(|| tracing::error!("{warning}"));
        }
        if !line.is_hidden() {
            let (state, at) = (now.hold.unwrap_or(now.state), now.pose.position);
            let doing = match now.warning {
                Some(_) => "MAY STILL BE MOVING: pick it up or switch it off".into(),
                None => format!(
                    "at {:4.0},{:4.0}  wheels {:3},{:3}  {}",
                    at.x, at.y, now.command.left, now.command.right, now.decision
                ),
            };
            line.set_message(format!("{:6.1} s  {state}  {doing}", now.seconds));
        }
    }

    /// Says when writing the log or the learning begins to fail.
    fn show_disk_trouble(&mut self, status: &Status) {
        let log_error = status.log.as_ref().and_then(|log| log.error.clone());
        if let Some(error) = log_error.as_ref().filter(|_| log_error != self.log_error) {
            self.line.suspend(|| tracing::error!("logging has stopped, and the robot drives on: {error}"));
        }
        let failing = status.save.as_ref().and_then(|save| Some((save.error.as_ref()?, save.rescued.clone())));
        let (save_error, unsaved) = failing.unzip();
        if let Some(error) = save_error.filter(|_| unsaved != self.unsaved) {
            self.line.suspend(|| tracing::error!("the learning cannot be saved: {error}"));
        }
        (self.log_error, self.unsaved) = (log_error, unsaved);
    }

    /// Says whether it was more than a repeat.
    fn show(&mut self, event: &Event) -> bool {
        let line = event.to_string();
        if let Some(sort) = event.kind.chatter() {
            if let Some((_, count)) = self.repeats.get_mut(sort).filter(|(shown, _)| shown.elapsed() < QUIET) {
                *count += 1;
                tracing::debug!("{line}");
                return false;
            }
            if let Some((_, count @ 1..)) = self.repeats.insert(sort, (Instant::now(), 0)) {
                tracing::warn!("{count} more {sort}");
            }
        }
        match event.kind {
            EventKind::End(_) => {}
            EventKind::Change(_) | EventKind::State | EventKind::Pause | EventKind::Driving => tracing::info!("{line}"),
            EventKind::Waypoint | EventKind::Episode | EventKind::Failure | EventKind::Battery | EventKind::Stopped => {
                tracing::info!("{line}")
            }
            EventKind::Sent => tracing::debug!("{line}"),
            _ => tracing::warn!("{line}"),
        }
        true
    }

    pub fn close(mut self, handle: &Handle) {
        self.refresh(handle);
        self.line.finish_and_clear();
        for (sort, (_, count)) in self.repeats.into_iter().filter(|(_, (_, count))| *count > 0) {
            tracing::warn!("{count} more {sort}");
        }
    }
}
