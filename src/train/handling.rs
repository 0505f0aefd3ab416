//! How smoothly a robot was driven, and by whom.

use crate::control::{Decision, Reason, Restraint};
use khepera_protocol::WheelSpeeds;

/// Counts of ticks.
#[derive(Clone, Copy, Debug, Default)]
pub struct Handling {
    pub ticks: u32,
    /// The command differed from the one before.
    pub changes: u32,
    /// A wheel, or the turn, changed sign.
    pub flips: u32,
    /// The shield slowed, blocked or replaced what was wanted.
    pub shielded: u32,
    pub escaping: u32,
    last: WheelSpeeds,
}

fn signs(WheelSpeeds { left, right }: WheelSpeeds) -> [i8; 3] {
    [left.signum(), right.signum(), right.cmp(&left) as i8]
}

impl Handling {
    #[inline]
    pub fn note(&mut self, decision: &Decision) {
        let (before, now) = (std::mem::replace(&mut self.last, decision.speeds()), decision.speeds());
        self.ticks += 1;
        self.changes += u32::from(before != now);
        self.flips += u32::from(signs(before).into_iter().zip(signs(now)).any(|(before, now)| before * now < 0));
        // The cap keeps a curve as it is, so it does not steer.
        self.shielded += u32::from(!matches!(decision.verdict.restraint, Restraint::None | Restraint::Capped));
        self.escaping += u32::from(decision.reason() == Reason::Escaping);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flip_is_one_tick_in_which_a_wheel_or_the_turn_changes_sign() {
        let (mut handling, mut decision) = (Handling::default(), Decision::default());
        let flips = [(10, 10), (5, 10), (10, 5), (10, -5), (-5, 5), (0, 5), (0, 5)].map(|(left, right)| {
            decision.verdict.speeds = WheelSpeeds::new(left, right);
            handling.note(&decision);
            handling.flips
        });
        assert_eq!((flips, handling.changes), ([0, 0, 1, 2, 3, 3, 3], 6));
    }
}
