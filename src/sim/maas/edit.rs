//! Changes to a MAAS, with the events that a real one leaves.

use super::{ADMIN, Label, Level, MaasState, Machine, Status, VmHost};
use crate::sim::ids;

impl MaasState {
    pub fn machine(&self, id: &str) -> Option<&Machine> {
        self.machines.get(self.position(id)?)
    }

    pub fn machine_mut(&mut self, id: &str) -> Option<&mut Machine> {
        let position = self.position(id)?;
        self.machines.get_mut(position)
    }

    pub fn host_mut(&mut self, name: &str) -> Option<&mut VmHost> {
        self.hosts.iter_mut().find(|host| host.name == name)
    }

    pub fn add_zone(&mut self, name: &str) {
        add_label(&mut self.zones, name);
    }

    /// Its id stays, and no event is logged.
    pub fn rename_zone(&mut self, old: &str, new: &str) {
        let names = self.zones.iter_mut().map(|zone| &mut zone.name);
        let names = names.chain(self.hosts.iter_mut().map(|host| &mut host.zone));
        let names = names.chain(self.machines.iter_mut().map(|machine| &mut machine.zone));
        names.filter(|name| *name == old).for_each(|name| *name = new.into());
    }

    pub fn rename_pool(&mut self, old: &str, new: &str) {
        let names = self.pools.iter_mut().map(|pool| &mut pool.name);
        let names = names.chain(self.hosts.iter_mut().map(|host| &mut host.pool));
        let names = names.chain(self.machines.iter_mut().map(|machine| &mut machine.pool));
        names.filter(|name| *name == old).for_each(|name| *name = new.into());
    }

    pub fn add_pool(&mut self, name: &str) {
        add_label(&mut self.pools, name);
    }

    /// Adds a VM host whose machine MAAS does not know, and any zone, pool or tag that it names.
    pub fn add_host(&mut self, host: VmHost) {
        self.add_labels(&host.zone, &host.pool, &host.tags);
        let id = self.hosts.last().map_or(1, |last| last.id + 1);
        self.hosts.push(VmHost { id, ..host });
    }

    /// Adds a VM host and the deployed machine of the same name that it runs on. Gives that machine's system id.
    pub fn add_host_on_metal(&mut self, host: VmHost) -> String {
        let metal = Machine::metal(&host.name).at(&host.zone, &host.pool).deployed(ADMIN);
        let id = self.add(Machine { cores: host.cores, memory_mib: host.memory_mib, ..metal });
        self.add_host(VmHost { machine: Some(id.clone()), ..host });
        id
    }

    /// Adds a machine, and any zone, pool or tag that it names, with the events that lead to its status.
    /// Gives its system id.
    pub fn add(&mut self, mut machine: Machine) -> String {
        self.last_number += 1;
        machine.number = self.last_number;
        if machine.id.is_empty() {
            machine.id = ids::system_id(machine.number);
        }
        if let Some(host) = self.hosts.iter().find(|host| machine.host.as_ref() == Some(&host.name)) {
            for (own, inherited) in [(&mut machine.zone, &host.zone), (&mut machine.pool, &host.pool)] {
                if own.is_empty() {
                    own.clone_from(inherited);
                }
            }
            machine.power_type.clone_from(&host.kind);
            machine.tags.extend(host.tags.iter().cloned());
        }
        self.add_labels(&machine.zone, &machine.pool, &machine.tags);
        let (id, status, owner) = (machine.id.clone(), machine.status, machine.owner.take());
        let commissioned = machine.commissioned && (owner.is_some() || status == Status::READY);
        machine.status = match (commissioned, machine.dynamic || owner.is_some()) {
            (true, _) => Status::TESTING,
            (false, true) => Status::READY,
            (false, false) => Status::NEW,
        };
        self.machines.push(machine);
        if commissioned {
            self.set_status(&id, Status::READY);
        }
        if let Some(owner) = owner {
            self.allocate(&id, &owner);
        }
        if matches!(status, Status::DEPLOYED | Status::FAILED_DEPLOYMENT) {
            self.set_status(&id, Status::DEPLOYING);
        }
        self.set_status(&id, status);
        id
    }

    /// Adds a device whose parent is this machine, as Juju does for a container.
    pub fn add_device(&mut self, parent: &str, hostname: &str) -> Option<()> {
        self.machine_mut(parent).map(|machine| machine.devices.push(hostname.into()))
    }

    /// Hides a pool from every user, as RBAC does.
    pub fn hide_pool(&mut self, name: &str) {
        self.has_local_users = false;
        self.hidden_pools.push(name.into());
    }

    pub(super) fn shows(&self, machine: &Machine, user: &str) -> bool {
        !self.hidden_pools.contains(&machine.pool)
            && (user == ADMIN || machine.owner.as_ref().is_none_or(|owner| owner == user))
    }

    /// Deletes a machine. Its events go with it, and none is left.
    pub fn remove(&mut self, id: &str) -> Option<Machine> {
        let machine = self.machines.remove(self.position(id)?);
        self.events.remove_node(&machine.id);
        Some(machine)
    }

    /// Deletes a VM host and every machine on it.
    pub fn remove_host(&mut self, name: &str) {
        self.hosts.retain(|host| host.name != name);
        for machine in self.machines.extract_if(.., |machine| machine.host.as_deref() == Some(name)) {
            self.events.remove_node(&machine.id);
        }
    }

    pub fn allocate(&mut self, id: &str, owner: &str) -> Option<()> {
        self.machine_mut(id)?.owner = Some(owner.into());
        self.add_user_event(id, "User acquiring node", owner, "");
        self.change_status(id, Status::ALLOCATED, &format!(" (to {owner})"))
    }

    pub fn set_status(&mut self, id: &str, status: Status) -> Option<()> {
        if self.machine(id)?.status != status {
            self.change_status(id, status, "");
            self.add_event(id, Level::Info, status.name(), None, String::new());
        }
        Some(())
    }

    /// Changes a machine's zone and pool, which leaves no event.
    pub fn relabel(&mut self, id: &str, zone: &str, pool: &str) -> Option<()> {
        self.add_labels(zone, pool, &[]);
        let machine = self.machine_mut(id)?;
        (machine.zone, machine.pool) = (zone.into(), pool.into());
        Some(())
    }

    pub fn lock(&mut self, id: &str, locked: bool) -> Option<()> {
        self.machine_mut(id)?.locked = locked;
        self.add_user_event(id, if locked { "User locking node" } else { "User unlocking node" }, ADMIN, "")
    }

    /// Releases a machine at once: it is Ready, or gone if an allocation composed it.
    pub fn release(&mut self, id: &str) -> Option<()> {
        self.start_release(id, ADMIN, "", false)?;
        self.end_release(id);
        Some(())
    }

    /// Starts a release, which ends at the clock's pace.
    pub fn start_release(&mut self, id: &str, user: &str, comment: &str, erase: bool) -> Option<()> {
        let machine = self.machine(id)?;
        let (id, waits) = (machine.id.clone(), machine.powered || machine.dynamic || erase);
        if erase {
            self.add_user_event(&id, "User erasing disk", user, comment);
            self.change_status(&id, Status::DISK_ERASING, "");
        } else {
            self.add_user_event(&id, "User releasing node", user, comment);
            self.set_status(&id, Status::RELEASING);
        }
        self.clock.start_release(&id);
        if waits { Some(()) } else { self.end_release(&id) }
    }

    pub(super) fn end_release(&mut self, id: &str) -> Option<()> {
        let machine =
            self.machine_mut(id).filter(|it| matches!(it.status, Status::RELEASING | Status::DISK_ERASING))?;
        (machine.owner, machine.agent) = (None, String::new());
        machine.marks.clear();
        machine.addresses.clear();
        machine.devices.clear();
        let (id, dynamic) = (machine.id.clone(), machine.dynamic);
        let status = if machine.commissioned { Status::READY } else { Status::NEW };
        self.clock.end_release(&id);
        if dynamic {
            return self.remove(&id).map(drop);
        }
        self.change_status(&id, status, "");
        self.add_event(&id, Level::Info, "Released", None, String::new())
    }

    fn change_status(&mut self, id: &str, status: Status, remark: &str) -> Option<()> {
        let machine = self.machine_mut(id)?;
        let description = format!("From '{}' to '{}'{remark}", machine.status.name(), status.name());
        machine.status = status;
        if status != Status::RELEASING {
            machine.powered = status.is_powered();
        }
        if status == Status::DEPLOYING {
            machine.addresses = vec![format!("10.20.{}.{}", 1 + machine.number / 250 % 250, 2 + machine.number % 250)];
        }
        self.add_event(id, Level::Debug, "Node changed status", None, description)
    }

    fn add_user_event(&mut self, id: &str, kind: &str, user: &str, comment: &str) -> Option<()> {
        let description = if comment.is_empty() { format!("({user})") } else { format!("({user}) - {comment}") };
        self.add_event(id, Level::Debug, kind, Some(user), description)
    }

    /// From the end, since most edits are to the newest machine.
    fn position(&self, id: &str) -> Option<usize> {
        self.machines.iter().rposition(|machine| machine.id == id || machine.name == id)
    }

    fn add_labels(&mut self, zone: &str, pool: &str, tags: &[String]) {
        self.add_zone(zone);
        self.add_pool(pool);
        for tag in tags {
            if !self.tags.contains(tag) {
                self.tags.push(tag.clone());
            }
        }
    }
}

fn add_label(labels: &mut Vec<Label>, name: &str) {
    if labels.iter().all(|label| label.name != name) {
        let id = labels.iter().map(|label| label.id + 1).max().unwrap_or_default();
        labels.push(Label { id, name: name.into() });
        labels.sort_by(|a, b| a.name.cmp(&b.name));
    }
}
