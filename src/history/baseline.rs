//! The little of an estate that is needed to tell later what has changed.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::change::{JsonText, KeptFinding};
use crate::estate::{Estate, Host, HostHealth, Machine, Phase, Text, label};
use crate::findings::{Finding, Location, Review, Warning};

/// One edit of a policy can open millions of findings. Beyond this many, they are only counted.
pub const MOST_FINDINGS_COMPARED: usize = 100_000;

/// An estate with its findings.
pub type Reviewed<'a> = (&'a Estate, &'a Review);

#[derive(Clone, Debug, Default)]
pub struct Baseline {
    pub cloud: CloudBaseline,
    pub machines: Vec<MachineBaseline>,
    pub findings: Vec<FindingBaseline>,
    pub findings_left_out: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CloudBaseline {
    pub(super) hosts: Vec<HostBaseline>,
    pub(super) has_all_hosts: bool,
    /// MAAS's names by id.
    pub(super) zone_names: Arc<BTreeMap<Text, Text>>,
    pub(super) pool_names: Arc<BTreeMap<Text, Text>>,
    pub(super) warnings: Vec<Warning>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct HostBaseline {
    pub id: Text,
    pub name: Text,
    pub health: HostHealth,
    pub at: Location,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MachineBaseline {
    pub id: Text,
    pub(super) name: Text,
    pub(super) status: Text,
    pub(super) has_failed: bool,
    pub(super) owner: Option<Text>,
    pub(super) at: Location,
    /// Its own zone and pool in MAAS.
    pub(super) label: Option<Location>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FindingBaseline {
    pub id: Text,
    pub(super) name: Text,
    pub finding: KeptFinding,
}

impl Baseline {
    /// Leaves out the machines and findings that `other` has too, so that a small change costs little.
    pub fn apart_from(reviewed: Reviewed, (estate, review): Reviewed) -> Baseline {
        Baseline::with(
            reviewed,
            |machine| !estate.machine(&machine.id).is_some_and(|same| Arc::ptr_eq(same, machine) || same == machine),
            |finding| !review.has_like(finding),
        )
    }

    pub fn with(
        (estate, review): Reviewed,
        keeps_machine: impl Fn(&Arc<Machine>) -> bool,
        keeps_finding: impl Fn(&Finding) -> bool,
    ) -> Baseline {
        let machines = estate.machines.iter().filter(|machine| keeps_machine(machine));
        let mut findings = review.findings.iter().filter(|finding| keeps_finding(finding));
        Baseline {
            cloud: CloudBaseline::of(estate, review),
            machines: machines.map(|machine| MachineBaseline::of(estate, machine)).collect(),
            findings: findings.by_ref().take(MOST_FINDINGS_COMPARED).map(FindingBaseline::of).collect(),
            findings_left_out: findings.count(),
        }
    }

    pub fn without_findings(self) -> Baseline {
        Baseline { findings: Vec::new(), findings_left_out: 0, ..self }
    }
}

impl CloudBaseline {
    fn of(estate: &Estate, review: &Review) -> CloudBaseline {
        let host = |host: &Host| HostBaseline {
            id: host.id.clone(),
            name: host.name.clone(),
            health: HostHealth::of(host),
            at: Location::new(host.place(), None),
        };
        CloudBaseline {
            hosts: estate.hosts.iter().map(host).collect(),
            has_all_hosts: estate.has_all_hosts(),
            zone_names: estate.maas().map(|maas| maas.zone_names.clone()).unwrap_or_default(),
            pool_names: estate.maas().map(|maas| maas.pool_names.clone()).unwrap_or_default(),
            warnings: review.warnings.clone(),
        }
    }
}

impl MachineBaseline {
    /// The machine, if it is still as this says.
    pub fn unchanged_in<'a>(&self, estate: &'a Estate) -> Option<&'a Arc<Machine>> {
        estate.machine(&self.id).filter(|machine| MachineBaseline::of(estate, machine) == *self)
    }

    fn of(estate: &Estate, machine: &Machine) -> MachineBaseline {
        MachineBaseline {
            id: machine.id.clone(),
            name: machine.name.clone(),
            status: machine.status.clone(),
            has_failed: machine.phase == Phase::Failed,
            owner: machine.owner.clone(),
            at: Location::of(estate, machine),
            label: machine.maas().map(|_| Location::new(label(machine), None)),
        }
    }
}

impl FindingBaseline {
    fn of(finding: &Finding) -> FindingBaseline {
        let Finding { id, name, kind, rule, facts, .. } = finding;
        let kept =
            KeptFinding { kind: *kind, rule: *rule, facts: JsonText::of(facts), text: finding.to_string().into() };
        FindingBaseline { id: id.clone(), name: name.clone(), finding: kept }
    }
}
