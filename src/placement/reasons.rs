//! The reasons for the verdicts `no-fit`, `invalid` and `unknown`.

use serde::Serialize;

use super::actual::ClosestMachine;
use super::funnel::Constraint;
use super::refusal::HostRefusal;
use crate::estate::words::closest;
use crate::estate::{CloudKind, Text};
use crate::request::Unmodelled;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum NoFit {
    /// Some machines fit. `reason` is about the next one.
    OnlySome {
        placed: usize,
        wanted: usize,
        reason: Box<NoFit>,
    },
    NoRoomLeft,
    NothingForDirective {
        directive: Text,
    },
    ClusterApiStalls {
        zone: Text,
    },
    ZoneConflict {
        zone: Text,
        zones: Vec<Text>,
    },

    ContainerTooBig {
        machine: Text,
        class: &'static str,
        has: u64,
        needed: u64,
    },
    ContainerDiskTooBig {
        machine: Text,
        largest_mib: u64,
        needed_mib: u64,
    },
    ContainerArchitecture {
        machine: Text,
        has: Text,
        needed: Text,
    },
    NoObviousSpace {
        machine: Text,
        spaces: Vec<Text>,
    },
    MissingSpaces {
        machine: Text,
        missing: Vec<Text>,
        spaces: Vec<Text>,
    },

    /// MAAS first looks for a Ready machine, and then for a VM host. A step that it would not try is `None`.
    NothingToAllocate {
        ready: Option<NoReadyMachine>,
        compose: Option<NoVmHost>,
    },

    /// MAAS would allocate a machine that it cannot deploy. With no `image`, it has no Ubuntu image at all for it.
    ImageNotSynced {
        image: Option<Text>,
        architecture: Text,
        synced: Vec<Text>,
    },

    NoValidHost {
        flavor: Text,
        closest: Option<Box<HostRefusal>>,
    },
    /// Nova builds all the servers of one request, or none.
    AllOrNone {
        placed: usize,
        wanted: usize,
    },
    QuotaAllowsFewer {
        wanted: usize,
        quota: QuotaLimit,
    },
    NoFlavor {
        cores: u64,
        memory_mib: u64,
        disk_mib: u64,
    },
    /// The disk in the image's file is larger than the root disk.
    ImageTooLarge {
        image: Text,
        has_gb: u64,
        needed_gb: u64,
    },
    /// `needs` is the filter or weigher that the scheduler lacks.
    PolicyNotSupported {
        group: Text,
        needs: &'static str,
    },
    NoSuchReservation {
        reservation: Text,
    },
    OtherProjectsReservation {
        reservation: Text,
        project: Text,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum NoReadyMachine {
    /// The first constraint that leaves no machine.
    NoneMatches { constraint: Constraint, closest: Option<Box<ClosestMachine>> },
    /// The number of machines in each status, largest first. Empty if not all machines were read.
    NoneReady { statuses: Vec<(Text, usize)> },
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum NoVmHost {
    NoHosts,
    NoHostInZone,
    /// The request excludes every host in the zone.
    NoHostAllowed,
    AllRefuse {
        closest: Box<HostRefusal>,
    },
}

/// The part of a quota that allows the fewest servers.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct QuotaLimit {
    pub project: Text,
    /// Set if it is the quota of this one user within the project.
    pub user: Option<Text>,
    pub resource: QuotaResource,
    pub left: u64,
    /// For each server.
    pub needed: u64,
    pub allowed: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum QuotaResource {
    Servers,
    Cores,
    RamMib,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Invalid {
    /// `known` has all the names that exist, if they were listed and none is close to `name`.
    NoSuchName {
        noun: Noun,
        name: Text,
        suggestion: Option<Text>,
        known: Vec<Text>,
    },
    AmbiguousName {
        noun: Noun,
        name: Text,
    },
    AmbiguousJujuMachine {
        number: Text,
        machines: Vec<Text>,
    },
    MissingKey {
        word: Text,
        suggestion: Option<Text>,
    },
    /// With no `key`, the whole command is for that cloud.
    OnlyForCloud {
        cloud: CloudKind,
        key: Option<&'static str>,
    },
    ZoneUnavailable {
        zone: Text,
    },

    // MAAS.
    UnknownParameter {
        name: Text,
        suggestion: Option<Text>,
    },
    NotANumber {
        key: &'static str,
        value: Text,
    },
    VmWithSystemId {
        id: Text,
    },
    SpaceRequiredAndExcluded {
        space: Text,
    },
    NoMatchingSubnet {
        key: &'static str,
        specifiers: Vec<Text>,
    },
    NoBootImage {
        architecture: Text,
    },
    MalformedStorage {
        value: Text,
    },
    MalformedInterfaces {
        entry: Text,
    },
    RepeatedInterfaceLabel {
        label: Text,
        entry: Text,
    },

    // Nova.
    UnknownDirective {
        directive: Text,
    },
    SizeWithFlavor {
        key: &'static str,
    },
    PrivateFlavor {
        flavor: Text,
        project: Text,
    },
    OtherProjectsGroup {
        group: Text,
        project: Text,
    },
    GroupHintNeedsId {
        group: Text,
        id: Text,
    },
    /// `members` are those of the user who boots.
    GroupOverQuota {
        group: Text,
        members: usize,
        wanted: usize,
        most: usize,
    },
    PrivateImage {
        image: Text,
        project: Text,
    },
    ImageNotActive {
        image: Text,
        status: Text,
    },
    ImageProperty {
        image: Text,
        key: Text,
        value: Text,
    },
    /// With no `flavor`, it is the root volume that is too small.
    TooSmallForImage {
        image: Text,
        flavor: Option<Text>,
        class: &'static str,
        has: u64,
        needed: u64,
    },
    /// The image's `property` is not allowed with the value that the flavor has for `key`.
    ImageConflict {
        property: Text,
        value: Text,
        key: Text,
        in_flavor: Option<Text>,
    },
    ZeroDiskFlavor {
        flavor: Text,
    },
    BadExtraSpec {
        key: Text,
        value: Text,
    },
    NeedsPinning {
        key: &'static str,
    },
    UnevenNumaNodes {
        nodes: u64,
        cores: u64,
        memory_mib: u64,
    },
    UndefinedPciAlias {
        alias: Text,
    },
    OverQuota {
        quota: QuotaLimit,
    },
    /// A resize to a flavor whose root or ephemeral disk is smaller.
    SmallerDisk {
        flavor: Text,
    },
}

/// What a name in a request stands for.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "lowercase")]
pub enum Noun {
    Zone,
    Pool,
    Host,
    Machine,
    Tag,
    Space,
    #[strum(serialize = "power state")]
    PowerState,
    #[strum(serialize = "interface constraint")]
    InterfaceConstraint,
    Flavor,
    Image,
    Server,
    Project,
    #[strum(serialize = "server group")]
    ServerGroup,
    Reservation,
}

impl Invalid {
    pub(super) fn no_such<T: AsRef<str>>(
        noun: Noun,
        name: &str,
        known: impl IntoIterator<Item = T> + Clone,
    ) -> Invalid {
        let suggestion = closest(name, known.clone());
        let known = known.into_iter().filter(|_| suggestion.is_none()).map(|name| name.as_ref().into()).collect();
        Invalid::NoSuchName { noun, name: name.into(), suggestion, known }
    }

    /// The word of the request that is wrong.
    pub fn word(&self) -> Option<&str> {
        let word: &str = match self {
            Self::NoSuchName { name, .. } | Self::AmbiguousName { name, .. } | Self::UnknownParameter { name, .. } => {
                name
            }
            Self::NotANumber { value, .. } | Self::MalformedStorage { value } => value,
            Self::MalformedInterfaces { entry } | Self::RepeatedInterfaceLabel { entry, .. } => entry,
            Self::AmbiguousJujuMachine { number, .. } => number,
            Self::MissingKey { word, .. } => word,
            Self::OnlyForCloud { key, .. } => (*key)?,
            Self::ZoneUnavailable { zone } => zone,
            Self::VmWithSystemId { id } => id,
            Self::SpaceRequiredAndExcluded { space } => space,
            Self::NoMatchingSubnet { specifiers, .. } => specifiers.last()?,
            Self::NoBootImage { architecture } => architecture,
            Self::UnknownDirective { directive } => directive,
            Self::SizeWithFlavor { key } => key,
            Self::PrivateFlavor { flavor, .. } | Self::SmallerDisk { flavor } => flavor,
            Self::OtherProjectsGroup { group, .. } => group,
            Self::GroupHintNeedsId { group, .. } => group,
            Self::PrivateImage { image, .. } | Self::ImageNotActive { image, .. } => image,
            Self::ImageProperty { image, .. } => image,
            Self::ZeroDiskFlavor { flavor } => flavor,
            Self::OverQuota { .. } | Self::GroupOverQuota { .. } | Self::TooSmallForImage { .. } => return None,
            Self::ImageConflict { .. } | Self::BadExtraSpec { .. } | Self::NeedsPinning { .. } => return None,
            Self::UnevenNumaNodes { .. } | Self::UndefinedPciAlias { .. } => return None,
        };
        Some(word).filter(|word| !word.is_empty())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Unknown {
    SourceUnread {
        error: Option<Text>,
    },
    StillLoading {
        source: Text,
    },
    /// A part of the cloud could not be read.
    PartUnread {
        error: Text,
    },
    NotPredicted {
        conditions: Vec<Unchecked>,
    },
    NameNotVisible {
        noun: Noun,
        name: Text,
    },
    UnknownJujuMachine {
        number: Text,
    },
    /// A bundle is many requests, and a query is one.
    Bundle {
        file: Text,
    },
    HostsNotVisible,
    NetworksNotVisible {
        hosts: Vec<Text>,
    },
}

/// A condition that is not checked, and that could turn a fit into a failure.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Unchecked {
    Constraint(Constraint),
    ExtraSpec {
        key: Text,
        value: Text,
    },
    PinningWithoutPcpu,
    /// The spec that ties the server to NUMA nodes.
    Numa {
        key: Text,
        value: Text,
    },
    PciDevices {
        aliases: Text,
    },
    /// Glance was not read.
    Image {
        image: Text,
    },
    ImageAccess {
        image: Text,
        project: Text,
    },
    /// The `openstack` client may not find it by its name.
    UnlistedImage {
        image: Text,
        id: Text,
    },
    ImageProperty {
        key: Text,
        value: Text,
    },
    /// The hosts do not show whether they have the image's architecture and hypervisor.
    HostPlatform,
    ZeroDisk {
        flavor: Text,
    },
    Filter {
        name: Text,
    },
    Weigher {
        name: Text,
    },
    RoutedNetworks,
    PlacementResults {
        most: usize,
    },
    BuildsAtOnce,
    Quota {
        project: Option<Text>,
    },
    UserQuota {
        user: Text,
    },
    GroupQuota {
        group: Text,
    },
    /// One user has this many members in the group, and the request may come from that user.
    GroupUser {
        group: Text,
        members: usize,
        most: usize,
    },
    /// A limit of 0 cores or RAM may be a unified limit that is not set.
    ZeroQuota {
        project: Text,
    },
    FlavorAccess {
        flavor: Text,
        project: Text,
    },
    #[serde(untagged)]
    InRequest(Unmodelled),
}
