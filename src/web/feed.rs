//! One viewer's WebSocket: frames out, and the control protocol's requests in.

use super::frames::Frames;
use crate::daemon::{Audience, Handle, Request, Respond, Session, api};
use anyhow::{Result, ensure};
use axum::extract::ws::{Message, Utf8Bytes, WebSocket};
use serde_json::{Value, json};
use std::{sync::Arc, time::Duration};
use tokio::sync::watch;
use tokio::time::{Instant, MissedTickBehavior, interval, timeout};

const FRAME_EVERY: Duration = Duration::from_millis(100);
/// A viewer that takes no frame for this long is dropped.
const SEND_PATIENCE: Duration = Duration::from_secs(2);
/// A driver sends 20.
const MOST_MESSAGES_A_SECOND: u32 = 100;
const LAST_WORDS: Duration = Duration::from_millis(200);

/// A request from the page.
#[derive(serde::Deserialize)]
struct Stamped {
    /// The `seconds` of the last status that the page had. The request was made after that,
    /// however long the network then held it up.
    seen: Option<f64>,
    /// With this, it is answered even if all goes well.
    id: Option<u64>,
    #[serde(flatten)]
    request: Request,
}

async fn steer(handle: &Handle, session: &Session, Stamped { seen, request, .. }: Stamped) -> Result<Value> {
    ensure!(
        matches!(
            request,
            Request::Stop { .. } | Request::Resume | Request::Goal { wait: false, .. } | Request::Drive { .. }
        ),
        "that command needs the control socket"
    );
    let seen = seen.map(Duration::try_from_secs_f64).transpose()?;
    session.respond(request, seen.map_or_else(Instant::now, |seen| handle.instant_of(seen))).await
}

async fn answer(handle: &Handle, session: &Session, line: Utf8Bytes) -> Option<Value> {
    let (id, result) = match api::parse::<Stamped>(line.as_bytes()) {
        Ok(stamped) => (stamped.id, steer(handle, session, stamped).await),
        Err(error) => (None, Err(error)),
    };
    match id {
        Some(id) => Some(json!({ "id": id, "ok": result.is_ok() })),
        None => result.err().map(|refusal| api::reply(Err(refusal))),
    }
}

/// Once `is_over` turns true, the viewer gets one last frame.
pub async fn converse(mut socket: WebSocket, handle: &Arc<Handle>, frames: Frames<'_>, is_over: watch::Receiver<bool>) {
    exchange(&mut socket, handle, frames, is_over).await;
    // After a stall, a stop may be queued behind the flood or the failed frame that ended the exchange.
    if timeout(LAST_WORDS, is_stop_queued(&mut socket)).await == Ok(true) {
        let _ = Session::new(handle.clone(), Audience::Page).respond(Request::STOP, Instant::now()).await;
    }
}

async fn is_stop_queued(socket: &mut WebSocket) -> bool {
    while let Some(Ok(message)) = socket.recv().await {
        if let Ok(Stamped { request: Request::Stop { .. }, .. }) = api::parse(&message.into_data()) {
            return true;
        }
    }
    false
}

async fn send(socket: &mut WebSocket, value: Value) -> Option<()> {
    timeout(SEND_PATIENCE, socket.send(Message::text(value.to_string()))).await.ok()?.ok()
}

async fn exchange(
    socket: &mut WebSocket,
    handle: &Arc<Handle>,
    mut frames: Frames<'_>,
    mut is_over: watch::Receiver<bool>,
) -> Option<()> {
    let (session, mut frame_due) = (Session::new(handle.clone(), Audience::Page), interval(FRAME_EVERY));
    frame_due.set_missed_tick_behavior(MissedTickBehavior::Skip);
    let (mut second, mut messages) = (Instant::now(), 0);
    // A stop may wait a second for the robot, and frames must go on meanwhile.
    let mut in_hand = None;
    send(socket, frames.greeting()).await?;
    loop {
        tokio::select! {
            biased;
            Some(reply) = async { Some(in_hand.as_mut()?.await) } => {
                in_hand = None;
                if let Some(reply) = reply {
                    send(socket, reply).await?;
                }
                if messages > MOST_MESSAGES_A_SECOND {
                    return None;
                }
            }
            _ = is_over.changed() => {
                send(socket, frames.frame()).await?;
                return socket.send(Message::Close(None)).await.ok();
            }
            received = socket.recv(), if in_hand.is_none() => {
                if second.elapsed() >= Duration::from_secs(1) {
                    (second, messages) = (Instant::now(), 0);
                }
                messages += 1;
                match received?.ok()? {
                    Message::Text(line) => in_hand = Some(Box::pin(answer(handle, &session, line))),
                    Message::Ping(_) | Message::Pong(_) if messages <= MOST_MESSAGES_A_SECOND => {}
                    _ => return None,
                }
            }
            _ = frame_due.tick() => send(socket, frames.frame()).await?,
        }
    }
}
