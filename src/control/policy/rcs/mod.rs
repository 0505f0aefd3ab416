//! The reactive classifier system of Sanchis, Isasi, Molina and Segovia.

mod discovery;
mod payment;
mod population;
mod rule;
mod rule_set;
mod setback;
mod system;
mod words;

pub use rule::{CONDITION_BITS, Condition, FIRST_MESSAGE, MESSAGE_BITS, Message, Rule};
pub use rule_set::{Learning, MAX_RULES, Matching, RuleSet};
pub use system::Rcs;
pub use words::Vocabulary;
