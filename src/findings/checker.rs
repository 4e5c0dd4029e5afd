//! What every rule reads, and where it reports.

use std::collections::HashSet;

use jiff::{SignedDuration, Timestamp};

use super::{Finding, Kind, NotRun, Remedy, Rule};
use crate::estate::{Estate, Extent, Host, Machine, Phase, Text};
use crate::intent::{Claim, Claims};

/// Keeps a crowd's findings linear in its size.
const MAX_PEERS: usize = 32;

pub struct Checker<'a> {
    pub estate: &'a Estate,
    pub claims: &'a Claims,
    /// By the cloud's clock.
    pub now: Timestamp,
    pub findings: Vec<Finding>,
    pub not_run: Vec<NotRun>,
    /// The machines that carry VM hosts.
    carriers: HashSet<&'a Text>,
}

impl<'a> Checker<'a> {
    pub fn new(estate: &'a Estate, claims: &'a Claims, now: Timestamp) -> Checker<'a> {
        let now = now.checked_add(SignedDuration::from_secs(estate.clock_skew_seconds)).unwrap_or(now);
        let carriers = estate.hosts.iter().filter_map(|host| host.vm_host()?.machine.as_ref()).collect();
        Checker { estate, claims, now, findings: Vec::new(), not_run: Vec::new(), carriers }
    }

    pub fn machines(&self) -> impl Iterator<Item = &'a Machine> + use<'a> {
        self.estate.machines.iter().map(AsRef::as_ref)
    }

    /// The machines with these ids that are held by someone and at rest in a place.
    pub fn settled(&self, ids: &[Text]) -> Vec<&'a Machine> {
        let machines = ids.iter().filter_map(|id| self.estate.machine(id)).map(AsRef::as_ref);
        machines.filter(|machine| is_held(machine) && is_settled(self.estate, machine)).collect()
    }

    pub fn tracker(&self, machine: &Machine) -> Option<&'a Claim> {
        self.claims.get(&machine.id).filter(|claim| claim.is_tracked())
    }

    pub fn carries_host(&self, machine: &Machine) -> bool {
        self.carriers.contains(&machine.id)
    }

    /// How to be rid of a machine: through its orchestrator if it has one, and not at all where that is unsafe.
    pub fn removal(&self, machine: &Machine) -> Remedy {
        let releasable = machine.maas().is_none_or(|maas| maas.is_releasable());
        match self.claims.get(&machine.id) {
            _ if self.carries_host(machine) => Remedy::None,
            Some(claim) if claim.is_tracked() => Remedy::Orchestrator,
            Some(claim) if claim.is_controller() => Remedy::None,
            _ if releasable => Remedy::Release,
            _ => Remedy::None,
        }
    }

    /// How to get a machine into another zone or pool. Nova can move a server; MAAS cannot move anything.
    pub fn relocation(&self, machine: &Machine) -> Remedy {
        match self.removal(machine) {
            Remedy::Release if machine.server().is_some() => Remedy::Migrate,
            remedy => remedy,
        }
    }

    pub fn report(&mut self, machine: &Machine, kind: Kind, rule: Rule, remedy: Remedy, evidence: impl Into<Text>) {
        self.add((&machine.id, &machine.name), kind, rule, remedy, evidence.into());
    }

    pub fn advise(&mut self, machine: &Machine, rule: Rule, evidence: impl Into<Text>) {
        self.report(machine, Kind::Advisory, rule, Remedy::None, evidence);
    }

    /// The same evidence for machines that are at fault only together.
    pub fn report_crowd(
        &mut self,
        crowd: &[&Machine],
        kind: Kind,
        rule: Rule,
        remedy: impl Fn(&Self, usize) -> Remedy,
        evidence: String,
    ) {
        let evidence = Text::from(evidence);
        for (position, machine) in crowd.iter().enumerate() {
            let others = crowd.iter().filter(|other| other.id != machine.id).take(MAX_PEERS);
            let remedy = remedy(self, position);
            let finding = self.add((&machine.id, &machine.name), kind, rule, remedy, evidence.clone());
            if kind == Kind::Misplaced {
                finding.peers = others.map(|other| other.id.clone()).collect();
            }
        }
    }

    pub fn add(&mut self, of: (&Text, &Text), kind: Kind, rule: Rule, remedy: Remedy, evidence: Text) -> &mut Finding {
        let (source, id, name) = (self.estate.source.clone(), of.0.clone(), of.1.clone());
        self.findings.push_mut(Finding { source, kind, rule, id, name, evidence, remedy, peers: Vec::new() })
    }

    pub fn skip(&mut self, rule: Rule, reason: impl Into<Text>) {
        self.not_run.push(NotRun { rule, reason: reason.into() });
    }
}

/// Whether the machine under a VM's host is still to be read. It can show that the host's record is what is wrong.
pub fn awaits_host_machine(estate: &Estate, machine: &Machine) -> bool {
    let is_unread = |host: &Host| {
        host.vm_host().is_some_and(|record| record.machine.is_some()) && estate.interfaces_under(host).is_none()
    };
    estate.extent != Extent::Whole && estate.account.admin && estate.host_of(machine).is_some_and(is_unread)
}

/// Whether someone has it, and is not giving it up.
pub fn is_held(machine: &Machine) -> bool {
    machine.phase.in_use() || (machine.phase == Phase::Failed && machine.owner.is_some())
}

/// Whether its place is known and will stay so. In the middle of a move, a server is on two hosts.
pub fn is_settled(estate: &Estate, machine: &Machine) -> bool {
    let Some(server) = machine.server() else {
        return machine.phase != Phase::Releasing && (machine.host.is_none() || estate.host_of(machine).is_some());
    };
    let moves = |task: &Text| ["migrat", "resize", "rebuild", "shelv", "delet"].iter().any(|part| task.contains(part));
    machine.phase != Phase::Releasing
        && !matches!(machine.status.as_str(), "MIGRATING" | "RESIZE" | "VERIFY_RESIZE" | "REVERT_RESIZE" | "REBUILD")
        && !server.task.as_ref().is_some_and(moves)
        && estate.place_of(machine).zone.is_some()
}
