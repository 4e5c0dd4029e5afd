//! The state of an open query: its text, and the answer on screen.

use std::ops::Range;

use super::files::FileVersion;
use super::input::Input;
use super::query_result::{QueryResult, SlowQuery, TYPED_PLAN};
use super::question::{Question, is_path};
use super::scroll::Scroll;
use super::ticket::Ticket;
use crate::estate::{Estate, Text};
use crate::live::PlanError;
use crate::placement::Failure;
use crate::request::{self, ParseError};
use crate::rollout::{self, Cause};

pub struct QueryPanel {
    pub input: Input,
    pub question: Result<Question, ParseError>,
    /// The last answer. It stays on screen, dimmed, while the text has an error or the next answer is worked out.
    pub result: Option<QueryResult>,
    /// `None` unless the last question was answered in the background.
    pub answered: Option<Answered>,
    /// How often a file of the plan has changed.
    pub file_changes: u64,
    /// The completions that the last Tab found.
    pub completions: Vec<Text>,
    /// The fault of the machine whose request this is.
    pub fault: Option<Failure>,
    pub scroll: Scroll,
    /// The position of the history entry that is shown.
    pub recalled: Option<usize>,
}

pub struct Answered {
    pub ticket: Ticket<SlowQuery>,
    pub error: Option<PlanError>,
    pub files: Vec<FileVersion>,
}

impl QueryPanel {
    pub fn new(input: Input) -> QueryPanel {
        QueryPanel {
            input,
            question: Ok(Question::Blank),
            result: None,
            answered: None,
            file_changes: 0,
            completions: Vec::new(),
            fault: None,
            scroll: Scroll::default(),
            recalled: None,
        }
    }

    /// `None` if the question is answered at once.
    pub fn slow_query(&self, source: usize) -> Option<SlowQuery> {
        match self.question.as_ref().ok()? {
            Question::Request(request) if !request.without.is_empty() => {
                Some(SlowQuery::Request { request: request.clone(), source })
            }
            Question::Plan(input, outages) => Some(SlowQuery::Plan {
                input: input.clone(),
                outages: outages.clone(),
                file_changes: self.file_changes,
            }),
            Question::Request(_) | Question::Blank => None,
        }
    }

    pub fn plan_error(&self) -> Option<&PlanError> {
        self.answered.as_ref()?.error.as_ref()
    }

    pub fn has_error(&self) -> bool {
        self.question.is_err() || self.plan_error().is_some()
    }

    /// The bytes of the text that the error, or the answer `invalid`, is about.
    pub fn wrong_bytes(&self) -> Option<Range<usize>> {
        let text = self.input.text();
        match (&self.question, self.plan_error(), &self.result) {
            (Err(error), ..) => Some(error.span.clone()),
            (_, Some(PlanError::Content(error)), _) if error.file == TYPED_PLAN => bytes_of(error, text),
            (_, None, Some(QueryResult::Request(result))) => {
                let word = result.answer.invalid_word()?;
                text.rfind(word).map(|start| start..start + word.len())
            }
            _ => None,
        }
    }

    pub fn recall(&mut self, history: &[String], older: bool) {
        let recalled = match (self.recalled, older) {
            (None, false) => return,
            (None, true) => history.iter().rposition(|line| line != self.input.text()),
            (Some(at), true) => Some(at.saturating_sub(1)),
            (Some(at), false) => Some(at + 1).filter(|next| *next < history.len()),
        };
        if recalled.or(self.recalled).is_some() {
            self.recalled = recalled;
            self.input.replace(0..self.input.text().len(), recalled.map_or("", |at| &history[at]));
        }
    }

    /// The part of a word that is before the cursor.
    pub fn typed_word(&self) -> &str {
        self.input.text()[..self.input.cursor()].rsplit([' ', '\n']).next().unwrap_or_default()
    }

    /// Completes a key or a name. Returns false if the word may be the start of a file's name instead.
    pub fn complete_name(&mut self, estate: Option<&Estate>) -> bool {
        let (text, cursor, word) = (self.input.text(), self.input.cursor(), self.typed_word());
        let ends = ["\n", "; ", "&&"];
        let start = ends.iter().filter_map(|end| Some(text[..cursor].rfind(end)? + end.len())).max().unwrap_or(0);
        let line = text[start..].lines().next().unwrap_or_default();
        let found = estate.filter(|_| !is_path(word)).and_then(|it| request::completions(line, cursor - start, it));
        let Some((typed, completions)) = found else { return word.is_empty() || word.contains('=') };
        self.complete(start + typed.start..start + typed.end, completions);
        true
    }

    /// Fills in the start that all completions share, and lists them if there are several.
    pub fn complete(&mut self, typed: Range<usize>, completions: Vec<Text>) {
        let Some(first) = completions.first() else { return };
        let shared = |(at, c): &(usize, char)| {
            completions.iter().all(|completion| completion.get(*at..).is_some_and(|rest| rest.starts_with(*c)))
        };
        let common: String = first.char_indices().take_while(shared).map(|(_, c)| c).collect();
        if common.len() >= typed.len() {
            self.input.replace(typed, &common);
        }
        if completions.len() > 1 {
            self.completions = completions;
        }
    }
}

fn bytes_of(error: &rollout::Error, text: &str) -> Option<Range<usize>> {
    let (line, column) = error.position?;
    let line_start: usize = text.split_inclusive('\n').take(line.checked_sub(1)? as usize).map(str::len).sum();
    let (offset, first) = text[line_start..].char_indices().nth(column.checked_sub(1)? as usize)?;
    let length = if let Cause::Query(wrong) = &error.cause { wrong.span.len() } else { first.len_utf8() };
    Some(line_start + offset..line_start + offset + length)
}
