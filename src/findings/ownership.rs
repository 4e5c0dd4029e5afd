//! What the cloud holds against what the orchestrators list.

use std::collections::HashSet;

use super::inquiry::{Inquiry, is_held};
use super::{Kind, Remedy, Rule};
use crate::estate::{Machine, Phase, Text};
use crate::intent::{Absent, Claim, Doubt, Standing};

pub fn check(inquiry: &mut Inquiry) {
    let claims = inquiry.claims;
    for machine in inquiry.machines() {
        let Some(claim) = claims.get(&machine.id) else { continue };
        match claim.standing() {
            Standing::Stray { file, .. } if is_held(machine) => stray(inquiry, machine, claim, file),
            Standing::Unlisted { file, doubt } if is_held(machine) => unlisted(inquiry, machine, claim, file, *doubt),
            Standing::Reused { file, was } => {
                inquiry.advise(machine, Rule::ChangedHands, format!("{file} lists it as {was}; it is now {claim}"));
            }
            _ => not_deployed(inquiry, machine, claim),
        }
    }
    for absent in claims.absent() {
        tracked_gone(inquiry, absent);
    }
    if claims.has_export() {
        no_known_owner(inquiry);
        if !inquiry.estate.is_complete() {
            inquiry.skip(Rule::TrackedGone, "some machines are unread or hidden, so none can be called gone");
        }
    }
    if !claims.has_complete_export() {
        let reason = "a stray takes an export from Juju or Cluster API, and --intent-complete";
        inquiry.skip(Rule::NotInExport, reason);
    }
}

fn stray(inquiry: &mut Inquiry, machine: &Machine, claim: &Claim, file: &Text) {
    let evidence = format!("marked as {claim}, but {file} is complete, newer and lacks it");
    inquiry.report(machine, Kind::Stray, Rule::NotInExport, inquiry.removal(machine), evidence);
}

fn unlisted(inquiry: &mut Inquiry, machine: &Machine, claim: &Claim, file: &Text, doubt: Doubt) {
    let doubt = match doubt {
        Doubt::MaybeAnotherModel => "may be of another model with that name",
        Doubt::NotDeclaredComplete => "was not declared complete",
        Doubt::CutShort => "looks filtered or cut short",
        Doubt::AgeUnknown => "may be older: the machine's age is unknown",
        Doubt::NewerThanExport => "may be older than the machine",
    };
    inquiry.advise(machine, Rule::NotInExport, format!("marked as {claim}; {file} lacks it, but {doubt}"));
}

fn not_deployed(inquiry: &mut Inquiry, machine: &Machine, claim: &Claim) {
    if claim.is_expected() && machine.maas().is_some() && machine.owner.is_none() && machine.phase != Phase::Releasing {
        let evidence = format!("tracked as {claim}, but it is {} and not deployed", machine.status);
        inquiry.report(machine, Kind::Advisory, Rule::NotDeployed, Remedy::Orchestrator, evidence);
    }
}

fn tracked_gone(inquiry: &mut Inquiry, Absent { id, file, claim }: &Absent) {
    let evidence = format!("{file} lists it as {claim}, but {} has no such machine", inquiry.estate.source);
    inquiry.add((id, id), Kind::Advisory, Rule::TrackedGone, Remedy::Orchestrator, evidence.into());
}

/// On Nova, only in the projects that the exports reach: the rest belong to other people.
fn no_known_owner(inquiry: &mut Inquiry) {
    let claims = inquiry.claims;
    let is_listed = |machine: &&Machine| claims.get(&machine.id).is_some_and(|c| *c.standing() == Standing::Listed);
    let projects: HashSet<_> = inquiry.machines().filter(is_listed).map(|machine| &machine.owner).collect();
    let evidence = Text::from("no known owner: it has no marks and no export lists it, which does not prove it stray");
    for machine in inquiry.machines().filter(|machine| is_held(machine) && claims.get(&machine.id).is_none()) {
        if (machine.maas().is_some() || projects.contains(&machine.owner)) && !inquiry.carries_host(machine) {
            inquiry.advise(machine, Rule::NoKnownOwner, evidence.clone());
        }
    }
}
