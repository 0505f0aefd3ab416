//! What the units are given before they learn: their tasks' speeds, and their channels' priorities and areas.

use super::{Direction, PerceptBox, Role, Task};
use khepera_calibration::stored::{Invalid, ensure, ensure_within};
use khepera_protocol::WheelSpeeds;
use serde::{Deserialize, Serialize};

/// Of T1, of T2 and its image T3, and of T4 and its image T5.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct TaskSpeeds {
    pub forward: i8,
    /// The outer wheel's, then the inner's.
    pub turn: [i8; 2],
    pub spin: i8,
}

/// The paper's Table 1.
impl Default for TaskSpeeds {
    fn default() -> Self {
        Self { forward: 3, turn: [2, 0], spin: 2 }
    }
}

impl TaskSpeeds {
    pub fn check(&self) -> Result<(), Invalid> {
        let [outer, inner] = self.turn;
        ensure_within("cbmu.speeds.forward", self.forward, 1..=WheelSpeeds::MAX)?;
        ensure_within("cbmu.speeds.spin", self.spin, 1..=WheelSpeeds::MAX)?;
        ensure(
            (0..outer).contains(&inner),
            "cbmu.speeds.turn",
            "needs the outer wheel's speed and then a lower one, of 0 or more",
        )
    }

    /// Whether T2 and T3 are curves, and not pivots about one wheel.
    pub fn curves(&self) -> bool {
        self.turn[1] > 0
    }

    #[inline]
    pub fn of(&self, task: Task, pace: f32) -> WheelSpeeds {
        let Self { forward, turn: [outer, inner], spin } = *self;
        let wheels = [[forward, forward], [outer, inner], [inner, outer], [spin, -spin], [-spin, spin]][task as usize];
        let [left, right] = wheels
            .map(|speed| ((f32::from(speed) * pace + 0.5f32.copysign(speed.into())) as i8).max(-WheelSpeeds::MAX));
        WheelSpeeds::new(left, right)
    }
}

/// Which of its good channels a unit prefers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Priorities {
    /// One order in every box. The robot then bounces along a wall, from one ban to the next.
    #[default]
    Fixed,
    /// The channel that holds the wall in the middle classes comes first.
    ByGap,
}

impl Priorities {
    /// Whether the robot, making for the goal, would rather drive on than turn to follow a wall.
    pub fn would_drive_on(self, seen: PerceptBox) -> bool {
        self == Self::Fixed || Direction::ALL.into_iter().all(|way| seen.class(way) >= 2)
    }

    /// For each channel of a unit, by the index of its box.
    pub fn of(self, role: Role) -> [fn(usize) -> u8; 3] {
        match (self, role) {
            (Self::Fixed, _) => [|_| 2, |_| 1, |_| 0],
            (Self::ByGap, Role::A1) => [by_gap::<0, 0>, by_gap::<0, 1>, by_gap::<0, 2>],
            (Self::ByGap, Role::A2) => [by_gap::<1, 0>, by_gap::<1, 1>, by_gap::<1, 2>],
            (Self::ByGap, Role::A1Prime) => [by_gap::<2, 0>, by_gap::<2, 1>, by_gap::<2, 2>],
            (Self::ByGap, Role::A2Prime) => [by_gap::<3, 0>, by_gap::<3, 1>, by_gap::<3, 2>],
        }
    }
}

fn by_gap<const ROLE: usize, const CHANNEL: usize>(index: usize) -> u8 {
    let (role, seen) = (Role::ALL[ROLE], PerceptBox::from_index(index));
    let [open, forward, wall] =
        [role.side().other().direction(), Direction::Forward, role.side().direction()].map(|way| seen.class(way));
    let priorities = match (role == Role::follower(role.side()), forward, wall) {
        // Towards the wall, straight on, and the call to the avoider.
        (true, 2.., 3) => [2, 1, 0],
        (true, 2.., 2) if open <= 1 => [2, 1, 0],
        (true, 2.., 2) => [1, 2, 0],
        (true, ..) => [0, 1, 2],
        // Straight on, away from the wall, and the spin.
        (false, ..=1, _) => [0, 1, 2],
        (false, _, 1..) if open <= 1 => [2, 1, 0],
        (false, ..) => [0, 2, 1],
    };
    priorities[CHANNEL]
}

/// The inputs that one channel tells apart. What it learns in one box holds in all that look alike to it.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Area {
    /// It holds for the mirror image too.
    pub unit: Role,
    pub channel: usize,
    pub inputs: Vec<Direction>,
}

impl Area {
    pub fn is_for(&self, role: Role, channel: usize) -> bool {
        self.channel == channel && [role, role.mirrored()].contains(&self.unit)
    }
}

/// For each of a unit's boxes, the first box that looks the same to this channel.
pub fn area_of(areas: &[Area], role: Role, channel: usize) -> Vec<usize> {
    let as_seen_by = |area: &Area, way: Direction| if area.unit == role { way } else { way.mirrored() };
    let stated = areas.iter().find(|area| area.is_for(role, channel));
    let tells_apart = |way| stated.is_none_or(|area| area.inputs.contains(&as_seen_by(area, way)));
    PerceptBox::all().map(|seen| seen.keeping(tells_apart).index()).collect()
}
