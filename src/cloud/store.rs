//! Keeps what overlapping requests have read, so that an older reply never replaces a newer one.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use foldhash::HashMap;
use itertools::Itertools;

use crate::estate::Text;

/// Orders requests by when they began. Take one just before a request, and store the reply under it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Sequence(u64);

impl Sequence {
    pub fn next() -> Sequence {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Sequence(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// The requests whose replies have not been stored yet.
#[derive(Default)]
pub struct InFlight(VecDeque<Weak<Sequence>>);

impl InFlight {
    /// Call it before a request is sent, and keep the result until the reply is stored.
    pub fn begin(&mut self) -> Arc<Sequence> {
        let sequence = Arc::new(Sequence::next());
        self.0.push_back(Arc::downgrade(&sequence));
        sequence
    }

    pub fn oldest(&mut self) -> Sequence {
        self.0.retain(|request| request.strong_count() > 0);
        self.0.iter().find_map(Weak::upgrade).map_or_else(Sequence::next, |oldest| *oldest)
    }
}

/// One value, from the newest request that has been answered.
pub struct Latest<T> {
    sequence: Sequence,
    value: Option<T>,
}

impl<T> Default for Latest<T> {
    fn default() -> Self {
        Latest { sequence: Sequence::default(), value: None }
    }
}

impl<T: PartialEq> Latest<T> {
    pub fn get(&self) -> Option<&T> {
        self.value.as_ref()
    }

    /// Returns whether the value changed. If the new value is equal, the old one stays, and so do its `Arc`s.
    pub fn set(&mut self, sequence: Sequence, value: Option<T>) -> bool {
        let changes = sequence >= self.sequence && value != self.value;
        if changes {
            self.value = value;
        }
        self.sequence = self.sequence.max(sequence);
        changes
    }
}

impl<T> Latest<Vec<T>> {
    pub fn items(&self) -> &[T] {
        self.value.as_deref().unwrap_or_default()
    }
}

/// Records by id. A removal is remembered for a while, so that a late reply cannot undo it.
pub struct Store<T> {
    entries: HashMap<Text, Latest<T>>,
    /// Replies to requests that began before this are ignored.
    oldest_accepted: Sequence,
}

impl<T> Default for Store<T> {
    fn default() -> Self {
        Store { entries: HashMap::default(), oldest_accepted: Sequence::default() }
    }
}

impl<T: PartialEq> Store<T> {
    pub fn get(&self, id: &str) -> Option<&T> {
        self.entries.get(id)?.get()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Text, &T)> {
        self.entries.iter().filter_map(|(id, entry)| Some((id, entry.get()?)))
    }

    /// `None` removes the record. Returns whether anything changed.
    pub fn set(&mut self, sequence: Sequence, id: Text, value: Option<T>) -> bool {
        sequence >= self.oldest_accepted && self.entries.entry(id).or_default().set(sequence, value)
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.entries.values_mut().filter_map(|entry| entry.value.as_mut())
    }

    /// The ids of the records, starting with the one that was read longest ago.
    pub fn ids_oldest_first(&self) -> Vec<Text> {
        let present = self.entries.iter().filter(|(_, entry)| entry.value.is_some());
        present.map(|(id, entry)| (entry.sequence, id)).sorted().map(|(_, id)| id.clone()).collect()
    }

    /// Forgets the removals that no request still in flight could undo.
    pub fn forget_removals(&mut self, oldest_in_flight: Sequence) {
        self.entries.retain(|_, entry| entry.value.is_some() || entry.sequence > oldest_in_flight);
    }

    pub fn unseen_since(&self, start: Sequence) -> impl Iterator<Item = &Text> {
        self.entries.iter().filter(move |(_, entry)| entry.sequence < start && entry.value.is_some()).map(|(id, _)| id)
    }

    /// Ends a whole list that began at `start`: drops what has not been read since. Returns whether there was any.
    pub fn drop_unseen_since(&mut self, start: Sequence) -> bool {
        self.oldest_accepted = self.oldest_accepted.max(start);
        self.drop_if(start, |_| true)
    }

    /// Drops the chosen records, unless they were read after `start`.
    pub fn drop_if(&mut self, start: Sequence, chosen: impl Fn(&Text) -> bool) -> bool {
        let dropped = self.entries.extract_if(|id, entry| entry.sequence < start && chosen(id));
        dropped.filter(|(_, entry)| entry.value.is_some()).count() > 0
    }
}
