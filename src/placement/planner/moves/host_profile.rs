//! The checks of a migration that compare the two hosts. Nova's conductor and its drivers make them.

use foldhash::HashMap;
use itertools::Itertools;

use super::move_plan::{Barrier, Method};
use crate::estate::{Estate, Host, Text};
use crate::placement::inventory::is_device;
use crate::placement::nova;
use crate::placement::refusal::Refusal;

/// Neutron makes an aggregate with such a name for each segment of a routed network.
const SEGMENT_PREFIX: &str = "Neutron segment id ";

/// What these checks read of a host. A large cloud has few different profiles.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct HostProfile<'a> {
    pub zone: &'a Text,
    pub has_devices: bool,
    hypervisor: &'a Text,
    version: u64,
    architecture: Option<&'a str>,
    cell: Option<usize>,
    segments: Vec<&'a Text>,
}

pub(super) struct HostProfiles<'a> {
    pub all: Vec<HostProfile<'a>>,
    /// By host position, an index into `all`.
    pub of_host: Vec<usize>,
    /// The positions of the hosts, grouped by their set of pools.
    pub by_pool_set: Vec<Vec<usize>>,
    /// By host position, an index into `by_pool_set`.
    pub pool_set_of: Vec<usize>,
    /// Whether Nova refuses a live migration to an older hypervisor.
    pub checks_version: bool,
}

impl<'a> HostProfile<'a> {
    fn of(host: &'a Host) -> Option<HostProfile<'a>> {
        let compute = host.compute()?;
        let names = compute.aggregates.iter().map(|aggregate| &aggregate.name);
        Some(HostProfile {
            zone: &host.zone,
            has_devices: host.inventories.iter().any(|inventory| is_device(&inventory.class)),
            hypervisor: &compute.hypervisor_type,
            version: compute.hypervisor_version,
            architecture: nova::architecture_of(compute),
            cell: compute.cell,
            segments: names.filter(|name| name.starts_with(SEGMENT_PREFIX)).collect(),
        })
    }
}

impl<'a> HostProfiles<'a> {
    pub fn of(estate: &'a Estate) -> HostProfiles<'a> {
        let (mut all, mut known) = (Vec::new(), HashMap::default());
        let index = |profile: HostProfile<'a>| {
            *known.entry(profile).or_insert_with_key(|profile| {
                all.push(profile.clone());
                all.len() - 1
            })
        };
        let of_host = estate.hosts.iter().filter_map(HostProfile::of).map(index).collect();
        let by_pool_set =
            estate.hosts.iter().map(|host| &host.pools).zip(0..).into_group_map().into_values().collect_vec();
        let mut pool_set_of = vec![0; estate.hosts.len()];
        for (set, hosts) in by_pool_set.iter().enumerate() {
            hosts.iter().for_each(|&host: &usize| pool_set_of[host] = set);
        }
        let settings = estate.nova().and_then(|nova| nova.scheduler.as_ref());
        HostProfiles {
            all,
            of_host,
            by_pool_set,
            pool_set_of,
            checks_version: !settings.is_some_and(|it| it.skip_hypervisor_version_check_on_lm),
        }
    }

    /// Why no server can move this way between hosts with these two profiles.
    ///
    /// The conductor's own check for free RAM is not here, because it runs only for a forced migration.
    pub fn barrier(&self, from: usize, to: usize, how: Method) -> Option<Barrier> {
        let (from, to) = (&self.all[from], &self.all[to]);
        let architectures = to.architecture.zip(from.architecture).filter(|(to, from)| !to.eq_ignore_ascii_case(from));
        Some(if to.hypervisor != from.hypervisor {
            Refusal::OtherHypervisor { has: to.hypervisor.clone(), needed: from.hypervisor.clone() }.into()
        } else if let Some((has, needed)) = architectures {
            Refusal::OtherArchitecture { has: has.to_lowercase().into(), needed: needed.to_lowercase().into() }.into()
        } else if to.cell.zip(from.cell).is_some_and(|(to, from)| to != from) {
            Barrier::OtherCell
        } else if let Some(segment) = from.segments.iter().find(|segment| !to.segments.contains(segment)) {
            // The server's ports are not read, so it may be on any segment of its host.
            Barrier::OutsideSegment { segment: (*segment).clone() }
        } else if how == Method::Live && self.checks_version && to.version < from.version {
            Barrier::OlderHypervisor { has: to.version, needed: from.version }
        } else {
            return None;
        })
    }
}
