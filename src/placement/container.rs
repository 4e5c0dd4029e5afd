//! Directives that name a machine that is already there, and Juju's rules for a container on it.

use itertools::Itertools;

use super::actual::Actual;
use super::answer::Pick;
use super::builder::AnswerBuilder;
use super::note::Note;
use super::outcome::{Allocation, Outcome, Verdict};
use super::query::PlacementQuery;
use super::reasons::{Invalid, NoFit, Noun, Unknown};
use crate::estate::words::closest;
use crate::estate::{Estate, MEMORY, Machine, Phase, Text, VCPU};
use crate::request::{Directive, Requirements, juju};

/// MAAS's name for the space of a VLAN that is in none.
const NO_SPACE: &str = "undefined";

pub(super) fn place_on_existing(query: &PlacementQuery, builder: &mut AnswerBuilder) -> Result<(), Outcome> {
    for (count, directive) in query.on_existing.iter().dedup_with_count() {
        let machine = match directive {
            Directive::Container { kind, host: Some(word) } => {
                let host = find(query, word)?;
                check_architecture(query, host)?;
                match kind == "kvm" || query.requirements.must_be_vm {
                    true => check_vm_size(query, host)?,
                    false => warn_of_limits(query, host, builder),
                }
                check_spaces(query, host, builder)?;
                host
            }
            Directive::Machine(number) => find(query, number)?,
            _ => continue,
        };
        if machine.phase != Phase::Running {
            builder.note(Note::MachineNotRunning { machine: machine.name.clone(), status: machine.status.clone() });
        }
        warn_of_findings(query, &[machine], builder);
        let place = query.estate.place_of(machine);
        let zones = &query.requirements.zones;
        let in_zone = zones.is_empty() || place.zone.is_some_and(|zone| zones.contains(zone));
        let as_asked = in_zone && query.requirements.pools.admits(place.pools);
        let pick = Pick::existing(machine, place.zone, place.pools, as_asked);
        builder.answer.picks.extend(std::iter::repeat_n(pick, count));
        if builder.verdict() != Verdict::Misplaced {
            let (machine, location) = (machine.name.clone(), place.into());
            let allocation = match directive {
                Directive::Container { .. } => Allocation::Containers { count, machine, location },
                _ => Allocation::Units { count, machine, location },
            };
            let (earlier, wanted) = (builder.answer.picks.len() - count, query.requirements.count());
            builder.conclude(match as_asked {
                true => Outcome::Fits { allocation },
                false => Outcome::Misplaced { as_asked: earlier, wanted, allocation },
            });
        }
    }
    Ok(())
}

pub(super) fn warn_of_findings(query: &PlacementQuery, machines: &[&Machine], builder: &mut AnswerBuilder) {
    let with_finding = machines.iter().filter(|machine| (query.context.has_finding)(&machine.id));
    let machines = with_finding.map(|machine| machine.name.clone()).collect_vec();
    if !machines.is_empty() {
        builder.note(Note::HasFindings { machines });
    }
}

/// This runs at every keystroke, so it compares only the 100 names that share the longest start with `word`.
pub(super) fn similar_name(word: &str, estate: &Estate) -> Option<Text> {
    let shared = |name: &&Text| name.bytes().zip(word.bytes()).take_while(|(a, b)| a == b).count();
    closest(word, estate.machines.iter().map(|machine| &machine.name).k_largest_by_key(100, shared))
}

pub(super) fn no_such_machine(word: &Text, estate: &Estate) -> Invalid {
    Invalid::NoSuchName {
        noun: Noun::Machine,
        name: word.clone(),
        suggestion: similar_name(word, estate),
        known: Vec::new(),
    }
}

/// By Juju's number, or else by id or name.
fn find<'a>(query: &PlacementQuery<'a>, word: &Text) -> Result<&'a Machine, Outcome> {
    let estate = query.estate;
    let numbered = juju::is_machine_number(word);
    let mut found = Vec::new();
    if numbered {
        let ids = query.context.claims.juju_machine(query.requirements.model.as_deref(), word);
        found.extend(ids.into_iter().filter_map(|id| estate.machine(id)));
    }
    if found.is_empty() {
        found = estate.find(word);
    }
    let name = word.clone();
    Err(match found[..] {
        [machine] => return Ok(machine),
        [] if numbered => Unknown::UnknownJujuMachine { number: name }.into(),
        [] if !estate.account.admin => Unknown::NameNotVisible { noun: Noun::Machine, name }.into(),
        [] => no_such_machine(word, estate).into(),
        _ if numbered => {
            let machines = found.iter().map(|machine| machine.name.clone()).collect();
            Invalid::AmbiguousJujuMachine { number: name, machines }.into()
        }
        _ => Invalid::AmbiguousName { noun: Noun::Machine, name }.into(),
    })
}

fn check_architecture(query: &PlacementQuery, host: &Machine) -> Result<(), NoFit> {
    let architecture = host.maas().and_then(|maas| maas.architecture.split('/').next());
    match query.requirements.arch.as_ref().zip(architecture) {
        Some((needed, has)) if needed != has => {
            Err(NoFit::ContainerArchitecture { machine: host.name.clone(), has: has.into(), needed: needed.clone() })
        }
        _ => Ok(()),
    }
}

/// Juju gives the size of an LXD container to LXD as upper limits. Nothing is reserved for it.
fn warn_of_limits(query: &PlacementQuery, host: &Machine, builder: &mut AnswerBuilder) {
    let Requirements { cores, mem_mib, root_disk_mib, .. } = *query.requirements;
    let is_exceeded = |has: &Actual| match *has {
        Actual::Cores(own) => cores > Some(own),
        Actual::MemoryMib(own) => mem_mib > Some(own),
        Actual::DiskBytes { root, .. } => root_disk_mib > Some(root >> 20),
        _ => false,
    };
    let sizes = [Actual::Cores(host.cores), Actual::MemoryMib(host.memory_mib)];
    for has in sizes.into_iter().chain(Actual::of(host, "storage")).filter(is_exceeded) {
        builder.note(Note::ContainerLimitAboveHost { machine: host.name.clone(), has });
    }
}

/// A KVM container or an LXD VM really needs its size.
fn check_vm_size(query: &PlacementQuery, host: &Machine) -> Result<(), NoFit> {
    let (requirements, machine) = (query.requirements, host.name.clone());
    for (class, has, needed) in
        [(VCPU, host.cores, requirements.cores), (MEMORY, host.memory_mib, requirements.mem_mib)]
    {
        if let Some(needed) = needed.filter(|needed| *needed > has) {
            return Err(NoFit::ContainerTooBig { machine, class, has, needed });
        }
    }
    let largest_disk = host.maas().and_then(|maas| maas.disks.iter().map(|disk| disk.bytes >> 20).max());
    match requirements.root_disk_mib.zip(largest_disk) {
        Some((needed_mib, largest_mib)) if needed_mib > largest_mib => {
            Err(NoFit::ContainerDiskTooBig { machine, largest_mib, needed_mib })
        }
        _ => Ok(()),
    }
}

/// The rules of Juju 2.8 to 3.x, which finds a host's spaces from its addresses.
pub(super) fn check_spaces(query: &PlacementQuery, host: &Machine, builder: &mut AnswerBuilder) -> Result<(), NoFit> {
    let (Some(machine), Some(maas)) = (host.maas(), query.estate.maas()) else {
        builder.note(Note::SpacesNotChecked);
        return Ok(());
    };
    let linked = machine.interfaces.iter().filter(|interface| !interface.subnets.is_empty());
    let spaces = linked.filter_map(|interface| Some(&interface.vlan.as_ref()?.space));
    let own = spaces.filter(|space| !space.is_empty() && **space != NO_SPACE).unique().sorted().cloned().collect_vec();
    let space_names = || maas.spaces.iter().flatten().map(|space| &space.name);
    let (wanted, unknown): (Vec<_>, Vec<_>) =
        query.requirements.spaces.wanted.iter().partition(|name| maas.spaces.is_none() || space_names().contains(name));
    for name in unknown {
        builder.note(Note::UnknownSpace { space: name.clone(), suggestion: closest(name, space_names()) });
    }
    if wanted.is_empty() && own.len() > 1 {
        return Err(NoFit::NoObviousSpace { machine: host.name.clone(), spaces: own });
    }
    let missing = wanted.into_iter().filter(|space| !own.contains(space)).cloned().collect_vec();
    if !missing.is_empty() {
        return Err(NoFit::MissingSpaces { machine: host.name.clone(), missing, spaces: own });
    }
    Ok(())
}
