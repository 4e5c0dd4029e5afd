//! Where a request would land, and why not elsewhere.

pub mod admission;
mod answer;
mod bare;
mod container;
mod draft;
mod inventory;
mod like;
mod maas;
mod nearest;
mod nova;
mod query;
mod refusal;
mod sieve;
mod specs;
mod spread;
mod zones;

pub use answer::*;
pub use like::{failing_replacement, failure, like, replacement};
pub use nova::{Migration, migration};
pub use refusal::Refusal;

use crate::estate::{Cloud, Estate, Text};
use crate::intent::Claims;
use crate::request::{Request, Requirements, Spread};
use draft::{Draft, Halt};
use query::Query;

/// What is known of the machines beyond what the cloud says.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub claims: &'a Claims,
    /// Whether the machine with this id has a finding.
    pub has_finding: &'a dyn Fn(&str) -> bool,
}

/// Predicts what the cloud would do with a request. Nothing is sent.
pub fn answer(request: &Request, estate: &Estate, known: &Context) -> Answer {
    let mut draft = with_best_flavor(request, estate, known);
    if matches!(draft.answer.verdict, Verdict::Misplaced | Verdict::NoFit) {
        blame_spread(request, estate, known, &mut draft);
        draft.answer.nearest = nearest::fixes(request, estate, known, &draft);
    }
    draft.finish(request, estate)
}

/// Where the flavor is ours to choose and the first choice fails, another may not.
fn with_best_flavor(request: &Request, estate: &Estate, known: &Context) -> Draft {
    let first = attempt(request, estate, known, Draft::default());
    let mends = |flavor: &&Text| {
        let verdict = attempt(request, estate, known, Draft::trial().with_flavor(flavor)).answer.verdict;
        // An account that cannot see the hosts gets no further than the quota.
        matches!(verdict, Verdict::Fits | Verdict::Unknown)
    };
    let has_failed = !matches!(first.answer.verdict, Verdict::Fits | Verdict::Unknown);
    let Some(flavor) = first.spare_flavors.iter().filter(|_| has_failed).find(mends) else { return first };
    let mut draft = attempt(request, estate, known, Draft::default().with_flavor(flavor));
    if let Some(shape) = &first.chosen {
        draft.note(format!("flavor {} was passed over: {}", shape.name, first.answer.headline));
    }
    draft
}

fn blame_spread(request: &Request, estate: &Estate, known: &Context, draft: &mut Draft) {
    let Some(requirements) = request.requirements().filter(|_| draft.assumes_spread) else { return };
    let free = Requirements { spread: Some(Spread::None), ..requirements.clone() };
    let outcome = match attempt(&free.into(), estate, known, Draft::trial()).answer.verdict {
        Verdict::Fits => "fits",
        Verdict::Misplaced if draft.answer.verdict == Verdict::NoFit => "would be misplaced",
        _ => return,
    };
    draft.warn(format!("Juju's spread over the zones is assumed; with spread=none it {outcome}"));
}

fn attempt(request: &Request, estate: &Estate, known: &Context, mut draft: Draft) -> Draft {
    if let Err(halt) = predict(request, estate, known, &mut draft) {
        draft.halt(halt);
    }
    draft
}

fn predict(request: &Request, estate: &Estate, known: &Context, draft: &mut Draft) -> Result<(), Halt> {
    let inherited = like::for_new_unit(request, estate, known.claims, draft);
    let query = Query::new(inherited.as_ref().unwrap_or(request), estate, *known)?;
    bare::check(&query, draft)?;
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
