//! Counts and lengths in words, as tables and captions give them.

use khepera_calibration::{Curve, Mm};
use std::{collections::BTreeMap, fmt::Display};

/// Such as "1 contact" or "2 contacts".
pub fn counted(count: impl Display, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}

/// Such as "2 no-lamp, 1 stalled", or else `if_empty`.
pub fn tallied(counts: &BTreeMap<impl Display, impl Display>, if_empty: &str) -> String {
    let each: Vec<String> = counts.iter().map(|(name, count)| format!("{count} {name}")).collect();
    if each.is_empty() { if_empty.into() } else { each.join(", ") }
}

pub fn edges_in_words(edges: [Mm; 3]) -> String {
    edges.map(|edge| edge.to_string()).join(", ")
}

pub fn range_in_words(curve: &Curve) -> String {
    format!("{} to {}", curve.nearest().0, curve.furthest().0)
}
