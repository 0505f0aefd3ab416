//! What evolution starts from.

use crate::control::rcs::{Condition, Message, Rule, RuleSet};
use crate::random::Random;
use khepera_calibration::{Mm, codify::Codification};

pub enum Origin {
    /// One rule that always matches, with a random message.
    Nothing,
    Rules(RuleSet),
}

impl Origin {
    pub(super) fn rule_set(self, random: &mut Random) -> RuleSet {
        match self {
            Self::Rules(set) => set,
            Self::Nothing => {
                let setback_edges_mm = Some([Mm(5.0), Mm(30.0), Mm(100.0)]);
                let codification = Codification { setback_edges_mm, reverse: -10, ..Codification::default() };
                RuleSet::ordered(codification, vec![Rule::new(Condition::default(), Message(random.below(64) as u32))])
            }
        }
    }
}
