//! Each cell of the grid, before and after a plan.

use crate::estate::{Cell, Estate, Gauge, Grid, Metal, Text};

#[derive(Clone, Debug, PartialEq)]
pub struct CellChange {
    pub zone: Text,
    pub pool: Text,
    pub before: CellFigures,
    pub after: CellFigures,
}

/// The figures of a `Cell`, without its positions in an estate.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CellFigures {
    pub gauges: Vec<Gauge>,
    pub vms: usize,
    /// Ready machines, both VMs and bare metal.
    pub ready: usize,
    pub metal: Metal,
}

impl CellChange {
    pub fn has_changed(&self) -> bool {
        self.before != self.after
    }
}

impl CellFigures {
    fn of(cell: &Cell) -> CellFigures {
        CellFigures { gauges: cell.load.0.clone(), vms: cell.vms, ready: cell.ready, metal: cell.metal }
    }

    /// `None` if no host of the cell has this resource class.
    pub fn free(&self, class: &str) -> Option<u64> {
        let gauge = self.gauges.iter().find(|gauge| gauge.class == class)?;
        Some(gauge.capacity.saturating_sub(gauge.used))
    }
}

/// In the order of the cells of `Grid::of(before)`.
pub(super) fn compare(before: &Estate, after: &Estate) -> Vec<CellChange> {
    let (before, after) = (Grid::of(before), Grid::of(after));
    let change = |(position, cell): (usize, &Cell)| {
        let (zone, pool) = before.names(position);
        let after = after.position(zone, pool).map(|position| CellFigures::of(&after.cells[position]));
        CellChange {
            zone: zone.clone(),
            pool: pool.clone(),
            before: CellFigures::of(cell),
            after: after.unwrap_or_default(),
        }
    };
    before.cells.iter().enumerate().map(change).collect()
}
