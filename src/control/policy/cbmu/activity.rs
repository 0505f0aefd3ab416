//! The Khepera controller's vocabulary: sides, tasks, boxes and units.

use khepera_calibration::{Mm, codify::class};
use serde::{Deserialize, Serialize};
use std::fmt;

/// The side that the wall is kept on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Side {
    Right,
    Left,
}

impl Side {
    pub fn other(self) -> Self {
        if self == Self::Right { Self::Left } else { Self::Right }
    }

    pub fn direction(self) -> Direction {
        if self == Self::Right { Direction::Right } else { Direction::Left }
    }
}

/// One of the three inputs.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Direction {
    Left,
    Forward,
    Right,
}

impl Direction {
    pub const ALL: [Self; 3] = [Self::Left, Self::Forward, Self::Right];

    pub fn mirrored(self) -> Self {
        Self::ALL[2 - self as usize]
    }
}

/// The paper's Table 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Task {
    T1,
    T2,
    T3,
    T4,
    T5,
}

impl Task {
    pub const ALL: [Self; 5] = [Self::T1, Self::T2, Self::T3, Self::T4, Self::T5];

    pub fn translates(self) -> bool {
        !matches!(self, Self::T4 | Self::T5)
    }

    pub fn mirrored(self) -> Self {
        [Self::T1, Self::T3, Self::T2, Self::T5, Self::T4][self as usize]
    }

    pub fn meaning(self) -> &'static str {
        ["forward", "pivot right", "pivot left", "spin right", "spin left"][self as usize]
    }
}

/// The four units. The primed ones are the mirror images.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Role {
    A1,
    A2,
    #[serde(rename = "A1'")]
    A1Prime,
    #[serde(rename = "A2'")]
    A2Prime,
}

impl Role {
    pub const ALL: [Self; 4] = [Self::A1, Self::A2, Self::A1Prime, Self::A2Prime];

    pub fn follower(side: Side) -> Self {
        Self::ALL[2 * side as usize]
    }

    pub fn avoider(side: Side) -> Self {
        Self::ALL[2 * side as usize + 1]
    }

    pub fn side(self) -> Side {
        if self <= Self::A2 { Side::Right } else { Side::Left }
    }

    pub fn mirrored(self) -> Self {
        Self::ALL[self as usize ^ 2]
    }

    pub fn name(self) -> &'static str {
        ["A1", "A2", "A1'", "A2'"][self as usize]
    }
}

/// The classes of the left, forward and right gaps, from 0 (nearest) to 3 (clear).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct PerceptBox([u8; 3]);

impl PerceptBox {
    pub const COUNT: usize = 64;
    pub const CLEAR: Self = Self([3; 3]);

    pub fn new(gaps: [Mm; 3], edges: [Mm; 3]) -> Self {
        Self(gaps.map(|gap| class(gap, edges) as u8))
    }

    pub fn all() -> impl Iterator<Item = Self> {
        (0..Self::COUNT).map(Self::from_index)
    }

    pub fn from_index(index: usize) -> Self {
        Self([4, 2, 0].map(|shift| (index >> shift & 3) as u8))
    }

    pub fn index(self) -> usize {
        self.0.into_iter().fold(0, |index, class| index << 2 | usize::from(class))
    }

    pub fn class(self, direction: Direction) -> u8 {
        self.0[direction as usize]
    }

    pub fn mirrored(self) -> Self {
        Self([self.0[2], self.0[1], self.0[0]])
    }

    /// With the other inputs' classes at zero.
    pub fn keeping(self, is_kept: impl Fn(Direction) -> bool) -> Self {
        Self(Direction::ALL.map(|way| if is_kept(way) { self.class(way) } else { 0 }))
    }

    pub fn in_words(self) -> String {
        let [left, forward, right] = self.0.map(|class| ["very near", "near", "far", "clear"][usize::from(class)]);
        format!("box {self}: left {left}, forward {forward}, right {right}")
    }
}

impl TryFrom<String> for PerceptBox {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match *text.as_bytes() {
            [left @ b'0'..=b'3', forward @ b'0'..=b'3', right @ b'0'..=b'3'] => {
                Ok(Self([left, forward, right].map(|digit| digit - b'0')))
            }
            _ => Err(format!(
                "\"{text}\" is no box; give three digits from 0 (nearest) to 3 (clear), for left, forward and right"
            )),
        }
    }
}

impl fmt::Display for PerceptBox {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|class| class.fmt(f))
    }
}

/// The task on the wheels, and the deepest unit that chose it; none while reaching for the goal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Activity {
    pub unit: Option<Role>,
    pub task: Task,
}

impl Activity {
    pub fn pack(self) -> u16 {
        10 * self.unit.map_or(0, |unit| unit as u16 + 1) + self.task as u16
    }

    pub const fn unpack(packed: u16) -> Self {
        let unit = match packed as usize / 10 {
            number @ 1..=4 => Some(Role::ALL[number - 1]),
            _ => None,
        };
        Self { unit, task: Task::ALL[packed as usize % 10 % 5] }
    }
}

impl fmt::Display for Activity {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let chain = self.unit.map_or("reach the goal", |unit| {
            [
                "wall on the right > A1",
                "wall on the right > A1 > A2",
                "wall on the left > A1'",
                "wall on the left > A1' > A2'",
            ][unit as usize]
        });
        write!(f, "{chain} > {:?} {}", self.task, self.task.meaning())
    }
}
