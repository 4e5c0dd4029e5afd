//! The event log: where we are in it, and what it says about each machine.

use std::collections::{BTreeSet, VecDeque};

use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};

use super::wire::Event;
use crate::estate::{Machine, Text};

/// An event gets its id before it is committed, so it can appear below ids that we have seen.
const OVERLAP_POLLS: usize = 6;
const FIRST_OVERLAP_IDS: u64 = 100;
/// These three are in minutes. Every time zone is a whole number of steps from UTC.
const ZONE_STEP: i64 = 15;
const WESTMOST_ZONE: i64 = -12 * 60;
const CLOCKS_DIFFER: i64 = 2;

#[derive(Default)]
pub struct EventLog {
    /// The newest id at each of the last few polls. Empty before the first page.
    newest_ids: VecDeque<u64>,
    seen: BTreeSet<u64>,
    /// Every event since then has been seen.
    complete_since: Option<Timestamp>,
    histories: HashMap<Text, History>,
    /// The fewest minutes that the events' time zone can be ahead of UTC. `None` when they are known to be in UTC.
    least_offset: Option<i64>,
    revision: u64,
}

#[derive(Default)]
struct History {
    earliest: Option<Timestamp>,
    status: Option<KeyEvent>,
    /// The latest acquire or release. Its value is the user who acquired the machine, and empty for a release.
    handover: Option<KeyEvent>,
    /// We saw its owner change, so the present owner has not had it all along.
    owner_changed: bool,
}

struct KeyEvent {
    id: u64,
    time: Option<Timestamp>,
    value: Text,
}

impl EventLog {
    /// Where the next poll starts.
    pub fn cursor(&self) -> Option<u64> {
        self.newest_ids.front().copied()
    }

    /// The newest event that a poll has seen.
    pub fn newest(&self) -> Option<u64> {
        self.newest_ids.back().copied()
    }

    /// Starts again from the newest page. `full` says that older events exist.
    pub fn restart(&mut self, page: &[Event], full: bool) {
        let seen = page.iter().map(|event| event.id).collect();
        *self = EventLog { seen, least_offset: self.least_offset, revision: self.revision + 1, ..EventLog::default() };
        self.newest_ids.push_back(self.seen.last().map_or(0, |newest| newest.saturating_sub(FIRST_OVERLAP_IDS)));
        self.complete_since = page.iter().filter(|_| full).filter_map(Event::time).min();
        self.record(page);
    }

    /// For events in an unnamed time zone. No event is from the future, so a recent one shows which zone it is.
    pub fn estimate_time_zone(&mut self, page: &[Event], now: Timestamp) {
        let ahead = page.iter().filter_map(Event::time).map(|time| time.duration_since(now).as_mins() - CLOCKS_DIFFER);
        let zones = ahead.map(|minutes| minutes + (-minutes).rem_euclid(ZONE_STEP));
        let offset = zones.chain(self.least_offset).chain([WESTMOST_ZONE]).max();
        self.revision += u64::from(std::mem::replace(&mut self.least_offset, offset) != offset);
    }

    /// The latest moment that an event's time can stand for.
    fn in_utc(&self, written: Timestamp) -> Option<Timestamp> {
        written.checked_sub(SignedDuration::from_mins(self.least_offset.unwrap_or(0))).ok()
    }

    /// Takes a later page, and returns the machines of the events that are new.
    pub fn add_page(&mut self, page: &[Event]) -> Vec<Text> {
        self.record(page);
        page.iter().filter(|event| self.seen.insert(event.id)).filter_map(|event| event.node.clone().filled()).collect()
    }

    /// Ends a poll. If it did not reach the newest event, the overlap is dropped, or polls might never catch up.
    pub fn end_poll(&mut self, caught_up: bool) {
        self.newest_ids.extend(self.seen.last().max(self.newest_ids.back()).copied());
        let kept = if caught_up { OVERLAP_POLLS } else { 1 };
        self.newest_ids.drain(..self.newest_ids.len().saturating_sub(kept));
        self.seen = self.seen.split_off(&self.cursor().unwrap_or_default());
    }

    pub fn record(&mut self, events: &[Event]) {
        self.revision += events.len() as u64;
        for event in events {
            let (history, time) = (self.histories.entry(event.node.clone()).or_default(), event.time());
            let keep = |slot: &mut Option<KeyEvent>, value: &str| {
                if slot.as_ref().is_none_or(|known| known.id < event.id) {
                    *slot = Some(KeyEvent { id: event.id, time, value: value.into() });
                }
            };
            history.earliest = history.earliest.into_iter().chain(time).min();
            if let Some(status) = event.entered() {
                keep(&mut history.status, status);
            }
            match event.kind.as_str() {
                "User acquiring node" => keep(&mut history.handover, &event.username),
                "User releasing node" | "User erasing disk" | "Releasing" | "Released" => {
                    keep(&mut history.handover, "")
                }
                _ => {}
            }
        }
    }

    /// Whether the machine may have entered its status before the oldest event that was read.
    pub fn may_lack_start_of(&self, machine: &Machine) -> bool {
        let has_start = |history: &History| history.status.is_some() || history.handover.is_some();
        self.complete_since.is_some() && !self.histories.get(&machine.id).is_some_and(has_start)
    }

    /// For a full page of one machine's events. If none changed its status, it has had that since the oldest, at least.
    pub fn record_status_before(&mut self, machine: &Machine, page: &[Event]) {
        let Some(oldest) = page.iter().min_by_key(|event| event.id) else { return };
        self.revision += 1;
        let status = &mut self.histories.entry(machine.id.clone()).or_default().status;
        status.get_or_insert_with(|| KeyEvent { id: oldest.id, time: oldest.time(), value: machine.status.clone() });
    }

    pub fn owner_changed(&mut self, id: &Text) {
        self.revision += 1;
        self.histories.entry(id.clone()).or_default().owner_changed = true;
    }

    /// While it stays the same, so do `since` and `held_since`.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    pub fn handover(&self, id: &str) -> Option<u64> {
        Some(self.histories.get(id)?.handover.as_ref()?.id)
    }

    pub fn since(&self, machine: &Machine) -> Option<Timestamp> {
        self.in_utc(
            self.histories.get(&machine.id)?.status.as_ref().filter(|event| event.value == machine.status)?.time?,
        )
    }

    /// Too early a time could make a new machine look like a stray, so this is `None` unless it is certain.
    pub fn held_since(&self, machine: &Machine) -> Option<Timestamp> {
        let owner = machine.owner.as_ref()?;
        let written = match self.histories.get(&machine.id) {
            Some(History { handover: Some(event), .. }) => event.time.filter(|_| event.value == *owner),
            Some(History { owner_changed: true, .. }) => None,
            history => history.and_then(|history| history.earliest).into_iter().chain(self.complete_since).min(),
        };
        self.in_utc(written?)
    }

    pub fn retain_histories(&mut self, wanted: impl Fn(&str) -> bool) {
        self.histories.retain(|id, _| wanted(id));
    }
}
