//! What to tell the user about a MAAS answer: what would be ignored, and changes to try.

use std::collections::HashMap;

use itertools::Itertools;

use super::allocator::Allocation;
use super::compose::{HEEDED, LEAST_MEMORY};
use super::ready::is_named;
use super::strict;
use crate::estate::words::{counted, few};
use crate::estate::{Host, HostState, MAAS_DEFAULT, MEMORY, Machine, VCPU};
use crate::placement::nearest::Change;
use crate::placement::sieve::Failures;
use crate::placement::{Draft, Fit, Query, Refusal, Verdict, container, inventory};
use crate::request::Spread;

pub(super) fn give(query: &Query, allocation: &Allocation, draft: &mut Draft) {
    let new_picks = draft.answer.picks.iter().skip(query.on_existing.len());
    let taken = new_picks.filter_map(|pick| Some(&**query.estate.machine(pick.machine.as_ref()?)?)).collect_vec();
    taken.iter().for_each(|machine| container::warn_of_finding(query, machine, draft));

    let interfaces_unchecked =
        allocation.clauses.get("interfaces").is_some_and(|clause| allocation.unchecked.contains(&&clause.label));
    if !draft.answer.machines.is_empty() || interfaces_unchecked {
        allocation.unchecked.iter().for_each(|label| draft.unchecked(label.as_str()));
    }
    let stalled = query.spread() == Spread::ClusterApi && draft.answer.verdict == Verdict::NoFit;
    let right = allocation.right_hosts().filter(|_| !stalled).collect_vec();

    let named = explain_names(allocation, draft);
    if allocation.composes {
        explain_composing(allocation, draft);
    }
    strict::give(query, allocation, &taken.into_iter().chain(named).collect_vec(), &right, draft);
    if draft.answer.verdict != Verdict::Fits {
        suggest_machines(allocation, draft);
        suggest_hosts(allocation, draft);
    }
}

/// Says what is wrong with a machine that was asked for by name or id. Returns one that MAAS would replace with a VM.
fn explain_names<'a>(allocation: &Allocation<'a>, draft: &mut Draft) -> Option<&'a Machine> {
    let (estate, clauses) = (allocation.estate, allocation.clauses);
    let word = clauses.values("name").first().or(clauses.values("system_id").first())?;
    if !draft.answer.machines.is_empty() {
        return None;
    }
    let found = estate.machines.iter().find(|machine| machine.id == *word || is_named(machine, word));
    let Some((machine, detail)) = found.and_then(|machine| Some((&**machine, machine.maas()?))) else {
        let hint = container::similar_name(word, estate);
        draft.warn(format!("no Ready machine is called '{word}'{hint}"));
        return None;
    };
    let failed = allocation.ready_sieve.conditions(allocation.ready_sieve.failures((machine, detail)));
    draft.warn(match few(failed.map(|condition| &condition.label)) {
        _ if machine.locked => format!("{} is locked", machine.name),
        failed if failed.is_empty() => format!("{} is {}, not Ready", machine.name, machine.status),
        failed => format!("{} is {}, and fails {failed}", machine.name, machine.status),
    });
    (!draft.answer.hosts.is_empty()).then_some(machine)
}

fn explain_composing(allocation: &Allocation, draft: &mut Draft) {
    let (clauses, estate) = (allocation.clauses, allocation.estate);
    let refusals =
        || draft.answer.spots.iter().filter(|spot| spot.fit == Fit::No).filter_map(|spot| spot.refusal.as_ref());
    let by_disk = refusals().filter(|refusal| matches!(refusal, Refusal::Storage { .. } | Refusal::TinyDisk)).count();
    if by_disk > 0 {
        draft.note(format!(
            "uncertain: {} refused for disk space may take it if thin-provisioned",
            counted(by_disk, "host")
        ));
    }
    if draft.answer.hosts.is_empty() {
        return;
    }
    if allocation.by_juju {
        return draft.warn("Juju composes on the first host that has room, whatever its zone, pool and tags");
    }
    let ignored = clauses.constraints.iter().filter(|clause| !HEEDED.contains(&clause.key));
    let ignored = ignored.map(|clause| &clause.label).join(" ");
    if !ignored.is_empty() {
        draft.warn(format!("MAAS ignores {ignored} when it composes"));
    }
    if clauses.values("not_tags").len() > 1 {
        draft.warn("when it composes, MAAS avoids only hosts that have all the unwanted tags");
    }
    let hosts = draft.answer.hosts.iter().filter_map(|name| estate.host(name)).collect_vec();
    // The power state that MAAS shows can be stale, and MAAS tries such a host all the same.
    let down = few(hosts.iter().filter(|host| host.state == HostState::Down).map(|host| &host.name));
    if !down.is_empty() {
        draft.warn(format!("shown as powered off, so composing would probably fail there: {down}"));
    }
    if hosts.iter().any(|host| host.zone != MAAS_DEFAULT) {
        draft.warn("MAAS labels every VM that it composes zone default, wherever its host is");
    }
    if draft.answer.hosts.len() > 1 {
        draft.note("MAAS tries the hosts in an order that its API does not show");
    }
}

/// Ready machines that fail only a condition or two.
fn suggest_machines(allocation: &Allocation, draft: &mut Draft) {
    let (sieve, size) = (&allocation.ready_sieve, allocation.ready_sieve.bits(&["cpu_count", "mem"]));
    let mut misses: HashMap<Failures, usize> = HashMap::new();
    for (&at, &failures) in allocation.ready.iter().zip(&allocation.ready_failures) {
        // They come cheapest first, and of those that are too small the largest is the nearest.
        if matches!(failures.count_ones(), 1 | 2) && (failures & size != 0 || !misses.contains_key(&failures)) {
            misses.insert(failures, at);
        }
    }
    for (failures, at) in misses.into_iter().sorted() {
        let machine = &allocation.estate.machines[at];
        let changes = sieve.conditions(failures).map(|condition| match (condition.key, &machine.zone, &machine.pool) {
            ("zone", Some(zone), _) => Change::Zone(zone.clone()),
            ("pool", _, Some(pool)) => Change::Pool(pool.clone()),
            ("cpu_count", ..) => Change::Cores(machine.cores),
            ("mem", ..) => Change::Memory(machine.memory_mib),
            (key, ..) => Change::Without(key, condition.label.clone()),
        });
        draft.ideas.push(changes.collect());
    }
}

/// A smaller VM on a host in the right place, or one condition less.
fn suggest_hosts(allocation: &Allocation, draft: &mut Draft) {
    let (sieve, vm) = (&allocation.host_sieve, &allocation.vm);
    let hosts = allocation.estate.hosts.iter().zip(&allocation.host_failures);
    let right = hosts.filter(|(host, _)| allocation.composes && allocation.wrong_place(host).is_none()).collect_vec();
    let (room, free) = (sieve.bits(&["room"]), |host: &Host, class| {
        host.inventories_of(class).map(inventory::most_free).max().unwrap_or(0)
    });
    let full = right.iter().filter(|(_, failures)| **failures == room);
    let sizes = full.map(|(host, _)| (free(host, VCPU).min(vm.cores), free(host, MEMORY).min(vm.memory_mib)));
    let usable = sizes.filter(|(cores, mib)| *cores > 0 && *mib >= LEAST_MEMORY);
    if let Some((cores, mib)) = usable.max_by_key(|(cores, mib)| cores.saturating_mul(*mib)) {
        let smaller = [
            (cores < vm.cores).then_some(Change::Cores(cores)),
            (mib < vm.memory_mib).then_some(Change::Memory(mib / 1024 * 1024)),
        ];
        let disk = allocation.clauses.get("storage").map(|clause| Change::Without("storage", clause.label.clone()));
        let smaller = smaller.into_iter().flatten().collect_vec();
        draft.ideas.push(if smaller.is_empty() { disk.into_iter().collect() } else { smaller });
    }
    let other = !sieve.bits(&["room", "zone"]);
    let single = right.iter().map(|(_, failures)| **failures).filter(|failures| failures.count_ones() == 1);
    let droppable = sieve.conditions(single.fold(0, |all, failures| all | failures) & other);
    draft.ideas.extend(droppable.map(|condition| vec![Change::Without(condition.key, condition.label.clone())]));
}
