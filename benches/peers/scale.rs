//! Each command on a usual input and on a far larger one.

use crate::compute::exhaustive_rules;
use crate::memory_mb;
use crate::support::process::Desk;
use crate::support::{TICK, built_in_world, mock::header, specimen};
use khepera::control::{ControllerFile, Goal, Pilot, rcs::Matching};
use khepera::random::{Random, Stream};
use khepera::record::{Entry, LiveEncoder, TickRecord};
use khepera::sim::Trial;
use khepera::train::{Conditions, Episode, GoalKind};
use std::{
    fs,
    io::{BufWriter, Write},
    process::Stdio,
    sync::Arc,
    time::{Duration, Instant},
};

/// Seconds, and the peak memory in MB.
pub fn timed(desk: &Desk, line: &str) -> (f64, f64) {
    let mut command = desk.command(line);
    let (began, mut child, mut peak) =
        (Instant::now(), command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap(), 0.0);
    while child.try_wait().unwrap().is_none() {
        peak = memory_mb(child.id(), "VmHWM:").unwrap_or(peak);
        std::thread::sleep(Duration::from_millis(1));
    }
    assert!(child.wait().unwrap().success(), "{line}");
    (began.elapsed().as_secs_f64(), peak)
}

/// A robot that wanders for this many ticks.
pub fn write_log(desk: &Desk, name: &str, ticks: u32) {
    let world = Arc::new(built_in_world("three-box"));
    let conditions = Conditions {
        profile: Arc::default(),
        tick: TICK,
        goal: GoalKind::Light,
        guards: khepera::control::Guards::ALL,
    };
    let episode = Episode {
        conditions,
        trial: Trial { start: world.starts[0], world },
        specimen: specimen(0),
        faults: Vec::new(),
        random: Random::new(Stream::Emulator, 0),
    };
    let setup = crate::support::setup(ControllerFile::built_in("rcs"), Goal::Wander);
    let ((mut encoder, mut bytes), mut rig) =
        (LiveEncoder::new(&header(&setup)).unwrap(), episode.rig(Pilot::new(setup.clone())));
    let mut file = BufWriter::new(fs::File::create(desk.path(name)).unwrap());
    rig.pilot = Pilot::new(setup);
    for tick in 0..ticks {
        let input = rig.sense();
        encoder
            .write(&Entry::Tick(TickRecord {
                time: tick * TICK,
                input,
                decision: rig.act(&input),
                acknowledged: true,
                ..TickRecord::default()
            }))
            .unwrap();
        // As many ticks to a chunk as a run gives.
        if tick % 4 == 3 {
            encoder.seal_into(&mut bytes);
            file.write_all(bytes.drain(..).as_slice()).unwrap();
        }
    }
}

pub fn logs() {
    let desk = Desk::new();
    write_log(&desk, "tenth", 172_800);
    write_log(&desk, "day", 1_728_000);
    let megabytes = |name| desk.path(name).metadata().unwrap().len() as f64 / 1e6;
    for line in [
        "log info LOG",
        "log export LOG --out csv",
        "replay LOG",
        "log report LOG --out html",
        "log summary LOG --figures figures",
        "log events LOG",
        "replay LOG --controller cbmu",
        "log recover LOG --out LOG.mcap",
        "log info LOG.mcap",
    ] {
        let [(tenth, _), (day, peak)] = ["tenth", "day"].map(|log| timed(&desk, &line.replace("LOG", log)));
        println!("{line}: {day:.2} s and {peak:.0} MB for 24 hours; {:.1} times a tenth of that", day / tenth);
    }
    println!("log list of all four: {:.2} s", timed(&desk, "log list .").0);
    println!("the day's log is {:.0} MB and its report {:.2} MB", megabytes("day"), megabytes("html"));
}

pub fn commands() {
    let desk = Desk::new();
    for size in [1, 10] {
        desk.write(&format!("rules{size}"), exhaustive_rules(1638 * size, Matching::Ordered).to_toml());
        let boxes: String = (0..40 * size)
            .map(|at| {
                format!(
                    "{{ centre = [{}, {}], size = [50, 50], degrees = {} }},",
                    300 + at % 20 * 220,
                    300 + at / 20 * 220,
                    at * 7 % 90
                )
            })
            .collect();
        desk.write(&format!("world{size}"), format!("version = 1\nsize = [5000, 5000]\nlamp = {{ at = [850, 630] }}\nstart = [{{ at = [100, 100] }}]\nbox = [{boxes}]"));
        let robot = specimen(0);
        let row = |at: u32| {
            format!(
                "{},{},{:.0}\n",
                at % 8,
                at / 8 % 70,
                robot.response(at as usize % 8, (at / 8 % 70) as f32).min(1020.0)
            )
        };
        desk.write(
            &format!("samples{size}"),
            "sensor,distance_mm,reading\n".to_owned() + &(0..20_000 * size).map(row).collect::<String>(),
        );
    }
    let lines = [
        ("1,638 rules", "show rules#"),
        ("1,638 rules", "eval rules# --worlds convex --episodes 20"),
        ("40 boxes", "show world# --out page"),
        ("40 boxes", "eval rcs --worlds world#"),
        ("40 boxes", "train rcs --worlds world# --generations 2 --out trained"),
        ("40 boxes", "train cbmu --worlds world# --out trained"),
        ("100 episodes", "eval rcs --episodes #00"),
        ("100 episodes", "eval cbmu --episodes #00"),
        ("100 episodes", "eval rcs cbmu rcs-paper --worlds maze --episodes #00 --csv episodes --figures figures"),
        ("20,000 samples", "calibrate fit samples# --out profile#"),
        ("5 runs", "experiment rcs-vs-cs --runs %"),
    ];
    for (usual, line) in lines {
        let [(small, _), (large, peak)] = [1, 10]
            .map(|size| timed(&desk, &line.replace('#', &size.to_string()).replace('%', &(5 * size).to_string())));
        println!(
            "{line}: {small:.3} s for {usual}; {large:.3} s and {peak:.0} MB for ten times that; {:.1} times",
            large / small
        );
    }
}
