//! Juju's constraints and placement directives, exactly as strict as Juju.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::Serialize;

use super::requirements::{Choice, Directive, Requirements};
use crate::estate::Text;

pub const ARCHITECTURES: [&str; 5] = ["amd64", "arm64", "ppc64el", "s390x", "riscv64"];

/// What `juju deploy` asks for when no constraint names an architecture.
pub const DEFAULT_ARCHITECTURE: &str = "amd64";

/// The juju commands that ask for machines.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Verb {
    AddMachine,
    Deploy,
    AddUnit,
    Bootstrap,
}

#[derive(Clone, Copy)]
enum ValueKind {
    Arch,
    Integer,
    Size,
    Text,
    List,
    Spaces,
    Bool,
    Container,
}

const KEYS: [(&str, ValueKind); 15] = [
    ("arch", ValueKind::Arch),
    ("cores", ValueKind::Integer),
    ("mem", ValueKind::Size),
    ("root-disk", ValueKind::Size),
    ("root-disk-source", ValueKind::Text),
    ("tags", ValueKind::List),
    ("spaces", ValueKind::Spaces),
    ("zones", ValueKind::List),
    ("instance-type", ValueKind::Text),
    ("virt-type", ValueKind::Text),
    ("image-id", ValueKind::Text),
    ("allocate-public-ip", ValueKind::Bool),
    ("container", ValueKind::Container),
    ("cpu-power", ValueKind::Integer),
    ("instance-role", ValueKind::Text),
];

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Value {
    Number(u64),
    Text(Text),
    List(Vec<Text>),
    Bool(bool),
}

pub type Constraints = BTreeMap<&'static str, Value>;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ErrorKind {
    Malformed,
    UnknownKey,
    Duplicate,
    BadSize,
    BadInteger,
    BadBool,
    BadArch,
    BadContainer,
    BadSpace,
    ExpectedMachineId,
    UnknownDirective,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Error {
    pub kind: ErrorKind,
    /// The key, or the whole word where there is none.
    pub key: Text,
    pub span: Range<usize>,
}

impl std::error::Error for Error {}

pub fn keys() -> impl Iterator<Item = &'static str> {
    KEYS.iter().map(|(key, _)| *key)
}

/// The key under its usual name.
pub(super) fn key(name: &str) -> Option<&'static str> {
    keys().find(|key| *key == name || (*key == "cores" && name == "cpu-cores"))
}

pub fn constraints(text: &str) -> Result<Constraints, Error> {
    let mut found = Constraints::new();
    // Each escaped space is replaced by two other bytes, so that error positions stay right.
    let masked = text.replace("\\ ", "\0\0");
    let mut start = 0;
    for masked_word in masked.split(' ') {
        let span = start..start + masked_word.len();
        start = span.end + 1;
        let word = masked_word.replace("\0\0", " ");
        let fail = |kind, key: &str| Error { kind, key: key.into(), span: span.clone() };
        if word.is_empty() {
            continue;
        }
        let split = word.split_once('=').filter(|(name, _)| !name.is_empty());
        let (name, raw) = split.ok_or_else(|| fail(ErrorKind::Malformed, &word))?;
        let key = key(name).ok_or_else(|| fail(ErrorKind::UnknownKey, name))?;
        if found.contains_key(key) {
            return Err(fail(ErrorKind::Duplicate, key));
        }
        found.extend(value(key, raw).map_err(|kind| fail(kind, key))?.map(|value| (key, value)));
    }
    Ok(found)
}

/// `None` leaves the key unset.
pub(super) fn value(key: &str, raw: &str) -> Result<Option<Value>, ErrorKind> {
    let (_, value_kind) = KEYS.iter().find(|(name, _)| *name == key).ok_or(ErrorKind::UnknownKey)?;
    let list = || Value::List(raw.split(',').filter(|_| !raw.is_empty()).map(Text::from).collect());
    let one_of = |names: &[&str], kind| match raw.is_empty() || names.contains(&raw) {
        true => Ok(Value::Text(raw.into())),
        false => Err(kind),
    };
    Ok(Some(match value_kind {
        ValueKind::Bool => match raw {
            "" => return Ok(None),
            "1" | "t" | "T" | "true" | "True" | "TRUE" => Value::Bool(true),
            "0" | "f" | "F" | "false" | "False" | "FALSE" => Value::Bool(false),
            _ => return Err(ErrorKind::BadBool),
        },
        ValueKind::Integer | ValueKind::Size if raw.is_empty() => Value::Number(0),
        ValueKind::Integer => {
            Value::Number(raw.parse().ok().filter(|_| !raw.starts_with('+')).ok_or(ErrorKind::BadInteger)?)
        }
        ValueKind::Size => Value::Number(mebibytes(raw).ok_or(ErrorKind::BadSize)?),
        ValueKind::Arch => one_of(&ARCHITECTURES, ErrorKind::BadArch)?,
        ValueKind::Container => one_of(&["lxd", "kvm", "none"], ErrorKind::BadContainer)?,
        ValueKind::Text => Value::Text(raw.into()),
        ValueKind::Spaces if !raw.is_empty() && !raw.split(',').all(is_space_name) => return Err(ErrorKind::BadSpace),
        ValueKind::List | ValueKind::Spaces => list(),
    }))
}

fn mebibytes(raw: &str) -> Option<u64> {
    let unit = ['M', 'G', 'T', 'P'].iter().position(|&unit| raw.ends_with(unit));
    let number: f64 = raw[..raw.len() - usize::from(unit.is_some())].parse().ok()?;
    let mib = (number * 1024f64.powi(unit.unwrap_or(0) as i32)).ceil();
    // Above 2^53 a float cannot hold the size exactly.
    (number >= 0.0 && mib < 9e15).then_some(mib as u64)
}

fn is_space_name(item: &str) -> bool {
    let part = |part: &str| !part.is_empty() && part.bytes().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit());
    item.strip_prefix('^').unwrap_or(item).split('-').all(part)
}

/// `7` or `7/lxd/2`.
pub fn is_machine_number(word: &str) -> bool {
    let number = |part: &str| part.parse::<u32>().is_ok_and(|number| number.to_string() == part);
    match word.split('/').collect::<Vec<_>>()[..] {
        [machine] => number(machine),
        [machine, "lxd" | "kvm", container] => number(machine) && number(container),
        _ => false,
    }
}

/// Like `directive`, but it accepts any word as a container's host.
pub(super) fn directive_with_any_host(word: &str) -> Option<Directive> {
    Some(match (word.split_once(':'), word.split_once('=')) {
        _ if is_machine_number(word) => Directive::Machine(word.into()),
        _ if matches!(word, "lxd" | "kvm") => Directive::Container { kind: word.into(), host: None },
        (Some((kind @ ("lxd" | "kvm"), host)), _) => {
            Directive::Container { kind: kind.into(), host: Some(host.into()) }
        }
        (_, Some(("zone", zone))) => Directive::Zone(zone.into()),
        (_, Some(("system-id", id))) => Directive::SystemId(id.into()),
        (_, Some(_)) => return None,
        (_, None) => Directive::Hostname(word.into()),
    })
}

pub fn directive(word: &str) -> Result<Directive, Error> {
    let fail = |kind| Error { kind, key: word.into(), span: 0..word.len() };
    match directive_with_any_host(word).ok_or_else(|| fail(ErrorKind::UnknownDirective))? {
        Directive::Container { host: Some(host), .. } if !is_machine_number(&host) => {
            Err(fail(ErrorKind::ExpectedMachineId))
        }
        directive => Ok(directive),
    }
}

impl Requirements {
    pub fn from_juju(constraints: Constraints) -> Requirements {
        let mut requirements = Requirements::default();
        constraints.into_iter().for_each(|(key, value)| requirements.constrain(key, value));
        requirements
    }

    /// An endpoint's binding is one more required space.
    pub fn bind(&mut self, spaces: impl IntoIterator<Item = impl AsRef<str>>) {
        for space in spaces.into_iter().filter_map(|space| Text::from(space.as_ref()).filled()) {
            if space != "alpha" && !self.spaces.wanted.contains(&space) {
                self.spaces.wanted.push(space);
            }
        }
    }

    /// Zero and empty values ask for nothing. Keys that do not affect placement are ignored.
    pub(super) fn constrain(&mut self, key: &str, value: Value) {
        let positive = |number: u64| (number > 0).then_some(number);
        match (key, value) {
            ("arch", Value::Text(arch)) => self.arch = arch.filled(),
            ("cores", Value::Number(cores)) => self.cores = positive(cores),
            ("mem", Value::Number(mib)) => self.mem_mib = positive(mib),
            ("root-disk", Value::Number(mib)) => self.root_disk_mib = positive(mib),
            ("root-disk-source", Value::Text(source)) => self.root_on_volume = source == "volume",
            ("virt-type", Value::Text(kind)) => self.must_be_vm = kind == "virtual-machine",
            ("instance-type", Value::Text(flavor)) => self.flavor = flavor.filled(),
            ("image-id", Value::Text(image)) => self.image = image.filled(),
            ("tags", Value::List(tags)) => self.tags = Choice::of(tags),
            ("spaces", Value::List(spaces)) => self.spaces = Choice::of(spaces),
            ("zones", Value::List(zones)) => self.zones = zones.into_iter().filter_map(Text::filled).collect(),
            _ => {}
        }
    }
}
