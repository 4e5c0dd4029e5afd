//! An answer while it is being worked out.

use std::sync::Arc;

use itertools::Itertools;

use super::nearest::Change;
use super::{Answer, Note, Verdict};
use crate::estate::words::{few, no_such};
use crate::estate::{Estate, Extent, MEMORY, Shape, Text, VCPU, quantity};
use crate::request::Request;

#[derive(Default)]
pub(super) struct Draft {
    pub answer: Answer,
    /// Only the verdict, the picks and the room left are wanted, so nothing need be explained.
    pub is_trial: bool,
    /// Changes to the request that are worth a try, smallest first.
    pub ideas: Vec<Vec<Change>>,
    /// VM hosts in the right place that have room, though MAAS may prefer another.
    pub right_hosts: Vec<Text>,
    /// The id of the flavor to take for a size, in place of the first choice.
    pub flavor: Option<Text>,
    /// The flavor that was chosen for a size, and the ids of those to try if it fails.
    pub chosen: Option<Arc<Shape>>,
    pub spare_flavors: Vec<Text>,
    /// Several machines are spread as Juju would, though nothing asked for that.
    pub assumes_spread: bool,
    /// Unchecked conditions, which could turn a fit into a failure.
    unchecked: Vec<String>,
    /// Something unseen, which could turn the verdict either way.
    unseen: Option<String>,
}

/// An early end to the work.
pub(super) struct Halt {
    verdict: Verdict,
    message: String,
    culprit: Option<Text>,
}

impl Halt {
    pub fn invalid(message: impl Into<String>, culprit: &str) -> Halt {
        Halt { verdict: Verdict::Invalid, message: message.into(), culprit: Text::from(culprit).filled() }
    }

    pub fn no_such<T: AsRef<str>>(noun: &str, word: &str, known: impl IntoIterator<Item = T> + Clone) -> Halt {
        Halt::invalid(no_such(noun, word, known), word)
    }

    pub fn no_fit(message: impl Into<String>) -> Halt {
        Halt { verdict: Verdict::NoFit, message: message.into(), culprit: None }
    }

    pub fn unknown(message: impl Into<String>) -> Halt {
        Halt { verdict: Verdict::Unknown, message: message.into(), culprit: None }
    }
}

impl Draft {
    pub fn trial() -> Draft {
        Draft { is_trial: true, ..Draft::default() }
    }

    pub fn with_flavor(self, id: &Text) -> Draft {
        Draft { flavor: Some(id.clone()), ..self }
    }

    /// Ends the headline of a fit with the room that is left.
    pub fn tell_more(&mut self) {
        if self.answer.verdict == Verdict::Fits {
            let more = if self.answer.more == 0 { "no".into() } else { self.answer.more.to_string() };
            self.answer.headline = format!("{}; {more} more would fit", self.answer.headline).into();
        }
    }

    pub fn conclude(&mut self, verdict: Verdict, headline: impl Into<Text>) {
        self.answer.verdict = verdict;
        self.answer.headline = headline.into();
    }

    pub fn halt(&mut self, halt: Halt) {
        self.conclude(halt.verdict, halt.message);
        self.answer.culprit = halt.culprit;
    }

    pub fn note(&mut self, text: impl Into<Text>) {
        self.answer.notes.push(Note { warning: false, text: text.into() });
    }

    pub fn warn(&mut self, text: impl Into<Text>) {
        self.answer.notes.push(Note { warning: true, text: text.into() });
    }

    pub fn unchecked(&mut self, condition: impl Into<String>) {
        self.unchecked.push(condition.into());
    }

    pub fn unseen(&mut self, reason: impl Into<String>) {
        self.unseen.get_or_insert(reason.into());
    }

    /// Puts a flavor that the request did not name into the headline, with its size.
    fn name_flavor(&mut self) {
        let Some(shape) = self.chosen.as_ref().filter(|_| self.answer.culprit.is_none()) else { return };
        let (name, headline) = (&shape.name, &self.answer.headline);
        let title = format!("{name} ({}, {})", quantity(VCPU, shape.vcpus), quantity(MEMORY, shape.ram_mib));
        let mention = ["boot", "host for"].into_iter().find(|lead| headline.contains(&format!("{lead} {name}")));
        self.answer.headline = match mention {
            Some(lead) => headline.replacen(&format!("{lead} {name}"), &format!("{lead} {title}"), 1).into(),
            None => format!("as {title}, {headline}").into(),
        };
    }

    pub fn finish(mut self, request: &Request, estate: &Estate) -> Answer {
        self.unchecked.extend(request.unmodelled.iter().map(Text::to_string));
        let slips = request.warnings.iter().map(|text| Note { warning: true, text: text.clone() });
        self.answer.notes.splice(..0, slips);
        self.name_flavor();
        if estate.extent == Extent::Loading {
            self.unseen = Some(format!("{} is still being read", estate.source));
        }
        if !matches!(self.answer.verdict, Verdict::Fits | Verdict::Misplaced) {
            self.answer.more = 0;
        }
        if estate.account.admin {
            estate.gaps.iter().for_each(|gap| self.note(gap.text.clone()));
        }
        let mut doubt = self.unseen.take();
        if !self.unchecked.is_empty() {
            let unchecked = format!("{} cannot be predicted", few(&self.unchecked));
            match self.answer.verdict {
                Verdict::Fits | Verdict::Misplaced if doubt.is_none() => doubt = Some(unchecked),
                _ => self.note(unchecked),
            }
        }
        if let Some(doubt) = doubt {
            let otherwise = std::mem::take(&mut self.answer.headline);
            self.answer.notes.insert(0, Note { warning: true, text: format!("that apart, {otherwise}").into() });
            self.conclude(Verdict::Unknown, doubt);
        }
        self.answer.knows_room &= !matches!(self.answer.verdict, Verdict::Invalid | Verdict::Unknown);
        let notes = std::mem::take(&mut self.answer.notes).into_iter().unique_by(|note| note.text.clone());
        Answer {
            source: estate.source.clone(),
            notes: notes.sorted_by_key(|note| !note.warning).collect(),
            ..self.answer
        }
    }
}
