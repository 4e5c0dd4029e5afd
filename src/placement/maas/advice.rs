//! What to tell the user about a MAAS answer: what would be ignored, and changes to try.

use std::collections::HashMap;

use itertools::Itertools;

use super::allocator::MaasAllocator;
use super::compose::USED_WHEN_COMPOSING;
use super::parameters::Parameter;
use super::ready::is_named;
use super::strict;
use super::vm::LEAST_MEMORY;
use crate::estate::{Host, HostState, MAAS_DEFAULT, MEMORY, VCPU};
use crate::placement::actual::Actual;
use crate::placement::answer::Fit;
use crate::placement::builder::AnswerBuilder;
use crate::placement::change::Change;
use crate::placement::filter::Failures;
use crate::placement::funnel::Condition;
use crate::placement::note::Note;
use crate::placement::outcome::Verdict;
use crate::placement::query::PlacementQuery;
use crate::placement::reasons::Unchecked;
use crate::placement::refusal::Refusal;
use crate::placement::{container, inventory};
use crate::request::Spread;

pub(super) fn add_to_answer(query: &PlacementQuery, allocator: &MaasAllocator, builder: &mut AnswerBuilder) {
    let new_picks = builder.answer.picks.iter().skip(query.on_existing.len());
    let taken = new_picks.filter_map(|pick| Some(&**query.estate.machine(pick.machine.as_ref()?)?)).collect_vec();
    container::warn_of_findings(query, &taken, builder);
    let unreachable = taken.iter().filter(|machine| machine.maas().is_some_and(|detail| detail.power_state == "error"));
    let machines = unreachable.map(|machine| machine.name.clone()).collect_vec();
    if !machines.is_empty() {
        builder.note(Note::PowerError { machines });
    }

    let interfaces_unchecked = allocator.unchecked.iter().any(|constraint| constraint.key == "interfaces");
    if !builder.answer.machines.is_empty() || interfaces_unchecked {
        allocator.unchecked.iter().for_each(|constraint| builder.unchecked(Unchecked::Constraint(constraint.clone())));
    }
    let stalled = query.spread() == Spread::ClusterApi && builder.verdict() == Verdict::NoFit;
    let suitable = allocator.suitable_hosts().filter(|_| !stalled).collect_vec();

    explain_names(allocator, builder);
    if allocator.composes {
        explain_composing(allocator, builder);
    }
    strict::add_to_answer(query, allocator, &taken, &suitable, builder);
    if builder.verdict() != Verdict::Fits {
        suggest_machines(allocator, builder);
        suggest_hosts(allocator, builder);
    }
}

/// Says what is wrong with a machine that was asked for by name or id.
fn explain_names(allocator: &MaasAllocator, builder: &mut AnswerBuilder) {
    let (estate, parameters) = (allocator.estate, allocator.parameters);
    let word = parameters.values("name").first().or(parameters.values("system_id").first());
    let Some(word) = word.filter(|_| builder.answer.machines.is_empty()) else { return };
    let found = estate.machines.iter().find(|machine| machine.id == *word || is_named(machine, word));
    let Some((machine, detail)) = found.and_then(|machine| Some((&**machine, machine.maas()?))) else {
        let suggestion = container::similar_name(word, estate);
        return builder.note(Note::NoReadyMachineNamed { name: word.clone(), suggestion });
    };
    let (name, filters) = (machine.name.clone(), &allocator.ready_filters);
    let fails = filters.constraints(filters.failures((machine, detail))).cloned().collect_vec();
    let has = fails.iter().filter_map(|constraint| Actual::of(machine, constraint.key)).dedup().collect();
    builder.note(match machine.locked {
        true => Note::MachineLocked { machine: name },
        false => Note::MachineUnsuitable { machine: name, status: machine.status.clone(), fails, has },
    });
    // Only a note, not a strict command: MAAS would refuse it now, or give a machine that fails the constraints.
    if !builder.answer.hosts.is_empty() {
        builder.note(Note::AskBySystemId { id: machine.id.clone() });
    }
}

fn explain_composing(allocator: &MaasAllocator, builder: &mut AnswerBuilder) {
    let (parameters, estate) = (allocator.parameters, allocator.estate);
    let refusals = || {
        builder
            .answer
            .candidates
            .iter()
            .filter(|candidate| candidate.fit == Fit::No)
            .filter_map(|candidate| candidate.refusal.as_ref())
    };
    let by_disk = refusals()
        .filter(|refusal| matches!(refusal, Refusal::NotEnoughStorage { .. } | Refusal::DiskTooSmall))
        .count();
    if by_disk > 0 {
        builder.note(Note::ThinProvisioning { hosts: by_disk });
    }
    if builder.answer.hosts.is_empty() {
        return;
    }
    if allocator.by_juju {
        return builder.note(Note::JujuComposesAnywhere);
    }
    let ignored = parameters.constraints.iter().filter(|parameter| !USED_WHEN_COMPOSING.contains(&parameter.key));
    let constraints = ignored.map(Parameter::constraint).collect_vec();
    if !constraints.is_empty() {
        builder.note(Note::IgnoredWhenComposing { constraints });
    }
    if parameters.values("not_tags").len() > 1 {
        builder.note(Note::ExcludedTagsWhenComposing);
    }
    let hosts = builder.answer.hosts.iter().filter_map(|name| estate.host(name)).collect_vec();
    // The power state that MAAS shows can be out of date, and MAAS still tries such a host.
    let down = hosts.iter().filter(|host| host.state == HostState::Down).map(|host| host.name.clone()).collect_vec();
    if !down.is_empty() {
        builder.note(Note::HostsPoweredOff { hosts: down });
    }
    if hosts.iter().any(|host| host.zone != MAAS_DEFAULT) {
        builder.note(Note::DefaultZoneLabel);
    }
    if builder.answer.hosts.len() > 1 {
        builder.note(Note::HostOrderUnknown);
    }
}

/// Suggests changes that would match a Ready machine that fails only a condition or two.
fn suggest_machines(allocator: &MaasAllocator, builder: &mut AnswerBuilder) {
    let (filters, size) = (&allocator.ready_filters, allocator.ready_filters.bits(&["cpu_count", "mem"]));
    let mut misses: HashMap<Failures, usize> = HashMap::new();
    for (&at, &failures) in allocator.ready.iter().zip(&allocator.ready_failures) {
        // They are sorted cheapest first. Keep the first, unless they are too small: then keep the largest.
        if matches!(failures.count_ones(), 1 | 2) && (failures & size != 0 || !misses.contains_key(&failures)) {
            misses.insert(failures, at);
        }
    }
    for (failures, at) in misses.into_iter().sorted() {
        let machine = &allocator.estate.machines[at];
        let changes =
            filters.constraints(failures).map(|constraint| match (constraint.key, &machine.zone, &machine.pool) {
                ("zone", Some(zone), _) => Change::Zone(zone.clone()),
                ("pool", _, Some(pool)) => Change::Pool(pool.clone()),
                ("cpu_count", ..) => Change::Cores(machine.cores),
                ("mem", ..) => Change::Memory(machine.memory_mib),
                _ => Change::Without(constraint.clone()),
            });
        builder.changes_to_try.push(changes.collect());
    }
}

/// Suggests a smaller VM that fits on a host in the right place, or dropping one constraint.
fn suggest_hosts(allocator: &MaasAllocator, builder: &mut AnswerBuilder) {
    let (filters, vm) = (&allocator.host_filters, &allocator.vm);
    let hosts = allocator.estate.hosts.iter().zip(&allocator.host_failures);
    let suitable = hosts.filter(|(host, _)| allocator.composes && allocator.wrong_host(host).is_none()).collect_vec();
    let (room, free) = (filters.bit(Condition::Room), |host: &Host, class| {
        host.inventories_of(class).map(inventory::most_free).max().unwrap_or(0)
    });
    let full = suitable.iter().filter(|(_, failures)| **failures == room);
    let sizes = full.map(|(host, _)| (free(host, VCPU).min(vm.cores), free(host, MEMORY).min(vm.memory_mib)));
    let usable = sizes.filter(|(cores, mib)| *cores > 0 && *mib >= LEAST_MEMORY);
    if let Some((cores, mib)) = usable.max_by_key(|(cores, mib)| cores.saturating_mul(*mib)) {
        let smaller = [
            (cores < vm.cores).then_some(Change::Cores(cores)),
            (mib < vm.memory_mib).then_some(Change::Memory(mib / 1024 * 1024)),
        ];
        let disk = allocator.parameters.get("storage").map(|parameter| Change::Without(parameter.constraint()));
        let smaller = smaller.into_iter().flatten().collect_vec();
        builder.changes_to_try.push(if smaller.is_empty() { disk.into_iter().collect() } else { smaller });
    }
    let other = !filters.bits(&["zone"]);
    let single = suitable.iter().map(|(_, failures)| **failures).filter(|failures| failures.count_ones() == 1);
    let droppable = filters.constraints(single.fold(0, |all, failures| all | failures) & other);
    builder.changes_to_try.extend(droppable.map(|constraint| vec![Change::Without(constraint.clone())]));
}
