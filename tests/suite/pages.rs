//! What pages and figures say, and what they must not.

use crate::support::mock::{drive, plan};
use crate::support::process::Desk;
use crate::support::{always, emulator, log_entries, open_floor, setup, specimen, wiring};
use khepera::control::Goal;
use khepera::daemon::{Plan, Summary};
use khepera::record::{Digest, Entry, EventKind};
use std::time::Duration;

/// A robot that drives in circles, and its report.
fn reported(desk: &Desk, faults: &[&str], seconds: f32) -> (Summary, String) {
    let plan = Plan { auto_resume: true, ..plan(setup(always("00 00 01"), Goal::Wander)) };
    let robot = emulator(open_floor(""), specimen(0), wiring(faults));
    let summary = drive(robot, plan, Some(&desk.path("log")), async |live| drop(live.at(seconds).await));
    desk.ok("log report log --out page.html");
    (summary, desk.text("page.html"))
}

#[test]
fn a_poor_line_crowds_out_no_hold_and_the_figures_are_the_closing_lines() {
    let desk = Desk::new();
    let (summary, page) = reported(&desk, &["lost=0.25", "silence=5s:2s", "unplug=30s:60s"], 36.0);
    let digest = Digest::of(&desk.path("log")).unwrap();
    assert_eq!((digest.seconds, digest.distance_mm as f32), (summary.seconds, summary.path_mm));
    assert!(digest.events["fault"] > 500 && page.matches("<tr>").count() < 60);
    let (top, rest) = page.split_once("<svg").unwrap();
    assert!(top.contains("unplugged: the port closed") && top.contains("khepera log report log"));
    assert!(
        ["<td>reconnecting: the port closed", "<td>held: the robot", "<td>end</td>", "\nhold\n"]
            .iter()
            .all(|words| rest.contains(words))
    );
    assert_eq!(desk.ok("log events log").lines().count() as u64, digest.events.values().sum::<u64>());
}

#[test]
fn a_silence_is_a_gap_in_which_the_robot_is_not_called_stopped() {
    let (_, page) = reported(&Desk::new(), &["silence=3s:2s"], 8.0);
    let (_, row) = page.split_once("<td>stop not acknowledged</td><td>").unwrap();
    let degrees: f32 = row.split("</td>").nth(1).unwrap().trim_start_matches("<td>").parse().unwrap();
    // The wheels differ by 40 mm/s, 53 mm apart.
    assert!((degrees - 2.0 * (40.0f32 / 53.0).to_degrees()).abs() < 10.0, "{degrees}");
    assert!(page.contains("\nno readings\n") && !page.contains("at zero"));
    assert!(!reported(&Desk::new(), &[], 8.0).1.contains("no readings"));
}

#[test]
fn a_freeze_is_dated_at_its_start() {
    let (desk, robot) = (Desk::new(), emulator(open_floor(""), specimen(0), wiring(&[])));
    drive(robot, plan(setup(always("00 01 01"), Goal::Wander)), Some(&desk.path("log")), async |live| {
        live.at(2.0).await;
        tokio::time::advance(Duration::from_secs(3)).await;
        assert_eq!(live.at(6.0).await.hold, Some("freeze"));
    });
    let dates: Vec<f32> = (log_entries(&desk.path("log")).0.iter())
        .filter(
            |entry| matches!(entry, Entry::Event(event) if matches!(event.kind, EventKind::Freeze | EventKind::State)),
        )
        .map(|entry| entry.time().as_secs_f32())
        .collect();
    assert!(dates.len() == 2 && dates.iter().all(|date| (1.5..2.1).contains(date)), "{dates:?}");
}

#[test]
fn figures_are_files_of_their_own_and_replace_only_their_own_kind() {
    let desk = Desk::new();
    desk.refuses("show three-box --out a.svg", &["no picture", "--figures"]);
    assert!(desk.ok("show three-box --out page.html --figures here").contains("350,-300"));
    assert!(desk.text("page.html").contains("download=\"world.svg\" href=\"data:image/svg+xml"));
    assert!(desk.ok("show khepera1 --figures here").contains("Wheelbase"));
    desk.ok("show maze --figures here");
    assert!(desk.text("here/world.svg").contains("khepera show maze"));
    desk.write("here/world.svg", "<svg>mine</svg>");
    desk.refuses("show maze --figures here", &["never overwritten"]);
}

#[test]
fn a_wrong_sample_in_one_sweep_is_named_and_so_is_what_it_did() {
    let desk = Desk::new();
    let fit = |wrong: u16| {
        let sweep = |sensor| {
            let readings = [1020, if sensor == 3 { wrong } else { 274 }, 150, 104, 92, 80, 72, 68];
            readings
                .iter()
                .zip((0..).step_by(10))
                .map(|(reading, mm)| format!("{sensor},{mm},{reading}\n"))
                .collect::<String>()
        };
        desk.write("sweep.csv", "sensor,distance_mm,reading\n".to_owned() + &(0..8).map(sweep).collect::<String>());
        desk.ok(&format!("calibrate fit sweep.csv --out {wrong}.toml --figures {wrong}"))
    };
    let (sound, spoiled) = (fit(274), fit(1020));
    assert!(!sound.contains("Outliers") && !desk.text("274/sensor-3.svg").contains("\noutlier\n"), "{sound}");
    assert!(
        spoiled.contains("Outliers: 1")
            && spoiled.contains("3       10 mm  1020")
            && spoiled.contains("instead of 6 mm, as sensor 3")
    );
    assert!(desk.text("1020/sensor-3.svg").contains("\noutlier\n"));
}

#[test]
fn show_sorts_rules_by_strength_or_by_use() {
    let desk = Desk::new();
    let rules = [
        "{ if = \"00 00 00 00 ## 11 11 ## ## ##\", then = \"00 10 10\", strength = 900 }",
        "{ if = \"## ## ## ## ## ## ## ## ## ##\", then = \"00 01 01\" }",
    ];
    desk.write("two.toml", crate::support::rule_file("auction", &format!("{}, {}", rules[1], rules[0])));
    let first = |flags| desk.ok(&format!("show two.toml {flags}")).lines().rev().nth(1).unwrap()[..1].to_owned();
    assert_eq!(["", "--sort place", "--sort use"].map(first), ["2", "1", "1"]);
    assert!(desk.ok("show rcs --sort use").lines().nth(6).unwrap().contains("always"));
}
