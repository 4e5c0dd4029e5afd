//! The smallest changes that would make a request fit. Each is tried before it is suggested.

use std::cmp::Reverse;

use itertools::Itertools;

use super::answer::{Alternative, AlternativeResult, Pick};
use super::builder::AnswerBuilder;
use super::change::Change;
use super::outcome::Verdict;
use super::predict::attempt;
use super::query::Context;
use crate::estate::Estate;
use crate::request::Request;

const MOST_TRIED: usize = 5;
const MOST_SHOWN: usize = 3;
/// A trial places at most this many machines. For the rest it checks that enough room is left.
const MOST_PLACED: usize = 16;

pub(super) fn find(request: &Request, estate: &Estate, context: &Context, failed: &AnswerBuilder) -> Vec<Alternative> {
    let try_out = |changes: &Vec<Change>| {
        let result = result_of(changes, request, estate, context, failed)?;
        let (remove, set): (Vec<_>, Vec<_>) = changes.iter().partition(|change| matches!(change, Change::Without(_)));
        let words = |changes: Vec<&Change>| changes.iter().map(|change| change.word(&request.kind).into()).collect();
        Some(Alternative { set: words(set), remove: words(remove), result })
    };
    // Of two smaller sizes, the larger is closer to the request.
    let distance = |changes: &&Vec<Change>| match changes[..] {
        [Change::Cores(size) | Change::Memory(size)] => (1, Reverse(size)),
        _ => (changes.len(), Reverse(u64::MAX)),
    };
    let closest_first =
        failed.changes_to_try.iter().filter(|changes| !changes.is_empty()).unique().sorted_by_key(distance);
    closest_first.take(MOST_TRIED).filter_map(try_out).take(MOST_SHOWN).collect()
}

/// `None` if the changes do not help.
fn result_of(
    changes: &[Change],
    request: &Request,
    estate: &Estate,
    context: &Context,
    failed: &AnswerBuilder,
) -> Option<AlternativeResult> {
    let mut kind = request.kind.clone();
    changes.iter().for_each(|change| change.apply(&mut kind));
    let mut unplaced = 0;
    if let Some(requirements) = kind.requirements_mut() {
        unplaced = requirements.count().saturating_sub(MOST_PLACED);
        requirements.count = Some(requirements.count().min(MOST_PLACED) as u32);
    }
    let trial = attempt(&kind.into(), estate, context, AnswerBuilder::trial());
    match (trial.verdict(), trial.answer.picks.as_slice()) {
        (Verdict::Fits, [Pick { name: Some(name), .. }]) => {
            Some(AlternativeResult::GetsMachine { machine: name.clone() })
        }
        (Verdict::Fits, [pick]) => Some(AlternativeResult::FitsOn { hosts: pick.hosts.clone() }),
        (Verdict::Fits, _) if trial.answer.more >= unplaced => Some(AlternativeResult::Fits),
        (Verdict::Misplaced, [_]) if failed.suitable_hosts.is_empty() && !trial.suitable_hosts.is_empty() => {
            Some(AlternativeResult::FitsIfHostIsNamed { hosts: trial.suitable_hosts })
        }
        _ => None,
    }
}
