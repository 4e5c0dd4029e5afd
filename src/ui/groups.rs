//! The rows of the Owners view.

use itertools::Itertools;

use crate::estate::words::shell;
use crate::estate::{CloudKind, Text};
use crate::intent::{Distribution, Group};
use crate::live::Analysis;

/// Machines that belong together: an application, a control plane, a server group, or all that one owner has.
pub struct MachineGroup {
    pub name: Text,
    pub kind: &'static str,
    /// The filter that lists its machines.
    pub filter: String,
    pub distribution: Distribution,
}

/// The orchestrators' groups and Nova's, each with its kind.
pub fn groups(analysis: &Analysis) -> Vec<(&'static str, Group)> {
    let tracked = analysis.claims.groups().iter().map(|group| {
        let tracker = group.members.iter().find_map(|member| analysis.claims.get(member));
        (tracker.map_or("group", |claim| claim.orchestrator()), group.clone())
    });
    let server_groups = analysis.estate.nova().into_iter().flat_map(|nova| &nova.groups).map(|group| {
        (group.policy.name(), Group { name: group.name.clone(), members: group.members.clone(), control_plane: false })
    });
    tracked.chain(server_groups).filter(|(_, group)| !group.members.is_empty()).collect()
}

/// The rows for these groups, then one for each owner.
pub fn with_owners(analysis: &Analysis, groups: Vec<(&'static str, Group)>) -> Vec<MachineGroup> {
    let estate = &analysis.estate;
    let summary = |kind, key: &str, group: Group| MachineGroup {
        filter: shell([format!("{key}={}", group.name)]),
        distribution: Distribution::of(&group, estate),
        name: group.name,
        kind,
    };
    let owned = estate.machines.iter().filter_map(|machine| Some((estate.owner_of(machine)?, machine.id.clone())));
    let noun = match estate.kind() {
        CloudKind::Maas => "user",
        CloudKind::OpenStack => "project",
    };
    let owners = owned.into_group_map().into_iter().sorted_by_key(|(name, _)| *name);
    let owners = owners
        .map(|(name, members)| summary(noun, "owner", Group { name: name.clone(), members, control_plane: false }));
    let groups = groups.into_iter().map(|(kind, group)| summary(kind, "group", group));
    // Groups of one machine come last, because their spread says nothing.
    groups.sorted_by_key(|group| group.distribution.total <= 1).chain(owners).collect()
}
