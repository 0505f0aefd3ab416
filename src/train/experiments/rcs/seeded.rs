//! Section 5.3, from good rules: can the genetic algorithm make up for the rest of Table 11?

use super::discrimination::{learn_strengths, table_11};
use super::{Arena, OUTCOMES, TIME_LIMIT, learned_rules, outcomes, variant};
use crate::control::Design;
use crate::control::rcs::{Learning, Rule};
use crate::plot::{Block, Chart, Page, Series};
use crate::random::Random;
use crate::train::Attempt;
use crate::train::experiments::{Seeds, mean, numbered};
use anyhow::Result;
use glam::vec2;
use khepera_calibration::Pose;

const SEEDS: usize = 10;
const POPULATION: usize = 50;
/// So few rules must be more general than the usual 400.
const WILDCARDS: f32 = 0.6;
const EXECUTIONS: usize = 100;
/// The table gives the means over this many executions at each end.
const ENDS: usize = 10;

/// The rules of Table 11 with the highest mean strength in the experiment of section 5.2.
fn best_of_table_11(random: &mut Random) -> Vec<Rule> {
    let start = table_11([Rule::usual_strength(); 3]);
    let Design::Rcs(set) = &start.design else { unreachable!("Table 11 is a rule set") };
    let samples = learn_strengths(&start, random);
    let mut ranked: Vec<_> =
        set.rules.iter().enumerate().map(|(at, &rule)| (mean(samples.iter().map(|sample| sample[at])), rule)).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    ranked.into_iter().take(SEEDS).map(|(_, rule)| rule).collect()
}

fn random_start(arena: &Arena, random: &mut Random) -> Pose {
    let (world, body) = (&arena.world, arena.conditions.profile.geometry.diameter_mm.0);
    loop {
        let position = vec2(random.between(0.0, world.size.x), random.between(0.0, world.size.y));
        if world.has_room(position, 0.75 * body) && world.lamp.is_some_and(|lamp| lamp.at.distance(position) > 200.0) {
            return Pose { position, heading: random.angle() };
        }
    }
}

/// The genetic algorithm replaces this share of the rules after each execution.
fn executions(mut rules: Vec<Rule>, ga_replaces: f32, random: &mut Random) -> Vec<Attempt> {
    let arena = Arena::new(3, false);
    let learning = Learning {
        population: POPULATION,
        wildcards: WILDCARDS,
        ga_period: 0,
        ga_replaces,
        mutation: 0.02,
        ..Learning::default()
    };
    let execute = |_| {
        let start = variant("rcs-random", |set| (set.learning, set.rules) = (learning, std::mem::take(&mut rules)));
        let mut episode = arena.episode(0, random);
        episode.trial.start = random_start(&arena, random);
        let mut rig = episode.rig(episode.pilot(&start, true));
        let attempt = rig.drive(TIME_LIMIT, |_, _| {});
        rules = learned_rules(&rig.pilot).next_generation(random);
        attempt
    };
    (0..EXECUTIONS).map(execute).collect()
}

pub fn seeded_genetic_algorithm(seeds: Seeds) -> Result<Page> {
    // The paper's overlap of 0.85.
    let cases = [
        ("Seeded, with the GA", true, 0.15),
        ("Seeded, without the GA", true, 0.0),
        ("Random, with the GA", false, 0.15),
    ];
    let (mut rows, mut series) = (Vec::new(), Vec::new());
    for (colour, (name, is_seeded, ga_replaces)) in cases.into_iter().enumerate() {
        let runs = seeds.run(50, |mut random| {
            let rules = if is_seeded { best_of_table_11(&mut random.branch(0)) } else { Vec::new() };
            executions(rules, ga_replaces, &mut random)
        });
        for (end, first) in [("first", 0), ("last", EXECUTIONS - ENDS)] {
            let [goals, seconds, contacts] = outcomes(runs.iter().flat_map(|run| &run[first..first + ENDS]));
            rows.push([name.into(), format!("{end} {ENDS}"), goals, seconds, contacts]);
        }
        series.push(Series::line(
            name,
            colour,
            numbered((0..EXECUTIONS).map(|at| mean(runs.iter().map(|run| run[at].seconds)))),
        ));
    }
    let [goals, seconds, contacts] = OUTCOMES;
    let method = format!(
        "The {SEEDS} strongest rules of Table 11 are made up to {POPULATION} with random ones, and learn for {EXECUTIONS} \
         executions from random starts. The GA is the genetic algorithm, which replaces the weakest rules after each. The paper says that its robot then found better paths, and gives no figures."
    );
    let chart = Chart::new(["execution", "time to goal (s)"], series);
    Ok(Page {
        title: "A seeded genetic algorithm (section 5.3)".into(),
        blocks: vec![
            Block::Text(method),
            Block::table(["rules", "executions", goals, seconds, contacts], rows),
            Block::figure("time", chart.to_svg()?, "Mean time to goal. A failure counts as the whole 100 s."),
        ],
    })
}
