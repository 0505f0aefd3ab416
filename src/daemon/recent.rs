//! The newest items of an endless stream. Each reader keeps its own count of what it has seen.

use std::collections::VecDeque;

#[derive(Debug)]
pub struct Recent<T> {
    items: VecDeque<T>,
    capacity: usize,
    total: u64,
}

impl<T> Recent<T> {
    pub(super) fn new(capacity: usize) -> Self {
        Self { items: VecDeque::new(), capacity, total: 0 }
    }

    pub(super) fn push(&mut self, item: T) {
        if self.items.len() == self.capacity {
            self.items.pop_front();
        }
        self.items.push_back(item);
        self.total += 1;
    }

    /// With those that are no longer kept.
    pub fn total(&self) -> u64 {
        self.total
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &T> {
        self.items.iter()
    }

    pub(super) fn iter_mut(&mut self) -> impl DoubleEndedIterator<Item = &mut T> {
        self.items.iter_mut()
    }

    pub fn unseen(&self, seen: &mut u64) -> impl Iterator<Item = &T> + use<'_, T> {
        let count = (self.total - std::mem::replace(seen, self.total)).min(self.items.len() as u64);
        self.items.range(self.items.len() - count as usize..)
    }
}
