//! The VM or server that the cloud would create for a request.

use std::rc::Rc;

use super::maas::Vm;
use super::nova::NewServer;
use crate::estate::{MEMORY, Text, VCPU};

#[derive(Clone)]
pub(super) enum NewMachine {
    Server(Rc<NewServer>),
    Vm(Rc<Vm>),
}

impl NewMachine {
    pub fn flavor(&self) -> Option<&Text> {
        match self {
            NewMachine::Server(new) => Some(&new.server.shape.name),
            NewMachine::Vm(_) => None,
        }
    }

    /// What it takes from a host's inventories, by resource class.
    pub fn amounts(&self) -> Vec<(Text, u64)> {
        match self {
            NewMachine::Server(new) => new.usage.amounts().map(|(class, amount)| (class.clone(), amount)).collect(),
            NewMachine::Vm(vm) => vec![(VCPU.into(), vm.cores), (MEMORY.into(), vm.memory_mib)],
        }
    }
}
