//! Zone and pool against what an orchestrator or a policy asked for.

use super::checker::{Checker, awaits_host_machine, is_held, is_set, is_settled};
use super::facts::{AskedBy, Axis, Facts, Location, PlaceDoubt, Wanted};
use super::finding::{Kind, Remedy, Rule, Unchecked};
use crate::estate::{Cloud, CloudKind, Estate, Machine, Text, label};
use crate::intent::{Claim, PolicyRule, Tracking};
use crate::placement::admission;

pub fn check(checker: &mut Checker) {
    let (estate, claims) = (checker.estate, checker.claims);
    for machine in checker.machines().filter(|machine| is_held(machine)) {
        let Some(claim) = claims.get(&machine.id).filter(|_| is_settled(estate, machine)) else { continue };
        match wrong_place(estate, machine, claim) {
            Some(miss) => {
                miss.report(checker, machine, Rule::WrongPlace, AskedBy::Orchestrator(claim.tracker().orchestrator()))
            }
            None => zone_drift(checker, machine, claim),
        }
    }
    for (rule, ids) in claims.governed() {
        for machine in ids.iter().filter_map(|id| estate.machine(id)).filter(|machine| is_settled(estate, machine)) {
            if checker.kind_so_far(Rule::PolicyPlace, machine) != Some(Kind::Misplaced)
                && let Some(miss) = policy_place(estate, machine, rule)
            {
                miss.report(checker, machine, Rule::PolicyPlace, AskedBy::PolicyRule(rule.name.clone()));
            }
        }
        if !rule.pools.is_empty() && !ids.is_empty() && estate.nova().is_some_and(|nova| !nova.sees_hosts) {
            checker.skip(Rule::PolicyPlace, Unchecked::HostsHidden);
        }
    }
    if estate.kind() == CloudKind::Maas && !claims.has_export() && claims.governed().is_empty() {
        checker.skip(Rule::WrongPlace, Unchecked::NoRequests);
    }
}

fn wrong_place(estate: &Estate, machine: &Machine, claim: &Claim) -> Option<Miss> {
    let requirements = claim.requirements()?;
    let zones = requirements.asked_zones();
    let is_free = estate.nova().is_some_and(|nova| admission::ignores_zones(nova, zones));
    let asked =
        Wanted { zones: if is_free { Vec::new() } else { zones.to_vec() }, pools: requirements.pools.wanted.clone() };
    let was_outside = claim.first_zone().is_some_and(|first| !zones.contains(first));
    Miss::find(estate, machine, asked, |axis, names| match (claim.tracking(), axis) {
        (Tracking::Named, _) => Some(PlaceDoubt::MatchedByName),
        _ if claim.may_be_reused() => Some(PlaceDoubt::MaybeReused),
        (_, Axis::Zone) if claim.zone_in_doubt() => Some(PlaceDoubt::DeploymentChanged),
        (_, Axis::Zone) if was_outside && requirements.directives.is_empty() => Some(PlaceDoubt::PlacedByName),
        _ => unknown_place(estate, axis, names).filter(|_| !names.iter().any(|name| axis.exists(estate, name))),
    })
}

fn policy_place(estate: &Estate, machine: &Machine, rule: &PolicyRule) -> Option<Miss> {
    let asked = Wanted { zones: rule.zones.clone(), pools: rule.pools.clone() };
    // Without this doubt, one misspelt name would make every machine in the right place misplaced.
    Miss::find(estate, machine, asked, |axis, names| unknown_place(estate, axis, names))
}

fn unknown_place(estate: &Estate, axis: Axis, names: &[Text]) -> Option<PlaceDoubt> {
    names
        .iter()
        .find(|name| !axis.exists(estate, name))
        .map(|name| PlaceDoubt::NoSuchPlace { axis, name: name.clone() })
}

/// A machine that is not where it was asked to be.
struct Miss {
    wanted: Wanted,
    /// Only if every part that it misses is in doubt.
    doubt: Option<PlaceDoubt>,
}

impl Miss {
    fn find(
        estate: &Estate,
        machine: &Machine,
        mut wanted: Wanted,
        doubt: impl Fn(Axis, &[Text]) -> Option<PlaceDoubt>,
    ) -> Option<Miss> {
        let knows_pools = match &estate.cloud {
            Cloud::Maas(_) => true,
            Cloud::Nova(nova) => nova.sees_hosts && estate.host_of(machine).is_some(),
        };
        if !knows_pools {
            wanted.pools.clear();
        }
        let place = estate.place_of(machine);
        if wanted.allows(place) || awaits_host_machine(estate, machine) {
            return None;
        }
        let axes = [(Axis::Zone, &wanted.zones), (Axis::Pool, &wanted.pools)];
        let missed = axes.into_iter().filter(|(axis, names)| !Wanted::on(*axis, names).allows(place));
        let doubts = missed.map(|(axis, names)| doubt(axis, names).or(host_record_doubt(estate, machine, axis, names)));
        let doubt = doubts.collect::<Option<Vec<_>>>().and_then(|doubts| doubts.into_iter().next());
        Some(Miss { wanted, doubt })
    }

    fn report(self, checker: &mut Checker, machine: &Machine, rule: Rule, asked_by: AskedBy) {
        let Miss { wanted, doubt } = self;
        let certain = doubt.is_none() && is_held(machine);
        let remedy = if certain { checker.relocation(machine, &wanted) } else { Remedy::None };
        let facts = Facts::Request { asked_by, wanted, actual: Location::of(checker.estate, machine), doubt };
        checker.report(machine, Kind::misplaced_if(certain), rule, remedy, facts);
    }
}

/// A sign that a VM is where it should be, and that its host record is what is wrong.
fn host_record_doubt(estate: &Estate, machine: &Machine, axis: Axis, names: &[Text]) -> Option<PlaceDoubt> {
    let host = estate.host_of(machine).filter(|host| host.vm_host().is_some())?;
    let asked_place = |machine: &Machine| axis.of(label(machine)).iter().find(|name| names.contains(name)).cloned();
    match estate.machine_under(host).and_then(|under| asked_place(under)).filter(is_set) {
        Some(name) => Some(PlaceDoubt::HostMachineIsThere { axis, name }),
        None => asked_place(machine)
            .filter(|_| !axis.of(estate.place_of(machine)).iter().any(is_set))
            .map(|name| PlaceDoubt::HostRecordUnset { axis, name }),
    }
}

/// Juju remembers the zone that it got, and goes on spreading by it.
fn zone_drift(checker: &mut Checker, machine: &Machine, claim: &Claim) {
    let estate = checker.estate;
    let Some((first, zone)) = claim.first_zone().zip(estate.place_of(machine).zone) else { return };
    let is_drift = match &estate.cloud {
        Cloud::Nova(nova) => nova.zone_binds(first) && machine.server().is_some_and(|it| it.pinned_zone.is_none()),
        Cloud::Maas(_) => is_set(first) && machine.zone.as_ref() != Some(first),
    };
    // A zone that no longer exists was renamed. If MAAS had deleted it, the machine would be in zone default.
    let is_renamed = !Axis::Zone.exists(estate, first) && is_set(zone);
    if is_drift && zone != first && !is_renamed {
        let facts = Facts::ZoneChanged { wanted: Wanted::zone(first), actual: Location::of(estate, machine) };
        checker.advise(machine, Rule::ZoneDrift, facts);
    }
}
