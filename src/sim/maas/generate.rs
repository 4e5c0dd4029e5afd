//! Seeded estates of any size, and random changes to them.

use fastrand::Rng;

use super::{DEFAULT, Disk, Interface, MaasState, Machine, Status, VmHost};
use crate::sim::SimulatedCloud;
use crate::sim::ids::{self, any};

const OWNERS: [&str; 3] = ["juju", "capi", "alice"];
const MODEL_UUID: &str = "5d1f7c02-93be-4a61-a0c4-7e2b96d3f815";
const POOLS: [&str; 3] = [DEFAULT, "dev", "prod"];
const TAGS: [&str; 3] = ["ssd", "gpu", "nvme"];

impl MaasState {
    /// A MAAS with this many machines, mixed as in the MAAS whose costs were measured: one in 25 is a VM host, a third are VMs,
    /// and over half of those are labelled with another zone than their host's.
    pub fn generated(machines: usize, seed: u64) -> MaasState {
        let mut state = MaasState { rng: Rng::with_seed(seed), ..MaasState::default() };
        let mut zones = vec!["east".to_owned(), "west".to_owned()];
        zones.extend((2..=machines / 1000).map(|number| format!("hall-{number:02}")));
        zones.iter().map(String::as_str).chain(["azone"]).for_each(|zone| state.add_zone(zone));
        POOLS.iter().for_each(|pool| state.add_pool(pool));
        state.tags.extend(TAGS.map(String::from));
        state.ago(3 * 24 * 60, |state| {
            for (number, zone) in (1..=machines.div_ceil(25)).zip(zones.iter().cycle()) {
                let (pool, cores) = (any(&mut state.rng, POOLS), any(&mut state.rng, [32, 48, 64]));
                let host = VmHost::new(&format!("lxd-{number:03}")).at(zone, pool).size(cores, cores * 4);
                state.add_host_on_metal(host.overcommit(2.0, 1.0));
            }
            while state.machines.len() < machines {
                state.add_at_random();
            }
        });
        state
    }

    fn add_at_random(&mut self) {
        let number = self.last_number as usize;
        let (zone, pool) = self.any_place();
        let rng = &mut self.rng;
        let machine = match rng.choice(&self.hosts).filter(|_| self.has_vm_hosts && rng.u8(..100) < 35) {
            Some(host) => {
                let cores = any(rng, [1, 2, 4, 8]);
                let vm = Machine::vm(&ids::pet_name(number), &host.name).size(cores, cores * 2);
                if rng.u8(..100) < 55 { vm.composed() } else { vm }
            }
            None => {
                let cores = any(rng, [8, 16, 32, 64]);
                let mut metal = Machine::metal(&format!("node-{number:05}")).at(&zone, &pool).size(cores, cores * 4);
                metal.interfaces.extend((1..rng.u64(2..=7)).map(|at| Interface::on(&format!("eth{at}"), 1 + at % 4)));
                metal.disks.extend((0..rng.u8(..4)).map(|_| Disk::blank(2000)));
                metal.tagged(&[any(rng, TAGS)])
            }
        };
        let owner = any(rng, OWNERS);
        let machine = match rng.u8(..100) {
            0..33 if !machine.dynamic => machine,
            33..36 if !machine.dynamic => {
                machine.status(any(rng, [Status::NEW, Status::BROKEN, Status::FAILED_TESTING]))
            }
            36 => machine.allocated(owner).status(Status::FAILED_DEPLOYMENT),
            _ => machine.deployed(owner),
        };
        let id = self.add(machine);
        self.mark_for_juju(&id);
    }

    fn mark_for_juju(&mut self, id: &str) -> Option<()> {
        let machine = self.machine_mut(id).filter(|machine| machine.owner.as_deref() == Some("juju"))?;
        let number = machine.number;
        machine.agent = MODEL_UUID.into();
        machine.marks.extend([
            ("juju-model-uuid".into(), MODEL_UUID.into()),
            ("juju-machine-id".into(), format!("fleet-machine-{number}")),
            ("juju-units-deployed".into(), format!("service-{}/{}", number / 20, number % 20)),
        ]);
        Some(())
    }

    /// The zone `azone` stays empty.
    fn any_place(&mut self) -> (String, String) {
        let zones: Vec<_> = self.zones.iter().filter(|zone| zone.name != "azone").collect();
        let places = [self.rng.choice(zones), self.rng.choice(&self.pools)];
        places.map(|label| label.map_or(DEFAULT, |label| &label.name).to_owned()).into()
    }

    pub(super) fn change_at_random(&mut self) -> Option<()> {
        let Machine { id, status, locked, .. } = self.rng.choice(&self.machines)?.clone();
        let is_host = self.hosts.iter().any(|host| host.machine.as_ref() == Some(&id));
        let (zone, pool) = self.any_place();
        let count = self.machines.len();
        match self.rng.u8(..20) {
            0 | 1 => self.relabel(&id, &zone, &pool),
            2 => {
                let tag = self.rng.choice(&self.tags).cloned();
                self.machine_mut(&id).map(|machine| machine.tags = Vec::from_iter(tag))
            }
            3 => {
                let host = self.rng.choice(&mut self.hosts)?;
                (host.zone, host.pool) = (zone, pool);
                Some(())
            }
            _ if is_host => None,
            4 if status == Status::DEPLOYED => self.lock(&id, true),
            _ if locked => self.lock(&id, false),
            5 => self.remove(&id).map(drop),
            _ => self.advance(&id, status),
        };
        if self.machines.len() < count {
            self.add_at_random();
        }
        Some(())
    }

    /// The next step in a machine's life.
    fn advance(&mut self, id: &str, status: Status) -> Option<()> {
        match status {
            Status::READY => {
                let owner = any(&mut self.rng, OWNERS);
                self.allocate(id, owner)
            }
            Status::ALLOCATED => self.set_status(id, Status::DEPLOYING).and_then(|()| self.mark_for_juju(id)),
            Status::DEPLOYING if self.rng.u8(..10) == 0 => self.set_status(id, Status::FAILED_DEPLOYMENT),
            Status::DEPLOYING => self.set_status(id, Status::DEPLOYED),
            _ if status.is_releasable() => self.release(id),
            Status::RELEASING | Status::DISK_ERASING => self.end_release(id),
            _ => self.set_status(id, Status::READY),
        }
    }
}
