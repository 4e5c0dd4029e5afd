//! MAAS's allocate call: the cheapest Ready machine that matches, or else a VM composed on some host.

mod advice;
mod allocator;
mod clauses;
mod compose;
mod network;
mod ready;
mod storage;
mod strict;

use itertools::Itertools;

use super::{Draft, Halt, Query, spread, zones};
use crate::estate::Maas;
use crate::request::{Choice, Requirements, Spread};
use allocator::Allocation;

pub(super) fn predict(query: &Query, maas: &Maas, draft: &mut Draft) -> Result<(), Halt> {
    query.check_zones(&query.estate.zones)?;
    let clauses = clauses::of(query, maas, draft)?;
    let mut allocation = Allocation::new(query, maas, &clauses)?;
    // Cluster API's MAAS provider spreads only over the zones that the cluster lists.
    let zones = if query.spread() == Spread::ClusterApi { &query.requirements.zones } else { &query.estate.zones };
    if zones.is_empty() && query.spread() == Spread::ClusterApi {
        draft.note("Cluster API spreads only over the zones that the cluster lists: give them with zones=");
    }
    let placed = spread::place(query, zones, query.new_machines.len(), &mut allocation, draft);
    allocation.summarise(query, draft);
    if draft.is_trial {
        return placed;
    }
    allocation.survey(draft);
    placed?;
    advice::give(query, &allocation, draft);
    let is_named = clauses.get("name").or(clauses.get("system_id")).is_some();
    let blind_spot = allocation.blind_spot();
    draft.answer.knows_room = blind_spot.is_none();
    if let Some(reason) = blind_spot {
        if allocation.ran_dry { draft.unseen(reason) } else { draft.note(reason) }
    } else if !is_named {
        let pools = Choice { wanted: clauses.values("pool").into(), shunned: clauses.values("not_in_pool").into() };
        zones::report(query, "it", clauses.values("zone"), &pools, draft);
        if query.new_machines.iter().all_equal() {
            draft.tell_more();
        }
    }
    if query.spread() == Spread::ClusterApi && !query.requirements.zones.is_empty() {
        let free = Requirements { zones: Vec::new(), spread: Some(Spread::None), ..query.requirements.clone() };
        let beside = super::attempt(&free.into(), query.estate, &query.known, Draft::trial());
        draft.note(format!("with no zones instead, {}", beside.answer.headline));
    }
    Ok(())
}
