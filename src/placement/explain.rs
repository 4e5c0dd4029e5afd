//! A prediction with the advice that takes further predictions to work out.

use super::answer::Answer;
use super::builder::AnswerBuilder;
use super::note::Note;
use super::outcome::Verdict;
use super::predict::{attempt, with_best_flavor};
use super::query::Context;
use super::{alternatives, planner};
use crate::estate::Estate;
use crate::request::{Request, Requirements, Spread};

/// Predicts what the cloud would do with a request. Nothing is sent.
pub fn answer(request: &Request, estate: &Estate, context: &Context) -> Answer {
    let estate = &*match planner::without(&request.without, estate, context) {
        Ok(estate) => estate,
        Err(reason) => {
            let mut builder = AnswerBuilder::default();
            builder.conclude(reason);
            return builder.finish(request, estate);
        }
    };
    let mut builder = with_best_flavor(request, estate, context);
    if matches!(builder.verdict(), Verdict::Misplaced | Verdict::NoFit) {
        warn_if_spread_is_the_cause(request, estate, context, &mut builder);
        builder.answer.alternatives = alternatives::find(request, estate, context, &builder);
    }
    builder.finish(request, estate)
}

fn warn_if_spread_is_the_cause(request: &Request, estate: &Estate, context: &Context, builder: &mut AnswerBuilder) {
    let Some(requirements) = request.requirements().filter(|_| builder.assumes_spread) else { return };
    let unspread = Requirements { spread: Some(Spread::None), ..requirements.clone() };
    let without_spread = attempt(&unspread.into(), estate, context, AnswerBuilder::trial()).verdict();
    if without_spread < builder.verdict() {
        builder.note(Note::SpreadAssumed { without_spread });
    }
}
