//! Noticing that the loop has not been running, through a freeze or a sleep, and keeping the guardian fed.

use super::TickLoop;
use crate::daemon::guardian::{Pulse, patience};
use crate::daemon::{Hold, Platform, Signal};
use crate::{link::Link, record::EventKind};
use std::io;
use tokio::time::Instant;

impl<P: Platform> TickLoop<P> {
    /// The ticks that were slept through are no overruns.
    pub(super) fn check_for_sleep(&mut self) -> bool {
        let Some(length) = self.clock.catch_up(self.platform.total_sleep()) else { return false };
        let wheels = if self.stop_acknowledged {
            "the wheels stopped"
        } else {
            "no stop acknowledged, so the robot may have driven on"
        };
        let (began, seconds) = (self.now().saturating_sub(length), length.as_secs_f64());
        self.note_at(began, EventKind::Sleep, format!("the computer slept for {seconds:.1} s, with {wheels}"));
        self.signal_at(began, Signal::Fault(Hold::Sleep));
        self.next_tick = self.first_open_tick();
        true
    }

    pub(super) fn check_for_freeze(&mut self) {
        let length = self.last_beat.elapsed();
        if length < patience(self.plan.setup.tick) {
            return;
        }
        let began = self.now().saturating_sub(length);
        if self.frozen_at.is_none() {
            self.frozen_at = Some(began);
            self.note_at(began, EventKind::Freeze, format!("the daemon froze for {:.1} s", length.as_secs_f64()));
        }
        self.signal_at(began, Signal::Fault(Hold::Freeze));
    }

    pub(super) async fn beat(&mut self, link: &mut Link<P::Port>) -> io::Result<()> {
        let slept = self.check_for_sleep();
        self.check_for_freeze();
        let frozen_at = self.frozen_at.take();
        self.last_beat = Instant::now();
        let pulse = self.platform.beat();
        match pulse {
            Pulse::Watching => {}
            Pulse::Dead => self.note(EventKind::Guardian, "the guardian died and was replaced".into()),
            Pulse::Frozen => self.note(EventKind::Guardian, "the guardian froze and was replaced".into()),
            Pulse::Acted => {
                let acted = frozen_at.map_or(self.now(), |began| began + patience(self.plan.setup.tick));
                self.note_at(acted, EventKind::Guardian, "the guardian stopped the wheels".into());
                self.signal(Signal::Fault(Hold::Freeze));
            }
        }
        // A command that was on its way when the freeze began has just gone out.
        if slept || frozen_at.is_some() || pulse == Pulse::Acted {
            self.stop_at_once(link).await?;
        }
        Ok(())
    }

    /// The guardian or `khepera stop` may have written to the port meanwhile.
    pub(super) async fn stop_at_once(&self, link: &mut Link<P::Port>) -> io::Result<()> {
        link.assume_untracked_commands();
        link.confirm_stop(self.plan.setup.tick / 2).await.map(drop)
    }
}
