//! From several controllers to one table: trials, `log summary` and `eval A B`.

use crate::released::rows;
use crate::support::mock::{drive, plan};
use crate::support::process::{Desk, forward_robot, until_moving};
use crate::support::{always, emulator, open_floor, setup, specimen, wiring};
use glam::vec2;
use khepera::control::{ControllerFile, Goal};
use khepera::daemon::{Plan, Summary};
use std::time::Duration;

fn trial(desk: &Desk, log: &str, controller: ControllerFile, seconds: u64) -> Summary {
    let plan =
        Plan { duration: Some(Duration::from_secs(seconds)), ..plan(setup(controller, Goal::Point(vec2(300.0, 0.0)))) };
    drive(emulator(open_floor(""), specimen(0), wiring(&[])), plan, Some(&desk.path(log)), async |live| {
        drop(live.at(10.0).await)
    })
}

#[test]
fn a_summary_groups_by_controller_and_keeps_failures_out_of_the_means() {
    let (desk, cbmu) = (Desk::new(), ControllerFile::built_in("cbmu"));
    let formula = ControllerFile { name: "=1+1".into(), ..always("00 01 01") };
    let arrived = trial(&desk, "a", cbmu.clone(), 9);
    trial(&desk, "b", formula, 9);
    trial(&desk, "c", cbmu, 1);
    let groups = desk.json("log summary a b c ./a --json --csv table.csv --figures figures");
    let cbmu = &groups[0];
    assert_eq!((&cbmu["trials"], &cbmu["reached"], &cbmu["failures"]["time-out"]), (&2.into(), &1.into(), &1.into()));
    assert_eq!(cbmu["distance_mm"]["mean"].as_f64().unwrap() as f32, arrived.path_mm);
    assert!(
        (cbmu["seconds"]["mean"].as_f64().unwrap() - arrived.seconds).abs() < 1e-9
            && cbmu["seconds"]["interval"].is_null()
    );

    let table: Vec<_> =
        rows(desk.path("table.csv")).iter().map(|row| format!("{} {}", row["controller"], row["ending"])).collect();
    assert_eq!(table, ["cbmu arrived", "cbmu time-out", "'=1+1 arrived"]);
    let paths = desk.text("figures/paths.svg");
    assert!(["cbmu, failed", "=1+1", "khepera log summary a b c"].iter().all(|words| paths.contains(words)));
    assert!(!desk.ok("log summary . --csv table.csv").contains("ollision"));
}

#[test]
fn emulated_trials_start_afresh_end_at_a_hold_and_can_be_found_again() {
    let desk = Desk::new();
    desk.refuses("log info latest", &["no log yet"]);
    desk.write("run-2.mcap", "taken");
    desk.refuses("run --emulate --trials 2 --log run.mcap", &["run-2.mcap exists"]);
    desk.refuses("run --emulate --trials 2 --learn", &["--learn"]);
    desk.refuses("run --emulate --trials 2 --log .", &["numbered for each trial"]);
    let held = desk.output("run --emulate --trials 2 --fault stall=0s:900s --goal 300,0 --log held.mcap --json");
    let closings: Vec<serde_json::Value> = serde_json::from_slice(&held.stdout).unwrap();
    assert!(
        held.status.code() == Some(3)
            && closings.len() == 2
            && closings.iter().all(|closing| closing["outcome"] == "given up")
    );

    assert!(desk.ok("run --emulate --trials 2 --goal 70,0 --auto-resume --note second").contains("2 reached a goal"));
    let runs = desk.json("log list --json");
    assert_eq!(runs.as_array().unwrap().iter().map(|run| run["trial"].to_string()).collect::<String>(), "1212");
    let latest = desk.json("log info latest --json");
    assert_eq!((&latest["note"], &latest["seed"], &latest["cause"]), (&"second".into(), &1.into(), &"arrived".into()));
    assert_eq!(desk.json("log events latest --json").as_array().unwrap().last().unwrap()["kind"], "end");
    assert!(desk.ok("replay latest").contains("replay exactly"));
}

#[test]
fn a_trial_on_a_port_waits_to_be_set_down_and_a_stop_ends_the_series() {
    let (desk, robot, _server) = forward_robot();
    let series = desk.start(
        "run --port tty --controller forward.toml --goal 9000,0 --trials 3 --duration 4s --no-log --auto-resume",
    );
    desk.status_when(|status| status["hold"] == "set-down");
    desk.ok("stop");
    assert_eq!(robot.lock().simulator().path().0, 0.0);
    desk.ok("resume");
    until_moving(&robot, true);
    desk.ok("stop");
    let (code, said) = series.wait();
    assert!(code == Some(0) && said.contains("1 of 3 trials ran"), "{said}");
}

#[test]
fn eval_pairs_the_same_episodes_and_says_why_each_ended() {
    let (desk, flags) = (Desk::new(), "--worlds maze --episodes 30 --seed 1 --goal point --time-limit 25s --json");
    let both = desk.json(&format!("eval rcs rcs-paper {flags} --csv rows.csv --plot page.html"));
    assert_eq!(both["controllers"][1]["scores"], desk.json(&format!("eval rcs-paper {flags}")));

    let rows = rows(desk.path("rows.csv"));
    let (first, second) = rows.split_at(30);
    let reached = |row: &std::collections::BTreeMap<String, String>| row["ending"] == "reached";
    let shared = first.iter().zip(second).filter(|(a, b)| reached(a) && reached(b));
    let lags: Vec<f64> =
        shared.map(|(a, b)| b["seconds"].parse::<f64>().unwrap() - a["seconds"].parse::<f64>().unwrap()).collect();
    let seconds = &both["differences"][0]["seconds"];
    assert!((seconds["mean"].as_f64().unwrap() - lags.iter().sum::<f64>() / lags.len() as f64).abs() < 1e-3);
    assert!(seconds["count"] == lags.len() && seconds["interval"][0].as_f64() > Some(0.0));

    let page = desk.text("page.html");
    let failures: Vec<_> = first.iter().filter(|row| row["ending"] == "time-out").collect();
    assert!(failures.len() > 4);
    assert!(failures.iter().all(|row| page.contains(&format!("rcs, episode {}: ran out of time", row["episode"]))));
}
