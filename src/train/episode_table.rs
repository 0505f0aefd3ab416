//! Scored episodes as CSV, a row for each.

use super::Attempt;
use crate::files::TextCell;
use anyhow::Result;
use std::io::Write;

pub struct EpisodeTable<W: Write>(csv::Writer<W>);

impl<W: Write> EpisodeTable<W> {
    pub fn new(out: W) -> Result<Self> {
        let mut csv = csv::WriterBuilder::new().has_headers(false).from_writer(out);
        let header = "controller worlds episode reached ending seconds path_mm path_ratio miss_mm contacts bumper_trips flips coverage wall_mm";
        csv.write_record(header.split(' '))?;
        Ok(Self(csv))
    }

    pub fn add(&mut self, controller: &str, worlds: &str, attempts: &[Attempt]) -> Result<()> {
        for (number, attempt) in (1..).zip(attempts) {
            let Attempt { reached, upshot, seconds, path, path_ratio, miss, contacts, trips, handling, ground, .. } =
                *attempt;
            self.0.serialize((
                (TextCell(controller), TextCell(worlds), number, u8::from(reached), upshot.name()),
                (seconds, path.0, path_ratio, ground.is_none().then_some(miss.0), contacts, trips, handling.flips),
                (ground.map(|ground| ground.coverage), ground.map(|ground| ground.wall_mm)),
            ))?;
        }
        Ok(self.0.flush()?)
    }
}
