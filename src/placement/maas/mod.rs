//! MAAS's allocate call: the cheapest Ready machine that matches, or else a VM composed on some host.

mod advice;
mod allocator;
mod clauses;
mod compose;
mod network;
mod ready;
mod storage;

use super::{Draft, Halt, Query, container, spread, zones};
use crate::estate::Maas;
use crate::request::Spread;
use allocator::Allocation;

pub(super) fn predict(query: &Query, maas: &Maas, draft: &mut Draft) -> Result<(), Halt> {
    query.check_zones(&query.estate.zones)?;
    let clauses = clauses::of(query, maas, draft)?;
    let mut allocation = Allocation::new(query, maas, &clauses)?;
    // Cluster API's MAAS provider spreads only over the zones that the cluster lists.
    let zones = if query.spread() == Spread::ClusterApi { &query.wish.zones } else { &query.estate.zones };
    if zones.is_empty() && query.spread() == Spread::ClusterApi {
        draft.note("Cluster API spreads only over the zones that the cluster lists: give them with zones=");
    }
    let placed = spread::place(query, zones, query.new_machines.len(), &mut allocation, draft);
    allocation.describe(draft);
    placed?;

    let new_picks = draft.answer.picks.iter().skip(query.on_existing.len());
    let taken: Vec<_> = new_picks.filter_map(|pick| query.estate.machine(pick.machine.as_ref()?)).collect();
    taken.iter().for_each(|machine| container::warn_of_finding(query, machine, draft));
    advice::give(query, &allocation, &taken, draft);
    zones::report(query, "it", clauses.values("zone"), draft);
    if query.spread() == Spread::ClusterApi && !query.wish.zones.is_empty() {
        let free = crate::request::Wish { zones: Vec::new(), spread: Some(Spread::None), ..query.wish.clone() };
        let beside = super::attempt(&free.into(), query.estate, &query.known);
        draft.note(format!("with no zones instead, {}", beside.answer.headline));
    }
    Ok(())
}
