//! When a change happened, in the local time zone.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use crate::live::Entry;

const DAY: &str = "%b %-d";
const DAY_AND_TIME: &str = "%b %-d %H:%M";

fn local(time: Timestamp) -> DateTime {
    TimeZone::system().to_datetime(time)
}

pub fn clock(time: Timestamp, format: &str) -> String {
    local(time).strftime(format).to_string()
}

/// `14:02:11` today, or else `Jan 1 14:02`. If nothing was watching: `13:02–14:20`, or `Jan 1–Jan 2`.
pub fn when(entry: &Entry, now: Timestamp) -> String {
    let is_today = |time| local(time).date() == local(now).date();
    let span = |after, format| format!("{}–{}", clock(after, format), clock(entry.time, format));
    match entry.after {
        None => clock(entry.time, if is_today(entry.time) { "%H:%M:%S" } else { DAY_AND_TIME }),
        Some(after) if is_today(after) => span(after, "%H:%M"),
        Some(after) if local(after).date() == local(entry.time).date() => clock(after, DAY),
        Some(after) => span(after, DAY),
    }
}

/// `None` for a change that was seen as it happened.
pub fn between(entry: &Entry) -> Option<String> {
    let [after, before] = [entry.after?, entry.time].map(|time| clock(time, DAY_AND_TIME));
    Some(format!("between {after} and {before}, while nothing was watching"))
}
