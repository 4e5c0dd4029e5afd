//! Whether Nova's scheduler would put a server where it is.

use std::collections::HashMap;

use super::checker::{Checker, is_settled};
use super::facts::{Facts, Location, Project, Wanted};
use super::finding::{Kind, Remedy, Rule, Unchecked};
use crate::estate::{ComputeHost, Host, Machine, Nova, PINNED_ZONE_VERSION, SPECS_FILTER, Server, TENANT_FILTER, Text};
use crate::placement::admission;

const NEED_HOSTS: [Rule; 4] = [Rule::FlavorTraits, Rule::AggregateSpecs, Rule::TenantHost, Rule::HostOut];

pub fn check(checker: &mut Checker) {
    let estate = checker.estate;
    let Some(nova) = estate.nova() else { return };
    let reads_pins = nova.microversion >= PINNED_ZONE_VERSION;
    let mut confined = HashMap::new();
    for machine in checker.machines().filter(|machine| is_settled(estate, machine)) {
        let Some(server) = machine.server() else { continue };
        let host = estate.host_of(machine).and_then(|host| Some((host, host.compute()?)));
        // Blazar gives each reservation a zone, which is no real place.
        if !host.is_some_and(|(_, compute)| is_reserved(compute)) {
            if reads_pins { pinned_zone(checker, nova, machine, server) } else { crossed_zones(checker, nova, machine) }
        }
        let Some((host, compute)) = host.filter(|_| nova.sees_hosts) else { continue };
        flavor(checker, nova, machine, server, (host, compute));
        if let Some(project) = &machine.owner {
            let is_confined = *confined.entry(project).or_insert_with(|| admission::is_confined(nova, project));
            tenant(checker, nova, machine, (project, is_confined), compute);
        }
    }

    if !reads_pins {
        let reason = Unchecked::NovaTooOld { microversion: nova.microversion, needed: PINNED_ZONE_VERSION };
        checker.skip(Rule::PinnedZone, reason);
    }
    if !nova.sees_hosts {
        for rule in NEED_HOSTS {
            checker.skip(rule, Unchecked::HostsHidden);
        }
    } else if nova.scheduler.is_none() && nova.aggregates.iter().any(|aggregate| aggregate.tenants().next().is_some()) {
        checker.skip(Rule::TenantHost, Unchecked::NoSchedulerSettings);
    }
}

fn is_reserved(host: &ComputeHost) -> bool {
    host.aggregates.iter().any(|aggregate| aggregate.is_host_reservation())
}

fn pinned_zone(checker: &mut Checker, nova: &Nova, machine: &Machine, server: &Server) {
    let estate = checker.estate;
    let Some(pin) = server.pinned_zone.as_ref().filter(|pin| !pin.starts_with("blazar")) else { return };
    if estate.place_of(machine).zone != Some(pin) && nova.zone_binds(pin) {
        let facts = Facts::Pin { wanted: Wanted::zone(pin), actual: Location::of(estate, machine) };
        checker.report(machine, Kind::Misplaced, Rule::PinnedZone, Remedy::Migrate, facts);
    }
}

fn crossed_zones(checker: &mut Checker, nova: &Nova, machine: &Machine) {
    let Some(last) = nova.moves.get(&machine.id) else { return };
    let (Some(from), Some(to)) = (checker.estate.host(&last.from), checker.estate.host_of(machine)) else { return };
    if from.zone != to.zone {
        let facts =
            Facts::ZoneChanged { wanted: Wanted::zone(&from.zone), actual: Location::of(checker.estate, machine) };
        checker.advise(machine, Rule::CrossedZones, facts);
    }
}

fn flavor(checker: &mut Checker, nova: &Nova, machine: &Machine, server: &Server, on: (&Host, &ComputeHost)) {
    let ((host, compute), shape, settings) = (on, &server.shape, nova.scheduler.as_ref());
    // Every real host has some trait, so none means that they were not read.
    let traits = admission::traits(host, shape).filter(|_| !compute.traits.is_empty());
    let specs = if settings.is_some_and(|settings| settings.runs(SPECS_FILTER)) {
        admission::specs_filter(compute, shape)
    } else {
        admission::scoped_specs(compute, shape)
    };
    let isolation = settings.filter(|settings| settings.enable_isolated_aggregate_filtering);
    // The image's traits can open an isolated aggregate too, and they are not read.
    let isolated = isolation.and_then(|_| admission::isolated_aggregates(compute, shape));
    for (refusal, kind, rule) in [
        (traits, Kind::Misplaced, Rule::FlavorTraits),
        (specs, Kind::Misplaced, Rule::AggregateSpecs),
        (isolated, Kind::Advisory, Rule::IsolatedHost),
    ] {
        if let Some(refusal) = refusal {
            let actual = Location::of(checker.estate, machine);
            let facts = Facts::Flavor { flavor: shape.name.clone(), wanted: shape.specs.clone(), actual, refusal };
            checker.report(machine, kind, rule, Remedy::Migrate, facts);
        }
    }
}

/// The filter keeps others out of a tenant's hosts, and the prefilter keeps the tenant in. Neither is on by default.
fn tenant(
    checker: &mut Checker,
    nova: &Nova,
    machine: &Machine,
    (project, is_confined): (&Text, bool),
    compute: &ComputeHost,
) {
    let may_filter = nova.scheduler.as_ref().is_none_or(|settings| settings.runs(TENANT_FILTER));
    let kept_out = may_filter.then(|| admission::tenant_filter(compute, project)).flatten();
    let Some(refusal) = kept_out.or_else(|| is_confined.then(|| admission::tenant_prefilter(compute, project))?) else {
        return;
    };
    let (wanted, is_enforced) = (Project { project: nova.project_name(project).clone() }, nova.scheduler.is_some());
    let facts = Facts::Tenant { wanted, actual: Location::of(checker.estate, machine), refusal, is_enforced };
    let remedy = if is_enforced { Remedy::Migrate } else { Remedy::None };
    checker.report(machine, Kind::misplaced_if(is_enforced), Rule::TenantHost, remedy, facts);
}
