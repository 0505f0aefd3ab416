use crate::support::process::Desk;
use crate::support::{emulator, open_floor, specimen, wiring, world};
use khepera::sim::Wiring;
use khepera_protocol::WheelSpeeds;

const ONE_BOX: &str = "size = [500, 500]\nlamp = { at = [400, 250] }\nstart = [{ at = [100, 250] }]\nbox = [{ centre = [230, 280], size = [60, 60] }]";

/// Set KHEPERA_PORT to run this on a real robot, with half a metre of free floor ahead of it, and
/// KHEPERA_BAUD if its rate is not 38400.
#[test]
fn drives_to_a_point() {
    let desk = Desk::new();
    let (port, _emulator) = match std::env::var("KHEPERA_PORT") {
        Ok(port) => (format!("{port} --baud {}", std::env::var("KHEPERA_BAUD").unwrap_or("38400".into())), None),
        Err(_) => {
            desk.write("world.toml", format!("version = 1\n{ONE_BOX}"));
            let emulator = desk.start("emulate --link tty --world world.toml");
            crate::support::process::eventually("the link", || desk.path("tty").exists().then_some(()));
            ("tty".into(), Some(emulator))
        }
    };
    let summary = desk.json(&format!("run --port {port} --goal 280,-20 --duration 60s --auto-resume --json"));
    assert_eq!((&summary["outcome"], &summary["stop_confirmed"]), (&"goal reached".into(), &true.into()));
    assert!(desk.ok(&format!("replay {}", summary["log"].as_str().unwrap())).contains("replay exactly"));
}

#[test]
fn probe_finds_9600_baud_without_moving_and_the_lamp_is_reached_at_it() {
    let (desk, robot) =
        (Desk::new(), emulator(world(ONE_BOX), specimen(2), Wiring { baud: 9600.try_into().unwrap(), ..wiring(&[]) }));
    robot.lock().take_journal();
    let _server = desk.plug(&robot);
    let probe = desk.json("probe --port tty --json");
    assert_eq!((&probe["baud"], &probe["suggested_profile"]), (&9600.into(), &"khepera2".into()));
    assert!(robot.lock().take_journal().iter().all(|exchange| exchange.wheels == WheelSpeeds::ZERO));
    assert!(desk.ok("run --port tty --baud 9600 --duration 60s --auto-resume").starts_with("goal reached"));
    assert!(robot.lock().simulator().position().distance([400.0, 250.0].into()) < 100.0);
}

#[test]
fn mistakes_are_named_with_their_cure_before_anything_moves() {
    let (desk, robot) = (Desk::new(), emulator(open_floor(""), specimen(0), wiring(&[])));
    robot.lock().take_journal();
    let _server = desk.plug(&robot);
    desk.write("rules.toml", crate::support::rule_file("ordered", "\n{ if = \"01\", then = \"000000\" }"));
    desk.write("profile.toml", khepera_calibration::Profile::BUILT_IN[0].1.replace("block_mm = 6", "block_mm = 12"));
    desk.write("old.mcap", "precious");
    desk.refuses("run", &["--port", "--emulate"]);
    desk.refuses("run --port nowhere", &["no port", "ModemManager"]);
    desk.refuses("run --port rules.toml", &["not a serial port"]);
    desk.refuses("run --port tty --baud 1200", &["use 9600"]);
    desk.refuses("run --port tty --goal 100", &["X,Y in mm"]);
    desk.refuses("run --port tty --controller rules.toml", &["rules.toml, line 7", "2 symbols; give 20"]);
    desk.refuses("run --port tty --controller rcz", &["one of rcs, rcs-hand"]);
    desk.refuses(
        "run --port tty --calibration profile.toml",
        &["profile.toml, line 20", "rcs_edges_mm", "above block_mm"],
    );
    desk.refuses("run --port tty --log old.mcap", &["never overwritten"]);
    desk.refuses("run --port tty --save learned.toml", &["--learn"]);
    desk.refuses("status", &["no daemon"]);
    assert!(robot.lock().take_journal().is_empty());
    desk.refuses("run --port tty --tick 20ms", &["cannot fit", "bytes at 38400 baud", "use --tick"]);
    desk.refuses("run --port tty --baud 19200", &["does not answer", "mode selector"]);
    assert!(robot.lock().take_journal().iter().all(|exchange| exchange.wheels == WheelSpeeds::ZERO));
}

#[test]
fn flags_override_the_config_and_daemons_run_side_by_side() {
    let desk = Desk::new();
    desk.write(
        "robot.toml",
        "version = 1\nport = \"nowhere\"\ngoal = \"none\"\ntick = \"100ms\"\ncontroller = \"cbmu\"\n",
    );
    let _first = desk.start("run --config robot.toml --emulate --tick 80ms --socket first.sock");
    let status = desk.status_when(|status| status["ticks"].as_u64() > Some(0));
    assert_eq!(
        (&status["tick_ms"], &status["goal"], &status["controller"]["name"]),
        (&80.0.into(), &"none".into(), &"cbmu".into())
    );
    desk.ok("goal -900,900");
    let _second = desk.start("run --emulate --goal none");
    crate::support::process::eventually("two daemons", || (!desk.output("status").status.success()).then_some(()));
    desk.refuses("resume", &["2 daemons", "first.sock"]);
    assert_eq!(desk.ok("stop").matches("held").count(), 2);
}

#[test]
fn training_gives_the_same_file_on_any_number_of_threads() {
    let desk = Desk::new();
    let [one, three] = ["1", "3"].map(|threads| {
        assert!(
            desk.command("train rcs --out out.toml --seed 5 --generations 1")
                .env("RAYON_NUM_THREADS", threads)
                .status()
                .unwrap()
                .success()
        );
        std::fs::read_to_string(desk.path("out.toml")).unwrap()
    });
    assert!(one == three && one.contains("name = \"out\""), "{one}\n{three}");
    let score = &desk.json("eval out.toml --worlds convex --episodes 20 --plot plot.html --json")[0];
    for key in ["episodes", "goal_rate", "contacts_per_episode", "bumper_trips_per_episode", "path_ratio_median"] {
        assert!(score[key].is_number(), "{key}");
    }
    let share = |flags, key: &str| {
        desk.json(&format!("eval rcs-paper --worlds u-trap --episodes 10 --json {flags}"))[0][key].as_f64()
    };
    assert!(["flips_per_second", "shield_share", "escape_share"].iter().all(|key| share("", key) > Some(0.0)));
    assert_eq!(["shield_share", "escape_share"].map(|key| share("--no-bumper", key)), [Some(0.0); 2]);
    assert_eq!(std::fs::read_to_string(desk.path("plot.html")).unwrap().matches("<svg").count(), 2 + 4);
}

#[test]
fn text_from_files_cannot_command_the_terminal() {
    let (desk, codes) = (Desk::new(), r"\u001b]0;title\u0007\u009b2J\r");
    let profile = khepera_calibration::Profile::BUILT_IN[0].1;
    desk.write("robot.toml", profile.replace("\"khepera2\"", &format!("\"{codes}\"")));
    desk.write(
        "rules.toml",
        format!("trained = \"{codes}\"\n{}", crate::support::always("000001").to_toml().replace("trained", "#")),
    );
    desk.write("key.toml", format!("\"{codes}\" = 1"));
    desk.write("samples.csv", "sensor,distance_mm,reading\n\u{1b}]0;title\u{7},1,1\n");
    for line in [
        "run --emulate --calibration robot.toml --duration 100ms --log log",
        "log info log",
        "log info log --json",
        "show rules.toml",
        "show rules.toml --toml",
        "show key.toml",
        "run --config key.toml",
        "calibrate fit samples.csv --out out.toml",
    ] {
        let output = desk.output(line);
        let said = crate::support::process::text(&[output.stdout, output.stderr].concat());
        assert!(
            said.contains("]0;title") && !said.contains(|symbol: char| symbol.is_control() && symbol != '\n'),
            "{line}: {said:?}"
        );
    }
    assert_eq!(desk.json("log info log --json")["profile"], "\u{1b}]0;title\u{7}\u{9b}2J\r, nominal");
}
