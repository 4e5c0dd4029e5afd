//! What one cell of the grid says. Each part has several forms, and the longest that fits is used.

use itertools::Itertools;
use ratatui::text::Span;

use super::parts::{Spans, Wording, first_that_fits, hosts_out, joined, tally};
use super::planned_card;
use crate::estate::words::counted;
use crate::estate::{Cell, HostsOut};
use crate::findings::Kind;
use crate::live::Tally;
use crate::placement::planner::Size;
use crate::text::{PLAIN, TextStyle, Theme};
use crate::ui::query_result::PlannedCell;
use crate::ui::room::Room;

/// It marks a host that is in several pools, and the room of a cell that has such a host.
pub const IN_SEVERAL_POOLS: &str = "*";

pub struct Card<'a> {
    pub cell: &'a Cell,
    pub tally: Tally,
    pub room: CardRoom<'a>,
    /// If a plan changes the cell. Then `cell` is the cell after the plan.
    pub planned: Option<&'a PlannedCell>,
    /// It is the sum of a zone or a pool.
    pub is_total: bool,
    pub has_cursor: bool,
    pub changed: bool,
    pub theme: &'a Theme,
}

/// What still fits in the cell.
#[derive(Clone, Copy)]
pub enum CardRoom<'a> {
    Hidden,
    OfQuery(usize),
    OfSize(&'a Size, Room),
}

impl Card<'_> {
    /// The cell before the plan. Without a plan, it is the cell itself.
    pub fn before(&self) -> &Cell {
        self.planned.map_or(self.cell, |planned| &planned.before)
    }

    pub fn edge_style(&self) -> TextStyle {
        let theme = self.theme;
        match (self.room, self.tally.worst()) {
            _ if self.planned.is_some_and(|planned| planned.misplaced > 0) => theme.misplaced,
            _ if self.planned.is_some() => theme.accent,
            (CardRoom::OfQuery(1..), _) => theme.good,
            (CardRoom::OfQuery(0), _) => theme.border,
            (_, Some(kind @ (Kind::Misplaced | Kind::Stray))) => theme.kind(kind).0,
            _ if self.cell.out.down > 0 => theme.failed,
            _ if self.changed => theme.changed,
            _ if self.has_cursor => theme.accent,
            _ => theme.border,
        }
    }

    /// The findings, after the hosts that are out of service if `with_hosts` is set. With a plan, what it changes.
    pub fn marks(&self, room: usize, with_hosts: bool) -> Spans {
        if let Some(planned) = self.planned {
            return planned_card::counts(planned, self.theme);
        }
        let out = if with_hosts { self.cell.out } else { HostsOut::default() };
        let form = |(hosts, findings, kinds): (Wording, Wording, usize)| {
            let findings = tally(self.tally, self.theme, findings).into_iter().take(2 * kinds - 1).collect();
            joined([hosts_out(out, self.theme, hosts), findings], " ")
        };
        let forms = [
            (Wording::Short, Wording::Symbol, 3),
            (Wording::Short, Wording::Tight, 3),
            (Wording::Short, Wording::Tight, 1),
            (Wording::Tight, Wording::Tight, 3),
            (Wording::Tight, Wording::Tight, 1),
        ];
        let worst_two = form(forms[4]).into_iter().step_by(2).take(2).collect();
        first_that_fits(forms.into_iter().map(form).chain([worst_two]), room)
    }

    /// `3 ready · 2 hosts · 9 VMs`, or as much of that as fits.
    pub fn counts(&self, room: usize) -> Spans {
        let (theme, cell) = (self.theme, self.cell);
        let hosts = (!cell.hosts.is_empty()).then(|| theme.dim.of(counted(cell.hosts.len(), "host")));
        let vms = (cell.vms > 0).then(|| theme.dim.of(counted(cell.vms, "VM")));
        let parts = self.ready().into_iter().chain(hosts).chain(vms).collect_vec();
        let first =
            |count: usize| Itertools::intersperse(parts[..count].iter().cloned(), theme.dim.of(" · ")).collect();
        first_that_fits((0..=parts.len()).rev().map(first), room)
    }

    fn ready(&self) -> Option<Span<'static>> {
        let theme = self.theme;
        match self.cell.ready {
            ready if ready != self.before().ready => {
                Some(theme.accent.of(format!("{}→{ready} ready", self.before().ready)))
            }
            0 if self.cell.metal.total == 0 => None,
            0 => Some(theme.dim.of("0 ready")),
            ready => Some(theme.good.of(format!("{ready} ready"))),
        }
    }

    /// `room for 9 m1.large`, or `fits 9`.
    pub fn room(&self, room: usize) -> Spans {
        let theme = self.theme;
        let (style, forms) = match self.room {
            CardRoom::Hidden => return Vec::new(),
            CardRoom::OfQuery(0) => (theme.dim, vec!["no fit".into(), "0".into()]),
            CardRoom::OfQuery(count) => {
                (TextStyle(theme.good.0.bold()), vec![format!("fits {count}"), count.to_string()])
            }
            CardRoom::OfSize(size, Room::Fits(count)) => {
                let times = if size.flavor.is_some() { "" } else { " ×" };
                (PLAIN, vec![format!("room for {count}{times} {size}"), format!("fits {count}"), count.to_string()])
            }
            CardRoom::OfSize(size, Room::Full) => {
                (theme.warning, vec![format!("no room for {size}"), "no room".into(), "full".into()])
            }
            CardRoom::OfSize(size, Room::Unsuited) => (theme.dim, vec![format!("not for {size}"), "n/a".into()]),
            CardRoom::OfSize(_, Room::Unknown) => (theme.dim, vec!["room unknown".into(), "fits ?".into()]),
        };
        let is_marked = self.cell.hosts_in_several_pools > 0 && !self.is_total;
        let mark = is_marked.then(|| theme.accent.of(IN_SEVERAL_POOLS));
        first_that_fits(
            forms.into_iter().map(|words| [style.of(words)].into_iter().chain(mark.clone()).collect()),
            room,
        )
    }

    /// What to show in place of the hosts' gauges if none of them is in service. The longest form comes first.
    pub fn outage(&self) -> Option<(TextStyle, [&'static str; 3])> {
        let (theme, out, hosts) = (self.theme, self.cell.out, self.cell.hosts.len());
        Some(match hosts {
            _ if self.cell.hosts.is_empty() || out.total() < hosts => return None,
            1 if out.down == 1 => (theme.failed, ["its host is down", "down", "down"]),
            1 if out.disabled == 1 => (theme.warning, ["its host is disabled", "disabled", "off"]),
            _ if out.down == hosts => (theme.failed, ["all hosts are down", "down", "down"]),
            _ if out.disabled == hosts => (theme.warning, ["all hosts are disabled", "disabled", "off"]),
            _ if out.reserved == hosts => (theme.dim, ["reserved by Blazar", "reserved", "off"]),
            _ => (theme.warning, ["no host is in service", "none up", "off"]),
        })
    }
}
