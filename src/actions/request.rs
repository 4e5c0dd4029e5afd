//! What the user asks a plan for.

use super::operation::{Target, Verb};
use crate::estate::Text;

#[derive(Clone, Debug, PartialEq)]
pub struct PlanRequest {
    pub verb: Verb,
    /// Machines, or for a drain and for `Enable` the names of hosts.
    pub targets: Vec<Target>,
    /// Whether a running server may move cold.
    pub may_restart: bool,
    /// The only host that a migration may go to.
    pub to: Option<Text>,
}

impl PlanRequest {
    pub fn new(verb: Verb, targets: Vec<Target>) -> PlanRequest {
        PlanRequest { verb, targets, may_restart: false, to: None }
    }
}
