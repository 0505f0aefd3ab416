//! A log's own ROS 2 messages. Each struct has its schema's fields in its schema's order.

use super::{Event, EventKind, INTERRUPTED, TIME_OUT};
use crate::control::{Change, ControllerFile, Halt};
use anyhow::{Context, Result};
use byteorder::LittleEndian;
use khepera_calibration::stored::Stored;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::{sync::Arc, time::Duration};

pub struct Topic {
    pub name: &'static str,
    pub type_name: &'static str,
    pub schema: &'static str,
}

pub const TICK: Topic =
    Topic { name: "/khepera/tick", type_name: "khepera_msgs/msg/Tick", schema: include_str!("schemas/Tick.msg") };
pub const EVENT: Topic =
    Topic { name: "/khepera/event", type_name: "khepera_msgs/msg/Event", schema: include_str!("schemas/Event.msg") };
pub const METADATA: &str = "khepera";

/// Plain little-endian CDR.
const ENCAPSULATION: [u8; 4] = [0, 1, 0, 0];

pub fn encode(message: &impl Serialize, bytes: &mut Vec<u8>) -> Result<()> {
    bytes.clear();
    bytes.extend(ENCAPSULATION);
    Ok(cdr_encoding::to_writer::<_, LittleEndian, _>(bytes, message)?)
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let body = bytes.strip_prefix(&ENCAPSULATION).context("a message is not CDR")?;
    Ok(cdr_encoding::from_bytes::<T, LittleEndian>(body)?.0)
}

pub fn decode_event(bytes: &[u8]) -> Result<Event> {
    decode::<EventMessage>(bytes)?.try_into()
}

#[derive(Serialize, Deserialize)]
pub struct EventMessage {
    time_ns: u64,
    kind: String,
    text: String,
    data: String,
}

impl From<&Event> for EventMessage {
    fn from(Event { time, kind, text }: &Event) -> Self {
        let (name, detail) = kind.names();
        let data = if let EventKind::Change(Change::Install(file)) = kind { file.to_toml() } else { detail.into() };
        Self { time_ns: time.as_nanos() as u64, kind: name.into(), text: text.clone(), data }
    }
}

/// Format 1 has only the words, of which there were three.
fn first_release_cause(text: &str) -> &'static str {
    let causes = [("goal reached", Halt::Arrived.name()), ("duration over", TIME_OUT)];
    causes.into_iter().find(|(words, _)| text.starts_with(words)).map_or(INTERRUPTED, |(_, cause)| cause)
}

impl TryFrom<EventMessage> for Event {
    type Error = anyhow::Error;

    fn try_from(EventMessage { time_ns, kind, text, data }: EventMessage) -> Result<Self> {
        let kind = match kind.as_str() {
            "goal" => EventKind::Change(Change::SetRoute(text.parse().map_err(anyhow::Error::msg)?)),
            "controller" => EventKind::Change(Change::Install(Arc::new(ControllerFile::from_toml(&data)?))),
            "end" if data.is_empty() => EventKind::End(first_release_cause(&text).into()),
            "end" => EventKind::End(data),
            "rebase" => EventKind::Change(Change::Rebase),
            _ => {
                EventKind::NAMED
                    .into_iter()
                    .find(|&(_, name, detail)| name == kind && detail == data)
                    .context("an unknown event")?
                    .0
            }
        };
        Ok(Self { time: Duration::from_nanos(time_ns), kind, text })
    }
}
