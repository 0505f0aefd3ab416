//! The environment's observations, actions and rewards, which are the same simulated and live.

use glam::Vec2;
use khepera::control::{Briefing, Restraint};
use khepera_calibration::Profile;
use std::sync::Arc;

/// The numbers that follow those of the sensors.
const OTHER_OBSERVATIONS: usize = 7;
/// Goals beyond this look alike.
const FURTHEST_GOAL_MM: f32 = 1000.0;
const REWARD_PER_MM: f32 = 0.01;
const ARRIVAL_REWARD: f32 = 10.0;
const BLOCKED_COST_PER_SECOND: f32 = 1.0;

pub struct Game {
    pub profile: Arc<Profile>,
    pub tick_seconds: f64,
    pub top_speed_mm_s: f32,
    /// The gap beyond which some sensor sees nothing.
    pub range_mm: f32,
}

impl Game {
    pub fn new(profile: Arc<Profile>, tick: std::time::Duration) -> Self {
        Self {
            tick_seconds: tick.as_secs_f64(),
            top_speed_mm_s: profile.top_speed_mm_s(),
            range_mm: profile.useful_range().1.0,
            profile,
        }
    }

    pub fn observation_size(&self) -> usize {
        2 * self.profile.geometry.sensors.len() + OTHER_OBSERVATIONS
    }

    #[inline]
    pub fn observe(&self, seen: &Briefing, observation: &mut [f32]) {
        let (light, sensors) = (&self.profile.light, seen.gaps_mm.0.len());
        let (nearness, rest) = observation.split_at_mut(sensors);
        let (brightness, rest) = rest.split_at_mut(sensors);
        for (nearness, gap) in nearness.iter_mut().zip(seen.gaps_mm.0.iter()) {
            *nearness = (1.0 - gap.0 / self.range_mm).clamp(0.0, 1.0);
        }
        for ((brightness, signal), room) in brightness.iter_mut().zip(&*light.signals(&seen.light)).zip(&*light.room) {
            *brightness = (signal / room).clamp(0.0, 1.0);
        }
        let (known, aim, distance) = seen.goal.map_or((0.0, Vec2::ZERO, 1.0), |goal| {
            (1.0, Vec2::from_angle(goal.aim), (goal.distance_mm.0 / FURTHEST_GOAL_MM).min(1.0))
        });
        let [left, right] = seen.speeds_mm_s.map(|speed| (speed / self.top_speed_mm_s).clamp(-1.0, 1.0));
        let others: [f32; OTHER_OBSERVATIONS] = [known, aim.x, aim.y, distance, left, right, is_blocked(seen).into()];
        rest.copy_from_slice(&others);
    }

    pub fn observation(&self, seen: &Briefing) -> Vec<f32> {
        let mut observation = vec![0.0; self.observation_size()];
        self.observe(seen, &mut observation);
        observation
    }

    /// The wheel speeds in mm/s that an action asks for.
    #[inline]
    pub fn speeds(&self, action: [f32; 2]) -> [f64; 2] {
        action.map(|share| f64::from(share.clamp(-1.0, 1.0) * self.top_speed_mm_s))
    }

    /// For a step that brought the robot this much nearer to the goal, and ended as `seen` says.
    #[inline]
    pub fn reward(&self, nearer_mm: f32, seen: &Briefing, is_success: bool) -> f64 {
        let blocked_seconds = f32::from(is_blocked(seen)) * self.tick_seconds as f32;
        let arrival = f32::from(is_success) * ARRIVAL_REWARD;
        (REWARD_PER_MM * nearer_mm + arrival - BLOCKED_COST_PER_SECOND * blocked_seconds).into()
    }
}

fn is_blocked(seen: &Briefing) -> bool {
    seen.restraint == Restraint::Blocked
}

pub fn has_arrived(seen: &Briefing) -> bool {
    seen.hold.as_deref() == Some(khepera::control::Halt::Arrived.name())
}

/// What came of one action.
#[derive(Clone, Default)]
pub struct Outcome {
    pub reward: f64,
    pub ending: Option<Ending>,
}

#[derive(Clone)]
pub struct Ending {
    pub is_success: bool,
    /// None if the time ran out.
    pub hold: Option<String>,
    /// Only a simulation knows these.
    pub contacts: Option<u32>,
}

impl Outcome {
    pub fn is_terminated(&self) -> bool {
        self.ending.as_ref().is_some_and(|ending| ending.hold.is_some())
    }

    pub fn is_truncated(&self) -> bool {
        self.ending.as_ref().is_some_and(|ending| ending.hold.is_none())
    }
}
