//! The robots' firmware, with its traps. None has a watchdog: a command holds for ever.
//!
//! Nothing here uses the dialects, so that a mistake in one is not repeated on this side of the wire.

mod chassis;
mod epuck;
mod khepera2;
mod khepera3;
mod khepera4;
mod server;
mod turrets;

pub use chassis::Chassis;

use super::Model;
use khepera_protocol::MAX_LINE;
use std::fmt::{Debug, Display};

pub trait Firmware: Debug + Send {
    /// What it prints when it starts.
    fn banner(&mut self, chassis: &mut Chassis) -> &'static [u8];

    /// Takes one byte, and gives the request that it completes.
    fn hear(&mut self, byte: u8, line: &mut Vec<u8>, _: &mut Chassis) -> Option<Vec<u8>> {
        gather(byte, line)
    }

    fn answer(&mut self, request: &[u8], chassis: &mut Chassis) -> String;

    /// K-Team's servers throw away waiting input as they reply.
    fn is_server(&self) -> bool {
        false
    }
}

pub fn of(model: Model) -> Box<dyn Firmware> {
    match model {
        Model::Khepera3 => Box::new(khepera3::Own),
        Model::Khepera3Old => Box::new(khepera3::Served::default()),
        Model::Khepera4 => Box::new(khepera4::Served::default()),
        Model::EPuck | Model::EPuck2 => Box::new(epuck::Sercom::new(model == Model::EPuck2)),
        Model::Khepera2 | Model::Khepera2White | Model::Khepera1 | Model::Paper => Box::new(khepera2::Base::default()),
    }
}

/// Requests end with LF or CR. Empty ones are passed over.
fn gather(byte: u8, line: &mut Vec<u8>) -> Option<Vec<u8>> {
    if b"\r\n".contains(&byte) {
        return (!line.is_empty()).then(|| std::mem::take(line));
    }
    line.extend((line.len() < MAX_LINE).then_some(byte));
    None
}

fn reply<T: Display>(start: &str, values: impl IntoIterator<Item = T>) -> String {
    values.into_iter().fold(start.into(), |line, value| format!("{line},{value}"))
}

/// The letter that acknowledges a request.
fn done(letter: u8) -> String {
    char::from(letter.to_ascii_lowercase()).into()
}

/// As C reads a number: whatever digits come first. Gives the rest too.
fn leading_number(text: &[u8]) -> Option<(i32, &[u8])> {
    let text = text.trim_ascii_start();
    let sign = usize::from(matches!(text, [b'-' | b'+', ..]));
    let (number, rest) = text.split_at(sign + text[sign..].iter().take_while(|byte| byte.is_ascii_digit()).count());
    Some((str::from_utf8(number).ok()?.parse().ok()?, rest))
}

/// The fields after the letter, if each follows a comma and is a number, with or without one of these prefixes.
fn strict_numbers(fields: &[u8], prefixes: &[char]) -> Option<Vec<i32>> {
    let mut fields = str::from_utf8(fields).ok()?.split(',');
    fields.next().filter(|first| first.is_empty())?;
    fields.map(|field| field.trim_start_matches(prefixes).parse().ok().filter(|_| !field.contains('+'))).collect()
}
