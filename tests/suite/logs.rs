use crate::support::mock::{drive, header, plan};
use crate::support::process::{Desk, eventually};
use crate::support::{blank_tick, built_in_world, emulator, log_entries as entries, setup, specimen, wiring};
use khepera::control::{ControllerFile, Decision, Goal, Restraint, Setup, Stage, Versions};
use khepera::daemon::{Plan, Request};
use khepera::record::{Digest, Encoder, Ending, Entry, Header, LogFile, LogReader, Recording, Space, replay};
use std::sync::atomic::{AtomicU64, Ordering};
use std::{fs, path::Path};

/// A run with faults, a reboot, a stop, a driver and a new goal. Gives the ticks that were not at rest.
fn eventful_run(path: &Path, setup: Setup, seconds: f32) -> u64 {
    let robot = emulator(
        built_in_world("three-box"),
        specimen(0),
        wiring(&["lost=0.02", "digit=0.02", "late=0.01", "reboot=4s", "unplug=9s:1s"]),
    );
    let summary = drive(robot, Plan { auto_resume: true, stay: true, ..plan(setup) }, Some(path), async |live| {
        let requests = [
            Request::STOP,
            Request::Resume,
            Request::Drive { left: 3, right: -3 },
            Request::goal(Goal::Light),
            Request::Resume,
        ];
        for (step, request) in requests.into_iter().enumerate() {
            live.at(1.0 + 0.4 * step as f32).await;
            let _ = live.tell(request).await;
        }
        live.at(seconds).await;
    });
    summary.ticks - Digest::of(path).unwrap().ticks_at_rest
}

#[test]
fn replay_is_exact_for_every_kind_of_controller() {
    let desk = Desk::new();
    for (name, learn) in [
        ("rcs", false),
        ("rcs-paper", false),
        ("rcs-random", true),
        ("rcs", true),
        ("cbmu", false),
        ("cbmu-blank", true),
    ] {
        let ticks = eventful_run(
            &desk.path("log"),
            Setup { learn, ..setup(ControllerFile::built_in(name), Goal::Wander) },
            50.0,
        );
        let replayed = replay(LogReader::open(&desk.path("log")).unwrap(), None);
        assert_eq!((replayed.ticks, replayed.differing, replayed.ending), (ticks, 0, Ending::Finished), "{name}");
    }
    assert!(desk.ok("replay log --controller rcs").contains("would have acted differently"));
}

#[test]
fn replay_names_the_tick_and_the_stage_that_differ_and_skips_only_stages_of_other_versions() {
    let desk = Desk::new();
    eventful_run(&desk.path("log"), setup(ControllerFile::built_in("rcs"), Goal::Light), 4.0);
    let forge = |versions: Versions, change: fn(&mut Decision)| {
        let reader = LogReader::open(&desk.path("log")).unwrap();
        let header = Header { stages: versions, ..reader.header.clone() };
        let mut encoder = Encoder::new(fs::File::create(desk.path("forged")).unwrap(), &header, 0).unwrap();
        for mut entry in reader {
            if let Entry::Tick(tick) = &mut entry
                && tick.input.tick == 12
            {
                change(&mut tick.decision);
            }
            encoder.write(&entry).unwrap();
        }
        encoder.finish().unwrap();
    };
    let changes: [fn(&mut Decision); 4] = [
        |decision| decision.estimate.odometry.doubt.0 += 1.0,
        |decision| decision.guidance.target.as_mut().unwrap().doubt.0 += 1.0,
        |decision| decision.choice.codified += 1,
        |decision| decision.verdict.restraint = Restraint::Wound,
    ];
    for (stage, change) in Stage::ALL.into_iter().zip(changes) {
        forge(Versions::CURRENT, change);
        desk.refuses("replay forged", &[&format!("tick 12 differs in the {}", stage.name())]);
    }
    let mut other = Versions::CURRENT;
    other.0[Stage::Policy as usize] += 1;
    forge(other, changes[2]);
    let said = desk.ok("replay forged");
    assert!(said.contains("another version's stages") && said.contains(": policy)") && said.contains("replay exactly"));
    forge(other, changes[3]);
    desk.refuses("replay forged", &["differs in the shield"]);
}

#[test]
fn a_wanderers_log_has_no_goal() {
    let desk = Desk::new();
    drive(
        emulator(built_in_world("three-box"), specimen(0), wiring(&[])),
        plan(setup(ControllerFile::built_in("rcs"), Goal::Wander)),
        Some(&desk.path("log")),
        async |live| {
            assert!(live.at(10.0).await.path_mm > 100.0);
        },
    );
    let (entries, _) = entries(&desk.path("log"));
    assert!(
        entries.len() > 190
            && !entries
                .iter()
                .any(|entry| matches!(entry, Entry::Tick(tick) if tick.decision.guidance.target.is_some()))
    );
}

#[test]
fn a_stalled_disk_loses_entries_that_are_counted_and_marked() {
    let (desk, (mut from, to)) = (Desk::new(), std::io::pipe().unwrap());
    let setup = setup(ControllerFile::built_in("rcs"), Goal::Light);
    let (mut recorder, recording) =
        Recording::start(LogFile::new(std::os::fd::OwnedFd::from(to).into()), header(&setup)).unwrap();
    (0..100_000).for_each(|_| recorder.record(Entry::Tick(blank_tick())));
    assert_eq!(recording.health.error().as_deref(), Some("the disk has stalled"));
    let (lost, mut copy) = (recording.health.lost(), fs::File::create(desk.path("log")).unwrap());
    let draining = std::thread::spawn(move || std::io::copy(&mut from, &mut copy));
    recording.finish().unwrap();
    draining.join().unwrap().unwrap();
    assert!(lost > 90_000);
    assert_eq!(desk.json("log info log --json")["ticks"], 100_000 - lost);
    assert!(desk.ok("replay log").contains("up to a gap"));
}

#[test]
fn logging_pauses_before_the_disk_is_full_and_goes_on_when_there_is_room() {
    static FREE: AtomicU64 = AtomicU64::new(100_000_000);
    let desk = Desk::new();
    let mut file = LogFile::new(fs::File::create(desk.path("log")).unwrap());
    file.space = |_| Some(Space { free: FREE.load(Ordering::Relaxed), total: 1 << 40 });
    let (mut recorder, recording) =
        Recording::start(file, header(&setup(crate::support::always("000001"), Goal::Light))).unwrap();
    let mut record = || (0..4).for_each(|_| recorder.record(Entry::Tick(blank_tick())));
    let health = recording.health.clone();
    eventually("a complaint", || {
        record();
        health.error().filter(|error| error.contains("nearly full"))
    });
    assert_eq!(desk.read("log").len(), 0);
    FREE.store(200_000_000, Ordering::Relaxed);
    eventually("the log's return", || health.error().is_none().then_some(()));
    recording.finish().unwrap();
    assert!(desk.json("log info log --json")["ticks"].as_u64() >= Some(4));
}

#[test]
fn a_killed_runs_log_is_a_valid_mcap_file_that_says_it_is_cut() {
    let desk = Desk::new();
    let daemon = desk.start("run --emulate --goal none --auto-resume --log log");
    let ticks = || {
        serde_json::from_slice::<serde_json::Value>(&desk.output("log info log --json").stdout).ok()?["ticks"].as_u64()
    };
    eventually("logged ticks", || ticks().filter(|&ticks| ticks > 10));
    drop(daemon);
    let bytes = desk.read("log");
    let messages = mcap::MessageStream::new(&bytes).unwrap().map(Result::unwrap);
    assert_eq!(Some(messages.filter(|message| message.channel.topic == "/khepera/tick").count() as u64), ticks());
    assert_eq!(desk.json("log info log --json")["cut"], true);
}

#[test]
fn a_full_disk_does_not_stop_the_run() {
    let desk = Desk::new();
    let _daemon = desk.start("run --emulate --goal none --auto-resume --log /dev/full");
    let status = desk.status_when(|status| status["log"]["lost"].as_u64() > Some(0));
    assert!(status["log"]["error"].as_str().unwrap().contains("No space"));
}

#[test]
fn the_commands_read_a_cut_log_say_so_and_keep_users_text_as_text() {
    let desk = Desk::new();
    let hostile = ControllerFile { name: "<script>alert(1)</script>".into(), ..ControllerFile::built_in("rcs") };
    let ticks = eventful_run(&desk.path("whole"), setup(hostile, Goal::Light), 8.0);
    desk.ok("log recover whole --out indexed");
    let bytes = desk.read("indexed");
    desk.write("cut", &bytes[..bytes.len() / 2]);
    for line in [
        "log info cut",
        "log export cut --out cut.csv",
        "log report cut --out cut.html",
        "log recover cut --out mended",
        "log summary cut whole",
        "replay cut",
    ] {
        let output = desk.output(line);
        assert!(output.status.success() && crate::support::process::text(&output.stderr).contains("is cut"), "{line}");
    }
    assert_eq!(entries(&desk.path("mended")), (entries(&desk.path("cut")).0, Ending::Finished));
    let page = fs::read_to_string(desk.path("cut.html")).unwrap();
    assert!(page.contains("alert(1)") && !page.contains("<script"));
    desk.refuses("log export cut --out whole", &["never overwritten"]);
    desk.refuses("log info cut.csv", &["not a readable khepera log"]);
    desk.ok("log export whole --out whole.csv");
    assert_eq!(
        csv::Reader::from_path(desk.path("whole.csv")).unwrap().records().map(Result::unwrap).count() as u64,
        ticks
    );
}
