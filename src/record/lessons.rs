//! The episodes and failures of a run that learns, as its ticks show them.

use super::{Entry, Event, EventKind, TickRecord};
use crate::control::{Change, Helm, Reason, Trips};
use crate::plot::counted;
use std::{fmt, time::Duration};

/// One attempt at a goal. Holds, and the drive to the next attempt, are no part of it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Lesson {
    /// From 1.
    pub number: u32,
    pub reached: bool,
    pub time: Duration,
    pub path_mm: f32,
    pub bumper_trips: u32,
    pub failures: u32,
}

impl Lesson {
    pub fn ending(&self) -> &'static str {
        if self.reached { "reached" } else { "time-out" }
    }
}

impl fmt::Display for Lesson {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { number, time, path_mm, bumper_trips, failures, .. } = self;
        let (ending, seconds) = (if self.reached { "reached the goal" } else { "ran out of time" }, time.as_secs_f32());
        write!(
            f,
            "number {number} {ending} after {seconds:.1} s and {path_mm:.0} mm, with {} and {}",
            counted(failures, "failure"),
            counted(bumper_trips, "bumper trip")
        )
    }
}

#[derive(Clone, Debug, Default)]
pub struct Lessons {
    pub is_learning: bool,
    /// In the whole run.
    pub failures: u32,
    begun: u32,
    open: Option<Lesson>,
    trips: Trips,
    /// Of the last tick.
    time: Duration,
    path_mm: f32,
    waypoints: u32,
}

impl Lessons {
    pub fn new(is_learning: bool) -> Self {
        Self { is_learning, ..Self::default() }
    }

    /// The number of the episode that is under way.
    pub fn current(&self) -> Option<u32> {
        self.open.filter(|_| self.is_learning).map(|lesson| lesson.number)
    }

    /// As [`Lessons::note`], for a log's reader. A deploy ends the learning.
    #[inline]
    pub fn follow(&mut self, entry: &Entry) -> Option<Lesson> {
        match entry {
            Entry::Tick(tick) => return self.note(tick),
            Entry::Event(Event { kind: EventKind::Change(Change::Install(_)), .. }) => self.is_learning = false,
            Entry::Event(_) => {}
        }
        None
    }

    /// Gives the episode that this tick ends.
    #[inline]
    pub fn note(&mut self, TickRecord { time, input, decision, .. }: &TickRecord) -> Option<Lesson> {
        if !self.is_learning {
            return None;
        }
        let (path_mm, waypoints) = (decision.estimate.odometry.path.0, decision.guidance.waypoints);
        let elapsed = time.saturating_sub(std::mem::replace(&mut self.time, *time));
        let driven_mm = path_mm - std::mem::replace(&mut self.path_mm, path_mm);
        let passed_waypoint = waypoints > std::mem::replace(&mut self.waypoints, waypoints);
        match decision.choice.reason {
            _ if input.helm != Helm::Controller => return None,
            Reason::Blind => return None,
            Reason::Leaving => return self.open.take(),
            _ => {}
        }
        let lesson = self.open.get_or_insert_with(|| {
            self.begun += 1;
            Lesson { number: self.begun, ..Lesson::default() }
        });
        let failed = u32::from(decision.choice.failure.is_some());
        self.failures += failed;
        lesson.failures += failed;
        lesson.time += elapsed;
        lesson.path_mm += driven_mm;
        lesson.bumper_trips += u32::from(self.trips.note(decision.tripped(), *time));
        lesson.reached = passed_waypoint || decision.choice.reason == Reason::Arrived;
        self.open.take_if(|lesson| lesson.reached)
    }
}
