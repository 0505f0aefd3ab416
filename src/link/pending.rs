//! The requests that may still be answered. No I/O and no clock.
//!
//! Replies carry no sequence number, and any of them can be lost, but they keep their order. So a reply is
//! matched to the oldest pending request with its letter, which is never later than the request that it answers.
//!
//! Nothing is dropped because of its age. The list stays short because only speed commands and markers are
//! repeated, and their repeats share an entry. Two markers alternate as in the alternating bit protocol: the
//! first reply to one resolves every repeat of the other.

use khepera_protocol::{Order, Purpose};
use tokio::time::Instant;

/// K-Team's servers and the e-puck acknowledge a damaged `D` and keep their speeds, so one proves nothing.
const REQUIRED_STOP_ACK_COUNT: u8 = 2;
const COMMAND_LETTER: u8 = b'd';

/// One request, or the repeats of a marker or of speed commands.
#[derive(Clone, Debug)]
struct Entry {
    letter: u8,
    purpose: Purpose,
    first_sequence: u64,
    last_sequence: u64,
    /// An upper bound on the replies still to come.
    reply_count: u64,
    /// How many of those, from the oldest, cannot confirm a stop.
    superseded_count: u64,
    /// When the first reply would begin on a link without delay. None once it has come, and for speed commands.
    due: Option<Instant>,
}

#[derive(Debug, Default)]
pub struct PendingRequests {
    /// In the order of `first_sequence`.
    entries: Vec<Entry>,
    sequence: u64,
    stop_ack_count: u8,
}

impl PendingRequests {
    pub fn push(&mut self, request: &Order, due: Instant) {
        let purpose = request.purpose();
        let due = (request.letter() != COMMAND_LETTER).then_some(due);
        self.add_replies(request.letter(), purpose, 1, due);
        if purpose == Purpose::Move {
            self.invalidate_stop();
        }
    }

    /// Allows for `count` speed commands that were written to the port by other means.
    pub fn push_untracked_commands(&mut self, count: u64) {
        self.add_replies(COMMAND_LETTER, Purpose::Move, count, None);
        self.invalidate_stop();
    }

    fn add_replies(&mut self, letter: u8, purpose: Purpose, count: u64, due: Option<Instant>) {
        self.sequence += 1;
        let repeated = match purpose {
            Purpose::Move | Purpose::Stop => self.entries.last_mut(),
            Purpose::Marker => self.entries.iter_mut().rfind(|entry| entry.purpose == Purpose::Marker),
            Purpose::Read(_) | Purpose::Extra => None,
        };
        match repeated.filter(|entry| entry.letter == letter) {
            Some(entry) => {
                entry.last_sequence = self.sequence;
                entry.reply_count = entry.reply_count.saturating_add(count);
            }
            None => self.entries.push(Entry {
                letter,
                purpose,
                first_sequence: self.sequence,
                last_sequence: self.sequence,
                reply_count: count,
                superseded_count: 0,
                due,
            }),
        }
    }

    /// The purpose of the request that a reply with this letter is matched to.
    pub fn find_purpose(&self, letter: u8) -> Option<Purpose> {
        self.entries.iter().find(|entry| entry.letter == letter).map(|entry| entry.purpose)
    }

    /// Matches a well-formed reply, and drops the requests before it. Returns when the reply was due, if known.
    pub fn resolve(&mut self, letter: u8) -> Option<Instant> {
        let entry = self.entries.iter_mut().find(|entry| entry.letter == letter)?;
        entry.reply_count -= 1;
        if entry.superseded_count > 0 {
            entry.superseded_count -= 1;
        } else if letter == COMMAND_LETTER {
            self.stop_ack_count = self.stop_ack_count.saturating_add(1);
        }
        let due = entry.due.take();
        let answered_sequence = entry.first_sequence;
        self.entries.retain(|entry| entry.reply_count > 0 && entry.last_sequence >= answered_sequence);
        due
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    fn find_newest_marker(&self) -> Option<&Entry> {
        self.entries.iter().rfind(|entry| entry.purpose == Purpose::Marker)
    }

    pub fn has_marker(&self) -> bool {
        self.find_newest_marker().is_some()
    }

    /// No repeat of the newest marker has been answered.
    pub fn is_awaiting_marker(&self) -> bool {
        self.find_newest_marker().is_some_and(|marker| marker.due.is_some())
    }

    /// The newest marker until it has been answered, and then the other.
    pub fn choose_marker(&self, [first, second]: [Order; 2]) -> Order {
        let Some(newest) = self.find_newest_marker() else { return first };
        if (newest.letter == first.letter()) == self.is_awaiting_marker() { first } else { second }
    }

    /// From now on, only the acknowledgements of later zeros confirm a stop.
    pub fn invalidate_stop(&mut self) {
        self.stop_ack_count = 0;
        for entry in self.entries.iter_mut().filter(|entry| entry.letter == COMMAND_LETTER) {
            entry.superseded_count = entry.reply_count;
        }
    }

    /// How many acknowledgements may come before the first that can confirm a stop.
    pub fn count_superseded_commands(&self) -> u64 {
        self.entries.iter().fold(0, |count, entry| count.saturating_add(entry.superseded_count))
    }

    pub fn is_stop_confirmed(&self) -> bool {
        self.stop_ack_count >= REQUIRED_STOP_ACK_COUNT
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use khepera_protocol::{Dialect, Phrasebook, Sense, WheelSpeeds};
    use proptest::prelude::*;
    use std::collections::VecDeque;

    #[derive(Clone, Copy, Debug)]
    enum Step {
        /// Sends a marker instead while the reply would be ambiguous, as the link does.
        Read(Sense),
        Command(i8),
        DeliverReply,
        LoseReply,
    }

    fn any_step() -> impl Strategy<Value = Step> {
        let sensors = vec![Sense::Counters, Sense::Light, Sense::Speeds, Sense::Proximity];
        prop_oneof![
            proptest::sample::select(sensors).prop_map(Step::Read),
            (0..2i8).prop_map(Step::Command),
            Just(Step::DeliverReply),
            Just(Step::LoseReply),
        ]
    }

    proptest! {
        #![proptest_config(crate::control::testing::cases())]

        #[test]
        fn stays_bounded_and_covers_every_reply_in_flight(
            runs in prop::collection::vec((any_step(), prop_oneof![5 => 1..3usize, 1 => 3..100usize]), 0..300),
        ) {
            let mut codec = Phrasebook::new(Dialect::Khepera3);
            codec.fittings.light_letter = b'n';
            let mut pending = PendingRequests::default();
            let mut in_flight = VecDeque::<Order>::new();
            for step in runs.into_iter().flat_map(|(step, count)| std::iter::repeat_n(step, count)) {
                let request = match step {
                    Step::Read(sensor) => codec.read(sensor).map(|read| {
                        let is_ambiguous = pending.has_marker() || pending.find_purpose(read.letter()).is_some();
                        if is_ambiguous { pending.choose_marker(codec.markers()) } else { read }
                    }),
                    Step::Command(speed) => Some(codec.drive(WheelSpeeds::new(speed, speed))),
                    Step::DeliverReply => in_flight.pop_front().and_then(|answered| {
                        pending.resolve(answered.letter());
                        None
                    }),
                    Step::LoseReply => in_flight.pop_front().and(None),
                };
                if let Some(request) = request {
                    pending.push(&request, Instant::now());
                    in_flight.push_back(request);
                }
                // Three letters and two markers, each with commands before and after it.
                prop_assert!(pending.len() <= 11, "{pending:?}");
                prop_assert!(in_flight.iter().all(|request| pending.find_purpose(request.letter()).is_some()));
                let has_move_in_flight = in_flight.iter().any(|request| request.purpose() == Purpose::Move);
                prop_assert!(!(pending.is_stop_confirmed() && has_move_in_flight));
            }
        }
    }
}
