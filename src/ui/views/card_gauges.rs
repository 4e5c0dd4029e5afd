//! The gauges of one cell of the grid.

use itertools::Itertools;

use super::card::Card;
use super::gauge::{metal_bar, physical};
use super::parts::{Spans, first_that_fits};
use super::planned_card::{amounts, change_bar, shares};
use crate::estate::words::counted;
use crate::estate::{Cell, Gauge, Metal, class_label};
use crate::text::PLAIN;
use crate::text::page::{fit, widest};

const METAL: &str = "metal";
/// A shorter bar says too little, so figures are shortened or left out first.
const SHORTEST_BAR: usize = 5;
/// From this width, a gauge also shows its overcommit.
const ROOM_FOR_OVERCOMMIT: usize = 34;

/// How many lines the gauges of a cell need.
pub fn gauge_count(cell: &Cell) -> usize {
    (cell.gauges().len() + usize::from(cell.metal.total > 0)).max(1)
}

/// The label and the share of each gauge, the fullest first. With only bare metal, the share that is not Ready.
pub fn by_fullness(cell: &Cell) -> Vec<(String, f64)> {
    let (metal, gauges) = (cell.metal, cell.gauges());
    if gauges.is_empty() && metal.total > 0 {
        return vec![(METAL.into(), 1.0 - metal.ready as f64 / metal.total as f64)];
    }
    let loads = gauges.into_iter().map(|gauge| (class_label(&gauge.class), gauge.share()));
    loads.sorted_by(|(_, a), (_, b)| b.total_cmp(a)).collect()
}

pub fn fullness(cell: &Cell) -> Option<f64> {
    by_fullness(cell).first().map(|(_, share)| *share)
}

fn metal_gauge(metal: Metal) -> Gauge {
    Gauge { class: METAL.into(), used: metal.in_use as u64, capacity: metal.total as u64, physical: None }
}

impl Card<'_> {
    /// At most `most` lines. If there are more gauges, the fullest are kept.
    pub fn gauges(&self, room: usize, most: usize) -> Vec<Spans> {
        let (theme, cell) = (self.theme, self.cell);
        let metal = (cell.metal.total > 0).then(|| (metal_gauge(self.before().metal), metal_gauge(cell.metal)));
        if let Some((style, words)) = self.outage() {
            let outage = first_that_fits(words.map(|words| vec![style.of(words)]), room);
            let vms = (cell.vms > 0 && metal.is_none()).then(|| vec![theme.dim.of(counted(cell.vms, "VM"))]);
            return [outage]
                .into_iter()
                .chain(vms)
                .chain(self.gauge_lines(&Vec::from_iter(metal), room))
                .take(most)
                .collect();
        }
        let gauges_before = self.before().gauges();
        let with_before = |gauge: &Gauge| {
            let same = gauges_before.iter().copied().find(|before| before.class == gauge.class);
            (same.or(self.before().load.get(&gauge.class)).unwrap_or(gauge).clone(), gauge.clone())
        };
        let mut pairs = cell.gauges().into_iter().map(with_before).chain(metal).collect_vec();
        if self.is_total {
            // Totals are compared with each other, so they all start with CPU and memory.
            pairs.truncate(most.max(2));
        }
        while pairs.len() > most {
            let emptiest = pairs.iter().position_min_by(|(_, a), (_, b)| a.share().total_cmp(&b.share()));
            pairs.remove(emptiest.unwrap_or(0));
        }
        if pairs.is_empty() {
            let words = if cell.is_empty() {
                ["empty".into(), "".into()]
            } else {
                ["no known host".into(), counted(cell.vms, "VM")]
            };
            return vec![first_that_fits(words.map(|words: String| vec![theme.dim.of(words)]), room)];
        }
        self.gauge_lines(&pairs, room)
    }

    /// Each pair is a gauge before and after the plan.
    fn gauge_lines(&self, pairs: &[(Gauge, Gauge)], room: usize) -> Vec<Spans> {
        let theme = self.theme;
        let label_width = widest(pairs.iter().map(|(_, gauge)| class_label(&gauge.class))).clamp(3, 5);
        let room = room.saturating_sub(label_width + 1);
        let exact = pairs.iter().map(|(before, after)| amounts(before, after)).collect_vec();
        let percents = pairs.iter().map(|(before, after)| shares(before.share(), after.share())).collect_vec();
        let (exact_width, percent_width) =
            (widest(&exact).max(if room > 20 { 9 } else { 7 }), widest(&percents).max(3));
        let (figures, figures_width) = match room {
            _ if room > exact_width + SHORTEST_BAR && !self.is_total => (exact, exact_width),
            _ if room > percent_width + SHORTEST_BAR || room < SHORTEST_BAR => (percents, percent_width),
            // A total and a plan are compared by their figures. Other cells are compared by their bars.
            _ if self.is_total || self.planned.is_some() => (percents, percent_width),
            _ => (vec![String::new(); pairs.len()], 0),
        };
        let overcommit_width =
            match room + label_width >= ROOM_FOR_OVERCOMMIT && self.planned.is_none() && !self.is_total {
                true => widest(pairs.iter().filter_map(|(_, gauge)| physical(gauge))).max(7) + 1,
                false => 0,
            };
        let bar_width = room.saturating_sub(figures_width + usize::from(figures_width > 0) + overcommit_width);
        let line = |((before, after), figure): (&(Gauge, Gauge), String)| {
            let mut spans = vec![theme.dim.of(fit(&class_label(&after.class), label_width) + " ")];
            if bar_width < SHORTEST_BAR {
                let style = if after.share() < 0.8 { PLAIN } else { theme.load_level(after.share()) };
                spans.push(style.of(format!("{figure:>figures_width$}")));
                return spans;
            }
            spans.extend(match after.class == METAL && before == after {
                true => metal_bar(self.cell.metal, bar_width, theme),
                false => change_bar(before.share(), after.share(), bar_width, theme),
            });
            spans.extend((figures_width > 0).then(|| PLAIN.of(format!(" {figure:>figures_width$}"))));
            spans.extend(physical(after).filter(|_| overcommit_width > 0).map(|note| theme.dim.of(format!(" {note}"))));
            spans
        };
        pairs.iter().zip(figures).map(line).collect()
    }
}
