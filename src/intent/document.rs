//! Tells the kinds of file apart, and decodes JSON and YAML with errors that quote nothing from them.

use std::collections::HashMap;

use itertools::Itertools;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;

use super::error::{Cause, Problem};
use crate::estate::Text;

pub const MAX_BYTES: usize = 64 * 1024 * 1024;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Policy,
    Juju,
    Kubernetes,
    Terraform,
}

/// A document's top-level keys, without their values.
pub type Keys = HashMap<Text, IgnoredAny>;

pub fn format_of(name: &str, text: &str) -> Result<Format, Problem> {
    if text.len() > MAX_BYTES {
        return Err(Cause::TooLarge { limit_mib: MAX_BYTES >> 20 }.into());
    }
    let mut lines =
        (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty() && !line.trim().starts_with('#'));
    let Some((number, first)) = lines.next().map(|(number, line)| (number, line.trim())) else {
        return if name.ends_with(".toml") { Ok(Format::Policy) } else { Err(Cause::Empty.into()) };
    };
    if first.starts_with("[[") || is_toml(first) {
        return Ok(Format::Policy);
    }
    if first.split_whitespace().take(2).eq(["Model", "Controller"]) {
        return Err(Cause::JujuTable.into());
    }
    if !is_json(text) {
        let is_yaml = first.contains(':') || first.starts_with(['%', '-']);
        let starts_export = |line: &str| line.starts_with('{') || (!is_yaml && line.starts_with("model:"));
        if !first.starts_with(['%', '-']) && lines.any(|(_, line)| starts_export(line)) {
            return Err(Cause::TextBeforeDocument.at(number, 1));
        }
        if !is_yaml {
            return Err(Cause::UnknownKind.into());
        }
    }
    let formats: Vec<Format> = decode::<Keys>(text)?.iter().map(format_by_keys).try_collect()?;
    match formats.first() {
        None => Err(Cause::Empty.into()),
        Some(&format) if formats.iter().all_equal() => Ok(format),
        Some(_) => Err(Cause::MixedTools.into()),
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

fn format_by_keys(keys: &Keys) -> Result<Format, Cause> {
    let has = |key: &str| keys.contains_key(key);

    if has("model") && (has("machines") || has("applications")) {
        Ok(Format::Juju)
    } else if has("kind") && (has("metadata") || has("items")) {
        Ok(Format::Kubernetes)
    } else if has("encrypted_data") {
        Err(Cause::EncryptedState)
    } else if has("terraform_version") && has("modules") {
        Err(Cause::OldState)
    } else if has("format_version")
        || has("terraform_version")
        || has("lineage")
        || (has("resources") && has("version"))
    {
        Ok(Format::Terraform)
    } else if has("items") {
        // kubectl writes `kind` after `items`, and YAML that stops early is still YAML.
        Err(Cause::ListWithoutKind)
    } else if has("applications") {
        Err(Cause::JujuBundle)
    } else {
        Err(Cause::UnknownKind)
    }
}

/// Every document in the text, so that the outputs of several commands can follow one another.
pub fn decode<T: DeserializeOwned>(text: &str) -> Result<Vec<T>, Problem> {
    if is_json(text) {
        let documents = serde_json::Deserializer::from_str(text).into_iter().try_collect();
        return documents.map_err(|error| Problem {
            position: Some((error.line() as u64, error.column().max(1) as u64)),
            cause: Cause::Json(reason(&error.to_string()).into()),
        });
    }
    let options = serde_saphyr::options! {
        with_snippet: false,
        strict_booleans: true,
        non_finite_float_policy: serde_saphyr::NonFiniteFloatPolicy::AsString,
        // The size limit bounds these.
        budget: serde_saphyr::budget! {
            max_events: usize::MAX,
            max_nodes: usize::MAX,
            max_documents: usize::MAX,
            // A bundle may use one anchor hundreds of times. Other limits bound what aliases expand to.
            enforce_alias_anchor_ratio: false,
        },
    };
    serde_saphyr::from_multiple_with_options(text, options).map_err(|error| Problem {
        position: error.location().map(|place| (place.line(), place.column())),
        cause: Cause::Yaml(reason(&error.render_with_formatter(&serde_saphyr::UserMessageFormatter)).into()),
    })
}

/// A decoder's message without its position, and without the value that it met, which may be a secret.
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
