//! How peers are spread: against a policy, and against common sense.

use std::cmp::Reverse;
use std::collections::HashSet;

use itertools::Itertools;

use super::checker::Checker;
use super::labels::Axis;
use super::{Kind, Remedy, Rule};
use crate::estate::words::{counted, few};
use crate::estate::{Estate, Extent, Host, HostState, Machine, Policy, Text};
use crate::intent::{Across, Claim, Group, PolicyRule, host_name};

/// These rules count what is absent as much as what is there, so they need the whole estate.
pub fn check(checker: &mut Checker) {
    let (estate, claims) = (checker.estate, checker.claims);
    if estate.extent != Extent::Whole {
        return;
    }
    let zones = usable_zones(estate);
    for (rule, ids) in claims.governed() {
        policy_spread(checker, rule, ids, &zones);
    }
    let server_groups = estate.nova().into_iter().flat_map(|nova| &nova.groups);
    let affine = server_groups.filter(|group| matches!(group.policy, Policy::Affinity | Policy::SoftAffinity));
    let affine: HashSet<&Text> = affine.flat_map(|group| &group.members).collect();
    for group in claims.groups().iter().filter(|group| group.members.len() > 1) {
        let members = checker.settled(&group.members);
        // While a member is moving, the rest say nothing about the whole.
        if members.len() < group.members.len() || members.iter().any(|member| affine.contains(&member.id)) {
            continue;
        }
        if !one_host(checker, group, &members) && zones.len() > 1 {
            one_zone(checker, group, &members);
        }
        odd_pool(checker, group, &members);
    }
}

/// The machines by place, in order of name. Those with no place are left out.
pub fn crowds<'a, K: Ord + std::hash::Hash>(
    machines: &[&'a Machine],
    place: impl Fn(&'a Machine) -> Option<K>,
) -> Vec<(K, Vec<&'a Machine>)> {
    let by_name = machines.iter().copied().sorted_by_key(|machine| (&machine.name, &machine.id));
    let crowds = by_name.filter_map(|machine| Some((place(machine)?, machine))).into_group_map();
    crowds.into_iter().sorted_by(|a, b| a.0.cmp(&b.0)).collect()
}

pub fn names(crowd: &[&Machine]) -> String {
    few(crowd.iter().map(|machine| &machine.name))
}

/// The zones that hold something. MAAS's `default` is no place to spread to.
fn usable_zones(estate: &Estate) -> HashSet<&Text> {
    match estate.nova() {
        Some(nova) if !nova.sees_hosts => estate.zones.iter().collect(),
        Some(_) => estate.hosts.iter().filter(|host| host.state == HostState::Up).map(|host| &host.zone).collect(),
        None => {
            let metal = estate.machines.iter().filter(|machine| machine.is_metal()).flat_map(|machine| &machine.zone);
            metal.chain(estate.hosts.iter().map(|host| &host.zone)).filter(|zone| Axis::is_set(zone)).collect()
        }
    }
}

/// No zone or host may hold more than an even share, rounded up.
fn policy_spread(checker: &mut Checker, rule: &PolicyRule, ids: &[Text], zones: &HashSet<&Text>) {
    let (estate, Some(across)) = (checker.estate, rule.spread) else { return };
    let mut members = checker.settled(ids);
    let (crowds, places, noun) = match across {
        Across::Zones => {
            let crowds = crowds(&members, |machine| estate.place_of(machine).zone.cloned());
            let named = rule.zones.iter().unique().filter(|zone| estate.zones.contains(zone));
            (crowds, if rule.zones.is_empty() { zones.len() } else { named.count() }, "zone")
        }
        Across::Hosts => {
            members.retain(|machine| !machine.is_metal());
            let within = |names: &[Text], own: &[Text]| names.is_empty() || own.iter().any(|own| names.contains(own));
            let allowed = |host: &&Host| {
                host.state == HostState::Up
                    && within(&rule.zones, std::slice::from_ref(&host.zone))
                    && within(&rule.pools, &host.pools)
            };
            let hosts =
                if estate.hosts.is_empty() { members.len() } else { estate.hosts.iter().filter(allowed).count() };
            (crowds(&members, |machine| host_name(estate, machine)), hosts, "host")
        }
    };
    let share = members.len().div_ceil(places.max(1));
    // Members or hosts that this account cannot see would change the share.
    let certain = estate.is_complete() && (across == Across::Zones || !estate.hosts.is_empty());
    for (place, mut crowd) in crowds.into_iter().filter(|(_, crowd)| crowd.len() > share) {
        let evidence = format!(
            "rule '{}' spreads {} over {}, but {place} has {}: {}",
            rule.name,
            members.len(),
            counted(places, noun),
            crowd.len(),
            names(&crowd)
        );
        // Only as many need go as there are too many, and the newest have the least to lose.
        crowd.sort_by_key(|machine| Reverse(machine.held_since));
        let remedy = |checker: &Checker, position: usize| match crowd.get(position) {
            Some(machine) if certain && position < crowd.len() - share => checker.relocation(machine),
            _ => Remedy::None,
        };
        checker.report_crowd(&crowd, Kind::misplaced_if(certain), Rule::PolicySpread, remedy, evidence);
    }
}

fn advise_all(checker: &mut Checker, members: &[&Machine], rule: Rule, evidence: String) {
    checker.report_crowd(members, Kind::Advisory, rule, |_, _| Remedy::None, evidence);
}

/// Whether it reported anything.
fn one_host(checker: &mut Checker, group: &Group, members: &[&Machine]) -> bool {
    let estate = checker.estate;
    let host = members.iter().map(|machine| host_name(estate, machine)).all_equal_value();
    let Some(host) = host.ok().flatten().filter(|_| estate.hosts.len() != 1) else { return false };
    advise_all(checker, members, Rule::OneHost, format!("all {} of {} run on {host}", members.len(), group.name));
    true
}

fn one_zone(checker: &mut Checker, group: &Group, members: &[&Machine]) {
    let estate = checker.estate;
    let Ok(Some(zone)) = members.iter().map(|machine| estate.place_of(machine).zone).all_equal_value() else { return };
    let meant = |claim: &Claim| {
        claim.is_worker() || claim.requirements().is_some_and(|requirements| requirements.asked_zones().len() == 1)
    };
    if !members.iter().all(|machine| checker.tracker(machine).is_some_and(meant)) {
        advise_all(
            checker,
            members,
            Rule::OneZone,
            format!("all {} of {} are in zone {zone}", members.len(), group.name),
        );
    }
}

fn odd_pool(checker: &mut Checker, group: &Group, members: &[&Machine]) {
    let estate = checker.estate;
    let mut pools =
        members.iter().map(|machine| (estate.place_of(machine).pools, *machine)).into_group_map().into_iter();
    let Some((one, other)) = pools.by_ref().collect_tuple() else { return };
    let ((own, odd), (usual, rest)) = if one.1.len() < other.1.len() { (one, other) } else { (other, one) };
    let ([odd], [_, _, ..]) = (&odd[..], &rest[..]) else { return };
    let asked_for_pool =
        checker.tracker(odd).and_then(Claim::requirements).is_some_and(|requirements| !requirements.pools.is_empty());
    // Nova's aggregates overlap, and most hosts are in none.
    if asked_for_pool || usual.is_empty() || own.iter().any(|pool| usual.contains(pool)) {
        return;
    }
    let own = if own.is_empty() { "no pool".into() } else { format!("pool {}", few(own)) };
    let evidence = format!("is in {own}; the other {} of {} are in {}", rest.len(), group.name, few(usual));
    checker.advise(odd, Rule::OddPool, evidence);
}
