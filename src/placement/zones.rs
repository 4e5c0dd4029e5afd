//! What each zone could take, and whether a failure is the zone's doing.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;

use super::nearest::Change;
use super::{Draft, Query, Refusal, Spot, Subject, Verdict, inventory};
use crate::estate::words::few;
use crate::estate::{CloudKind, Estate, Text};
use crate::request::{Choice, Spread};

#[derive(Default)]
struct Tally<'a> {
    room: usize,
    /// Whether anything there could take it once it had room.
    could: bool,
    obstacle: Option<(&'a Text, &'a Refusal)>,
}

fn tallies<'a>(spots: &'a [Spot], estate: &'a Estate, pools: &Choice) -> BTreeMap<&'a Text, Tally<'a>> {
    let mut tallies: HashMap<&Text, Tally> = estate.zones.iter().map(|zone| (zone, Tally::default())).collect();
    for spot in spots {
        // MAAS matches a Ready VM by its labels, wherever its host is.
        let (name, zone, own_pools) = match spot.subject {
            Subject::Host(at) => (&estate.hosts[at].name, Some(&estate.hosts[at].zone), &*estate.hosts[at].pools),
            Subject::Machine(at) => {
                let machine = &estate.machines[at];
                (&machine.name, machine.zone.as_ref(), machine.pool.as_slice())
            }
        };
        let Some(zone) = zone else { continue };
        let tally = tallies.entry(zone).or_default();
        tally.room = tally.room.saturating_add(if pools.admits(own_pools) { spot.room } else { 0 });
        match &spot.refusal {
            Some(refusal) if spot.room == 0 && !refusal.is_temporary() => {
                _ = tally.obstacle.get_or_insert((name, refusal))
            }
            _ => tally.could = true,
        }
    }
    tallies.into_iter().collect()
}

/// `thing` is what is being placed, and `asked` the zones that it is confined to.
pub(super) fn report(query: &Query, thing: &str, asked: &[Text], pools: &Choice, draft: &mut Draft) {
    let spots = std::mem::take(&mut draft.answer.spots);
    let tallies = tallies(&spots, query.estate, pools);
    let is_asked = |zone: &Text| asked.is_empty() || asked.contains(zone);
    let roomy =
        tallies.iter().filter(|(_, tally)| tally.room > 0).map(|(zone, tally)| (*zone, tally.room)).collect_vec();
    let rooms = roomy.iter().map(|(zone, room)| format!("{room} in {zone}")).join(", ");
    let barren = tallies.iter().filter(|(zone, tally)| tally.room == 0 && is_asked(zone)).collect_vec();

    let impossible = barren.iter().filter(|(_, tally)| query.estate.kind() == CloudKind::OpenStack && !tally.could);
    let never = impossible.filter_map(|(zone, tally)| Some((zone, tally.obstacle?))).collect_vec();
    if let Some((_, (host, refusal))) = never.first() {
        let (noun, zones) =
            (if never.len() > 1 { "zones" } else { "zone" }, never.iter().map(|(zone, _)| zone).join(", "));
        let text = format!("{thing} can never run in {noun} {zones}: {host}, for one, {refusal}");
        if asked.is_empty() { draft.note(text) } else { draft.warn(text) }
    }
    if draft.answer.verdict == Verdict::NoFit {
        explain_failure(query, &roomy, &rooms, is_asked, draft);
    } else if asked.len() != 1 && !roomy.is_empty() {
        draft.note(format!("room by zone: {rooms}"));
        if barren.len() > never.len() && query.spread() != Spread::ClusterApi {
            draft.note(format!("skipped, as nothing fits there: {}", few(barren.iter().map(|(zone, _)| zone))));
        }
    }
    draft.answer.spots = spots;
}

fn explain_failure(
    query: &Query,
    roomy: &[(&Text, usize)],
    rooms: &str,
    is_asked: impl Fn(&Text) -> bool,
    draft: &mut Draft,
) {
    if roomy.is_empty() {
        return draft.note("the zone is not the cause: no zone has room for it");
    }
    if inventory::total(roomy.iter().map(|(_, room)| *room)) < query.new_machines.len() {
        return draft.note(format!("the zone is not the cause: in all there is room for just {rooms}"));
    }
    let (here, elsewhere): (Vec<_>, Vec<_>) = roomy.iter().partition(|(zone, _)| is_asked(zone));
    let stalls = query.spread() == Spread::ClusterApi && !here.is_empty();
    if elsewhere.is_empty() && !stalls {
        return draft.note(format!("room by zone: {rooms}"));
    }
    draft.note(format!("the failure depends on the zone: there is room for {rooms}"));
    if stalls {
        draft
            .ideas
            .insert(0, vec![Change::Zones(here.into_iter().map(|(zone, _): (&Text, usize)| zone.clone()).collect())]);
    } else if !query.requirements.directives.is_empty() {
        draft.note("a zone that is named never falls back to another");
    }
    let roomiest = elsewhere.into_iter().k_largest_by_key(2, |(_, room)| *room);
    draft.ideas.extend(roomiest.map(|(zone, _)| vec![Change::Zone(zone.clone())]));
}
