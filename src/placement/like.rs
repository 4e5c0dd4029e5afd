//! Asking again for what a machine asked.

use std::sync::Arc;

use super::{Answer, Context, Draft, Verdict, nova, with_best_flavor};
use crate::estate::{Cloud, Estate, Extent, HostDetail, MEMORY, Machine, Phase, Text, VCPU};
use crate::intent::{Claim, Claims};
use crate::request::{Choice, Directive, Request, RequestKind, Requirements, juju};

/// The machine's imported request, with what Nova remembers of it. Failing those, a request for one of its size in
/// its place.
pub fn like(machine: &Machine, estate: &Estate, claims: &Claims) -> Requirements {
    let imported = claims.get(&machine.id).and_then(|claim| claim.requirements());
    let mut requirements = Requirements { count: None, ..imported.cloned().unwrap_or_default() };
    if let (Some(server), Some(nova)) = (machine.server(), estate.nova()) {
        let shape = &server.shape;
        let listed = nova.flavors.iter().any(|flavor| flavor.shape.name == shape.name);
        requirements.flavor = listed.then(|| shape.name.clone());
        (requirements.cores, requirements.mem_mib) = (!listed).then_some((shape.vcpus, shape.ram_mib)).unzip();
        (requirements.root_disk_mib, requirements.root_on_volume) = (None, server.boots_from_volume);
        requirements.project = machine.owner.as_ref().map(|id| nova::project_word(nova, id));
        let group = nova.groups.iter().find(|group| group.members.contains(&machine.id));
        let is_unique = |name| nova.groups.iter().filter(|other| other.name == name).count() == 1;
        requirements.group =
            group.map(|group| if is_unique(group.name.clone()) { &group.name } else { &group.id }.clone());
        // With no host, Nova reports the zone that was asked for.
        let unplaced = machine.zone.as_ref().filter(|_| estate.place_of(machine).zone.is_none());
        if requirements.directives.is_empty() && requirements.zones.is_empty() {
            requirements.directives.extend(server.pinned_zone.as_ref().or(unplaced).cloned().map(Directive::Zone));
        }
    } else if let (Some(maas), None) = (machine.maas(), imported) {
        let place = estate.place_of(machine);
        requirements.directives.extend(place.zone.cloned().map(Directive::Zone));
        requirements.pools = Choice::of(place.pools);
        requirements.arch = maas.architecture.split('/').next().filter(|arch| !arch.is_empty()).map(Into::into);
        requirements.cores = Some(machine.cores).filter(|cores| *cores > 0);
        requirements.mem_mib = Some(machine.memory_mib).filter(|mib| *mib > 0);
    }
    requirements
}

/// `juju add-unit` goes by the application's constraints, which only the machines of its units show.
pub(super) fn for_new_unit(request: &Request, estate: &Estate, claims: &Claims, draft: &mut Draft) -> Option<Request> {
    let RequestKind::Juju(requirements @ Requirements { app: Some(app), .. }) = &request.ask else { return None };
    // The host of a container was asked for with constraints of its own.
    let has_no_container = |claim: &&Claim| !claim.workloads().iter().any(|workload| juju::is_machine_number(workload));
    let known = |id| Some((estate.machine(id)?, claims.get(id).filter(has_no_container)?.requirements()?));
    let Some((machine, own)) = claims.units_of(requirements.model.as_deref(), app).into_iter().find_map(|id| known(id))
    else {
        draft.warn(format!("the constraints of {app} are not known, so none were applied"));
        return None;
    };
    let constraints = Requirements { directives: Vec::new(), count: None, app: None, model: None, ..own.clone() };
    draft.note(format!("constraints as for {}: {constraints}", machine.name));
    let Requirements { directives, count, app, model, .. } = requirements.clone();
    Some(Request {
        ask: RequestKind::Juju(Requirements { directives, count, app, model, ..constraints }),
        ..request.clone()
    })
}

/// The answer to the machine's own request, once it has been released. Its `rows` are not for `estate`.
pub fn replacement(machine: &Machine, estate: &Estate, claims: &Claims) -> Answer {
    let request = like(machine, estate, claims).into();
    let estate = released(machine, estate);
    let answer =
        with_best_flavor(&request, &estate, &Context { claims, has_finding: &|_| false }).finish(&request, &estate);
    Answer { spots: Vec::new(), knows_room: false, ..answer }
}

/// The answer for the machine's replacement, if it would be misplaced, would not fit or is invalid.
pub fn failing_replacement(machine: &Machine, estate: &Estate, claims: &Claims) -> Option<Answer> {
    let answer = (estate.extent == Extent::Whole).then(|| replacement(machine, estate, claims))?;
    matches!(answer.verdict, Verdict::Misplaced | Verdict::NoFit | Verdict::Invalid).then_some(answer)
}

/// How a machine failed, and whether asking again can explain that.
pub fn failure(machine: &Machine) -> Option<String> {
    let (name, fault) = (&machine.name, machine.fault.as_ref());
    let was_placed = if machine.server().is_some() { machine.host.is_some() } else { machine.owner.is_some() };
    if machine.phase != Phase::Failed || !was_placed {
        return fault.map(|fault| format!("{name} failed with: {fault}"));
    }
    Some(format!("{name} was placed, so placement is not why it failed: {}", fault.unwrap_or(&machine.status)))
}

fn released(machine: &Machine, before: &Estate) -> Estate {
    let mut estate = before.clone();
    let Some(position) = before.position(&machine.id) else { return estate };
    // MAAS deletes a VM that it composed for a request, and such a VM was never commissioned.
    if machine.maas().is_some_and(|maas| machine.is_metal() || maas.commissioned) {
        let ready = Machine { phase: Phase::Ready, status: "Ready".into(), owner: None, ..machine.clone() };
        estate.machines[position] = Arc::new(ready);
        return estate;
    }
    estate.machines.remove(position);
    let freed = match machine.server() {
        Some(server) => {
            nova::needs(&server.shape, server.boots_from_volume).into_iter().map(|n| (n.class, n.amount)).collect()
        }
        None => vec![(VCPU.into(), machine.cores), (MEMORY.into(), machine.memory_mib)],
    };
    if let Some(host) = before.host_position(machine).map(|at| &mut estate.hosts[at]) {
        for (class, amount) in freed {
            let fullest = host
                .inventories
                .iter_mut()
                .filter(|inventory| inventory.class == class)
                .max_by_key(|inventory| inventory.used);
            fullest.into_iter().for_each(|inventory| inventory.used = inventory.used.saturating_sub(amount));
        }
        if let (HostDetail::Nova(compute), Some(server)) = (&mut host.detail, machine.server()) {
            compute.counts.iter_mut().for_each(|counts| nova::give_back(counts, &server.shape));
        }
    }
    if let (Cloud::Nova(nova), Some(project)) = (&mut estate.cloud, &machine.owner)
        && let Some(quota) = nova.quotas.get_mut(project)
    {
        for (left, amount) in
            [(&mut quota.servers, 1), (&mut quota.cores, machine.cores), (&mut quota.ram_mib, machine.memory_mib)]
        {
            *left = left.map(|left| left.saturating_add(amount));
        }
    }
    estate
}
