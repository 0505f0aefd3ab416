//! Meeting a robot: clear the line, stop the wheels, and identify it.

use super::{Identity, Link, Transport, exchange::unless_closed, stop::WRITE_TIMEOUT};
use bytes::Bytes;
use khepera_protocol::{Baud, Dialect, Kin, Order, Phrasebook, Purpose, Report, Sense, refusal};
use std::{io, slice::from_ref, time::Duration};
use tokio::time::{Instant, timeout, timeout_at};

/// The longest reply delay that other clients allow.
const LONGEST_DELAY: Duration = Duration::from_millis(550);
/// Longer than a USB adapter holds bytes back.
const QUIET: Duration = Duration::from_millis(25);
const ATTEMPTS: usize = 6;
const RECONNECT_ATTEMPTS: usize = 3;
const MAX_DRAINED_LINES: usize = 100;
/// Replies to earlier requests may come first, but a flood must end the wait.
const MOST_STRAY_LINES: usize = 32;

#[derive(Debug, thiserror::Error)]
pub enum HandshakeError {
    #[error(
        "the robot does not answer at {0} baud; check its power, its cable and its mode selector (3 is 38400 baud), or let `khepera probe --port` find the rate"
    )]
    Silent(Baud),
    #[error(
        "the replies at {0} baud are not a Khepera's ({1}); check the mode selector, or let `khepera probe --port` find the rate"
    )]
    Garbled(Baud, String),
    #[error("this is {}, whose commands differ; khepera drives a Khepera I to IV or an e-puck, so check the port", .0.name())]
    OtherRobot(Kin),
    #[error("this is no robot that khepera knows: it answers B with \"{0}\" and N with \"{1}\"; check the port")]
    Unknown(String, String),
    #[error(
        "this port has a login prompt, as a Khepera IV or a KoreBot has until its server runs; turn that login off, and start kh4server or kh3server on the robot"
    )]
    LoginPrompt,
    #[error("the robot does not acknowledge a stop; check the cable, or switch the robot off and on")]
    WillNotStop,
    #[error(
        "the robot was identified, but then gave no valid reply to {0}; check its cable or its radio link, and try again"
    )]
    Unanswered(String),
    #[error("the port closed ({0}); check the adapter and its cable, or that its server has no other client")]
    Closed(#[from] io::Error),
}

/// How long a silent line is given.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Patience {
    /// Enough for a robot on a cable, so that every setting of the line is soon tried.
    Glance,
    Full,
}

/// The wrong rate gives no readable text.
fn has_text(lines: &[String]) -> bool {
    lines.iter().any(|line| !line.is_empty() && !line.contains("\\x"))
}

fn shown(line: &[u8]) -> String {
    line[..line.len().min(80)].escape_ascii().to_string()
}

/// The replies to `B` and `N` as an identity, if they fit this dialect.
fn parse_identity(dialect: Dialect, versions: &[u8], proximity: &[u8]) -> Option<Identity> {
    let report = Phrasebook::new(dialect).parse(Purpose::Read(Sense::Proximity), proximity);
    let Ok(Report::Proximity(proximity, ground)) = report else { return None };
    let version = shown(versions.get(2..).unwrap_or_default());
    Some(Identity { dialect, version, proximity, ground, ..Identity::default() })
}

impl<S: Transport> Link<S> {
    /// Reads one line as it is, and resolves the request that it answers, if any.
    async fn read_raw_line(&mut self) -> io::Result<Bytes> {
        let line = self.port.read_line().await?;
        let _ = self.match_reply(line.clone());
        Ok(line.unwrap_or_else(|error| error.received.into()))
    }

    /// Reads until no line has come for `quiet`, or `limit` has passed.
    async fn drain(&mut self, quiet: Duration, limit: Duration) -> io::Result<Vec<String>> {
        let (end, mut lines) = (Instant::now() + limit, Vec::new());
        while let Ok(line) = timeout_at(end.min(Instant::now() + quiet), self.read_raw_line()).await {
            let line = line?;
            lines.extend((lines.len() < MAX_DRAINED_LINES).then(|| line.escape_ascii().to_string()));
        }
        Ok(lines)
    }

    /// Sends a line as it is, and gives the lines that come back.
    pub async fn raw_exchange(&mut self, request: &str) -> io::Result<Vec<String>> {
        self.assume_untracked_commands();
        timeout(LONGEST_DELAY, self.port.write(format!("{request}\n").into())).await??;
        let Ok(first) = timeout(2 * LONGEST_DELAY, self.read_raw_line()).await else {
            return Ok(Vec::new());
        };
        let mut lines = vec![first?.escape_ascii().to_string()];
        lines.extend(self.drain(QUIET + self.wire.time(40), LONGEST_DELAY).await?);
        Ok(lines)
    }

    /// The first bytes on a connection, which stop any robot but a III. Returns the lines that come back.
    async fn send_opening_stops(&mut self) -> Result<Vec<String>, HandshakeError> {
        // An e-puck in its binary mode would take the first zero's text for speeds.
        let nul_bytes = Bytes::from_static(Dialect::EPuck.wake_up());
        timeout(WRITE_TIMEOUT, self.port.write(nul_bytes)).await.unwrap_or(Ok(()))?;
        self.break_in().await?;
        self.break_in().await?;
        let quiet = QUIET + self.wire.time(45);
        let mut lines = Vec::new();
        if let Ok(first) = timeout(quiet, self.read_raw_line()).await {
            let first = first?;
            // A server that refuses the first line discards the second.
            if refusal(&first).is_some() {
                self.break_in().await?;
            }
            lines.push(first.escape_ascii().to_string());
            lines.extend(self.drain(quiet, Duration::from_millis(300)).await?);
        }
        lines.push(shown(&self.port.decoder.take_partial()));
        if lines.iter().any(|line| line.contains("login:") || line.contains("Password:")) {
            return Err(HandshakeError::LoginPrompt);
        }
        Ok(lines)
    }

    /// Stops the wheels, and sends only `B`, `N` and `D,0,0` until the replies show the dialect: `H` reads
    /// a II's counters, and sets a III's gains.
    pub async fn identify(&mut self, patience: Patience) -> Result<Identity, HandshakeError> {
        let ignores_zeros = !has_text(&self.send_opening_stops().await?);
        let is_prompt = ignores_zeros && self.answers_promptly().await?;
        if ignores_zeros && !is_prompt && patience == Patience::Glance {
            return Err(HandshakeError::Silent(self.wire.baud));
        }
        self.allowance = LONGEST_DELAY / 4;
        let end = Instant::now() + if is_prompt { QUIET } else { LONGEST_DELAY + self.allowance };
        let mut is_acknowledged = false;
        while !is_acknowledged && Instant::now() < end {
            is_acknowledged = self.send_stop(end).await?;
        }
        let identity = self.settle_who(is_acknowledged || is_prompt).await?;
        self.phrases = Phrasebook::new(identity.dialect);
        self.confirm_handshake_stop().await?;
        Ok(identity)
    }

    /// On a new connection, stops the robot and checks that its dialect is the same. Its capabilities and
    /// its timing stay as they were measured.
    pub async fn reidentify(&mut self) -> Result<Identity, HandshakeError> {
        self.send_opening_stops().await?;
        let dialect = self.phrases.dialect;
        for _ in 0..RECONNECT_ATTEMPTS {
            self.send_stop(Instant::now() + LONGEST_DELAY).await?;
            let [versions, proximity] = self.phrases.identification();
            let Some(versions) = self.request_text(&versions).await? else { continue };
            let Some(proximity) = self.request_text(&proximity).await? else { continue };
            if Kin::of(&versions, &proximity) == Some(Kin::Driven(dialect))
                && let Some(identity) = parse_identity(dialect, &versions, &proximity)
            {
                self.confirm_handshake_stop().await?;
                return Ok(identity);
            }
        }
        Err(HandshakeError::Silent(self.wire.baud))
    }

    async fn request_text(&mut self, request: &Order) -> io::Result<Option<Vec<u8>>> {
        let reply = unless_closed(self.exchange(request, self.deadline_for(request) + LONGEST_DELAY).await)?;
        Ok(if let Ok(Report::Text(text)) = reply { Some(text.into()) } else { None })
    }

    /// An earlier acknowledgement may have been for a zero in another dialect, or for another program's command.
    async fn confirm_handshake_stop(&mut self) -> Result<(), HandshakeError> {
        self.invalidate_stop();
        if self.confirm_stop(4 * LONGEST_DELAY).await? { Ok(()) } else { Err(HandshakeError::WillNotStop) }
    }

    /// For a robot that ignored the opening zeros, as a III may.
    async fn answers_promptly(&mut self) -> io::Result<bool> {
        let [versions, _] = self.phrases.identification();
        timeout(WRITE_TIMEOUT, self.send(&versions)).await.unwrap_or(Ok(()))?;
        Ok(has_text(&self.drain(QUIET + self.wire.time(45), 4 * QUIET).await?))
    }

    /// One damaged reply could look like a relative's, or give a III the wrong units. So all but
    /// a I or II must answer alike twice.
    async fn settle_who(&mut self, has_answered: bool) -> Result<Identity, HandshakeError> {
        // Silence is likely to be the wrong rate, unless this is a III that ignores a zero without its prefix.
        let mut silences = if has_answered { ATTEMPTS } else { 1 + usize::from(self.wire.stop_bits == 1) };
        let (mut failure, mut before) = (HandshakeError::Silent(self.wire.baud), None);
        for _ in 0..ATTEMPTS {
            let (versions, proximity) = match self.ask_who().await {
                Ok(replies) => replies,
                Err(closed @ HandshakeError::Closed(_)) => return Err(closed),
                Err(error) => {
                    let is_text = matches!(&error, HandshakeError::Garbled(_, heard) if has_text(from_ref(heard)));
                    silences = if is_text { ATTEMPTS } else { silences - 1 };
                    failure = if let HandshakeError::Silent(_) = error { failure } else { error };
                    if silences == 0 { break } else { continue }
                }
            };
            let (kin, unknown) =
                (Kin::of(&versions, &proximity), HandshakeError::Unknown(shown(&versions), shown(&proximity)));
            let is_confirmed = before.replace((kin, versions.clone())) == Some((kin, versions.clone()));
            (failure, silences) = (unknown, ATTEMPTS);
            match kin {
                Some(Kin::Driven(dialect)) if is_confirmed || dialect == Dialect::Khepera => {
                    if let Some(identity) = parse_identity(dialect, &versions, &proximity) {
                        return Ok(identity);
                    }
                }
                Some(other) if is_confirmed => return Err(HandshakeError::OtherRobot(other)),
                _ => {}
            }
        }
        Err(failure)
    }

    async fn ask_who(&mut self) -> Result<(Bytes, Bytes), HandshakeError> {
        let [versions, proximity] = self.phrases.identification();
        let versions = self.reply_as_text(&versions).await?;
        let asked = Instant::now();
        let proximity = self.reply_as_text(&proximity).await?;
        self.allowance = LONGEST_DELAY.min(2 * asked.elapsed() + QUIET);
        Ok((versions, proximity))
    }

    /// The line with the order's letter, whatever follows that: its dialect is not known yet.
    async fn reply_as_text(&mut self, order: &Order) -> Result<Bytes, HandshakeError> {
        let baud = self.wire.baud;
        let (patience, mut stray) = (LONGEST_DELAY + self.wire.time(2 * order.longest()), Bytes::new());
        timeout(patience, self.send(order)).await.map_err(|_| HandshakeError::Silent(baud))??;
        for _ in 0..MOST_STRAY_LINES {
            let Ok(line) = timeout(patience, self.read_raw_line()).await else { break };
            stray = line?;
            if stray.split(|&byte| byte == b',').next() == Some(&[order.letter()]) {
                return Ok(stray);
            }
        }
        Err(match [self.port.decoder.take_partial(), stray].iter().find(|heard| !heard.is_empty()) {
            Some(heard) => HandshakeError::Garbled(baud, format!("it answers {order} with \"{}\"", shown(heard))),
            None => HandshakeError::Silent(baud),
        })
    }
}
