//! The event log: where we are in it, and what it says about each machine.

use std::collections::{BTreeSet, HashMap, VecDeque};

use jiff::{SignedDuration, Timestamp};

use super::wire::Event;
use crate::estate::{Machine, Text};

/// The most that MAAS gives at once.
pub const PAGE: usize = 1000;
/// An event gets its id before it is committed, so it can appear below ids that we have seen.
const OVERLAP_POLLS: usize = 6;
const FIRST_OVERLAP_IDS: u64 = 100;
/// From this version on, events are dated in UTC. Before, a region may use its own time zone, and does not name it.
pub const UTC_VERSION: [u32; 2] = [3, 6];
/// These three are in minutes. Every time zone is a whole number of steps from UTC.
const ZONE_STEP: i64 = 15;
const WESTMOST_ZONE: i64 = -12 * 60;
const CLOCKS_DIFFER: i64 = 2;

#[derive(Default)]
pub struct Log {
    /// The newest id at each of the last few polls. Empty before the first page.
    heads: VecDeque<u64>,
    seen: BTreeSet<u64>,
    /// Every event since then has been seen.
    complete_since: Option<Timestamp>,
    stories: HashMap<Text, Story>,
    /// The fewest minutes that the events' time zone can be ahead of UTC. `None` when they are known to be in UTC.
    least_offset: Option<i64>,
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
        let seen = page.iter().map(|event| event.id).collect();
        *self = Log { seen, least_offset: self.least_offset, ..Log::default() };
        self.heads.push_back(self.seen.last().map_or(0, |head| head.saturating_sub(FIRST_OVERLAP_IDS)));
        self.complete_since = page.iter().filter(|_| full).filter_map(Event::time).min();
        self.learn(page);
    }

    /// For events in an unnamed time zone. None is from the future, so a recent one gives the zone away.
    pub fn bound_offset(&mut self, page: &[Event], now: Timestamp) {
        let ahead = page.iter().filter_map(Event::time).map(|time| time.duration_since(now).as_mins() - CLOCKS_DIFFER);
        let zones = ahead.map(|minutes| minutes + (-minutes).rem_euclid(ZONE_STEP));
        self.least_offset = zones.chain(self.least_offset).chain([WESTMOST_ZONE]).max();
    }

    /// The latest moment that an event's time can stand for.
    fn in_utc(&self, written: Timestamp) -> Option<Timestamp> {
        written.checked_sub(SignedDuration::from_mins(self.least_offset.unwrap_or(0))).ok()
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
        self.in_utc(self.stories.get(&machine.id)?.status.as_ref().filter(|note| note.word == machine.status)?.time?)
    }

    /// Too early a time could make a new machine look like a stray, so any doubt gives `None`.
    pub fn held_since(&self, machine: &Machine) -> Option<Timestamp> {
        let owner = machine.owner.as_ref()?;
        let written = match self.stories.get(&machine.id) {
            Some(Story { handover: Some(note), .. }) => note.time.filter(|_| note.word == *owner),
            Some(Story { changed_hands: true, .. }) => None,
            story => story.and_then(|story| story.earliest).into_iter().chain(self.complete_since).min(),
        };
        self.in_utc(written?)
    }

    pub fn keep_stories(&mut self, wanted: impl Fn(&str) -> bool) {
        self.stories.retain(|id, _| wanted(id));
    }
}
