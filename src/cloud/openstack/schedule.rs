//! The parts of a cloud that are read separately, and when each is due.

use std::collections::BTreeMap;
use std::time::Duration;

use super::ledger::Ticket;
use crate::estate::Text;

/// Whatever leaves no trace is seen again within this time.
pub const ROUND: Duration = Duration::from_secs(12 * 60);
const SOONEST_RETRY: Duration = Duration::from_secs(20);
const LATEST_RETRY: Duration = Duration::from_secs(120);
const SLOW: Duration = Duration::from_secs(2);

/// In the order of a sweep: each comes after those that it builds on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    /// Whether the account may list everyone's servers.
    Rights,
    Services,
    Aggregates,
    Usage,
    Hypervisors,
    Providers,
    /// The usage of the providers that Placement's summary leaves out.
    Recount,
    Inventories,
    /// Who is in Placement's aggregates.
    Members,
    Zones,
    Projects,
    Flavors,
    Groups,
    /// The servers whose records could not be used.
    Flawed,
    Servers,
    Migrations,
    Quotas,
    Leaks,
}

use Part::*;

impl Part {
    pub const ALL: [Part; 18] = [
        Rights,
        Services,
        Aggregates,
        Usage,
        Hypervisors,
        Providers,
        Recount,
        Inventories,
        Members,
        Zones,
        Projects,
        Flavors,
        Groups,
        Flawed,
        Servers,
        Migrations,
        Quotas,
        Leaks,
    ];

    /// Whether it is of any use only to an account that sees hosts.
    fn is_about_hosts(self) -> bool {
        matches!(
            self,
            Aggregates | Usage | Hypervisors | Providers | Recount | Inventories | Members | Migrations | Leaks
        )
    }

    /// How long it may go unread when nothing hints at a change.
    fn period(self) -> Duration {
        match self {
            Usage | Flawed => Duration::from_secs(30),
            Providers | Groups => Duration::from_secs(120),
            Flavors | Zones | Members => Duration::from_secs(300),
            _ => ROUND,
        }
    }

    /// The least time between reads, however much changes.
    fn rest(self) -> Duration {
        if matches!(self, Quotas | Leaks) { Duration::from_secs(30) } else { Duration::ZERO }
    }
}

#[derive(Clone, Default, PartialEq)]
pub enum Outcome {
    #[default]
    Read,
    /// The cloud's policy keeps it from this account.
    Hidden,
    Failed(Text),
}

#[derive(Default)]
struct Entry {
    age: Duration,
    /// How long the last read took.
    took: Duration,
    /// When something last hinted at a change, unless a read has begun since and succeeded.
    hint: Option<Ticket>,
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

    /// Whether asking for it is sure to be in vain.
    pub fn is_barred(&self, part: Part) -> bool {
        part.is_about_hosts() && self.is_hidden(Services)
    }

    pub fn hint(&mut self, parts: &[Part]) {
        for &part in parts {
            self.entry(part).hint = Some(Ticket::take());
        }
    }

    pub fn forget_hints(&mut self) {
        self.0.values_mut().for_each(|entry| entry.hint = None);
    }

    /// Whether a poll should read it. One that is slow or hangs is left to the sweep, so that it holds up no change.
    pub fn is_urgent(&self, part: Part) -> bool {
        !self.is_hidden(part) && self.0.get(&part).is_some_and(|entry| entry.hint.is_some() && entry.took < SLOW)
    }

    pub fn is_hinted(&self, part: Part) -> bool {
        !self.is_hidden(part) && self.0.get(&part).is_some_and(|entry| entry.hint.is_some())
    }

    pub fn pass(&mut self, elapsed: Duration) {
        for part in Part::ALL {
            let entry = self.entry(part);
            entry.age = entry.age.saturating_add(elapsed);
        }
    }

    pub fn is_due(&self, part: Part) -> bool {
        let Some(entry) = self.0.get(&part) else { return false };
        // No part keeps one of the cloud's workers busy for more than a tenth of the time.
        let rest = entry.took.saturating_mul(10).max(part.rest());
        let wait = match self.outcome(part) {
            Outcome::Hidden => ROUND,
            Outcome::Failed(_) => rest.clamp(SOONEST_RETRY, LATEST_RETRY),
            Outcome::Read if entry.hint.is_some() => rest.min(ROUND),
            Outcome::Read => rest.clamp(part.period(), ROUND),
        };
        entry.age >= wait
    }

    /// Notes how a read that began at `start` ended. Whether the outcome is a new one.
    pub fn record(&mut self, part: Part, start: Ticket, took: Duration, outcome: Outcome) -> bool {
        let entry = self.entry(part);
        (entry.age, entry.took) = (Duration::ZERO, took);
        if !matches!(outcome, Outcome::Failed(_)) {
            entry.hint.take_if(|hint| *hint < start);
        }
        std::mem::replace(&mut entry.outcome, outcome) != entry.outcome
    }
}
