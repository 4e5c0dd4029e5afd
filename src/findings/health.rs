//! Machines that are in trouble or left behind, wherever they are.

use std::collections::HashMap;

use itertools::Itertools;

use super::checker::{Checker, is_settled};
use super::{Kind, Remedy, Rule};
use crate::estate::{Extent, HostState, Leak, Machine, Phase, Text, quantity};
use crate::intent::Tracking;

/// A composed VM waits unowned for minutes before its orchestrator takes it.
const COMPOSE_GRACE_MINUTES: i64 = 30;

pub fn check(checker: &mut Checker) {
    for machine in checker.machines() {
        failed(checker, machine);
        stuck(checker, machine);
        host_out(checker, machine);
        left_over_vm(checker, machine);
    }
    if let Some(nova) = checker.estate.nova() {
        duplicate_names(checker);
        if checker.estate.extent == Extent::Whole {
            for leak in &nova.leaks {
                leaked_allocation(checker, leak);
            }
        }
    }
}

fn failed(checker: &mut Checker, machine: &Machine) {
    if machine.phase != Phase::Failed {
        return;
    }
    let fault = machine.fault.as_ref().filter(|fault| **fault != machine.status).map(|fault| format!(": {fault}"));
    // A server that got as far as a host may have a disk worth saving.
    let has_run = machine.server().is_some_and(|server| server.host_key.is_some() || machine.host.is_some());
    let remedy = if has_run { Remedy::None } else { checker.removal(machine) };
    let evidence = format!("is in state {}{}", machine.status, fault.unwrap_or_default());
    checker.report(machine, Kind::Advisory, Rule::Failed, remedy, evidence);
}

fn stuck(checker: &mut Checker, machine: &Machine) {
    if machine.is_stuck(checker.now) {
        let remedy = if machine.phase == Phase::Allocated { checker.removal(machine) } else { Remedy::None };
        let evidence = format!("has been {} for longer than that usually takes", machine.status);
        checker.report(machine, Kind::Advisory, Rule::Stuck, remedy, evidence);
    }
}

fn host_out(checker: &mut Checker, machine: &Machine) {
    let Some(host) = checker.estate.host_of(machine) else { return };
    let remedy = match host.state {
        HostState::Up | HostState::Reserved => return,
        HostState::Disabled(_) if machine.server().is_some() => Remedy::Migrate,
        HostState::Disabled(_) | HostState::Down => Remedy::None,
    };
    if is_settled(checker.estate, machine) {
        let evidence = format!("its host {} is {}", host.name, host.state.obstacle().unwrap_or_default());
        checker.report(machine, Kind::Advisory, Rule::HostOut, remedy, evidence);
    }
}

/// `allocate` with `dry_run` leaves these. Release does nothing to them.
fn left_over_vm(checker: &mut Checker, machine: &Machine) {
    let (Some(maas), Some(host), Phase::Ready) = (machine.maas(), &machine.host, machine.phase) else { return };
    let is_fresh =
        machine.since.is_some_and(|since| checker.now.duration_since(since).as_mins() < COMPOSE_GRACE_MINUTES);
    if !maas.commissioned && !is_fresh && checker.claims.get(&machine.id).is_none() {
        let evidence =
            format!("is Ready but was never commissioned, as a dry run leaves a VM; it takes room on {host}");
        checker.advise(machine, Rule::LeftOverVm, evidence);
    }
}

/// Within one project. Where an export lists one of them by id, only the others are in question.
fn duplicate_names(checker: &mut Checker) {
    let claims = checker.claims;
    let staying = || checker.estate.machines.iter().filter(|machine| machine.phase != Phase::Releasing);
    let counts = staying().counts_by(|machine| (&machine.owner, &machine.name));
    let mut namesakes: HashMap<_, Vec<&Machine>> = HashMap::new();
    for machine in staying().filter(|machine| counts[&(&machine.owner, &machine.name)] > 1) {
        namesakes.entry((&machine.owner, &machine.name)).or_default().push(machine);
    }
    let listed = |machine: &Machine| claims.get(&machine.id).filter(|claim| *claim.tracking() == Tracking::Listed);
    for crowd in namesakes.into_values() {
        let evidence = Text::from(match crowd.iter().find_map(|machine| Some((machine, listed(machine)?))) {
            Some((machine, claim)) => {
                format!("shares its name with {}, which {} tracks", machine.id, claim.orchestrator())
            }
            None => format!("is one of {} servers of this name in its project", crowd.len()),
        });
        for machine in crowd.into_iter().filter(|machine| listed(machine).is_none()) {
            checker.advise(machine, Rule::DuplicateName, evidence.clone());
        }
    }
}

fn leaked_allocation(checker: &mut Checker, leak: &Leak) {
    let held = leak.resources.iter().map(|(class, amount)| quantity(class, *amount)).join(", ");
    let evidence = format!("holds {held} on {}, but is no server or migration; it may be soft-deleted", leak.host);
    checker.add(
        (&leak.consumer, &leak.consumer),
        Kind::Advisory,
        Rule::LeakedAllocation,
        Remedy::None,
        evidence.into(),
    );
}
