//! Acting on signals, from clients, from an outside program and from the loop itself.

use super::TickLoop;
use crate::daemon::inbox::{self, Envelope, Expired, Proof};
use crate::daemon::{Hold, Platform, Signal, program::News};
use crate::{control::Change, record::EventKind};
use anyhow::{bail, ensure};
use std::time::Duration;
use tokio::time::Instant;

impl<P: Platform> TickLoop<P> {
    pub(super) fn signal(&mut self, signal: Signal) {
        self.signal_at(self.now(), signal);
    }

    /// A change of state is dated `began`, as a freeze or a sleep is found out only at its end.
    pub(super) fn signal_at(&mut self, began: Duration, signal: Signal) {
        if matches!(signal, Signal::Snapshot | Signal::Change(Change::Install(_))) {
            self.journal.publish_learning();
        }
        if let Signal::Change(change) = &signal {
            self.journal.change(self.now(), change);
            self.progress.arrived &= !matches!(change, Change::SetRoute(_));
        }
        self.rules.lacks_program = self.plan.setup.controller.is_external() && !self.seat.is_taken();
        self.rules.learning = self.journal.pilot().setup().learn;
        let (before, now) = (self.progress.state, self.now());
        let state = self.rules.follow(before, &signal, now);
        self.progress.state = state;
        // A run that ends at the goal has no hold to explain.
        let ends = state.hold() == Some(Hold::ARRIVED) && !self.plan.stay;
        if !ends && (before.name(), before.shown_hold()) != (state.name(), state.shown_hold()) {
            let kind = match signal {
                Signal::Ending => EventKind::State,
                _ if state.is_driving() => EventKind::Driving,
                _ if state.is_recovering() => EventKind::Pause,
                _ => EventKind::State,
            };
            self.note_at(began, kind, state.describe());
        }
        let is_hidden = |&hold: &Hold| state.shown_hold() != Some(hold) && !hold.is_deliberate();
        for hold in state.holds.iter().filter(|&hold| !before.holds.contains(hold)).filter(is_hidden) {
            self.note_at(began, EventKind::State, format!("{}: also, {}", state.name(), hold.cause()));
        }
    }

    pub(super) fn pass_on_news(&mut self) {
        for news in self.seat.take_news() {
            match news {
                News::Seated(program) => self.signal(Signal::Change(Change::Install(program))),
                News::Note(text) => self.note(EventKind::Program, text),
            }
        }
    }

    /// Says whether a client waits for a stop, which only zeros from now on may confirm.
    pub(super) fn take_signals(&mut self) -> bool {
        let mut has_stop = false;
        self.seat.attend();
        self.pass_on_news();
        for _ in 0..inbox::QUEUE {
            let Some(Envelope { signal, sent, answer }) = self.inbox.take() else { break };
            has_stop |= signal.is_stop();
            match self.obey(signal, sent) {
                Ok(proof) => self.inbox.answer_later(answer, proof),
                Err(refusal) => drop(answer.send(Err(refusal))),
            }
        }
        has_stop
    }

    fn obey(&mut self, signal: Signal, sent: Option<Instant>) -> anyhow::Result<Proof> {
        let lifetime = inbox::lifetime(self.plan.setup.tick);
        ensure!(sent.is_none_or(|sent| sent.elapsed() <= lifetime && !self.clock.has_slept_since(sent)), Expired);
        let proof = match signal {
            _ if signal.is_stop() => Proof::StopAcknowledged,
            Signal::Resume if self.progress.state.is_disconnected => bail!(self.progress.state.describe()),
            Signal::Resume if self.battery.is_low => bail!("{}; charge or change it first", Hold::Battery.cause()),
            _ => Proof::TickSent,
        };
        self.signal(signal);
        Ok(proof)
    }
}
