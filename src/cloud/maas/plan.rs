//! Which filters to send. MAAS spends its time on the rows that it returns, so these filters return as few as possible.

use std::collections::BTreeMap;

use foldhash::HashSet;
use itertools::Itertools;

use super::filter::{self, Field, Filter, POOL, STATUS, ZONE};
use super::mirror::{Mirror, host_machines};
use super::wire::Row;
use crate::estate::{Host, Machine, Phase, Text};

const HOSTS_IN_A_FILTER: usize = 25;
/// The last parts are small, so that the server's workers finish together.
const HOSTS_IN_A_LAST_FILTER: usize = 10;
/// Even an empty reply costs as much as seven machines.
const MOST_SLICES: usize = 16;
const FEWEST_SLICES: usize = 6;

/// Every machine, in parts that can be read in parallel. The machines that may have findings come first.
pub fn first_read(hosts: &[&Host], zones: &[Text], pools: &[Text]) -> Vec<Filter> {
    let all = Filter::default();
    let guests = |key, most, label: fn(&Host) -> Option<&Text>| {
        let by_label = grouped(hosts.iter().filter_map(|host| Some((label(host)?, &host.name))));
        let filters = |(label, names)| all.with(key, [label]).split("pod", names, most);
        by_label.into_iter().flat_map(filters).collect_vec()
    };
    let host_machines = host_machines(hosts.iter().copied()).collect_vec();
    let metal = slices(zones, pools).into_iter().map(|slice| {
        slice
            .with_those_that_fit("not_pod", hosts.iter().map(|host| &host.name))
            .with_those_that_fit("not_id", host_machines.iter().copied())
    });
    [
        filter::by_id(host_machines.iter().copied()),
        guests(ZONE.is_not, HOSTS_IN_A_FILTER, |host| Some(&host.zone)),
        guests(POOL.is_not, HOSTS_IN_A_FILTER, |host| host.pools.first()),
        metal.collect(),
        guests(ZONE.is, HOSTS_IN_A_LAST_FILTER, |host| Some(&host.zone)),
    ]
    .concat()
}

/// The machines that the websocket has listed. Those whose details matter most come first.
pub fn summaries_by_need(mirror: &Mirror) -> Vec<Filter> {
    let host_machines: HashSet<_> = host_machines(mirror.hosts.rows()).collect();
    let need = |row: &&Row| {
        let machine = &row.machine;
        let host = row.host_id.as_ref().and_then(|id| mirror.hosts.get(id));
        let is_mislabelled = host.is_some_and(|host| {
            (Some(&host.zone), host.pools.first()) != (machine.zone.as_ref(), machine.pool.as_ref())
        });
        let is_at_rest = matches!(machine.phase, Phase::Running | Phase::Stopped | Phase::Ready | Phase::Preparing);
        // Only a machine that has an owner has annotations, which the other findings depend on.
        (!host_machines.contains(&machine.id), !is_mislabelled, is_at_rest, machine.owner.is_none(), row.rank)
    };
    filter::in_large_batches(mirror.summaries.values().sorted_by_key(need).map(|row| &row.machine.id))
}

/// The machines that came from the cache. The Ready ones come first, because no query is answered until they are read.
pub fn cached(mirror: &Mirror) -> Vec<Filter> {
    let rows = mirror.from_cache.iter().filter_map(|id| mirror.machines.get(id));
    filter::in_large_batches(
        rows.sorted_by_key(|row| (row.machine.phase != Phase::Ready, row.rank)).map(|row| &row.machine.id),
    )
}

/// Filters for the machines on these hosts that the mirror lacks.
pub fn unknown_guests<'a>(mirror: &Mirror, host_ids: impl Iterator<Item = &'a Text>) -> Vec<Filter> {
    let hosts = host_ids.unique().filter_map(|id| mirror.hosts.get(id)).collect_vec();
    if hosts.is_empty() {
        return Vec::new();
    }
    let guests =
        mirror.machines.rows().filter_map(|row| Some((row.host_id.as_ref()?, &row.machine.id))).into_group_map();
    let filter = |hosts: &[&Host]| {
        let known = hosts.iter().filter_map(|host| guests.get(&host.id)).flatten().copied();
        Filter::default().with("pod", hosts.iter().map(|host| &host.name)).with_those_that_fit("not_id", known)
    };
    hosts.chunks(HOSTS_IN_A_LAST_FILTER).map(filter).collect()
}

fn slices(zones: &[Text], pools: &[Text]) -> Vec<Filter> {
    let cut = |slices: Vec<Filter>, field: Field, labels: &[Text]| {
        let parts = MOST_SLICES / slices.len();
        if labels.len() < 2 || parts < 2 {
            return slices;
        }
        slices.iter().flat_map(|slice| slice.split(field.is, labels, labels.len().div_ceil(parts))).collect()
    };
    let slices = cut(cut(vec![Filter::default()], ZONE, zones), POOL, pools);
    if slices.len() >= FEWEST_SLICES {
        return slices;
    }
    let common = ["deployed".into(), "ready".into()];
    let by_status = |slice: &Filter| [slice.split(STATUS.is, &common, 1), vec![slice.with(STATUS.is_not, &common)]];
    slices.iter().flat_map(by_status).flatten().collect()
}

fn grouped<K: Ord, V>(pairs: impl Iterator<Item = (K, V)>) -> BTreeMap<K, Vec<V>> {
    let mut groups = BTreeMap::<K, Vec<V>>::new();
    pairs.for_each(|(key, value)| groups.entry(key).or_default().push(value));
    groups
}

/// Filters that return only the machines whose zone or pool has changed.
pub fn relabelled(mirror: &Mirror) -> Vec<Filter> {
    let filters = |field, known: &[Text], label: fn(&Machine) -> Option<&Text>| {
        let labelled = mirror.machines.rows().filter_map(|row| Some((label(&row.machine)?, &row.machine.id)));
        // MAAS refuses a name that no longer exists.
        relabelled_in(field, labelled.filter(|(label, _)| known.binary_search(label).is_ok()).sorted())
    };
    [filters(ZONE, &mirror.zones, |it| it.zone.as_ref()), filters(POOL, &mirror.pools, |it| it.pool.as_ref())].concat()
}

/// `labelled` gives each machine's zone or pool, and its id.
fn relabelled_in<'a>(field: Field, labelled: impl Iterator<Item = (&'a Text, &'a Text)>) -> Vec<Filter> {
    let groups = grouped(labelled).into_iter().collect_vec();
    let filters_for = |groups: &[&(&Text, Vec<&Text>)]| {
        let elsewhere = Filter::default().with_those_that_fit(field.is_not, groups.iter().map(|(label, _)| *label));
        let ids = groups.iter().flat_map(|(_, ids)| ids.iter().copied());
        (elsewhere.room() > 1000).then(|| elsewhere.split("id", ids, usize::MAX))
    };
    let one_by_one = groups.iter().filter_map(|group| filters_for(&[group])).flatten().collect_vec();
    // With many labels, number them. A move changes at least one bit of that number, so two filters for each bit (one
    // for the labels where it is 0, one for those where it is 1) find every move.
    let bits = groups.len().next_power_of_two().ilog2().max(1);
    let half = |(bit, value)| {
        filters_for(
            &groups.iter().zip(0usize..).filter(|(_, n)| n >> bit & 1 == value).map(|(group, _)| group).collect_vec(),
        )
    };
    let by_halves = (0..bits).cartesian_product([0, 1]).map(half).collect::<Option<Vec<_>>>().map(|all| all.concat());
    by_halves.filter(|halves| halves.len() < one_by_one.len()).unwrap_or(one_by_one)
}

type Attribute = (Field, fn(&Machine) -> Option<Text>);

const ATTRIBUTES: [Attribute; 5] = [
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
pub struct Search {
    pub filter: Filter,
    /// The known machines in this part do not all fit in the URL, so some of them are returned too.
    pub overflows: bool,
}

/// Filters that return only the machines that the mirror lacks, by naming the known ones in `not_id`.
///
/// Two requests with half of that list each would return the other half. So the estate is divided instead, until the
/// known ids of each part fit in one URL.
pub fn unknown_machines(mirror: &Mirror) -> Vec<Search> {
    let known = mirror.machines.rows().map(|row| row.machine.as_ref()).collect();
    // Nothing is known of an undecodable machine but its id, so it is named in every part.
    let bad = mirror.machines.bad().map(|(id, _)| id).collect_vec();
    let mut searches = Vec::new();
    divide(Filter::default(), known, &ATTRIBUTES, &mut searches);
    let without_bad = |Search { filter, overflows }| Search {
        filter: filter.with_those_that_fit("not_id", bad.iter().copied()),
        overflows,
    };
    searches.into_iter().map(without_bad).collect()
}

fn divide(part: Filter, known: Vec<&Machine>, attributes: &[Attribute], searches: &mut Vec<Search>) {
    let filter = part.with_those_that_fit("not_id", known.iter().map(|machine| &machine.id));
    let overflows = filter.values("not_id").count() < known.len();
    let Some((&(field, value_of), finer)) = attributes.split_first().filter(|_| overflows) else {
        return searches.push(Search { filter, overflows });
    };
    // Only a large group is worth a request of its own. The rest stay together, which also covers new values.
    let large = (known.len() / 64).max(50);
    let (mut named, mut rest) = (Vec::new(), Vec::new());
    for (value, members) in grouped(known.into_iter().map(|machine| (value_of(machine), machine))) {
        match value {
            Some(value) if members.len() >= large => {
                divide(part.with(field.is, [&value]), members, finer, searches);
                named.push(value);
            }
            _ => rest.extend(members),
        }
    }
    divide(part.with_those_that_fit(field.is_not, &named), rest, finer, searches);
}
