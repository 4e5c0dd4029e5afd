//! Small estates, built by hand.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use placewatch::estate::*;
use placewatch::findings::{Finding, History, Review, Rule, Unchecked};
use placewatch::intent::{Claims, Import};
use serde_json::{Value, json};

pub const POLICY: &str = include_str!("fixtures/policy.toml");
pub const JUJU_JSON: &str = include_str!("fixtures/juju-status.json");
pub const JUJU_YAML: &str = include_str!("fixtures/juju-status.yaml");
pub const MAAS_MANIFESTS: &str = include_str!("fixtures/capi-maas-manifests.yaml");
pub const MAAS_MACHINES: &str = include_str!("fixtures/capi-maas-machines.yaml");
pub const CAPO: &str = include_str!("fixtures/capi-openstack.json");
pub const TF_STATE: &str = include_str!("fixtures/terraform.tfstate");
pub const TF_PLAN: &str = include_str!("fixtures/terraform-plan.json");

/// Noon.
pub fn now() -> Timestamp {
    "2026-03-10T12:00:00Z".parse().unwrap()
}

pub fn ago(minutes: i64) -> Timestamp {
    now() - SignedDuration::from_mins(minutes)
}

pub fn texts(names: &[&str]) -> Vec<Text> {
    names.iter().map(|&name| name.into()).collect()
}

pub fn import(text: &str) -> Arc<Import> {
    Arc::new(Import::parse("export", text, false, now()).unwrap())
}

pub fn complete(text: &str) -> Arc<Import> {
    Arc::new(Import::parse("export", text, true, now()).unwrap())
}

pub fn review(estate: &Estate, imports: &[Arc<Import>]) -> Review {
    Review::of(estate, &Claims::of(imports, estate), &History::default(), now())
}

/// `id word remedy` for each finding of the rule.
pub fn verdicts(review: &Review, rule: Rule) -> Vec<String> {
    let findings = review.findings.iter().filter(|finding| finding.rule == rule);
    findings.map(|finding| format!("{} {} {}", finding.id, finding.word(), finding.remedy.word())).collect()
}

pub fn finding<'a>(review: &'a Review, id: &str, rule: Rule) -> &'a Finding {
    review.on(id).find(|finding| finding.rule == rule).unwrap_or_else(|| panic!("no {rule} on {id}: {review:#?}"))
}

pub fn skipped(review: &Review, rule: Rule) -> Option<Unchecked> {
    review.not_run.iter().find(|skipped| skipped.rule == rule).map(|skipped| skipped.reason)
}

/// Deployed for a day. `place` is `zone/pool`.
pub fn metal(id: &str, place: &str) -> Machine {
    let (zone, pool) = place.split_once('/').unwrap();
    let detail = Detail::Maas(Arc::new(MaasMachine { status_code: 6, ..Default::default() }));
    Machine {
        zone: Some(zone.into()),
        pool: Some(pool.into()),
        owner: Some("capi".into()),
        cores: 4,
        memory_mib: 8192,
        held_since: Some(ago(1440)),
        ..Machine::running(id.into(), id.into(), "Deployed", detail)
    }
}

pub fn vm(id: &str, label: &str, host: &str) -> Machine {
    Machine { host: Some(host.into()), ..metal(id, label) }
}

pub fn server(id: &str, host: &str) -> Machine {
    let server = Server {
        shape: Arc::new(Shape { name: "m1".into(), ..Default::default() }),
        pinned_zone: None,
        node: None,
        host_key: Some(format!("key-{host}").into()),
        task: None,
        lock_reason: None,
        boots_from_volume: false,
        image: None,
        user_id: None,
        security_groups: Vec::new(),
    };
    let zone = if host == "node1" || host == "node2" { "az1" } else { "az2" };
    Machine {
        status: "ACTIVE".into(),
        pool: None,
        owner: Some("web-id".into()),
        detail: Detail::Nova(server),
        ..vm(id, &format!("{zone}/"), host)
    }
}

pub trait Edit: Sized {
    fn with(self, edit: impl FnOnce(&mut Machine)) -> Machine;

    fn named(self, name: &str) -> Machine {
        self.with(|machine| machine.name = name.into())
    }

    fn marked(self, key: &str, value: &str) -> Machine {
        self.with(|machine| drop(machine.marks.insert(key.into(), value.into())))
    }

    /// In the model `shop`, whose UUID is `uuid-0a1b2c`.
    fn juju(self, number: u32) -> Machine {
        self.marked("juju-model-uuid", "uuid-0a1b2c").marked("juju-machine-id", &format!("shop-machine-{number}"))
    }

    fn in_state(self, status: &str, phase: Phase, status_code: u8) -> Machine {
        self.with(|machine| {
            (machine.status, machine.phase) = (status.into(), phase);
            if let Detail::Maas(maas) = &mut machine.detail {
                Arc::make_mut(maas).status_code = status_code;
            }
        })
    }

    fn ready(self) -> Machine {
        self.in_state("Ready", Phase::Ready, 4).with(|machine| (machine.owner, machine.held_since) = (None, None))
    }

    fn with_server(self, edit: impl FnOnce(&mut Server)) -> Machine {
        self.with(|machine| match &mut machine.detail {
            Detail::Nova(server) => edit(server),
            Detail::Maas(_) => panic!("not a server"),
        })
    }

    fn pinned(self, zone: &str) -> Machine {
        self.with_server(|server| server.pinned_zone = Some(zone.into()))
    }

    fn spec(self, key: &str, value: &str) -> Machine {
        self.with_server(|server| drop(Arc::make_mut(&mut server.shape).specs.insert(key.into(), value.into())))
    }

    /// In the cluster `green` of namespace `team-b`.
    fn capo(self, role: &str) -> Machine {
        let group = format!("k8s-cluster-team-b-green-secgroup-{role}");
        self.with_server(|server| server.security_groups = texts(&["default", &group]))
    }
}

impl Edit for Machine {
    fn with(mut self, edit: impl FnOnce(&mut Machine)) -> Machine {
        edit(&mut self);
        self
    }
}

fn host(name: &str, zone: &str, pools: &[&str], detail: HostDetail) -> Host {
    let (id, name, zone, pools) = (name.into(), name.into(), zone.into(), texts(pools));
    Host { id, name, zone, pools, state: HostState::Up, inventories: Vec::new(), detail }
}

fn estate(source: &str, cloud: Cloud, hosts: Vec<Host>, machines: Vec<Machine>) -> Estate {
    let mut estate = Estate::new(source.into(), Account { admin: true, ..Default::default() }, cloud);
    (estate.hosts, estate.machines) = (hosts, machines.into_iter().map(Arc::new).collect());
    estate
}

/// Each host is named `ZONE-POOL`, and runs on the machine `hv-ZONE-POOL` if there is one.
pub fn maas(machines: Vec<Machine>) -> Estate {
    let places = ["east-prod", "east-dev", "west-prod", "west-default", "default-default"];
    let hosts = places.map(|name| {
        let (zone, pool) = name.split_once('-').unwrap();
        let machine = machines.iter().map(|machine| machine.id.clone()).find(|id| **id == format!("hv-{name}"));
        let record =
            VmHost { kind: "lxd".into(), version: None, machine, tags: vec![], architectures: vec![], storage: vec![] };
        host(name, zone, &[pool], HostDetail::Maas(record))
    });
    let mut estate = estate("dc1", Cloud::Maas(Box::default()), hosts.into(), machines);
    (estate.zones, estate.pools) = (texts(&["default", "east", "west"]), texts(&["default", "dev", "prod"]));
    estate
}

/// node1 and node2 are in az1, node3 and node4 in az2. node2 is in `ssd`, and node4 is kept for project `bank`.
pub fn nova(machines: Vec<Machine>) -> Estate {
    let aggregate = |name: &str, pairs: &[(&str, &str)]| {
        let metadata = pairs.iter().map(|&(key, value)| (key.into(), value.into())).collect();
        Arc::new(Aggregate { name: name.into(), metadata })
    };
    let [az1, az2] = ["az1", "az2"].map(|zone| aggregate(zone, &[("availability_zone", zone)]));
    let ssd = aggregate("ssd", &[("ssd", "true"), ("trait:CUSTOM_SSD", "required")]);
    let bank = aggregate("bank", &[("filter_tenant_id", "bank-id")]);
    let node = |name: &str, zone: &Arc<Aggregate>, pool: Option<&Arc<Aggregate>>| {
        let compute = ComputeHost {
            service: name.into(),
            aggregates: [zone].into_iter().chain(pool).cloned().collect(),
            traits: texts(if name == "node2" { &["CUSTOM_SSD", "OWNER_NOVA"] } else { &["OWNER_NOVA"] }).into(),
            ..Default::default()
        };
        host(name, &zone.name, &Vec::from_iter(pool.map(|pool| pool.name.as_str())), HostDetail::Nova(compute))
    };
    let hosts = vec![
        node("node1", &az1, None),
        node("node2", &az1, Some(&ssd)),
        node("node3", &az2, None),
        node("node4", &az2, Some(&bank)),
    ];
    let nova = Nova {
        microversion: 100,
        sees_hosts: true,
        default_zone: "nova".into(),
        aggregates: vec![az1, az2, ssd, bank],
        projects: [("web-id".into(), "web".into()), ("bank-id".into(), "bank".into())].into(),
        ..Default::default()
    };
    let mut estate = estate("cloud-a", Cloud::Nova(Box::new(nova)), hosts, machines);
    (estate.zones, estate.pools) = (texts(&["az1", "az2"]), texts(&["bank", "ssd"]));
    estate
}

pub fn nova_of(estate: &mut Estate) -> &mut Nova {
    match &mut estate.cloud {
        Cloud::Nova(nova) => nova,
        Cloud::Maas(_) => panic!("not Nova"),
    }
}

pub fn with_group(mut estate: Estate, policy: Policy, members: &[&str]) -> Estate {
    let group =
        Group { id: "g".into(), name: "etcd".into(), project: "web-id".into(), policy, members: texts(members) };
    nova_of(&mut estate).groups.push(group);
    estate
}

/// As an account without the admin role sees it.
pub fn as_member(estate: &Estate) -> Estate {
    let mut estate = estate.clone();
    estate.machines.iter_mut().for_each(|machine| Arc::make_mut(machine).host = None);
    (estate.hosts, estate.pools, estate.gaps) = (vec![], vec![], vec![Missing::Rights.gap("hosts are hidden")]);
    let nova = nova_of(&mut estate);
    (nova.sees_hosts, nova.aggregates) = (false, vec![]);
    estate
}

/// The machines that the Juju fixtures list, and `more`.
pub fn shop(more: Vec<Machine>) -> Estate {
    let listed = [("aaa111", "east/prod"), ("bbb222", "west/prod"), ("ccc333", "west/prod")];
    maas(listed.into_iter().zip(0..).map(|((id, place), number)| metal(id, place).juju(number)).chain(more).collect())
}

/// A finding's facts, as a script reads them.
pub fn facts(review: &Review, id: &str, rule: Rule) -> Value {
    json!(finding(review, id, rule).facts)
}

/// A worker of the cluster `green`, as `kubectl get machines` has it.
pub fn cluster_machine(name: &str, id: &str, created: Timestamp) -> Value {
    let labels = json!({"cluster.x-k8s.io/deployment-name": "green-md"});
    json!({
        "kind": "Machine",
        "metadata": {"name": name, "namespace": "team-b", "creationTimestamp": created, "labels": labels},
        "spec": {"clusterName": "green", "providerID": format!("openstack:///{id}")},
    })
}
