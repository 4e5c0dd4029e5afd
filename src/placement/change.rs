//! A small change to a request.

use super::funnel::Constraint;
use crate::estate::Text;
use crate::estate::words::{exact_size, shell};
use crate::request::{Directive, RequestKind, Requirements, Spread, escaped};

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Change {
    Zone(Text),
    Zones(Vec<Text>),
    /// Lets the cloud choose the zones.
    NoSpread,
    Pool(Text),
    Cores(u64),
    Memory(u64),
    Flavor(Text),
    Count(usize),
    Without(Constraint),
}

impl Change {
    /// The parameter that it replaces in a `maas` command, and its new value.
    fn param(&self) -> (&'static str, Option<String>) {
        match self {
            Change::Zone(zone) => ("zone", Some(zone.to_string())),
            Change::Zones(zones) => ("zones", Some(zones.join(","))),
            Change::NoSpread => ("spread", Some("none".into())),
            Change::Pool(pool) => ("pool", Some(pool.to_string())),
            Change::Cores(cores) => ("cpu_count", Some(cores.to_string())),
            Change::Memory(mib) => ("mem", Some(mib.to_string())),
            Change::Flavor(flavor) => ("flavor", Some(flavor.to_string())),
            Change::Count(count) => ("count", Some(count.to_string())),
            Change::Without(constraint) => (constraint.key, None),
        }
    }

    /// As it is written for the tool of the request, quoted so that it can be typed back.
    pub fn word(&self, kind: &RequestKind) -> String {
        match (self, kind) {
            (Change::Without(constraint), _) => constraint.written.to_string(),
            (Change::Zone(zone), RequestKind::ServerCreate(_)) => shell(["--availability-zone", zone]),
            (Change::Flavor(flavor), RequestKind::ServerCreate(_)) => shell(["--flavor", flavor]),
            (Change::Count(count), RequestKind::ServerCreate(_)) => format!("--max {count}"),
            (Change::Flavor(flavor), RequestKind::Juju(_)) => format!("instance-type={}", escaped(flavor)),
            (Change::Count(count), RequestKind::Juju(_)) => format!("-n {count}"),
            (Change::Zone(zone), RequestKind::Line(requirements) | RequestKind::Juju(requirements))
                if !requirements.zones.is_empty() =>
            {
                format!("zones={}", escaped(zone))
            }
            (Change::Cores(cores), RequestKind::Line(_) | RequestKind::Juju(_)) => format!("cores={cores}"),
            (Change::Memory(mib), RequestKind::Line(_) | RequestKind::Juju(_)) => format!("mem={}", exact_size(*mib)),
            (_, RequestKind::Allocate { .. }) => {
                let (key, value) = self.param();
                shell([format!("{key}={}", value.unwrap_or_default())])
            }
            _ => {
                let (key, value) = self.param();
                format!("{key}={}", escaped(&value.unwrap_or_default()))
            }
        }
    }

    pub fn apply(&self, kind: &mut RequestKind) {
        match kind {
            RequestKind::Line(requirements)
            | RequestKind::Juju(requirements)
            | RequestKind::ServerCreate(requirements) => self.apply_to_requirements(requirements),
            RequestKind::Bundle { .. } => {}
            RequestKind::Allocate { params, .. } => {
                let (key, value) = self.param();
                params.retain(|(name, _)| name != key);
                params.extend(value.map(|value| (key.into(), value.into())));
            }
        }
    }

    fn apply_to_requirements(&self, requirements: &mut Requirements) {
        match self {
            Change::Zone(zone) => {
                for directive in &mut requirements.directives {
                    if let Directive::Zone(old) | Directive::ComputeHost { zone: Some(old), .. } = directive {
                        *old = zone.clone();
                    }
                }
                if !requirements.zones.is_empty() || requirements.directives.is_empty() {
                    requirements.zones = vec![zone.clone()];
                }
            }
            Change::Zones(zones) => requirements.zones = zones.clone(),
            Change::NoSpread => requirements.spread = Some(Spread::None),
            Change::Pool(pool) => requirements.pools.wanted = vec![pool.clone()],
            Change::Cores(cores) => requirements.cores = Some(*cores),
            Change::Memory(mib) => requirements.mem_mib = Some(*mib),
            Change::Flavor(flavor) => {
                (requirements.cores, requirements.mem_mib, requirements.root_disk_mib) = (None, None, None);
                requirements.flavor = Some(flavor.clone());
            }
            Change::Count(count) => requirements.count = Some(*count as u32),
            Change::Without(constraint) => match constraint.key {
                "tags" => requirements.tags.wanted.clear(),
                "not_tags" => requirements.tags.shunned.clear(),
                "interfaces" => requirements.spaces.wanted.clear(),
                "not_subnets" => requirements.spaces.shunned.clear(),
                "not_in_pool" => requirements.pools.shunned.clear(),
                "storage" => requirements.root_disk_mib = None,
                "arch" => requirements.arch = None,
                "group" => requirements.group = None,
                "same_host" => requirements.same_host.clear(),
                "different_host" => requirements.different_host.clear(),
                "trait" => requirements.traits = Default::default(),
                "name" | "system_id" | "host" => requirements.directives.clear(),
                _ => {}
            },
        }
    }
}
