//! One particular robot: the truth that a profile only estimates.

use super::{Model, world::DARK};
use crate::random::Random;
use glam::Vec2;
use khepera_calibration::{Curve, Geometry, Mm, Odometry, Profile};
use khepera_protocol::{Dialect, PerSensor};
use std::{array::from_fn, sync::LazyLock};

/// A Khepera II's proximity sensors see no further, in mm.
const SIGHT: usize = 80;

/// A light sensor's lobe is kept at this many cosines.
const LOBE_POINTS: usize = 33;

/// A sensor's counts above its floor at each whole mm of a Khepera II's, before it saturates.
type Response = [f32; SIGHT + 1];

/// A robot's sensors that face the floor.
#[derive(Clone, Copy, Debug, Default)]
pub struct Underside {
    pub places: PerSensor<Vec2>,
    /// What each reads over the table, and beyond its edge.
    pub readings: PerSensor<[f32; 2]>,
}

/// Counts are of ten bits, whatever its converters have.
#[derive(Clone, Debug)]
pub struct Specimen {
    pub model: Model,
    /// How many of its own counts make one of ten bits.
    pub fineness: f32,
    pub underside: Underside,
    /// What a light sensor reads in full glare, and whether the robot gives its readings upside down.
    brightest: f32,
    light_rises: bool,
    pub geometry: Geometry,
    pub odometry: Odometry,
    /// What each proximity sensor reads with nothing in sight.
    pub floors: PerSensor<f32>,
    responses: Vec<Response>,
    /// Proximity readings are multiples of this power of two.
    pub quantum: u16,
    /// Deviations in counts.
    pub proximity_noise: f32,
    pub light_noise: f32,
    /// Each proximity sensor is three rays: its axis, and this many radians to either side.
    pub half_cone: f32,
    /// The counts that a full-strength lamp takes off the reading, by distance.
    pub lamp_curve: Curve,
    pub light_gains: PerSensor<f32>,
    pub light_offsets: PerSensor<f32>,
    /// The share of a lamp's light that a sensor takes in, by the cosine of the angle to it.
    lobe: [f32; LOBE_POINTS],
    /// Each count of light makes a sensor less sensitive by this share.
    pub light_softness: f32,
    /// The motors' time constant in seconds.
    pub motor_lag: f32,
    /// The deviation of a wheel's speed over 100 ms, as a share of it. The counters see this.
    pub wheel_noise: f32,
    /// The same for slip on the floor, which they do not see.
    pub slip: f32,
}

impl Specimen {
    fn with_body(model: Model, profile: &Profile) -> Self {
        let published = [
            [75.0, 425.0],
            [100.0, 400.0],
            [200.0, 250.0],
            [400.0, 125.0],
            [550.0, 100.0],
            [750.0, 75.0],
            [900.0, 50.0],
        ];
        // Beyond the published points the light falls with the square of the distance.
        let further = [1100.0, 1400.0, 2000.0, 3000.0, 10_000.0].map(|mm: f32| [mm, 50.0 * (900.0 / mm).powi(2)]);
        Self {
            model,
            fineness: profile.fineness(),
            underside: Underside::default(),
            brightest: 50.0,
            light_rises: profile.light.rises,
            geometry: profile.geometry,
            odometry: profile.odometry,
            floors: profile.geometry.sensors.map(|_| 0.0),
            responses: Vec::new(),
            quantum: 1,
            proximity_noise: 4.0,
            light_noise: 2.0,
            half_cone: 15f32.to_radians(),
            lamp_curve: Curve::try_from([&published[..], &further].concat()).expect("the lamp's curve falls"),
            light_gains: profile.geometry.sensors.map(|_| 1.0),
            light_offsets: profile.geometry.sensors.map(|_| 0.0),
            lobe: from_fn(|point| point as f32 / (LOBE_POINTS - 1) as f32),
            light_softness: 0.0,
            motor_lag: 0.03,
            wheel_noise: 0.05,
            slip: 0.005,
        }
    }

    /// In mm. No proximity sensor sees further.
    #[inline]
    pub fn sight(&self) -> f32 {
        SIGHT as f32 * self.model.build().reach
    }

    /// From each sensor's whole readings.
    fn set_responses(&mut self, readings: impl FnMut(usize) -> Response) {
        let readings: Vec<Response> = (0..self.floors.len()).map(readings).collect();
        self.floors = PerSensor::from_fn(readings.len(), |i| readings[i][SIGHT]);
        self.responses = readings.iter().map(|sensor| sensor.map(|reading| reading - sensor[SIGHT])).collect();
    }

    pub fn set_lobe(&mut self, by_cosine: impl Fn(f32) -> f32) {
        self.lobe = from_fn(|point| by_cosine(point as f32 / (LOBE_POINTS - 1) as f32));
    }

    /// A robot of this model, whose sensors differ from each other as much as real ones do.
    pub fn draw(model: Model, body: &Profile, random: &mut Random) -> Self {
        let mut specimen = Self::with_body(model, body);
        let build = model.build();
        let usual: Response = from_fn(|mm| model.signal(mm as f32 * build.reach));
        specimen.set_responses(|_| match model {
            Model::Khepera1 => {
                // At 25 mm real sensors read from 150 to 817, which is the curve moved by up to 7 mm.
                let (floor, shift) = (random.between(build.floors.0, build.floors.1), random.between(0.0, 7.0));
                from_fn(|mm| floor + model.signal(mm as f32 - shift))
            }
            Model::Paper => usual,
            _ => {
                let (floor, gain) = (random.between(build.floors.0, build.floors.1), random.between(0.7, 1.3));
                usual.map(|signal| floor + gain * signal)
            }
        });
        if model == Model::Paper {
            return Self {
                proximity_noise: 0.0,
                light_noise: 0.0,
                half_cone: 0.0,
                motor_lag: 0.001,
                slip: 0.0,
                ..specimen
            };
        }
        specimen.quantum = if matches!(model, Model::Khepera2 | Model::Khepera2White) { 4 } else { 1 };
        specimen.light_gains = specimen.light_gains.map(|_| 1.0 + random.around_zero(0.05));
        specimen.light_offsets = specimen.light_offsets.map(|_| random.around_zero(3.0));
        specimen.misjudge_wheels(random.around_zero(0.001), random.around_zero(0.002));
        if model.dialect() != Dialect::Khepera {
            specimen.brightest = random.between(0.0, 30.0);
        }
        if !build.has_encoders {
            // A stepper motor keeps its speed exactly, but for the steps that it loses.
            (specimen.wheel_noise, specimen.slip) = (0.0, 2.0 * specimen.slip);
        }
        if let Some(ground) = body.ground.filter(|_| model != Model::EPuck) {
            // An e-puck's ground module has ten bits.
            let highest = if model == Model::EPuck2 { 1023.0 } else { f32::from(body.dialect.highest_reading()) };
            let (table, beyond) = (random.between(0.4, 0.85) * highest, random.between(0.01, 0.13) * highest);
            let readings =
                ground.sensors.map(|_| [table, beyond].map(|level| level * (1.0 + random.around_zero(0.15))));
            specimen.underside = Underside { places: ground.sensors, readings };
        }
        specimen
    }

    /// The robot that a calibrated profile was measured on, or else any robot of its model.
    pub fn for_profile(profile: &Profile, random: &mut Random) -> Self {
        static USUAL_LIGHT: LazyLock<[Curve; 9]> =
            LazyLock::new(|| Model::ALL.map(|model| model.profile().light.curve));
        let model = Model::of(profile);
        let (mut specimen, build) = (Self::draw(model, profile, random), model.build());
        let fineness = specimen.fineness;
        if !profile.nominal {
            specimen.set_responses(|i| {
                let sensor = profile.proximity.sensor(i);
                let (Mm(range), faintest) = sensor.curve.furthest();
                let fading =
                    |mm: f32| sensor.floor + (faintest - sensor.floor) * libm::expf((range - mm) / (8.0 * build.reach));
                let reading = |mm: f32| if mm <= range { sensor.curve.reading(Mm(mm)) } else { fading(mm) };
                from_fn(|entry| reading(entry as f32 * build.reach) / fineness)
            });
        }
        if profile.light.curve != USUAL_LIGHT[model as usize] {
            let (light, room, span) = (&profile.light, profile.light.mean_room(), build.light_span * fineness);
            // A drawn lamp is as much larger as the robot is.
            let scale = profile.geometry.scale();
            let knots: Vec<_> = light
                .curve
                .knots()
                .iter()
                .map(|&[mm, reading]| [mm / scale, (room - reading).max(0.0) / span])
                .collect();
            specimen.lamp_curve = Curve::try_from(knots).unwrap_or(specimen.lamp_curve);
            (specimen.light_gains, specimen.light_offsets) = (light.gains, light.room.map(|room| room / span - DARK));
        }
        specimen
    }

    /// A robot of `model` with the profile's body, or else one that fits the profile.
    pub fn of(model: Option<Model>, profile: &Profile, random: &mut Random) -> Self {
        match model {
            Some(model) => Self::draw(model, profile, random),
            None => Self::for_profile(profile, random),
        }
    }

    /// Makes the left wheel larger than the right by `mismatch`, and the wheelbase wider by
    /// `wheelbase`, both as shares.
    pub fn misjudge_wheels(&mut self, mismatch: f32, wheelbase: f32) {
        self.odometry.left_mm_per_pulse *= 1.0 + mismatch / 2.0;
        self.odometry.right_mm_per_pulse *= 1.0 - mismatch / 2.0;
        self.odometry.wheelbase_mm.0 *= 1.0 + wheelbase;
    }

    /// Changes each proximity sensor's gain by up to this share, either way.
    pub fn scatter_gains(&mut self, spread: f32, random: &mut Random) {
        (0..self.responses.len()).for_each(|sensor| self.amplify(sensor, 1.0 + random.around_zero(spread)));
    }

    pub fn amplify(&mut self, sensor: usize, gain: f32) {
        self.responses[sensor] = self.responses[sensor].map(|signal| gain * signal);
    }

    /// The noiseless reading at a gap, before it saturates.
    pub fn response(&self, sensor: usize, gap: f32) -> f32 {
        self.floors[sensor] + self.signal(sensor, gap)
    }

    #[inline]
    pub(super) fn signal(&self, sensor: usize, gap: f32) -> f32 {
        look_up(&self.responses[sensor], gap / self.model.build().reach)
    }

    #[inline]
    pub(super) fn lobe(&self, cosine: f32) -> f32 {
        look_up(&self.lobe, cosine * (LOBE_POINTS - 1) as f32)
    }

    #[inline]
    pub(super) fn light_reading(&self, sensor: usize, room: f32, counts: f32, noise: f32) -> u16 {
        let taken_in = self.light_gains[sensor] * counts / (1.0 + self.light_softness * counts);
        let reading = (room + self.light_offsets[sensor] - taken_in).max(self.brightest) + self.light_noise * noise;
        let highest = self.model.dialect().highest_reading();
        let reading = ((reading * self.model.build().light_span * self.fineness + 0.5) as u16).min(highest);
        if self.light_rises { highest - reading } else { reading }
    }
}

/// Between a table's entries, and held at its ends.
#[inline]
fn look_up<const N: usize>(table: &[f32; N], at: f32) -> f32 {
    let at = at.clamp(0.0, (N - 1) as f32 - 0.001);
    let whole = (at as u8 as usize).min(N - 2);
    table[whole] + (table[whole + 1] - table[whole]) * (at - whole as f32)
}
