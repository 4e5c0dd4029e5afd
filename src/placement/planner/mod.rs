//! Steps applied in turn to a copy of the estate. Each is judged by the allocator that `place` uses.

mod capacity;
mod cells;
mod concurrent_boots;
mod concurrent_resizes;
mod create;
mod destinations;
mod every_order;
mod fixes;
mod group_hosts;
mod losses;
mod more_hardware;
pub mod moves;
mod orders;
mod outage;
mod plan;
mod plan_answer;
mod result;
mod room;
mod routing;
mod run;
mod scenario;
mod search;
mod source_plan;

pub use capacity::{Capacity, capacity};
pub use cells::{CellChange, CellFigures};

pub use losses::{Loss, Losses, LostGroup, StuckReason, StuckServer};
pub(super) use outage::without;
pub use plan_answer::*;
pub use room::{Limit, Size, SizeRoom, Stranded, ZoneRoom};
pub use routing::{PlanSource, plan};
pub use scenario::{Checkpoint, Scenario};
