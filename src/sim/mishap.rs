//! What can go wrong on the desk: with the light, the sensors and the wheels.

use super::Sun;
use crate::random::Random;
use glam::{Mat2, Vec2};
use khepera_protocol::{MAX_READING, MOST_SENSORS};
use std::{ops::Range, time::Duration};

const SWAP: Mat2 = Mat2::from_cols(Vec2::Y, Vec2::X);
const FOR_EVER: Duration = Duration::from_secs(1 << 30);

#[derive(Clone, Debug, PartialEq)]
pub struct Mishap {
    pub harm: Harm,
    /// Since the robot was switched on.
    pub span: Range<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Harm {
    /// A hand turns the robot, or carries the lamp round it, by these degrees during the span.
    Turned(f32),
    LampMoved(f32),
    LampOff,
    Sun(Sun),
    Flicker(f32),
    Shadows,
    /// This share of the lamp's light reaches every sensor, which near a strong one dazzles them all.
    Scatter(f32),
    /// A sensor, and its reading or its floor.
    LightStuck(usize, u16),
    ProximityStuck(usize, u16),
    Floor(usize, u16),
    ProximityFrozen,
    ProximityDark,
    ProximityNoise(f32),
    Surface(f32),
    Slip,
    /// The per cent that is left.
    Battery(u8),
    /// What the wheels do for a command, and what the counters show for what they do.
    Wiring {
        motors: Mat2,
        counters: Mat2,
    },
    /// One of the others, drawn by the seed.
    Any,
}

impl Harm {
    pub fn jam(free: Vec2) -> Self {
        Self::Wiring { motors: Mat2::from_diagonal(free), counters: Mat2::IDENTITY }
    }
}

impl Mishap {
    pub const HELP: &str = "NAME[=VALUES][@AT[:FOR]] with turned[=DEGREES], lamp-moved[=DEGREES], lamp-off, sun[=COUNTS,DEGREES], \
        flicker[=COUNTS], shadows, scatter[=SHARE], light-stuck, proximity-stuck or floor [=SENSOR,READING], proximity-frozen, proximity-dark, \
        proximity-noise[=COUNTS], surface[=BRIGHTNESS], battery[=PERCENT], slip, jam, motor-reversed, counter-reversed or wheel-reversed \
        [=left|right|both], motors-swapped, wheels-swapped, or any";

    /// `None` if it is not one.
    pub fn parse(spec: &str) -> Option<Self> {
        let spec = spec.to_lowercase();
        let (what, when) = spec.split_once('@').map_or((&*spec, None), |(what, when)| (what, Some(when)));
        let (name, values) = what.split_once('=').unwrap_or((what, ""));
        let values: Vec<&str> = values.split(',').map(str::trim).filter(|value| !value.is_empty()).collect();
        let taken = std::cell::Cell::new(0);
        let next = || values.get(taken.replace(taken.get() + 1));
        let number = |usual: f32, low: f32, high: f32| {
            next().map_or(Some(usual), |text| text.parse().ok()).filter(|value| (low..=high).contains(value))
        };
        let degrees = |usual| number(usual, -3600.0, 3600.0);
        let counts = |usual| number(usual, 0.0, MAX_READING.into());
        let sensor = || {
            number(2.0, 0.0, MOST_SENSORS as f32 - 1.0)
                .filter(|sensor| sensor.fract() == 0.0)
                .map(|sensor| sensor as usize)
        };
        // 1 for each wheel that is meant.
        let wheels = || match next().copied().unwrap_or("left") {
            "left" => Some(Vec2::X),
            "right" => Some(Vec2::Y),
            "both" => Some(Vec2::ONE),
            _ => None,
        };
        let reversed = || wheels().map(|wheels| Mat2::from_diagonal(1.0 - 2.0 * wheels));
        let harm = match name.trim() {
            "turned" => Harm::Turned(degrees(90.0)?),
            "lamp-moved" => Harm::LampMoved(degrees(90.0)?),
            "lamp-off" => Harm::LampOff,
            "sun" => Harm::Sun(Sun { counts: counts(150.0)?, degrees: degrees(30.0)? }),
            "flicker" => Harm::Flicker(counts(20.0)?),
            "scatter" => Harm::Scatter(number(0.3, 0.0, 10.0)?),
            "shadows" => Harm::Shadows,
            "light-stuck" => Harm::LightStuck(sensor()?, counts(0.0)? as u16),
            "proximity-stuck" => Harm::ProximityStuck(sensor()?, counts(1020.0)? as u16),
            "floor" => Harm::Floor(sensor()?, counts(200.0)? as u16),
            "proximity-frozen" => Harm::ProximityFrozen,
            "proximity-dark" => Harm::ProximityDark,
            "proximity-noise" => Harm::ProximityNoise(counts(20.0)?),
            "surface" => Harm::Surface(number(0.3, 0.0, 20.0)?),
            "battery" => Harm::Battery(number(3.0, 0.0, 100.0)? as u8),
            "slip" => Harm::Slip,
            "jam" => Harm::jam(1.0 - wheels()?),
            "motor-reversed" => Harm::Wiring { motors: reversed()?, counters: Mat2::IDENTITY },
            "counter-reversed" => Harm::Wiring { motors: Mat2::IDENTITY, counters: reversed()? },
            "wheel-reversed" => reversed().map(|both| Harm::Wiring { motors: both, counters: both })?,
            "motors-swapped" => Harm::Wiring { motors: SWAP, counters: Mat2::IDENTITY },
            "wheels-swapped" => Harm::Wiring { motors: SWAP, counters: SWAP },
            "any" => Harm::Any,
            _ => return None,
        };
        let by_hand = matches!(harm, Harm::Turned(_) | Harm::LampMoved(_));
        let usual =
            if by_hand { [Duration::from_secs(3), Duration::from_millis(500)] } else { [Duration::ZERO, FOR_EVER] };
        let mut times = when.into_iter().flat_map(|when| when.splitn(2, ':'));
        let [at, length] = usual.map(|usual| times.next().map_or(Some(usual), parse_time));
        (values.len() <= taken.get()).then_some(Self { harm, span: at?..at? + length?.max(Duration::from_millis(1)) })
    }

    /// Any of the mishaps, at any moment of a run's first ten seconds.
    pub fn draw(sensors: usize, random: &mut Random) -> Self {
        let sensor = random.below(sensors);
        let wheels = random.pick(&["left", "right", "both"]);
        let [reading, degrees] = [random.pick(&[0, 0, 1023, 1023, 250, 500]), random.around_zero(180.0) as i32];
        let (at, moment) = (random.below(10_000), 100 + random.below(3000));
        let when = if random.chance(0.5) { String::new() } else { format!("@{at}ms") };
        let specs = [
            format!("turned={degrees}@{at}ms:{moment}ms"),
            format!("lamp-moved={degrees}@{at}ms:{moment}ms"),
            format!("lamp-off{when}"),
            format!("sun={},{degrees}{when}", 20 + random.below(300)),
            format!("flicker={}{when}", 10 + random.below(40)),
            format!("shadows{when}"),
            format!("scatter=0.{}{when}", 2 + random.below(5)),
            format!("light-stuck={sensor},{reading}{when}"),
            format!("proximity-stuck={sensor},{reading}{when}"),
            format!("floor={sensor},{}{when}", 150 + random.below(250)),
            format!("proximity-frozen{when}"),
            format!("proximity-dark@{at}ms:{moment}ms"),
            format!("proximity-noise={}{when}", 10 + random.below(20)),
            format!("surface=0.{}{when}", 1 + random.below(5)),
            format!("jam={wheels}{when}"),
            format!("{}-reversed={wheels}", random.pick(&["motor", "counter", "wheel"])),
            format!("{}-swapped", random.pick(&["motors", "wheels"])),
        ];
        Self::parse(&specs[random.below(specs.len())]).expect("each is well-formed")
    }
}

pub fn parse_time(text: &str) -> Option<Duration> {
    humantime::parse_duration(text.trim()).ok().filter(|time| *time < FOR_EVER)
}
