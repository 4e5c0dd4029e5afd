//! How many candidates are left after each condition.

use serde::Serialize;

use crate::estate::Text;

#[derive(Clone, Debug, PartialEq)]
pub struct Funnel {
    pub kind: FunnelKind,
    pub start: usize,
    /// Each condition, with the number that passed it and all those before it.
    pub steps: Vec<(Condition, usize)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum FunnelKind {
    ReadyMachines,
    VmHosts,
    ComputeHosts,
}

/// What a machine or host must meet.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Condition {
    Constraint(Constraint),
    InZoneInPlacement,
    NotIsolated,
    InProjectAggregates,
    OpenToProject,
    AggregateSpecs,
    Capabilities,
    OpenToFlavor,
    Numa,
    /// The traits that the prefilters require, most of them for the image.
    ImageTraits,
    /// The architecture and hypervisor that the image needs.
    Platform,
    ImageProperties,
    OpenToImage,
    /// The host could take the VM if it were empty.
    BigEnough,
    InService,
    AllowedByBlazar,
    UnderServerLimit,
    NotTooBusy,
    Room,
}

/// A part of the request.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Constraint {
    /// MAAS's name for the parameter. On OpenStack, the key of our own line.
    pub key: &'static str,
    /// As in the query, such as `cores=4`.
    pub written: Text,
}

impl Condition {
    pub fn constraint(&self) -> Option<&Constraint> {
        match self {
            Condition::Constraint(constraint) => Some(constraint),
            _ => None,
        }
    }
}
