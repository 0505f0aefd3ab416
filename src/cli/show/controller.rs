//! A controller in plain words.

use crate::control::{ControllerFile, Design, Guards, Reason, cbmu, rcs};
use crate::plot::{Block, Page};
use crate::sim::Family;
use crate::train::{Conditions, Evaluation, Worlds};
use anyhow::{Result, bail};
use rayon::prelude::*;
use std::sync::Arc;

/// For each family of worlds.
const EPISODES: usize = 10;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Order {
    /// As in the file
    Place,
    Strength,
    /// By how often each decides in simulated runs
    Use,
}

/// Each rule's wins, in simulated runs of the controller's task.
fn wins(file: &Arc<ControllerFile>, rules: usize) -> Vec<u64> {
    let conditions =
        Conditions { profile: Arc::default(), tick: file.tick, goal: file.task.into(), guards: Guards::ALL };
    let evaluation = Evaluation::new(file.clone(), conditions, 0);
    let in_family = |family| {
        let mut wins = vec![0; rules];
        for episode in (0..EPISODES).map(|index| evaluation.episode(&Worlds::Generated(family), index)) {
            episode.rig(episode.pilot(file, false)).drive(evaluation.time_limit, |_, decision| {
                if let Reason::Rule(place) = decision.reason() {
                    wins[usize::from(place)] += 1;
                }
            });
        }
        wins
    };
    let all: Vec<Vec<u64>> = Family::ALL.into_par_iter().map(in_family).collect();
    (0..rules).map(|place| all.iter().map(|wins| wins[place]).sum()).collect()
}

fn rules(file: &Arc<ControllerFile>, set: &rcs::RuleSet, order: Option<Order>) -> Result<Vec<Block>> {
    let ordered = set.matching == rcs::Matching::Ordered;
    let order = order.unwrap_or(if ordered { Order::Place } else { Order::Strength });
    let wins = (order == Order::Use).then(|| wins(file, set.rules.len()));
    let mut places: Vec<usize> = (0..set.rules.len()).collect();
    match &wins {
        Some(wins) => places.sort_by_key(|&place| std::cmp::Reverse(wins[place])),
        None if order == Order::Place => {}
        None if ordered => {
            bail!("the first rule that matches wins in {}, so its rules have no strengths; try --sort use", file.name)
        }
        None => places.sort_by(|&a, &b| set.rules[b].strength.total_cmp(&set.rules[a].strength)),
    }
    let (fires, total) = (set.can_fire(), wins.iter().flatten().sum::<u64>().max(1) as f64);
    let row = |place: usize| {
        let rule = &set.rules[place];
        let meaning = set.vocabulary().rule(rule) + if fires[place] { "" } else { "  [can never fire]" };
        let share = wins.as_ref().map(|wins| format!("{:.1}%", 100.0 * wins[place] as f64 / total));
        [Some((place + 1).to_string()), (!ordered).then(|| format!("{:.0}", rule.strength)), share, Some(meaning)]
    };
    let header = [Some("rule"), (!ordered).then_some("strength"), wins.as_ref().map(|_| "use"), Some("meaning")];
    let rows = [header.map(|name| name.map(String::from))].into_iter().chain(places.into_iter().map(row));
    let mode = if ordered {
        "The first rule that matches wins."
    } else {
        "The strongest rule that matches wins; tag and last speeds only chain rules for payment."
    };
    let runs = EPISODES * Family::ALL.len();
    let method = wins.as_ref().map(|_| format!(" Use is its share of the rules' decisions in {runs} simulated runs."));
    let table = Block::Table(rows.map(|cells| cells.into_iter().flatten().collect()).collect());
    Ok(vec![Block::Text(mode.to_owned() + &method.unwrap_or_default()), table])
}

fn units(memory: &cbmu::Memory) -> Vec<Block> {
    let row = |failure: &cbmu::Failure| {
        let activity = cbmu::Activity { unit: failure.unit, task: failure.task };
        [
            failure.seconds.to_string(),
            format!("{:?}", failure.at_mm),
            format!("{:?}", failure.broke),
            failure.percept.to_string(),
            activity.to_string(),
        ]
    };
    vec![
        Block::Text(cbmu::policy_table(memory)),
        Block::table(["robot seconds", "place (mm)", "failure", "box", "while"], memory.failures.iter().map(row)),
    ]
}

pub fn dot(file: &ControllerFile) -> Result<String> {
    let Design::Cbmu(memory) = &file.design else {
        bail!("{} is a rule set, and only a CbMU has a graph; leave out --dot", file.name)
    };
    Ok(cbmu::dot(memory))
}

pub fn page(file: &Arc<ControllerFile>, order: Option<Order>) -> Result<Page> {
    let blocks = match &file.design {
        Design::Rcs(set) => rules(file, set, order)?,
        _ if order.is_some() => bail!("{} has no rules to sort; leave out --sort", file.name),
        Design::Cbmu(memory) => units(memory),
        Design::External => Vec::new(),
    };
    let task = if file.task.is_goal() { String::new() } else { format!("the task {} and ", file.task.name()) };
    Ok(Page { title: format!("{}, made for {task}a tick of {:?}\n{}", file.label(), file.tick, file.trained), blocks })
}
