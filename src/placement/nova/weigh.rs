//! Nova's weighers. Each figure is scaled to 0…1 among the hosts that passed, multiplied, and summed.

use super::boot::Boot;
use crate::estate::{DISK, Estate, Host, HypervisorCounts, MEMORY, Machine, Nova, Policy, Scheduler, Shape, VCPU};

const WEIGHERS: usize = 7;
/// Nova scales the first four weighers from zero, and the others from the lowest figure among the hosts.
const FROM_ZERO: usize = 4;
/// The weigher came in 2023.2, which has the same microversion as 2023.1.
const VERSION_WEIGHER_VERSION: u16 = 95;
const BUSY_TASKS: [&str; 7] =
    ["resize_prep", "resize_migrating", "rebuilding", "image_snapshot", "image_backup", "rescuing", "unshelving"];

/// A figure for each weigher: free RAM, free CPU, free disk, busy servers, servers, hypervisor version, group members.
type Figures = [f64; WEIGHERS];

#[derive(Clone)]
pub(super) struct Weight {
    figures: Figures,
    multipliers: Figures,
}

pub(super) struct Weighers {
    /// The multipliers that some aggregate overrides.
    overridden: Vec<(usize, &'static str)>,
    multipliers: Figures,
    /// What one more server does to a host's figures.
    step: Figures,
    /// How much each member of the server group adds to its host's figure.
    member: f64,
}

impl Weighers {
    pub fn new(nova: &Nova, settings: &Scheduler, boot: &Boot) -> Weighers {
        let (group_option, member) = match boot.group_members.as_ref().map(|group_members| group_members.policy) {
            Some(Policy::SoftAffinity) => ("soft_affinity_weight_multiplier", 1.0),
            Some(Policy::SoftAntiAffinity) => ("soft_anti_affinity_weight_multiplier", -1.0),
            _ => ("", 0.0),
        };
        let options = [
            ("ram_weight_multiplier", 1.0),
            ("cpu_weight_multiplier", 1.0),
            ("disk_weight_multiplier", 1.0),
            ("io_ops_weight_multiplier", -1.0),
            ("num_instances_weight_multiplier", 0.0),
            ("hypervisor_version_weight_multiplier", f64::from(nova.microversion >= VERSION_WEIGHER_VERSION)),
            (group_option, 1.0),
        ];
        let is_overridden =
            |option: &str| nova.aggregates.iter().any(|aggregate| aggregate.metadata.contains_key(option));
        let Shape { ram_mib, vcpus, root_gb, ephemeral_gb, .. } = boot.shape;
        Weighers {
            overridden: options
                .iter()
                .map(|(option, _)| *option)
                .enumerate()
                .filter(|(_, option)| is_overridden(option))
                .collect(),
            multipliers: options.map(|(option, default)| settings.multipliers.get(option).copied().unwrap_or(default)),
            step: [-(ram_mib as f64), -(vcpus as f64), -(root_gb as f64 + ephemeral_gb as f64), 1.0, 1.0, 0.0, member],
            member,
        }
    }

    pub fn weight(&self, estate: &Estate, at: usize, members: usize) -> Weight {
        let (host, guests) = (&estate.hosts[at], estate.guests(at));
        let mut multipliers = self.multipliers;
        for &(weigher, option) in &self.overridden {
            let values = host.compute().into_iter().flat_map(|compute| compute.metadata(option));
            let lowest =
                values.filter_map(|value| value.parse().ok().filter(|value: &f64| value.is_finite())).reduce(f64::min);
            multipliers[weigher] = lowest.unwrap_or(multipliers[weigher]);
        }
        let busy = guests.iter().filter(|&&guest| is_busy(&estate.machines[guest])).count();
        let version = host.compute().map_or(0, |compute| compute.hypervisor_version);
        let [ram, cpu, disk] = free(host);
        let figures = [ram, cpu, disk, busy as f64, guests.len() as f64, version as f64, members as f64 * self.member];
        Weight { figures, multipliers }
    }

    pub fn add_server(&self, weight: &mut Weight) {
        weight.figures.iter_mut().zip(self.step).for_each(|(figure, step)| *figure += step);
    }
}

fn is_busy(machine: &Machine) -> bool {
    let task = machine.server().and_then(|server| server.task.as_deref());
    machine.status == "BUILD" || task.is_some_and(|task| BUSY_TASKS.contains(&task))
}

/// Free RAM, CPU and disk by Nova's own counts, or by Placement's if Nova shows none. Only CPU is overcommitted.
fn free(host: &Host) -> [f64; 3] {
    let ratio = |class| {
        host.inventories_of(class)
            .find_map(|inventory| inventory.limits)
            .map(|limits| limits.ratio)
            .filter(|ratio| *ratio > 0.0)
    };
    let placed = |class, ratio: f64| {
        host.inventories_of(class).map(|inventory| inventory.capacity as f64 / ratio - inventory.used as f64).sum()
    };
    let physical = |class| placed(class, ratio(class).unwrap_or(1.0));
    match host.compute().and_then(|compute| compute.counts) {
        Some(counts) => {
            let cpu = ratio(VCPU).map(|ratio| counts.vcpus as f64 * ratio - counts.vcpus_used as f64);
            [counts.free_ram_mib as f64, cpu.unwrap_or_else(|| placed(VCPU, 1.0)), counts.free_disk_gb as f64]
        }
        None => [physical(MEMORY), placed(VCPU, 1.0), physical(DISK)],
    }
}

/// Takes a deleted server out of a host's counts.
pub(in crate::placement) fn remove_from_counts(counts: &mut HypervisorCounts, shape: &Shape) {
    counts.vcpus_used = counts.vcpus_used.saturating_sub_unsigned(shape.vcpus);
    counts.free_ram_mib = counts.free_ram_mib.saturating_add_unsigned(shape.ram_mib);
    counts.free_disk_gb = counts.free_disk_gb.saturating_add_unsigned(shape.root_gb.saturating_add(shape.ephemeral_gb));
}

/// The total weight of each host, in the same order.
pub(super) fn totals<'a>(weights: impl Iterator<Item = &'a Weight> + Clone) -> Vec<f64> {
    let (mut low, mut high) = ([f64::MAX; WEIGHERS], [f64::MIN; WEIGHERS]);
    for weight in weights.clone() {
        for weigher in 0..WEIGHERS {
            low[weigher] = low[weigher].min(weight.figures[weigher]);
            high[weigher] = high[weigher].max(weight.figures[weigher]);
        }
    }
    low[..FROM_ZERO].fill(0.0);
    let scale: Figures = std::array::from_fn(|at| if high[at] > low[at] { 1.0 / (high[at] - low[at]) } else { 0.0 });
    let total = |weight: &Weight| {
        (0..WEIGHERS).map(|at| (weight.figures[at] - low[at]).max(0.0) * scale[at] * weight.multipliers[at]).sum()
    };
    weights.map(total).collect()
}
