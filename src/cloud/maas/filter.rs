//! Filters on `machines/` that fit in a URL.

use crate::estate::Text;

/// Servers refuse a request line of 8 KiB. This leaves room for the path, and for the address that a proxy is given.
const MAX_BYTES: usize = 7800;

pub const ZONE: Field = Field { is: "zone", is_not: "not_in_zone" };
pub const POOL: Field = Field { is: "pool", is_not: "not_in_pool" };
pub const STATUS: Field = Field { is: "status", is_not: "not_status" };

/// A parameter and its opposite. With several values, `is` matches any of them and `is_not` none of them.
#[derive(Clone, Copy)]
pub struct Field {
    pub is: &'static str,
    pub is_not: &'static str,
}

/// The default one lists every machine.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filter {
    pairs: Vec<(&'static str, Text)>,
    bytes: usize,
}

fn cost(key: &str, value: &str) -> usize {
    key.len() + 2 + form_urlencoded::byte_serialize(value.as_bytes()).map(str::len).sum::<usize>()
}

impl Filter {
    fn push(&mut self, key: &'static str, value: &Text) {
        self.bytes += cost(key, value);
        self.pairs.push((key, value.clone()));
    }

    fn has_room(&self, key: &str, value: &str) -> bool {
        self.bytes + cost(key, value) <= MAX_BYTES
    }

    pub fn with<'a>(&self, key: &'static str, values: impl IntoIterator<Item = &'a Text>) -> Filter {
        let mut filter = self.clone();
        values.into_iter().for_each(|value| filter.push(key, value));
        filter
    }

    /// For a `not_` filter, which cannot be split. Values that do not fit are left out, so their machines are returned.
    pub fn with_those_that_fit<'a>(&self, key: &'static str, values: impl IntoIterator<Item = &'a Text>) -> Filter {
        let mut filter = self.clone();
        for value in values {
            if filter.has_room(key, value) {
                filter.push(key, value);
            }
        }
        filter
    }

    /// As many filters as it takes to ask for all the values, with at most `most` in each. Empty for no values.
    pub fn split<'a>(&self, key: &'static str, values: impl IntoIterator<Item = &'a Text>, most: usize) -> Vec<Filter> {
        let mut filters: Vec<Filter> = Vec::new();
        for value in values {
            match filters.last_mut() {
                Some(last) if last.pairs.len() - self.pairs.len() < most && last.has_room(key, value) => {
                    last.push(key, value);
                }
                _ => filters.push(self.with(key, [value])),
            }
        }
        filters
    }

    /// How many more bytes fit.
    pub fn room(&self) -> usize {
        MAX_BYTES.saturating_sub(self.bytes)
    }

    pub fn values(&self, key: &'static str) -> impl Iterator<Item = &Text> {
        self.pairs.iter().filter(move |(name, _)| *name == key).map(|(_, value)| value)
    }

    /// The ids that are deleted or hidden if the reply lacks them.
    pub fn expected(&self) -> Vec<Text> {
        let ids: Vec<Text> = self.values("id").cloned().collect();
        if ids.len() == self.pairs.len() { ids } else { Vec::new() }
    }

    pub fn is_everything(&self) -> bool {
        self.pairs.is_empty()
    }

    pub fn path(&self) -> String {
        let filter = form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.pairs).finish();
        if filter.is_empty() { "machines/".into() } else { format!("machines/?{filter}") }
    }
}

/// In batches of 20, each of which takes MAAS about 0.8 s.
pub fn by_id<'a>(ids: impl IntoIterator<Item = &'a Text>) -> Vec<Filter> {
    Filter::default().split("id", ids, 20)
}

/// For reading most of an estate. In batches of 50, each machine would cost MAAS half as much again.
pub fn in_large_batches<'a>(ids: impl IntoIterator<Item = &'a Text>) -> Vec<Filter> {
    Filter::default().split("id", ids, 125)
}
