//! The placement query, answered as it is typed.

use std::sync::Arc;

use crossterm::event::{KeyCode, KeyEvent};
use itertools::Itertools;

use super::app::{App, Mode};
use super::input::Input;
use super::keys::{control, starts_line};
use super::message::SideEffect;
use super::query_panel::QueryPanel;
use super::query_result::QueryResult;
use super::question::Question;
use super::scroll::Scroll;
use super::view::View;
use crate::estate::Text;

const HISTORY_LIMIT: usize = 200;
const PAGE_LINES: isize = 5;

impl App {
    pub fn open_query(&mut self, line: &str) {
        (self.view, self.in_cell) = (View::Grid, false);
        self.mode = Mode::Query(Box::new(QueryPanel::new(Input::of_lines(line))));
        self.cursor_to_top();
        self.rebuild_rows();
        self.ask();
    }

    /// Answers the current text. If it is one request for the other kind of cloud, this switches to such a source.
    pub fn ask(&mut self) {
        let Mode::Query(query) = &mut self.mode else { return };
        query.scroll = Scroll::default();
        query.question = Question::parse(query.input.text());
        let sources = &self.data.overview.sources;
        if let Ok(Question::Request(request)) = &query.question
            && let Some(source) =
                (self.source..sources.len()).chain(0..self.source).find(|source| request.suits(sources[*source].kind))
            && source != self.source
        {
            self.switch_source(source);
        }
        self.answer_again();
    }

    /// It leaves a slow query to `start_slow_query`.
    pub fn answer_again(&mut self) {
        let analysis = self.analysis(self.source).cloned();
        let Mode::Query(query) = &mut self.mode else { return };
        if query.slow_query(self.source).is_some() {
            return;
        }
        query.answered = None;
        let is_of_this_data = |result: &QueryResult| match (result, &analysis) {
            (QueryResult::Request(result), Some(analysis)) => Arc::ptr_eq(analysis, &result.analysis),
            (QueryResult::Request(_), None) => false,
            (QueryResult::Plan(_), _) => true,
        };
        query.result = match (&query.question, &analysis) {
            (Ok(Question::Request(request)), Some(analysis)) => {
                Some(QueryResult::of_request(request, query.fault.as_ref(), analysis))
            }
            (Ok(_), _) => None,
            (Err(_), _) => query.result.take().filter(is_of_this_data),
        };
    }

    fn remember(&mut self, line: String) -> Vec<SideEffect> {
        if self.history.last() == Some(&line) {
            return Vec::new();
        }
        self.history.retain(|earlier| *earlier != line);
        self.history.push(line);
        self.history.drain(..self.history.len().saturating_sub(HISTORY_LIMIT));
        vec![SideEffect::SaveHistory]
    }

    /// The commands of the answer on screen. An answer to an earlier text has none.
    pub fn query_commands(&self) -> Option<String> {
        match self.query()?.result.as_ref().filter(|_| !self.shows_old_answer())? {
            QueryResult::Request(result) => Some(result.answer.commands.iter().join("\n")).filter(|it| !it.is_empty()),
            QueryResult::Plan(_) => None,
        }
    }

    pub fn press_in_query(&mut self, key: KeyEvent, closes: bool) -> Vec<SideEffect> {
        let analysis = self.analysis(self.source).cloned();
        let Mode::Query(query) = &mut self.mode else { return Vec::new() };
        let before = query.input.text().to_owned();
        query.completions.clear();
        match (key.code, control(key)) {
            _ if starts_line(key) => query.input.paste("\n"),
            _ if closes || key.code == KeyCode::Enter => {
                // A long plan with one mistake is worth keeping.
                let is_query = matches!(query.question, Ok(Question::Request(_) | Question::Plan(..)));
                query.recalled = None;
                if closes {
                    self.mode = Mode::Browse;
                }
                return if is_query { self.remember(before) } else { Vec::new() };
            }
            (_, Some('y')) => return self.query_commands().map(|commands| self.copy(commands)).unwrap_or_default(),
            (KeyCode::BackTab, _) => {
                self.switch_source((self.source + 1) % self.data.overview.sources.len().max(1));
                self.answer_again();
                return Vec::new();
            }
            (KeyCode::PageUp, _) => query.scroll.by(-PAGE_LINES),
            (KeyCode::PageDown, _) => query.scroll.by(PAGE_LINES),
            (KeyCode::Up, _) if before[..query.input.cursor()].contains('\n') => query.input.press(key),
            (KeyCode::Down, _) if before[query.input.cursor()..].contains('\n') => query.input.press(key),
            (KeyCode::Up | KeyCode::Down, _) => {
                // Up is also the way to the first line, so one press too many must not lose the lines.
                if key.code == KeyCode::Up && query.recalled.is_none() && before.contains('\n') {
                    query.recall(&self.history, true);
                    return self.keep_unfinished(before);
                }
                query.recall(&self.history, key.code == KeyCode::Up);
            }
            (KeyCode::Tab, _) => {
                if !query.complete_name(analysis.as_ref().map(|analysis| analysis.estate.as_ref())) {
                    return vec![SideEffect::ListFiles(query.typed_word().into())];
                }
            }
            _ => query.input.press(key),
        }
        if query.input.text() != before {
            query.fault = None;
            self.ask();
        }
        Vec::new()
    }

    /// Makes the text the newest entry of the history, so that Down brings it back.
    fn keep_unfinished(&mut self, text: String) -> Vec<SideEffect> {
        let effects = self.remember(text);
        if let Mode::Query(query) = &mut self.mode {
            query.recalled = self.history.iter().rposition(|entry| entry == query.input.text());
        }
        self.ask();
        effects
    }

    /// The names come too late if the user has gone on typing.
    pub fn complete_file(&mut self, typed: &str, names: Vec<Text>) {
        if let Mode::Query(query) = &mut self.mode
            && query.typed_word() == typed
        {
            let cursor = query.input.cursor();
            query.complete(cursor - typed.len()..cursor, names);
            self.ask();
        }
    }
}
