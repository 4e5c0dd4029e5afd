//! How many more machines of a size fit in each cell of the grid, and in each zone and pool.
//!
//! Free cores and memory can be spread over hosts so that nothing fits, so a gauge alone would mislead.

use std::borrow::Cow;
use std::cmp::Reverse;

use foldhash::HashMap;
use itertools::Itertools;

use crate::estate::{Area, Cloud, CloudKind, DISK, Estate, Nova, Place, Shape};
use crate::live::Analysis;
use crate::placement::planner::Size;
use crate::placement::{self, Context, HostRow, RowDetail};
use crate::request::Requirements;

/// The room is counted at every change of the estate, so only for this many sizes.
const MOST_SIZES: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Room {
    Fits(usize),
    /// Some hosts suit the size, but they are full or out of service.
    Full,
    /// No host suits the size.
    Unsuited,
    Unknown,
}

pub struct RoomForSize {
    pub size: Size,
    /// How many machines in use have this size.
    machines: usize,
    /// It has only the areas where a host suits the size. `None` if the room is not known.
    counts: Option<HashMap<Area, usize>>,
    cloud: CloudKind,
}

struct SizeInUse<'a> {
    size: Size,
    machines: usize,
    request: Requirements,
    shape: Option<&'a Shape>,
}

impl RoomForSize {
    pub fn room_in(&self, area: Area) -> Room {
        match (self.counts.as_ref().map(|counts| counts.get(&area)), self.cloud) {
            (None, _) => Room::Unknown,
            (Some(Some(&count @ 1..)), _) => Room::Fits(count),
            // MAAS lists only Ready machines, so those that are in use may suit the size.
            (Some(Some(_)), _) | (Some(None), CloudKind::Maas) => Room::Full,
            (Some(None), CloudKind::OpenStack) => Room::Unsuited,
        }
    }
}

/// The size to show until the user chooses another.
pub fn commonest(sizes: &[RoomForSize]) -> Option<usize> {
    sizes.iter().position_min_by_key(|room| (room.counts.is_none(), Reverse(room.machines)))
}

/// For the commonest sizes, the smallest first.
pub fn count(analysis: &Analysis) -> Vec<RoomForSize> {
    let estate = without_quotas(&analysis.estate);
    let by_size = |it: &SizeInUse| (it.size.memory_mib, it.size.cores, it.size.flavor.clone());
    let sizes = sizes(&estate).into_iter().k_smallest_by_key(MOST_SIZES, |it| (Reverse(it.machines), by_size(it)));
    let room = |it: SizeInUse| RoomForSize {
        counts: counts(&it, &estate, analysis),
        size: it.size,
        machines: it.machines,
        cloud: estate.kind(),
    };
    sizes.sorted_by_key(by_size).map(room).collect()
}

/// The grid is about hosts. A quota that is used up would stop the allocator before it counts their room.
fn without_quotas(estate: &Estate) -> Cow<'_, Estate> {
    let mut estate = Cow::Borrowed(estate);
    let is_limited = |nova: &Nova| {
        let project = estate.account.project.as_ref();
        let of_users = project.and_then(|id| nova.user_quotas.get(id)).into_iter().flat_map(|users| users.values());
        let mut quotas = project.and_then(|id| nova.quotas.get(id)).into_iter().chain(of_users);
        quotas.any(|quota| quota.servers.or(quota.cores).or(quota.ram_mib).is_some())
    };
    if estate.nova().is_some_and(is_limited)
        && let Cloud::Nova(nova) = &mut estate.to_mut().cloud
    {
        nova.lift_quotas();
    }
    estate
}

fn sizes(estate: &Estate) -> Vec<SizeInUse<'_>> {
    match &estate.cloud {
        Cloud::Maas(_) => {
            let mut sizes = HashMap::default();
            for machine in estate.machines.iter().filter(|machine| machine.cores > 0 && machine.memory_mib > 0) {
                *sizes.entry((machine.cores, machine.memory_mib)).or_default() += usize::from(machine.phase.in_use());
            }
            let size = |((cores, memory_mib), machines)| SizeInUse {
                size: Size { flavor: None, cores, memory_mib },
                machines,
                request: Requirements { cores: Some(cores), mem_mib: Some(memory_mib), ..Requirements::default() },
                shape: None,
            };
            sizes.into_iter().map(size).collect()
        }
        Cloud::Nova(nova) => {
            let used = estate.machines.iter().filter_map(|machine| Some(&machine.server()?.shape.name)).counts();
            let sizes = nova.flavors.iter().map(|flavor| {
                let shape = &flavor.shape;
                SizeInUse {
                    size: Size { flavor: Some(shape.name.clone()), cores: shape.vcpus, memory_mib: shape.ram_mib },
                    machines: used.get(&shape.name).copied().unwrap_or(0),
                    request: Requirements { flavor: Some(flavor.id.clone()), ..Requirements::default() },
                    shape: Some(shape),
                }
            });
            sizes.collect()
        }
    }
}

fn counts(size: &SizeInUse, estate: &Estate, analysis: &Analysis) -> Option<HashMap<Area, usize>> {
    let context = Context { claims: &analysis.claims, has_finding: &|_| false };
    let answer = placement::answer(&size.request.clone().into(), estate, &context);
    answer.room_by_zone.as_ref()?;
    let mut counts: HashMap<Area, usize> = HashMap::default();
    // Within an area, a shared disk counts once, however many hosts can use it.
    let mut left_on_disks = HashMap::default();
    for row in answer.rows(estate) {
        let room = match &row.detail {
            RowDetail::ReadyMachine { .. } => 1,
            RowDetail::Host { room: 0, refusal: Some(refusal) } if !refusal.is_temporary() => continue,
            RowDetail::Host { room, .. } => *room,
            RowDetail::UncertainHost { .. } => 0,
        };
        let disks = size.shape.and_then(|shape| DiskRoom::of(&row, shape, estate));
        for area in analysis.grid.areas_at(Place { zone: row.location.zone.as_ref(), pools: &row.location.pools }) {
            let room = disks.as_ref().map_or(room, |disks| {
                let left = left_on_disks.entry((area, disks.shared_disk)).or_insert(disks.shared);
                let taken = room.saturating_sub(disks.own).min(*left);
                *left -= taken;
                room.min(disks.own) + taken
            });
            let count = counts.entry(area).or_default();
            *count = count.saturating_add(room);
        }
    }
    Some(counts)
}

/// How many servers a host's own disk holds, and how many its shared disk holds.
struct DiskRoom {
    own: usize,
    shared: usize,
    /// Its position among the cloud's shared disks.
    shared_disk: usize,
}

impl DiskRoom {
    /// `None` if the host has no shared disk, or the flavor needs no disk.
    fn of(row: &HostRow, shape: &Shape, estate: &Estate) -> Option<DiskRoom> {
        let (nova, host) = estate.nova().zip(estate.host(&row.name))?;
        let shared_disk = nova.shared_disk(host)?;
        let needed = shape.root_gb.saturating_add(shape.ephemeral_gb).saturating_add(shape.swap_mib.div_ceil(1024));
        let holds = |free: u64| free.checked_div(needed).map(|count| count.try_into().unwrap_or(usize::MAX));
        Some(DiskRoom {
            own: holds(host.inventories_of(DISK).map(|disk| disk.free()).fold(0, u64::saturating_add))?,
            shared: holds(nova.shared_disks[shared_disk].inventory.free())?,
            shared_disk,
        })
    }
}
