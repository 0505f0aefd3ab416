//! A short job on a port, such as `send` or `calibrate`. It answers `stop` and sleep as a run does.

use super::server::{Listener, Respond};
use super::{Machine, Parting, Request, StopUnconfirmed, api::ensure_own_port};
use crate::link::Address;
use crate::linux::beacon;
use crate::linux::sleep::{self, Phase};
use crate::runtime::block_on;
use anyhow::{Result, bail, ensure};
use khepera_protocol::Baud;
use serde_json::{Value, json};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{thread, time::Duration};
use tokio::{sync::watch, time::Instant};

/// For the answers to go out before the process ends.
const LAST_WORDS: Duration = Duration::from_millis(20);

/// Those who asked for a stop are answered when this is dropped.
pub struct Errand {
    pub platform: Machine,
    /// None until the errand is over.
    parting: watch::Sender<Option<Parting>>,
    server: Option<thread::JoinHandle<Result<()>>>,
}

#[derive(Clone)]
struct Doorbell {
    command: &'static str,
    port: Address,
    quit: Arc<AtomicBool>,
    parting: watch::Receiver<Option<Parting>>,
}

impl Errand {
    /// `quit` is raised when the errand must park the robot and end.
    pub fn begin(command: &'static str, port: &Address, baud: Option<Baud>, quit: Arc<AtomicBool>) -> Result<Self> {
        let (listener, (parting, watched)) = (Listener::new(beacon::light()?)?, watch::channel(None));
        let doorbell = Doorbell { command, port: port.absolute()?, quit, parting: watched };
        let server = thread::Builder::new().name("clients".into()).spawn(move || block_on(doorbell.serve(listener)))?;
        Ok(Self { platform: Machine::new(port.clone(), baud), parting, server: Some(server) })
    }
}

impl Drop for Errand {
    fn drop(&mut self) {
        self.parting.send_replace(Some(self.platform.parting()));
        self.server.take().map(thread::JoinHandle::join);
    }
}

impl Doorbell {
    async fn serve(self, listener: Listener) -> Result<()> {
        let before_sleep = sleep::watch(async |phase| {
            if phase == Phase::AboutToSleep {
                self.end_errand().await;
            }
        });
        tokio::select! {
            (served, ()) = async { tokio::join!(listener.serve(|| self.clone()), before_sleep) } => served?,
            _ = self.outcome() => {}
        }
        if self.quit.load(Ordering::Relaxed) {
            tokio::time::sleep(LAST_WORDS).await;
        }
        Ok(())
    }

    async fn outcome(&self) -> Option<Parting> {
        *self.parting.clone().wait_for(Option::is_some).await.ok()?
    }

    async fn end_errand(&self) -> Option<Parting> {
        self.quit.store(true, Ordering::Relaxed);
        self.outcome().await
    }
}

impl Respond for Doorbell {
    async fn respond(&self, request: Request, _: Instant) -> Result<Value> {
        let Self { command, port, .. } = self;
        match request {
            Request::Stop { port: asked } => ensure_own_port(asked.as_ref(), port)?,
            Request::Sleep => {}
            _ => bail!("`khepera {command}` holds {port}, and takes only `stop`; wait for it to end"),
        }
        ensure!(self.end_errand().await == Some(Parting::Parked), StopUnconfirmed);
        let cause = format!("`khepera {command}` held the port, and has ended");
        Ok(json!({ "ok": true, "status": { "state": "stopped", "cause": cause, "port": port.to_string() } }))
    }
}
