//! Rows that overlapping requests write to, in which an older reply never wins.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use foldhash::HashMap;
use itertools::Itertools;

use crate::cloud::http::Odd;
use crate::estate::Text;

/// Taken before a request is sent, and held until its reply is stored.
pub struct Ticket {
    pub number: u64,
    _alive: Arc<()>,
}

#[derive(Default)]
pub struct Tickets {
    last: u64,
    issued: VecDeque<(u64, Weak<()>)>,
}

impl Tickets {
    pub fn take(&mut self) -> Ticket {
        let alive = Arc::new(());
        self.last += 1;
        self.issued.push_back((self.last, Arc::downgrade(&alive)));
        Ticket { number: self.last, _alive: alive }
    }

    pub fn last(&self) -> u64 {
        self.last
    }

    pub fn oldest_in_flight(&mut self) -> u64 {
        self.issued.retain(|(_, alive)| alive.strong_count() > 0);
        self.issued.front().map_or(u64::MAX, |(number, _)| *number)
    }
}

pub enum Cell<T> {
    Row(T),
    /// It exists, but could not be decoded, for this reason.
    Odd(Text),
    Gone,
}

pub struct Table<T> {
    cells: HashMap<Text, (u64, Cell<T>)>,
    /// What has changed since it was read, with the last ticket taken before we heard so.
    stale: HashMap<Text, Staleness>,
}

struct Staleness {
    first: u64,
    last: u64,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Table { cells: HashMap::default(), stale: HashMap::default() }
    }
}

impl<T> Table<T> {
    pub fn cell(&self, id: &str) -> Option<&Cell<T>> {
        self.cells.get(id).map(|(_, cell)| cell)
    }

    pub fn get(&self, id: &str) -> Option<&T> {
        match self.cell(id)? {
            Cell::Row(row) => Some(row),
            Cell::Odd(_) | Cell::Gone => None,
        }
    }

    pub fn rows(&self) -> impl Iterator<Item = &T> {
        self.cells.values().filter_map(|(_, cell)| if let Cell::Row(row) = cell { Some(row) } else { None })
    }

    pub fn rows_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.cells.values_mut().filter_map(|(_, cell)| if let Cell::Row(row) = cell { Some(row) } else { None })
    }

    /// Ids and reasons.
    pub fn odd(&self) -> impl Iterator<Item = (&Text, &Text)> {
        let odd = self
            .cells
            .iter()
            .filter_map(|(id, (_, cell))| if let Cell::Odd(why) = cell { Some((id, why)) } else { None });
        odd.sorted()
    }

    /// All that exist, the longest unread first.
    pub fn ids(&self) -> Vec<Text> {
        let existing = self.cells.iter().filter(|(_, (_, cell))| !matches!(cell, Cell::Gone));
        existing.map(|(id, (read, _))| (read, id)).sorted().map(|(_, id)| id.clone()).collect()
    }

    /// Stores a reply. Those of `expected` that it lacks are gone, unless it has a record with no id.
    pub fn store(&mut self, ticket: &Ticket, expected: Vec<Text>, rows: Vec<(Text, T)>, odd: Vec<Odd>) {
        let nameless = odd.iter().find(|odd| odd.id.is_none()).map(|odd| odd.reason.clone());
        let absent = expected.into_iter().map(|id| (id, nameless.clone().map_or(Cell::Gone, Cell::Odd)));
        let odd = odd.into_iter().filter_map(|odd| Some((odd.id?, Cell::Odd(odd.reason))));
        for (id, cell) in absent.chain(odd).chain(rows.into_iter().map(|(id, row)| (id, Cell::Row(row)))) {
            if self.stale.get(&id).is_some_and(|stale| stale.last < ticket.number) {
                self.stale.remove(&id);
            }
            if self.cells.get(&id).is_none_or(|(read, _)| *read <= ticket.number) {
                self.cells.insert(id, (ticket.number, cell));
            }
        }
    }

    pub fn doubt(&mut self, id: Text, tickets: &Tickets) {
        let now = tickets.last();
        self.stale.entry(id).or_insert(Staleness { first: now, last: now }).last = now;
    }

    pub fn is_stale(&self, id: &str) -> bool {
        self.stale.contains_key(id)
    }

    /// The longest waiting first.
    pub fn stale(&self) -> Vec<Text> {
        self.stale.iter().map(|(id, stale)| (stale.first, id)).sorted().map(|(_, id)| id.clone()).collect()
    }

    /// What is gone is remembered only while an older reply could bring it back.
    pub fn forget_gone(&mut self, oldest_in_flight: u64) {
        self.cells.retain(|_, (read, cell)| !matches!(cell, Cell::Gone) || *read > oldest_in_flight);
    }
}
