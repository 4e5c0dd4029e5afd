//! Kinds of value that several files have.

use std::time::Duration;

use jiff::SignedDuration;
use serde::Deserialize;
use url::Url;

use super::error::Problem;

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a text in quotes, or a list of them")]
pub enum OneOrMany<T> {
    One(T),
    Many(Vec<T>),
}

impl<T> OneOrMany<T> {
    pub fn as_slice(&self) -> &[T] {
        match self {
            OneOrMany::One(item) => std::slice::from_ref(item),
            OneOrMany::Many(items) => items,
        }
    }
}

/// `5s`, `2m`, `1m 30s`, `500ms`, or a number of seconds.
pub fn duration(text: &str) -> Result<Duration, Problem> {
    let text = text.trim().to_lowercase();
    let time = text.parse::<SignedDuration>().or_else(|_| format!("{text}s").parse());
    let time = time.map_err(|_| Problem::NotATime)?;
    let allowed = SignedDuration::from_millis(10)..=SignedDuration::from_hours(24);
    if allowed.contains(&time) { Ok(time.unsigned_abs()) } else { Err(Problem::TimeOutOfRange) }
}

/// A server's address. An error leaves the text out, because it may be a secret that was put in the wrong setting.
pub fn web_address(setting: &str, text: &str) -> Result<Url, Problem> {
    let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url = url.ok_or_else(|| Problem::NotAnAddress(setting.into()))?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err(Problem::LoginInAddress(setting.into()));
    }
    url.set_query(None);
    url.set_fragment(None);
    Ok(url)
}

/// Takes the spellings of true and false that YAML and OpenStack's INI files have.
pub fn boolean(setting: &str, text: &str) -> Result<bool, Problem> {
    match text.to_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Ok(true),
        "false" | "no" | "off" | "0" => Ok(false),
        _ => Err(Problem::NotTrueOrFalse(setting.into())),
    }
}
