//! How a group is spread, and what one failure would take down.

use std::cmp::Reverse;
use std::collections::HashMap;

use itertools::Itertools;

use super::claims::Group;
use super::policy::Across;
use crate::estate::{Estate, Machine, Text};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Distribution {
    /// The members that are placed somewhere.
    pub total: usize,
    /// Member ids by zone, the fullest first.
    pub zones: Vec<(Text, Vec<Text>)>,
    /// Member ids by host, the fullest first. Bare metal is its own host.
    pub hosts: Vec<(Text, Vec<Text>)>,
    control_plane: bool,
}

/// What the failure of a group's fullest zone or host would take down.
#[derive(Clone, Debug, PartialEq)]
pub struct Loss {
    pub across: Across,
    pub name: Text,
    pub lost: usize,
    pub total: usize,
    pub breaks_quorum: bool,
}

impl Distribution {
    pub fn of(group: &Group, estate: &Estate) -> Distribution {
        let members = group.members.iter().filter_map(|id| estate.machine(id));
        let placed = members.filter(|machine| estate.place_of(machine).zone.is_some()).collect_vec();
        let by = |place: &dyn Fn(&Machine) -> Option<Text>| {
            let ids = placed.iter().filter_map(|machine| Some((place(machine)?, machine.id.clone()))).into_group_map();
            ids.into_iter().sorted_by_key(|(name, ids)| (Reverse(ids.len()), name.clone())).collect()
        };
        // A VM host and the machine that it runs on fail together.
        let vm_hosts = placed.iter().filter_map(|machine| estate.host_of(machine));
        let carried: HashMap<_, _> =
            vm_hosts.filter_map(|host| Some((host.vm_host()?.machine.as_ref()?, &host.name))).collect();
        Distribution {
            total: placed.len(),
            zones: by(&|machine| estate.place_of(machine).zone.cloned()),
            hosts: by(&|machine| carried.get(&machine.id).copied().cloned().or_else(|| host_name(estate, machine))),
            control_plane: group.control_plane,
        }
    }

    pub fn zone_loss(&self) -> Option<Loss> {
        self.zones.first().map(|worst| self.loss(Across::Zones, worst))
    }

    pub fn host_loss(&self) -> Option<Loss> {
        self.hosts.first().map(|worst| self.loss(Across::Hosts, worst))
    }

    fn loss(&self, across: Across, (name, lost): &(Text, Vec<Text>)) -> Loss {
        let (lost, total) = (lost.len(), self.total);
        Loss { across, name: name.clone(), lost, total, breaks_quorum: self.control_plane && lost * 2 >= total }
    }
}

/// An account that may not see hosts still sees a key that tells them apart.
pub fn host_name(estate: &Estate, machine: &Machine) -> Option<Text> {
    let hidden = || Some(format!("#{:.8}", machine.server()?.host_key.as_ref()?).into());
    match estate.host_of(machine) {
        Some(host) => Some(host.name.clone()),
        None if machine.is_metal() => Some(machine.name.clone()),
        None => machine.host.clone().or_else(hidden),
    }
}
