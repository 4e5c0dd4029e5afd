//! Machines that an export lists and the cloud lacks. An export can span clouds, so that alone does not make one gone.

use std::collections::HashSet;

use super::export::{Entry, Export, Role, Tracker};
use super::removal::Removal;
use super::roster::Roster;
use crate::estate::{Estate, Text};

#[derive(Clone, Debug)]
pub struct Absent {
    pub id: Text,
    pub file: Text,
    pub tracker: Tracker,
    pub removal: Option<Removal>,
}

/// Entries with the same key are in the same cloud.
#[derive(PartialEq, Eq, Hash)]
struct CloudKey<'a> {
    model_or_cluster: Option<Text>,
    provider: Option<&'a Text>,
    region: Option<&'a Text>,
    /// `terraform show -json` does not say which provider alias a resource uses. A module mostly uses one.
    module: Option<&'a str>,
}

impl CloudKey<'_> {
    fn of(entry: &Entry) -> CloudKey<'_> {
        let (provider, region) =
            entry.site.as_ref().map_or((None, None), |it| (it.provider.as_ref(), it.region.as_ref()));
        let module = match &entry.tracker {
            Tracker::Terraform { address, .. } if provider.is_none() => address.rsplitn(3, '.').nth(2),
            _ => None,
        };
        CloudKey { model_or_cluster: entry.tracker.model_or_cluster(), provider, region, module }
    }
}

/// `rosters` are those of this export.
pub fn find(export: &Export, rosters: &[Roster], estate: &Estate) -> Vec<Absent> {
    let entries = export.entries.iter().filter(|entry| entry.may_be_on(estate.kind()));
    let (here, missing): (Vec<_>, Vec<_>) =
        entries.filter_map(|entry| Some((entry, entry.id()?))).partition(|(_, id)| estate.position(id).is_some());
    let in_this_cloud: HashSet<_> = here.iter().map(|(entry, _)| CloudKey::of(entry)).collect();
    let is_ours = |entry: &Entry| {
        let zone = entry.site.as_ref().and_then(|site| site.zone.as_ref());
        in_this_cloud.contains(&CloudKey::of(entry)) && zone.is_none_or(|zone| estate.zones.contains(zone))
    };
    let removal = |entry: &Entry| {
        let name = entry.tracker.model_or_cluster();
        let roster = rosters.iter().find(|roster| Some(&roster.model_or_cluster) == name.as_ref());
        match entry.tracker.role() {
            Some(Role::ControlPlane) if roster?.control_plane(estate).next().is_none() => None,
            // No machine has the id, so deleting the Machine releases nothing.
            Some(_) => Removal::of(entry, None, &[]),
            None => Removal::of_record(entry, roster.and_then(Roster::certain_uuid)),
        }
    };
    let gone = missing.into_iter().filter(|(entry, _)| !entry.is_leaving && is_ours(entry));
    gone.map(|(entry, id)| Absent {
        id: id.clone(),
        file: export.file.clone(),
        tracker: entry.tracker.clone(),
        removal: removal(entry),
    })
    .collect()
}
