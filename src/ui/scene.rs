//! A world made ready to draw. Sorting and indexing happen here, away from the keys.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;

use super::filter::{Field, Filter, record};
use crate::estate::{Machine, Phase, Text};
use crate::findings::Finding;
use crate::intent::{Exposure, Group};
use crate::live::{Picture, World};

#[derive(Clone, Default)]
pub struct Scene {
    pub world: World,
    /// In the order of the world's sources.
    tables: Vec<Option<Arc<Table>>>,
}

pub struct Table {
    pub picture: Arc<Picture>,
    /// Machine positions, for each sort.
    orders: Vec<Vec<u32>>,
    /// By machine position, its rank in the order of findings.
    pub ranks: Vec<u32>,
    flagged: usize,
    haystack: String,
    ends: Vec<usize>,
    pub statuses: Vec<(Text, Phase, usize)>,
    /// Machines in a passing state, the longest first.
    pub under_way: Vec<usize>,
    pub families: Vec<Family>,
    pub widths: Widths,
}

/// The longest text of each kind.
#[derive(Clone, Copy, Default)]
pub struct Widths {
    pub name: usize,
    pub status: usize,
    pub place: usize,
    pub host: usize,
    pub owner: usize,
    pub tracker: usize,
}

/// Machines that belong together: an application, a control plane, a server group, or all that one owner has.
pub struct Family {
    pub name: Text,
    pub kind: &'static str,
    pub filter: String,
    pub exposure: Exposure,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Sort {
    #[default]
    Finding,
    Name,
    Status,
    Age,
    Place,
    Host,
    Size,
    Owner,
    Tracker,
}

impl Sort {
    pub const ALL: [Sort; 9] = [
        Sort::Finding,
        Sort::Name,
        Sort::Status,
        Sort::Age,
        Sort::Place,
        Sort::Host,
        Sort::Size,
        Sort::Owner,
        Sort::Tracker,
    ];

    pub fn next(self) -> Sort {
        Sort::ALL[(self as usize + 1) % Sort::ALL.len()]
    }
}

impl Scene {
    pub fn of(world: World, before: &Scene) -> Scene {
        let table = |source: usize| {
            let picture = world.picture(source)?;
            let known =
                before.tables.get(source).cloned().flatten().filter(|table| Arc::ptr_eq(&table.picture, picture));
            Some(known.unwrap_or_else(|| Arc::new(Table::of(picture.clone()))))
        };
        Scene { tables: (0..world.sources.len()).map(table).collect(), world }
    }

    pub fn table(&self, source: usize) -> Option<&Table> {
        self.tables.get(source)?.as_deref()
    }

    pub fn tables(&self) -> impl Iterator<Item = (usize, &Table)> {
        self.tables.iter().enumerate().filter_map(|(source, table)| Some((source, table.as_deref()?)))
    }

    /// Whether the lists would be the same.
    pub fn lists_like(&self, other: &Scene) -> bool {
        let tables = |scene: &Scene| scene.tables.iter().map(|table| table.as_ref().map(Arc::as_ptr)).collect_vec();
        tables(self) == tables(other) && Arc::ptr_eq(&self.world.activity, &other.world.activity)
    }
}

impl Table {
    fn of(picture: Arc<Picture>) -> Table {
        let (estate, claims) = (&picture.estate, &picture.claims);
        let machines = &estate.machines;
        let mut by_name = (0..machines.len() as u32).collect_vec();
        by_name.sort_by_cached_key(|&at| natural(&machines[at as usize].name));
        fn order<'a, K: Ord>(
            by_name: &[u32],
            machines: &'a [Arc<Machine>],
            key: impl Fn(&'a Machine) -> K,
        ) -> Vec<u32> {
            let mut order = by_name.to_vec();
            order.sort_by_cached_key(|&at| key(&machines[at as usize]));
            order
        }
        let last_if_none = |text: Option<&Text>| (text.is_none(), text.cloned());
        let tracker = |machine: &Machine| claims.get(&machine.id).map(|claim| claim.label());
        let orders = Sort::ALL.map(|sort| match sort {
            Sort::Finding => order(&by_name, machines, |machine| {
                Reverse(picture.finding(&machine.id).map(|finding| Reverse((finding.kind, finding.rule))))
            }),
            Sort::Name => by_name.clone(),
            Sort::Status => order(&by_name, machines, |machine| (machine.phase, &machine.status)),
            Sort::Age => order(&by_name, machines, |machine| Reverse(machine.since)),
            Sort::Place => order(&by_name, machines, |machine| {
                let place = estate.place_of(machine);
                (place.zone, place.pools)
            }),
            Sort::Host => order(&by_name, machines, |machine| last_if_none(machine.host.as_ref())),
            Sort::Size => order(&by_name, machines, |machine| Reverse((machine.cores, machine.memory_mib))),
            Sort::Owner => order(&by_name, machines, |machine| last_if_none(estate.owner_of(machine))),
            Sort::Tracker => order(&by_name, machines, |machine| last_if_none(tracker(machine))),
        });
        let mut ranks = vec![0; machines.len()];
        orders[Sort::Finding as usize].iter().zip(0..).for_each(|(&at, rank)| ranks[at as usize] = rank);

        let groups = groups(&picture);
        let (haystack, ends) = haystack(&picture, &groups);
        let passing =
            |machine: &Arc<Machine>| matches!(machine.phase, Phase::Allocated | Phase::Deploying | Phase::Releasing);
        let statuses = machines.iter().counts_by(|machine| (machine.phase, &machine.status));
        Table {
            orders: orders.into(),
            ranks,
            flagged: machines.iter().filter(|machine| picture.finding(&machine.id).is_some()).count(),
            haystack,
            ends,
            statuses: statuses
                .into_iter()
                .sorted()
                .map(|((phase, status), count)| (status.clone(), phase, count))
                .collect(),
            under_way: machines
                .iter()
                .positions(passing)
                .sorted_by_key(|&at| machines[at].since.or(machines[at].held_since))
                .collect(),
            families: families(&picture, groups),
            widths: widths(&picture),
            picture: picture.clone(),
        }
    }

    /// The machines that have a finding, worst first.
    pub fn flagged(&self) -> impl Iterator<Item = usize> {
        self.orders[Sort::Finding as usize][..self.flagged].iter().map(|&at| at as usize)
    }

    pub fn is_flagged(&self, machine: usize) -> bool {
        (self.ranks[machine] as usize) < self.flagged
    }

    fn fields(&self, machine: usize) -> &str {
        &self.haystack[machine.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[machine]]
    }

    pub fn admits(&self, machine: usize, filter: &Filter) -> bool {
        filter.is_empty() || filter.admits(self.fields(machine))
    }

    /// By its machine's fields and its own, and not by the machine's other findings.
    pub fn admits_finding(&self, finding: &Finding, filter: &Filter) -> bool {
        if filter.is_empty() {
            return true;
        }
        let mut haystack = String::with_capacity(256);
        match self.picture.estate.position(&finding.id) {
            Some(machine) => haystack.extend(self.fields(machine).split(char::from(Field::Finding as u8)).take(1)),
            None => {
                record(&mut haystack, Field::Name, &finding.name);
                record(&mut haystack, Field::Source, &finding.source);
            }
        }
        record_finding(&mut haystack, finding);
        filter.admits(&haystack)
    }

    pub fn machines(&self, sort: Sort, filter: &Filter) -> impl DoubleEndedIterator<Item = usize> {
        // The haystack is searched from end to end, which is far quicker than in the order of the sort.
        let admitted = (0..self.ends.len()).map(|machine| self.admits(machine, filter)).collect_vec();
        self.orders[sort as usize].iter().map(|&at| at as usize).filter(move |&at| admitted[at])
    }
}

fn widths(picture: &Picture) -> Widths {
    let (estate, mut widths) = (&picture.estate, Widths::default());
    let widen = |widest: &mut usize, text: Option<&Text>| *widest = text.map_or(0, |text| text.len()).max(*widest);
    for machine in &estate.machines {
        widen(&mut widths.name, Some(&machine.name));
        widen(&mut widths.status, Some(&machine.status));
        widen(&mut widths.host, machine.host.as_ref());
        widen(&mut widths.owner, estate.owner_of(machine));
        widen(&mut widths.tracker, picture.claims.get(&machine.id).map(|claim| claim.label()));
    }
    let grid = &picture.grid;
    let used = grid.cells.iter().positions(|cell| !cell.is_empty()).map(|cell| grid.names(cell));
    Widths { place: used.map(|(zone, pool)| zone.len() + pool.len() + 3).max().unwrap_or(0), ..widths }
}

/// Sorts `node-2` before `node-10`.
pub fn natural(name: &str) -> Vec<u8> {
    let mut key = Vec::with_capacity(name.len() + 4);
    for run in name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
        if run[0].is_ascii_digit() {
            key.extend([b'0', run.len().min(255) as u8]);
        }
        key.extend(run.iter().map(u8::to_ascii_lowercase));
    }
    key
}

fn groups(picture: &Picture) -> Vec<(&'static str, Group)> {
    let tracked = picture.claims.groups().iter().map(|group| {
        let tracker = group.members.iter().find_map(|member| picture.claims.get(member));
        (tracker.map_or("group", |claim| claim.orchestrator()), group.clone())
    });
    let server_groups = picture.estate.nova().into_iter().flat_map(|nova| &nova.groups).map(|group| {
        (group.policy.name(), Group { name: group.name.clone(), members: group.members.clone(), control_plane: false })
    });
    tracked.chain(server_groups).filter(|(_, group)| !group.members.is_empty()).collect()
}

fn families(picture: &Picture, groups: Vec<(&'static str, Group)>) -> Vec<Family> {
    let estate = &picture.estate;
    let family = |kind, key: &str, group: Group| Family {
        filter: crate::estate::words::shell([format!("{key}={}", group.name)]),
        exposure: Exposure::of(&group, estate),
        name: group.name,
        kind,
    };
    let owned = estate.machines.iter().filter_map(|machine| Some((estate.owner_of(machine)?, machine.id.clone())));
    let noun = if estate.nova().is_some() { "project" } else { "user" };
    let owners = owned.into_group_map().into_iter().sorted_by_key(|(name, _)| *name);
    let owners = owners
        .map(|(name, members)| family(noun, "owner", Group { name: name.clone(), members, control_plane: false }));
    let groups = groups.into_iter().map(|(kind, group)| family(kind, "group", group));
    // A group of one has no spread to speak of.
    groups.sorted_by_key(|family| family.exposure.total <= 1).chain(owners).collect()
}

fn haystack(picture: &Picture, groups: &[(&str, Group)]) -> (String, Vec<usize>) {
    let estate = &picture.estate;
    let memberships = groups.iter().flat_map(|(_, group)| group.members.iter().map(|member| (member, &group.name)));
    let groups: HashMap<_, Vec<_>> = memberships.into_group_map();
    let mut haystack = String::new();
    let ends = estate.machines.iter().map(|machine| {
        let (place, claim) = (estate.place_of(machine), picture.claims.get(&machine.id));
        let mut add = |field, values: &mut dyn Iterator<Item = &Text>| {
            values.for_each(|value| record(&mut haystack, field, value))
        };
        add(Field::Name, &mut [&machine.name].into_iter());
        add(Field::Id, &mut [&machine.id].into_iter());
        add(Field::Source, &mut [&estate.source].into_iter());
        add(Field::Status, &mut [&machine.status].into_iter());
        add(Field::Zone, &mut place.zone.into_iter());
        add(Field::Pool, &mut place.pools.iter());
        add(Field::Host, &mut machine.host.iter());
        add(Field::Owner, &mut estate.owner_of(machine).into_iter());
        add(
            Field::Tracker,
            &mut claim.into_iter().flat_map(|claim| [claim.label()].into_iter().chain(claim.workloads())),
        );
        add(Field::Group, &mut groups.get(&machine.id).into_iter().flatten().copied());
        add(Field::Tag, &mut machine.tags.iter());
        add(Field::Flavor, &mut machine.server().into_iter().map(|server| &server.shape.name));
        add(Field::Address, &mut machine.addresses.iter());
        claim.into_iter().for_each(|claim| record(&mut haystack, Field::Tracker, claim.orchestrator()));
        picture.review.on(&machine.id).for_each(|finding| record_finding(&mut haystack, finding));
        haystack.len()
    });
    let ends = ends.collect();
    haystack.shrink_to_fit();
    (haystack, ends)
}

fn record_finding(haystack: &mut String, finding: &Finding) {
    for word in [finding.kind.word(), finding.word(), finding.rule.name()] {
        record(haystack, Field::Finding, word);
    }
    record(haystack, Field::Remedy, finding.remedy.word());
}
