//! Tests candidates against a list of conditions. Each failure is one bit, so a single pass gives the funnel, the
//! reasons and the candidates that nearly pass.

use super::answer::{Candidate, Fit, Position};
use super::funnel::{Condition, Constraint, Funnel, FunnelKind};
use super::refusal::{HostRefusal, Refusal};
use crate::estate::{Estate, Text};

/// A bit for each condition that a candidate fails. A request has one condition for each key, so 64 bits are enough.
pub(super) type Failures = u64;

struct Filter<'a, T, R> {
    condition: Condition,
    test: Box<dyn Fn(T) -> Option<R> + 'a>,
}

/// Tests candidates of type `T`. A candidate that fails gets a reason of type `R`.
pub(super) struct Filters<'a, T, R>(Vec<Filter<'a, T, R>>);

/// Its candidates are positions in the estate's hosts.
pub(super) type HostFilters<'a> = Filters<'a, usize, Refusal>;

impl<'a, T: Copy, R> Filters<'a, T, R> {
    pub fn new() -> Self {
        Filters(Vec::new())
    }

    pub fn add(&mut self, condition: Condition, test: impl Fn(T) -> Option<R> + 'a) {
        self.0.push(Filter { condition, test: Box::new(test) });
    }

    pub fn add_constraint(&mut self, key: &'static str, written: impl Into<Text>, test: impl Fn(T) -> Option<R> + 'a) {
        self.add(Condition::Constraint(Constraint { key, written: written.into() }), test);
    }

    pub fn failures(&self, candidate: T) -> Failures {
        self.select(|filter| (filter.test)(candidate).is_some())
    }

    /// The bits of the constraints with these keys.
    pub fn bits(&self, keys: &[&str]) -> Failures {
        self.select(|filter| filter.condition.constraint().is_some_and(|constraint| keys.contains(&constraint.key)))
    }

    pub fn bit(&self, condition: Condition) -> Failures {
        self.select(|filter| filter.condition == condition)
    }

    fn select(&self, chosen: impl Fn(&Filter<'a, T, R>) -> bool) -> Failures {
        self.0.iter().rev().fold(0, |bits, filter| bits << 1 | Failures::from(chosen(filter)))
    }

    pub fn constraints(&self, among: Failures) -> impl Iterator<Item = &Constraint> {
        let chosen = self.0.iter().enumerate().filter(move |(bit, _)| among >> bit & 1 == 1);
        chosen.filter_map(|(_, filter)| filter.condition.constraint())
    }

    /// The reason for the first of `failures`.
    pub fn reason(&self, candidate: T, failures: Failures) -> Option<R> {
        (self.0.get(failures.trailing_zeros() as usize)?.test)(candidate)
    }

    pub fn funnel(&self, kind: FunnelKind, failures: &[Failures]) -> Funnel {
        let mut stopped = [0; Failures::BITS as usize + 1];
        failures.iter().for_each(|failures| stopped[failures.trailing_zeros() as usize] += 1);
        let mut left = failures.len();
        let step = |(Filter { condition, .. }, stopped): (&Filter<T, R>, usize)| {
            // A condition that the user did not ask for is shown only if it stops a candidate.
            let was_asked_for = matches!(condition, Condition::Constraint(_) | Condition::Room);
            let shown = left > 0 && (was_asked_for || stopped > 0);
            left -= stopped;
            shown.then(|| (condition.clone(), left))
        };
        Funnel { kind, start: failures.len(), steps: self.0.iter().zip(stopped).filter_map(step).collect() }
    }
}

impl HostFilters<'_> {
    /// One for each host, unsorted. `room` is called only for hosts that fail nothing but the zone.
    pub fn candidates(
        &self,
        failures: &[Failures],
        room: impl Fn(usize) -> usize,
        misplacement: impl Fn(usize) -> Option<Refusal>,
    ) -> Vec<Candidate> {
        let zone = self.bits(&["zone"]);
        let candidate = |(at, &failures): (usize, &Failures)| {
            let (fit, room, refusal) = match (failures & !zone, failures & zone) {
                (0, 0) => match misplacement(at) {
                    None => (Fit::Fits, room(at), None),
                    refusal => (Fit::Elsewhere, room(at), refusal),
                },
                (0, zone) => (Fit::No, room(at), self.reason(at, zone)),
                (others, _) => (Fit::No, 0, self.reason(at, others)),
            };
            Candidate { position: Position::Host(at), fit, room, refusal }
        };
        failures.iter().enumerate().map(candidate).collect()
    }

    /// Of these hosts, the one that comes closest to passing. Each is given by its position and its failures.
    pub fn closest_among(
        &self,
        hosts: impl DoubleEndedIterator<Item = (usize, Failures)> + Clone,
        estate: &Estate,
    ) -> Option<Box<HostRefusal>> {
        let most_passed = hosts.clone().map(|(_, failures)| failures.trailing_zeros()).max()?;
        let stopped_there = hosts.filter(|(_, failures)| failures.trailing_zeros() == most_passed);
        let reasons = stopped_there.filter_map(|(at, failures)| Some((at, self.reason(at, failures)?)));
        let (at, refusal) = reasons.rev().max_by_key(|(_, refusal)| match refusal {
            Refusal::NoInventory { .. } => 0,
            Refusal::NotEnoughFree { free: has, needed, .. } | Refusal::TooBig { most: has, needed, .. } => {
                1 + has.saturating_mul(1000) / needed.max(&1)
            }
            _ => 1,
        })?;
        Some(Box::new(HostRefusal { host: estate.hosts[at].name.clone(), refusal }))
    }
}

/// Hosts that fit come first, and hosts in another zone last. Within each group the lowest `rank` comes first.
pub(super) fn sort_hosts(
    candidates: &mut [Candidate],
    failures: &[Failures],
    zone: Failures,
    rank: impl Fn(usize) -> usize,
) {
    candidates.sort_by_cached_key(|candidate| match candidate.position {
        Position::Host(at) => {
            (candidate.fit == Fit::No, failures[at] & zone != 0, rank(at), candidate.fit, usize::MAX - candidate.room)
        }
        Position::Machine(_) => (false, false, 0, candidate.fit, 0),
    });
}
