//! What each zone could take, and whether a failure is the zone's doing.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;

use super::nearest::Change;
use super::{Draft, Query, Refusal, Subject, Verdict, stock};
use crate::estate::words::few;
use crate::estate::{CloudKind, Text};

#[derive(Default)]
struct Tally<'a> {
    room: usize,
    /// Whether anything there could take it once it had room.
    could: bool,
    obstacle: Option<(&'a Text, &'a Refusal)>,
}

/// `thing` is what is being placed, and `asked` the zones that it is confined to.
pub(super) fn report(query: &Query, thing: &str, asked: &[Text], draft: &mut Draft) {
    let (estate, spots) = (query.estate, std::mem::take(&mut draft.answer.spots));
    let mut tallies: HashMap<&Text, Tally> = estate.zones.iter().map(|zone| (zone, Tally::default())).collect();
    for spot in &spots {
        // MAAS matches a Ready VM by its label, wherever its host is.
        let (name, zone) = match spot.subject {
            Subject::Host(at) => (&estate.hosts[at].name, Some(&estate.hosts[at].zone)),
            Subject::Machine(at) => (&estate.machines[at].name, estate.machines[at].zone.as_ref()),
        };
        let Some(zone) = zone else { continue };
        let tally = tallies.entry(zone).or_default();
        tally.room = tally.room.saturating_add(spot.room);
        match &spot.refusal {
            Some(refusal) if spot.room == 0 && !refusal.is_temporary() => {
                _ = tally.obstacle.get_or_insert((name, refusal))
            }
            _ => tally.could = true,
        }
    }
    let tallies: BTreeMap<_, _> = tallies.into_iter().collect();
    let is_asked = |zone: &Text| asked.is_empty() || asked.contains(zone);
    let roomy = tallies.iter().filter(|(_, tally)| tally.room > 0).collect_vec();
    let rooms = roomy.iter().map(|(zone, tally)| format!("{} in {zone}", tally.room)).join(", ");

    if draft.answer.verdict == Verdict::NoFit {
        let elsewhere = roomy.iter().filter(|(zone, _)| !is_asked(zone));
        let elsewhere =
            elsewhere.sorted_by_key(|(_, tally)| usize::MAX - tally.room).map(|(zone, _)| *zone).collect_vec();
        if roomy.is_empty() {
            draft.note("the zone is not the cause: it would fail in every zone");
        } else if stock::total(roomy.iter().map(|(_, tally)| tally.room)) < query.new_machines.len() {
            draft.note(format!("the zone is not the cause: in all there is room for just {rooms}"));
        } else if !elsewhere.is_empty() {
            draft.note(format!("the failure depends on the zone: there is room for {rooms}"));
        }
        if !elsewhere.is_empty() && !query.wish.directives.is_empty() {
            draft.note("a zone that is named never falls back to another");
        }
        draft.ideas.extend(elsewhere.iter().take(2).map(|zone| vec![Change::Zone((**zone).clone())]));
    }
    if asked.len() != 1 && !roomy.is_empty() {
        draft.note(format!("room by zone: {rooms}"));
    }
    let barren = tallies.iter().filter(|(zone, tally)| tally.room == 0 && is_asked(zone));
    let (never, skipped): (Vec<_>, Vec<_>) = barren
        .partition(|(_, tally)| estate.kind() == CloudKind::OpenStack && !tally.could && tally.obstacle.is_some());
    if let Some((host, refusal)) = never.first().and_then(|(_, tally)| tally.obstacle) {
        let zones = never.iter().map(|(zone, _)| zone).join(", ");
        draft.warn(format!("{thing} can never run in {zones}: {host}, for one, {refusal}"));
    }
    if asked.len() != 1 && !roomy.is_empty() && !skipped.is_empty() {
        draft.note(format!("skipped, as nothing there fits: {}", few(skipped.iter().map(|(zone, _)| zone))));
    }
    draft.answer.spots = spots;
}
