//! Zone and pool against what an orchestrator or a policy asked for.

use itertools::Itertools;

use super::checker::{Checker, awaits_host_machine, is_held, is_settled};
use super::labels::Axis;
use super::{Kind, Remedy, Rule};
use crate::estate::{Estate, Machine, Text, label, whereabouts};
use crate::intent::{Claim, PolicyRule, Tracking};

pub fn check(checker: &mut Checker) {
    let (estate, claims) = (checker.estate, checker.claims);
    for machine in checker.machines().filter(|machine| is_held(machine)) {
        let Some(claim) = claims.get(&machine.id).filter(|_| is_settled(estate, machine)) else { continue };
        if !wrong_place(checker, machine, claim) {
            zone_drift(checker, machine, claim);
        }
    }
    for (rule, ids) in claims.governed() {
        for machine in ids.iter().filter_map(|id| estate.machine(id)).filter(|machine| is_settled(estate, machine)) {
            policy_place(checker, machine, rule);
        }
        if !rule.pools.is_empty() && !ids.is_empty() && !sees_pools(estate) {
            checker.skip(Rule::PolicyPlace, "pools were not checked: this account cannot see hosts");
        }
    }
    if estate.maas().is_some() && !claims.has_export() && claims.governed().is_empty() {
        checker.skip(Rule::WrongPlace, "MAAS forgets what was asked for; give a policy or an export with --intent");
    }
}

fn sees_pools(estate: &Estate) -> bool {
    estate.nova().is_none_or(|nova| nova.sees_hosts)
}

/// Whether it reported anything.
fn wrong_place(checker: &mut Checker, machine: &Machine, claim: &Claim) -> bool {
    let estate = checker.estate;
    let Some(requirements) = claim.requirements() else { return false };
    // Nova takes a request for its default zone as no request at all.
    let is_free = estate.nova().is_some_and(|nova| {
        requirements.asked_zones().iter().any(|zone| *zone == nova.default_zone && !nova.zone_binds(zone))
    });
    let asked =
        Asked { zones: if is_free { &[] } else { requirements.asked_zones() }, pools: &requirements.pools.wanted };
    let doubt = |axis, names: &[Text]| match (claim.tracking(), axis) {
        (Tracking::Named, _) => Some("it is matched by name alone".into()),
        (_, Axis::Zone) if claim.zone_in_doubt() => Some("the deployment has changed since it was made".into()),
        _ => unknown(estate, axis, names).filter(|_| !names.iter().any(|name| axis.exists(estate, name))),
    };
    let Some((doubt, sentence)) = asked.judge(estate, machine, doubt) else { return false };
    let (kind, remedy) = verdict(checker, machine, !doubt);
    checker.report(machine, kind, Rule::WrongPlace, remedy, format!("{} asked for {sentence}", claim.orchestrator()));
    true
}

fn policy_place(checker: &mut Checker, machine: &Machine, rule: &PolicyRule) {
    let estate = checker.estate;
    let asked = Asked { zones: &rule.zones, pools: &rule.pools };
    // One misspelt name would otherwise condemn every machine that is in the right place.
    if let Some((doubt, sentence)) = asked.judge(estate, machine, |axis, names| unknown(estate, axis, names)) {
        let (kind, remedy) = verdict(checker, machine, !doubt && is_held(machine));
        checker.report(machine, kind, Rule::PolicyPlace, remedy, format!("rule '{}' asks for {sentence}", rule.name));
    }
}

fn verdict(checker: &Checker, machine: &Machine, certain: bool) -> (Kind, Remedy) {
    (Kind::misplaced_if(certain), if certain { checker.relocation(machine) } else { Remedy::None })
}

fn unknown(estate: &Estate, axis: Axis, names: &[Text]) -> Option<String> {
    let name = names.iter().find(|name| !axis.exists(estate, name))?;
    Some(format!("{} has no {axis} {name}", estate.source))
}

/// An empty list asks for nothing.
struct Asked<'a> {
    zones: &'a [Text],
    pools: &'a [Text],
}

impl Asked<'_> {
    /// If the machine is elsewhere: whether that is in doubt, and the rest of a sentence after "asked for".
    fn judge(
        &self,
        estate: &Estate,
        machine: &Machine,
        doubt: impl Fn(Axis, &[Text]) -> Option<String>,
    ) -> Option<(bool, String)> {
        let place = estate.place_of(machine);
        let knows_pools = machine.maas().is_some() || (sees_pools(estate) && estate.host_of(machine).is_some());
        let axes = [(Axis::Zone, self.zones), (Axis::Pool, if knows_pools { self.pools } else { &[] })];
        let missed = |(axis, names): &(Axis, &[Text])| {
            !names.is_empty() && !axis.of(place).iter().any(|name| names.contains(name))
        };
        let missed = axes.into_iter().filter(missed).collect_vec();
        if missed.is_empty() || awaits_host_machine(estate, machine) {
            return None;
        }
        let doubts =
            missed.iter().map(|&(axis, names)| doubt(axis, names).or(rival_place(estate, machine, axis, names)));
        let doubt = doubts.collect::<Option<Vec<_>>>().and_then(|doubts| doubts.into_iter().next());
        let wanted = missed.iter().map(|(axis, names)| format!("{axis} {}", names.iter().join(" or "))).join(", ");
        let but = doubt.as_ref().map(|doubt| format!(", but {doubt}")).unwrap_or_default();
        Some((doubt.is_some(), format!("{wanted}; it is {}{but}", whereabouts(estate, machine))))
    }
}

/// A sign that a VM is where it should be, and that its host record is what is wrong.
fn rival_place(estate: &Estate, machine: &Machine, axis: Axis, names: &[Text]) -> Option<String> {
    let host = estate.host_of(machine).filter(|host| host.vm_host().is_some())?;
    let asked_place = |machine: &Machine| axis.of(label(machine)).iter().find(|name| names.contains(name)).cloned();
    match estate.machine_under(host).and_then(|under| asked_place(under)).filter(Axis::is_set) {
        Some(name) => Some(format!("the host's own machine is in {axis} {name}")),
        None => asked_place(machine)
            .filter(|_| !axis.of(estate.place_of(machine)).iter().any(Axis::is_set))
            .map(|name| format!("it is labelled {name} and nobody has set the host's {axis}")),
    }
}

/// Juju remembers the zone that it got, and goes on spreading by it.
fn zone_drift(checker: &mut Checker, machine: &Machine, claim: &Claim) {
    let (estate, Some(first)) = (checker.estate, claim.first_zone()) else { return };
    let Some(zone) = estate.place_of(machine).zone else { return };
    let is_telling = match estate.nova() {
        Some(nova) => nova.zone_binds(first) && machine.server().is_some_and(|server| server.pinned_zone.is_none()),
        None => Axis::is_set(first) && machine.zone.as_ref() != Some(first),
    };
    if is_telling && zone != first {
        checker.advise(machine, Rule::ZoneDrift, format!("Juju took it in zone {first}; it is now in {zone}"));
    }
}
