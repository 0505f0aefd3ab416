//! The wait before a trial, while the user puts the robot at its start. Nothing holds the port.

use super::stop_robot;
use crate::daemon::{Expired, Listener, Request, Respond, WAIT_STEP, ensure_own_port, lifetime, socket::ControlSocket};
use crate::link::Address;
use crate::linux::beacon;
use crate::runtime::block_on;
use anyhow::{Result, bail, ensure};
use khepera_protocol::Baud;
use serde_json::{Value, json};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use tokio::time::{Instant, sleep};

pub const SET_DOWN_CURE: &str = "set the robot down at its start, then press Enter or run `khepera resume`";

#[derive(Clone)]
struct Marshal {
    port: Address,
    baud: Option<Baud>,
    cause: String,
    resumed: Arc<AtomicBool>,
}

impl Respond for Marshal {
    async fn respond(&self, request: Request, sent: Instant) -> Result<Value> {
        let (port, baud) = (self.port.clone(), self.baud);
        let status = |status: Value| json!({ "ok": true, "status": status });
        match request {
            Request::Status | Request::Sleep => {}
            Request::Stop { port: asked } => {
                ensure_own_port(asked.as_ref(), &port)?;
                self.resumed.store(false, Ordering::Relaxed);
                tokio::task::spawn_blocking(move || block_on(stop_robot(&port, baud, None))).await??;
            }
            Request::Resume => {
                ensure!(sent.elapsed() <= lifetime(Duration::ZERO), Expired);
                self.resumed.store(true, Ordering::Relaxed);
                return Ok(status(json!({ "state": "starting" })));
            }
            _ => bail!("{}; {SET_DOWN_CURE}", self.cause),
        }
        let (cause, port) = (&self.cause, self.port.to_string());
        Ok(status(json!({ "state": "held", "hold": "set-down", "cause": cause, "cure": SET_DOWN_CURE, "port": port })))
    }
}

/// Returns on `resume`, or once `is_over`. `cause` is what `status` says meanwhile.
pub fn wait_for_set_down(
    port: &Address,
    baud: Option<Baud>,
    socket: Option<&Path>,
    cause: String,
    mut is_over: impl FnMut() -> bool,
) -> Result<()> {
    let marshal = Marshal { port: port.absolute()?, baud, cause, resumed: Arc::default() };
    let ((_socket, listener), beacon) = (ControlSocket::bind(socket)?, Listener::new(beacon::light()?)?);
    let wait = async {
        loop {
            let was_resumed = marshal.resumed.fetch_or(is_over(), Ordering::Relaxed);
            sleep(WAIT_STEP).await;
            // By now the answer has gone out, and a stop may have followed.
            if was_resumed && marshal.resumed.load(Ordering::Relaxed) {
                break;
            }
        }
    };
    block_on(async {
        tokio::select! {
            served = listener.serve(|| marshal.clone()) => Ok(served?),
            served = beacon.serve(|| marshal.clone()) => Ok(served?),
            () = wait => Ok(()),
        }
    })
}
