//! A run's events, with the repeats folded so that no hold is crowded out.

use crate::plot::Block;
use crate::record::{Event, EventKind};
use std::{collections::HashMap, time::Duration};

/// Up to this many rows, each hold or change has its own, and starts the folds afresh.
const ROWS_IN_FULL: usize = 300;
/// Past this many, only holds and the end are still told apart by their words.
const MOST_ROWS: usize = 1000;
/// In characters.
const LONGEST_TEXT: usize = 300;

struct Row {
    kind: &'static str,
    text: String,
    first: Duration,
    last: Duration,
    count: u64,
}

pub struct EventList {
    rows: Vec<Row>,
    /// The row that takes further events of a kind and a sort.
    folds: HashMap<(&'static str, String), usize>,
    /// In format 1, a closed port looks like any other fault.
    tells_faults_apart: bool,
}

impl EventList {
    pub fn new(tells_faults_apart: bool) -> Self {
        Self { rows: Vec::new(), folds: HashMap::new(), tells_faults_apart }
    }

    pub fn add(&mut self, Event { time, kind, text }: &Event) {
        let text: String = text.chars().take(LONGEST_TEXT).collect();
        let sort = match kind {
            _ if let Some(chatter) = kind.chatter() => chatter,
            EventKind::Episode | EventKind::Failure | EventKind::Loss => "",
            EventKind::Unstopped | EventKind::Stopped => &text,
            EventKind::Fault if !self.tells_faults_apart => "",
            _ if self.rows.len() < ROWS_IN_FULL => {
                self.folds.clear();
                &text
            }
            EventKind::State | EventKind::End(_) if self.rows.len() < 2 * MOST_ROWS => &text,
            _ if self.rows.len() < MOST_ROWS => &text,
            _ => "",
        };
        let place = *self.folds.entry((kind.name(), sort.into())).or_insert(self.rows.len());
        if place == self.rows.len() {
            self.rows.push(Row { kind: kind.name(), text, first: *time, last: *time, count: 0 });
        }
        self.rows[place].count += 1;
        self.rows[place].last = *time;
    }

    pub fn blocks(&self) -> Vec<Block> {
        let seconds = |time: Duration| format!("{:.2}", time.as_secs_f64());
        let row = |row: &Row| {
            let [count, last] =
                if row.count > 1 { [row.count.to_string(), seconds(row.last)] } else { Default::default() };
            [seconds(row.first), row.kind.into(), row.text.clone(), count, last]
        };
        let folded = "Repeats are folded into the first of them. `khepera log events` lists every one.";
        let table = Block::table(["time (s)", "kind", "what happened", "times", "last (s)"], self.rows.iter().map(row));
        let has_folds = self.rows.iter().any(|row| row.count > 1);
        [Some(Block::Heading("Events".into())), has_folds.then(|| Block::Text(folded.into())), Some(table)]
            .into_iter()
            .flatten()
            .collect()
    }
}
