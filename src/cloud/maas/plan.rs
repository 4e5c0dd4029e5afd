//! Which queries to send. MAAS's time goes on the rows that it returns, so these return few, or none twice.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::mirror::Mirror;
use super::query::{self, Field, POOL, Query, STATUS, ZONE};
use crate::estate::{Host, Machine, Phase, Text};

const HOSTS_IN_A_QUERY: usize = 25;
/// The last parts are small, so that the server's workers finish together.
const HOSTS_IN_A_LAST_QUERY: usize = 10;
/// Even an empty reply costs as much as seven machines.
const MOST_SLICES: usize = 16;
const FEWEST_SLICES: usize = 6;

pub fn host_machines<'a>(hosts: impl IntoIterator<Item = &'a Host>) -> impl Iterator<Item = &'a Text> {
    hosts.into_iter().filter_map(|host| host.vm_host()?.machine.as_ref()).unique()
}

/// Every machine, in parts that can be read side by side: first those that findings are made of.
pub fn first_read(hosts: &[&Host], zones: &[Text], pools: &[Text]) -> Vec<Query> {
    let all = Query::default();
    let guests = |key, most, label: fn(&Host) -> Option<&Text>| {
        let by_label = grouped(hosts.iter().filter_map(|host| Some((label(host)?, &host.name))));
        let queries = |(label, names)| all.with(key, [label]).split("pod", names, most);
        by_label.into_iter().flat_map(queries).collect_vec()
    };
    let under_hosts = host_machines(hosts.iter().copied()).collect_vec();
    let metal = slices(zones, pools).into_iter().map(|slice| {
        slice.sparing("not_pod", hosts.iter().map(|host| &host.name)).sparing("not_id", under_hosts.iter().copied())
    });
    [
        query::by_id(under_hosts.iter().copied()),
        guests(ZONE.is_not, HOSTS_IN_A_QUERY, |host| Some(&host.zone)),
        guests(POOL.is_not, HOSTS_IN_A_QUERY, |host| host.pools.first()),
        metal.collect(),
        guests(ZONE.is, HOSTS_IN_A_LAST_QUERY, |host| Some(&host.zone)),
    ]
    .concat()
}

/// Queries for the machines on these hosts that the mirror lacks.
pub fn unknown_guests<'a>(mirror: &Mirror, host_ids: impl Iterator<Item = &'a Text>) -> Vec<Query> {
    let hosts = host_ids.unique().filter_map(|id| mirror.hosts.get(id)).collect_vec();
    if hosts.is_empty() {
        return Vec::new();
    }
    let guests =
        mirror.machines.rows().filter_map(|row| Some((row.host_id.as_ref()?, &row.machine.id))).into_group_map();
    let query = |hosts: &[&Host]| {
        let known = hosts.iter().filter_map(|host| guests.get(&host.id)).flatten().copied();
        Query::default().with("pod", hosts.iter().map(|host| &host.name)).sparing("not_id", known)
    };
    hosts.chunks(HOSTS_IN_A_LAST_QUERY).map(query).collect()
}

fn slices(zones: &[Text], pools: &[Text]) -> Vec<Query> {
    let cut = |slices: Vec<Query>, field: Field, labels: &[Text]| {
        let parts = MOST_SLICES / slices.len();
        if labels.len() < 2 || parts < 2 {
            return slices;
        }
        slices.iter().flat_map(|slice| slice.split(field.is, labels, labels.len().div_ceil(parts))).collect()
    };
    let slices = cut(cut(vec![Query::default()], ZONE, zones), POOL, pools);
    if slices.len() >= FEWEST_SLICES {
        return slices;
    }
    let common = ["deployed".into(), "ready".into()];
    let by_status = |slice: &Query| [slice.split(STATUS.is, &common, 1), vec![slice.with(STATUS.is_not, &common)]];
    slices.iter().flat_map(by_status).flatten().collect()
}

fn grouped<K: Ord, V>(pairs: impl Iterator<Item = (K, V)>) -> BTreeMap<K, Vec<V>> {
    let mut groups = BTreeMap::<K, Vec<V>>::new();
    pairs.for_each(|(key, value)| groups.entry(key).or_default().push(value));
    groups
}

/// Queries that return only the machines that have left their zone or pool. `labelled` is (label, id).
pub fn leavers<'a>(field: Field, labelled: impl Iterator<Item = (&'a Text, &'a Text)>) -> Vec<Query> {
    let groups = grouped(labelled).into_iter().collect_vec();
    let probe = |groups: &[&(&Text, Vec<&Text>)]| {
        let elsewhere = Query::default().sparing(field.is_not, groups.iter().map(|(label, _)| *label));
        let ids = groups.iter().flat_map(|(_, ids)| ids.iter().copied());
        (elsewhere.room() > 1000).then(|| elsewhere.split("id", ids, usize::MAX))
    };
    let one_by_one = groups.iter().filter_map(|group| probe(&[group])).flatten().collect_vec();
    // Number the labels. A move changes some bit of the number, so two probes for each bit see every move.
    let bits = groups.len().next_power_of_two().ilog2().max(1);
    let half = |(bit, value)| {
        probe(&groups.iter().zip(0usize..).filter(|(_, n)| n >> bit & 1 == value).map(|(group, _)| group).collect_vec())
    };
    let by_halves = (0..bits).cartesian_product([0, 1]).map(half).collect::<Option<Vec<_>>>().map(|all| all.concat());
    by_halves.filter(|halves| halves.len() < one_by_one.len()).unwrap_or(one_by_one)
}

type Facet = (Field, fn(&Machine) -> Option<Text>);

const FACETS: [Facet; 5] = [
    (ZONE, |machine| machine.zone.clone()),
    (POOL, |machine| machine.pool.clone()),
    (STATUS, |machine| match (machine.phase, machine.maas()?.status_code) {
        (Phase::Ready, _) => Some("ready".into()),
        (_, 6) => Some("deployed".into()),
        _ => None,
    }),
    // Only for VMs, since a MAAS that has no VM hosts refuses this filter.
    (Field { is: "pod_type", is_not: "not_pod_type" }, |machine| {
        machine.host.as_ref().and(machine.maas()?.power_type.clone().filled())
    }),
    (Field { is: "owner", is_not: "not_owner" }, |machine| machine.owner.clone()),
];

/// One part of the search for machines that we do not know.
pub struct Count {
    pub query: Query,
    /// Too many alike to name in a URL, so that known machines come back too.
    pub overflows: bool,
}

/// A `not_id` list cannot be split, so the estate is, until each part's list fits. `odd` ids go in every part.
pub fn census(known: Vec<&Machine>, odd: &[&Text]) -> Vec<Count> {
    let mut counts = Vec::new();
    divide(Query::default(), known, &FACETS, &mut counts);
    let spare_odd =
        |Count { query, overflows }| Count { query: query.sparing("not_id", odd.iter().copied()), overflows };
    counts.into_iter().map(spare_odd).collect()
}

fn divide(part: Query, known: Vec<&Machine>, facets: &[Facet], counts: &mut Vec<Count>) {
    let query = part.sparing("not_id", known.iter().map(|machine| &machine.id));
    let overflows = query.values("not_id").count() < known.len();
    let Some((&(field, value_of), finer)) = facets.split_first().filter(|_| overflows) else {
        return counts.push(Count { query, overflows });
    };
    // Only a large group is worth a request of its own. The rest go on together, with any value that is new to us.
    let large = (known.len() / 64).max(50);
    let (mut named, mut rest) = (Vec::new(), Vec::new());
    for (value, members) in grouped(known.into_iter().map(|machine| (value_of(machine), machine))) {
        match value {
            Some(value) if members.len() >= large => {
                divide(part.with(field.is, [&value]), members, finer, counts);
                named.push(value);
            }
            _ => rest.extend(members),
        }
    }
    divide(part.sparing(field.is_not, &named), rest, finer, counts);
}
