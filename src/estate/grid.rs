//! The sums for each zone and pool.

use std::collections::HashMap;

use itertools::Itertools;

use super::{DISK, Estate, Host, HostState, Inventory, MEMORY, NOT_PLACED, PCPU, Phase, Place, Text, VCPU};

pub const NO_POOL: &str = "no pool";

#[derive(Debug, Default)]
pub struct Grid {
    pub zones: Vec<Text>,
    pub pools: Vec<Text>,
    /// Row by row.
    pub cells: Vec<Cell>,
    /// A host in two pools is in two cells, but once in its zone's total and in the whole.
    pub total: Cell,
    zone_totals: Vec<Cell>,
    pool_totals: Vec<Cell>,
    /// Whether the last row is for servers that have no host. They are in no zone and no pool.
    has_not_placed: bool,
    rows: HashMap<Text, usize>,
    columns: HashMap<Text, usize>,
}

/// A cell, a row or a column by its position, or the whole grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Area {
    Cell(usize),
    Zone(usize),
    Pool(usize),
    All,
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
    pub out: HostsOut,
    pub hosts_in_several_pools: usize,
    /// The sum of the shared disks that its hosts can use.
    pub shared_disk: Option<Gauge>,
}

/// How many hosts are out of service.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct HostsOut {
    pub down: usize,
    pub disabled: usize,
    pub reserved: usize,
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

impl HostsOut {
    pub fn total(self) -> usize {
        self.down + self.disabled + self.reserved
    }
}

impl Gauge {
    pub fn of(inventory: &Inventory) -> Gauge {
        Gauge { class: inventory.class.clone(), used: inventory.used, capacity: inventory.capacity, physical: None }
    }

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
            // Without the free room, the capacity no longer shows the overcommit.
            let limits = inventory.limits.filter(|_| offers_room);
            gauge.physical = gauge.physical.zip(limits).map(|(sum, limits)| sum.saturating_add(limits.physical));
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

    /// The headline of its load. The shared disk is in it if it is the fullest.
    pub fn gauges(&self) -> Vec<&Gauge> {
        let mut gauges = self.load.headline();
        if let Some(disk) = &self.shared_disk
            && gauges.iter().all(|gauge| gauge.share() < disk.share())
        {
            gauges.truncate(2);
            gauges.push(disk);
        }
        gauges
    }

    fn add_shared_disks(&mut self, estate: &Estate) {
        let disks = estate.nova().into_iter().flat_map(|nova| &nova.shared_disks);
        for disk in disks.filter(|disk| self.hosts.iter().any(|&host| disk.hosts.contains(&estate.hosts[host].id))) {
            let sum = self.shared_disk.get_or_insert_with(|| Gauge { class: DISK.into(), ..Gauge::default() });
            sum.used = sum.used.saturating_add(disk.inventory.used);
            sum.capacity = sum.capacity.saturating_add(disk.inventory.capacity);
        }
    }

    fn add_host(&mut self, estate: &Estate, position: usize) {
        let (host, guests) = (&estate.hosts[position], estate.guests(position));
        self.hosts.push(position);
        self.load.add(host, host.state == HostState::Up);
        match host.state {
            HostState::Up => {}
            HostState::Down => self.out.down += 1,
            HostState::Disabled(_) => self.out.disabled += 1,
            HostState::Reserved => self.out.reserved += 1,
        }
        self.hosts_in_several_pools += usize::from(host.pools.len() > 1);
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
        let hosts = estate.hosts.iter().map(Host::place);
        let loose = estate.machines.iter().positions(|machine| estate.host_position(machine).is_none()).collect_vec();
        let places = hosts.chain(loose.iter().map(|&machine| estate.place_of(&estate.machines[machine]))).collect_vec();

        let names =
            |listed: &[Text], seen: Vec<&Text>| listed.iter().chain(seen).unique().sorted().cloned().collect_vec();
        let mut zones = names(&estate.zones, places.iter().filter_map(|place| place.zone).collect());
        // An empty MAAS pool can still be asked for. An aggregate with no hosts is nothing yet.
        let listed_pools = if estate.maas().is_some() { &estate.pools[..] } else { &[] };
        let mut pools = names(listed_pools, places.iter().flat_map(|place| place.pools).collect());
        let has_not_placed = places.iter().any(|place| place.zone.is_none());
        if has_not_placed {
            zones.push(NOT_PLACED.into());
        }
        if pools.is_empty() || places.iter().any(|place| place.zone.is_some() && place.pools.is_empty()) {
            pools.push(NO_POOL.into());
        }
        let mut grid = Grid {
            cells: vec![Cell::default(); zones.len() * pools.len()],
            total: Cell::default(),
            zone_totals: vec![Cell::default(); zones.len()],
            pool_totals: vec![Cell::default(); pools.len()],
            has_not_placed,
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
            for area in grid.areas_at(place).collect_vec() {
                add(match area {
                    Area::Cell(cell) => &mut grid.cells[cell],
                    Area::Zone(row) => &mut grid.zone_totals[row],
                    Area::Pool(column) => &mut grid.pool_totals[column],
                    Area::All => &mut grid.total,
                });
            }
        }
        let totals = grid.zone_totals.iter_mut().chain(&mut grid.pool_totals).chain([&mut grid.total]);
        grid.cells.iter_mut().chain(totals).for_each(|cell| cell.add_shared_disks(estate));
        grid
    }

    pub fn area(&self, area: Area) -> &Cell {
        match area {
            Area::Cell(cell) => &self.cells[cell],
            Area::Zone(row) => &self.zone_totals[row],
            Area::Pool(column) => &self.pool_totals[column],
            Area::All => &self.total,
        }
    }

    /// How many rows are zones.
    pub fn placed_rows(&self) -> usize {
        self.zones.len() - usize::from(self.has_not_placed)
    }

    /// The position of the cell of servers that have no host.
    pub fn not_placed(&self) -> Option<usize> {
        self.has_not_placed.then(|| self.placed_rows() * self.pools.len())
    }

    /// The positions of the cells that show `place`.
    pub fn cells_at<'a>(&'a self, place: Place<'a>) -> impl Iterator<Item = usize> + 'a {
        let row = place.zone.and_then(|zone| self.rows.get(zone)).copied();
        let pooled = place.pools.iter().filter_map(|pool| self.columns.get(pool));
        let columns = pooled.chain(self.columns.get(NO_POOL).filter(|_| place.pools.is_empty()));
        let cells = columns.filter_map(move |column| Some(row? * self.pools.len() + column));
        cells.chain(self.not_placed().filter(|_| place.zone.is_none()))
    }

    /// The cells that show `place`, and the totals that count it.
    pub fn areas_at<'a>(&'a self, place: Place<'a>) -> impl Iterator<Item = Area> + 'a {
        let zone = place.zone.and_then(|zone| self.rows.get(zone)).map(|row| Area::Zone(*row));
        let pools =
            self.cells_at(place).filter(move |_| zone.is_some()).map(|cell| Area::Pool(cell % self.pools.len()));
        self.cells_at(place).map(Area::Cell).chain(zone).chain(pools).chain([Area::All])
    }

    /// The zone and pool of the cell at `position`.
    pub fn names(&self, position: usize) -> (&Text, &Text) {
        (&self.zones[position / self.pools.len()], &self.pools[position % self.pools.len()])
    }

    pub fn position(&self, zone: &str, pool: &str) -> Option<usize> {
        Some(self.rows.get(zone)? * self.pools.len() + self.columns.get(pool)?)
    }
}
