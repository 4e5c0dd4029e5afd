//! Reads one part of the cloud into the mirror, and records how that went.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use futures_util::FutureExt;

use super::ledger::Ticket;
use super::mirror::Mirror;
use super::schedule::{Outcome, Part};
use super::session::Session;
use crate::cloud::{Call, Error, ErrorKind};
use crate::estate::Interner;

#[derive(Clone)]
pub struct Reader {
    pub session: Session,
    pub mirror: Arc<Mutex<Mirror>>,
    pub interner: Arc<Mutex<Interner>>,
}

pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Lets the rest go on after a failure, which the estate shows as a gap, unless the cloud wants us to stop.
pub fn tolerated(outcome: Result<(), Error>) -> Result<(), Error> {
    match outcome.as_ref().map_err(|error| error.kind) {
        Err(
            ErrorKind::Login | ErrorKind::Status { code: 429, .. } | ErrorKind::Status { retry_after: Some(_), .. },
        ) => outcome,
        _ => Ok(()),
    }
}

impl Reader {
    pub fn mirror(&self) -> MutexGuard<'_, Mirror> {
        locked(&self.mirror)
    }

    /// Makes an edit that says whether it changed anything. If so, the dependent parts are read again soon.
    pub fn edit(&self, dependents: &[Part], edit: impl FnOnce(&mut Mirror) -> bool) {
        let mut mirror = self.mirror();
        let changed = edit(&mut mirror);
        mirror.note(changed, dependents);
    }

    /// A part that is hidden from the account is no failure.
    pub async fn read(&self, part: Part) -> Result<(), Error> {
        if self.mirror().schedule.is_barred(part) {
            return Ok(());
        }
        let start = Ticket::take();
        self.recorded(part, start, self.work(part, start)).await
    }

    pub async fn try_read(&self, part: Part) -> Result<(), Error> {
        tolerated(self.read(part).await)
    }

    pub async fn recorded(&self, part: Part, start: Ticket, work: Call<'_, ()>) -> Result<(), Error> {
        let began = Instant::now();
        let result = work.await;
        let outcome = match &result {
            Ok(()) => Outcome::Read,
            Err(error) if error.status() == Some(403) && part != Part::Servers => Outcome::Hidden,
            Err(error) => Outcome::Failed(error.message.clone()),
        };
        let is_hidden = outcome == Outcome::Hidden;
        self.edit(&[], |mirror| mirror.schedule.record(part, start, began.elapsed(), outcome));
        if is_hidden { Ok(()) } else { result }
    }

    fn work(&self, part: Part, ticket: Ticket) -> Call<'_, ()> {
        match part {
            Part::Rights => self.read_rights().boxed(),
            Part::Services => self.read_services(ticket).boxed(),
            Part::Aggregates => self.read_aggregates(ticket).boxed(),
            Part::Hypervisors => self.read_hypervisors(ticket).boxed(),
            Part::Zones => self.read_zones(ticket).boxed(),
            Part::Usage => self.read_usage(ticket).boxed(),
            Part::Providers => self.read_providers(ticket).boxed(),
            Part::Recount => self.read_unsummarised(true).boxed(),
            Part::Inventories => self.read_inventories().boxed(),
            Part::Members => self.read_members(ticket).boxed(),
            Part::Projects => self.read_projects(ticket).boxed(),
            Part::Flavors => self.read_flavors(ticket).boxed(),
            Part::Groups => self.read_groups(ticket).boxed(),
            Part::Flawed => self.read_flawed().boxed(),
            Part::Servers => self.read_servers(&|| ()).boxed(),
            Part::Migrations => self.read_migrations(ticket).boxed(),
            Part::Quotas => self.read_quotas(ticket).boxed(),
            Part::Leaks => self.read_leaks(ticket).boxed(),
        }
    }
}
