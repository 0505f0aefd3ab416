//! Work for the processor alone.

use crate::support::process::Desk;
use crate::support::{TICK, built_in_world, setup, specimen};
use crate::{peer_file, python, quantile, run_peer};
use khepera::control::rcs::{Condition, Matching, Message, Rcs, Rule, RuleSet};
use khepera::control::{ControllerFile, Decision, Design, Goal, Guards, Input, Percept, Pilot};
use khepera::random::{Random, Stream};
use khepera::sim::{Simulator, Step, Trial};
use khepera::train::{Conditions, Evaluation, GoalKind, Worlds};
use khepera_calibration::{Robot, codify::Codification};
use khepera_protocol::WheelSpeeds;
use std::{hint::black_box, process::Command, sync::Arc, time::Instant};

/// The median of five runs of `work`, which does `count` things, in ns each.
fn nanoseconds(count: usize, mut work: impl FnMut()) -> f64 {
    let once = |_| {
        let began = Instant::now();
        work();
        began.elapsed().as_nanos() as f64 / count as f64
    };
    quantile((0..5).map(once).collect(), 0.5)
}

fn beside(what: &str, ours_ns: f64, peer: &str, rate: Option<String>) {
    let (ours, rate) = (1e9 / ours_ns, rate.and_then(|rate| rate.parse().ok()).unwrap_or(f64::NAN));
    println!(
        "{what}: {:.2} million steps a second; {peer} {:.3} million; {:.1} times",
        ours / 1e6,
        rate / 1e6,
        ours / rate
    );
}

pub fn simulator() {
    const STEPS: usize = 2_000_000;
    let (world, desk) = (Arc::new(built_in_world("three-box")), Desk::new());
    let (step, near) =
        (Step::new(0.05, &specimen(0)), [1, 2, 3, 4].map(|sensor| specimen(0).response(sensor, 15.0) as u16));
    let mut robot =
        Simulator::new(Trial { start: world.starts[0], world }, specimen(0), Random::new(Stream::Emulator, 0));
    let ours = nanoseconds(STEPS, || {
        for _ in 0..STEPS {
            robot.advance(&step);
            let readings = black_box(robot.proximity()).0;
            let blocked = (0..4).any(|i| readings[i + 1] > near[i]);
            robot.set_speeds(if blocked { WheelSpeeds::spin(5) } else { WheelSpeeds::new(10, 10) });
        }
    });
    let built = run_peer(
        Command::new("g++").args(["-O3", "-w", &peer_file("enki.cpp"), "-lenki", "-o"]).arg(desk.path("enki")),
    );
    beside(
        "eight sensors, three boxes",
        ours,
        "Enki",
        built.and_then(|_| run_peer(&mut Command::new(desk.path("enki")))),
    );
}

/// Runs to the lamp through clutter, tick by tick.
fn recorded_runs() -> Vec<Vec<(Input, Decision)>> {
    let conditions = Conditions { profile: Arc::default(), tick: TICK, goal: GoalKind::Light, guards: Guards::ALL };
    let (evaluation, worlds) = (
        Evaluation::new(Arc::new(ControllerFile::built_in("rcs")), conditions, 0),
        Worlds::load("clutter", 70.0).unwrap(),
    );
    let run = |index| {
        let episode = evaluation.episode(&worlds, index);
        let mut rig = episode.rig(episode.pilot(&evaluation.controller, false));
        let ticks = (0..2000).map(|_| {
            let input = rig.sense();
            (input, rig.act(&input))
        });
        ticks.take_while(|(_, decision)| decision.halt().is_none()).collect()
    };
    (0..100).map(run).collect()
}

pub fn learning() {
    let (ticks, desk, robot) = (recorded_runs().concat(), Desk::new(), Robot::new(Arc::default()));
    let percept = |(_, seen): &(Input, Decision)| {
        Some(Percept {
            task: Default::default(),
            gaps: seen.estimate.gaps,
            target: seen.guidance.target?,
            odometry: seen.estimate.odometry,
            speeds: seen.speeds(),
            collided: seen.tripped(),
            seconds: 0.0,
        })
    };
    let percepts: Vec<_> = ticks.iter().filter_map(percept).collect();
    desk.write(
        "inputs",
        ticks.iter().map(|(_, decision)| format!("{}\n", u32::from(decision.choice.codified) << 6)).collect::<String>(),
    );
    for rules in [200, 1000] {
        let mut set = RuleSet::ordered(Codification::default(), Vec::new());
        set.learning.population = rules;
        let random = &mut Random::new(Stream::Policy, 0);
        let mut rcs = Rcs::new(&set, true, random);
        let ours = nanoseconds(percepts.len(), || {
            percepts.iter().for_each(|percept| {
                black_box(rcs.decide(percept, &robot, random));
            })
        });
        beside(
            &format!("{rules} rules"),
            ours,
            "XCSF, whose step does more,",
            run_peer(python("xcsf_steps.py").arg(rules.to_string()).arg(desk.path("inputs"))),
        );
    }
}

/// One rule for each of the first `count` environmental messages.
pub fn exhaustive_rules(count: u32, matching: Matching) -> ControllerFile {
    let rules =
        (0..count).map(|message| Rule::new(Condition::new(0xf_ffc0, message << 6), Message(message % 64))).collect();
    ControllerFile {
        task: Default::default(),
        name: format!("{count} rules, {matching:?}"),
        tick: TICK,
        trained: String::new(),
        design: Design::Rcs(RuleSet { matching, ..RuleSet::ordered(Codification::default(), rules) }),
    }
}

pub fn decision() {
    let runs = recorded_runs();
    let all_rules = [Matching::Ordered, Matching::Auction].map(|matching| exhaustive_rules(16_384, matching));
    for file in ["rcs", "rcs-paper", "cbmu"].map(ControllerFile::built_in).into_iter().chain(all_rules) {
        let (name, setup, mut allocations) = (file.name.clone(), setup(file, Goal::Light), 0);
        let mut pilots: Vec<Pilot> = (0..5 * runs.len()).map(|_| Pilot::new(setup.clone())).collect();
        let mut unused = pilots.iter_mut();
        let time = nanoseconds(runs.iter().map(Vec::len).sum(), || {
            let replay = || {
                runs.iter().zip(&mut unused).for_each(|(run, pilot)| {
                    run.iter().for_each(|(input, _)| {
                        black_box(pilot.step(input));
                    })
                })
            };
            allocations += allocation_counter::measure(replay).count_total;
        });
        println!("{name}: {time:.0} ns from raw readings to wheel speeds, {allocations} allocations");
    }
}

pub fn training() {
    let desk = Desk::new();
    let [one, two] = ["1", "2"].map(|threads| {
        let began = Instant::now();
        assert!(
            desk.command("train rcs --out out.toml --generations 25")
                .env("RAYON_NUM_THREADS", threads)
                .output()
                .unwrap()
                .status
                .success()
        );
        began.elapsed().as_secs_f64()
    });
    println!("25 generations: {one:.1} s on one core, {two:.1} s on two; {:.2} times", one / two);
}

pub fn environment() {
    run_peer(&mut python("env_steps.py")).inspect(|said| println!("{said}"));
}
