//! One request and its reply, in lock-step.
//!
//! A reading is requested only while no older request with its letter is pending, so a late reply never
//! passes for a fresh one. Until then, markers are sent in its place.

use super::framed::{FramedPort, Transport};
use super::pending::PendingRequests;
use khepera_protocol::{Line, Order, ParseError, Phrasebook, Problem, Purpose, Report, Sense, Wire};
use khepera_protocol::{is_banner, refusal};
use serde::{Deserialize, Serialize};
use std::{collections::HashMap, io, time::Duration};
use tokio::time::{Instant, timeout_at};

/// About what the drivers take to pass on a reply's last byte.
const HANDOVER: Duration = Duration::from_micros(200);
const MIN_EXCESS_DELAY: Duration = Duration::from_millis(2);

#[derive(Debug, thiserror::Error)]
pub enum LinkError {
    #[error("the port closed ({0})")]
    Closed(#[from] io::Error),
    #[error("no reply in time")]
    Silent,
    #[error("a broken reply: {0}")]
    Broken(ParseError),
    #[error("the robot answered \"{0}\"")]
    Refused(&'static str),
}

/// Passes on a closed port, and gives any other failure as a value.
pub fn unless_closed(result: Result<Report, LinkError>) -> io::Result<Result<Report, LinkError>> {
    match result {
        Err(LinkError::Closed(error)) => Err(error),
        other => Ok(other),
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LinkCounters {
    pub exchanges: u64,
    pub timeouts: u64,
    pub broken: u64,
    pub refused: u64,
    /// Whole replies that came after their exchange was over, and were dropped.
    pub late: u64,
    pub reboots: u64,
    pub reconnects: u64,
}

impl LinkCounters {
    pub fn errors(&self) -> u64 {
        self.timeouts + self.broken + self.refused
    }
}

/// It outlives a connection, as a serial server may deliver the replies of one connection on the next.
pub struct Link<S> {
    pub port: FramedPort<S>,
    pub wire: Wire,
    pub phrases: Phrasebook,
    /// What a reply usually takes beyond the wire time, and how much it may take.
    pub(super) delay: Duration,
    pub(super) allowance: Duration,
    pub counters: LinkCounters,
    /// Blocks the thread while a reply is known to be on the wire. Waking for each few bytes of it
    /// would be most of the daemon's work.
    pub nap: fn(Duration),
    /// The last reply of each kind, in bytes. A III gives two kinds one letter.
    lengths: HashMap<Purpose, usize>,
    pub(super) pending: PendingRequests,
    /// How late the last few replies came, oldest first.
    recent_delays: [Duration; 3],
    rebooted: bool,
}

impl<S: Transport> Link<S> {
    pub fn new(stream: S, wire: Wire) -> Self {
        Self {
            port: FramedPort::new(stream),
            wire,
            phrases: Phrasebook::default(),
            delay: Duration::ZERO,
            allowance: Duration::from_millis(25),
            counters: LinkCounters::default(),
            nap: |_| {},
            lengths: HashMap::new(),
            pending: PendingRequests::default(),
            recent_delays: Default::default(),
            rebooted: false,
        }
    }

    /// False from a lost or late reply until a marker has been answered in time.
    pub fn is_synchronized(&self) -> bool {
        !self.pending.has_marker()
    }

    /// The delay of the recent replies, if each of them came clearly later than was measured at the start.
    pub fn get_excess_delay(&self) -> Option<Duration> {
        self.recent_delays.into_iter().min().filter(|&delay| delay > self.delay + self.delay / 2 + MIN_EXCESS_DELAY)
    }

    /// Whether the banner has come since the last call.
    pub fn take_reboot(&mut self) -> bool {
        let rebooted = std::mem::take(&mut self.rebooted);
        self.counters.reboots += u64::from(rebooted);
        rebooted
    }

    /// The time for an exchange whose numbers are all short.
    pub fn least_time(&self, order: &Order) -> Duration {
        self.wire.time((order.longest() - order.bytes().len()) / 2) + self.delay
    }

    pub fn usual_time(&self, order: &Order) -> Duration {
        self.wire.time(order.longest() * 8 / 9) + self.delay
    }

    pub fn longest_time(&self, order: &Order) -> Duration {
        self.wire.time(order.longest()) + self.delay
    }

    /// Going by the last reply to it.
    pub fn last_time(&self, order: &Order) -> Duration {
        self.wire.time(order.bytes().len() + self.last_length(order)) + self.delay
    }

    /// When to give up on an order that goes out now.
    pub fn deadline_for(&self, order: &Order) -> Instant {
        Instant::now() + self.wire.time(order.longest()) + self.allowance
    }

    pub async fn ask(&mut self, order: &Order) -> Result<Report, LinkError> {
        self.exchange(order, self.deadline_for(order)).await
    }

    pub async fn exchange(&mut self, order: &Order, deadline: Instant) -> Result<Report, LinkError> {
        let mut junk = None;
        let result = timeout_at(deadline, self.request_reply(order, deadline, &mut junk)).await.unwrap_or_else(|_| {
            let fragment = self.port.decoder.give_up_numbers();
            let cut = (!fragment.is_empty()).then(|| Problem::Malformed.within(&fragment));
            Err(junk.or(cut).map_or(LinkError::Silent, LinkError::Broken))
        });
        self.counters.exchanges += 1;
        match result {
            Err(LinkError::Silent) => self.counters.timeouts += 1,
            Err(LinkError::Broken(_)) => self.counters.broken += 1,
            Err(LinkError::Refused(_)) => self.counters.refused += 1,
            Ok(_) | Err(LinkError::Closed(_)) => {}
        }
        result
    }

    async fn request_reply(
        &mut self,
        request: &Order,
        deadline: Instant,
        junk: &mut Option<ParseError>,
    ) -> Result<Report, LinkError> {
        // What came before the request cannot answer it.
        while let Some(line) = self.port.pop_buffered_line() {
            self.counters.late += u64::from(self.match_reply(line).is_ok());
        }
        let is_pending = |link: &Self| link.pending.find_purpose(request.letter()).is_some();
        let is_command = matches!(request.purpose(), Purpose::Move | Purpose::Stop);
        while !is_command && (is_pending(self) || !self.is_synchronized()) {
            self.exchange_marker().await?;
        }
        self.send(request).await?;
        (self.nap)(self.expected_wire_time(request).min(deadline.saturating_duration_since(Instant::now())));
        loop {
            match self.receive().await? {
                Ok(report) if !is_pending(self) => return Ok(report),
                Ok(_) => self.counters.late += 1,
                // A refusal has no letter, so it is this request's only if no other is pending.
                Err(error) => match refusal(&error.received).filter(|_| self.pending.len() == 1) {
                    Some(message) => return Err(LinkError::Refused(message)),
                    // It may be noise with the reply behind it, so the wait goes on.
                    None => *junk = Some(error),
                },
            }
        }
    }

    /// Sends a marker, and waits for the reply to any of its repeats.
    pub(super) async fn exchange_marker(&mut self) -> io::Result<()> {
        self.send(&self.pending.choose_marker(self.phrases.markers())).await?;
        while self.pending.is_awaiting_marker() {
            let _ = self.receive().await?;
        }
        Ok(())
    }

    /// The bytes of the last reply to such an order.
    pub(super) fn last_length(&self, order: &Order) -> usize {
        self.lengths.get(&order.purpose()).copied().unwrap_or(0)
    }

    /// Going by the last such reply. Proximity must not wait, so it is expected shorter.
    fn expected_wire_time(&self, order: &Order) -> Duration {
        let (sent, last) = (order.bytes().len(), self.last_length(order));
        match order.purpose() {
            Purpose::Read(Sense::Proximity) => {
                self.wire.time(sent + last.saturating_sub(self.phrases.dialect.sensors()))
            }
            // These differ in length.
            Purpose::Extra => Duration::ZERO,
            _ => self.wire.time(sent + last) + HANDOVER,
        }
    }

    /// The request counts as pending even if its write is cancelled.
    pub(super) async fn send(&mut self, request: &Order) -> io::Result<()> {
        self.pending.push(request, Instant::now() + self.wire.time(request.bytes().len()));
        self.port.write(request.bytes().clone()).await
    }

    pub(super) async fn receive(&mut self) -> io::Result<Result<Report, ParseError>> {
        let line = self.port.read_line().await?;
        Ok(self.match_reply(line))
    }

    /// Parses a line as the reply to the oldest pending request with its letter.
    pub(super) fn match_reply(&mut self, line: Line) -> Result<Report, ParseError> {
        let matched = line.and_then(|line| {
            let purpose = self.pending.find_purpose(line[0]).ok_or_else(|| Problem::Unasked.within(&line))?;
            let report = self.phrases.parse(purpose, &line).map_err(|problem| problem.within(&line))?;
            self.lengths.insert(purpose, line.len() + 2);
            if let Some(due) = self.pending.resolve(line[0]) {
                self.recent_delays.rotate_left(1);
                self.recent_delays[2] = due.elapsed().saturating_sub(self.wire.time(line.len() + 2));
            }
            Ok(report)
        });
        matched.inspect_err(|error| self.rebooted |= is_banner(&error.received))
    }
}
