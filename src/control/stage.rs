//! The stages of the decision path, as logs and replay speak of them.

use super::{Decision, estimator, mission, policy, shield};
use khepera_calibration::Profile;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    Estimator,
    Mission,
    Policy,
    Shield,
}

impl Stage {
    pub const ALL: [Self; 4] = [Self::Estimator, Self::Mission, Self::Policy, Self::Shield];

    pub fn name(self) -> &'static str {
        ["estimator", "mission", "policy", "shield"][self as usize]
    }

    /// Whether this stage gave the same in both.
    pub fn agrees(self, a: &Decision, b: &Decision) -> bool {
        match self {
            Self::Estimator => a.estimate == b.estimate,
            Self::Mission => a.guidance == b.guidance,
            Self::Policy => a.choice == b.choice,
            Self::Shield => a.verdict == b.verdict,
        }
    }

    pub fn output(self, decision: &Decision) -> String {
        match self {
            Self::Estimator => format!("{:?}", decision.estimate),
            Self::Mission => format!("{:?}", decision.guidance),
            Self::Policy => format!("{:?}", decision.choice),
            Self::Shield => format!("{:?}", decision.verdict),
        }
    }
}

/// Each stage's version. It rises when the stage gives anything else for the same inputs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Versions(pub [u32; 4]);

impl Versions {
    pub const CURRENT: Self = Self([estimator::VERSION, mission::VERSION, policy::VERSION, shield::VERSION]);
    /// Of logs in format 1.
    pub const FIRST_RELEASE: Self = Self([0; 4]);

    /// These differ from the current ones only for robots with ground sensors.
    const WITHOUT_GROUND_MEMORY: Self = Self([3, 3, 3, 2]);

    /// Whether the stage gives what today's would, for this robot.
    pub fn is_current(self, stage: Stage, profile: &Profile) -> bool {
        let equals = |other: Self| self.0[stage as usize] == other.0[stage as usize];
        equals(Self::CURRENT) || (profile.ground.is_none() && equals(Self::WITHOUT_GROUND_MEMORY))
    }
}
