//! How often each rule, chain of units or other reason decided.

use crate::control::{ControllerFile, Reason};
use crate::plot::Block;
use crate::record::{Header, TickRecord};
use std::{collections::HashMap, sync::Arc};

const MOST_LISTED: usize = 20;
/// Bounds the memory of a long run that learns.
const MOST_COUNTED: usize = 50_000;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Decider {
    Reason((u8, u16)),
    /// By its condition and message, as learning puts one rule after another in a place.
    LearnedRule([u32; 3]),
    UnacknowledgedStop,
}

pub struct RuleUse {
    controller: Arc<ControllerFile>,
    is_learning: bool,
    deploys: u32,
    ticks: u64,
    /// Ticks and words.
    counts: Vec<(u64, String)>,
    places: HashMap<(u32, Decider), usize>,
    last: Option<((u32, Decider), usize)>,
}

impl RuleUse {
    pub fn new(Header { setup, .. }: &Header) -> Self {
        let (controller, is_learning) = (setup.controller.clone(), setup.learn);
        Self { controller, is_learning, deploys: 0, ticks: 0, counts: Vec::new(), places: HashMap::new(), last: None }
    }

    pub fn install(&mut self, controller: Arc<ControllerFile>) {
        (self.controller, self.is_learning, self.deploys) = (controller, false, self.deploys + 1);
    }

    pub fn tick(&mut self, TickRecord { decision, winner, .. }: &TickRecord, stop_unacknowledged: bool) {
        let reason = decision.reason();
        let decider = match winner.filter(|_| self.is_learning) {
            _ if stop_unacknowledged && matches!(reason, Reason::Blind | Reason::Held) => Decider::UnacknowledgedStop,
            Some(rule) => Decider::LearnedRule([rule.condition.care, rule.condition.value, rule.message.0]),
            None => Decider::Reason(reason.pack()),
        };
        self.ticks += 1;
        let key = (self.deploys, decider);
        let repeated = self.last.filter(|(last, _)| *last == key).map(|(_, place)| place);
        let place = repeated.or_else(|| self.places.get(&key).copied()).unwrap_or(self.counts.len());
        if place == MOST_COUNTED {
            return;
        }
        if place == self.counts.len() {
            let vocabulary = self.controller.vocabulary();
            let words = match (decider, winner) {
                (Decider::UnacknowledgedStop, _) => "Stop not acknowledged, so the robot may have driven on".into(),
                (Decider::LearnedRule(_), Some(rule)) => vocabulary.rule(rule),
                // Format 1 does not say which rule was in that place.
                _ => reason.explain(self.controller.rule(reason).filter(|_| !self.is_learning), vocabulary),
            };
            self.counts
                .push((0, if self.deploys == 0 { words } else { format!("{words} ({})", self.controller.name) }));
            self.places.insert(key, place);
        }
        self.counts[place].0 += 1;
        self.last = Some((key, place));
    }

    pub fn table(mut self) -> Block {
        self.counts.sort_by(|a, b| b.0.cmp(&a.0).then(a.1.cmp(&b.1)));
        let at_least = if self.counts.len() == MOST_COUNTED { " or more" } else { "" };
        if let others @ 1.. = self.counts.len().saturating_sub(MOST_LISTED) {
            self.counts.truncate(MOST_LISTED);
            let listed: u64 = self.counts.iter().map(|(ticks, _)| ticks).sum();
            self.counts.push((self.ticks - listed, format!("The other {others}{at_least} rules and reasons together")));
        }
        let row = |(ticks, words): (u64, String)| {
            [ticks.to_string(), format!("{:.1}%", 100.0 * ticks as f64 / self.ticks as f64), words]
        };
        Block::table(["ticks", "share", "what decided"], self.counts.into_iter().map(row))
    }
}
