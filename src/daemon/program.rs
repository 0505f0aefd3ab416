//! The outside program that is a run's controller. The loop talks to it directly, without ever
//! blocking, so that no other thread stands between a reading and the answer to it.

use super::{Answer, Summary, api};
use crate::control::{Briefing, ControllerFile, Reason, Setup};
use anyhow::{Result, anyhow, bail, ensure};
use khepera_calibration::Odometry;
use khepera_protocol::WheelSpeeds;
use rustix::io::Errno;
use rustix::net::{SendFlags, send};
use serde::Serialize;
use serde_json::{Value, json};
use std::sync::{Arc, mpsc};
use std::{io, ops::RangeInclusive, os::unix::net::UnixStream, time::Duration};
use tokio::io::Interest;
use tokio::time::{Instant, timeout_at};

/// An answer takes under 100 bytes.
const LONGEST_LINE: usize = 1024;
/// A program that sends more than this in a tick is flooding the loop.
const MOST_BYTES_A_TICK: usize = 64 << 10;
/// Each holds a descriptor until the next tick.
const APPLICANT_CAPACITY: usize = 8;
/// Missed ticks closer together than this are one event.
const QUIET: Duration = Duration::from_secs(5);

/// A connection that has asked to control the robot.
pub struct Applicant {
    pub name: String,
    pub stream: UnixStream,
    /// The reply, if the seat is free.
    pub welcome: Value,
}

impl Applicant {
    /// Never blocks.
    pub fn refuse(self, reason: &str) {
        let refusal = format!("{}\n", api::reply(Err(anyhow!("{reason}"))));
        let _ = send(&self.stream, refusal.as_bytes(), SendFlags::NOSIGNAL | SendFlags::DONTWAIT);
    }
}

/// Of all the programs of a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Punctuality {
    pub answered: u64,
    /// Ticks in which the wheels were stopped for want of an answer.
    pub missed: u64,
    /// Answers that came after their tick was decided.
    pub late: u64,
    /// How long the last answer that came in time took.
    pub answer_us: u32,
}

pub enum News {
    Seated(Arc<ControllerFile>),
    Note(String),
}

#[derive(Debug, thiserror::Error)]
#[error("it closed its connection")]
struct Left;

/// The place for one program at a time.
pub struct Seat {
    applicants: mpsc::Receiver<Applicant>,
    odometry: Odometry,
    program: Option<Program>,
    news: Vec<News>,
    last_miss: Option<Instant>,
    pub punctuality: Punctuality,
}

struct Program {
    name: String,
    socket: tokio::net::UnixStream,
    /// The start of a line, and what did not fit into the socket of the last line sent.
    received: Vec<u8>,
    unsent: Vec<u8>,
    bytes_this_tick: usize,
    /// The last tick that it was told of, and how long it had for that.
    briefed: Option<u64>,
    allowed: Duration,
    /// The ticks that it has missed since it last answered in time.
    owed: Option<RangeInclusive<u64>>,
}

impl Seat {
    pub fn channel(setup: &Setup) -> (mpsc::SyncSender<Applicant>, Self) {
        let (sender, applicants) = mpsc::sync_channel(APPLICANT_CAPACITY);
        let seat = Self {
            applicants,
            odometry: setup.profile.odometry,
            program: None,
            news: Vec::new(),
            last_miss: None,
            punctuality: Punctuality::default(),
        };
        (sender, seat)
    }

    pub fn is_taken(&self) -> bool {
        self.program.is_some()
    }

    /// Before each decision: counts late answers, notices a program that has gone, and seats a new one.
    pub fn attend(&mut self) {
        if let Some(program) = &mut self.program {
            program.bytes_this_tick = 0;
            if let Err(cause) = program.receive(None, &mut self.punctuality) {
                self.dismiss(cause);
            }
        }
        for applicant in self.applicants.try_iter().take(APPLICANT_CAPACITY) {
            if let Some(Program { name, .. }) = &self.program {
                applicant.refuse(&format!("{name} already controls the robot; end it first"));
            } else if let Ok(mut program) = Program::new(applicant.name, applicant.stream)
                && program.send(&applicant.welcome).is_ok()
            {
                self.news.push(News::Seated(Arc::new(ControllerFile::external(&program.name))));
                self.program = Some(program);
            }
        }
    }

    pub fn take_news(&mut self) -> Vec<News> {
        std::mem::take(&mut self.news)
    }

    /// Briefs the program, and waits until `deadline` for its answer if the tick needs one.
    pub async fn ask(&mut self, briefing: &Briefing, deadline: Instant) -> Option<WheelSpeeds> {
        let asked = self.program.as_mut()?.ask(briefing, deadline, &mut self.punctuality).await;
        let answer = asked.map_err(|cause| self.dismiss(cause)).ok()??;
        Some(self.odometry.nearest_speeds([answer.left_mm_s, answer.right_mm_s]))
    }

    /// After each decision, with the policy's reason.
    pub fn count(&mut self, reason: Reason) {
        let Some(Program { name, allowed, .. }) = self.program.as_ref().filter(|_| reason == Reason::Unanswered) else {
            return;
        };
        self.punctuality.missed += 1;
        if self.last_miss.replace(Instant::now()).is_none_or(|last| last.elapsed() > QUIET) {
            self.news.push(News::Note(format!(
                "{name} did not answer within {:.0} ms, so the wheels stopped; make it quicker, or run with a longer --tick",
                allowed.as_secs_f64() * 1e3
            )));
        }
    }

    pub fn close(&mut self, summary: &Summary) {
        if let Some(mut program) = self.program.take() {
            let _ = program.send(&json!({ "end": summary.ending() }));
        }
    }

    fn dismiss(&mut self, cause: anyhow::Error) {
        let Some(mut program) = self.program.take() else { return };
        let verb = if cause.is::<Left>() { "left" } else { "was dropped" };
        self.news.push(News::Note(format!("{} {verb}: {cause}", program.name)));
        let _ = program.send(&api::reply(Err(cause)));
    }
}

impl Program {
    fn new(name: String, stream: UnixStream) -> io::Result<Self> {
        stream.set_nonblocking(true)?;
        Ok(Self {
            name,
            socket: tokio::net::UnixStream::from_std(stream)?,
            received: Vec::new(),
            unsent: Vec::new(),
            bytes_this_tick: 0,
            briefed: None,
            allowed: Duration::ZERO,
            owed: None,
        })
    }

    async fn ask(&mut self, briefing: &Briefing, deadline: Instant, tally: &mut Punctuality) -> Result<Option<Answer>> {
        let (tick, asked) = (briefing.tick, Instant::now());
        self.send(briefing)?;
        (self.briefed, self.allowed) = (Some(tick), deadline.saturating_duration_since(asked));
        if !briefing.steered_by.needs_answer() {
            return Ok(None);
        }
        while Instant::now() < deadline
            && let Ok(ready) = timeout_at(deadline, self.socket.readable()).await
        {
            ready?;
            // Clears the readiness. Reads go round tokio, whose view is stale after the loop has slept.
            let _ = self.socket.try_io(Interest::READABLE, || Err::<(), _>(io::ErrorKind::WouldBlock.into()));
            if let Some(answer) = self.receive(Some(tick), tally)? {
                self.owed = None;
                (tally.answered, tally.answer_us) = (tally.answered + 1, asked.elapsed().as_micros() as u32);
                return Ok(Some(answer));
            }
        }
        self.owed = Some(self.owed.as_ref().map_or(tick, |owed| *owed.start())..=tick);
        Ok(None)
    }

    /// A program that reads nothing gets no new lines, and never half of one.
    fn send(&mut self, line: &impl Serialize) -> Result<()> {
        self.flush()?;
        if self.unsent.is_empty() {
            serde_json::to_writer(&mut self.unsent, line)?;
            self.unsent.push(b'\n');
            let length = self.unsent.len();
            self.flush()?;
            // It would be out of date by the time that it fits.
            if self.unsent.len() == length {
                self.unsent.clear();
            }
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<(), Left> {
        while !self.unsent.is_empty() {
            match send(&self.socket, &self.unsent, SendFlags::NOSIGNAL) {
                Ok(written) => drop(self.unsent.drain(..written)),
                Err(Errno::AGAIN) => break,
                Err(_) => return Err(Left),
            }
        }
        Ok(())
    }

    /// Reads what has come, up to the answer to the `awaited` tick.
    fn receive(&mut self, awaited: Option<u64>, tally: &mut Punctuality) -> Result<Option<Answer>> {
        loop {
            while let Some(answer) = self.take_answer()? {
                if Some(answer.tick) == awaited {
                    return Ok(Some(answer));
                }
                ensure!(Some(answer.tick) <= self.briefed, "it answered tick {}, which has not come yet", answer.tick);
                tally.late += u64::from(self.owed.as_ref().is_some_and(|owed| owed.contains(&answer.tick)));
            }
            let mut bytes = [0; LONGEST_LINE];
            match rustix::io::read(&self.socket, &mut bytes) {
                Err(Errno::AGAIN) => return Ok(None),
                Ok(0) | Err(_) => bail!(Left),
                Ok(count) => {
                    self.received.extend(&bytes[..count]);
                    self.bytes_this_tick += count;
                }
            }
            ensure!(self.bytes_this_tick <= MOST_BYTES_A_TICK, "it sent too much; answer each tick once");
        }
    }

    fn take_answer(&mut self) -> Result<Option<Answer>> {
        while let Some(end) = self.received.iter().position(|&byte| byte == b'\n') {
            let line: Vec<u8> = self.received.drain(..=end).collect();
            if !line.trim_ascii().is_empty() {
                let example = json!(Answer { tick: self.briefed.unwrap_or(0), left_mm_s: 40.0, right_mm_s: 40.0 });
                return serde_json::from_slice(&line).map(Some).map_err(|error| {
                    anyhow!("a line is not an answer ({error}); send one such as {example}, and other requests on another connection")
                });
            }
        }
        ensure!(
            self.received.len() <= LONGEST_LINE,
            "a line is over {LONGEST_LINE} bytes; end each answer with a newline"
        );
        Ok(None)
    }
}
