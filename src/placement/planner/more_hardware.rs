//! The hosts and machines that a fix adds: copies of existing ones that suit the request.

use itertools::Itertools;

use super::result::Explanation;
use super::scenario::Scenario;
use crate::estate::{Host, HostDetail, HostState, MEMORY, Machine, Phase, Text};
use crate::placement::answer::{Fit, HostRow, RowDetail};
use crate::placement::change::Change;
use crate::placement::outcome::Outcome;
use crate::placement::predict::with_best_flavor;
use crate::placement::reasons::NoFit;
use crate::request::Request;

/// Why the first machine that fails does so. `None` if it is only misplaced.
fn first_reason(failure: &Explanation) -> Option<&NoFit> {
    match &failure.answer.headline.outcome {
        Outcome::NoFit(NoFit::OnlySome { reason, .. }) => Some(reason),
        Outcome::NoFit(reason) => Some(reason),
        _ => None,
    }
}

/// Cluster API waits for room in one zone, so more room in another would not help.
fn stalled_zone(failure: &Explanation) -> Option<&Text> {
    if let NoFit::ClusterApiStalls { zone } = first_reason(failure)? { Some(zone) } else { None }
}

impl Scenario<'_> {
    /// The largest existing host that would take the machine if it were empty. The rows start with the zone that was asked for.
    pub(super) fn host_to_copy(&self, failure: &Explanation) -> Option<Host> {
        first_reason(failure)?;
        let could_fit = |row: &&HostRow| match &row.detail {
            RowDetail::Host { refusal, .. } => {
                row.fit == Fit::Fits || refusal.as_ref().is_some_and(|own| own.is_temporary())
            }
            RowDetail::ReadyMachine { .. } | RowDetail::UncertainHost { .. } => false,
        };
        let hosts = failure.rows.iter().filter(could_fit).filter_map(|row| self.original.host(&row.name));
        let hosts = hosts.filter(|host| host.state != HostState::Reserved).collect_vec();
        let zone = stalled_zone(failure).unwrap_or(&hosts.first()?.zone);
        let memory = |host: &Host| host.inventories_of(MEMORY).map(|inventory| inventory.capacity).max();
        hosts.iter().filter(|host| host.zone == *zone).rev().max_by_key(|host| memory(host)).map(|&host| host.clone())
    }

    /// The copy keeps the host's id, by which it finds its shared disks.
    pub(super) fn add_host_like(&mut self, original: &Host) {
        let mut host = Host { name: self.new_id(), state: HostState::Up, ..original.clone() };
        host.inventories.iter_mut().for_each(|inventory| inventory.used = 0);
        if let HostDetail::Nova(compute) = &mut host.detail {
            (compute.service, compute.node, compute.counts) = (host.name.clone(), host.name.clone(), None);
        }
        self.add_host(host);
    }

    /// The physical machine that MAAS would choose for the request if all those in use were Ready.
    pub(super) fn machine_to_copy(&mut self, request: &Request, failure: &Explanation) -> Option<Machine> {
        let before = self.checkpoint();
        let in_use = self.estate.machines.iter().filter(|machine| machine.is_metal() && machine.phase.in_use());
        for id in in_use.map(|machine| machine.id.clone()).collect_vec() {
            self.remove(&id);
        }
        let mut one = request.for_one_machine();
        if let Some(zone) = stalled_zone(failure) {
            Change::Zone(zone.clone()).apply(&mut one.kind);
        }
        let matching = with_best_flavor(&one, &self.estate, &self.context).answer.machines;
        self.rewind(before);
        let mut existing = matching.iter().filter_map(|id| self.original.machine(id));
        existing.find(|machine| machine.is_metal()).map(|machine| Machine::clone(machine))
    }

    pub(super) fn add_ready_machine_like(&mut self, original: &Machine) {
        let (id, status) = (self.new_id(), "Ready".into());
        let copy = Machine { name: id.clone(), id, status, phase: Phase::Ready, owner: None, ..original.clone() };
        self.add_machine(copy);
    }
}
