//! `placewatch capacity`.

use anyhow::{Result, anyhow, bail};
use futures_util::future::join_all;
use itertools::Itertools;
use serde_json::json;

use super::output::Stream;
use super::question::marked;
use super::setup::Setup;
use super::status::Status;
use crate::cloud::Need;
use crate::estate::Text;
use crate::live::SourceState;
use crate::placement::planner::Capacity;
use crate::placement::{Outcome, Unknown, Verdict};
use crate::request::{CapacityQuery, CapacityQueryError, Request, one_line};
use crate::text::page::Page;
use crate::text::{PLAIN, capacity_json};

const MOST_LISTED: usize = 10;

pub fn parse(words: &[String]) -> Result<CapacityQuery> {
    let line = one_line(&words.join(" "));
    CapacityQuery::parse(&line).map_err(|error| match error {
        CapacityQueryError::Syntax(error) => marked(error, &line),
        CapacityQueryError::Command | CapacityQueryError::AboutMachines => anyhow!("{error}"),
    })
}

pub async fn run(query: CapacityQuery, setup: Setup) -> Result<Status> {
    let (live, output, request) = (&setup.live, &setup.output, Request::from(query.asked.clone()));
    let sources = live.overview().sources.iter().positions(|source| request.suits(source.kind)).collect_vec();
    if sources.is_empty() {
        bail!("that query is for another kind of cloud than the sources that are set up");
    }
    live.want_quotas([&query.asked]);
    join_all(sources.iter().map(|source| live.read_source(*source, &Need::Room))).await;

    let mut overview = live.overview();
    overview.sources = sources.iter().map(|source| overview.sources[*source].clone()).collect();
    let mut answers = overview.sources.iter().map(|source| (&source.name, ask(source, &query))).collect_vec();
    // Each source knows other names, so a name is wrong only if no source knows it.
    let is_invalid = |(_, answer): &(_, Result<Capacity, Outcome>)| matches!(answer, Err(Outcome::Invalid(_)));
    if !answers.iter().all(is_invalid) {
        answers.retain(|answer| !is_invalid(answer));
    }
    if output.json {
        let sources = answers.iter().map(|(source, answer)| capacity_json(source, answer));
        output.document(&json!({"sources": sources.collect_vec()}))?;
    } else {
        output.page(Stream::Out, |page| answers.iter().for_each(|(source, answer)| report(page, source, answer)))?;
    }
    output.warn_about(&overview);
    let status = |(_, answer): &(_, Result<Capacity, Outcome>)| match answer {
        Ok(capacity) if capacity.losses.is_ok() => Status::Clean,
        Ok(_) => Verdict::Unknown.into(),
        Err(reason) => reason.verdict().into(),
    };
    Ok(answers.iter().map(status).max().unwrap_or(Status::Error))
}

fn ask(source: &SourceState, query: &CapacityQuery) -> Result<Capacity, Outcome> {
    match (source.failure(), &source.analysis) {
        (None, Some(analysis)) => analysis.capacity(&query.asked, &query.outages),
        (failure, _) => Err(Unknown::SourceUnread { error: failure.map(|it| it.reason.to_string().into()) }.into()),
    }
}

fn report(page: &mut Page, source: &Text, answer: &Result<Capacity, Outcome>) {
    page.gap();
    page.line([page.theme.title.of(source)]);
    match answer {
        Ok(capacity) => page.capacity(capacity, MOST_LISTED),
        Err(reason) => {
            let (style, symbol) = page.theme.verdict(reason.verdict());
            page.hang([style.of(format!("{symbol} {}  ", reason.verdict().label()))], PLAIN, &reason.to_string());
        }
    }
}
