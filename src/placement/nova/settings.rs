//! The scheduler's settings: those that the user gave, or else a guess from the metadata in use.

use super::blazar::{self, BLAZAR_FILTER};
use super::devices::PCI_FILTER;
use super::hints::{DIFFERENT_HOST_FILTER, SAME_HOST_FILTER};
use crate::estate::{Coverage, DEFAULT_FILTERS, Nova, SPECS_FILTER, Scheduler, TENANT_FILTER, Text, ZONE_FILTER};
use crate::placement::builder::AnswerBuilder;
use crate::placement::note::Note;
use crate::placement::specs::AGGREGATE_SCOPE;
use crate::request::Requirements;

pub(super) const FLAVOR_FILTER: &str = "AggregateTypeAffinityFilter";
pub(super) const COUNT_FILTER: &str = "NumInstancesFilter";
pub(super) const AGGREGATE_COUNT_FILTER: &str = "AggregateNumInstancesFilter";
pub(super) const IO_FILTER: &str = "IoOpsFilter";
pub(super) const AGGREGATE_IO_FILTER: &str = "AggregateIoOpsFilter";
pub(super) const ISOLATED_HOSTS_FILTER: &str = "IsolatedHostsFilter";
pub(super) const IMAGE_ISOLATION_FILTER: &str = "AggregateImagePropertiesIsolation";
pub(super) const NUMA_FILTER: &str = "NUMATopologyFilter";

const MODELLED_FILTERS: [&str; 12] = [
    ZONE_FILTER,
    SPECS_FILTER,
    TENANT_FILTER,
    FLAVOR_FILTER,
    COUNT_FILTER,
    AGGREGATE_COUNT_FILTER,
    IMAGE_ISOLATION_FILTER,
    BLAZAR_FILTER,
    SAME_HOST_FILTER,
    DIFFERENT_HOST_FILTER,
    NUMA_FILTER,
    PCI_FILTER,
];
/// These are modelled too, but `Coverage::Basic` lacks their options.
const FILTERS_WITH_NEWER_OPTIONS: [&str; 3] = [IO_FILTER, AGGREGATE_IO_FILTER, ISOLATED_HOSTS_FILTER];
/// These pass every host, unless the request has a hint that already makes the verdict `unknown`.
const IDLE_FILTERS: [&str; 5] =
    ["AllHostsFilter", "JsonFilter", "RetryFilter", "SimpleCIDRAffinityFilter", "DifferentCellFilter"];

/// The settings to predict with. The filters that cannot be predicted are returned apart, and do not run.
pub(super) fn of(nova: &Nova, requirements: &Requirements, builder: &mut AnswerBuilder) -> (Scheduler, Vec<Text>) {
    let mut settings = nova.scheduler.clone().unwrap_or_default();
    let is_basic = settings.coverage == Coverage::Basic;
    if settings.coverage == Coverage::NoSchedulerOptions {
        builder.note(Note::NoSchedulerOptions);
    }
    if nova.scheduler.is_none() || settings.coverage == Coverage::NoSchedulerOptions {
        add_guesses(&mut settings, nova, requirements, builder);
    }
    settings.blazar.allow_preemptibles |= is_basic;
    let is_known = |name: &Text| {
        let newer = FILTERS_WITH_NEWER_OPTIONS.iter().filter(|_| !is_basic);
        MODELLED_FILTERS.iter().chain(&DEFAULT_FILTERS).chain(&IDLE_FILTERS).chain(newer).any(|known| name == known)
    };
    let unknown = settings.enabled_filters.extract_if(.., |name| !is_known(name)).collect();
    (settings, unknown)
}

fn add_guesses(settings: &mut Scheduler, nova: &Nova, requirements: &Requirements, builder: &mut AnswerBuilder) {
    let in_use = |prefix: &str| {
        nova.aggregates.iter().flat_map(|group| group.metadata.keys()).any(|key| key.starts_with(prefix))
    };
    let scoped =
        nova.flavors.iter().flat_map(|flavor| flavor.shape.specs.keys()).any(|key| key.starts_with(AGGREGATE_SCOPE));
    let has_blazar = nova.aggregates.iter().any(|own| own.is_reservation() || blazar::is_pool(own, &settings.blazar));
    let guesses = [
        (SPECS_FILTER, scoped),
        (TENANT_FILTER, in_use("filter_tenant_id")),
        (FLAVOR_FILTER, in_use("instance_type")),
        (AGGREGATE_COUNT_FILTER, in_use("max_instances_per_host")),
        (AGGREGATE_IO_FILTER, in_use("max_io_ops_per_host")),
        (IMAGE_ISOLATION_FILTER, ["hw_", "img_", "os_"].into_iter().any(in_use)),
        (BLAZAR_FILTER, has_blazar),
        (SAME_HOST_FILTER, !requirements.same_host.is_empty()),
        (DIFFERENT_HOST_FILTER, !requirements.different_host.is_empty()),
    ];
    let added: Vec<_> = guesses.into_iter().filter_map(|(filter, used)| used.then_some(filter)).collect();
    if nova.sees_hosts {
        builder.note(Note::SchedulerAssumed { added_filters: added.clone() });
    }
    if in_use("trait:") {
        builder.note(Note::IsolationAssumedOff);
    }
    settings.enabled_filters.extend(added.into_iter().map(Text::from));
    // A flavor has `blazar:preemptible` only where that is allowed.
    settings.blazar.allow_preemptibles = true;
}
