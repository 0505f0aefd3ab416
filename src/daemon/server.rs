//! Serving the control protocol on Unix sockets.

use super::admission::{Admission, StopFlag};
use super::{Request, api};
use crate::files::MAX_TEXT_BYTES;
use crate::linux::beacon::may_steer;
use anyhow::{Result, anyhow};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde_json::Value;
use std::{io, os::fd::AsFd, time::Duration};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::time::{Instant, sleep, timeout};

/// Room for the largest controller, escaped.
const LONGEST_LINE: u64 = 2 * MAX_TEXT_BYTES;
const LOOK_EVERY: Duration = Duration::from_millis(250);

/// What answers one client.
pub trait Respond: Send + Sync + 'static {
    /// The request was sent no earlier than `sent`.
    fn respond(&self, request: Request, sent: Instant) -> impl Future<Output = Result<Value>> + Send;

    /// Takes over the connection of a program whose request to control has just been accepted.
    fn adopt(&self, _name: String, _stream: std::os::unix::net::UnixStream, _welcome: Value) {}
}

/// When a socket was last seen with nothing waiting. What is read from it later was sent after
/// that, so a request's age is known without the client's help, however long this process froze.
#[derive(Clone, Copy)]
struct LastEmpty(Instant);

impl LastEmpty {
    fn look_at(&mut self, socket: &impl AsFd) {
        let now = Instant::now();
        if poll(&mut [PollFd::new(socket, PollFlags::IN)], Some(&Timespec::default())) == Ok(0) {
            self.0 = now;
        }
    }
}

/// A bound socket that is yet to be served.
pub struct Listener {
    socket: std::os::unix::net::UnixListener,
    last_empty: LastEmpty,
}

impl Listener {
    pub fn new(socket: std::os::unix::net::UnixListener) -> io::Result<Self> {
        socket.set_nonblocking(true)?;
        Ok(Self { socket, last_empty: LastEmpty(Instant::now()) })
    }

    pub fn try_clone(&self) -> io::Result<Self> {
        Ok(Self { socket: self.socket.try_clone()?, last_empty: self.last_empty })
    }

    /// Runs for ever, once it has started.
    pub async fn serve<R: Respond>(self, welcome: impl Fn() -> R) -> io::Result<()> {
        let (listener, mut last_empty) = (UnixListener::from_std(self.socket)?, self.last_empty);
        let mut admission = Admission::new();
        let owner = rustix::process::geteuid().as_raw();
        loop {
            last_empty.look_at(&listener);
            match timeout(LOOK_EVERY, listener.accept()).await {
                Ok(Ok((stream, _))) if stream.peer_cred().is_ok_and(|client| may_steer(client.uid(), owner)) => {
                    admission.admit(|stop_flag| converse(stream, last_empty, welcome(), stop_flag));
                    // So that this client is read before a flood of later ones can displace it.
                    tokio::task::yield_now().await;
                }
                // Out of descriptors, most likely.
                Ok(Err(_)) => sleep(Duration::from_millis(50)).await,
                Ok(Ok(_)) | Err(_) => {}
            }
        }
    }
}

async fn converse(
    stream: UnixStream,
    mut last_empty: LastEmpty,
    responder: impl Respond,
    stop_flag: StopFlag,
) -> io::Result<()> {
    let (mut stream, mut line) = (BufReader::new(stream), Vec::new());
    loop {
        if stream.buffer().is_empty() {
            last_empty.look_at(stream.get_ref());
        }
        // What a read has taken when it times out stays in `line`.
        let mut rest = (&mut stream).take(LONGEST_LINE - line.len() as u64);
        let Ok(read) = timeout(LOOK_EVERY, rest.read_until(b'\n', &mut line)).await else { continue };
        read?;
        let line = std::mem::take(&mut line);
        if line.is_empty() {
            return Ok(());
        }
        if line.len() as u64 == LONGEST_LINE {
            let refusal = api::reply(Err(anyhow!("a request may have {LONGEST_LINE} bytes at most")));
            return stream.write_all(format!("{refusal}\n").as_bytes()).await;
        }
        if line.trim_ascii().is_empty() {
            continue;
        }
        let result = match api::parse_any_length(&line) {
            Ok(Request::Control { name }) => {
                match responder.respond(Request::Control { name: name.clone() }, last_empty.0).await {
                    Ok(welcome) => {
                        return stream.into_inner().into_std().map(|own| responder.adopt(name, own, welcome));
                    }
                    refusal => refusal,
                }
            }
            Ok(request) => {
                stop_flag.set(matches!(request, Request::Stop { .. } | Request::Sleep));
                responder.respond(request, last_empty.0).await
            }
            Err(error) => Err(error),
        };
        stop_flag.set(false);
        // A client that has gone may have left a stop behind this line, so reading goes on.
        let _ = stream.write_all(format!("{}\n", api::reply(result)).as_bytes()).await;
    }
}
