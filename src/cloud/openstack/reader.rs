//! What every read shares: the session, the mirror, and the record of how each read ended.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use super::mirror::Mirror;
use super::schedule::{Outcome, Part};
use super::session::Session;
use crate::cloud::lock::locked;
use crate::cloud::store::Sequence;
use crate::cloud::{Call, Error, ErrorKind};
use crate::estate::Interner;

#[derive(Clone)]
pub struct Reader {
    pub session: Session,
    pub mirror: Arc<Mutex<Mirror>>,
    pub interner: Arc<Mutex<Interner>>,
}

/// Drops a failure, which the estate shows as a gap. A refused login or a request to slow down is kept.
pub fn as_gap(outcome: Result<(), Error>) -> Result<(), Error> {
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
        mirror.after_edit(changed, dependents);
    }

    pub async fn run_and_record(&self, part: Part, start: Sequence, work: Call<'_, ()>) -> Result<(), Error> {
        let began = Instant::now();
        let result = work.await;
        let outcome = match &result {
            Ok(()) => Outcome::Read,
            Err(error) if error.status() == Some(403) && part != Part::Servers => Outcome::Hidden,
            Err(error) => Outcome::Failed(error.clone()),
        };
        let is_hidden = outcome == Outcome::Hidden;
        self.edit(&[], |mirror| mirror.schedule.record(part, start, began.elapsed(), outcome));
        if is_hidden { Ok(()) } else { result }
    }
}
