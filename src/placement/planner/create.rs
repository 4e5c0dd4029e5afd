//! The step that asks the cloud for machines, and keeps what it would give.

use std::sync::Arc;

use super::scenario::{Scenario, edit_cores_and_memory, put_on_host};
use crate::estate::{Detail, Host, HostDetail, MaasMachine, Machine, Phase, Text};
use crate::placement::answer::{Answer, Pick};
use crate::placement::builder::AnswerBuilder;
use crate::placement::maas::Vm;
use crate::placement::new_machine::NewMachine;
use crate::placement::nova::NewServer;
use crate::placement::predict::with_best_flavor;
use crate::request::Request;

impl Scenario<'_> {
    /// Asks for the request's machines, and gives each new one this name. What fits is kept, even if the rest does not.
    pub fn create(&mut self, request: &Request, name: &Text) -> Answer {
        let builder = with_best_flavor(request, &self.estate, &self.context);
        for pick in &builder.answer.picks {
            self.keep(pick, builder.new_machine.as_ref(), request, name);
        }
        builder.finish(request, &self.estate)
    }

    /// Takes what a prediction picked, and returns the machine's id.
    pub(super) fn keep(
        &mut self,
        pick: &Pick,
        new_machine: Option<&NewMachine>,
        request: &Request,
        name: &Text,
    ) -> Option<Text> {
        if let Some(id) = &pick.machine {
            let position = self.estate.position(id)?;
            if self.estate.machines[position].phase == Phase::Ready {
                let owner = Some(self.estate.account.user.clone());
                self.edit_machine(position, |machine| {
                    (machine.phase, machine.status, machine.owner) = (Phase::Running, "Deployed".into(), owner)
                });
            }
            return Some(id.clone());
        }
        let host = self.estate.hosts.element_offset(self.estate.host(pick.assumed_host.as_ref()?)?)?;
        let (id, new_machine) = (self.new_id(), new_machine?);
        let mut machine = match new_machine {
            NewMachine::Server(server) => self.server(server, &id, name),
            NewMachine::Vm(vm) => self.vm(vm, &self.estate.hosts[host], pick, request, &id, name),
        };
        put_on_host(&mut machine, &self.estate.hosts[host]);
        self.use_room(new_machine, 1, host);
        self.edit_quota(&machine, u64::saturating_sub);
        self.add_machine(machine);
        Some(id)
    }

    /// Adds this many machines to what the host has in use.
    pub(super) fn use_room(&mut self, new_machine: &NewMachine, count: usize, host: usize) {
        self.edit_host(host, |host, shared_disk| match new_machine {
            NewMachine::Server(server) => server.usage.add(count, host, shared_disk),
            NewMachine::Vm(vm) => {
                let total = |each: u64| each.saturating_mul(count as u64);
                edit_cores_and_memory(host, total(vm.cores), total(vm.memory_mib), u64::saturating_add);
                if let HostDetail::Maas(record) = &mut host.detail {
                    let taken = vm.bytes_by_pool(record);
                    for (pool, bytes) in record.storage.iter_mut().zip(taken) {
                        pool.free_bytes = pool.free_bytes.saturating_sub(total(bytes));
                    }
                }
            }
        });
    }

    fn server(&mut self, new: &NewServer, id: &Text, name: &Text) -> Machine {
        let groups = self.estate.nova().map_or(&[][..], |nova| &nova.groups);
        if let Some(group) = new.group_id.as_ref().and_then(|id| groups.iter().position(|group| group.id == *id)) {
            self.edit_members(group, |members| members.push(id.clone()));
        }
        let server = new.server.clone();
        let (cores, memory_mib) = (server.shape.vcpus, server.shape.ram_mib);
        Machine {
            owner: new.project.clone(),
            cores,
            memory_mib,
            ..Machine::running(id.clone(), name.clone(), "ACTIVE", Detail::Nova(server))
        }
    }

    /// It has the architecture and the spaces that were asked for, so that a later step can put a container on it.
    fn vm(&self, vm: &Vm, host: &Host, pick: &Pick, request: &Request, id: &Text, name: &Text) -> Machine {
        let asked = request.requirements();
        let in_asked_space = |space: &Text| asked.is_some_and(|asked| asked.spaces.wanted.contains(space));
        let interfaces = self.estate.interfaces_under(host).unwrap_or_default().iter();
        let detail = MaasMachine {
            architecture: asked
                .and_then(|asked| asked.arch.clone())
                .or_else(|| host.vm_host()?.architectures.first().cloned())
                .unwrap_or_default(),
            interfaces: interfaces
                .filter(|interface| interface.vlan.as_ref().is_some_and(|vlan| in_asked_space(&vlan.space)))
                .cloned()
                .collect(),
            ..MaasMachine::default()
        };
        Machine {
            zone: pick.zone.clone(),
            pool: host.pools.first().cloned(),
            owner: Some(self.estate.account.user.clone()),
            cores: vm.cores,
            memory_mib: vm.memory_mib,
            ..Machine::running(id.clone(), name.clone(), "Deployed", Detail::Maas(Arc::new(detail)))
        }
    }

    /// What one prediction costs, in a unit of about a quarter of a microsecond. The planner has no clock.
    pub(in crate::placement) fn prediction_cost(&self) -> usize {
        100 + 2 * self.estate.hosts.len() + self.estate.machines.len() / 12
    }
}

impl AnswerBuilder {
    /// The cores and the memory of each machine that the request gets.
    pub(super) fn machine_size(&self) -> (u64, u64) {
        match &self.new_machine {
            Some(NewMachine::Server(new)) => (new.server.shape.vcpus, new.server.shape.ram_mib),
            Some(NewMachine::Vm(vm)) => (vm.cores, vm.memory_mib),
            None => (0, 0),
        }
    }
}
