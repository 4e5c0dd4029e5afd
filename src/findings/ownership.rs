//! What the cloud holds against what the orchestrators list.

use std::collections::HashSet;

use super::checker::{Checker, is_held};
use super::facts::Facts;
use super::finding::{Kind, Remedy, Rule, Unchecked};
use crate::estate::{CloudKind, Machine, Phase};
use crate::intent::{Absent, Claim, Tracking};

pub fn check(checker: &mut Checker) {
    let claims = checker.claims;
    for machine in checker.machines() {
        let Some(claim) = claims.get(&machine.id) else { continue };
        not_in_export(checker, machine, claim);
        two_trackers(checker, machine, claim);
        not_deployed(checker, machine, claim);
        if claim.is_deposed() && is_held(machine) {
            let facts = Facts::Deposed { tracker: claim.tracker().clone() };
            checker.report(machine, Kind::Advisory, Rule::Deposed, checker.removal(machine), facts);
        }
    }
    for Absent { id, file, tracker, .. } in claims.absent() {
        let facts = Facts::Gone { tracker: tracker.clone(), file: file.clone() };
        checker.add((id, id), Kind::Advisory, Rule::TrackedGone, Remedy::Orchestrator, facts.into());
    }
    if claims.has_export() {
        no_known_owner(checker);
        if !checker.estate.is_complete() {
            checker.skip(Rule::TrackedGone, Unchecked::MachinesUnread);
        }
    }
    if !claims.has_complete_export() {
        checker.skip(Rule::NotInExport, Unchecked::NoCompleteExport);
    }
}

fn not_in_export(checker: &mut Checker, machine: &Machine, claim: &Claim) {
    let (kind, remedy, file, doubt) = match claim.tracking() {
        Tracking::Stray { file, .. } => (Kind::Stray, checker.removal(machine), file, None),
        Tracking::Unlisted { file, doubt } => (Kind::Advisory, Remedy::None, file, Some(doubt.clone())),
        Tracking::Listed | Tracking::Named | Tracking::Marked => return,
    };
    if is_held(machine) {
        let facts = Facts::NotInExport { tracker: claim.tracker().clone(), file: file.clone(), doubt };
        checker.report(machine, kind, Rule::NotInExport, remedy, facts);
    }
}

/// Removing the outdated entry in the usual way would release the machine under whoever has it now.
fn two_trackers(checker: &mut Checker, machine: &Machine, claim: &Claim) {
    let Some(outdated) = claim.outdated().first() else { return };
    let (file, tracker) = (outdated.file.clone(), claim.tracker().clone());
    let facts = Facts::TwoTrackers { file, outdated: outdated.tracker().clone(), tracker };
    if *claim.tracking() == Tracking::Listed {
        checker.report(machine, Kind::Advisory, Rule::SharedInstance, Remedy::Orchestrator, facts);
    } else {
        checker.advise(machine, Rule::ChangedHands, facts);
    }
}

fn not_deployed(checker: &mut Checker, machine: &Machine, claim: &Claim) {
    if claim.is_expected() && machine.maas().is_some() && machine.owner.is_none() && machine.phase != Phase::Releasing {
        let facts = Facts::NotDeployed { tracker: claim.tracker().clone(), status: machine.status.clone() };
        checker.report(machine, Kind::Advisory, Rule::NotDeployed, Remedy::Orchestrator, facts);
    }
}

fn no_known_owner(checker: &mut Checker) {
    let (estate, claims) = (checker.estate, checker.claims);
    let is_listed = |machine: &&Machine| claims.get(&machine.id).is_some_and(|c| *c.tracking() == Tracking::Listed);
    let projects: HashSet<_> = checker.machines().filter(is_listed).map(|machine| &machine.owner).collect();
    for machine in checker.machines().filter(|machine| is_held(machine) && claims.get(&machine.id).is_none()) {
        let is_in_question = match estate.kind() {
            CloudKind::Maas => !checker.is_vm_host(machine),
            // Projects that no export reaches belong to other people.
            CloudKind::OpenStack => projects.contains(&machine.owner),
        };
        if is_in_question {
            checker.advise(
                machine,
                Rule::NoKnownOwner,
                Facts::NoKnownOwner { owner: estate.owner_of(machine).cloned() },
            );
        }
    }
}
