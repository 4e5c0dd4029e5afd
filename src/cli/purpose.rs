//! What a run connects to the clouds for.

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Dashboard,
    Watch,
    Read,
    Write,
    Save,
    Examine,
    CompareSnapshots,
}
