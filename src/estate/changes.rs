//! What happened between two estates of one source.

use std::sync::Arc;

use serde::Serialize;

use super::{Estate, Machine, Phase, Text};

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
    let mut found = Vec::new();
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
                } else if machine.maas().is_some() && label(before) != label(machine) {
                    note(ChangeKind::Relabelled, format!("{} → {}", label(before), label(machine)));
                }
            }
        }
    }
    for machine in old.machines.iter().filter(|machine| new.position(&machine.id).is_none()) {
        let detail = format!("was {}, {}", machine.status, whereabouts(old, machine));
        found.push(Change::of(ChangeKind::Gone, &machine.id, &machine.name, detail));
    }
    for host in &new.hosts {
        if old.host(&host.name).is_some_and(|before| before.state != host.state) {
            let state = host.state.obstacle().unwrap_or("up".into());
            found.push(Change::of(ChangeKind::Host, &host.id, &host.name, format!("now {state}")));
        }
    }
    found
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
