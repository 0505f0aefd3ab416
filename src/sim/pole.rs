//! The CbMU paper's pole on a cart.

const CART_KG: f32 = 1.0;
const POLE_KG: f32 = 0.1;
const HALF_LENGTH_M: f32 = 0.5;
const GRAVITY: f32 = 9.8;
const FORCE_N: f32 = 10.0;
const STEP_SECONDS: f32 = 0.02;

#[derive(Clone, Copy, Debug, Default)]
pub struct CartPole {
    pub x: f32,
    pub x_rate: f32,
    /// Radians, positive for a lean to the right.
    pub theta: f32,
    pub theta_rate: f32,
}

impl CartPole {
    /// Semi-implicit Euler; the explicit kind adds energy until no policy holds the pole.
    pub fn push(&mut self, right: bool) {
        let (sin, cos) = libm::sincosf(self.theta);
        let mass = CART_KG + POLE_KG;
        let drive =
            (if right { FORCE_N } else { -FORCE_N } + POLE_KG * HALF_LENGTH_M * self.theta_rate.powi(2) * sin) / mass;
        let spin = (GRAVITY * sin - cos * drive) / (HALF_LENGTH_M * (4.0 / 3.0 - POLE_KG * cos * cos / mass));
        self.x_rate += STEP_SECONDS * (drive - POLE_KG * HALF_LENGTH_M * spin * cos / mass);
        self.theta_rate += STEP_SECONDS * spin;
        self.x += STEP_SECONDS * self.x_rate;
        self.theta += STEP_SECONDS * self.theta_rate;
    }
}
