//! What clients ask of the loop: the queue between them, and when a request is too old to obey.

use super::{Signal, StopUnconfirmed};
use anyhow::{Context, Result, anyhow, ensure};
use std::sync::mpsc;
use std::time::Duration;
use tokio::sync::{Mutex, oneshot};
use tokio::time::Instant;

pub const QUEUE: usize = 128;
/// How long a stop waits for the robot's acknowledgement before it says that there is none.
const STOP_PATIENCE: Duration = Duration::from_secs(1);

/// The age at which a request that could start the wheels is dropped. One tick is for the status
/// that it was based on, and one for its wait in the queue.
pub fn lifetime(tick: Duration) -> Duration {
    Duration::from_secs(1) + 2 * tick
}

#[derive(Debug, thiserror::Error)]
#[error("the request was held up on its way, so it was dropped; send it again if you still want it")]
pub struct Expired;

pub struct Envelope {
    pub signal: Signal,
    /// When it was sent at the earliest, if it can expire.
    pub sent: Option<Instant>,
    pub answer: Confirmation,
}

pub type Confirmation = oneshot::Sender<Result<()>>;

pub fn channel() -> (Outbox, Inbox) {
    let (sender, queue) = mpsc::sync_channel(QUEUE);
    (Outbox { queue: sender, turn: Mutex::default() }, Inbox { queue, waiting: Vec::new() })
}

pub struct Outbox {
    queue: mpsc::SyncSender<Envelope>,
    /// A fair lock, so senders enter the queue in their order, and no flood can keep a stop out.
    turn: Mutex<()>,
}

impl Outbox {
    /// Waits until the loop has acted on the signal.
    pub async fn send(&self, signal: Signal, sent: Option<Instant>) -> Result<()> {
        let (answer, answered) = oneshot::channel();
        let mut envelope = Envelope { signal, sent, answer };
        let turn = self.turn.lock().await;
        while let Err(mpsc::TrySendError::Full(back)) = self.queue.try_send(envelope) {
            envelope = back;
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
        drop(turn);
        answered.await.context("the run has ended")?
    }

    pub fn post(&self, signal: Signal, sent: Option<Instant>) -> Result<()> {
        let envelope = Envelope { signal, sent, answer: oneshot::channel().0 };
        let posted = self.turn.try_lock().is_ok() && self.queue.try_send(envelope).is_ok();
        ensure!(posted, "too many commands; send fewer");
        Ok(())
    }
}

/// What a client waits for before it is told that all is well.
#[derive(Clone, Copy)]
pub enum Proof {
    TickSent,
    StopAcknowledged,
}

pub struct Inbox {
    queue: mpsc::Receiver<Envelope>,
    waiting: Vec<(Confirmation, Proof, Instant)>,
}

impl Inbox {
    pub fn take(&self) -> Option<Envelope> {
        self.queue.try_recv().ok()
    }

    pub fn answer_later(&mut self, answer: Confirmation, proof: Proof) {
        self.waiting.push((answer, proof, Instant::now()));
    }

    pub fn refuse_all_but_stops(&mut self, reason: &str) {
        for _ in 0..QUEUE {
            match self.take() {
                Some(envelope) if envelope.signal.is_stop() => {
                    self.answer_later(envelope.answer, Proof::StopAcknowledged)
                }
                Some(envelope) => drop(envelope.answer.send(Err(anyhow!("{reason}")))),
                None => break,
            }
        }
    }

    /// After each tick.
    pub fn answer(&mut self, stopped: bool) {
        let proven = |proof| stopped || matches!(proof, Proof::TickSent);
        let due = self.waiting.extract_if(.., |(_, proof, since)| proven(*proof) || since.elapsed() >= STOP_PATIENCE);
        for (answer, proof, _) in due {
            let _ = answer.send(if proven(proof) { Ok(()) } else { Err(StopUnconfirmed.into()) });
        }
    }
}
