//! Holders in which an older reply never replaces a newer one.

use std::sync::atomic::{AtomicU64, Ordering};

use foldhash::HashMap;

use crate::estate::Text;

/// Taken just before a request. It orders replies by when they were asked for.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket(u64);

impl Ticket {
    pub fn take() -> Ticket {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Ticket(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

pub struct Latest<T> {
    ticket: Ticket,
    value: Option<T>,
}

impl<T> Default for Latest<T> {
    fn default() -> Self {
        Latest { ticket: Ticket::default(), value: None }
    }
}

impl<T: PartialEq> Latest<T> {
    pub fn get(&self) -> Option<&T> {
        self.value.as_ref()
    }

    /// Whether it changed. An equal value leaves the old one, and so its `Arc`s, in place.
    pub fn set(&mut self, ticket: Ticket, value: Option<T>) -> bool {
        let changes = ticket >= self.ticket && value != self.value;
        if changes {
            self.value = value;
        }
        self.ticket = self.ticket.max(ticket);
        changes
    }
}

impl<T> Latest<Vec<T>> {
    pub fn items(&self) -> &[T] {
        self.value.as_deref().unwrap_or_default()
    }
}

/// Records by id. A removal is remembered until the next whole list, so that a late reply cannot undo it.
pub struct Ledger<T> {
    entries: HashMap<Text, Latest<T>>,
    /// When the last whole list began.
    floor: Ticket,
}

impl<T> Default for Ledger<T> {
    fn default() -> Self {
        Ledger { entries: HashMap::default(), floor: Ticket::default() }
    }
}

impl<T: PartialEq> Ledger<T> {
    pub fn get(&self, id: &str) -> Option<&T> {
        self.entries.get(id)?.get()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Text, &T)> {
        self.entries.iter().filter_map(|(id, entry)| Some((id, entry.get()?)))
    }

    pub fn set(&mut self, ticket: Ticket, id: Text, value: Option<T>) -> bool {
        ticket >= self.floor && self.entries.entry(id).or_default().set(ticket, value)
    }

    pub fn unseen_since(&self, start: Ticket) -> impl Iterator<Item = &Text> {
        self.entries.iter().filter(move |(_, entry)| entry.ticket < start && entry.value.is_some()).map(|(id, _)| id)
    }

    /// Ends a whole list that began at `start`: what has not been seen since is gone. Whether anything was.
    pub fn drop_unseen_since(&mut self, start: Ticket) -> bool {
        self.floor = self.floor.max(start);
        self.drop_if(start, |_| true)
    }

    /// Drops the chosen records, unless they were read after `start`.
    pub fn drop_if(&mut self, start: Ticket, chosen: impl Fn(&Text) -> bool) -> bool {
        let dropped = self.entries.extract_if(|id, entry| entry.ticket < start && chosen(id));
        dropped.filter(|(_, entry)| entry.value.is_some()).count() > 0
    }
}
