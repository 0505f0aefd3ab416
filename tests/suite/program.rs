//! An outside program as the controller, on the mock port.

use crate::support::mock::{Live, drive, plan};
use crate::support::process::Desk;
use crate::support::{always, built_in_world, emulator, log_entries, open_floor, setup, specimen, wiring};
use khepera::control::{Briefing, ControllerFile, Goal, Reason, Steerer};
use khepera::daemon::{Audience, Plan, Punctuality, Request, Respond, Session, Summary};
use khepera::record::{Digest, Entry, LogReader, replay};
use khepera_protocol::WheelSpeeds;
use proptest::prelude::*;
use serde_json::{Value, json};
use std::time::Duration;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::time::{Instant, sleep};

struct Program(BufReader<tokio::net::UnixStream>);

impl Program {
    /// Also gives the daemon's reply.
    async fn apply(live: &Live, name: &str) -> (Self, Value) {
        let ((ours, theirs), session) =
            (tokio::net::UnixStream::pair().unwrap(), Session::new(live.handle.clone(), Audience::Terminal));
        let welcome = session.respond(Request::Control { name: name.into() }, Instant::now()).await.unwrap();
        session.adopt(name.into(), theirs.into_std().unwrap(), welcome);
        let mut program = Self(BufReader::new(ours));
        let reply = program.line().await.unwrap();
        (program, reply)
    }

    async fn connect(live: &Live) -> Self {
        let (program, reply) = Self::apply(live, "mine.py").await;
        assert_eq!(reply["setup"]["tick_us"], 50_000);
        program
    }

    async fn line(&mut self) -> Option<Value> {
        let mut line = String::new();
        self.0.read_line(&mut line).await.ok().filter(|&count| count > 0)?;
        Some(serde_json::from_str(&line).unwrap())
    }

    async fn briefing(&mut self) -> Briefing {
        serde_json::from_value(self.line().await.unwrap()).unwrap()
    }

    async fn answer(&mut self, tick: u64, [left, right]: [f32; 2]) {
        let line = json!({ "tick": tick, "left_mm_s": left, "right_mm_s": right });
        self.0.write_all(format!("{line}\r\n").as_bytes()).await.unwrap();
    }

    /// Gives the last briefing.
    async fn drive(&mut self, ticks: usize, speeds: [f32; 2]) -> Briefing {
        let mut last = None;
        for _ in 0..ticks {
            let seen = last.insert(self.briefing().await);
            self.answer(seen.tick, speeds).await;
        }
        last.unwrap()
    }
}

fn external(goal: Goal) -> Plan {
    plan(setup(ControllerFile::external(ControllerFile::EXTERNAL), goal))
}

fn on_open_floor(faults: &[&str], goal: Goal, script: impl AsyncFnOnce(&Live)) -> Summary {
    drive(emulator(open_floor(""), specimen(0), wiring(faults)), external(goal), None, script)
}

/// Each `D` since the last call.
fn commands(live: &Live) -> Vec<String> {
    let journal = live.robot.lock().take_journal().into_iter();
    journal.map(|exchange| String::from_utf8(exchange.request).unwrap()).filter(|line| line.starts_with('D')).collect()
}

fn tally(summary: &Summary) -> [u64; 3] {
    let Punctuality { answered, missed, late, .. } = summary.program.unwrap();
    [answered, missed, late]
}

#[test]
fn the_robot_waits_and_then_each_answer_goes_out_in_its_own_tick() {
    // No lamp is in sight, and no search takes the wheels from the program.
    let summary = on_open_floor(&[], Goal::Light, async |live| {
        assert_eq!(live.at(3.0).await.hold, Some("no-program"));
        assert!(commands(live).iter().all(|command| command == "D,0,0"));
        let (mut program, mut last) = (Program::connect(live).await, None);
        for units in (0..=10).cycle().take(2000) {
            let seen = program.briefing().await;
            assert!(last.replace(seen.tick).is_none_or(|last| last + 1 == seen.tick));
            commands(live);
            program.answer(seen.tick, [8.0 * units as f32; 2]).await;
            sleep(Duration::from_millis(10)).await;
            assert_eq!(commands(live), [format!("D,{units},{units}")]);
            assert_eq!((live.handle.status().state, seen.steered_by), ("driving", Steerer::Program));
        }
        assert_eq!(live.handle.status().controller.name, "mine.py");
    });
    assert_eq!((tally(&summary), summary.overruns), ([2000, 0, 0], 0));
}

#[test]
fn a_missed_tick_stops_the_wheels_and_a_late_answer_is_only_counted() {
    let summary = on_open_floor(&[], Goal::Wander, async |live| {
        let mut program = Program::connect(live).await;
        program.drive(5, [40.0; 2]).await;
        let missed = program.briefing().await.tick;
        commands(live);
        // One answer comes between two ticks, and one while the next tick waits for its own.
        sleep(Duration::from_millis(30)).await;
        program.answer(missed, [80.0; 2]).await;
        program.briefing().await;
        let third = program.briefing().await.tick;
        program.answer(missed + 1, [80.0; 2]).await;
        sleep(Duration::from_millis(5)).await;
        program.answer(third, [16.0; 2]).await;
        program.answer(third, [80.0; 2]).await;
        program.drive(1, [24.0; 2]).await;
        sleep(Duration::from_millis(10)).await;
        assert_eq!(commands(live), ["D,0,0", "D,0,0", "D,2,2", "D,3,3"]);
    });
    assert_eq!((tally(&summary), summary.overruns, summary.link_errors), ([7, 2, 2], 0, 0));
}

#[test]
fn a_program_that_dies_at_any_moment_stops_the_wheels_and_another_can_follow() {
    for offset_ms in (0..50).step_by(5) {
        on_open_floor(&[], Goal::Wander, async |live| {
            let mut first = Program::connect(live).await;
            let (_, refusal) = Program::apply(live, "second").await;
            assert!(refusal["error"].as_str().unwrap().contains("mine.py already controls"));
            first.drive(5, [40.0; 2]).await;
            sleep(Duration::from_millis(5 + offset_ms)).await;
            drop(first);
            sleep(Duration::from_millis(60)).await;
            assert_eq!((live.moving(), live.handle.status().hold), (false, Some("no-program")));
            Program::connect(live).await.drive(3, [40.0; 2]).await;
            assert!(live.moving());
        });
    }
}

#[test]
fn no_program_lifts_a_stop_and_none_is_late_while_it_lasts() {
    let summary = on_open_floor(&[], Goal::Wander, async |live| {
        live.tell(Request::STOP).await.unwrap();
        let mut program = Program::connect(live).await;
        let seen = program.drive(40, [40.0; 2]).await;
        assert_eq!((seen.hold.as_deref(), seen.steered_by), (Some("stopped"), Steerer::Nobody));
        assert!(commands(live).iter().all(|command| command == "D,0,0"));
        let (resumed, _) = tokio::join!(live.tell(Request::Resume), program.drive(5, [40.0; 2]));
        assert!(resumed.is_ok() && live.moving());
        let (stopped, _) = tokio::join!(live.tell(Request::STOP), program.drive(5, [40.0; 2]));
        assert!(stopped.is_ok() && !live.moving());
    });
    assert_eq!(tally(&summary)[1..], [0, 0]);
}

#[test]
fn a_program_that_reads_nothing_costs_no_tick_and_gets_only_whole_lines() {
    let summary = on_open_floor(&[], Goal::Wander, async |live| {
        let mut program = Program::connect(live).await;
        let now = live.watch_until(200).await.ticks;
        while program.briefing().await.tick < now {}
        program.drive(3, [40.0; 2]).await;
        assert!(live.moving());
    });
    assert_eq!((summary.overruns, summary.link_errors), (0, 0));
}

#[test]
fn the_cable_is_unwound_only_while_the_program_answers() {
    on_open_floor(&[], Goal::Wander, async |live| {
        let mut program = Program::connect(live).await;
        while program.drive(1, [-80.0, 80.0]).await.steered_by != Steerer::Shield {
            commands(live);
        }
        sleep(Duration::from_millis(10)).await;
        assert_eq!(commands(live).last().unwrap(), "D,10,-10");
        sleep(Duration::from_secs(1)).await;
        assert!(commands(live).iter().all(|command| command == "D,0,0"));
    });
}

#[test]
fn a_bad_line_drops_the_program_and_tells_it_why() {
    let flood = "{\"tick\":0,\"left_mm_s\":0,\"right_mm_s\":0}\n".repeat(3000);
    let cases = [
        ("{\"command\":\"stop\"}\n", "on another connection"),
        ("{\"tick\":3,\"left_mm_s\":NaN,\"right_mm_s\":0}\n", "not an answer"),
        ("{\"tick\":999,\"left_mm_s\":40,\"right_mm_s\":40}\n", "has not come yet"),
        (&" ".repeat(3000), "end each answer with a newline"),
        (&flood, "too much"),
    ];
    for (line, words) in cases {
        on_open_floor(&[], Goal::Wander, async |live| {
            let mut program = Program::connect(live).await;
            program.drive(3, [40.0; 2]).await;
            program.briefing().await;
            program.0.write_all(line.as_bytes()).await.unwrap();
            let told = program.line().await.unwrap();
            assert!(told["error"].as_str().unwrap().contains(words), "{told}");
            sleep(Duration::from_millis(30)).await;
            assert_eq!((live.moving(), live.handle.status().hold), (false, Some("no-program")));
        });
    }
}

#[test]
fn a_run_on_a_poor_line_is_shielded_names_its_program_and_replays_exactly() {
    let desk = Desk::new();
    let (log, robot) = (desk.path("log"), emulator(built_in_world("three-box"), specimen(0), wiring(&["lost=0.02"])));
    let summary = drive(robot.clone(), external(Goal::Wander), Some(&log), async |live| {
        live.at(3.0).await;
        let mut program = Program::connect(live).await;
        for _ in 0..20 {
            program.drive(30, [500.0; 2]).await;
            program.briefing().await;
        }
    });
    assert!(summary.bumper_trips > 0 && robot.lock().simulator().contacts() == 0);
    // Lost replies are not held against the program.
    assert!(summary.link_errors > 20 && (17..=20).contains(&tally(&summary)[1]), "{summary:?}");
    assert_eq!(Digest::of(&log).unwrap().controllers, ["mine.py"]);
    let (entries, result) = (log_entries(&log).0, replay(LogReader::open(&log).unwrap(), None));
    assert!(result.ticks > 600 && result.differing == 0);
    let answered = |entry: &&Entry| {
        matches!(entry, Entry::Tick(tick) if tick.decision.choice.reason == Reason::Program
            && tick.input.answer == Some(WheelSpeeds::new(63, 63)) && tick.decision.speeds().left <= 10)
    };
    assert!(entries.iter().filter(answered).count() > 550);
}

#[test]
fn programs_and_deploys_do_not_mix() {
    let refusal = async |live: &Live, request| live.tell(request).await.unwrap_err().to_string();
    on_open_floor(&[], Goal::Wander, async |live| {
        let deploy = Request::Deploy { controller: always("00 01 01").to_toml() };
        assert!(refusal(live, deploy).await.contains("outside program"));
        assert!(refusal(live, Request::Control { name: "two\nlines".into() }).await.contains("one line"));
    });
    let ordinary = plan(setup(always("00 01 01"), Goal::Wander));
    drive(emulator(open_floor(""), specimen(0), wiring(&[])), ordinary, None, async |live| {
        assert!(refusal(live, Request::Control { name: "mine".into() }).await.contains("--controller external"));
        let deploy = Request::Deploy { controller: ControllerFile::external("mine").to_toml() };
        assert!(refusal(live, deploy).await.contains("cannot be deployed"));
    });
    let desk = Desk::new();
    desk.refuses("eval external", &["khepera.evaluate"]);
    desk.refuses("run --emulate --controller external --learn", &["leave out --learn"]);
}

proptest! {
    #![proptest_config(crate::cases(2000))]

    #[test]
    fn speeds_in_mm_s_go_to_the_nearest_units_on_the_same_curve(left in -1e4..1e4f64, right in -1e4..1e4f64, scale in 0.0..1.0f64) {
        let (odometry, asked) = (khepera_calibration::Profile::default().odometry, [left * scale, right * scale]);
        let shrink = (127.0 * 8.0 / asked[0].abs().max(asked[1].abs())).min(1.0);
        for (sent, asked) in odometry.in_mm_s(odometry.nearest_speeds(asked)).into_iter().zip(asked) {
            prop_assert!((f64::from(sent) - asked * shrink).abs() <= 4.001);
        }
    }
}
