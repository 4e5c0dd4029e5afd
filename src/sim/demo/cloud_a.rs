//! The demo's OpenStack.

use crate::estate::{SPECS_FILTER, Scheduler};
use crate::sim::openstack::{DISK, Flavor, Host, Image, MEMORY, Server, VCPU};
use crate::sim::{OpenStackState, SimulatedCloud};

const POOL_SPEC: &str = "aggregate_instance_extra_specs:pool";
const ZONES: [&str; 3] = ["az1", "az2", "az3"];

/// Servers of one job: the project, the start of their names, how many, the flavor and the group's policy.
const FAMILIES: [(&str, &str, usize, &str, Option<&str>); 14] = [
    ("web", "front", 12, "m1.large", None),
    ("web", "api", 12, "m1.large", None),
    ("web", "lb", 3, "m1.small", Some("anti-affinity")),
    ("web", "cache", 6, "r1.large", None),
    ("data", "db", 3, "r1.xlarge", Some("anti-affinity")),
    ("data", "etcd", 3, "m1.medium", Some("anti-affinity")),
    ("data", "spark", 7, "r1.large", None),
    ("data", "etl", 7, "m1.xlarge", None),
    ("data", "search", 6, "m1.xlarge", Some("soft-anti-affinity")),
    ("ml", "train", 3, "g1.large", None),
    ("ml", "infer", 4, "g1.small", None),
    ("ml", "notebook", 7, "m1.medium", None),
    ("telco", "upf", 5, "c1.pinned", None),
    ("ci", "agent", 9, "m1.large", None),
];

pub fn build() -> OpenStackState {
    let mut state = OpenStackState::default();
    let mut scheduler = Scheduler::default();
    scheduler.enabled_filters.push(SPECS_FILTER.into());
    state.scheduler = Some(scheduler);
    add_hosts(&mut state);
    add_flavors(&mut state);
    for (days_ago, family) in (1..=FAMILIES.len() as i64).rev().zip(FAMILIES) {
        state.ago(days_ago * 24 * 60, |state| add_family(state, family));
    }
    state.project("ml").max_cores = Some(128);
    state.update("db-1", |server| (server.locked, server.lock_reason) = (true, Some("primary database".into())));
    state.ago(5 * 60, |state| state.set_status("notebook-5", "SHUTOFF"));
    state.ago(40, make_mistakes);
    add_images(&mut state);
    add_dead_host(&mut state);
    state
}

fn add_dead_host(state: &mut OpenStackState) {
    state.add_host(host("cmp-b3", 32, 2.0, 192), "az2", &["general"]);
    if let Some(flavor) = state.flavor("m1.medium") {
        state.ago(3 * 24 * 60, |state| state.boot(Server::new("wiki-1").of("web").on("cmp-b3").flavor(flavor)));
    }
    state.hosts.entry("cmp-b3".into()).and_modify(|host| host.down = true);
}

fn host(name: &str, cores: u64, ratio: f64, memory_gib: u64) -> Host {
    Host::new(name).with(VCPU, cores, ratio).with(MEMORY, memory_gib * 1024, 1.0).with(DISK, 3600, 1.0)
}

fn add_hosts(state: &mut OpenStackState) {
    let general = |name| (host(name, 32, 2.0, 192), "general");
    let highmem = |name| (host(name, 48, 2.0, 512), "highmem");
    let gpu = |name| (host(name, 32, 1.0, 256).with_trait("CUSTOM_GPU").with_gpu(4).with_gpu(4), "gpu");
    let pinned = (host("rt-b1", 48, 1.0, 192).pinned_cores(48), "realtime");
    let by_zone = [
        vec![general("cmp-a1"), general("cmp-a2"), general("cmp-a3"), highmem("mem-a1"), gpu("gpu-a1")],
        vec![general("cmp-b1"), general("cmp-b2"), highmem("mem-b1"), gpu("gpu-b1"), pinned],
        vec![general("cmp-c1"), general("cmp-c2"), general("cmp-c3"), highmem("mem-c1")],
    ];
    for (zone, hosts) in ZONES.into_iter().zip(by_zone) {
        for (host, pool) in hosts {
            state.add_host(host, zone, &[pool]);
            state.aggregate(pool).metadata.insert("pool".into(), pool.into());
        }
    }
    state.disable("cmp-c3", Some("replacing a DIMM"));
}

fn add_flavors(state: &mut OpenStackState) {
    let gpu = |flavor: Flavor, vgpus| flavor.spec("resources:VGPU", vgpus).spec("trait:CUSTOM_GPU", "required");
    for (pool, flavor) in [
        ("general", Flavor::new("m1.small", 1, 2, 20)),
        ("general", Flavor::new("m1.medium", 2, 4, 40)),
        ("general", Flavor::new("m1.large", 4, 8, 80)),
        ("general", Flavor::new("m1.xlarge", 8, 32, 160)),
        ("highmem", Flavor::new("r1.large", 4, 48, 80)),
        ("highmem", Flavor::new("r1.xlarge", 8, 128, 160)),
        ("gpu", gpu(Flavor::new("g1.small", 2, 16, 80), "1")),
        ("gpu", gpu(Flavor::new("g1.large", 8, 48, 160), "2")),
        ("realtime", Flavor::new("c1.pinned", 6, 16, 40).spec("hw:cpu_policy", "dedicated")),
    ] {
        state.add_flavor(flavor.spec(POOL_SPEC, pool));
    }
}

/// Besides `ubuntu-24.04`, which the servers run.
fn add_images(state: &mut OpenStackState) {
    for image in [
        Image::new("rocky-9").property("os_distro", "rocky"),
        Image::new("ubuntu-24.04-arm64").property("hw_architecture", "aarch64"),
        Image { min_disk_gb: 60, min_ram_mib: 4096, ..Image::new("windows-2022").property("os_type", "windows") },
        Image { visibility: "private".into(), owner: "ml".into(), ..Image::new("cuda-12") }
            .property("trait:CUSTOM_GPU", "required"),
        Image { status: "deactivated".into(), ..Image::new("centos-7") },
    ] {
        state.add_image(image);
    }
}

fn add_family(
    state: &mut OpenStackState,
    (project, job, count, flavor, policy): (&str, &str, usize, &str, Option<&str>),
) {
    let mut members = Vec::new();
    for (number, zone) in (1..=count).zip(ZONES.iter().cycle()) {
        let server = Server::new(&format!("{job}-{number}")).of(project);
        // The projects that care about zones ask for one. The others leave it to Nova.
        let server = if matches!(project, "web" | "data") { server.pinned(zone) } else { server };
        members.extend(schedule(state, server, flavor));
    }
    if let Some(policy) = policy {
        state.add_group(job, policy, &members.iter().map(String::as_str).collect::<Vec<_>>());
    }
}

/// All that the dashboard should find.
fn make_mistakes(state: &mut OpenStackState) {
    state.migrate("api-2", "cmp-a3");
    if let Some(shared) = state.server("etcd-1").and_then(|server| server.host.clone()) {
        state.update("etcd-3", |server| server.pinned_zone = None);
        state.migrate("etcd-3", &shared);
    }
    schedule(state, Server::new("train-4").of("ml").pinned("az3"), "g1.large");
}

/// Boots a server on the emptiest host that its flavor and zone allow, or into ERROR. Gives its id.
pub fn schedule(state: &mut OpenStackState, server: Server, flavor: &str) -> Option<String> {
    let flavor = state.flavor(flavor)?;
    let within = |name: Option<&String>, host: &Host| {
        name.is_none_or(|name| state.aggregates.iter().any(|it| it.name == *name && it.hosts.contains(&host.name)))
    };
    let allowed = |host: &&Host| within(flavor.specs.get(POOL_SPEC), host) && within(server.pinned_zone.as_ref(), host);
    let hosts = state.hosts.values().filter(allowed).filter(|host| host.takes(&flavor));
    let host = hosts.min_by_key(|host| host.root.allocations.len()).map(|host| host.name.clone());
    Some(state.boot(Server { host, flavor, ..server }))
}
