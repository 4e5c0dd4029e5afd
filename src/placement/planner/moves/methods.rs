//! Whether a server can move live or cold, whatever the host that it goes to.

use super::move_plan::{Hardware, Method, Obstacle};
use crate::estate::{Host, HostState, Machine, Nova, Server};
use crate::placement::nova::{MoveTests, is_true};

/// The compute microversions of Ussuri, which can move persistent memory live, and of 2024.1, which can move a vGPU.
const LIVE_PMEM_VERSION: u16 = 87;
const LIVE_VGPU_VERSION: u16 = 96;
const COLD_TO_HOST_VERSION: u16 = 56;
/// QEMU 8.1.
const LIVE_VGPU_HYPERVISOR: u64 = 8_001_000;

/// At least one of `live` and `cold` is true.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Methods {
    pub live: bool,
    pub cold: bool,
    /// A cold migration restarts a running server.
    pub is_running: bool,
}

pub(super) fn has_movable_status(machine: &Machine) -> bool {
    matches!(machine.status.as_str(), "ACTIVE" | "PAUSED" | "SHUTOFF")
}

/// What stops every migration of the server.
pub(super) fn state_obstacle(machine: &Machine, server: &Server, host: &Host, is_admin: bool) -> Option<Obstacle> {
    Some(if host.state == HostState::Down {
        Obstacle::HostDown { host: host.name.clone() }
    } else if host.compute()?.is_ironic() {
        Obstacle::BareMetal
    } else if machine.locked && !is_admin {
        Obstacle::Locked { reason: server.lock_reason.clone() }
    } else if let Some(task) = server.task.clone() {
        Obstacle::TaskUnderWay { task }
    } else if !has_movable_status(machine) {
        Obstacle::Status { status: machine.status.clone() }
    } else {
        return None;
    })
}

impl Methods {
    /// For a server with no `state_obstacle`.
    pub fn of(
        machine: &Machine,
        host: &Host,
        tests: &MoveTests,
        nova: &Nova,
        may_restart: bool,
    ) -> Result<Methods, Obstacle> {
        let is_running = machine.status != "SHUTOFF";
        let may_be_cold = !is_running || (may_restart && machine.status == "ACTIVE");
        let (not_live, not_cold) = (rules_out_live(tests, host, nova), rules_out_cold(tests));
        let may_be_cold = may_be_cold && nova.microversion >= COLD_TO_HOST_VERSION;
        let (live, cold) = (is_running && not_live.is_none(), may_be_cold && not_cold.is_none());
        let (hardware, how) = if is_running { (not_live, Method::Live) } else { (not_cold, Method::Cold) };
        match hardware.filter(|_| !live && !cold) {
            Some(hardware) => Err(Obstacle::Hardware { hardware, how }),
            None if !live && !cold => Err(Obstacle::NovaTooOld),
            None => Ok(Methods { live, cold, is_running }),
        }
    }

    /// The gentlest first.
    pub fn each(self) -> impl Iterator<Item = Method> {
        [self.live.then_some(Method::Live), self.cold.then_some(Method::Cold)].into_iter().flatten()
    }

    pub fn restarts(self, how: Method) -> bool {
        self.is_running && how == Method::Cold
    }
}

fn rules_out_cold(tests: &MoveTests) -> Option<Hardware> {
    let accelerator = tests.spec("accel:device_profile").map(|_| Hardware::Accelerator);
    // Nova would accept it, and leave the contents behind.
    accelerator.or(tests.spec("hw:pmem").map(|_| Hardware::PersistentMemory))
}

fn rules_out_live(tests: &MoveTests, host: &Host, nova: &Nova) -> Option<Hardware> {
    let defined = || nova.scheduler.iter().flat_map(|settings| &settings.pci_aliases);
    let can_move =
        |name: &str| defined().any(|alias| alias.name == name && alias.live_migratable.as_deref().is_some_and(is_true));
    let entries = tests.spec("pci_passthrough:alias").into_iter().flat_map(|aliases| aliases.split(','));
    let mut aliases = entries.filter_map(|entry| entry.split(':').next()).map(str::trim);
    let moves_vgpus =
        nova.microversion >= LIVE_VGPU_VERSION && host.compute()?.hypervisor_version >= LIVE_VGPU_HYPERVISOR;
    Some(if tests.spec("accel:device_profile").is_some() {
        Hardware::Accelerator
    } else if let Some(alias) = aliases.find(|name| !can_move(name)) {
        Hardware::PciDevice(alias.into())
    } else if tests.spec("hw:mem_encryption").is_some_and(is_true) {
        Hardware::EncryptedMemory
    } else if tests.spec("hw:tpm_version").is_some() && tests.spec("hw:tpm_secret_security") != Some("host") {
        Hardware::VirtualTpm
    } else if tests.spec("hw:pmem").is_some() && nova.microversion < LIVE_PMEM_VERSION {
        Hardware::PersistentMemory
    } else if tests.server.usage.amounts().any(|(class, _)| *class == "VGPU") && !moves_vgpus {
        Hardware::VirtualGpu
    } else {
        return None;
    })
}
