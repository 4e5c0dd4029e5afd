//! The Capacity view's question and rows. Its figures are worked out only while it is open, one run at a time.

use itertools::Itertools;

use super::app::App;
use super::capacity_report::{CapacityReport, CapacityTicket};
use super::filter::{Field, Filter};
use super::list::Row;
use super::message::SideEffect;
use super::ticket::{ResultState, Ticket};
use super::view::View;
use crate::placement::planner::{Capacity, SizeRoom};
use crate::request::{CapacityQuery, CapacityQueryError, Requirements};

/// In this view's filter, a word such as `project=web` changes the question. The other words choose rows.
fn is_question_word(word: &str) -> bool {
    word.contains('=') && !word.starts_with(['^', '!']) && !word.starts_with("name=")
}

fn filter_words(text: &str, of_question: bool) -> String {
    let words = shlex::split(text).unwrap_or_else(|| text.split_whitespace().map(String::from).collect());
    let quoted = |word: &String| match word.split_once('=') {
        _ if !word.contains(' ') => word.clone(),
        Some((key, value)) => format!("{key}=\"{value}\""),
        None => format!("\"{word}\""),
    };
    words.iter().filter(|word| is_question_word(word) == of_question).map(quoted).join(" ")
}

pub fn capacity_filter(text: &str) -> Filter {
    let mut filter = Filter::new(&filter_words(text, false));
    filter.text = text.trim().into();
    filter
}

impl App {
    pub fn capacity_query(&self) -> Result<CapacityQuery, CapacityQueryError> {
        CapacityQuery::parse(&filter_words(&self.lists[View::Capacity as usize].filter.text, true))
    }

    fn capacity_ticket(&self) -> Option<CapacityTicket> {
        let source = self.data.overview.sources.get(self.source).filter(|source| source.analysis.is_some())?;
        Some(Ticket::new((self.source, self.capacity_query().ok()?), std::slice::from_ref(source)))
    }

    /// The last figures for the current source. `capacity_state` tells whether they still hold.
    pub fn capacity_report(&self) -> Option<&CapacityReport> {
        let (ticket, report) = self.capacity.answered.as_ref()?;
        (ticket.question.0 == self.source).then_some(report)
    }

    pub fn capacity_figures(&self) -> Option<&Capacity> {
        self.capacity_report()?.capacity.as_ref().ok()
    }

    pub fn capacity_state(&self) -> ResultState {
        let answered = self.capacity.answered.as_ref().map(|(ticket, _)| ticket);
        match self.capacity_ticket().map(|ticket| ticket.state_of(answered)) {
            Some(ResultState::Updating) if self.capacity.was_closed => ResultState::Outdated,
            state => state.unwrap_or(ResultState::Outdated),
        }
    }

    pub fn start_capacity(&mut self) -> Option<SideEffect> {
        if self.view != View::Capacity {
            self.capacity.was_closed = true;
            return None;
        }
        if self.capacity_state() == ResultState::Current {
            self.capacity.was_closed = false;
            return None;
        }
        if self.capacity.running.is_some() {
            return None;
        }
        let (ticket, analysis) = (self.capacity_ticket()?, self.analysis(self.source)?.clone());
        let query = ticket.question.1.clone();
        self.capacity.running = Some(ticket);
        Some(SideEffect::CountCapacity(query.into(), analysis))
    }

    pub fn receive_capacity(&mut self, report: CapacityReport) {
        let Some((ticket, wanted)) = self.capacity.running.take().zip(self.capacity_ticket()) else { return };
        if ticket.question == wanted.question {
            (self.capacity.answered, self.capacity.was_closed) = (Some((ticket, report)), false);
            if self.view == View::Capacity {
                self.rebuild_rows();
            }
        }
    }

    pub fn capacity_rows(&self) -> Vec<Row> {
        let (Some(report), Some(capacity)) = (self.capacity_report(), self.capacity_figures()) else {
            return Vec::new();
        };
        let filter = &self.list().filter;
        if self.list().is_alternate {
            return report.failures.iter().positions(|it| filter.matches(&it.search_text)).map(Row::Failure).collect();
        }
        let matches = |room: &SizeRoom| {
            filter
                .matches_fields([(Field::Name, room.size.to_string().as_str()), (Field::Detail, &room.size.figures())])
        };
        capacity.sizes.iter().positions(matches).map(Row::Size).collect()
    }

    /// A query for one machine of the size under the cursor.
    pub fn query_for_size(&self) -> Option<String> {
        let Some(Row::Size(at)) = self.row() else { return None };
        let size = &self.capacity_figures()?.sizes.get(at)?.size;
        let CapacityQuery { asked, outages } = self.capacity_query().ok()?;
        let asked = match &size.flavor {
            Some(flavor) => Requirements { flavor: Some(flavor.clone()), cores: None, mem_mib: None, ..asked },
            None => Requirements { cores: Some(size.cores), mem_mib: Some(size.memory_mib), ..asked },
        };
        Some([asked.to_string()].into_iter().chain(outages.iter().map(ToString::to_string)).join(" "))
    }
}
