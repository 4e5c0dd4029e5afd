//! Changes to an estate's machines that keep its index true, for plans that try many changes on one copy.

use std::sync::Arc;

use super::{Estate, Index, Machine};

impl Estate {
    pub fn push_machine(&mut self, machine: Arc<Machine>) {
        if let Some(index) = self.index.0.get_mut() {
            index.add(&machine, self.machines.len());
        }
        self.machines.push(machine);
    }

    pub fn pop_machine(&mut self) -> Option<Arc<Machine>> {
        let machine = self.machines.pop()?;
        if let Some(index) = self.index.0.get_mut() {
            index.remove(&machine, self.machines.len());
        }
        Some(machine)
    }

    /// Returns the machine that was there.
    pub fn replace_machine(&mut self, position: usize, machine: Arc<Machine>) -> Arc<Machine> {
        if let Some(index) = self.index.0.get_mut() {
            index.remove(&self.machines[position], position);
            index.add(&machine, position);
        }
        std::mem::replace(&mut self.machines[position], machine)
    }

    /// Call it after a direct change to `machines`, or to the number or the names of `hosts`.
    pub fn forget_index(&mut self) {
        self.index.0.take();
    }
}

impl Index {
    fn add(&mut self, machine: &Machine, position: usize) {
        self.machines.insert(machine.id.clone(), position);
        if let Some(host) = self.host_of(machine) {
            self.guests[host].push(position);
            self.busy[host] += usize::from(machine.is_busy());
        }
    }

    fn remove(&mut self, machine: &Machine, position: usize) {
        self.machines.remove(&machine.id);
        if let Some(host) = self.host_of(machine) {
            self.guests[host].retain(|guest| *guest != position);
            self.busy[host] -= usize::from(machine.is_busy());
        }
    }
}
