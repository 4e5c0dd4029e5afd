//! The page of `capacity`: the room by size and zone, and the room that is stranded.

use std::cmp::Reverse;
use std::fmt::{Display, Formatter, Result};

use itertools::Itertools;
use ratatui::text::Span;

use super::table::Row;
use crate::estate::words::{counted, size};
use crate::estate::{CloudKind, class_label, quantity};
use crate::placement::planner::{Capacity, Limit, Size, SizeRoom, Stranded, ZoneRoom};
use crate::text::PLAIN;
use crate::text::page::{Page, sentence, widest};
use crate::text::words::few;

const MOST_STRANDED_SIZES: usize = 5;

/// A word for a cell of the table.
impl Display for Limit {
    fn fmt(&self, f: &mut Formatter) -> Result {
        f.write_str(match self {
            Limit::Resource { class } => return f.write_str(&class_label(class)),
            Limit::Storage => "disk",
            Limit::ServersPerHost => "limit",
            Limit::ReadyMachines => "Ready",
            Limit::HostsOutOfService => "out",
            Limit::NothingSuits => "-",
        })
    }
}

impl Limit {
    /// For a word that does not explain itself.
    pub fn legend(&self) -> Option<&'static str> {
        match self {
            Limit::Resource { .. } | Limit::Storage => None,
            Limit::ServersPerHost => Some("the scheduler or the server group allows no more servers on a host"),
            Limit::ReadyMachines => Some("only Ready machines count, because no VM host there can compose it"),
            Limit::HostsOutOfService => Some("the hosts that suit it are down, disabled or reserved"),
            Limit::NothingSuits => Some("nothing in the zone suits it"),
        }
    }
}

impl Size {
    pub fn figures(&self) -> String {
        format!("{}c {}", self.cores, size(self.memory_mib))
    }
}

impl Display for Size {
    fn fmt(&self, f: &mut Formatter) -> Result {
        f.write_str(&self.flavor.as_ref().map_or_else(|| self.figures(), ToString::to_string))
    }
}

impl Display for Stranded {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let free = few(self.free.iter().rev().map(|(class, amount)| quantity(class, *amount)));
        let hosts = format!("{} ({})", counted(self.hosts.len(), "host"), few(&self.hosts));
        write!(f, "{}: too little is free on {hosts}. Left there: {free}.", self.zone)
    }
}

impl Page<'_> {
    /// With at most `most_listed` of the hosts, and of the zones, whose loss is a problem.
    pub fn capacity(&mut self, capacity: &Capacity, most_listed: usize) {
        self.outages(&capacity.outages);
        self.losses_summary(capacity);
        self.room_table(capacity);
        self.stranded(capacity);
        if let Ok(losses) = &capacity.losses {
            self.losses(losses, capacity.kind, most_listed);
        }
    }

    fn room_table(&mut self, capacity: &Capacity) {
        let (theme, sizes) = (self.theme, &capacity.sizes);
        let project = capacity.project.as_ref().map(|name| format!(" for project {name}")).unwrap_or_default();
        self.section(&format!("How many more fit{project}, and what runs out"));
        if sizes.is_empty() {
            return self.hang([PLAIN.of("    ")], PLAIN, "There is no flavor that this request could use.");
        }
        let count =
            |count: usize, width: usize| if count == 0 { theme.misplaced } else { PLAIN }.of(format!("{count:width$}"));
        let digits = |counts: &mut dyn Iterator<Item = usize>| widest(counts.map(|count| count.to_string()));
        let total_width = digits(&mut sizes.iter().map(|size| size.more)).max("all".len());
        let zone_width = digits(&mut sizes.iter().flat_map(|size| &size.zones).map(|zone| zone.more));
        let zone_cell = |zone: &ZoneRoom| match (&zone.limit, zone.more) {
            (Limit::NothingSuits, 0) => theme.dim.of(format!("{:>zone_width$}", zone.limit.to_string())),
            (limit, more) => count(more, 0).content(format!("{more:zone_width$} {limit}")),
        };
        let row = |size: &SizeRoom| -> Row {
            let name = format!("{}{}", size.size, if size.doubt.is_some() { " ?" } else { "" });
            let figures = size.size.flavor.as_ref().map(|_| size.size.figures()).unwrap_or_default();
            let all = if size.zones.is_empty() { theme.warning.of("?") } else { count(size.more, total_width) };
            let quota =
                size.quota.as_ref().map_or(Span::default(), |quota| count(quota.allowed.min(size.more), "quota".len()));
            [PLAIN.of(name), theme.dim.of(figures), all, quota]
                .into_iter()
                .chain(size.zones.iter().map(zone_cell))
                .collect()
        };
        let has_quota = sizes.iter().any(|size| size.quota.is_some());
        let [name, figures] = match capacity.kind {
            CloudKind::Maas => ["size", ""],
            CloudKind::OpenStack => ["flavor", "size"],
        };
        let all = format!("{:>total_width$}", "all");
        let labels = [name, figures, &all, if has_quota { "quota" } else { "" }];
        let head =
            labels.into_iter().chain(capacity.zones.iter().map(|zone| zone.as_str())).map(|label| theme.dim.of(label));
        self.wide_table(&[head.collect()].into_iter().chain(sizes.iter().map(row)).collect_vec());

        self.gap();
        let limits = sizes.iter().flat_map(|size| &size.zones).map(|zone| &zone.limit).sorted().dedup();
        let legend = limits.filter_map(|limit| Some(format!("\"{limit}\": {}.", limit.legend()?)));
        let quota = has_quota.then(|| "\"quota\": how many of all those the project's quota allows.".into());
        let alone = (sizes.len() > 1).then(|| "Each row assumes that no other size is created.".into());
        for line in alone.into_iter().chain(quota).chain(legend) {
            self.hang([theme.dim.of("    · ")], theme.dim, &line);
        }
        let doubts =
            sizes.iter().filter_map(|size| Some((size.doubt.as_ref()?.to_string(), &size.size))).into_group_map();
        for (doubt, sizes) in doubts.into_iter().sorted_by(|a, b| a.0.cmp(&b.0)) {
            self.hang([theme.warning.of("    ? ")], PLAIN, &format!("{}: {}", few(sizes), sentence(&doubt)));
        }
    }

    /// It lists the sizes that lose a fifth or more of what the totals promise.
    pub fn stranded(&mut self, capacity: &Capacity) {
        let cells = capacity.sizes.iter().flat_map(|size| size.zones.iter().map(move |zone| (&size.size, zone)));
        let short = cells
            .filter(|(_, zone)| zone.by_totals > zone.more && zone.by_totals - zone.more >= zone.by_totals.div_ceil(5));
        let worst = short.sorted_by_key(|(_, zone)| (zone.more > 0, Reverse(zone.by_totals - zone.more))).collect_vec();
        if worst.is_empty() && capacity.stranded.is_empty() {
            return;
        }
        self.section("Stranded room");
        for stranded in &capacity.stranded {
            self.hang([self.theme.warning.of("    ▲ ")], PLAIN, &stranded.to_string());
        }
        for (size, ZoneRoom { zone, more, by_totals, .. }) in worst.iter().take(MOST_STRANDED_SIZES) {
            let text = format!("{zone}: room for {more} of {size}, not {by_totals}, as it is split among hosts.");
            self.hang([self.theme.warning.of("    ▲ ")], PLAIN, &text);
        }
        self.left_out(worst.len().saturating_sub(MOST_STRANDED_SIZES));
    }
}
