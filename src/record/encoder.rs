//! Finished logs, with an index.

use super::{Ending, Entry, Header, LogReader, messages::METADATA, topics::Messages};
use anyhow::Result;
use mcap::{WriteOptions, Writer, records::Metadata};
use std::{
    collections::BTreeMap,
    io::{Seek, Write},
    path::Path,
};

/// Under a second of ticks, which is then the most that a cut costs.
const SMALLEST_CHUNK: u64 = 32 << 10;
/// The index is held in memory, so a long log gets longer chunks.
const MOST_CHUNKS: u64 = 4096;

/// Writes all that comes before the first message.
pub(super) fn begin<W: Write + Seek>(sink: W, header: &Header, options: WriteOptions) -> Result<(Writer<W>, Messages)> {
    let options = options.compression(None).disable_seeking(true).profile("ros2");
    let mut writer = options.library(format!("khepera {}", header.version)).create(sink)?;
    writer.write_metadata(&Metadata { name: METADATA.into(), metadata: header.to_metadata() })?;
    let messages = Messages::new(header)?;
    for (number, channel) in (1..).zip(messages.channels()) {
        let schema = writer.add_schema(channel.type_name, "ros2msg", channel.schema.as_bytes())?;
        let qos = BTreeMap::from([("offered_qos_profiles".into(), channel.qos.into())]);
        writer.add_channel_with_id(number, schema, &channel.topic, "cdr", &qos)?;
    }
    Ok((writer, messages))
}

/// Writes a finished log, with an index for viewers that seek.
pub struct Encoder<W: Write + Seek> {
    writer: Writer<W>,
    messages: Messages,
}

impl<W: Write + Seek> Encoder<W> {
    pub fn new(sink: W, header: &Header, expected_bytes: u64) -> Result<Self> {
        let options = WriteOptions::new().chunk_size(Some(SMALLEST_CHUNK.max(expected_bytes / MOST_CHUNKS)));
        let (writer, messages) = begin(sink, header, options)?;
        Ok(Self { writer, messages })
    }

    pub fn write(&mut self, entry: &Entry) -> Result<()> {
        self.messages.emit(entry, |header, data| Ok(self.writer.write_to_known_channel(header, data)?))
    }

    pub fn finish(mut self) -> Result<()> {
        self.writer.finish()?;
        Ok(())
    }
}

/// Writes a finished, indexed copy of all that can be read, and says how the original ends.
pub fn recover(log: &Path, sink: impl Write + Seek) -> Result<Ending> {
    let reader = LogReader::open(log)?;
    let mut encoder = Encoder::new(sink, &reader.header, log.metadata()?.len())?;
    let ending = reader.feed(|entry| encoder.write(entry))?;
    encoder.finish()?;
    Ok(ending)
}
