//! A world and a robot as they are at one moment, with the mishaps that are in force.

use crate::sim::{Harm, Lamp, Specimen, Sun, Surfaces, World};
use glam::{Mat2, Vec2};
use khepera_protocol::PerSensor;

#[derive(Clone, Debug)]
pub struct Circumstances {
    pub lamp: Option<Lamp>,
    pub sun: Vec2,
    pub flicker: f32,
    pub scatter: f32,
    pub surface: Surfaces,
    pub slippery: bool,
    pub floors: PerSensor<f32>,
    pub proximity_noise: f32,
    pub proximity_frozen: bool,
    pub stuck_proximity: PerSensor<Option<u16>>,
    pub stuck_light: PerSensor<Option<u16>>,
    pub motors: Mat2,
    pub counters: Mat2,
    pub battery_percent: u8,
}

impl Circumstances {
    pub fn new(world: &World, specimen: &Specimen) -> Self {
        let sound = specimen.floors.map(|_| None);
        Self {
            lamp: world.lamp,
            sun: world.sun.map_or(Vec2::ZERO, Sun::beam),
            flicker: world.flicker,
            scatter: 0.0,
            surface: world.surface,
            slippery: world.slippery,
            floors: specimen.floors,
            proximity_noise: specimen.proximity_noise,
            proximity_frozen: false,
            stuck_proximity: sound,
            stuck_light: sound,
            motors: Mat2::IDENTITY,
            counters: Mat2::IDENTITY,
            battery_percent: 80,
        }
    }

    /// A sensor that the robot does not have cannot be harmed.
    pub fn suffer(&mut self, harm: Harm) {
        fn set<T>(values: &mut [T], sensor: usize, value: T) {
            if let Some(slot) = values.get_mut(sensor) {
                *slot = value;
            }
        }
        match harm {
            Harm::LampOff => self.lamp = None,
            Harm::Sun(sun) => self.sun = sun.beam(),
            Harm::Flicker(counts) => self.flicker = counts,
            Harm::Scatter(share) => self.scatter = share,
            Harm::Shadows => self.lamp = self.lamp.map(|lamp| Lamp { shadows: true, ..lamp }),
            Harm::LightStuck(sensor, reading) => set(&mut self.stuck_light, sensor, Some(reading)),
            Harm::ProximityStuck(sensor, reading) => set(&mut self.stuck_proximity, sensor, Some(reading)),
            Harm::Floor(sensor, floor) => set(&mut self.floors, sensor, floor.into()),
            Harm::ProximityFrozen => self.proximity_frozen = true,
            Harm::ProximityDark => self.stuck_proximity.fill(Some(0)),
            Harm::ProximityNoise(counts) => self.proximity_noise = counts,
            Harm::Surface(brightness) => self.surface = Surfaces { walls: brightness, obstacles: brightness },
            Harm::Battery(percent) => self.battery_percent = percent,
            Harm::Slip => self.slippery = true,
            Harm::Wiring { motors, counters } => {
                (self.motors, self.counters) = (motors * self.motors, counters * self.counters)
            }
            // The simulator moves what a hand moves, and draws `Any`.
            Harm::Turned(_) | Harm::LampMoved(_) | Harm::Any => {}
        }
    }
}
