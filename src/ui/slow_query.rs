//! Queries that are answered in the background. One runs at a time, and the next is whatever the box asks by then.

use super::app::{App, Mode};
use super::files::FileVersion;
use super::message::SideEffect;
use super::query_panel::Answered;
use super::query_result::{PlannedCells, QueryResult, SlowAnswer, SlowQuery};
use super::ticket::{ResultState, Ticket};
use crate::placement::Verdict;
use crate::placement::planner::SourcePlan;

impl App {
    fn query_ticket(&self) -> Option<Ticket<SlowQuery>> {
        Some(Ticket::new(self.query()?.slow_query(self.source)?, &self.data.overview.sources))
    }

    pub fn query_state(&self) -> ResultState {
        let answered = self.query().and_then(|query| query.answered.as_ref()).map(|answered| &answered.ticket);
        self.query_ticket().map_or(ResultState::Current, |ticket| ticket.state_of(answered))
    }

    /// Whether the answer on screen is for an earlier text of the query.
    pub fn shows_old_answer(&self) -> bool {
        self.query().is_some_and(|query| query.has_error()) || self.query_state() == ResultState::Outdated
    }

    /// The cells of the current source that the plan on screen changes.
    pub fn planned_cells(&self) -> Option<&PlannedCells> {
        let QueryResult::Plan(result) = self.query()?.result.as_ref()? else { return None };
        result.on(&self.data.overview.sources.get(self.source)?.name).map(|(_, cells)| cells)
    }

    pub fn start_slow_query(&mut self) -> Option<SideEffect> {
        if self.running_query.is_some() || self.query_state() == ResultState::Current {
            return None;
        }
        self.running_query = self.query_ticket();
        self.running_query.as_ref().map(|ticket| SideEffect::Answer(ticket.question.clone()))
    }

    pub fn receive_answer(&mut self, SlowAnswer { result, files }: SlowAnswer) {
        let is_new_question = self.query_state() == ResultState::Outdated;
        let Some((ticket, wanted)) = self.running_query.take().zip(self.query_ticket()) else { return };
        let Mode::Query(query) = &mut self.mode else { return };
        if ticket.question != wanted.question {
            return;
        }
        let error = result.map(|result| query.result = result).err();
        let is_new_answer = is_new_question && error.is_none();
        query.answered = Some(Answered { ticket, error, files });
        if is_new_answer && let Some(source) = self.source_for_plan() {
            self.switch_source(source);
        }
    }

    /// Another source to show, if the plan is not for the current one.
    fn source_for_plan(&self) -> Option<usize> {
        let QueryResult::Plan(result) = self.query()?.result.as_ref()? else { return None };
        let current = &self.data.overview.sources.get(self.source)?.name;
        // Each source knows other names, so the plan is probably not for one that calls it invalid.
        let rank = |plan: &&SourcePlan| (plan.verdict == Verdict::Invalid, plan.source != *current);
        let best = result.answer.answers.iter().min_by_key(rank)?;
        self.data.source_named(&best.source).filter(|source| *source != self.source)
    }

    pub fn check_plan_files(&self) -> Option<SideEffect> {
        let files = &self.query()?.answered.as_ref()?.files;
        (!files.is_empty() && self.paused.is_none()).then(|| SideEffect::CheckFiles(files.clone()))
    }

    pub fn plan_files_changed(&mut self, files: &[FileVersion]) {
        if let Mode::Query(query) = &mut self.mode
            && let Some(answered) = query.answered.as_mut().filter(|answered| answered.files == files)
        {
            answered.files.clear();
            query.file_changes += 1;
        }
    }
}
