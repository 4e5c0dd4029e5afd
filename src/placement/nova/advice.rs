//! What to tell the user about a Nova answer: what was passed over, the strict command, and changes to try.

use std::cmp::Reverse;

use itertools::Itertools;

use super::scheduler::Schedule;
use super::{filters, flavor, needs};
use crate::estate::words::{few, shell};
use crate::estate::{DISK, Nova, PCPU, SPECS_FILTER, Shape, SharedDisk, Text, figure};
use crate::placement::nearest::Change;
use crate::placement::specs::AGGREGATE_SCOPE;
use crate::placement::{Draft, Fit, Query, Subject, Verdict, inventory};

/// The most that the scheduler asks Placement for, by default.
const CANDIDATES: usize = 1000;

pub(super) fn give(query: &Query, nova: &Nova, schedule: &Schedule, draft: &mut Draft) {
    let (requirements, boot, settings) = (query.requirements, schedule.boot, schedule.settings);
    let scoped = boot.shape.specs.keys().any(|key| key.starts_with(AGGREGATE_SCOPE));
    let warnings = [
        (!requirements.pools.is_empty(), "Nova cannot be asked for a pool: only a flavor's specs keep a server in one"),
        (!requirements.tags.is_empty(), "Juju ignores tags= on OpenStack"),
        (matches!(boot.host, Some((_, true))), "a host forced with ZONE:HOST skips every filter"),
        (scoped && !settings.runs(SPECS_FILTER), "the flavor's aggregate specs do nothing: their filter is off"),
        (boot.peers.is_some() && filters::policy(settings, boot).is_none(), "no filter enforces the group's policy"),
    ];
    let passed = schedule.failures.iter().filter(|failures| **failures == 0).count();
    let notes = [
        (!requirements.spaces.is_empty(), "spaces were not checked: they choose subnets, not hosts"),
        (requirements.arch.is_some(), "arch was not checked: it chooses the image"),
        (boot.needs.iter().any(|need| need.class == PCPU), "pinned CPUs were counted by host, not by NUMA node"),
        (settings.host_subset_size > 1, "Nova draws at random from the best few hosts (host_subset_size)"),
        (passed > CANDIDATES, "Nova weighs only 1,000 hosts (max_placement_results), so it may choose another"),
    ];
    warnings.into_iter().filter(|(applies, _)| *applies).for_each(|(_, text)| draft.warn(text));
    notes.into_iter().filter(|(applies, _)| *applies).for_each(|(_, text)| draft.note(text));

    if !nova.shared_disks.is_empty() && boot.needs.iter().any(|need| need.class == DISK) {
        let free = |disk: &SharedDisk| format!("{} on {}", figure(DISK, disk.inventory.free()), disk.name);
        draft.note(format!(
            "hosts share disk, so their room does not add up: {} free",
            few(nova.shared_disks.iter().map(free))
        ));
    }

    if draft.answer.verdict == Verdict::Misplaced {
        strict_commands(query, schedule, draft);
        let pools = draft.answer.picks.iter().find(|pick| !pick.as_asked).and_then(|pick| pick.pools.first());
        draft.ideas.extend(pools.map(|pool| vec![Change::Pool(pool.clone())]));
    }
    if draft.answer.verdict == Verdict::NoFit {
        let droppable = schedule.sieve.conditions(schedule.sieve.bits(&["group", "host", "trait"]));
        let droppable = droppable.filter(|condition| condition.key != "trait" || !requirements.traits.is_empty());
        draft.ideas.extend(droppable.map(|condition| vec![Change::Without(condition.key, condition.label.clone())]));
        suggest_flavors(query, nova, schedule, draft);
    }
}

/// Names the best hosts in the pool that was asked for, each for as many servers as it has room for.
fn strict_commands(query: &Query, schedule: &Schedule, draft: &mut Draft) {
    let (boot, wanted) = (schedule.boot, query.new_machines.len());
    let hosts = draft.answer.spots.iter().filter_map(|spot| match spot.subject {
        Subject::Host(at) if spot.fit == Fit::Fits => Some((query.estate.hosts[at].compute()?, spot.room)),
        _ => None,
    });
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
            ("--server-group", query.requirements.group.as_ref()),
            ("--host", Some(&host.service)),
            ("--hypervisor-hostname", Some(&host.node).filter(|_| has_other_nodes)),
            ("--min", count.as_ref()),
            ("--max", count.as_ref()),
        ];
        let words = options.into_iter().filter_map(|(option, value)| Some([option, value?.as_str()])).flatten();
        let command =
            format!("openstack --os-compute-api-version 2.74 server create {} --image $IMAGE $NAME", shell(words));
        draft.answer.commands.push(command.into());
    }
    if (1..wanted).contains(&left) {
        draft.warn(format!("the strict commands get only {} of the {wanted} servers", wanted - left));
    }
}

/// The largest smaller flavors with the same specs.
fn suggest_flavors(query: &Query, nova: &Nova, schedule: &Schedule, draft: &mut Draft) {
    let (boot, size) = (schedule.boot, schedule.sieve.bits(&["big enough", "room"]));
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
        !needs::needs(shape, query.requirements.root_on_volume).iter().any(exceeds)
    };
    let Some(asked) = nova.flavors.iter().map(|flavor| &flavor.shape).find(|shape| shape.name == boot.shape.name)
    else {
        return;
    };
    let is_smaller =
        |shape: &Shape| shape.name != asked.name && shape.vcpus <= asked.vcpus && shape.ram_mib <= asked.ram_mib;
    let usable = nova
        .flavors
        .iter()
        .filter(|flavor| flavor::is_usable(flavor, boot.project.as_ref()))
        .map(|flavor| &flavor.shape);
    let smaller = usable.filter(|shape| shape.specs == asked.specs && is_smaller(shape));
    let largest = smaller
        .sorted_by_key(|shape| Reverse((shape.ram_mib, shape.vcpus, shape.root_gb)))
        .filter(|shape| could_fit(shape));
    draft.ideas.extend(largest.take(2).map(|shape| vec![Change::Flavor(shape.name.clone())]));
}
