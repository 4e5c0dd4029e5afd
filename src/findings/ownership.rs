//! What the cloud holds against what the orchestrators list.

use std::collections::HashSet;

use super::checker::{Checker, is_held};
use super::{Kind, Remedy, Rule};
use crate::estate::{Machine, Phase, Text};
use crate::intent::{Absent, Claim, Doubt, Tracking};

pub fn check(checker: &mut Checker) {
    let claims = checker.claims;
    for machine in checker.machines() {
        let Some(claim) = claims.get(&machine.id) else { continue };
        match claim.tracking() {
            Tracking::Stray { file, .. } if is_held(machine) => stray(checker, machine, claim, file),
            Tracking::Unlisted { file, doubt } if is_held(machine) => unlisted(checker, machine, claim, file, *doubt),
            Tracking::Reused { file, was } => {
                checker.advise(machine, Rule::ChangedHands, format!("{file} lists it as {was}; it is now {claim}"));
            }
            _ => not_deployed(checker, machine, claim),
        }
    }
    for absent in claims.absent() {
        tracked_gone(checker, absent);
    }
    if claims.has_export() {
        no_known_owner(checker);
        if !checker.estate.is_complete() {
            checker.skip(Rule::TrackedGone, "some machines are unread or hidden, so none can be called gone");
        }
    }
    if !claims.has_complete_export() {
        let reason = "a stray takes an export from Juju or Cluster API, and --intent-complete";
        checker.skip(Rule::NotInExport, reason);
    }
}

fn stray(checker: &mut Checker, machine: &Machine, claim: &Claim, file: &Text) {
    let evidence = format!("marked as {claim}, but {file} is complete, newer and lacks it");
    checker.report(machine, Kind::Stray, Rule::NotInExport, checker.removal(machine), evidence);
}

fn unlisted(checker: &mut Checker, machine: &Machine, claim: &Claim, file: &Text, doubt: Doubt) {
    let doubt = match doubt {
        Doubt::MaybeAnotherModel => "may be of another model with that name",
        Doubt::NotDeclaredComplete => "was not declared complete",
        Doubt::CutShort => "looks filtered or cut short",
        Doubt::AgeUnknown => "may be older: the machine's age is unknown",
        Doubt::NewerThanExport => "may be older than the machine",
    };
    checker.advise(machine, Rule::NotInExport, format!("marked as {claim}; {file} lacks it, but {doubt}"));
}

fn not_deployed(checker: &mut Checker, machine: &Machine, claim: &Claim) {
    if claim.is_expected() && machine.maas().is_some() && machine.owner.is_none() && machine.phase != Phase::Releasing {
        let evidence = format!("tracked as {claim}, but it is {} and not deployed", machine.status);
        checker.report(machine, Kind::Advisory, Rule::NotDeployed, Remedy::Orchestrator, evidence);
    }
}

fn tracked_gone(checker: &mut Checker, Absent { id, file, claim }: &Absent) {
    let evidence = format!("{file} lists it as {claim}, but {} has no such machine", checker.estate.source);
    checker.add((id, id), Kind::Advisory, Rule::TrackedGone, Remedy::Orchestrator, evidence.into());
}

/// On Nova, only in the projects that the exports reach: the rest belong to other people.
fn no_known_owner(checker: &mut Checker) {
    let claims = checker.claims;
    let is_listed = |machine: &&Machine| claims.get(&machine.id).is_some_and(|c| *c.tracking() == Tracking::Listed);
    let projects: HashSet<_> = checker.machines().filter(is_listed).map(|machine| &machine.owner).collect();
    let evidence = Text::from("no known owner: it has no marks and no export lists it, which does not prove it stray");
    for machine in checker.machines().filter(|machine| is_held(machine) && claims.get(&machine.id).is_none()) {
        if (machine.maas().is_some() || projects.contains(&machine.owner)) && !checker.carries_host(machine) {
            checker.advise(machine, Rule::NoKnownOwner, evidence.clone());
        }
    }
}
