//! One tick's exchanges, fitted into the tick.

use crate::control::Readings;
use crate::link::{Link, Transport, unless_closed};
use khepera_protocol::{Order, Purpose, Report, Sense, WheelSpeeds};
use std::{io, time::Duration};
use tokio::time::Instant;

/// Timers fire up to a millisecond late, and the next tick must not.
const SLACK: Duration = Duration::from_micros(1500);

pub struct Poll<'a, S> {
    pub link: &'a mut Link<S>,
    end: Instant,
    command_time: Duration,
    /// Each failed exchange, with its bytes.
    pub faults: Vec<String>,
}

/// The robot does not drive on without it, so it must not be crowded out.
fn is_vital(order: &Order) -> bool {
    matches!(order.purpose(), Purpose::Read(Sense::Ground | Sense::Proximity))
}

impl<'a, S: Transport> Poll<'a, S> {
    pub fn new(link: &'a mut Link<S>, end: Instant) -> Self {
        Self { command_time: link.usual_time(&link.phrases.stop()), link, end: end - SLACK, faults: Vec::new() }
    }

    /// Fails only if the port has closed.
    async fn exchange(&mut self, order: &Order, deadline: Instant) -> io::Result<Option<Report>> {
        let reply = unless_closed(self.link.exchange(order, deadline).await)?;
        Ok(reply.inspect_err(|error| self.faults.push(format!("{order}: {error}"))).ok())
    }

    /// A lean tick leaves out the light and the speeds, to make room for a long reply.
    pub async fn read(&mut self, is_lean: bool) -> io::Result<Readings> {
        let phrases = self.link.phrases;
        let mut reserved: Duration =
            phrases.readings().filter(is_vital).map(|order| self.link.usual_time(&order)).sum();
        let mut readings = Readings::default();
        let can_wait = |order: &Order| matches!(order.purpose(), Purpose::Read(Sense::Light | Sense::Speeds));
        for order in phrases.readings().filter(|order| !(is_lean && can_wait(order))) {
            if is_vital(&order) {
                reserved -= self.link.usual_time(&order);
            }
            let latest = self.command_by() - reserved;
            let deadline = if reserved.is_zero() { latest } else { self.link.deadline_for(&order).min(latest) };
            if Instant::now() + self.link.least_time(&order) <= deadline
                && let Some(report) = self.exchange(&order, deadline).await?
            {
                readings.take_in(report);
            }
            // One marker a tick, as a stalled link delivers them all at once later.
            if !self.link.is_synchronized() && !self.faults.is_empty() {
                break;
            }
        }
        readings.discard_proximity_without_ground(&phrases);
        Ok(readings)
    }

    /// The last moment at which the command still fits into the tick.
    pub fn command_by(&self) -> Instant {
        self.end - self.command_time
    }

    /// Says whether it was acknowledged. It goes out however late the tick is.
    pub async fn command(&mut self, speeds: WheelSpeeds) -> io::Result<bool> {
        let deadline = self.end.max(Instant::now() + self.command_time);
        Ok(self.exchange(&self.link.phrases.drive(speeds), deadline).await?.is_some())
    }
}
