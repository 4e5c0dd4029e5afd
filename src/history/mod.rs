//! What changed between two moments, and where the use of each zone is heading.

mod baseline;
mod change;
mod compare;
mod selector;
mod trend;
mod usage;

pub use baseline::*;
pub use change::*;
pub use compare::changes;
pub use selector::Selector;
pub use trend::*;
pub use usage::*;
