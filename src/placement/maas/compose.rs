//! Step two of allocate: the hosts on which MAAS could compose a VM. It reads only some of the constraints.

use std::rc::Rc;

use itertools::Itertools;

use super::clauses::Clauses;
use super::network::Interfaces;
use super::{ready, storage};
use crate::estate::{Host, MEMORY, Maas, Text, VCPU, VmHost, quantity};
use crate::placement::sieve::HostSieve;
use crate::placement::{Halt, Query, Refusal, inventory};
use crate::request::RequestKind;

/// The constraints that have any effect on composing.
pub(super) const HEEDED: [&str; 12] = [
    "zone",
    "pod",
    "not_pod",
    "pod_type",
    "not_pod_type",
    "tags",
    "not_tags",
    "arch",
    "cpu_count",
    "mem",
    "storage",
    "interfaces",
];
pub(super) const LEAST_MEMORY: u64 = 1024;

/// The VM that would be made.
pub(super) struct Vm {
    pub cores: u64,
    pub memory_mib: u64,
    volumes: Vec<storage::Volume>,
}

impl Vm {
    pub fn of(clauses: &Clauses) -> Result<Vm, Halt> {
        let amount = |key, default| clauses.get(key).map_or(Ok(default), |clause| Ok(ready::least(clause)? as u64));
        let mut volumes = storage::parse(clauses.get("storage").map_or("", |clause| clause.last()))?;
        if volumes.is_empty() {
            volumes.push(storage::Volume::inventory());
        }
        Ok(Vm { cores: amount("cpu_count", 1)?, memory_mib: amount("mem", 2048)?, volumes })
    }

    /// How many fit on the host: at least 1, or else why not.
    pub fn times(&self, host: &Host) -> Result<usize, Refusal> {
        let fitting =
            |class: &str, least, needed| match host.inventories.iter().find(|inventory| inventory.class == class) {
                None => Err(Refusal::NoInventory(class.into())),
                Some(inventory) if needed < least => {
                    Err(Refusal::TooSmall { class: inventory.class.clone(), least, needed })
                }
                Some(inventory) => inventory::times(inventory, needed),
            };
        let times = fitting(VCPU, 1, self.cores)?.min(fitting(MEMORY, LEAST_MEMORY, self.memory_mib)?);
        Ok(times.min(storage::times(&self.volumes, host.vm_host().map_or(&[], |vm_host| &vm_host.storage))?))
    }
}

pub(super) fn sieve<'a>(
    query: &Query<'a>,
    maas: &Maas,
    clauses: &'a Clauses,
    vm: Rc<Vm>,
) -> Result<HostSieve<'a>, Halt> {
    let (estate, mut sieve) = (query.estate, HostSieve::new());
    for clause in &clauses.constraints {
        let (values, mut label) = (clause.values.as_slice(), clause.label.clone());
        let refuse_if = |refused: bool, refusal: Refusal| refused.then_some(refusal);
        type Test<'t> = Box<dyn Fn(&Host, &VmHost) -> Option<Refusal> + 't>;
        let test: Test = match clause.key {
            // Juju composes such a VM itself, on any host.
            "zone" | "tags" | "not_tags" if query.requirements.must_be_vm => continue,
            "zone" => {
                let pasted = matches!(query.ask, RequestKind::Allocate { .. });
                let zones = if pasted { &values[values.len() - 1..] } else { values };
                if pasted {
                    label = format!("zone={}", clause.last()).into();
                }
                Box::new(move |host, _| (!zones.contains(&host.zone)).then(|| Refusal::InZone(host.zone.clone())))
            }
            "pod" => Box::new(move |host, _| refuse_if(!values.contains(&host.name), Refusal::NotNamed)),
            "not_pod" => Box::new(move |host, _| refuse_if(values.contains(&host.name), Refusal::Excluded)),
            "pod_type" | "not_pod_type" => {
                let wanted = clause.key == "pod_type";
                Box::new(move |_, vm| (values.contains(&vm.kind) != wanted).then(|| Refusal::Kind(vm.kind.clone())))
            }
            "tags" => {
                Box::new(move |_, vm| values.iter().find(|tag| !vm.tags.contains(tag)).cloned().map(Refusal::LacksTag))
            }
            "not_tags" => {
                Box::new(move |_, vm| refuse_if(values.iter().all(|tag| vm.tags.contains(tag)), Refusal::HasTags))
            }
            "arch" => {
                let wanted: Text = ready::architectures(values, maas)?.into_iter().min().unwrap_or_default();
                Box::new(move |_, vm| {
                    let runs = vm.architectures.iter().any(|own| ready::covers(&wanted, own));
                    (!runs).then(|| Refusal::LacksArchitecture(wanted.clone()))
                })
            }
            "interfaces" => match Interfaces::parse(clause.last(), maas)?.filter(|wanted| !wanted.is_empty()) {
                None => continue,
                Some(wanted) => Box::new(move |host, vm| match estate.interfaces_under(host) {
                    None if vm.machine.is_some() => Some(Refusal::HiddenMachine),
                    None => Some(Refusal::NoMachine),
                    Some(under) => match wanted.unmet(under) {
                        Some(lacking) => Some(Refusal::LacksInterface(lacking.clone())),
                        None => refuse_if(!wanted.has_dhcp(under), Refusal::NoDhcp),
                    },
                }),
            },
            _ => continue,
        };
        sieve.add(clause.key, label, move |at| test(&estate.hosts[at], estate.hosts[at].vm_host()?));
    }
    let size = [quantity(VCPU, vm.cores), quantity(MEMORY, vm.memory_mib)];
    let size = size.iter().map(String::as_str).chain(clauses.get("storage").map(|clause| clause.label.as_str()));
    sieve.add("room", format!("room for {}", { size }.join(", ")), move |at| vm.times(&estate.hosts[at]).err());
    Ok(sieve)
}
