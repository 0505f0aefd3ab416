//! Model-based test of the link: the real tick loop drives an emulated robot through a line with random faults.
//!
//! `LINK_MODEL_CASES` and `LINK_MODEL_SEED` choose other cases than CI's.

mod line;
mod schedule;

use crate::support::mock::{paused, plan};
use crate::support::{always, open_floor, setup_for};
use khepera::control::{Goal, Readings};
use khepera::daemon::guardian::Pulse;
use khepera::daemon::{
    Audience, Deployments, Facts, Handle, Parting, Plan, Platform, Request, Respond, Session, Wheels, connect,
};
use khepera::link::Link;
use khepera::random::{Random, Stream};
use khepera::sim::{Emulator, Fault, Simulator, Specimen, Trial, Wiring};
use khepera_protocol::{Phrasebook, Purpose, Report, Sense, Wire};
use line::{Line, LinePort};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use schedule::{ClientRequest, Schedule, any_schedule};
use std::cell::{OnceCell, RefCell};
use std::ops::Range;
use std::rc::Rc;
use std::sync::{Arc, atomic::Ordering};
use std::time::Duration;
use tokio::time::{Instant, sleep_until};

/// From the end of the last fault to fresh readings, with time for a failed handshake and a good one.
const RECOVERY_TIMEOUT: Duration = Duration::from_millis(2500);

/// The reply, and then what an outage within it could leave. No protocol without a checksum can detect lost digits.
fn list_deletions(reply: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let ranges = (1..reply.len()).flat_map(|start| (start + 1..=reply.len()).map(move |end| start..end));
    let is_within_one_value = |range: &Range<usize>| !reply[range.clone()].contains(&b',');
    std::iter::once(0..0)
        .chain(ranges.filter(is_within_one_value))
        .map(|range| [&reply[..range.start], &reply[range.end..]].concat())
}

/// Checks the invariants whenever the loop is between two ticks.
struct CheckingPlatform {
    line: Rc<RefCell<Line>>,
    handle: Rc<OnceCell<Arc<Handle>>>,
    codec: Phrasebook,
    /// On the robot's clock.
    tick_start: Duration,
    checked_tick_count: u64,
    last_fresh_tick: Option<u64>,
}

impl CheckingPlatform {
    fn check_invariants(&mut self) {
        let Some(progress) = self.handle.get().map(|handle| handle.telemetry().progress) else { return };
        let is_new_tick = std::mem::replace(&mut self.checked_tick_count, progress.ticks) < progress.ticks;
        let input = progress.record.input;
        if is_new_tick {
            self.check_readings(input.readings);
            self.last_fresh_tick = input.readings.proximity.map(|_| input.tick).or(self.last_fresh_tick);
        }
        let mut line = self.line.borrow_mut();
        // The readings of a tick in which the port closed are not published.
        if std::mem::take(&mut line.move_count) > 0 && !(is_new_tick && progress.state.is_disconnected) {
            let is_fresh = is_new_tick && self.last_fresh_tick.is_some_and(|fresh| input.tick <= fresh + 1);
            assert!(is_fresh, "a move was sent on stale readings at {:?}", line.now());
        }
        if progress.wheels == Wheels::Stopped {
            assert!(line.is_robot_stopped(), "status says stopped while the wheels turn at {:?}", line.now());
        }
    }

    fn check_readings(&self, readings: Readings) {
        let exchanges = self.line.borrow_mut().robot.take_journal();
        let has_ground_request = self.codec.read(Sense::Ground).is_some();
        let ground = if has_ground_request { Default::default() } else { readings.ground };
        let used_readings = [
            (Sense::Counters, readings.counters.map(Report::Counters)),
            (Sense::Light, readings.light.map(Report::Light)),
            (Sense::Speeds, readings.speeds.map(Report::Speeds)),
            (Sense::Ground, (ground != readings.ground).then_some(Report::Ground(readings.ground))),
            (Sense::Proximity, readings.proximity.map(|proximity| Report::Proximity(proximity, ground))),
        ];
        for (sensor, reading) in used_readings.into_iter().filter_map(|(sensor, used)| Some((sensor, used?))) {
            let request = self.codec.read(sensor).unwrap().to_string();
            let gives_reading = |reply: &[u8]| self.codec.parse(Purpose::Read(sensor), reply).as_ref() == Ok(&reading);
            let is_sampled_in_tick = exchanges
                .iter()
                .filter(|exchange| exchange.at >= self.tick_start && exchange.request.starts_with(request.as_bytes()))
                .any(|exchange| list_deletions(exchange.reply.trim_ascii()).any(|reply| gives_reading(&reply)));
            assert!(is_sampled_in_tick, "a reading was not sampled in its tick: {reading:?} at {:?}", self.tick_start);
        }
    }
}

impl Platform for CheckingPlatform {
    type Port = LinePort;
    const NAP: fn(Duration) = |_| {};

    async fn open(&mut self) -> anyhow::Result<LinePort> {
        Ok(LinePort::open(&self.line)?)
    }

    fn wires(&self) -> Vec<Wire> {
        vec![self.line.borrow().robot.wire()]
    }

    fn sets_wire(&self) -> bool {
        false
    }

    fn tune(&mut self, _: &mut LinePort, _: Wire) -> anyhow::Result<()> {
        Ok(())
    }

    fn guard(&mut self, _: &Link<LinePort>, _: Duration) -> anyhow::Result<()> {
        Ok(())
    }

    fn beat(&mut self) -> Pulse {
        self.check_invariants();
        Pulse::Watching
    }

    fn release_port(&mut self) {}

    fn release(&mut self, _: Parting) {}

    fn total_sleep(&self) -> Duration {
        Duration::ZERO
    }

    async fn sleep_until(&mut self, deadline: Instant) {
        self.check_invariants();
        sleep_until(deadline).await;
        self.tick_start = self.line.borrow().now();
    }
}

fn build_line(schedule: &Schedule, plan: &Plan) -> Line {
    let random = Random::new(Stream::Emulator, schedule.seed);
    let specimen = Specimen::draw(schedule.model, &plan.setup.profile, &mut random.branch(0));
    let world = Arc::new(open_floor(""));
    let simulator = Simulator::new(Trial { start: world.starts[0], world }, specimen, random.branch(1));
    let mut robot = Emulator::new(simulator, Wiring::default());
    robot.take_journal();
    Line::new(robot, random.branch(2))
}

async fn run_schedule(schedule: Schedule) {
    let setup = setup_for(schedule.model, always("00 01 01"), Goal::Wander);
    let plan = Plan { auto_resume: schedule.auto_resume, ..plan(setup) };
    let epoch = Instant::now();
    let line = Rc::new(RefCell::new(build_line(&schedule, &plan)));
    let shared_handle = Rc::new(OnceCell::new());
    let mut platform = CheckingPlatform {
        line: line.clone(),
        handle: shared_handle.clone(),
        codec: Phrasebook::default(),
        tick_start: Duration::ZERO,
        checked_tick_count: 0,
        last_fresh_tick: None,
    };
    let mut connection = connect(&mut platform).await.unwrap();
    connection.adopt(&plan.setup.profile).unwrap();
    platform.codec = connection.link.phrases;
    let schedule = schedule.shift_by(epoch.elapsed());
    line.borrow_mut().faults = schedule.faults.clone();
    *line.borrow_mut().robot.faults() = schedule.reboots.iter().copied().map(Fault::Reboot).collect();

    let quit = plan.quit.clone();
    let deployments = Deployments::in_memory(plan.setup.controller.clone());
    let (tick_loop, handle) = Handle::new(platform, plan, Facts::default(), deployments, None, None);
    let handle = shared_handle.get_or_init(|| handle);
    let send_requests = async {
        let session = Session::new(handle.clone(), Audience::Terminal);
        for &(time, request) in &schedule.requests {
            sleep_until(epoch + time).await;
            match request {
                ClientRequest::Resume => drop(session.respond(Request::Resume, Instant::now()).await),
                ClientRequest::Stop => {
                    let is_confirmed = session.respond(Request::STOP, Instant::now()).await.is_ok();
                    assert!(!is_confirmed || line.borrow_mut().is_robot_stopped(), "stop was confirmed falsely");
                }
            }
        }
    };
    let interrupt = async {
        sleep_until(epoch + schedule.quit_time.unwrap_or(schedule.get_recovery_time() + RECOVERY_TIMEOUT)).await;
        let status = handle.status();
        assert!(schedule.quit_time.is_some() || status.silent_seconds < 0.1, "the link did not recover: {status:?}");
        quit.store(true, Ordering::Relaxed);
    };
    let (summary, (), ()) = tokio::join!(tick_loop.run(connection.link), send_requests, interrupt);
    let summary = summary.unwrap();
    let is_stopped = line.borrow_mut().is_robot_stopped();
    assert!(is_stopped || !summary.stop_confirmed, "the last stop was confirmed falsely");
    // Every fault ends within the shutdown timeout.
    assert!(is_stopped, "the run ended with the wheels turning");
    assert!(summary.stop_confirmed || schedule.quit_time.is_some(), "the last stop was not confirmed on a good line");
}

fn read_config() -> Config {
    let read_number = |name| std::env::var(name).ok().map(|text| text.parse::<u32>().unwrap());
    let rng_seed = RngSeed::Fixed(read_number("LINK_MODEL_SEED").unwrap_or(1).into());
    Config { rng_seed, ..crate::cases(read_number("LINK_MODEL_CASES").unwrap_or(3000)) }
}

proptest! {
    #![proptest_config(read_config())]

    #[test]
    fn keeps_link_invariants_under_any_fault_schedule(schedule in any_schedule()) {
        paused(run_schedule(schedule));
    }
}
