//! Failed requests in an operator's words: the cause, a semicolon, and what to do.

use std::error::Error as StdError;
use std::io;
use std::time::Duration;

use itertools::Itertools;
use jiff::Timestamp;
use reqwest::header::{HeaderValue, LOCATION, RETRY_AFTER};
use serde_json::Value;
use url::{Position, Url};

use super::http::{Http, Reply};
use super::{Error, ErrorKind, tls};

const MAX_QUOTED_CHARS: usize = 300;
const MAX_RETRY_AFTER: Duration = Duration::from_secs(3600);

/// `host:port`, without the user and password that a URL may hold.
pub(super) fn server(url: &Url) -> &str {
    &url[Position::BeforeHost..Position::AfterPort]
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

pub(super) fn of_transport(http: &Http, url: &Url, error: &reqwest::Error) -> Error {
    let server = server(url);
    let cause = causes(error).last().map(ToString::to_string).unwrap_or_default().to_lowercase();
    let cause = cause.split(" (os error").next().unwrap_or_default();
    let (kind, message) = match causes(error).find_map(|cause| cause.downcast_ref::<rustls::Error>()) {
        // In TLS 1.3 a refusal of our certificate comes after the handshake. Any other late fault is a broken reply.
        Some(fault) if error.is_connect() || matches!(fault, rustls::Error::AlertReceived(_)) => {
            (ErrorKind::Tls, tls::explain(fault, server))
        }
        _ if error.is_connect() => (ErrorKind::Unreachable, unreachable(server, error, cause)),
        _ if error.is_timeout() => {
            let limit = http.network().timeout;
            (ErrorKind::Interrupted, format!("{server} timed out after {limit:?}; if it is only slow, raise timeout"))
        }
        _ => (ErrorKind::Interrupted, format!("the reply from {server} was cut off: {cause}")),
    };
    Error::new(kind, message)
}

fn unreachable(server: &str, error: &reqwest::Error, cause: &str) -> String {
    let cause = match cause {
        _ if error.is_dns() => "the name does not resolve",
        _ if error.is_timeout() => "no answer",
        cause => cause,
    };
    match error.proxy_url().map(self::server) {
        Some(proxy) => format!("cannot reach {server} through the proxy {proxy}: {cause}; check it and NO_PROXY"),
        None => format!("cannot reach {server}: {cause}; check the address, and any tunnel or proxy"),
    }
}

pub(super) async fn of_status(reply: Reply) -> Error {
    let (status, url) = (reply.status(), reply.url().clone());
    let (server, code) = (server(&url), status.as_u16());
    if code == 401 {
        // MAAS's body holds the true secret, so it is never read.
        return Error::new(ErrorKind::Login, format!("{server} refused the credentials"));
    }
    let retry_after = reply.headers().get(RETRY_AFTER).and_then(|header| retry_after(header, reply.http()));
    let target = reply.headers().get(LOCATION).and_then(|header| url.join(header.to_str().ok()?).ok());
    let http = reply.http().clone();
    let body = reply.start().await;
    let detail = match (code, target) {
        (300..400, Some(to)) => {
            let to = http.without_secrets(format!("{}://{}{}", to.scheme(), self::server(&to), to.path()));
            format!(", to {to}; redirects are not followed, so set the final address")
        }
        (407, _) => "; put the user and password in the proxy's URL".into(),
        _ => match body.clone() {
            body if is_page(body.as_bytes()) => " with a web page, perhaps a proxy's".into(),
            body => match http.without_secrets(complaint(&body)).split_whitespace().join(" ") {
                said if said.is_empty() => said,
                said => format!(": {}", said.chars().take(MAX_QUOTED_CHARS).collect::<String>()),
            },
        },
    };
    let status = format!("{code} {}", status.canonical_reason().unwrap_or_default());
    let message = format!("{server} answered {}{detail}", status.trim_end());
    Error {
        is_web_page: is_page(body.as_bytes()),
        is_openstack_not_found: code == 404 && is_openstack_not_found(&body),
        ..Error::new(ErrorKind::Status { code, retry_after }, message)
    }
}

/// Nova and Placement each have their own form of 404. A proxy's has neither.
fn is_openstack_not_found(body: &str) -> bool {
    serde_json::from_str::<Value>(body)
        .is_ok_and(|body| body["itemNotFound"]["code"] == 404 || body["errors"][0]["status"] == 404)
}

pub(super) fn is_page(body: &[u8]) -> bool {
    body.trim_ascii_start().starts_with(b"<")
}

fn retry_after(header: &HeaderValue, http: &Http) -> Option<Duration> {
    let until = |date: Timestamp| (date.as_second() - Timestamp::now().as_second() - http.skew_seconds()).max(0);
    let seconds = header.to_str().ok()?.parse().ok().or_else(|| date(header).map(|date| until(date).unsigned_abs()))?;
    Some(Duration::from_secs(seconds).min(MAX_RETRY_AFTER))
}

/// The sentence in an error's body. Each OpenStack service wraps it in its own way, and MAAS lists them by field.
fn complaint(body: &str) -> String {
    fn sentences(value: &Value) -> String {
        match value {
            Value::String(text) => text.clone(),
            Value::Array(items) => items.iter().map(sentences).join(" "),
            Value::Object(fields) => match fields.get("message").or(fields.get("detail")) {
                Some(said) => sentences(said),
                None => fields.values().map(sentences).join(" "),
            },
            _ => String::new(),
        }
    }
    serde_json::from_str(body).map_or_else(|_| body.to_owned(), |value| sentences(&value))
}
