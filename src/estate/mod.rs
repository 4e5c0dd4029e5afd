//! The model: what one cloud holds at one moment.

mod access;
mod audit;
mod cloud_kind;
mod compute_host;
mod edit;
mod gap;
mod grid;
mod host;
mod host_row;
mod image;
mod index;
mod interner;
mod inventory;
mod maas;
mod machine;
mod nova;
mod part;
mod place;
mod scheduler;
mod secrets;
mod text;
mod whereabouts;
pub mod words;

use std::sync::Arc;

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use index::{Index, LazyIndex, short_name};

pub use access::Access;
pub use audit::*;
pub use cloud_kind::CloudKind;
pub use compute_host::*;
pub use gap::*;
pub use grid::*;
pub use host::*;
pub use host_row::*;
pub use image::Image;
pub use interner::Interner;
pub use inventory::{Inventory, Limits};
pub use maas::*;
pub use machine::*;
pub use nova::*;
pub use place::*;
pub use scheduler::*;
pub use secrets::*;
pub use text::*;
pub use whereabouts::*;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estate {
    pub source: Text,
    pub account: Account,
    pub cloud: Cloud,
    pub zones: Vec<Text>,
    pub pools: Vec<Text>,
    pub hosts: Vec<Host>,
    #[serde(deserialize_with = "interner::read_machines")]
    pub machines: Vec<Arc<Machine>>,
    pub extent: Extent,
    pub gaps: Vec<Gap>,
    /// How far the cloud's clock is ahead of ours.
    pub clock_skew_seconds: i64,
    #[serde(skip)]
    index: LazyIndex,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Cloud {
    Maas(Box<Maas>),
    Nova(Box<Nova>),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Account {
    pub user: Text,
    /// The id of the project that the login is scoped to.
    pub project: Option<Text>,
    /// Whether it sees everyone's machines.
    pub admin: bool,
}

/// How much of the cloud an estate holds. A machine's absence means something only in a whole one.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Extent {
    Loading,
    /// Only what one command needs.
    Part,
    Whole,
}

impl Estate {
    pub fn new(source: Text, account: Account, cloud: Cloud) -> Self {
        Estate {
            source,
            account,
            cloud,
            zones: Vec::new(),
            pools: Vec::new(),
            hosts: Vec::new(),
            machines: Vec::new(),
            extent: Extent::Whole,
            gaps: Vec::new(),
            clock_skew_seconds: 0,
            index: LazyIndex::default(),
        }
    }

    pub fn kind(&self) -> CloudKind {
        match self.cloud {
            Cloud::Maas(_) => CloudKind::Maas,
            Cloud::Nova(_) => CloudKind::OpenStack,
        }
    }

    pub fn maas(&self) -> Option<&Maas> {
        match &self.cloud {
            Cloud::Maas(maas) => Some(maas),
            Cloud::Nova(_) => None,
        }
    }

    pub fn nova(&self) -> Option<&Nova> {
        match &self.cloud {
            Cloud::Maas(_) => None,
            Cloud::Nova(nova) => Some(nova),
        }
    }

    /// What the cloud's clock shows when ours shows `time`.
    pub fn cloud_time(&self, time: Timestamp) -> Timestamp {
        time.checked_add(SignedDuration::from_secs(self.clock_skew_seconds)).unwrap_or(time)
    }

    /// Whether nothing is unread or hidden.
    pub fn is_complete(&self) -> bool {
        self.extent == Extent::Whole && self.gaps.is_empty()
    }

    pub fn has_all_hosts(&self) -> bool {
        self.gap(Missing::Hosts).is_none() && self.nova().is_none_or(|nova| nova.sees_hosts)
    }

    pub fn gap(&self, missing: Missing) -> Option<&Text> {
        self.gaps.iter().find(|gap| gap.missing == missing).map(|gap| &gap.text)
    }

    pub fn position(&self, id: &str) -> Option<usize> {
        self.index().machines.get(id).copied()
    }

    pub fn machine(&self, id: &str) -> Option<&Arc<Machine>> {
        self.position(id).map(|position| &self.machines[position])
    }

    /// The machine with this id, or else all with this name.
    pub fn find(&self, word: &str) -> Vec<&Arc<Machine>> {
        match self.machine(word) {
            Some(machine) => vec![machine],
            None => self.machines.iter().filter(|machine| machine.answers_to(word)).collect(),
        }
    }

    /// What `find` gives for each word, in one pass over the machines.
    pub fn find_each(&self, words: &[Text]) -> Vec<Vec<&Arc<Machine>>> {
        let by_short_name = words.iter().enumerate().into_group_map_by(|(_, word)| before_dot(word));
        let mut named = vec![Vec::new(); words.len()];
        for machine in &self.machines {
            let similar = by_short_name.get(before_dot(&machine.name)).into_iter().flatten();
            similar.filter(|(_, word)| machine.answers_to(word)).for_each(|&(at, _)| named[at].push(machine));
        }
        words.iter().zip(named).map(|(word, named)| self.machine(word).map_or(named, |it| vec![it])).collect()
    }

    pub fn host(&self, name: &str) -> Option<&Host> {
        self.position_of_host(name).map(|position| &self.hosts[position])
    }

    pub fn position_of_host(&self, name: &str) -> Option<usize> {
        self.index().hosts.get(name).copied()
    }

    pub fn host_position(&self, machine: &Machine) -> Option<usize> {
        self.index().host_of(machine)
    }

    pub fn host_of(&self, machine: &Machine) -> Option<&Host> {
        self.host_position(machine).map(|position| &self.hosts[position])
    }

    /// The positions of the machines on the host at `position`.
    pub fn guests(&self, position: usize) -> &[usize] {
        &self.index().guests[position]
    }

    /// Nova's count of I/O operations on the host at `position`.
    pub fn busy_servers(&self, position: usize) -> usize {
        self.index().busy[position]
    }

    /// The MAAS machine that a VM host runs on.
    pub fn machine_under(&self, host: &Host) -> Option<&Arc<Machine>> {
        self.machine(host.vm_host()?.machine.as_ref()?)
    }

    /// The interfaces of the machine or controller that a VM host runs on.
    pub fn interfaces_under(&self, host: &Host) -> Option<&[Interface]> {
        let on_machine = self.machine_under(host).and_then(|under| Some(&under.maas()?.interfaces));
        on_machine.or_else(|| self.maas()?.controllers.get(host.vm_host()?.machine.as_ref()?)).map(Vec::as_slice)
    }

    /// The VM host record that a MAAS machine carries.
    pub fn host_on(&self, machine: &Machine) -> Option<&Host> {
        self.index().hosts_by_machine.get(&machine.id).map(|&position| &self.hosts[position])
    }

    /// The positions of the compute hosts whose service or node has this name, in any case and any domain.
    pub fn compute_hosts_named(&self, name: &str) -> &[usize] {
        self.index().compute_hosts_by_short_name.get(&short_name(name)).map_or(&[], Vec::as_slice)
    }

    /// A VM is where its host is, whatever its label says.
    pub fn place_of<'a>(&'a self, machine: &'a Machine) -> Place<'a> {
        match (self.host_of(machine), machine.server()) {
            (Some(host), _) => host.place(),
            // With no host, Nova reports the zone that was asked for.
            (None, Some(server)) if server.host_key.is_none() => Place { zone: None, pools: &[] },
            (None, _) => Place { zone: machine.zone.as_ref(), pools: machine.pool.as_slice() },
        }
    }

    /// The user's or project's name.
    pub fn owner_of<'a>(&'a self, machine: &'a Machine) -> Option<&'a Text> {
        let owner = machine.owner.as_ref()?;
        Some(self.nova().map_or(owner, |nova| nova.project_name(owner)))
    }

    fn index(&self) -> &Index {
        self.index.0.get_or_init(|| Index::of(&self.hosts, &self.machines))
    }
}

fn before_dot(name: &str) -> &str {
    name.split_once('.').map_or(name, |(before, _)| before)
}
