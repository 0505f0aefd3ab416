//! A Khepera III: its own firmware, and K-Team's server on a KoreBot.

use super::{Chassis, Firmware, done, reply, server::Server, strict_numbers};
use std::ops::RangeInclusive;

const PULSE_RATE: f32 = 0.149;
const REGULATED: RangeInclusive<i32> = 2000..=43_000;

fn sensors(letter: &str, ring: &[u16], ground: &[u16], chassis: &Chassis) -> String {
    reply(&reply(letter, ring.iter().chain(ground)), [chassis.uptime().as_millis() as u32])
}

/// Ultrasound is not modelled, so this is the longest reply: five far echoes, and the noise.
fn format_echoes(chassis: &Chassis) -> String {
    let echo = [400, 65_535, chassis.uptime().as_millis() as u32];
    reply("g", [&[5][..], &echo.repeat(5), &[65_535]].concat())
}

/// What the two have in common. `pair` are 32-bit arguments, and `first` an 8-bit one. None for an unknown letter.
fn obey(letter: u8, pair: [i32; 2], first: i32, chassis: &mut Chassis) -> Option<String> {
    let (millivolts, top) = (chassis.millivolts(), *REGULATED.end());
    let regulated =
        |speed: i32| if speed.unsigned_abs() < *REGULATED.start() as u32 { 0 } else { speed.clamp(-top, top) };
    match (letter, first) {
        (b'A', 0 | 1) => chassis.drive_off(),
        (b'A', _) => chassis.drive([0; 2], PULSE_RATE),
        (b'D', _) => chassis.drive(pair.map(regulated), PULSE_RATE),
        (b'L', _) => chassis.drive(pair.map(|power| power.clamp(-1023, 1023) * 42), PULSE_RATE),
        (b'F' | b'P', _) => chassis.move_to(pair),
        (b'I', _) => chassis.set_counters(pair),
        (b'M', _) => chassis.revive(),
        (b'C' | b'H' | b'J' | b'K' | b'Z', _) => {}
        (b'E', _) => return Some(reply("e", chassis.measured(PULSE_RATE))),
        (b'R', _) => return Some(reply("r", chassis.counters())),
        (b'N', _) => return Some(sensors("n", &chassis.proximity.0, &chassis.ground.0, chassis)),
        (b'O', _) => return Some(sensors("o", &chassis.light.0, &[4090; 2], chassis)),
        (b'G', _) => return Some(format_echoes(chassis)),
        (b'V', 0) => return Some(reply("v", [millivolts / 1000, millivolts % 1000 * 10])),
        (b'V', 5) => return Some(reply("v", [chassis.simulator.battery_percent()])),
        (b'V', _) => return Some("v,-0,0".into()),
        _ => return None,
    }
    Some(done(letter))
}

/// Version 3.0. Its source is not public, so each doubt is settled the hard way: it ignores what it
/// cannot read, a speed without a prefix too, ends its lines with LF CR, and answers `O` with `n`.
#[derive(Debug)]
pub struct Own;

impl Firmware for Own {
    fn banner(&mut self, chassis: &mut Chassis) -> &'static [u8] {
        chassis.revive();
        b"Khepera3 OS (emulated)\n\rSerial Communication Protocol\n\r"
    }

    fn answer(&mut self, request: &[u8], chassis: &mut Chassis) -> String {
        let (letter, fields) = (request[0], &request[1..]);
        let is_long = fields.iter().filter(|&&byte| byte == b'l').count() == 2;
        let answer = strict_numbers(fields, &['l', 'd']).and_then(|numbers| match (letter, &numbers[..]) {
            (b'B', []) => Some("b,3,0".into()),
            (b'U', []) => Some("u".into()),
            (b'D' | b'F' | b'I' | b'L' | b'P', &[left, right]) if is_long => obey(letter, [left, right], 0, chassis),
            (b'O', []) => obey(letter, [0; 2], 0, chassis).map(|line| line.replacen('o', "n", 1)),
            (b'E' | b'M' | b'N' | b'R' | b'V' | b'Z', []) => obey(letter, [0; 2], 0, chassis),
            (b'A' | b'C' | b'G' | b'H' | b'J' | b'K' | b'V', &[first, ..]) => obey(letter, [0; 2], first, chassis),
            _ => None,
        });
        answer.map_or(String::new(), |line| line + "\n\r")
    }
}

/// On a robot with version 1.3.
#[derive(Debug, Default)]
pub struct Served(Server);

impl Firmware for Served {
    fn banner(&mut self, chassis: &mut Chassis) -> &'static [u8] {
        chassis.revive();
        *self = Self::default();
        b""
    }

    fn answer(&mut self, request: &[u8], chassis: &mut Chassis) -> String {
        if self.0.has_crashed {
            return String::new();
        }
        let (pair, [first, _]) = (self.0.read_arguments(request, 1), self.0.read_arguments(request, 0));
        let answer = match request {
            [b'B', ..] => Some("b,1,3".into()),
            [b'V'] => None,
            _ => obey(request[0], pair, first, chassis),
        };
        self.0.print_reply(answer.unwrap_or("$".into()))
    }

    fn is_server(&self) -> bool {
        true
    }
}
