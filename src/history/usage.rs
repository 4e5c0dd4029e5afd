//! How much of each zone or pool is in use at one moment.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::estate::{Estate, Extent, HostState, Missing, Phase, Place, Text};
use crate::findings::Axis;

/// Stands beside the resource classes for MAAS's bare-metal machines that are in use or Ready.
pub const METAL: &str = "MACHINES";

/// By zone or pool, and then by resource class.
pub type Usage = BTreeMap<Text, BTreeMap<Text, Level>>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Level {
    pub used: u64,
    /// The free room of a host that is out of service does not count.
    pub capacity: u64,
}

impl Level {
    pub fn share(self) -> f64 {
        self.used as f64 / self.capacity.max(1) as f64
    }
}

/// `None` if hosts or machines may be missing, which would look like a fall in use.
pub fn usage(estate: &Estate, axis: Axis) -> Option<Usage> {
    let lacks_some = [Missing::Rights, Missing::Machines].into_iter().any(|missing| estate.gap(missing).is_some());
    if estate.extent != Extent::Whole || lacks_some || !estate.has_all_hosts() {
        return None;
    }
    let mut usage = Usage::new();
    let mut add = |place: Place, class: &Text, used: u64, capacity: u64| {
        for name in axis.of(place).iter().filter(|_| capacity > 0) {
            let level = usage.entry(name.clone()).or_default().entry(class.clone()).or_default();
            *level = Level { used: level.used.saturating_add(used), capacity: level.capacity.saturating_add(capacity) };
        }
    };
    for host in &estate.hosts {
        for inventory in &host.inventories {
            let capacity = if host.state == HostState::Up { inventory.capacity } else { inventory.used };
            add(host.place(), &inventory.class, inventory.used, capacity);
        }
    }
    let metal = Text::from(METAL);
    for machine in estate.machines.iter().filter(|machine| machine.is_metal()) {
        let is_used = machine.phase.in_use();
        add(estate.place_of(machine), &metal, is_used.into(), (is_used || machine.phase == Phase::Ready).into());
    }
    Some(usage)
}
