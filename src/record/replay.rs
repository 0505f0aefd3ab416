//! Feeding a log's readings through the decision path again.

use super::{Ending, Entry, Event, EventKind, LogReader, TickRecord};
use crate::control::{Change, ControllerFile, Decision, Pilot, Setup, Stage};
use std::{sync::Arc, time::Duration};

const MOST_DIFFERENCES_KEPT: usize = 20;

#[derive(Clone, Debug)]
pub struct Difference {
    pub logged: TickRecord,
    pub replayed: Decision,
    pub stage: Stage,
}

#[derive(Clone, Debug)]
pub struct Replay {
    pub ticks: u64,
    pub differing: u64,
    /// The start of each of the first few stretches that differ.
    pub differences: Vec<Difference>,
    /// The stages that another version wrote, and that were not checked.
    pub other_versions: Vec<Stage>,
    /// When entries were lost. Nothing after that can be verified.
    pub gap: Option<Duration>,
    pub ending: Ending,
}

/// Checks each stage against the log, and ends at the first tick that differs. Or with `other`,
/// counts the ticks at which that would have set the wheels differently on the same readings.
pub fn replay(mut reader: LogReader, other: Option<Arc<ControllerFile>>) -> Replay {
    let (setup, versions) = (reader.header.setup.clone(), reader.header.stages);
    let (checked, other_versions): (Vec<Stage>, _) =
        Stage::ALL.into_iter().partition(|&stage| versions.is_current(stage, &setup.profile));
    let mut pilot = Pilot::new(match other.clone() {
        Some(controller) => Setup { controller, learn: false, ..setup },
        None => setup,
    });
    let mut result =
        Replay { ticks: 0, differing: 0, differences: Vec::new(), other_versions, gap: None, ending: Ending::Finished };
    let mut differed = false;
    for entry in reader.by_ref() {
        match entry {
            Entry::Event(Event { kind: EventKind::Change(Change::Install(_)), .. }) if other.is_some() => {}
            Entry::Event(Event { kind: EventKind::Change(change), .. }) => pilot.apply(&change),
            Entry::Event(Event { kind: EventKind::Loss, time, .. }) => {
                result.gap = Some(time);
                break;
            }
            Entry::Event(_) => {}
            Entry::Tick(logged) => {
                let (replayed, stage) = if other.is_some() {
                    let replayed = pilot.step(&logged.input);
                    (replayed, (replayed.speeds() != logged.decision.speeds()).then_some(Stage::Policy))
                } else {
                    let replayed = pilot.repeat(&logged.input, &logged.decision);
                    (replayed, checked.iter().copied().find(|stage| !stage.agrees(&replayed, &logged.decision)))
                };
                pilot.note_sent(logged.decision.speeds(), logged.acknowledged);
                result.ticks += 1;
                result.differing += u64::from(stage.is_some());
                let begins = stage.filter(|_| !differed && result.differences.len() < MOST_DIFFERENCES_KEPT);
                result.differences.extend(begins.map(|stage| Difference { logged, replayed, stage }));
                differed = stage.is_some();
                if differed && other.is_none() {
                    break;
                }
            }
        }
    }
    Replay { ending: reader.ending().clone(), ..result }
}
