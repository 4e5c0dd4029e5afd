//! A VM host or compute host, and its capacity.

use serde::{Deserialize, Serialize};

use super::words::size;
use super::{ComputeHost, Inventory, Place, Text, VmHost};

pub const VCPU: &str = "VCPU";
pub const PCPU: &str = "PCPU";
pub const MEMORY: &str = "MEMORY_MB";
pub const DISK: &str = "DISK_GB";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Host {
    /// The VM host record's id, or the root provider's UUID.
    pub id: Text,
    pub name: Text,
    pub zone: Text,
    /// One for MAAS; any number for OpenStack.
    pub pools: Vec<Text>,
    pub state: HostState,
    #[serde(rename = "stocks")]
    pub inventories: Vec<Inventory>,
    pub detail: HostDetail,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum HostDetail {
    Maas(VmHost),
    Nova(ComputeHost),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum HostState {
    Up,
    Down,
    Disabled(Option<Text>),
    /// In Blazar's free pool or in a reservation.
    Reserved,
}

impl Host {
    pub fn place(&self) -> Place<'_> {
        Place { zone: Some(&self.zone), pools: &self.pools }
    }

    pub fn vm_host(&self) -> Option<&VmHost> {
        match &self.detail {
            HostDetail::Maas(host) => Some(host),
            HostDetail::Nova(_) => None,
        }
    }

    pub fn compute(&self) -> Option<&ComputeHost> {
        match &self.detail {
            HostDetail::Maas(_) => None,
            HostDetail::Nova(host) => Some(host),
        }
    }

    /// The name that Nova's servers, migrations and services have for it.
    pub fn service(&self) -> &Text {
        self.compute().map_or(&self.name, |compute| &compute.service)
    }

    /// True also for a disabled host that is down.
    pub fn is_disabled(&self) -> bool {
        matches!(self.state, HostState::Disabled(_))
            || self
                .compute()
                .and_then(|compute| compute.service_status.as_ref())
                .is_some_and(|status| status.is_disabled)
    }

    pub fn inventories_of<'a>(&'a self, class: &'a str) -> impl Iterator<Item = &'a Inventory> {
        self.inventories.iter().filter(move |inventory| inventory.class == class)
    }
}

impl HostState {
    /// Why the host takes no ordinary VM, if it does not.
    pub fn obstacle(&self) -> Option<String> {
        match self {
            HostState::Up => None,
            HostState::Down => Some("down".into()),
            HostState::Disabled(None) => Some("disabled".into()),
            HostState::Disabled(Some(reason)) => Some(format!("disabled ({reason})")),
            HostState::Reserved => Some("reserved by Blazar".into()),
        }
    }
}

/// A short name for a resource class.
pub fn class_label(class: &str) -> String {
    match class {
        VCPU => "cpu".into(),
        MEMORY => "ram".into(),
        DISK => "disk".into(),
        other => other.trim_start_matches("CUSTOM_").to_lowercase(),
    }
}

/// An amount of a resource class, in its unit: `8`, `16G`.
pub fn figure(class: &str, amount: u64) -> String {
    match class {
        MEMORY => size(amount),
        DISK => size(amount.saturating_mul(1024)),
        _ => amount.to_string(),
    }
}

/// An amount with its noun: `8 cores`, `16G RAM`, `1 VGPU`.
pub fn quantity(class: &str, amount: u64) -> String {
    match class {
        VCPU => super::words::counted(amount, "core"),
        MEMORY => format!("{} RAM", figure(class, amount)),
        DISK => format!("{} disk", figure(class, amount)),
        other => format!("{amount} {other}"),
    }
}
