//! Seeded random numbers. Logs replay from a seed, so every draw is derived here from the
//! generator's documented stream; `rand`'s distributions may change between releases.

use rand_xoshiro::{
    Xoshiro256PlusPlus,
    rand_core::{Rng, SeedableRng},
};

#[derive(Clone, Debug)]
pub struct Random(Xoshiro256PlusPlus);

/// What a stream is for. Training and evaluation never share one, whatever their seeds.
#[derive(Clone, Copy, Debug)]
pub enum Stream {
    Policy = 1,
    Emulator = 2,
    Faults = 3,
    Evaluation = 4,
    Training = 5,
    Experiment = 6,
    Mission = 7,
    Escape = 8,
}

impl Random {
    pub fn new(stream: Stream, seed: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed)).branch(stream as u64)
    }

    /// An independent generator for the `index`th of many things; this one is left as it is.
    pub fn branch(&self, index: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(self.clone().bits() ^ index.wrapping_mul(0xd134_2543_de82_ef95)))
    }

    /// An independent generator, different at each call.
    pub fn split(&mut self) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(self.bits()))
    }

    #[inline]
    pub fn bits(&mut self) -> u64 {
        self.0.next_u64()
    }

    #[inline]
    pub fn between(&mut self, low: f32, high: f32) -> f32 {
        low + (high - low) * (self.bits() >> 40) as f32 / (1 << 24) as f32
    }

    /// Uniform within `spread` of zero.
    pub fn around_zero(&mut self, spread: f32) -> f32 {
        self.between(-spread, spread)
    }

    pub fn angle(&mut self) -> f32 {
        self.around_zero(std::f32::consts::PI)
    }

    #[inline]
    pub fn chance(&mut self, probability: f32) -> bool {
        self.between(0.0, 1.0) < probability
    }

    #[inline]
    pub fn below(&mut self, count: usize) -> usize {
        ((u128::from(self.bits()) * count as u128) >> 64) as usize
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// Mean 0 and deviation 1, as the sum of four uniform draws: normal but for its far tails.
    #[inline]
    pub fn normal(&mut self) -> f32 {
        let bits = self.bits();
        let sum: u32 = [0, 16, 32, 48].into_iter().map(|shift| u32::from((bits >> shift) as u16)).sum();
        (sum as f32 - 131_070.0) / 37_837.0
    }

    /// Eight triangular draws of mean 0 and deviation 1, for the price of two.
    #[inline]
    pub fn noise(&mut self) -> [f32; 8] {
        let (a, b) = (self.bits().to_le_bytes(), self.bits().to_le_bytes());
        std::array::from_fn(|i| (f32::from(a[i]) - f32::from(b[i])) * (1.0 / 104.5))
    }
}
