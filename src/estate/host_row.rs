//! What a list of hosts shows about each.

use serde::{Deserialize, Serialize};

use super::{Estate, Host, HostDetail, HostState, Load, ServiceStatus, Text};

#[derive(Clone, Debug)]
pub struct HostRow {
    /// In the estate's hosts.
    pub position: usize,
    pub id: Text,
    pub name: Text,
    pub health: HostHealth,
    pub zone: Text,
    pub pools: Vec<Text>,
    /// Its own figures, even if it is out of service.
    pub load: Load,
    pub vms: usize,
    pub hypervisor: HypervisorVersion,
    /// The MAAS machine that a VM host runs on. The two are one host.
    pub machine: Option<HostMachine>,
}

/// The worst first.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum HostStatus {
    Down,
    Disabled,
    Up,
}

/// Why a host takes no new VMs. A host can be down and disabled at once.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HostHealth {
    pub down: Option<DownCause>,
    pub is_disabled: bool,
    pub disabled_reason: Option<Text>,
    /// By Blazar. Such a host is up.
    pub is_reserved: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DownCause {
    /// Nova has not heard from its compute service.
    ServiceDown,
    ForcedDown,
    /// MAAS says so of the machine that it runs on.
    PoweredOff,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct HypervisorVersion {
    /// Such as `QEMU` or `lxd`.
    #[serde(rename = "type")]
    pub kind: Text,
    /// Such as `[8, 2, 2]`. Empty if it is not known.
    pub version: Vec<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct HostMachine {
    pub id: Text,
    pub name: Text,
    pub status: Text,
}

impl HostRow {
    pub fn of(estate: &Estate, position: usize) -> HostRow {
        let host = &estate.hosts[position];
        let machine = estate.machine_under(host);
        HostRow {
            position,
            id: host.id.clone(),
            name: host.name.clone(),
            health: HostHealth::of(host),
            zone: host.zone.clone(),
            pools: host.pools.clone(),
            load: Load::of(host),
            vms: estate.guests(position).len(),
            hypervisor: HypervisorVersion::of(host),
            machine: machine.map(|it| HostMachine {
                id: it.id.clone(),
                name: it.name.clone(),
                status: it.status.clone(),
            }),
        }
    }

    /// In the estate's order.
    pub fn all(estate: &Estate) -> impl Iterator<Item = HostRow> {
        (0..estate.hosts.len()).map(|position| HostRow::of(estate, position))
    }

    /// The hosts with this name or id. The name of a compute service or of a VM host's machine will do too.
    pub fn find<'a>(estate: &'a Estate, word: &'a str) -> impl Iterator<Item = HostRow> {
        let has_other_name = move |host: &Host| match &host.detail {
            HostDetail::Maas(_) => estate.machine_under(host).is_some_and(|machine| machine.answers_to(word)),
            HostDetail::Nova(compute) => compute.service == word || compute.node == word,
        };
        let is_named = move |(_, host): &(usize, &Host)| host.name == word || host.id == word || has_other_name(host);
        estate.hosts.iter().enumerate().filter(is_named).map(|(position, _)| HostRow::of(estate, position))
    }

    pub fn status(&self) -> HostStatus {
        self.health.status()
    }
}

impl HostHealth {
    pub fn of(host: &Host) -> HostHealth {
        let healthy = HostHealth::default();
        match (&host.state, &host.detail) {
            (HostState::Up, _) => healthy,
            (HostState::Reserved, _) => HostHealth { is_reserved: true, ..healthy },
            (HostState::Disabled(reason), _) => {
                HostHealth { is_disabled: true, disabled_reason: reason.clone(), ..healthy }
            }
            (HostState::Down, HostDetail::Maas(_)) => HostHealth { down: Some(DownCause::PoweredOff), ..healthy },
            (HostState::Down, HostDetail::Nova(compute)) => {
                let ServiceStatus { is_disabled, disabled_reason, is_forced_down } =
                    compute.service_status.clone().unwrap_or_default();
                let cause = if is_forced_down { DownCause::ForcedDown } else { DownCause::ServiceDown };
                HostHealth { down: Some(cause), is_disabled, disabled_reason, ..healthy }
            }
        }
    }

    pub fn status(&self) -> HostStatus {
        match (self.down, self.is_disabled) {
            (Some(_), _) => HostStatus::Down,
            (None, true) => HostStatus::Disabled,
            (None, false) => HostStatus::Up,
        }
    }
}

impl HypervisorVersion {
    fn of(host: &Host) -> HypervisorVersion {
        match &host.detail {
            HostDetail::Maas(record) => {
                let parts = record.version.iter().flat_map(|version| version.split(|c: char| !c.is_ascii_digit()));
                HypervisorVersion {
                    kind: record.kind.clone(),
                    version: parts.map_while(|part| part.parse().ok()).collect(),
                }
            }
            HostDetail::Nova(compute) => {
                let version = match compute.hypervisor_version {
                    0 => Vec::new(),
                    // Some drivers give a plain number, as Ironic does.
                    plain @ 1..1000 => vec![plain],
                    packed => vec![packed / 1_000_000, packed / 1000 % 1000, packed % 1000],
                };
                HypervisorVersion { kind: compute.hypervisor_type.clone(), version }
            }
        }
    }
}
