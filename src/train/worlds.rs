//! Where tasks come from: a generated family, or a user's file.

use super::{Episode, GoalKind};
use crate::control::Task;
use crate::files::find_built_in;
use crate::random::Random;
use crate::sim::{Family, Trial, World, WorldFile};
use anyhow::{Result, ensure};
use std::{
    path::Path,
    sync::{Arc, OnceLock},
};

#[derive(Clone, Debug)]
pub enum Worlds {
    Generated(Family),
    /// Each start's shortest paths, to the lamp and to its place, are searched for only once.
    Fixed {
        name: String,
        world: Arc<World>,
        shortest: Vec<[OnceLock<Option<f32>>; 2]>,
    },
}

impl Worlds {
    pub fn load(name: &str, diameter: f32) -> Result<Self> {
        if let Some(family) = Family::named(name).filter(|&family| family != Family::ThreeBox) {
            return Ok(Self::Generated(family));
        }
        let known = find_built_in(name, &WorldFile::BUILT_IN).is_some() || Path::new(name).exists();
        ensure!(
            known,
            "no world \"{name}\"; give a file, or one of {}, wall, lamp",
            Family::ALL.map(Family::name).join(", ")
        );
        let world = Arc::new(WorldFile::load(name, diameter / 2.0)?);
        Ok(Self::Fixed { name: name.into(), shortest: vec![Default::default(); world.starts.len()], world })
    }

    /// With no names, all the families.
    pub fn load_tasks(names: &[String], task: Task, diameter: f32) -> Result<Vec<Self>> {
        let names: Vec<&str> = if names.is_empty() {
            Family::ALL.map(Family::name).into()
        } else {
            names.iter().map(String::as_str).collect()
        };
        names
            .into_iter()
            .map(|name| {
                let worlds = Self::load(name, diameter)?;
                let has_goal = !matches!(&worlds, Self::Fixed { world, .. } if world.lamp.is_none());
                ensure!(has_goal || task != Task::Goal, "{name} has no goal; add a line such as `lamp = {{ at = [400, 100] }}`, or use --task wander or wall");
                Ok(worlds)
            })
            .collect()
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Generated(family) => family.name(),
            Self::Fixed { name, .. } => name,
        }
    }

    /// For an episode in these worlds.
    pub fn shortest_path(&self, episode: &Episode) -> Option<f32> {
        let Self::Fixed { world, shortest, .. } = self else { return episode.shortest_path() };
        let start = world.starts.iter().position(|&start| start == episode.trial.start)?;
        *shortest[start][usize::from(episode.conditions.goal == GoalKind::Point)]
            .get_or_init(|| episode.shortest_path())
    }

    /// Whether a desk may redraw its light and its surfaces. A user's file is taken as written.
    pub fn is_drawn(&self) -> bool {
        Family::named(self.name()).is_some()
    }

    /// A fixed world takes its starts in turn.
    pub fn trial(&self, index: usize, diameter: f32, random: &mut Random) -> Trial {
        let world = match self {
            Self::Generated(family) => Arc::new(family.generate(diameter, random)),
            Self::Fixed { world, .. } => world.clone(),
        };
        Trial { start: world.starts[index % world.starts.len()], world }
    }
}
