//! The parts of a cloud that are read separately, and when each is due.

use std::collections::BTreeMap;
use std::time::Duration;

use strum::{EnumIter, IntoEnumIterator};

use crate::cloud::Error;
use crate::cloud::store::Sequence;

/// Every part is read again within this time, even if nothing suggests that it has changed.
pub const ROUND: Duration = Duration::from_secs(12 * 60);
const SOONEST_RETRY: Duration = Duration::from_secs(20);
const LATEST_RETRY: Duration = Duration::from_secs(120);
const SLOW: Duration = Duration::from_secs(2);

/// In the order of a sweep: each comes after those that it builds on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, EnumIter)]
pub enum Part {
    /// Whether the account may list everyone's servers.
    Rights,
    Services,
    Aggregates,
    Usage,
    Hypervisors,
    Cells,
    Providers,
    /// The usage of the providers that Placement's summary leaves out.
    UnsummarisedUsage,
    Inventories,
    /// Which providers are in Placement's aggregates.
    AggregateMembers,
    Zones,
    Projects,
    Flavors,
    Groups,
    /// The servers whose records could not be used.
    UnusableServers,
    Servers,
    Migrations,
    Quotas,
    Allocations,
    Images,
}

use Part::*;

impl Part {
    /// Whether only an account that sees hosts needs it.
    fn is_about_hosts(self) -> bool {
        matches!(
            self,
            Aggregates
                | Usage
                | Hypervisors
                | Cells
                | Providers
                | UnsummarisedUsage
                | Inventories
                | AggregateMembers
                | Migrations
                | Allocations
        )
    }

    /// How long it may go unread when nothing suggests a change.
    fn period(self) -> Duration {
        match self {
            Usage | UnusableServers => Duration::from_secs(30),
            Providers | Groups => Duration::from_secs(120),
            Flavors | Images | Zones | AggregateMembers => Duration::from_secs(300),
            _ => ROUND,
        }
    }

    /// The least time between reads, however much changes.
    fn min_pause(self) -> Duration {
        match self {
            Quotas | Allocations => Duration::from_secs(30),
            Images => LATEST_RETRY,
            _ => Duration::ZERO,
        }
    }
}

#[derive(Clone, Default, PartialEq)]
pub enum Outcome {
    #[default]
    Read,
    /// The cloud's policy keeps it from this account.
    Hidden,
    Failed(Error),
}

#[derive(Default)]
struct Entry {
    age: Duration,
    /// How long the last read took.
    took: Duration,
    /// When something last suggested a change. A later read that succeeds clears it.
    stale_since: Option<Sequence>,
    outcome: Outcome,
}

#[derive(Default)]
pub struct Schedule(BTreeMap<Part, Entry>);

impl Schedule {
    fn entry(&mut self, part: Part) -> &mut Entry {
        self.0.entry(part).or_default()
    }

    pub fn outcome(&self, part: Part) -> &Outcome {
        let own = |part| self.0.get(&part).map_or(&Outcome::Read, |entry| &entry.outcome);
        if part.is_about_hosts() && *own(Services) == Outcome::Hidden { &Outcome::Hidden } else { own(part) }
    }

    pub fn is_hidden(&self, part: Part) -> bool {
        *self.outcome(part) == Outcome::Hidden
    }

    /// Whether a request for it is certain to be refused.
    pub fn is_forbidden(&self, part: Part) -> bool {
        part.is_about_hosts() && self.is_hidden(Services)
    }

    pub fn mark_stale(&mut self, parts: &[Part]) {
        for &part in parts {
            self.entry(part).stale_since = Some(Sequence::next());
        }
    }

    pub fn clear_stale(&mut self) {
        self.0.values_mut().for_each(|entry| entry.stale_since = None);
    }

    /// Whether a poll should read it. One that is slow or hangs is left to the sweep, so that it does not delay other changes.
    pub fn is_urgent(&self, part: Part) -> bool {
        !self.is_hidden(part) && self.0.get(&part).is_some_and(|entry| entry.stale_since.is_some() && entry.took < SLOW)
    }

    pub fn is_stale(&self, part: Part) -> bool {
        !self.is_hidden(part) && self.0.get(&part).is_some_and(|entry| entry.stale_since.is_some())
    }

    pub fn advance(&mut self, elapsed: Duration) {
        for part in Part::iter() {
            let entry = self.entry(part);
            entry.age = entry.age.saturating_add(elapsed);
        }
    }

    pub fn is_due(&self, part: Part) -> bool {
        let Some(entry) = self.0.get(&part) else { return false };
        // No part keeps one of the cloud's workers busy for more than a tenth of the time.
        let min_pause = entry.took.saturating_mul(10).max(part.min_pause());
        let wait = match self.outcome(part) {
            Outcome::Hidden => ROUND,
            Outcome::Failed(_) => min_pause.clamp(SOONEST_RETRY, LATEST_RETRY),
            Outcome::Read if entry.stale_since.is_some() => min_pause.min(ROUND),
            Outcome::Read => min_pause.clamp(part.period(), ROUND),
        };
        entry.age >= wait
    }

    /// Notes how a read that began at `start` ended. Returns whether the outcome differs from the last one.
    pub fn record(&mut self, part: Part, start: Sequence, took: Duration, outcome: Outcome) -> bool {
        let entry = self.entry(part);
        (entry.age, entry.took) = (Duration::ZERO, took);
        if !matches!(outcome, Outcome::Failed(_)) {
            entry.stale_since.take_if(|stale_since| *stale_since < start);
        }
        std::mem::replace(&mut entry.outcome, outcome) != entry.outcome
    }
}
