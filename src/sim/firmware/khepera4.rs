//! K-Team's server on a Khepera IV.

use super::{Chassis, Firmware, done, reply, server::Server};

const PULSE_RATE: f32 = 100.0;
const SAMPLES_PER_AXIS: usize = 10;
/// In raw counts, with an offset on each axis and 1 g on the last. Either reply overflows the server's buffer.
const GYROSCOPE_AT_REST: [i32; 3] = [-112, 87, -140];
const ACCELEROMETER_AT_REST: [i32; 3] = [-320, 176, -16_384];

#[derive(Debug, Default)]
pub struct Served(Server);

impl Served {
    fn obey(&mut self, request: &[u8], chassis: &mut Chassis) -> String {
        let pair = self.0.read_arguments(request, 0);
        match (request[0], pair[0]) {
            (b'A', 0 | 1) => chassis.drive_off(),
            (b'A' | b'M', _) => chassis.drive([0; 2], PULSE_RATE),
            (b'D', _) => chassis.drive(pair.map(|speed| speed.clamp(-1200, 1200)), PULSE_RATE),
            (b'L', _) => chassis.drive(pair.map(|power| power.clamp(-2940, 2940) * 2 / 5), PULSE_RATE),
            (b'F', _) => chassis.move_to(pair),
            (b'I', _) => chassis.set_counters([0; 2]),
            (b'Z', _) => chassis.reset(),
            (b'H' | b'J' | b'K' | b'P' | b'U', _) => {}
            (b'B', _) => return "b,B,5".into(),
            (b'E', _) => return reply("e", chassis.measured(PULSE_RATE)),
            (b'R', _) => return reply("r", chassis.counters()),
            (b'N', _) => return reply("n", chassis.proximity.0.iter().chain(&*chassis.ground.0)),
            (b'O', _) => return reply("o", chassis.light.0.iter().chain(&[1020; 4])),
            (b'G', _) => return reply("g", [1000; 5]),
            (b'S', _) => return reply("s", GYROSCOPE_AT_REST.map(|axis| [axis; SAMPLES_PER_AXIS]).as_flattened()),
            (b'T', _) => return reply("t", ACCELEROMETER_AT_REST.map(|axis| [axis; SAMPLES_PER_AXIS]).as_flattened()),
            (b'V', 0) if request.len() > 2 => return reply("v", [chassis.millivolts()]),
            (b'V', 5) => return reply("v", [chassis.simulator.battery_percent()]),
            (b'V', 1 | 2) => return "v,-1200".into(),
            (b'V', 3) => return reply("v", [34 * u32::from(chassis.simulator.battery_percent())]),
            (b'V', 4) => return "v,27.5".into(),
            (b'V', 6 | 7) => return "v,0".into(),
            _ => return "$".into(),
        }
        done(request[0])
    }
}

impl Firmware for Served {
    fn banner(&mut self, _: &mut Chassis) -> &'static [u8] {
        *self = Self::default();
        b""
    }

    fn answer(&mut self, request: &[u8], chassis: &mut Chassis) -> String {
        if self.0.has_crashed {
            return String::new();
        }
        let reply = self.obey(request, chassis);
        self.0.print_reply(reply)
    }

    fn is_server(&self) -> bool {
        true
    }
}
