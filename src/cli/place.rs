//! `placewatch place`.

use anyhow::{Result, bail};
use futures_util::future::join_all;
use itertools::Itertools;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::machine_lookup::find;
use super::output::Stream;
use super::place_plan;
use super::question::Question;
use super::setup::Setup;
use super::status::Status;
use crate::cloud::Need;
use crate::estate::{CloudKind, Estate, Text};
use crate::live::SourceState;
use crate::placement::{self, Answer, Failure, HostRow, Note};
use crate::request::Request;
use crate::text::page::{Page, fit, widest};
use crate::text::{PLAIN, answer_json};

const MOST_ROWS: usize = 15;

/// The machine whose request `--like` repeats.
#[derive(Serialize)]
struct LikeMachine {
    id: Text,
    name: Text,
    query: String,
    fault: Option<Text>,
    #[serde(serialize_with = "as_sentence")]
    failure: Option<Failure>,
}

fn as_sentence<S: Serializer>(failure: &Option<Failure>, serializer: S) -> Result<S::Ok, S::Error> {
    failure.as_ref().map(Failure::to_string).serialize(serializer)
}

/// An answer, and the estate that its rows are about.
struct SourceAnswer<'a> {
    answer: Answer,
    estate: Option<&'a Estate>,
}

pub async fn run(question: Question, setup: Setup) -> Result<Status> {
    let (live, output) = (&setup.live, &setup.output);
    let (request, sources, original) = match question {
        Question::Request(request) => {
            let sources = live.overview().sources.iter().positions(|source| request.suits(source.kind)).collect_vec();
            (*request, sources, None)
        }
        Question::Plan(input, outages) => return place_plan::run(input, &outages, setup).await,
        Question::Like(word, without) => {
            live.read(&Need::Machines(vec![word.clone()])).await;
            let overview = live.overview();
            let (source, analysis, machine) = find(&overview, &[word])?[0];
            let requirements = placement::like(machine, &analysis.estate, &analysis.claims);
            let original = LikeMachine {
                id: machine.id.clone(),
                name: machine.name.clone(),
                query: requirements.to_string(),
                fault: machine.fault.clone(),
                failure: placement::failure(machine),
            };
            (Request { without, ..requirements.into() }, vec![source], Some(original))
        }
    };
    if sources.is_empty() {
        let clouds = [CloudKind::Maas, CloudKind::OpenStack].into_iter().filter(|kind| request.suits(*kind));
        bail!("that request is for {}, and no such source is set up", clouds.map(CloudKind::name).join(" or "));
    }
    let need = Need::Answer(request.clone().into());
    join_all(sources.iter().map(|source| live.read_source(*source, &need))).await;

    let mut overview = live.overview();
    overview.sources = sources.iter().map(|source| overview.sources[*source].clone()).collect();
    let mut answers = overview.sources.iter().map(|source| ask(source, &request, output.json)).collect_vec();
    if let Some(failure) = original.as_ref().and_then(|original| original.failure.as_ref()) {
        answers.iter_mut().for_each(|answered| answered.answer.compare_with(failure));
    }
    match output.json {
        true => output.document(&document(&answers, original))?,
        false => output.page(Stream::Out, |page| report(page, &answers, original))?,
    }
    output.warn_about(&overview);
    Ok(placement::overall(&answers.into_iter().map(|answered| answered.answer).collect_vec()).into())
}

fn ask<'a>(source: &'a SourceState, request: &Request, for_json: bool) -> SourceAnswer<'a> {
    let answer = match (source.failure(), &source.analysis) {
        (None, Some(analysis)) => analysis.answer(request),
        (Some(failure), _) if for_json => Answer::unread(&source.name, Some(failure.reason.to_string().into())),
        // The reason follows, on standard error.
        _ => Answer::unread(&source.name, None),
    };
    SourceAnswer { answer, estate: source.analysis.as_ref().map(|analysis| analysis.estate.as_ref()) }
}

impl SourceAnswer<'_> {
    fn rows(&self) -> impl Iterator<Item = HostRow> {
        self.estate.into_iter().flat_map(|estate| self.answer.rows(estate))
    }
}

fn document(answers: &[SourceAnswer], original: Option<LikeMachine>) -> Value {
    let entry = |answered: &SourceAnswer| answer_json(&answered.answer, answered.rows());
    let mut document = json!({"answers": answers.iter().map(entry).collect_vec()});
    if let Some(original) = original {
        document["like"] = json!(original);
    }
    document
}

fn report(page: &mut Page, answers: &[SourceAnswer], original: Option<LikeMachine>) {
    let theme = page.theme;
    if let Some(LikeMachine { name, query, failure, .. }) = original {
        page.say(PLAIN, &format!("{name} asked for: {query}"));
        if let Some(failure) = failure {
            page.bullet((theme.failed, "!"), &failure.to_string());
        }
    }
    let width = widest(answers.iter().map(|answered| &answered.answer.source));
    for SourceAnswer { answer, .. } in answers.iter().filter(|_| answers.len() > 1) {
        let (ink, symbol) = theme.verdict(answer.verdict);
        page.line([
            theme.title.of(fit(&answer.source, width)),
            ink.of(format!("  {symbol} {}", answer.verdict.label())),
        ]);
    }
    for answered in answers {
        page.gap();
        page.line([theme.title.of(&answered.answer.source)]);
        // What could not be read is reported on standard error.
        let mut shown = answered.answer.clone();
        shown.notes.retain(|note| !matches!(note, Note::PartUnread { .. }));
        page.answer(&shown, answered.rows(), MOST_ROWS);
    }
}
