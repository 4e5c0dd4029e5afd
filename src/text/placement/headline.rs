//! The first line of an answer. It has no capital and no full stop, so that it can be part of a longer sentence.

use std::fmt::{Display, Formatter, Result};

use crate::estate::words::counted;
use crate::estate::{MEMORY, Text, VCPU, quantity};
use crate::placement::{Allocation, ChosenFlavor, Failure, Headline, Location, Outcome, Verdict, ZoneCount};
use crate::text::words::few;

impl Verdict {
    pub fn label(self) -> &'static str {
        match self {
            Verdict::Fits => "FITS",
            Verdict::Misplaced => "WOULD BE MISPLACED",
            Verdict::NoFit => "NO FIT",
            Verdict::Invalid => "INVALID",
            Verdict::Unknown => "UNKNOWN",
        }
    }
}

impl Display for Headline {
    fn fmt(&self, f: &mut Formatter) -> Result {
        write!(f, "{}", self.outcome)?;
        match self.more {
            Some(0) => write!(f, "; no more would fit")?,
            Some(more) => write!(f, "; {more} more would fit")?,
            None => {}
        }
        self.chosen_flavor.iter().try_for_each(|ChosenFlavor { name, cores, memory_mib }| {
            write!(f, " (chosen flavor: {name}, {}, {})", quantity(VCPU, *cores), quantity(MEMORY, *memory_mib))
        })
    }
}

impl Display for Outcome {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match self {
            Outcome::Fits { allocation } | Outcome::Misplaced { wanted: 1, allocation, .. } => allocation.fmt(f),
            Outcome::AllFit { zones } => {
                let total: usize = zones.iter().map(|zone| zone.count).sum();
                write!(f, "{} fit: {}", counted(total, "machine"), few(zones))
            }
            Outcome::Misplaced { as_asked: 0, wanted, allocation } => {
                write!(f, "all {wanted} would be misplaced; for example, {allocation}")
            }
            Outcome::Misplaced { as_asked, wanted, allocation } => {
                write!(f, "{} of {wanted} would be misplaced; for example, {allocation}", wanted - as_asked)
            }
            Outcome::NoFit(reason) => reason.fmt(f),
            Outcome::Invalid(reason) => reason.fmt(f),
            Outcome::Unknown(reason) => reason.fmt(f),
        }
    }
}

impl Display for ZoneCount {
    fn fmt(&self, f: &mut Formatter) -> Result {
        write!(f, "{} in {}", self.count, self.zone.as_deref().unwrap_or("a zone that Nova chooses"))
    }
}

/// `a`, `a or b`, `one of 5 hosts`.
fn one_of(names: &[Text], noun: &str) -> String {
    if names.len() <= 2 { names.join(" or ") } else { format!("one of {}", counted(names.len(), noun)) }
}

impl Display for Allocation {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match self {
            Allocation::ReadyMachine { machine, location } => write!(f, "MAAS would allocate {machine}, in {location}"),
            Allocation::ComposedVm { by_juju, hosts, location: Location { zone, pools } } => {
                let (who, hosts) = (if *by_juju { "Juju" } else { "MAAS" }, one_of(hosts, "host"));
                let pools = format!("{}{}", if pools.len() > 2 { "" } else { "pool " }, one_of(pools, "pool"));
                write!(f, "{who} would compose a VM on {hosts}, in {pools}")?;
                zone.iter().try_for_each(|zone| write!(f, ", labelled zone {zone}"))
            }
            Allocation::Server { flavor, hosts, location } => {
                let one_of = if hosts.len() > 1 { "one of " } else { "" };
                write!(f, "Nova would boot {flavor} on {one_of}{}, in {location}", few(hosts.iter()))
            }
            Allocation::Containers { count, machine, location } => {
                write!(f, "Juju would put {} on {machine}, in {location}", counted(count, "container"))
            }
            Allocation::Units { count, machine, location } => {
                write!(f, "Juju would put {} on {machine}, in {location}", counted(count, "unit"))
            }
        }
    }
}

impl Display for Location {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match &self.zone {
            Some(zone) => write!(f, "zone {zone}")?,
            None => write!(f, "the host's zone")?,
        }
        match &*self.pools {
            [] => Ok(()),
            [pool] => write!(f, ", pool {pool}"),
            pools => write!(f, ", pools {}", few(pools)),
        }
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match self {
            Failure::Fault { machine, fault } => write!(f, "{machine} failed with: {fault}"),
            Failure::AfterPlacement { machine, fault } => {
                write!(f, "{machine} failed after it was placed, so placement is not the cause: {fault}")
            }
        }
    }
}
