//! The four stages, joined.

use super::ground::GroundMemory;
use super::policy::{Controller, Escape, Hand, Program, rcs::Rule};
use super::{Briefing, GoalSeen, Halt, Outlook, Steerer};
use super::{Choice, ControllerFile, Decision, Estimate, Freshness, Goal, Guidance, Helm, Input, Learned, Percept};
use super::{Policy, Reason, Restraint, Route, Standing, estimator::Estimator, mission::Mission, shield::Shield};
use khepera_calibration::{Profile, Robot};
use khepera_protocol::{Light, Proximity, WheelSpeeds};
use std::{sync::Arc, time::Duration};

/// What stands between a policy and the wheels. Only simulations switch any of it off.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Guards {
    pub cap: bool,
    pub bumper: bool,
    /// Stops the wheels for a stall, or for any other trouble that the estimator finds.
    pub stall: bool,
    pub tether: bool,
    pub escape: bool,
}

impl Guards {
    pub const ALL: Self = Self { cap: true, bumper: true, stall: true, tether: true, escape: true };
    pub const CAP_ONLY: Self = Self { cap: true, bumper: false, stall: false, tether: false, escape: false };
}

/// All that a run's decisions depend on, besides its inputs and changes.
#[derive(Clone, Debug)]
pub struct Setup {
    pub profile: Arc<Profile>,
    pub controller: Arc<ControllerFile>,
    pub route: Route,
    pub tick: Duration,
    pub seed: u64,
    pub learn: bool,
    pub guards: Guards,
}

/// What happens to the pilot between two ticks. Logs keep each, so that a replay can repeat it.
#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    SetRoute(Route),
    Install(Arc<ControllerFile>),
    /// The robot rebooted, so its counters restart.
    Rebase,
}

#[derive(Clone, Debug)]
pub struct Pilot {
    setup: Setup,
    robot: Arc<Robot>,
    estimator: Estimator,
    ground: Option<Box<GroundMemory>>,
    mission: Mission,
    policy: Escape<Controller>,
    shield: Shield,
    last: Decision,
    /// Whether the robot acknowledged the last command.
    acknowledged: bool,
    collided: bool,
    /// The last raw readings that came, for briefings. At first nothing is near, and it is dark.
    heard: (Proximity, Light),
}

impl Pilot {
    pub fn new(setup: Setup) -> Self {
        let robot = Arc::new(Robot::new(setup.profile.clone()));
        let controller = Controller::new(&setup, robot.clone());
        Self::assemble(setup, robot, controller)
    }

    fn assemble(setup: Setup, robot: Arc<Robot>, controller: Controller) -> Self {
        Self {
            estimator: Estimator::new(robot.clone(), setup.tick.as_secs_f32()),
            ground: GroundMemory::new(&robot).filter(|_| setup.guards.stall).map(Box::new),
            mission: Mission::new(&setup, robot.clone()),
            policy: Escape::new(controller, &setup, robot.clone()),
            shield: Shield::new(&setup, robot.clone()),
            last: Decision::default(),
            acknowledged: true,
            collided: false,
            heard: (
                Proximity(robot.sensors.map(|_| 0)),
                Light(robot.sensors.map(|_| robot.profile.dialect.highest_reading())),
            ),
            setup,
            robot,
        }
    }

    /// A pilot for a robot that was put down somewhere else, with all that this one has learned.
    pub fn moved(self, goal: Goal, seed: u64) -> Self {
        let mut controller = self.policy.inner;
        controller.start_episode();
        Self::assemble(Setup { route: goal.into(), seed, ..self.setup }, self.robot, controller)
    }

    pub fn setup(&self) -> &Setup {
        &self.setup
    }

    pub fn robot(&self) -> &Robot {
        &self.robot
    }

    /// The place in the route of the goal that is pursued, from 0.
    pub fn leg(&self) -> usize {
        self.mission.leg()
    }

    pub fn goal(&self) -> Goal {
        self.mission.goal()
    }

    pub fn learned(&self) -> &Learned {
        &self.policy.inner.learned
    }

    /// The rule that made this pilot's last decision, if one did.
    pub fn winner(&self, decision: &Decision) -> Option<Rule> {
        match (decision.reason(), self.learned()) {
            (Reason::Rule(index), Learned::Rcs(rcs)) => Some(rcs.rule(index)),
            _ => None,
        }
    }

    /// How often the wheel counters have restarted unannounced.
    pub fn counter_jumps(&self) -> u32 {
        self.estimator.counter_jumps()
    }

    /// The controller's file, with what it has learned.
    pub fn snapshot(&self) -> ControllerFile {
        let ControllerFile { name, tick, task, trained, .. } = &*self.setup.controller;
        ControllerFile {
            name: name.clone(),
            tick: *tick,
            task: *task,
            trained: trained.trim_end_matches(ControllerFile::CHECKPOINT_SUFFIX).to_owned()
                + ControllerFile::CHECKPOINT_SUFFIX,
            design: self.learned().design(),
        }
    }

    pub fn apply(&mut self, change: &Change) {
        match change {
            Change::SetRoute(route) => {
                self.setup.route = route.clone();
                self.mission.set_route(route.clone());
                self.policy.start_episode();
            }
            Change::Install(file) => {
                // What was checked is what runs, so a deployed controller does not learn.
                (self.setup.controller, self.setup.learn) = (file.clone(), false);
                self.policy.inner = Controller::new(&self.setup, self.robot.clone());
                self.mission.stop_learning();
            }
            Change::Rebase => self.estimator.rebase(),
        }
    }

    /// What became of the last decision: these speeds were sent, and acknowledged or not.
    pub fn note_sent(&mut self, speeds: WheelSpeeds, acknowledged: bool) {
        (self.last.verdict.speeds, self.acknowledged) = (speeds, acknowledged);
    }

    /// For simulations without the bumper, which alone know of a true contact.
    pub fn feel_contact(&mut self) {
        self.collided = true;
    }

    #[inline]
    pub fn step(&mut self, input: &Input) -> Decision {
        let outlook = self.look(input);
        self.decide(input, &outlook)
    }

    /// The first half of a step, which does not need `input.answer`. [`Pilot::decide`] must follow.
    #[inline]
    pub fn look(&mut self, input: &Input) -> Outlook {
        self.first_stages(input, None)
    }

    #[inline]
    pub fn decide(&mut self, input: &Input, outlook: &Outlook) -> Decision {
        self.last_stages(input, outlook, None)
    }

    /// Gives each stage what the stages before it gave in the log, so that each is judged alone.
    pub fn repeat(&mut self, input: &Input, logged: &Decision) -> Decision {
        let outlook = self.first_stages(input, Some(logged));
        self.last_stages(input, &outlook, Some(logged))
    }

    /// What to tell an outside program between the two halves of a step.
    #[inline]
    pub fn brief(&mut self, input: &Input, Outlook { estimate, guidance }: &Outlook) -> Briefing {
        let (proximity, light) = (input.readings.proximity, input.readings.light);
        self.heard = (proximity.unwrap_or(self.heard.0), light.unwrap_or(self.heard.1));
        let halt = Halt::of(estimate, guidance.standing, self.setup.guards.stall);
        let (restraint, pose) = (self.last.verdict.restraint, estimate.odometry.pose);
        Briefing {
            tick: input.tick,
            seconds: self.seconds(input),
            gaps_mm: self.add_virtual_walls(estimate).map_or(estimate.gaps, |walled| walled.gaps),
            proximity: self.heard.0,
            light: self.heard.1,
            fresh: proximity.is_some() && light.is_some(),
            pose,
            pose_doubt_mm: estimate.odometry.doubt,
            goal: guidance.target.map(|target| GoalSeen::new(target, pose)),
            speeds_mm_s: self.setup.profile.odometry.in_mm_s(estimate.speeds),
            restraint,
            steered_by: match (input.helm, guidance.standing) {
                _ if halt.is_some() => Steerer::Nobody,
                (Helm::Held, _) => Steerer::Nobody,
                (Helm::Manual(_), _) => Steerer::Hand,
                _ if restraint == Restraint::Unwinding => Steerer::Shield,
                (_, Standing::Checking(_)) => Steerer::Check,
                _ => Steerer::Program,
            },
            hold: halt.filter(|&halt| halt != Halt::Stale).map(|halt| halt.name().into()),
        }
    }

    #[inline]
    fn seconds(&self, input: &Input) -> f64 {
        input.tick as f64 * self.setup.tick.as_secs_f64()
    }

    /// None unless the robot has seen an edge.
    #[inline]
    fn add_virtual_walls(&self, estimate: &Estimate) -> Option<Estimate> {
        self.ground.as_ref()?.add_virtual_walls(estimate, &self.robot)
    }

    #[inline]
    fn first_stages(&mut self, input: &Input, logged: Option<&Decision>) -> Outlook {
        let estimate = self.estimator.update(input, self.last.speeds(), self.acknowledged);
        let known = logged.map_or(&estimate, |logged| &logged.estimate);
        if let Some(ground) = &mut self.ground {
            ground.update(&input.readings.ground, known, &self.robot);
        }
        let walled = self.add_virtual_walls(known);
        let guidance = self.mission.guide(walled.as_ref().unwrap_or(known), input.helm, input.tick);
        Outlook { estimate, guidance }
    }

    #[inline]
    fn last_stages(&mut self, input: &Input, outlook: &Outlook, logged: Option<&Decision>) -> Decision {
        let Outlook { estimate, guidance } = outlook;
        let known = logged.map_or(estimate, |logged| &logged.estimate);
        let walled = self.add_virtual_walls(known);
        let choice =
            self.choose(input, walled.as_ref().unwrap_or(known), logged.map_or(guidance, |logged| &logged.guidance));
        let passed_on = logged.map_or(choice, |logged| logged.choice);
        // Not even the cable is unwound for a program that does not answer.
        let helm = if passed_on.reason == Reason::Unanswered { Helm::Held } else { input.helm };
        let verdict = self.shield.restrain(passed_on.speeds, known, self.ground.as_deref(), helm);

        let decision = Decision { estimate: *estimate, guidance: *guidance, choice, verdict };
        self.last = *logged.unwrap_or(&decision);
        self.acknowledged = true;
        self.policy.is_refused = matches!(self.last.verdict.restraint, Restraint::NearEdge | Restraint::UnseenFloor);
        self.collided = self.last.tripped() || (self.collided && self.last.estimate.freshness == Freshness::OneMissed);
        decision
    }

    /// Asks whichever policy has the wheels.
    #[inline]
    fn choose(&mut self, input: &Input, estimate: &Estimate, guidance: &Guidance) -> Choice {
        let percept = Percept {
            gaps: estimate.gaps,
            target: guidance.target,
            odometry: estimate.odometry,
            speeds: estimate.speeds,
            collided: self.collided,
            seconds: self.seconds(input),
            task: self.mission.goal().task(),
        };
        if guidance.waypoints != self.last.guidance.waypoints {
            self.policy.start_episode();
        }
        let unwinding = self.last.verdict.restraint == Restraint::Unwinding;
        let (is_external, answered) = (self.setup.controller.is_external(), input.answer.is_some());
        let interruption = match (input.helm, estimate.freshness, guidance.standing) {
            (_, Freshness::Stale, _) => Choice::halt(Reason::Blind),
            (Helm::Held, ..) => Choice::halt(Reason::Held),
            // Letting go of the keys must stop the robot even in a tick without proximity.
            (Helm::Manual(speeds), ..) => Hand(speeds).decide(&percept),
            (.., Standing::UnderWay) if is_external && answered => Program(input.answer).decide(&percept),
            // A lost reply uses up the tick, so this is also for a program that had no time to answer.
            (_, Freshness::OneMissed, Standing::UnderWay | Standing::Roaming) => {
                return Choice::plain(self.last.speeds(), Reason::Repeat);
            }
            (.., Standing::UnderWay | Standing::Checking(_)) if is_external && !answered => {
                Program(None).decide(&percept)
            }
            (.., Standing::UnderWay) if !unwinding => return self.policy.decide(&percept),
            (.., Standing::Roaming) if !unwinding => {
                return Choice { reason: Reason::Searching, ..self.policy.decide(&percept) };
            }
            (.., Standing::UnderWay | Standing::Roaming) => Choice::halt(Reason::Unwinding),
            (.., Standing::Searching(speeds)) => {
                self.policy.start_episode();
                Choice::plain(speeds, Reason::Searching)
            }
            (.., Standing::Leaving(speeds)) => {
                self.policy.start_episode();
                Choice::plain(speeds, Reason::Leaving)
            }
            (.., Standing::Checking(speeds)) => Choice::plain(speeds, Reason::Checking),
            (.., Standing::Gauging(speeds)) => {
                self.policy.pause();
                return Choice::plain(speeds, Reason::Gauging);
            }
            (.., Standing::Arrived) => Choice::halt(Reason::Arrived),
            (.., Standing::NoLamp) => Choice::halt(Reason::NoLamp),
            (.., Standing::NoProgress) => Choice::halt(Reason::NoProgress),
            (.., Standing::Lost) => Choice::halt(Reason::Lost),
        };
        self.policy.interrupt();
        interruption
    }
}
