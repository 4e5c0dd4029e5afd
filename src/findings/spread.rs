//! How machines that belong together are spread over zones, hosts and pools.

use std::cmp::Reverse;
use std::collections::HashSet;

use itertools::Itertools;

use super::checker::{Checker, is_set};
use super::facts::{EvenShare, Facts, Location, Members, Wanted};
use super::finding::{Kind, Remedy, Rule};
use crate::estate::{Cloud, Estate, Host, HostState, Machine, Place, Policy, Text};
use crate::intent::{Across, Claim, Group, PolicyRule, host_name};

pub fn check(checker: &mut Checker) {
    let (estate, claims) = (checker.estate, checker.claims);
    if !checker.can_run(Rule::OneHost) {
        return;
    }
    let places = places(estate);
    let zones = places.iter().filter_map(|place| place.zone).filter(|zone| is_usable(estate, zone)).unique().count();
    for (rule, ids) in claims.governed() {
        policy_spread(checker, rule, ids, &places);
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
        if !one_host(checker, group, &members) && zones > 1 {
            one_zone(checker, group, &members);
        }
        odd_pool(checker, group, &members);
    }
}

/// The machines by place, in order of name. Those with no place are left out.
pub fn by_place<'a, K: Ord + std::hash::Hash>(
    machines: &[&'a Machine],
    place: impl Fn(&'a Machine) -> Option<K>,
) -> Vec<(K, Vec<&'a Machine>)> {
    let by_name = machines.iter().copied().sorted_by_key(|machine| (&machine.name, &machine.id));
    let groups = by_name.filter_map(|machine| Some((place(machine)?, machine))).into_group_map();
    groups.into_iter().sorted_by(|a, b| a.0.cmp(&b.0)).collect()
}

/// Each zone and set of pools that has a working host or, in MAAS, a bare-metal machine.
fn places(estate: &Estate) -> Vec<Place<'_>> {
    let hosts = estate.hosts.iter().filter(|host| host.state == HostState::Up).map(place_of_host);
    let all = match &estate.cloud {
        Cloud::Nova(nova) if !nova.sees_hosts => {
            estate.zones.iter().map(|it| Place { zone: Some(it), pools: &[] }).collect()
        }
        Cloud::Nova(_) => hosts.collect_vec(),
        Cloud::Maas(_) => {
            hosts.chain(estate.machines.iter().filter(|it| it.is_metal()).map(|it| estate.place_of(it))).collect()
        }
    };
    all.into_iter().unique_by(|place| (place.zone, place.pools)).collect()
}

fn place_of_host(host: &Host) -> Place<'_> {
    host.place()
}

/// MAAS's zone `default` is no place to spread to.
fn is_usable(estate: &Estate, zone: &Text) -> bool {
    match estate.cloud {
        Cloud::Maas(_) => is_set(zone),
        Cloud::Nova(_) => true,
    }
}

/// No zone or host may hold more than an even share, rounded up. Only places that the rule allows count.
fn policy_spread(checker: &mut Checker, rule: &PolicyRule, ids: &[Text], places: &[Place]) {
    let (estate, Some(across)) = (checker.estate, rule.spread) else { return };
    let allowed = Wanted { zones: rule.zones.clone(), pools: rule.pools.clone() };
    let mut members = checker.settled(ids);
    let (groups, places) = match across {
        Across::Zones => {
            let zones = places.iter().filter(|place| allowed.allows(**place)).filter_map(|place| place.zone);
            let zones = zones.filter(|zone| is_usable(estate, zone) || rule.zones.contains(zone)).unique();
            (by_place(&members, |machine| estate.place_of(machine).zone.cloned()), zones.count())
        }
        Across::Hosts => {
            members.retain(|machine| !machine.is_metal());
            let is_allowed = |host: &&Host| host.state == HostState::Up && allowed.allows(place_of_host(host));
            let hosts =
                if estate.hosts.is_empty() { members.len() } else { estate.hosts.iter().filter(is_allowed).count() };
            (by_place(&members, |machine| host_name(estate, machine)), hosts)
        }
    };
    let share = members.len().div_ceil(places.max(1));
    // Members or hosts that this account cannot see would change the share.
    let certain = estate.is_complete() && (across == Across::Zones || !estate.hosts.is_empty());
    for (place, mut together) in groups.into_iter().filter(|(_, together)| together.len() > share) {
        let wanted = EvenShare { across, machines: members.len(), places, most_in_one: share };
        let facts = Facts::Spread { policy_rule: rule.name.clone(), wanted, actual: Members::of(&place, &together) };
        // Only those above the share have to go, and the newest have the least to lose.
        together.sort_by_key(|machine| Reverse(machine.held_since));
        let remedy = |checker: &Checker, position: usize| match together.get(position) {
            Some(machine) if certain && position < together.len() - share => checker.relocation(machine, &allowed),
            _ => Remedy::None,
        };
        checker.report_together(&together, Kind::misplaced_if(certain), Rule::PolicySpread, remedy, facts);
    }
}

fn advise_all(checker: &mut Checker, group: &Group, members: &[&Machine], across: Across, place: Text) {
    let rule = match across {
        Across::Zones => Rule::OneZone,
        Across::Hosts => Rule::OneHost,
    };
    let facts = Facts::Together { group: group.name.clone(), members: members.len(), across, place };
    checker.report_together(members, Kind::Advisory, rule, |_, _| Remedy::None, facts);
}

/// Whether it reported anything.
fn one_host(checker: &mut Checker, group: &Group, members: &[&Machine]) -> bool {
    let estate = checker.estate;
    let host = members.iter().map(|machine| host_name(estate, machine)).all_equal_value();
    let Some(host) = host.ok().flatten().filter(|_| estate.hosts.len() != 1) else { return false };
    advise_all(checker, group, members, Across::Hosts, host);
    true
}

fn one_zone(checker: &mut Checker, group: &Group, members: &[&Machine]) {
    let estate = checker.estate;
    let Ok(Some(zone)) = members.iter().map(|machine| estate.place_of(machine).zone).all_equal_value() else { return };
    let wants_one_zone = |claim: &Claim| {
        claim.is_worker() || claim.requirements().is_some_and(|requirements| requirements.asked_zones().len() == 1)
    };
    let is_pinned =
        |machine: &Machine| machine.server().is_some_and(|server| server.pinned_zone.as_ref() == Some(zone));
    if !members.iter().all(|machine| is_pinned(machine) || checker.tracked_claim(machine).is_some_and(wants_one_zone)) {
        advise_all(checker, group, members, Across::Zones, zone.clone());
    }
}

fn odd_pool(checker: &mut Checker, group: &Group, members: &[&Machine]) {
    let estate = checker.estate;
    let mut pools =
        members.iter().map(|machine| (estate.place_of(machine).pools, *machine)).into_group_map().into_iter();
    let Some((one, other)) = pools.by_ref().collect_tuple() else { return };
    let ((own, odd), (usual, rest)) = if one.1.len() < other.1.len() { (one, other) } else { (other, one) };
    let ([odd], [_, _, ..]) = (&odd[..], &rest[..]) else { return };
    let asked_for_pool = checker
        .tracked_claim(odd)
        .and_then(Claim::requirements)
        .is_some_and(|requirements| !requirements.pools.is_empty());
    // Nova's aggregates overlap, and most hosts are in none.
    if asked_for_pool || usual.is_empty() || own.iter().any(|pool| usual.contains(pool)) {
        return;
    }
    let wanted = Wanted { zones: Vec::new(), pools: usual.to_vec() };
    let facts =
        Facts::OddPool { group: group.name.clone(), peers: rest.len(), wanted, actual: Location::of(estate, odd) };
    checker.advise(odd, Rule::OddPool, facts);
}
