//! The rules in play, laid out so that matching runs on vector instructions.

use super::{Condition, Message, Rule, rule_set::MAX_STRENGTH};
use crate::random::Random;

/// Rules tested together before any is looked at singly.
const BLOCK: usize = 32;

#[derive(Clone, Debug)]
pub struct Population {
    /// The symbols that decide whether a rule matches.
    scope: u32,
    specificity_exponent: f32,
    cares: Vec<u32>,
    values: Vec<u32>,
    conditions: Vec<Condition>,
    messages: Vec<Message>,
    strengths: Vec<f32>,
}

impl Population {
    pub fn new(rules: &[Rule], scope: u32, specificity_exponent: f32) -> Self {
        Self {
            scope,
            specificity_exponent,
            cares: rules.iter().map(|rule| rule.condition.care & scope).collect(),
            values: rules.iter().map(|rule| rule.condition.value & scope).collect(),
            conditions: rules.iter().map(|rule| rule.condition).collect(),
            messages: rules.iter().map(|rule| rule.message).collect(),
            strengths: rules.iter().map(|rule| rule.strength).collect(),
        }
    }

    pub fn strengths(&self) -> &[f32] {
        &self.strengths
    }

    #[inline]
    pub fn rule(&self, index: usize) -> Rule {
        Rule { condition: self.conditions[index], message: self.messages[index], strength: self.strengths[index] }
    }

    pub fn rules(&self) -> Vec<Rule> {
        (0..self.strengths.len()).map(|index| self.rule(index)).collect()
    }

    pub fn replace(&mut self, index: usize, rule: Rule) {
        let Condition { care, value } = rule.condition.part(self.scope);
        (self.cares[index], self.values[index]) = (care, value);
        (self.conditions[index], self.messages[index], self.strengths[index]) =
            (rule.condition, rule.message, rule.strength);
    }

    #[inline]
    fn matches(&self, input: u32) -> impl Iterator<Item = usize> {
        self.cares.chunks(BLOCK).zip(self.values.chunks(BLOCK)).enumerate().flat_map(move |(block, (cares, values))| {
            let tests = cares.iter().zip(values).map(move |(&care, &value)| input & care == value);
            let any = self.cares.len() <= BLOCK || tests.clone().fold(0u32, |any, hit| any | u32::from(hit)) != 0;
            tests
                .take(if any { BLOCK } else { 0 })
                .enumerate()
                .filter_map(move |(i, hit)| hit.then_some(block * BLOCK + i))
        })
    }

    #[inline]
    pub fn first_match(&self, input: u32) -> Option<usize> {
        self.matches(input).next()
    }

    /// The matching rule with the highest noisy bid, and that bid.
    #[inline]
    pub fn auction(&self, input: u32, noise: f32, random: &mut Random) -> Option<(usize, f32)> {
        let (mut winner, mut highest) = (None, f32::MIN);
        self.matches(input).for_each(|index| {
            let mut bid = self.strengths[index] * (1.0 + noise * random.normal());
            if self.specificity_exponent != 0.0 {
                bid *= libm::powf(self.cares[index].count_ones() as f32, self.specificity_exponent);
            }
            if bid > highest {
                (winner, highest) = (Some(index), bid);
            }
        });
        winner.map(|winner| (winner, highest))
    }

    #[inline]
    pub fn credit(&mut self, index: usize, amount: f32) {
        self.strengths[index] = (self.strengths[index] + amount).clamp(0.0, MAX_STRENGTH);
    }

    #[inline]
    pub fn tax(&mut self, rate: f32, exempt: Option<usize>) {
        let kept = exempt.map(|index| (index, self.strengths[index]));
        for strength in &mut self.strengths {
            // Cut off before the numbers turn subnormal, which is a hundred times slower.
            *strength = if *strength > 1e-6 { *strength * (1.0 - rate) } else { 0.0 };
        }
        if let Some((index, strength)) = kept {
            self.strengths[index] = strength;
        }
    }
}
