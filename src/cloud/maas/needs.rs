//! Which machines the answer to a request depends on.

use super::filter::{Filter, POOL, STATUS, ZONE};
use super::mirror::Mirror;
use crate::estate::Text;
use crate::request::{Directive, Request, RequestKind, Requirements, Spread};

const READY_PARTS: usize = 4;
/// `machines/` and allocate test these with the same code, so the list has every machine that allocate could give.
const SHARED_KEYS: [&str; 5] = [ZONE.is, POOL.is, "tags", "cpu_count", "mem"];
/// Whether a new VM meets one of these depends on the interfaces of the machine that its host runs on.
const NETWORK_KEYS: [&str; 7] =
    ["interfaces", "subnets", "not_subnets", "vlans", "not_vlans", "fabrics", "not_fabrics"];

fn ready() -> Filter {
    Filter::default().with(STATUS.is, [&"ready".into()])
}

/// The Ready machines that the request could get. `None` when MAAS cannot leave any out.
pub fn matching_machines(request: &Request) -> Option<Filter> {
    let filter = match &request.kind {
        RequestKind::Bundle { .. } => return None,
        RequestKind::Allocate { params, .. } => SHARED_KEYS.into_iter().fold(ready(), |filter, key| {
            filter.with(key, params.iter().filter(|(own, _)| *own == key).map(|(_, value)| value))
        }),
        RequestKind::Line(asked) | RequestKind::Juju(asked) | RequestKind::ServerCreate(asked) => {
            // The answer for Cluster API also says what it would get without its zones.
            let zones = if asked.spread == Some(Spread::ClusterApi) { &[] } else { only_zones(asked) };
            matching_in(zones, asked)
        }
    };
    (filter != ready() && filter.room() > 0 && request.without.is_empty()).then_some(filter)
}

/// The Ready machines in these zones, or in any if there are none, that meet the other requirements.
pub fn matching_in(zones: &[Text], asked: &Requirements) -> Filter {
    let [cores, memory] = [asked.cores, asked.mem_mib].map(|least| least.map(|least| Text::from(least.to_string())));
    let in_place = ready().with(ZONE.is, zones).with(POOL.is, &asked.pools.wanted);
    in_place.with("tags", &asked.tags.wanted).with("cpu_count", &cores).with("mem", &memory)
}

/// The zones that every new machine has to be in. Empty when one may be anywhere.
pub fn only_zones(asked: &Requirements) -> &[Text] {
    match asked.directives.as_slice() {
        [] => &asked.zones,
        // Juju gives a directive to the first machine alone.
        [Directive::Zone(zone)] if asked.count() == 1 => std::slice::from_ref(zone),
        _ => &[],
    }
}

/// Every Ready machine, in lists that are read in parallel. MAAS breaks ties by an order that shows only within one list.
/// So they are split by zone or pool only if the request names one, and all its candidates are then in the same list.
pub fn ready_parts(request: &Request, mirror: &Mirror) -> Vec<Filter> {
    let (one_zone, one_pool) = match &request.kind {
        RequestKind::Bundle { .. } => (false, false),
        RequestKind::Allocate { params, .. } => {
            let names = |label| params.iter().rfind(|(key, _)| *key == label).is_some_and(|(_, name)| !name.is_empty());
            (names("zone"), names("pool"))
        }
        RequestKind::Line(asked) | RequestKind::Juju(asked) | RequestKind::ServerCreate(asked) => (
            matches!((&asked.directives[..], &asked.zones[..]), ([Directive::Zone(_)], _) | ([], [_])),
            matches!(&request.kind, RequestKind::Line(_)) && asked.pools.wanted.len() == 1,
        ),
    };
    let cut = |key, labels: &[Text]| ready().split(key, labels, labels.len().div_ceil(READY_PARTS));
    match (one_zone, one_pool) {
        (true, _) if !mirror.zones.is_empty() => cut(ZONE.is, &mirror.zones),
        (_, true) if !mirror.pools.is_empty() => cut(POOL.is, &mirror.pools),
        _ => vec![ready()],
    }
}

pub fn is_about_networks(request: &Request) -> bool {
    match &request.kind {
        RequestKind::Bundle { .. } => false,
        RequestKind::Allocate { params, .. } => params.iter().any(|(key, _)| NETWORK_KEYS.contains(&key.as_str())),
        RequestKind::Line(asked) | RequestKind::Juju(asked) | RequestKind::ServerCreate(asked) => {
            !asked.spaces.is_empty()
        }
    }
}

/// Only an export or the annotations on machines in use can say where a Juju machine or an application's units are.
pub fn depends_on_units(request: &Request) -> bool {
    let by_number = |to: &Directive| match to {
        Directive::Container { host: Some(host), .. } => host.starts_with(|c: char| c.is_ascii_digit()),
        to => matches!(to, Directive::Machine(_)),
    };
    request
        .requirements()
        .is_some_and(|requirements| requirements.app.is_some() || requirements.directives.iter().any(by_number))
}

pub fn named_machines(request: &Request) -> Vec<Text> {
    match &request.kind {
        RequestKind::Bundle { .. } => Vec::new(),
        RequestKind::Allocate { params, .. } => params
            .iter()
            .filter(|(key, _)| *key == "name" || *key == "system_id")
            .map(|(_, word)| word.clone())
            .collect(),
        RequestKind::Line(requirements) | RequestKind::Juju(requirements) | RequestKind::ServerCreate(requirements) => {
            let named = |to: &Directive| match to {
                Directive::SystemId(word) | Directive::Hostname(word) => Some(word.clone()),
                Directive::Container { host, .. } => host.clone(),
                _ => None,
            };
            requirements.directives.iter().filter_map(named).collect()
        }
    }
}
