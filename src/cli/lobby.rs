//! A service whose robot is not there yet: trying for it quietly, and saying so to systemd and to clients.

use super::common::{QUIT, QUIT_POLL};
use crate::daemon::{Connection, Listener, Machine, Request, Respond, WAIT_STEP, connect, ensure_own_port};
use crate::link::{Address, Busy, Port, WrongAddress};
use crate::runtime::block_on;
use anyhow::{Result, bail};
use sd_notify::NotifyState;
use serde_json::{Value, json};
use std::sync::{atomic::Ordering, mpsc};
use std::time::Duration;
use tokio::{sync::watch, time::Instant, time::sleep};
use tracing::{instrument::WithSubscriber, subscriber::NoSubscriber};

const RETRY_EVERY: Duration = Duration::from_secs(1);
const TELL_SYSTEMD_EVERY: Duration = Duration::from_millis(500);

#[derive(Debug, thiserror::Error)]
#[error("ended before the robot came")]
pub struct NeverCame;

/// Why the last try failed.
#[derive(Clone)]
pub struct Absence {
    cause: String,
    /// Clients that name the port must then find its holder, and not this service.
    is_held_by_another: bool,
}

/// What the loop's thread says before its first tick.
pub enum Opening<T> {
    Waiting(Absence),
    Started(T),
}

/// Fails only where waiting cannot help, or when the service is told to end.
pub async fn connect_patiently<T>(platform: &mut Machine, news: &mpsc::Sender<Opening<T>>) -> Result<Connection<Port>> {
    let keep_trying = async {
        loop {
            // Otherwise each try would list the rates that it goes through.
            let error = match connect(platform).with_subscriber(NoSubscriber::new()).await {
                Err(error) if !error.is::<WrongAddress>() => error,
                settled => return settled,
            };
            let absence = Absence { cause: format!("{error:#}"), is_held_by_another: error.is::<Busy>() };
            let _ = news.send(Opening::Waiting(absence));
            sleep(RETRY_EVERY).await;
        }
    };
    let told_to_end = async {
        while !QUIT.load(Ordering::Relaxed) {
            sleep(QUIT_POLL).await;
        }
    };
    tokio::select! {
        settled = keep_trying => settled,
        () = told_to_end => Err(NeverCame.into()),
    }
}

#[derive(Clone)]
struct Lobby {
    port: Address,
    absence: watch::Receiver<Absence>,
}

impl Respond for Lobby {
    async fn respond(&self, request: Request, _: Instant) -> Result<Value> {
        let Absence { cause, is_held_by_another } = self.absence.borrow().clone();
        if let Request::Stop { port: asked } = &request {
            ensure_own_port(asked.as_ref(), &self.port)?;
        }
        if !matches!(request, Request::Status | Request::Sleep) {
            bail!("the service has not reached its robot yet: {cause}");
        }
        let port = (!is_held_by_another).then(|| self.port.to_string());
        Ok(json!({ "ok": true, "status": { "state": "waiting", "cause": cause, "port": port } }))
    }
}

/// The part of a cause that stays the same from try to try, unlike the garbage that it may quote.
fn gist(cause: &str) -> &str {
    cause.split(['(', '"']).next().unwrap_or(cause)
}

/// Answers clients for as long as the robot is waited for. Gives nothing if the loop's thread ends first.
pub fn until_started<T>(
    news: &mpsc::Receiver<Opening<T>>,
    [socket, beacon]: &[Listener; 2],
    port: &Address,
) -> Result<Option<T>> {
    let first = match news.recv() {
        Ok(Opening::Waiting(absence)) => absence,
        Ok(Opening::Started(started)) => return Ok(Some(started)),
        Err(mpsc::RecvError) => return Ok(None),
    };
    tracing::warn!("waiting for the robot: {}", first.cause);
    let (latest, absence) = watch::channel(first);
    let lobby = Lobby { port: port.clone(), absence };
    let follow = async {
        loop {
            match news.try_recv() {
                Ok(Opening::Started(started)) => return Some(started),
                Ok(Opening::Waiting(now)) => {
                    if gist(&latest.send_replace(now.clone()).cause) != gist(&now.cause) {
                        tracing::warn!("waiting for the robot: {}", now.cause);
                    }
                }
                Err(mpsc::TryRecvError::Empty) => sleep(WAIT_STEP).await,
                Err(mpsc::TryRecvError::Disconnected) => return None,
            }
        }
    };
    let tell_systemd = async {
        loop {
            let status = format!("waiting: {}", latest.borrow().cause);
            let _ = sd_notify::notify(&[NotifyState::Ready, NotifyState::Watchdog, NotifyState::Status(&status)]);
            sleep(TELL_SYSTEMD_EVERY).await;
        }
    };
    block_on(async {
        tokio::select! {
            served = socket.try_clone()?.serve(|| lobby.clone()) => Ok(served.map(|()| None)?),
            served = beacon.try_clone()?.serve(|| lobby.clone()) => Ok(served.map(|()| None)?),
            never = tell_systemd => never,
            started = follow => Ok(started),
        }
    })
}
