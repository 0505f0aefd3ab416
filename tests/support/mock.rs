//! The real tick loop against the emulator, on tokio's paused clock.

use khepera::control::{Setup, Versions};
use khepera::daemon::{
    Audience, Deployments, Facts, Handle, Parting, Plan, Platform, Request, Respond, Session, Status, Summary, connect,
    guardian::Pulse,
};
use khepera::link::Link;
use khepera::record::{Header, LogFile, Recording};
use khepera::sim::{MockPort, SharedEmulator};
use khepera_protocol::{WheelSpeeds, Wire};
use std::sync::{Arc, atomic::Ordering};
use std::{
    cell::{Cell, RefCell},
    fs::File,
    path::Path,
    rc::Rc,
    time::{Duration, SystemTime},
};
use tokio::time::{Instant, sleep};

type Hook = Rc<RefCell<Box<dyn FnMut() -> Pulse>>>;

pub struct MockPlatform {
    /// The robot's own, unless a test wants it searched for.
    pub wires: Vec<Wire>,
    emulator: SharedEmulator,
    epoch: Instant,
    /// Stands in for the guardian, between each two ticks.
    on_beat: Hook,
    slept: Rc<Cell<Duration>>,
    /// The robot's wheel speeds at each end of a guardian.
    pub released_at_speeds: Vec<WheelSpeeds>,
    is_guarded: bool,
}

impl MockPlatform {
    pub fn new(emulator: &SharedEmulator) -> Self {
        Self {
            wires: vec![emulator.lock().wire()],
            emulator: emulator.clone(),
            epoch: Instant::now(),
            on_beat: Rc::new(RefCell::new(Box::new(|| Pulse::Watching))),
            slept: Rc::default(),
            released_at_speeds: Vec::new(),
            is_guarded: false,
        }
    }

    /// The time on the robot's clock.
    pub fn age(&self) -> Duration {
        self.epoch.elapsed()
    }
}

impl Platform for MockPlatform {
    type Port = MockPort;
    const NAP: fn(Duration) = |_| {};

    fn wires(&self) -> Vec<Wire> {
        self.wires.clone()
    }

    fn sets_wire(&self) -> bool {
        true
    }

    fn tune(&mut self, port: &mut MockPort, wire: Wire) -> anyhow::Result<()> {
        port.wire = wire;
        Ok(())
    }

    async fn open(&mut self) -> anyhow::Result<MockPort> {
        Ok(MockPort::open(self.emulator.clone(), self.epoch)?)
    }

    fn guard(&mut self, _: &Link<MockPort>, _: Duration) -> anyhow::Result<()> {
        self.is_guarded = true;
        Ok(())
    }

    fn beat(&mut self) -> Pulse {
        self.on_beat.borrow_mut()()
    }

    fn release_port(&mut self) {}

    fn release(&mut self, _: Parting) {
        if std::mem::take(&mut self.is_guarded) {
            self.released_at_speeds.push(self.emulator.lock().wheels());
        }
    }

    fn total_sleep(&self) -> Duration {
        self.slept.get()
    }

    async fn sleep_until(&mut self, deadline: Instant) {
        tokio::time::sleep_until(deadline).await;
    }
}

pub fn paused<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().start_paused(true).build().unwrap().block_on(work)
}

pub fn plan(setup: Setup) -> Plan {
    Plan {
        setup,
        duration: None,
        auto_resume: false,
        stay: false,
        start_held: false,
        ends_when_held: false,
        quit: Arc::default(),
    }
}

pub fn header(setup: &Setup) -> Header {
    Header {
        version: "test".into(),
        stages: Versions::CURRENT,
        started: SystemTime::UNIX_EPOCH + Duration::from_secs(1_800_000_000),
        config: "{}".into(),
        scene: Default::default(),
        setup: setup.clone(),
    }
}

/// A running daemon, as a test's script sees it.
pub struct Live {
    pub robot: SharedEmulator,
    pub handle: Arc<Handle>,
    pub on_beat: Hook,
    /// Adding to it is a sleep of the computer, for which `Instant` stands still.
    pub slept: Rc<Cell<Duration>>,
    session: Session,
    epoch: Instant,
}

impl Live {
    /// Waits until this time on the robot's clock.
    pub async fn at(&self, seconds: f32) -> Status {
        tokio::time::sleep_until(self.epoch + Duration::from_secs_f32(seconds)).await;
        self.handle.status()
    }

    /// As [`Live::at`], for longer than the telemetry's queue lasts unread.
    pub async fn watch_until(&self, seconds: u16) -> Status {
        for second in 0..seconds {
            self.at(second.into()).await;
        }
        self.at(seconds.into()).await
    }

    pub async fn until_held(&self) -> &'static str {
        for _ in 0..15_000 {
            if let Some(hold) = self.handle.status().hold {
                return hold;
            }
            sleep(Duration::from_millis(20)).await;
        }
        panic!("the robot was never held");
    }

    pub async fn tell(&self, request: Request) -> anyhow::Result<serde_json::Value> {
        self.session.respond(request, Instant::now()).await
    }

    pub fn moving(&self) -> bool {
        self.robot.lock().wheels() != WheelSpeeds::ZERO
    }
}

/// Runs the loop for as long as `script` takes.
pub fn drive(robot: SharedEmulator, plan: Plan, log: Option<&Path>, script: impl AsyncFnOnce(&Live)) -> Summary {
    paused(async {
        let mut platform = MockPlatform::new(&robot);
        let mut connection = connect(&mut platform).await.unwrap();
        connection.adopt(&plan.setup.profile).unwrap();
        let (link, epoch, on_beat, quit) =
            (connection.link, platform.epoch, platform.on_beat.clone(), plan.quit.clone());
        let (recorder, recording) = log
            .map(|path| Recording::start(LogFile::new(File::create(path).unwrap()), header(&plan.setup)).unwrap())
            .unzip();
        let slept = platform.slept.clone();
        let deployments = Deployments::in_memory(plan.setup.controller.clone());
        let (tick_loop, handle) = Handle::new(platform, plan, Facts::default(), deployments, recorder, None);
        let live =
            Live { robot, session: Session::new(handle.clone(), Audience::Terminal), handle, on_beat, slept, epoch };
        let (summary, ()) = tokio::join!(tick_loop.run(link), async {
            script(&live).await;
            quit.store(true, Ordering::Relaxed);
        });
        if let Some(recording) = recording {
            recording.finish().unwrap();
        }
        summary.unwrap()
    })
}
