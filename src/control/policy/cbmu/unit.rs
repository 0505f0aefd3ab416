//! One unit: an adaptive switch over its output channels.

use super::{PerceptiveGraph, Target};
use crate::random::Random;
use std::collections::{BTreeMap, BTreeSet, VecDeque};

const SHORT_TERM_MEMORY: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Output {
    Task(usize),
    /// Activates the unit at this place in the hierarchy.
    Call(usize),
}

#[derive(Clone, Copy, Debug)]
pub struct Channel {
    pub output: Output,
    /// The channel's priority in a box; the highest wins.
    pub priority: fn(usize) -> u8,
}

/// Cycles of (box, channel), each of which is a context with states of its own.
#[derive(Clone, Debug, Default)]
struct Contexts {
    short_term_memory: VecDeque<(usize, usize)>,
    cycles: BTreeMap<Vec<(usize, usize)>, usize>,
    current: usize,
}

#[derive(Clone, Debug)]
pub struct Unit {
    pub graph: PerceptiveGraph,
    boxes: usize,
    channels: Vec<Channel>,
    contexts: Option<Contexts>,
    /// The state and channel being held. `Some` is the ACT bit.
    pending: Option<(usize, usize)>,
    visited: BTreeSet<usize>,
    cst: bool,
}

impl Unit {
    pub fn new(boxes: usize, channels: Vec<Channel>) -> Self {
        Self {
            graph: PerceptiveGraph::new(boxes, channels.len()),
            boxes,
            channels,
            contexts: None,
            pending: None,
            visited: BTreeSet::new(),
            cst: true,
        }
    }

    pub fn with_contexts(self) -> Self {
        Self { contexts: Some(Contexts::default()), ..self }
    }

    pub fn channels(&self) -> &[Channel] {
        &self.channels
    }

    pub fn act(&self) -> bool {
        self.pending.is_some()
    }

    pub fn cst(&self) -> bool {
        self.cst
    }

    /// Every state visited while learning is bad.
    pub fn fail(&self) -> bool {
        !self.visited.is_empty() && self.visited.iter().all(|&state| !self.graph.state_is_good(state))
    }

    pub fn cnx(&self) -> bool {
        self.cst() && !self.fail()
    }

    pub fn dead_states(&self) -> impl Iterator<Item = usize> {
        (0..self.graph.states()).filter(|&state| !self.graph.state_is_good(state))
    }

    fn state(&self, input_box: usize) -> usize {
        self.contexts.as_ref().map_or(0, |contexts| contexts.current) * self.boxes + input_box
    }

    /// Ends the held choice if the box has changed, noting where it led.
    #[inline]
    pub fn sense(&mut self, input_box: usize, learn: bool) {
        if let Some((state, channel)) = self.pending.take_if(|(state, _)| *state % self.boxes != input_box)
            && learn
        {
            self.graph.add_arc(state, channel, Target::State(self.state(input_box)));
        }
    }

    /// The held state and channel, or a new choice: highest C, then priority, then a draw.
    #[inline]
    pub fn choose(&mut self, input_box: usize, learn: bool, random: &mut Random) -> (usize, usize) {
        if let Some(held) = self.pending {
            return held;
        }
        let state = self.state(input_box);
        let merit = |&channel: &usize| {
            (self.graph.choice_is_good(state, channel), (self.channels[channel].priority)(input_box), random.bits())
        };
        let channel = (0..self.channels.len()).max_by_key(merit).expect("a unit has channels");
        self.pending = Some((state, channel));
        if learn {
            self.visited.insert(state);
        }
        self.remember(input_box, channel);
        (state, channel)
    }

    fn remember(&mut self, input_box: usize, channel: usize) {
        let Some(Contexts { short_term_memory: memory, cycles, current }) = &mut self.contexts else {
            return;
        };
        if memory.len() == SHORT_TERM_MEMORY {
            memory.pop_front();
        }
        if let Some(start) = memory.iter().rposition(|&earlier| earlier == (input_box, channel)) {
            let unused = cycles.len() + 1;
            *current = *cycles.entry(memory.range(start..).copied().collect()).or_insert(unused);
            if *current == unused {
                self.graph.add_states(self.boxes);
            }
        }
        memory.push_back((input_box, channel));
    }

    /// The unit's constraint broke under this choice. It disconnects until the next trial.
    pub fn violate(&mut self, state: usize, channel: usize) {
        self.graph.add_arc(state, channel, Target::End);
        (self.pending, self.cst) = (None, false);
    }

    pub fn deselect(&mut self) {
        self.pending = None;
    }

    pub fn start_trial(&mut self) {
        (self.pending, self.cst) = (None, true);
        if let Some(contexts) = &mut self.contexts {
            contexts.short_term_memory.clear();
            contexts.current = 0;
        }
    }
}
