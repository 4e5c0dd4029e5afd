//! An answer while it is being worked out.

use itertools::Itertools;

use super::answer::{Answer, Fit};
use super::change::Change;
use super::in_plan::InPlan;
use super::new_machine::NewMachine;
use super::note::Note;
use super::outcome::{Headline, Outcome, Verdict};
use super::reasons::{Unchecked, Unknown};
use crate::estate::{Estate, Extent, Text};
use crate::request::Request;

pub(super) struct AnswerBuilder {
    pub answer: Answer,
    /// A trial needs only the verdict, the picks and the room left. It skips the explanations.
    pub is_trial: bool,
    /// Changes that may make the request fit. Each inner list is tried as one.
    pub changes_to_try: Vec<Vec<Change>>,
    /// The VM hosts that are in the right place and have room. MAAS may still use another.
    pub suitable_hosts: Vec<Text>,
    /// The id of the flavor to use for a size, in place of the first choice.
    pub flavor: Option<Text>,
    /// The ids of the flavors to try if the chosen one fails.
    pub fallback_flavors: Vec<Text>,
    /// The machines are spread as Juju would spread them, although the request does not say so.
    pub assumes_spread: bool,
    pub in_plan: InPlan,
    /// What the cloud would create for each pick that is no existing machine.
    pub new_machine: Option<NewMachine>,
    /// How many of Nova's hosts could take the first server.
    pub hosts_with_room: usize,
    /// These could turn a fit into a failure.
    unchecked: Vec<Unchecked>,
    /// Data that is missing, and could change the verdict either way.
    missing_data: Option<Unknown>,
}

impl Default for AnswerBuilder {
    fn default() -> AnswerBuilder {
        AnswerBuilder {
            answer: Answer::unread(&Text::default(), None),
            is_trial: false,
            changes_to_try: Vec::new(),
            suitable_hosts: Vec::new(),
            flavor: None,
            fallback_flavors: Vec::new(),
            assumes_spread: false,
            in_plan: InPlan::default(),
            new_machine: None,
            hosts_with_room: 0,
            unchecked: Vec::new(),
            missing_data: None,
        }
    }
}

impl AnswerBuilder {
    pub fn trial() -> AnswerBuilder {
        AnswerBuilder { is_trial: true, ..AnswerBuilder::default() }
    }

    pub fn into_trial(self) -> AnswerBuilder {
        AnswerBuilder { is_trial: true, ..self }
    }

    pub fn with_flavor(self, id: &Text) -> AnswerBuilder {
        AnswerBuilder { flavor: Some(id.clone()), ..self }
    }

    pub fn verdict(&self) -> Verdict {
        self.answer.verdict
    }

    /// Adds the room that is left to the headline of a fit.
    pub fn show_room_left(&mut self) {
        self.answer.headline.more = (self.verdict() == Verdict::Fits).then_some(self.answer.more);
    }

    pub fn conclude(&mut self, outcome: impl Into<Outcome>) {
        self.answer.headline.outcome = outcome.into();
        self.answer.verdict = self.answer.headline.outcome.verdict();
    }

    pub fn note(&mut self, note: Note) {
        if !self.answer.notes.contains(&note) {
            self.answer.notes.push(note);
        }
    }

    pub fn unchecked(&mut self, condition: Unchecked) {
        if !self.unchecked.contains(&condition) {
            self.unchecked.push(condition);
        }
    }

    pub fn missing_data(&mut self, reason: Unknown) {
        self.missing_data.get_or_insert(reason);
    }

    pub fn finish(mut self, request: &Request, estate: &Estate) -> Answer {
        self.unchecked.extend(request.unmodelled.iter().cloned().map(Unchecked::InRequest));
        self.answer.notes.splice(..0, request.warnings.iter().dedup().cloned().map(Note::Request));
        if estate.extent == Extent::Loading && !estate.has_summaries() {
            self.missing_data = Some(Unknown::StillLoading { source: estate.source.clone() });
        }
        if !matches!(self.verdict(), Verdict::Fits | Verdict::Misplaced) {
            self.answer.more = 0;
        }
        if self.answer.invalid_word().is_some() {
            self.answer.headline.chosen_flavor = None;
        }
        if estate.account.admin {
            estate.gaps.iter().for_each(|gap| self.note(Note::PartUnread { error: gap.text.clone() }));
        }
        self.apply_doubts();
        self.answer.knows_room &= !matches!(self.verdict(), Verdict::Invalid | Verdict::Unknown);
        self.answer.room_by_zone.take_if(|_| !self.answer.knows_room);
        self.answer.notes.sort_by_key(|note| !note.is_warning());
        Answer { source: estate.source.clone(), ..self.answer }
    }

    /// Makes the verdict `unknown` if missing data or an unchecked condition could change it.
    fn apply_doubts(&mut self) {
        let mut doubt = self.missing_data.take();
        if !self.unchecked.is_empty() {
            let reason = Unknown::NotPredicted { conditions: std::mem::take(&mut self.unchecked) };
            match self.verdict() {
                Verdict::Fits | Verdict::Misplaced if doubt.is_none() => doubt = Some(reason),
                _ => self.note(Note::NotChecked { reason }),
            }
        }
        if let Some(doubt) = doubt {
            let otherwise = std::mem::replace(&mut self.answer.headline, Outcome::Unknown(doubt).into());
            self.hide_room();
            self.answer.notes.insert(0, Note::Otherwise { outcome: Box::new(Headline { more: None, ..otherwise }) });
            self.answer.verdict = Verdict::Unknown;
        }
    }

    /// An `unknown` answer promises no room. It only names the hosts that are left.
    fn hide_room(&mut self) {
        let answer = &mut self.answer;
        answer.more = 0;
        answer.notes.retain(|note| !matches!(note, Note::RoomByZone { .. }));
        let fitting = answer.candidates.iter_mut().filter(|candidate| candidate.fit == Fit::Fits);
        fitting.for_each(|candidate| candidate.fit = Fit::Unknown);
        if matches!(answer.verdict, Verdict::Fits | Verdict::Misplaced) && !answer.hosts.is_empty() {
            answer.notes.insert(0, Note::PassOtherChecks { hosts: answer.hosts.clone() });
        }
    }
}
