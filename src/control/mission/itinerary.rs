//! How far along its route the robot is.

use super::{Goal, Route};
use khepera_calibration::{Mm, codify::ARRIVED};

#[derive(Clone, Debug)]
pub struct Itinerary {
    route: Route,
    leg: usize,
    /// The robot's path at the end of a patrol's last lap.
    lap_ended_at: Option<Mm>,
}

impl Itinerary {
    pub fn new(route: Route) -> Self {
        Self { route, leg: 0, lap_ended_at: None }
    }

    /// The place in the route of the goal that is pursued, from 0.
    pub fn leg(&self) -> usize {
        self.leg
    }

    #[inline]
    pub fn goal(&self) -> Goal {
        self.route.goals()[self.leg]
    }

    /// After an arrival. Says whether there is a next goal. A patrol whose goals are all in one
    /// place has none, or it would count laps for ever without moving.
    pub fn go_on(&mut self, path: Mm) -> bool {
        if self.leg + 1 < self.route.goals().len() {
            self.leg += 1;
            return true;
        }
        let has_moved = self.lap_ended_at.replace(path).is_none_or(|before| path.0 > before.0 + ARRIVED.0);
        let laps_on = self.route.is_patrol() && has_moved;
        if laps_on {
            self.start_again();
        }
        laps_on
    }

    pub fn start_again(&mut self) {
        self.leg = 0;
    }
}
