//! `placewatch place`.

use anyhow::{Result, anyhow, bail};
use futures_util::future::join_all;
use itertools::Itertools;
use serde_json::json;
use unicode_width::UnicodeWidthStr;

use super::Status;
use super::arguments::Query;
use super::output::Stream;
use super::setup::Setup;
use super::write::find;
use crate::cloud::Need;
use crate::estate::words::shell;
use crate::estate::{Text, printable};
use crate::placement::{self, Answer, Verdict};
use crate::request::{MAX_QUERY_BYTES, Request, one_line};
use crate::ui::PLAIN;

const MOST_ROWS: usize = 15;

pub enum Question {
    Request(Box<Request>),
    Like(Text),
}

impl Query {
    pub fn parse(self) -> Result<Question> {
        let line = match (self.like, self.command.as_slice()) {
            (Some(machine), _) => return Ok(Question::Like(machine.into())),
            (_, []) => self.words.join(" "),
            (_, [quoted]) => quoted.clone(),
            (_, words) => shell(words),
        };
        let line = one_line(&line);
        Request::parse(&line).map(|request| Question::Request(request.into())).map_err(|error| {
            let marked = line.get(..error.span.start).zip(line.get(error.span.clone()));
            // A pasted command may hold a password, and then it is not repeated.
            match marked.filter(|_| line.len() <= MAX_QUERY_BYTES && !crate::estate::names_a_secret(&line)) {
                Some((before, word)) => anyhow!(
                    "{error}\n  {}\n  {}{}",
                    printable(&line),
                    " ".repeat(before.width()),
                    "^".repeat(word.width())
                ),
                None => anyhow!(error),
            }
        })
    }
}

pub async fn run(question: Question, setup: Setup) -> Result<Status> {
    let live = &setup.live;
    let mut origin = None;
    let (request, sources) = match question {
        Question::Request(request) => {
            let sources = live.world().sources.iter().positions(|source| request.suits(source.kind)).collect_vec();
            (*request, sources)
        }
        Question::Like(word) => {
            live.read(&Need::Machines(vec![word.clone()])).await;
            let world = live.world();
            let (source, picture, machine) = find(&world, &word)?;
            let wish = placement::like(machine, &picture.estate, &picture.claims);
            origin = Some(
                json!({"id": machine.id, "name": machine.name, "query": wish.to_string(), "fault": machine.fault, "failure": placement::failure(machine)}),
            );
            (wish.into(), vec![source])
        }
    };
    if sources.is_empty() {
        let other = if request.suits(crate::estate::CloudKind::Maas) { "MAAS" } else { "OpenStack" };
        bail!("that request is for {other}, and no such source is set up");
    }
    let need = Need::Answer(request.clone().into());
    join_all(sources.iter().map(|source| live.read_source(*source, &need))).await;

    let mut world = live.world();
    world.sources = sources.iter().map(|source| world.sources[*source].clone()).collect();
    let answer = |source: &crate::live::SourceState| match (source.trouble(), &source.picture) {
        (None, Some(picture)) => picture.answer(&request),
        (Some(trouble), _) if setup.output.json => Answer::unknown(&source.name, &trouble.reason),
        // The reason follows, on standard error.
        _ => Answer::unknown(&source.name, "it could not be read"),
    };
    let answers = world.sources.iter().map(answer).collect_vec();
    let estates = world.sources.iter().map(|source| source.picture.as_ref().map(|picture| &picture.estate));
    if setup.output.json {
        let with_rows = answers.iter().zip(estates).map(|(answer, estate)| {
            let mut entry = json!(answer);
            entry["reasons"] = json!(estate.iter().flat_map(|estate| answer.rows(estate)).collect_vec());
            entry
        });
        let mut document = json!({"answers": with_rows.collect_vec()});
        origin.into_iter().for_each(|origin| document["like"] = origin);
        setup.output.document(&document)?;
    } else {
        setup.output.page(Stream::Out, |page| {
            let text = |key: &str| origin.as_ref().and_then(|origin| origin[key].as_str());
            text("name")
                .zip(text("query"))
                .into_iter()
                .for_each(|(name, query)| page.say(PLAIN, &format!("{name} asked for: {query}")));
            text("failure").into_iter().for_each(|failure| page.bullet((page.theme.failed, "!"), failure));
            let width = answers.iter().map(|answer| answer.source.width()).max().unwrap_or(0);
            for answer in answers.iter().filter(|_| answers.len() > 1) {
                let (ink, symbol) = page.theme.verdict(answer.verdict);
                let name = format!("{}{}  ", answer.source, " ".repeat(width - answer.source.width()));
                page.line([page.theme.title.of(name), ink.of(format!("{symbol} {}", answer.verdict.label()))]);
            }
            for (answer, estate) in answers.iter().zip(estates) {
                page.gap();
                page.line([page.theme.title.of(&answer.source)]);
                // What could not be read is told on standard error.
                let mut shown = answer.clone();
                shown
                    .notes
                    .retain(|note| estate.is_none_or(|estate| estate.gaps.iter().all(|gap| gap.text != note.text)));
                page.answer(&shown, estate.into_iter().flat_map(|estate| answer.rows(estate)), MOST_ROWS);
            }
        })?;
    }
    setup.output.warn_about(&world);
    Ok(match placement::overall(&answers) {
        Verdict::Fits => Status::Clean,
        Verdict::Misplaced | Verdict::NoFit | Verdict::Invalid => Status::Wrong,
        Verdict::Unknown => Status::Error,
    })
}
