//! The MAAS provider's machines.

use serde_json::Value;

use super::attributes::Attributes;
use super::plan::Instance;
use crate::intent::document::{amount_at, items_at, text_at};
use crate::intent::{Resource, terraform};
use crate::request::{Request, Requirements};
use crate::rollout::steps::{Action, Create};

const VM: &str = "maas_vm_host_machine";
const HOSTNAME: &str = "/allocate_params/0/hostname";
const SYSTEM_ID: &str = "/allocate_params/0/system_id";

/// The resources that change which machines MAAS can give.
pub const SETTINGS: [&str; 3] = ["maas_machine", "maas_vm_host", "maas_tag"];

/// `None` if it only deploys a VM that the plan composes, and so takes no further machine.
pub fn allocate(machine: &mut Attributes) -> Option<Action> {
    let mut asked = terraform::requirements(Resource::MaasInstance, &machine.values);
    asked.arch = machine.text("/allocate_params/0/architecture");
    for name in ["zone", "pool", "tags", "min_cpu_count", "min_memory", "architecture"] {
        machine.need(&[&format!("/allocate_params/0/{name}")]);
    }
    match composed_vm(machine) {
        Some(vm) if machine.unknowns.is_empty() && suits(&asked, &vm.change.after) => return None,
        Some(vm) => machine.note_change_of(Some(vm)),
        None => machine.need(&[HOSTNAME, SYSTEM_ID]),
    }
    Some(Create::from(Request::from(asked)).into())
}

fn composed_vm<'a>(machine: &Attributes<'a, '_>) -> Option<&'a Instance> {
    let by_name = || {
        let name = machine.text(HOSTNAME)?;
        machine.plan.of_kind(VM).find(|vm| vm.change.after["hostname"] == *name)
    };
    machine.awaited(HOSTNAME, VM).or(machine.awaited(SYSTEM_ID, VM)).or_else(by_name).filter(|vm| vm.does("create"))
}

/// Whether the VM is certain to have all that is asked for.
fn suits(asked: &Requirements, vm: &Value) -> bool {
    let size = vm_size(vm);
    asked.cores <= size.cores
        && asked.mem_mib <= size.mem_mib
        && asked.tags.is_empty()
        && asked.zones.first().is_none_or(|zone| vm["zone"] == **zone)
        && asked.pools.wanted.first().is_none_or(|pool| vm["pool"] == **pool)
}

/// With MAAS's defaults of 1 core and 2048 MiB.
fn vm_size(vm: &Value) -> Requirements {
    let asked = terraform::requirements(Resource::MaasVm, vm);
    let disks = items_at(vm, "/storage_disks").iter().filter_map(|disk| amount_at(disk, "/size_gigabytes"));
    Requirements {
        cores: asked.cores.or(Some(1)),
        mem_mib: asked.mem_mib.or(Some(2048)),
        root_disk_mib: disks.reduce(u64::saturating_add).map(|gb| gb.saturating_mul(1024)),
        ..asked
    }
}

pub fn compose(vm: &mut Attributes) -> Action {
    vm.need(&["/vm_host", "/storage_disks"]);
    vm.need_if_set(&["/cores", "/memory"]);
    let request = Request::from(vm_size(&vm.values));
    Create { vm_host: text_at(&vm.values, "/vm_host"), ..request.into() }.into()
}
