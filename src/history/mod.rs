//! What changed between two moments.

mod baseline;
mod change;
mod compare;

pub use baseline::*;
pub use change::*;
pub use compare::changes;
