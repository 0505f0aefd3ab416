//! A run's latest events for a viewer, with the repeats folded so that they wipe nothing out.

use super::Recent;
use crate::record::{Event, EventKind};
use serde::Serialize;

const ROWS_KEPT: usize = 200;

#[derive(Debug, Serialize)]
pub struct Row {
    number: u64,
    seconds: f64,
    last_seconds: f64,
    count: u64,
    kind: &'static str,
    /// Of the last repeat.
    text: String,
    #[serde(skip)]
    sort: Option<&'static str>,
    /// The chronicle's, when this row last changed.
    #[serde(skip)]
    revision: u64,
}

pub struct Chronicle {
    rows: Recent<Row>,
    revision: u64,
}

impl Default for Chronicle {
    fn default() -> Self {
        Self { rows: Recent::new(ROWS_KEPT), revision: 0 }
    }
}

impl Chronicle {
    pub(super) fn add(&mut self, Event { time, kind, text }: &Event) {
        let (sort, text) = match kind {
            EventKind::History => return,
            // The cure after the cause would stay when it no longer holds.
            EventKind::State => (None, text.split_once("; ").map_or(&text[..], |(cause, _)| cause)),
            EventKind::Sent | EventKind::Failure | EventKind::Battery => (Some(kind.name()), &text[..]),
            _ => (kind.chatter(), &text[..]),
        };
        self.revision += 1;
        let (seconds, revision, text) = (time.as_secs_f64(), self.revision, text.to_owned());
        // Any event that has a row of its own starts the folds afresh.
        let fold = self.rows.iter_mut().rev().take_while(|row| row.sort.is_some()).find(|row| row.sort == sort);
        if let Some(row) = fold {
            *row = Row { last_seconds: seconds, count: row.count + 1, text, revision, ..*row };
        } else {
            let (number, kind) = (self.rows.total(), kind.name());
            self.rows.push(Row { number, seconds, last_seconds: seconds, count: 1, kind, text, sort, revision });
        }
    }

    /// The rows that are new or have changed since the last call with `seen`.
    pub fn unseen(&self, seen: &mut u64) -> impl Iterator<Item = &Row> + use<'_> {
        let before = std::mem::replace(seen, self.revision);
        self.rows.iter().filter(move |row| row.revision > before)
    }
}
