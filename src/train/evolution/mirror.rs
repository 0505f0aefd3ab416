//! Rules with left and right exchanged. Tags 01 and 10 are each other's images.

use crate::control::rcs::{Condition, Message, Rule};

const LEFT_GAP: u32 = 16;
const LEFT_WHEEL: u32 = 8;
const LAST_LEFT: u32 = 2;
const GOAL_IS_LEFT: u32 = 1 << 13;
const TAG_LOW_BIT: u32 = 4;

/// Exchanges the `width` bits from `low` up with the `width` bits above them.
fn exchange(bits: u32, low: u32, width: u32) -> u32 {
    let differing = (bits >> low ^ bits >> (low + width)) & ((1 << width) - 1);
    bits ^ differing << low ^ differing << (low + width)
}

fn exchange_sides(bits: u32) -> u32 {
    let pairs = [LEFT_GAP, LEFT_WHEEL, LAST_LEFT].into_iter();
    exchange(pairs.fold(bits, |bits, left| exchange(bits, left - 2, 2)), TAG_LOW_BIT, 1)
}

pub fn mirrored(rule: Rule) -> Rule {
    let Condition { care, value } = rule.condition;
    Rule {
        condition: Condition::new(exchange_sides(care), exchange_sides(value) ^ GOAL_IS_LEFT),
        message: Message(exchange_sides(rule.message.0)),
        ..rule
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn left_becomes_right_in_every_field() {
        let rule = |condition: &str, message: &str| {
            Rule::new(condition.to_owned().try_into().unwrap(), message.to_owned().try_into().unwrap())
        };
        let left = rule("0# 01 ## 11 1# 00 #1 #1 10 ##", "01 11 00");
        let right = rule("0# ## 01 01 1# #1 00 1# ## 10", "10 00 11");
        assert_eq!([mirrored(left), mirrored(right)], [right, left]);
    }
}
