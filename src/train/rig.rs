//! The decision path on a simulated robot, through raw counts and with the wire's delay.

use super::{Attempt, Episode, GoalKind, Ground, Handling, Upshot, ground::Survey};
use crate::control::{Briefing, Change, Decision, Halt, Input, Outlook, Pilot, Readings, Task, Trips};
use crate::sim::{Fault, Simulator, Step};
use glam::Vec2;
use khepera_calibration::Mm;
use khepera_protocol::{Counters, WheelSpeeds};
use std::time::Duration;

/// On the true pose, an arrival within this of the arrival radius is a success, and one beyond the
/// second is a false claim.
const ALLOWANCE_MM: f32 = 25.0;
const FALSE_CLAIM_MM: f32 = 50.0;

/// A tick that waits for an outside program's answer.
pub struct Question {
    pub briefing: Briefing,
    input: Input,
    outlook: Outlook,
}

pub struct Rig {
    pub simulator: Simulator,
    pub pilot: Pilot,
    /// Before the command arrives, and after.
    steps: [Step; 2],
    ticks: u64,
    faults: Vec<Fault>,
    /// The goal, unless that is the lamp, wherever it now is.
    point: Option<Vec2>,
    arrival_radius: f32,
    task: Task,
}

impl Rig {
    pub(super) fn new(episode: &Episode, pilot: Pilot) -> Self {
        let tick = episode.conditions.tick.as_secs_f32();
        // A reading is 10 ms old on average, and its reply and the command take 15% of a default tick.
        let delay = (0.01 + 0.15 * tick).min(0.9 * tick);
        let mut simulator = Simulator::new(episode.trial.clone(), episode.specimen.clone(), episode.random.branch(1));
        simulator.suffer(&episode.faults);
        Self {
            steps: [delay, tick - delay].map(|seconds| Step::new(seconds, &episode.specimen)),
            simulator,
            faults: episode.faults.clone(),
            pilot,
            ticks: 0,
            point: (episode.conditions.goal == GoalKind::Point).then(|| episode.target()),
            arrival_radius: episode.conditions.arrival_radius(),
            task: episode.conditions.goal.task(),
        }
    }

    pub fn time(&self) -> Duration {
        self.pilot.setup().tick * self.ticks as u32
    }

    #[inline]
    fn is_cut_off(&self) -> bool {
        self.faults.iter().any(|fault| fault.cuts_off(self.time()))
    }

    #[inline]
    pub fn sense(&mut self) -> Input {
        let is_due = |at: Duration| at <= self.time() && self.time() < at + self.pilot.setup().tick;
        if self.faults.iter().any(|fault| matches!(*fault, Fault::Reboot(at) if is_due(at))) {
            self.simulator.set_counters(Counters::default());
            self.simulator.set_speeds(WheelSpeeds::ZERO);
            if !self.is_cut_off() {
                self.pilot.apply(&Change::Rebase);
            }
        }
        if self.is_cut_off() {
            return Input { tick: self.ticks, ..Input::default() };
        }
        let robot = &mut self.simulator;
        let readings = Readings {
            counters: Some(robot.counters()),
            light: Some(robot.light()),
            speeds: robot.measured_speeds(),
            proximity: Some(robot.proximity()),
            ground: robot.ground(),
        };
        Input { tick: self.ticks, readings, ..Input::default() }
    }

    #[inline]
    pub fn act(&mut self, input: &Input) -> Decision {
        let decision = self.pilot.step(input);
        self.obey(decision.speeds());
        decision
    }

    /// The first half of a tick, for an external controller. [`Rig::answer`] must follow.
    #[inline]
    pub fn ask(&mut self) -> Question {
        let input = self.sense();
        let outlook = self.pilot.look(&input);
        Question { briefing: self.pilot.brief(&input, &outlook), input, outlook }
    }

    #[inline]
    pub fn answer(&mut self, question: &Question, speeds: WheelSpeeds) -> Decision {
        let decision = self.pilot.decide(&Input { answer: Some(speeds), ..question.input }, &question.outlook);
        self.obey(decision.speeds());
        decision
    }

    /// Lets the rest of the tick pass, with this command on its way.
    #[inline]
    fn obey(&mut self, speeds: WheelSpeeds) {
        let touches = self.simulator.touches();
        self.simulator.advance(&self.steps[0]);
        if self.is_cut_off() {
            self.pilot.note_sent(speeds, false);
        } else {
            self.simulator.set_speeds(speeds);
        }
        self.simulator.advance(&self.steps[1]);
        // With the bumper on, the controller knows only what it would on a real robot.
        if self.simulator.touches() > touches && !self.pilot.setup().guards.bumper {
            self.pilot.feel_contact();
        }
        self.ticks += 1;
    }

    #[inline]
    pub fn tick(&mut self) -> Decision {
        let input = self.sense();
        self.act(&input)
    }

    /// Until the robot believes it has arrived, would be held by the daemon, or runs out of time. It
    /// drives on after an outage, as with `--auto-resume`.
    pub fn drive(&mut self, limit: Duration, mut watch: impl FnMut(&Self, &Decision)) -> Attempt {
        self.drive_while(limit, |rig, decision| {
            watch(rig, decision);
            true
        })
    }

    pub fn drive_while(&mut self, limit: Duration, mut goes_on: impl FnMut(&Self, &Decision) -> bool) -> Attempt {
        let mut tally = Tally::default();
        while tally.goes_on(limit) {
            let decision = self.tick();
            tally.note(&decision, self);
            if !goes_on(self, &decision) {
                break;
            }
        }
        self.judge(tally, limit)
    }

    /// As [`Rig::drive`], for a pilot with an external controller. `answer` is asked at every tick.
    pub fn drive_by<E>(
        &mut self,
        limit: Duration,
        mut answer: impl FnMut(&Briefing) -> Result<WheelSpeeds, E>,
    ) -> Result<Attempt, E> {
        let mut tally = Tally::default();
        while tally.goes_on(limit) {
            let question = self.ask();
            let decision = self.answer(&question, answer(&question.briefing)?);
            tally.note(&decision, self);
        }
        Ok(self.judge(tally, limit))
    }

    /// From the true pose to the goal. A lamp that has only just gone out was still truly reached.
    #[inline]
    pub fn miss(&self) -> Mm {
        let goal = self.point.or(self.simulator.world().lamp.map(|lamp| lamp.at));
        Mm(goal.map_or(f32::INFINITY, |goal| goal.distance(self.simulator.position())))
    }

    /// Whether an arrival here is a success.
    pub fn is_at_goal(&self) -> bool {
        self.miss().0 - self.arrival_radius <= ALLOWANCE_MM
    }

    fn upshot(&self, halt: Option<Halt>, ground: Option<Ground>, limit: Duration) -> Upshot {
        match (halt, ground) {
            (Some(Halt::Arrived), _) if self.is_at_goal() => Upshot::Reached,
            (Some(Halt::Arrived), _) if self.miss().0 - self.arrival_radius > FALSE_CLAIM_MM => Upshot::FalseClaim,
            (Some(Halt::Arrived), _) => Upshot::StoppedShort,
            (Some(halt), _) => Upshot::Held(halt),
            (None, None) => Upshot::TimeOut,
            _ if self.simulator.contacts() > 0 => Upshot::Touched,
            (_, Some(ground)) if ground.is_enough(self.task, limit.as_secs_f32()) => Upshot::Passed,
            _ => Upshot::TooLittleGround,
        }
    }

    fn judge(&self, Tally { time, halt, trips, handling, survey }: Tally, limit: Duration) -> Attempt {
        let ground = (self.task != Task::Goal).then(|| survey.ground(&self.simulator));
        let upshot = self.upshot(halt, ground, limit);
        Attempt {
            reached: matches!(upshot, Upshot::Reached | Upshot::Passed),
            upshot,
            halt,
            seconds: time.as_secs_f32(),
            path: self.simulator.path(),
            path_ratio: None,
            contacts: self.simulator.contacts(),
            trips: trips.count,
            handling,
            miss: self.miss(),
            ground,
        }
    }
}

/// An attempt so far.
#[derive(Default)]
struct Tally {
    time: Duration,
    halt: Option<Halt>,
    trips: Trips,
    handling: Handling,
    survey: Survey,
}

impl Tally {
    #[inline]
    fn goes_on(&self, limit: Duration) -> bool {
        self.time < limit && self.halt.is_none()
    }

    #[inline]
    fn note(&mut self, decision: &Decision, rig: &Rig) {
        self.time += rig.pilot.setup().tick;
        if rig.task != Task::Goal {
            self.survey.note(&rig.simulator);
        }
        self.handling.note(decision);
        self.trips.note(decision.tripped(), self.time);
        self.halt = decision.halt().filter(|&halt| halt != Halt::Stale);
    }
}
