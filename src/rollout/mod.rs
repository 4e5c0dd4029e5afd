//! A whole rollout, read from a Terraform plan, a Juju bundle, Cluster API manifests, or queries and commands.

mod bundle;
mod cluster_api;
mod error;
mod file;
mod lines;
mod order;
mod parse;
mod steps;
mod terraform;

pub use error::{BundleProblem, Cause, Error, MAX_MACHINES, ManifestProblem, OtherFile};
pub use file::{Context, PlanFile};
pub use steps::{Action, Create, Format, LISTED_MACHINES, MachineRef, NewGroup, Note, Rollout, Step, Target, Unknown};
