//! The machines and hosts in an answer: funnels, rows, picks and alternatives.

use std::fmt::{Display, Formatter, Result};
use std::sync::Arc;

use itertools::Itertools;

use crate::estate::words::{counted, size};
use crate::estate::{VCPU, quantity};
use crate::placement::{Alternative, AlternativeResult, Condition, FunnelKind, HostRow, Pick, RowDetail};
use crate::text::words::{few, with_and_without};

impl FunnelKind {
    pub fn noun(self) -> &'static str {
        match self {
            FunnelKind::ReadyMachines => "Ready machine",
            FunnelKind::VmHosts => "VM host",
            FunnelKind::ComputeHosts => "host",
        }
    }
}

/// Follows a count: `12 in service`.
impl Display for Condition {
    fn fmt(&self, f: &mut Formatter) -> Result {
        f.write_str(match self {
            Condition::Constraint(constraint) => return write!(f, "with {constraint}"),
            Condition::InZoneInPlacement => "in that zone in Placement",
            Condition::NotIsolated => "not isolated",
            Condition::InProjectAggregates => "in the project's aggregates",
            Condition::OpenToProject => "open to the project",
            Condition::AggregateSpecs => "with the flavor's aggregate specs",
            Condition::Capabilities => "with the flavor's capabilities",
            Condition::OpenToFlavor => "open to the flavor",
            Condition::Numa => "with NUMA nodes",
            Condition::ImageTraits => "with the traits for the image",
            Condition::Platform => "with the right architecture and hypervisor",
            Condition::ImageProperties => "open to the image's properties",
            Condition::OpenToImage => "open to the image",
            Condition::AllowedByBlazar => "allowed by Blazar",
            Condition::NotTooBusy => "not too busy",
            Condition::BigEnough => "big enough",
            Condition::InService => "in service",
            Condition::UnderServerLimit => "under the server limit",
            Condition::Room => "with room",
        })
    }
}

impl HostRow {
    /// `east / dev`.
    pub fn place(&self) -> String {
        self.location.place().to_string()
    }
}

impl Display for RowDetail {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match self {
            RowDetail::ReadyMachine { cores, memory_mib } => {
                write!(f, "Ready, {}, {}", quantity(VCPU, *cores), size(*memory_mib))
            }
            RowDetail::UncertainHost { .. } => write!(f, "passes all that can be checked"),
            RowDetail::Host { room, refusal: None } => write!(f, "has room for {room}"),
            RowDetail::Host { room: 0, refusal: Some(refusal) } => refusal.fmt(f),
            RowDetail::Host { room, refusal: Some(refusal) } => write!(f, "has room for {room}, but {refusal}"),
        }
    }
}

impl Display for Alternative {
    fn fmt(&self, f: &mut Formatter) -> Result {
        write!(f, "{}, ", with_and_without(&self.set, &self.remove))?;
        match &self.result {
            AlternativeResult::GetsMachine { machine } => write!(f, "MAAS would allocate {machine}"),
            AlternativeResult::FitsOn { hosts } => write!(f, "it fits on {}", few(hosts.iter())),
            AlternativeResult::Fits => write!(f, "it fits"),
            AlternativeResult::FitsIfHostIsNamed { hosts } => {
                write!(f, "it fits on {}, if you name the host with pod=", few(hosts))
            }
        }
    }
}

/// One line for each group of picks that are alike.
pub fn picks_summary(picks: &[Pick]) -> Vec<String> {
    let key = |pick: &Pick| (pick.machine.is_some(), pick.zone.clone(), pick.pools.clone(), pick.as_asked);
    let groups = picks.iter().into_group_map_by(|pick| key(pick));
    picks.iter().map(key).unique().filter_map(|key| picks_line(groups.get(&key)?)).collect()
}

fn picks_line(picks: &[&Pick]) -> Option<String> {
    let first = picks.first()?;
    let what = match picks.iter().filter_map(|pick| pick.name.as_ref()).unique().collect_vec() {
        names if names.is_empty() => {
            let hosts = picks.iter().map(|pick| &pick.hosts).dedup_by(|a, b| Arc::ptr_eq(a, b));
            format!("{} on {}", counted(picks.len(), "new VM"), few(hosts.flat_map(|hosts| hosts.iter()).unique()))
        }
        names if names.len() == picks.len() => few(names),
        names => format!("{} on {}", picks.len(), few(names)),
    };
    Some(format!("{what}: {}{}", first.location(), if first.as_asked { "" } else { " (misplaced)" }))
}
