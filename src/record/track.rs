//! Where a run went, ready to draw.

use super::thinning::{Scatter, Trail};
use super::{Entry, EventKind, Header, TickRecord};
use crate::control::{Halt, Helm};
use crate::plot::{GREY, Mark, Series, Style};
use glam::Vec2;
use khepera_calibration::Pose;

/// Further jumps are drawn as if they were driven.
const MOST_JUMPS: usize = 200;

/// In the odometry frame.
#[derive(Default)]
pub struct Track {
    trail: Trail,
    /// Moves that the counters showed only afterwards, so their way is unknown.
    jumps: Vec<[Vec2; 2]>,
    trips: Scatter,
    holds: Scatter,
    last: Vec2,
    is_held: bool,
    /// More than a few ticks' travel.
    jump_mm: f32,
    /// In format 1, a closed port looks like any other fault.
    tells_faults_apart: bool,
}

impl Track {
    pub fn new(header: &Header) -> Self {
        let jump_mm = header.setup.profile.top_speed_mm_s() * (4.0 * header.setup.tick.as_secs_f32()).max(0.3);
        Self { jump_mm, tells_faults_apart: header.has_stages(), ..Self::default() }
    }

    pub fn follow(&mut self, entry: &Entry, trip_began: bool) {
        match entry {
            Entry::Tick(tick) => self.tick(tick, trip_began),
            Entry::Event(event) if event.kind == EventKind::Fault && self.tells_faults_apart => self.note_hold(true),
            Entry::Event(_) => {}
        }
    }

    fn tick(&mut self, TickRecord { input, decision, .. }: &TickRecord, trip_began: bool) {
        let here = decision.pose().position;
        let before = std::mem::replace(&mut self.last, here);
        if here.distance(before) > self.jump_mm && self.jumps.len() < MOST_JUMPS {
            self.jumps.push([before, here]);
            self.trail.break_off();
        }
        self.trail.add(here);
        if trip_began {
            self.trips.add(here);
        }
        match decision.halt() {
            // What follows an arrival is no trouble.
            Some(Halt::Arrived) => self.is_held = true,
            None | Some(Halt::Stale) => self.note_hold(input.helm == Helm::Held),
            Some(_) => self.note_hold(true),
        }
    }

    fn note_hold(&mut self, is_held: bool) {
        if !std::mem::replace(&mut self.is_held, is_held) && is_held {
            self.holds.add(self.last);
        }
    }

    /// `start` is the start pose in the map's frame.
    pub fn path(&self, name: &str, colour: usize, start: Pose) -> Series {
        Series::line(name, colour, self.trail.points.iter().map(|&point| start.to_world(point))).styled(Style::Path)
    }

    pub fn marks(&self, start: Pose) -> [Series; 5] {
        let placed = |points: Vec<Vec2>| points.into_iter().map(move |point| start.to_world(point));
        let jumps = self.jumps.iter().flat_map(|&[from, to]| [from, to, Vec2::NAN]).collect();
        [
            Series::line("way unknown", GREY, placed(jumps)).styled(Style::Faint),
            Mark::Start.at([start.position]),
            Mark::End.at([start.to_world(self.last)]),
            Mark::Trip.at(placed(self.trips.points())),
            Mark::Hold.at(placed(self.holds.points())),
        ]
    }
}
