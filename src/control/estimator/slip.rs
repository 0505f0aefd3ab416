//! Noticing wheels that slip while the robot pushes something too dark for the bumper.

use super::{Motion, surface::Mark};

/// The wheels slip if they roll this far, within this many radians of one heading, at an obstacle
/// that has stopped coming nearer.
const SLIP_MM: f32 = 35.0;
const SAME_HEADING: f32 = 0.6;
/// An obstacle has come nearer, or gone, when its distance changes by these ratios.
const NEARER: f32 = 0.88;
const GONE: f32 = 1.3;

#[derive(Clone, Copy, Debug, Default)]
pub struct SlipWatch {
    /// Where the obstacle last came nearer, and how often it has.
    nearest: Option<(Mark, u8)>,
    pub slipping: bool,
}

impl SlipWatch {
    /// Takes a front sensor's distance to what it sees.
    #[inline]
    pub fn update(&mut self, distance: Option<f32>, motion: &Motion) {
        let Some(distance) = distance else { return *self = Self::default() };
        let now = Mark::new(distance, motion);
        let (nearest, closings) =
            self.nearest.filter(|(mark, _)| mark.turned(motion) < SAME_HEADING).unwrap_or((now, 0));
        self.nearest = Some(match distance / nearest.distance {
            ..NEARER => (now, closings.saturating_add(1)),
            GONE.. => (now, 0),
            _ => (nearest, closings),
        });
        // A floor that jumps comes nearer only once.
        self.slipping = closings >= 2 && nearest.advanced(motion) > SLIP_MM;
    }
}
