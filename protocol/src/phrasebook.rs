//! All that may be said to one robot, and how to read its replies.

use crate::fields::{COUNTER, Problem, counted, numbers, readings, text, values};
use crate::{Battery, Counters, Dialect, Ground, Light, NotAnExtra, Order, PerSensor, Proximity, Purpose, Report};
use crate::{Sense, WheelSpeeds, extras};

/// What differs between robots of one dialect. It is found by asking.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fittings {
    pub battery: bool,
    /// An e-puck's.
    pub ground_module: bool,
    /// A III's manual has `n` where its server has `o`.
    pub light_letter: u8,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Phrasebook {
    pub dialect: Dialect,
    pub fittings: Fittings,
    /// The speed on the wire for one of [`WheelSpeeds`]' units.
    gearing: f32,
}

/// For a robot that is yet to be identified, which may be sent only the stop, `B` and `N`.
impl Default for Phrasebook {
    fn default() -> Self {
        Self::new(Dialect::default())
    }
}

impl Phrasebook {
    /// With all that the dialect can have.
    pub fn new(dialect: Dialect) -> Self {
        let (battery, ground_module) = (dialect != Dialect::Khepera, dialect == Dialect::EPuck);
        Self { dialect, fittings: Fittings { battery, ground_module, light_letter: b'o' }, gearing: 1.0 }
    }

    /// Makes a speed of one this many pulses a second.
    pub fn gear(&mut self, pulse_rate: f32) {
        self.gearing = pulse_rate / self.dialect.pulse_rate();
    }

    /// None if the robot cannot tell.
    pub fn read(&self, sense: Sense) -> Option<Order> {
        use Dialect::*;
        let (line, reply): (&'static str, usize) = match (sense, self.dialect) {
            (Sense::Counters, Khepera) => ("H\n", 27),
            (Sense::Counters, Khepera3 | Khepera4) => ("R\n", 27),
            (Sense::Counters, EPuck) => ("Q\n", 27),
            (Sense::Light, _) => ("O\n", self.longest_readings()),
            (Sense::Proximity, _) => ("N\n", self.longest_readings()),
            // An e-puck's `E` only repeats the last command.
            (Sense::Speeds, EPuck) => return None,
            (Sense::Speeds, _) => ("E\n", 2 * self.speed_digits() + 5),
            (Sense::Ground, EPuck) if self.fittings.ground_module => ("M\n", 33),
            (Sense::Battery, Khepera3 | Khepera4) if self.fittings.battery => ("V,0\n", 12),
            (Sense::Battery, EPuck) if self.fittings.battery => ("b\n", 18),
            (Sense::Ground | Sense::Battery, _) => return None,
        };
        Some(self.adapt_request(Order::new(Purpose::Read(sense), line, line.len() + reply)))
    }

    /// A move has no prefix: it follows a reply at once, and the prefix would add to the reaction time.
    fn adapt_request(&self, request: Order) -> Order {
        match request.purpose() {
            Purpose::Move => request,
            _ if request.letter() == b'o' => {
                request.answered_by(self.fittings.light_letter).with_prefix(self.dialect.wake_up())
            }
            _ => request.with_prefix(self.dialect.wake_up()),
        }
    }

    fn longest_readings(&self) -> usize {
        [43, 69, 63, 53][self.dialect as usize]
    }

    /// With the sign.
    fn speed_digits(&self) -> usize {
        self.dialect.top_speed().ilog10() as usize + 2
    }

    /// A tick's readings. Proximity comes last, so that it is as fresh as the wire allows.
    pub fn readings(self) -> impl Iterator<Item = Order> {
        let senses = [Sense::Counters, Sense::Light, Sense::Speeds, Sense::Ground, Sense::Proximity];
        senses.into_iter().filter_map(move |sense| self.read(sense))
    }

    pub fn drive(&self, speeds: WheelSpeeds) -> Order {
        let top = self.dialect.top_speed();
        let [left, right] = [speeds.left, speeds.right]
            .map(|units| ((f32::from(units) * self.gearing).round() as i32).clamp(-top, top));
        // A III's server drops each number's first character, and an e-puck ignores a number that has one.
        let prefix = if self.dialect == Dialect::Khepera3 { "l" } else { "" };
        let purpose = if speeds == WheelSpeeds::ZERO { Purpose::Stop } else { Purpose::Move };
        let longest = 2 * (prefix.len() + self.speed_digits()) + 7;
        self.adapt_request(Order::new(purpose, format!("D,{prefix}{left},{prefix}{right}\n"), longest))
    }

    pub fn stop(&self) -> Order {
        self.drive(WheelSpeeds::ZERO)
    }

    /// Two requests with different letters, which harm no robot of the family. To an e-puck, `B` switches an
    /// LED, and its reply starts as the battery's does.
    pub fn markers(&self) -> [Order; 2] {
        let first = if self.dialect == Dialect::EPuck { "E\n" } else { "B\n" };
        self.build_text_requests(Purpose::Marker, first)
    }

    /// `B` and `N`, whose replies tell the robots apart.
    pub fn identification(&self) -> [Order; 2] {
        self.build_text_requests(Purpose::Extra, "B\n")
    }

    fn build_text_requests(&self, purpose: Purpose, first: &'static str) -> [Order; 2] {
        [Order::new(purpose, first, 17), Order::new(purpose, "N\n", 2 + self.longest_readings())]
            .map(|request| self.adapt_request(request))
    }

    /// For an e-puck, whose reply to `B` has no version.
    pub fn version(&self) -> Option<Order> {
        (self.dialect == Dialect::EPuck).then(|| self.adapt_request(Order::new(Purpose::Extra, "V\n", 64)))
    }

    /// A III whose motor was blocked ignores speeds until it is sent this.
    pub fn revive(&self) -> Option<Order> {
        (self.dialect == Dialect::Khepera3).then(|| Order::new(Purpose::Extra, "M\n", 5))
    }

    /// A request as a user typed it, if it cannot move the wheels.
    pub fn extra(&self, request: &str) -> Result<Order, NotAnExtra> {
        extras::order(self.dialect, request).map(|order| self.adapt_request(order))
    }

    /// `line` starts with the letter that answers an order of this purpose.
    pub fn parse(&self, purpose: Purpose, line: &[u8]) -> Result<Report, Problem> {
        let fields = line.get(1..).ok_or(Problem::Malformed)?;
        Ok(match purpose {
            Purpose::Move | Purpose::Stop => numbers(fields, []).map(|[]| Report::Done)?,
            Purpose::Marker if fields.is_empty() => return Err(Problem::Malformed),
            Purpose::Marker | Purpose::Extra => Report::Text(text(line)?),
            Purpose::Read(Sense::Counters) => numbers(fields, [COUNTER; 2])
                .map(|[left, right]| Report::Counters(Counters { left: left as i32, right: right as i32 }))?,
            Purpose::Read(Sense::Speeds) => Report::Speeds(self.speeds(fields)?),
            Purpose::Read(Sense::Light) => Report::Light(Light(self.sensors(fields)?.0)),
            Purpose::Read(Sense::Proximity) => {
                self.sensors(fields).map(|(ring, ground)| Report::Proximity(Proximity(ring), Ground(ground)))?
            }
            Purpose::Read(Sense::Ground) => {
                let (given, count) = (values(fields)?, self.dialect.ground_sensors());
                // Without the module, each read of its bus gives -1.
                if given.len() >= count && given.iter().all(|&value| value == -1) {
                    return Ok(Report::Ground(Ground::default()));
                }
                // Two sensors for cliffs may follow, whether or not they are fitted.
                let expected = if given.len() == count + 2 { count + 2 } else { count };
                Report::Ground(Ground(readings(&counted(&given, expected)?[..count], 0..=1023)?))
            }
            Purpose::Read(Sense::Battery) => Report::Battery(match self.dialect {
                Dialect::Khepera => None,
                Dialect::Khepera3 => Battery::of_khepera3(fields)?,
                Dialect::Khepera4 => Battery::of_khepera4(fields)?,
                Dialect::EPuck => Battery::of_epuck(fields)?,
            }),
        })
    }

    fn speeds(&self, fields: &[u8]) -> Result<WheelSpeeds, Problem> {
        // All but a I or II can be seen to overshoot their top speed.
        let top = i64::from(self.dialect.top_speed()) * if self.dialect == Dialect::Khepera { 1 } else { 2 };
        let [left, right] = numbers(fields, [-top..=top, -top..=top])?
            .map(|speed| ((speed as f32 / self.gearing).round() as i8).max(-WheelSpeeds::MAX));
        Ok(WheelSpeeds::new(left, right))
    }

    /// Those that look outwards, and those that face the ground.
    fn sensors(&self, fields: &[u8]) -> Result<(PerSensor<u16>, PerSensor<u16>), Problem> {
        let (given, ring, highest) =
            (values(fields)?, self.dialect.sensors(), i64::from(self.dialect.highest_reading()));
        let (ground, more, lowest) = match self.dialect {
            Dialect::Khepera | Dialect::Khepera4 => (self.dialect.ground_sensors(), 0, 0),
            // The time follows.
            Dialect::Khepera3 => (self.dialect.ground_sensors(), 1, 0),
            // Its offset can take a reading below zero, and its Gumstix port gives two more.
            Dialect::EPuck => (0, if given.len() == ring + 2 { 2 } else { 0 }, -highest),
        };
        let (ring, rest) = counted(&given, ring + ground + more)?.split_at(ring);
        Ok((readings(ring, lowest..=highest)?, readings(&rest[..ground], 0..=highest)?))
    }
}
