//! The room that is left in one cloud, and the losses that it could not absorb.

use std::cmp::Reverse;

use itertools::Itertools;

use super::losses::{Losses, losses};
use super::room::{self, HostRoom, Size, SizeRoom, Stranded};
use super::scenario::Scenario;
use crate::estate::{CloudKind, Estate, Extent, Missing, Text};
use crate::placement::builder::AnswerBuilder;
use crate::placement::note::Note;
use crate::placement::outcome::Outcome;
use crate::placement::predict::attempt;
use crate::placement::query::Context;
use crate::placement::reasons::{Invalid, Noun, QuotaLimit, Unknown};
use crate::request::{Directive, Outage, Request, Requirements, Spread};

/// On MAAS, only this many of the commonest sizes are counted.
const MOST_SIZES: usize = 40;

#[derive(Clone, Debug, PartialEq)]
pub struct Capacity {
    pub source: Text,
    pub kind: CloudKind,
    /// The name of the project whose aggregates and quota count.
    pub project: Option<Text>,
    pub outages: Vec<Outage>,
    pub zones: Vec<Text>,
    /// The smallest first.
    pub sizes: Vec<SizeRoom>,
    pub stranded: Vec<Stranded>,
    /// An error if not all machines are known.
    pub losses: Result<Losses, Unknown>,
}

/// `asked` narrows the question: a project, a flavor or a size, zones, or other constraints for every size.
pub fn capacity(
    asked: &Requirements,
    outages: &[Outage],
    estate: &Estate,
    context: &Context,
) -> Result<Capacity, Outcome> {
    if estate.nova().is_some_and(|nova| !nova.sees_hosts) {
        return Err(Unknown::HostsNotVisible.into());
    }
    let mut scenario = Scenario::new(estate, *context);
    outages.iter().try_for_each(|outage| scenario.take_out(outage))?;
    let zones = zones(asked, estate)?;
    let mut anywhere = Requirements { zones: Vec::new(), count: None, spread: Some(Spread::None), ..asked.clone() };
    anywhere.directives.retain(|directive| !matches!(directive, Directive::Zone(_)));
    let requests = requests(&anywhere, estate, context);
    let quotas = requests.iter().map(|(_, request)| quota(request, estate, context)).collect_vec();
    // The allocator stops at a quota that is used up, before it counts the room.
    if let Some(nova) = scenario.nova_mut() {
        nova.lift_quotas();
    }

    let (mut sizes, mut host_rooms) = (Vec::new(), vec![HostRoom::Unsuited; estate.hosts.len()]);
    let is_only_size = names_size(asked);
    for ((size, request), quota) in requests.into_iter().zip(quotas) {
        let size = size.unwrap_or_else(|| size_of(&request, &scenario));
        let room = SizeRoom { quota, ..room::count(&mut scenario, &request, size, &zones, &mut host_rooms) };
        match room.doubt {
            // The project may not use this flavor, or the image does not suit it.
            Some(Outcome::Invalid(reason)) if !is_only_size && !is_about_whole_query(&reason) => {}
            Some(reason) if room.zones.is_empty() && (is_only_size || matches!(reason, Outcome::Invalid(_))) => {
                return Err(reason);
            }
            _ => sizes.push(room),
        }
    }
    let is_counted = sizes.iter().any(|size| !size.zones.is_empty());
    let own_project = estate.nova().zip(estate.account.project.as_ref()).map(|(nova, id)| nova.project_name(id));
    Ok(Capacity {
        source: estate.source.clone(),
        kind: estate.kind(),
        project: asked.project.as_ref().or(own_project).cloned(),
        outages: outages.to_vec(),
        stranded: if is_counted { room::stranded(&scenario.estate, &zones, &host_rooms) } else { Vec::new() },
        losses: unseen_machines(estate).map_or_else(|| Ok(losses(&mut scenario)), Err),
        zones,
        sizes,
    })
}

fn names_size(asked: &Requirements) -> bool {
    asked.flavor.is_some() || asked.cores.is_some() || asked.mem_mib.is_some()
}

fn is_about_whole_query(reason: &Invalid) -> bool {
    matches!(
        reason,
        Invalid::NoSuchName { .. }
            | Invalid::AmbiguousName { .. }
            | Invalid::MissingKey { .. }
            | Invalid::OnlyForCloud { .. }
            | Invalid::OtherProjectsGroup { .. }
            | Invalid::NoBootImage { .. }
            | Invalid::SizeWithFlavor { .. }
    )
}

fn zones(asked: &Requirements, estate: &Estate) -> Result<Vec<Text>, Invalid> {
    match asked.asked_zones().iter().find(|zone| !estate.zones.contains(zone)) {
        Some(zone) => Err(Invalid::no_such(Noun::Zone, zone, &estate.zones)),
        None if asked.asked_zones().is_empty() => Ok(estate.zones.iter().sorted().cloned().collect()),
        None => Ok(asked.asked_zones().iter().unique().cloned().collect()),
    }
}

/// A request for each size. The size is `None` where only the allocator can tell it.
fn requests(asked: &Requirements, estate: &Estate, context: &Context) -> Vec<(Option<Size>, Request)> {
    if names_size(asked) {
        return vec![(None, asked.clone().into())];
    }
    let Some(nova) = estate.nova() else {
        let request = |(cores, memory_mib)| {
            let requirements = Requirements { cores: Some(cores), mem_mib: Some(memory_mib), ..asked.clone() };
            (Some(Size { flavor: None, cores, memory_mib }), requirements.into())
        };
        let sizes = maas_sizes(estate, context);
        return if sizes.is_empty() {
            vec![(None, asked.clone().into())]
        } else {
            sizes.into_iter().map(request).collect()
        };
    };
    let flavors =
        nova.flavors.iter().sorted_by_key(|flavor| (flavor.shape.ram_mib, flavor.shape.vcpus, &flavor.shape.name));
    let request = flavors.map(|flavor| {
        let size = Size {
            flavor: Some(flavor.shape.name.clone()),
            cores: flavor.shape.vcpus,
            memory_mib: flavor.shape.ram_mib,
        };
        (Some(size), Requirements { flavor: Some(flavor.id.clone()), ..asked.clone() }.into())
    });
    request.collect()
}

/// The cores and memory of the machines in use, and of the requests that they were made for.
fn maas_sizes(estate: &Estate, context: &Context) -> Vec<(u64, u64)> {
    let in_use = estate.machines.iter().filter(|machine| machine.phase.in_use());
    let sizes = in_use.flat_map(|machine| {
        let asked = context.claims.get(&machine.id).and_then(|claim| claim.requirements());
        asked.and_then(|asked| asked.cores.zip(asked.mem_mib)).into_iter().chain([(machine.cores, machine.memory_mib)])
    });
    let counted = sizes.filter(|(cores, memory_mib)| *cores > 0 && *memory_mib > 0).counts().into_iter();
    let commonest = counted.k_smallest_by_key(MOST_SIZES, |&(size, machines)| (Reverse(machines), size));
    commonest.map(|(size, _)| size).sorted_by_key(|&(cores, memory_mib)| (memory_mib, cores)).collect()
}

fn size_of(request: &Request, scenario: &Scenario) -> Size {
    let trial = attempt(request, &scenario.estate, &scenario.context, AnswerBuilder::trial());
    let (cores, memory_mib) = trial.machine_size();
    Size { flavor: trial.new_machine.as_ref().and_then(|new| new.flavor()).cloned(), cores, memory_mib }
}

fn quota(request: &Request, estate: &Estate, context: &Context) -> Option<QuotaLimit> {
    estate.nova().filter(|nova| !nova.quotas.is_empty())?;
    let notes = attempt(request, estate, context, AnswerBuilder::trial()).answer.notes;
    notes.into_iter().find_map(|note| if let Note::Quota(limit) = note { Some(limit) } else { None })
}

fn unseen_machines(estate: &Estate) -> Option<Unknown> {
    let mut needed = [Missing::Rights, Missing::Machines, Missing::Hosts, Missing::Groups].into_iter();
    match needed.find_map(|missing| estate.gap(missing)) {
        Some(error) => Some(Unknown::PartUnread { error: error.clone() }),
        None => (estate.extent != Extent::Whole).then(|| Unknown::StillLoading { source: estate.source.clone() }),
    }
}
