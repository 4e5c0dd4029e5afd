//! What can still change the outcome after the hosts were tested. Each makes the verdict `unknown`.

use itertools::Itertools;

use super::boot::Boot;
use super::filters;
use super::scheduler::Schedule;
use super::weigh::unpredicted_weighers;
use crate::estate::{Host, PCPU, VCPU};
use crate::placement::builder::AnswerBuilder;
use crate::placement::funnel::Condition;
use crate::placement::inventory;
use crate::placement::note::Note;
use crate::placement::outcome::Verdict;
use crate::placement::reasons::{Unchecked, Unknown};
use crate::request::Choice;

/// `count` is the number of servers that Nova would try to place.
pub(super) fn add_to_answer(schedule: &Schedule, count: usize, builder: &mut AnswerBuilder) {
    let (boot, settings) = (schedule.boot, schedule.settings);
    let weighers = unpredicted_weighers(settings);
    // The choice among the passing hosts decides the verdict only if some of them are in the wrong pool.
    match (weighers.is_empty(), boot.pools.iter().all(Choice::is_empty)) {
        (true, _) => {}
        (false, true) => builder.note(Note::UnknownWeighers { weighers }),
        (false, false) => weighers.into_iter().for_each(|name| builder.unchecked(Unchecked::Weigher { name })),
    }
    if builder.verdict() == Verdict::NoFit {
        if may_pin_on_other_hosts(schedule, count) {
            builder.missing_data(Unknown::NotPredicted { conditions: vec![Unchecked::PinningWithoutPcpu] });
        }
        return;
    }
    let doubts = [
        (settings.query_placement_for_routed_network_aggregates, Unchecked::RoutedNetworks),
        (needs_uncertain_host(schedule, count), Unchecked::HostPlatform),
        (may_be_cut_off(schedule, count), Unchecked::PlacementResults { most: settings.max_placement_results }),
        (may_be_too_busy(schedule, count), Unchecked::BuildsAtOnce),
    ];
    doubts.into_iter().filter(|(applies, _)| *applies).for_each(|(_, doubt)| builder.unchecked(doubt));
}

/// Whether the hosts that are known to run the image's architecture and hypervisor have too little room.
fn needs_uncertain_host(schedule: &Schedule, count: usize) -> bool {
    let (boot, hosts) = (schedule.boot, &schedule.estate.hosts);
    let is_certain = |at: &usize| hosts[*at].compute().is_some_and(|host| boot.platform.is_certain(host));
    boot.image.id.is_some()
        && filters::runs(filters::PLATFORM_FILTER, schedule.settings, boot)
        && inventory::total(schedule.passing_hosts().filter(is_certain).map(|at| schedule.room(at))) < count
}

/// Placement returns only `max_placement_results` hosts, and the filters may refuse all of those.
fn may_be_cut_off(schedule: &Schedule, count: usize) -> bool {
    let filters = &schedule.filters;
    let in_placement = [Condition::BigEnough, Condition::Room, Condition::NotIsolated, Condition::InProjectAggregates];
    let in_placement = in_placement
        .into_iter()
        .chain([Condition::ImageTraits])
        .fold(filters.bits(&["zone", "host", "trait"]), |bits, condition| bits | filters.bit(condition));
    let returned = schedule.failures.iter().filter(|failures| **failures & in_placement == 0).count();
    let cut = returned.saturating_sub(schedule.settings.max_placement_results);
    let left = schedule.passing_hosts().count().saturating_sub(cut);
    // In the worst case, the hosts that are cut off are those with the most room.
    cut > 0
        && left < count
        && inventory::total(schedule.passing_hosts().map(|at| schedule.room(at)).k_smallest(left)) < count
}

/// Separate requests pass `IoOpsFilter` only if the earlier builds end in time.
fn may_be_too_busy(schedule: &Schedule, count: usize) -> bool {
    let at_once = schedule.passing_hosts().map(|at| schedule.room(at).min(schedule.free_operations(at)));
    !schedule.together && count > 1 && inventory::total(at_once) < count
}

/// For pinned CPUs, Nova also tries hosts that report only VCPU. Such a host pins any core if it has no CPU set.
fn may_pin_on_other_hosts(schedule: &Schedule, count: usize) -> bool {
    let (boot, estate) = (schedule.boot, schedule.estate);
    if !boot.has_dedicated_policy()
        || !boot.needs.iter().any(|need| need.class == PCPU)
        || boot.certain_failure.is_some()
    {
        return false;
    }
    let mut needs = boot.needs.clone();
    needs.iter_mut().filter(|need| need.class == PCPU).for_each(|need| need.class = VCPU.into());
    let unpinned = Boot { needs, ..boot.clone() };
    let others = Schedule::new(estate, schedule.nova, schedule.settings, &unpinned, schedule.together);
    let lacks_pcpu = |host: &Host| host.inventories_of(PCPU).next().is_none();
    let more =
        inventory::total(others.passing_hosts().filter(|at| lacks_pcpu(&estate.hosts[*at])).map(|at| others.room(at)));
    more > 0 && inventory::total(schedule.passing_hosts().map(|at| schedule.room(at)).chain([more])) >= count
}
