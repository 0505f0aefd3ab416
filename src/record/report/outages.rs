//! When a run's robot was held, and when nothing was heard from it.

use crate::control::Helm;
use crate::plot::{Block, Shade};
use crate::record::{TickRecord, thinning::Spans};
use khepera_calibration::Reckoning;
use khepera_protocol::WheelSpeeds;
use std::{ops::Range, time::Duration};

const SHORTEST_GAP: Duration = Duration::from_millis(300);
const MOST_LISTED: usize = 20;
/// The odometer believes a jump of the counters once this many readings have shown it.
const READINGS_TO_SETTLE: u8 = 2;

struct Gap {
    span: Range<f32>,
    wheels_may_turn: bool,
    before: Reckoning,
    after: Option<Reckoning>,
}

#[derive(Default)]
pub struct Outages {
    tick: Duration,
    /// No stop has been acknowledged since the last command to move.
    pub wheels_may_turn: bool,
    /// They may have at any time since the robot was last heard.
    wheels_may_have_turned: bool,
    last_heard: (Duration, Reckoning),
    held_since: Option<f32>,
    held: Spans,
    silent: Spans,
    count: usize,
    longest: Vec<Gap>,
    /// The newest gap, and the readings that its `after` still waits for.
    settling: Option<(Gap, u8)>,
}

impl Outages {
    pub fn new(tick: Duration) -> Self {
        Self { tick, ..Self::default() }
    }

    pub fn tick(&mut self, TickRecord { time, input, decision, acknowledged, left_out, .. }: &TickRecord) {
        let (readings, seconds) = (&input.readings, time.as_secs_f32());
        if readings.counters.is_some() || readings.proximity.is_some() || readings.light.is_some() {
            self.hear(*time, self.tick.saturating_mul(*left_out));
            (self.last_heard, self.wheels_may_have_turned) = ((*time, decision.estimate.odometry), false);
        }
        if let Some((gap, awaited)) = self.settling.as_mut().filter(|_| readings.counters.is_some()) {
            *awaited -= 1;
            if *awaited == 0 {
                gap.after = Some(decision.estimate.odometry);
                self.settle();
            }
        }
        self.wheels_may_turn = decision.speeds() != WheelSpeeds::ZERO || (self.wheels_may_turn && !acknowledged);
        self.wheels_may_have_turned |= self.wheels_may_turn;
        if input.helm == Helm::Held {
            self.held_since.get_or_insert(seconds);
        } else {
            self.release(seconds);
        }
    }

    /// The pose has yet to catch up with a gap.
    pub fn is_settling(&self) -> bool {
        self.settling.is_some()
    }

    fn release(&mut self, seconds: f32) {
        if let Some(since) = self.held_since.take() {
            self.held.add(since..seconds);
        }
    }

    /// `at_rest` is the time just before, whose ticks ran but are not in the log.
    fn hear(&mut self, now: Duration, at_rest: Duration) {
        let ((then, before), shortest) = (self.last_heard, SHORTEST_GAP.max(3 * self.tick));
        if now > then.saturating_add(at_rest).saturating_add(shortest) {
            self.settle();
            let span = then.as_secs_f32()..now.as_secs_f32();
            self.silent.add(span.clone());
            self.settling = Some((
                Gap { span, wheels_may_turn: self.wheels_may_have_turned, before, after: None },
                READINGS_TO_SETTLE,
            ));
        }
    }

    fn settle(&mut self) {
        let Some((gap, _)) = self.settling.take() else { return };
        self.count += 1;
        self.longest.push(gap);
        self.longest.sort_by(|a, b| (b.span.end - b.span.start).total_cmp(&(a.span.end - a.span.start)));
        self.longest.truncate(MOST_LISTED);
    }

    pub fn finish(&mut self, end: Duration) {
        self.hear(end, Duration::ZERO);
        self.settle();
        self.release(end.as_secs_f32());
        self.longest.sort_by(|a, b| a.span.start.total_cmp(&b.span.start));
    }

    pub fn shades(&self) -> Vec<(Shade, Range<f32>)> {
        let all = [(Shade::Held, &self.held), (Shade::Gap, &self.silent)];
        all.into_iter().flat_map(|(shade, spans)| spans.spans.iter().map(move |span| (shade, span.clone()))).collect()
    }

    pub fn blocks(&self) -> Vec<Block> {
        if self.count == 0 {
            return Vec::new();
        }
        let row = |Gap { span, wheels_may_turn, before, after }: &Gap| {
            let change = |measure: &dyn Fn(Reckoning) -> f32| {
                after.map_or("unknown".into(), |after| format!("{:.0}", measure(after)))
            };
            [
                format!("{:.1}", span.start),
                format!("{:.1}", span.end),
                if *wheels_may_turn { "stop not acknowledged" } else { "stopped" }.into(),
                change(&|after| after.pose.position.distance(before.pose.position)),
                change(&|after| (after.rotation - before.rotation).abs().to_degrees()),
            ]
        };
        let listed =
            if self.count > MOST_LISTED { format!(" These are the longest of {}.", self.count) } else { String::new() };
        vec![
            Block::Heading("Gaps in the readings".into()),
            Block::Text(format!(
                "Nothing was heard from the robot in these times. It keeps its last speeds until a stop reaches it. Its moves are what the wheel counters showed afterwards.{listed}"
            )),
            Block::table(["from (s)", "to (s)", "wheels", "moved (mm)", "turned (°)"], self.longest.iter().map(row)),
        ]
    }
}
