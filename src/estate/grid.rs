//! The sums for each zone and pool.

use std::collections::HashMap;

use itertools::Itertools;

use super::{Estate, Host, HostState, MEMORY, PCPU, Phase, Place, Text, VCPU};

pub const NOT_PLACED: &str = "not placed";
pub const NO_POOL: &str = "no pool";

#[derive(Debug, Default)]
pub struct Grid {
    pub zones: Vec<Text>,
    pub pools: Vec<Text>,
    /// Row by row.
    pub cells: Vec<Cell>,
    /// A host in two pools is in two cells, and here once.
    pub total: Cell,
    rows: HashMap<Text, usize>,
    columns: HashMap<Text, usize>,
}

#[derive(Clone, Debug, Default)]
pub struct Cell {
    /// Positions in the estate's hosts.
    pub hosts: Vec<usize>,
    /// Positions in the estate's machines: bare metal, and servers on no known host.
    pub loose: Vec<usize>,
    pub load: Load,
    pub vms: usize,
    pub ready: usize,
    pub metal: Metal,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Metal {
    pub ready: usize,
    pub in_use: usize,
    pub failed: usize,
    pub total: usize,
}

/// Capacity and use, summed by resource class.
#[derive(Clone, Debug, Default)]
pub struct Load(pub Vec<Gauge>);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Gauge {
    pub class: Text,
    pub used: u64,
    pub capacity: u64,
    /// Without overcommit. Unknown while an inventory is unread.
    pub physical: Option<u64>,
}

impl Gauge {
    pub fn share(&self) -> f64 {
        if self.capacity == 0 { f64::from(self.used > 0) } else { self.used as f64 / self.capacity as f64 }
    }
}

impl Load {
    /// One host's own figures, whether or not it can take a VM.
    pub fn of(host: &Host) -> Load {
        let mut load = Load::default();
        load.add(host, true);
        load
    }

    fn add(&mut self, host: &Host, offers_room: bool) {
        for inventory in &host.inventories {
            let position = self.0.iter().position(|gauge| gauge.class == inventory.class).unwrap_or_else(|| {
                self.0.push(Gauge { class: inventory.class.clone(), physical: Some(0), ..Gauge::default() });
                self.0.len() - 1
            });
            let gauge = &mut self.0[position];
            gauge.used = gauge.used.saturating_add(inventory.used);
            gauge.capacity =
                gauge.capacity.saturating_add(if offers_room { inventory.capacity } else { inventory.used });
            gauge.physical =
                gauge.physical.zip(inventory.limits).map(|(sum, limits)| sum.saturating_add(limits.physical));
        }
    }

    pub fn get(&self, class: &str) -> Option<&Gauge> {
        self.0.iter().find(|gauge| gauge.class == class)
    }

    /// CPU and memory, then pinned CPUs, or any other class that is tighter than those.
    pub fn headline(&self) -> Vec<&Gauge> {
        let mut shown: Vec<_> = [self.get(VCPU).or(self.get(PCPU)), self.get(MEMORY)].into_iter().flatten().collect();
        let tightest = shown.iter().map(|gauge| gauge.share()).fold(0.0, f64::max);
        let others = self.0.iter().filter(|gauge| !shown.contains(gauge));
        let notable = others.filter(|gauge| gauge.class == PCPU || gauge.share() > tightest);
        shown.extend(notable.max_by(|a, b| a.share().total_cmp(&b.share())));
        shown
    }
}

impl Cell {
    pub fn is_empty(&self) -> bool {
        self.hosts.is_empty() && self.loose.is_empty()
    }

    fn add_host(&mut self, estate: &Estate, position: usize) {
        let (host, guests) = (&estate.hosts[position], estate.guests(position));
        self.hosts.push(position);
        self.load.add(host, host.state == HostState::Up);
        self.vms += guests.len();
        self.ready += guests.iter().filter(|&&guest| estate.machines[guest].phase == Phase::Ready).count();
    }

    fn add_loose(&mut self, estate: &Estate, position: usize) {
        let machine = &estate.machines[position];
        self.loose.push(position);
        self.ready += usize::from(machine.phase == Phase::Ready);
        if machine.is_metal() {
            self.metal.total += 1;
            self.metal.ready += usize::from(machine.phase == Phase::Ready);
            self.metal.in_use += usize::from(machine.phase.in_use());
            self.metal.failed += usize::from(machine.phase == Phase::Failed);
        } else {
            self.vms += 1;
        }
    }
}

impl Grid {
    pub fn of(estate: &Estate) -> Grid {
        let hosts = estate.hosts.iter().map(|host| Place { zone: Some(&host.zone), pools: &host.pools });
        let loose = estate.machines.iter().positions(|machine| estate.host_position(machine).is_none()).collect_vec();
        let places = hosts.chain(loose.iter().map(|&machine| estate.place_of(&estate.machines[machine]))).collect_vec();

        let names =
            |listed: &[Text], seen: Vec<&Text>| listed.iter().chain(seen).unique().sorted().cloned().collect_vec();
        let mut zones = names(&estate.zones, places.iter().filter_map(|place| place.zone).collect());
        // An empty MAAS pool can still be asked for. An aggregate with no hosts is nothing yet.
        let listed_pools = if estate.maas().is_some() { &estate.pools[..] } else { &[] };
        let mut pools = names(listed_pools, places.iter().flat_map(|place| place.pools).collect());
        if places.iter().any(|place| place.zone.is_none()) {
            zones.push(NOT_PLACED.into());
        }
        if pools.is_empty() || places.iter().any(|place| place.zone.is_some() && place.pools.is_empty()) {
            pools.push(NO_POOL.into());
        }
        let mut grid = Grid {
            cells: vec![Cell::default(); zones.len() * pools.len()],
            total: Cell::default(),
            rows: zones.iter().cloned().zip(0..).collect(),
            columns: pools.iter().cloned().zip(0..).collect(),
            zones,
            pools,
        };
        for (position, place) in places.into_iter().enumerate() {
            let add = |cell: &mut Cell| match position.checked_sub(estate.hosts.len()) {
                None => cell.add_host(estate, position),
                Some(machine) => cell.add_loose(estate, loose[machine]),
            };
            for cell in grid.cells_at(place).collect_vec() {
                add(&mut grid.cells[cell]);
            }
            add(&mut grid.total);
        }
        grid
    }

    /// The positions of the cells that show `place`. What is not placed is in the first cell of its row.
    pub fn cells_at<'a>(&'a self, place: Place<'a>) -> impl Iterator<Item = usize> + 'a {
        let row = self.rows.get(place.zone.map_or(NOT_PLACED, Text::as_str)).copied();
        let unpooled = if place.zone.is_none() { Some(&0) } else { self.columns.get(NO_POOL) };
        let pooled = place.pools.iter().filter_map(|pool| self.columns.get(pool));
        let columns = pooled.chain(unpooled.filter(|_| place.pools.is_empty()));
        columns.filter_map(move |column| Some(row? * self.pools.len() + column))
    }

    /// The zone and pool of the cell at `position`.
    pub fn names(&self, position: usize) -> (&Text, &Text) {
        (&self.zones[position / self.pools.len()], &self.pools[position % self.pools.len()])
    }

    pub fn position(&self, zone: &str, pool: &str) -> Option<usize> {
        Some(self.rows.get(zone)? * self.pools.len() + self.columns.get(pool)?)
    }
}
