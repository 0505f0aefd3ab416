//! The perceptive graph and its consistency law.

/// Where a choice has been seen to lead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    State(usize),
    /// The sink E: a constraint broke.
    End,
}

/// States have a bit P and choices a bit C. All start good, and none ever rises again.
#[derive(Clone, Debug)]
pub struct PerceptiveGraph {
    channels: usize,
    /// For each channel and box, the first box that looks the same in that channel's perceptual area.
    areas: Vec<Vec<usize>>,
    propagates: bool,
    good: Vec<bool>,
    /// The choices that lead to each state.
    sources: Vec<Vec<usize>>,
}

impl PerceptiveGraph {
    pub fn new(states: usize, channels: usize) -> Self {
        Self::with_areas(vec![(0..states).collect(); channels])
    }

    /// States that look the same to a channel share its bit C.
    pub fn with_areas(areas: Vec<Vec<usize>>) -> Self {
        let (channels, states) = (areas.len(), areas[0].len());
        Self {
            channels,
            areas,
            propagates: true,
            good: vec![true; states * channels],
            sources: vec![Vec::new(); states],
        }
    }

    /// Each context repeats the boxes.
    #[inline]
    fn choice(&self, state: usize, channel: usize) -> usize {
        let area = &self.areas[channel];
        let input_box = state % area.len();
        (state - input_box + area[input_box]) * self.channels + channel
    }

    /// Only an arc to E then makes a choice bad. This is for showing what the law adds.
    pub fn without_propagation(self) -> Self {
        Self { propagates: false, ..self }
    }

    pub fn states(&self) -> usize {
        self.sources.len()
    }

    pub fn add_states(&mut self, count: usize) {
        self.sources.resize(self.states() + count, Vec::new());
        self.good.resize(self.states() * self.channels, true);
    }

    /// C: the AND of the choice's targets.
    #[inline]
    pub fn choice_is_good(&self, state: usize, channel: usize) -> bool {
        self.good[self.choice(state, channel)]
    }

    /// P: the OR of the state's choices.
    pub fn state_is_good(&self, state: usize) -> bool {
        (0..self.channels).any(|channel| self.choice_is_good(state, channel))
    }

    pub fn add_arc(&mut self, state: usize, channel: usize, target: Target) {
        let choice = self.choice(state, channel);
        if let Target::State(next) = target {
            if !self.sources[next].contains(&choice) {
                self.sources[next].push(choice);
            }
            if self.state_is_good(next) || !self.propagates {
                return;
            }
        }
        self.consistency_law(choice);
    }

    fn consistency_law(&mut self, fallen: usize) {
        let mut falling = vec![fallen];
        while let Some(choice) = falling.pop() {
            if std::mem::replace(&mut self.good[choice], false) && self.propagates {
                let (first, channel) = (choice / self.channels, choice % self.channels);
                let context_end = (first + 1).next_multiple_of(self.areas[channel].len());
                let sharing = (first..context_end).filter(|&state| self.choice(state, channel) == choice);
                falling
                    .extend(sharing.filter(|&state| !self.state_is_good(state)).flat_map(|dead| &self.sources[dead]));
            }
        }
    }

    /// Every arc between states, as (state, channel, next state).
    pub fn arcs(&self) -> impl Iterator<Item = (usize, usize, usize)> {
        self.sources.iter().enumerate().flat_map(move |(next, sources)| {
            sources.iter().map(move |choice| (choice / self.channels, choice % self.channels, next))
        })
    }
}
