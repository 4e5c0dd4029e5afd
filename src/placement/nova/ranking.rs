//! The total weights of the hosts that may take the next server. After most picks, only one of them changes.

use itertools::Itertools;

use super::weigh::{Scale, Weight};

/// Weights that differ by less than this are equal. The difference is a rounding error.
const TIE: f64 = 1e-9;

/// A host that passed for the first server.
pub(super) struct PassingHost {
    pub at: usize,
    /// How many more servers Placement would accept.
    pub claims: usize,
    /// How many more servers the filters would allow.
    pub passes: usize,
    /// How many more the filters would allow within this request. They see its earlier servers as builds.
    pub passes_at_once: usize,
    pub weight: Weight,
}

impl PassingHost {
    pub fn room(&self) -> usize {
        self.claims.min(self.passes)
    }

    /// Within one request, a full host still passes the filters and affects the weights. Only its claim fails.
    pub fn is_weighed(&self, together: bool) -> bool {
        self.passes.min(self.passes_at_once) > 0 && (together || self.claims > 0)
    }
}

pub(super) struct Ranking {
    scale: Scale,
    /// Each host that has room, as its index among the passing hosts with its total. The indexes rise.
    totals: Vec<(usize, f64)>,
}

impl Ranking {
    pub fn of(weighed: &[usize], passing: &[PassingHost]) -> Ranking {
        let scale = Scale::of(weighed.iter().map(|&index| &passing[index].weight));
        let with_room = weighed.iter().filter(|&&index| passing[index].claims > 0);
        Ranking { totals: with_room.map(|&index| (index, scale.total(&passing[index].weight))).collect(), scale }
    }

    /// The host at `index` has taken a server. Returns false if the ranking must be made again.
    pub fn update(&mut self, index: usize, old: &Weight, host: &PassingHost, together: bool) -> bool {
        let Ok(position) = self.totals.binary_search_by_key(&index, |(own, _)| *own) else { return true };
        match host.claims {
            0 => _ = self.totals.remove(position),
            _ => self.totals[position].1 = self.scale.total(&host.weight),
        }
        host.is_weighed(together) && self.scale.update(old, &host.weight)
    }

    /// The indexes of the `count` best hosts and of all that are tied with them, best first.
    pub fn best(&self, count: usize) -> Vec<usize> {
        let totals = self.totals.iter().map(|(_, total)| *total);
        let lowest = match count {
            0 | 1 => totals.reduce(f64::max),
            _ => totals.k_largest_by(count, f64::total_cmp).next_back(),
        };
        let lowest = lowest.unwrap_or_default() - TIE;
        best_first(self.totals.iter().filter(|(_, total)| *total >= lowest))
    }

    pub fn all(&self) -> Vec<usize> {
        best_first(self.totals.iter())
    }
}

/// Ties stay in their order.
fn best_first<'a>(totals: impl Iterator<Item = &'a (usize, f64)>) -> Vec<usize> {
    let keys = totals.map(|(index, total)| ((-total / TIE).round() as i64, *index));
    keys.sorted_unstable().map(|(_, index)| index).collect()
}
