//! The warnings and remarks of an answer, as whole sentences.

use std::collections::BTreeMap;
use std::fmt::{Display, Formatter, Result};

use itertools::Itertools;

use crate::estate::words::counted;
use crate::estate::{DISK, Text, figure};
use crate::placement::{Note, Verdict};
use crate::text::page::sentence;
use crate::text::request::did_you_mean_sentence;
use crate::text::words::few;

/// `3 in east, 1 in west`.
fn by_zone(counts: &BTreeMap<Text, usize>) -> String {
    counts.iter().map(|(zone, count)| format!("{count} in {zone}")).join(", ")
}

/// `zone east`, or `zones east, west`.
fn named_zones(zones: &[Text]) -> String {
    format!("{} {}", if zones.len() == 1 { "zone" } else { "zones" }, few(zones))
}

impl Display for Note {
    fn fmt(&self, f: &mut Formatter) -> Result {
        use Note::*;
        match self {
            Otherwise { outcome } => f.write_str(&sentence(&format!("If that makes no difference: {outcome}"))),
            PassOtherChecks { hosts } => write!(f, "The hosts that pass all other checks: {}.", few(hosts)),
            FitsDespiteNoValidHost { machine } => write!(
                f,
                "This does not explain why {machine} found no valid host. The cloud may have changed since then, or its request had a hint, a port or a volume that Nova does not show. The scheduler's log names the filter."
            ),
            FaultNotExplained { machine } => {
                write!(f, "This does not explain why {machine} failed. A new request may fail in the same way.")
            }
            SuspectedFilters { machine, filters } => write!(
                f,
                "Some hosts pass all other checks, so {machine} was probably refused by {}. Look for that name in the scheduler's log.",
                filters.join(" or ")
            ),
            NotChecked { reason } => write!(f, "Note that {reason}."),
            PartUnread { error } => f.write_str(&sentence(error)),
            Request(warning) => warning.fmt(f),
            NumberIsJujuMachine { number } => {
                write!(
                    f,
                    "{number} means Juju machine {number}. To ask for {}, write count={number}.",
                    counted(number, "machine")
                )
            }
            HasFindings { machines } => {
                write!(f, "There is already a finding on {}. See placewatch check.", few(machines))
            }
            CommandsGetFewer { shortfall, wanted } => {
                write!(f, "The commands below get only {} of the {wanted} machines.", wanted - shortfall)
            }

            RoomByZone { room } => write!(f, "Room by zone: {}.", by_zone(room)),
            NoZoneHasRoom => write!(f, "Another zone would not help: no zone has room for it."),
            TooLittleRoomInAllZones { room } => {
                write!(f, "Even all zones together have too little room: {}.", by_zone(room))
            }
            OtherZonesHaveRoom { room } => {
                write!(f, "The choice of zone is the problem. There is room for {}.", by_zone(room))
            }
            NamedZoneHasNoFallback => write!(f, "When a request names a zone, no other zone is tried."),
            ZonesWithoutRoom { zones } => write!(f, "There is no room in {}.", named_zones(zones)),
            NeverRunsInZones { flavor, zones, example, .. } => {
                write!(f, "Flavor {flavor} can never run in {}. For example, {example}.", named_zones(zones))
            }

            SpreadAssumed { without_spread } => {
                let result = if *without_spread == Verdict::Fits { "would fit" } else { "would be misplaced" };
                write!(f, "This assumes that Juju spreads the machines over zones. With spread=none they {result}.")
            }
            ModelNotCounted { model } => {
                write!(f, "The spread does not count the machines that model {model} already has.")
            }
            NoKnownUnits { app } => write!(f, "No machine of {app} is known, so every zone starts with 0 units."),
            ExistingUnits { app, zones } => write!(f, "Application {app} already has {}.", by_zone(zones)),
            UnevenSpread { full_zones } => {
                write!(f, "The spread is uneven, because room runs out in {}.", named_zones(full_zones))
            }
            TiedZones { zones } => {
                write!(f, "The zone is chosen at random from {}. This answer shows the worst case.", few(zones))
            }
            ClusterApiNeedsZones => {
                write!(f, "Cluster API spreads only over the zones that the cluster lists. Give them with zones=.")
            }
            WithoutZones { outcome } => write!(f, "Without zones: {outcome}."),
            SoftAntiAffinityFits { placed, wanted, hosts, zones } => write!(
                f,
                "With soft anti-affinity in place of zones, {placed} of {wanted} would fit, on {} in {}.",
                counted(hosts, "host"),
                named_zones(zones)
            ),
            SoftAntiAffinityFails { reason } => {
                write!(f, "With soft anti-affinity in place of zones, it would fail too: {reason}.")
            }

            AppConstraintsUnknown { app } => write!(f, "The constraints of {app} are not known, so none were applied."),
            AppConstraints { machine, constraints } if constraints.is_empty() => {
                write!(f, "No constraints were applied, because {machine} has none.")
            }
            AppConstraints { machine, constraints } => {
                write!(f, "The constraints were copied from {machine}: {constraints}.")
            }
            MachineNotRunning { machine, status } => write!(f, "{machine} is {status}. Juju needs it to be running."),
            UnknownSpace { space, suggestion } => {
                write!(
                    f,
                    "There is no space named {space}, and Juju ignores it with no error.{}",
                    did_you_mean_sentence(suggestion)
                )
            }
            JujuIgnores { constraint, cloud } => write!(f, "Juju ignores {constraint} on {}.", cloud.name()),
            ZonesNotEnforced => {
                write!(f, "zones= has no effect here: Juju sends no zone with a hostname or system id.")
            }
            JujuComposesAnywhere => write!(
                f,
                "Juju composes the VM on the first host with room. It ignores the host's zone, pool and tags."
            ),
            JujuDefaultArchitecture { architecture } => write!(
                f,
                "juju deploy asks for arch={architecture}, unless the command or the model names another architecture."
            ),
            BaseNotNamed { synced } => write!(
                f,
                "The command names no base, so the model or the charm chooses it. MAAS has images for {}.",
                few(synced)
            ),
            ContainerLimitAboveHost { machine, has } => write!(
                f,
                "{machine} has only {has}. The container still starts, because its size is only an upper limit."
            ),
            PowerError { machines } => write!(
                f,
                "MAAS shows a power error for {}. Deploying will fail unless MAAS can reach the power controller again.",
                few(machines)
            ),

            DryRunComposes => write!(f, "dry_run is not safe: if no Ready machine matches, MAAS composes a real VM."),
            SpaceNamesNotChecked => {
                write!(f, "The space names were not checked, because the list of spaces could not be read.")
            }
            UnknownHostnameComposes { name } => {
                write!(f, "MAAS itself would try to compose a new VM. To see that answer, write hostname={name}.")
            }
            NoReadyMachineNamed { name, suggestion } => {
                write!(f, "No Ready machine is named '{name}'.{}", did_you_mean_sentence(suggestion))
            }
            MachineLocked { machine } => write!(f, "{machine} is locked."),
            MachineUnsuitable { machine, status, fails, .. } if fails.is_empty() => {
                write!(f, "{machine} is {status}, not Ready.")
            }
            MachineUnsuitable { machine, status, fails, has } => {
                let has = if has.is_empty() { String::new() } else { format!(" It has {}.", has.iter().join("; ")) };
                write!(f, "{machine} is {status}, and does not match {}.{has}", few(fails))
            }
            AskBySystemId { id } => {
                write!(f, "Ask for it by its system id, {id}. MAAS then fails instead of composing a VM.")
            }
            ThinProvisioning { hosts } => {
                write!(
                    f,
                    "MAAS reports too little disk on {}. With thin provisioning, the VM may still fit.",
                    counted(hosts, "host")
                )
            }
            IgnoredWhenComposing { constraints } => {
                write!(f, "MAAS ignores {} when it composes a VM.", constraints.iter().join(" "))
            }
            ExcludedTagsWhenComposing => {
                write!(f, "When MAAS composes a VM, it avoids a host only if that host has all the excluded tags.")
            }
            HostsPoweredOff { hosts } => {
                write!(f, "MAAS shows {} as powered off. Composing there would probably fail.", few(hosts))
            }
            DefaultZoneLabel => write!(f, "MAAS labels every new VM zone default, whatever its host's zone."),
            HostOrderUnknown => {
                write!(f, "MAAS may use any of these hosts. Its API does not show which it tries first.")
            }
            SetSystemId => write!(f, "Before the last command, set SYSTEM_ID to the id of the new VM."),
            RelabelNeedsAdmin => write!(f, "Only an admin can set the zone of the new VM. Ask one to do that."),

            FlavorSkipped { flavor, outcome } => write!(f, "Flavor {flavor} was skipped. With it, {outcome}."),
            OtherFlavors { flavors } => {
                write!(f, "Other flavors that are large enough: {}. Choose one with flavor=.", few(flavors))
            }
            JujuChoosesFlavor { flavor } => write!(f, "Juju would choose flavor {flavor}."),
            TiedFlavors { flavors } => {
                write!(f, "Juju may choose a flavor with the same size but other extra specs: {}.", few(flavors))
            }
            Quota(quota) => write!(
                f,
                "The quota of {} allows {} of this size.",
                quota.owner(),
                counted(quota.allowed, "more server")
            ),
            OnlyMatchingRead => {
                write!(f, "MAAS was asked only for the Ready machines that match, so the others are not counted.")
            }
            DefaultScheduleZone { zone } => {
                write!(f, "The request names no zone, so Nova uses {zone} (default_schedule_zone).")
            }
            ZoneHasNoAggregate { zone } => {
                write!(f, "Zone {zone} has no aggregate, so Nova may use a host in any zone.")
            }
            PoolNotEnforced => {
                write!(f, "Nova cannot be asked for a pool. Only a flavor's extra specs keep a server in one.")
            }
            ForcedHost => write!(f, "ZONE:HOST forces the host, so Nova skips every filter."),
            AggregateSpecsNotEnforced => {
                write!(f, "The flavor's aggregate specs have no effect, because their scheduler filter is off.")
            }
            SpacesNotChecked => write!(f, "Spaces were not checked, because OpenStack does not show them."),
            ArchitectureNotChecked => {
                write!(f, "The architecture was not checked on the hosts that do not show theirs.")
            }
            RandomHostSubset { size } => {
                write!(f, "Nova chooses at random from the best {size} hosts (host_subset_size).")
            }
            PlacementResultsLimit { most } => {
                write!(f, "Nova compares only {most} hosts (max_placement_results), so it may choose another one.")
            }
            SharedDisks { free_gb } => {
                let free = few(free_gb.iter().map(|(name, free)| format!("{} on {name}", figure(DISK, *free))));
                write!(f, "Some hosts share a disk, so their room cannot be added up. Free: {free}.")
            }
            UnknownWeighers { weighers } => {
                write!(f, "Nova may choose another of the hosts, because of {}.", few(weighers))
            }
            NoImage => write!(f, "No image was named, so none was checked. An image can rule out hosts: add image=."),
            WithoutQuota { outcome } => write!(f, "With a larger quota: {outcome}."),
            HintNamesNoServer { hint, word } => {
                write!(f, "No server has the id '{word}'. The hint {hint} takes only ids.")
            }
            HintNotEnforced { hint, filter } => {
                write!(f, "The hint {hint} has no effect, because {filter} does not run.")
            }
            BuildsAtOnce { most } => write!(
                f,
                "A host may run only {} at once (max_io_ops_per_host). Ask for fewer servers at a time.",
                counted(most, "build")
            ),
            NoSchedulerOptions => write!(
                f,
                "The given nova.conf sets no scheduler option, so it may be a compute node's. Give the one that nova-scheduler reads."
            ),
            SchedulerAssumed { added_filters } => {
                let added = added_filters.iter().map(|filter| format!(", plus {filter}")).join("");
                write!(f, "This assumes Nova's default scheduler settings{added}. Give the real ones with --nova-conf.")
            }
            IsolationAssumedOff => write!(f, "This assumes that aggregates with required traits are not isolated."),
        }
    }
}
