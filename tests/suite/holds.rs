//! Holds are a set, and each is lifted only by its own rule.

use crate::support::mock::{drive, plan};
use crate::support::{always, emulator, open_floor, robot_of, setup, setup_for, specimen, wiring, world};
use khepera::control::{Change, ControllerFile, Goal, Halt, Helm, Miswiring, Trouble};
use khepera::daemon::{Hold, HoldRules, Plan, Request, Signal, State};
use khepera::linux::sleep::Phase;
use khepera::sim::Model;
use khepera_protocol::WheelSpeeds;
use proptest::prelude::*;
use proptest::sample::select;
use std::collections::BTreeSet;
use std::time::Duration;

/// The rules of docs/safety.md, by each hold's name.
const LIFTED_BY_GOAL: [&str; 3] = ["arrived", "no-lamp", "no-progress"];
const LIFTED_BY_AUTO_RESUME: [&str; 10] =
    ["silence", "unplugged", "reboot", "freeze", "blind", "sensor", "stalled", "slipping", "no-lamp", "dead-state"];
const OPEN_TO_A_DRIVER: [&str; 7] = ["released", "arrived", "no-lamp", "no-progress", "lost", "dead-state", "edge"];

#[derive(Clone, Debug)]
enum Event {
    Signal(Signal),
    SetProgramConnected(bool),
    Wait(Duration),
}

fn any_event() -> impl Strategy<Value = Event> {
    let faults = [Hold::Unplugged, Hold::Reboot, Hold::Freeze, Hold::Sleep, Hold::Battery].map(Signal::Fault);
    let drive = |speed| Signal::Drive { speeds: WheelSpeeds::new(speed, speed), until: Duration::MAX };
    let set_goal = Signal::Change(Change::SetRoute(Goal::Light.into()));
    let requests = vec![Signal::Stop, Signal::Resume, set_goal, Signal::Reconnected, drive(5), drive(0)];
    let troubles = [
        Trouble::Blind,
        Trouble::Stuck(Default::default()),
        Trouble::Stalled,
        Trouble::Slipping,
        Trouble::Miswired(Miswiring::Swapped),
        Trouble::Edge,
    ];
    let halts = [Halt::Stale, Halt::Arrived, Halt::NoLamp, Halt::NoProgress, Halt::Lost, Halt::DeadState];
    let halts = [&troubles.map(Halt::Trouble)[..], &halts].concat();
    let decide = |halt, is_late: bool| {
        let excess_delay = is_late.then_some(Duration::from_millis(300));
        Event::Signal(Signal::Decided { halt, goal_known: true, excess_delay })
    };
    prop_oneof![
        1 => select(faults.to_vec()).prop_map(Event::Signal),
        4 => select(requests).prop_map(Event::Signal),
        1 => select(halts).prop_map(move |halt| decide(Some(halt), false)),
        1 => any::<bool>().prop_map(move |is_late| decide(Some(Halt::Stale), is_late)),
        3 => Just(decide(None, false)),
        1 => any::<bool>().prop_map(Event::SetProgramConnected),
        3 => (0..2000u64).prop_map(|ms| Event::Wait(Duration::from_millis(ms))),
    ]
}

/// What the docs say must be lifted before the controller drives.
#[derive(Debug, Default)]
struct HoldModel {
    holds: BTreeSet<&'static str>,
    is_disconnected: bool,
    stale_since: Option<Duration>,
    last_fault: Duration,
}

impl HoldModel {
    fn add_fault(&mut self, name: &'static str, now: Duration) {
        self.holds.insert(name);
        self.last_fault = now;
    }

    fn apply_signal(&mut self, signal: &Signal, auto_resume: bool, now: Duration) {
        let second = Duration::from_secs(1);
        match *signal {
            Signal::Stop => self.add_fault("stopped", now),
            Signal::Fault(hold) => {
                self.is_disconnected |= hold == Hold::Unplugged;
                self.add_fault(hold.name(), now);
            }
            Signal::Reconnected => self.is_disconnected = false,
            Signal::Resume if !self.is_disconnected => *self = Self::default(),
            Signal::Change(_) => self.holds.retain(|name| !LIFTED_BY_GOAL.contains(name)),
            Signal::Decided { halt: Some(Halt::Stale), .. } => {
                let stale_since = *self.stale_since.get_or_insert(now);
                if now >= stale_since + second {
                    self.add_fault("silence", now);
                }
            }
            Signal::Decided { halt, .. } => {
                self.stale_since = None;
                halt.inspect(|halt| self.add_fault(halt.name(), now));
                if auto_resume && !self.is_disconnected && now >= self.last_fault + second {
                    self.holds.retain(|name| !LIFTED_BY_AUTO_RESUME.contains(name));
                }
            }
            _ => {}
        }
    }
}

proptest! {
    #![proptest_config(crate::cases(20_000))]

    #[test]
    fn no_order_of_events_moves_the_wheels_without_the_required_resume(
        auto_resume: bool,
        events in prop::collection::vec(any_event(), 0..40),
    ) {
        let mut rules = HoldRules::new(auto_resume);
        let mut state = State::default();
        let mut model = HoldModel::default();
        let mut now = Duration::ZERO;
        for event in events {
            let signal = match event {
                Event::Signal(signal) => signal,
                Event::SetProgramConnected(is_connected) => {
                    rules.lacks_program = !is_connected;
                    Signal::Tick
                }
                Event::Wait(duration) => {
                    now += duration;
                    Signal::Tick
                }
            };
            state = rules.follow(state, &signal, now);
            model.apply_signal(&signal, auto_resume, now);
            match state.helm() {
                Helm::Controller => prop_assert!(model.holds.is_empty() && !rules.lacks_program, "{model:?}"),
                Helm::Manual(_) => {
                    prop_assert!(model.holds.iter().all(|name| OPEN_TO_A_DRIVER.contains(name)), "{model:?}");
                    model.holds.insert("released");
                }
                Helm::Held => {
                    let must_drive = signal == Signal::Resume && !model.is_disconnected && !rules.lacks_program;
                    prop_assert!(!must_drive, "{state:?}");
                }
            }
        }
    }
}

#[test]
fn keeps_a_sleep_or_a_link_fault_that_occurs_without_a_program() {
    for (fault, expected_hold) in
        [(None, "sleep"), (Some("unplug=1s:1s"), "unplugged"), (Some("silence=1s:2s"), "silence")]
    {
        let robot = emulator(open_floor(""), specimen(0), wiring(fault.as_slice()));
        drive(robot, plan(setup(ControllerFile::external("test"), Goal::Wander)), None, async |live| {
            if fault.is_none() {
                live.handle.follow_sleep(Phase::AboutToSleep).await;
                live.handle.follow_sleep(Phase::Awake).await;
            }
            let status = live.at(5.0).await;
            assert_eq!((status.hold, status.holds), (Some(expected_hold), vec!["no-program", expected_hold]));
            live.tell(Request::Resume).await.unwrap();
            assert_eq!(live.handle.status().holds, ["no-program"]);
        });
    }
}

#[test]
fn auto_resume_lifts_a_link_fault_and_keeps_the_edge_hold() {
    for fault in ["unplug=5s:1s", "reboot=5s", "silence=5s:2s"] {
        let table = world("size = [600, 600]\ntable = true\nstart = [{ at = [300, 300] }]");
        let forward = Plan { auto_resume: true, ..plan(setup_for(Model::Khepera3, always("00 01 01"), Goal::Wander)) };
        drive(robot_of(Model::Khepera3, 0, table, wiring(&[fault])), forward, None, async |live| {
            assert_eq!(live.until_held().await, "edge");
            // Away from the edge, only the hold keeps the wheels at zero.
            live.robot.lock().simulator().set_world(open_floor(""));
            live.robot.lock().take_journal();
            assert_eq!(live.watch_until(15).await.holds, ["edge"], "{fault}");
            assert!(live.robot.lock().take_journal().iter().all(|exchange| exchange.wheels == WheelSpeeds::ZERO));
        });
    }
}
