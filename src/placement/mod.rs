//! Where a request would land, and why not elsewhere.

mod actual;
pub mod admission;
mod alternatives;
mod answer;
mod builder;
mod change;
mod container;
mod explain;
mod fault;
mod filter;
mod funnel;
mod in_plan;
mod inventory;
mod keyless;
mod like;
mod maas;
mod new_machine;
mod new_unit;
mod note;
mod nova;
mod outcome;
pub mod planner;
mod predict;
mod query;
mod reasons;
mod refusal;
mod replacement;
mod specs;
mod spread;
mod ties;
mod zones;

pub use actual::{Actual, ClosestMachine};
pub use answer::{Alternative, AlternativeResult, Answer, Fit, HostRow, Pick, RowDetail, overall};
pub use explain::answer;
pub use funnel::{Condition, Constraint, Funnel, FunnelKind};
pub use like::{Failure, failure, like};
pub use note::Note;

pub use outcome::{Allocation, ChosenFlavor, Headline, Location, Outcome, Verdict, ZoneCount};
pub use query::Context;
pub use reasons::{Invalid, NoFit, NoReadyMachine, NoVmHost, Noun, QuotaLimit, QuotaResource, Unchecked, Unknown};
pub use refusal::{HostRefusal, Refusal};
pub use replacement::{failing_replacement, replacement, replacements};
