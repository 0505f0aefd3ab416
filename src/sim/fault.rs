//! What can go wrong: between a host and a robot, or on the desk.

use super::{Harm, Mishap, mishap::parse_time};
use crate::random::Random;
use std::{ops::Range, str::FromStr, time::Duration};

#[derive(Clone, Debug, PartialEq)]
pub enum Fault {
    /// Strikes each exchange with this chance.
    Chance(Glitch, f32),
    /// A byte of 0x80 or more comes before a request, with this chance.
    Stray(f32),
    Reboot(Duration),
    Unplug(Range<Duration>),
    /// The cable is out at the robot's end: the port stays, and nothing passes.
    Silence(Range<Duration>),
    /// The adapter passes on what it has received only at this interval.
    Batch(Duration),
    /// Each request and each reply is delayed by a time in this range.
    Jitter(Range<Duration>),
    Desk(Mishap),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Glitch {
    Lost,
    Late(Duration),
    /// The reply pauses part-way for this long.
    Split(Duration),
    Cut,
    Garbled,
    ReplyDigit,
    RequestDigit,
    Noise,
}

impl Fault {
    const WIRE_HELP: &str = "lost, late, split, cut, garbled, digit, request-digit, noise or stray, each with =CHANCE (default 0.05), \
        and late and split also with :DELAY; reboot=AT; unplug, silence or stall, each with =AT[:FOR]; batch[=16ms]; jitter[=12ms:27ms]";

    /// Whether nothing passes on the wire at this time.
    pub fn cuts_off(&self, now: Duration) -> bool {
        matches!(self, Self::Unplug(span) | Self::Silence(span) if span.contains(&now))
    }

    /// Refuses one that harms single bytes or their timing, which only the emulator has.
    pub fn simulated(spec: &str) -> Result<Self, String> {
        match spec.parse()? {
            Self::Chance(..) | Self::Stray(_) | Self::Batch(_) | Self::Jitter(_) => {
                Err("a simulation has no wire; try it with `khepera run --emulate --fault`".into())
            }
            fault => Ok(fault),
        }
    }

    pub fn help() -> String {
        format!("On the wire: {}. On the desk: {}", Self::WIRE_HELP, Mishap::HELP)
    }
}

impl FromStr for Fault {
    type Err = String;

    fn from_str(spec: &str) -> Result<Self, String> {
        if let Some(mishap) = Mishap::parse(spec) {
            return Ok(Self::Desk(mishap));
        }
        let parts: Vec<&str> = spec.split(['=', ':', '@']).map(str::trim).collect();
        let wrong = || format!("\"{spec}\" is no fault. {}", Self::help());
        let time = |at: usize, usual_ms: u64| match parts.get(at) {
            Some(text) => parse_time(text).ok_or_else(wrong),
            None => Ok(Duration::from_millis(usual_ms)),
        };
        let share = || match parts.get(1).map_or(Ok(0.05), |text| text.parse()) {
            Ok(share @ 0.0..=1.0) => Ok(share),
            _ => Err(wrong()),
        };
        let chance = |glitch| share().map(|share| Self::Chance(glitch, share));
        let span = || Ok::<_, String>(time(1, 3000)?..time(1, 3000)? + time(2, 2000)?);
        match parts[0].to_lowercase().as_str() {
            _ if parts.len() > 3 => Err(wrong()),
            "lost" => chance(Glitch::Lost),
            "late" => chance(Glitch::Late(time(2, 60)?)),
            "split" => chance(Glitch::Split(time(2, 3)?)),
            "cut" => chance(Glitch::Cut),
            "garbled" => chance(Glitch::Garbled),
            "digit" => chance(Glitch::ReplyDigit),
            "request-digit" => chance(Glitch::RequestDigit),
            "noise" => chance(Glitch::Noise),
            "stray" => share().map(Self::Stray),
            "reboot" => time(1, 3000).map(Self::Reboot),
            "unplug" => span().map(Self::Unplug),
            "silence" => span().map(Self::Silence),
            "stall" => span().map(|span| Self::Desk(Mishap { harm: Harm::jam(glam::Vec2::ZERO), span })),
            "jitter" => Ok(Self::Jitter(time(1, 12)?..time(2, 27)?.max(time(1, 12)?))),
            "batch" => Ok(Self::Batch(time(1, 16)?.max(Duration::from_millis(1)))),
            _ => Err(wrong()),
        }
    }
}

pub fn lose_digit(bytes: &mut Vec<u8>, random: &mut Random) {
    let digits: Vec<usize> = (0..bytes.len()).filter(|&at| bytes[at].is_ascii_digit()).collect();
    if !digits.is_empty() {
        bytes.remove(random.pick(&digits));
    }
}

impl Glitch {
    /// Damages a reply's bytes. Glitches of timing leave them alone.
    pub fn damage(self, reply: &mut Vec<u8>, random: &mut Random) {
        let at = random.below(reply.len());
        match self {
            Self::Lost => reply.clear(),
            Self::Cut => reply.truncate(at),
            Self::ReplyDigit => lose_digit(reply, random),
            // A digit changed into another cannot be seen without a checksum, so it is left out.
            Self::Garbled => reply[at] = random.pick(b"\x00\x7f\xfe\xff x?#"),
            Self::Noise => {
                let mut noise: Vec<u8> = (0..=random.below(12)).map(|_| random.bits() as u8).collect();
                noise.extend(random.chance(0.5).then_some(b'\n'));
                reply.splice(..0, noise);
            }
            Self::Late(_) | Self::Split(_) | Self::RequestDigit => {}
        }
    }
}
