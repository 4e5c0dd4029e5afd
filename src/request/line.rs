//! Our own query line: Juju's constraints and directives, forgiving, with keys of our own.

use std::collections::HashSet;
use std::fmt;
use std::ops::Range;

use itertools::Itertools;

use super::juju::{self, Fault};
use super::{Choice, Directive, MAX_COUNT, ParseError, Request, Requirements, Spread};
use crate::estate::Text;
use crate::estate::words::{exact_size, suggestion};

/// The keys that change an answer, in the order in which they are offered.
pub const KEYS: [&str; 23] = [
    "zone",
    "pool",
    "cores",
    "mem",
    "tags",
    "flavor",
    "count",
    "zones",
    "spaces",
    "root-disk",
    "arch",
    "project",
    "group",
    "trait",
    "reservation",
    "spread",
    "app",
    "model",
    "host",
    "system-id",
    "hostname",
    "root-disk-source",
    "virt-type",
];

pub(super) fn parse(line: &str) -> Result<Request, ParseError> {
    let mut requirements = Requirements::default();
    let mut warnings = Vec::new();
    let mut seen = HashSet::new();
    for (span, word) in words(line)? {
        let fail = |message: String| ParseError::new(message, span.clone());
        let (key, value) = match word.split_once('=') {
            Some((key, value)) => (known_key(key).map_err(fail)?, value),
            None => ("", word.as_str()),
        };
        if !key.is_empty() && !seen.insert(key) {
            return Err(fail(format!("{key} is given twice")));
        }
        if runs_on(key, value) {
            return Err(fail(SEPARATE.into()));
        }
        set(&mut requirements, key, value).map_err(fail)?;
        warnings.extend(lacks_unit(key, value));
        requirements.bare_hostname |=
            key.is_empty() && matches!(requirements.directives.last(), Some(Directive::Hostname(_)));
        requirements.directives = match std::mem::take(&mut requirements.directives).as_slice() {
            [Directive::Zone(zone), Directive::ComputeHost { host, .. }]
            | [Directive::ComputeHost { host, zone: None, .. }, Directive::Zone(zone)] => {
                vec![Directive::ComputeHost { zone: Some(zone.clone()), host: host.clone(), forced: false }]
            }
            [first, _] => {
                let meant = as_size(&word).or(count(&word).ok().map(|count| format!("count={count}")));
                return Err(fail(match meant {
                    Some(meant) => format!("'{word}' needs a key; did you mean {meant}?"),
                    None if requirements.bare_hostname => {
                        "only one placement can be given, and a bare word is a hostname".into()
                    }
                    None => format!("only one placement can be given, and {first} already is"),
                }));
            }
            one => one.to_vec(),
        };
    }
    Ok(Request { warnings, ..requirements.into() })
}

pub(super) const SEPARATE: &str = "separate keys with spaces, as in cores=4 mem=16G";

/// Whether a comma or semicolon stands where a space should.
pub(super) fn runs_on(key: &str, value: &str) -> bool {
    let is_list = ["zones", "pool", "tags", "spaces", "trait"].contains(&key);
    let is_pair = |part: &str| part.split_once('=').is_some_and(|(key, _)| known_key(key).is_ok());
    value.split([',', ';']).skip(1).any(is_pair) || (!is_list && value.ends_with([',', ';']))
}

/// A warning for a bare number that is too few MiB to be meant.
pub(super) fn lacks_unit(key: &str, value: &str) -> Option<Text> {
    let least = match key {
        "mem" => 512.0,
        "root-disk" => 2048.0,
        _ => return None,
    };
    let is_small = value.parse().is_ok_and(|mib: f64| mib > 0.0 && mib < least);
    is_small.then(|| format!("{key}={value} is {value} MiB; did you mean {value}G?").into())
}

/// `mem=16G`, for a word that is a size with its unit.
pub fn as_size(word: &str) -> Option<String> {
    let size = forgiven("mem", word);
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
            return Err(ParseError::new("this quote is not closed", start..end));
        }
        if !word.is_empty() {
            words.push((start..end, word));
        }
    }
    Ok(words)
}

pub(super) fn known_key(typed: &str) -> Result<&'static str, String> {
    let lower = typed.to_lowercase().replace('_', "-");
    let name = match lower.as_str() {
        "" => return Err("a key is missing before the =; leave no space around it".into()),
        "cpu" | "cpus" | "cpu-count" | "vcpus" => "cores",
        "ram" | "memory" => "mem",
        "disk" => "root-disk",
        "tag" => "tags",
        "name" => "hostname",
        "traits" => "trait",
        "instance-type" => "flavor",
        other => other,
    };
    let known = KEYS.into_iter().find(|key| *key == name).or_else(|| juju::key(name));
    known.ok_or_else(|| format!("unknown key '{typed}'{}", suggestion(name, KEYS.into_iter().chain(juju::keys()))))
}

fn set(requirements: &mut Requirements, key: &'static str, value: &str) -> Result<(), String> {
    let text = || Text::from(value).filled();
    match key {
        "" => requirements.directives.push(bare_word(value)?),
        "zone" | "system-id" | "hostname" | "host" if value.is_empty() => return Err(format!("{key} needs a value")),
        "zone" if value.contains(',') => return Err("zone takes one name; for several, use zones=".into()),
        "zone" => requirements.directives.push(Directive::Zone(value.into())),
        "system-id" => requirements.directives.push(Directive::SystemId(value.into())),
        "hostname" => requirements.directives.push(Directive::Hostname(value.into())),
        "host" => {
            requirements.directives.push(Directive::ComputeHost { zone: None, host: value.into(), forced: false })
        }
        "pool" => requirements.pools = Choice::of(value.split(',')),
        "trait" => requirements.traits = Choice::of(value.to_uppercase().split(',')),
        "flavor" => requirements.flavor = text(),
        "project" => requirements.project = text(),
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
                _ => return Err("spread is juju, capi or none".into()),
            })
        }
        _ => match juju::value(key, &forgiven(key, value)) {
            Ok(value) => value.into_iter().for_each(|value| requirements.constrain(key, value)),
            Err(Fault::BadSize) => return Err(format!("{key} is a size, such as 512M or 16G")),
            Err(fault) => return Err(format!("bad {key}: {}", fault.expectation())),
        },
    }
    Ok(())
}

pub(super) fn count(value: &str) -> Result<u32, String> {
    let count = value.parse().ok().filter(|count| (1..=MAX_COUNT).contains(count));
    count.ok_or(format!("the count is a whole number from 1 to {MAX_COUNT}"))
}

/// A word with no `=` is a directive, unless it is plainly a slip.
fn bare_word(word: &str) -> Result<Directive, String> {
    let hostname =
        |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c));
    match juju::loose_directive(word) {
        _ if super::command::is_command(word) => Err("a pasted command has to start the query".into()),
        _ if known_key(word).is_ok() => Err(format!("{word} needs a value, as in {word}=…")),
        Some(Directive::Hostname(name) | Directive::Container { host: Some(name), .. }) if !hostname(&name) => {
            Err("expected key=value, a hostname or lxd:HOST".into())
        }
        directive => directive.ok_or_else(|| Fault::Malformed.expectation().into()),
    }
}

/// The value as Juju would have it written.
fn forgiven(key: &str, value: &str) -> String {
    match key {
        "mem" | "root-disk" => {
            let upper = value.to_uppercase();
            let bare = upper.strip_suffix("IB").or(upper.strip_suffix('B')).or(upper.strip_suffix('I'));
            bare.filter(|bare| bare.ends_with(['M', 'G', 'T', 'P'])).unwrap_or(&upper).to_owned()
        }
        "arch" => value.to_lowercase().replace("x86_64", "amd64").replace("aarch64", "arm64"),
        _ => value.to_owned(),
    }
}

pub(super) fn escaped(value: &str) -> String {
    let special = |c: char| c.is_whitespace() || "\\\"'".contains(c);
    value.chars().flat_map(|c| special(c).then_some('\\').into_iter().chain([c])).collect()
}

impl fmt::Display for Choice {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let shunned = self.shunned.iter().map(|name| format!("^{name}"));
        write!(f, "{}", self.wanted.iter().map(Text::to_string).chain(shunned).join(","))
    }
}

impl fmt::Display for Directive {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Directive::Zone(zone) => write!(f, "zone={}", escaped(zone)),
            Directive::SystemId(id) => write!(f, "system-id={}", escaped(id)),
            Directive::Hostname(name) => write!(f, "hostname={}", escaped(name)),
            Directive::Machine(number) => f.write_str(number),
            Directive::Container { kind, host: None } => f.write_str(kind),
            Directive::Container { kind, host: Some(host) } => write!(f, "{kind}:{host}"),
            Directive::ComputeHost { zone: None, host, .. } => write!(f, "host={}", escaped(host)),
            Directive::ComputeHost { zone: Some(zone), host, .. } => {
                write!(f, "zone={} host={}", escaped(zone), escaped(host))
            }
        }
    }
}

/// The line that reads back as this requirements.
impl fmt::Display for Requirements {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let text = |value: &Option<Text>| value.as_ref().map(Text::to_string);
        let spread = |spread| match spread {
            Spread::None => "none",
            Spread::Juju => "juju",
            Spread::ClusterApi => "capi",
        };
        let pairs = [
            ("zones", Some(self.zones.join(","))),
            ("pool", Some(self.pools.to_string())),
            ("flavor", text(&self.flavor)),
            ("arch", text(&self.arch)),
            ("cores", self.cores.map(|cores| cores.to_string())),
            ("mem", self.mem_mib.map(exact_size)),
            ("root-disk", self.root_disk_mib.map(exact_size)),
            ("root-disk-source", self.root_on_volume.then(|| "volume".into())),
            ("virt-type", self.must_be_vm.then(|| "virtual-machine".into())),
            ("tags", Some(self.tags.to_string())),
            ("spaces", Some(self.spaces.to_string())),
            ("trait", Some(self.traits.to_string())),
            ("project", text(&self.project)),
            ("group", text(&self.group)),
            ("reservation", text(&self.reservation)),
            ("count", self.count.map(|count| count.to_string())),
            ("spread", self.spread.map(|kind| spread(kind).into())),
            ("app", text(&self.app)),
            ("model", text(&self.model)),
        ];
        let pair = |(key, value): (&str, Option<String>)| {
            value.filter(|value| !value.is_empty()).map(|value| format!("{key}={}", escaped(&value)))
        };
        let directives = self.directives.iter().map(|directive| match directive {
            Directive::Hostname(name) if self.bare_hostname => name.to_string(),
            directive => directive.to_string(),
        });
        write!(f, "{}", directives.chain(pairs.into_iter().filter_map(pair)).join(" "))
    }
}
