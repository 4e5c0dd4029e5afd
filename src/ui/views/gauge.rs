//! Bars and figures of capacity.

use super::parts::Spans;
use crate::estate::words::size;
use crate::estate::{DISK, Gauge, MEMORY, Metal, Phase, figure};
use crate::text::{PLAIN, Theme};

/// The bar looks empty only if nothing is used, and full only if nothing is free.
pub fn bar(share: f64, width: usize, theme: &Theme) -> Spans {
    let mut filled = ((share * width as f64).round() as usize).min(width);
    if share > 0.0 && share < 1.0 && width > 1 {
        filled = filled.clamp(1, width - 1);
    }
    vec![theme.load_level(share).of("■".repeat(filled)), theme.border.of("·".repeat(width - filled))]
}

/// Ready, in use, failed and the rest, with the symbols that those machines have elsewhere.
pub fn metal_bar(metal: Metal, width: usize, theme: &Theme) -> Spans {
    let rest = metal.total - metal.ready - metal.in_use - metal.failed;
    let parts = [
        (Phase::Running, metal.in_use),
        (Phase::Ready, metal.ready),
        (Phase::Failed, metal.failed),
        (Phase::Preparing, rest),
    ];
    let mut lengths =
        parts.map(|(_, count)| if metal.total <= width { count } else { (count * width).div_ceil(metal.total) });
    for _ in width..lengths.iter().sum() {
        if let Some(longest) = lengths.iter_mut().max() {
            *longest -= 1;
        }
    }
    let run = |((phase, _), length): ((Phase, usize), usize)| {
        let (style, symbol) = theme.phase_symbol(phase);
        style.of(symbol.repeat(length))
    };
    let padding = PLAIN.of(" ".repeat(width - lengths.iter().sum::<usize>()));
    parts.into_iter().zip(lengths).map(run).chain([padding]).collect()
}

/// `28/64`, `56/192G`.
pub fn used_of(gauge: &Gauge) -> String {
    let mebibytes = match gauge.class.as_str() {
        MEMORY => 1,
        DISK => 1024,
        _ => return format!("{}/{}", gauge.used, gauge.capacity),
    };
    let [used, capacity] = [gauge.used, gauge.capacity].map(|amount| amount.saturating_mul(mebibytes));
    match capacity.max(used) {
        10_240..10_240_000 => format!("{}/{}G", used.div_ceil(1024), capacity / 1024),
        10_240_000.. => format!("{}/{}T", used.div_ceil(1 << 20), capacity >> 20),
        _ => format!("{}/{}", size(used), size(capacity)),
    }
}

/// `(32×2)`: the physical amount and the overcommit ratio. `None` without overcommit.
pub fn physical(gauge: &Gauge) -> Option<String> {
    let physical = gauge.physical.filter(|physical| *physical > 0)?;
    let ratio = (gauge.capacity as f64 / physical as f64 * 10.0).round() / 10.0;
    (ratio > 1.0).then(|| format!("({}×{ratio})", figure(&gauge.class, physical)))
}
