//! Makes an estate from the mirror.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use itertools::Itertools;

use super::mirror::Mirror;
use super::wire::{ComputeService, Hypervisor, Provider};
use super::{cells, gaps, unexplained, unmapped};
use crate::config::OpenStackLogin;
use crate::estate::{
    Aggregate, Cloud, ComputeHost, Estate, Extent, Host, HostDetail, HostState, Inventory, Move, Nova,
};
use crate::estate::{ChildProvider, DISK, MEMORY, OpenMigration, PCPU, ServiceStatus, SharedDisk, Text, VCPU};

const USUAL_DEFAULT_ZONE: &str = "nova";

pub fn estate(mirror: &Mirror, source: &Text, login: &OpenStackLogin, extent: Extent) -> Estate {
    let sees_hosts = mirror.sees_hosts();
    let layout = Layout::of(mirror, login.pool_key.as_ref());
    let own_project = mirror.account.project.clone().zip(mirror.project_name.clone());
    let named_users = mirror.users.values().flatten().map(|user| (user.id.clone(), user.name.clone()));
    let nova = Nova {
        microversion: mirror.microversion,
        sees_hosts,
        default_zone: layout.default_zone.clone(),
        aggregates: layout.aggregates.clone(),
        flavors: mirror.flavors.items().to_vec(),
        images: mirror.images.get().cloned(),
        user_id: mirror.user_id.clone(),
        groups: mirror.groups.items().to_vec(),
        projects: own_project.into_iter().chain(mirror.projects.get().cloned().unwrap_or_default()).collect(),
        quotas: mirror.quotas.iter().map(|(id, quotas)| (id.clone(), quotas.whole)).collect(),
        user_quotas: mirror.quotas.iter().map(|(id, quotas)| (id.clone(), quotas.users.clone())).collect(),
        users: named_users.chain(mirror.user_id.clone().map(|id| (id, mirror.account.user.clone()))).collect(),
        moves: moves(mirror),
        open_migrations: open_migrations(mirror),
        leaks: Vec::new(),
        mismatches: None,
        unmapped_hosts: unmapped::hosts(mirror),
        shared_disks: layout.shared_disks(),
        scheduler: login.scheduler.as_ref().map(|settings| settings.at_version(mirror.microversion).clone()),
    };
    let mut estate = Estate::new(source.clone(), mirror.account.clone(), Cloud::Nova(Box::new(nova)));
    if sees_hosts {
        estate.hosts = mirror.hypervisors.items().iter().filter_map(|hypervisor| layout.host(hypervisor)).collect();
        estate.pools = layout.pools(&layout.aggregates);
        let zones = layout.aggregates.iter().filter_map(|aggregate| real_zone(aggregate));
        estate.zones = zones.chain(estate.hosts.iter().map(|host| &host.zone)).cloned().sorted().dedup().collect();
    } else {
        estate.zones = mirror.zones.items().to_vec();
    }
    estate.machines = mirror.machines().cloned().collect();
    estate.machines.sort_unstable_by(|a, b| (&a.name, &a.id).cmp(&(&b.name, &b.id)));
    estate.gaps = gaps::of(mirror).into_iter().map(Into::into).collect();
    estate.extent = extent;
    let audit = mirror.audit.get().map(|audit| unexplained::remaining(audit, &estate));
    if let (Cloud::Nova(nova), Some(audit)) = (&mut estate.cloud, audit) {
        (nova.leaks, nova.mismatches) = (audit.leaks, Some(audit.mismatches));
    }
    estate
}

fn moves(mirror: &Mirror) -> BTreeMap<Text, Move> {
    let all = mirror.migrations.iter().map(|(_, migration)| migration);
    let arrived = all.filter(|migration| migration.has_arrived() && mirror.machine(&migration.instance_uuid).is_some());
    let in_order = arrived.sorted_by_key(|migration| (&migration.created_at, migration.id));
    in_order
        .map(|of| (of.instance_uuid.clone(), Move { from: of.source_compute.clone(), to: of.dest_compute.clone() }))
        .collect()
}

/// Nova can leave a migration's record open for ever, so it counts only while its server is moving.
fn open_migrations(mirror: &Mirror) -> BTreeMap<Text, OpenMigration> {
    let all = mirror.migrations.iter().map(|(_, migration)| migration);
    let open = all.filter(|it| !it.is_over() && mirror.machine(&it.instance_uuid).is_some_and(|it| it.is_moving()));
    let in_order = open.sorted_by_key(|migration| (&migration.created_at, migration.id));
    in_order
        .map(|it| {
            let (is_live, status, from) =
                (it.migration_type == "live-migration", it.status.clone(), it.source_compute.clone());
            let (to, is_resize) = (it.dest_compute.clone().filled(), !is_live && it.migration_type != "migration");
            (it.instance_uuid.clone(), OpenMigration { id: it.id, is_live, status, from, to, is_resize })
        })
        .collect()
}

fn real_zone(aggregate: &Aggregate) -> Option<&Text> {
    aggregate.zone().filter(|_| !aggregate.is_host_reservation())
}

/// The joins between Nova's and Placement's lists.
struct Layout<'a> {
    mirror: &'a Mirror,
    pool_key: Option<&'a Text>,
    default_zone: Text,
    aggregates: Vec<Arc<Aggregate>>,
    /// These three are by service host.
    memberships: HashMap<&'a Text, Vec<Arc<Aggregate>>>,
    services: HashMap<&'a Text, &'a ComputeService>,
    node_counts: HashMap<&'a Text, usize>,
    /// By node name.
    cells: HashMap<&'a Text, usize>,
    trees: HashMap<&'a Text, Vec<&'a Provider>>,
    providers_by_name: HashMap<&'a Text, &'a Provider>,
}

impl<'a> Layout<'a> {
    fn of(mirror: &'a Mirror, pool_key: Option<&'a Text>) -> Layout<'a> {
        let (listed, providers) = (mirror.aggregates.items(), mirror.providers.items());
        let aggregates = listed.iter().map(|of| Aggregate { name: of.name.clone(), metadata: of.metadata.clone() });
        let aggregates = aggregates.map(Arc::new).collect_vec();
        let members = listed.iter().zip(&aggregates);
        let memberships =
            members.flat_map(|(listed, own)| listed.hosts.iter().map(|host| (host, own.clone()))).into_group_map();
        // No API names the default zone, but a service that is in no zone's aggregate reports it.
        let in_no_zone = |service: &&ComputeService| {
            !service.zone.is_empty()
                && memberships.get(&service.host).into_iter().flatten().all(|of| of.zone().is_none())
        };
        let reported = mirror.services.items().iter().filter(in_no_zone).counts_by(|service| &service.zone);
        let commonest = reported.into_iter().max_by_key(|&(zone, count)| (count, zone));
        Layout {
            mirror,
            pool_key,
            default_zone: commonest.map_or(USUAL_DEFAULT_ZONE.into(), |(zone, _)| zone.clone()),
            aggregates,
            memberships,
            services: mirror.services.items().iter().map(|service| (&service.host, service)).collect(),
            node_counts: mirror.hypervisors.items().iter().counts_by(|hypervisor| &hypervisor.service.host),
            cells: cells::by_node(mirror),
            trees: providers.iter().into_group_map_by(|provider| provider.root()),
            providers_by_name: providers.iter().map(|provider| (&provider.name, provider)).collect(),
        }
    }

    fn pools(&self, aggregates: &[Arc<Aggregate>]) -> Vec<Text> {
        let names = aggregates.iter().flat_map(|aggregate| match self.pool_key {
            Some(key) => aggregate.metadata.get(key).into_iter().flat_map(|list| list.split(',')).collect(),
            None => Vec::from_iter(aggregate.zone().is_none().then_some(aggregate.name.as_str())),
        });
        names.filter_map(|name| Text::from(name.trim()).filled()).sorted().dedup().collect()
    }

    /// `None` once its service is deleted, and until its provider has been read.
    fn host(&self, hypervisor: &Hypervisor) -> Option<Host> {
        let service = *self.services.get(&hypervisor.service.host)?;
        let node = &hypervisor.hypervisor_hostname;
        // The ids differ when a compute node was made again after its provider.
        let namesake = self.providers_by_name.get(node).filter(|_| !self.trees.contains_key(&hypervisor.id));
        let id = namesake.map_or(&hypervisor.id, |provider| &provider.uuid);
        let tree = self.trees.get(id).map_or(&[][..], Vec::as_slice);
        let traits = if tree.is_empty() { Arc::default() } else { self.mirror.usage.get(id)?.traits.clone() };

        let aggregates = self.memberships.get(&service.host).cloned().unwrap_or_default();
        let reported = service.zone.clone().filled().filter(|_| aggregates.iter().all(|of| of.zone().is_none()));
        let zone = aggregates.iter().find_map(|aggregate| real_zone(aggregate)).cloned().or(reported);
        let state = match () {
            () if service.state != "up" => HostState::Down,
            () if service.status != "enabled" => HostState::Disabled(service.disabled_reason.clone().filled()),
            () if aggregates.iter().any(|of| of.is_free_pool() || of.is_host_reservation()) => HostState::Reserved,
            () => HostState::Up,
        };
        let mut inventories = tree.iter().flat_map(|provider| self.inventories(provider)).collect_vec();
        inventories.sort_by_key(|inventory| {
            [VCPU, PCPU, MEMORY, DISK].iter().position(|&usual| inventory.class == usual).unwrap_or(4)
        });
        let is_unmirrored = |name: &&Text| {
            let members = self.mirror.members.get().and_then(|all| all.get(*name));
            members.is_some_and(|members| members.hosts.contains(&service.host) && !members.providers.contains(id))
        };
        let unmirrored = aggregates.iter().map(|aggregate| &aggregate.name).filter(is_unmirrored).cloned().collect();
        let is_only_node = self.node_counts.get(&service.host) == Some(&1);
        Some(Host {
            id: id.clone(),
            name: if is_only_node { service.host.clone() } else { node.clone() },
            zone: zone.unwrap_or_else(|| self.default_zone.clone()),
            pools: self.pools(&aggregates),
            state,
            inventories,
            detail: HostDetail::Nova(ComputeHost {
                service: service.host.clone(),
                node: node.clone(),
                aggregates,
                unmirrored,
                traits,
                hypervisor_type: hypervisor.hypervisor_type.clone(),
                hypervisor_version: hypervisor.hypervisor_version.unwrap_or_default(),
                architecture: hypervisor.architecture.clone(),
                other_node_id: namesake.map(|_| hypervisor.id.clone()),
                cell: self.cells.get(node).copied(),
                counts: hypervisor.counts(),
                service_status: Some(ServiceStatus {
                    is_disabled: service.status != "enabled",
                    disabled_reason: service.disabled_reason.clone().filled(),
                    is_forced_down: service.forced_down,
                }),
                child_providers: Some(tree.iter().filter(|it| it.uuid != *id).map(|it| self.child(it)).collect()),
            }),
        })
    }

    fn child(&self, provider: &Provider) -> ChildProvider {
        ChildProvider {
            id: provider.uuid.clone(),
            name: provider.name.clone(),
            inventories: self.inventories(provider),
        }
    }

    fn shared_disks(&self) -> Vec<SharedDisk> {
        let shared = |provider: &Provider| {
            let served = self.mirror.sharers.get()?.get(&provider.uuid)?;
            let inventory = self.inventories(provider).into_iter().find(|inventory| inventory.class == DISK)?;
            // Its own host has it among its inventories.
            let hosts = served.iter().filter(|id| *id != provider.root()).cloned().collect();
            Some(SharedDisk { name: provider.name.clone(), inventory, hosts })
        };
        self.mirror.providers.items().iter().filter_map(shared).collect()
    }

    fn inventories(&self, provider: &Provider) -> Vec<Inventory> {
        let Some(usage) = self.mirror.usage.get(&provider.uuid) else { return Vec::new() };
        let inventories = self.mirror.inventories.get(&provider.uuid);
        let inventories = usage.levels.iter().map(|(class, level)| Inventory {
            class: class.clone(),
            capacity: level.capacity,
            used: level.used,
            limits: inventories.and_then(|read| read.inventories.get(class)).map(|inventory| inventory.limits()),
            traits: if provider.root() == &provider.uuid { Vec::new() } else { usage.traits.to_vec() },
        });
        inventories.collect()
    }
}
