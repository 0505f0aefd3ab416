//! The CbMU paper's Khepera experiments, through raw counts with the default profile.

use super::{Seeds, count, numbered};
use crate::control::{
    ControllerFile, Design, Guards,
    cbmu::{Area, Bump, Direction, Method, Role},
};
use crate::plot::{Block, Chart, Page, Series, Style};
use crate::random::Random;
use crate::sim::{Family, Specimen};
use crate::train::{Conditions, GoalKind, Rehearsal, Rehearsed, Worlds};
use anyhow::Result;
use khepera_calibration::{Profile, fit::median};
use std::{sync::Arc, time::Duration};

const CLEAN_STEPS: u64 = 500_000;

/// The paper's method with our blame guards: true contacts, and one arc for each.
fn paper_method(areas: Vec<Area>) -> Arc<ControllerFile> {
    let mut file = ControllerFile { tick: Duration::from_millis(100), ..ControllerFile::built_in("cbmu-paper") };
    if let Design::Cbmu(memory) = &mut file.design {
        (memory.method, memory.bump, memory.pace, memory.areas) = (Method::Plain, Bump::Contact, 1, areas);
    }
    Arc::new(file)
}

/// One robot. The paper's method runs without the bumper, and ours with it, as on a live robot.
fn rehearsal(start: &ControllerFile, family: Family, random: &mut Random) -> Rehearsal {
    let guarded = matches!(&start.design, Design::Cbmu(memory) if memory.bump == Bump::Near);
    let guards = if guarded { Guards::ALL } else { Guards::CAP_ONLY };
    let profile = Arc::new(Profile::default());
    let specimen = Some(Specimen::for_profile(&profile, random));
    let conditions = Conditions { profile, tick: start.tick, goal: GoalKind::Light, guards };
    Rehearsal {
        conditions,
        worlds: vec![Worlds::Generated(family)],
        specimen,
        clean_steps: CLEAN_STEPS,
        most_steps: 40 * CLEAN_STEPS,
    }
}

fn learn(seeds: Seeds, runs: usize, start: &Arc<ControllerFile>) -> Vec<Rehearsed> {
    seeds.run(runs, |mut random| rehearsal(start, Family::RotatedClutter, &mut random).run(start, random, |_| true))
}

/// The paper's runs, all of which converged, and the fewest and most failures in them.
struct Reported {
    runs: usize,
    failures: Option<[u32; 2]>,
}

const FIGURE_13: Reported = Reported { runs: 10, failures: Some([57, 258]) };

fn tables(runs: &[Rehearsed], paper: Reported) -> [Block; 2] {
    let counts = [
        ["Runs".into(), runs.len().to_string(), paper.runs.to_string()],
        ["Runs that reach 500,000 clean steps".into(), count(runs, |run| run.converged), paper.runs.to_string()],
        ["Runs with no true contact".into(), count(runs, |run| run.contacts == 0), "0".into()],
    ];
    let spread = |name: &str, measure: fn(&Rehearsed) -> f32, reported: Option<[u32; 2]>| {
        let values = runs.iter().map(measure);
        let ours = [median(values.clone()), values.clone().fold(f32::MAX, f32::min), values.fold(f32::MIN, f32::max)];
        let [middle, low, high] = ours.map(|value| ((value * 10.0).round() / 10.0).to_string());
        let [fewest, most] = [0, 1].map(|end| reported.map_or("not given".into(), |ends| ends[end].to_string()));
        [name.into(), middle, low, high, fewest, most]
    };
    let minutes =
        |run: &Rehearsed| *run.failures.last().unwrap_or(&0) as f32 * run.controller.tick.as_secs_f32() / 60.0;
    let spreads = [
        spread("Failures", |run| run.failures.len() as f32, paper.failures),
        spread("Goals in the clean stretch", |run| run.clean_goals as f32, None),
        spread("Robot minutes to the last failure", minutes, None),
    ];
    [
        Block::table(["", "ours", "the paper"], counts),
        Block::table(["in a run", "median", "least", "most", "the paper's least", "the paper's most"], spreads),
    ]
}

fn page(title: &str, runs: &[Rehearsed], paper: Reported) -> Result<Page> {
    let curve = |(index, run): (usize, &Rehearsed)| {
        let ends = run.failures.iter().chain([&run.steps]);
        let stretches =
            ends.zip([&0].into_iter().chain(&run.failures)).map(|(end, start)| ((end - start).max(1) as f32).log10());
        let (name, style) = if index == 0 { ("first run", Style::Line) } else { ("next seven", Style::Faint) };
        Series::line(name, 0, numbered(stretches)).styled(style)
    };
    let chart = Chart::new(["trial", "log10 of clean steps"], runs.iter().take(8).enumerate().map(curve).collect());
    let method = "A run learns from nothing, or from an earlier world, until it makes 500,000 steps without a failure. A failure is a bump or a lost wall, and a trial is the stretch from one to the next.";
    let [counts, spreads] = tables(runs, paper);
    let figure = Block::figure("clean-steps", chart.to_svg()?, "Steps between failures in the first eight runs.");
    Ok(Page { title: title.into(), blocks: vec![Block::Text(method.into()), counts, spreads, figure] })
}

pub fn learning_curve(seeds: Seeds) -> Result<Page> {
    page(
        "The paper's method, guarded, in rotated clutter (figure 13)",
        &learn(seeds, 20, &paper_method(Vec::new())),
        FIGURE_13,
    )
}

/// Each channel that moves the robot looks only ahead and at the wall that is being followed.
pub fn with_areas(seeds: Seeds) -> Result<Page> {
    let area = |(unit, channel)| Area { unit, channel, inputs: vec![Direction::Forward, Direction::Right] };
    let areas = [(Role::A1, 0), (Role::A1, 1), (Role::A2, 0), (Role::A2, 1)].map(area).into();
    page("The paper's method with perceptual areas", &learn(seeds, 20, &paper_method(areas)), FIGURE_13)
}

pub fn shared_method(seeds: Seeds) -> Result<Page> {
    let start = Arc::new(ControllerFile::built_in("cbmu-paper"));
    page(
        "Shared and generalised learning with near-bump, in rotated clutter",
        &learn(seeds, 50, &start),
        // The paper counts only contacts.
        Reported { failures: None, ..FIGURE_13 },
    )
}

pub fn new_world(seeds: Seeds) -> Result<Page> {
    let start = paper_method(Vec::new());
    let runs = seeds.run(20, |mut random| {
        let first = rehearsal(&start, Family::RotatedClutter, &mut random);
        let learned = Arc::new(first.run(&start, random.split(), |_| true).controller);
        Rehearsal { worlds: vec![Worlds::Generated(Family::Maze)], ..first }.run(&learned, random, |_| true)
    });
    page(
        "The paper's method in mazes, after learning in rotated clutter (figure 12)",
        &runs,
        Reported { runs: 1, failures: Some([15, 15]) },
    )
}
