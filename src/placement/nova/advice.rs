//! What to tell the user about a Nova answer: what was not checked, the strict command, and changes to try.

use std::cmp::Reverse;

use itertools::Itertools;

use super::scheduler::Schedule;
use super::{needs, platform};
use crate::estate::words::shell;
use crate::estate::{CloudKind, DISK, Host, Nova, SPECS_FILTER, Shape, Text};
use crate::placement::answer::{Fit, Position};
use crate::placement::builder::AnswerBuilder;
use crate::placement::change::Change;
use crate::placement::funnel::Condition;
use crate::placement::inventory;
use crate::placement::note::Note;
use crate::placement::outcome::Verdict;
use crate::placement::query::PlacementQuery;
use crate::placement::specs::AGGREGATE_SCOPE;

pub(super) fn add_to_answer(query: &PlacementQuery, nova: &Nova, schedule: &Schedule, builder: &mut AnswerBuilder) {
    let (requirements, boot, settings) = (query.requirements, schedule.boot, schedule.settings);
    let scoped = boot.shape.specs.keys().any(|key| key.starts_with(AGGREGATE_SCOPE));
    let passed = schedule.passing_hosts().count();
    let needs = |class: &str| boot.needs.iter().any(|need| need.class == class);
    let free_gb = nova.shared_disks.iter().map(|disk| (disk.name.clone(), disk.inventory.free())).collect();
    let shows_architectures =
        || query.estate.hosts.iter().filter_map(Host::compute).all(|host| platform::architecture_of(host).is_some());
    let most_results = settings.max_placement_results;
    let notes = [
        (!requirements.pools.is_empty(), Note::PoolNotEnforced),
        (
            !requirements.tags.is_empty(),
            Note::JujuIgnores { constraint: format!("tags={}", requirements.tags).into(), cloud: CloudKind::OpenStack },
        ),
        (boot.is_forced(), Note::ForcedHost),
        (scoped && !settings.runs(SPECS_FILTER), Note::AggregateSpecsNotEnforced),
        (!requirements.spaces.is_empty(), Note::SpacesNotChecked),
        (requirements.arch.is_some() && !shows_architectures(), Note::ArchitectureNotChecked),
        (settings.host_subset_size > 1, Note::RandomHostSubset { size: settings.host_subset_size }),
        (passed > most_results, Note::PlacementResultsLimit { most: most_results }),
        (!nova.shared_disks.is_empty() && needs(DISK), Note::SharedDisks { free_gb }),
    ];
    notes.into_iter().filter(|(applies, _)| *applies).for_each(|(_, note)| builder.note(note));

    if builder.verdict() == Verdict::Misplaced {
        strict_commands(query, schedule, builder);
        let pools = builder.answer.picks.iter().find(|pick| !pick.as_asked).and_then(|pick| pick.pools.first());
        builder.changes_to_try.extend(pools.map(|pool| vec![Change::Pool(pool.clone())]));
    }
    if builder.verdict() == Verdict::NoFit {
        let droppable = schedule.filters.constraints(schedule.filters.bits(&[
            "group",
            "host",
            "trait",
            "same_host",
            "different_host",
        ]));
        let droppable = droppable.filter(|constraint| constraint.key != "trait" || !requirements.traits.is_empty());
        builder.changes_to_try.extend(droppable.map(|constraint| vec![Change::Without(constraint.clone())]));
        suggest_flavors(query, nova, schedule, builder);
    }
}

/// Names the best hosts in the pool that was asked for, each for as many servers as it has room for.
fn strict_commands(query: &PlacementQuery, schedule: &Schedule, builder: &mut AnswerBuilder) {
    let (boot, wanted) = (schedule.boot, query.new_machines.len());
    let hosts = builder.answer.candidates.iter().filter_map(|candidate| match candidate.position {
        Position::Host(at) if candidate.fit == Fit::Fits => Some((query.estate.hosts[at].compute()?, candidate.room)),
        _ => None,
    });
    let reservation = query.requirements.reservation.as_ref().map(|id| Text::from(format!("reservation={id}")));
    // The shell refuses to run the command until the user sets the variables in it.
    let variable = |name: &str| format!("\"${{{name}:?}}\"");
    let image = boot.image.id.as_ref().map_or_else(|| variable("IMAGE"), |id| shell([id]));
    let volume_gib = query.requirements.root_volume_gib.map_or_else(|| variable("VOLUME_GB"), |gib| gib.to_string());
    // Without this option the server would need a root disk on its host.
    let volume =
        if query.requirements.root_on_volume { format!(" --boot-from-volume {volume_gib}") } else { String::new() };
    let ending = format!("{volume} --image {image} {}", variable("NAME"));
    let mut left = wanted;
    for (host, room) in hosts {
        let servers = room.min(left);
        if servers == 0 {
            break;
        }
        left -= servers;
        let count = (servers > 1).then(|| Text::from(servers.to_string()));
        let has_other_nodes = query.estate.host(&host.service).is_none();
        let options = [
            ("--os-project-id", boot.project.as_ref().filter(|_| query.requirements.project.is_some())),
            ("--flavor", Some(&boot.shape.name)),
            ("--availability-zone", boot.zones.iter().exactly_one().ok()),
            ("--server-group", boot.group_id.as_ref()),
            ("--hint", reservation.as_ref()),
            ("--host", Some(&host.service)),
            ("--hypervisor-hostname", Some(&host.node).filter(|_| has_other_nodes)),
            ("--min", count.as_ref()),
            ("--max", count.as_ref()),
        ];
        let words = options.into_iter().filter_map(|(option, value)| Some([option, value?.as_str()])).flatten();
        let command = format!("openstack --os-compute-api-version 2.74 server create {}{ending}", shell(words));
        builder.answer.commands.push(command.into());
    }
    if (1..wanted).contains(&left) {
        builder.note(Note::CommandsGetFewer { shortfall: left, wanted });
    }
}

/// Suggests smaller flavors with the same extra specs, largest first.
fn suggest_flavors(query: &PlacementQuery, nova: &Nova, schedule: &Schedule, builder: &mut AnswerBuilder) {
    let (boot, size) =
        (schedule.boot, schedule.filters.bit(Condition::BigEnough) | schedule.filters.bit(Condition::Room));
    let otherwise_fit =
        query.estate.hosts.iter().zip(&schedule.failures).filter(|(_, failures)| **failures & !size == 0);
    let inventories = otherwise_fit.flat_map(|(host, _)| &host.inventories).collect_vec();
    let most_free = |class| {
        inventories
            .iter()
            .filter(|inventory| inventory.class == class)
            .map(|inventory| inventory::most_free(inventory))
            .max()
    };
    let most = boot.needs.iter().map(|need| (&need.class, most_free(need.class.as_str()).unwrap_or(0))).collect_vec();
    let could_fit = |shape: &Shape| {
        let exceeds =
            |need: &needs::Need| most.iter().any(|(class, most)| **class == need.class && need.amount > *most);
        !needs::needs(shape, boot.on_volume).iter().any(exceeds)
    };
    let Some(asked) = nova.flavors.iter().map(|flavor| &flavor.shape).find(|shape| shape.name == boot.shape.name)
    else {
        return;
    };
    let is_smaller =
        |shape: &Shape| shape.name != asked.name && shape.vcpus <= asked.vcpus && shape.ram_mib <= asked.ram_mib;
    let usable =
        nova.flavors.iter().filter(|flavor| flavor.access.admits(boot.project.as_ref())).map(|flavor| &flavor.shape);
    let smaller = usable.filter(|shape| shape.specs == asked.specs && is_smaller(shape));
    let largest = smaller
        .sorted_by_key(|shape| Reverse((shape.ram_mib, shape.vcpus, shape.root_gb)))
        .filter(|shape| could_fit(shape));
    builder.changes_to_try.extend(largest.take(2).map(|shape| vec![Change::Flavor(shape.name.clone())]));
}
