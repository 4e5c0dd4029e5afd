//! The warnings and remarks that come with an answer.

use std::collections::BTreeMap;

use serde::Serialize;

use super::actual::Actual;
use super::funnel::Constraint;
use super::outcome::{Headline, Verdict};
use super::reasons::{NoFit, QuotaLimit, Unknown};
use super::refusal::HostRefusal;
use crate::estate::{CloudKind, Text};
use crate::request::Warning;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Note {
    /// The verdict is `unknown`. This is what would happen if the unknown part had no effect.
    Otherwise {
        outcome: Box<Headline>,
    },
    /// The verdict is `unknown`, and no other host could take the first machine.
    PassOtherChecks {
        hosts: Vec<Text>,
    },
    FitsDespiteNoValidHost {
        machine: Text,
    },
    FaultNotExplained {
        machine: Text,
    },
    /// The machine found no valid host, and these filters test what cannot be checked.
    SuspectedFilters {
        machine: Text,
        filters: Vec<Text>,
    },
    /// Something could not be seen or predicted, and does not change the verdict.
    NotChecked {
        reason: Unknown,
    },
    /// A gap in what was read of the cloud.
    PartUnread {
        error: Text,
    },
    NumberIsJujuMachine {
        number: Text,
    },
    HasFindings {
        machines: Vec<Text>,
    },
    /// `shortfall` of the `wanted` machines are not covered by the strict commands.
    CommandsGetFewer {
        shortfall: usize,
        wanted: usize,
    },

    // Zones. `room` leaves out the zones that have none.
    RoomByZone {
        room: BTreeMap<Text, usize>,
    },
    NoZoneHasRoom,
    TooLittleRoomInAllZones {
        room: BTreeMap<Text, usize>,
    },
    OtherZonesHaveRoom {
        room: BTreeMap<Text, usize>,
    },
    NamedZoneHasNoFallback,
    ZonesWithoutRoom {
        zones: Vec<Text>,
    },
    NeverRunsInZones {
        flavor: Text,
        zones: Vec<Text>,
        example: HostRefusal,
        were_asked_for: bool,
    },

    // Spreading over zones.
    SpreadAssumed {
        without_spread: Verdict,
    },
    ModelNotCounted {
        model: Text,
    },
    NoKnownUnits {
        app: Text,
    },
    ExistingUnits {
        app: Text,
        zones: BTreeMap<Text, usize>,
    },
    UnevenSpread {
        full_zones: Vec<Text>,
    },
    TiedZones {
        zones: Vec<Text>,
    },
    ClusterApiNeedsZones,
    WithoutZones {
        outcome: Box<Headline>,
    },
    SoftAntiAffinityFits {
        placed: usize,
        wanted: usize,
        hosts: usize,
        zones: Vec<Text>,
    },
    SoftAntiAffinityFails {
        reason: NoFit,
    },

    // Juju.
    AppConstraintsUnknown {
        app: Text,
    },
    AppConstraints {
        machine: Text,
        constraints: Text,
    },
    MachineNotRunning {
        machine: Text,
        status: Text,
    },
    UnknownSpace {
        space: Text,
        suggestion: Option<Text>,
    },
    JujuIgnores {
        constraint: Text,
        cloud: CloudKind,
    },
    ZonesNotEnforced,
    JujuComposesAnywhere,
    JujuDefaultArchitecture {
        architecture: Text,
    },
    BaseNotNamed {
        synced: Vec<Text>,
    },
    /// The size of an LXD container is an upper limit, so it can be more than its host has.
    ContainerLimitAboveHost {
        machine: Text,
        has: Actual,
    },

    // MAAS.
    DryRunComposes,
    SpaceNamesNotChecked,
    UnknownHostnameComposes {
        name: Text,
    },
    NoReadyMachineNamed {
        name: Text,
        suggestion: Option<Text>,
    },
    MachineLocked {
        machine: Text,
    },
    MachineUnsuitable {
        machine: Text,
        status: Text,
        fails: Vec<Constraint>,
        has: Vec<Actual>,
    },
    AskBySystemId {
        id: Text,
    },
    ThinProvisioning {
        hosts: usize,
    },
    IgnoredWhenComposing {
        constraints: Vec<Constraint>,
    },
    ExcludedTagsWhenComposing,
    HostsPoweredOff {
        hosts: Vec<Text>,
    },
    PowerError {
        machines: Vec<Text>,
    },
    DefaultZoneLabel,
    HostOrderUnknown,
    SetSystemId,
    RelabelNeedsAdmin,

    // Nova.
    FlavorSkipped {
        flavor: Text,
        outcome: Box<Headline>,
    },
    OtherFlavors {
        flavors: Vec<Text>,
    },
    JujuChoosesFlavor {
        flavor: Text,
    },
    TiedFlavors {
        flavors: Vec<Text>,
    },
    Quota(QuotaLimit),
    DefaultScheduleZone {
        zone: Text,
    },
    ZoneHasNoAggregate {
        zone: Text,
    },
    PoolNotEnforced,
    ForcedHost,
    AggregateSpecsNotEnforced,
    SpacesNotChecked,
    ArchitectureNotChecked,
    RandomHostSubset {
        size: usize,
    },
    PlacementResultsLimit {
        most: usize,
    },
    SharedDisks {
        free_gb: BTreeMap<Text, u64>,
    },
    UnknownWeighers {
        weighers: Vec<Text>,
    },
    NoImage,
    OnlyMatchingRead,
    WithoutQuota {
        outcome: Box<Headline>,
    },
    HintNamesNoServer {
        hint: &'static str,
        word: Text,
    },
    HintNotEnforced {
        hint: &'static str,
        filter: &'static str,
    },
    BuildsAtOnce {
        most: usize,
    },
    NoSchedulerOptions,
    SchedulerAssumed {
        added_filters: Vec<&'static str>,
    },
    IsolationAssumedOff,

    #[serde(untagged)]
    Request(Warning),
}

impl Note {
    /// A warning is shown first, because the result may not be what the user expects.
    pub fn is_warning(&self) -> bool {
        use Note::*;
        matches!(
            self,
            NeverRunsInZones { were_asked_for: true, .. }
                | Otherwise { .. }
                | NumberIsJujuMachine { .. }
                | HasFindings { .. }
                | CommandsGetFewer { .. }
                | SpreadAssumed { .. }
                | NoKnownUnits { .. }
                | AppConstraintsUnknown { .. }
                | MachineNotRunning { .. }
                | UnknownSpace { .. }
                | JujuIgnores { .. }
                | ZonesNotEnforced
                | JujuComposesAnywhere
                | ContainerLimitAboveHost { .. }
                | PowerError { .. }
                | DryRunComposes
                | NoReadyMachineNamed { .. }
                | MachineLocked { .. }
                | MachineUnsuitable { .. }
                | AskBySystemId { .. }
                | IgnoredWhenComposing { .. }
                | ExcludedTagsWhenComposing
                | HostsPoweredOff { .. }
                | DefaultZoneLabel
                | RelabelNeedsAdmin
                | TiedFlavors { .. }
                | ZoneHasNoAggregate { .. }
                | PoolNotEnforced
                | ForcedHost
                | AggregateSpecsNotEnforced
                | PassOtherChecks { .. }
                | FitsDespiteNoValidHost { .. }
                | FaultNotExplained { .. }
                | SuspectedFilters { .. }
                | WithoutQuota { .. }
                | HintNamesNoServer { .. }
                | HintNotEnforced { .. }
                | BuildsAtOnce { .. }
                | NoSchedulerOptions
                | Request(_)
        )
    }
}
