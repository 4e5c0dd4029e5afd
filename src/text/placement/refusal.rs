//! Why a host would not take a VM.

use std::fmt::{Display, Formatter, Result};

use crate::estate::words::counted;
use crate::estate::{figure, quantity};
use crate::placement::{HostRefusal, Refusal};

/// `trait:CUSTOM_GPU` without its prefix.
fn unscoped(key: &str) -> &str {
    key.split_once(':').map_or(key, |(_, name)| name)
}

impl Display for HostRefusal {
    fn fmt(&self, f: &mut Formatter) -> Result {
        write!(f, "{} {}", self.host, self.refusal)
    }
}

/// The rest of a sentence that starts with the host's name: `lacks trait CUSTOM_GPU`.
impl Display for Refusal {
    fn fmt(&self, f: &mut Formatter) -> Result {
        use Refusal::*;
        match self {
            Down => write!(f, "is down"),
            Disabled { reason: None } => write!(f, "is disabled"),
            Disabled { reason: Some(reason) } => write!(f, "is disabled ({reason})"),
            Reserved => write!(f, "is reserved by Blazar"),
            OtherZone { zone } => write!(f, "is in zone {zone}"),
            OtherPool => write!(f, "is in the wrong pool"),
            DefaultZoneLabel => write!(f, "would give a VM labelled zone default"),
            NewName => write!(f, "would give a VM with another name"),
            MayBreak { constraint } => write!(f, "may give a VM that does not meet {constraint}"),
            OtherHost => write!(f, "is not the host that was asked for"),
            Excluded => write!(f, "is excluded by the request"),
            NoInventory { class } => write!(f, "has no {class}"),
            NotEnoughFree { class, free, capacity, needed } => {
                let (free, capacity) = (quantity(class, *free), figure(class, *capacity));
                write!(f, "has {free} free of {capacity} ({} needed)", figure(class, *needed))
            }
            TooBig { class, most, needed } => {
                write!(f, "allows at most {} per VM ({} needed)", quantity(class, *most), figure(class, *needed))
            }
            TooSmall { class, least, needed } => {
                write!(f, "requires at least {} per VM ({} asked for)", quantity(class, *least), figure(class, *needed))
            }
            NotAMultiple { class, step, needed } => {
                write!(f, "allows only multiples of {} ({} needed)", quantity(class, *step), figure(class, *needed))
            }
            LacksTrait { key } => write!(f, "lacks trait {}", unscoped(key)),
            ForbiddenTrait { key } => write!(f, "has the forbidden trait {}", unscoped(key)),
            Capability { key, wanted, found } => write!(f, "has {}={found} ({wanted} needed)", unscoped(key)),
            Metadata { key, wanted, found: None } => write!(f, "is in no aggregate with {}={wanted}", unscoped(key)),
            Metadata { key, wanted, found: Some(found) } => {
                write!(f, "has {}={found} ({wanted} needed)", unscoped(key))
            }
            OtherProjects { aggregate } => write!(f, "is only for other projects (aggregate {aggregate})"),
            OutsideProjectAggregates => write!(f, "is outside the project's own aggregates"),
            MissingInPlacement { aggregate } => write!(
                f,
                "is in aggregate {aggregate} in Nova, but not in Placement (to fix it, run nova-manage placement sync_aggregates)"
            ),
            Isolated { aggregate, key } => {
                write!(f, "is only for flavors that require {} (aggregate {aggregate})", unscoped(key))
            }
            OtherFlavors => write!(f, "is only for other flavors (instance_type metadata)"),
            OutsideReservation => write!(f, "is not in the reservation"),
            ServerLimit { servers, most } => write!(f, "has {} (the limit is {most})", counted(servers, "server")),
            TooBusy { busy, most } => {
                write!(f, "is busy building or moving {} (the limit is {most})", counted(busy, "server"))
            }
            LacksNamedServer => write!(f, "has none of the servers in same_host"),
            HasNamedServer { server } => write!(f, "has {server}, which is in different_host"),
            OtherArchitecture { has, needed } | OtherHypervisor { has, needed } => {
                write!(f, "is {has} ({needed} needed)")
            }
            HypervisorVersion { has, needed } => write!(f, "has hypervisor version {has} ({needed} needed)"),
            OtherImageProperty { key, allowed, found } => {
                write!(f, "is only for images with {key}={allowed} (this one has {found})")
            }
            IsolatedHost => write!(f, "is only for the images in isolated_images"),
            NotAnIsolatedHost => write!(f, "is not in isolated_hosts, where this image must run"),
            NotForPreemptibles { aggregate } => {
                write!(f, "is not in aggregate {aggregate}, where preemptible servers must run")
            }
            NoNuma => write!(f, "has a hypervisor that reports no NUMA nodes"),
            NoProviderWithTraits { class, traits } => write!(f, "has no {class} with trait {}", traits.join(" and ")),
            AllReserved { class } => write!(f, "has all of its {class} reserved"),
            NodeReserved => write!(f, "is reserved by Ironic: it is in maintenance, being cleaned, or not available"),
            NodeInUse => write!(f, "already has a server"),
            StaleProvider { provider, node } => {
                write!(f, "has the UUID {node} in Nova but {provider} in Placement, so the scheduler cannot find it")
            }
            HasGroupMembers { members } => write!(f, "already has {} of the group", counted(members, "member")),
            NoGroupMember => write!(f, "has no member of the affinity group"),
            HostType { name } => write!(f, "is of type {name}"),
            LacksTag { tag } => write!(f, "lacks tag {tag}"),
            ExcludedTags => write!(f, "has all the excluded tags"),
            LacksArchitecture { architecture } => write!(f, "cannot run {architecture}"),
            NotEnoughStorage { pool, free_bytes, needed_bytes } => {
                let (free, needed) = (free_bytes / 1_000_000_000, needed_bytes.div_ceil(1_000_000_000));
                write!(f, "has {free} GB free in storage pool {pool} ({needed} GB needed)")
            }
            NoStorage => write!(f, "has no storage pool"),
            DiskTooSmall => write!(f, "cannot make a disk under 4 MiB"),
            NoMachine => write!(f, "is linked to no machine, so MAAS does not know its networks"),
            HiddenMachine => write!(f, "is on a machine that this account cannot see"),
            LacksInterface { interface } => write!(f, "has no interface with {interface}"),
            NoDhcp => write!(f, "has no DHCP on the requested networks"),
        }
    }
}
