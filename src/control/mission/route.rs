//! Goals in the order that they are to be reached.

use super::{Goal, Task};
use std::{fmt, str::FromStr, sync::Arc};

const MOST_GOALS: usize = 1000;
const LOOP: &str = "loop";

/// Never empty.
#[derive(Clone, Debug, PartialEq)]
pub struct Route {
    goals: Arc<[Goal]>,
    is_patrol: bool,
}

impl Route {
    /// A patrol goes back to its first goal after its last.
    pub fn new(goals: Vec<Goal>, is_patrol: bool) -> Result<Self, String> {
        let count = goals.len();
        if !(1..=MOST_GOALS).contains(&count) {
            return Err(format!("a route of {count} goals is impossible; give 1 to {MOST_GOALS}"));
        }
        if is_patrol && count == 1 {
            return Err("a loop needs two goals or more; add 0,0 to come back to the start".into());
        }
        let waypoints = if is_patrol { &goals[..] } else { &goals[..count - 1] };
        match waypoints.iter().find(|goal| goal.task() != Task::Goal) {
            Some(endless) => Err(format!("the goal {endless} has no end; give it last, and without a loop")),
            None => Ok(Self { goals: goals.into(), is_patrol }),
        }
    }

    #[inline]
    pub fn goals(&self) -> &[Goal] {
        &self.goals
    }

    pub fn is_patrol(&self) -> bool {
        self.is_patrol
    }

    /// Whether the robot is meant to arrive and stop.
    pub fn has_end(&self) -> bool {
        !self.is_patrol && self.goals.iter().all(|goal| goal.task() == Task::Goal)
    }
}

impl From<Goal> for Route {
    fn from(goal: Goal) -> Self {
        Self { goals: [goal].into(), is_patrol: false }
    }
}

/// As logs keep it: `400,0; light; loop`.
impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let parts = self.goals.iter().map(Goal::to_string).chain(self.is_patrol.then(|| LOOP.into()));
        f.write_str(&parts.collect::<Vec<_>>().join("; "))
    }
}

impl FromStr for Route {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut parts: Vec<&str> = text.split("; ").collect();
        let is_patrol = parts.pop_if(|last| *last == LOOP).is_some();
        Self::new(parts.into_iter().map(str::parse).collect::<Result<_, _>>()?, is_patrol)
    }
}

/// For serde's `with`: one goal as a string, and several as a list.
pub mod one_or_more {
    use super::Goal;
    use serde::de::{Error, SeqAccess, Visitor, value::SeqAccessDeserializer};
    use serde::{Deserialize, Deserializer, Serialize, Serializer};
    use std::fmt;

    pub fn serialize<S: Serializer>(goals: &[Goal], serializer: S) -> Result<S::Ok, S::Error> {
        if let [goal] = goals { goal.serialize(serializer) } else { goals.serialize(serializer) }
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Goal>, D::Error> {
        deserializer.deserialize_any(Goals)
    }

    struct Goals;

    impl<'de> Visitor<'de> for Goals {
        type Value = Vec<Goal>;

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("a goal such as \"400,-150\", or a list of them")
        }

        fn visit_str<E: Error>(self, text: &str) -> Result<Vec<Goal>, E> {
            Ok(vec![text.parse().map_err(E::custom)?])
        }

        fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Vec<Goal>, A::Error> {
            Vec::deserialize(SeqAccessDeserializer::new(list))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::control::testing;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(testing::cases())]

        #[test]
        fn a_route_reads_back_from_its_text(points in prop::collection::vec([-1e5f32..1e5, -1e5f32..1e5], 1..9), is_patrol: bool) {
            let goals = points.into_iter().map(|point| Goal::Point(point.into())).chain([Goal::Light]).collect();
            let route = Route::new(goals, is_patrol).unwrap();
            prop_assert_eq!(route.to_string().parse(), Ok(route));
        }
    }

    #[test]
    fn only_the_last_goal_of_a_route_without_a_loop_may_be_endless() {
        let accepted =
            ["0,9; wall", "none; 0,9", "0,9; wall; loop", "0,9; loop"].map(|text| text.parse::<Route>().is_ok());
        assert_eq!(accepted, [true, false, false, false]);
    }
}
