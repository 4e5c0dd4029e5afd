//! How much room each zone has, and whether another zone would help.

use std::collections::BTreeMap;

use foldhash::HashMap;
use itertools::Itertools;

use super::answer::{Candidate, Position};
use super::builder::AnswerBuilder;
use super::change::Change;
use super::inventory;
use super::note::Note;
use super::outcome::Verdict;
use super::query::PlacementQuery;
use super::refusal::{HostRefusal, Refusal};
use crate::estate::{Estate, Text};
use crate::request::{Choice, Spread};

#[derive(Default)]
struct ZoneRoom<'a> {
    room: usize,
    /// Whether a host there could take the machine once it has free room.
    could_fit_later: bool,
    permanent_refusal: Option<(&'a Text, &'a Refusal)>,
}

fn zone_rooms<'a>(candidates: &'a [Candidate], estate: &'a Estate, pools: &Choice) -> BTreeMap<&'a Text, ZoneRoom<'a>> {
    let mut zone_rooms: HashMap<&Text, ZoneRoom> =
        estate.zones.iter().map(|zone| (zone, ZoneRoom::default())).collect();
    for candidate in candidates {
        // MAAS matches a Ready VM by its labels, wherever its host is.
        let (name, zone, own_pools) = match candidate.position {
            Position::Host(at) => (&estate.hosts[at].name, Some(&estate.hosts[at].zone), &*estate.hosts[at].pools),
            Position::Machine(at) => {
                let machine = &estate.machines[at];
                (&machine.name, machine.zone.as_ref(), machine.pool.as_slice())
            }
        };
        let Some(zone) = zone else { continue };
        let entry = zone_rooms.entry(zone).or_default();
        entry.room = entry.room.saturating_add(if pools.admits(own_pools) { candidate.room } else { 0 });
        match &candidate.refusal {
            Some(refusal) if candidate.room == 0 && !refusal.is_temporary() && !refusal.is_due_to_request() => {
                _ = entry.permanent_refusal.get_or_insert((name, refusal))
            }
            _ => entry.could_fit_later = true,
        }
    }
    zone_rooms.into_iter().collect()
}

/// Adds the room by zone, and the notes about it. `asked` has the zones that the request is limited to.
/// With a `flavor`, it also names the zones where that can never run.
pub(super) fn report(
    query: &PlacementQuery,
    flavor: Option<&Text>,
    asked: &[Text],
    pools: &Choice,
    builder: &mut AnswerBuilder,
) {
    let candidates = std::mem::take(&mut builder.answer.candidates);
    let zones = zone_rooms(&candidates, query.estate, pools);
    let is_asked = |zone: &Text| asked.is_empty() || asked.contains(zone);
    let mut room: BTreeMap<_, _> = zones.iter().map(|(&zone, entry)| (zone.clone(), entry.room)).collect();
    builder.answer.room_by_zone = Some(room.clone());
    room.retain(|_, room| *room > 0);
    let full = zones.iter().filter(|(zone, entry)| entry.room == 0 && is_asked(zone)).collect_vec();

    let unsuitable = full.iter().filter(|(_, entry)| flavor.is_some() && !entry.could_fit_later);
    let never = unsuitable.filter_map(|&(&zone, entry)| Some((zone, entry.permanent_refusal?))).collect_vec();
    if let Some((flavor, &(_, (host, refusal)))) = flavor.zip(never.first()) {
        builder.note(Note::NeverRunsInZones {
            flavor: flavor.clone(),
            zones: never.iter().map(|&(zone, _)| zone.clone()).collect(),
            example: HostRefusal { host: host.clone(), refusal: refusal.clone() },
            were_asked_for: !asked.is_empty(),
        });
    }
    if builder.verdict() == Verdict::NoFit {
        explain_failure(query, room, is_asked, builder);
    } else if asked.len() != 1 && !room.is_empty() {
        builder.note(Note::RoomByZone { room });
        if full.len() > never.len() && query.spread() != Spread::ClusterApi {
            builder.note(Note::ZonesWithoutRoom { zones: full.iter().map(|&(&zone, _)| zone.clone()).collect() });
        }
    }
    builder.answer.candidates = candidates;
}

fn explain_failure(
    query: &PlacementQuery,
    room: BTreeMap<Text, usize>,
    is_asked: impl Fn(&Text) -> bool,
    builder: &mut AnswerBuilder,
) {
    if room.is_empty() {
        return builder.note(Note::NoZoneHasRoom);
    }
    if inventory::total(room.values().copied()) < query.new_machines.len() {
        return builder.note(Note::TooLittleRoomInAllZones { room });
    }
    let (asked, others): (Vec<_>, Vec<_>) = room.clone().into_iter().partition(|(zone, _)| is_asked(zone));
    let stalls = query.spread() == Spread::ClusterApi && !asked.is_empty();
    if others.is_empty() && !stalls {
        return builder.note(Note::RoomByZone { room });
    }
    builder.note(Note::OtherZonesHaveRoom { room });
    if stalls {
        builder.changes_to_try.insert(0, vec![Change::Zones(asked.into_iter().map(|(zone, _)| zone).collect())]);
    } else if !query.requirements.directives.is_empty() {
        builder.note(Note::NamedZoneHasNoFallback);
    }
    let most_room = others.into_iter().k_largest_by_key(2, |(_, room)| *room);
    builder.changes_to_try.extend(most_room.map(|(zone, _)| vec![Change::Zone(zone)]));
}
