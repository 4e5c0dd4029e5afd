//! Disk on a shared storage provider. What one host takes of it, the others lose.

use std::collections::HashMap;

use super::needs::{self, Need, Room};
use crate::estate::{DISK, Host, Nova};
use crate::placement::{Refusal, inventory};

#[derive(Default)]
pub(super) struct Sharing {
    /// By shared disk, how many more servers it holds.
    left: Vec<usize>,
    /// By host position.
    users: HashMap<usize, User>,
}

struct User {
    disk: usize,
    /// How many more servers fit without the shared disk.
    own: usize,
}

impl Sharing {
    /// Adds to `rooms` what the shared disks allow.
    pub fn widen(rooms: &mut [Result<Room, Refusal>], needs: &[Need], hosts: &[Host], nova: &Nova) -> Sharing {
        let (disks, others): (Vec<_>, Vec<_>) = needs.iter().cloned().partition(|need| need.class == DISK);
        if disks.is_empty() || nova.shared_disks.is_empty() {
            return Sharing::default();
        }
        let amount = disks.iter().map(|need| need.amount).fold(0, u64::saturating_add);
        let holds: Vec<_> = nova.shared_disks.iter().map(|disk| inventory::times(&disk.inventory, amount)).collect();
        let mut users = HashMap::new();
        for (at, diskless) in needs::rooms(&others, hosts).into_iter().enumerate() {
            let Some(disk) = nova.shared_disk(&hosts[at]) else { continue };
            let own = rooms[at].clone().unwrap_or_default();
            users.insert(at, User { disk, own: own.total });
            rooms[at] = diskless.and_then(|most| {
                let shared = holds[disk].clone().or_else(|full| if own.total > 0 { Ok(0) } else { Err(full) })?;
                Ok(Room {
                    total: most.total.min(own.total.saturating_add(shared)),
                    at_once: most.at_once.min(own.at_once.max(shared)),
                })
            });
        }
        Sharing { left: holds.into_iter().map(Result::unwrap_or_default).collect(), users }
    }

    /// Puts a server on the host. Whether that took from a shared disk.
    pub fn take(&mut self, at: usize) -> bool {
        let Some(user) = self.users.get_mut(&at) else { return false };
        let is_shared = user.own == 0;
        let left = if is_shared { &mut self.left[user.disk] } else { &mut user.own };
        *left = left.saturating_sub(1);
        is_shared
    }

    /// The most servers that the host's disks still hold.
    pub fn most(&self, at: usize) -> usize {
        self.users.get(&at).map_or(usize::MAX, |user| user.own.saturating_add(self.left[user.disk]))
    }

    /// The sum of these hosts' room, with each shared disk counted once.
    pub fn total(&self, rooms: impl Iterator<Item = (usize, usize)>) -> usize {
        let mut left = self.left.clone();
        inventory::total(rooms.map(|(at, room)| {
            let Some(user) = self.users.get(&at) else { return room };
            let shared = room.saturating_sub(user.own).min(left[user.disk]);
            left[user.disk] -= shared;
            room.min(user.own) + shared
        }))
    }
}
