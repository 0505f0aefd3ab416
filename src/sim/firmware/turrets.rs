//! The gripper and the K213 camera. They answer, but the gripper finds nothing to hold.

use super::{Chassis, done, reply, strict_numbers};
use std::array::from_fn;

const PIXELS: usize = 64;
/// In radians: the camera's view, and the lamp's width in it.
const VIEW: f32 = 0.63;
const LAMP_WIDTH: f32 = 0.05;

#[derive(Debug)]
pub struct Turrets {
    arm: i32,
    is_closed: bool,
}

impl Default for Turrets {
    fn default() -> Self {
        Self { arm: 190, is_closed: false }
    }
}

/// An even grey, with the lamp in it. It runs from the left.
fn image(chassis: &Chassis) -> [u8; PIXELS] {
    let robot = &chassis.simulator;
    let bearing = robot.world().lamp.map(|lamp| robot.pose().to_local(lamp.at).to_angle());
    from_fn(|pixel| {
        let facing = VIEW * (0.5 - (pixel as f32 + 0.5) / PIXELS as f32);
        let lit = bearing.map_or(0.0, |bearing| libm::expf(-((facing - bearing) / LAMP_WIDTH).powi(2)));
        (110.0 + 145.0 * lit) as u8
    })
}

impl Turrets {
    /// `fields` follow the `T`. None for wrong arguments.
    pub fn answer(&mut self, fields: &[u8], chassis: &Chassis) -> Option<String> {
        let [b',', id, b',', letter, rest @ ..] = fields else { return None };
        let (numbers, image) = (strict_numbers(rest, &[])?, image(chassis));
        let every = |step: usize| image.iter().step_by(step).map(|&pixel| i32::from(pixel)).collect::<Vec<_>>();
        let place_of =
            |pixel: Option<&u8>| image.iter().position(|other| Some(other) == pixel).map(|at| vec![at as i32]);
        let values = match (id, letter, &numbers[..]) {
            (b'1' | b'2', b'B', []) => vec![1, 0],
            (b'1', b'D', &[closed @ 0..=1]) => {
                self.is_closed = closed == 1;
                vec![]
            }
            (b'1', b'E', &[arm @ 0..=255]) => {
                self.arm = arm;
                vec![]
            }
            (b'1', b'H', [0]) => vec![if self.is_closed { 255 } else { 0 }],
            (b'1', b'H', [1]) => vec![self.arm],
            (b'1', b'F' | b'G' | b'J', []) => vec![0],
            (b'2', b'N', []) => every(1),
            (b'2', b'S' | b'M', []) => every(2),
            (b'2', b'T', []) => every(4),
            (b'2', b'Q', &[first @ 0..=56]) => every(1)[first as usize..][..8].into(),
            (b'2', b'R', &[first @ 0..=48]) => every(1)[first as usize..][..16].into(),
            (b'2', b'O', []) => place_of(image.iter().max())?,
            (b'2', b'P', []) => place_of(image.iter().min())?,
            (b'2', b'L', []) => vec![0, every(1).iter().sum::<i32>() / PIXELS as i32],
            (b'2', b'U', [0..=7]) => vec![],
            _ => return None,
        };
        Some(reply(&format!("t,{},{}", char::from(*id), done(*letter)), values))
    }
}
