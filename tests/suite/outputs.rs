//! No command loses a file, learning or a measurement.

use crate::support::process::{Desk, eventually, text};
use crate::support::{FIXTURES, specimen};
use khepera::control::ControllerFile;
use khepera::files::{Kind, Output, load};
use khepera_calibration::Profile;
use rustix::process::Signal;
use std::fs;

fn desk_with_fixtures(names: &[&str]) -> Desk {
    let desk = Desk::new();
    names.iter().for_each(|name| desk.write(name, fs::read(format!("{FIXTURES}/v1/{name}")).unwrap()));
    let (robot, places) = (specimen(1), (0..8).flat_map(|sensor| (0..32).map(move |step| (sensor, step as f32 * 2.5))));
    let row = |(sensor, mm)| format!("{sensor},{mm},{:.0}\n", robot.response(sensor, mm).min(1020.0));
    desk.write("samples.csv", "sensor,distance_mm,reading\n".to_owned() + &places.map(row).collect::<String>());
    desk
}

#[test]
fn no_command_writes_over_a_file_of_another_kind() {
    let desk = desk_with_fixtures(&["run.mcap", "calibrated.toml", "cbmu-learned.toml", "world.toml", "config.toml"]);
    desk.write("notes.txt", "my thesis");
    std::os::unix::fs::symlink("run.mcap", desk.path("link")).unwrap();
    let files = [
        "run.mcap",
        "link",
        "calibrated.toml",
        "cbmu-learned.toml",
        "world.toml",
        "config.toml",
        "samples.csv",
        "notes.txt",
    ];
    let before = files.map(|name| desk.read(name));
    for (line, own_kind) in [
        ("eval rcs --episodes 1 --plot", ""),
        ("train rcs --generations 1 --out", "cbmu-learned.toml"),
        ("calibrate fit samples.csv --out", "calibrated.toml"),
        ("calibrate odometry --port tty --out", "calibrated.toml"),
        ("run --emulate --duration 1s --learn --save", "cbmu-learned.toml"),
        ("run --emulate --duration 1s --log", ""),
        ("log export run.mcap --out", ""),
        ("log report run.mcap --out", ""),
        ("log recover run.mcap --out", ""),
        ("emulate --link missing/tty --trace", ""),
    ] {
        for name in files.into_iter().filter(|&name| name != own_kind) {
            desk.refuses(&format!("{line} {name}"), &[name, "never overwritten"]);
        }
    }
    assert_eq!(files.map(|name| desk.read(name)), before);
    desk.refuses("run --emulate --learn --log x --save ./x", &["both a log and a controller"]);
    assert!(!desk.path("x").exists());
}

#[test]
fn each_command_can_write_over_its_own_earlier_output() {
    let desk = desk_with_fixtures(&["run.mcap"]);
    for line in [
        "log export run.mcap --out a",
        "log report run.mcap --out b",
        "manual --out c",
        "calibrate fit samples.csv --out d",
    ] {
        desk.ok(line);
        desk.ok(line);
    }
    for _ in 0..2 {
        let mut emulator = desk.start("emulate --link tty --trace trace");
        emulator.wait_for_line("an emulated");
        desk.ok("stop --port tty --baud 38400");
        emulator.signal(Signal::TERM);
        assert_eq!((emulator.wait().0, Kind::of(&desk.path("trace"))), (Some(0), Some(Kind::Trace)));
    }
}

#[test]
fn a_replaced_controller_is_kept_beside_the_new_one() {
    let desk = desk_with_fixtures(&["cbmu-learned.toml"]);
    let learned = desk.read("cbmu-learned.toml");
    let output = desk.output("train cbmu --clean-steps 10 --out cbmu-learned.toml");
    assert!(output.status.success() && text(&output.stderr).contains("kept in cbmu-learned.toml.old-1"));
    assert_eq!(desk.read("cbmu-learned.toml.old-1"), learned);
    assert_ne!(desk.read("cbmu-learned.toml"), learned);
}

#[test]
fn a_file_that_appears_during_the_work_is_left_alone() {
    let desk = Desk::new();
    let mut output = Output::claim(&desk.path("out"), Kind::Page).unwrap();
    desk.write("out", "someone else's");
    assert!(output.write("<!doctype html>").unwrap_err().to_string().contains("meanwhile"));
    assert_eq!(desk.read("out"), b"someone else's");
}

#[test]
fn a_calibration_keeps_the_parts_that_it_does_not_measure() {
    let desk = desk_with_fixtures(&["calibrated.toml"]);
    let profile = |name: &str| load::<Profile>(&desk.path(name)).unwrap();
    let measured = profile("calibrated.toml");
    assert_ne!(measured.odometry, Profile::default().odometry);
    desk.write("other.toml", Profile { max_speed: 7, ..Profile::default() }.to_toml());
    for start in ["khepera1", "other.toml"] {
        desk.refuses(
            &format!("calibrate fit samples.csv --out calibrated.toml --calibration {start}"),
            &["odometry was measured"],
        );
    }
    desk.ok("calibrate fit samples.csv --out calibrated.toml --calibration khepera2");
    assert_eq!(profile("calibrated.toml").odometry, measured.odometry);
    assert_ne!(profile("calibrated.toml").proximity, measured.proximity);
    assert_eq!(profile("calibrated.toml.old-1"), measured);
}

fn seconds_learned(saved: &[u8]) -> i64 {
    toml::from_slice::<toml::Table>(saved).unwrap()["cbmu"]["seconds"].as_integer().unwrap()
}

#[test]
fn learning_carries_on_and_is_never_traded_for_another_start() {
    let desk = desk_with_fixtures(&["cbmu-learned.toml"]);
    let mut seconds = seconds_learned(&desk.read("cbmu-learned.toml"));
    for start in ["--controller cbmu-blank", ""] {
        desk.ok(&format!("run --emulate --desk plain --learn --save cbmu-learned.toml --duration 1500ms {start}"));
        let before = std::mem::replace(&mut seconds, seconds_learned(&desk.read("cbmu-learned.toml")));
        assert!(seconds > before, "{seconds} after {before}");
    }
    desk.refuses(
        "run --emulate --learn --save cbmu-learned.toml --controller rcs-random",
        &["would lose", "leave out --controller"],
    );
}

#[test]
fn copies_the_save_file_before_learning_unless_it_is_an_unedited_checkpoint() {
    for name in ["rcs", "cbmu"] {
        let desk = Desk::new();
        let learn =
            |options: &str| desk.ok(&format!("run --emulate --learn --save mine.toml --duration 200ms {options}"));
        let trained = ControllerFile::built_in(name).to_toml();
        desk.write("mine.toml", &trained);
        learn(if name == "rcs" { "--controller mine.toml" } else { "" });
        assert!(desk.text("mine.toml.old-1") == trained && desk.text("mine.toml") != trained);

        learn("");
        assert!(!desk.path("mine.toml.old-2").exists());

        let edited = desk.text("mine.toml") + "# A comment.\n";
        desk.write("mine.toml", &edited);
        learn("");
        assert!(desk.text("mine.toml.old-2") == edited);
    }
}

#[test]
fn saved_learning_with_a_slip_in_it_is_refused_by_its_line() {
    let desk = desk_with_fixtures(&["cbmu-learned.toml"]);
    desk.write("mine.toml", text(&desk.read("cbmu-learned.toml")).replace("\"shared\"", "\"shared"));
    desk.refuses("run --emulate --learn --controller cbmu-blank --save mine.toml", &["mine.toml, line 7"]);
}

#[test]
fn a_service_restarts_with_its_log_key_and_its_learning() {
    let desk = Desk::new();
    desk.write(
        "lab.toml",
        "version = 1\nemulate = true\ndesk = \"plain\"\nlog = \"lab.mcap\"\nlearn = true\ncontroller = \"cbmu-blank\"\n",
    );
    let [first, second] = [(); 2].map(|()| {
        let service = desk.start("run --config lab.toml --service lab");
        assert_eq!(desk.status_when(|_| true)["hold"], "starting");
        eventually("a resume", || desk.output("resume").status.success().then_some(()));
        let began = desk.json("status --json")["ticks"].as_u64().unwrap();
        let status = desk.status_when(|status| status["ticks"].as_u64() > Some(began + 25));
        service.signal(Signal::TERM);
        assert_eq!(service.wait().0, Some(0));
        let log = status["log"]["path"].as_str().unwrap().to_owned();
        (log, seconds_learned(&desk.read(status["save"]["path"].as_str().unwrap())))
    });
    assert!(first.0 != second.0 && second.1 > first.1, "{first:?} {second:?}");
    desk.ok(&format!("log summary {} {}", first.0, second.0));
}

#[test]
fn a_service_says_whether_its_options_or_a_deploy_choose_its_controller() {
    let desk = Desk::new();
    fs::create_dir_all(desk.path("khepera/deployed")).unwrap();
    fs::copy(format!("{FIXTURES}/v1/deployed.toml"), desk.path("khepera/deployed/lab.toml")).unwrap();
    let start = |options: &str, then: &[&str]| {
        let service = desk.start(&format!("run --emulate --no-log --service lab {options}"));
        desk.status_when(|_| true);
        then.iter().for_each(|line| eventually(line, || desk.output(line).status.success().then_some(())));
        let status = desk.json("status --json");
        service.signal(Signal::TERM);
        (status["controller"]["name"].as_str().unwrap().to_owned(), status["learning"] == true, service.wait().1)
    };
    for (options, then, controller, learning, words) in [
        ("--controller rcs-paper", &[][..], "cbmu-hand", false, "overrides `controller`"),
        ("--controller cbmu", &[], "cbmu", false, "replaces what was deployed"),
        ("--controller cbmu", &["deploy --rollback"], "cbmu-hand", false, "running cbmu "),
        ("", &[], "cbmu-hand", false, "running cbmu-hand"),
        ("--learn", &[], "rcs", true, "replaces what was deployed"),
        ("--learn", &["deploy cbmu --force"], "cbmu", false, "carrying on"),
        ("--learn", &[], "cbmu", false, "overrides `learn`"),
    ] {
        let (running, learns, said) = start(options, then);
        assert!((running.as_str(), learns) == (controller, learning) && said.contains(words), "{options}: {said}");
    }
}

#[test]
fn a_failing_save_shows_in_status_and_the_learning_goes_elsewhere() {
    let desk = Desk::new();
    fs::create_dir(desk.path("stick")).unwrap();
    let daemon = desk.start("run --emulate --learn --controller rcs-random --save stick/mine.toml");
    desk.status_when(|status| status["ticks"].as_u64() > Some(0) && status["save"]["error"].is_null());
    fs::remove_dir_all(desk.path("stick")).unwrap();
    // A deploy saves at once.
    desk.ok("deploy cbmu --force");
    assert!(desk.ok("status").contains("FAILING"));
    let rescued = desk.json("status --json")["save"]["rescued"].as_str().unwrap().to_owned();
    daemon.signal(Signal::TERM);
    let (code, said) = daemon.wait();
    assert!(code == Some(1) && said.contains(&rescued), "{said}");
    assert_eq!(load::<ControllerFile>(rescued.as_ref()).unwrap().name, "rcs-random");
}
