//! The steps of a prediction on MAAS.

use std::sync::Arc;

use itertools::Itertools;

use super::allocator::MaasAllocator;
use super::images::WantedImage;
use super::{advice, parameters};
use crate::estate::{Maas, Text};
use crate::placement::builder::AnswerBuilder;
use crate::placement::new_machine::NewMachine;
use crate::placement::note::Note;
use crate::placement::outcome::Outcome;
use crate::placement::query::PlacementQuery;
use crate::placement::reasons::{NoFit, Unknown};
use crate::placement::{spread, zones};
use crate::request::{Choice, Spread};

pub(in crate::placement) fn predict(
    query: &PlacementQuery,
    maas: &Maas,
    builder: &mut AnswerBuilder,
) -> Result<(), Outcome> {
    query.check_zones(&query.estate.zones)?;
    // A cached Ready machine may have been edited or deleted since, with no event.
    if query.estate.cached_machines().is_some_and(|cached| cached.ready > 0) {
        builder.missing_data(Unknown::StillLoading { source: query.estate.source.clone() });
    }
    let parameters = parameters::of(query, maas, builder)?;
    let mut allocator = MaasAllocator::new(query, maas, &parameters)?;
    builder.new_machine = Some(NewMachine::Vm(allocator.vm.clone()));
    // Cluster API's MAAS provider spreads only over the zones that the cluster lists.
    let zones = if query.spread() == Spread::ClusterApi { &query.requirements.zones } else { &query.estate.zones };
    if zones.is_empty() && query.spread() == Spread::ClusterApi {
        builder.note(Note::ClusterApiNeedsZones);
    }
    let placed = spread::place(query, zones, query.new_machines.len(), &mut allocator, builder);
    let image = WantedImage::of(query, maas, builder);
    let deployed = image.iter().try_for_each(|image| check_picks(query, &allocator, image, builder));
    allocator.count_matches(query, image.as_ref(), builder);
    // The list of candidates is left out, because it would show machines that cannot be deployed as fitting.
    deployed?;
    if builder.is_trial {
        return placed;
    }
    allocator.list_candidates(builder);
    placed?;
    advice::add_to_answer(query, &allocator, builder);
    let is_named = parameters.get("name").or(parameters.get("system_id")).is_some();
    let hidden_hosts = allocator.hidden_hosts();
    builder.answer.knows_room = hidden_hosts.is_none();
    if let Some(reason) = hidden_hosts {
        if allocator.ready_ran_out { builder.missing_data(reason) } else { builder.note(Note::NotChecked { reason }) }
    } else if !is_named {
        let pools =
            Choice { wanted: parameters.values("pool").into(), shunned: parameters.values("not_in_pool").into() };
        zones::report(query, None, parameters.values("zone"), &pools, builder);
        forget_unread_zones(&maas.part.ready_zones, builder);
        // A release plan reads only the zones that a replacement would try first.
        if query.new_machines.iter().all_equal() && !maas.part.has_peers {
            builder.show_room_left();
        }
    }
    if maas.part.has_only_matching {
        builder.note(Note::OnlyMatchingRead);
    }

    Ok(())
}

/// Leaves out the room in zones whose Ready machines were not read. With no `read` zones, all were.
fn forget_unread_zones(read: &[Text], builder: &mut AnswerBuilder) {
    let in_notes = builder.answer.notes.iter_mut().filter_map(|note| match note {
        Note::RoomByZone { room } => Some(room),
        _ => None,
    });
    for room in in_notes.chain(&mut builder.answer.room_by_zone) {
        room.retain(|zone, _| read.is_empty() || read.contains(zone));
    }
}

/// Drops the picks from the first one that MAAS could not deploy.
fn check_picks(
    query: &PlacementQuery,
    allocator: &MaasAllocator,
    image: &WantedImage,
    builder: &mut AnswerBuilder,
) -> Result<(), NoFit> {
    let (estate, picks) = (query.estate, &mut builder.answer.picks);
    let new = picks.iter().enumerate().skip(query.on_existing.len());
    // VMs in a row share one list of hosts, which is checked once.
    let mut distinct = new.dedup_by(|(_, a), (_, b)| a.machine == b.machine && Arc::ptr_eq(&a.hosts, &b.hosts));
    let failure = distinct.find_map(|(at, pick)| {
        let ready = pick.machine.as_ref().and_then(|id| Some(&estate.machine(id)?.maas()?.architecture));
        let vms = pick.hosts.iter().filter_map(|name| allocator.vm.architecture_on(estate.host(name)?));
        vms.chain(ready).dedup().find_map(|architecture| image.check(architecture).err()).map(|reason| (at, reason))
    });
    let Some((placed, reason)) = failure else { return Ok(()) };
    picks.truncate(placed);
    let wanted = query.requirements.count();
    Err(if placed == 0 { reason } else { NoFit::OnlySome { placed, wanted, reason: Box::new(reason) } })
}
