//! A run's entries as small checksummed chunks.
//!
//! They are framed here because the `mcap` crate's writer keeps an index of every chunk in
//! memory, which would grow for as long as a service runs.

use super::{Entry, Header};
use super::{encoder::begin, topics::Messages};
use anyhow::Result;
use bytes::BufMut;
use mcap::{WriteOptions, records::op};
use std::io::Cursor;

fn put_record(bytes: &mut Vec<u8>, opcode: u8, parts: &[&[u8]]) {
    bytes.put_u8(opcode);
    bytes.put_u64_le(parts.iter().map(|part| part.len() as u64).sum());
    parts.iter().for_each(|part| bytes.put_slice(part));
}

/// Makes a valid MCAP file, without an index, of the opening and any number of chunks.
pub fn closing() -> Vec<u8> {
    let mut bytes = Vec::new();
    put_record(&mut bytes, op::DATA_END, &[&[0; 4]]);
    put_record(&mut bytes, op::FOOTER, &[&[0; 20]]);
    bytes.put_slice(mcap::MAGIC);
    bytes
}

pub struct LiveEncoder {
    messages: Messages,
    records: Vec<u8>,
    /// For each channel, the time and offset of each message in the open chunk. Rerun needs them.
    indexes: Vec<Vec<u8>>,
    /// The open chunk's earliest and latest times.
    span: Option<(u64, u64)>,
}

impl LiveEncoder {
    /// Also gives the log's opening.
    pub fn new(header: &Header) -> Result<(Self, Vec<u8>)> {
        let (opening, messages) = begin(Cursor::new(Vec::new()), header, WriteOptions::new().use_chunks(false))?;
        let indexes = vec![Vec::new(); messages.channels().len()];
        Ok((Self { messages, records: Vec::new(), indexes, span: None }, opening.into_inner().into_inner()))
    }

    pub fn write(&mut self, entry: &Entry) -> Result<()> {
        self.messages.emit(entry, |header, data| {
            let (index, time) = (&mut self.indexes[usize::from(header.channel_id) - 1], header.log_time);
            index.put_u64_le(time);
            index.put_u64_le(self.records.len() as u64);
            self.span = Some(self.span.map_or((time, time), |(first, last)| (first.min(time), last.max(time))));
            let (channel, sequence, time) =
                (header.channel_id.to_le_bytes(), header.sequence.to_le_bytes(), time.to_le_bytes());
            put_record(&mut self.records, op::MESSAGE, &[&channel, &sequence, &time, &time, data]);
            Ok(())
        })
    }

    /// Appends the entries since the last call, if there are any, as one chunk.
    pub fn seal_into(&mut self, bytes: &mut Vec<u8>) {
        let Some((first, last)) = self.span.take() else { return };
        let (size, checksum) =
            ((self.records.len() as u64).to_le_bytes(), crc32fast::hash(&self.records).to_le_bytes());
        let no_compression = 0u32.to_le_bytes();
        put_record(
            bytes,
            op::CHUNK,
            &[&first.to_le_bytes(), &last.to_le_bytes(), &size, &checksum, &no_compression, &size, &self.records],
        );
        self.records.clear();
        for (channel, index) in (1u16..).zip(&mut self.indexes).filter(|(_, index)| !index.is_empty()) {
            put_record(bytes, op::MESSAGE_INDEX, &[&channel.to_le_bytes(), &(index.len() as u32).to_le_bytes(), index]);
            index.clear();
        }
    }
}
