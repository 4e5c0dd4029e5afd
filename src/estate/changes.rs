//! What happened between two estates of one source.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use super::{Cloud, Estate, Extent, Maas, Machine, Missing, Phase, Text};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Change {
    pub change: ChangeKind,
    pub id: Option<Text>,
    pub name: Option<Text>,
    pub detail: Text,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ChangeKind {
    Synced,
    Appeared,
    Status,
    Failed,
    Moved,
    Relabelled,
    Gone,
    Host,
    FindingOpened,
    FindingClosed,
    Warning,
    SourceDown,
    SourceUp,
    Write,
}

impl ChangeKind {
    pub fn word(self) -> &'static str {
        match self {
            ChangeKind::Synced => "synced",
            ChangeKind::Appeared => "appeared",
            ChangeKind::Status => "status",
            ChangeKind::Failed => "failed",
            ChangeKind::Moved => "moved",
            ChangeKind::Relabelled => "relabelled",
            ChangeKind::Gone => "gone",
            ChangeKind::Host => "host",
            ChangeKind::FindingOpened => "finding",
            ChangeKind::FindingClosed => "fixed",
            ChangeKind::Warning => "warning",
            ChangeKind::SourceDown => "unreachable",
            ChangeKind::SourceUp => "reachable",
            ChangeKind::Write => "write",
        }
    }
}

impl Change {
    pub fn of(change: ChangeKind, id: &Text, name: &Text, detail: impl Into<Text>) -> Change {
        Change { change, id: Some(id.clone()), name: Some(name.clone()), detail: detail.into() }
    }

    pub fn of_source(change: ChangeKind, detail: impl Into<Text>) -> Change {
        Change { change, id: None, name: None, detail: detail.into() }
    }
}

pub fn changes(old: &Estate, new: &Estate) -> Vec<Change> {
    let zones = renames(old, new, |maas| &maas.zone_names);
    let pools = renames(old, new, |maas| &maas.pool_names);
    let mut found = Vec::new();
    for (noun, renames) in [("zone", &zones), ("pool", &pools)] {
        let details = renames.iter().map(|(from, to)| format!("{noun} {from} is now named {to}"));
        found.extend(details.map(|detail| Change::of_source(ChangeKind::Warning, detail)));
    }
    let is_same = |before: &Option<Text>, now: &Option<Text>, renames: &BTreeMap<&Text, &Text>| {
        before.as_ref().map(|name| renames.get(name).copied().unwrap_or(name)) == now.as_ref()
    };
    for machine in &new.machines {
        let mut note = |kind, detail: String| found.push(Change::of(kind, &machine.id, &machine.name, detail));
        match old.machine(&machine.id) {
            None => note(ChangeKind::Appeared, format!("{}, {}", machine.status, whereabouts(new, machine))),
            Some(before) if Arc::ptr_eq(before, machine) => {}
            Some(before) => {
                if before.status != machine.status {
                    let failed = machine.phase == Phase::Failed;
                    let fault = machine.fault.as_ref().filter(|_| failed).map(|fault| format!(": {fault}"));
                    let detail = format!("{} → {}{}", before.status, machine.status, fault.unwrap_or_default());
                    note(if failed { ChangeKind::Failed } else { ChangeKind::Status }, detail);
                }
                if before.host != machine.host {
                    note(ChangeKind::Moved, format!("{} → {}", whereabouts(old, before), whereabouts(new, machine)));
                } else if machine.maas().is_some()
                    && !(is_same(&before.zone, &machine.zone, &zones) && is_same(&before.pool, &machine.pool, &pools))
                {
                    note(ChangeKind::Relabelled, format!("{} → {}", label(before), label(machine)));
                }
            }
        }
    }
    for machine in old.machines.iter().filter(|machine| new.position(&machine.id).is_none()) {
        let detail = format!("was {}, {}", machine.status, whereabouts(old, machine));
        let (kind, detail) = match would_show(new, machine) {
            true => (ChangeKind::Gone, detail),
            false => {
                (ChangeKind::Warning, format!("no longer listed, and may be hidden, unreadable or deleted; {detail}"))
            }
        };
        found.push(Change::of(kind, &machine.id, &machine.name, detail));
    }
    for host in &new.hosts {
        if old.host(&host.name).is_some_and(|before| before.state != host.state) {
            let state = host.state.obstacle().unwrap_or("up".into());
            found.push(Change::of(ChangeKind::Host, &host.id, &host.name, format!("now {state}")));
        }
    }
    found
}

/// The new names of MAAS's zones or pools, by their old names.
fn renames<'a>(
    old: &'a Estate,
    new: &'a Estate,
    names: fn(&Maas) -> &BTreeMap<Text, Text>,
) -> BTreeMap<&'a Text, &'a Text> {
    let Some((old, new)) = old.maas().map(names).zip(new.maas().map(names)) else { return BTreeMap::new() };
    old.iter().filter_map(|(id, name)| Some((name, new.get(id).filter(|now| *now != name)?))).collect()
}

/// Whether the estate would have this machine if it still existed.
fn would_show(estate: &Estate, machine: &Machine) -> bool {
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

/// The zone and pool that the cloud reports for a machine.
pub fn label(machine: &Machine) -> super::Place<'_> {
    super::Place { zone: machine.zone.as_ref(), pools: machine.pool.as_slice() }
}

/// `on HOST in ZONE / POOL`.
pub fn whereabouts(estate: &Estate, machine: &Machine) -> String {
    match (&machine.host, estate.place_of(machine)) {
        (Some(host), place) => format!("on {host} in {place}"),
        (None, place) if place.zone.is_some() => format!("in {place}"),
        (None, place) => place.to_string(),
    }
}
