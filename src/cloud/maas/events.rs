//! The event log: where we are in it, and what it says about each machine.

use std::collections::{BTreeSet, HashMap, VecDeque};

use jiff::Timestamp;

use super::wire::Event;
use crate::estate::{Machine, Text};

/// The most that MAAS gives at once.
pub const PAGE: usize = 1000;
/// An event gets its id before it is committed, so it can appear below ids that we have seen.
const OVERLAP_POLLS: usize = 6;
const FIRST_OVERLAP_IDS: u64 = 100;

#[derive(Default)]
pub struct Log {
    /// The newest id at each of the last few polls. Empty before the first page.
    heads: VecDeque<u64>,
    seen: BTreeSet<u64>,
    /// Every event since then has been seen.
    complete_since: Option<Timestamp>,
    stories: HashMap<Text, Story>,
}

#[derive(Default)]
struct Story {
    earliest: Option<Timestamp>,
    status: Option<Note>,
    /// Its word is the user who acquired the machine, and empty for a release.
    handover: Option<Note>,
    /// We saw it change hands, so it has not been held all along.
    changed_hands: bool,
}

struct Note {
    id: u64,
    time: Option<Timestamp>,
    word: Text,
}

impl Log {
    /// Where the next poll starts.
    pub fn cursor(&self) -> Option<u64> {
        self.heads.front().copied()
    }

    /// Starts again from the newest page.
    pub fn begin(&mut self, page: &[Event], full: bool) {
        *self = Log { seen: page.iter().map(|event| event.id).collect(), ..Log::default() };
        self.heads.push_back(self.seen.last().map_or(0, |head| head.saturating_sub(FIRST_OVERLAP_IDS)));
        self.complete_since = page.iter().filter(|_| full).filter_map(Event::time).min();
        self.learn(page);
    }

    /// Takes a later page, and returns the machines of the events that are new.
    pub fn follow(&mut self, page: &[Event]) -> Vec<Text> {
        self.learn(page);
        page.iter().filter(|event| self.seen.insert(event.id)).filter_map(|event| event.node.clone().filled()).collect()
    }

    /// Ends a poll. One that did not reach the end gives up the overlap, or it might never get there.
    pub fn advance(&mut self, caught_up: bool) {
        self.heads.extend(self.seen.last().max(self.heads.back()).copied());
        let kept = if caught_up { OVERLAP_POLLS } else { 1 };
        self.heads.drain(..self.heads.len().saturating_sub(kept));
        self.seen = self.seen.split_off(&self.cursor().unwrap_or_default());
    }

    pub fn learn(&mut self, events: &[Event]) {
        for event in events {
            let (story, time) = (self.stories.entry(event.node.clone()).or_default(), event.time());
            let note = |slot: &mut Option<Note>, word: &str| {
                if slot.as_ref().is_none_or(|known| known.id < event.id) {
                    *slot = Some(Note { id: event.id, time, word: word.into() });
                }
            };
            story.earliest = story.earliest.into_iter().chain(time).min();
            if let Some(status) = event.entered() {
                note(&mut story.status, status);
            }
            match event.kind.as_str() {
                "User acquiring node" => note(&mut story.handover, &event.username),
                "User releasing node" | "User erasing disk" | "Releasing" | "Released" => note(&mut story.handover, ""),
                _ => {}
            }
        }
    }

    pub fn changed_hands(&mut self, id: &Text) {
        self.stories.entry(id.clone()).or_default().changed_hands = true;
    }

    pub fn handover(&self, id: &str) -> Option<u64> {
        Some(self.stories.get(id)?.handover.as_ref()?.id)
    }

    pub fn since(&self, machine: &Machine) -> Option<Timestamp> {
        self.stories.get(&machine.id)?.status.as_ref().filter(|note| note.word == machine.status)?.time
    }

    /// Too early a time could make a new machine look like a stray, so any doubt gives `None`.
    pub fn held_since(&self, machine: &Machine) -> Option<Timestamp> {
        let owner = machine.owner.as_ref()?;
        match self.stories.get(&machine.id) {
            Some(Story { handover: Some(note), .. }) => note.time.filter(|_| note.word == *owner),
            Some(Story { changed_hands: true, .. }) => None,
            story => story.and_then(|story| story.earliest).into_iter().chain(self.complete_since).min(),
        }
    }

    pub fn keep_stories(&mut self, wanted: impl Fn(&str) -> bool) {
        self.stories.retain(|id, _| wanted(id));
    }
}
