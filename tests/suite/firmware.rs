//! Each emulated firmware, against byte strings from the makers' manuals and sources.

use crate::support::process::text;
use crate::support::{open_floor, robot_of, wiring, world};
use khepera::sim::{Model, SharedEmulator};
use khepera_protocol::{Phrasebook, WheelSpeeds};
use std::time::Duration;

struct Terminal {
    robot: SharedEmulator,
    now: Duration,
}

impl Terminal {
    /// Gives the banner too.
    fn on(robot: SharedEmulator) -> (Self, String) {
        let mut terminal = Self { robot, now: Duration::ZERO };
        let banner = terminal.wait(0.1);
        (terminal, banner)
    }

    fn of(model: Model) -> Self {
        Self::on(robot_of(model, 0, open_floor(""), wiring(&[]))).0
    }

    fn wait(&mut self, seconds: f32) -> String {
        self.now += Duration::from_secs_f32(seconds);
        text(&self.robot.lock().advance(self.now))
    }

    fn write(&mut self, bytes: &[u8]) -> String {
        self.robot.lock().receive(self.now, bytes);
        self.wait(0.1)
    }

    fn ask(&mut self, request: &str) -> String {
        self.write(format!("{request}\n").as_bytes()).trim_end().into()
    }

    fn numbers(&mut self, request: &str) -> Vec<i64> {
        self.ask(request).split(',').filter_map(|field| field.parse().ok()).collect()
    }

    /// The speed over the floor in mm/s that a request leads to.
    fn speed_after(&mut self, request: &str) -> f32 {
        assert_eq!(self.ask(request), "d");
        self.wait(1.0);
        let from = self.robot.lock().simulator().position();
        self.wait(2.0);
        self.robot.lock().simulator().position().distance(from) / 2.0
    }

    fn is_moving(&self) -> bool {
        self.robot.lock().wheels() != WheelSpeeds::ZERO
    }
}

fn assert_near(found: f32, expected: f32) {
    assert!((found / expected - 1.0).abs() < 0.03, "{found} is not {expected}");
}

#[test]
fn each_answers_b_and_n_and_an_unknown_letter_as_its_row_says() {
    for (model, banner, versions, values, unknown) in [
        (Model::Khepera2, "ROM of minirobot KHEPERA", "b,5.02,5.01", 8, "z,Command not found"),
        (Model::Khepera3, "Khepera3 OS", "b,3,0", 12, ""),
        (Model::Khepera3Old, "", "b,1,3", 12, "$"),
        (Model::Khepera4, "", "b,B,5", 12, "$"),
        (Model::EPuck, "\x0c\x07WELCOME to the SerCom protocol", "b", 8, "z,Command not found"),
    ] {
        let (mut terminal, printed) = Terminal::on(robot_of(model, 0, open_floor(""), wiring(&[])));
        assert!(printed.starts_with(banner) && printed.is_empty() == banner.is_empty());
        assert_eq!(
            (terminal.ask("B"), terminal.numbers("N").len(), terminal.ask("?")),
            (versions.into(), values, unknown.into())
        );
    }
}

#[test]
fn a_khepera_3_drives_in_its_firmwares_units_and_needs_its_prefixes() {
    for (model, units_per_mm_s, mm_per_pulse) in
        [(Model::Khepera3Old, 144.01, 0.0466), (Model::Khepera3, 218.72, 0.0307)]
    {
        let mut terminal = Terminal::of(model);
        assert_eq!(terminal.ask("I,l0,l0"), "i");
        assert_near(terminal.speed_after("D,l10000,l10000"), 10_000.0 / units_per_mm_s);
        assert_eq!(terminal.ask("D,l0,l0"), "d");
        terminal.wait(1.0);
        let path = terminal.robot.lock().simulator().path().0;
        assert_near(terminal.numbers("R")[0] as f32 * mm_per_pulse, path);
        assert!(matches!(terminal.numbers("V,0")[..], [7 | 8, 0..=9999]));
        assert_eq!((terminal.ask("A,0"), terminal.is_moving()), ("a".into(), true));
    }
    // The server drops each first character, sign or digit.
    let mut served = Terminal::of(Model::Khepera3Old);
    served.ask("D,-15000,25000");
    served.wait(1.0);
    assert!(matches!(served.numbers("E")[..], [11_000..19_000, 3500..6500]));
    assert_eq!([served.ask("H"), served.ask("V")], ["h", "$"]);
    assert_eq!(served.write(b"B\nN\n"), "b,1,3\r\n");
    assert_eq!(Terminal::of(Model::Khepera3).write(b"B\r"), "b,3,0\n\r");
}

#[test]
fn a_khepera_3_that_was_blocked_needs_its_motors_reset() {
    let (mut terminal, _) = Terminal::on(robot_of(Model::Khepera3, 0, open_floor(""), wiring(&["stall=0s:1s"])));
    assert_eq!(terminal.speed_after("D,l10000,l10000"), 0.0);
    assert_eq!(terminal.ask("M"), "m");
    assert!(terminal.speed_after("D,l10000,l10000") > 40.0);
}

#[test]
fn a_khepera_4_takes_no_prefix_and_dies_with_its_link() {
    let (mut terminal, _) = Terminal::on(robot_of(Model::Khepera4, 0, open_floor(""), wiring(&["unplug=20s:1s"])));
    assert_near(terminal.speed_after("D,200,200"), 200.0 * 0.678181);
    assert_near(terminal.numbers("R")[0] as f32 * 0.0067818, terminal.robot.lock().simulator().path().0 - 13.0);
    assert_eq!((terminal.ask("D,l5000,l5000"), terminal.is_moving()), ("d".into(), false));
    assert_eq!([terminal.ask("H"), terminal.ask("K,63,0,0,0,63,0,0,0,63")], ["h", "k"]);
    assert!(matches!(terminal.numbers("V,0")[..], [7400..8400]));
    terminal.ask("D,200,-200");
    terminal.wait(30.0);
    assert_eq!((terminal.ask("D,0,0"), terminal.is_moving()), (String::new(), true));
}

#[test]
fn an_epuck_acknowledges_what_it_ignores_and_its_e_only_echoes() {
    let mut terminal = Terminal::of(Model::EPuck);
    assert_near(terminal.speed_after("d,500,500"), 500.0 * 0.128);
    assert_eq!((terminal.ask("D,l0,l0"), terminal.is_moving()), ("d".into(), true));
    assert_near(terminal.speed_after("D,5000,5000"), 1000.0 * 0.128);
    assert_eq!((terminal.ask("S"), terminal.ask("E"), terminal.is_moving()), ("s".into(), "e,5000,5000".into(), false));
    assert_eq!([terminal.ask("H").lines().count(), terminal.ask("K").lines().count()], [26, 2]);
    assert!(terminal.ask("V").starts_with("v,Version 1.2.2 August 2008 GCtronic\r\nHW version:"));
    assert_eq!(terminal.ask("b"), "b,2462 (80%)");
}

#[test]
fn an_epucks_counters_count_steps_and_wrap_on_the_first() {
    for (model, expected) in [(Model::EPuck, -31_900..-31_400), (Model::EPuck2, 33_636..34_136)] {
        let (mut terminal, _) = Terminal::on(robot_of(model, 0, open_floor(""), wiring(&["jam=both"])));
        assert_eq!([terminal.ask("P,32700,0"), terminal.ask("D,1000,0")], ["p", "d"]);
        terminal.wait(1.0);
        assert!(expected.contains(&terminal.numbers("Q")[0]));
    }
}

#[test]
fn a_stray_byte_makes_an_epuck_deaf_until_a_nul() {
    let mut terminal = Terminal::of(Model::EPuck);
    terminal.ask("D,500,500");
    assert_eq!((terminal.write(b"\x80D,0,0\nD,0,0\n"), terminal.is_moving()), (String::new(), true));
    assert_eq!((terminal.write(b"\0\0D,0,0\n"), terminal.is_moving()), ("d\r\n".into(), false));
}

#[test]
fn an_epucks_sensors_run_clockwise_and_a_second_hides_a_wall_that_it_boots_beside() {
    let on_its_right = world("size = [700, 700]\nstart = [{ at = [350, 40] }]");
    let (mut terminal, _) = Terminal::on(robot_of(Model::EPuck2, 0, on_its_right, wiring(&[])));
    assert!(matches!(terminal.numbers("N")[..], [_, _, 1000..4096, _, _, 0..100, _, _]));
    terminal.ask("R");
    assert!(terminal.numbers("N")[2] < 100);
}

#[test]
fn the_turrets_answer_with_their_number_and_letter() {
    let mut terminal = Terminal::of(Model::Khepera2);
    let replies = ["T,1,D,1", "T,1,E,240", "T,1,H,1", "T,2,U,3", "T,3,B"].map(|request| terminal.ask(request));
    assert_eq!(replies, ["t,1,d", "t,1,e", "t,1,h,240", "t,2,u", "z,Protocol error"]);
    let pixels = ["T,2,N", "T,2,S", "T,2,T", "T,2,Q,8", "T,2,R,8"].map(|request| terminal.numbers(request).len() - 1);
    assert_eq!(pixels, [64, 32, 16, 8, 16]);
}

#[test]
fn the_fourths_server_crashes_on_a_long_reply_with_its_wheels_turning() {
    for request in ["S", "T"] {
        let mut terminal = Terminal::of(Model::Khepera4);
        assert_eq!([terminal.ask("D,99,99"), terminal.ask(request), terminal.ask("D,0,0")], ["d", "", ""]);
        assert_ne!(terminal.robot.lock().wheels(), WheelSpeeds::ZERO);
    }
}

#[test]
fn each_allowed_request_gets_a_reply_within_its_stated_length() {
    let letters = ('A'..='Z').chain('a'..='z');
    let turret_prefixes = ["", "T,1,", "T,2,"];
    let arguments = ["", ",0", ",1", ",2", ",3", ",4", ",5", ",7", ",200", ",1,2", &",63".repeat(9)];
    let requests: Vec<String> = letters
        .flat_map(|letter| turret_prefixes.map(|prefix| format!("{prefix}{letter}")))
        .flat_map(|start| arguments.map(|arguments| format!("{start}{arguments}")))
        .collect();
    for model in Model::ALL {
        let codec = Phrasebook::new(model.dialect());
        let mut terminal = Terminal::of(model);
        let allowed: Vec<_> = requests.iter().filter_map(|request| codec.extra(request).ok()).collect();
        assert!(allowed.len() > 10);
        for request in allowed {
            let reply = terminal.write(request.bytes());
            assert!(
                !reply.is_empty() && request.bytes().len() + reply.len() <= request.longest(),
                "{request}: {reply}"
            );
            assert_eq!(terminal.robot.lock().wheels(), WheelSpeeds::ZERO);
        }
    }
}
