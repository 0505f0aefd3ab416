//! One tick of the classifier system: match, auction, post, and when learning, pay.

use super::{FIRST_MESSAGE, MESSAGE_BITS, Matching, Message, RuleSet};
use super::{discovery::Discovery, payment::Situation, population::Population, rule::MESSAGE_MASK, setback::Setback};
use crate::control::{Choice, Percept, Reason, Target, Trips, cbmu::Constraint};
use crate::random::Random;
use khepera_calibration::{Robot, codify::GoalView};
use std::time::Duration;

#[derive(Clone, Debug)]
pub struct Rcs {
    /// The parameters; the rules live in `population`.
    set: RuleSet,
    population: Population,
    discovery: Option<Discovery>,
    /// The last message posted, which the next environmental message is fused with.
    posted: Message,
    /// The message on the wheels. It differs from `posted` only during internal cycles.
    driving: Message,
    cycle: u8,
    /// The last environmental message, fused with the one that was posted before it.
    input: Option<u32>,
    setback: Setback,
    previous_winner: Option<usize>,
    /// The rule on the wheels, and the situation that its move will be judged from.
    unpaid: Option<(usize, Situation)>,
    /// Since that rule took the wheels.
    collided: bool,
    trips: Trips,
    decisions: u32,
}

#[derive(Clone, Copy)]
struct Winner {
    index: usize,
    /// It matched the previous winner's message, and so owes that rule a share of its bid.
    chained: bool,
}

fn scope(matching: Matching) -> u32 {
    if matching == Matching::Ordered { u32::MAX } else { !MESSAGE_MASK }
}

impl Rcs {
    /// Strengths mean nothing to an ordered list, so one that is to learn seeds an auction.
    pub fn new(set: &RuleSet, learn: bool, random: &mut Random) -> Self {
        let mut set = set.clone();
        let mut rules = std::mem::take(&mut set.rules);
        if learn && set.matching == Matching::Ordered {
            set.matching = Matching::Auction;
        }
        let discovery = learn.then(|| Discovery::new(&set));
        if let Some(discovery) = discovery {
            rules.resize_with(rules.len().max(set.learning.population), || discovery.random_rule(random));
        }
        let population = Population::new(&rules, scope(set.matching), set.specificity_exponent);
        Self {
            set,
            population,
            discovery,
            posted: FIRST_MESSAGE,
            driving: FIRST_MESSAGE,
            cycle: 0,
            input: None,
            setback: Setback::default(),
            previous_winner: None,
            unpaid: None,
            decisions: 0,
            collided: false,
            trips: Trips::default(),
        }
    }

    pub fn rule_set(&self) -> RuleSet {
        RuleSet { rules: self.population.rules(), ..self.set.clone() }
    }

    pub fn rule(&self, index: u16) -> super::Rule {
        self.population.rule(index.into())
    }

    pub fn strengths(&self) -> &[f32] {
        self.population.strengths()
    }

    pub fn last_input(&self) -> Option<u32> {
        self.input
    }

    pub fn start_episode(&mut self) {
        (self.setback, self.trips) = (Setback::default(), Trips::default());
    }

    pub fn interrupt(&mut self) {
        (self.posted, self.driving, self.cycle) = (FIRST_MESSAGE, FIRST_MESSAGE, 0);
        (self.previous_winner, self.unpaid, self.collided) = (None, None, false);
    }

    #[inline]
    pub fn decide(&mut self, percept: &Percept<Target>, robot: &Robot, random: &mut Random) -> Choice {
        let Percept { gaps, target, speeds, .. } = percept;
        let setback = self.setback.measure(percept, robot);
        let goal = GoalView { bearing: target.aim, distance: target.distance, setback };
        let codified = self.set.codification.message(gaps, robot, goal, *speeds);
        let cycles = if self.set.matching == Matching::Traditional { self.set.learning.internal_cycles } else { 1 };
        let fresh = u32::from(codified) << MESSAGE_BITS | self.posted.0 & MESSAGE_MASK;
        // Internal cycles work on what was sensed before them.
        let input = *self.input.insert(self.input.filter(|_| self.cycle > 0).unwrap_or(fresh));
        let acts = self.cycle + 1 == cycles;
        let is_blamed = percept.collided && self.unpaid.is_some();
        let failed = is_blamed && self.trips.note(true, Duration::from_secs_f64(percept.seconds));

        let winner = match (self.discovery, self.set.matching) {
            (Some(discovery), _) => self.learn(&discovery, input, acts, percept, random),
            (None, Matching::Ordered) => self.population.first_match(input),
            (None, _) => self.auction(input, self.set.noise, random).map(|winner| winner.index),
        };
        self.cycle = (self.cycle + 1) % cycles;
        if let Some(winner) = winner {
            self.posted = self.population.rule(winner).message;
        }
        if acts {
            self.driving = self.posted;
            if self.discovery.is_some() {
                self.unpaid = winner.map(|winner| (winner, Situation::new(percept, &self.set.codification, robot)));
            }
        }
        let reason = winner.filter(|_| acts).map_or(Reason::NoRule, |winner| Reason::Rule(winner as u16));
        let (speeds, failure) = (self.set.codification.speeds(self.driving.0), failed.then_some(Constraint::Bump));
        Choice { speeds, reason, codified, dead_end: false, failure }
    }

    /// In an internal cycle, the message list holds the last message beside the environment's.
    #[inline]
    fn auction(&self, input: u32, noise: f32, random: &mut Random) -> Option<Winner> {
        let reacting = self.population.auction(input, noise, random);
        let following = (self.cycle > 0).then(|| self.population.auction(self.posted.0, noise, random)).flatten();
        match following.filter(|(_, bid)| reacting.is_none_or(|(_, rival)| *bid > rival)) {
            Some((index, _)) => Some(Winner { index, chained: true }),
            None => reacting.map(|(index, _)| Winner { index, chained: self.is_fused_with(index, input) }),
        }
    }

    fn is_fused_with(&self, rule: usize, input: u32) -> bool {
        self.set.matching == Matching::Auction && self.population.rule(rule).condition.matches(input)
    }

    fn learn(
        &mut self,
        discovery: &Discovery,
        input: u32,
        acts: bool,
        percept: &Percept<Target>,
        random: &mut Random,
    ) -> Option<usize> {
        let learning = &discovery.learning;
        let collided = self.collided || percept.collided;
        self.collided = collided && !acts;
        if let Some((rule, before)) = self.unpaid.take_if(|_| acts) {
            self.population.credit(rule, before.payment(&Percept { collided, ..*percept }, learning));
        }
        self.decisions += u32::from(acts);
        if learning.ga_period > 0 && self.decisions >= learning.ga_period {
            self.decisions = 0;
            discovery.genetic_algorithm(&mut self.population, random);
            // Its place may hold a child by now.
            self.previous_winner = None;
        }
        let mut winner = self.auction(input, learning.exploration, random);
        if winner.is_none() && learning.covering {
            let covering = discovery.cover(&mut self.population, input, scope(self.set.matching), random);
            winner = covering.map(|index| Winner { index, chained: self.is_fused_with(index, input) });
        }
        // Only the last cycle moves the robot. A reaction in an earlier one earns nothing, so it costs nothing.
        if let Some(Winner { index, chained }) = winner.filter(|winner| acts || winner.chained) {
            let bid = learning.bid * self.population.rule(index).strength;
            self.population.credit(index, -bid);
            if let Some(previous) = self.previous_winner.filter(|_| chained) {
                self.population.credit(previous, learning.bucket_brigade * bid);
            }
        }
        self.previous_winner = winner.map(|winner| winner.index);
        self.population.tax(learning.tax, self.previous_winner);
        self.previous_winner
    }
}
