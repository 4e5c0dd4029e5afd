//! Where a machine is, and where the cloud says that it is.

use super::{Estate, Machine};

/// The zone and pool that the cloud reports for a machine.
pub fn label(machine: &Machine) -> super::Place<'_> {
    super::Place { zone: machine.zone.as_ref(), pools: machine.pool.as_slice() }
}

/// `on HOST in ZONE / POOL`.
pub fn whereabouts(estate: &Estate, machine: &Machine) -> String {
    match (&machine.host, estate.place_of(machine)) {
        (Some(host), place) => format!("on {host} in {place}"),
        (None, place) if place.zone.is_some() => format!("in {place}"),
        (None, place) => place.to_string(),
    }
}
