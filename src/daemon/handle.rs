//! The daemon as its clients see it. The control socket and the dashboard both come through here.

use super::extras::{ExtraSender, Extras};
use super::inbox::{self, Expired, Outbox};
use super::program::{Applicant, Seat};
use super::{
    Audience, Deployments, Facts, Hold, Plan, Platform, Progress, Request, Respond, SetupReply, Signal, Status,
    Telemetry, TickLoop,
};
use super::{api::ensure_own_port, findings::cable_is_wound, journal::Journal, lock, saver::Saver, status::Running};
use crate::control::{Change, ControllerFile, Route, Setup, Trouble, winds_past_tether};
use crate::files::{Output, Unsaved};
use crate::linux::sleep::Phase;
use crate::record::Recorder;
use anyhow::{Context, Result, anyhow, bail, ensure};
use khepera_calibration::stored::Stored;
use khepera_protocol::WheelSpeeds;
use serde_json::{Value, json};
use std::sync::{Arc, Mutex, MutexGuard, Weak, mpsc};
use std::{os::unix::net::UnixStream, time::Duration};
use tokio::{task::spawn_blocking, time::Instant};

/// A drive command lapses after this, so that a driver who vanishes stops the robot.
const DRIVE_LEASE: Duration = Duration::from_millis(200);
/// The wheel stays with a driver for this long between key presses.
const DRIVER_LEASE: Duration = Duration::from_secs(1);
/// How often a client that waits for an arrival is looked after.
pub const WAIT_STEP: Duration = Duration::from_millis(10);

pub struct Handle {
    pub facts: Facts,
    pub setup: Setup,
    outbox: Outbox,
    applicants: mpsc::SyncSender<Applicant>,
    extras: ExtraSender,
    telemetry: Mutex<Telemetry>,
    running: Mutex<Running>,
    /// Held for a whole deploy, so that two cannot interleave.
    deployments: tokio::sync::Mutex<Deployments>,
    driver: Mutex<Option<(Weak<()>, Instant)>>,
    saver: Option<Saver>,
    phase: Mutex<Phase>,
}

impl Handle {
    /// A loop, and the handle on it.
    pub fn new<P: Platform>(
        platform: P,
        plan: Plan,
        facts: Facts,
        deployments: Deployments,
        log: Option<Recorder>,
        save: Option<Output>,
    ) -> (TickLoop<P>, Arc<Self>) {
        let ((outbox, inbox), (publisher, telemetry)) = (inbox::channel(), Telemetry::channel(&plan));
        let (applicants, seat) = Seat::channel(&plan.setup);
        let (extra_sender, extras) = Extras::channel(plan.setup.tick);
        let handle = Self {
            facts,
            setup: plan.setup.clone(),
            outbox,
            applicants,
            extras: extra_sender,
            telemetry: Mutex::new(telemetry),
            running: Mutex::new(Running::from(&*plan.setup.controller)),
            deployments: deployments.into(),
            driver: Mutex::default(),
            saver: save.map(Saver::new),
            phase: Mutex::new(Phase::Awake),
        };
        let journal = Journal::new(plan.setup.clone(), log, publisher);
        (TickLoop::new(platform, plan, inbox, seat, extras, journal), Arc::new(handle))
    }

    /// Up to date with the loop, which does not share this lock.
    pub fn telemetry(&self) -> MutexGuard<'_, Telemetry> {
        let mut telemetry = lock(&self.telemetry);
        telemetry.catch_up();
        telemetry
    }

    pub fn status(&self) -> Status {
        self.status_for(Audience::Terminal)
    }

    pub fn status_for(&self, audience: Audience) -> Status {
        let telemetry = self.telemetry();
        Status::new(
            &self.facts,
            self.setup.tick,
            telemetry.program.as_deref().map_or_else(|| lock(&self.running).clone(), Running::from),
            &telemetry,
            self.saver.as_ref().map(Saver::status),
            audience,
        )
    }

    /// With what it has learned so far.
    fn running_controller(&self, deployments: &Deployments) -> Arc<ControllerFile> {
        let telemetry = self.telemetry();
        telemetry.learned.clone().filter(|_| telemetry.progress.learning).unwrap_or(deployments.current.clone())
    }

    async fn setup_reply(&self) -> Result<Value> {
        let running = self.running_controller(&*self.deployments.lock().await);
        // Writing out a large rule set must not delay a stop.
        let controller = spawn_blocking(move || (!running.is_external()).then(|| running.to_toml())).await?;
        let setup = SetupReply {
            profile: self.setup.profile.to_toml(),
            tick_us: self.setup.tick.as_micros() as u64,
            controller,
        };
        Ok(json!({ "ok": true, "setup": setup }))
    }

    /// Says whether the robot has reached the route's end. If not, it is held.
    async fn wait_for(&self, route: &Route) -> Result<bool> {
        loop {
            {
                let Telemetry { progress, route: current, summary, .. } = &*self.telemetry();
                ensure!(current == route, "the robot was given another goal before it arrived: {current}");
                if progress.arrived || progress.lasting_hold.is_some() {
                    return Ok(progress.arrived);
                }
                if let Some(summary) = summary {
                    bail!("the run ended before the robot arrived: {}", summary.ending());
                }
            }
            tokio::time::sleep(WAIT_STEP).await;
        }
    }

    /// Writes the newest snapshot of what has been learned, if it is not there already.
    pub fn save_learning(&self) -> Result<(), Unsaved> {
        self.saver.as_ref().map_or(Ok(()), |saver| saver.save(|| self.telemetry().learned.clone()))
    }

    /// Returns once the computer may sleep. Nothing can start the wheels until it is awake again.
    pub async fn follow_sleep(&self, phase: Phase) {
        *lock(&self.phase) = phase;
        if phase == Phase::AboutToSleep {
            // Sleep comes whether or not the robot acknowledges, and the loop notes which on waking.
            let _ = self.outbox.send(Signal::Fault(Hold::Sleep), None).await;
        }
    }

    /// When a status with these `seconds` was true.
    pub fn instant_of(&self, seconds: Duration) -> Instant {
        let progress = self.telemetry().progress;
        progress.at - progress.time.saturating_sub(seconds)
    }

    /// Deploys `text`, or with none goes back to the previous controller.
    async fn deploy(self: &Arc<Self>, text: Option<String>) -> Result<()> {
        ensure!(
            !self.setup.controller.is_external(),
            "this run's controller is an outside program; end the run, and start one with --controller NAME|FILE"
        );
        let mut deployments = self.deployments.lock().await;
        self.outbox.send(Signal::Snapshot, None).await?;
        let (handle, before) = (self.clone(), deployments.clone());
        let (after, now_running) = spawn_blocking(move || {
            let next = match text {
                Some(text) => Arc::new(ControllerFile::from_toml(&text).context("the controller is broken")?),
                None => {
                    before.previous.clone().context("nothing has been deployed, so there is nothing to roll back to")?
                }
            };
            ensure!(
                !next.is_external(),
                "an outside program cannot be deployed; use `khepera run --controller external`"
            );
            if let Err(unsaved @ Unsaved { rescued: None, .. }) = handle.save_learning() {
                bail!("the learning so far could not be saved, so nothing was deployed: {unsaved}");
            }
            anyhow::Ok((before.then(next.clone(), handle.running_controller(&before))?, Running::from(&*next)))
        })
        .await??;
        self.outbox.send(Signal::Change(Change::Install(after.current.clone())), None).await?;
        (*deployments, *lock(&self.running)) = (after, now_running);
        Ok(())
    }
}

/// One client. If it is driving when it goes, the wheels stop.
pub struct Session {
    handle: Arc<Handle>,
    identity: Arc<()>,
    audience: Audience,
}

impl Session {
    pub fn new(handle: Arc<Handle>, audience: Audience) -> Self {
        Self { handle, identity: Arc::new(()), audience }
    }

    fn is(&self, driver: &Weak<()>) -> bool {
        driver.ptr_eq(&Arc::downgrade(&self.identity))
    }

    /// Does not wait for the tick, or key presses would queue up behind each other.
    fn drive(&self, speeds: WheelSpeeds, sent: Option<Instant>) -> Result<()> {
        let (mut driver, now) = (lock(&self.handle.driver), Instant::now());
        if driver
            .as_ref()
            .is_some_and(|(other, since)| !self.is(other) && other.strong_count() > 0 && now < *since + DRIVER_LEASE)
        {
            bail!("someone else is driving");
        }
        let progress @ Progress { state, record, time, at, .. } = self.handle.telemetry().progress;
        let (profile, rotation) = (&self.handle.setup.profile, record.decision.estimate.odometry.rotation);
        ensure!(!winds_past_tether(profile, rotation, speeds), cable_is_wound(profile.tether_turns));
        if !state.accepts_driver() && speeds != WheelSpeeds::ZERO {
            let held = state.shown_hold().zip(progress.cure(self.audience));
            bail!(held.map_or_else(|| state.describe(), |(hold, cure)| format!("held: {}; {cure}", hold.cause())));
        }
        let is_at_edge = record.decision.estimate.trouble == Some(Trouble::Edge);
        ensure!(
            !is_at_edge || speeds.advance() <= 0,
            "held: {}; it can only be driven back the way that it came",
            Hold::EDGE.cause()
        );
        *driver = Some((Arc::downgrade(&self.identity), now));
        self.handle.outbox.post(Signal::Drive { speeds, until: time + (now - at) + DRIVE_LEASE }, sent)
    }
}

impl Respond for Session {
    async fn respond(&self, request: Request, sent: Instant) -> Result<Value> {
        let (handle, sent) = (&self.handle, request.can_expire().then_some(sent));
        if let Some(sent) = sent {
            ensure!(sent.elapsed() <= inbox::lifetime(handle.setup.tick), Expired);
            ensure!(*lock(&handle.phase) == Phase::Awake, "the computer is going to sleep; try again when it is awake");
        }
        let signal = async |signal| handle.outbox.send(signal, sent).await;
        match request {
            Request::Status => {}
            Request::Stop { port } => {
                ensure_own_port(port.as_ref(), &handle.facts.port)?;
                signal(Signal::Stop).await?;
            }
            Request::Sleep => signal(Signal::Fault(Hold::Sleep)).await?,
            Request::Resume => signal(Signal::Resume).await?,
            Request::Goal { goal, is_patrol, wait } => {
                let route = Route::new(goal, is_patrol).map_err(anyhow::Error::msg)?;
                signal(Signal::Change(Change::SetRoute(route.clone()))).await?;
                if wait {
                    let arrived = handle.wait_for(&route).await?;
                    return Ok(json!({ "ok": true, "arrived": arrived, "status": handle.status() }));
                }
            }
            Request::Deploy { controller } => handle.deploy(Some(controller)).await?,
            Request::Rollback => handle.deploy(None).await?,
            Request::Drive { left, right } => {
                return self.drive(WheelSpeeds::new(left, right), sent).map(|()| json!({ "ok": true }));
            }
            Request::Send { request } => {
                let reply = handle.extras.ask(request, sent.unwrap_or_else(Instant::now)).await?;
                return Ok(json!({ "ok": true, "reply": reply }));
            }
            Request::Setup => return handle.setup_reply().await,
            Request::Control { name } => {
                let running = lock(&handle.running).name.clone();
                ensure!(
                    handle.setup.controller.is_external(),
                    "this run's controller is {running}; to drive it from a program, start it with --controller external"
                );
                ControllerFile::external(&name).check().map_err(|invalid| anyhow!("{invalid}"))?;
                return handle.setup_reply().await;
            }
        }
        Ok(json!({ "ok": true, "status": handle.status() }))
    }

    fn adopt(&self, name: String, stream: UnixStream, welcome: Value) {
        // If the run has ended, the program sees its connection close.
        if let Err(mpsc::TrySendError::Full(applicant)) =
            self.handle.applicants.try_send(Applicant { name, stream, welcome })
        {
            applicant.refuse("too many programs are asking to control the robot; try again less often");
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let driving = lock(&self.handle.driver).as_ref().is_some_and(|(driver, _)| self.is(driver));
        if driving {
            let _ = self.drive(WheelSpeeds::ZERO, None);
        }
    }
}
