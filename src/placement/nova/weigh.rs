//! Nova's weighers. Each figure is scaled to 0…1 among the hosts that passed, multiplied, and summed.

use super::boot::Boot;
use super::devices;
use crate::estate::{ALL_WEIGHERS, DISK, Estate, Host, MEMORY, Nova, Policy, Scheduler, Shape, Text, VCPU};

const WEIGHERS: usize = 8;
/// Nova scales the first four weighers from zero, and the others from the lowest figure among the hosts.
const FROM_ZERO: usize = 4;
/// The weigher came in 2023.2, which has the same microversion as 2023.1.
const VERSION_WEIGHER_VERSION: u16 = 95;

/// Nova's weighers that tell no hosts apart in a boot, or that only do so with a multiplier other than 0.
const IDLE_WEIGHERS: [&str; 4] = ["BuildFailureWeigher", "CrossCellWeigher", "MetricsWeigher", IMAGE_WEIGHER];
const IMAGE_WEIGHER: &str = "ImagePropertiesWeigher";
/// Each weigher's class, and the option for its multiplier. A server group uses one of the last two.
const CLASSES: [(&str, &str); WEIGHERS + 1] = [
    ("RAMWeigher", "ram_weight_multiplier"),
    ("CPUWeigher", "cpu_weight_multiplier"),
    ("DiskWeigher", "disk_weight_multiplier"),
    ("IoOpsWeigher", "io_ops_weight_multiplier"),
    ("NumInstancesWeigher", "num_instances_weight_multiplier"),
    ("HypervisorVersionWeigher", "hypervisor_version_weight_multiplier"),
    ("PCIWeigher", "pci_weight_multiplier"),
    ("ServerGroupSoftAffinityWeigher", "soft_affinity_weight_multiplier"),
    ("ServerGroupSoftAntiAffinityWeigher", "soft_anti_affinity_weight_multiplier"),
];
/// The PCI weigher counts no further.
const MOST_DEVICES: u64 = 99;

/// A figure for each weigher, in the order of `CLASSES`.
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
        let (group_weigher, member) = match boot.group_members.as_ref().map(|group_members| group_members.policy) {
            Some(Policy::SoftAffinity) => (WEIGHERS - 1, 1.0),
            Some(Policy::SoftAntiAffinity) => (WEIGHERS, -1.0),
            _ => (WEIGHERS, 0.0),
        };
        let defaults = [1.0, 1.0, 1.0, -1.0, 0.0, f64::from(nova.microversion >= VERSION_WEIGHER_VERSION), 1.0, 1.0];
        let options: [Option<&'static str>; WEIGHERS] = std::array::from_fn(|at| {
            let (class, option) = CLASSES[if at == WEIGHERS - 1 { group_weigher } else { at }];
            settings.has_weigher(class).then_some(option)
        });
        let multiplier = |at: usize, option| settings.multipliers.get(option).copied().unwrap_or(defaults[at]);
        let is_overridden =
            |option: &&str| nova.aggregates.iter().any(|aggregate| aggregate.metadata.contains_key(*option));
        let Shape { ram_mib, vcpus, root_gb, ephemeral_gb, .. } = boot.shape;
        let disk = root_gb as f64 + ephemeral_gb as f64;
        let devices = boot.needs.iter().filter(|need| need.is_chosen_anew).count();
        let overridden: Vec<_> =
            (0..WEIGHERS).filter_map(|at| Some((at, options[at].filter(is_overridden)?))).collect();
        let multipliers: Figures = std::array::from_fn(|at| options[at].map_or(0.0, |option| multiplier(at, option)));
        let step = [-(ram_mib as f64), -(vcpus as f64), -disk, 1.0, 1.0, 0.0, devices as f64, member];
        // A figure that counts on no host is left as it is, so that it does not change the scale.
        let counts = |at: usize| multipliers[at] != 0.0 || overridden.iter().any(|(own, _)| *own == at);
        let step = std::array::from_fn(|at| if counts(at) { step[at] } else { 0.0 });
        Weighers { overridden, multipliers, step, member }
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
        let version = host.compute().map_or(0, |compute| compute.hypervisor_version);
        let [ram, cpu, disk] = free(host);
        let (busy, devices) = (estate.busy_servers(at) as f64, devices::free_on(host).min(MOST_DEVICES) as f64);
        let figures =
            [ram, cpu, disk, busy, guests.len() as f64, version as f64, -devices, members as f64 * self.member];
        Weight { figures, multipliers }
    }

    pub fn add_server(&self, weight: &mut Weight) {
        weight.figures.iter_mut().zip(self.step).for_each(|(figure, step)| *figure += step);
    }
}

/// The weighers that run, and whose figures are not known.
pub(super) fn unpredicted_weighers(settings: &Scheduler) -> Vec<Text> {
    let is_known = |path: &Text| {
        let mut classes = CLASSES.iter().map(|(class, _)| class).chain(&IDLE_WEIGHERS);
        path == ALL_WEIGHERS
            || (path.starts_with("nova.") && classes.any(|class| path.rsplit('.').next() == Some(class)))
    };
    let weighs_images = settings.has_weigher(IMAGE_WEIGHER)
        && settings.multipliers.get("image_props_weight_multiplier").is_some_and(|multiplier| *multiplier != 0.0);
    let unknown = settings.weight_classes.iter().filter(|path| !is_known(path)).cloned();
    unknown.chain(weighs_images.then(|| IMAGE_WEIGHER.into())).collect()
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

/// How the figures of a set of hosts are scaled.
pub(super) struct Scale {
    low: Bound,
    high: Bound,
    factors: Figures,
}

/// The lowest or highest figure of each weigher, and how many hosts are known to have it.
struct Bound {
    figures: Figures,
    hosts: [usize; WEIGHERS],
}

impl Bound {
    fn extend(&mut self, weigher: usize, figure: f64, is_beyond: bool) {
        if is_beyond {
            (self.figures[weigher], self.hosts[weigher]) = (figure, 1);
        } else if figure == self.figures[weigher] {
            self.hosts[weigher] += 1;
        }
    }

    /// A host no longer has this figure. Returns whether the bound is known to be the same.
    fn leave(&mut self, weigher: usize, figure: f64) -> bool {
        let hosts = &mut self.hosts[weigher];
        *hosts = hosts.saturating_sub(usize::from(figure == self.figures[weigher]));
        *hosts > 0
    }
}

impl Scale {
    pub fn of<'a>(weights: impl Iterator<Item = &'a Weight>) -> Scale {
        let [mut low, mut high] =
            [f64::MAX, f64::MIN].map(|start| Bound { figures: [start; WEIGHERS], hosts: [0; WEIGHERS] });
        for weight in weights {
            for (weigher, &figure) in weight.figures.iter().enumerate() {
                low.extend(weigher, figure, figure < low.figures[weigher]);
                high.extend(weigher, figure, figure > high.figures[weigher]);
            }
        }
        low.figures[..FROM_ZERO].fill(0.0);
        let ranges: Figures = std::array::from_fn(|at| high.figures[at] - low.figures[at]);
        Scale { factors: ranges.map(|range| if range > 0.0 { 1.0 / range } else { 0.0 }), low, high }
    }

    pub fn total(&self, weight: &Weight) -> f64 {
        let scaled = |at: usize| (weight.figures[at] - self.low.figures[at]).max(0.0) * self.factors[at];
        (0..WEIGHERS).map(|at| scaled(at) * weight.multipliers[at]).sum()
    }

    /// One of the hosts has changed. Returns whether the scale is still true.
    pub fn update(&mut self, old: &Weight, new: &Weight) -> bool {
        (0..WEIGHERS).all(|at| {
            let (old, new) = (old.figures[at], new.figures[at]);
            let keeps_high = |scale: &mut Scale| new <= scale.high.figures[at] && scale.high.leave(at, old);
            let keeps_low = |scale: &mut Scale| new >= scale.low.figures[at] && scale.low.leave(at, old);
            old == new || (keeps_high(self) && (at < FROM_ZERO || keeps_low(self)))
        })
    }
}
