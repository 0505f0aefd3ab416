//! What is asked of the robot between two ticks: its battery, and users' requests that cannot move the wheels.

use super::inbox::{Expired, lifetime};
use crate::link::{Link, LinkError, Transport, unless_closed};
use anyhow::{Context, Result, anyhow, ensure};
use khepera_protocol::{Battery, Order, Report, Sense};
use std::{io, sync::mpsc, time::Duration};
use tokio::{sync::oneshot, time::Instant};

const QUEUE: usize = 16;
const BATTERY_EVERY: Duration = Duration::from_secs(1);
/// After a reply that took a tick's place, this many ticks run before the next may.
const TICKS_BETWEEN_LOANS: u32 = 4;
/// A tick is skipped once it is half over, so this much of it may be used and it still runs.
const SPARE_SHARE: f32 = 0.45;

#[derive(Debug, thiserror::Error)]
#[error("{0} takes {1:.0?}, and the robot cannot go unwatched for so long; ask for less, or run with a longer --tick")]
struct TooLong(Order, Duration);

struct Waiting {
    request: String,
    sent: Instant,
    answer: oneshot::Sender<Result<String>>,
}

pub struct ExtraSender(mpsc::SyncSender<Waiting>);

impl ExtraSender {
    /// Gives the robot's reply.
    pub async fn ask(&self, request: String, sent: Instant) -> Result<String> {
        let (answer, answered) = oneshot::channel();
        ensure!(
            self.0.try_send(Waiting { request, sent, answer }).is_ok(),
            "too many requests are waiting; send fewer"
        );
        answered.await.context("the run has ended")?
    }
}

pub enum Found {
    Battery(Battery),
    /// A request and what came of it.
    Exchange(String),
}

pub struct Extras {
    queue: mpsc::Receiver<Waiting>,
    /// It is too long for a tick's spare time, and waits its turn.
    deferred: Option<Waiting>,
    /// The daemon's own, which goes first.
    pub own: Option<Order>,
    tick: Duration,
    battery_due: Instant,
    loan_due: Instant,
    /// This tick is a lean one, and the deferred request may take the next one's place.
    has_room: bool,
}

impl Extras {
    pub fn channel(tick: Duration) -> (ExtraSender, Self) {
        let ((sender, queue), now) = (mpsc::sync_channel(QUEUE), Instant::now());
        (
            ExtraSender(sender),
            Self { queue, deferred: None, own: None, tick, battery_due: now, loan_due: now, has_room: false },
        )
    }

    pub fn refuse_all(&mut self, why: &str) {
        for waiting in self.deferred.take().into_iter().chain(self.queue.try_iter()) {
            let _ = waiting.answer.send(Err(anyhow!("{why}")));
        }
    }

    /// To be asked as a tick starts.
    pub fn wants_room(&mut self) -> bool {
        self.has_room = self.deferred.is_some() && Instant::now() >= self.loan_due;
        self.has_room
    }

    /// Makes one exchange at most, after the command of the tick that ends at `end`. Fails only if the port has closed.
    pub async fn serve<S: Transport>(&mut self, link: &mut Link<S>, end: Instant) -> io::Result<Option<Found>> {
        let spare_until = end + self.tick.mul_f32(SPARE_SHARE);
        if let Some(order) = self.own.take() {
            return Ok(Some(noted(&order, &exchange(link, &order, spare_until).await?)));
        }
        if let Some(order) = link.phrases.read(Sense::Battery).filter(|_| Instant::now() >= self.battery_due) {
            self.battery_due = Instant::now() + BATTERY_EVERY;
            let Ok(Report::Battery(battery)) = exchange(link, &order, spare_until).await? else { return Ok(None) };
            return Ok(battery.map(Found::Battery));
        }
        let has_room = self.has_room;
        let Some(waiting) = self.deferred.take().or_else(|| self.queue.try_recv().ok()) else { return Ok(None) };
        // The last command then holds for two ticks, which the bumper allows for.
        let deadline = if has_room { spare_until + self.tick } else { spare_until };
        let order = match self.admit(&waiting, link, deadline) {
            Ok(order) => order,
            Err(refusal) if refusal.is::<TooLong>() && !has_room => {
                self.deferred = Some(waiting);
                return Ok(None);
            }
            Err(refusal) => {
                let _ = waiting.answer.send(Err(refusal));
                return Ok(None);
            }
        };
        if has_room {
            self.loan_due = end + self.tick * TICKS_BETWEEN_LOANS;
        }
        let reply = exchange(link, &order, deadline).await?;
        let found = noted(&order, &reply);
        let _ = waiting.answer.send(match reply {
            Ok(Report::Text(text)) => Ok(text),
            other => Err(anyhow!("{order}: {}; check that the robot has that part", outcome(&other))),
        });
        Ok(Some(found))
    }

    fn admit<S: Transport>(&self, waiting: &Waiting, link: &Link<S>, deadline: Instant) -> Result<Order> {
        let order = link.phrases.extra(&waiting.request)?;
        ensure!(waiting.sent.elapsed() <= lifetime(self.tick) + self.tick * (TICKS_BETWEEN_LOANS + 1), Expired);
        let needed = link.longest_time(&order);
        ensure!(Instant::now() + needed <= deadline, TooLong(order, needed));
        Ok(order)
    }
}

type Reply = Result<Report, LinkError>;

async fn exchange<S: Transport>(link: &mut Link<S>, order: &Order, latest: Instant) -> io::Result<Reply> {
    unless_closed(link.exchange(order, link.deadline_for(order).min(latest)).await)
}

fn outcome(reply: &Reply) -> String {
    match reply {
        Ok(Report::Text(text)) => text.clone(),
        Ok(other) => format!("{other:?}"),
        Err(error) => error.to_string(),
    }
}

fn noted(order: &Order, reply: &Reply) -> Found {
    Found::Exchange(format!("{order}: {}", outcome(reply)))
}
