//! The rows of the Owners view.

use std::cmp::Reverse;

use itertools::Itertools;

use crate::estate::words::shell;
use crate::estate::{CloudKind, Estate, Machine, Policy, QuotaLimits, Text};
use crate::intent::{Distribution, Group};
use crate::live::Analysis;

/// Machines that belong together: an application, a control plane, a server group, or all that one owner has.
pub struct MachineGroup {
    /// No other group has this name.
    pub name: Text,
    pub kind: &'static str,
    /// The filter that lists its machines.
    pub filter: String,
    pub distribution: Distribution,
    pub machines: Amount,
    pub cores: Amount,
    pub memory_mib: Amount,
    /// `None` unless it is a project or a MAAS user.
    pub owner: Option<OwnerQuota>,
    /// `None` unless it is a server group.
    pub policy: Option<Policy>,
}

#[derive(Clone, Copy)]
pub struct Amount {
    pub used: u64,
    /// `None` if there is no quota on it, or if that is not known.
    pub limit: Option<u64>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum OwnerQuota {
    Read,
    Unread,
    /// MAAS has no quotas.
    NotInCloud,
}

/// An orchestrator's group, or one of Nova's.
pub struct NamedGroup {
    pub kind: &'static str,
    pub group: Group,
    pub policy: Option<Policy>,
    /// Its name, with what tells it from other groups of that name.
    pub unique_name: Text,
}

impl Amount {
    pub fn share(self) -> Option<f64> {
        self.limit.map(|limit| if limit == 0 { 1.0 } else { self.used as f64 / limit as f64 })
    }
}

pub fn groups(analysis: &Analysis) -> Vec<NamedGroup> {
    let tracked = analysis.claims.groups().iter().map(|group| {
        let tracker = group.members.iter().find_map(|member| analysis.claims.get(member));
        (tracker.map_or("group", |claim| claim.orchestrator()), group.clone(), None)
    });
    let server_groups = analysis.estate.nova().into_iter().flat_map(|nova| &nova.groups).map(|group| {
        (
            group.policy.name(),
            Group { name: group.name.clone(), members: group.members.clone(), control_plane: false },
            Some(group.policy),
        )
    });
    let named =
        |(kind, group, policy): (_, Group, _)| NamedGroup { kind, policy, unique_name: group.name.clone(), group };
    let mut groups =
        tracked.chain(server_groups).filter(|(_, group, _)| !group.members.is_empty()).map(named).collect_vec();
    // A filter ignores upper and lower case.
    let by_name = (0..groups.len()).into_group_map_by(|&at| groups[at].group.name.to_lowercase());
    for namesakes in by_name.into_values().filter(|namesakes| namesakes.len() > 1) {
        let differences = namesakes.iter().map(|&at| differences(&groups[at], &analysis.estate)).collect_vec();
        let telling = (0..DIFFERENCES).find(|&which| differences.iter().map(|all| &all[which]).all_unique());
        for (number, (&at, all)) in (1..).zip(namesakes.iter().zip(&differences)) {
            let difference = telling.map_or_else(|| number.to_string(), |which| all[which].clone());
            groups[at].unique_name = format!("{} ({difference})", groups[at].group.name).into();
        }
    }
    groups
}

const DIFFERENCES: usize = 3;

/// What may tell a group from another of the same name, the most helpful first.
fn differences(named: &NamedGroup, estate: &Estate) -> [String; DIFFERENCES] {
    let members = named.group.members.iter().filter_map(|id| estate.machine(id));
    let first = members.min_by_key(|machine| &machine.name);
    [
        first.and_then(|machine| estate.owner_of(machine)).map_or("no owner".into(), ToString::to_string),
        named.kind.into(),
        first.map_or("no machine".into(), |machine| format!("with {}", machine.name)),
    ]
}

/// A row for each owner, then one for each of these groups.
pub fn with_owners(estate: &Estate, groups: Vec<NamedGroup>) -> Vec<MachineGroup> {
    let row = |NamedGroup { kind, group, policy, unique_name }| {
        let filter = shell([format!("group={unique_name}")]);
        MachineGroup { name: unique_name, filter, policy, ..MachineGroup::of(&group, kind, estate, None) }
    };
    // Groups of one machine come last, because their spread says nothing.
    let groups = groups.into_iter().map(row).sorted_by_key(|group| group.distribution.total <= 1);
    owners(estate).into_iter().chain(groups).collect()
}

/// Those that use most cores come first.
fn owners(estate: &Estate) -> Vec<MachineGroup> {
    let owned = estate.machines.iter().filter_map(|machine| Some((machine.owner.as_ref()?, machine.id.clone())));
    let owned = owned.into_group_map();
    let name_of = |id| estate.nova().map_or(id, |nova| nova.project_name(id));
    // Projects of two domains can have one name.
    let namesakes = owned.keys().counts_by(|id| name_of(*id).to_lowercase());
    let row = |(id, members)| {
        let (name, quota) = (name_of(id), estate.nova().and_then(|nova| nova.quotas.get(id)?.limits));
        let (kind, owner) = match (estate.kind(), quota) {
            (CloudKind::Maas, _) => ("user", OwnerQuota::NotInCloud),
            (CloudKind::OpenStack, Some(_)) => ("project", OwnerQuota::Read),
            (CloudKind::OpenStack, None) => ("project", OwnerQuota::Unread),
        };
        let (name, key) = match namesakes[&name.to_lowercase()] > 1 && name != id {
            true => (format!("{name} ({:.8})", id.as_str()).into(), id),
            false => (name.clone(), name),
        };
        let group = Group { name, members, control_plane: false };
        let filter = shell([format!("owner={key}")]);
        MachineGroup { filter, owner: Some(owner), ..MachineGroup::of(&group, kind, estate, quota) }
    };
    owned.into_iter().map(row).sorted_by_key(|owner| (Reverse(owner.cores.used), owner.name.clone())).collect()
}

impl MachineGroup {
    fn of(group: &Group, kind: &'static str, estate: &Estate, limits: Option<QuotaLimits>) -> MachineGroup {
        let members = || group.members.iter().filter_map(|id| estate.machine(id));
        let limits = limits.unwrap_or_default();
        let sum = |size: fn(&Machine) -> u64| members().map(|machine| size(machine)).fold(0, u64::saturating_add);
        MachineGroup {
            name: group.name.clone(),
            kind,
            filter: String::new(),
            distribution: Distribution::of(group, estate),
            machines: Amount { used: sum(|_| 1), limit: limits.servers },
            cores: Amount { used: sum(|machine| machine.cores), limit: limits.cores },
            memory_mib: Amount { used: sum(|machine| machine.memory_mib), limit: limits.ram_mib },
            owner: None,
            policy: None,
        }
    }
}
