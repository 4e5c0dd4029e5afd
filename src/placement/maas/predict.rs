//! The steps of a prediction on MAAS.

use itertools::Itertools;

use super::allocator::MaasAllocator;
use super::{advice, parameters};
use crate::estate::Maas;
use crate::placement::builder::AnswerBuilder;
use crate::placement::new_machine::NewMachine;
use crate::placement::note::Note;
use crate::placement::outcome::Outcome;
use crate::placement::query::PlacementQuery;
use crate::placement::{spread, zones};
use crate::request::{Choice, Spread};

pub(in crate::placement) fn predict(
    query: &PlacementQuery,
    maas: &Maas,
    builder: &mut AnswerBuilder,
) -> Result<(), Outcome> {
    query.check_zones(&query.estate.zones)?;
    let parameters = parameters::of(query, maas, builder)?;
    let mut allocator = MaasAllocator::new(query, maas, &parameters)?;
    builder.new_machine = Some(NewMachine::Vm(allocator.vm.clone()));
    // Cluster API's MAAS provider spreads only over the zones that the cluster lists.
    let zones = if query.spread() == Spread::ClusterApi { &query.requirements.zones } else { &query.estate.zones };
    if zones.is_empty() && query.spread() == Spread::ClusterApi {
        builder.note(Note::ClusterApiNeedsZones);
    }
    let placed = spread::place(query, zones, query.new_machines.len(), &mut allocator, builder);
    allocator.count_matches(query, builder);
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
        if query.new_machines.iter().all_equal() {
            builder.show_room_left();
        }
    }

    Ok(())
}
