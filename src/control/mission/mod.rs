//! The second stage: where to make for, and when the errand is over.

mod check;
mod gauge;
mod goal;
mod headway;
mod itinerary;
mod route;
mod search;
mod target;

pub use goal::{Goal, Task};
pub use route::{Route, one_or_more};
pub use target::Target;

use super::manoeuvre::{DriveOff, Manner, unwinding};
use super::{Estimate, Freshness, Helm, Setup};
use crate::random::{Random, Stream};
use check::Check;
use gauge::Gauge;
use headway::Headway;
use itinerary::Itinerary;
use khepera_calibration::{Mm, Robot};
use khepera_protocol::WheelSpeeds;
use search::Search;
use std::{f32::consts::TAU, sync::Arc};
use target::Approach;

pub const VERSION: u32 = 4;
/// A point means little to a robot whose wheels may have gone this far uncounted.
const LOST_AFTER: Mm = Mm(100.0);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Standing {
    /// It is for the policy to drive.
    #[default]
    UnderWay,
    Searching(WheelSpeeds),
    /// Between two episodes of learning.
    Leaving(WheelSpeeds),
    Arrived,
    NoLamp,
    NoProgress,
    Lost,
    /// Making sure that the lamp is close by.
    Checking(WheelSpeeds),
    /// Measuring how bright an obstacle is.
    Gauging(WheelSpeeds),
    /// Searching, with the policy driving.
    Roaming,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Guidance {
    /// None for a task without a goal, or with no lamp known.
    pub target: Option<Target>,
    pub standing: Standing,
    /// The goals in the whole run that the robot has reached and driven on from.
    pub waypoints: u32,
}

#[derive(Clone, Debug)]
pub struct Mission {
    robot: Arc<Robot>,
    itinerary: Itinerary,
    waypoints: u32,
    random: Random,
    tick_seconds: f32,
    last_tick: u64,
    /// While learning, a pursuit ends after this long, and another begins.
    episode_seconds: Option<f32>,
    /// An outside program does its own searching, measuring and giving up.
    is_external: bool,
    pursuit: Pursuit,
    gauge: Gauge,
    /// The uncounted travel that the user knows of, from having resumed since.
    accepted: Mm,
    lost: bool,
}

/// One try at the goal. A hold, a driver or a new goal starts another.
#[derive(Clone, Debug, Default)]
struct Pursuit {
    seconds: f32,
    leaving: Option<DriveOff>,
    search: Search,
    approach: Approach,
    check: Check,
    headway: Option<Headway>,
}

impl Mission {
    pub fn new(setup: &Setup, robot: Arc<Robot>) -> Self {
        Self {
            robot,
            itinerary: Itinerary::new(setup.route.clone()),
            waypoints: 0,
            random: Random::new(Stream::Mission, setup.seed),
            tick_seconds: setup.tick.as_secs_f32(),
            last_tick: 0,
            episode_seconds: setup.learn.then(|| setup.controller.episode_limit().as_secs_f32()),
            is_external: setup.controller.is_external(),
            pursuit: Pursuit::default(),
            gauge: Gauge::new(setup),
            accepted: Mm(0.0),
            lost: false,
        }
    }

    pub fn set_route(&mut self, route: Route) {
        (self.itinerary, self.pursuit) = (Itinerary::new(route), Pursuit::default());
    }

    pub fn leg(&self) -> usize {
        self.itinerary.leg()
    }

    #[inline]
    pub fn goal(&self) -> Goal {
        self.itinerary.goal()
    }

    pub fn stop_learning(&mut self) {
        self.episode_seconds = None;
    }

    #[inline]
    pub fn guide(&mut self, estimate: &Estimate, helm: Helm, tick: u64) -> Guidance {
        let elapsed = tick.saturating_sub(std::mem::replace(&mut self.last_tick, tick)) as f32 * self.tick_seconds;
        let (odometry, mut target) = (&estimate.odometry, self.target(estimate));
        if helm != Helm::Controller {
            self.pursuit = Pursuit::default();
            self.gauge.interrupt();
            if std::mem::take(&mut self.lost) {
                self.accepted = odometry.uncounted;
            }
        }
        let driving = helm == Helm::Controller && estimate.freshness != Freshness::Stale;
        let mut standing = if driving { self.judge(estimate, target, elapsed) } else { Standing::UnderWay };
        if standing == Standing::Arrived && self.itinerary.go_on(odometry.path) {
            (self.pursuit, self.waypoints) = (Pursuit::default(), self.waypoints + 1);
            (target, standing) = (self.target(estimate), Standing::UnderWay);
        } else if standing == Standing::Arrived && self.episode_seconds.is_some() {
            self.itinerary.start_again();
        }
        Guidance { target, standing, waypoints: self.waypoints }
    }

    #[inline]
    fn target(&mut self, estimate: &Estimate) -> Option<Target> {
        match self.goal() {
            Goal::Point(point) => Some(Target::at(point, &estimate.odometry)),
            Goal::Light => estimate.lamp.map(|lamp| self.pursuit.approach.target(&lamp, estimate, &self.robot)),
            Goal::Wander | Goal::Wall => None,
        }
    }

    #[inline]
    fn judge(&mut self, estimate: &Estimate, target: Option<Target>, elapsed: f32) -> Standing {
        let (odometry, pursuit) = (&estimate.odometry, &mut self.pursuit);
        if let Some(leaving) = &mut pursuit.leaving {
            match leaving.steer(odometry, &estimate.gaps, &self.robot, &mut self.random) {
                Some(speeds) => return Standing::Leaving(speeds),
                None => *pursuit = Pursuit::default(),
            }
        }
        pursuit.seconds += elapsed;
        let standing = self.pursue(estimate, target, elapsed);
        let is_over =
            |limit| standing == Standing::Arrived || (self.pursuit.seconds > limit && standing == Standing::UnderWay);
        if self.episode_seconds.is_some_and(is_over) {
            let turn = unwinding(odometry) * self.random.between(0.0, TAU);
            self.pursuit.leaving =
                Some(DriveOff::new(Manner::Wary, turn, self.random.between(300.0, 600.0) * self.robot.scale, odometry));
        }
        standing
    }

    #[inline]
    fn pursue(&mut self, estimate: &Estimate, target: Option<Target>, elapsed: f32) -> Standing {
        let goal = self.goal();
        let Self { robot, random, pursuit, .. } = self;
        let (odometry, lamp) = (&estimate.odometry, estimate.lamp.filter(|_| goal == Goal::Light));
        self.lost = matches!(goal, Goal::Point(_)) && odometry.uncounted.0 - self.accepted.0 > LOST_AFTER.0;
        if self.lost {
            return Standing::Lost;
        }
        if target.is_some_and(|target| target.distance < robot.profile.geometry.arrived()) {
            return Standing::Arrived;
        }
        if let Some(speeds) =
            lamp.zip(target).and_then(|(lamp, target)| pursuit.check.steer(&lamp, &target, estimate, robot, random))
        {
            self.gauge.interrupt();
            return Standing::Checking(speeds);
        }
        if self.is_external {
            return Standing::UnderWay;
        }
        if let Some(speeds) = self.gauge.steer(estimate, target, elapsed, robot) {
            return Standing::Gauging(speeds);
        }
        let target = match target {
            None if goal == Goal::Light => {
                return pursuit.search.steer(estimate, elapsed, self.episode_seconds.is_some(), robot, random);
            }
            Some(target) if self.episode_seconds.is_none() => target,
            _ => return Standing::UnderWay,
        };
        let (odometry, distance) = (&odometry.scaled(robot.scale.recip()), Mm(target.distance.0 / robot.scale));
        let headway = pursuit.headway.get_or_insert_with(|| Headway::new(odometry, pursuit.seconds));
        match lamp {
            _ if headway.goes_on(odometry, distance, pursuit.seconds) => Standing::UnderWay,
            // Light that never changed from place to place was no lamp.
            Some(lamp) if !lamp.local => Standing::NoLamp,
            _ => Standing::NoProgress,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::control::{Evidence, LampFix, testing};
    use glam::vec2;

    fn mission(route: impl Into<Route>) -> Mission {
        Mission::new(&Setup { route: route.into(), ..testing::setup() }, testing::robot())
    }

    /// The waypoints and the standing after a tick at each of these places along the x axis.
    fn visit(route: &str, places: &[f32]) -> (u32, Standing) {
        let (mut mission, mut estimate) = (mission(route.parse::<Route>().unwrap()), testing::clear());
        let guide = |&x: &f32| {
            estimate.odometry.path.0 += (x - estimate.odometry.pose.position.x).abs();
            estimate.odometry.pose.position.x = x;
            mission.guide(&estimate, Helm::Controller, 0)
        };
        let last = places.iter().map(guide).collect::<Vec<_>>()[places.len() - 1];
        (last.waypoints, last.standing)
    }

    #[test]
    fn goals_count_only_in_their_order_and_only_a_patrol_that_moves_has_no_end() {
        assert_eq!(visit("200,0; 400,0", &[400.0, 400.0]), (0, Standing::UnderWay));
        assert_eq!(visit("200,0; 400,0", &[200.0, 400.0]), (1, Standing::Arrived));
        assert_eq!(visit("200,0; 400,0; loop", &[200.0, 400.0, 200.0, 400.0, 200.0]), (5, Standing::UnderWay));
        assert_eq!(visit("0,0; 5,0; loop", &[0.0; 50]), (3, Standing::Arrived));
    }

    #[test]
    fn wandering_has_no_target_and_no_end() {
        let mut mission = mission(Goal::Wander);
        assert!(
            (0..100_000).all(|tick| mission.guide(&testing::clear(), Helm::Controller, tick) == Guidance::default())
        );
    }

    #[test]
    fn a_lamp_that_seems_near_is_reached_only_on_evidence() {
        let standing = |furthest, evidence| {
            let lamp = LampFix { position: vec2(50.0, 0.0), furthest: Mm(furthest), evidence, ..LampFix::default() };
            let estimate = Estimate { lamp: Some(lamp), ..testing::clear() };
            mission(Goal::Light).guide(&estimate, Helm::Controller, 0).standing
        };
        assert_eq!(standing(70.0, Evidence::Complete), Standing::Arrived);
        assert_eq!([standing(300.0, Evidence::Complete), standing(70.0, Evidence::Lacking)], [Standing::UnderWay; 2]);
    }

    #[test]
    fn uncounted_travel_loses_a_point_until_the_user_resumes() {
        let (mut mission, mut estimate) = (mission(Goal::Point(vec2(500.0, 0.0))), testing::clear());
        estimate.odometry.uncounted = Mm(200.0);
        let helms = [Helm::Held, Helm::Controller, Helm::Held, Helm::Controller];
        let standings = helms.map(|helm| mission.guide(&estimate, helm, 0).standing);
        assert_eq!([standings[1], standings[3]], [Standing::Lost, Standing::UnderWay]);
    }
}
