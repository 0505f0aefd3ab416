//! What a simulated robot's sensors read.

use super::{Simulator, rays::Reach};
use crate::sim::{Disc, Segment, lighting::Shine, specimen::Underside};
use glam::Vec2;
use khepera_protocol::{Ground, Light, MOST_SENSORS, PerSensor, Proximity};

impl Simulator {
    #[inline]
    fn to_local(&self, vector: Vec2) -> Vec2 {
        Vec2::new(self.facing.x, -self.facing.y).rotate(vector)
    }

    #[inline]
    fn noise(&mut self) -> [f32; MOST_SENSORS] {
        let mut noise = [0.0; MOST_SENSORS];
        for chunk in noise[..self.axes.len()].chunks_mut(8) {
            chunk.iter_mut().zip(self.random.noise()).for_each(|(slot, draw)| *slot = draw);
        }
        noise
    }

    /// Raises each sensor's signal to what these shapes of this brightness reflect.
    #[inline]
    fn reflect(&self, segments: &[Segment], discs: impl Iterator<Item = Disc>, brightness: f32, signals: &mut [f32]) {
        let local = |point: Vec2| self.to_local(point - self.position);
        let (mut reach, mut any) = (Reach::default(), !segments.is_empty());
        for segment in segments {
            self.rays.cast_at_segment(Segment { from: local(segment.from), to: local(segment.to) }, &mut reach);
        }
        for disc in
            discs.filter(|disc| disc.distance(self.position) < self.specimen.geometry.radius() + self.specimen.sight())
        {
            self.rays.cast_at_disc(Disc { centre: local(disc.centre), ..disc }, &mut reach);
            any = true;
        }
        for (i, signal) in signals.iter_mut().enumerate().filter(|_| any) {
            let reflected = brightness * self.specimen.signal(i, self.rays.gap(i, &reach));
            *signal = if reflected > *signal { reflected } else { *signal };
        }
    }

    #[inline]
    pub fn proximity(&mut self) -> Proximity {
        if let Some(frozen) = self.last_proximity.filter(|_| self.now.proximity_frozen) {
            return frozen;
        }
        let (noise, count, surface) = (self.noise(), self.axes.len(), self.now.surface);
        let signals = &mut [0.0; MOST_SENSORS][..count];
        let walls_apart = if surface.walls == surface.obstacles { 0 } else { self.near_walls };
        let (walls, obstacles) = self.near_segments.split_at(walls_apart);
        self.reflect(walls, std::iter::empty(), surface.walls, signals);
        self.reflect(obstacles, self.near_discs.iter().copied().chain(self.movers()), surface.obstacles, signals);
        let (now, quantum, fineness) = (&self.now, self.specimen.quantum, self.specimen.fineness);
        let ceiling = self.specimen.model.build().ceiling;
        *self.last_proximity.insert(Proximity(PerSensor::from_fn(count, |i| {
            let reading =
                now.floors[i] + signals[i] + now.proximity_noise * noise[i] + f32::from(quantum) / (2.0 * fineness);
            let sound = (reading.min(ceiling) * fineness) as u16 & !(quantum - 1);
            now.stuck_proximity[i].map_or(sound, |stuck| stuck * fineness as u16)
        })))
    }

    #[inline]
    pub fn ground(&mut self) -> Ground {
        let Underside { places, readings } = &self.specimen.underside;
        if places.is_empty() {
            return Ground::default();
        }
        let noise = self.random.noise();
        Ground(PerSensor::from_fn(places.len(), |i| {
            let is_beyond = !self.world.holds_up(self.position + self.facing.rotate(places[i]));
            (readings[i][usize::from(is_beyond)] * (1.0 + 0.01 * noise[i])) as u16
        }))
    }

    #[inline]
    pub fn light(&mut self) -> Light {
        let hidden = |at| !self.world.is_clear(Segment { from: self.position, to: at }, 0.0);
        let lamp = self.now.lamp.filter(|lamp| !(lamp.shadows && hidden(lamp.at)));
        let parts = lamp.map(|lamp| lamp.shine(self.position, &self.specimen.lamp_curve)).unwrap_or_default();
        let parts = parts.map(|shine| Shine {
            direction: self.to_local(shine.direction),
            scattered: shine.scattered + self.now.scatter * shine.direct,
            ..shine
        });
        let (sun, noise) = (self.to_local(self.now.sun), self.noise());
        // The sensors are read one after another, so each meets the mains at a later phase.
        let mut flicker = Vec2::ZERO;
        if self.now.flicker > 0.0 {
            flicker = Vec2::from_angle(self.random.angle()) * self.now.flicker;
        }
        Light(PerSensor::from_fn(self.axes.len(), |i| {
            flicker = flicker.rotate(Vec2::new(0.8, 0.6));
            let from =
                |shine: &Shine| shine.direct * self.specimen.lobe(self.axes[i].dot(shine.direction)) + shine.scattered;
            let counts =
                parts.iter().filter(|shine| shine.direct > 0.0).map(from).sum::<f32>() + self.axes[i].dot(sun).max(0.0);
            let sound = self.specimen.light_reading(i, self.world.room_light + flicker.x, counts, noise[i]);
            self.now.stuck_light[i].map_or(sound, |stuck| stuck * self.specimen.fineness as u16)
        }))
    }
}
