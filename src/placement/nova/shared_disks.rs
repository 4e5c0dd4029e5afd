//! Disk on a shared storage provider. Space that one host uses is no longer free for the others.

use std::collections::HashMap;

use super::needs::{self, Need, Room};
use crate::estate::{DISK, Host, Nova};
use crate::placement::inventory;
use crate::placement::refusal::Refusal;

#[derive(Default)]
pub(super) struct SharedDisks {
    /// By shared disk, how many more servers it holds.
    left: Vec<usize>,
    /// By host position.
    attached: HashMap<usize, AttachedHost>,
}

struct AttachedHost {
    disk: usize,
    /// How many more servers fit without the shared disk.
    own: usize,
}

impl SharedDisks {
    /// Adds to `rooms` what the shared disks allow.
    pub fn add_to_rooms(
        rooms: &mut [Result<Room, Refusal>],
        needs: &[Need],
        hosts: &[Host],
        nova: &Nova,
    ) -> SharedDisks {
        if nova.shared_disks.is_empty() || needs.iter().all(|need| need.class != DISK) {
            return SharedDisks::default();
        }
        let (disks, others): (Vec<_>, Vec<_>) = needs.iter().cloned().partition(|need| need.class == DISK);
        let amount = disks.iter().map(|need| need.amount).fold(0, u64::saturating_add);
        let holds: Vec<_> =
            nova.shared_disks.iter().map(|disk| inventory::how_many_fit(&disk.inventory, amount)).collect();
        let mut attached = HashMap::new();
        for (at, diskless) in needs::rooms(&others, hosts).into_iter().enumerate() {
            let Some(disk) = nova.shared_disk(&hosts[at]) else { continue };
            let own = rooms[at].clone().unwrap_or_default();
            attached.insert(at, AttachedHost { disk, own: own.total });
            rooms[at] = diskless.and_then(|most| {
                let shared = holds[disk].clone().or_else(|full| if own.total > 0 { Ok(0) } else { Err(full) })?;
                Ok(Room {
                    total: most.total.min(own.total.saturating_add(shared)),
                    at_once: most.at_once.min(own.at_once.max(shared)),
                })
            });
        }
        SharedDisks { left: holds.into_iter().map(Result::unwrap_or_default).collect(), attached }
    }

    /// Puts a server on the host. Returns whether it uses the shared disk.
    pub fn take(&mut self, at: usize) -> bool {
        let Some(host) = self.attached.get_mut(&at) else { return false };
        let is_shared = host.own == 0;
        let left = if is_shared { &mut self.left[host.disk] } else { &mut host.own };
        *left = left.saturating_sub(1);
        is_shared
    }

    /// The most servers that the host's disks still hold.
    pub fn most(&self, at: usize) -> usize {
        self.attached.get(&at).map_or(usize::MAX, |host| host.own.saturating_add(self.left[host.disk]))
    }

    /// The sum of these hosts' room, with each shared disk counted once.
    pub fn total(&self, rooms: impl Iterator<Item = (usize, usize)>) -> usize {
        let mut left = self.left.clone();
        inventory::total(rooms.map(|(at, room)| {
            let Some(host) = self.attached.get(&at) else { return room };
            let shared = room.saturating_sub(host.own).min(left[host.disk]);
            left[host.disk] -= shared;
            room.min(host.own) + shared
        }))
    }
}
