//! Plans the migrations of many servers together.

mod candidates;
mod explain;
mod fixes;
mod host_profile;
mod in_turn;
mod limits;
mod methods;
mod move_plan;
mod packing;
mod peers;
mod rounds;
mod search;

pub use fixes::{FixPlan, Need, plan_fixes};
pub use move_plan::*;
pub use rounds::{MoveRequest, ServerToMove, plan_moves};
