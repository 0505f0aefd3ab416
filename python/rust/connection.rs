//! The program's end of the control socket.

use crate::game::Game;
use crate::raised;
use anyhow::Context;
use khepera::control::Briefing;
use khepera::daemon::Answer;
use khepera::daemon::client::{self, Holder};
use pyo3::{exceptions::PyConnectionError, prelude::*};
use serde::Deserialize;
use std::io::{BufRead, BufReader, ErrorKind};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};
use std::{net::Shutdown, path::PathBuf};

/// How often a wait looks for Ctrl-C.
const PAUSE: Duration = Duration::from_millis(100);

/// The daemon at this socket or for this port, or else the only one. It may still be starting.
pub fn find(py: Python, socket: Option<PathBuf>, port: Option<PathBuf>, timeout: f64) -> PyResult<(Holder, Game)> {
    let (started, ask) = (Instant::now(), || {
        let holder = client::find(socket.as_deref(), port.clone().map(Into::into).as_ref())?;
        let (profile, tick, _) = holder.setup()?;
        anyhow::Ok((holder, Game::new(Arc::new(profile), tick)))
    });
    loop {
        match py.detach(ask) {
            Err(_) if started.elapsed().as_secs_f64() < timeout => py.detach(|| std::thread::sleep(PAUSE)),
            found => {
                let found = found.context("cannot find a run that was started with `--controller external`");
                return found.map_err(raised::<PyConnectionError>);
            }
        }
        py.check_signals()?;
    }
}

#[derive(Deserialize)]
struct Farewell {
    end: Option<String>,
    error: Option<String>,
}

/// One thread may wait for a briefing while another answers or closes.
pub struct Connection {
    lines: Mutex<Lines>,
    stream: UnixStream,
    /// The tick that is still to be answered.
    asked: Mutex<Option<u64>>,
    is_closed: AtomicBool,
    /// How the run ended, in the daemon's words.
    pub ending: OnceLock<String>,
}

impl Connection {
    pub fn open(py: Python, holder: &Holder, name: &str) -> PyResult<Self> {
        let reader = py.detach(|| holder.control(name)).map_err(raised::<PyConnectionError>)?;
        let stream = reader.get_ref().try_clone()?;
        stream.set_read_timeout(Some(PAUSE))?;
        Ok(Self {
            lines: Mutex::new(Lines { reader, line: Vec::new() }),
            stream,
            asked: Mutex::new(None),
            is_closed: AtomicBool::new(false),
            ending: OnceLock::new(),
        })
    }

    /// None once the run has ended. Briefings that have piled up are too old to answer, so it waits for a new one.
    pub fn next(&self, py: Python) -> PyResult<Option<Briefing>> {
        let mut lines = self.lines.try_lock().map_err(|_| lost("another thread is already waiting for a tick"))?;
        let (lines, mut passed_over) = (&mut *lines, None);
        while self.ending.get().is_none() && !self.is_closed.load(Relaxed) {
            let is_piled_up = passed_over.is_some() && lines.has_more();
            let line = match py.detach(|| lines.read()) {
                Ok(line) => line,
                Err(ErrorKind::WouldBlock) => {
                    py.check_signals()?;
                    continue;
                }
                Err(_) if self.is_closed.load(Relaxed) => break,
                Err(_) => return Err(lost("the daemon closed the connection; see what it printed")),
            };
            match serde_json::from_slice::<Briefing>(&line) {
                Ok(briefing) if is_piled_up || lines.has_more() => passed_over = Some(briefing),
                Ok(briefing) => {
                    *self.asked.lock().expect("nothing panics under it") = Some(briefing.tick);
                    return Ok(Some(briefing));
                }
                Err(cause) => match serde_json::from_slice(&line) {
                    Ok(Farewell { end: Some(end), .. }) => drop(self.ending.set(end)),
                    Ok(Farewell { error: Some(error), .. }) => {
                        return Err(lost(&format!("the daemon dropped this program: {error}")));
                    }
                    _ => return Err(lost(&format!("{cause}; install the package and the daemon of one version"))),
                },
            }
        }
        // The last one says how things ended.
        Ok(passed_over)
    }

    /// Only a tick's first answer counts.
    pub fn answer(&self, [left_mm_s, right_mm_s]: [f64; 2]) {
        if let Some(tick) = self.asked.lock().expect("nothing panics under it").take() {
            let line = format!("{}\n", serde_json::json!(Answer { tick, left_mm_s, right_mm_s }));
            // If the daemon has gone, the next read says why.
            let _ = rustix::net::send(&self.stream, line.as_bytes(), rustix::net::SendFlags::NOSIGNAL);
        }
    }

    pub fn close(&self) {
        self.is_closed.store(true, Relaxed);
        let _ = self.stream.shutdown(Shutdown::Both);
    }
}

fn lost(cause: &str) -> PyErr {
    PyConnectionError::new_err(cause.to_owned())
}

struct Lines {
    reader: BufReader<UnixStream>,
    /// What has come of the next one.
    line: Vec<u8>,
}

impl Lines {
    fn read(&mut self) -> Result<Vec<u8>, ErrorKind> {
        self.reader.read_until(b'\n', &mut self.line).map_err(|error| error.kind())?;
        if self.line.ends_with(b"\n") { Ok(std::mem::take(&mut self.line)) } else { Err(ErrorKind::UnexpectedEof) }
    }

    fn has_more(&self) -> bool {
        !self.reader.buffer().is_empty()
            || rustix::io::ioctl_fionread(self.reader.get_ref()).is_ok_and(|bytes| bytes > 0)
    }
}
