//! Works out the effects of the writes in a plan.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use futures_util::future::join_all;
use itertools::Itertools;

use super::advice::{Advice, Way};
use super::effect::{Effect, Warning};
use super::forecasts::MOST_FORECASTS;
use super::operation::{Fate, Verb};
use super::plan::Item;
use crate::cloud::Client;
use crate::estate::{Estate, Extent, Host, Machine, Text};
use crate::findings::{Kind, Location, Remedy};
use crate::intent::Tracking;
use crate::live::{Analysis, Overview};
use crate::placement;

/// Adds the effects to items of one source, and warns of what they take together.
pub(super) async fn of_releases(
    items: &mut [Item],
    client: &Arc<dyn Client>,
    analysis: &Analysis,
    overview: &Overview,
) -> Vec<Warning> {
    let estate = &analysis.estate;
    let ids = items.iter().map(|item| item.target.id.clone()).collect_vec();
    let devices = if ids.is_empty() { None } else { client.child_devices(&ids).await.ok() };
    // Part of an estate would give a wrong forecast, and make every group look small.
    let is_whole = estate.has_peers();
    for (rank, item) in items.iter_mut().enumerate() {
        let machine = item.machine.clone();
        let cautions = std::mem::take(&mut item.effects);
        item.effects = losses(&machine, analysis, devices.as_ref());
        item.effects.extend(cautions);
        item.effects.extend(better_ways(item, analysis, overview));
        item.effects.extend(stray_proof(&machine, analysis));
        item.effects.extend(freed_room(&machine, estate));
        let is_replaced = item.tracked || item.findings.first().is_some_and(|finding| finding.kind == Kind::Misplaced);
        // Later machines of a long batch get a forecast only if it warns against a printed command.
        let forecast = if is_whole && rank < MOST_FORECASTS && is_replaced {
            Some(placement::replacement(&machine, estate, &analysis.claims))
        } else {
            item.command()
                .filter(|_| item.tracked)
                .and_then(|_| placement::failing_replacement(&machine, estate, &analysis.claims))
        };
        item.effects
            .extend(forecast.map(|answer| Effect::Replacement { verdict: answer.verdict, answer: Box::new(answer) }));
    }
    match estate.extent {
        _ if is_whole => groups_taken(&ids.iter().collect(), analysis),
        Extent::Loading => vec![Warning::StillLoading { source: estate.source.clone() }],
        Extent::Part | Extent::Whole => Vec::new(),
    }
}

fn losses(machine: &Machine, analysis: &Analysis, devices: Option<&HashMap<Text, Vec<Text>>>) -> Vec<Effect> {
    let erasing = analysis.estate.maas().and_then(|maas| match maas.erases_on_release {
        Some(true) => Some(Effect::DisksErased { ignores_method: !maas.is_before([3, 5]) }),
        Some(false) => None,
        None => Some(Effect::EraseSettingUnread),
    });

    let devices = match devices {
        Some(devices) => devices.get(&machine.id).map(|names| Effect::ChildDevices { names: names.clone() }),
        None => Some(Effect::ChildDevicesUnread),
    };
    let workloads = workloads(machine, analysis);
    [Some(Effect::Removed { fate: Fate::of(machine) }), erasing, workloads, devices].into_iter().flatten().collect()
}

fn better_ways(item: &Item, analysis: &Analysis, overview: &Overview) -> Vec<Effect> {
    let gentler = item.findings.iter().find(|finding| matches!(finding.remedy, Remedy::Relabel | Remedy::Migrate));
    let advice = gentler.filter(|_| !item.is_remedy(Verb::Release)).map(|it| Advice::on(it, analysis, overview));
    let mut effects =
        Vec::from_iter(advice.and_then(|it| it.ways.into_iter().next()).map(|way| Effect::GentlerWay { way }));
    effects.extend(tracking(&item.machine, analysis));
    let way = analysis.claims.get(&item.machine.id).filter(|claim| claim.is_tracked()).map(Way::through_orchestrator);
    let way = way.filter(|way| way.command().is_some() || *way == Way::OnlyControlPlane);
    effects.extend(way.map(|way| Effect::OrchestratorsWay { way }));
    effects
}

pub(super) fn tracking(machine: &Machine, analysis: &Analysis) -> Option<Effect> {
    let Some(claim) = analysis.claims.get(&machine.id) else { return Some(Effect::Untracked) };
    claim
        .is_tracked()
        .then(|| Effect::Tracked { tracker: claim.tracker().clone(), reaction: claim.reaction_to_release() })
}

pub(super) fn workloads(machine: &Machine, analysis: &Analysis) -> Option<Effect> {
    let names = analysis.claims.get(&machine.id)?.workloads();
    (!names.is_empty()).then(|| Effect::Workloads { names: names.to_vec() })
}

fn stray_proof(machine: &Machine, analysis: &Analysis) -> Option<Effect> {
    let Tracking::Stray { file, made } = analysis.claims.get(&machine.id)?.tracking() else { return None };
    Some(Effect::StrayProof { file: file.clone(), held_since: machine.held_since?, export_made: *made })
}

fn freed_room(machine: &Machine, estate: &Estate) -> Option<Effect> {
    (machine.host.is_some() || machine.is_metal()).then(|| Effect::Frees {
        cores: machine.cores,
        memory_mib: machine.memory_mib,
        location: Location::of(estate, machine),
        if_deleted: Fate::of(machine) == Fate::ReadyOrDeleted,
    })
}

pub(super) fn groups_taken(released: &HashSet<&Text>, analysis: &Analysis) -> Vec<Warning> {
    let mut warnings = Vec::new();
    for group in analysis.claims.groups() {
        let (taken, members) = (group.members.iter().filter(|id| released.contains(id)).count(), group.members.len());
        // A control plane loses its quorum with half of its machines.
        if taken * 2 > members || (group.control_plane && taken > 0 && taken * 2 == members) {
            warnings.push(Warning::TakesGroup { group: group.name.clone(), taken, members });
        }
    }
    warnings
}

pub(super) async fn of_relabels(items: &mut [Item], client: &Arc<dyn Client>, estate: &Estate) {
    let lxd_host = |item: &Item| {
        let host = estate.host_of(&item.machine).filter(|_| item.operation.changes_pool(&item.machine));
        host.filter(|host| host.vm_host().is_some_and(|record| record.kind == "lxd"))
    };
    let ask = async |host: &Host| (host.id.clone(), client.host_has_certificate(&host.id).await);
    let hosts = items.iter().filter_map(lxd_host).unique_by(|host| &host.id).collect_vec();
    let certificates: HashMap<_, _> = join_all(hosts.into_iter().map(ask)).await.into_iter().collect();
    for item in items {
        item.effects.push(Effect::KeepsRunning);
        let Some(host) = lxd_host(item) else { continue };
        let is_certain = match certificates.get(&host.id) {
            Some(Ok(true)) => continue,
            Some(Ok(false)) => true,
            Some(Err(_)) | None => false,
        };
        item.effects.push(Effect::ReplacesCertificate { host: host.name.clone(), is_certain });
    }
}
