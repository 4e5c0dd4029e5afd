//! The orders in which machines can be listed.

use std::cmp::Reverse;
use std::sync::Arc;

use itertools::Itertools;
use strum::{EnumCount, IntoEnumIterator};

use crate::estate::{Machine, Text};
use crate::live::Analysis;

#[derive(Clone, Copy, Debug, Default, PartialEq, strum::EnumCount, strum::EnumIter, strum::FromRepr)]
pub enum Sort {
    #[default]
    Finding,
    Name,
    Status,
    Age,
    Place,
    Host,
    Size,
    Owner,
    Tracker,
}

impl Sort {
    pub fn next(self) -> Sort {
        Sort::from_repr((self as usize + 1) % Sort::COUNT).unwrap_or_default()
    }
}

/// The machines' positions in each sort. Equal machines are sorted by name.
pub fn orders(analysis: &Analysis) -> Vec<Vec<u32>> {
    let (estate, claims) = (&analysis.estate, &analysis.claims);
    let machines = &estate.machines;
    let mut by_name = (0..machines.len() as u32).collect_vec();
    by_name.sort_by_cached_key(|&at| natural_key(&machines[at as usize].name));
    let last_if_none = |text: Option<&Text>| (text.is_none(), text.cloned());
    let tracker = |machine: &Machine| claims.get(&machine.id).map(|claim| claim.label());
    let orders = Sort::iter().map(|sort| match sort {
        Sort::Finding => order(&by_name, machines, |machine| {
            Reverse(analysis.finding(&machine.id).map(|finding| Reverse((finding.kind, finding.rule))))
        }),
        Sort::Name => by_name.clone(),
        Sort::Status => order(&by_name, machines, |machine| (machine.phase, &machine.status)),
        Sort::Age => order(&by_name, machines, |machine| Reverse(machine.since)),
        Sort::Place => order(&by_name, machines, |machine| {
            let place = estate.place_of(machine);
            (place.zone, place.pools)
        }),
        Sort::Host => order(&by_name, machines, |machine| last_if_none(machine.host.as_ref())),
        Sort::Size => order(&by_name, machines, |machine| Reverse((machine.cores, machine.memory_mib))),
        Sort::Owner => order(&by_name, machines, |machine| last_if_none(estate.owner_of(machine))),
        Sort::Tracker => order(&by_name, machines, |machine| last_if_none(tracker(machine))),
    });
    orders.collect()
}

fn order<'a, K: Ord>(by_name: &[u32], machines: &'a [Arc<Machine>], key: impl Fn(&'a Machine) -> K) -> Vec<u32> {
    let mut order = by_name.to_vec();
    order.sort_by_cached_key(|&at| key(&machines[at as usize]));
    order
}

/// Sorts `node-2` before `node-10`.
pub fn natural_key(name: &str) -> Vec<u8> {
    let mut key = Vec::with_capacity(name.len() + 4);
    for run in name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
        if run[0].is_ascii_digit() {
            key.extend([b'0', run.len().min(255) as u8]);
        }
        key.extend(run.iter().map(u8::to_ascii_lowercase));
    }
    key
}
