//! Reading a log's entries from its start, in constant memory.

use super::container::{Container, Flaw, damaged};
use super::messages::{EVENT, METADATA, TICK, Topic, decode_event};
use super::{Entry, Format, Header, tick_message::decode_tick};
use anyhow::{Context, Result, anyhow, bail};
use mcap::records::Record;
use std::collections::{BTreeMap, VecDeque};
use std::{fs::File, path::Path, sync::mpsc, thread};

/// A log has a few events before its first tick at most.
const MOST_READ_AHEAD: usize = 64;
const BATCH: usize = 128;

#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    Finished,
    Cut,
    Damaged(String),
}

impl Ending {
    pub fn warning(&self) -> Option<String> {
        match self {
            Self::Finished => None,
            Self::Cut => Some("the log is cut, or still being written; it was read as far as it can be checked".into()),
            Self::Damaged(error) => Some(format!("the log is damaged ({error}); it was read up to there")),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Content {
    Ticks,
    Events,
    Other,
}

impl Content {
    fn of(is_it: impl Fn(&Topic) -> bool) -> Option<Self> {
        [(TICK, Self::Ticks), (EVENT, Self::Events)]
            .into_iter()
            .find(|(topic, _)| is_it(topic))
            .map(|(_, content)| content)
    }
}

pub struct LogReader {
    pub header: Header,
    format: Format,
    container: Container,
    schemas: BTreeMap<u16, Content>,
    channels: BTreeMap<u16, Content>,
    last_tick_sequence: u32,
    run_ended: bool,
    read_ahead: VecDeque<Entry>,
    ending: Option<Ending>,
}

impl LogReader {
    /// Refuses a cut or damaged log of which no tick can be read, so that it cannot pass for an empty run.
    pub fn open(path: &Path) -> Result<Self> {
        let name = path.display();
        let refusal = |flaw| match flaw {
            Flaw::Cut => {
                anyhow!("{name} is cut before its first tick that can be checked, so there is nothing to read")
            }
            Flaw::Damaged(cause) => anyhow!("{name} is not a readable khepera log: {cause}"),
        };
        let file = File::open(path).with_context(|| format!("cannot read {name}"))?;
        let mut container = Container::open(file).map_err(refusal)?;
        let Some(metadata) = container.metadata(METADATA).map_err(refusal)? else {
            bail!(
                "{name} is an MCAP file, but not a log from `khepera run`; if a tool rewrote it, have it keep the metadata"
            );
        };
        let (header, format) =
            Header::from_metadata(&metadata.metadata).map_err(|error| refusal(damaged(format_args!("{error:#}"))))?;
        let mut reader = Self {
            header,
            format,
            container,
            schemas: BTreeMap::new(),
            channels: BTreeMap::new(),
            last_tick_sequence: 0,
            run_ended: false,
            read_ahead: VecDeque::new(),
            ending: None,
        };
        while !matches!(reader.read_ahead.back(), Some(Entry::Tick(_))) && reader.read_ahead.len() < MOST_READ_AHEAD {
            match reader.read().map_err(refusal)? {
                Some(entry) => reader.read_ahead.push_back(entry),
                None => {
                    reader.ending = Some(Ending::Finished);
                    break;
                }
            }
        }
        Ok(reader)
    }

    /// Meaningful once the entries have run out.
    pub fn ending(&self) -> &Ending {
        self.ending.as_ref().unwrap_or(&Ending::Finished)
    }

    /// Reads on a thread of its own, for work that takes longer than the reading. Says how the log ends.
    pub(super) fn feed(mut self, mut work: impl FnMut(&Entry) -> Result<()>) -> Result<Ending> {
        let (batches, received) = mpsc::sync_channel::<Vec<Entry>>(1);
        let read_all = || {
            let next_batch = || Some(Vec::from_iter(self.by_ref().take(BATCH))).filter(|batch| !batch.is_empty());
            let _ = std::iter::from_fn(next_batch).try_for_each(move |batch| batches.send(batch));
        };
        thread::scope(|scope| {
            scope.spawn(read_all);
            received.into_iter().try_for_each(|batch| batch.iter().try_for_each(&mut work))
        })?;
        Ok(self.ending().clone())
    }

    fn read(&mut self) -> Result<Option<Entry>, Flaw> {
        let unreadable = |error: anyhow::Error| damaged(format_args!("{error:#}"));
        while let Some(record) = self.container.next(|channel| self.channels.get(&channel) == Some(&Content::Other))? {
            match record {
                Record::Schema { header, .. } => {
                    self.schemas
                        .extend(Content::of(|topic| topic.type_name == header.name).map(|known| (header.id, known)));
                }
                // A live log has no checksum over these two, so either name will do.
                Record::Channel(channel) => {
                    let by_schema = self.schemas.get(&channel.schema_id).copied();
                    let content = Content::of(|topic| topic.name == channel.topic).or(by_schema);
                    self.channels.insert(channel.id, content.unwrap_or(Content::Other));
                }
                Record::Message { header, data } => match self.channels.get(&header.channel_id) {
                    Some(Content::Ticks) => {
                        // A tool that rewrites a log may number its messages 0.
                        let last = std::mem::replace(&mut self.last_tick_sequence, header.sequence);
                        if self.format >= Format::V2 && last != 0 && header.sequence > last.saturating_add(1) {
                            return Err(damaged("some of its ticks are missing"));
                        }
                        let tick = decode_tick(&data, self.format).map_err(unreadable)?;
                        if tick.decision.estimate.gaps.0.len() != self.header.setup.profile.geometry.sensors.len() {
                            return Err(damaged("a tick does not have its profile's sensors"));
                        }
                        return Ok(Some(Entry::Tick(tick)));
                    }
                    Some(Content::Events) => {
                        let entry = Entry::Event(decode_event(&data).map_err(unreadable)?);
                        self.run_ended |= entry.ends_run();
                        return Ok(Some(entry));
                    }
                    Some(Content::Other) => {}
                    None => return Err(damaged("a message belongs to no channel")),
                },
                _ => {}
            }
        }
        // A live log has a footer at all times, so that alone does not show that the run is over.
        if self.run_ended || self.container.indexed { Ok(None) } else { Err(Flaw::Cut) }
    }
}

impl Iterator for LogReader {
    type Item = Entry;

    fn next(&mut self) -> Option<Entry> {
        if !self.read_ahead.is_empty() || self.ending.is_some() {
            return self.read_ahead.pop_front();
        }
        self.ending = Some(match self.read() {
            Ok(Some(entry)) => return Some(entry),
            Ok(None) => Ending::Finished,
            Err(Flaw::Cut) => Ending::Cut,
            Err(Flaw::Damaged(cause)) => Ending::Damaged(cause),
        });
        None
    }
}
