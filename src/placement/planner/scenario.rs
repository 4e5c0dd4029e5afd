//! A copy of an estate that can be changed, and changed back at a cost that depends only on the changes.

use std::sync::Arc;

use crate::estate::{
    Cloud, Detail, Estate, Host, HostDetail, Inventory, MEMORY, Machine, Nova, Phase, Quota, Text, VCPU,
};
use crate::placement::nova::Usage;
use crate::placement::query::Context;

pub struct Scenario<'a> {
    pub(super) original: &'a Estate,
    pub(super) context: Context<'a>,
    pub(super) estate: Estate,
    journal: Vec<Undo>,
    /// By host position, the number of changes in the journal.
    host_edits: Vec<usize>,
    shared_disk_edits: usize,
}

/// A moment that a scenario can go back to.
#[derive(Clone, Copy)]
pub struct Checkpoint(usize);

enum Undo {
    Host(usize, Box<Host>),
    AddedHost,
    Machine(usize, Arc<Machine>),
    AddedMachine,
    RemovedLastMachine(Arc<Machine>),
    /// Of a project, or of one user in it.
    Quota(Text, Option<Text>, Quota),
    Members(usize, Vec<Text>),
    SharedDiskUse(usize, u64),
}

impl<'a> Scenario<'a> {
    pub fn new(original: &'a Estate, context: Context<'a>) -> Scenario<'a> {
        let (estate, host_edits) = (original.clone(), vec![0; original.hosts.len()]);
        Scenario { original, context, estate, journal: Vec::new(), host_edits, shared_disk_edits: 0 }
    }

    /// The estate after the steps so far. Its hosts keep their positions. Its machines may not.
    pub fn estate(&self) -> &Estate {
        &self.estate
    }

    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint(self.journal.len())
    }

    pub fn rewind(&mut self, Checkpoint(length): Checkpoint) {
        for undo in self.journal.split_off(length.min(self.journal.len())).into_iter().rev() {
            self.undo(undo);
        }
    }

    fn undo(&mut self, undo: Undo) -> Option<()> {
        match undo {
            Undo::Host(at, host) => {
                self.estate.hosts[at] = *host;
                self.host_edits[at] -= 1;
            }
            Undo::AddedHost => {
                self.estate.hosts.pop();
                self.host_edits.pop();
                self.estate.forget_index();
            }
            Undo::Machine(at, machine) => _ = self.estate.replace_machine(at, machine),
            Undo::AddedMachine => _ = self.estate.pop_machine(),
            Undo::RemovedLastMachine(machine) => self.estate.push_machine(machine),
            Undo::Quota(project, user, quota) => *self.quota_mut(&project, user.as_ref())? = quota,
            Undo::Members(at, members) => self.nova_mut()?.groups[at].members = members,
            Undo::SharedDiskUse(at, used) => {
                self.nova_mut()?.shared_disks[at].inventory.used = used;
                self.shared_disk_edits -= 1;
            }
        }
        Some(())
    }

    /// Releases a MAAS machine, or deletes a Nova server. Returns false if there is no such machine.
    pub fn remove(&mut self, id: &str) -> bool {
        let Some(position) = self.estate.position(id) else { return false };
        let machine = self.estate.machines[position].clone();
        // MAAS deletes a VM that it composed for a request. Such a VM was never commissioned.
        if machine.maas().is_some_and(|maas| machine.is_metal() || maas.commissioned) {
            self.edit_machine(position, |machine| {
                (machine.phase, machine.status, machine.owner) = (Phase::Ready, "Ready".into(), None);
                machine.marks.clear();
            });
            return true;
        }
        self.free_room(&machine);
        self.edit_quota(&machine, u64::saturating_add);
        let groups = self.estate.nova().map_or(&[][..], |nova| &nova.groups);
        if let Some(group) = groups.iter().position(|group| group.members.contains(&machine.id)) {
            self.edit_members(group, |members| members.retain(|member| *member != machine.id));
        }
        // The last machine fills the gap, so that no other changes its position.
        if let Some(last) = self.estate.pop_machine() {
            self.journal.push(Undo::RemovedLastMachine(last.clone()));
            if position < self.estate.machines.len() {
                self.journal.push(Undo::Machine(position, self.estate.replace_machine(position, last)));
            }
        }
        true
    }

    /// Moves a Nova server to the host at position `to`. It checks nothing.
    pub(super) fn move_server(&mut self, id: &str, usage: &Usage, to: usize) {
        let Some(position) = self.estate.position(id) else { return };
        let machine = self.estate.machines[position].clone();
        if let Some(from) = self.estate.host_position(&machine) {
            self.edit_host(from, |host, shared_disk| usage.remove(host, shared_disk));
        }
        self.edit_host(to, |host, shared_disk| usage.add(1, host, shared_disk));
        let mut moved = Machine::clone(&machine);
        put_on_host(&mut moved, &self.estate.hosts[to]);
        self.journal.push(Undo::Machine(position, self.estate.replace_machine(position, moved.into())));
    }

    fn free_room(&mut self, machine: &Machine) {
        let Some(at) = self.estate.host_position(machine) else { return };
        let usage = Usage::of(machine, &self.estate);
        self.edit_host(at, |host, shared_disk| match &machine.detail {
            Detail::Nova(_) => _ = usage.map(|usage| usage.remove(host, shared_disk)),
            Detail::Maas(vm) => {
                edit_cores_and_memory(host, machine.cores, machine.memory_mib, u64::saturating_sub);
                // MAAS does not show which pool holds a disk.
                if let HostDetail::Maas(record) = &mut host.detail
                    && let Some(pool) = record.storage.iter_mut().max_by_key(|pool| pool.default)
                {
                    pool.free_bytes = vm.disks.iter().map(|disk| disk.bytes).fold(pool.free_bytes, u64::saturating_add);
                }
            }
        });
    }

    /// Whether the room on this host may differ from the original's.
    pub(super) fn has_changed(&self, host: usize) -> bool {
        self.host_edits[host] > 0 || self.shared_disk_edits > 0
    }

    /// A change made through this is not undone by `rewind`.
    pub(super) fn nova_mut(&mut self) -> Option<&mut Nova> {
        match &mut self.estate.cloud {
            Cloud::Nova(nova) => Some(nova),
            Cloud::Maas(_) => None,
        }
    }

    /// `edit` also gets the shared disk that the host uses.
    pub(super) fn edit_host(&mut self, at: usize, edit: impl FnOnce(&mut Host, Option<&mut Inventory>)) {
        let host = &mut self.estate.hosts[at];
        self.journal.push(Undo::Host(at, host.clone().into()));
        self.host_edits[at] += 1;
        let shared_disk = match &mut self.estate.cloud {
            Cloud::Nova(nova) => nova.shared_disk(host).map(|disk| (disk, &mut nova.shared_disks[disk].inventory)),
            Cloud::Maas(_) => None,
        };
        if let Some((disk, inventory)) = &shared_disk {
            self.journal.push(Undo::SharedDiskUse(*disk, inventory.used));
            self.shared_disk_edits += 1;
        }
        edit(host, shared_disk.map(|(_, inventory)| inventory));
    }

    pub(super) fn add_host(&mut self, host: Host) {
        self.estate.hosts.push(host);
        self.host_edits.push(1);
        self.estate.forget_index();
        self.journal.push(Undo::AddedHost);
    }

    pub(super) fn edit_machine(&mut self, position: usize, edit: impl FnOnce(&mut Machine)) {
        let mut machine = Machine::clone(&self.estate.machines[position]);
        edit(&mut machine);
        self.journal.push(Undo::Machine(position, self.estate.replace_machine(position, machine.into())));
    }

    pub(super) fn add_machine(&mut self, machine: Machine) {
        self.estate.push_machine(machine.into());
        self.journal.push(Undo::AddedMachine);
    }

    /// An id that no other machine of this scenario has.
    pub(super) fn new_id(&self) -> Text {
        format!("planned-{}", self.journal.len()).into()
    }

    /// Applies `change` to what is left of the project's quota and of the user's, with the server's own amounts.
    pub(super) fn edit_quota(&mut self, server: &Machine, change: fn(u64, u64) -> u64) -> Option<()> {
        let project = server.owner.as_ref()?;
        for user in [None].into_iter().chain(server.server()?.user_id.as_ref().map(Some)) {
            let quota = self.quota_mut(project, user)?;
            let before = *quota;
            for (left, amount) in
                [(&mut quota.servers, 1), (&mut quota.cores, server.cores), (&mut quota.ram_mib, server.memory_mib)]
            {
                *left = left.map(|left| change(left, amount));
            }
            self.journal.push(Undo::Quota(project.clone(), user.cloned(), before));
        }
        Some(())
    }

    fn quota_mut(&mut self, project: &Text, user: Option<&Text>) -> Option<&mut Quota> {
        let nova = self.nova_mut()?;
        match user {
            None => nova.quotas.get_mut(project),
            Some(user) => nova.user_quotas.get_mut(project)?.get_mut(user),
        }
    }

    pub(super) fn edit_members(&mut self, group: usize, edit: impl FnOnce(&mut Vec<Text>)) -> Option<()> {
        let members = &mut self.nova_mut()?.groups[group].members;
        let before = members.clone();
        edit(members);
        self.journal.push(Undo::Members(group, before));
        Some(())
    }
}

pub(super) fn put_on_host(machine: &mut Machine, host: &Host) {
    machine.host = Some(host.service().clone());
    if let (Detail::Nova(server), Some(compute)) = (&mut machine.detail, host.compute()) {
        (server.node, server.host_key) = (Some(compute.node.clone()), Some(host.id.clone()));
        machine.zone = Some(host.zone.clone());
    }
}

/// Applies `change` to what a VM host has in use.
pub(super) fn edit_cores_and_memory(host: &mut Host, cores: u64, memory_mib: u64, change: fn(u64, u64) -> u64) {
    for (class, amount) in [(VCPU, cores), (MEMORY, memory_mib)] {
        let inventory = host.inventories.iter_mut().find(|inventory| inventory.class == class);
        inventory.into_iter().for_each(|inventory| inventory.used = change(inventory.used, amount));
    }
}
