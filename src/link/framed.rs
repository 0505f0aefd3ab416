//! Whole lines over a port that can be closed and replaced. Every wait can be cancelled without losing a byte.

use bytes::{Buf, Bytes, BytesMut};
use khepera_protocol::{Line, LineBuffer};
use std::{collections::VecDeque, io};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

const HISTORY_CAPACITY: usize = 20;

pub trait Transport: AsyncRead + AsyncWrite + Unpin {}

impl<S: AsyncRead + AsyncWrite + Unpin> Transport for S {}

pub struct FramedPort<S> {
    stream: Option<S>,
    received: BytesMut,
    /// The rest of a line whose write was cancelled. Without it the robot would join two requests.
    unsent: Bytes,
    pub(super) decoder: LineBuffer,
    history: VecDeque<(&'static str, Bytes)>,
}

impl<S: Transport> FramedPort<S> {
    pub(super) fn new(stream: S) -> Self {
        Self {
            stream: Some(stream),
            received: BytesMut::new(),
            unsent: Bytes::new(),
            decoder: LineBuffer::default(),
            history: VecDeque::new(),
        }
    }

    pub fn stream(&self) -> Option<&S> {
        self.stream.as_ref()
    }

    pub fn stream_mut(&mut self) -> Option<&mut S> {
        self.stream.as_mut()
    }

    pub fn attach(&mut self, stream: S) {
        *self = Self::new(stream);
    }

    /// Reads and writes fail until the next [`FramedPort::attach`].
    pub fn detach(&mut self) -> Option<S> {
        self.stream.take()
    }

    /// The last lines in both directions.
    pub fn format_history(&self) -> String {
        let format_line = |(direction, line): &(&str, Bytes)| {
            let text = line[..line.len().min(60)].trim_ascii_end().escape_ascii().to_string();
            format!("{direction}{}", text.trim_start_matches("\\x00"))
        };
        self.history.iter().map(format_line).collect::<Vec<_>>().join(" ")
    }

    /// No flush: that would block on the driver, and the reply is the acknowledgement.
    pub(super) async fn write(&mut self, bytes: Bytes) -> io::Result<()> {
        let stream = self.stream.as_mut().ok_or(io::ErrorKind::NotConnected)?;
        stream.write_all_buf(&mut self.unsent).await?;
        self.unsent = bytes.slice(stream.write(&bytes).await?..);
        stream.write_all_buf(&mut self.unsent).await?;
        self.record_history(">", bytes);
        Ok(())
    }

    pub(super) fn pop_buffered_line(&mut self) -> Option<Line> {
        while self.received.has_remaining() {
            if let Some(line) = self.decoder.push(self.received.get_u8()) {
                self.record_history("<", line.clone().unwrap_or_else(|error| error.received.into()));
                return Some(line);
            }
        }
        None
    }

    pub(super) async fn read_line(&mut self) -> io::Result<Line> {
        loop {
            if let Some(line) = self.pop_buffered_line() {
                return Ok(line);
            }
            let stream = self.stream.as_mut().ok_or(io::ErrorKind::NotConnected)?;
            self.received.reserve(128);
            // After a hang-up, every read returns 0 at once.
            if stream.read_buf(&mut self.received).await? == 0 {
                return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "it hung up"));
            }
            // A flood of input must not delay the caller's timeout.
            tokio::task::coop::consume_budget().await;
        }
    }

    fn record_history(&mut self, direction: &'static str, line: Bytes) {
        if self.history.len() == HISTORY_CAPACITY {
            self.history.pop_front();
        }
        self.history.push_back((direction, line));
    }
}
