//! Tells the kinds of file apart, and decodes JSON and YAML with errors that quote nothing from them.

use std::collections::HashMap;

use itertools::Itertools;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;

use super::MAX_BYTES;
use crate::estate::Text;

const EXPECTED: &str = "expected a policy file, or JSON or YAML from juju status, kubectl get or Terraform";

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Policy,
    Juju,
    Kubernetes,
    Terraform,
}

pub struct Problem {
    pub place: Option<(u64, u64)>,
    pub message: String,
}

impl Problem {
    pub fn new(message: impl Into<String>) -> Problem {
        Problem { place: None, message: message.into() }
    }
}

type Keys = HashMap<Text, IgnoredAny>;

pub fn format_of(name: &str, text: &str) -> Result<Format, Problem> {
    if text.len() > MAX_BYTES {
        return Err(Problem::new(format!("it is over the limit of {} MiB", MAX_BYTES >> 20)));
    }
    let first_line = text.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#'));
    match first_line {
        None if name.ends_with(".toml") => return Ok(Format::Policy),
        Some(line) if line.starts_with("[[") || is_toml(line) => return Ok(Format::Policy),
        Some(line) if line.split_whitespace().take(2).eq(["Model", "Controller"]) => {
            return Err(Problem::new("this is juju's table; use `juju status --format json`"));
        }
        Some(line) if !is_json(text) && !line.contains(':') && !line.starts_with(['%', '-', '{']) => {
            return Err(Problem::new(EXPECTED));
        }
        _ => {}
    }
    let formats: Vec<Format> = decode::<Keys>(text)?.iter().map(format_by_keys).try_collect()?;
    match formats.first() {
        None => Err(Problem::new("it is empty")),
        Some(&format) if formats.iter().all_equal() => Ok(format),
        Some(_) => Err(Problem::new("it mixes the exports of different tools; give each on its own")),
    }
}

/// `[table]` or `key = value`.
fn is_toml(line: &str) -> bool {
    let is_key = |key: &str| !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
    let header = line.strip_prefix('[').and_then(|rest| rest.split_once(']'));
    header.or(line.split_once('=')).is_some_and(|(key, _)| is_key(key.trim()))
}

pub fn is_json(text: &str) -> bool {
    text.trim_start().starts_with('{')
}

fn format_by_keys(keys: &Keys) -> Result<Format, Problem> {
    let has = |key: &str| keys.contains_key(key);
    let refuse = |reason: &str| Err(Problem::new(reason));
    if has("model") && (has("machines") || has("applications")) {
        Ok(Format::Juju)
    } else if has("kind") && (has("metadata") || has("items")) {
        Ok(Format::Kubernetes)
    } else if has("encrypted_data") {
        refuse("the state is encrypted; use `tofu show -json`")
    } else if has("terraform_version") && has("modules") {
        refuse("the state is older than version 4; use `terraform show -json`")
    } else if has("format_version")
        || has("terraform_version")
        || has("lineage")
        || (has("resources") && has("version"))
    {
        Ok(Format::Terraform)
    } else if has("items") {
        // kubectl writes `kind` after `items`, and YAML that stops early is still YAML.
        refuse("the list has no `kind`, so it may have been cut short")
    } else if has("applications") {
        refuse("this is a Juju bundle, which names no machines; use `juju status --format json`")
    } else {
        refuse(EXPECTED)
    }
}

/// Every document in the text, so that the outputs of several commands can follow one another.
pub fn decode<T: DeserializeOwned>(text: &str) -> Result<Vec<T>, Problem> {
    if is_json(text) {
        let documents = serde_json::Deserializer::from_str(text).into_iter().try_collect();
        return documents.map_err(|error| Problem {
            place: Some((error.line() as u64, error.column().max(1) as u64)),
            message: format!("bad JSON: {}", reason(&error.to_string())),
        });
    }
    let options = serde_saphyr::options! {
        with_snippet: false,
        strict_booleans: true,
        non_finite_float_policy: serde_saphyr::NonFiniteFloatPolicy::AsString,
        // The size limit bounds these.
        budget: serde_saphyr::budget! { max_events: usize::MAX, max_nodes: usize::MAX, max_documents: usize::MAX },
    };
    serde_saphyr::from_multiple_with_options(text, options).map_err(|error| Problem {
        place: error.location().map(|place| (place.line(), place.column())),
        message: format!("bad YAML: {}", reason(&error.render_with_formatter(&serde_saphyr::UserMessageFormatter))),
    })
}

/// A decoder's message without its place, and without the value that it met, which may be a secret.
fn reason(message: &str) -> String {
    let message = message.rsplit_once(" at line ").map_or(message, |(message, _)| message);
    match message.rsplit_once(", expected ") {
        Some((_, expected)) if message.starts_with("invalid ") => format!("expected {expected}"),
        _ => message.to_owned(),
    }
}

/// The text or number at a JSON pointer, unless it is empty.
pub fn text_at(value: &Value, pointer: &str) -> Option<Text> {
    match value.pointer(pointer)? {
        Value::String(text) => Text::from(text.as_str()).filled(),
        Value::Number(number) => Some(number.to_string().into()),
        _ => None,
    }
}

/// The number at a JSON pointer, unless it is 0.
pub fn amount_at(value: &Value, pointer: &str) -> Option<u64> {
    text_at(value, pointer)?.parse::<f64>().ok().map(|amount| amount as u64).filter(|&amount| amount > 0)
}

pub fn items_at<'a>(value: &'a Value, pointer: &str) -> &'a [Value] {
    value.pointer(pointer).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

pub fn texts_at(value: &Value, pointer: &str) -> Vec<Text> {
    items_at(value, pointer).iter().filter_map(|item| text_at(item, "")).collect()
}
