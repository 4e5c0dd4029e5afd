//! What a write will do, in sentences.

use std::collections::HashSet;

use jiff::{SignedDuration, Timestamp};

use super::{Advice, Effect, Item, Operation, Plan, Verb};
use crate::cloud::Erase;
use crate::estate::words::{age, few};
use crate::estate::{Extent, MEMORY, Machine, VCPU, label, quantity};
use crate::findings::{Kind, Remedy};
use crate::intent::Tracking;
use crate::live::Analysis;
use crate::placement::{self, Verdict};

/// A forecast copies the estate, so a long batch gets one only for its first machines.
const FORECASTS: usize = 30;

pub(super) fn fate(operation: &Operation, machine: &Machine) -> String {
    match (operation, machine.maas()) {
        (Operation::Relabel(new), _) => format!("{} → {new}", label(machine)),
        (Operation::RelabelEither { record, machine }, _) => format!("{record}, or {machine}"),
        (Operation::Release, None) => "deleted".into(),
        (Operation::Release, Some(maas)) => match (machine.is_metal(), maas.commissioned) {
            (true, true) => "back to Ready".into(),
            (true, false) => "back to New".into(),
            (false, true) => "Ready or deleted".into(),
            (false, false) => "probably deleted".into(),
        },
    }
}

pub fn erasing(erase: Erase) -> &'static str {
    match erase {
        Erase::Quick => "Erase the disks: quickly, their start and end.",
        Erase::Secure => "Erase the disks: with the drives' secure erase.",
        Erase::Full => "Erase the disks: overwrite them in full.",
    }
}

/// Adds the consequences to the items of one source, and warns of what they take together.
pub(super) fn describe_releases(plan: &mut Plan, source: usize, analysis: &Analysis) {
    // Part of an estate would give a wrong forecast, and make every group look small.
    let whole = analysis.estate.extent == Extent::Whole;
    let mut released = HashSet::new();
    for (rank, item) in plan.items.iter_mut().filter(|item| item.target.source == source).enumerate() {
        released.insert(item.target.id.clone());
        let cautions = std::mem::take(&mut item.effects);
        item.effects.extend(losses(&item.machine, analysis));
        item.effects.extend(cautions);
        better_ways(item, analysis);
        item.effects.extend(proof(&item.machine, analysis));
        item.effects.extend(capacity(&item.machine, analysis));
        let needs_replacing =
            item.tracked || item.findings.first().is_some_and(|finding| finding.kind == Kind::Misplaced);
        if whole && rank < FORECASTS && needs_replacing {
            item.effects.push(forecast(&item.machine, analysis));
        }
    }
    for group in analysis.claims.groups().iter().filter(|_| whole) {
        let taken = group.members.iter().filter(|member| released.contains(*member)).count();
        let all = group.members.len();
        // Half of a control plane is its quorum.
        if taken * 2 > all || (group.control_plane && taken > 0 && taken * 2 == all) {
            plan.warnings.push(match all {
                1 => format!("This is the only machine of {}.", group.name),
                _ => format!("This takes {taken} of the {all} machines of {}.", group.name),
            });
        }
    }
}

fn losses(machine: &Machine, analysis: &Analysis) -> Vec<Effect> {
    let fate = match (machine.maas(), machine.server()) {
        (Some(maas), _) if machine.is_metal() => {
            let state = if maas.commissioned { "Ready" } else { "New" };
            format!("MAAS powers it off and returns it to {state}; what is installed on it is lost.")
        }
        (Some(maas), _) if maas.commissioned => {
            "It should return to Ready, but MAAS may delete any VM and its disks.".into()
        }
        (Some(_), _) => "MAAS will probably delete this VM and its disks.".into(),
        (_, Some(server)) if server.boots_from_volume => {
            "Nova deletes this server, and volumes set to go with it.".into()
        }
        _ => "Nova deletes this server and its local disks.".into(),
    };
    let erasing = analysis.estate.maas().and_then(|maas| match maas.erases_on_release {
        Some(true) if maas.is_before([3, 5]) => {
            Some(Effect::Loss("This MAAS erases the disks on every release.".into()))
        }
        Some(true) => Some(Effect::Loss(
            "This MAAS erases the disks on every release, by its own method whichever is chosen.".into(),
        )),
        Some(false) => None,
        None => Some(Effect::Caution("Not read: whether this MAAS erases disks on release.".into())),
    });
    let workloads = analysis.claims.get(&machine.id).map(|claim| claim.workloads()).filter(|units| !units.is_empty());
    let workloads = workloads.map(|units| Effect::Loss(format!("It runs {}.", few(units))));
    [Some(Effect::Loss(fate)), erasing, workloads].into_iter().flatten().collect()
}

fn better_ways(item: &mut Item, analysis: &Analysis) {
    let gentler = item.findings.iter().find(|finding| matches!(finding.remedy, Remedy::Relabel | Remedy::Migrate));
    if let Some(advice) =
        gentler.filter(|_| !item.is_remedy(Verb::Release)).map(|finding| Advice::on(finding, analysis))
    {
        item.effects.push(Effect::Caution(format!("It needs no release. {}", advice.text)));
        item.effects.extend(advice.command.clone().map(Effect::Command));
        item.command = advice.command;
    }
    match analysis.claims.get(&item.machine.id).filter(|claim| claim.is_tracked()) {
        None if item.findings.iter().all(|finding| finding.kind != Kind::Stray) => {
            item.effects.push(Effect::Caution("No known owner tracks it, which does not prove it unused.".into()));
        }
        None => {}
        Some(claim) => {
            let aftermath = claim.after_release().trim_end_matches('.');
            item.effects.push(Effect::Caution(format!("Tracked by {claim}. If released here, {aftermath}.")));
            if let Some(command) = claim.command() {
                item.effects.push(Effect::Fact(format!("{}'s own command is:", claim.orchestrator())));
                item.effects.push(Effect::Command(command.clone()));
                item.command.get_or_insert(command);
            }
        }
    }
}

/// A stray rests on two times, and a file's can mislead: a plain copy of an old export looks new.
fn proof(machine: &Machine, analysis: &Analysis) -> Option<Effect> {
    let Tracking::Stray { file, taken } = analysis.claims.get(&machine.id)?.tracking() else { return None };
    let held = machine.held_since?.checked_sub(SignedDuration::from_secs(analysis.estate.clock_skew_seconds)).ok()?;
    let (held, made) = (age(held, Timestamp::now()), age(*taken, Timestamp::now()));
    Some(Effect::Fact(format!(
        "Held for {held}; {file} is dated {made} ago. A copy of an older export proves nothing."
    )))
}

fn capacity(machine: &Machine, analysis: &Analysis) -> Option<Effect> {
    let size = format!("{} and {}", quantity(VCPU, machine.cores), quantity(MEMORY, machine.memory_mib));
    let keeps_its_share = machine.maas().is_some_and(|maas| maas.commissioned);
    Some(Effect::Fact(match &machine.host {
        Some(host) if keeps_its_share => format!("If it stays, it keeps its {size} on {host}."),
        Some(host) => format!("{host} gets back {size}."),
        None if machine.is_metal() => {
            format!("{} gets back a machine with {size}.", analysis.estate.place_of(machine))
        }
        None => return None,
    }))
}

fn forecast(machine: &Machine, analysis: &Analysis) -> Effect {
    let answer = placement::replacement(machine, &analysis.estate, &analysis.claims);
    match answer.verdict {
        Verdict::Fits => Effect::Fact(format!("A replacement would fit: {}.", answer.headline)),
        Verdict::Misplaced => Effect::Caution(format!("A replacement would be misplaced too: {}.", answer.headline)),
        Verdict::Unknown => Effect::Fact(format!("Where a replacement would land is unknown: {}.", answer.headline)),
        _ => Effect::Caution(format!("A replacement would fail: {}.", answer.headline)),
    }
}
