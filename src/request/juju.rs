//! Juju's constraints and placement directives, exactly as strict as Juju.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::Serialize;

use super::{Choice, Directive, Requirements};
use crate::estate::Text;

pub const ARCHITECTURES: [&str; 5] = ["amd64", "arm64", "ppc64el", "s390x", "riscv64"];

#[derive(Clone, Copy)]
enum Kind {
    Arch,
    Integer,
    Size,
    Text,
    List,
    Spaces,
    Bool,
    Container,
}

const KEYS: [(&str, Kind); 15] = [
    ("arch", Kind::Arch),
    ("cores", Kind::Integer),
    ("mem", Kind::Size),
    ("root-disk", Kind::Size),
    ("root-disk-source", Kind::Text),
    ("tags", Kind::List),
    ("spaces", Kind::Spaces),
    ("zones", Kind::List),
    ("instance-type", Kind::Text),
    ("virt-type", Kind::Text),
    ("image-id", Kind::Text),
    ("allocate-public-ip", Kind::Bool),
    ("container", Kind::Container),
    ("cpu-power", Kind::Integer),
    ("instance-role", Kind::Text),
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
pub enum Fault {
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

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub struct Error {
    pub fault: Fault,
    /// The key, or the whole word where there is none.
    pub key: Text,
    pub span: Range<usize>,
}

impl Fault {
    pub(super) fn expectation(self) -> &'static str {
        match self {
            Fault::Malformed => "expected key=value",
            Fault::UnknownKey => "Juju has no such key",
            Fault::Duplicate => "already set",
            Fault::BadSize => "expected a number with an optional upper-case M, G, T or P",
            Fault::BadInteger => "expected a whole number",
            Fault::BadBool => "expected true or false",
            Fault::BadArch => "expected amd64, arm64, ppc64el, s390x or riscv64",
            Fault::BadContainer => "expected lxd, kvm or none",
            Fault::BadSpace => "a space name is lower-case letters and digits, joined by hyphens",
            Fault::ExpectedMachineId => "expected a machine number after the colon",
            Fault::UnknownDirective => "expected zone=, or on MAAS system-id= or a hostname",
        }
    }
}

/// Starts as Juju's own message does, which is how operators know it.
impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let (key, expectation) = (&self.key, self.fault.expectation());
        match self.fault {
            Fault::Malformed => write!(f, "malformed constraint \"{key}\": {expectation}"),
            Fault::UnknownKey if key == "pool" => write!(f, "unknown constraint \"pool\": Juju cannot ask for a pool"),
            Fault::UnknownKey => {
                write!(f, "unknown constraint \"{key}\"{}", crate::estate::words::suggestion(key, keys()))
            }
            Fault::ExpectedMachineId | Fault::UnknownDirective => write!(f, "bad placement \"{key}\": {expectation}"),
            _ => write!(f, "bad \"{key}\" constraint: {expectation}"),
        }
    }
}

pub(super) fn keys() -> impl Iterator<Item = &'static str> {
    KEYS.iter().map(|(key, _)| *key)
}

/// The key under its usual name.
pub(super) fn key(name: &str) -> Option<&'static str> {
    keys().find(|key| *key == name || (*key == "cores" && name == "cpu-cores"))
}

pub fn constraints(text: &str) -> Result<Constraints, Error> {
    let mut found = Constraints::new();
    // Two bytes stand in for each escaped space, so that spans stay right.
    let masked = text.replace("\\ ", "\0\0");
    let mut start = 0;
    for masked_word in masked.split(' ') {
        let span = start..start + masked_word.len();
        start = span.end + 1;
        let word = masked_word.replace("\0\0", " ");
        let fail = |fault, key: &str| Error { fault, key: key.into(), span: span.clone() };
        if word.is_empty() {
            continue;
        }
        let split = word.split_once('=').filter(|(name, _)| !name.is_empty());
        let (name, raw) = split.ok_or_else(|| fail(Fault::Malformed, &word))?;
        let key = key(name).ok_or_else(|| fail(Fault::UnknownKey, name))?;
        if found.contains_key(key) {
            return Err(fail(Fault::Duplicate, key));
        }
        found.extend(value(key, raw).map_err(|fault| fail(fault, key))?.map(|value| (key, value)));
    }
    Ok(found)
}

/// `None` leaves the key unset.
pub(super) fn value(key: &str, raw: &str) -> Result<Option<Value>, Fault> {
    let (_, kind) = KEYS.iter().find(|(name, _)| *name == key).ok_or(Fault::UnknownKey)?;
    let list = || Value::List(raw.split(',').filter(|_| !raw.is_empty()).map(Text::from).collect());
    let one_of = |names: &[&str], fault| match raw.is_empty() || names.contains(&raw) {
        true => Ok(Value::Text(raw.into())),
        false => Err(fault),
    };
    Ok(Some(match kind {
        Kind::Bool => match raw {
            "" => return Ok(None),
            "1" | "t" | "T" | "true" | "True" | "TRUE" => Value::Bool(true),
            "0" | "f" | "F" | "false" | "False" | "FALSE" => Value::Bool(false),
            _ => return Err(Fault::BadBool),
        },
        Kind::Integer | Kind::Size if raw.is_empty() => Value::Number(0),
        Kind::Integer => Value::Number(raw.parse().ok().filter(|_| !raw.starts_with('+')).ok_or(Fault::BadInteger)?),
        Kind::Size => Value::Number(mebibytes(raw).ok_or(Fault::BadSize)?),
        Kind::Arch => one_of(&ARCHITECTURES, Fault::BadArch)?,
        Kind::Container => one_of(&["lxd", "kvm", "none"], Fault::BadContainer)?,
        Kind::Text => Value::Text(raw.into()),
        Kind::Spaces if !raw.is_empty() && !raw.split(',').all(is_space_name) => return Err(Fault::BadSpace),
        Kind::List | Kind::Spaces => list(),
    }))
}

fn mebibytes(raw: &str) -> Option<u64> {
    let unit = ['M', 'G', 'T', 'P'].iter().position(|&unit| raw.ends_with(unit));
    let number: f64 = raw[..raw.len() - usize::from(unit.is_some())].parse().ok()?;
    let mib = (number * 1024f64.powi(unit.unwrap_or(0) as i32)).ceil();
    // Past 2^53 a size would not read back as itself.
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

/// A directive with any word as a container's host.
pub(super) fn loose_directive(word: &str) -> Option<Directive> {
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
    let fail = |fault| Error { fault, key: word.into(), span: 0..word.len() };
    match loose_directive(word).ok_or_else(|| fail(Fault::UnknownDirective))? {
        Directive::Container { host: Some(host), .. } if !is_machine_number(&host) => {
            Err(fail(Fault::ExpectedMachineId))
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

    /// Zero and empty values ask for nothing. Keys that no cloud places by are passed over.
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
            ("tags", Value::List(tags)) => self.tags = Choice::of(tags),
            ("spaces", Value::List(spaces)) => self.spaces = Choice::of(spaces),
            ("zones", Value::List(zones)) => self.zones = zones.into_iter().filter_map(Text::filled).collect(),
            _ => {}
        }
    }
}
