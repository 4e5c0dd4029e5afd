//! The placement query, answered as it is typed.

use std::sync::Arc;

use crossterm::event::{KeyCode, KeyEvent};
use itertools::Itertools;

use super::app::{App, Mode};
use super::input::Input;
use super::keys::control;
use super::message::SideEffect;
use super::scroll::Scroll;
use super::view::View;
use crate::estate::Text;
use crate::live::Analysis;
use crate::placement::{Answer, Failure};
use crate::request::{self, ParseError, Request};

const HISTORY_LIMIT: usize = 200;
const PAGE_LINES: isize = 5;

pub struct QueryPanel {
    pub input: Input,
    pub error: Option<ParseError>,
    /// The answer to the last line that could be parsed. It stays on screen, dimmed, while the line has an error.
    pub result: Option<QueryResult>,
    /// The completions that the last Tab found.
    pub completions: Vec<Text>,
    /// The fault of the machine whose request this is.
    pub fault: Option<Failure>,
    pub scroll: Scroll,
    /// The position of the history entry that is shown.
    recalled: Option<usize>,
}

pub struct QueryResult {
    pub analysis: Arc<Analysis>,
    pub answer: Answer,
    /// For each cell of the analysis's grid.
    pub room: Vec<usize>,
}

impl App {
    pub fn open_query(&mut self, line: &str) {
        (self.view, self.in_cell) = (View::Grid, false);
        let input = Input::new(line)
            .with_placeholder("zone=… cores=4 mem=16G, or paste a maas, juju or openstack command", &self.theme);
        let query = QueryPanel {
            input,
            error: None,
            result: None,
            completions: Vec::new(),
            fault: None,
            scroll: Scroll::default(),
            recalled: None,
        };
        self.mode = Mode::Query(Box::new(query));
        self.cursor_to_top();
        self.rebuild_rows();
        self.ask();
    }

    /// Answers the current line. If the line is for the other kind of cloud, this switches to such a source.
    pub fn ask(&mut self) {
        let Mode::Query(query) = &mut self.mode else { return };
        query.scroll = Scroll::default();
        let sources = &self.data.overview.sources;
        let request = Request::parse(query.input.text()).ok();
        let suits = |source: usize| request.as_ref().is_none_or(|request| request.suits(sources[source].kind));
        let suited = (self.source..sources.len()).chain(0..self.source).find(|source| suits(*source));
        if let Some(source) = suited
            && source != self.source
        {
            self.switch_source(source);
        }
        self.answer_again();
    }

    pub fn answer_again(&mut self) {
        let analysis = self.analysis(self.source).cloned();
        let Mode::Query(query) = &mut self.mode else { return };
        let parsed = Request::parse(query.input.text());
        query.error = parsed.as_ref().err().cloned();
        query
            .result
            .take_if(|result| analysis.as_ref().is_none_or(|analysis| !Arc::ptr_eq(analysis, &result.analysis)));
        if let (Ok(request), Some(analysis)) = (parsed, analysis) {
            let mut answer = analysis.answer(&request);
            query.fault.iter().for_each(|fault| answer.compare_with(fault));
            let room = answer.room(&analysis.estate, &analysis.grid);
            query.result =
                Some(QueryResult { analysis, answer, room }).filter(|_| !query.input.text().trim().is_empty());
        }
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

    pub fn press_in_query(&mut self, key: KeyEvent, closes: bool) -> Vec<SideEffect> {
        let analysis = self.analysis(self.source).cloned();
        let Mode::Query(query) = &mut self.mode else { return Vec::new() };
        let before = query.input.text().to_owned();
        query.completions.clear();
        match (key.code, control(key)) {
            _ if closes || key.code == KeyCode::Enter => {
                let is_query = query.error.is_none() && !before.trim().is_empty();
                query.recalled = None;
                if closes {
                    self.mode = Mode::Browse;
                }
                return if is_query { self.remember(before) } else { Vec::new() };
            }
            (_, Some('y')) => {
                let commands = query.result.iter().flat_map(|result| &result.answer.commands).join("\n");
                return if commands.is_empty() { Vec::new() } else { self.copy(commands) };
            }
            (KeyCode::BackTab, _) => {
                self.switch_source((self.source + 1) % self.data.overview.sources.len().max(1));
                self.answer_again();
                return Vec::new();
            }
            (KeyCode::PageUp, _) => query.scroll.by(-PAGE_LINES),
            (KeyCode::PageDown, _) => query.scroll.by(PAGE_LINES),
            (KeyCode::Up | KeyCode::Down, _) => query.recall(&self.history, key.code == KeyCode::Up),
            (KeyCode::Tab, _) => {
                if let Some(analysis) = &analysis {
                    query.complete(analysis);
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
}

impl QueryPanel {
    fn recall(&mut self, history: &[String], older: bool) {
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

    /// Fills in the start that all completions share, and lists them if there are several.
    fn complete(&mut self, analysis: &Analysis) {
        let Some((typed, completions)) = request::completions(self.input.text(), self.input.cursor(), &analysis.estate)
        else {
            return;
        };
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
