//! All that is printed. Text from a file cannot command the terminal, and a reader that has
//! stopped reading cannot keep a command from ending when it is told to.

use super::common::QUIT;
use anyhow::Result;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use std::fmt::Display;
use std::io::{self, IsTerminal};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::{OnceLock, atomic::Ordering};
use std::time::{Duration, Instant};

const LOOK_EVERY: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };
const PATIENCE_WHEN_QUITTING: Duration = Duration::from_secs(1);
/// What each takes without blocking, once it says that it is ready.
const TERMINAL_BYTES: usize = 128;
const PIPE_BYTES: usize = 4096;

/// Spells out control characters as JSON and TOML do, so that those outputs keep their meaning.
fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for symbol in text.chars() {
        let turns_text_round = matches!(symbol, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if turns_text_round || (symbol.is_control() && !matches!(symbol, '\n' | '\t')) {
            shown += &format!("\\u{:04x}", u32::from(symbol));
        } else {
            shown.push(symbol);
        }
    }
    shown
}

fn is_out_of_patience() -> bool {
    static STALLED_SINCE: OnceLock<Instant> = OnceLock::new();
    QUIT.load(Ordering::Relaxed) && STALLED_SINCE.get_or_init(Instant::now).elapsed() >= PATIENCE_WHEN_QUITTING
}

fn print(to: BorrowedFd, text: &str) -> io::Result<()> {
    let (text, most) = (printable(text), if to.is_terminal() { TERMINAL_BYTES } else { PIPE_BYTES });
    let mut rest = text.as_bytes();
    while !rest.is_empty() {
        let written = match poll(&mut [PollFd::new(&to, PollFlags::OUT)], Some(&LOOK_EVERY)) {
            Ok(0) if is_out_of_patience() => break,
            Ok(1..) => rustix::io::write(to, &rest[..rest.len().min(most)]),
            waiting => waiting,
        };
        match written {
            Err(rustix::io::Errno::INTR | rustix::io::Errno::AGAIN) => {}
            written => rest = &rest[written?..],
        }
    }
    Ok(())
}

/// Prints a result. A reader that has seen enough, such as `head`, is no error.
pub fn say(result: impl Display) -> Result<()> {
    match print(io::stdout().as_fd(), &format!("{}\n", result.to_string().trim_end())) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

pub fn say_json(result: &impl serde::Serialize) -> Result<()> {
    say(serde_json::to_string_pretty(result)?)
}

/// Standard error, for `tracing`, which writes each message whole.
pub struct Diagnostics;

impl io::Write for Diagnostics {
    fn write(&mut self, message: &[u8]) -> io::Result<usize> {
        print(io::stderr().as_fd(), &String::from_utf8_lossy(message)).map(|()| message.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
