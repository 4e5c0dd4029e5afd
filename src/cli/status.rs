//! The exit statuses, from best to worst.

use crate::placement::Verdict;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Clean = 0,
    /// A finding, a query that does not fit, or a write that was refused.
    Wrong = 1,
    Error = 2,
}

impl From<Verdict> for Status {
    fn from(verdict: Verdict) -> Status {
        match verdict {
            Verdict::Fits => Status::Clean,
            Verdict::Misplaced | Verdict::NoFit | Verdict::Invalid => Status::Wrong,
            Verdict::Unknown => Status::Error,
        }
    }
}
