//! A Khepera I or II, with a gripper and a K213 camera.

use super::{Chassis, Firmware, done, reply, strict_numbers, turrets::Turrets};
use std::ops::RangeInclusive;

const PULSE_RATE: f32 = 100.0;
/// 3.125 mm/s² in speed units per period.
const ACCELERATION_UNIT: f32 = 1.0 / 256.0;
const BANNER: &str = "ROM of minirobot KHEPERA (emulated)\r\nSerial Communication Protocol\r\n";

#[derive(Debug)]
pub struct Base {
    bus: [u8; 64],
    turrets: Turrets,
}

impl Default for Base {
    fn default() -> Self {
        Self { bus: [0; 64], turrets: Turrets::default() }
    }
}

impl Base {
    /// None for wrong arguments.
    fn obey(&mut self, letter: u8, fields: &[u8], chassis: &mut Chassis) -> Option<String> {
        let numbers = strict_numbers(fields, &[])?;
        let all_in = |range: RangeInclusive<i32>| numbers.iter().all(|number| range.contains(number));
        match (letter, &numbers[..]) {
            // The body has no gains to tune and no lights to show.
            (b'A' | b'F', [_, _, _]) if all_in(0..=65535) => {}
            (b'L', [0..=1, 0..=2]) => {}
            (b'C', &[left, right]) if all_in(-8_388_606..=8_388_606) => chassis.move_to([left, right]),
            (b'D', &[left, right]) if all_in(-127..=127) => chassis.drive([left, right], PULSE_RATE),
            (b'P', &[left, right]) if all_in(-255..=255) => chassis.drive([left / 2, right / 2], PULSE_RATE),
            (b'G', &[left, right]) => chassis.set_counters([left, right]),
            (b'J', [0..=127, 0..=255, 0..=127, 0..=255]) => {
                chassis.ramps = [0, 2].map(|at| (numbers[at] as f32, numbers[at + 1] as f32 * ACCELERATION_UNIT));
            }
            (b'W', &[byte @ 0..=255, address @ 0..=63]) => self.bus[address as usize] = byte as u8,
            (b'R', &[address @ 0..=63]) => return Some(reply("r", [self.bus[address as usize]])),
            (b'B', []) => return Some("b,5.02,5.01".into()),
            (b'E', []) => return Some(reply("e", chassis.measured(PULSE_RATE).map(|speed| speed.clamp(-127, 127)))),
            (b'H', []) => return Some(reply("h", chassis.counters())),
            // Nothing is wired to the converter.
            (b'I', [0..=5]) => return Some("i,0".into()),
            (b'N', []) => return Some(reply("n", &*chassis.proximity.0)),
            (b'O', []) => return Some(reply("o", &*chassis.light.0)),
            (b'K', []) => {
                let errors = chassis.position_errors();
                let status = |error: i32| [(error.unsigned_abs() <= 1).into(), errors.is_none().into(), error];
                return Some(reply("k", errors.unwrap_or_default().map(status).as_flattened()));
            }
            _ => return None,
        }
        Some(done(letter))
    }
}

impl Firmware for Base {
    fn banner(&mut self, _: &mut Chassis) -> &'static [u8] {
        BANNER.as_bytes()
    }

    fn answer(&mut self, request: &[u8], chassis: &mut Chassis) -> String {
        let answer = match request {
            b"restart" => {
                chassis.reset();
                return BANNER.into();
            }
            [b'T', fields @ ..] => self.turrets.answer(fields, chassis),
            [letter @ (b'A'..=b'L' | b'N'..=b'P' | b'R' | b'W'), fields @ ..] => self.obey(*letter, fields, chassis),
            _ => Some("z,Command not found".into()),
        };
        answer.unwrap_or("z,Protocol error".into()) + "\r\n"
    }
}
