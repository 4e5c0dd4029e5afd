//! What a cell of the grid shows of a plan: the machines that come and go, and its gauges before and after.

use itertools::Itertools;

use super::gauge::{bar, filled, percent, used_and_capacity, used_of};
use super::parts::Spans;
use crate::estate::Gauge;
use crate::text::{PLAIN, TextStyle, Theme};
use crate::ui::query_result::PlannedCell;

/// `+3 -1 ✖ 2`: three machines are added, one is removed, and two of the added ones are misplaced.
pub fn counts(planned: &PlannedCell, theme: &Theme) -> Spans {
    let counts = [
        (TextStyle(theme.good.0.bold()), "+", planned.added),
        (theme.warning, "-", planned.removed),
        (theme.misplaced, "✖ ", planned.misplaced),
    ];
    let spans = counts.into_iter().filter(|(.., count)| *count > 0);
    Itertools::intersperse(spans.map(|(style, sign, count)| style.of(format!("{sign}{count}"))), PLAIN.of(" "))
        .collect()
}

/// What the plan takes is drawn as `+`, and what it frees as `-`.
pub fn change_bar(before: f64, after: f64, width: usize, theme: &Theme) -> Spans {
    if before == after || width == 0 {
        return bar(after, width, theme);
    }
    // Even a small change gets one character.
    let end = filled(before.max(after), width).max(1);
    let kept = filled(before.min(after), width).min(end - 1);
    let change = match after > before {
        true => TextStyle(theme.accent.0.bold()).of("+".repeat(end - kept)),
        false => theme.warning.of("-".repeat(end - kept)),
    };
    vec![theme.load_level(after).of("■".repeat(kept)), change, theme.border.of("·".repeat(width - end))]
}

/// `38→62%`, or one figure if both are the same.
pub fn shares(before: f64, after: f64) -> String {
    let (start, end) = ((before * 100.0).min(999.0), percent(after));
    if percent(before) == end { end } else { format!("{start:.0}→{end}") }
}

/// `24→32/64`. The capacity is the one after the plan.
pub fn amounts(before: &Gauge, after: &Gauge) -> String {
    let (start, _) = used_and_capacity(&Gauge { used: before.used, ..after.clone() });
    if start == used_and_capacity(after).0 { used_of(after) } else { format!("{start}→{}", used_of(after)) }
}
