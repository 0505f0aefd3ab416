//! Random schedules of line faults and client requests.

use khepera::sim::Model;
use proptest::prelude::*;
use proptest::sample::select;
use std::ops::Range;
use std::time::Duration;

const LAST_EVENT_MS: u64 = 2500;
const MAX_FAULT_MS: u64 = 2500;
const MAX_DELAY_MS: u64 = 1200;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Direction {
    ToRobot,
    ToHost,
}

#[derive(Clone, Copy, Debug)]
pub enum LineFault {
    Delay(Duration),
    /// Drops each line with this probability.
    Loss(f32),
    /// Drops every byte, so it can truncate a line at either end.
    Outage,
    /// Buffers every byte, and delivers them together at the end.
    Stall,
    /// The port closes and cannot be opened. A serial server may deliver old replies on the next connection.
    Disconnect {
        keeps_replies: bool,
    },
}

#[derive(Clone, Debug)]
pub struct FaultPeriod {
    pub fault: LineFault,
    /// None for both directions.
    pub direction: Option<Direction>,
    pub span: Range<Duration>,
}

#[derive(Clone, Copy, Debug)]
pub enum ClientRequest {
    Stop,
    Resume,
}

#[derive(Clone, Debug)]
pub struct Schedule {
    pub model: Model,
    pub seed: u64,
    pub auto_resume: bool,
    pub faults: Vec<FaultPeriod>,
    pub reboots: Vec<Duration>,
    pub requests: Vec<(Duration, ClientRequest)>,
    /// When the run is interrupted. None is after the line has recovered.
    pub quit_time: Option<Duration>,
}

impl Schedule {
    pub fn shift_by(mut self, offset: Duration) -> Self {
        let spans = self.faults.iter_mut().flat_map(|period| [&mut period.span.start, &mut period.span.end]);
        let requests = self.requests.iter_mut().map(|(time, _)| time);
        spans.chain(requests).chain(&mut self.reboots).chain(&mut self.quit_time).for_each(|time| *time += offset);
        self
    }

    /// From then on, no fault is active and no delayed byte is in flight.
    pub fn get_recovery_time(&self) -> Duration {
        let fault_ends = self.faults.iter().map(|period| match period.fault {
            LineFault::Delay(delay) => period.span.end + 2 * delay,
            _ => period.span.end,
        });
        fault_ends.chain(self.reboots.iter().copied()).max().unwrap_or_default()
    }
}

/// In microseconds, so that a fault can begin inside a line.
fn any_time() -> impl Strategy<Value = Duration> {
    (0..LAST_EVENT_MS * 1000).prop_map(Duration::from_micros)
}

/// As often shorter than a tick as longer.
fn any_duration(max_ms: u64) -> impl Strategy<Value = Duration> {
    prop_oneof![500..60_000u64, 60_000..max_ms * 1000].prop_map(Duration::from_micros)
}

fn any_fault_period() -> impl Strategy<Value = FaultPeriod> {
    let fault = prop_oneof![
        3 => any_duration(MAX_DELAY_MS).prop_map(LineFault::Delay),
        2 => (0.05..0.9f32).prop_map(LineFault::Loss),
        2 => Just(LineFault::Outage),
        2 => Just(LineFault::Stall),
        1 => any::<bool>().prop_map(|keeps_replies| LineFault::Disconnect { keeps_replies }),
    ];
    let direction = select(vec![None, Some(Direction::ToRobot), Some(Direction::ToHost)]);
    (fault, direction, any_time(), any_duration(MAX_FAULT_MS))
        .prop_map(|(fault, direction, start, duration)| FaultPeriod { fault, direction, span: start..start + duration })
}

prop_compose! {
    pub fn any_schedule()(
        model in select(vec![Model::Khepera2, Model::Khepera3, Model::Khepera3Old, Model::Khepera4, Model::EPuck, Model::EPuck2]),
        seed in 0..1000u64,
        auto_resume in any::<bool>(),
        faults in prop::collection::vec(any_fault_period(), 1..6),
        reboots in prop_oneof![3 => Just(Vec::new()), 1 => prop::collection::vec(any_time(), 1..3)],
        mut requests in prop::collection::vec((any_time(), select(vec![ClientRequest::Stop, ClientRequest::Resume])), 0..4),
        quit_time in proptest::option::of(any_time()),
    ) -> Schedule {
        requests.sort_by_key(|&(time, _)| time);
        Schedule { model, seed, auto_resume, faults, reboots, requests, quit_time }
    }
}
