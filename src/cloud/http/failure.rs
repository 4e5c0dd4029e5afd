//! Turns a failed request into an `Error`.

use std::error::Error as StdError;
use std::io;
use std::time::Duration;

use itertools::Itertools;
use jiff::Timestamp;
use reqwest::header::HeaderValue;
use serde_json::Value;
use url::{Position, Url};

use super::secrets::Secrets;
use super::tls;
use crate::cloud::{Cause, ConnectFailure, Error, ErrorBody};
use crate::estate::Text;

const MAX_QUOTED_CHARS: usize = 300;
const MAX_RETRY_AFTER: Duration = Duration::from_secs(3600);

/// `host:port`, without the user and password that a URL may hold.
pub fn host_and_port(url: &Url) -> Text {
    url[Position::BeforeHost..Position::AfterPort].into()
}

pub(super) fn date(header: &HeaderValue) -> Option<Timestamp> {
    jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(header.as_bytes()).ok()
}

fn causes<'a>(error: &'a (dyn StdError + 'static)) -> impl Iterator<Item = &'a (dyn StdError + 'static)> {
    // An `io::Error` skips the error that it wraps when asked for its source.
    std::iter::successors(Some(error), |&error| match error.downcast_ref::<io::Error>() {
        Some(error) => error.get_ref().map(|inner| inner as _),
        None => error.source(),
    })
}

pub(super) fn of_transport(url: &Url, timeout: Duration, error: &reqwest::Error) -> Error {
    let server = host_and_port(url);
    let detail = causes(error).last().map(ToString::to_string).unwrap_or_default().to_lowercase();
    let detail = Text::from(detail.split(" (os error").next().unwrap_or_default());
    Error::from(match causes(error).find_map(|cause| cause.downcast_ref::<rustls::Error>()) {
        // TLS 1.3 refuses our certificate only after the handshake. Any other TLS error that late is a broken reply.
        Some(fault) if error.is_connect() || matches!(fault, rustls::Error::AlertReceived(_)) => {
            Cause::Tls { server, problem: tls::problem(fault) }
        }
        _ if error.is_connect() => {
            let reason = match () {
                () if error.is_dns() => ConnectFailure::UnknownName,
                () if error.is_timeout() => ConnectFailure::NoAnswer,
                () => ConnectFailure::Other(detail),
            };
            Cause::Unreachable { server, proxy: error.proxy_url().map(host_and_port), reason }
        }
        _ if error.is_timeout() => Cause::TimedOut { server, after: timeout },
        _ => Cause::CutOff { server, detail: detail.filled() },
    })
}

pub(super) fn error_body(body: &str, secrets: &Secrets) -> ErrorBody {
    if is_page(body.as_bytes()) {
        return ErrorBody::WebPage;
    }
    let json = serde_json::from_str::<Value>(body).ok();
    let message = secrets.mask(json.as_ref().map_or_else(|| body.to_owned(), message_in));
    let message = Text::from(message.split_whitespace().join(" ").chars().take(MAX_QUOTED_CHARS).collect::<String>());
    match json {
        Some(json) if json["itemNotFound"]["code"] == 404 || json["errors"][0]["status"] == 404 => {
            ErrorBody::OpenStackNotFound(message)
        }
        _ => message.filled().map_or(ErrorBody::Nothing, ErrorBody::Message),
    }
}

pub(super) fn is_page(body: &[u8]) -> bool {
    body.trim_ascii_start().starts_with(b"<")
}

pub(super) fn retry_after(header: &HeaderValue, skew_seconds: i64) -> Option<Duration> {
    let until = |date: Timestamp| (date.as_second() - Timestamp::now().as_second() - skew_seconds).max(0);
    let seconds = header.to_str().ok()?.parse().ok().or_else(|| date(header).map(|date| until(date).unsigned_abs()))?;
    Some(Duration::from_secs(seconds).min(MAX_RETRY_AFTER))
}

/// Each OpenStack service wraps its message in its own way, and MAAS lists messages by field.
fn message_in(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(message_in).join(" "),
        Value::Object(fields) => match fields.get("message").or(fields.get("detail")) {
            Some(message) => message_in(message),
            None => fields.values().map(message_in).join(" "),
        },
        _ => String::new(),
    }
}
