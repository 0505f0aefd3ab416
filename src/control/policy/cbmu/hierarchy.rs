//! Units that call units.

use super::{Output, Unit};
use crate::random::Random;

/// One active unit and the choice that it holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Link {
    pub unit: usize,
    pub state: usize,
    pub channel: usize,
}

/// A unit may call only units that come after it.
#[derive(Clone, Debug)]
pub struct Hierarchy {
    pub units: Vec<Unit>,
    chain: Vec<Link>,
}

impl Hierarchy {
    pub fn new(units: Vec<Unit>) -> Self {
        Self { chain: Vec::with_capacity(units.len()), units }
    }

    /// The active units, from the top down.
    pub fn chain(&self) -> &[Link] {
        &self.chain
    }

    /// Adds the arcs of units whose box changed, then decides from `top` down. Gives no task if
    /// a unit on the way refuses the connexion.
    #[inline]
    pub fn step(
        &mut self,
        top: usize,
        box_of: impl Fn(usize) -> usize,
        learn: bool,
        random: &mut Random,
    ) -> Option<usize> {
        for link in self.chain.drain(..) {
            self.units[link.unit].sense(box_of(link.unit), learn);
        }
        let mut output = Output::Call(top);
        while let Output::Call(index) = output
            && self.units[index].cnx()
        {
            let unit = &mut self.units[index];
            let (state, channel) = unit.choose(box_of(index), learn, random);
            self.chain.push(Link { unit: index, state, channel });
            output = unit.channels()[channel].output;
        }
        for (index, unit) in self.units.iter_mut().enumerate() {
            if self.chain.iter().all(|link| link.unit != index) {
                unit.deselect();
            }
        }
        if let Output::Task(task) = output { Some(task) } else { None }
    }

    /// Blames one unit only: the deepest in the chain that guards the broken constraint. With a delay,
    /// the chain that was executing is an earlier one than the last. Says whether that was news.
    pub fn blame(&mut self, chain: &[Link], guards: impl Fn(&Link) -> bool) -> bool {
        chain.iter().rev().find(|link| guards(link)).is_some_and(|&Link { unit, state, channel }| {
            let news = self.units[unit].graph.choice_is_good(state, channel);
            self.units[unit].violate(state, channel);
            news
        })
    }

    pub fn start_trial(&mut self) {
        self.chain.clear();
        self.units.iter_mut().for_each(Unit::start_trial);
    }
}
