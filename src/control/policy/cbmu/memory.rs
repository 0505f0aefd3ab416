//! The `[cbmu]` section of a controller file. It stores what happened, not the bits, so taking a
//! failure out also takes out everything that followed from it.

use super::units::{CHANNELS, channel_of};
use super::{Area, Direction, PerceptBox, Priorities, Role, Task, TaskSpeeds};
use khepera_calibration::Heed;
use khepera_calibration::stored::{Invalid, any_case, ensure, ensure_within};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// Left and right share one graph, and a bump teaches every unit, in every box at least as near.
    Shared,
    /// The paper's: one failure, one arc.
    Plain,
}

/// What breaks the BUMP constraint, besides a bumper trip.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Bump {
    /// A gap under the profile's near-bump distance.
    Near,
    /// A true contact, which only a simulation can feel.
    Contact,
}

/// When the robot may leave a wall.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Strategy {
    /// Once the way to the goal is open and the goal is nearer than where the wall was met.
    Closer,
    /// As soon as the way is open. It escapes no U-trap.
    Paper,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Constraint {
    Bump,
    /// The paper's FWR or FWL.
    LostWall,
}

impl Constraint {
    pub fn name(self) -> &'static str {
        ["bump", "lost-wall"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Failure {
    #[serde(deserialize_with = "any_case")]
    pub broke: Constraint,
    /// None while reaching for the goal, which is charged to both avoiders.
    pub unit: Option<Role>,
    #[serde(rename = "box")]
    pub percept: PerceptBox,
    pub task: Task,
    #[serde(deserialize_with = "any_case")]
    pub nearest: Direction,
    /// The robot time learned so far, and the place in that run's odometry frame.
    #[serde(default)]
    pub seconds: u32,
    #[serde(default)]
    pub at_mm: [i32; 2],
}

/// The boxes that one choice has led to. Channels count from 0.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Arcs {
    pub unit: Role,
    #[serde(rename = "box")]
    pub percept: PerceptBox,
    pub channel: usize,
    pub to: Vec<PerceptBox>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Memory {
    #[serde(deserialize_with = "any_case")]
    pub method: Method,
    #[serde(deserialize_with = "any_case")]
    pub bump: Bump,
    #[serde(deserialize_with = "any_case")]
    pub strategy: Strategy,
    /// Multiplies the tasks' speeds at the file's tick.
    pub pace: i8,
    #[serde(default)]
    pub speeds: TaskSpeeds,
    #[serde(default, deserialize_with = "any_case")]
    pub priorities: Priorities,
    #[serde(default)]
    pub heed: Heed,
    /// A channel that has none tells all three inputs apart.
    #[serde(default)]
    pub areas: Vec<Area>,
    /// The robot time learned so far.
    #[serde(default)]
    pub seconds: u32,
    /// Lost walls that a guard kept from being blamed.
    #[serde(default)]
    pub excused: u32,
    pub failures: Vec<Failure>,
    pub arcs: Vec<Arcs>,
}

fn quoted(name: impl Serialize) -> toml::Value {
    toml::Value::try_from(name).expect("a name is a string")
}

impl Memory {
    pub fn check(&self) -> Result<(), Invalid> {
        ensure_within("cbmu.pace", self.pace, 1..=10)?;
        self.speeds.check()?;
        self.heed.check("cbmu.heed")?;
        for (i, Area { unit, channel, .. }) in self.areas.iter().enumerate() {
            ensure_within(format_args!("cbmu.areas.{i}.channel"), *channel, 0..=CHANNELS - 1)?;
            let is_same = |area: &Area| area.is_for(*unit, *channel);
            let cure = "repeats an earlier channel, or its mirror image; keep one of them";
            ensure(!self.areas[..i].iter().any(is_same), format_args!("cbmu.areas.{i}.channel"), cure)?;
        }
        for (i, failure) in self.failures.iter().enumerate() {
            let possible =
                failure.unit.map_or(failure.task.translates(), |unit| channel_of(unit, failure.task).is_some());
            ensure(
                possible,
                format_args!("cbmu.failures.{i}.task"),
                "is not one of that unit's tasks; `khepera show cbmu` lists them",
            )?;
        }
        self.arcs.iter().enumerate().try_for_each(|(i, arcs)| {
            ensure_within(format_args!("cbmu.arcs.{i}.channel"), arcs.channel, 0..=CHANNELS - 1)
        })
    }

    /// The keys that differ from the paper's layout.
    fn layout_to_toml(&self) -> String {
        let (TaskSpeeds { forward, turn, spin }, Heed { edges, front, diagonal, side }) = (self.speeds, self.heed);
        let area = |Area { unit, channel, inputs }: &Area| {
            format!("  {{ unit = \"{}\", channel = {channel}, inputs = {} }},\n", unit.name(), quoted(inputs))
        };
        let keys = [
            (
                self.speeds != TaskSpeeds::default(),
                format!("speeds = {{ forward = {forward}, turn = {turn:?}, spin = {spin} }}\n"),
            ),
            (self.priorities != Priorities::default(), format!("priorities = {}\n", quoted(self.priorities))),
            (
                !self.heed.is_full(),
                format!(
                    "heed = {{ edges = {edges:?}, front = {front:?}, diagonal = {diagonal:?}, side = {side:?} }}\n"
                ),
            ),
            (!self.areas.is_empty(), format!("areas = [\n{}]\n", self.areas.iter().map(area).collect::<String>())),
        ];
        keys.into_iter().filter_map(|(differs, line)| differs.then_some(line)).collect()
    }

    /// Written by hand so that each failure is one line.
    pub fn to_toml(&self) -> String {
        let Self { pace, seconds, excused, .. } = self;
        let (method, bump, strategy) = (quoted(self.method), quoted(self.bump), quoted(self.strategy));
        let mut text = format!(
            "[cbmu]\nmethod = {method}\nbump = {bump}\nstrategy = {strategy}\npace = {pace}\nseconds = {seconds}\nexcused = {excused}\n"
        );
        text += &self.layout_to_toml();
        text += "\n# Delete a line to unlearn it. A box is left, forward, right, from 0 (nearest) to 3 (clear).\nfailures = [\n";
        for Failure { broke, unit, percept, task, nearest, seconds, at_mm } in &self.failures {
            let unit = unit.map_or(String::new(), |unit| format!(" unit = \"{}\",", unit.name()));
            let (broke, nearest) = (quoted(broke), quoted(nearest));
            text += &format!(
                "  {{ broke = {broke},{unit} box = \"{percept}\", task = \"{task:?}\", nearest = {nearest}, seconds = {seconds}, at_mm = {at_mm:?} }},\n"
            );
        }
        text += "]\n\narcs = [\n";
        for Arcs { unit, percept, channel, to } in &self.arcs {
            let to: Vec<String> = to.iter().map(PerceptBox::to_string).collect();
            text += &format!(
                "  {{ unit = \"{}\", box = \"{percept}\", channel = {channel}, to = {to:?} }},\n",
                unit.name()
            );
        }
        text + "]\n"
    }
}
