//! Each zone's use over time, and when it runs out at that rate.

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::usage::{Level, Usage};
use crate::estate::Text;

/// Older samples do not count.
pub const TREND_WINDOW: SignedDuration = SignedDuration::from_hours(14 * 24);
/// Over less time, the busy hours of a day look like growth.
pub const SHORTEST_TREND: SignedDuration = SignedDuration::from_hours(48);
const FEWEST_SAMPLES: usize = 6;
/// How much of the variation a straight line must explain.
const LEAST_FIT: f64 = 0.6;
/// No date is given that is further ahead than this many times the length of the history.
const FURTHEST: f64 = 10.0;
const DAY: f64 = 86_400.0;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ZoneTrend {
    pub zone: Text,
    /// The one that runs out first, or else the fullest, comes first. There is always one.
    pub resources: Vec<Trend>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Trend {
    pub class: Text,
    #[serde(flatten)]
    pub now: Level,
    /// The oldest first. The last is `now`.
    pub samples: Vec<Sample>,
    pub forecast: Forecast,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Sample {
    pub time: Timestamp,
    #[serde(flatten)]
    pub level: Level,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Forecast {
    TooLittleHistory,
    Full,
    NotGrowing,
    /// It has grown, but not at a steady rate.
    Uneven,
    /// It would run out too far ahead to say when.
    Growing {
        per_day: f64,
    },
    RunsOut {
        per_day: f64,
        at: Timestamp,
    },
}

/// `history` is in order of time. Its last entry is the present, which decides the zones and classes.
pub fn trends(history: &[(Timestamp, Usage)]) -> Vec<ZoneTrend> {
    let Some((now, present)) = history.last() else { return Vec::new() };
    let recent = &history[history.partition_point(|(time, _)| now.duration_since(*time) > TREND_WINDOW)..];
    let trend = |zone: &Text, class: &Text, now: Level| {
        let sample = |(time, usage): &(_, Usage)| Some(Sample { time: *time, level: *usage.get(zone)?.get(class)? });
        let samples: Vec<_> = recent.iter().filter_map(sample).collect();
        Trend { class: class.clone(), now, forecast: forecast(&samples), samples }
    };
    let zones = present.iter().filter(|(_, levels)| !levels.is_empty()).map(|(zone, levels)| {
        let mut resources: Vec<_> = levels.iter().map(|(class, level)| trend(zone, class, *level)).collect();
        resources.sort_by(|a, b| a.end().cmp(&b.end()).then(b.now.share().total_cmp(&a.now.share())));
        ZoneTrend { zone: zone.clone(), resources }
    });
    zones.collect()
}

impl Trend {
    fn end(&self) -> Timestamp {
        if let Forecast::RunsOut { at, .. } = self.forecast { at } else { Timestamp::MAX }
    }
}

fn forecast(samples: &[Sample]) -> Forecast {
    let Some((first, last)) = samples.first().zip(samples.last()) else { return Forecast::TooLittleHistory };
    let (length, free) = (last.time.duration_since(first.time), last.level.capacity.saturating_sub(last.level.used));
    if free == 0 {
        return Forecast::Full;
    }
    if samples.len() < FEWEST_SAMPLES || length < SHORTEST_TREND {
        return Forecast::TooLittleHistory;
    }
    let Line { per_day, fit } = Line::through(samples);
    if per_day <= 0.0 || last.level.used <= first.level.used {
        return Forecast::NotGrowing;
    }
    // One large rollout is not a rate, so each half must have grown.
    let (earlier, later) = samples.split_at(samples.len() / 2);
    if fit < LEAST_FIT || [earlier, later].into_iter().any(|half| Line::through(half).per_day <= 0.0) {
        return Forecast::Uneven;
    }
    let seconds_left = Some(free as f64 / per_day * DAY).filter(|left| *left <= length.as_secs_f64() * FURTHEST);
    match seconds_left.and_then(|left| last.time.checked_add(SignedDuration::from_secs(left.round() as i64)).ok()) {
        Some(at) => Forecast::RunsOut { per_day, at },
        None => Forecast::Growing { per_day },
    }
}

/// The least-squares line through what was used.
struct Line {
    per_day: f64,
    /// R squared.
    fit: f64,
}

impl Line {
    fn through(samples: &[Sample]) -> Line {
        let points = samples.iter().map(|it| (it.time.as_second() as f64 / DAY, it.level.used as f64));
        let (sum_x, sum_y) = points.clone().fold((0.0, 0.0), |sums, (x, y)| (sums.0 + x, sums.1 + y));
        let (mut xx, mut xy, mut yy) = (0.0, 0.0, 0.0);
        for (x, y) in points {
            let (x, y) = (x - sum_x / samples.len() as f64, y - sum_y / samples.len() as f64);
            (xx, xy, yy) = (xx + x * x, xy + x * y, yy + y * y);
        }
        if xx * yy > 0.0 {
            Line { per_day: xy / xx, fit: xy * xy / (xx * yy) }
        } else {
            Line { per_day: 0.0, fit: 0.0 }
        }
    }
}
