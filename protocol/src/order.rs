//! What a host asks, and what it learns from the reply.

use crate::{Battery, Counters, Ground, Light, Proximity, WheelSpeeds};
use bytes::Bytes;
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sense {
    Counters,
    Light,
    Speeds,
    /// Where that is not part of the reply for proximity.
    Ground,
    Proximity,
    Battery,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Purpose {
    Read(Sense),
    Move,
    Stop,
    /// Its reply shows that every earlier request has been answered or lost, and is not used otherwise.
    Marker,
    /// One that cannot move the wheels, and whose reply is passed on as text.
    Extra,
}

/// A request that is known to be safe for its robot. Only a [`crate::Phrasebook`] makes one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Order {
    purpose: Purpose,
    line: Bytes,
    letter: u8,
    longest: usize,
}

impl Order {
    /// `longest` is the most bytes that the request and its reply take together.
    pub(crate) fn new(purpose: Purpose, line: impl Into<Bytes>, longest: usize) -> Self {
        let line = line.into();
        Self { purpose, letter: line[0].to_ascii_lowercase(), line, longest }
    }

    pub(crate) fn answered_by(self, letter: u8) -> Self {
        Self { letter, ..self }
    }

    pub(crate) fn with_prefix(self, prefix: &[u8]) -> Self {
        if prefix.is_empty() {
            return self;
        }
        Self { line: [prefix, &self.line].concat().into(), longest: self.longest + prefix.len(), ..self }
    }

    pub fn purpose(&self) -> Purpose {
        self.purpose
    }

    /// With its line end, and any NUL bytes before it.
    pub fn bytes(&self) -> &Bytes {
        &self.line
    }

    /// The first of its reply.
    pub fn letter(&self) -> u8 {
        self.letter
    }

    /// The bytes of the request and its reply, with every number at its longest.
    pub fn longest(&self) -> usize {
        self.longest
    }
}

impl fmt::Display for Order {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let nul_count = self.line.iter().take_while(|&&byte| byte == 0).count();
        self.line[nul_count..].trim_ascii_end().escape_ascii().fmt(f)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Report {
    Done,
    Counters(Counters),
    Light(Light),
    Speeds(WheelSpeeds),
    Ground(Ground),
    Proximity(Proximity, Ground),
    /// None if the robot has no battery, or cannot tell.
    Battery(Option<Battery>),
    Text(String),
}
