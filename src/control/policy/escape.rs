//! Frees a policy that rocks on the spot, as rule sets do when they meet a corner head-on.

use super::{Choice, Percept, Policy};
use crate::control::{
    Reason, Setup,
    manoeuvre::{DriveOff, Manner},
};
use crate::random::{Random, Stream};
use khepera_calibration::{Reckoning, Robot};
use std::sync::Arc;

/// A robot whose wheels travel this far while it stays within these of one pose is in a rut.
const TRAVEL_MM: f32 = 120.0;
const WITHIN_MM: f32 = 20.0;
const WITHIN_RADIANS: f32 = 1.0;
/// So is one that the bumper has kept from backing away for this long.
const CORNERED_SECONDS: f64 = 3.0;

#[derive(Clone, Debug)]
pub struct Escape<P> {
    pub inner: P,
    enabled: bool,
    robot: Arc<Robot>,
    random: Random,
    mark: Option<Reckoning>,
    /// Since when the policy has asked to reverse, and been blocked.
    backing_since: Option<f64>,
    /// The shield blocked the last command because of an edge or unseen floor, which is no collision.
    pub is_refused: bool,
    refused_since: Option<f64>,
    escaping: Option<DriveOff>,
}

impl<P: Policy> Escape<P> {
    pub fn new(inner: P, setup: &Setup, robot: Arc<Robot>) -> Self {
        let random = Random::new(Stream::Escape, setup.seed);
        Self {
            inner,
            enabled: setup.guards.escape,
            robot,
            random,
            mark: None,
            backing_since: None,
            is_refused: false,
            refused_since: None,
            escaping: None,
        }
    }

    #[inline]
    fn in_rut(&mut self, now: &Reckoning) -> bool {
        let mark = self.mark.get_or_insert(*now);
        let moved_on = now.pose.position.distance(mark.pose.position) > WITHIN_MM
            || (now.rotation - mark.rotation).abs() > WITHIN_RADIANS;
        let in_rut = !moved_on && now.wheel_travel.0 > mark.wheel_travel.0 + TRAVEL_MM;
        if moved_on || in_rut {
            *mark = *now;
        }
        in_rut
    }
}

impl<P: Policy> Policy for Escape<P> {
    #[inline]
    fn decide(&mut self, percept: &Percept) -> Choice {
        let odometry = &percept.odometry;
        let backing_since = self.backing_since.take().filter(|_| percept.collided);
        let has_lasted = |since: f64| percept.seconds > since + CORNERED_SECONDS;
        self.refused_since = self.is_refused.then(|| self.refused_since.unwrap_or(percept.seconds));
        let was_long_refused = self.refused_since.take_if(|since| has_lasted(*since)).is_some();
        // An escape can be refused too, and the next may turn the other way.
        self.escaping.take_if(|_| was_long_refused);
        let cornered = was_long_refused || backing_since.is_some_and(has_lasted);
        if self.enabled
            && (self.in_rut(&odometry.scaled(self.robot.scale.recip())) || cornered)
            && self.escaping.is_none()
        {
            let turn = self.random.pick(&[-1.0, 1.0]) * self.random.between(1.0, 2.5);
            self.escaping =
                Some(DriveOff::new(Manner::Wary, turn, self.random.between(30.0, 80.0) * self.robot.scale, odometry));
            self.inner.interrupt();
        }
        let steer = |escape: &mut DriveOff| escape.steer(odometry, &percept.gaps, &self.robot, &mut self.random);
        if let Some(speeds) = self.escaping.as_mut().and_then(steer) {
            return Choice::plain(speeds, Reason::Escaping);
        }
        self.escaping = None;
        let choice = self.inner.decide(percept);
        self.backing_since = (choice.speeds.advance() < 0).then(|| backing_since.unwrap_or(percept.seconds));
        choice
    }

    fn interrupt(&mut self) {
        (self.escaping, self.mark, self.backing_since) = (None, None, None);
        self.refused_since = None;
        self.inner.interrupt();
    }

    fn pause(&mut self) {
        self.mark = None;
        self.inner.pause();
    }

    fn start_episode(&mut self) {
        self.escaping = None;
        self.inner.start_episode();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::control::{Guards, policy::Hand, testing};
    use khepera_calibration::Mm;
    use khepera_protocol::WheelSpeeds;

    fn reasons(guards: Guards, mm_a_tick: f32) -> Vec<Reason> {
        let setup = Setup { guards, ..testing::setup() };
        let mut policy = Escape::new(Hand(WheelSpeeds::new(5, 5)), &setup, testing::robot());
        let decide = |tick: u8| {
            let mut odometry = Reckoning { wheel_travel: Mm(4.0 * f32::from(tick)), ..Reckoning::default() };
            odometry.pose.position.x = mm_a_tick * f32::from(tick);
            let gaps = testing::clear().gaps;
            let percept = Percept {
                gaps,
                target: None,
                odometry,
                speeds: WheelSpeeds::ZERO,
                collided: false,
                seconds: 0.0,
                task: Default::default(),
            };
            policy.decide(&percept).reason
        };
        (0..40).map(decide).collect()
    }

    #[test]
    fn only_a_policy_that_gets_nowhere_is_overruled() {
        assert!(reasons(Guards::ALL, 0.0).contains(&Reason::Escaping));
        assert!(!reasons(Guards::ALL, 2.0).contains(&Reason::Escaping));
        assert!(!reasons(Guards { escape: false, ..Guards::ALL }, 0.0).contains(&Reason::Escaping));
    }
}
