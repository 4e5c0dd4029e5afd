//! Plans, guards, sends, follows and logs every write to a cloud.
//!
//! A write needs a `Confirmed`. Only a `Plan` can become one, and a `Plan` comes only from a fresh read.

mod advice;
pub mod audit;
mod compute;
mod consequences;
mod difference;
mod effect;
mod follow;
mod guard;
mod local_machine;
mod operation;
mod outcome;
mod plan;
mod planning;
mod reading;
mod refusal;
mod repair;
mod run;

pub use advice::{Advice, Way};
pub use audit::Audit;
pub use effect::{Effect, Severity, Warning};
pub use local_machine::LocalMachine;
pub use operation::{Authority, Fate, Label, Operation, Target, Verb};
pub use outcome::{AuditError, Detail, Ending, Outcome, Seen, Stage};
pub use plan::{Challenge, Confirmed, Item, Options, Plan, Refusal};
pub use planning::{Actions, MAX_BATCH};
pub use refusal::{Difference, Reason, Sign, Unread};
pub use repair::Repair;
