//! Conditions as bits, so that one pass over the candidates gives the funnel, the reasons and the near misses.

use super::{Fit, Funnel, Refusal, Spot, Subject};
use crate::estate::{Estate, Text};

/// A bit for each condition that a candidate fails. Conditions are one for each key, so there are under 64.
pub(super) type Failures = u64;

type Test<'a, T, R> = Box<dyn Fn(T) -> Option<R> + 'a>;

pub(super) struct Condition<'a, T, R> {
    pub key: &'static str,
    pub label: Text,
    /// One that the user did not write is left out of the funnel unless it stops something.
    written: bool,
    test: Test<'a, T, R>,
}

/// Tests candidates of type `T`, each of which passes or gives a reason `R`.
pub(super) struct Sieve<'a, T, R>(Vec<Condition<'a, T, R>>);

/// Its candidates are positions in the estate's hosts.
pub(super) type HostSieve<'a> = Sieve<'a, usize, Refusal>;

impl<'a, T: Copy, R> Sieve<'a, T, R> {
    pub fn new() -> Self {
        Sieve(Vec::new())
    }

    pub fn add(&mut self, key: &'static str, label: impl Into<Text>, test: impl Fn(T) -> Option<R> + 'a) {
        self.0.push(Condition { key, label: label.into(), written: true, test: Box::new(test) });
    }

    pub fn add_unwritten(&mut self, label: &'static str, test: impl Fn(T) -> Option<R> + 'a) {
        self.0.push(Condition { key: label, label: label.into(), written: false, test: Box::new(test) });
    }

    pub fn failures(&self, candidate: T) -> Failures {
        self.select(|condition| (condition.test)(candidate).is_some())
    }

    pub fn bits(&self, keys: &[&str]) -> Failures {
        self.select(|condition| keys.contains(&condition.key))
    }

    fn select(&self, chosen: impl Fn(&Condition<'a, T, R>) -> bool) -> Failures {
        self.0.iter().rev().fold(0, |bits, condition| bits << 1 | Failures::from(chosen(condition)))
    }

    pub fn conditions(&self, among: Failures) -> impl Iterator<Item = &Condition<'a, T, R>> {
        self.0.iter().enumerate().filter(move |(bit, _)| among >> bit & 1 == 1).map(|(_, condition)| condition)
    }

    /// The reason for the first of `failures`.
    pub fn reason(&self, candidate: T, failures: Failures) -> Option<R> {
        (self.0.get(failures.trailing_zeros() as usize)?.test)(candidate)
    }

    pub fn funnel(&self, label: &str, failures: &[Failures]) -> Funnel {
        let mut stopped = [0; Failures::BITS as usize + 1];
        failures.iter().for_each(|failures| stopped[failures.trailing_zeros() as usize] += 1);
        let mut left = failures.len();
        let step = |(condition, stopped): (&Condition<T, R>, usize)| {
            let shown = left > 0 && (condition.written || stopped > 0);
            left -= stopped;
            shown.then(|| (condition.label.clone(), left))
        };
        Funnel {
            label: label.into(),
            start: failures.len(),
            steps: self.0.iter().zip(stopped).filter_map(step).collect(),
        }
    }
}

impl HostSieve<'_> {
    /// A spot for each host, unsorted. `room` and `astray` are asked only of hosts that fail nothing but the zone.
    pub fn spots(
        &self,
        failures: &[Failures],
        room: impl Fn(usize) -> usize,
        astray: impl Fn(usize) -> Option<Refusal>,
    ) -> Vec<Spot> {
        let zone = self.bits(&["zone"]);
        let spot = |(at, &failures): (usize, &Failures)| {
            let (fit, room, refusal) = match (failures & !zone, failures & zone) {
                (0, 0) => match astray(at) {
                    None => (Fit::Fits, room(at), None),
                    refusal => (Fit::Elsewhere, room(at), refusal),
                },
                (0, zone) => (Fit::No, room(at), self.reason(at, zone)),
                (others, _) => (Fit::No, 0, self.reason(at, others)),
            };
            Spot { subject: Subject::Host(at), fit, room, refusal }
        };
        failures.iter().enumerate().map(spot).collect()
    }

    /// `NAME has 2 cores free…`, about the host that comes nearest to passing.
    pub fn nearest_miss(&self, failures: &[Failures], estate: &Estate) -> Option<String> {
        let furthest = failures.iter().map(|failures| failures.trailing_zeros()).max()?;
        let stopped_there = failures.iter().enumerate().filter(|(_, failures)| failures.trailing_zeros() == furthest);
        let reasons = stopped_there.filter_map(|(at, failures)| Some((at, self.reason(at, *failures)?)));
        let (at, refusal) = reasons.rev().max_by_key(|(_, refusal)| match refusal {
            Refusal::NoInventory(_) => 0,
            Refusal::Short { free: has, needed, .. } | Refusal::TooBig { most: has, needed, .. } => {
                1 + has.saturating_mul(1000) / needed.max(&1)
            }
            _ => 1,
        })?;
        (!matches!(refusal, Refusal::InZone(_))).then(|| format!("{} {refusal}", estate.hosts[at].name))
    }
}

/// Hosts that fit come first, and those that fail `zone` last; then the lowest `rank`.
pub(super) fn sort_hosts(spots: &mut [Spot], failures: &[Failures], zone: Failures, rank: impl Fn(usize) -> usize) {
    spots.sort_by_cached_key(|spot| match spot.subject {
        Subject::Host(at) => {
            (spot.fit == Fit::No, failures[at] & zone != 0, rank(at), spot.fit, usize::MAX - spot.room)
        }
        Subject::Machine(_) => (false, false, 0, spot.fit, 0),
    });
}
