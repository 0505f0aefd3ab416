//! What the user asks the robot to do.

use glam::Vec2;
use serde::{Deserialize, Serialize};
use std::{fmt, str::FromStr};

/// No cable is longer.
const FURTHEST_GOAL_MM: f32 = 100_000.0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Goal {
    #[default]
    Light,
    /// In mm from the start pose: x ahead, y to the left.
    Point(Vec2),
    Wander,
    Wall,
}

/// What a controller is made for, and is judged by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Task {
    #[default]
    Goal,
    Wander,
    Wall,
}

impl Task {
    pub fn name(self) -> &'static str {
        ["goal", "wander", "wall"][self as usize]
    }

    pub fn is_goal(&self) -> bool {
        *self == Self::Goal
    }

    /// For a run that names no goal.
    pub fn usual_goal(self) -> Goal {
        [Goal::Light, Goal::Wander, Goal::Wall][self as usize]
    }
}

impl FromStr for Task {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let named =
            [Self::Goal, Self::Wander, Self::Wall].into_iter().find(|task| task.name().eq_ignore_ascii_case(text));
        named.ok_or("give goal, wander or wall")
    }
}

impl Goal {
    pub fn task(self) -> Task {
        match self {
            Self::Light | Self::Point(_) => Task::Goal,
            Self::Wander => Task::Wander,
            Self::Wall => Task::Wall,
        }
    }
}

impl FromStr for Goal {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let coordinate = |text: &str| text.trim().parse::<f32>().ok().filter(|mm| mm.abs() <= FURTHEST_GOAL_MM);
        match text.trim().to_lowercase().as_str() {
            "light" => Ok(Self::Light),
            "wander" | "none" => Ok(Self::Wander),
            "wall" => Ok(Self::Wall),
            point => point.split_once(',').and_then(|(x, y)| Some(Self::Point(Vec2::new(coordinate(x)?, coordinate(y)?)))).ok_or_else(|| {
                format!("\"{}\" is no goal; give light, wander, wall, or X,Y in mm (at most {FURTHEST_GOAL_MM}), such as 400,-150", text.trim())
            }),
        }
    }
}

impl TryFrom<String> for Goal {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Goal> for String {
    fn from(goal: Goal) -> String {
        goal.to_string()
    }
}

impl fmt::Display for Goal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Light => f.write_str("light"),
            Self::Point(point) => write!(f, "{},{}", point.x, point.y),
            Self::Wander => f.write_str("none"),
            Self::Wall => f.write_str("wall"),
        }
    }
}
