//! Why a file is not usable as a plan. An error quotes only names, since a plan may hold secrets.

use crate::estate::Text;
use crate::intent;
use crate::request::{self, juju};

/// Units and containers count too.
pub const MAX_MACHINES: usize = 10_000;

/// The line and column, from 1.
pub type Position = (u64, u64);

#[derive(Clone, Debug, PartialEq)]
pub struct Error {
    pub file: Text,
    pub position: Option<Position>,
    pub cause: Cause,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Cause {
    Empty,
    /// It is too large, or is not valid JSON or YAML.
    Document(intent::Cause),
    TooManyMachines,
    NotAPlan(OtherFile),
    /// Only bundles and manifests can span several files or documents, and all must be of one kind.
    MixedKinds,
    /// A file that a command names.
    Unreadable {
        reason: Text,
    },
    Query(request::ParseError),
    /// The constraints or the placement of a machine, an application or a resource.
    Juju {
        owner: Text,
        error: juju::Error,
    },
    /// Terraform could not finish the plan, or left some changes out of it.
    UnfinishedPlan,
    /// These resources or applications wait for each other.
    Cycle {
        name: Text,
    },
    Bundle(BundleProblem),
    Manifest {
        object: Text,
        problem: ManifestProblem,
    },
}

/// A file that is easily given in place of a plan.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OtherFile {
    TerraformState,
    TerraformSource,
    /// The file that `plan -out` writes.
    TerraformArchive,
    /// What `plan` prints, with or without `-json`.
    TerraformLog,
    JujuStatus,
    Unknown,
}

#[derive(Clone, Debug, PartialEq)]
pub enum BundleProblem {
    Kubernetes,
    NoApplications,
    /// Only an overlay may leave an application empty, which removes it.
    EmptyApplication {
        application: Text,
    },
    BadMachineNumber,
    BadUnitCount,
    UnusedMachine {
        machine: Text,
    },
    BadPlacement {
        application: Text,
    },
    MorePlacementsThanUnits {
        application: Text,
        units: u32,
    },
    /// `target` is a machine, an application or a unit.
    MissingTarget {
        application: Text,
        target: Text,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum ManifestProblem {
    /// The machines are defined by a ClusterClass.
    Topology,
    /// A MachinePool, or a Machine or MachineSet that no deployment owns.
    NotCounted {
        kind: Text,
    },
    OtherProvider {
        kind: Text,
    },
    MissingTemplate {
        name: Text,
    },
    MissingCluster,
    BadNumber {
        field: &'static str,
    },
    TooManyReplicas {
        limit: usize,
    },
    MissingFlavor,
    /// The export says that it has machines, and does not list them all.
    UnlistedMachines,
}

impl Cause {
    pub(super) fn at(self, file: &str, position: Option<Position>) -> Error {
        Error { file: file.into(), position, cause: self }
    }
}

impl std::error::Error for Error {}
