//! The smallest changes that would make a request fit. Each is tried before it is offered.

use std::cmp::Reverse;

use itertools::Itertools;

use super::{Context, Draft, Verdict, attempt};
use crate::estate::words::{exact_size, few};
use crate::estate::{Estate, Text};
use crate::request::{Directive, Request, RequestKind, Requirements, Spread};

const MOST_TRIED: usize = 5;
const MOST_SHOWN: usize = 3;
/// A larger count is tried this far, and judged by the room that is then left.
const MOST_PLACED: usize = 16;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Change {
    Zone(Text),
    Zones(Vec<Text>),
    /// Leaves the zones to the cloud.
    NoSpread,
    Pool(Text),
    Cores(u64),
    Memory(u64),
    Flavor(Text),
    Count(usize),
    /// Drops the condition with this key and label.
    Without(&'static str, Text),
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
            Change::Without(key, _) => (key, None),
        }
    }

    fn word(&self, ask: &RequestKind) -> String {
        match (self, ask) {
            (Change::Without(_, label), _) => format!("without {label}"),
            (Change::Zone(zone), RequestKind::ServerCreate(_)) => format!("--availability-zone {zone}"),
            (Change::Flavor(flavor), RequestKind::ServerCreate(_)) => format!("--flavor {flavor}"),
            (Change::Count(count), RequestKind::ServerCreate(_)) => format!("--max {count}"),
            (Change::Flavor(flavor), RequestKind::Juju(_)) => format!("instance-type={flavor}"),
            (Change::Count(count), RequestKind::Juju(_)) => format!("-n {count}"),
            (Change::Zone(zone), RequestKind::Line(requirements) | RequestKind::Juju(requirements))
                if !requirements.zones.is_empty() =>
            {
                format!("zones={zone}")
            }
            (Change::Cores(cores), RequestKind::Line(_) | RequestKind::Juju(_)) => format!("cores={cores}"),
            (Change::Memory(mib), RequestKind::Line(_) | RequestKind::Juju(_)) => format!("mem={}", exact_size(*mib)),
            _ => {
                let (key, value) = self.param();
                format!("{key}={}", value.unwrap_or_default())
            }
        }
    }

    fn apply(&self, ask: &mut RequestKind) {
        match ask {
            RequestKind::Line(requirements)
            | RequestKind::Juju(requirements)
            | RequestKind::ServerCreate(requirements) => self.amend(requirements),
            RequestKind::Allocate { params, .. } => {
                let (key, value) = self.param();
                params.retain(|(name, _)| name != key);
                params.extend(value.map(|value| (key.into(), value.into())));
            }
        }
    }

    fn amend(&self, requirements: &mut Requirements) {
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
            Change::Without(key, _) => match *key {
                "tags" => requirements.tags.wanted.clear(),
                "not_tags" => requirements.tags.shunned.clear(),
                "interfaces" => requirements.spaces.wanted.clear(),
                "not_subnets" => requirements.spaces.shunned.clear(),
                "not_in_pool" => requirements.pools.shunned.clear(),
                "storage" => requirements.root_disk_mib = None,
                "arch" => requirements.arch = None,
                "group" => requirements.group = None,
                "trait" => requirements.traits = Default::default(),
                "name" | "system_id" | "host" => requirements.directives.clear(),
                _ => {}
            },
        }
    }
}

pub(super) fn fixes(request: &Request, estate: &Estate, known: &Context, failed: &Draft) -> Vec<Text> {
    let try_out = |changes: &Vec<Change>| {
        let mut ask = request.ask.clone();
        changes.iter().for_each(|change| change.apply(&mut ask));
        let mut unplaced = 0;
        if let RequestKind::Line(requirements)
        | RequestKind::Juju(requirements)
        | RequestKind::ServerCreate(requirements) = &mut ask
        {
            unplaced = requirements.count().saturating_sub(MOST_PLACED);
            requirements.count = Some(requirements.count().min(MOST_PLACED) as u32);
        }
        let tried = attempt(&ask.into(), estate, known, Draft::trial());
        let outcome = match (tried.answer.verdict, tried.answer.picks.as_slice()) {
            (Verdict::Fits, [pick]) => match &pick.name {
                Some(name) => format!("gets {name}"),
                None => format!("fits on {}", few(pick.hosts.iter())),
            },
            (Verdict::Fits, _) if tried.answer.more >= unplaced => "fits".into(),
            (Verdict::Misplaced, [_]) if failed.right_hosts.is_empty() && !tried.right_hosts.is_empty() => {
                format!("leaves room on {}, with the strict command", few(&tried.right_hosts))
            }
            _ => return None,
        };
        let separator = if changes.iter().any(|change| matches!(change, Change::Without(..))) { ", " } else { " " };
        Some(format!("{} {outcome}", changes.iter().map(|change| change.word(&request.ask)).join(separator)).into())
    };
    // Of two smaller sizes, the larger is the nearer.
    let distance = |changes: &&Vec<Change>| match changes[..] {
        [Change::Cores(size) | Change::Memory(size)] => (1, Reverse(size)),
        _ => (changes.len(), Reverse(u64::MAX)),
    };
    let ideas = failed.ideas.iter().filter(|changes| !changes.is_empty()).unique().sorted_by_key(distance);
    ideas.take(MOST_TRIED).filter_map(try_out).take(MOST_SHOWN).collect()
}
