//! The daemon's states, as one pure machine.

use super::hold_set::HoldSet;
use super::{Audience, Hold, SHUTDOWN_TIMEOUT};
use crate::control::{Change, Halt, Helm};
use khepera_protocol::WheelSpeeds;
use std::time::Duration;

/// How long the line may fail before the robot is held, and must work before an automatic resume.
const GRACE: Duration = Duration::from_secs(1);

/// After driving for this long, the robot has its automatic resumes back.
const FORGIVEN: Duration = Duration::from_secs(30);

/// The controller drives only while there is no hold. Times are since the run began.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct State {
    pub holds: HoldSet,
    pub is_disconnected: bool,
    is_ending: bool,
    manual_command: Option<ManualCommand>,
    /// The wheels are at zero from then on, but driving goes on if the readings return in time.
    stale_since: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct ManualCommand {
    speeds: WheelSpeeds,
    until: Duration,
}

/// All that the loop acts on, from its clients or from its own ticks.
#[derive(Clone, Debug, PartialEq)]
pub enum Signal {
    Stop,
    Resume,
    Change(Change),
    Drive {
        speeds: WheelSpeeds,
        until: Duration,
    },
    /// Asks for what has been learned so far.
    Snapshot,
    /// Before each decision.
    Tick,
    Decided {
        halt: Option<Halt>,
        goal_known: bool,
        /// How late replies come, if that is why they fail.
        excess_delay: Option<Duration>,
    },
    Fault(Hold),
    Reconnected,
    /// The run is over, and its last stop is not confirmed yet.
    Ending,
}

impl Signal {
    /// Whether a client that sent it waits for the robot to confirm a stop.
    pub(super) fn is_stop(&self) -> bool {
        matches!(self, Self::Stop | Self::Fault(_))
    }
}

/// When a hold begins and ends without the user.
#[derive(Clone, Copy, Debug, Default)]
pub struct HoldRules {
    pub auto_resume: bool,
    /// An arrival only ends an episode.
    pub learning: bool,
    /// The controller is external, and no program is connected.
    pub lacks_program: bool,
    /// The automatic resumes in a row from holds that allow only a few, and when the last was.
    resumes: u32,
    last_resume: Duration,
    /// Since then, the readings have been good and no fault has occurred.
    healthy_since: Duration,
}

impl HoldRules {
    pub fn new(auto_resume: bool) -> Self {
        Self { auto_resume, ..Self::default() }
    }

    fn may_auto_resume(&self, hold: Hold) -> bool {
        self.auto_resume && self.resumes < hold.automatic_resumes()
    }

    /// The first of the holds that only the user can lift.
    pub fn lasting_hold(&self, state: State) -> Option<Hold> {
        let mut holds = state.holds;
        holds.remove_where(|hold| hold == Hold::NoProgram || self.may_auto_resume(hold));
        holds.get_primary()
    }

    /// Gives the next state.
    pub fn follow(&mut self, mut state: State, signal: &Signal, now: Duration) -> State {
        match *signal {
            Signal::Stop => self.add_hold(&mut state, Hold::Stopped, now),
            Signal::Fault(hold) => {
                state.is_disconnected |= hold == Hold::Unplugged;
                self.add_hold(&mut state, hold, now);
            }
            Signal::Reconnected => {
                state.is_disconnected = false;
                self.healthy_since = now;
            }
            Signal::Ending => state.is_ending = true,
            Signal::Resume if !state.is_disconnected => {
                state = State { stale_since: state.stale_since.filter(|_| state.holds.is_empty()), ..State::default() };
                self.resumes = 0;
            }
            Signal::Change(Change::SetRoute(_)) => state.holds.remove_where(Hold::is_lifted_by_goal),
            Signal::Drive { speeds: WheelSpeeds::ZERO, .. } => state.release_driver(),
            Signal::Drive { speeds, until } if state.accepts_driver() => {
                state.manual_command = Some(ManualCommand { speeds, until });
            }
            Signal::Tick if state.manual_command.is_some_and(|command| now >= command.until) => state.release_driver(),
            Signal::Decided { halt, goal_known, excess_delay } => {
                self.apply_halt(&mut state, halt, excess_delay, now);
                self.lift_cured_holds(&mut state, goal_known, now);
            }
            Signal::Resume | Signal::Change(_) | Signal::Drive { .. } | Signal::Tick | Signal::Snapshot => {}
        }
        if self.lacks_program {
            state.holds.insert(Hold::NoProgram);
        } else {
            state.holds.remove_where(|hold| hold == Hold::NoProgram);
        }
        if state.is_driving() && now > self.last_resume + FORGIVEN {
            self.resumes = 0;
        }
        state
    }

    fn add_hold(&mut self, state: &mut State, hold: Hold, now: Duration) {
        self.healthy_since = now;
        // A driver may back away from an edge while that hold lasts.
        if state.holds.contains(hold) && hold.accepts_driver() {
            return;
        }
        // The controller must never take over from a driver by itself.
        if hold != Hold::Stopped {
            state.release_driver();
        }
        state.manual_command = None;
        state.holds.insert(hold);
    }

    fn apply_halt(&mut self, state: &mut State, halt: Option<Halt>, excess_delay: Option<Duration>, now: Duration) {
        let stale_since = state.stale_since.take().unwrap_or(now);
        match halt {
            Some(Halt::Stale) => {
                state.stale_since = Some(stale_since);
                state.release_driver();
                self.healthy_since = now;
                if now >= stale_since + GRACE {
                    state.hold_for_link(excess_delay);
                }
            }
            Some(Halt::Arrived) if self.learning => {}
            Some(halt) => self.add_hold(state, Hold::Halted(halt), now),
            None => {}
        }
    }

    fn lift_cured_holds(&mut self, state: &mut State, goal_known: bool, now: Duration) {
        if now < self.healthy_since + GRACE || state.is_disconnected {
            return;
        }
        let is_cured = |hold| self.may_auto_resume(hold) && (hold != Hold::Halted(Halt::NoLamp) || goal_known);
        let is_counted = state.holds.iter().any(|hold| is_cured(hold) && hold.automatic_resumes() < u32::MAX);
        state.holds.remove_where(is_cured);
        if is_counted {
            self.resumes += 1;
            self.last_resume = now;
        }
    }
}

impl State {
    /// The most important hold, unless a person is driving.
    pub fn hold(self) -> Option<Hold> {
        self.holds.get_primary().filter(|_| self.manual_command.is_none())
    }

    /// While the port is away, that matters more than why the robot will then be held.
    pub fn shown_hold(self) -> Option<Hold> {
        let hold = if self.is_disconnected { Some(Hold::Unplugged) } else { self.hold() };
        hold.filter(|_| !self.is_ending)
    }

    pub fn helm(self) -> Helm {
        match self.manual_command {
            Some(command) => Helm::Manual(command.speeds),
            None if self.holds.is_empty() => Helm::Controller,
            None => Helm::Held,
        }
    }

    pub fn is_driving(self) -> bool {
        self.helm() == Helm::Controller && self.stale_since.is_none()
    }

    pub fn is_recovering(self) -> bool {
        self.helm() == Helm::Controller && self.stale_since.is_some()
    }

    pub fn name(self) -> &'static str {
        match self.helm() {
            _ if self.is_ending => "ending",
            _ if self.is_disconnected => "reconnecting",
            Helm::Controller if self.is_recovering() => "recovering",
            Helm::Controller => "driving",
            Helm::Manual(_) => "manual",
            Helm::Held => "held",
        }
    }

    pub fn describe(self) -> String {
        match self.shown_hold() {
            _ if self.is_ending => format!("ending: trying for up to {SHUTDOWN_TIMEOUT:?} to stop the robot"),
            Some(hold) => format!("{}: {}; {}", self.name(), hold.cause(), hold.cure(Audience::Terminal)),
            None if self.is_recovering() => "recovering: the readings are stale, so the wheels are told to stop".into(),
            None => self.name().into(),
        }
    }

    /// A key that is still down must not undo a stop or override a fault.
    pub fn accepts_driver(self) -> bool {
        self.stale_since.is_none() && self.holds.iter().all(Hold::accepts_driver)
    }

    fn release_driver(&mut self) {
        if self.manual_command.take().is_some() {
            self.holds.insert(Hold::Released);
        }
    }

    /// The first late reply can come after the hold has begun, and then gives its true cause.
    fn hold_for_link(&mut self, excess_delay: Option<Duration>) {
        let silence = Hold::Halted(Halt::Stale);
        if let Some(delay) = excess_delay {
            self.holds.remove_where(|hold| hold == silence);
            self.holds.insert(Hold::Delay { delay_ms: delay.as_millis().try_into().unwrap_or(u32::MAX) });
        } else if !self.holds.iter().any(|hold| matches!(hold, Hold::Delay { .. })) {
            self.holds.insert(silence);
        }
    }
}
