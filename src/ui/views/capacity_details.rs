//! All about one row of the Capacity view.

use itertools::Itertools;

use crate::estate::CloudKind;
use crate::estate::words::counted;
use crate::placement::planner::{Capacity, Loss, SizeRoom, ZoneRoom};
use crate::text::page::{Page, abridge, fit, sentence, widest};
use crate::text::words::few;
use crate::text::{PLAIN, TextStyle, Theme};
use crate::ui::app::App;
use crate::ui::capacity_report::is_harmful;
use crate::ui::list::Row;

/// A zone can have thousands of machines. A dialog names this many.
pub const MOST_NAMES: usize = 500;

/// Writes about the row under the cursor, with at most `most_names` machines. Returns the title.
pub fn write(page: &mut Page, app: &App, most_names: usize) -> Option<String> {
    let capacity = app.capacity_figures()?;
    match app.row()? {
        Row::Size(at) => {
            let room = capacity.sizes.get(at)?;
            write_size(page, room, capacity);
            let figures = room.size.flavor.as_ref().map(|_| format!(" ({})", room.size.figures()));
            Some(format!("Room for {}{}", room.size, figures.unwrap_or_default()))
        }
        Row::Failure(line) => {
            let (kind, loss) = app.capacity_report()?.failure(line)?;
            write_failure(page, loss, capacity.kind, most_names);
            Some(format!("If {kind} {} fails", loss.name))
        }
        _ => None,
    }
}

fn write_size(page: &mut Page, room: &SizeRoom, capacity: &Capacity) {
    let theme = page.theme;
    if let Some(doubt) = &room.doubt {
        page.bullet((theme.warning, "?"), &sentence(&doubt.to_string()));
    }
    if !room.zones.is_empty() {
        page.say(PLAIN, &format!("There is room for {} more, if no other size is created.", room.more));
    }
    if let Some(quota) = &room.quota {
        let style = if quota.allowed < room.more { theme.warning } else { PLAIN };
        page.say(style, &format!("The quota allows {}: {quota}.", quota.allowed));
    }
    page.gap();
    let width = widest(&capacity.zones).min(page.width / 4);
    let digits = widest(room.zones.iter().map(|zone| zone.more.to_string()));
    for zone in &room.zones {
        let count = if zone.more == 0 { theme.misplaced } else { theme.good }.of(format!("  {:digits$}  ", zone.more));
        page.hang([theme.title.of(fit(&abridge(&zone.zone, width), width)), count], PLAIN, &zone_text(zone));
    }
    page.gap();
    for stranded in &capacity.stranded {
        page.bullet((theme.warning, "▲"), &stranded.to_string());
    }
    page.trim();
}

fn zone_text(room: &ZoneRoom) -> String {
    let limit = room.limit.legend().map_or_else(|| format!("{} runs out first", room.limit), String::from);
    let ready = (room.ready > 0).then(|| counted(room.ready, "Ready machine"));
    let stranded =
        (room.by_totals > room.more).then(|| format!("the zone's free totals would hold {}", room.by_totals));
    ready.into_iter().chain([limit]).chain(stranded).join("; ")
}

/// On MAAS a failure always loses machines, so none gets a tick.
pub fn failure_mark(loss: &Loss, cloud: CloudKind, theme: &Theme) -> (TextStyle, &'static str) {
    match cloud {
        _ if is_harmful(loss) => (theme.misplaced, "✖"),
        CloudKind::OpenStack => (theme.good, "✔"),
        CloudKind::Maas => (theme.dim, "·"),
    }
}

pub fn failure_result(loss: &Loss, cloud: CloudKind) -> String {
    let servers = counted(loss.machines, "server");
    match (cloud, loss.stuck.len()) {
        (CloudKind::OpenStack, 0) => format!("other hosts have room for its {servers}"),
        (CloudKind::OpenStack, stuck) => format!("{stuck} of {servers} would have nowhere to go"),
        (CloudKind::Maas, _) => {
            let groups = (!loss.groups.is_empty()).then(|| few(&loss.groups));
            [format!("{} lost", counted(loss.lost.len(), "machine"))].into_iter().chain(groups).join("; ")
        }
    }
}

fn write_failure(page: &mut Page, loss: &Loss, cloud: CloudKind, most_names: usize) {
    let theme = page.theme;
    let headline = match cloud {
        CloudKind::OpenStack => sentence(&failure_result(loss, cloud)),
        CloudKind::Maas => format!("{} would be lost. MAAS cannot move machines.", counted(loss.lost.len(), "machine")),
    };
    page.bullet(failure_mark(loss, cloud, theme), &headline);
    for group in loss.groups.iter().take(most_names) {
        page.bullet((theme.misplaced, "✖"), &format!("{group}."));
    }
    page.gap();
    let stuck = &loss.stuck[..loss.stuck.len().min(most_names)];
    let names = widest(stuck.iter().map(|server| &server.name)).min(page.width / 3);
    let flavors = widest(stuck.iter().map(|server| &server.flavor)).min(page.width / 4);
    for server in stuck {
        let name = PLAIN.of(format!("  {}  ", fit(&abridge(&server.name, names), names)));
        page.hang([name, theme.dim.of(fit(&server.flavor, flavors) + "  ")], PLAIN, &server.reason.to_string());
    }
    if !loss.lost.is_empty() {
        page.hang([PLAIN.of("  ")], PLAIN, &loss.lost.iter().take(most_names).join(", "));
    }
    let left_out = (loss.stuck.len() + loss.lost.len()).saturating_sub(most_names);
    if left_out > 0 {
        page.hang([PLAIN.of("  ")], theme.dim, &format!("And {left_out} more. placewatch capacity --json lists all."));
    }
    page.trim();
}
