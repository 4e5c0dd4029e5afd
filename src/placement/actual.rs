//! What a machine really has, to show beside a constraint that it fails.

use serde::Serialize;

use crate::estate::{DiskRole, Machine, Text};

/// Of two figures of one kind, the greater is closer to a minimum.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(tag = "kind", content = "value", rename_all = "kebab-case")]
pub enum Actual {
    Cores(u64),
    MemoryMib(u64),
    CpuMhz(u64),
    LinkMbps(u64),
    /// The sizes of the root disk and of the unused disks.
    DiskBytes {
        root: u64,
        unused: Vec<u64>,
    },
    Architecture(Text),
    Zone(Text),
    Pool(Text),
    Tags(Vec<Text>),
    PowerState(Text),
}

/// A machine that comes closest to a constraint that none meets.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ClosestMachine {
    pub machine: Text,
    pub has: Actual,
}

impl Actual {
    /// `key` is a parameter of MAAS's allocate call.
    pub(super) fn of(machine: &Machine, key: &str) -> Option<Actual> {
        let detail = machine.maas()?;
        let disks = |role| detail.disks.iter().filter(move |disk| disk.role == role).map(|disk| disk.bytes);
        Some(match key {
            "cpu_count" => Actual::Cores(machine.cores),
            "mem" => Actual::MemoryMib(machine.memory_mib),
            "cpu_speed" => Actual::CpuMhz(detail.cpu_mhz),
            "link_speed" => Actual::LinkMbps(detail.interfaces.iter().map(|interface| interface.link_speed).max()?),
            "storage" => {
                Actual::DiskBytes { root: disks(DiskRole::Root).max()?, unused: disks(DiskRole::Blank).collect() }
            }
            "arch" | "not_arch" => Actual::Architecture(detail.architecture.clone().filled()?),
            "zone" | "not_in_zone" => Actual::Zone(machine.zone.clone()?),
            "pool" | "not_in_pool" => Actual::Pool(machine.pool.clone()?),
            "tags" | "not_tags" => Actual::Tags(machine.tags.clone()),
            "power_state" | "not_power_state" => Actual::PowerState(detail.power_state.clone()),
            _ => return None,
        })
    }

    /// Whether it is a quantity, so that one machine can be closer than another.
    pub(super) fn is_figure(&self) -> bool {
        matches!(
            self,
            Self::Cores(_) | Self::MemoryMib(_) | Self::CpuMhz(_) | Self::LinkMbps(_) | Self::DiskBytes { .. }
        )
    }
}
