//! New rules: random ones, covering, and the genetic algorithm.

use super::{
    CONDITION_BITS, Condition, Learning, MESSAGE_BITS, Matching, Message, Rule, RuleSet, population::Population,
};
use crate::random::Random;

#[derive(Clone, Copy, Debug)]
pub struct Discovery {
    pub learning: Learning,
    message_bits: u32,
}

impl RuleSet {
    /// Its rules after one run of the genetic algorithm.
    pub fn next_generation(&self, random: &mut Random) -> Vec<Rule> {
        let mut population = Population::new(&self.rules, u32::MAX, 0.0);
        Discovery::new(self).genetic_algorithm(&mut population, random);
        population.rules()
    }
}

impl Discovery {
    pub fn new(set: &RuleSet) -> Self {
        let message_bits = if set.matching == Matching::Traditional { CONDITION_BITS } else { MESSAGE_BITS };
        Self { learning: set.learning, message_bits }
    }

    /// A rule that matches `input`, with a random message.
    fn rule_for(&self, input: u32, scope: u32, random: &mut Random) -> Rule {
        let care =
            (0..CONDITION_BITS).fold(0, |care, _| care << 1 | u32::from(!random.chance(self.learning.wildcards)));
        Rule::new(Condition::new(care & scope, input), Message(random.below(1 << self.message_bits) as u32))
    }

    pub fn random_rule(&self, random: &mut Random) -> Rule {
        self.rule_for(random.bits() as u32, u32::MAX, random)
    }

    /// Replaces the weakest rule by one that matches, and says where it is.
    pub fn cover(&self, population: &mut Population, input: u32, scope: u32, random: &mut Random) -> Option<usize> {
        let strengths = population.strengths();
        let (weakest, _) = strengths.iter().enumerate().min_by(|a, b| a.1.total_cmp(b.1))?;
        let strength = strengths.iter().sum::<f32>() / strengths.len() as f32;
        population.replace(weakest, Rule { strength, ..self.rule_for(input, scope, random) });
        Some(weakest)
    }

    /// Replaces the weakest rules by children of the strong.
    pub fn genetic_algorithm(&self, population: &mut Population, random: &mut Random) {
        let strengths = population.strengths();
        let count = (strengths.len() as f32 * self.learning.ga_replaces) as usize;
        if count == 0 {
            return;
        }
        // Strengths are never negative, so their bits order as they do.
        let mut ranks: Vec<u64> =
            strengths.iter().zip(0..).map(|(strength, index)| u64::from(strength.to_bits()) << 32 | index).collect();
        ranks.select_nth_unstable(count - 1);
        // Selection leaves the order open, and a replay must not depend on it.
        ranks[..count].sort_unstable();
        for &rank in &ranks[..count] {
            let parents = [(); 2].map(|()| {
                let [a, b] = [(); 2].map(|()| population.rule(random.below(ranks.len())));
                if a.strength >= b.strength { a } else { b }
            });
            population.replace(rank as u32 as usize, self.child(parents, random));
        }
    }

    /// One-point crossover over the condition and the message together, then mutation.
    fn child(&self, [mother, father]: [Rule; 2], random: &mut Random) -> Rule {
        let symbols = CONDITION_BITS + self.message_bits;
        let tail = (1u64 << (1 + random.below(symbols as usize - 1))) - 1;
        let mut condition = mother.condition.splice(father.condition, (tail >> self.message_bits) as u32);
        let mut message = mother.message.0 & !(tail as u32) | father.message.0 & tail as u32;
        for symbol in 0..symbols {
            if !random.chance(self.learning.mutation) {
                continue;
            }
            match symbol.checked_sub(self.message_bits) {
                None => message ^= 1 << symbol,
                Some(bit) => {
                    let fresh = Condition::new(random.pick(&[0, u32::MAX, u32::MAX]), random.bits() as u32);
                    condition = condition.splice(fresh, 1 << bit);
                }
            }
        }
        Rule {
            condition,
            message: Message(message),
            strength: self.learning.child_strength * (mother.strength + father.strength) / 2.0,
        }
    }
}
