//! Small estates with known room.

use std::sync::Arc;

use placewatch::estate::*;

use crate::world::{self, Edit, metal, nova_of, texts};

pub fn inventory(class: &str, capacity: u64) -> Inventory {
    let limits = Limits { physical: capacity, ratio: 1.0, min_unit: 1, max_unit: capacity, step: 1 };
    Inventory { class: class.into(), capacity, used: 0, limits: Some(limits), traits: Vec::new() }
}

/// 4 cores and 8G. `place` is `zone/pool`.
pub fn ready(id: &str, place: &str) -> Machine {
    metal(id, place).ready()
}

/// With an address in each of these spaces.
pub fn wired(machine: Machine, spaces: &[&str]) -> Machine {
    let interface = |space: &&str| Interface {
        vlan: Some(Vlan { space: (*space).into(), dhcp: true, ..Default::default() }),
        subnets: vec![1],
        ..Default::default()
    };
    with_detail(machine, |detail| detail.interfaces = spaces.iter().map(interface).collect())
}

pub fn with_detail(machine: Machine, edit: impl Fn(&mut MaasMachine)) -> Machine {
    machine.with(|machine| {
        if let Detail::Maas(maas) = &mut machine.detail {
            edit(Arc::make_mut(maas));
        }
    })
}

/// Zones azone, default, east and west. Each host is named `ZONE-POOL` and has that many cores free.
pub fn dc(hosts: &[(&str, u64)], machines: Vec<Machine>) -> Estate {
    let mut estate = world::maas(machines);
    estate.zones.insert(0, "azone".into());
    estate.hosts.retain_mut(|host| {
        let Some((_, cores)) = hosts.iter().find(|(name, _)| host.name == *name) else { return false };
        host.inventories = vec![Inventory { used: 16 - cores, ..inventory(VCPU, 16) }, inventory(MEMORY, 65536)];
        if let HostDetail::Maas(record) = &mut host.detail {
            record.storage = vec![StoragePool { name: "default".into(), free_bytes: 500_000_000_000, default: true }];
        }
        true
    });
    if let Cloud::Maas(maas) = &mut estate.cloud {
        let space = |(id, name): (usize, &str)| Space { id: id.to_string().into(), name: name.into() };
        maas.spaces = Some(["oam", "storage", "public"].into_iter().enumerate().map(space).collect());
    }
    estate
}

pub fn add_flavor(estate: &mut Estate, name: &str, vcpus: u64, specs: &[(&str, &str)]) {
    let specs = specs.iter().map(|&(key, value)| (key.into(), value.into())).collect();
    let shape = Shape { name: name.into(), vcpus, ram_mib: vcpus * 1024, root_gb: 10, specs, ..Default::default() };
    nova_of(estate).flavors.push(Flavor { id: name.into(), shape: Arc::new(shape), access: Access::Public });
}

pub fn add_aggregate(estate: &mut Estate, name: &str, metadata: &[(&str, &str)], hosts: &[usize]) {
    let metadata = metadata.iter().map(|&(key, value)| (key.into(), value.into())).collect();
    let aggregate = Arc::new(Aggregate { name: name.into(), metadata });
    for &at in hosts {
        if let HostDetail::Nova(compute) = &mut estate.hosts[at].detail {
            compute.aggregates.push(aggregate.clone());
        }
    }
    nova_of(estate).aggregates.push(aggregate);
}

/// node1 and node2 in az1, node3 and node4 in az2, with 16, 12, 8 and 4 cores. Nova's default scheduler, asked as `web`.
pub fn cloud(machines: Vec<Machine>) -> Estate {
    let mut estate = world::nova(machines);
    for (host, cores) in estate.hosts.iter_mut().zip([16, 12, 8, 4]) {
        host.inventories = vec![inventory(VCPU, cores), inventory(MEMORY, cores * 4096), inventory(DISK, cores * 100)];
    }
    estate.account.project = Some("web-id".into());
    nova_of(&mut estate).scheduler = Some(Scheduler::default());
    let unlimited = Quota { group_members: MemberLimit::Unlimited, ..Quota::default() };
    nova_of(&mut estate).quotas = ["web-id", "bank-id"].map(|project| (project.into(), unlimited)).into();
    add_flavor(&mut estate, "m1", 2, &[]);
    add_flavor(&mut estate, "big", 10, &[]);
    add_flavor(&mut estate, "ssd", 2, &[("trait:CUSTOM_SSD", "required")]);
    estate
}

pub fn settings(estate: &mut Estate) -> &mut Scheduler {
    nova_of(estate).scheduler.as_mut().unwrap()
}

pub fn enable(estate: &mut Estate, filters: &[&str]) {
    settings(estate).enabled_filters.extend(texts(filters));
}

pub fn compute(estate: &mut Estate, at: usize) -> &mut ComputeHost {
    let HostDetail::Nova(compute) = &mut estate.hosts[at].detail else { panic!("not a compute host") };
    compute
}

/// Public and raw. Its id is `NAME-id`.
pub fn image(name: &str, properties: &[(&str, &str)]) -> Image {
    Image {
        id: format!("{name}-id").into(),
        name: name.into(),
        status: "active".into(),
        access: Access::Public,
        unlisted: false,
        min_disk_gb: 0,
        min_ram_mib: 0,
        size: None,
        virtual_size: None,
        disk_format: Some("raw".into()),
        properties: properties.iter().map(|&(key, value)| (key.into(), value.into())).collect(),
    }
}

pub fn add_image(estate: &mut Estate, image: Image) {
    let images = &mut nova_of(estate).images;
    *images = Some(images.iter().flat_map(|all| all.iter().cloned()).chain([image]).collect());
}
