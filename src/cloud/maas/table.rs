//! MAAS's machines or VM hosts, and which of them have to be read again.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use crate::cloud::http::Listing;
use crate::cloud::store::{Sequence, Store};
use crate::estate::Text;

pub struct Table<T> {
    /// `Err` is a record that exists but could not be decoded, with the reason.
    records: Store<Result<T, Text>>,
    stale: HashMap<Text, Stale>,
    revision: u64,
}

/// When we first and last heard that a record had changed.
struct Stale {
    first: Sequence,
    last: Sequence,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Table { records: Store::default(), stale: HashMap::default(), revision: 0 }
    }
}

impl<T: PartialEq> Table<T> {
    /// Whether it exists, even if it could not be decoded.
    pub fn contains(&self, id: &str) -> bool {
        self.records.get(id).is_some()
    }

    pub fn get(&self, id: &str) -> Option<&T> {
        self.records.get(id)?.as_ref().ok()
    }

    pub fn decoding_error(&self, id: &str) -> Option<&Text> {
        self.records.get(id)?.as_ref().err()
    }

    pub fn rows(&self) -> impl Iterator<Item = &T> {
        self.records.iter().flat_map(|(_, record)| record)
    }

    pub fn rows_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.revision += 1;
        self.records.values_mut().flatten()
    }

    /// While it stays the same, so do the rows.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// The ids of the records that could not be decoded, with the reasons.
    pub fn bad(&self) -> impl Iterator<Item = (&Text, &Text)> {
        self.records.iter().filter_map(|(id, record)| Some((id, record.as_ref().err()?))).sorted()
    }

    /// All that exist, starting with the one that was read longest ago.
    pub fn ids(&self) -> Vec<Text> {
        self.records.ids_oldest_first()
    }

    /// Stores a reply. An `expected` id that it lacks is removed, unless it may be a bad record that has no id.
    pub fn store(&mut self, sequence: Sequence, expected: Vec<Text>, listing: Listing<(Text, T)>) {
        let without_id = listing.bad.iter().find(|bad| bad.id.is_none()).map(|bad| bad.reason.clone());
        let listed: HashSet<_> = listing.items.iter().map(|(id, _)| id.clone()).collect();
        let absent = expected.into_iter().filter(|id| !listed.contains(id)).map(|id| (id, without_id.clone().map(Err)));
        let bad = listing.bad.into_iter().filter_map(|bad| Some((bad.id?, Some(Err(bad.reason)))));
        for (id, record) in absent.chain(bad).chain(listing.items.into_iter().map(|(id, row)| (id, Some(Ok(row))))) {
            if self.stale.get(&id).is_some_and(|stale| stale.last < sequence) {
                self.stale.remove(&id);
            }
            self.revision += u64::from(self.records.set(sequence, id, record));
        }
    }

    /// It stays stale until the reply to a later request is stored.
    pub fn mark_stale(&mut self, id: Text) {
        let now = Sequence::next();
        self.stale.entry(id).or_insert(Stale { first: now, last: now }).last = now;
    }

    pub fn is_stale(&self, id: &str) -> bool {
        self.stale.contains_key(id)
    }

    /// Starting with the one that has waited longest.
    pub fn stale(&self) -> Vec<Text> {
        self.stale.iter().map(|(id, stale)| (stale.first, id)).sorted().map(|(_, id)| id.clone()).collect()
    }

    pub fn forget_removals(&mut self, oldest_in_flight: Sequence) {
        self.records.forget_removals(oldest_in_flight);
    }
}
