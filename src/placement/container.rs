//! Directives that name a machine that is already there, and Juju's rules for a container on it.

use itertools::Itertools;

use super::{Draft, Halt, Pick, Query, Verdict};
use crate::estate::words::{counted, few, size, suggestion};
use crate::estate::{Estate, Machine, Phase, Text};
use crate::request::{Directive, juju};

/// MAAS's name for the space of a VLAN that is in none.
const NO_SPACE: &str = "undefined";

pub(super) fn place_on_existing(query: &Query, draft: &mut Draft) -> Result<(), Halt> {
    for (times, directive) in query.on_existing.iter().dedup_with_count() {
        let (machine, what) = match directive {
            Directive::Container { host: Some(word), .. } => {
                let host = find(query, word)?;
                check_size(query, host)?;
                check_spaces(query, host, draft)?;
                (host, "container")
            }
            Directive::Machine(number) => (find(query, number)?, "unit"),
            _ => continue,
        };
        if machine.phase != Phase::Running {
            draft.warn(format!("{} is {}: Juju needs it running", machine.name, machine.status));
        }
        warn_of_finding(query, machine, draft);
        let place = query.estate.place_of(machine);
        let zones = &query.requirements.zones;
        let in_zone = zones.is_empty() || place.zone.is_some_and(|zone| zones.contains(zone));
        let as_asked = in_zone && query.requirements.pools.admits(place.pools);
        let pick = Pick::existing(machine, place.zone, place.pools, as_asked);
        draft.answer.picks.extend(std::iter::repeat_n(pick, times));
        if draft.answer.verdict != Verdict::Misplaced {
            let verdict = if as_asked { Verdict::Fits } else { Verdict::Misplaced };
            draft.conclude(verdict, format!("Juju would put {} on {}, in {place}", counted(times, what), machine.name));
        }
    }
    Ok(())
}

pub(super) fn warn_of_finding(query: &Query, machine: &Machine, draft: &mut Draft) {
    if (query.known.has_finding)(&machine.id) {
        draft.warn(format!("{} already has a finding", machine.name));
    }
}

/// Only the names that start most like `word` are compared with it, as this runs at every keystroke.
pub(super) fn similar_name(word: &str, estate: &Estate) -> String {
    let shared = |name: &&Text| name.bytes().zip(word.bytes()).take_while(|(a, b)| a == b).count();
    suggestion(word, estate.machines.iter().map(|machine| &machine.name).k_largest_by_key(100, shared))
}

/// By Juju's number, or else by id or name.
fn find<'a>(query: &Query<'a>, word: &Text) -> Result<&'a Machine, Halt> {
    let estate = query.estate;
    let numbered = juju::is_machine_number(word);
    let mut found = Vec::new();
    if numbered {
        let number = word.split('/').next().unwrap_or(word);
        let ids = query.known.claims.juju_machine(query.requirements.model.as_deref(), number);
        found.extend(ids.into_iter().filter_map(|id| estate.machine(id)));
    }
    if found.is_empty() {
        found = estate.find(word);
    }
    let names = || few(found.iter().map(|machine| &machine.name));
    match found[..] {
        [machine] => Ok(machine),
        [] if numbered => Err(Halt::unknown(format!("Juju machine {word} is not known: give juju status to --intent"))),
        [] if !estate.account.admin => Err(Halt::unknown(format!("this account sees no machine named '{word}'"))),
        [] => {
            let hint = similar_name(word, estate);
            Err(Halt::invalid(format!("no machine named '{word}'{hint}"), word))
        }
        _ if numbered => {
            Err(Halt::invalid(format!("several models have a machine {word} ({}): name the model", names()), word))
        }
        _ => Err(Halt::invalid(format!("{} machines are named '{word}': give an id", found.len()), word)),
    }
}

fn check_size(query: &Query, host: &Machine) -> Result<(), Halt> {
    let (requirements, name) = (query.requirements, &host.name);
    let architecture = host.maas().and_then(|maas| maas.architecture.split('/').next());
    let lacks = match (requirements.cores, requirements.mem_mib, requirements.arch.as_ref().zip(architecture)) {
        (Some(cores), _, _) if cores > host.cores => format!("{}, needs {cores}", counted(host.cores, "core")),
        (_, Some(mib), _) if mib > host.memory_mib => format!("{} RAM, needs {}", size(host.memory_mib), size(mib)),
        (_, _, Some((wanted, own))) if wanted != own => format!("architecture {own}, needs {wanted}"),
        _ => match (
            requirements.root_disk_mib,
            host.maas().and_then(|maas| maas.disks.iter().map(|disk| disk.bytes >> 20).max()),
        ) {
            (Some(mib), Some(largest)) if mib > largest => {
                format!("no disk over {}, needs {}", size(largest), size(mib))
            }
            _ => return Ok(()),
        },
    };
    Err(Halt::no_fit(format!("the container does not fit: {name} has {lacks}")))
}

/// The rules of Juju 2.8 to 3.x, which finds a host's spaces from its addresses.
pub(super) fn check_spaces(query: &Query, host: &Machine, draft: &mut Draft) -> Result<(), Halt> {
    let (Some(machine), Some(maas)) = (host.maas(), query.estate.maas()) else {
        draft.note("the container's spaces were not checked: OpenStack does not show them");
        return Ok(());
    };
    let linked = machine.interfaces.iter().filter(|interface| !interface.subnets.is_empty());
    let spaces = linked.filter_map(|interface| Some(&interface.vlan.as_ref()?.space));
    let own = spaces.filter(|space| !space.is_empty() && **space != NO_SPACE).unique().sorted().collect_vec();
    let known = || maas.spaces.iter().flatten().map(|space| &space.name);
    let (wanted, unknown): (Vec<_>, Vec<_>) =
        query.requirements.spaces.wanted.iter().partition(|name| maas.spaces.is_none() || known().contains(name));
    for name in unknown {
        draft.warn(format!("Juju silently drops the unknown space {name}{}", suggestion(name, known())));
    }
    let (name, has) = (&host.name, own.iter().join(", "));
    let missing = wanted.iter().filter(|space| !own.contains(space)).join(", ");
    if wanted.is_empty() && own.len() > 1 {
        draft.note("Juju 2.8 to 3.x cannot choose among them: name one with spaces= or --bind");
        return Err(Halt::no_fit(format!("no obvious space for container: {name} is in {has}")));
    }
    if !missing.is_empty() {
        draft.note(format!("{name} has addresses in {}", if own.is_empty() { "no space" } else { &has }));
        return Err(Halt::no_fit(format!("{name} has no available device in space(s) {missing}")));
    }
    Ok(())
}
