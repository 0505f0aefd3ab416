//! Section 5.3, from random rules: the RCS against the traditional classifier system.

use super::{Arena, TICK, variant};
use crate::control::rcs::Matching;
use crate::plot::{Block, Chart, Page, Series};
use crate::train::Attempt;
use crate::train::experiments::{Seeds, mean, numbered};
use anyhow::Result;
use std::ops::Range;

pub fn against_traditional(seeds: Seeds) -> Result<Page> {
    const EXECUTIONS: usize = 100;
    let arena = Arena::new(3, false);
    let systems = [Matching::Auction, Matching::Traditional].map(|matching| {
        let start = variant("rcs-random", |set| set.matching = matching);
        seeds.run(50, |mut random| {
            let mut pilot = None;
            let first_start = random.below(3);
            (0..EXECUTIONS)
                .map(|index| arena.execute(&mut pilot, &start, first_start + index, &mut random, |_| {}))
                .collect::<Vec<_>>()
        })
    });
    type Measure = fn(&Attempt) -> f32;
    let over = |system: usize, executions: Range<usize>, measure: Measure| {
        mean(systems[system].iter().flat_map(|run| &run[executions.clone()]).map(measure))
    };
    let at_end = |system, measure| over(system, EXECUTIONS - 10..EXECUTIONS, measure);
    let time: Measure = |attempt| attempt.seconds;
    // The paper counts time in cycles.
    let combined: Measure = |attempt| 1.5 * attempt.seconds / TICK.as_secs_f32() + attempt.path.0;
    let percent = |share: f32| format!("{}%", (100.0 * share).round() as i32);
    let fall = |system| percent(1.0 - at_end(system, time) / over(system, 0..1, time));
    let success = |system| percent(at_end(system, |attempt| u8::from(attempt.reached).into()));
    let rows = [
        ["Fall in time to goal, RCS".into(), fall(0), "70%".into()],
        ["Fall in time to goal, CS".into(), fall(1), "30%".into()],
        [
            "RCS over CS on 1.5 time + distance".into(),
            percent(1.0 - at_end(0, combined) / at_end(1, combined)),
            "60%".into(),
        ],
        ["Goals reached at the end, RCS".into(), success(0), "not given".into()],
        ["Goals reached at the end, CS".into(), success(1), "not given".into()],
    ];
    let mut blocks = vec![
        Block::Text(format!(
            "The RCS acts at every cycle. The traditional classifier system (CS) passes messages among its rules before each move. There are {} seeds of {EXECUTIONS} executions from random rules, each limited to 100 s. The fall is from the first execution to the mean of the last ten.",
            systems[0].len()
        )),
        Block::table(["", "ours", "the paper"], rows),
    ];
    for (file, label, measure) in [
        ("time", "time to goal (s)", time),
        ("distance", "distance (mm)", |attempt| attempt.path.0),
        ("combined", "1.5 time + distance", combined),
    ] {
        let curve = |(system, name)| {
            Series::line(name, system, numbered((0..EXECUTIONS).map(|index| over(system, index..index + 1, measure))))
        };
        let chart = Chart::new(["execution", label], [(0, "RCS"), (1, "traditional CS")].map(curve).into());
        blocks.push(Block::figure(file, chart.to_svg()?, format!("Mean {label}.")));
    }
    Ok(Page { title: "RCS against the traditional CS (figure 18)".into(), blocks })
}
