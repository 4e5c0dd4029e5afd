//! Each zone's use over time, from the kept history.

use itertools::Itertools;

use super::parts::Spans;
use crate::estate::class_label;
use crate::estate::words::{age, counted};
use crate::history::{Forecast, Trend, ZoneTrend};
use crate::text::page::Page;
use crate::ui::app::App;

/// The current source's zones that have a line to draw, with the tightest resource of each.
fn of_source(app: &App) -> impl Iterator<Item = (&ZoneTrend, &Trend)> {
    let zones = app.data.overview.sources.get(app.source).into_iter().flat_map(|source| source.trends.iter());
    zones.filter_map(|zone| Some((zone, zone.resources.first().filter(|trend| trend.samples.len() > 1)?)))
}

/// Those that run out first come first.
fn by_urgency(app: &App) -> Vec<(&ZoneTrend, &Trend)> {
    let end = |trend: &Trend| if let Forecast::RunsOut { at, .. } = trend.forecast { Some(at) } else { None };
    of_source(app).sorted_by_key(|(_, trend)| (end(trend).is_none(), end(trend))).collect()
}

/// For under a zone's name in the grid: the line, then its resource and how long a time it covers.
pub fn under_zone(app: &App, name: &str, width: usize) -> Vec<Spans> {
    let Some((_, trend)) = of_source(app).find(|(zone, _)| zone.zone == name) else { return Vec::new() };
    let length = trend.samples.first().zip(trend.samples.last()).map(|(first, last)| age(first.time, last.time));
    let label = format!("{} {}", class_label(&trend.class), length.unwrap_or_default());
    let label = if label.len() > width { class_label(&trend.class) } else { label };
    vec![vec![app.theme.trend(trend).of(trend.sparkline(width))], vec![app.theme.dim.of(label)]]
}

/// For under the grid: the zone that runs out first, and when.
pub fn first_to_run_out(app: &App) -> Option<Spans> {
    let (zone, trend) = *by_urgency(app).first()?;
    Some(vec![app.theme.trend(trend).of(format!("{} {} {}", zone.zone, class_label(&trend.class), trend.runs_out()?))])
}

/// At most `most` zones. Returns the title.
pub fn write(page: &mut Page, app: &App, most: usize) -> Option<Spans> {
    let (zones, source) = (by_urgency(app), app.data.overview.sources.get(app.source)?);
    page.trends(&zones.iter().take(most).map(|(zone, _)| (*zone).clone()).collect_vec());
    let mut title = vec![app.theme.title.of(format!("use over time in {}", source.name))];
    if zones.len() > most {
        title.push(app.theme.dim.of(format!("  {} in 6 Sources", counted(zones.len() - most, "more zone"))));
    }
    (!page.lines.is_empty()).then_some(title)
}
