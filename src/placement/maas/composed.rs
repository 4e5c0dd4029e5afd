//! What a composed VM would be like, and which constraints it may then break. MAAS does not check that.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;

use super::network::Interfaces;
use super::parameters::{Parameter, Parameters};
use super::ready;
use super::vm::Vm;
use crate::estate::{Detail, Estate, Host, Interface, Maas, MaasMachine, Machine, Phase, Text};
use crate::placement::funnel::Constraint;
use crate::placement::reasons::Invalid;

/// Composing enforces these, or `MaasAllocator::misplacement` checks them.
const CHECKED_ELSEWHERE: [&str; 15] = [
    "zone",
    "not_in_zone",
    "pool",
    "not_in_pool",
    "name",
    "system_id",
    "tags",
    "pod",
    "not_pod",
    "pod_type",
    "not_pod_type",
    "arch",
    "mem",
    "storage",
    "interfaces",
];
const ABOUT_NETWORKS: [&str; 6] = ["subnets", "not_subnets", "vlans", "not_vlans", "fabrics", "not_fabrics"];

/// By host name, the first constraint that a VM on that host may break.
pub(super) fn broken_constraints<'a>(
    estate: &'a Estate,
    maas: &Maas,
    parameters: &Parameters,
    vm: &Vm,
) -> Result<HashMap<&'a Text, Constraint>, Invalid> {
    let mut broken = HashMap::new();
    let is_exact = |parameter: &Parameter| {
        parameter.key == "cpu_count" && ready::least(parameter).is_ok_and(|least| least <= vm.cores as f64)
    };
    let open = parameters.constraints.iter().filter(|it| !CHECKED_ELSEWHERE.contains(&it.key) && !is_exact(it));
    for parameter in open {
        let test = ready::test(parameter, estate, maas)?;
        let networks = ABOUT_NETWORKS.contains(&parameter.key).then(|| Networks::of(parameters, maas)).transpose()?;
        let holds = |host: &Host, interfaces: Vec<Interface>| {
            let machine = new_machine(vm, host, interfaces);
            let passes = test.as_ref().zip(machine.maas()).map(|(test, detail)| test(&machine, detail));
            passes.is_some_and(|passes| passes != parameter.key.starts_with("not_"))
        };
        for host in &estate.hosts {
            let possible = match &networks {
                Some(networks) => networks.possible(estate.interfaces_under(host).unwrap_or_default()),
                None => vec![Vec::new()],
            };
            if possible.is_empty() || !possible.into_iter().all(|interfaces| holds(host, interfaces)) {
                broken.entry(&host.name).or_insert_with(|| parameter.constraint());
            }
        }
    }
    Ok(broken)
}

/// What cannot be known before the VM exists is zero or empty, so that no minimum is met by it.
fn new_machine(vm: &Vm, host: &Host, interfaces: Vec<Interface>) -> Machine {
    let architecture = vm.architecture_on(host).cloned().unwrap_or_default();
    let detail = MaasMachine { architecture, power_state: "off".into(), interfaces, ..MaasMachine::default() };
    Machine {
        id: Text::default(),
        name: Text::default(),
        status: Text::default(),
        phase: Phase::Ready,
        zone: None,
        pool: None,
        host: Some(host.name.clone()),
        owner: None,
        cores: vm.cores,
        memory_mib: vm.memory_mib,
        locked: false,
        tags: host.vm_host().map(|record| record.tags.clone()).unwrap_or_default(),
        marks: Default::default(),
        addresses: Vec::new(),
        fault: None,
        since: None,
        held_since: None,
        detail: Detail::Maas(Arc::new(detail)),
    }
}

/// Works out the networks of a new VM from those of its host.
struct Networks<'a> {
    wanted: Option<Interfaces>,
    /// Subnet ids by VLAN number and space. The list of subnets does not show fabrics.
    subnets: HashMap<(Option<u16>, &'a Text), Vec<u64>>,
}

impl<'a> Networks<'a> {
    fn of(parameters: &Parameters, maas: &'a Maas) -> Result<Self, Invalid> {
        let wanted = Interfaces::parse(parameters.get("interfaces").map_or("", Parameter::last), maas)?;
        let subnets = maas.subnets.iter().flatten().map(|subnet| ((subnet.vid, &subnet.space), subnet.id));
        Ok(Networks { wanted, subnets: subnets.into_group_map() })
    }

    /// Each list of interfaces that the VM could get. Empty if that is not known.
    fn possible(&self, on_host: &[Interface]) -> Vec<Vec<Interface>> {
        let has_dhcp = |interface: &&Interface| interface.vlan.as_ref().is_some_and(|vlan| vlan.dhcp);
        let attached: Vec<Vec<&Interface>> = match &self.wanted {
            None => Vec::new(),
            // It gets one interface, on a network that it can boot from.
            Some(wanted) if wanted.is_empty() => on_host.iter().filter(has_dhcp).map(|one| vec![one]).collect(),
            Some(wanted) => vec![wanted.attached(on_host).collect()],
        };
        // On a VLAN with several subnets it may get an address in any. So it is tested with all, and with none.
        let linked = |interface: &Interface, with_all: bool| {
            let on_vlan = interface.vlan.as_ref().and_then(|vlan| self.subnets.get(&(Some(vlan.vid), &vlan.space)));
            let subnets = on_vlan.filter(|ids| with_all || ids.len() == 1).cloned().unwrap_or_default();
            Interface { subnets, ..interface.clone() }
        };
        let both = attached.iter().cartesian_product([true, false]);
        both.map(|(interfaces, with_all)| interfaces.iter().map(|one| linked(one, with_all)).collect()).collect()
    }
}
