//! Changes to an OpenStack, with the side effects that they have on a real one.

use std::collections::HashMap;
use std::sync::Arc;

use super::{
    ADMIN, Aggregate, DELETED, DELETING, DISABLED_TRAIT, DISK, Flavor, Group, Host, Image, Migration, OpenStackState,
    Project, Resources, Server, ZONE_KEY,
};
use crate::sim::{SECRET, ids};

/// How many deleted servers, and how many migrations, are kept.
const HISTORY_KEPT: usize = 2000;
const FIRST_IMAGE: &str = "5f0c1e52-7a3b-4c89-9d46-2b8e0a71c3d5";

impl Default for OpenStackState {
    fn default() -> Self {
        let mut state = OpenStackState {
            clock: Default::default(),
            microversion: 104,
            page_limit: 1000,
            has_placement: true,
            has_glance: true,
            images: vec![Image { id: FIRST_IMAGE.into(), ..Image::new("ubuntu-24.04") }],
            catalog_origin: None,
            token_life: jiff::SignedDuration::from_hours(1),
            secret: SECRET.into(),
            logins: 0,
            failed_logins: 0,
            scheduler: None,
            projects: Vec::new(),
            hosts: Default::default(),
            aggregates: Vec::new(),
            flavors: Vec::new(),
            servers: Vec::new(),
            groups: Vec::new(),
            migrations: Vec::new(),
            tokens: Default::default(),
            last_number: 0,
            rng: fastrand::Rng::with_seed(0),
        };
        state.images[0].owner = state.project(ADMIN).id.clone();
        state
    }
}

impl OpenStackState {
    /// The project with this id or name, which is made if there is none.
    pub fn project(&mut self, name: &str) -> &mut Project {
        let known = self.projects.iter().position(|project| project.id == name || project.name == name);
        let position = known.unwrap_or_else(|| {
            self.projects.push(Project { id: ids::hex(&mut self.rng), name: name.into(), ..Project::default() });
            self.projects.len() - 1
        });
        &mut self.projects[position]
    }

    /// The aggregate with this name, which is made if there is none.
    pub fn aggregate(&mut self, name: &str) -> &mut Aggregate {
        let position = self.aggregates.iter().position(|aggregate| aggregate.name == name).unwrap_or_else(|| {
            self.aggregates.push(Aggregate {
                uuid: ids::uuid(&mut self.rng),
                name: name.into(),
                ..Aggregate::default()
            });
            self.aggregates.len() - 1
        });
        &mut self.aggregates[position]
    }

    /// Adds a host to a zone, unless that is empty, and to other aggregates.
    pub fn add_host(&mut self, mut host: Host, zone: &str, pools: &[&str]) {
        self.last_number += 1;
        (host.number, host.service_id) = (self.last_number, ids::uuid(&mut self.rng));
        host.providers_mut().for_each(|provider| provider.uuid = ids::uuid(&mut self.rng));
        self.join_zone(&host.name, zone);
        pools.iter().for_each(|pool| self.aggregate(pool).hosts.push(host.name.clone()));
        self.hosts.insert(host.name.clone(), host);
    }

    pub fn move_host(&mut self, host: &str, zone: &str) {
        let zones = self.aggregates.iter_mut().filter(|aggregate| aggregate.zone().is_some());
        zones.for_each(|aggregate| aggregate.hosts.retain(|member| member != host));
        self.join_zone(host, zone);
    }

    /// Disables a host for a reason, or with `None` enables it.
    pub fn disable(&mut self, host: &str, reason: Option<&str>) -> Option<()> {
        let host = self.hosts.get_mut(host)?;
        host.disabled_reason = reason.map(Into::into);
        host.root.traits.retain(|name| name != DISABLED_TRAIT);
        host.root.traits.extend(reason.map(|_| DISABLED_TRAIT.into()));
        host.root.generation += 1;
        Some(())
    }

    /// Adds a flavor, or gives the one that has its name.
    pub fn add_flavor(&mut self, flavor: impl Into<Arc<Flavor>>) -> Arc<Flavor> {
        let flavor = flavor.into();
        self.flavor(&flavor.name).unwrap_or_else(|| {
            self.flavors.push(flavor.clone());
            flavor
        })
    }

    /// Gives its id.
    pub fn add_image(&mut self, mut image: Image) -> String {
        let id = ids::uuid(&mut self.rng);
        for project in [&mut image.owner].into_iter().chain(&mut image.members) {
            *project = self.project(project).id.clone();
        }
        self.images.push(Image { id: id.clone(), ..image });
        id
    }

    pub fn flavor(&self, name: &str) -> Option<Arc<Flavor>> {
        self.flavors.iter().find(|flavor| flavor.name == name || flavor.id == name).cloned()
    }

    /// Adds a group of servers, in the project of the first. Gives its id.
    pub fn add_group(&mut self, name: &str, policy: &str, members: &[&str]) -> String {
        let id = ids::uuid(&mut self.rng);
        let servers: Vec<&Server> = members.iter().filter_map(|member| self.server(member)).collect();
        let project = servers.first().map(|server| server.project.clone()).unwrap_or_default();
        let members = servers.iter().map(|server| server.id.clone()).collect();
        self.groups.push(Group {
            id: id.clone(),
            name: name.into(),
            project,
            policy: policy.into(),
            max_per_host: None,
            members,
        });
        id
    }

    /// `None` if it was deleted.
    pub fn server(&self, id: &str) -> Option<&Server> {
        self.servers.get(self.position(id)?)
    }

    pub fn server_mut(&mut self, id: &str) -> Option<&mut Server> {
        let position = self.position(id)?;
        self.servers.get_mut(position)
    }

    /// Changes a server so that `changes-since` reports it.
    pub fn update(&mut self, id: &str, change: impl FnOnce(&mut Server)) -> Option<()> {
        let now = self.clock.now();
        let server = self.server_mut(id)?;
        server.updated = now;
        change(server);
        Some(())
    }

    /// Adds a server, with its project and flavor if they are new, whether or not its host has room. Gives its id.
    pub fn boot(&mut self, mut server: Server) -> String {
        self.last_number += 1;
        if server.id.is_empty() {
            server.id = ids::uuid(&mut self.rng);
        }
        self.add_flavor(server.flavor.clone());
        server.project = self.project(&server.project).id.clone();
        server.created = self.clock.now();
        server.updated = server.created;
        if let Some(host) = &server.host {
            server.address = Some(format!("10.60.{}.{}", self.last_number / 250 % 250, 2 + self.last_number % 250));
            self.claim(host, &server.id, resources(&server));
        } else if server.status == "ACTIVE" {
            (server.status, server.fault) = ("ERROR".into(), Some("No valid host was found. ".into()));
        }
        let id = server.id.clone();
        self.servers.push(server);
        id
    }

    pub fn set_status(&mut self, id: &str, status: &str) -> Option<()> {
        self.update(id, |server| (server.status, server.task) = (status.into(), None))
    }

    pub fn lock(&mut self, id: &str, locked: bool) -> Option<()> {
        self.update(id, |server| (server.locked, server.lock_reason) = (locked, None))
    }

    /// A forced live migration, which no rule stops.
    pub fn migrate(&mut self, id: &str, to: &str) -> Option<()> {
        let server = self.server(id)?.clone();
        let from = server.host.clone()?;
        self.free(&from, &server.id);
        self.claim(to, &server.id, resources(&server));
        self.migrations.push(Migration {
            uuid: ids::uuid(&mut self.rng),
            server: server.id,
            from,
            to: to.into(),
            status: "completed".into(),
            kind: "live-migration".into(),
            time: self.clock.now(),
        });
        self.migrations.drain(..self.migrations.len().saturating_sub(HISTORY_KEPT));
        self.update(id, |server| server.host = Some(to.into()))
    }

    /// Leaves an allocation that belongs to no server. Gives its consumer's id.
    pub fn leak(&mut self, host: &str, flavor: &Flavor) -> String {
        let consumer = ids::uuid(&mut self.rng);
        self.claim(host, &consumer, flavor.resources());
        consumer
    }

    /// Moves a server and leaves its allocation on the old host too, as an evacuation does.
    pub fn evacuate(&mut self, id: &str, to: &str) -> Option<()> {
        let server = self.server(id)?.clone();
        self.migrate(id, to)?;
        self.claim(server.host.as_ref()?, &server.id, resources(&server))
    }

    /// Removes the allocation of a server from its host.
    pub fn lose_allocation(&mut self, id: &str) -> Option<()> {
        let Server { id, host, .. } = self.server(id)?.clone();
        self.free(&host?, &id)
    }

    /// Starts a deletion, which ends at the clock's pace.
    pub fn start_delete(&mut self, id: &str) -> Option<()> {
        let id = self.server(id)?.id.clone();
        self.clock.start_release(&id);
        self.update(&id, |server| server.task = Some(DELETING.into()))
    }

    /// Deletes a server at once.
    pub fn delete(&mut self, id: &str) -> Option<()> {
        let Server { id, host, .. } = self.server(id)?.clone();
        host.and_then(|host| self.free(&host, &id));
        self.groups.iter_mut().for_each(|group| group.members.retain(|member| *member != id));
        self.clock.end_release(&id);
        self.set_status(&id, DELETED);
        let deleted = self.servers.iter().enumerate().filter(|(_, server)| server.is_deleted());
        if deleted.clone().count() > HISTORY_KEPT {
            self.servers.remove(deleted.min_by_key(|(_, server)| server.updated)?.0);
        }
        Some(())
    }

    /// The zone of each host that is in one.
    pub(super) fn zones(&self) -> Zones<'_> {
        let zones = self.aggregates.iter().filter_map(|aggregate| Some((aggregate, aggregate.zone()?)));
        Zones(zones.flat_map(|(it, zone)| it.hosts.iter().map(|host| (host.as_str(), zone.as_str()))).collect())
    }

    fn join_zone(&mut self, host: &str, zone: &str) {
        if !zone.is_empty() {
            let aggregate = self.aggregate(zone);
            aggregate.metadata.insert(ZONE_KEY.into(), zone.into());
            aggregate.hosts.push(host.into());
        }
    }

    pub(super) fn claim(&mut self, host: &str, consumer: &str, resources: Resources) -> Option<()> {
        let host = self.hosts.get_mut(host)?;
        for (class, amount) in resources {
            let offers = host.providers_mut().filter(|provider| provider.inventories.contains_key(&class));
            if let Some(provider) = offers.min_by_key(|provider| provider.allocations.len()) {
                provider.generation += u64::from(!provider.allocations.contains_key(consumer));
                provider.allocations.entry(consumer.into()).or_default().push((class, amount));
            }
        }
        Some(())
    }

    /// As in Placement, this does not raise the generation.
    pub(super) fn free(&mut self, host: &str, consumer: &str) -> Option<()> {
        self.hosts.get_mut(host)?.providers_mut().for_each(|provider| drop(provider.allocations.remove(consumer)));
        Some(())
    }

    fn position(&self, id: &str) -> Option<usize> {
        self.servers.iter().rposition(|server| (server.id == id || server.name == id) && !server.is_deleted())
    }
}

pub(super) struct Zones<'a>(HashMap<&'a str, &'a str>);

impl<'a> Zones<'a> {
    pub fn of(&self, host: &str) -> &'a str {
        self.0.get(host).unwrap_or(&"nova")
    }
}

pub(super) fn resources(server: &Server) -> Resources {
    let mut resources = server.flavor.resources();
    resources.retain(|(class, _)| !(server.boots_from_volume && class == DISK));
    resources
}
