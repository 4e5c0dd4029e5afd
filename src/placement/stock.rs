//! How many times an amount fits a stock. Both clouds decide it alike.

use super::Refusal;
use crate::estate::Stock;

/// Why `needed` would not fit even if nothing were in use.
pub(super) fn misfit(stock: &Stock, needed: u64) -> Option<Refusal> {
    let class = || stock.class.clone();
    let most = stock.limits.map_or(stock.capacity, |limits| limits.max_unit.min(stock.capacity));
    match stock.limits {
        _ if needed > most => Some(Refusal::TooBig { class: class(), most, needed }),
        Some(limits) if needed < limits.min_unit => {
            Some(Refusal::TooSmall { class: class(), least: limits.min_unit, needed })
        }
        Some(limits) if !needed.is_multiple_of(limits.step.max(1)) => {
            Some(Refusal::Uneven { class: class(), step: limits.step, needed })
        }
        _ => None,
    }
}

/// At least 1, or else why not.
pub(super) fn times(stock: &Stock, needed: u64) -> Result<usize, Refusal> {
    if let Some(refusal) = misfit(stock, needed) {
        return Err(refusal);
    }
    match stock.free() / needed.max(1) {
        0 => Err(Refusal::Short { class: stock.class.clone(), free: stock.free(), capacity: stock.capacity, needed }),
        times => Ok(times.try_into().unwrap_or(usize::MAX)),
    }
}

/// The most that one VM could have now.
pub(super) fn most_free(stock: &Stock) -> u64 {
    stock.limits.map_or(u64::MAX, |limits| limits.max_unit).min(stock.free())
}

pub(super) fn total(rooms: impl IntoIterator<Item = usize>) -> usize {
    rooms.into_iter().fold(0, usize::saturating_add)
}
