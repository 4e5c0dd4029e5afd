//! The scheduler's settings: those that the user gave, or else a guess from the metadata in use.

use crate::estate::{DEFAULT_FILTERS, Nova, SPECS_FILTER, Scheduler, TENANT_FILTER, Text, ZONE_FILTER};
use crate::placement::builder::AnswerBuilder;
use crate::placement::note::Note;
use crate::placement::specs::AGGREGATE_SCOPE;

pub(super) const FLAVOR_FILTER: &str = "AggregateTypeAffinityFilter";
pub(super) const COUNT_FILTER: &str = "NumInstancesFilter";
pub(super) const AGGREGATE_COUNT_FILTER: &str = "AggregateNumInstancesFilter";

/// These act only on a hint or an extra spec that already makes the verdict `unknown`.
const IDLE_FILTERS: [&str; 10] = [
    "AllHostsFilter",
    "BlazarFilter",
    "DifferentHostFilter",
    "JsonFilter",
    "NUMATopologyFilter",
    "PciPassthroughFilter",
    "RetryFilter",
    "SameHostFilter",
    "SimpleCIDRAffinityFilter",
    "DifferentCellFilter",
];

pub(super) fn of(nova: &Nova, builder: &mut AnswerBuilder) -> Scheduler {
    let Some(settings) = &nova.scheduler else { return inferred(nova, builder) };
    let modelled = [ZONE_FILTER, SPECS_FILTER, TENANT_FILTER, FLAVOR_FILTER, COUNT_FILTER, AGGREGATE_COUNT_FILTER];
    let is_known =
        |name: &str| modelled.iter().chain(&DEFAULT_FILTERS).chain(&IDLE_FILTERS).any(|known| *known == name);
    let others = Vec::from_iter(settings.enabled_filters.iter().filter(|name| !is_known(name)).cloned());
    if !others.is_empty() {
        builder.note(Note::UnknownFilters { filters: others });
    }
    settings.clone()
}

fn inferred(nova: &Nova, builder: &mut AnswerBuilder) -> Scheduler {
    let in_use = |prefix: &str| {
        nova.aggregates.iter().flat_map(|group| group.metadata.keys()).any(|key| key.starts_with(prefix))
    };
    let scoped =
        nova.flavors.iter().flat_map(|flavor| flavor.shape.specs.keys()).any(|key| key.starts_with(AGGREGATE_SCOPE));
    let guesses = [
        (SPECS_FILTER, scoped),
        (TENANT_FILTER, in_use("filter_tenant_id")),
        (FLAVOR_FILTER, in_use("instance_type")),
        (AGGREGATE_COUNT_FILTER, in_use("max_instances_per_host")),
    ];
    let added: Vec<_> = guesses.into_iter().filter_map(|(filter, used)| used.then_some(filter)).collect();
    if nova.sees_hosts {
        builder.note(Note::SchedulerAssumed { added_filters: added.clone() });
    }
    if in_use("trait:") {
        builder.note(Note::IsolationAssumedOff);
    }
    let mut settings = Scheduler::default();
    settings.enabled_filters.extend(added.into_iter().map(Text::from));
    settings
}
