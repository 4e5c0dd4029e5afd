//! Step two of allocate: the hosts on which MAAS could compose a VM. It reads only some of the constraints.

use std::rc::Rc;

use super::network::Interfaces;
use super::parameters::Parameters;
use super::vm::Vm;
use super::{ready, storage};
use crate::estate::{Host, HostState, Maas, VmHost};
use crate::placement::filter::HostFilters;
use crate::placement::funnel::Condition;
use crate::placement::query::PlacementQuery;
use crate::placement::reasons::Invalid;
use crate::placement::refusal::Refusal;
use crate::request::RequestKind;

/// The constraints that have any effect on composing.
pub(super) const USED_WHEN_COMPOSING: [&str; 12] = [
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

impl Vm {
    pub(super) fn of(parameters: &Parameters, maas: &Maas) -> Result<Vm, Invalid> {
        let amount =
            |key, default| parameters.get(key).map_or(Ok(default), |parameter| Ok(ready::least(parameter)? as u64));
        let mut volumes = storage::parse(parameters.get("storage").map_or("", |parameter| parameter.last()))?;
        if volumes.is_empty() {
            volumes.push(storage::Volume::default_root());
        }
        let architecture = ready::architectures(parameters.values("arch"), maas)?.into_iter().min();
        Ok(Vm { cores: amount("cpu_count", 1)?, memory_mib: amount("mem", 2048)?, volumes, architecture })
    }
}

pub(super) fn filters<'a>(
    query: &PlacementQuery<'a>,
    maas: &Maas,
    parameters: &'a Parameters,
    vm: Rc<Vm>,
) -> Result<HostFilters<'a>, Invalid> {
    let (estate, mut filters) = (query.estate, HostFilters::new());
    for parameter in &parameters.constraints {
        let (values, mut written) = (parameter.values.as_slice(), parameter.written.clone());
        let refuse_if = |refused: bool, refusal: Refusal| refused.then_some(refusal);
        type Test<'t> = Box<dyn Fn(&Host, &VmHost) -> Option<Refusal> + 't>;
        let test: Test = match parameter.key {
            // Juju composes such a VM itself, on any host.
            "zone" | "tags" | "not_tags" if query.requirements.must_be_vm => continue,
            "zone" => {
                let pasted = matches!(query.request.kind, RequestKind::Allocate { .. });
                let zones = if pasted { &values[values.len() - 1..] } else { values };
                if pasted {
                    written = format!("zone={}", parameter.last()).into();
                }
                Box::new(move |host, _| {
                    (!zones.contains(&host.zone)).then(|| Refusal::OtherZone { zone: host.zone.clone() })
                })
            }
            "pod" => Box::new(move |host, _| refuse_if(!values.contains(&host.name), Refusal::OtherHost)),
            "not_pod" => Box::new(move |host, _| refuse_if(values.contains(&host.name), Refusal::Excluded)),
            "pod_type" | "not_pod_type" => {
                let wanted = parameter.key == "pod_type";
                Box::new(move |_, vm| {
                    (values.contains(&vm.kind) != wanted).then(|| Refusal::HostType { name: vm.kind.clone() })
                })
            }
            "tags" => Box::new(move |_, vm| {
                values.iter().find(|tag| !vm.tags.contains(tag)).cloned().map(|tag| Refusal::LacksTag { tag })
            }),
            "not_tags" => {
                Box::new(move |_, vm| refuse_if(values.iter().all(|tag| vm.tags.contains(tag)), Refusal::ExcludedTags))
            }
            "arch" => {
                let wanted = vm.architecture.clone().unwrap_or_default();
                Box::new(move |_, vm| {
                    let runs = vm.architectures.iter().any(|own| ready::covers(&wanted, own));
                    (!runs).then(|| Refusal::LacksArchitecture { architecture: wanted.clone() })
                })
            }
            "interfaces" => match Interfaces::parse(parameter.last(), maas)?.filter(|wanted| !wanted.is_empty()) {
                None => continue,
                Some(wanted) => Box::new(move |host, vm| match estate.interfaces_under(host) {
                    None if vm.machine.is_some() => Some(Refusal::HiddenMachine),
                    None => Some(Refusal::NoMachine),
                    Some(under) => match wanted.unmet(under) {
                        Some(lacking) => Some(Refusal::LacksInterface { interface: lacking.clone() }),
                        None => refuse_if(!wanted.has_dhcp(under), Refusal::NoDhcp),
                    },
                }),
            },
            _ => continue,
        };
        filters.add_constraint(parameter.key, written, move |at| test(&estate.hosts[at], estate.hosts[at].vm_host()?));
    }
    // MAAS cannot disable a VM host. Only a plan does, to ask what would happen without it.
    filters.add(Condition::InService, move |at| match &estate.hosts[at].state {
        HostState::Disabled(reason) => Some(Refusal::Disabled { reason: reason.clone() }),
        HostState::Up | HostState::Down | HostState::Reserved => None,
    });
    filters.add(Condition::Room, move |at| vm.how_many_fit(&estate.hosts[at]).err());
    Ok(filters)
}
