//! A zone's use over time: a small line, and where it leads.

use itertools::Itertools;

use super::page::{Page, fit, widest};
use super::theme::{PLAIN, TextStyle, Theme};
use crate::estate::words::{age, counted};
use crate::estate::{class_label, figure};
use crate::history::{Forecast, SHORTEST_TREND, Trend, ZoneTrend};

const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
/// The line's height stands for at least this share of the capacity, so that a small change looks small.
const LEAST_RANGE: f64 = 0.1;
const PRINTED_WIDTH: usize = 14;
const SOON_HOURS: i64 = 7 * 24;

impl Trend {
    /// The share in use, from the oldest sample to now, in at most `width` columns. A time with no sample is blank.
    pub fn sparkline(&self, width: usize) -> String {
        let [first, .., last] = &self.samples[..] else { return String::new() };
        let shares = || self.samples.iter().map(|sample| sample.level.share());
        let lowest = shares().fold(f64::INFINITY, f64::min);
        let range = (shares().fold(0.0, f64::max) - lowest).max(LEAST_RANGE);
        let length = last.time.duration_since(first.time).as_secs_f64().max(1.0);
        let mut line = vec![' '; width.min(self.samples.len())];
        let last_column = line.len().saturating_sub(1) as f64;
        for (sample, share) in self.samples.iter().zip(shares()) {
            let column = (sample.time.duration_since(first.time).as_secs_f64() / length * last_column).round();
            if let Some(bar) = line.get_mut(column as usize) {
                *bar = BARS[((share - lowest) / range * (BARS.len() - 1) as f64).round() as usize];
            }
        }
        line.into_iter().collect()
    }

    /// `full in 9 days`, if there is such a date.
    pub fn runs_out(&self) -> Option<String> {
        Some(match self.hours_left()? {
            ..=1 => "full within 2 hours".into(),
            hours @ 2..48 => format!("full in {hours} hours"),
            hours => format!("full in {} days", hours / 24),
        })
    }

    fn hours_left(&self) -> Option<i64> {
        let Forecast::RunsOut { at, .. } = self.forecast else { return None };
        Some(at.duration_since(self.samples.last()?.time).as_hours())
    }

    pub fn outlook(&self) -> String {
        let rate = |per_day: f64| match per_day {
            ..0.95 => format!("{} in {:.0} days", figure(&self.class, 1), (1.0 / per_day).max(2.0)),
            _ => format!("{} a day", figure(&self.class, per_day.round() as u64)),
        };
        match self.forecast {
            Forecast::TooLittleHistory => {
                format!("a forecast needs {} of history", counted(SHORTEST_TREND.as_hours() / 24, "day"))
            }
            Forecast::Full => "full now".into(),
            Forecast::NotGrowing => "not growing".into(),
            Forecast::Uneven => "growing, but too unevenly for a forecast".into(),
            Forecast::Growing { per_day } => format!("growing by {}", rate(per_day)),
            Forecast::RunsOut { per_day, .. } => {
                format!("growing by {}; {} at that rate", rate(per_day), self.runs_out().unwrap_or_default())
            }
        }
    }
}

impl Theme {
    pub fn trend(&self, trend: &Trend) -> TextStyle {
        let is_pressing = trend.forecast == Forecast::Full || trend.hours_left().is_some_and(|left| left < SOON_HOURS);
        if is_pressing { self.warning } else { self.dim }
    }
}

impl Page<'_> {
    /// A line for each zone, about its tightest resource.
    pub fn trends(&mut self, zones: &[ZoneTrend]) {
        let theme = self.theme;
        let shown = zones.iter().filter_map(|zone| Some((&zone.zone, zone.resources.first()?))).collect_vec();
        let names = widest(shown.iter().map(|(zone, _)| zone));
        let classes = widest(shown.iter().map(|(_, trend)| class_label(&trend.class)));
        for (zone, trend) in shown {
            let length =
                trend.samples.first().zip(trend.samples.last()).map(|(first, last)| age(first.time, last.time));
            let lead = [
                theme.title.of(fit(zone, names + 2)),
                PLAIN.of(format!("{} {:3.0}%  ", fit(&class_label(&trend.class), classes), trend.now.share() * 100.0)),
                theme.gauge.of(fit(&trend.sparkline(PRINTED_WIDTH), PRINTED_WIDTH)),
                theme.dim.of(format!(" {:>3}  ", length.unwrap_or_default())),
            ];
            self.hang(lead, theme.trend(trend), &trend.outlook());
        }
    }
}
