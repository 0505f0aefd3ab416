//! An e-puck's factory program, with the selector on Bluetooth. The 2 has the ground module, and the 1 has not.

use super::{Chassis, Firmware, done, gather, leading_number, reply};
use khepera_protocol::PerSensor;

const BANNER: &str = "\x0c\x07WELCOME to the SerCom protocol on e-Puck\r\nthe EPFL education robot (emulated)\r\n";
const BINARY_SET_SPEEDS: u8 = b'D'.wrapping_neg();
const HELP_LINES: usize = 26;

#[derive(Clone, Copy, Debug, Default)]
enum Mode {
    #[default]
    Text,
    /// Until a NUL. Only the command for the speeds is modelled.
    Binary,
    /// Its bytes so far, and their number.
    Speeds([u8; 4], usize),
}

#[derive(Debug, Default)]
pub struct Sercom {
    is_second: bool,
    mode: Mode,
    speeds: [i32; 2],
    counters: [i32; 2],
    /// None until it has been switched on.
    offsets: Option<PerSensor<u16>>,
}

/// As `sscanf` does: it stops at the first that it cannot read, and the rest keep their values.
fn scan(request: &[u8], values: &mut [i32]) {
    let mut rest = &request[1..];
    for value in values {
        let Some((number, after)) = rest.strip_prefix(b",").and_then(leading_number) else { return };
        (*value, rest) = (number, after);
    }
}

impl Sercom {
    pub fn new(is_second: bool) -> Self {
        Self { is_second, ..Self::default() }
    }

    fn set_speeds(&self, chassis: &mut Chassis) {
        let top = if self.is_second { 1100 } else { 1000 };
        chassis.drive(self.speeds.map(|speed| speed.clamp(-top, top)), 1.0);
    }

    fn version(&self) -> String {
        let version = if self.is_second { "2.0 January 2018" } else { "1.2.2 August 2008" };
        format!("v,Version {version} GCtronic\r\nHW version: FFFF")
    }

    fn obey(&mut self, request: &[u8], chassis: &mut Chassis) -> String {
        let (letter, percent) = (request[0], u32::from(chassis.simulator.battery_percent()));
        match if letter == b'b' { letter } else { letter.to_ascii_uppercase() } {
            b'D' => {
                scan(request, &mut self.speeds);
                self.set_speeds(chassis);
            }
            b'P' => {
                scan(request, &mut self.counters);
                chassis.set_counters(self.counters);
            }
            b'K' => {
                self.offsets = Some(chassis.proximity.0);
                return "k, Starting calibration\r\nk, Calibration finished".into();
            }
            b'R' => {
                chassis.reset();
                self.banner(chassis);
                return BANNER.trim_end().into();
            }
            b'S' => chassis.drive([0; 2], 1.0),
            b'B' | b'F' | b'L' | b'T' => {}
            b'A' | b'U' => return reply(&done(letter), [0; 3]),
            b'C' => return "c,3".into(),
            b'E' => return reply("e", self.speeds),
            b'H' => return vec!["help"; HELP_LINES].join("\r\n"),
            b'M' if self.is_second => return reply("m", &*chassis.ground.0),
            b'M' => return reply("m", [-1; 5]),
            b'N' => {
                let (readings, offsets) = (chassis.proximity.0, self.offsets.unwrap_or_default());
                return reply(
                    "n",
                    readings.iter().zip(&*offsets).map(|(reading, offset)| reading.saturating_sub(*offset)),
                );
            }
            b'O' => return reply("o", &*chassis.light.0),
            b'Q' if self.is_second => return reply("q", chassis.counters()),
            b'Q' => return reply("q", chassis.counters().map(|steps| steps as i16)),
            b'V' => return self.version(),
            b'b' => return format!("b,{} ({percent}%)", 2070 + 490 * percent / 100),
            _ => return "z,Command not found".into(),
        }
        done(letter)
    }
}

impl Firmware for Sercom {
    /// The 2 takes what it sees for its offsets. It is first switched on in the open.
    fn banner(&mut self, chassis: &mut Chassis) -> &'static [u8] {
        let specimen = chassis.simulator.specimen();
        let offsets = match self.offsets {
            _ if !self.is_second => specimen.floors.map(|_| 0),
            None => specimen.floors.map(|floor| (floor * specimen.fineness) as u16),
            Some(_) => chassis.proximity.0,
        };
        *self = Self { offsets: Some(offsets), ..Self::new(self.is_second) };
        BANNER.as_bytes()
    }

    fn hear(&mut self, byte: u8, line: &mut Vec<u8>, chassis: &mut Chassis) -> Option<Vec<u8>> {
        self.mode = match (self.mode, byte) {
            (Mode::Speeds(mut bytes, count), _) => {
                bytes[count] = byte;
                if count + 1 < bytes.len() {
                    Mode::Speeds(bytes, count + 1)
                } else {
                    self.speeds = [0, 2].map(|at| i16::from_le_bytes([bytes[at], bytes[at + 1]]).into());
                    self.set_speeds(chassis);
                    Mode::Binary
                }
            }
            (Mode::Text, _) if !line.is_empty() || (1..0x80).contains(&byte) => return gather(byte, line),
            (_, 0) => Mode::Text,
            (_, BINARY_SET_SPEEDS) => Mode::Speeds([0; 4], 0),
            _ => Mode::Binary,
        };
        None
    }

    fn answer(&mut self, request: &[u8], chassis: &mut Chassis) -> String {
        self.obey(request, chassis) + "\r\n"
    }
}
