//! Whole daemons, in real time.

use crate::support::mock::{drive, plan};
use crate::support::process::{Desk, Running, Site};
use crate::support::{TICK, built_in_world, emulator, setup, specimen, wiring};
use crate::{memory_mb, quantile};
use khepera::control::{ControllerFile, Goal};
use khepera::sim::Wiring;
use khepera::train::{Conditions, Evaluation, GoalKind, Worlds};
use serde_json::Value;
use std::{fs, sync::Arc, thread::sleep, time::Duration};

fn processor_seconds(pid: u32) -> f64 {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten();
    threads
        .filter_map(|thread| {
            fs::read_to_string(thread.path().join("schedstat")).ok()?.split(' ').next()?.parse::<f64>().ok()
        })
        .sum::<f64>()
        / 1e9
}

fn summary(daemon: Running) -> Value {
    let (_, said) = daemon.wait();
    serde_json::Deserializer::from_str(&said)
        .into_iter()
        .next()
        .and_then(Result::ok)
        .unwrap_or_else(|| panic!("{said}"))
}

pub fn footprint() {
    let (desk, robot) = (Desk::new(), emulator(built_in_world("three-box"), specimen(0), wiring(&[])));
    let (_server, daemon) = (desk.plug(&robot), desk.start("run --port tty --goal none --auto-resume"));
    sleep(Duration::from_secs(2));
    let both = [daemon.0.id(), daemon.guardian().unwrap().as_raw_nonzero().get() as u32];
    let before: f64 = both.map(processor_seconds).iter().sum();
    sleep(Duration::from_secs(20));
    let share = (both.map(processor_seconds).iter().sum::<f64>() - before) / 20.0;
    let [own, guardian] = both.map(|pid| memory_mb(pid, "VmRSS:").unwrap());
    println!("logging at 20 Hz: {:.2}% of a core; {own:.1} MB, and {guardian:.1} MB for the guardian", 100.0 * share);
    drop(daemon);

    let plan =
        khepera::daemon::Plan { auto_resume: true, ..plan(setup(ControllerFile::built_in("rcs"), Goal::Wander)) };
    let mut resident = Vec::new();
    let run = drive(
        emulator(built_in_world("three-box"), specimen(0), wiring(&[])),
        plan,
        Some(&desk.path("log")),
        async |live| {
            for _ in 0..2000 {
                tokio::time::sleep(500 * TICK).await;
                live.handle.status();
                // Simulated time must not outrun the log's thread.
                sleep(Duration::from_millis(55));
                resident.push(memory_mb(std::process::id(), "VmRSS:").unwrap());
            }
        },
    );
    println!(
        "{} logged ticks in simulated time: memory changes by {:+.2} MB after the first tenth",
        run.ticks,
        resident[1999] - resident[199]
    );
}

pub fn fleet() {
    let desk = Desk::new();
    let daemons: Vec<Running> = (0..32)
        .map(|seed| desk.start(&format!("run --emulate --goal none --auto-resume --duration 30s --seed {seed} --json")))
        .collect();
    let summaries: Vec<Value> = daemons.into_iter().map(summary).collect();
    let [ticks, missed, errors] = ["ticks", "overruns", "link_errors"]
        .map(|key| summaries.iter().filter_map(|summary| summary[key].as_f64()).sum::<f64>());
    println!(
        "32 daemons on 32 emulated robots: {missed} of {ticks} ticks missed ({:.3}%), {errors} link errors",
        100.0 * missed / (ticks + missed)
    );
}

pub fn clients() {
    let desk = Desk::new();
    let mut daemon = desk.start("run --emulate --goal none --auto-resume --web --log log");
    let site = Site::of(&mut daemon);
    let mut viewers: Vec<_> = (0..20).map(|_| site.viewer().unwrap()).collect();
    let mut resident = Vec::new();
    for _ in 0..600 {
        // The other five never read.
        viewers[..15].iter_mut().for_each(|viewer| drop(viewer.read().unwrap()));
        resident.push(memory_mb(daemon.0.id(), "VmRSS:").unwrap());
    }
    let overruns = || desk.json("status --json")["overruns"].take();
    println!(
        "20 viewers for a minute, 5 of them not reading: {} ticks missed; {:.1} MB after 20 s and {:.1} MB at the end",
        overruns(),
        resident[200],
        resident[599]
    );
    drop(viewers);
    desk.write(
        "large.toml",
        crate::compute::exhaustive_rules(16_384, khepera::control::rcs::Matching::Auction).to_toml(),
    );
    for controller in ["cbmu", "rcs-paper", "large.toml", "rcs"].iter().cycle().take(100) {
        desk.ok(&format!("deploy {controller} --force"));
    }
    println!("after 100 deploys as well: {} ticks missed; {}", overruns(), desk.ok("replay log").trim());
}

/// The same robots and tasks through the real daemon and through `eval`'s simulation.
pub fn agreement() {
    let conditions = Conditions {
        profile: Arc::default(),
        tick: TICK,
        goal: GoalKind::Light,
        guards: khepera::control::Guards::ALL,
    };
    let (evaluation, worlds) = (
        Evaluation::new(Arc::new(ControllerFile::built_in("rcs")), conditions, 0),
        Worlds::load("convex", 70.0).unwrap(),
    );
    let episodes: Vec<_> = (0..20).map(|index| evaluation.episode(&worlds, index)).collect();
    let start = |(episode, seed): (&khepera::train::Episode, u64)| {
        let (desk, robot) = (
            Desk::new(),
            emulator((*episode.trial.world).clone(), episode.specimen.clone(), Wiring { seed, ..wiring(&[]) }),
        );
        (
            desk.plug(&robot),
            desk.start(&format!("run --port tty --duration {:?} --json", evaluation.time_limit)),
            robot,
            desk,
        )
    };
    let live = episodes.iter().zip(0..).map(start).collect::<Vec<_>>().into_iter().zip(&episodes).map(
        |((_server, daemon, robot, _desk), episode)| {
            let (summary, robot) = (summary(daemon), robot.lock().simulator().clone());
            let reached = summary["outcome"] == "goal reached"
                && robot.position().distance(episode.trial.world.lamp.unwrap().at) <= 100.0;
            if !reached {
                println!("the daemon missed a goal: {summary}");
            }
            (reached, robot.contacts(), summary["seconds"].as_f64().unwrap(), robot.path().0)
        },
    );
    let simulated = episodes
        .iter()
        .map(|episode| episode.run(&evaluation.controller, evaluation.time_limit))
        .map(|run| (run.reached, run.contacts, run.seconds.into(), run.path.0));
    for (name, runs) in [("daemon", live.collect::<Vec<_>>()), ("eval", simulated.collect())] {
        let (goals, contacts) = (runs.iter().filter(|run| run.0).count(), runs.iter().map(|run| run.1).sum::<u32>());
        let ratios = runs
            .iter()
            .zip(&episodes)
            .map(|(run, episode)| f64::from(run.3 / episode.shortest_path().unwrap()))
            .collect();
        println!(
            "{name}: {goals} of 20 goals, {contacts} contacts, median {:.1} s, path ratio {:.2}",
            quantile(runs.iter().map(|run| run.2).collect(), 0.5),
            quantile(ratios, 0.5)
        );
    }
}
