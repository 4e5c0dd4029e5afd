//! MAAS keeps a zone and a pool for a VM, for its host's record and for its host's machine. They can disagree.

use std::collections::HashSet;
use std::fmt;

use itertools::Itertools;

use super::checker::{Checker, awaits_host_machine, is_settled};
use super::{Kind, Remedy, Rule};
use crate::estate::{Estate, Host, MAAS_DEFAULT, Machine, Place, Text, label};

#[derive(Clone, Copy, PartialEq)]
pub enum Axis {
    Zone,
    Pool,
}

impl Axis {
    pub fn of<'a>(self, place: Place<'a>) -> &'a [Text] {
        match self {
            Axis::Zone => place.zone.map_or(&[], std::slice::from_ref),
            Axis::Pool => place.pools,
        }
    }

    pub fn exists(self, estate: &Estate, name: &Text) -> bool {
        match self {
            Axis::Zone => estate.zones.contains(name),
            Axis::Pool => estate.pools.contains(name),
        }
    }

    /// In MAAS, `default` means that nobody has said where something is.
    pub fn is_set(name: &Text) -> bool {
        *name != MAAS_DEFAULT
    }
}

impl fmt::Display for Axis {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(if *self == Axis::Zone { "zone" } else { "pool" })
    }
}

pub fn check(checker: &mut Checker) {
    let estate = checker.estate;
    if estate.maas().is_none() {
        return;
    }
    let to_replace = checker.findings.iter().filter(|finding| finding.remedy == Remedy::Orchestrator);
    let to_replace: HashSet<Text> = to_replace.map(|finding| finding.id.clone()).collect();
    for machine in checker.machines().filter(|machine| is_settled(estate, machine)) {
        let Some(host) = estate.host_of(machine) else { continue };
        let remedy = if to_replace.contains(&machine.id) { Remedy::Orchestrator } else { Remedy::Relabel };
        vm_label(checker, machine, host, (Axis::Zone, Rule::ZoneLabel), remedy);
        vm_label(checker, machine, host, (Axis::Pool, Rule::PoolLabel), remedy);
    }
    for host in &estate.hosts {
        host_record(checker, host);
    }
}

fn vm_label(checker: &mut Checker, machine: &Machine, host: &Host, (axis, rule): (Axis, Rule), remedy: Remedy) {
    let estate = checker.estate;
    let ([own], [real]) = (axis.of(label(machine)), axis.of(estate.place_of(machine))) else { return };
    if own == real || (Axis::is_set(own) && awaits_host_machine(estate, machine)) {
        return;
    }
    let agrees = |under: &Machine| Axis::is_set(own) && axis.of(label(under)).contains(own);
    let name = &host.name;
    if estate.machine_under(host).is_some_and(|under| agrees(under)) {
        let evidence = format!("labelled {axis} {own} like its host's machine, but the record of {name} says {real}");
        checker.advise(machine, rule, evidence);
    } else if !Axis::is_set(real) {
        checker.advise(machine, rule, format!("labelled {axis} {own}; nobody has set the {axis} of its host {name}"));
    } else {
        let evidence = format!("labelled {axis} {own}, runs on {name} in {axis} {real}");
        checker.report(machine, Kind::Misplaced, rule, remedy, evidence);
    }
}

fn host_record(checker: &mut Checker, host: &Host) {
    let Some(machine) = checker.estate.machine_under(host) else { return };
    let record = Place { zone: Some(&host.zone), pools: &host.pools };
    let differ = [Axis::Zone, Axis::Pool].into_iter().filter(|axis| axis.of(record) != axis.of(label(machine)));
    let axes = differ.collect_vec();
    if !axes.is_empty() {
        let of = |place| axes.iter().map(|axis| format!("{axis} {}", axis.of(place).iter().join(", "))).join(", ");
        let (own, name) = (of(label(machine)), &host.name);
        checker.advise(
            machine,
            Rule::HostRecord,
            format!("is in {own}, but its VM host record {name} says {}", of(record)),
        );
    }
}
