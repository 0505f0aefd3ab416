//! A log as one trial of a comparison.

use super::{Digest, Ending, Entry, EventKind, Header, INTERRUPTED, LogReader, TIME_OUT, track::Track};
use crate::control::{Change, Reason};
use crate::files::TextCell;
use anyhow::{Result, bail, ensure};
use serde::Serialize;
use std::{io::Write, path::Path};

/// The RCS paper's three.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Measures {
    pub seconds: f64,
    pub distance_mm: f64,
    pub bumper_trips: u32,
}

#[derive(Serialize)]
pub struct Trial {
    pub log: String,
    /// It arrived. If it had no goal to arrive at, it was not held when it ended.
    pub reached: bool,
    pub ending: String,
    /// Up to the arrival, if the run went on after it.
    #[serde(flatten)]
    pub measures: Measures,
    #[serde(skip)]
    pub digest: Digest,
    #[serde(skip)]
    pub header: Header,
    #[serde(skip)]
    pub(super) track: Track,
}

impl Trial {
    /// Refuses a log that would put made-up figures into a comparison.
    pub fn read(log: &Path) -> Result<Self> {
        let reader = LogReader::open(log)?;
        let header = reader.header.clone();
        let (mut track, mut has_end) = (Track::new(&header), header.setup.route.has_end());
        let (mut so_far, mut arrival, mut went_on) = (Measures::default(), None, false);
        let digest = Digest::read_so_far(reader, |entry, trip_began, digest| {
            track.follow(entry, trip_began);
            so_far = Measures {
                seconds: digest.seconds,
                distance_mm: digest.distance_mm,
                bumper_trips: digest.bumper_trips,
            };
            match entry {
                Entry::Tick(_) if arrival.is_some() => went_on = true,
                Entry::Tick(tick) => arrival = (tick.decision.reason() == Reason::Arrived).then_some(so_far),
                Entry::Event(event) if let EventKind::Change(Change::SetRoute(route)) = &event.kind => {
                    has_end = route.has_end()
                }
                Entry::Event(_) => {}
            }
        })?;
        let name = log.display();
        if let Some(Ending::Damaged(cause)) = &digest.ending {
            bail!("{name} is damaged ({cause}), so its figures are unknown; leave it out");
        }
        ensure!(digest.ticks > 0, "{name} has no ticks, so it is no trial; leave it out");
        let ending = if arrival.is_some() { Reason::Arrived.name() } else { digest.cause.as_deref().unwrap_or("cut") };
        Ok(Self {
            log: name.to_string(),
            reached: arrival.is_some() || (!has_end && [TIME_OUT, INTERRUPTED].contains(&ending)),
            ending: ending.into(),
            measures: arrival.filter(|_| went_on).unwrap_or(so_far),
            digest,
            header,
            track,
        })
    }
}

/// A row for each trial of each named group.
pub(super) fn write_csv<'a>(groups: impl Iterator<Item = (&'a str, &'a [Trial])>, out: impl Write) -> Result<()> {
    let mut csv = csv::WriterBuilder::new().has_headers(false).from_writer(out);
    csv.write_record(
        "controller trial reached ending seconds distance_mm bumper_trips goal robot seed started note log".split(' '),
    )?;
    for (controller, trials) in groups {
        for (number, Trial { log, reached, ending, measures, digest, .. }) in (1..).zip(trials) {
            csv.serialize((
                (TextCell(controller), number, u8::from(*reached), TextCell(ending)),
                (format!("{:.2}", measures.seconds), format!("{:.1}", measures.distance_mm), measures.bumper_trips),
                (TextCell(&digest.goal), TextCell(&digest.robot), digest.seed, &digest.started),
                (TextCell(digest.note.as_deref().unwrap_or_default()), TextCell(log)),
            ))?;
        }
    }
    Ok(csv.flush()?)
}
