//! A whole rollout, read from a Terraform plan, a Juju bundle, Cluster API manifests, or queries and commands.

mod error;
mod lines;
mod parse;
mod steps;

pub use error::{Cause, Error, MAX_MACHINES};
pub use parse::{Context, PlanFile};
pub use steps::{Action, Create, Format, MachineRef, NewGroup, Note, Rollout, Step, Target, Unknown};
