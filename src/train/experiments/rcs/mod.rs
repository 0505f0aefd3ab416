//! The RCS paper's experiments: a 55 mm robot with linear sensors, a 100 ms tick and no bumper.

mod discrimination;
mod dynamic;
mod seeded;
mod tournament;
mod traditional;

pub use discrimination::discrimination;
pub use dynamic::static_and_dynamic;
pub use seeded::seeded_genetic_algorithm;
pub use tournament::payment_tournament;
pub use traditional::against_traditional;

use super::mean;
use crate::control::{ControllerFile, Design, Guards, Learned, Pilot, rcs::RuleSet};
use crate::random::Random;
use crate::sim::{Family, Model, Mover, Specimen, Trial, World};
use crate::train::{Attempt, Conditions, Episode, GoalKind};
use glam::Vec2;
use std::{sync::Arc, time::Duration};

const TICK: Duration = Duration::from_millis(100);
const TIME_LIMIT: Duration = Duration::from_secs(100);

struct Arena {
    world: Arc<World>,
    conditions: Conditions,
}

impl Arena {
    fn new(boxes: usize, mover: bool) -> Self {
        let whole = Family::ThreeBox.generate(0.0, &mut Random::new(crate::random::Stream::Experiment, 0));
        let mut world = World::empty(whole.size);
        whole.polygons()[..boxes].iter().for_each(|shape| world.add_polygon(shape.clone()));
        (world.lamp, world.starts) = (whole.lamp, whole.starts);
        world.movers.extend(mover.then_some(Mover { centre: Vec2::new(100.0, 200.0), radius: 27.5, speed: 40.0 }));
        let conditions = Conditions {
            profile: Arc::new(Model::Paper.profile()),
            tick: TICK,
            goal: GoalKind::Point,
            guards: Guards::CAP_ONLY,
        };
        Self { world: Arc::new(world), conditions }
    }

    fn episode(&self, start: usize, random: &mut Random) -> Episode {
        let trial = Trial { world: self.world.clone(), start: self.world.starts[start % 3] };
        Episode {
            conditions: self.conditions.clone(),
            trial,
            specimen: Specimen::for_profile(&self.conditions.profile, random),
            faults: Vec::new(),
            random: random.split(),
        }
    }

    /// One execution of a learner, from the next of the three starts.
    fn execute(
        &self,
        pilot: &mut Option<Pilot>,
        start: &Arc<ControllerFile>,
        index: usize,
        random: &mut Random,
        mut watch: impl FnMut(&Pilot),
    ) -> Attempt {
        let episode = self.episode(index, random);
        let mut rig = episode.rig(episode.learner(pilot.take(), start));
        let attempt = rig.drive(TIME_LIMIT, |rig, _| watch(&rig.pilot));
        *pilot = Some(rig.pilot);
        attempt
    }
}

fn variant(name: &str, change: impl FnOnce(&mut RuleSet)) -> Arc<ControllerFile> {
    let mut file = ControllerFile::built_in(name);
    if let Design::Rcs(set) = &mut file.design {
        change(set);
    }
    Arc::new(file)
}

fn learned_rules(pilot: &Pilot) -> RuleSet {
    let Learned::Rcs(rcs) = pilot.learned() else { unreachable!("these experiments start from rule sets") };
    rcs.rule_set()
}

/// The headings of [`outcomes`].
const OUTCOMES: [&str; 3] = ["goals", "mean seconds", "contacts a run"];

fn outcomes<'a>(attempts: impl Iterator<Item = &'a Attempt> + Clone) -> [String; 3] {
    let mean_of = |measure: fn(&Attempt) -> f32| mean(attempts.clone().map(measure));
    [
        format!("{:.0}%", 100.0 * mean_of(|attempt| attempt.reached.into())),
        format!("{:.1}", mean_of(|attempt| attempt.seconds)),
        format!("{:.2}", mean_of(|attempt| attempt.contacts as f32)),
    ]
}
