//! MAAS keeps a zone and a pool for a VM, for its host's record and for its host's machine. They can disagree.

use std::collections::HashSet;

use super::checker::{Checker, awaits_host_machine, is_set, is_settled};
use super::facts::{Axis, Facts, LabelDoubt, Location, Wanted};
use super::finding::{Kind, Remedy, Rule};
use crate::estate::{Host, Machine, Text, label};

pub fn check(checker: &mut Checker) {
    let estate = checker.estate;
    if estate.maas().is_none() {
        return;
    }
    let to_replace = checker.findings.iter().filter(|finding| finding.remedy == Remedy::Orchestrator);
    let to_replace: HashSet<Text> = to_replace.map(|finding| finding.id.clone()).collect();
    for machine in checker.machines().filter(|machine| is_settled(estate, machine)) {
        let Some(host) = estate.host_of(machine) else { continue };
        let remedy = if to_replace.contains(&machine.id) {
            Remedy::Orchestrator
        } else if machine.locked || !estate.account.admin {
            // MAAS would refuse the edit.
            Remedy::None
        } else {
            Remedy::Relabel
        };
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
    if own == real || (is_set(own) && awaits_host_machine(estate, machine)) {
        return;
    }
    let agrees = |under: &Machine| is_set(own) && axis.of(label(under)).contains(own);
    let doubt = if estate.machine_under(host).is_some_and(|under| agrees(under)) {
        Some(LabelDoubt::HostMachineAgrees)
    } else {
        (!is_set(real)).then_some(LabelDoubt::HostRecordUnset)
    };
    let (wanted, actual) =
        (Wanted::on(axis, std::slice::from_ref(real)), Location::new(label(machine), Some(&host.name)));
    let remedy = if doubt.is_none() { remedy } else { Remedy::None };
    checker.report(
        machine,
        Kind::misplaced_if(doubt.is_none()),
        rule,
        remedy,
        Facts::Label { axis, wanted, actual, doubt },
    );
}

fn host_record(checker: &mut Checker, host: &Host) {
    let Some(machine) = checker.estate.machine_under(host) else { return };
    let (own, record) = (label(machine), host.place());
    if own != record {
        let wanted = Wanted { zones: Axis::Zone.of(own).to_vec(), pools: own.pools.to_vec() };
        let facts = Facts::HostRecord { wanted, actual: Location::new(record, Some(&host.name)) };
        checker.advise(machine, Rule::HostRecord, facts);
    }
}
