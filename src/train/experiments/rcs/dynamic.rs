//! Section 6.1: fixed rules among boxes, with and without a moving obstacle.

use super::{Arena, TICK, TIME_LIMIT};
use crate::control::ControllerFile;
use crate::plot::{Block, Figure, Page};
use crate::train::experiments::{Seeds, count, mean};
use crate::train::trajectory_map;
use anyhow::Result;
use std::sync::Arc;

/// Cycles, mm and collisions for each robot among three boxes, then two, then one.
const TABLE_13: [[f32; 3]; 9] = [
    [92.0, 678.0, 0.7],
    [82.0, 650.0, 0.7],
    [68.0, 635.0, 0.7],
    [87.0, 583.0, 0.8],
    [73.0, 523.0, 0.3],
    [62.0, 428.0, 0.0],
    [70.0, 462.0, 0.0],
    [28.0, 333.0, 0.0],
    [27.0, 333.0, 0.0],
];
const TABLE_14: [[f32; 3]; 9] = [
    [158.0, 792.0, 3.0],
    [158.0, 743.0, 1.5],
    [132.0, 655.0, 1.5],
    [154.0, 658.0, 1.6],
    [80.0, 580.0, 1.0],
    [74.0, 474.0, 0.0],
    [77.0, 395.0, 0.0],
    [51.0, 343.0, 0.0],
    [52.0, 321.0, 0.0],
];
const METHOD: &str = "Robots 1 to 3 are the paper's three start poses, and the mover is a second robot that wanders. \
    rcs-paper is the paper's Table 11, and rcs our default rules; the paper does not print those that it used here. \
    Time is in cycles of 100 ms. The means are over all runs, and one that does not arrive ends after 100 s.";

pub fn static_and_dynamic(seeds: Seeds) -> Result<Page> {
    let controllers = ["rcs-paper", "rcs"].map(|name| Arc::new(ControllerFile::built_in(name)));
    let mut blocks = vec![Block::Text(METHOD.into())];
    for (paper, mover, title) in [(TABLE_13, false, "Static (Table 13)"), (TABLE_14, true, "With a mover (Table 14)")] {
        let mut rows = Vec::new();
        for (place, reported) in paper.into_iter().enumerate() {
            let (start, boxes) = (place / 3, 3 - place % 3);
            let arena = Arena::new(boxes, mover);
            let row = |rules: &str, [cycles, mm, contacts]: [f32; 3], [runs, arrivals]: [String; 2]| {
                let [cycles, mm, contacts] = [format!("{cycles:.0}"), format!("{mm:.0}"), format!("{contacts:.2}")];
                [(start + 1).to_string(), boxes.to_string(), rules.into(), cycles, mm, contacts, runs, arrivals]
            };
            rows.push(row("the paper", reported, Default::default()));
            for controller in &controllers {
                let runs = seeds.run(50, |mut random| arena.episode(start, &mut random).run(controller, TIME_LIMIT));
                let means = [
                    mean(runs.iter().map(|run| run.seconds / TICK.as_secs_f32())),
                    mean(runs.iter().map(|run| run.path.0)),
                    mean(runs.iter().map(|run| run.contacts as f32)),
                ];
                rows.push(row(&controller.name, means, [runs.len().to_string(), count(&runs, |run| run.reached)]));
            }
        }
        let episode =
            &Seeds { count: Some(1), ..seeds }.run(1, |mut random| Arena::new(3, mover).episode(0, &mut random))[0];
        let draw = |controller: &Arc<ControllerFile>| {
            let name = format!("{}-{}", if mover { "mover" } else { "static" }, controller.name);
            let map = trajectory_map(episode, controller, TIME_LIMIT);
            Ok(Figure::new(&name, map.to_svg()?, format!("Robot 1 under {}.", controller.name)))
        };
        blocks.extend([
            Block::Heading(title.into()),
            Block::table(["robot", "boxes", "rules", "cycles", "distance (mm)", "contacts", "runs", "arrived"], rows),
            Block::Figures(controllers.iter().map(draw).collect::<Result<_>>()?),
        ]);
    }
    Ok(Page { title: "Static and dynamic worlds (Tables 13 and 14)".into(), blocks })
}
