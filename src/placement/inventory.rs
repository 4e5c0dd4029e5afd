//! How many VMs of one size fit in an inventory. The rule is the same on both clouds.

use super::refusal::Refusal;
use crate::estate::{DISK, Inventory, MEMORY, VCPU};

/// Whether the resource class is anything but shared cores, RAM or disk. Pinned cores count as a device.
pub(super) fn is_device(class: &str) -> bool {
    ![VCPU, MEMORY, DISK].contains(&class)
}

/// Why `needed` would not fit even if nothing were in use.
pub(super) fn never_fits(inventory: &Inventory, needed: u64) -> Option<Refusal> {
    let class = || inventory.class.clone();
    let most = inventory.limits.map_or(inventory.capacity, |limits| limits.max_unit.min(inventory.capacity));
    match inventory.limits {
        _ if needed > most => Some(Refusal::TooBig { class: class(), most, needed }),
        Some(limits) if needed < limits.min_unit => {
            Some(Refusal::TooSmall { class: class(), least: limits.min_unit, needed })
        }
        Some(limits) if !needed.is_multiple_of(limits.step.max(1)) => {
            Some(Refusal::NotAMultiple { class: class(), step: limits.step, needed })
        }
        _ => None,
    }
}

/// How many times `needed` fits. If it does not fit once, the error says why.
pub(super) fn how_many_fit(inventory: &Inventory, needed: u64) -> Result<usize, Refusal> {
    if let Some(refusal) = never_fits(inventory, needed) {
        return Err(refusal);
    }
    match inventory.free() / needed.max(1) {
        0 => Err(Refusal::NotEnoughFree {
            class: inventory.class.clone(),
            free: inventory.free(),
            capacity: inventory.capacity,
            needed,
        }),
        times => Ok(times.try_into().unwrap_or(usize::MAX)),
    }
}

/// The most that one VM could have now.
pub(super) fn most_free(inventory: &Inventory) -> u64 {
    inventory.limits.map_or(u64::MAX, |limits| limits.max_unit).min(inventory.free())
}

pub(super) fn total(rooms: impl IntoIterator<Item = usize>) -> usize {
    rooms.into_iter().fold(0, usize::saturating_add)
}
