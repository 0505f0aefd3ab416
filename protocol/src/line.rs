//! Cutting a byte stream into lines of bounded length.

use crate::{ParseError, Problem};
use bytes::{Bytes, BytesMut};

/// The longest real line is a K213 camera's 64 pixels, about 270 bytes.
pub const MAX_LINE: usize = 512;

/// A line without its ending, or the start of one that ran past [`MAX_LINE`].
pub type Line = Result<Bytes, ParseError>;

#[derive(Debug, Default)]
pub struct LineBuffer {
    partial: BytesMut,
    overflowed: bool,
}

impl LineBuffer {
    /// Takes one byte and gives the line that it completes. Lines end with LF, with or without a CR
    /// on either side. Empty ones are passed over.
    pub fn push(&mut self, byte: u8) -> Option<Line> {
        if byte != b'\n' {
            if self.partial.len() == MAX_LINE {
                self.overflowed = true;
            } else if byte != b'\r' || !self.partial.is_empty() {
                self.partial.extend_from_slice(&[byte]);
            }
            return None;
        }
        let overflowed = self.overflowed;
        let mut line = self.take_partial();
        if overflowed {
            return Some(Err(Problem::TooLong.within(&line)));
        }
        while line.ends_with(b"\r") {
            line.truncate(line.len() - 1);
        }
        (!line.is_empty()).then_some(Ok(line))
    }

    /// Gives up an unfinished line, so that it cannot spoil the next, unless it is words. The rest of those
    /// could pass for a reply, as the last letter of "Command not found" does for an acknowledgement.
    pub fn give_up_numbers(&mut self) -> Bytes {
        let is_in_words = self.partial.last().is_some_and(|&byte| byte.is_ascii_alphabetic() || byte == b' ');
        if is_in_words { Bytes::copy_from_slice(&self.partial) } else { self.take_partial() }
    }

    pub fn take_partial(&mut self) -> Bytes {
        self.overflowed = false;
        self.partial.split().freeze()
    }
}
