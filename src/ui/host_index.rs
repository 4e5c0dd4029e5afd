//! One source's hosts, sorted in every order and ready to be searched.

use std::cmp::Reverse;

use itertools::Itertools;
use strum::{EnumCount, IntoEnumIterator};

use super::filter::{Field, Filter, record};
use super::sort::natural_key;
use crate::estate::{Gauge, Host, HostDetail, HostRow, HostStatus, MEMORY, PCPU, VCPU};
use crate::live::Analysis;
use crate::text::page::widest;

#[derive(Clone, Copy, Debug, Default, PartialEq, strum::EnumCount, strum::EnumIter, strum::FromRepr)]
pub enum HostSort {
    #[default]
    State,
    Name,
    Zone,
    Pools,
    Vms,
    Cpu,
    Memory,
    Hypervisor,
}

impl HostSort {
    pub fn next(self) -> HostSort {
        HostSort::from_repr((self as usize + 1) % HostSort::COUNT).unwrap_or_default()
    }
}

pub struct HostIndex {
    /// In the order of the estate's hosts.
    pub rows: Vec<HostRow>,
    search_texts: Vec<String>,
    /// Host positions, for each sort.
    orders: Vec<Vec<usize>>,
    pub widths: HostWidths,
}

/// The length of the longest text in each column.
#[derive(Clone, Copy)]
pub struct HostWidths {
    pub name: usize,
    pub zone: usize,
    pub pools: usize,
    pub hypervisor: usize,
    pub reason: usize,
}

/// A host with only pinned CPUs has no shared ones.
pub fn cpu_of(row: &HostRow) -> Option<&Gauge> {
    row.load.get(VCPU).or(row.load.get(PCPU))
}

impl HostIndex {
    pub fn of(analysis: &Analysis) -> HostIndex {
        let rows = HostRow::all(&analysis.estate).collect_vec();
        let by_name = (0..rows.len()).sorted_by_cached_key(|&at| natural_key(&rows[at].name)).collect_vec();
        let fullest_first = |gauge: Option<&Gauge>| Reverse(gauge.map(|gauge| (gauge.share() * 1e6) as u64));
        let orders = HostSort::iter().map(|sort| match sort {
            HostSort::State => order(&by_name, |at| (rows[at].status(), Reverse(analysis.host_tallies[at]))),
            HostSort::Name => by_name.clone(),
            HostSort::Zone => order(&by_name, |at| natural_key(&rows[at].zone)),
            HostSort::Pools => order(&by_name, |at| (rows[at].pools.is_empty(), &rows[at].pools)),
            HostSort::Vms => order(&by_name, |at| Reverse(rows[at].vms)),
            HostSort::Cpu => order(&by_name, |at| fullest_first(cpu_of(&rows[at]))),
            HostSort::Memory => order(&by_name, |at| fullest_first(rows[at].load.get(MEMORY))),
            HostSort::Hypervisor => order(&by_name, |at| &rows[at].hypervisor),
        });
        HostIndex {
            orders: orders.collect(),
            search_texts: rows.iter().zip(&analysis.estate.hosts).map(|(row, host)| search_text(row, host)).collect(),
            widths: HostWidths {
                name: widest(rows.iter().map(|row| &row.name)),
                zone: widest(rows.iter().map(|row| &row.zone)),
                pools: widest(rows.iter().map(|row| row.pools.join(","))),
                hypervisor: widest(rows.iter().map(|row| row.hypervisor.to_string())),
                reason: widest(rows.iter().filter_map(|row| row.health.reason())),
            },
            rows,
        }
    }

    /// The positions of the hosts that match.
    pub fn sorted<'a>(&'a self, sort: HostSort, filter: &'a Filter) -> impl DoubleEndedIterator<Item = usize> + 'a {
        self.orders[sort as usize].iter().copied().filter(|&at| filter.matches(&self.search_texts[at]))
    }

    /// The positions of the hosts that are down, then of those that are disabled.
    pub fn out_of_service(&self) -> impl Iterator<Item = usize> {
        self.orders[HostSort::State as usize].iter().copied().take_while(|&at| self.rows[at].status() != HostStatus::Up)
    }
}

fn order<K: Ord>(by_name: &[usize], key: impl Fn(usize) -> K) -> Vec<usize> {
    by_name.iter().copied().sorted_by_cached_key(|&at| key(at)).collect()
}

fn search_text(row: &HostRow, host: &Host) -> String {
    let mut text = String::new();
    let mut add = |field, value: &str| record(&mut text, field, value);
    for name in [&row.name].into_iter().chain(row.machine.as_ref().map(|machine| &machine.name)) {
        add(Field::Name, name);
        add(Field::Host, name);
    }
    add(Field::Status, &row.status().to_string());
    add(Field::Detail, &row.health.reason().unwrap_or_default());
    add(Field::Zone, &row.zone);
    row.pools.iter().for_each(|pool| add(Field::Pool, pool));
    for word in [row.hypervisor.kind.to_string(), row.hypervisor.to_string()].into_iter().chain(row.hypervisor.number())
    {
        add(Field::Hypervisor, &word);
    }
    match &host.detail {
        HostDetail::Maas(record) => record.tags.iter().for_each(|tag| add(Field::Tag, tag)),
        // Every host has some 60 standard traits, and nearly any word would match one of them.
        HostDetail::Nova(compute) => {
            compute.traits.iter().filter(|name| name.starts_with("CUSTOM_")).for_each(|name| add(Field::Tag, name))
        }
    }
    text
}
