//! The `[rcs]` section of a controller file.

use super::{CONDITION_BITS, FIRST_MESSAGE, MESSAGE_BITS, Rule, Vocabulary, rule::MESSAGE_MASK};
use khepera_calibration::{
    codify::Codification,
    stored::{Invalid, any_case, ensure, ensure_within},
};
use serde::{Deserialize, Serialize};

/// One rule for every environmental message, and as many again.
pub const MAX_RULES: usize = 32_768;
const ENVIRONMENTS: u32 = (1 << (CONDITION_BITS - MESSAGE_BITS)) - 1;
/// Longer lists are written without their meanings, which would take them past the size limit.
const MOST_EXPLAINED: usize = 2000;
pub const MAX_STRENGTH: f32 = 1e9;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Matching {
    /// The first match wins, and the last six symbols must match the previous message.
    Ordered,
    /// Rules that match the environment bid; the last six symbols only chain them for payment.
    Auction,
    /// The paper's baseline: an auction of 20-bit messages, over internal cycles.
    Traditional,
}

/// The parameters of online learning.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Learning {
    /// Random rules are added up to this number.
    pub population: usize,
    /// The chance of `#` in a random or covering rule.
    pub wildcards: f32,
    pub covering: bool,
    /// The deviation of the noise on bids.
    pub exploration: f32,
    /// The share of its strength that a winner pays.
    pub bid: f32,
    /// The share of a bid that goes to the previous winner, when chained.
    pub bucket_brigade: f32,
    pub tax: f32,
    /// The weights of approach, alignment and avoidance. The paper's are 0.3, 1 and 3, with which
    /// a turn earns too little beside a step forward.
    pub k1: f32,
    pub k2: f32,
    pub k3: f32,
    /// The paper's 0.02, times the 1000 without which it cannot move a strength.
    pub ks: f32,
    pub collision_payment: f32,
    /// Decisions between runs of the genetic algorithm; 0 for never.
    pub ga_period: u32,
    pub ga_replaces: f32,
    pub mutation: f32,
    /// A child's strength over its parents' mean.
    pub child_strength: f32,
    pub internal_cycles: u8,
}

impl Default for Learning {
    fn default() -> Self {
        Self {
            population: 400,
            wildcards: 0.4,
            covering: true,
            exploration: 0.7,
            bid: 0.1,
            bucket_brigade: 0.5,
            tax: 0.0005,
            k1: 0.3,
            k2: 5.0,
            k3: 6.0,
            ks: 20.0,
            collision_payment: -10.0,
            ga_period: 100,
            ga_replaces: 0.05,
            mutation: 0.01,
            child_strength: 0.5,
            internal_cycles: 4,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RuleSet {
    #[serde(deserialize_with = "any_case")]
    pub matching: Matching,
    /// The deviation of the noise on bids when not learning.
    #[serde(default)]
    pub noise: f32,
    /// Bids grow with specificity to this power.
    #[serde(default)]
    pub specificity_exponent: f32,
    #[serde(default)]
    pub codification: Codification,
    #[serde(default)]
    pub learning: Learning,
    pub rules: Vec<Rule>,
}

impl RuleSet {
    pub fn ordered(codification: Codification, rules: Vec<Rule>) -> Self {
        Self {
            matching: Matching::Ordered,
            noise: 0.0,
            specificity_exponent: 0.0,
            codification,
            learning: Learning::default(),
            rules,
        }
    }

    /// The place of the rule that wins in an ordered list.
    pub fn first_match(&self, input: u32) -> Option<usize> {
        self.rules.iter().position(|rule| rule.condition.matches(input))
    }

    pub fn vocabulary(&self) -> Vocabulary {
        Vocabulary(self.codification)
    }

    pub fn check(&self) -> Result<(), Invalid> {
        ensure(
            self.rules.len() <= MAX_RULES,
            "rcs.rules",
            format_args!("has {} rules; the limit is {MAX_RULES}", self.rules.len()),
        )?;
        ensure_within("rcs.noise", self.noise, 0.0..=10.0)?;
        ensure_within("rcs.specificity_exponent", self.specificity_exponent, 0.0..=10.0)?;
        self.codification.check()?;
        let l = &self.learning;
        ensure_within("rcs.learning.population", l.population, 0..=MAX_RULES)?;
        ensure_within("rcs.learning.internal_cycles", l.internal_cycles, 1..=100)?;
        let shares = [
            ("wildcards", l.wildcards),
            ("bid", l.bid),
            ("bucket_brigade", l.bucket_brigade),
            ("tax", l.tax),
            ("ga_replaces", l.ga_replaces),
            ("mutation", l.mutation),
            ("child_strength", l.child_strength),
        ];
        for (key, share) in shares {
            ensure_within(format_args!("rcs.learning.{key}"), share, 0.0..=1.0)?;
        }
        for (key, factor) in [
            ("exploration", l.exploration),
            ("k1", l.k1),
            ("k2", l.k2),
            ("k3", l.k3),
            ("ks", l.ks),
            ("collision_payment", l.collision_payment),
        ] {
            ensure_within(format_args!("rcs.learning.{key}"), factor, -1e4..=1e4)?;
        }
        self.rules.iter().enumerate().try_for_each(|(i, rule)| {
            let fits = self.matching == Matching::Traditional || rule.message.0 <= MESSAGE_MASK;
            ensure(fits, format_args!("rcs.rules.{i}.then"), "must be six bits, unless matching is \"traditional\"")?;
            ensure_within(format_args!("rcs.rules.{i}.strength"), rule.strength, 0.0..=MAX_STRENGTH)
        })
    }

    /// Written by hand so that each rule is one line, with its meaning beside it. The rules come
    /// last, so that a file that has been cut short cannot pass for a whole one.
    pub fn to_toml(&self) -> String {
        fn dotted(name: &str, table: impl Serialize) -> String {
            let text = toml::to_string(&table).expect("parameters are plain numbers and names");
            let mut prefix = name.to_owned();
            let line = |line: &str| match line.strip_prefix('[') {
                Some(heading) => {
                    prefix = format!("{name}.{}", heading.trim_end_matches(']'));
                    None
                }
                None => (!line.is_empty()).then(|| format!("{prefix}.{line}\n")),
            };
            text.lines().filter_map(line).collect()
        }
        let matching = toml::Value::try_from(self.matching).expect("a mode is a name");
        let mut text = format!("[rcs]\nmatching = {matching}\n");
        if self.matching != Matching::Ordered || self.noise != 0.0 || self.specificity_exponent != 0.0 {
            text += &format!("noise = {:?}\nspecificity_exponent = {:?}\n", self.noise, self.specificity_exponent);
        }
        text += &dotted("codification", self.codification);
        if self.matching != Matching::Ordered || self.learning != Learning::default() {
            text += &dotted("learning", self.learning);
        }
        text += "\nrules = [\n  #       S1 S2 S3 An Di V1 V2 Tg V1 V2           Tg V1 V2\n";
        for rule in &self.rules {
            let strength = if rule.strength == Rule::usual_strength() {
                String::new()
            } else {
                format!(", strength = {:?}", rule.strength)
            };
            let meaning = if self.rules.len() <= MOST_EXPLAINED {
                format!(" # {}", self.vocabulary().rule(rule))
            } else {
                String::new()
            };
            text += &format!("  {{ if = \"{}\", then = \"{}\"{strength} }},{meaning}\n", rule.condition, rule.message);
        }
        text + "]\n"
    }

    /// Whether each rule can ever win. The pilot stops at the goal, so no rule sees "arrived".
    pub fn can_fire(&self) -> Vec<bool> {
        let arrived = |environment: u32| self.codification.setback_edges_mm.is_none() && environment >> 4 & 3 == 0;
        match self.matching {
            Matching::Traditional => vec![true; self.rules.len()],
            Matching::Auction => {
                let only_arrived =
                    |rule: &Rule| rule.condition.care >> 10 & 3 == 3 && arrived(rule.condition.value >> MESSAGE_BITS);
                self.rules.iter().map(|rule| !only_arrived(rule)).collect()
            }
            Matching::Ordered => {
                let mut fires = vec![false; self.rules.len()];
                let (mut posted, mut next) = (vec![FIRST_MESSAGE], 0);
                while let Some(&previous) = posted.get(next) {
                    next += 1;
                    let chained = |(_, rule): &(usize, &Rule)| rule.condition.part(MESSAGE_MASK).matches(previous.0);
                    let mut taken: Vec<bool> = (0..=ENVIRONMENTS).map(arrived).collect();
                    for (i, rule) in self.rules.iter().enumerate().filter(chained) {
                        let (free, fixed) =
                            (!rule.condition.care >> MESSAGE_BITS & ENVIRONMENTS, rule.condition.value >> MESSAGE_BITS);
                        // Each way to fill in the `#`s.
                        let fillings = std::iter::successors(Some(free), |&filling| {
                            filling.checked_sub(1).map(|less| less & free)
                        });
                        if fillings
                            .filter(|filling| !std::mem::replace(&mut taken[(fixed | filling) as usize], true))
                            .count()
                            > 0
                        {
                            fires[i] = true;
                            posted.extend(Some(rule.message).filter(|message| !posted.contains(message)));
                        }
                    }
                }
                fires
            }
        }
    }
}
