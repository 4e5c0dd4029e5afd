//! What `place` and `capacity` are asked, read from their arguments.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use itertools::Itertools;
use unicode_width::UnicodeWidthStr;

use super::arguments::PlaceArguments;
use crate::estate::words::shell;
use crate::estate::{Text, names_a_secret, printable};
use crate::live::PlanInput;
use crate::request::{MAX_QUERY_BYTES, Outage, ParseError, Problem, Request, RequestKind, one_line};

/// When one of these is a word of its own after `--`, it ends a command.
const SEPARATORS: [&str; 2] = ["&&", ";"];

pub enum Question {
    Request(Box<Request>),
    Like(Text, Vec<Outage>),
    Plan(PlanInput, Vec<Outage>),
}

impl PlaceArguments {
    pub fn parse(self) -> Result<Question> {
        let has_other_form = self.like.is_some() || !self.plan.is_empty() || !self.command.is_empty();
        let outages = if has_other_form { outages(&self.words)? } else { Vec::new() };
        if let Some(machine) = self.like {
            return Ok(Question::Like(machine.into(), outages));
        }
        if !self.plan.is_empty() {
            let path = |path: PathBuf| if path == Path::new("-") { "/dev/stdin".into() } else { path };
            return Ok(Question::Plan(PlanInput::Files(self.plan.into_iter().map(path).collect()), outages));
        }
        let line = one_line(&match self.command.as_slice() {
            [] => self.words.join(" "),
            [quoted] => quoted.clone(),
            words => words.split(|word| SEPARATORS.contains(&word.as_str())).map(shell).join(" && "),
        });
        match Request::parse(&line) {
            Ok(Request { kind: RequestKind::Bundle { .. }, without, .. }) => {
                Ok(Question::Plan(PlanInput::Commands(line), [outages, without].concat()))
            }
            Err(ParseError { problem: Problem::SeveralRequests, .. }) => {
                Ok(Question::Plan(PlanInput::Commands(line), outages))
            }
            Ok(request) => {
                Ok(Question::Request(Request { without: [outages, request.without].concat(), ..request }.into()))
            }
            Err(error) => Err(marked(error, &line)),
        }
    }
}

/// The words beside `--plan`, `--like` or a command.
fn outages(words: &[String]) -> Result<Vec<Outage>> {
    let list = |word: &String| match word.strip_prefix("without=") {
        Some(value) => Outage::list(value).map_err(|problem| marked(ParseError { problem, span: 0..word.len() }, word)),
        None => {
            bail!("a query cannot be used with --plan, --like or a command; only without=HOST can stand beside them")
        }
    };
    words.iter().map(list).flatten_ok().collect()
}

/// The error, with the line and a mark under the wrong word.
pub fn marked(error: ParseError, line: &str) -> anyhow::Error {
    let marked = line.get(..error.span.start).zip(line.get(error.span.clone()));
    // A pasted command may hold a password, and then it is not repeated.
    match marked.filter(|_| line.len() <= MAX_QUERY_BYTES && !names_a_secret(line)) {
        Some((before, word)) => {
            anyhow!("{error}\n  {}\n  {}{}", printable(line), " ".repeat(before.width()), "^".repeat(word.width()))
        }
        None => anyhow!(error),
    }
}
