//! Judging the wheel counters against the commands: a stall, or a miswiring.

use super::{Miswiring, Trouble, suspicion::Suspects};
use glam::Vec2;
use khepera_calibration::Odometry;
use khepera_protocol::WheelSpeeds;

/// Commands and counters are both smoothed over this many seconds, which hides the motors' lag and
/// the line's jitter.
const SMOOTHING: f32 = 0.2;
/// A wheel has stalled once it has made under this share of its speed for this many seconds.
const STALL_SHARE: f32 = 0.2;
const STALL_SECONDS: f32 = 0.8;
const MISWIRED_SECONDS: f32 = 0.6;
/// In speed units. Less than this proves nothing.
const SLOWEST: f32 = 0.8;

#[derive(Clone, Debug)]
pub struct WheelWatch {
    pulse_rate: f32,
    /// Since the counters were last believed: the time, and the commands summed over it.
    seconds: f32,
    commanded: Option<Vec2>,
    /// Smoothed, in speed units.
    asked: Vec2,
    /// As the slowest motors would follow it, a tick late.
    asked_late: Vec2,
    rolled: Vec2,
    stalled_seconds: [f32; 2],
    suspects: Suspects<4>,
}

impl WheelWatch {
    pub fn new(odometry: &Odometry) -> Self {
        use Miswiring::*;
        Self {
            pulse_rate: odometry.pulse_rate,
            seconds: 0.0,
            commanded: Some(Vec2::ZERO),
            asked: Vec2::ZERO,
            asked_late: Vec2::ZERO,
            rolled: Vec2::ZERO,
            stalled_seconds: [0.0; 2],
            suspects: Suspects::new([LeftReversed, RightReversed, BothReversed, Swapped], MISWIRED_SECONDS),
        }
    }

    /// `command` held for the last `seconds`, and is `None` if that is not known. `pulses` are as the
    /// odometer gave them.
    #[inline]
    pub fn update(&mut self, command: Option<WheelSpeeds>, pulses: Option<[i32; 2]>, seconds: f32) {
        self.seconds += seconds;
        self.commanded = self
            .commanded
            .zip(command)
            .map(|(sum, command)| sum + Vec2::new(command.left.into(), command.right.into()) * seconds);
        let Some([left, right]) = pulses.filter(|_| self.seconds > 0.0) else { return };
        let (seconds, commanded) = (std::mem::take(&mut self.seconds), self.commanded.replace(Vec2::ZERO));
        let (share, counted) =
            (seconds / (seconds + SMOOTHING), Vec2::new(left as f32, right as f32) / self.pulse_rate);
        self.asked_late = self.asked_late.lerp(self.asked, share);
        self.asked = self.asked.lerp(commanded.unwrap_or(counted) / seconds, share);
        self.rolled = self.rolled.lerp(counted / seconds, share);

        // One reading after a long wait is no more than one piece of evidence.
        let (weight, asked, rolled) = (seconds.min(MISWIRED_SECONDS / 2.0), self.asked.abs(), self.rolled.abs());
        for (wheel, stalled) in self.stalled_seconds.iter_mut().enumerate() {
            if rolled[wheel] > STALL_SHARE * asked[wheel].max(SLOWEST) {
                *stalled = 0.0;
            } else if asked[wheel] >= SLOWEST {
                *stalled += weight;
            }
        }
        let miss = |wiring: Option<Miswiring>| {
            let [soon, late] =
                [self.asked, self.asked_late].map(|asked| wiring.map_or(asked, |wiring| wiring.garble(asked)));
            (self.rolled - self.rolled.clamp(soon.min(late), soon.max(late))).abs().element_sum()
        };
        self.suspects.weigh(miss, 2.0 * SLOWEST, |_| weight);
    }

    #[inline]
    pub fn trouble(&self) -> Option<Trouble> {
        let stalled = self.stalled_seconds.iter().any(|&seconds| seconds >= STALL_SECONDS);
        self.suspects.culprit(MISWIRED_SECONDS).map(Trouble::Miswired).or(stalled.then_some(Trouble::Stalled))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::control::testing;
    use proptest::prelude::*;

    /// The first trouble with motors of this lag, whose counters are read up to 15 ms early or late.
    fn trouble(commands: &[(i8, i8, usize)], lag: f32, wheels: impl Fn(Vec2) -> Vec2) -> Option<Trouble> {
        let (mut watch, mut speeds) = (WheelWatch::new(&testing::robot().profile.odometry), Vec2::ZERO);
        let ticks = commands.iter().flat_map(|&(left, right, ticks)| vec![WheelSpeeds::new(left, right); ticks]);
        ticks.zip([0.035, 0.065, 0.05].into_iter().cycle()).find_map(|(command, seconds)| {
            speeds = speeds.lerp(wheels(Vec2::new(command.left.into(), command.right.into())), 0.05 / (0.05 + lag));
            watch.update(
                Some(command),
                Some((speeds * 100.0 * seconds).round().to_array().map(|pulses| pulses as i32)),
                0.05,
            );
            watch.trouble()
        })
    }

    #[test]
    fn each_fault_is_told_from_the_others_within_two_seconds() {
        assert_eq!(trouble(&[(5, 10, 40)], 0.05, |wheels| wheels * Vec2::X), Some(Trouble::Stalled));
        for miswiring in &Miswiring::ALL[..4] {
            let found = trouble(&[(5, 10, 40)], 0.05, |wheels| miswiring.garble(wheels));
            assert_eq!(found, Some(Trouble::Miswired(*miswiring)));
        }
    }

    proptest! {
        #![proptest_config(testing::cases())]

        #[test]
        fn sound_wheels_are_never_accused(commands in prop::collection::vec((-10i8..=10, -10i8..=10, 1usize..12), 100), lag in 0f32..0.15) {
            prop_assert_eq!(trouble(&commands, lag, |wheels| wheels), None);
        }
    }
}
