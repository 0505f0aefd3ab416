//! Section 5.2: do the bids tell Table 11's good rules from its poor ones?

use super::{Arena, variant};
use crate::control::{ControllerFile, Learned, Pilot};
use crate::plot::{Block, Chart, Page, Series};
use crate::random::Random;
use crate::train::experiments::{Seeds, count, mean};
use anyhow::Result;
use std::{ops::Range, sync::Arc};

/// Where groups a, b and c stand in Table 11.
const GROUPS: [Range<usize>; 3] = [0..12, 12..39, 39..52];
const DECISIONS: usize = 10_000;
const SAMPLE_EVERY: usize = 100;

/// Table 11 with these strengths for its groups, and no new rules.
pub fn table_11(strengths: [f32; 3]) -> Arc<ControllerFile> {
    variant("rcs-paper", |set| {
        (set.learning.population, set.learning.covering, set.learning.ga_period) = (0, false, 0);
        for (group, strength) in GROUPS.into_iter().zip(strengths) {
            set.rules[group].iter_mut().for_each(|rule| rule.strength = strength);
        }
    })
}

/// Every rule's strength, at each sample.
pub fn learn_strengths(start: &Arc<ControllerFile>, random: &mut Random) -> Vec<Vec<f32>> {
    let (arena, mut pilot, mut decisions, mut samples) = (Arena::new(3, false), None, 0, Vec::new());
    for index in 0.. {
        arena.execute(&mut pilot, start, index, random, |pilot: &Pilot| {
            decisions += 1;
            if let Learned::Rcs(rcs) = pilot.learned()
                && decisions <= DECISIONS
                && decisions % SAMPLE_EVERY == 0
            {
                samples.push(rcs.strengths().to_vec());
            }
        });
        if decisions >= DECISIONS {
            break;
        }
    }
    samples
}

pub fn discrimination(seeds: Seeds) -> Result<Page> {
    let paper = [
        [365, 202, 340],
        [370, 210, 502],
        [325, 305, 310],
        [310, 315, 520],
        [640, 201, 340],
        [635, 204, 550],
        [615, 295, 340],
        [650, 276, 545],
    ];
    let columns = ["initial", "final", "paper's"]
        .into_iter()
        .flat_map(|when| ["a", "b", "c"].map(|group| format!("{when} {group}")));
    let mut rows: Vec<Vec<String>> = vec![columns.chain(["runs".into(), "a and c above b".into()]).collect()];
    let (mut all, mut series) = (Vec::new(), Vec::new());
    for (row, paper) in paper.into_iter().enumerate() {
        let initial = [4, 2, 1].map(|bit| if row & bit == 0 { 300.0 } else { 600.0 });
        let start = table_11(initial);
        let histories = seeds.run(50, |random| {
            let by_group = |strengths: Vec<f32>| GROUPS.map(|group| mean(strengths[group].iter().copied()));
            let samples = learn_strengths(&start, &mut random.branch(row as u64));
            [initial].into_iter().chain(samples.into_iter().map(by_group)).collect::<Vec<_>>()
        });
        let average = |sample: usize, group: usize| mean(histories.iter().map(|history| history[sample][group]));
        let last = DECISIONS / SAMPLE_EVERY;
        let ordered: Vec<bool> =
            histories.iter().map(|history| history[last][0].min(history[last][2]) > history[last][1]).collect();
        let strengths =
            [initial, [0, 1, 2].map(|group| average(last, group)), paper.map(|strength: u16| strength.into())];
        let cells = strengths.as_flattened().iter().map(|strength| format!("{strength:.0}"));
        rows.push(cells.chain([ordered.len().to_string(), count(&ordered, |&ordered| ordered)]).collect());
        all.extend(ordered);
        if row == 2 {
            let curve = |group| (0..=last).map(move |sample| [(sample * SAMPLE_EVERY) as f32, average(sample, group)]);
            series = ["a: avoid near", "b: avoid far", "c: seek the goal"]
                .iter()
                .enumerate()
                .map(|(group, name)| Series::line(name, group, curve(group)))
                .collect();
        }
    }
    let chart = Chart::new(["decisions", "mean strength"], series);
    Ok(Page {
        title: "Rule discrimination (Table 12)".into(),
        blocks: vec![
            Block::Text("The paper's Table 11 has three groups of rules. Group a (12 rules) turns away from obstacles that are very near. Group b (27) steers round those that are further off, and ignores the goal. Group c (13) heads for the goal. The paper calls b superfluous, so learning should leave it the weakest.".into()),
            Block::Text(format!(
                "The rules learn their strengths over {DECISIONS} decisions, with no new rules, and the table gives each group's mean. Groups a and c end above b in {} of {} runs; in the paper, in 7 of 8 rows.",
                count(&all, |&ordered| ordered), all.len()
            )),
            Block::Table(rows),
            Block::figure("strengths", chart.to_svg()?, "The hardest start: group b has twice the others' strength."),
        ],
    })
}
