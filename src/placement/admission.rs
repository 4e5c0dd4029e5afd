//! The Nova scheduler's tests that do not depend on free room. Each says why a host fails, or nothing if it passes.
//! The caller decides whether the scheduler's settings turn a test on.

use super::refusal::Refusal;
use super::specs::{self, AGGREGATE_SCOPE, TraitSpec};
use crate::estate::{Aggregate, ComputeHost, Host, Nova, Shape, Text};

/// The flavor's `trait:` specs. A required trait may be on a child provider of a resource that the flavor asks for.
pub fn traits(host: &Host, shape: &Shape) -> Option<Refusal> {
    let compute = host.compute()?;
    let on_child = |spec: &TraitSpec| {
        let asked =
            |class: &str| shape.specs.keys().any(|key| specs::grouped(key, "resources") == Some((spec.group, class)));
        host.inventories
            .iter()
            .any(|inventory| inventory.traits.iter().any(|name| name == spec.name) && asked(&inventory.class))
    };
    specs::traits(shape).find_map(|spec| match (spec.required, compute.has_trait(spec.name)) {
        (true, false) if !on_child(&spec) => Some(Refusal::LacksTrait { key: spec.key.clone() }),
        (false, true) if spec.group.is_empty() => Some(Refusal::ForbiddenTrait { key: spec.key.clone() }),
        _ => None,
    })
}

/// Only the specs that start with `aggregate_instance_extra_specs:`. A spec with no prefix may have another purpose.
pub fn scoped_specs(host: &ComputeHost, shape: &Shape) -> Option<Refusal> {
    shape.specs.iter().find_map(|(key, wanted)| metadata(host, key, key.strip_prefix(AGGREGATE_SCOPE)?, wanted))
}

/// `AggregateInstanceExtraSpecsFilter`, which also reads every spec that has no prefix.
pub fn specs_filter(host: &ComputeHost, shape: &Shape) -> Option<Refusal> {
    let mut unscoped = shape.specs.iter().filter(|(key, _)| !key.contains(':'));
    scoped_specs(host, shape).or_else(|| unscoped.find_map(|(key, wanted)| metadata(host, key, key, wanted)))
}

fn metadata(host: &ComputeHost, key: &Text, name: &str, wanted: &Text) -> Option<Refusal> {
    if host.metadata(name).any(|value| specs::meets(value, wanted)) {
        return None;
    }
    let found = host.aggregates.iter().find_map(|aggregate| aggregate.metadata.get(name)).cloned();
    Some(Refusal::Metadata { key: key.clone(), wanted: wanted.clone(), found })
}

/// `AggregateMultiTenancyIsolation`, which keeps other projects out.
pub fn tenant_filter(host: &ComputeHost, project: &str) -> Option<Refusal> {
    let restricted = host.aggregates.iter().find(|aggregate| aggregate.tenants().next().is_some())?;
    let listed = host.aggregates.iter().any(|aggregate| aggregate.tenants().any(|tenant| tenant == project));
    (!listed).then(|| Refusal::OtherProjects { aggregate: restricted.name.clone() })
}

/// Whether the scheduler's settings keep `project` inside its own aggregates, so that `tenant_prefilter` applies.
pub fn is_confined(nova: &Nova, project: &str) -> bool {
    nova.scheduler.as_ref().is_some_and(|settings| {
        let has_own = || nova.aggregates.iter().any(|aggregate| belongs_to(aggregate, project));
        settings.limit_tenants_to_placement_aggregate
            && (settings.placement_aggregate_required_for_tenants || has_own())
    })
}

/// `limit_tenants_to_placement_aggregate`, for a project that `is_confined`.
pub fn tenant_prefilter(host: &ComputeHost, project: &str) -> Option<Refusal> {
    (!host.aggregates.iter().any(|aggregate| belongs_to(aggregate, project)))
        .then_some(Refusal::OutsideProjectAggregates)
}

/// Refuses a host that is in a chosen aggregate in Nova, but in none of them in Placement.
pub fn unmirrored(host: &ComputeHost, is_chosen: impl Fn(&Aggregate) -> bool) -> Option<Refusal> {
    let mut chosen = host.aggregates.iter().filter(|aggregate| is_chosen(aggregate)).peekable();
    let name = chosen.peek()?.name.clone();
    chosen
        .all(|aggregate| host.unmirrored.contains(&aggregate.name))
        .then_some(Refusal::MissingInPlacement { aggregate: name })
}

/// Whether Nova takes a request for these zones as no request at all. It does so for a default zone that does not bind.
pub fn ignores_zones(nova: &Nova, zones: &[Text]) -> bool {
    zones.iter().any(|zone| *zone == nova.default_zone && !nova.zone_binds(zone))
}

/// Why Placement would leave the host out of a request for its own zone.
pub fn lost_zone(nova: &Nova, host: &Host) -> Option<Refusal> {
    let compute = host.compute().filter(|compute| !compute.unmirrored.is_empty() && nova.asks_placement_for_zones())?;
    unmirrored(compute, |aggregate| aggregate.zone() == Some(&host.zone))
}

/// Unlike the filter, the prefilter does not split a value at commas.
pub fn belongs_to(aggregate: &Aggregate, project: &str) -> bool {
    aggregate.metadata.iter().any(|(key, value)| value == project && key.starts_with("filter_tenant_id"))
}

/// `enable_isolated_aggregate_filtering`: an aggregate's required traits close it to flavors that do not require them.
pub fn isolated_aggregates(host: &ComputeHost, shape: &Shape) -> Option<Refusal> {
    let unasked = |name: &str| !specs::traits(shape).any(|spec| spec.required && spec.name == name);
    host.aggregates.iter().filter(|aggregate| !host.unmirrored.contains(&aggregate.name)).find_map(|aggregate| {
        let mut required = aggregate.metadata.iter().filter(|(_, value)| **value == "required").map(|(key, _)| key);
        let key = required.find(|key| key.strip_prefix("trait:").is_some_and(unasked))?;
        Some(Refusal::Isolated { aggregate: aggregate.name.clone(), key: key.clone() })
    })
}
