//! Edits of ordered rule lists.

use super::mirror::mirrored;
use crate::control::rcs::{Condition, Message, Rule, RuleSet};
use crate::random::Random;
use khepera_calibration::codify::GRAY;

/// A list grows no further than this.
const MOST_RULES: usize = 64;
/// The lowest bit of each field that is worth testing, the likelier ones more often.
const FIELDS: [u32; 22] = [18, 18, 18, 16, 16, 16, 14, 14, 14, 12, 12, 12, 10, 10, 8, 6, 4, 4, 4, 4, 2, 0];
/// Of a field's two symbols: both, or one for half of its codes.
const CARES: [u32; 5] = [0b11, 0b11, 0b10, 0b10, 0b01];
/// The chance that an edit is made to the mirror image too. Worlds are alike to the left and right.
const BOTH_SIDES: f32 = 0.7;

/// It names rules, not places, so that it still applies after other edits.
#[derive(Clone, Copy, Debug)]
pub enum Edit {
    Replace {
        old: Rule,
        new: Rule,
    },
    /// Or moves the rule there, if the list has it.
    Insert {
        rule: Rule,
        before: Rule,
    },
    Remove(Rule),
    Scale(Setting, f32),
}

/// One of the codification's numbers.
#[derive(Clone, Copy, Debug)]
pub enum Setting {
    Ahead,
    GoalEdge(usize),
    GapEdge(usize),
    HeedFront,
    HeedDiagonal,
    HeedSide,
}

/// Gives one field new symbols.
fn with_field_changed(condition: Condition, random: &mut Random) -> Condition {
    let shift = random.pick(&FIELDS);
    let care = if random.chance(0.3) { 0 } else { random.pick(&CARES) };
    let codes = if random.chance(0.7) { condition.value >> shift } else { random.pick(&GRAY).into() };
    condition.splice(Condition::new(care << shift, codes << shift), 3 << shift)
}

/// Tests up to `fields` more fields, and still matches `input`.
fn narrowed(condition: Condition, input: u32, fields: usize, random: &mut Random) -> Condition {
    let care = (0..fields).fold(condition.care, |care, _| care | random.pick(&CARES) << random.pick(&FIELDS));
    Condition::new(care, input)
}

fn with_message_changed(Message(bits): Message, random: &mut Random) -> Message {
    let mask = random.pick(&[0b00_00_11, 0b00_11_00, 0b00_11_11, 0b11_00_00, 0b11_11_11]);
    let changed = std::iter::repeat_with(|| bits & !mask | random.bits() as u32 & mask).find(|&new| new != bits);
    Message(changed.unwrap_or(bits))
}

/// One edit, and most often its mirror image. `input` is one that the robot has met, so that a new
/// rule is sure to fire.
pub fn draw_edits(set: &RuleSet, input: u32, random: &mut Random) -> Vec<Edit> {
    let (old, deciding) = (random.pick(&set.rules), set.first_match(input).unwrap_or(set.rules.len() - 1));
    let Rule { condition, message, .. } = set.rules[deciding];
    let earlier = set.rules[random.below(deciding + 1)];
    let edit = match random.below(21) {
        0..=3 => Edit::Replace { old, new: Rule { condition: with_field_changed(old.condition, random), ..old } },
        4..=6 => Edit::Replace { old, new: Rule { message: with_message_changed(old.message, random), ..old } },
        7..=10 => {
            let narrower = narrowed(condition, input, 1 + random.below(3), random);
            Edit::Insert {
                rule: Rule::new(narrower, with_message_changed(message, random)),
                before: set.rules[deciding],
            }
        }
        11..=14 => {
            let fresh = narrowed(Condition::default(), input, 1 + random.below(5), random);
            Edit::Insert { rule: Rule::new(fresh, with_message_changed(message, random)), before: earlier }
        }
        15 | 16 => Edit::Insert { rule: old, before: random.pick(&set.rules) },
        17 | 18 => Edit::Remove(old),
        _ => {
            use Setting::*;
            let (goal, gap) = (GoalEdge(random.below(3)), GapEdge(random.below(3)));
            let setting = random.pick(&[Ahead, goal, goal, gap, gap, gap, HeedFront, HeedDiagonal, HeedSide]);
            return vec![Edit::Scale(setting, libm::expf(random.pick(&[-1.0, 1.0]) * random.between(0.1, 0.4)))];
        }
    };
    [edit].into_iter().chain(random.chance(BOTH_SIDES).then(|| edit.mirrored(set))).collect()
}

impl Edit {
    fn mirrored(self, set: &RuleSet) -> Self {
        match self {
            Self::Replace { old, new } => Self::Replace { old: mirrored(old), new: mirrored(new) },
            Self::Insert { rule, before } => {
                let twin = Some(mirrored(before)).filter(|twin| set.rules.contains(twin));
                Self::Insert { rule: mirrored(rule), before: twin.unwrap_or(before) }
            }
            Self::Remove(rule) => Self::Remove(mirrored(rule)),
            Self::Scale(..) => self,
        }
    }

    /// Does nothing if its rule is gone, or if the file would then be refused.
    pub fn apply(self, set: &mut RuleSet) {
        let rules = &mut set.rules;
        let place = |rules: &[Rule], rule| rules.iter().position(|&known| known == rule);
        match self {
            Self::Replace { old, new } if let Some(at) = place(rules, old) => rules[at] = new,
            Self::Insert { rule, before } if rule != before && rules.contains(&before) => {
                rules.retain(|&known| known != rule);
                if let Some(at) = place(rules, before).filter(|_| rules.len() < MOST_RULES) {
                    rules.insert(at, rule);
                }
            }
            Self::Remove(rule) if let Some(at) = place(rules, rule).filter(|_| rules.len() > 1) => {
                rules.remove(at);
            }
            Self::Scale(setting, factor) => {
                let mut scaled = set.codification;
                let edges = scaled.setback_edges_mm.as_mut().map_or(&mut scaled.goal_edges_mm[..], |edges| edges);
                let (value, steps) = match setting {
                    Setting::Ahead => (&mut scaled.ahead_degrees, 1.0),
                    Setting::GoalEdge(edge) => (&mut edges[edge % edges.len()].0, 1.0),
                    Setting::GapEdge(edge) => (&mut scaled.heed.edges[edge], 100.0),
                    Setting::HeedFront => (&mut scaled.heed.front, 100.0),
                    Setting::HeedDiagonal => (&mut scaled.heed.diagonal, 100.0),
                    Setting::HeedSide => (&mut scaled.heed.side, 100.0),
                };
                *value = (*value * factor * steps).round() / steps;
                if scaled.check().is_ok() {
                    set.codification = scaled;
                }
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Stream;
    use khepera_calibration::{Mm, codify::Codification};

    #[test]
    fn any_edits_keep_any_valid_file_valid() {
        let odd = [
            Codification { goal_edges_mm: [Mm(700.0), Mm(900.0)], ahead_degrees: 179.0, ..Codification::default() },
            Codification { goal_edges_mm: [Mm(25.1), Mm(25.2)], ahead_degrees: 1.0, ..Codification::default() },
            Codification { setback_edges_mm: Some([Mm(1e-3), Mm(0.1), Mm(3e38)]), ..Codification::default() },
        ];
        let random = &mut Random::new(Stream::Training, 0);
        for (codification, length) in odd.into_iter().zip([1, 2, 2 * MOST_RULES]) {
            let mut set = RuleSet::ordered(codification, vec![Rule::new(Condition::default(), Message(0)); length]);
            for _ in 0..5000 {
                draw_edits(&set, random.below(1 << 20) as u32, random)
                    .into_iter()
                    .for_each(|edit| edit.apply(&mut set));
                assert!(set.check().is_ok() && (1..=length.max(MOST_RULES)).contains(&set.rules.len()), "{set:?}");
            }
            assert_ne!(set.codification, codification);
        }
    }
}
