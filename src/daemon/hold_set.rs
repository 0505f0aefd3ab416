//! The holds that are in force together.

use super::Hold;

/// More than there are hold names.
const CAPACITY: usize = 24;

/// At most one hold of each name, oldest first. It is `Copy`, as each tick publishes it without allocating.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct HoldSet([Option<Hold>; CAPACITY]);

impl HoldSet {
    pub fn iter(&self) -> impl Iterator<Item = Hold> + use<> {
        self.0.into_iter().map_while(|hold| hold)
    }

    pub fn is_empty(&self) -> bool {
        self.0[0].is_none()
    }

    pub fn contains(&self, hold: Hold) -> bool {
        self.iter().any(|member| member.name() == hold.name())
    }

    pub fn insert(&mut self, hold: Hold) {
        if !self.contains(hold) {
            self.0[self.iter().count()] = Some(hold);
        }
    }

    pub fn remove_where(&mut self, is_removed: impl Fn(Hold) -> bool) {
        let mut kept = self.iter().filter(|&hold| !is_removed(hold));
        self.0 = std::array::from_fn(|_| kept.next());
    }

    /// The one to show first: the newest of those with the highest priority.
    pub fn get_primary(&self) -> Option<Hold> {
        self.iter().max_by_key(|hold| hold.priority())
    }
}
