//! The CbMU paper's pole, on the same units that drive the robot.

use super::{Seeds, count, numbered};
use crate::control::cbmu::{Channel, Hierarchy, Output, Unit};
use crate::plot::{Block, Chart, Page, Series};
use crate::random::Random;
use crate::sim::pole::CartPole;
use anyhow::Result;
use khepera_calibration::fit::median;
use std::collections::VecDeque;

const SUCCESS: u32 = 100_000;
const MOST_TRIALS: usize = 2000;
const THETA_LIMIT: f32 = 0.2;
const RATE_LIMIT: f32 = 2.0;
const TRACK_LIMIT: f32 = 2.4;
const BOXES: usize = 10;
const PUSH_RIGHT: usize = 1;

/// Which of ten equal boxes a value is in, read with uniform noise of this share of it.
fn sensed_box(value: f32, limit: f32, noise: f32, random: &mut Random) -> usize {
    let read = value * (1.0 + random.around_zero(noise));
    (((read / limit + 1.0) / 2.0 * BOXES as f32) as usize).min(BOXES - 1)
}

fn release(random: &mut Random) -> CartPole {
    CartPole { theta: random.around_zero(0.05), ..CartPole::default() }
}

/// Prefers to push towards the side that its first input is on.
fn pusher(boxes: usize) -> Unit {
    let left = Channel { output: Output::Task(0), priority: |input| u8::from(input % BOXES < BOXES / 2) };
    let right = Channel { output: Output::Task(PUSH_RIGHT), priority: |input| u8::from(input % BOXES >= BOXES / 2) };
    Unit::new(boxes, vec![left, right])
}

/// Each trial's steps. `trial` gives `None` once the units refuse to go on.
fn trials(mut trial: impl FnMut() -> Option<u32>) -> Vec<u32> {
    let mut lengths = Vec::new();
    while lengths.len() < MOST_TRIALS
        && lengths.last() != Some(&SUCCESS)
        && let Some(steps) = trial()
    {
        lengths.push(steps);
    }
    lengths
}

fn learn_pole(unit: Unit, with_rate: bool, noise: f32, mut random: Random) -> Vec<u32> {
    let mut hierarchy = Hierarchy::new(vec![unit]);
    trials(|| {
        let mut pole = release(&mut random);
        hierarchy.start_trial();
        for step in 0..SUCCESS {
            let rate = if with_rate { sensed_box(pole.theta_rate, RATE_LIMIT, noise, &mut random) } else { 0 };
            let input = rate * BOXES + sensed_box(pole.theta, THETA_LIMIT, noise, &mut random);
            pole.push(hierarchy.step(0, |_| input, true, &mut random)? == PUSH_RIGHT);
            if pole.theta.abs() > THETA_LIMIT {
                let chain = hierarchy.chain().to_vec();
                hierarchy.blame(&chain, |_| true);
                return Some(step);
            }
        }
        Some(SUCCESS)
    })
}

/// The paper's rule: once a cycle has closed, switch one box towards the side that closed it.
fn hand_rule(noise: f32, mut random: Random) -> Vec<u32> {
    let (mut pole, mut memory, mut first_right) = (release(&mut random), VecDeque::new(), BOXES / 2);
    let fell = (0..SUCCESS).find(|_| {
        let input = sensed_box(pole.theta, THETA_LIMIT, noise, &mut random);
        if memory.front() != Some(&input) {
            memory.truncate(4);
            if memory.contains(&input) {
                first_right = if input >= BOXES / 2 { BOXES / 2 + 1 } else { BOXES / 2 - 1 };
            }
            memory.push_front(input);
        }
        pole.push(input >= first_right);
        pole.theta.abs() > THETA_LIMIT
    });
    vec![fell.unwrap_or(SUCCESS)]
}

fn page(title: &str, cases: &[(&str, Vec<Vec<u32>>, &str)], plotted: &[(usize, &str)]) -> Result<Page> {
    let balanced = |run: &Vec<u32>| run.last() == Some(&SUCCESS);
    let rows = cases.iter().map(|(case, runs, paper)| {
        let trials = median(runs.iter().filter(|run| balanced(run)).map(|run| run.len() as f32));
        let longest = median(runs.iter().map(|run| *run.iter().max().unwrap_or(&0) as f32));
        [
            case.to_string(),
            runs.len().to_string(),
            count(runs, balanced),
            if trials.is_nan() { "-".into() } else { format!("{trials:.0}") },
            format!("{longest:.0}"),
            paper.to_string(),
        ]
    });
    let curve = |(colour, &(case, name)): (usize, &(usize, &str))| {
        Series::line(
            name,
            colour,
            numbered(cases[case].1[0].iter().take(100).map(|&steps| (steps.max(1) as f32).log10())),
        )
    };
    let chart = Chart::new(["trial", "log10 of steps"], plotted.iter().enumerate().map(curve).collect());
    let method = "A trial lasts until the pole falls or the cart leaves its track. A run has balanced once a trial lasts 100,000 steps. A context is a memory of the boxes that came before, and propagation passes a failure back to the choices that led to it.";
    let table = Block::table(["case", "runs", "balanced", "median trials", "median longest trial", "the paper"], rows);
    Ok(Page {
        title: title.into(),
        blocks: vec![
            Block::Text(method.into()),
            table,
            Block::figure("trial-lengths", chart.to_svg()?, "The first seed's trials, up to the hundredth."),
        ],
    })
}

pub fn pole(seeds: Seeds) -> Result<Page> {
    let learned =
        |unit: Unit, with_rate, noise| seeds.run(20, |random| learn_pole(unit.clone(), with_rate, noise, random));
    let mut unpropagated = pusher(BOXES * BOXES);
    unpropagated.graph = unpropagated.graph.without_propagation();
    let cases = [
        ("Hand rule, 15% noise", seeds.run(100, |random| hand_rule(0.15, random)), "balances"),
        ("Angle only, contexts, no noise", learned(pusher(BOXES).with_contexts(), false, 0.0), "not given"),
        ("Angle only, contexts, 2% noise", learned(pusher(BOXES).with_contexts(), false, 0.02), "not given"),
        ("Angle only, contexts, 10% noise", learned(pusher(BOXES).with_contexts(), false, 0.1), "not given"),
        ("Angle only, no contexts, no noise", learned(pusher(BOXES), false, 0.0), "impossible"),
        ("Angle and rate, 15% noise", learned(pusher(BOXES * BOXES), true, 0.15), "not given"),
        ("The same without propagation", learned(unpropagated, true, 0.15), "not given"),
    ];
    page("The pole", &cases, &[(2, "contexts"), (4, "no contexts"), (5, "with rate"), (6, "no propagation")])
}

/// A master chooses between a cart unit and a pole unit. Each guards its own constraint, and the
/// master is blamed when the other's breaks.
fn learn_cart_pole(mut random: Random) -> Vec<u32> {
    const CART: usize = 1;
    const POLE: usize = 2;
    let calls = vec![
        Channel { output: Output::Call(CART), priority: |_| 0 },
        Channel { output: Output::Call(POLE), priority: |_| 1 },
    ];
    let mut hierarchy =
        Hierarchy::new(vec![Unit::new(BOXES * BOXES, calls), pusher(BOXES * BOXES), pusher(BOXES * BOXES)]);
    trials(|| {
        let mut pole = release(&mut random);
        hierarchy.start_trial();
        for step in 0..SUCCESS {
            let readings = [
                (pole.x, TRACK_LIMIT),
                (pole.x_rate, RATE_LIMIT),
                (pole.theta, THETA_LIMIT),
                (pole.theta_rate, RATE_LIMIT),
            ];
            let [x, x_rate, theta, theta_rate] =
                readings.map(|(value, limit)| sensed_box(value, limit, 0.0, &mut random));
            let inputs = [x * BOXES + theta, x_rate * BOXES + x, theta_rate * BOXES + theta];
            pole.push(hierarchy.step(0, |unit| inputs[unit], true, &mut random)? == PUSH_RIGHT);
            let broken = [(CART, pole.x.abs() > TRACK_LIMIT), (POLE, pole.theta.abs() > THETA_LIMIT)];
            if let Some((guard, _)) = broken.into_iter().find(|(_, broken)| *broken) {
                let chain = hierarchy.chain().to_vec();
                hierarchy.blame(&chain, |link| link.unit == guard || link.unit == 0);
                return Some(step);
            }
        }
        Some(SUCCESS)
    })
}

pub fn cart_pole(seeds: Seeds) -> Result<Page> {
    let cases = [("Three units, a 4.8 m track, untuned boxes", seeds.run(100, learn_cart_pole), "no result")];
    page("The three-unit cart-pole (figure 8)", &cases, &[(0, "three units")])
}
