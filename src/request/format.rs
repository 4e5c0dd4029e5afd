//! Writes requirements as a query line that can be read again.

use std::fmt;

use itertools::Itertools;

use super::kinds::Outage;
use super::requirements::{Choice, Directive, Requirements, Spread};
use crate::estate::Text;
use crate::estate::words::exact_size;

/// The value with a backslash before each space, quote and backslash.
pub fn escaped(value: &str) -> String {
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

impl fmt::Display for Outage {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Outage::Host(host) => write!(f, "without={}", escaped(host)),
            Outage::Zone(zone) => write!(f, "without=zone:{}", escaped(zone)),
        }
    }
}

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
            ("image", text(&self.image)),
            ("arch", text(&self.arch)),
            ("base", text(&self.base)),
            ("cores", self.cores.map(|cores| cores.to_string())),
            ("mem", self.mem_mib.map(exact_size)),
            ("root-disk", self.root_disk_mib.map(exact_size)),
            ("root-disk-source", self.root_on_volume.then(|| "volume".into())),
            ("virt-type", self.must_be_vm.then(|| "virtual-machine".into())),
            ("tags", Some(self.tags.to_string())),
            ("spaces", Some(self.spaces.to_string())),
            ("trait", Some(self.traits.to_string())),
            ("project", text(&self.project)),
            ("user", text(&self.user)),
            ("group", text(&self.group)),
            ("reservation", text(&self.reservation)),
            ("same_host", Some(self.same_host.join(","))),
            ("different_host", Some(self.different_host.join(","))),
            ("count", self.count.map(|count| count.to_string())),
            ("spread", self.spread.map(|kind| spread(kind).into())),
            ("app", text(&self.app)),
            ("model", text(&self.model)),
        ];
        let pair = |(key, value): (&str, Option<String>)| {
            value.filter(|value| !value.is_empty()).map(|value| format!("{key}={}", escaped(&value)))
        };
        let directives = self.directives.iter().map(|directive| match directive {
            Directive::Hostname(name) if self.keyless_hostname => name.to_string(),
            directive => directive.to_string(),
        });
        write!(f, "{}", directives.chain(pairs.into_iter().filter_map(pair)).join(" "))
    }
}
