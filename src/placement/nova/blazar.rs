//! `BlazarFilter`, which keeps hosts for reservations and for preemptible servers.

use std::sync::Arc;

use super::image_meta::is_true;
use crate::estate::{Aggregate, Blazar, ComputeHost, Nova, Shape, Text};
use crate::placement::reasons::{Invalid, NoFit, Noun};
use crate::placement::refusal::Refusal;

pub(super) const BLAZAR_FILTER: &str = "BlazarFilter";
const RESERVATION_SPEC: &str = "aggregate_instance_extra_specs:reservation";

/// Which hosts a request may use.
#[derive(Clone, Copy)]
pub(super) enum Rule {
    /// The request is for a reservation, and that decides.
    Any,
    OnlyPreemptible,
    OnlyUnreserved,
}

impl Rule {
    pub fn of(shape: &Shape, names_reservation: bool, options: &Blazar) -> Rule {
        let is_preemptible = shape.specs.get("blazar:preemptible").is_some_and(|value| is_true(value));
        if names_reservation || shape.specs.contains_key(RESERVATION_SPEC) {
            Rule::Any
        } else if is_preemptible && options.allow_preemptibles {
            Rule::OnlyPreemptible
        } else {
            Rule::OnlyUnreserved
        }
    }

    pub fn check(self, host: &ComputeHost, options: &Blazar) -> Option<Refusal> {
        let mut pools = host.aggregates.iter().filter(|aggregate| is_pool(aggregate, options));
        match (self, pools.next(), pools.next()) {
            (Rule::Any, ..) | (Rule::OnlyUnreserved, None, _) => None,
            (Rule::OnlyPreemptible, Some(pool), None) if pool.name == options.preemptible_aggregate => None,
            (Rule::OnlyPreemptible, None, _) => {
                Some(Refusal::NotForPreemptibles { aggregate: options.preemptible_aggregate.clone() })
            }
            (_, Some(_), _) => Some(Refusal::Reserved),
        }
    }
}

pub(super) fn is_pool(aggregate: &Aggregate, options: &Blazar) -> bool {
    let is_lease = |zone: &Text| zone.starts_with(options.blazar_az_prefix.as_str()) || zone.starts_with("blazar:");
    aggregate.zone().is_some_and(is_lease)
        || [&options.aggregate_freepool_name, &options.preemptible_aggregate].contains(&&aggregate.name)
}

pub(super) fn find_reservation(id: &Text, nova: &Nova, options: &Blazar) -> Result<Arc<Aggregate>, Invalid> {
    let is_lease = |aggregate: &Aggregate| aggregate.zone().is_some() && is_pool(aggregate, options);
    let reserved = nova.aggregates.iter().filter(|aggregate| aggregate.is_reservation() || is_lease(aggregate));
    let found = reserved.clone().find(|aggregate| aggregate.name == *id).cloned();
    found.ok_or_else(|| Invalid::no_such(Noun::Reservation, id, reserved.map(|aggregate| &aggregate.name)))
}

/// A reservation is for its owner, and for each project whose id is a key of its metadata.
pub(super) fn check_owner(reservation: &Aggregate, project: &Text, nova: &Nova, options: &Blazar) -> Option<NoFit> {
    let owner = reservation.metadata.get(&options.blazar_owner)?;
    (owner != project && !reservation.metadata.contains_key(project)).then(|| NoFit::OtherProjectsReservation {
        reservation: reservation.name.clone(),
        project: nova.project_name(owner).clone(),
    })
}
