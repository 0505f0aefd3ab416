//! What users stored with a released version opens whole.

use crate::support::FIXTURES;
use crate::support::process::Desk;
use rustix::process::Signal;
use serde_json::Value;
use std::{collections::BTreeMap, fs, path::Path};

pub fn rows(path: impl AsRef<Path>) -> Vec<BTreeMap<String, String>> {
    csv::Reader::from_path(path).unwrap().deserialize().map(Result::unwrap).collect()
}

fn read_json(path: &str) -> Value {
    serde_json::from_slice(&fs::read(format!("{FIXTURES}/{path}")).unwrap()).unwrap()
}

/// Compares a log, and its recovered copy, with what its own release read. Returns the output of `replay`.
fn assert_log_is_unchanged(version: &str, name: &str) -> String {
    let desk = Desk::new();
    let log = format!("{FIXTURES}/{version}/{name}.mcap");
    let expected_info = read_json(&format!("{version}/read/{name}.json"));
    let info = desk.json(&format!("log info {log} --json"));
    for (key, expected) in expected_info.as_object().unwrap() {
        assert_eq!(&info[key], expected, "{key} of {name}");
    }

    desk.ok(&format!("log recover {log} --out copy"));
    let expected_rows = rows(format!("{FIXTURES}/{version}/read/{name}.csv"));
    let [original_replay, copy_replay] = [&log, "copy"].map(|log| {
        desk.ok(&format!("log export {log} --out now.csv"));
        let exported_rows = rows(desk.path("now.csv"));
        assert_eq!(exported_rows.len(), expected_rows.len());
        for (expected_row, row) in expected_rows.iter().zip(&exported_rows) {
            expected_row.iter().for_each(|(column, cell)| assert_eq!(&row[column], cell, "{column} of {name}"));
        }
        desk.ok(&format!("log report {log} --out page.html"));
        desk.ok(&format!("replay {log} --controller rcs"));
        desk.ok(&format!("replay {log}"))
    });
    assert_eq!(original_replay, copy_replay);
    assert!(original_replay.contains(&format!(" {} ticks", expected_info["ticks"])), "{original_replay}");
    original_replay
}

#[test]
fn version_1_logs_give_what_their_own_release_read() {
    for name in ["run", "cbmu", "rcs-learning", "cbmu-learning", "faults", "deploys", "killed"] {
        assert!(assert_log_is_unchanged("v1", name).starts_with("another version's stages"));
    }
}

#[test]
fn version_2_logs_give_what_their_own_release_read() {
    let names =
        ["run", "khepera4", "e-puck", "rcs-learning", "cbmu-learning", "faults", "deploys", "program", "killed"];
    for name in names {
        assert_log_is_unchanged("v2", name);
        let events = Desk::new().json(&format!("log events {FIXTURES}/v2/{name}.mcap --json"));
        assert_eq!(events, read_json(&format!("v2/read/{name}.events.json")), "{name}");
    }
}

#[test]
fn released_controllers_profiles_worlds_and_configs_run() {
    let desk = Desk::new();
    for (version, controller, profile) in [
        ("v1", "rcs", "profile"),
        ("v1", "cbmu", "profile"),
        ("v1", "rcs-learned", "calibrated"),
        ("v1", "cbmu-learned", "calibrated"),
        ("v2", "rcs", "khepera4"),
        ("v2", "cbmu", "khepera4"),
        ("v2", "rcs-learned", "e-puck"),
        ("v2", "cbmu-learned", "e-puck"),
        ("v2", "wanderer", "e-puck"),
    ] {
        let directory = format!("{FIXTURES}/{version}");
        desk.ok(&format!(
            "eval {directory}/{controller}.toml --calibration {directory}/{profile}.toml --worlds {directory}/world.toml --episodes 1"
        ));
    }
    for version in ["v1", "v2"] {
        desk.ok(&format!("run --config {FIXTURES}/{version}/config.toml --duration 100ms"));
    }
    desk.ok(&format!("train rcs --fitness {FIXTURES}/v2/fitness.toml --generations 1 --out trained.toml"));
}

#[test]
fn a_version_2_deployed_file_keeps_both_controllers_and_their_hashes() {
    let desk = Desk::new();
    fs::create_dir_all(desk.path("khepera/deployed")).unwrap();
    fs::copy(format!("{FIXTURES}/v2/deployed.toml"), desk.path("khepera/deployed/lab.toml")).unwrap();
    let service = desk.start(&format!("run --service lab --no-log --config {FIXTURES}/v2/config.toml"));
    assert_eq!(desk.status_when(|status| status["state"] == "held")["controller"]["hash"], "2f42c2db6f76");
    assert!(desk.ok("deploy --rollback").starts_with("running rcs ce1f001b0230"));
    service.signal(Signal::TERM);
    assert_eq!(service.wait().0, Some(0));
}
