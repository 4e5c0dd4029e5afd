//! What the cloud would do with a request: the verdict, and the headline of the answer.

use std::sync::Arc;

use serde::Serialize;

use super::reasons::{Invalid, NoFit, Unknown};
use crate::estate::{Place, Text};

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Fits,
    /// The cloud would answer with another zone, pool or machine than was asked for.
    Misplaced,
    NoFit,
    /// The cloud would refuse the request.
    Invalid,
    /// It depends on something that cannot be seen.
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Headline {
    #[serde(flatten)]
    pub outcome: Outcome,
    /// Set when the request gave only a size.
    pub chosen_flavor: Option<ChosenFlavor>,
    /// How many more would fit. Set only for a fit of machines that are all alike.
    pub more: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ChosenFlavor {
    pub name: Text,
    pub cores: u64,
    pub memory_mib: u64,
}

/// A step of a prediction that settles the verdict early returns this as its error.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Outcome {
    Fits {
        allocation: Allocation,
    },
    /// Several machines, counted by zone.
    AllFit {
        zones: Vec<ZoneCount>,
    },
    /// `allocation` is the first one that is not as asked.
    Misplaced {
        as_asked: usize,
        wanted: usize,
        allocation: Allocation,
    },
    #[serde(untagged)]
    NoFit(NoFit),
    #[serde(untagged)]
    Invalid(Invalid),
    #[serde(untagged)]
    Unknown(Unknown),
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ZoneCount {
    /// `None` when the zone depends on which host is taken.
    pub zone: Option<Text>,
    pub count: usize,
}

/// What the cloud or Juju would give.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Allocation {
    ReadyMachine {
        machine: Text,
        location: Location,
    },
    /// The zone of `location` is the VM's label, which may not be its host's zone.
    ComposedVm {
        by_juju: bool,
        hosts: Arc<[Text]>,
        location: Location,
    },
    Server {
        flavor: Text,
        hosts: Arc<[Text]>,
        location: Location,
    },
    Containers {
        count: usize,
        machine: Text,
        location: Location,
    },
    Units {
        count: usize,
        machine: Text,
        location: Location,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Location {
    pub zone: Option<Text>,
    pub pools: Arc<[Text]>,
}

impl Location {
    pub fn place(&self) -> Place<'_> {
        Place { zone: self.zone.as_ref(), pools: &self.pools }
    }
}

impl From<Place<'_>> for Location {
    fn from(place: Place) -> Location {
        Location { zone: place.zone.cloned(), pools: place.pools.into() }
    }
}

impl Outcome {
    pub fn verdict(&self) -> Verdict {
        match self {
            Outcome::Fits { .. } | Outcome::AllFit { .. } => Verdict::Fits,
            Outcome::Misplaced { .. } => Verdict::Misplaced,
            Outcome::NoFit(_) => Verdict::NoFit,
            Outcome::Invalid(_) => Verdict::Invalid,
            Outcome::Unknown(_) => Verdict::Unknown,
        }
    }
}

impl From<NoFit> for Outcome {
    fn from(reason: NoFit) -> Outcome {
        Outcome::NoFit(reason)
    }
}

impl From<Invalid> for Outcome {
    fn from(reason: Invalid) -> Outcome {
        Outcome::Invalid(reason)
    }
}

impl From<Unknown> for Outcome {
    fn from(reason: Unknown) -> Outcome {
        Outcome::Unknown(reason)
    }
}

impl From<Outcome> for Headline {
    fn from(outcome: Outcome) -> Headline {
        Headline { outcome, chosen_flavor: None, more: None }
    }
}
