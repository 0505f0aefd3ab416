//! Episodes drawn from above, by the true pose.

use super::{Attempt, Episode, Evaluation, Worlds};
use crate::control::{ControllerFile, Halt, Trips};
use crate::plot::{Arena, Block, Figure, GREY, Map, Mark, Series, Style, counted};
use crate::sim::Trial;
use anyhow::Result;
use rayon::prelude::*;
use std::{sync::Arc, time::Duration};

/// For one controller in one kind of world.
const MOST_DRAWN: usize = 24;
const LEAST_DRAWN: usize = 4;

pub fn arena(Trial { world, start }: &Trial) -> Arena {
    Arena {
        size: world.size,
        polygons: world.polygons().into(),
        discs: world.discs.iter().map(|disc| (disc.centre, disc.radius)).collect(),
        lamp: world.lamp.map(|lamp| lamp.at),
        start: *start,
    }
}

/// Runs the episode again to draw it.
pub fn trajectory_map(episode: &Episode, controller: &Arc<ControllerFile>, limit: Duration) -> Map {
    let mut paths = vec![vec![episode.trial.start.position]];
    paths.resize(1 + episode.trial.world.movers.len(), Vec::new());
    let (mut rig, mut trips) = (episode.rig(episode.pilot(controller, false)), Trips::default());
    let (mut contacts, mut tripped) = (Vec::new(), Vec::new());
    let attempt = rig.drive(limit, |rig, decision| {
        let here = rig.simulator.position();
        for (path, place) in
            paths.iter_mut().zip([here].into_iter().chain(rig.simulator.movers().map(|mover| mover.centre)))
        {
            if path.last().is_none_or(|last| last.distance(place) > 3.0) {
                path.push(place);
            }
        }
        contacts.resize(rig.simulator.contacts() as usize, here);
        tripped.extend(trips.note(decision.tripped(), rig.time()).then_some(here));
    });
    let path = |(index, path)| match index {
        0 => Series::line("path", 0, path).styled(Style::Path),
        _ => Series::line("mover", GREY, path).styled(Style::Faint),
    };
    let end = if attempt.halt.is_some_and(|halt| halt != Halt::Arrived) { Mark::Hold } else { Mark::End };
    let marks = [
        Mark::Start.at([episode.trial.start.position]),
        end.at([rig.simulator.position()]),
        Mark::Trip.at(tripped),
        Mark::Contact.at(contacts),
    ];
    let mut arena = arena(&episode.trial);
    arena.lamp.take_if(|_| attempt.ground.is_some());
    Map { arena: Some(arena), series: paths.into_iter().enumerate().map(path).chain(marks).collect() }
}

/// Failures first, then successes with a contact, and a few clean ones if there are not many of those.
pub fn gallery(name: &str, evaluation: &Evaluation, worlds: &Worlds, attempts: &[Attempt]) -> Result<[Block; 3]> {
    let mut order: Vec<usize> = (0..attempts.len()).collect();
    order.sort_by_key(|&index| (attempts[index].reached, attempts[index].contacts == 0));
    let failed = attempts.iter().filter(|attempt| !attempt.reached).count();
    let touched = attempts.iter().filter(|attempt| attempt.reached && attempt.contacts > 0).count();
    order.truncate((failed + touched).clamp(LEAST_DRAWN, MOST_DRAWN));
    let draw = |&index: &usize| {
        let (Attempt { upshot, seconds, contacts, trips, .. }, number) = (attempts[index], index + 1);
        let map = trajectory_map(&evaluation.episode(worlds, index), &evaluation.controller, evaluation.time_limit);
        let caption = format!(
            "{name}, episode {number}: {} after {seconds:.1} s, with {} and {}.",
            upshot.words(),
            counted(contacts, "contact"),
            counted(trips, "bumper trip")
        );
        Ok(Figure::new(&format!("{name}-{}-{number}", worlds.name()), map.to_svg()?, caption))
    };
    let drawn = match failed + touched {
        0 => "These are the first.".into(),
        1..=MOST_DRAWN => "Those come first.".into(),
        _ => format!("The first {MOST_DRAWN} of those are drawn."),
    };
    Ok([
        Block::Heading(format!("{name} in {}", worlds.name())),
        Block::Text(format!(
            "Of {} episodes, {failed} failed and {touched} more had a contact. {drawn}",
            attempts.len()
        )),
        Block::Figures(order.par_iter().map(draw).collect::<Result<_>>()?),
    ])
}
