//! The tables, printed a row at a time.

use std::fmt;
use std::time::Duration;

#[derive(Clone, Copy)]
pub struct Figure {
    value: f64,
    unit: &'static str,
}

pub fn figure(value: f64, unit: &'static str) -> Figure {
    Figure { value, unit }
}

pub fn mib(value: f64) -> Figure {
    figure(value, " MiB")
}

impl From<Duration> for Figure {
    fn from(time: Duration) -> Figure {
        figure(time.as_secs_f64(), " s")
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Figure { value: seconds @ ..1.0, unit: " s" } => figure(seconds * 1000.0, " ms").fmt(f),
            Figure { value, unit } if value >= 100.0 || value.fract() == 0.0 => write!(f, "{value:.0}{unit}"),
            Figure { value: value @ ..2.0, unit } => write!(f, "{value:.2}{unit}"),
            Figure { value, unit } => write!(f, "{value:.1}{unit}"),
        }
    }
}

pub fn heading(title: &str) {
    let load = std::fs::read_to_string("/proc/loadavg").unwrap_or_default();
    println!("\n{title} (load average {})\n", load.split(' ').next().unwrap_or_default());
    println!("| Work | placewatch | Baseline | Ratio | Target |\n|---|---|---|---|---|");
}

/// Ours should be so many `times` smaller than the baseline.
pub fn versus(work: &str, ours: impl Into<Figure>, baseline: impl Into<Figure>, times: f64) {
    let (ours, baseline) = (ours.into(), baseline.into());
    let ratio = baseline.value / ours.value;
    println!("| {work} | {ours} | {baseline} | {} | {times}x{} |", figure(ratio, "x"), verdict(ratio >= times));
}

pub fn at_most(work: &str, ours: impl Into<Figure>, limit: impl Into<Figure>) {
    let (ours, limit) = (ours.into(), limit.into());
    println!("| {work} | {ours} | | | at most {limit}{} |", verdict(ours.value <= limit.value));
}

/// A figure that has no target.
pub fn note(work: &str, ours: impl Into<Figure>) {
    println!("| {work} | {} | | | |", ours.into());
}

fn verdict(is_met: bool) -> &'static str {
    if is_met { "" } else { ": **missed**" }
}

/// The time that this `share` of the times do not exceed.
pub fn percentile(mut times: Vec<Duration>, share: f64) -> Duration {
    times.sort();
    let rank = (times.len() as f64 * share).ceil() as usize;
    times.get(rank.saturating_sub(1)).copied().unwrap_or_default()
}
