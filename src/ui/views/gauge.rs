//! Bars and figures of capacity.

use super::parts::Spans;
use crate::estate::words::size;
use crate::estate::{DISK, Gauge, MEMORY, Metal, Phase, figure};
use crate::text::{PLAIN, Theme};

/// A bar looks empty only if nothing is used, and full only if nothing is free.
pub fn filled(share: f64, width: usize) -> usize {
    let filled = ((share * width as f64).round() as usize).min(width);
    if share > 0.0 && share < 1.0 && width > 1 { filled.clamp(1, width - 1) } else { filled }
}

pub fn percent(share: f64) -> String {
    format!("{:.0}%", (share * 100.0).min(999.0))
}

pub fn bar(share: f64, width: usize, theme: &Theme) -> Spans {
    let filled = filled(share, width);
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
    let (used, capacity) = used_and_capacity(gauge);
    format!("{used}/{capacity}")
}

pub fn used_and_capacity(gauge: &Gauge) -> (String, String) {
    let mebibytes = match gauge.class.as_str() {
        MEMORY => 1,
        DISK => 1024,
        _ => return (gauge.used.to_string(), gauge.capacity.to_string()),
    };
    let [used, capacity] = [gauge.used, gauge.capacity].map(|amount| amount.saturating_mul(mebibytes));
    match capacity.max(used) {
        10_240..10_240_000 => (used.div_ceil(1024).to_string(), format!("{}G", capacity / 1024)),
        10_240_000.. => (used.div_ceil(1 << 20).to_string(), format!("{}T", capacity >> 20)),
        _ => (size(used), size(capacity)),
    }
}

/// `(32×2)`: the physical amount and the overcommit ratio. `None` without overcommit.
pub fn physical(gauge: &Gauge) -> Option<String> {
    let physical = gauge.physical.filter(|physical| *physical > 0)?;
    let ratio = (gauge.capacity as f64 / physical as f64 * 10.0).round() / 10.0;
    (ratio > 1.0).then(|| format!("({}×{ratio})", figure(&gauge.class, physical)))
}
