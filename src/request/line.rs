//! Our own query line: Juju's constraints and directives, with more keys and fewer rules about spelling.

use std::collections::HashSet;
use std::ops::Range;

use super::error::{ParseError, Problem, Warning};
use super::keys::known_key;
use super::kinds::{Outage, Request};
use super::requirements::{Choice, Directive, MAX_COUNT, Requirements, Spread};
use super::{juju, program};
use crate::estate::Text;

pub(super) fn parse(line: &str) -> Result<Request, ParseError> {
    let mut requirements = Requirements::default();
    let mut warnings = Vec::new();
    let mut without = Vec::new();
    let mut seen = HashSet::new();
    for (span, word) in words(line)? {
        let fail = |problem| ParseError { problem, span: span.clone() };
        let (key, value) = match word.split_once('=') {
            Some((key, value)) => (known_key(key).map_err(fail)?, value),
            None => ("", word.as_str()),
        };
        if !matches!(key, "" | "without") && !seen.insert(key) {
            return Err(fail(Problem::RepeatedKey { key }));
        }
        if has_wrong_separator(key, value) {
            return Err(fail(Problem::WrongSeparator));
        }
        if key == "without" {
            without.extend(Outage::list(value).map_err(fail)?);
            continue;
        }
        set(&mut requirements, key, value).map_err(fail)?;
        warnings.extend(lacks_unit(key, value));
        requirements.keyless_hostname |=
            key.is_empty() && matches!(requirements.directives.last(), Some(Directive::Hostname(_)));
        requirements.directives = match std::mem::take(&mut requirements.directives).as_slice() {
            [Directive::Zone(zone), Directive::ComputeHost { host, .. }]
            | [Directive::ComputeHost { host, zone: None, .. }, Directive::Zone(zone)] => {
                vec![Directive::ComputeHost { zone: Some(zone.clone()), host: host.clone(), forced: false }]
            }
            [first, _] => {
                let meant = as_size(&word).or(count(&word).ok().map(|count| format!("count={count}")));
                return Err(fail(match meant {
                    Some(meant) => Problem::MissingKey { word: word.as_str().into(), suggestion: meant.into() },
                    None => Problem::SecondDirective {
                        first: first.to_string().into(),
                        has_keyless_hostname: requirements.keyless_hostname,
                    },
                }));
            }
            one => one.to_vec(),
        };
    }
    Ok(Request { warnings, without, ..requirements.into() })
}

/// Whether the text starts like `cores=`.
pub(super) fn starts_with_key(text: &str) -> bool {
    text.split_once('=').is_some_and(|(key, _)| known_key(key).is_ok())
}

/// Whether a comma or semicolon stands where a space should.
pub(super) fn has_wrong_separator(key: &str, value: &str) -> bool {
    let is_list = ["zones", "pool", "tags", "spaces", "trait", "same_host", "different_host"].contains(&key);
    value.split([',', ';']).skip(1).any(starts_with_key) || (!is_list && value.ends_with([',', ';']))
}

/// A warning for a size that has no unit and is so small that GiB were probably meant.
pub(super) fn lacks_unit(key: &str, value: &str) -> Option<Warning> {
    let least = match key {
        "mem" => 512.0,
        "root-disk" => 2048.0,
        _ => return None,
    };
    let is_small = value.parse().is_ok_and(|mib: f64| mib > 0.0 && mib < least);
    is_small.then(|| Warning::SmallSize {
        key: key.into(),
        value: value.into(),
        suggestion: format!("{value}G").into(),
    })
}

/// `mem=16G`, for a word that is a size with its unit.
pub fn as_size(word: &str) -> Option<String> {
    let size = normalized("mem", word);
    (size.ends_with(['M', 'G', 'T']) && juju::value("mem", &size).is_ok()).then(|| format!("mem={size}"))
}

/// Splits at white space, except inside quotes or after a backslash.
fn words(line: &str) -> Result<Vec<(Range<usize>, String)>, ParseError> {
    let mut words = Vec::new();
    let mut chars = line.char_indices().peekable();
    while let Some(&(start, _)) = chars.peek() {
        let (mut word, mut quote, mut end) = (String::new(), None, line.len());
        while let Some((at, c)) = chars.next() {
            match c {
                '\\' => word.extend(chars.next().map(|(_, escaped)| escaped)),
                _ if quote == Some(c) => quote = None,
                '"' | '\'' if quote.is_none() => quote = Some(c),
                _ if c.is_whitespace() && quote.is_none() => {
                    end = at;
                    break;
                }
                _ => word.push(c),
            }
        }
        if quote.is_some() {
            return Err(ParseError { problem: Problem::UnclosedQuote, span: start..end });
        }
        if !word.is_empty() {
            words.push((start..end, word));
        }
    }
    Ok(words)
}

fn set(requirements: &mut Requirements, key: &'static str, value: &str) -> Result<(), Problem> {
    let text = || Text::from(value).filled();
    let list = || value.split(',').filter_map(|name| Text::from(name).filled()).collect();
    match key {
        "" => requirements.directives.push(keyless_word(value)?),
        "zone" | "system-id" | "hostname" | "host" if value.is_empty() => {
            return Err(Problem::MissingValue { key: key.into() });
        }
        "zone" if value.contains(',') => return Err(Problem::SeveralZones),
        "zone" => requirements.directives.push(Directive::Zone(value.into())),
        "system-id" => requirements.directives.push(Directive::SystemId(value.into())),
        "hostname" => requirements.directives.push(Directive::Hostname(value.into())),
        "host" => {
            requirements.directives.push(Directive::ComputeHost { zone: None, host: value.into(), forced: false })
        }
        "pool" => requirements.pools = Choice::of(value.split(',')),
        "trait" => requirements.traits = Choice::of(value.to_uppercase().split(',')),
        "flavor" => requirements.flavor = text(),
        "image" => requirements.image = text(),
        "same_host" => requirements.same_host = list(),
        "different_host" => requirements.different_host = list(),
        "base" => requirements.base = text(),
        "project" => requirements.project = text(),
        "user" => requirements.user = text(),
        "group" => requirements.group = text(),
        "reservation" => requirements.reservation = text(),
        "app" => requirements.app = text(),
        "model" => requirements.model = text(),
        "count" => requirements.count = Some(count(value)?),
        "spread" => {
            requirements.spread = Some(match value.to_lowercase().as_str() {
                "none" => Spread::None,
                "juju" => Spread::Juju,
                "capi" => Spread::ClusterApi,
                _ => return Err(Problem::BadSpread),
            })
        }
        _ => match juju::value(key, &normalized(key, value)) {
            Ok(Some(value)) => requirements.constrain(key, value),
            Ok(None) => {}
            Err(kind) => return Err(Problem::BadValue { key, kind }),
        },
    }
    Ok(())
}

pub(super) fn count(value: &str) -> Result<u32, Problem> {
    let count = value.parse().ok().filter(|count| (1..=MAX_COUNT).contains(count));
    count.ok_or(Problem::BadCount)
}

/// A word with no `=` is a directive, unless it is clearly a typing mistake.
fn keyless_word(word: &str) -> Result<Directive, Problem> {
    let hostname =
        |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c));
    match juju::directive_with_any_host(word) {
        _ if program::is_command(word) => Err(Problem::CommandNotFirst),
        _ if known_key(word).is_ok() => Err(Problem::MissingValue { key: word.into() }),
        Some(Directive::Hostname(name) | Directive::Container { host: Some(name), .. }) if !hostname(&name) => {
            Err(Problem::BadWord)
        }
        directive => directive.ok_or(Problem::BadWord),
    }
}

/// The value in the spelling that Juju accepts: `8gb` becomes `8G`.
fn normalized(key: &str, value: &str) -> String {
    match key {
        "mem" | "root-disk" => {
            let upper = value.to_uppercase();
            let short = upper.strip_suffix("IB").or(upper.strip_suffix('B')).or(upper.strip_suffix('I'));
            short.filter(|short| short.ends_with(['M', 'G', 'T', 'P'])).unwrap_or(&upper).to_owned()
        }
        "arch" => value.to_lowercase().replace("x86_64", "amd64").replace("aarch64", "arm64"),
        _ => value.to_owned(),
    }
}
