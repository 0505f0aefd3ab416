//! Telling what an existing file is, from its content.

use super::read_text;
use std::{fs::File, io::Read, path::Path};

/// The files of khepera's users.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Log,
    Controller,
    Profile,
    World,
    Page,
    Figure,
    Export,
    Episodes,
    Trials,
    Trace,
    Measurements,
    Manual,
}

const OPENINGS: [(&[u8], Kind); 13] = [
    (mcap::MAGIC, Kind::Log),
    (b"<!doctype html>", Kind::Page),
    (b"<svg class=\"khepera\"", Kind::Figure),
    (b"tick,time_s,", Kind::Export),
    (b"controller,worlds,episode,", Kind::Episodes),
    (b"controller,trial,reached,", Kind::Trials),
    (b"sensor,distance_mm,reading", Kind::Measurements),
    (b"left_pulses,right_pulses,", Kind::Measurements),
    (b"{\"reply\":", Kind::Trace),
    (b".ie \\n(.g", Kind::Manual),
    (b"#compdef khepera", Kind::Manual),
    (b"_khepera()", Kind::Manual),
    (b"# Print an optspec", Kind::Manual),
];

const SECTIONS: [(&str, Kind); 5] = [
    ("rcs", Kind::Controller),
    ("cbmu", Kind::Controller),
    ("odometry", Kind::Profile),
    ("start", Kind::World),
    ("size", Kind::World),
];

/// The first word of a TOML header or assignment.
fn leading_key(line: &str) -> Option<&str> {
    let (key, _) = line.trim_start_matches([' ', '\t', '[']).split_once([']', '.', '='])?;
    Some(key.trim_end())
}

fn has_key(text: &str, name: &str) -> bool {
    text.split(['\n', '\r']).any(|line| leading_key(line) == Some(name))
}

impl Kind {
    /// `None` for anything else, and for a file that cannot be read.
    pub fn of(path: &Path) -> Option<Self> {
        let mut start = Vec::new();
        File::open(path).ok()?.take(32).read_to_end(&mut start).ok()?;
        if let Some(&(_, kind)) = OPENINGS.iter().find(|(opening, _)| start.starts_with(opening)) {
            return Some(kind);
        }
        // By its lines, so that a file with a slip in it is still known for what it is.
        let text = read_text(path).ok()?;
        Self::resembled_by(&text).filter(|_| has_key(&text, "version"))
    }

    /// What a text was likely meant to be.
    pub fn resembled_by(text: &str) -> Option<Self> {
        SECTIONS.into_iter().find(|(section, _)| has_key(text, section)).map(|(_, kind)| kind)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Log => "a log",
            Self::Controller => "a controller",
            Self::Profile => "a profile",
            Self::World => "a world",
            Self::Page => "an HTML page",
            Self::Figure => "one of khepera's figures",
            Self::Episodes => "a table of episodes",
            Self::Trials => "a table of trials",
            Self::Export => "a log's CSV export",
            Self::Trace => "an emulator's trace",
            Self::Measurements => "a table of measurements",
            Self::Manual => "a man page or a shell completion",
        }
    }

    /// It holds learning or a measurement, which no command can simply make again.
    pub(super) fn is_precious(self) -> bool {
        matches!(self, Self::Controller | Self::Profile | Self::Measurements)
    }

    /// It is written bit by bit, so a pipe or a device can take it too.
    pub(super) fn can_stream(self) -> bool {
        matches!(self, Self::Log | Self::Trace)
    }
}
