//! The headlines of the verdicts `no-fit`, `invalid` and `unknown`.

use std::fmt::{Display, Formatter, Result};

use crate::estate::words::{counted, size};
use crate::estate::{MEMORY, VCPU, figure, quantity};
use crate::placement::{
    Constraint, Invalid, NoFit, NoReadyMachine, NoVmHost, Noun, QuotaLimit, QuotaResource, Unchecked, Unknown,
};
use crate::text::request::{did_you_mean, typable};
use crate::text::words::few;

impl Display for NoFit {
    fn fmt(&self, f: &mut Formatter) -> Result {
        use NoFit::*;
        match self {
            OnlySome { placed, wanted, reason } => write!(f, "only {placed} of {wanted} would fit: {reason}"),
            NoRoomLeft => write!(f, "there is no room for the rest"),
            NothingForDirective { directive } => write!(f, "no machine is available for {directive}"),
            ClusterApiStalls { zone } => {
                write!(f, "Cluster API would be stuck in zone {zone}, which has no room; it does not try another zone")
            }
            ZoneConflict { zone, zones } => write!(f, "zone={zone} is not one of zones={}", zones.join(",")),
            ContainerTooBig { machine, class, has, needed } => {
                write!(
                    f,
                    "the container does not fit: {machine} has {} ({} needed)",
                    quantity(class, *has),
                    figure(class, *needed)
                )
            }
            ContainerDiskTooBig { machine, largest_mib, needed_mib } => {
                let (largest, needed) = (size(*largest_mib), size(*needed_mib));
                write!(f, "the container does not fit: the largest disk of {machine} has {largest} ({needed} needed)")
            }
            ContainerArchitecture { machine, has, needed } => {
                write!(f, "the container needs {needed}, but {machine} is {has}")
            }
            // These two start with Juju's own words.
            NoObviousSpace { machine, spaces } => {
                write!(
                    f,
                    "no obvious space for container: {machine} is in {}; choose one with spaces= or --bind",
                    spaces.join(", ")
                )
            }
            MissingSpaces { machine, missing, spaces } => {
                let spaces = if spaces.is_empty() { "no space".into() } else { spaces.join(", ") };
                write!(
                    f,
                    "{machine} has no available device in space(s) {}; it has addresses in {spaces}",
                    missing.join(", ")
                )
            }
            NothingToAllocate { ready, compose } => {
                let steps = [ready.as_ref().map(ToString::to_string), compose.as_ref().map(ToString::to_string)];
                f.write_str(&Vec::from_iter(steps.into_iter().flatten()).join(", and "))
            }
            ImageNotSynced { image, architecture, synced } => {
                let others = if synced.is_empty() { String::new() } else { format!("; it has {}", few(synced)) };
                write!(
                    f,
                    "MAAS has no {} image for {architecture}, so the deployment would fail{others}",
                    image.as_deref().unwrap_or("Ubuntu")
                )
            }
            NoValidHost { flavor, closest: None } => write!(f, "no valid host for {flavor}"),
            NoValidHost { flavor, closest: Some(closest) } => {
                write!(f, "no valid host for {flavor}; closest match: {closest}")
            }
            AllOrNone { placed, wanted } => {
                write!(f, "only {placed} of {wanted} would fit, so Nova would build none of them")
            }
            QuotaAllowsFewer { wanted, quota } => {
                write!(f, "Nova would build only {} of {wanted}: {quota}", quota.allowed)
            }
            NoFlavor { cores, memory_mib, disk_mib } => {
                let memory = (*memory_mib > 0).then(|| quantity(MEMORY, *memory_mib));
                let disk = (*disk_mib > 0).then(|| format!("{} disk", size(*disk_mib)));
                write!(
                    f,
                    "no flavor has at least {}",
                    few([quantity(VCPU, *cores)].into_iter().chain(memory).chain(disk))
                )
            }
            ImageTooLarge { image, has_gb, needed_gb } => write!(
                f,
                "the build would fail: the disk in image {image} has {needed_gb}G, and the root disk has only {has_gb}G"
            ),
            PolicyNotSupported { group, needs } => {
                write!(f, "the build would fail: the policy of server group {group} needs {needs}, which is off")
            }
            NoSuchReservation { reservation } => write!(f, "no valid host: there is no reservation '{reservation}'"),
            OtherProjectsReservation { reservation, project } => {
                write!(f, "reservation {reservation} belongs to project {project}")
            }
        }
    }
}

impl Display for NoReadyMachine {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match self {
            NoReadyMachine::NoneMatches { constraint, closest } => {
                write!(f, "no Ready machine is left after checking {constraint}")?;
                closest.iter().try_for_each(|closest| write!(f, " ({} has {})", closest.machine, closest.has))
            }
            NoReadyMachine::NoneReady { statuses } if statuses.is_empty() => write!(f, "no machine is Ready"),
            NoReadyMachine::NoneReady { statuses } => {
                write!(
                    f,
                    "no machine is Ready ({})",
                    few(statuses.iter().map(|(status, count)| format!("{count} {status}")))
                )
            }
        }
    }
}

impl Display for NoVmHost {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match self {
            NoVmHost::NoHosts => write!(f, "there is no VM host"),
            NoVmHost::NoHostInZone => write!(f, "there is no VM host in that zone"),
            NoVmHost::NoHostAllowed => write!(f, "no VM host that the request allows is available"),
            NoVmHost::AllRefuse { closest } => write!(f, "no VM host can compose one; closest match: {closest}"),
        }
    }
}

impl QuotaLimit {
    /// `project web`, or `user alice in project web`.
    pub(super) fn owner(&self) -> String {
        let user = self.user.as_ref().map(|user| format!("user {user} in ")).unwrap_or_default();
        format!("{user}project {}", self.project)
    }
}

impl Display for QuotaLimit {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let (QuotaLimit { left, needed, .. }, owner) = (self, self.owner());
        let class = match self.resource {
            QuotaResource::Servers => return write!(f, "{owner} has {} left", counted(left, "server")),
            QuotaResource::Cores => VCPU,
            QuotaResource::RamMib => MEMORY,
        };
        write!(f, "{owner} has {} left, and each server needs {}", quantity(class, *left), figure(class, *needed))
    }
}

impl Display for Invalid {
    fn fmt(&self, f: &mut Formatter) -> Result {
        use Invalid::*;
        match self {
            SmallerDisk { flavor } => {
                write!(f, "flavor {flavor} has a smaller disk than the server, and a resize cannot shrink a disk")
            }
            NoSuchName { noun, name, suggestion, known } if known.is_empty() => {
                write!(f, "no {noun} named '{name}'{}", did_you_mean(suggestion))
            }
            NoSuchName { noun, name, known, .. } => {
                write!(f, "no {noun} named '{name}'; choose from {}", few(known.iter().map(typable)))
            }
            AmbiguousName { noun: Noun::ServerGroup, name } => {
                write!(f, "several server groups are named '{name}'; give the id, or a project")
            }
            AmbiguousName { noun, name } => write!(f, "several {noun}s are named '{name}'; give the id"),
            AmbiguousJujuMachine { number, machines } => {
                write!(f, "several models have a machine {number} ({}); name the model", few(machines))
            }
            MissingKey { word, suggestion: None } => {
                write!(f, "'{word}' needs a key; only MAAS takes a hostname without one")
            }
            MissingKey { word, suggestion } => write!(f, "'{word}' needs a key{}", did_you_mean(suggestion)),
            OnlyForCloud { cloud, key } => write!(f, "{} is only for {}", key.unwrap_or("this command"), cloud.name()),
            ZoneUnavailable { zone } => write!(f, "zone {zone} is not available: it has no enabled host"),
            UnknownParameter { name, suggestion } => {
                write!(f, "MAAS has no constraint '{name}'{}", did_you_mean(suggestion))
            }
            NotANumber { key: "mem", value } => write!(f, "mem must be a number of MiB with no unit, not '{value}'"),
            NotANumber { key, value } => write!(f, "{key} must be a number, not '{value}'"),
            VmWithSystemId { .. } => write!(f, "virt-type=virtual-machine cannot be used with system-id="),
            SpaceRequiredAndExcluded { space } => write!(f, "space {space} is both required and excluded"),
            NoMatchingSubnet { key, specifiers } => write!(f, "no subnet matches {key}={}", specifiers.join(",")),
            NoBootImage { architecture } => write!(f, "MAAS has no boot image for architecture '{architecture}'"),
            MalformedStorage { value } => {
                write!(f, "cannot read storage '{value}'; write it like root:100(ssd),data:500")
            }
            MalformedInterfaces { entry } => {
                write!(f, "cannot read interfaces '{entry}'; write it like eth0:space=oam")
            }
            RepeatedInterfaceLabel { label, .. } => write!(f, "the interface label '{label}' is given twice"),
            UnknownDirective { directive } => {
                write!(f, "unknown placement directive '{directive}': OpenStack takes only zone=")
            }
            SizeWithFlavor { key } => write!(f, "{key} cannot be used with a flavor, because the flavor sets the size"),
            PrivateFlavor { flavor, project } => {
                write!(f, "flavor {flavor} is private, and project {project} has no access to it")
            }
            OtherProjectsGroup { group, project } => write!(f, "server group {group} belongs to project {project}"),
            GroupHintNeedsId { group, id } => {
                write!(f, "--hint group= takes only an id; for {group}, write --hint group={id}")
            }
            GroupOverQuota { group, members, wanted, most } => write!(
                f,
                "over quota: server group {group} has {members} of {most} members for this user, and {wanted} more were asked for"
            ),
            PrivateImage { image, project } => {
                write!(f, "image {image} is not public, and project {project} has no access to it")
            }
            ImageNotActive { image, status } => write!(f, "image {image} is {status}, not active"),
            ImageProperty { image, key, value } => {
                write!(f, "image {image} has {key}={value}, a value that Nova does not accept")
            }
            TooSmallForImage { image, flavor, class, has, needed } => {
                let holder = flavor.as_ref().map_or("the root volume".into(), |flavor| format!("flavor {flavor}"));
                write!(f, "image {image} needs {}, and {holder} has {}", quantity(class, *needed), figure(class, *has))
            }
            ImageConflict { property, value, key, in_flavor: Some(own) } => {
                write!(f, "the image's {property}={value} cannot be used with the flavor's {key}={own}")
            }
            ImageConflict { property, value, key, in_flavor: None } => {
                write!(f, "the image's {property}={value} needs a flavor that has {key}")
            }
            ZeroDiskFlavor { flavor } => {
                write!(f, "flavor {flavor} has no disk, and by default only an admin may boot it without a volume")
            }
            BadExtraSpec { key, value } => write!(f, "the flavor has {key}={value}, a value that Nova does not accept"),
            NeedsPinning { key } => write!(f, "{key} needs hw:cpu_policy=dedicated"),
            UnevenNumaNodes { nodes, cores, memory_mib } => write!(
                f,
                "{} and {} cannot be divided evenly among {nodes} NUMA nodes",
                quantity(VCPU, *cores),
                quantity(MEMORY, *memory_mib)
            ),
            UndefinedPciAlias { alias } => {
                write!(f, "the flavor asks for the PCI alias '{alias}', which nova.conf does not define")
            }
            OverQuota { quota } => write!(f, "over quota: {quota}"),
        }
    }
}

impl Display for Unknown {
    fn fmt(&self, f: &mut Formatter) -> Result {
        use Unknown::*;
        match self {
            SourceUnread { error: None } => write!(f, "this source could not be read"),
            SourceUnread { error: Some(error) } | PartUnread { error } => write!(f, "{error}"),
            StillLoading { source } => write!(f, "{source} is still being read"),
            NotPredicted { conditions } => write!(f, "placewatch cannot check {}", few(conditions)),
            NameNotVisible { noun, name } => write!(f, "this account cannot see a {noun} named '{name}'"),
            UnknownJujuMachine { number } => {
                write!(f, "Juju machine {number} is not known; pass the output of juju status with --intent")
            }
            Bundle { file } => write!(f, "{file} is a bundle; give its YAML file to place --plan"),
            HostsNotVisible => write!(f, "the request is valid, but only an admin can see whether a host has room"),
            NetworksNotVisible { hosts } => write!(f, "this account cannot see the networks of {}", few(hosts)),
        }
    }
}

impl Display for Unchecked {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match self {
            Unchecked::Constraint(constraint) => constraint.fmt(f),
            Unchecked::ExtraSpec { key, value } => write!(f, "{key}={value}"),
            Unchecked::PinningWithoutPcpu => write!(f, "CPU pinning on hosts that report no PCPU"),
            Unchecked::Numa { key, value } => write!(f, "whether a host's NUMA nodes have room ({key}={value})"),
            Unchecked::PciDevices { aliases } => {
                write!(f, "the PCI devices {aliases} (that needs a nova.conf with their aliases and pci_in_placement)")
            }
            Unchecked::Image { image } => write!(f, "image {image} (Glance was not read)"),
            Unchecked::ImageAccess { image, project } => {
                write!(f, "whether image {image} is shared with project {project}")
            }
            Unchecked::UnlistedImage { image, id } => {
                write!(f, "whether the client finds the hidden or community image {image} by name (give its id, {id})")
            }
            Unchecked::ImageProperty { key, value } => write!(f, "whether the flavor allows the image's {key}={value}"),
            Unchecked::HostPlatform => write!(f, "whether the hosts have the image's architecture and hypervisor"),
            Unchecked::ZeroDisk { flavor } => {
                write!(f, "whether this user may boot flavor {flavor}, which has no disk, without a volume")
            }
            Unchecked::Filter { name } => write!(f, "the scheduler's filter {name}"),
            Unchecked::Weigher { name } => write!(f, "which host the weigher {name} prefers"),
            Unchecked::RoutedNetworks => write!(f, "which hosts reach the server's routed network"),
            Unchecked::PlacementResults { most } => {
                write!(f, "whether a suitable host is among the {most} that Placement returns (max_placement_results)")
            }
            Unchecked::BuildsAtOnce => {
                write!(f, "whether the first builds end before the next ones start (max_io_ops_per_host)")
            }
            Unchecked::Quota { project: Some(project) } => {
                write!(f, "the quota of project {project} (it was not read)")
            }
            Unchecked::Quota { project: None } => write!(f, "the quota (name the project with project=)"),
            Unchecked::UserQuota { user } => {
                write!(f, "the quota of user {user} (it was not read, or there is no such user)")
            }
            Unchecked::GroupQuota { group } => {
                write!(f, "the quota of members in server group {group} (it was not read)")
            }
            Unchecked::GroupUser { group, members, most } => {
                write!(
                    f,
                    "which user boots (one has {members} of {most} members in server group {group}; name the user with user=)"
                )
            }
            Unchecked::ZeroQuota { project } => {
                write!(f, "whether project {project}'s quota of 0 cores or RAM is enforced")
            }
            Unchecked::FlavorAccess { flavor, project } => {
                write!(f, "whether project {project} may use the private flavor {flavor}")
            }
            Unchecked::InRequest(part) => part.fmt(f),
        }
    }
}

impl Display for Constraint {
    fn fmt(&self, f: &mut Formatter) -> Result {
        self.written.fmt(f)
    }
}
