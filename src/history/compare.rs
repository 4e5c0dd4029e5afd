//! What happened between two baselines of one source.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::baseline::{Baseline, CloudBaseline, FindingBaseline, MachineBaseline, Reviewed};
use super::change::{Change, ChangeDetail};
use crate::estate::{Cloud, Estate, Extent, Missing, Text};
use crate::findings::{Axis, Location};

pub fn changes(old: Reviewed, new: Reviewed) -> Vec<Change> {
    Baseline::apart_from(new, old).changes_since(&Baseline::apart_from(old, new), new.0)
}

impl Baseline {
    /// `estate` is the one that this baseline was made of.
    pub fn changes_since(&self, old: &Baseline, estate: &Estate) -> Vec<Change> {
        let renames = Renames::between(&old.cloud, &self.cloud);
        let mut found = renames.changes();
        found.extend(of_machines(&old.machines, &self.machines, &renames, estate));
        found.extend(of_hosts(&old.cloud, &self.cloud, &renames, estate));
        let closed = only_in(&old.findings, &self.findings);
        found
            .extend(closed.map(|it| Change::of(&it.id, &it.name, ChangeDetail::FindingClosed { finding: it.finding })));
        let opened = only_in(&self.findings, &old.findings);
        found
            .extend(opened.map(|it| Change::of(&it.id, &it.name, ChangeDetail::FindingOpened { finding: it.finding })));
        let count = (old.findings_left_out + self.findings_left_out) as u64;
        found.extend((count > 0).then(|| Change::of_source(ChangeDetail::Lost { count })));
        let warnings = self.cloud.warnings.iter().filter(|warning| !old.cloud.warnings.contains(warning));
        found.extend(warnings.map(|warning| Change::of_source(ChangeDetail::Rollout { warning: warning.clone() })));
        found
    }
}

fn of_machines(old: &[MachineBaseline], new: &[MachineBaseline], renames: &Renames, estate: &Estate) -> Vec<Change> {
    let by_id: HashMap<_, _> = old.iter().map(|machine| (&machine.id, machine)).collect();
    let mut found = Vec::new();
    for now in new {
        let mut note = |detail| found.push(Change::of(&now.id, &now.name, detail));
        let Some(before) = by_id.get(&now.id) else {
            note(ChangeDetail::Appeared { status: now.status.clone(), at: now.at.clone() });
            continue;
        };
        let (from, to) = (before.status.clone(), now.status.clone());
        if from != to && now.has_failed {
            note(ChangeDetail::Failed { from, to, fault: estate.machine(&now.id).and_then(|it| it.fault.clone()) });
        } else if from != to {
            note(ChangeDetail::Status { from, to });
        }
        if before.at.host != now.at.host {
            note(ChangeDetail::Moved { from: before.at.clone(), to: now.at.clone() });
        } else if let (Some(from), Some(to)) = (&before.label, &now.label)
            && !renames.is_same_place(from, to)
        {
            note(ChangeDetail::Relabelled { from: from.clone(), to: to.clone() });
        }
    }
    for machine in old.iter().filter(|machine| estate.position(&machine.id).is_none()) {
        let (status, at) = (machine.status.clone(), machine.at.clone());
        let detail = match would_show(estate, machine) {
            true => ChangeDetail::Gone { status, at },
            false => ChangeDetail::Unlisted { status, at },
        };
        found.push(Change::of(&machine.id, &machine.name, detail));
    }
    found
}

/// Whether the estate would have this machine if it still existed.
fn would_show(estate: &Estate, machine: &MachineBaseline) -> bool {
    let account = &estate.account;
    let has_rights = account.admin
        || estate.gap(Missing::Rights).is_none()
        || match &estate.cloud {
            // Another user can take a machine that has no owner, and then it is hidden.
            Cloud::Maas(_) => machine.owner.as_ref() == Some(&account.user),
            Cloud::Nova(_) => machine.owner == account.project,
        };
    has_rights && estate.extent == Extent::Whole && estate.gap(Missing::Machines).is_none()
}

fn of_hosts(old: &CloudBaseline, new: &CloudBaseline, renames: &Renames, estate: &Estate) -> Vec<Change> {
    let by_name: HashMap<_, _> = old.hosts.iter().map(|host| (&host.name, host)).collect();
    let both_have_all = old.has_all_hosts && new.has_all_hosts;
    let mut found = Vec::new();
    for (position, now) in new.hosts.iter().enumerate() {
        let mut note = |detail| found.push(Change::of(&now.id, &now.name, detail));
        let Some(before) = by_name.get(&now.name) else {
            if both_have_all {
                note(ChangeDetail::HostAdded { at: now.at.clone(), health: now.health.clone() });
            }
            continue;
        };
        let (from, health) = (before.health.status(), now.health.clone());
        if before.health.down.is_none() && health.down.is_some() {
            note(ChangeDetail::HostDown { from, health, vms: estate.guests(position).len() });
        } else if before.health != health {
            note(ChangeDetail::HostState { from, to: health.status(), health });
        }
        if both_have_all && !renames.is_same_place(&before.at, &now.at) {
            note(ChangeDetail::HostMoved { from: before.at.clone(), to: now.at.clone() });
        }
    }
    let removed = old.hosts.iter().filter(|host| both_have_all && estate.host(&host.name).is_none());
    found.extend(
        removed.map(|host| Change::of(&host.id, &host.name, ChangeDetail::HostRemoved { at: host.at.clone() })),
    );
    found
}

fn only_in<'a>(one: &'a [FindingBaseline], other: &'a [FindingBaseline]) -> impl Iterator<Item = FindingBaseline> {
    let key = |it: &'a FindingBaseline| (&it.id, it.finding.rule, it.finding.kind);
    let known: HashSet<_> = other.iter().map(key).collect();
    one.iter().filter(move |it| !known.contains(&key(it))).cloned()
}

/// The new names of MAAS's zones and pools, by their old names.
struct Renames<'a> {
    zones: BTreeMap<&'a Text, &'a Text>,
    pools: BTreeMap<&'a Text, &'a Text>,
}

impl<'a> Renames<'a> {
    fn between(old: &'a CloudBaseline, new: &'a CloudBaseline) -> Renames<'a> {
        let renamed = |old: &'a BTreeMap<Text, Text>, new: &'a BTreeMap<Text, Text>| {
            old.iter().filter_map(|(id, name)| Some((name, new.get(id).filter(|now| *now != name)?))).collect()
        };
        Renames { zones: renamed(&old.zone_names, &new.zone_names), pools: renamed(&old.pool_names, &new.pool_names) }
    }

    fn changes(&self) -> Vec<Change> {
        let change = |axis, (from, to): (&&Text, &&Text)| {
            Change::of_source(ChangeDetail::Renamed { axis, from: Text::clone(from), to: Text::clone(to) })
        };
        let zones = self.zones.iter().map(|names| change(Axis::Zone, names));
        zones.chain(self.pools.iter().map(|names| change(Axis::Pool, names))).collect()
    }

    fn is_same_place(&self, before: &Location, now: &Location) -> bool {
        let zone = before.zone.as_ref().map(|name| self.zones.get(name).copied().unwrap_or(name));
        let pools = before.pools.iter().map(|name| self.pools.get(name).copied().unwrap_or(name));
        zone == now.zone.as_ref() && pools.eq(&now.pools)
    }
}
