//! Putting a task and its robot on a drawn desk.

use super::Worlds;
use crate::random::Random;
use crate::sim::{Desk, Model, Specimen, Trial};
use khepera_calibration::Profile;
use std::sync::Arc;

pub struct Furnishing<'a> {
    pub desk: Desk,
    pub worlds: &'a Worlds,
    pub profile: &'a Profile,
    pub model: Option<Model>,
}

impl Furnishing<'_> {
    /// It changes nothing that a user has stated, in a world file, a calibration or the choice of a
    /// model. It draws from a branch of `random`, so a seed gives the same tasks on every desk.
    pub fn apply(&self, trial: &mut Trial, specimen: &mut Specimen, random: &Random) {
        let Self { desk, worlds, profile, model } = *self;
        if profile.nominal || model.is_some() {
            desk.wear(specimen, &mut random.branch(10));
        }
        if desk != Desk::Plain && worlds.is_drawn() {
            let world = Arc::make_mut(&mut trial.world);
            desk.light(world, &mut random.branch(11));
            if profile.nominal && !model.is_some_and(Model::states_surfaces) {
                desk.paint(world, &mut random.branch(12));
            }
        }
    }
}
