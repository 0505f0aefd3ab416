//! Why the wheels are held at zero, and what the user can do about it.

use crate::control::{Halt, Miswiring, Trouble};

/// Where advice is read, and so what it can tell the user to type or press.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Audience {
    Terminal,
    Page,
}

impl Audience {
    fn pick(self, terminal: &'static str, page: &'static str) -> &'static str {
        if self == Self::Terminal { terminal } else { page }
    }

    pub fn resume(self) -> &'static str {
        self.pick("run `khepera resume`", "press Resume")
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hold {
    Stopped,
    Starting,
    Released,
    /// The controller is external, and no program is connected.
    NoProgram,
    Unplugged,
    /// The robot answers, but too late for the tick.
    Delay {
        delay_ms: u32,
    },
    Reboot,
    Freeze,
    Sleep,
    Battery,
    /// The decision path would not drive on.
    Halted(Halt),
}

impl Hold {
    pub const ARRIVED: Self = Self::Halted(Halt::Arrived);
    pub const EDGE: Self = Self::Halted(Halt::Trouble(Trouble::Edge));

    pub fn name(self) -> &'static str {
        match self {
            Self::Stopped => "stopped",
            Self::Starting => "starting",
            Self::Released => "released",
            Self::NoProgram => "no-program",
            Self::Unplugged => "unplugged",
            Self::Delay { .. } => "delay",
            Self::Reboot => "reboot",
            Self::Freeze => "freeze",
            Self::Sleep => "sleep",
            Self::Battery => "battery",
            Self::Halted(halt) => halt.name(),
        }
    }

    pub fn cause(self) -> String {
        let cause = match self {
            Self::Stopped => "it was told to stop",
            Self::Starting => "a service does not move until it is told to",
            Self::Released => "the driver let go",
            Self::NoProgram => "no program is connected",
            Self::Unplugged => "the port closed",
            Self::Delay { delay_ms } => {
                return format!("the link's delay has grown: replies come {delay_ms} ms late, too late for the tick");
            }
            Self::Reboot => "the robot restarted",
            Self::Freeze => "the daemon froze, so the wheels were stopped",
            Self::Sleep => "the computer was suspended (put to sleep)",
            Self::Battery => "the battery is nearly flat",
            Self::Halted(Halt::Arrived) => "the goal is reached",
            Self::Halted(Halt::NoLamp) => "no lamp is in sight",
            Self::Halted(Halt::NoProgress) => {
                "the robot gave up, as it came no nearer to the goal and found no new way"
            }
            Self::Halted(Halt::Lost) => "the robot is lost: it moved while its wheel counters were restarted",
            Self::Halted(Halt::DeadState) => "the controller knows no safe choice here",
            Self::Halted(Halt::Stale) => "the robot's replies failed for over a second",
            Self::Halted(Halt::Trouble(trouble)) => match trouble {
                Trouble::Blind => "the robot is blind: its proximity readings are all zero, or never change",
                Trouble::Stuck(sensor) => {
                    return format!(
                        "proximity sensor {sensor} is stuck: its reading stays the same whichever way it faces"
                    );
                }
                Trouble::Edge => "the robot sees no floor under it: it is at an edge, lifted, or on something black",
                Trouble::Stalled => "a driven wheel does not turn",
                Trouble::Slipping => "the wheels slip: they turn, but what is in front comes no nearer",
                Trouble::Miswired(Miswiring::LeftReversed) => {
                    "the robot is miswired: its left motor or counter runs backwards"
                }
                Trouble::Miswired(Miswiring::RightReversed) => {
                    "the robot is miswired: its right motor or counter runs backwards"
                }
                Trouble::Miswired(Miswiring::BothReversed) => {
                    "the robot is miswired: both motors or both counters run backwards"
                }
                Trouble::Miswired(Miswiring::Swapped) => {
                    "the robot is miswired: its motors or its counters are swapped"
                }
                Trouble::Miswired(Miswiring::Mirrored) => {
                    "the robot is miswired: the light shows it turning the wrong way"
                }
            },
        };
        cause.into()
    }

    pub fn cure(self, audience: Audience) -> String {
        let (resume, goal) = (audience.resume(), audience.pick("with `khepera goal`", "by clicking the map"));
        let on_terminal = |more| audience.pick(more, "");
        match self {
            Self::Stopped | Self::Starting | Self::Freeze => resume.into(),
            Self::Released => format!("drive on, or {resume} to hand back to the controller"),
            Self::NoProgram => "start yours, and it takes the wheels".into(),
            Self::Unplugged => format!("plug the adapter back in, then {resume}"),
            Self::Delay { .. } => {
                format!(
                    "check the network or the radio link and {resume}, or start a new run, which fits its tick to the delay"
                )
            }
            Self::Reboot => format!("check its power, then {resume}"),
            Self::Battery => format!("charge or change it, then {resume}"),
            Self::Sleep => format!("check where the robot is, then {resume}"),
            Self::Halted(Halt::Arrived) => format!("give a new one {goal}, or move the lamp and {resume}"),
            Self::Halted(Halt::NoLamp) => {
                format!("switch it on, shut out any sun and {resume}, or give a point {goal}")
            }
            Self::Halted(Halt::NoProgress) => format!("clear a way and {resume}, or give another goal {goal}"),
            Self::Halted(Halt::Lost) => {
                format!("start a new run from a known place, or {resume} to go on from where it last knew")
            }
            Self::Halted(Halt::DeadState) => {
                format!("move the robot and {resume}{}", on_terminal("; `khepera show` lists dead states"))
            }
            Self::Halted(Halt::Stale) => format!("check its power and cable, then {resume}"),
            Self::Halted(Halt::Trouble(trouble)) => match trouble {
                Trouble::Blind => {
                    let first = on_terminal("; if it is a Khepera I, run with `--calibration khepera1`");
                    format!("shade it from the sun or restart it, then {resume}{first}")
                }
                Trouble::Stuck(_) => {
                    format!("clean or uncover it{} and {resume}", on_terminal(", check it with `khepera probe`,"))
                }
                Trouble::Edge => {
                    format!("drive it backwards, or set it down on a light floor away from the edge, and {resume}")
                }
                Trouble::Stalled => format!("free the robot and {resume}"),
                Trouble::Slipping => format!("free the robot, cover dark obstacles with white paper, and {resume}"),
                Trouble::Miswired(_) => format!("check the motors' and the encoders' plugs, then {resume}"),
            },
        }
    }

    pub(super) fn is_lifted_by_goal(self) -> bool {
        matches!(self, Self::Halted(Halt::Arrived | Halt::NoLamp | Halt::NoProgress))
    }

    /// Whether a person may drive while it lasts.
    pub(super) fn accepts_driver(self) -> bool {
        self.is_lifted_by_goal()
            || matches!(
                self,
                Self::Released | Self::NoProgram | Self::EDGE | Self::Halted(Halt::Lost | Halt::DeadState)
            )
    }

    /// Of several holds, the highest is shown first.
    pub(super) fn priority(self) -> u8 {
        match self {
            Self::Stopped | Self::Starting | Self::Sleep => 4,
            // Resuming without knowing of these can do harm.
            Self::Battery | Self::Halted(Halt::Lost | Halt::Trouble(Trouble::Edge | Trouble::Miswired(_))) => 3,
            Self::ARRIVED => 1,
            Self::NoProgram => 0,
            _ => 2,
        }
    }

    /// The user or the goal brought it about, so a run that ends in it has not failed.
    pub fn is_deliberate(self) -> bool {
        matches!(self, Self::Stopped | Self::Starting | Self::Released | Self::NoProgram | Self::ARRIVED | Self::Sleep)
    }

    /// How often in a row `--auto-resume` may lift it. Faults of the line do the robot no harm.
    pub fn automatic_resumes(self) -> u32 {
        match self {
            _ if self.is_deliberate() => 0,
            Self::Battery | Self::Halted(Halt::Lost | Halt::NoProgress) => 0,
            Self::Halted(Halt::Trouble(Trouble::Edge | Trouble::Miswired(_))) => 0,
            Self::Halted(Halt::Trouble(_) | Halt::NoLamp | Halt::DeadState) => 3,
            _ => u32::MAX,
        }
    }
}
