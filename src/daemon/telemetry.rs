//! What the loop tells the rest of the process, through bounded queues that it never waits on.

use super::{Audience, Hold, Plan, Recent, State, Summary, Wheels, history::History, program::Punctuality};
use crate::control::{Change, ControllerFile, Freshness, Goal, Halt, Route, rcs::Vocabulary};
use crate::link::LinkCounters;
use crate::record::{Event, EventKind, Lesson, TickRecord};
use khepera_calibration::Robot;
use khepera_protocol::Battery;
use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};
use std::time::Duration;
use tokio::time::Instant;

const QUEUE: usize = 512;
const EVENTS_KEPT: usize = 100;

/// The loop as of its last tick.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// When this was true: since the run began, and by the computer's clock.
    pub time: Duration,
    pub at: Instant,
    pub state: State,
    pub wheels: Wheels,
    pub record: TickRecord,
    /// When the last proximity reading came.
    pub heard: Duration,
    /// One that only the user can lift.
    pub lasting_hold: Option<Hold>,
    pub vocabulary: Vocabulary,
    /// The goal that is pursued, and its place in the route.
    pub goal: Goal,
    pub leg: usize,
    /// The route's last goal has been reached.
    pub arrived: bool,
    pub learning: bool,
    /// The last episode to have ended.
    pub lesson: Option<Lesson>,
    pub ticks: u64,
    pub overruns: u64,
    pub bumper_trips: u32,
    pub link: LinkCounters,
    pub battery: Option<Battery>,
    /// Judged over several readings.
    pub battery_is_low: bool,
    /// There if the controller is external.
    pub program: Option<Punctuality>,
}

impl Progress {
    pub(super) fn before_first_tick(plan: &Plan) -> Self {
        let is_external = plan.setup.controller.is_external();
        let mut state = State::default();
        for hold in plan.start_held.then_some(Hold::Starting).into_iter().chain(is_external.then_some(Hold::NoProgram))
        {
            state.holds.insert(hold);
        }
        Self {
            time: Duration::ZERO,
            at: Instant::now(),
            state,
            wheels: Wheels::Stopped,
            record: TickRecord::default(),
            heard: Duration::ZERO,
            lasting_hold: None,
            vocabulary: Vocabulary::default(),
            goal: plan.setup.route.goals()[0],
            leg: 0,
            arrived: false,
            learning: plan.setup.learn,
            lesson: None,
            ticks: 0,
            overruns: 0,
            bumper_trips: 0,
            link: LinkCounters::default(),
            battery: None,
            battery_is_low: false,
            program: is_external.then(Punctuality::default),
        }
    }

    /// What to do about the hold as things stand now, which may not be as they did when it began.
    pub fn cure(&self, audience: Audience) -> Option<String> {
        let (hold, decision) = (self.state.shown_hold()?, &self.record.decision);
        let has_cleared = |news| format!("{news}, so {}", audience.resume());
        Some(match hold {
            _ if self.state.is_disconnected => hold.cure(audience),
            Hold::Delay { .. } if decision.estimate.freshness == Freshness::Stale => hold.cure(audience),
            _ if decision.estimate.freshness == Freshness::Stale => {
                let news = if hold == Hold::Halted(Halt::Stale) { "" } else { "the robot does not answer now, so " };
                format!("{news}{}", Hold::Halted(Halt::Stale).cure(audience))
            }
            Hold::Halted(Halt::Stale) | Hold::Unplugged => has_cleared("the robot answers again"),
            Hold::Delay { .. } => has_cleared("the replies come in time again"),
            Hold::Battery if !self.battery_is_low => has_cleared("it has recovered"),
            Hold::Halted(Halt::NoLamp) if decision.guidance.target.is_some() => has_cleared("there is one now"),
            Hold::EDGE if !decision.estimate.may_be_at_edge => has_cleared("it sees a floor again"),
            _ => hold.cure(audience),
        })
    }
}

#[expect(clippy::large_enum_variant, reason = "boxing the common case would allocate at every tick")]
enum Report {
    Progress(Progress),
    Event(Event),
    Learned(Arc<ControllerFile>),
    Ended(Summary),
}

pub struct Publisher {
    queue: rtrb::Producer<Report>,
    dropped: Arc<AtomicU64>,
}

impl Publisher {
    fn push(&mut self, report: Report) {
        if self.queue.push(report).is_err() {
            self.dropped.fetch_add(1, Relaxed);
        }
    }

    pub fn progress(&mut self, progress: Progress) {
        self.push(Report::Progress(progress));
    }

    pub fn event(&mut self, event: Event) {
        self.push(Report::Event(event));
    }

    pub fn ended(&mut self, summary: Summary) {
        self.push(Report::Ended(summary));
    }

    pub fn learned(&mut self, controller: ControllerFile) {
        self.push(Report::Learned(Arc::new(controller)));
    }
}

pub struct Telemetry {
    queue: rtrb::Consumer<Report>,
    dropped: Arc<AtomicU64>,
    pub progress: Progress,
    /// Rises for as long as the loop turns, with or without a port.
    pub heartbeats: u64,
    pub events: Recent<Event>,
    pub history: History,
    /// The newest snapshot of a learning controller.
    pub learned: Option<Arc<ControllerFile>>,
    /// The last outside program to have connected.
    pub program: Option<Arc<ControllerFile>>,
    pub route: Route,
    /// How the run ended, once it has.
    pub summary: Option<Summary>,
}

impl Telemetry {
    pub(super) fn channel(plan: &Plan) -> (Publisher, Self) {
        let ((producer, queue), dropped) = (rtrb::RingBuffer::new(QUEUE), Arc::<AtomicU64>::default());
        (
            Publisher { queue: producer, dropped: dropped.clone() },
            Self {
                queue,
                dropped,
                progress: Progress::before_first_tick(plan),
                heartbeats: 0,
                events: Recent::new(EVENTS_KEPT),
                history: History::new(Robot::new(plan.setup.profile.clone())),
                learned: None,
                program: None,
                route: plan.setup.route.clone(),
                summary: None,
            },
        )
    }

    pub fn dropped(&self) -> u64 {
        self.dropped.load(Relaxed)
    }

    pub(super) fn catch_up(&mut self) {
        while let Ok(report) = self.queue.pop() {
            match report {
                Report::Learned(controller) => self.learned = Some(controller),
                Report::Ended(summary) => self.summary = Some(summary),
                Report::Event(event) => {
                    match &event.kind {
                        EventKind::Change(Change::Install(file)) if file.is_external() => {
                            self.program = Some(file.clone())
                        }
                        EventKind::Change(Change::SetRoute(route)) => self.route = route.clone(),
                        _ => {}
                    }
                    self.history.add_event(&event);
                    self.events.push(event);
                }
                Report::Progress(progress) => {
                    (self.progress, self.heartbeats) = (progress, self.heartbeats + 1);
                    self.history.add_progress(&progress);
                }
            }
        }
    }
}
