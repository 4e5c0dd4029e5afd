//! What every rule reads, and where it reports.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;

use super::facts::{Facts, Wanted};
use super::finding::{Finding, Kind, NotRun, Remedy, Rule, Unchecked};
use crate::estate::{Detail, Estate, Extent, Host, MAAS_DEFAULT, Machine, Missing, Phase, Text};
use crate::intent::{Claim, Claims};

/// Keeps a group's findings linear in its size.
const MAX_PEERS: usize = 32;

pub struct Checker<'a> {
    pub estate: &'a Estate,
    pub claims: &'a Claims,
    /// By the cloud's clock.
    pub now: Timestamp,
    pub findings: Vec<Finding>,
    pub not_run: Vec<NotRun>,
    /// In `findings`, by rule and id.
    positions: HashMap<(Rule, Text), usize>,
}

impl<'a> Checker<'a> {
    pub fn new(estate: &'a Estate, claims: &'a Claims, now: Timestamp) -> Checker<'a> {
        Checker {
            estate,
            claims,
            now: estate.cloud_time(now),
            findings: Vec::new(),
            not_run: Vec::new(),
            positions: HashMap::new(),
        }
    }

    pub fn can_run(&self, rule: Rule) -> bool {
        let needs_only_peers = matches!(rule, Rule::OneHost | Rule::OneZone | Rule::OddPool);
        self.estate.extent == Extent::Whole
            || !rule.needs_whole_estate()
            || (needs_only_peers && self.estate.has_peers())
    }

    pub fn machines(&self) -> impl Iterator<Item = &'a Machine> + use<'a> {
        self.estate.machines.iter().map(AsRef::as_ref)
    }

    /// The machines with these ids that someone holds, and that are not moving.
    pub fn settled(&self, ids: &[Text]) -> Vec<&'a Machine> {
        let machines = ids.iter().filter_map(|id| self.estate.machine(id)).map(AsRef::as_ref);
        machines.filter(|machine| is_held(machine) && is_settled(self.estate, machine)).collect()
    }

    pub fn tracked_claim(&self, machine: &Machine) -> Option<&'a Claim> {
        self.claims.get(&machine.id).filter(|claim| claim.is_tracked())
    }

    pub fn is_vm_host(&self, machine: &Machine) -> bool {
        self.estate.host_on(machine).is_some()
    }

    /// How to remove a machine: through its orchestrator if it has one, and not at all where that is unsafe.
    pub fn removal(&self, machine: &Machine) -> Remedy {
        let (may_be_host, is_releasable) = match &machine.detail {
            Detail::Maas(maas) => {
                (self.is_vm_host(machine) || self.estate.gap(Missing::Hosts).is_some(), maas.is_releasable())
            }
            Detail::Nova(_) => (false, true),
        };
        match self.claims.get(&machine.id) {
            _ if may_be_host || machine.locked => Remedy::None,
            Some(claim) if claim.is_controller() || claim.is_only_control_plane() => Remedy::None,
            Some(claim) if claim.is_tracked() => Remedy::Orchestrator,
            _ if is_releasable => Remedy::Release,
            _ => Remedy::None,
        }
    }

    /// How to get a machine to where it is wanted. MAAS cannot move anything. Nova can, but not out of a pinned zone.
    pub fn relocation(&self, machine: &Machine, wanted: &Wanted) -> Remedy {
        let Some(server) = machine.server() else { return self.removal(machine) };
        let binds = |zone: &&Text| self.estate.nova().is_some_and(|nova| nova.zone_binds(zone));
        let pin = server.pinned_zone.as_ref().filter(binds);
        let is_pinned_elsewhere = pin.is_some_and(|pin| !wanted.zones.is_empty() && !wanted.zones.contains(pin));
        match self.removal(machine) {
            Remedy::Orchestrator if is_pinned_elsewhere => Remedy::Orchestrator,
            _ => Remedy::Migrate,
        }
    }

    pub fn report(&mut self, machine: &Machine, kind: Kind, rule: Rule, remedy: Remedy, facts: impl Into<Arc<Facts>>) {
        self.add((&machine.id, &machine.name), kind, rule, remedy, facts.into());
    }

    pub fn advise(&mut self, machine: &Machine, rule: Rule, facts: impl Into<Arc<Facts>>) {
        self.report(machine, Kind::Advisory, rule, Remedy::None, facts);
    }

    /// The same facts for machines that are at fault only together. `remedy` is given each one's position.
    pub fn report_together(
        &mut self,
        machines: &[&Machine],
        kind: Kind,
        rule: Rule,
        remedy: impl Fn(&Self, usize) -> Remedy,
        facts: Facts,
    ) {
        let facts = Arc::new(facts);
        for (position, machine) in machines.iter().enumerate() {
            let others = machines.iter().filter(|other| other.id != machine.id).map(|other| other.id.clone());
            let peers = if kind == Kind::Misplaced { others.take(MAX_PEERS).collect() } else { Vec::new() };
            let finding = self.finding((&machine.id, &machine.name), kind, rule, remedy(self, position), facts.clone());
            self.keep(Finding { peers, ..finding });
        }
    }

    pub fn add(&mut self, of: (&Text, &Text), kind: Kind, rule: Rule, remedy: Remedy, facts: Arc<Facts>) {
        self.keep(self.finding(of, kind, rule, remedy, facts));
    }

    fn finding(&self, of: (&Text, &Text), kind: Kind, rule: Rule, remedy: Remedy, facts: Arc<Facts>) -> Finding {
        let (source, id, name) = (self.estate.source.clone(), of.0.clone(), of.1.clone());
        Finding { source, kind, rule, id, name, facts, remedy, repeat: None, peers: Vec::new(), awaits_move: false }
    }

    /// Of one machine's findings for one rule, only the first of the worst kind is kept.
    pub fn keep(&mut self, finding: Finding) {
        let position = *self.positions.entry((finding.rule, finding.id.clone())).or_insert(self.findings.len());
        match self.findings.get_mut(position) {
            None => self.findings.push(finding),
            Some(kept) if finding.kind < kept.kind => *kept = finding,
            Some(_) => {}
        }
    }

    /// The kind of the finding that a rule has for a machine so far.
    pub fn kind_so_far(&self, rule: Rule, machine: &Machine) -> Option<Kind> {
        self.positions.get(&(rule, machine.id.clone())).map(|&position| self.findings[position].kind)
    }

    pub fn skip(&mut self, rule: Rule, reason: Unchecked) {
        self.not_run.push(NotRun { rule, reason });
    }
}

/// In MAAS, the zone or pool `default` means that nobody has said where something is.
pub fn is_set(name: &Text) -> bool {
    *name != MAAS_DEFAULT
}

/// Whether the machine under a VM's host is still to be read. It can show that the host's record is what is wrong.
pub fn awaits_host_machine(estate: &Estate, machine: &Machine) -> bool {
    let is_unread = |host: &Host| {
        host.vm_host().is_some_and(|record| record.machine.is_some()) && estate.interfaces_under(host).is_none()
    };
    estate.extent != Extent::Whole && estate.account.admin && estate.host_of(machine).is_some_and(is_unread)
}

/// Whether someone has it, and is not releasing it.
pub fn is_held(machine: &Machine) -> bool {
    machine.phase.in_use() || (machine.phase == Phase::Failed && machine.owner.is_some())
}

/// Whether its place is known and will stay so. In the middle of a move, a server is on two hosts.
pub fn is_settled(estate: &Estate, machine: &Machine) -> bool {
    let has_place = match &machine.detail {
        Detail::Maas(_) => machine.host.is_none() || estate.host_of(machine).is_some(),
        Detail::Nova(_) => estate.place_of(machine).zone.is_some(),
    };
    has_place && machine.phase != Phase::Releasing && !machine.is_moving()
}
