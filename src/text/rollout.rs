//! What is wrong with a plan file, and what it leaves open.

use std::fmt::{self, Display, Formatter};

use crate::rollout::{BundleProblem, Cause, Error, MAX_MACHINES, ManifestProblem, Note, OtherFile, Unknown};

impl Display for Error {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self.position {
            Some((line, column)) => write!(f, "{}, line {line}, column {column}: {}", self.file, self.cause),
            None => write!(f, "{}: {}", self.file, self.cause),
        }
    }
}

impl Display for Cause {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Cause::Empty => write!(f, "it is empty"),
            Cause::Document(cause) => cause.fmt(f),
            Cause::TooManyMachines => write!(f, "it is over the limit of {MAX_MACHINES} machines or units"),
            Cause::NotAPlan(file) => file.fmt(f),
            Cause::MixedKinds => write!(
                f,
                "it mixes several plans; give one Terraform plan, one bundle with its overlays, or only manifests"
            ),
            Cause::Unreadable { reason } => write!(f, "it cannot be read: {reason}"),
            Cause::Query(error) => error.fmt(f),
            Cause::Juju { owner, error } => write!(f, "{owner}: {error}"),
            Cause::UnfinishedPlan => {
                write!(f, "the plan ended with an error or has deferred changes, so it may not list every machine")
            }
            Cause::Cycle { name } if name.is_empty() => write!(f, "some resources depend on each other in a circle"),
            Cause::Cycle { name } => write!(f, "{name} depends on itself, or on others that form a circle"),
            Cause::Bundle(problem) => problem.fmt(f),
            Cause::Manifest { object, problem } => write!(f, "{object}: {problem}"),
        }
    }
}

impl Display for OtherFile {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let what = match self {
            OtherFile::TerraformState => "a Terraform state, not a plan",
            OtherFile::TerraformSource => "Terraform's configuration, not a plan",
            OtherFile::TerraformArchive => "Terraform's binary plan file",
            OtherFile::TerraformLog => "what `terraform plan` prints, not the plan itself",
            OtherFile::JujuStatus => return write!(f, "this is a Juju status, not a bundle; give it with --intent"),
            OtherFile::Unknown => {
                return write!(
                    f,
                    "expected a Terraform plan, a Juju bundle, Cluster API manifests, or one query a line"
                );
            }
        };
        write!(f, "this is {what}; use `terraform plan -out tfplan && terraform show -json tfplan > plan.json`")
    }
}

impl Display for BundleProblem {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            BundleProblem::Kubernetes => write!(f, "this is a Kubernetes bundle, which needs no machines"),
            BundleProblem::NoApplications => write!(f, "the bundle has no applications"),
            BundleProblem::EmptyApplication { application } => {
                write!(f, "application {application} is empty; if this file is an overlay, give its bundle first")
            }
            BundleProblem::BadMachineNumber => write!(f, "each key under `machines` must be a number, such as 0"),
            BundleProblem::BadUnitCount => write!(f, "`num_units` must be a whole number, such as 3"),
            BundleProblem::UnusedMachine { machine } => {
                write!(f, "no `to` names machine {machine}, so Juju refuses the bundle; use the machine or remove it")
            }
            BundleProblem::BadPlacement { application } => write!(
                f,
                "{application}: `to` takes a machine number, an application, a unit or `new`, each with or without `lxd:`"
            ),
            BundleProblem::MorePlacementsThanUnits { application, units } => {
                write!(f, "{application}: `to` has more entries than `num_units`, which is {units}")
            }
            BundleProblem::MissingTarget { application, target } => {
                write!(f, "{application}: `to` names {target}, which is not in the bundle")
            }
        }
    }
}

impl Display for ManifestProblem {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            ManifestProblem::Topology => {
                write!(
                    f,
                    "its machines come from a ClusterClass, which is not read; give the objects that it generates"
                )
            }
            ManifestProblem::NotCounted { kind } => {
                write!(f, "a {kind} cannot be planned; only control planes and MachineDeployments can")
            }
            ManifestProblem::OtherProvider { kind } => write!(f, "its {kind} is not for MAAS or OpenStack"),
            ManifestProblem::MissingTemplate { name } => {
                write!(f, "its machine template '{name}' is in no file; add it, or give an export of it with --intent")
            }
            ManifestProblem::MissingCluster => {
                write!(f, "its Cluster is in no file; add it, or give an export of it with --intent")
            }
            ManifestProblem::BadNumber { field } => write!(f, "`{field}` is not a whole number"),
            ManifestProblem::TooManyReplicas { limit } => write!(f, "it is over the limit of {limit} replicas"),
            ManifestProblem::MissingFlavor => write!(f, "its machine template names no flavor"),
            ManifestProblem::UnlistedMachines => {
                write!(f, "the export does not list all of its machines; add `kubectl get machines` with --intent")
            }
        }
    }
}

impl Display for Unknown {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Unknown::UntilApply { attribute } => write!(f, "Its {attribute} is not known until the apply."),
            Unknown::Sensitive { attribute } => write!(f, "Its {attribute} is marked as sensitive, so it is not read."),
            Unknown::ProviderSetting { setting } => {
                write!(f, "The provider's {setting} is sensitive, or its value is not in the plan.")
            }
            Unknown::ChangedByPlan { resource } => {
                write!(f, "It may depend on {resource}, which the same plan changes. Apply that first with -target.")
            }
            Unknown::CurrentTemplate { set } => write!(
                f,
                "The export does not show the template of the machines of {set}, so they count as replaced. Export {set} too."
            ),
            Unknown::FailureDomains { cluster } => write!(
                f,
                "The files do not show the zones of cluster {cluster}. Export its MaasCluster or OpenStackCluster too."
            ),
        }
    }
}

impl Display for Note {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Note::NewCluster { cluster } => write!(
                f,
                "Every machine of cluster {cluster} counts as new. If it exists already, give its export with --intent."
            ),
            Note::ProjectAssumed { cloud } => write!(
                f,
                "The plan uses the cloud {cloud}, and clouds.yaml here gives no project for it. Your own project is assumed."
            ),
            Note::EmptyModel => {
                write!(f, "The bundle is counted as for an empty model. Units that already run count as new.")
            }
            Note::UnitsRemoved { resource } => {
                write!(
                    f,
                    "{resource} loses units. The plan does not name their machines, so those count as still in use."
                )
            }
        }
    }
}
