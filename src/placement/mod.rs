//! Where a request would land, and why not elsewhere.

pub mod admission;
mod answer;
mod refusal;
mod specs;

pub use answer::*;
pub use refusal::Refusal;

use crate::estate::Text;

/// The verdict over several sources. Names that only one of them knows are no fault of the request.
pub fn overall(answers: &[Answer]) -> Verdict {
    let understood = answers.iter().map(|answer| answer.verdict).filter(|verdict| *verdict != Verdict::Invalid);
    understood.max().unwrap_or(if answers.is_empty() { Verdict::Unknown } else { Verdict::Invalid })
}

/// The evidence against the machine with this id, if there is any.
pub type Evidence<'a> = &'a dyn Fn(&str) -> Option<Text>;
