//! Hosts that are out of service, whether or not they have machines.

use super::checker::Checker;
use super::facts::Facts;
use super::finding::{Kind, Remedy, Rule, Unchecked};
use crate::estate::{HostHealth, HostStatus};

pub fn check(checker: &mut Checker) {
    let estate = checker.estate;
    if estate.nova().is_some_and(|nova| !nova.sees_hosts) {
        checker.skip(Rule::HostDown, Unchecked::HostsHidden);
        checker.skip(Rule::HostDisabled, Unchecked::HostsHidden);
    }
    for (position, host) in estate.hosts.iter().enumerate() {
        let health = HostHealth::of(host);
        let rule = match health.status() {
            HostStatus::Down => Rule::HostDown,
            HostStatus::Disabled => Rule::HostDisabled,
            HostStatus::Up => continue,
        };
        let facts = Facts::Host { zone: host.zone.clone(), health, vms: estate.guests(position).len() };
        // An advisory, because by default `check` fails only for a misplaced or stray machine.
        checker.add((&host.id, &host.name), Kind::Advisory, rule, Remedy::None, facts.into());
    }
}
