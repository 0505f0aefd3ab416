//! Stopping the robot of a command that holds a port, whether or not that command answers.

use super::client::{Holder, NoAnswer};
use super::guarded_port::RemotePort;
use super::{OtherPort, Request, SHUTDOWN_TIMEOUT, StopUnconfirmed};
use anyhow::{Result, ensure};
use serde_json::{Value, json};
use std::{sync::mpsc, thread, time::Duration};

/// A holder answers `status` within a few milliseconds unless it is frozen.
const LIVENESS_TIMEOUT: Duration = Duration::from_millis(200);
/// For a holder that is not driving, and may be in a handshake.
const UNRESPONSIVE_TIMEOUT: Duration = Duration::from_secs(3);
/// A `calibrate` or a `send` answers only after its shutdown.
const RESPONSIVE_TIMEOUT: Duration = SHUTDOWN_TIMEOUT.saturating_add(Duration::from_secs(2));

/// Sends a `stop` or a `sleep` to all holders at once, and gives their answers as they come. A frozen one
/// then delays no other.
pub fn stop_holders(holders: &[Holder], request: &Request) -> mpsc::Receiver<Result<Value>> {
    let (sender, answers) = mpsc::channel();
    for holder in holders {
        // Before this returns, so that the request is queued even if the caller exits.
        let pending = holder.send(request);
        let (holder, request, sender) = (holder.clone(), request.clone(), sender.clone());
        thread::spawn(move || {
            sender.send(stop_holder(&holder, &request, |timeout| pending?.read_answer(Some(timeout))))
        });
    }
    answers
}

fn is_responsive(holder: &Holder) -> bool {
    // A refusal is an answer too.
    let is_answer = |answer: Result<Value>| !answer.is_err_and(|error| error.is::<NoAnswer>());
    holder.send(&Request::Status).is_ok_and(|mut pending| is_answer(pending.read_answer(Some(LIVENESS_TIMEOUT))))
}

fn stop_holder(
    holder: &Holder,
    request: &Request,
    read_answer: impl FnOnce(Duration) -> Result<Value>,
) -> Result<Value> {
    if is_responsive(holder) {
        return read_answer(RESPONSIVE_TIMEOUT);
    }
    let Some(port) = holder.find_pid().and_then(RemotePort::find) else {
        return read_answer(UNRESPONSIVE_TIMEOUT);
    };
    if let Request::Stop { port: Some(requested) } = request {
        ensure!(requested.is_same_as(&port.address), OtherPort);
    }
    let is_stopped = port.write_stop();
    // It may only have been slow.
    read_answer(LIVENESS_TIMEOUT).or_else(|_| {
        ensure!(is_stopped?, StopUnconfirmed);
        let cause = format!("the daemon at {holder} does not answer, so the stop was written to its port");
        Ok(json!({ "ok": true, "status": { "state": "stopped", "cause": cause, "port": port.address.to_string() } }))
    })
}
