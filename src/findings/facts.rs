//! What each rule saw, as values. `check --json` prints these as `facts`.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::estate::{Estate, HostHealth, HostState, Machine, Place, Policy, Text};
use crate::intent::{Across, Doubt, Orchestrator, Tracker};
use crate::placement::Refusal;

/// Each member of a group gets a finding that names the others. The limit keeps that linear in the group's size.
pub const MOST_NAMED: usize = 4;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Facts {
    Request {
        asked_by: AskedBy,
        wanted: Wanted,
        actual: Location,
        doubt: Option<PlaceDoubt>,
    },
    Spread {
        policy_rule: Text,
        wanted: EvenShare,
        actual: Members,
    },
    Pin {
        wanted: Wanted,
        actual: Location,
    },
    ServerGroup {
        group: Text,
        wanted: Policy,
        actual: Vec<Members>,
        hosts: usize,
        moved: Vec<Moved>,
    },
    /// `wanted` is the flavor's extra specs.
    Flavor {
        flavor: Text,
        wanted: BTreeMap<Text, Text>,
        actual: Location,
        refusal: Refusal,
    },
    Tenant {
        wanted: Project,
        actual: Location,
        refusal: Refusal,
        is_enforced: bool,
    },
    /// `wanted` is the place of the VM's host record, and `actual` is the VM's own zone and pool.
    Label {
        axis: Axis,
        wanted: Wanted,
        actual: Location,
        doubt: Option<LabelDoubt>,
    },
    /// `wanted` is the place of the host's machine, and `actual` is that of its VM host record.
    HostRecord {
        wanted: Wanted,
        actual: Location,
    },
    /// `wanted` is the zone that it was in.
    ZoneChanged {
        wanted: Wanted,
        actual: Location,
    },
    NotInExport {
        tracker: Tracker,
        file: Text,
        doubt: Option<Doubt>,
    },
    Failed {
        status: Text,
        fault: Option<Text>,
    },
    Stuck {
        status: Text,
        task: Option<Text>,
        since: Option<Timestamp>,
    },
    /// About the host itself.
    Host {
        zone: Text,
        #[serde(flatten)]
        health: HostHealth,
        vms: usize,
    },
    HostOut {
        host: Text,
        state: HostState,
    },
    Gone {
        tracker: Tracker,
        file: Text,
    },
    NotDeployed {
        tracker: Tracker,
        status: Text,
    },
    /// `outdated` still has the machine's id, and `tracker` has the machine.
    TwoTrackers {
        file: Text,
        outdated: Tracker,
        tracker: Tracker,
    },
    Deposed {
        tracker: Tracker,
    },
    Together {
        group: Text,
        members: usize,
        across: Across,
        place: Text,
    },
    /// `wanted` is where its peers are.
    OddPool {
        group: Text,
        peers: usize,
        wanted: Wanted,
        actual: Location,
    },
    SameName {
        servers: usize,
        tracked: Option<Text>,
    },
    LeftOverVm {
        host: Text,
    },
    Allocation {
        host: Text,
        resources: BTreeMap<Text, u64>,
    },
    /// `host` and its `providers` hold the resources, and the server is on `actual_host`.
    OldAllocation {
        host: Text,
        providers: Vec<Text>,
        resources: BTreeMap<Text, u64>,
        actual_host: Option<Text>,
    },
    NoAllocation {
        host: Text,
        other_providers: Vec<Text>,
    },
    SoftDeleted {
        host: Text,
        resources: BTreeMap<Text, u64>,
    },
    UnmappedHost {
        host: Text,
        is_enabled: bool,
    },
    /// `provider` and `node` are UUIDs, which should be equal.
    StaleProvider {
        host: Text,
        provider: Text,
        node: Text,
    },
    NoKnownOwner {
        owner: Option<Text>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum AskedBy {
    Orchestrator(Orchestrator),
    PolicyRule(Text),
}

/// Any one of the zones, and any one of the pools. An empty list asks for nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Wanted {
    pub zones: Vec<Text>,
    pub pools: Vec<Text>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Location {
    pub zone: Option<Text>,
    pub pools: Vec<Text>,
    pub host: Option<Text>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Axis {
    Zone,
    Pool,
}

/// Why a machine that is not where it was asked to be may still be right.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum PlaceDoubt {
    MatchedByName,
    MaybeReused,
    DeploymentChanged,
    /// Juju does not apply `zones=` to a machine that was asked for by name.
    PlacedByName,
    NoSuchPlace {
        axis: Axis,
        name: Text,
    },
    HostMachineIsThere {
        axis: Axis,
        name: Text,
    },
    HostRecordUnset {
        axis: Axis,
        name: Text,
    },
}

/// Why the host's record may be what is wrong, and not the VM's label.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum LabelDoubt {
    HostMachineAgrees,
    HostRecordUnset,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct EvenShare {
    pub across: Across,
    pub machines: usize,
    pub places: usize,
    pub most_in_one: usize,
}

/// The machines in one zone or on one host.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Members {
    pub place: Text,
    pub count: usize,
    /// The first few.
    pub names: Vec<Text>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Moved {
    pub name: Text,
    pub from: Text,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Project {
    pub project: Text,
}

impl Wanted {
    pub fn on(axis: Axis, names: &[Text]) -> Wanted {
        match axis {
            Axis::Zone => Wanted { zones: names.to_vec(), pools: Vec::new() },
            Axis::Pool => Wanted { zones: Vec::new(), pools: names.to_vec() },
        }
    }

    pub fn zone(name: &Text) -> Wanted {
        Wanted::on(Axis::Zone, std::slice::from_ref(name))
    }

    pub fn allows(&self, place: Place) -> bool {
        let has = |wanted: &[Text], own: &[Text]| wanted.is_empty() || own.iter().any(|name| wanted.contains(name));
        has(&self.zones, Axis::Zone.of(place)) && has(&self.pools, place.pools)
    }
}

impl Location {
    pub fn new(place: Place, host: Option<&Text>) -> Location {
        Location { zone: place.zone.cloned(), pools: place.pools.to_vec(), host: host.cloned() }
    }

    pub fn of(estate: &Estate, machine: &Machine) -> Location {
        Location::new(estate.place_of(machine), machine.host.as_ref())
    }

    pub fn place(&self) -> Place<'_> {
        Place { zone: self.zone.as_ref(), pools: &self.pools }
    }
}

impl Axis {
    pub fn of<'a>(self, place: Place<'a>) -> &'a [Text] {
        match self {
            Axis::Zone => place.zone.map_or(&[], std::slice::from_ref),
            Axis::Pool => place.pools,
        }
    }

    pub(super) fn exists(self, estate: &Estate, name: &Text) -> bool {
        match self {
            Axis::Zone => estate.zones.contains(name),
            Axis::Pool => estate.pools.contains(name),
        }
    }
}

impl Members {
    pub(super) fn of(place: &Text, machines: &[&Machine]) -> Members {
        let names = machines.iter().take(MOST_NAMED).map(|machine| machine.name.clone()).collect();
        Members { place: place.clone(), count: machines.len(), names }
    }
}
