//! How fast each MAAS pool is losing its Ready machines.

use std::collections::{BTreeMap, VecDeque};

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};

use super::finding::Warning;
use crate::estate::{Estate, Extent, HostState, Machine, Phase, Text};

const WINDOW_MINUTES: i64 = 10;
const MAX_FLOWS: usize = 4096;

/// The oldest first.
#[derive(Clone, Debug, Default)]
pub struct Supply(VecDeque<(Timestamp, Text, Flow)>);

#[derive(Clone, Copy, Debug, Default)]
struct Flow {
    taken: usize,
    returned: usize,
}

/// The pool that MAAS would hand it out from, if it would.
fn offered_in(machine: &Machine) -> Option<&Text> {
    machine.pool.as_ref().filter(|_| machine.phase == Phase::Ready && !machine.locked)
}

fn is_recent(time: Timestamp, now: Timestamp) -> bool {
    now.duration_since(time) < SignedDuration::from_mins(WINDOW_MINUTES)
}

impl Supply {
    pub fn observe(&mut self, old: &Estate, new: &Estate, now: Timestamp) {
        if new.maas().is_none() {
            return;
        }
        let mut flows: BTreeMap<&Text, Flow> = BTreeMap::new();
        for machine in &new.machines {
            match (old.machine(&machine.id).and_then(|before| offered_in(before)), offered_in(machine)) {
                (Some(pool), None) if machine.owner.is_some() => flows.entry(pool).or_default().taken += 1,
                (None, Some(pool)) => flows.entry(pool).or_default().returned += 1,
                _ => {}
            }
        }
        self.0.extend(flows.into_iter().map(|(pool, flow)| (now, pool.clone(), flow)));
        self.0.drain(..self.0.len().saturating_sub(MAX_FLOWS));
        self.0.retain(|(time, ..)| is_recent(*time, now));
    }

    /// For each pool that has just run out, or would within another window at the same rate.
    pub fn warnings(&self, estate: &Estate, now: Timestamp) -> Vec<Warning> {
        let mut flows: BTreeMap<&Text, Flow> = BTreeMap::new();
        for (_, pool, flow) in self.0.iter().filter(|(time, ..)| is_recent(*time, now)) {
            let total = flows.entry(pool).or_default();
            *total = Flow { taken: total.taken + flow.taken, returned: total.returned + flow.returned };
        }
        if flows.is_empty() || estate.extent != Extent::Whole {
            return Vec::new();
        }
        let ready = estate.machines.iter().filter_map(|machine| offered_in(machine)).counts();
        let warning = |(pool, Flow { taken, returned }): (&Text, Flow)| {
            let composes_elsewhere =
                estate.hosts.iter().any(|host| host.state == HostState::Up && !host.pools.contains(pool));
            match (ready.get(pool).copied().unwrap_or(0), pool.clone()) {
                (0, pool) if taken > 0 => Some(Warning::PoolEmpty { pool, composes_elsewhere }),
                (left, pool) if left > 0 && left + returned <= taken => {
                    Some(Warning::PoolRunningOut { pool, left, taken, minutes: WINDOW_MINUTES, composes_elsewhere })
                }
                _ => None,
            }
        };
        flows.into_iter().filter_map(warning).collect()
    }
}
