//! The pilot and its log, kept in step: the log has exactly what the pilot was given.
//!
//! A robot that is held and still is at rest, and its log then gets one tick every few seconds.
//! For replay to stay exact, the pilot gets only those ticks too, while a copy of it follows every
//! tick for `status` and the dashboard. The last second is kept back and given to the pilot when
//! the rest ends, so that it never drives off on old readings.

use super::telemetry::Publisher;
use crate::control::{Change, Helm, Pilot, Setup};
use crate::record::{Entry, Event, EventKind, Recorder, TickRecord};
use khepera_calibration::Mm;
use khepera_protocol::Counters;
use std::{collections::VecDeque, time::Duration};

/// How long the robot is still before it rests, and how much of a rest is kept back.
const SETTLE: Duration = Duration::from_secs(1);
const TICK_EVERY: Duration = Duration::from_secs(5);
const FAULTS_EVERY: Duration = Duration::from_secs(60);
/// Of a wheel's travel.
const STILL_MM: f32 = 2.0;
/// Fewer readings in a row than this that show movement may only have lost digits.
const MOVED_READINGS: usize = 4;

struct Rest {
    watcher: Pilot,
    kept_back: VecDeque<TickRecord>,
    moved_readings: usize,
}

pub struct Journal {
    pilot: Pilot,
    log: Option<Recorder>,
    pub publisher: Publisher,
    rest: Option<Rest>,
    /// Where the wheels have stood, and since when nothing has happened.
    still_at: Counters,
    calm_since: Duration,
    last_logged: Duration,
    logged_path: Mm,
    left_out: u32,
    /// The failed exchanges of a rest that are not in the log yet: their number, and the last.
    faults: Option<(u64, String)>,
    faults_logged: Duration,
    jumps_seen: u32,
}

impl Journal {
    pub fn new(setup: Setup, log: Option<Recorder>, publisher: Publisher) -> Self {
        Self {
            pilot: Pilot::new(setup),
            log,
            publisher,
            rest: None,
            still_at: Counters::default(),
            calm_since: Duration::ZERO,
            last_logged: Duration::ZERO,
            logged_path: Mm(0.0),
            left_out: 0,
            faults: None,
            faults_logged: Duration::ZERO,
            jumps_seen: 0,
        }
    }

    /// The pilot that saw the last tick.
    pub fn pilot(&self) -> &Pilot {
        self.rest.as_ref().map_or(&self.pilot, |rest| &rest.watcher)
    }

    /// The pilot that is to take this tick. [`Journal::record`] must follow.
    pub fn pilot_for(&mut self, helm: Helm) -> &mut Pilot {
        if helm != Helm::Held {
            self.end_rest();
        }
        self.active_pilot()
    }

    fn active_pilot(&mut self) -> &mut Pilot {
        self.rest.as_mut().map_or(&mut self.pilot, |rest| &mut rest.watcher)
    }

    pub fn record(&mut self, record: TickRecord) {
        let moved = self.shows_movement(&record);
        self.active_pilot().note_sent(record.decision.speeds(), record.acknowledged);
        let Some(rest) = &mut self.rest else {
            self.log_tick(record);
            if moved || record.input.helm != Helm::Held {
                self.still_at = record.input.readings.counters.unwrap_or(self.still_at);
                self.calm_since = record.time;
            } else if record.time >= self.calm_since + SETTLE {
                self.rest = Some(Rest { watcher: self.pilot.clone(), kept_back: VecDeque::new(), moved_readings: 0 });
            }
            return;
        };
        rest.moved_readings = if moved { rest.moved_readings + 1 } else { 0 };
        rest.kept_back.push_back(record);
        let (pushed, spare) = (rest.moved_readings >= MOVED_READINGS, rest.kept_back.len() > MOVED_READINGS + 1);
        if let Some(oldest) = rest.kept_back.pop_front_if(|oldest| spare && oldest.time + SETTLE < record.time) {
            if oldest.time >= self.last_logged + TICK_EVERY {
                self.give_to_pilot(oldest);
            } else {
                self.left_out = self.left_out.saturating_add(1);
            }
            if self.last_logged >= self.faults_logged + FAULTS_EVERY {
                self.log_faults();
            }
        }
        if pushed {
            self.end_rest();
        }
    }

    pub fn change(&mut self, time: Duration, change: &Change) {
        self.event(Event::of_change(time, change.clone()));
        self.pilot.apply(change);
    }

    /// A robot that is switched off fails every exchange, and that must not end its rest.
    pub fn failed_exchange(&mut self, time: Duration, text: String) {
        let event = Event { time, kind: EventKind::FailedExchange, text };
        self.publisher.event(event.clone());
        if self.rest.is_some() {
            self.faults = Some((self.faults.as_ref().map_or(1, |(count, _)| count + 1), event.text));
        } else {
            self.log(Entry::Event(event));
        }
    }

    /// For an event that changes nothing, and so need not end a rest.
    pub fn remark(&mut self, event: Event) {
        self.publisher.event(event.clone());
        let time = if self.rest.is_some() { self.last_logged } else { event.time };
        self.log(Entry::Event(Event { time, ..event }));
    }

    /// Whether the counters have restarted unannounced since the last call.
    pub fn take_counter_jump(&mut self) -> bool {
        let jumps = self.pilot.counter_jumps();
        std::mem::replace(&mut self.jumps_seen, jumps) < jumps
    }

    pub fn publish_learning(&mut self) {
        if self.pilot.setup().learn {
            self.publisher.learned(self.pilot.snapshot());
        }
    }

    pub fn event(&mut self, event: Event) {
        self.end_rest();
        self.calm_since = event.time;
        self.publisher.event(event.clone());
        self.log(Entry::Event(event));
    }

    /// The path that the log will give, so that the run's closing line can give the same.
    pub fn final_path(&mut self) -> Mm {
        self.end_rest();
        self.logged_path
    }

    fn shows_movement(&self, record: &TickRecord) -> bool {
        let odometry = &self.pilot.setup().profile.odometry;
        let is_far = |pulses: i32| (pulses as f32).abs() * odometry.left_mm_per_pulse > STILL_MM;
        record.input.readings.counters.is_some_and(|now| odometry.step(self.still_at, now).into_iter().any(is_far))
    }

    fn end_rest(&mut self) {
        let Some(rest) = self.rest.take() else { return };
        rest.kept_back.into_iter().for_each(|record| self.give_to_pilot(record));
        self.log_faults();
        self.calm_since = self.last_logged;
    }

    fn give_to_pilot(&mut self, record: TickRecord) {
        // After a long gap the odometer would believe a counter that has lost a digit.
        if self.left_out > 0 && self.shows_movement(&record) {
            self.left_out = self.left_out.saturating_add(1);
        } else {
            let decision = self.pilot.step(&record.input);
            self.pilot.note_sent(decision.speeds(), record.acknowledged);
            self.log_tick(TickRecord { decision, ..record });
        }
    }

    fn log_tick(&mut self, record: TickRecord) {
        (self.last_logged, self.logged_path) = (record.time, record.decision.estimate.odometry.path);
        let left_out = std::mem::take(&mut self.left_out);
        self.log(Entry::Tick(TickRecord { left_out, ..record }));
    }

    fn log_faults(&mut self) {
        let Some((count, last)) = self.faults.take() else { return };
        self.faults_logged = self.last_logged;
        let text = format!("{count} exchanges failed at rest; the last was {last}");
        self.log(Entry::Event(Event { time: self.last_logged, kind: EventKind::FailedExchange, text }));
    }

    fn log(&mut self, entry: Entry) {
        if let Some(log) = &mut self.log {
            log.record(entry);
        }
    }
}
