//! What would happen if a machine were released and then asked for again.

use std::sync::Arc;

use itertools::Itertools;

use super::answer::Answer;
use super::builder::AnswerBuilder;
use super::like::like;
use super::outcome::Verdict;
use super::predict::{attempt, with_best_flavor};
use super::query::Context;
use super::{nova, spread};
use crate::estate::{Cloud, CloudKind, Detail, Estate, Extent, Host, HostDetail, MEMORY, Machine, Phase, VCPU};
use crate::intent::Claims;
use crate::request::{Directive, Requirements, Spread};

/// The answer to the machine's own request, after its release. The answer has no `rows`.
pub fn replacement(machine: &Machine, estate: &Estate, claims: &Claims) -> Answer {
    let requirements = like(machine, estate, claims);
    let after = released(machine, estate, needed_part(machine, &requirements, estate, claims));
    let (request, context) = (requirements.into(), Context { claims, has_finding: &|_| false });
    let answer = with_best_flavor(&request, &after, &context).finish(&request, &after);
    Answer { candidates: Vec::new(), knows_room: false, ..answer }
}

/// The answer for the machine's replacement, if it would be misplaced, would not fit or is invalid.
pub fn failing_replacement(machine: &Machine, estate: &Estate, claims: &Claims) -> Option<Answer> {
    if estate.extent != Extent::Whole || fits_even_before_release(machine, estate, claims) {
        return None;
    }
    let answer = replacement(machine, estate, claims);
    matches!(answer.verdict, Verdict::Misplaced | Verdict::NoFit | Verdict::Invalid).then_some(answer)
}

/// A shortcut that needs no copy of the estate. It applies only where more room cannot make the verdict worse.
fn fits_even_before_release(machine: &Machine, estate: &Estate, claims: &Claims) -> bool {
    let requirements = like(machine, estate, claims);
    let more_room_is_harmless = match estate.kind() {
        // The freed room may be on a VM host in the wrong place, which MAAS could then use.
        CloudKind::Maas => false,
        CloudKind::OpenStack => {
            requirements.pools.is_empty()
                && requirements.group.is_none()
                && requirements.spread != Some(Spread::ClusterApi)
        }
    };
    let context = Context { claims, has_finding: &|_| false };
    more_room_is_harmless
        && attempt(&requirements.into(), estate, &context, AnswerBuilder::trial()).verdict() == Verdict::Fits
}

/// A copy of the estate with the machines that can affect the answer. A small copy is much quicker to index.
fn needed_part(machine: &Machine, requirements: &Requirements, estate: &Estate, claims: &Claims) -> Estate {
    let names_machine = requirements.directives.iter().any(|directive| !matches!(directive, Directive::Zone(_)));
    let needs_all = match estate.kind() {
        CloudKind::Maas => names_machine || (requirements.app.is_none() && requirements.model.is_some()),
        // The scheduler counts the servers on every host.
        CloudKind::OpenStack => true,
    };
    if needs_all || estate.extent != Extent::Whole {
        return estate.clone();
    }
    let model = requirements.model.as_deref();
    let peers = requirements.app.iter().flat_map(|app| spread::machines_of_app(app, model, estate, claims));
    let vm_hosts = estate.hosts.iter().filter_map(|host| estate.machine_under(host)).map(|machine| &machine.id);
    let in_use = peers.chain([machine]).map(|machine| &machine.id).chain(vm_hosts).filter_map(|id| estate.position(id));
    let ready = estate.machines.iter().positions(|machine| machine.phase == Phase::Ready);

    let mut part = Estate::new(estate.source.clone(), estate.account.clone(), estate.cloud.clone());
    part.machines = ready.chain(in_use).sorted().dedup().map(|at| estate.machines[at].clone()).collect();
    (part.zones, part.pools, part.hosts) = (estate.zones.clone(), estate.pools.clone(), estate.hosts.clone());
    (part.gaps, part.extent) = (estate.gaps.clone(), Extent::Part);
    part
}

/// Releases the machine in `after`, a copy of `before` with the same hosts.
fn released(machine: &Machine, before: &Estate, mut after: Estate) -> Estate {
    let Some(position) = after.machines.iter().position(|other| other.id == machine.id) else { return after };
    // MAAS deletes a VM that it composed for a request. Such a VM was never commissioned.
    if machine.maas().is_some_and(|maas| machine.is_metal() || maas.commissioned) {
        let ready = Machine { phase: Phase::Ready, status: "Ready".into(), owner: None, ..machine.clone() };
        after.machines[position] = Arc::new(ready);
        return after;
    }
    after.machines.remove(position);
    if let Some(at) = before.host_position(machine) {
        free_room(machine, &mut after.hosts[at]);
    }
    if let (Cloud::Nova(nova), Some(project)) = (&mut after.cloud, &machine.owner)
        && let Some(quota) = nova.quotas.get_mut(project)
    {
        for (left, amount) in
            [(&mut quota.servers, 1), (&mut quota.cores, machine.cores), (&mut quota.ram_mib, machine.memory_mib)]
        {
            *left = left.map(|left| left.saturating_add(amount));
        }
    }
    after
}

fn free_room(machine: &Machine, host: &mut Host) {
    let freed = match &machine.detail {
        Detail::Maas(_) => vec![(VCPU.into(), machine.cores), (MEMORY.into(), machine.memory_mib)],
        Detail::Nova(server) => {
            let needs = nova::needs(&server.shape, server.boots_from_volume);
            needs.into_iter().map(|need| (need.class, need.amount)).collect()
        }
    };
    for (class, amount) in freed {
        let inventories = host.inventories.iter_mut().filter(|inventory| inventory.class == class);
        if let Some(fullest) = inventories.max_by_key(|inventory| inventory.used) {
            fullest.used = fullest.used.saturating_sub(amount);
        }
    }
    if let (HostDetail::Nova(compute), Some(server)) = (&mut host.detail, machine.server()) {
        compute.counts.iter_mut().for_each(|counts| nova::remove_from_counts(counts, &server.shape));
    }
}
