//! Seeded clouds of any size, and random changes to them.

use fastrand::Rng;

use super::{DISK, Flavor, Host, MEMORY, OpenStackState, Server, VCPU};
use crate::sim::SimulatedCloud;
use crate::sim::ids::any;

const PROJECTS: [&str; 5] = ["web", "data", "ci", "ml", "shop"];
const POOLS: [&str; 4] = ["general", "general", "highmem", "ssd"];
/// How many random hosts are tried for a server before it is left in ERROR.
const TRIES: usize = 30;

impl OpenStackState {
    /// A cloud with this many hosts and servers. One server in 200 has been forced out of the zone that it is pinned to.
    pub fn generated(hosts: usize, servers: usize, seed: u64) -> OpenStackState {
        let mut state = OpenStackState { rng: Rng::with_seed(seed), ..OpenStackState::default() };
        for (name, vcpus) in [("m1.small", 1), ("m1.medium", 2), ("m1.large", 4), ("m1.xlarge", 8)] {
            state.add_flavor(Flavor::new(name, vcpus, vcpus * 2, vcpus * 20));
        }
        for project in PROJECTS {
            state.project(project);
        }
        let zones = (hosts / 200).max(3);
        for number in 0..hosts {
            let (cores, pool) = (any(&mut state.rng, [48, 64, 96]), any(&mut state.rng, POOLS));
            let host = Host::new(&host_name(number))
                .with(VCPU, cores, 4.0)
                .with(MEMORY, cores * 6144, 1.0)
                .with(DISK, 7200, 1.0);
            let zone = format!("az{}", 1 + number % zones);
            match number % 25 {
                7 => state.add_host(host.with_gpu(4).with_gpu(4), &zone, &["gpu"]),
                _ => state.add_host(host, &zone, &[pool]),
            }
        }
        state.ago(3 * 24 * 60, |state| {
            let names: Vec<String> = state.hosts.keys().cloned().collect();
            for number in 0..servers {
                let id = state.boot_at_random(&names);
                if number % 200 == 17 {
                    state.misplace(&id, &names);
                }
                if number % 50 == 9 {
                    state.group_the_newest();
                }
            }
        });
        state
    }

    fn boot_at_random(&mut self, hosts: &[String]) -> String {
        let project = any(&mut self.rng, PROJECTS);
        let mut server = Server::new(&format!("{project}-{:05}", self.last_number)).of(project);
        server.flavor = self.rng.choice(&self.flavors).cloned().unwrap_or(server.flavor);
        server.host = self.any_host(hosts, &server.flavor);
        if self.rng.bool() {
            server.pinned_zone = server.host.as_ref().and_then(|host| self.zone_of(host));
        }
        self.boot(server)
    }

    fn any_host(&mut self, hosts: &[String], flavor: &Flavor) -> Option<String> {
        let mut tried = (0..TRIES).filter_map(|_| self.rng.choice(hosts));
        tried.find(|name| self.hosts.get(*name).is_some_and(|host| host.takes(flavor))).cloned()
    }

    fn zone_of(&self, host: &String) -> Option<String> {
        self.aggregates
            .iter()
            .find_map(|aggregate| aggregate.zone().filter(|_| aggregate.hosts.contains(host)))
            .cloned()
    }

    fn misplace(&mut self, id: &str, hosts: &[String]) -> Option<()> {
        let zone = self.zone_of(self.server(id)?.host.as_ref()?);
        let elsewhere =
            hosts.iter().skip(self.rng.usize(..hosts.len())).chain(hosts).find(|host| self.zone_of(host) != zone)?;
        self.server_mut(id)?.pinned_zone = zone;
        self.migrate(id, elsewhere)
    }

    fn group_the_newest(&mut self) -> Option<()> {
        let project = &self.servers.last()?.project;
        let peers = self.servers.iter().rev().take(10).filter(|server| server.project == *project);
        let members: Vec<String> = peers.map(|server| server.id.clone()).collect();
        let name = format!("group-{}", self.groups.len() + 1);
        self.add_group(&name, "anti-affinity", &members.iter().map(String::as_str).collect::<Vec<_>>());
        Some(())
    }

    pub(super) fn change_at_random(&mut self) -> Option<()> {
        let hosts: Vec<String> = self.hosts.keys().cloned().collect();
        let live: Vec<&Server> = self.servers.iter().filter(|server| !server.is_deleted()).collect();
        let (server, host) = (self.rng.choice(live)?.clone(), self.rng.choice(&hosts)?);
        match self.rng.u8(..20) {
            0 => {
                let was_out = self.hosts.values().find(|it| it.disabled_reason.is_some()).map(|it| it.name.clone());
                was_out.and_then(|name| self.disable(&name, None)).or_else(|| self.disable(host, Some("maintenance")))
            }
            1 => {
                self.hosts.values_mut().for_each(|it| it.down = !it.down && it.name == *host);
                Some(())
            }
            2 => {
                let members = &mut self.aggregate(POOLS[3]).hosts;
                if members.extract_if(.., |member| member == host).count() == 0 {
                    members.push(host.clone());
                }
                Some(())
            }
            3 => self.server_mut(&server.id).map(|server| server.pinned_zone = None),
            4 | 5 => self.lock(&server.id, !server.locked),
            6..9 => self.any_host(&hosts, &server.flavor).and_then(|to| self.migrate(&server.id, &to)),
            9..12 if server.host.is_some() => {
                self.set_status(&server.id, if server.status == "ACTIVE" { "SHUTOFF" } else { "ACTIVE" })
            }
            _ => {
                self.boot_at_random(&hosts);
                self.delete(&server.id)
            }
        }
    }
}

fn host_name(number: usize) -> String {
    format!("cmp-{:04}", number + 1)
}
