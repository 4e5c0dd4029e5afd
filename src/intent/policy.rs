//! The policy file: where machines belong, and which findings to hide.

use std::sync::Arc;

use globset::{Glob, GlobSet, GlobSetBuilder};
use serde::{Deserialize, Serialize};
use toml::{Spanned, Table, Value};

use super::error::{Cause, Problem};
use crate::estate::{Estate, Machine, Text};

/// Every entry is tried on every machine.
const MAX_ENTRIES: usize = 1000;
const MAX_BYTES: usize = 1024 * 1024;
const MATCH_KEYS: [&str; 6] = ["name", "owner", "source", "tag", "project", "metadata.KEY"];

#[derive(Debug, Serialize, Deserialize)]
#[serde(try_from = "Saved")]
pub struct Policy {
    file: Text,
    text: String,
    #[serde(skip)]
    pub rules: Vec<Arc<PolicyRule>>,
    #[serde(skip)]
    ignores: Vec<(Matcher, Text)>,
}

/// A snapshot keeps a policy as it was written.
#[derive(Deserialize)]
struct Saved {
    file: Text,
    text: String,
}

impl TryFrom<Saved> for Policy {
    type Error = Cause;

    fn try_from(saved: Saved) -> Result<Policy, Cause> {
        Policy::parse(&saved.file, &saved.text).map_err(|problem| problem.cause)
    }
}

#[derive(Debug)]
pub struct PolicyRule {
    pub name: Text,
    pub zones: Vec<Text>,
    pub pools: Vec<Text>,
    pub spread: Option<Across>,
    matcher: Matcher,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Across {
    Zones,
    Hosts,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    rule: Vec<Spanned<WrittenRule>>,
    #[serde(default)]
    ignore: Vec<WrittenIgnore>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table under [[rule]]")]
struct WrittenRule {
    name: Option<Text>,
    r#match: Spanned<Table>,
    #[serde(default)]
    zones: Vec<Text>,
    #[serde(default)]
    pools: Vec<Text>,
    spread: Option<Across>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table under [[ignore]]")]
struct WrittenIgnore {
    r#match: Spanned<Table>,
    reason: Option<Text>,
}

/// Every field must match one of its globs.
#[derive(Debug)]
struct Matcher(Vec<(Field, GlobSet)>);

#[derive(Debug)]
enum Field {
    Name,
    Owner,
    Source,
    Tag,
    Project,
    Metadata(String),
}

impl Policy {
    pub fn parse(file: &str, text: &str) -> Result<Policy, Problem> {
        if text.len() > MAX_BYTES {
            return Err(Cause::TooLarge { limit_mib: MAX_BYTES >> 20 }.into());
        }
        let at = |byte: usize, cause: Cause| Problem { position: Some(position(text, byte)), cause };
        let written: File = toml::from_str(text).map_err(|error| Problem {
            position: error.span().map(|span| position(text, span.start)),
            cause: Cause::Toml(error.message().into()),
        })?;
        if written.rule.len() + written.ignore.len() > MAX_ENTRIES {
            return Err(Cause::TooManyRules { limit: MAX_ENTRIES }.into());
        }
        let matcher = |table: Spanned<Table>| {
            let start = table.span().start;
            Matcher::of(table.into_inner()).map_err(|cause| at(start, cause))
        };
        let rule = |rule: Spanned<WrittenRule>| {
            let start = rule.span().start;
            let WrittenRule { name, r#match, zones, pools, spread } = rule.into_inner();
            let matcher = matcher(r#match)?;
            if zones.is_empty() && pools.is_empty() && spread.is_none() {
                return Err(at(start, Cause::RuleAsksNothing));
            }
            let name =
                name.and_then(Text::filled).unwrap_or_else(|| format!("line {}", position(text, start).0).into());
            Ok(Arc::new(PolicyRule { name, zones, pools, spread, matcher }))
        };
        let ignore = |ignore: WrittenIgnore| {
            Ok((matcher(ignore.r#match)?, ignore.reason.unwrap_or_else(|| format!("ignored by {file}").into())))
        };
        Ok(Policy {
            file: file.into(),
            text: text.into(),
            rules: written.rule.into_iter().map(rule).collect::<Result<_, _>>()?,
            ignores: written.ignore.into_iter().map(ignore).collect::<Result<_, Problem>>()?,
        })
    }

    pub fn ignores(&self) -> usize {
        self.ignores.len()
    }

    /// With no `machine`, as for one that is gone, only `name` and `source` can match.
    pub fn reason_to_ignore(&self, estate: &Estate, name: &str, machine: Option<&Machine>) -> Option<&Text> {
        self.ignores.iter().find(|(matcher, _)| matcher.matches(estate, name, machine)).map(|(_, reason)| reason)
    }
}

impl PolicyRule {
    pub fn covers(&self, estate: &Estate, machine: &Machine) -> bool {
        self.matcher.matches(estate, &machine.name, Some(machine))
    }
}

fn position(text: &str, byte: usize) -> (u64, u64) {
    let before = text.get(..byte).unwrap_or(text);
    let column = before.chars().rev().take_while(|&c| c != '\n').count();
    (before.matches('\n').count() as u64 + 1, column as u64 + 1)
}

impl Matcher {
    fn of(table: Table) -> Result<Matcher, Cause> {
        let mut fields = Vec::new();
        let mut pending: Vec<(String, Value)> = table.into_iter().collect();
        while let Some((key, value)) = pending.pop() {
            match value {
                Value::Table(table) => {
                    pending.extend(table.into_iter().map(|(k, value)| (format!("{key}.{k}"), value)))
                }
                Value::Array(globs) => fields.push((Field::named(&key)?, glob_set(&key, &globs)?)),
                glob => fields.push((Field::named(&key)?, glob_set(&key, &[glob])?)),
            }
        }
        if fields.is_empty() { Err(Cause::EmptyMatch) } else { Ok(Matcher(fields)) }
    }

    fn matches(&self, estate: &Estate, name: &str, machine: Option<&Machine>) -> bool {
        self.0.iter().all(|(field, globs)| {
            let fits = |value: &Text| globs.is_match(value.as_str());
            match (field, machine) {
                (Field::Name, _) => globs.is_match(name),
                (Field::Source, _) => fits(&estate.source),
                (_, None) => false,
                (Field::Project, _) if estate.nova().is_none() => false,
                (Field::Owner | Field::Project, Some(machine)) => {
                    machine.owner.iter().chain(estate.owner_of(machine)).any(fits)
                }
                (Field::Tag, Some(machine)) => machine.tags.iter().any(fits),
                (Field::Metadata(key), Some(machine)) => machine.marks.get(key.as_str()).is_some_and(fits),
            }
        })
    }
}

fn glob_set(key: &str, globs: &[Value]) -> Result<GlobSet, Cause> {
    let mut set = GlobSetBuilder::new();
    let bad = |error: globset::Error| Cause::BadGlob { key: key.into(), error: error.kind().clone() };
    for glob in globs {
        set.add(Glob::new(glob.as_str().ok_or(Cause::NotAGlob { key: key.into() })?).map_err(bad)?);
    }
    set.build().map_err(bad)
}

impl Field {
    fn named(key: &str) -> Result<Field, Cause> {
        Ok(match key {
            "name" => Field::Name,
            "owner" => Field::Owner,
            "source" => Field::Source,
            "tag" => Field::Tag,
            "project" => Field::Project,
            _ => match key.strip_prefix("metadata.") {
                Some(key) => Field::Metadata(key.into()),
                None => return Err(Cause::UnknownMatchKey { key: key.into(), known: &MATCH_KEYS }),
            },
        })
    }
}
