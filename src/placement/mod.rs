//! Where a request would land, and why not elsewhere.

pub mod admission;
mod answer;
mod container;
mod draft;
mod like;
mod maas;
mod nearest;
mod nova;
mod query;
mod refusal;
mod sieve;
mod specs;
mod spread;
mod stock;
mod zones;

pub use answer::*;
pub use like::{like, replacement};
pub use nova::migration_target;
pub use refusal::Refusal;

use crate::estate::{Cloud, Estate, Text};
use crate::intent::Claims;
use crate::request::Request;
use draft::{Draft, Halt};
use query::Query;

/// What is known of the machines beyond what the cloud says.
#[derive(Clone, Copy)]
pub struct Known<'a> {
    pub claims: &'a Claims,
    /// The evidence against the machine with this id, if there is any.
    pub finding: &'a dyn Fn(&str) -> Option<Text>,
}

/// Predicts what the cloud would do with a request. Nothing is sent.
pub fn answer(request: &Request, estate: &Estate, known: &Known) -> Answer {
    let mut draft = attempt(request, estate, known, Draft::default());
    if matches!(draft.answer.verdict, Verdict::Misplaced | Verdict::NoFit) {
        draft.answer.nearest = nearest::fixes(request, estate, known, &draft);
    }
    draft.finish(request, estate)
}

fn attempt(request: &Request, estate: &Estate, known: &Known, mut draft: Draft) -> Draft {
    if let Err(halt) = predict(request, estate, known, &mut draft) {
        draft.halt(halt);
    }
    draft
}

fn predict(request: &Request, estate: &Estate, known: &Known, draft: &mut Draft) -> Result<(), Halt> {
    let inherited = like::for_new_unit(request, estate, known.claims, draft);
    let query = Query::new(inherited.as_ref().unwrap_or(request), estate, *known)?;
    container::place_on_existing(&query, draft)?;
    match &estate.cloud {
        _ if query.new_machines.is_empty() => Ok(()),
        Cloud::Maas(maas) => maas::predict(&query, maas, draft),
        Cloud::Nova(nova) => nova::predict(&query, nova, draft),
    }
}

/// The verdict over several sources. Names that only one of them knows are no fault of the request.
pub fn overall(answers: &[Answer]) -> Verdict {
    let understood = answers.iter().map(|answer| answer.verdict).filter(|verdict| *verdict != Verdict::Invalid);
    understood.max().unwrap_or(if answers.is_empty() { Verdict::Unknown } else { Verdict::Invalid })
}
