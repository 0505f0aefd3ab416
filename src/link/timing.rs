//! Timing a robot's replies, and setting the deadlines by them.

use super::{HandshakeError, Link, LinkCounters, RoundTrip, Transport, budget::tick_orders, exchange::unless_closed};
use khepera_protocol::{Order, Purpose, Sense, Wire};
use std::time::Duration;
use tokio::time::Instant;

const SAMPLE_COUNT: usize = 5;
const TIMEOUT: Duration = Duration::from_secs(3);
const MARGIN: Duration = Duration::from_millis(6);

/// One exchange: its bytes in both directions, and how long it took.
type Sample = (usize, Duration);

fn delays(samples: &[Sample], wire: Wire) -> impl Iterator<Item = Duration> {
    samples.iter().map(move |&(bytes, took)| took.saturating_sub(wire.time(bytes)))
}

/// The time that this many fifths of them stay within.
fn within(fifths: f32, times: impl Iterator<Item = Duration>) -> Duration {
    let mut times: Vec<_> = times.collect();
    times.sort();
    times.get((times.len() as f32 * fifths / 5.0) as usize).copied().unwrap_or_default()
}

fn median(times: impl Iterator<Item = Duration>) -> Duration {
    within(2.5, times)
}

/// How badly a rate explains that long replies take longer than short ones.
fn misfit(samples: &[Sample], wire: Wire) -> Duration {
    let usual = median(delays(samples, wire));
    samples.iter().map(|&(bytes, took)| took.abs_diff(wire.time(bytes) + usual)).sum()
}

impl<S: Transport> Link<S> {
    /// Times a few ticks with the wheels still. The robot's own line is whichever of `possible` fits the times best.
    pub async fn measure(&mut self, possible: &[Wire]) -> Result<RoundTrip, HandshakeError> {
        let mut timed: Vec<_> = tick_orders(self.phrases).map(|order| (order, Vec::new())).collect();
        let end = Instant::now() + TIMEOUT;
        for round in 0.. {
            // A lost reply says nothing of the delay, so its sample is taken again.
            let is_required =
                |request: &Order| matches!(request.purpose(), Purpose::Read(Sense::Proximity) | Purpose::Stop);
            let undersampled =
                timed.iter().find(|(request, samples)| is_required(request) && samples.len() < SAMPLE_COUNT);
            let Some((request, _)) = undersampled else { break };
            if round >= 2 * SAMPLE_COUNT && Instant::now() >= end {
                return Err(HandshakeError::Unanswered(request.to_string()));
            }
            for (order, samples) in &mut timed {
                let asked = Instant::now();
                if unless_closed(self.ask(order).await)?.is_ok() {
                    samples.push((order.bytes().len() + self.last_length(order), asked.elapsed()));
                }
            }
        }
        let all: Vec<Sample> = timed.iter().flat_map(|(_, samples)| samples).copied().collect();
        self.wire = possible.iter().copied().min_by_key(|&wire| misfit(&all, wire)).unwrap_or(self.wire);
        let typical: Vec<_> = timed.iter().map(|(_, samples)| median(delays(samples, self.wire))).collect();
        // A median of five is too near its own samples to show their spread, so the least is used, and halved.
        let above_least = |samples: &[Sample]| {
            let least = delays(samples, self.wire).min().unwrap_or_default();
            delays(samples, self.wire).map(|delay| delay - least).collect::<Vec<_>>()
        };
        let jitter = within(4.0, timed.iter().flat_map(|(_, samples)| above_least(samples))) / 2;
        let (usual, exchanges) = (typical.iter().sum::<Duration>(), typical.len() as u32);
        // One exchange may well be two jitters late, but a tick's seldom all are.
        let delay_per_tick = usual + (exchanges + 3) * jitter;
        self.delay = usual / exchanges + 2 * jitter;
        self.allowance = 2 * typical.into_iter().max().unwrap_or_default() + 4 * jitter + MARGIN;
        // What went wrong before the run is not the run's.
        self.take_reboot();
        self.counters = LinkCounters::default();
        Ok(RoundTrip { delay: self.delay, jitter, delay_per_tick, ..RoundTrip::on(self.wire, self.phrases) })
    }
}
