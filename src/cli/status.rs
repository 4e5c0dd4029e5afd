//! The exit statuses, from best to worst.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Clean = 0,
    /// A finding, a query that does not fit, or a write that was refused.
    Wrong = 1,
    Error = 2,
}
