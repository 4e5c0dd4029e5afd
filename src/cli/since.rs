//! The value of `changes --since`.

use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, civil};

/// `24h` or `7d` ago, or a date, or a date and time. Without an offset, those are local.
pub fn parse(text: &str) -> Result<Timestamp, &'static str> {
    let now = Timestamp::now();
    let ago = || now.to_zoned_datetime(TimeZone::UTC).checked_sub(text.parse::<Span>().ok()?.abs()).ok();
    let local = || text.parse::<civil::DateTime>().ok()?.to_zoned_datetime(TimeZone::system()).ok();
    match text.parse().ok().or_else(|| Some(ago().or_else(local)?.timestamp())) {
        Some(since) if since > now => Err("that is in the future"),
        Some(since) => Ok(since),
        None => Err("give a length of time such as 90m, 24h or 7d, or a time such as 2026-05-04 or 2026-05-04T09:00"),
    }
}
