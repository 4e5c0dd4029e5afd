//! Plans, guards, sends, follows and logs every write to a cloud.
//!
//! A write needs a `Confirmed`. Only a `Plan` can become one, and a `Plan` comes only from a fresh read.

mod advice;
pub mod audit;
mod batch;
mod compute_hosts;
mod consequences;
mod difference;
mod effect;
mod follow;
mod forecasts;
mod guard;
mod host_loss;
mod host_run;
mod move_planning;
mod move_run;
mod operation;
mod outcome;
mod plan;
mod planning;
mod reading;
mod refusal;
mod repair;
mod request;
mod run;

pub use advice::{Advice, Way};
pub use audit::Audit;
pub use effect::{Effect, Severity, Warning};
pub use forecasts::{Forecast, Forecasts};
pub use operation::{Authority, Fate, Label, Operation, Target, Unfinished, Verb};
pub use outcome::{AuditError, Detail, Ending, Outcome, Seen, Stage};
pub use plan::{Challenge, Confirmed, HostItem, Item, Options, Plan, Refusal};
pub use planning::{Actions, MAX_BATCH};
pub use refusal::{Difference, Reason, Unread};
pub use repair::Repair;
pub use request::PlanRequest;
