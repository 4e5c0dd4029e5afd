//! Takes a request through the checks that both clouds share, and then to its own cloud.

use super::builder::AnswerBuilder;
use super::note::Note;
use super::outcome::{Headline, Outcome, Verdict};
use super::query::{Context, PlacementQuery};
use super::reasons::Unknown;
use super::{container, keyless, maas, new_unit, nova};
use crate::estate::{Cloud, Estate, Text};
use crate::request::{Request, Requirements, Spread};

/// When the request gives only a size and the first flavor for it fails, others are tried.
pub(super) fn with_best_flavor(request: &Request, estate: &Estate, context: &Context) -> AnswerBuilder {
    with_best_flavor_from(AnswerBuilder::default, request, estate, context)
}

pub(super) fn with_best_flavor_from(
    start: impl Fn() -> AnswerBuilder,
    request: &Request,
    estate: &Estate,
    context: &Context,
) -> AnswerBuilder {
    // `Unknown` counts, because an account that cannot see the hosts never gets a better verdict.
    let may_fit = |builder: &AnswerBuilder| matches!(builder.verdict(), Verdict::Fits | Verdict::Unknown);
    let first = attempt(request, estate, context, start());
    if may_fit(&first) {
        return first;
    }
    let helps = |flavor: &&Text| may_fit(&attempt(request, estate, context, start().into_trial().with_flavor(flavor)));
    let Some(flavor) = first.fallback_flavors.iter().find(helps) else { return first };
    let mut builder = attempt(request, estate, context, start().with_flavor(flavor));
    if let Headline { outcome, chosen_flavor: Some(skipped), .. } = first.answer.headline {
        builder.note(Note::FlavorSkipped { flavor: skipped.name, outcome: Box::new(outcome.into()) });
    }
    builder
}

pub(super) fn attempt(
    request: &Request,
    estate: &Estate,
    context: &Context,
    mut builder: AnswerBuilder,
) -> AnswerBuilder {
    if let Err(outcome) = run(request, estate, context, &mut builder) {
        builder.conclude(outcome);
    }
    builder
}

fn run(request: &Request, estate: &Estate, context: &Context, builder: &mut AnswerBuilder) -> Result<(), Outcome> {
    // The summaries from MAAS's websocket have rounded figures, so an answer from them could be wrong.
    if estate.has_summaries() {
        return Err(Unknown::StillLoading { source: estate.source.clone() }.into());
    }
    if let Some(file) = request.bundle() {
        return Err(Unknown::Bundle { file: file.clone() }.into());
    }
    let inherited = new_unit::with_app_constraints(request, estate, context.claims, builder);
    let mut query = PlacementQuery::new(inherited.as_ref().unwrap_or(request), estate, *context)?;
    query.new_machines = query.new_machines.repeat(builder.in_plan.repeats.unwrap_or(1));
    keyless::check(&query, builder)?;
    container::place_on_existing(&query, builder)?;
    if query.new_machines.is_empty() {
        return Ok(());
    }
    match &estate.cloud {
        Cloud::Maas(cloud) => maas::predict(&query, cloud, builder).map(|()| compare_without_zones(&query, builder)),
        Cloud::Nova(cloud) => nova::predict(&query, cloud, builder),
    }
}

/// Notes what Cluster API would get on MAAS if the cluster listed no zones.
fn compare_without_zones(query: &PlacementQuery, builder: &mut AnswerBuilder) {
    if !builder.is_trial && query.spread() == Spread::ClusterApi && !query.requirements.zones.is_empty() {
        let anywhere = Requirements { zones: Vec::new(), spread: Some(Spread::None), ..query.requirements.clone() };
        let trial = attempt(&anywhere.into(), query.estate, &query.context, AnswerBuilder::trial());
        builder.note(Note::WithoutZones { outcome: trial.answer.headline.into() });
    }
}
