//! Tells whether a result that was worked out in the background still answers what is on screen.

use std::sync::{Arc, Weak};

use crate::live::{Analysis, SourceState};

/// A question, and the version of the data that it is put to.
#[derive(Clone, PartialEq)]
pub struct Ticket<Question> {
    pub question: Question,
    versions: Vec<DataVersion>,
}

/// It does not keep an old estate in memory.
#[derive(Clone)]
struct DataVersion {
    analysis: Weak<Analysis>,
    has_failed: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ResultState {
    Current,
    /// It answers this question for the data of an earlier poll.
    Updating,
    /// It answers another question, or there is no result yet.
    Outdated,
}

impl PartialEq for DataVersion {
    fn eq(&self, other: &DataVersion) -> bool {
        self.analysis.ptr_eq(&other.analysis) && self.has_failed == other.has_failed
    }
}

impl<Question: PartialEq> Ticket<Question> {
    pub fn new(question: Question, sources: &[SourceState]) -> Ticket<Question> {
        let version = |source: &SourceState| DataVersion {
            analysis: source.analysis.as_ref().map(Arc::downgrade).unwrap_or_default(),
            has_failed: source.failure().is_some(),
        };
        Ticket { question, versions: sources.iter().map(version).collect() }
    }

    /// How a result for the ticket `answered` stands to this one.
    pub fn state_of(&self, answered: Option<&Ticket<Question>>) -> ResultState {
        match answered.filter(|answered| answered.question == self.question) {
            Some(answered) if answered.versions == self.versions => ResultState::Current,
            Some(_) => ResultState::Updating,
            None => ResultState::Outdated,
        }
    }
}
