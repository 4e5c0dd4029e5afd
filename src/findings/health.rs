//! Machines that are in trouble or left behind, wherever they are.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;

use super::checker::{Checker, is_settled};
use super::facts::Facts;
use super::finding::{Kind, Remedy, Rule};
use crate::estate::{HostState, Machine, Phase};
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
    if checker.estate.nova().is_some() {
        duplicate_names(checker);
    }
}

fn failed(checker: &mut Checker, machine: &Machine) {
    if machine.phase != Phase::Failed {
        return;
    }
    let fault = machine.fault.as_ref().filter(|fault| **fault != machine.status).cloned();
    // A server that got as far as a host may have a disk worth saving.
    let has_run = machine.server().is_some_and(|server| server.host_key.is_some() || machine.host.is_some());
    let remedy = if has_run { Remedy::None } else { checker.removal(machine) };
    let facts = Facts::Failed { status: machine.status.clone(), fault };
    checker.report(machine, Kind::Advisory, Rule::Failed, remedy, facts);
}

fn stuck(checker: &mut Checker, machine: &Machine) {
    if machine.is_stuck(checker.now) {
        let remedy = if machine.phase == Phase::Allocated { checker.removal(machine) } else { Remedy::None };
        let task = machine.server().and_then(|server| server.task.clone());
        let facts = Facts::Stuck { status: machine.status.clone(), task, since: machine.since };
        checker.report(machine, Kind::Advisory, Rule::Stuck, remedy, facts);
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
        let facts = Facts::HostOut { host: host.name.clone(), state: host.state.clone() };
        checker.report(machine, Kind::Advisory, Rule::HostOut, remedy, facts);
    }
}

/// `allocate` with `dry_run` leaves these. Release does nothing to them.
fn left_over_vm(checker: &mut Checker, machine: &Machine) {
    let (Some(maas), Some(host), Phase::Ready) = (machine.maas(), &machine.host, machine.phase) else { return };
    let is_fresh =
        machine.since.is_some_and(|since| checker.now.duration_since(since).as_mins() < COMPOSE_GRACE_MINUTES);
    if !maas.commissioned && !is_fresh && checker.claims.get(&machine.id).is_none() {
        let facts = Facts::LeftOverVm { host: host.clone() };
        checker.advise(machine, Rule::LeftOverVm, facts);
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
    for together in namesakes.into_values() {
        let tracked = together.iter().find(|machine| listed(machine).is_some()).map(|machine| machine.id.clone());
        let facts = Arc::new(Facts::SameName { servers: together.len(), tracked });
        for machine in together.into_iter().filter(|machine| listed(machine).is_none()) {
            checker.advise(machine, Rule::DuplicateName, facts.clone());
        }
    }
}
