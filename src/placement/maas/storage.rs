//! The `storage` constraint: `[label:]GB[(tag,…)],…`.

use itertools::Itertools;

use crate::estate::{Disk, DiskRole, StoragePool, Text};
use crate::placement::reasons::Invalid;
use crate::placement::refusal::Refusal;

const SMALLEST_DISK: u64 = 4 << 20;

pub(super) struct Volume {
    bytes: u64,
    tags: Vec<Text>,
}

impl Volume {
    /// The disk of a VM that asks for none.
    pub fn default_root() -> Volume {
        Volume { bytes: 8_000_000_000, tags: vec!["local".into()] }
    }

    pub fn is_partition(&self) -> bool {
        self.tags.iter().any(|tag| tag == "partition")
    }

    fn fits(&self, disk: &Disk) -> bool {
        disk.bytes >= self.bytes && self.tags.iter().all(|tag| disk.tags.contains(tag))
    }

    /// The first entry of `text`, and what follows it.
    fn read(text: &str) -> Option<(Volume, &str)> {
        let is_label = |label: &str| !label.is_empty() && label.bytes().all(|c| c.is_ascii_alphanumeric());
        let text = text.split_once(':').filter(|(label, _)| is_label(label)).map_or(text, |(_, rest)| rest);
        let (size, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
        let (tags, rest) = match rest.strip_prefix('(') {
            Some(inside) => inside.split_once(')').filter(|(tags, _)| !tags.is_empty())?,
            None => ("", rest),
        };
        let tags = tags.split(',').filter(|_| !tags.is_empty()).map(Text::from).collect();
        Some((Volume { bytes: (size.parse::<f64>().ok()? * 1e9) as u64, tags }, rest))
    }
}

/// In the order in which MAAS matches them: the root, then those with the most tags.
pub(super) fn parse(text: &str) -> Result<Vec<Volume>, Invalid> {
    let malformed = || Invalid::MalformedStorage { value: text.into() };
    let (mut volumes, mut unread) = (Vec::new(), Some(text).filter(|text| !text.is_empty()));
    while let Some(entries) = unread {
        let (volume, rest) = Volume::read(entries).ok_or_else(malformed)?;
        volumes.push(volume);
        unread = if rest.is_empty() { None } else { Some(rest.strip_prefix(',').ok_or_else(malformed)?) };
    }
    if let [_, others @ ..] = volumes.as_mut_slice() {
        others.sort_by_key(|volume| usize::MAX - volume.tags.len());
    }
    Ok(volumes)
}

pub(super) fn is_met(volumes: &[Volume], disks: &[Disk]) -> bool {
    let Some((root, others)) = volumes.split_first() else { return true };
    let mut taken = Vec::new();
    let mut take_smallest = |volume: &Volume| {
        let free = disks.iter().enumerate().filter(|(at, disk)| disk.role == DiskRole::Blank && !taken.contains(at));
        let smallest = free.filter(|(_, disk)| volume.fits(disk)).min_by_key(|(_, disk)| disk.bytes);
        smallest.map(|(at, _)| taken.push(at)).is_some()
    };
    disks.iter().any(|disk| disk.role == DiskRole::Root && root.fits(disk)) && others.iter().all(&mut take_smallest)
}

/// What one VM takes from each pool. A disk goes to a pool that one of its tags names, else to the default.
pub(super) fn bytes_by_pool(volumes: &[Volume], pools: &[StoragePool]) -> Result<Vec<u64>, Refusal> {
    let mut claimed = vec![0u64; pools.len()];
    for volume in volumes {
        let named = pools.iter().positions(|pool| volume.tags.contains(&pool.name));
        let roomiest = |among: &mut dyn Iterator<Item = usize>| among.max_by_key(|&at| pools[at].free_bytes);
        let default = || pools.iter().position(|pool| pool.default).or_else(|| roomiest(&mut (0..pools.len())));
        let at = roomiest(&mut { named }).or_else(default).ok_or(Refusal::NoStorage)?;
        let (pool, needed_bytes) = (&pools[at], volume.bytes);
        if needed_bytes < SMALLEST_DISK {
            return Err(Refusal::DiskTooSmall);
        }
        if needed_bytes > pool.free_bytes {
            return Err(Refusal::NotEnoughStorage {
                pool: pool.name.clone(),
                free_bytes: pool.free_bytes,
                needed_bytes,
            });
        }
        claimed[at] = claimed[at].saturating_add(needed_bytes);
    }
    Ok(claimed)
}

/// How many VMs with these disks the pools hold.
pub(super) fn how_many_fit(volumes: &[Volume], pools: &[StoragePool]) -> Result<usize, Refusal> {
    let claimed = bytes_by_pool(volumes, pools)?;
    // The hypervisor checks each disk alone, so one VM fits even if its disks together exceed the pool.
    let fitting = pools.iter().zip(claimed).filter_map(|(pool, claimed)| pool.free_bytes.checked_div(claimed));
    Ok(fitting.min().map_or(usize::MAX, |times| times.max(1) as usize))
}
