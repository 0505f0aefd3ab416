//! The fixed-tick loop. It never waits for a disk, a terminal, a client or their locks.

mod connection;
mod lapses;
mod signals;

use super::{Hold, HoldRules, Outcome, Plan, Platform, Progress, Signal, Summary, Wheels};
use super::{
    battery::BatteryWatch,
    clock::RunClock,
    extras::{Extras, Found},
    findings::Findings,
    journal::Journal,
    poll::Poll,
    program::Seat,
};
use super::{guardian::patience, inbox::Inbox};
use crate::control::{Briefing, Change, Decision, Halt, Helm, Input, Readings, Trips, Trouble};
use crate::link::{Link, LinkCounters};
use crate::record::{Event, EventKind, TickRecord, Timing};
use khepera_protocol::WheelSpeeds;
use std::{io, sync::atomic::Ordering, time::Duration};
use tokio::time::Instant;

const SNAPSHOT_EVERY: Duration = Duration::from_secs(1);

pub struct TickLoop<P: Platform> {
    platform: P,
    plan: Plan,
    journal: Journal,
    clock: RunClock,
    progress: Progress,
    next_tick: u64,
    last_beat: Instant,
    /// When the freeze began that the next beat is to deal with.
    frozen_at: Option<Duration>,
    /// As of the last tick's end.
    stop_acknowledged: bool,
    rules: HoldRules,
    findings: Findings,
    trips: Trips,
    next_snapshot: Duration,
    /// No event is dated later, however long the last stop takes.
    end_time: Duration,
    inbox: Inbox,
    seat: Seat,
    extras: Extras,
    battery: BatteryWatch,
}

impl<P: Platform> TickLoop<P> {
    pub(super) fn new(platform: P, plan: Plan, inbox: Inbox, seat: Seat, extras: Extras, journal: Journal) -> Self {
        Self {
            clock: RunClock::start(platform.total_sleep()),
            progress: Progress::before_first_tick(&plan),
            rules: HoldRules::new(plan.auto_resume),
            findings: Findings::default(),
            platform,
            plan,
            journal,
            next_tick: 0,
            last_beat: Instant::now(),
            frozen_at: None,
            stop_acknowledged: true,
            trips: Trips::default(),
            next_snapshot: Duration::ZERO,
            end_time: Duration::MAX,
            inbox,
            seat,
            extras,
            battery: BatteryWatch::default(),
        }
    }

    /// Takes a link whose robot is identified and stopped. Fails only before anything has moved.
    pub async fn run(mut self, mut link: Link<P::Port>) -> anyhow::Result<Summary> {
        self.platform.guard(&link, patience(self.plan.setup.tick))?;
        (self.clock, self.last_beat) = (RunClock::start(self.platform.total_sleep()), Instant::now());
        if self.progress.state.hold().is_some() {
            self.note(EventKind::State, self.progress.state.describe());
        }
        let outcome = loop {
            if let Some(outcome) = self.outcome() {
                break outcome;
            }
            if link.port.stream().is_none() {
                self.reconnect(&mut link).await;
            } else if let Err(error) = self.tick(&mut link).await {
                self.disconnect(&mut link, &error);
            }
            self.publish_wheels(&link, self.progress.record.decision.speeds());
            self.inbox.answer(self.stop_acknowledged);
        };
        self.end_time = self.now();
        let stop_confirmed = self.shut_down(&mut link).await;
        self.journal.publish_learning();
        let summary = Summary::new(outcome, &self.progress, self.end_time, self.journal.final_path(), stop_confirmed);
        self.seat.close(&summary);
        let text = summary.ending() + if stop_confirmed { "" } else { ", stop not confirmed" };
        self.note(EventKind::End(summary.cause().into()), text);
        self.journal.publisher.ended(summary.clone());
        Ok(summary)
    }

    fn publish_wheels(&mut self, link: &Link<P::Port>, commanded: WheelSpeeds) {
        let wheels = self.progress.wheels.told(commanded, self.now());
        match link.port.stream() {
            Some(_) => self.publish(link.is_stopped(), wheels),
            None => self.publish(false, wheels.out_of_reach()),
        }
    }

    /// The wheels are taken to be `otherwise` if no stop stands acknowledged.
    fn publish(&mut self, stop_acknowledged: bool, otherwise: Wheels) {
        let wheels = if stop_acknowledged { Wheels::Stopped } else { otherwise };
        if let Some((kind, text)) = wheels.news_since(self.progress.wheels) {
            self.note(kind, text.into());
        }
        (self.stop_acknowledged, self.progress.wheels) = (stop_acknowledged, wheels);
        (self.progress.time, self.progress.at) = (self.now(), Instant::now());
        self.progress.lasting_hold = self.rules.lasting_hold(self.progress.state);
        self.journal.publisher.progress(self.progress);
    }

    fn now(&self) -> Duration {
        self.clock.now()
    }

    fn outcome(&self) -> Option<Outcome> {
        if self.progress.state.holds.contains(Hold::ARRIVED) && !self.plan.stay {
            Some(Outcome::GoalReached)
        } else if self.plan.quit.load(Ordering::Relaxed) {
            Some(Outcome::Interrupted)
        } else if self.plan.ends_when_held && self.progress.lasting_hold.is_some_and(|hold| !hold.is_deliberate()) {
            Some(Outcome::GivenUp)
        } else {
            let next = self.start_of(self.next_tick).max(self.now());
            self.plan.duration.filter(|&duration| next >= duration).map(|_| Outcome::DurationOver)
        }
    }

    fn start_of(&self, tick: u64) -> Duration {
        Duration::from_nanos(self.plan.setup.tick.as_nanos() as u64 * tick)
    }

    /// The first tick that is not more than half over.
    fn first_open_tick(&self) -> u64 {
        let period = self.plan.setup.tick;
        self.next_tick.max(((self.now() + period / 2).as_nanos() / period.as_nanos()) as u64)
    }

    /// Deadlines are absolute. A missed tick is skipped and counted, never made up.
    async fn tick(&mut self, link: &mut Link<P::Port>) -> io::Result<()> {
        // Before the sleep, or waking the guardian would delay the tick's start.
        self.beat(link).await?;
        self.platform.sleep_until(self.clock.instant_of(self.start_of(self.next_tick))).await;
        if self.check_for_sleep() {
            return self.stop_at_once(link).await;
        }
        let tick = self.first_open_tick();
        if tick > self.next_tick {
            self.progress.overruns += tick - std::mem::replace(&mut self.next_tick, tick);
            return Ok(());
        }
        self.next_tick += 1;
        let (began, end) = (self.now(), self.start_of(tick + 1));
        let mut poll = Poll::new(link, self.clock.instant_of(end));
        let mut readings = poll.read(self.extras.wants_room()).await?;
        let has_slept = self.check_for_sleep();
        // After a hitch they are stale, however well-formed.
        if self.now() > end {
            readings = Readings::default();
        }
        // Before this tick's faults, which a `resume` that is already waiting must not lift.
        if self.take_signals() {
            poll.link.invalidate_stop();
        }
        if has_slept {
            poll.link.assume_untracked_commands();
        }
        self.check_for_freeze();
        if poll.link.take_reboot() {
            readings = Readings::default();
            self.signal(Signal::Change(Change::Rebase));
            self.signal(Signal::Fault(Hold::Reboot));
        }
        self.signal(Signal::Tick);

        let (input, decision) = self.decide(tick, readings, poll.command_by()).await;
        let commanded = self.now();
        let acknowledged = poll.command(decision.speeds()).await;

        let micros = |time: Duration| time.as_micros().try_into().unwrap_or(u32::MAX);
        let timing = Timing {
            late_us: micros(began.saturating_sub(self.start_of(tick))),
            command_us: micros(commanded - began),
            busy_us: micros(self.now() - began),
        };
        let faults = poll.faults;
        self.record(
            TickRecord {
                time: commanded,
                input,
                decision,
                winner: self.journal.pilot().winner(&decision),
                acknowledged: matches!(acknowledged, Ok(true)),
                timing,
                left_out: 0,
            },
            link.counters,
        );
        faults.into_iter().for_each(|fault| self.journal.failed_exchange(self.now(), fault));
        self.pass_on_news();
        let state = self.progress.state;
        self.signal(Signal::Decided {
            halt: decision.halt(),
            goal_known: decision.guidance.target.is_some(),
            excess_delay: link.get_excess_delay(),
        });
        // The banner can be lost, but counters that restart give a reboot away.
        if self.journal.take_counter_jump() {
            self.signal(Signal::Fault(Hold::Reboot));
        }
        if state.is_driving() && self.progress.state.is_recovering() {
            self.note(EventKind::History, format!("the last exchanges were {}", link.port.format_history()));
        }
        if decision.halt() == Some(Halt::Trouble(Trouble::Stalled)) && state.hold().is_none() {
            self.extras.own = link.phrases.revive();
        }
        // A stop that is in doubt comes before anything else.
        if acknowledged? {
            if input.helm == Helm::Held && !link.is_stopped() {
                return link.confirm_stop(self.plan.setup.tick / 2).await.map(drop);
            }
            return self.use_spare_time(link, self.clock.instant_of(end)).await;
        }
        if decision.halt() == Some(Halt::Stale) {
            self.extras.refuse_all("the robot does not answer; check its power and cable");
        }
        Ok(())
    }

    async fn use_spare_time(&mut self, link: &mut Link<P::Port>, end: Instant) -> io::Result<()> {
        match self.extras.serve(link, end).await? {
            None => {}
            Some(Found::Exchange(text)) => self.note(EventKind::Sent, text),
            Some(Found::Battery(battery)) => {
                let is_news = self.battery.note(battery, self.now());
                (self.progress.battery, self.progress.battery_is_low) = (Some(battery), self.battery.is_low);
                if is_news {
                    self.journal.remark(Event {
                        time: self.now(),
                        kind: EventKind::Battery,
                        text: battery.to_string(),
                    });
                }
            }
        }
        if self.battery.is_low {
            self.signal(Signal::Fault(Hold::Battery));
        }
        Ok(())
    }

    /// An outside program is asked between the mission and the policy, and has until `deadline`.
    async fn decide(&mut self, tick: u64, readings: Readings, deadline: Instant) -> (Input, Decision) {
        let mut input = Input { tick, helm: self.progress.state.helm(), readings, answer: None };
        let pilot = self.journal.pilot_for(input.helm);
        let outlook = pilot.look(&input);
        if self.seat.is_taken() {
            let briefing = pilot.brief(&input, &outlook);
            let hold = self.progress.state.hold().map(|hold| hold.name().into()).or(briefing.hold);
            input.answer = self.seat.ask(&Briefing { hold, ..briefing }, deadline).await;
        }
        (input, pilot.decide(&input, &outlook))
    }

    fn record(&mut self, record: TickRecord, link: LinkCounters) {
        self.trips.note(record.decision.tripped(), record.time);
        self.journal.record(record);
        self.seat.count(record.decision.choice.reason);
        let pilot = self.journal.pilot();
        let vocabulary = pilot.setup().controller.vocabulary();
        let (ticks, news) = (self.progress.ticks + 1, self.findings.news(&record, pilot));
        self.progress = Progress {
            record,
            heard: if record.input.readings.proximity.is_some() { record.time } else { self.progress.heard },
            lesson: self.findings.lesson,
            vocabulary,
            link,
            goal: pilot.goal(),
            leg: pilot.leg(),
            arrived: self.progress.arrived || record.decision.halt() == Some(Halt::Arrived),
            learning: pilot.setup().learn,
            ticks,
            bumper_trips: self.trips.count,
            program: self.progress.program.map(|_| self.seat.punctuality),
            ..self.progress
        };
        news.into_iter().for_each(|(kind, text)| self.note(kind, text));
        if record.time >= self.next_snapshot {
            self.next_snapshot = record.time + SNAPSHOT_EVERY;
            self.journal.publish_learning();
        }
    }

    fn note(&mut self, kind: EventKind, text: String) {
        self.note_at(self.now(), kind, text);
    }

    fn note_at(&mut self, time: Duration, kind: EventKind, text: String) {
        self.journal.event(Event { time: time.min(self.end_time), kind, text });
    }
}
