//! Losing the port, getting it back, and giving it up at the end.

use super::TickLoop;
use crate::control::Readings;
use crate::daemon::connection::check_profile;
use crate::daemon::guardian::patience;
use crate::daemon::shutdown::Shutdown;
use crate::daemon::{Hold, Platform, Signal, Wheels, reconnect};
use crate::{link::Link, record::EventKind};
use khepera_protocol::WheelSpeeds;
use std::{io, time::Duration};
use tokio::time::Instant;

/// A last stop that takes longer than this shows as the state `ending`.
const ENDING_NOTICE_DELAY: Duration = Duration::from_millis(500);

impl<P: Platform> TickLoop<P> {
    pub(super) fn disconnect(&mut self, link: &mut Link<P::Port>, error: &io::Error) {
        self.note(EventKind::Fault, format!("the port closed ({error}) after {}", link.port.format_history()));
        self.signal(Signal::Fault(Hold::Unplugged));
        self.progress.record.input.readings = Readings::default();
        reconnect::disconnect(&mut self.platform, link);
    }

    pub(super) async fn reconnect(&mut self, link: &mut Link<P::Port>) {
        self.check_for_sleep();
        self.take_signals();
        self.extras.refuse_all(&self.progress.state.describe());
        self.platform.beat();
        let Ok(identity) = reconnect::reconnect(&mut self.platform, link).await else { return };
        // Another robot may have been plugged in.
        let guarded = check_profile(&self.plan.setup.profile, &identity)
            .and_then(|()| self.platform.guard(link, patience(self.plan.setup.tick)));
        if guarded.is_err() {
            return reconnect::disconnect(&mut self.platform, link);
        }
        // The odometer finds a reboot by its counters, and only then knows how long the outage was.
        link.take_reboot();
        link.counters.reconnects += 1;
        self.progress.link = link.counters;
        self.last_beat = Instant::now();
        self.next_tick = self.first_open_tick() + 1;
        self.signal(Signal::Reconnected);
    }

    /// Keeps answering clients meanwhile. Says whether the robot confirmed the last stop.
    pub(super) async fn shut_down(&mut self, link: &mut Link<P::Port>) -> bool {
        let notice_time = Instant::now() + ENDING_NOTICE_DELAY;
        let shutdown = Shutdown::begin(&mut self.platform, link);
        let result = loop {
            self.inbox.refuse_all_but_stops("the run is ending");
            if let Some(result) = shutdown.attempt_stop(&mut self.platform, link).await {
                break result;
            }
            if Instant::now() >= notice_time {
                self.signal(Signal::Ending);
            }
            self.publish_wheels(link, WheelSpeeds::ZERO);
            self.inbox.answer(false);
        };
        self.publish(result.is_ok(), Wheels::Unknown);
        self.inbox.refuse_all_but_stops("the run has ended");
        self.inbox.answer(result.is_ok());
        result.is_ok()
    }
}
