//! What the demo's orchestrators would say, and the marks that they leave.

use itertools::Itertools;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::sim::ids;
use crate::sim::maas::{Machine, Status};

pub const MODEL: &str = "platform";
pub const RUNNER_MODEL: &str = "ci";
const CLUSTER: &str = "shop";
const NAMESPACE: &str = "team-a";

/// Juju cannot ask for a pool, so only a policy can say where its machines belong.
pub const POLICY: &str = r#"[[rule]]
name = "CI runners"
match = { source = "dc1", metadata.juju-machine-id = "ci-machine-*" }
pools = ["dev"]
"#;

pub struct JujuMachine {
    pub application: &'static str,
    pub unit: usize,
    pub machine: Machine,
}

/// What a deployment, or the control plane, asks for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Nodes {
    pub deployment: Option<&'static str>,
    pub zone: Option<&'static str>,
    pub pool: &'static str,
    pub cores: u64,
    pub memory_gib: u64,
}

pub struct ClusterMachine {
    pub nodes: Nodes,
    pub machine: Machine,
}

pub fn juju_marks(machine: Machine, model: &str, number: usize) -> Machine {
    let uuid = |name: &str| ids::uuid(&mut fastrand::Rng::with_seed(name.bytes().map(u64::from).sum()));
    machine
        .mark("juju-controller-uuid", &uuid("dc1"))
        .mark("juju-model-uuid", &uuid(model))
        .mark("juju-machine-id", &format!("{model}-machine-{number}"))
}

pub fn juju_status(machines: &[JujuMachine], now: Timestamp) -> String {
    let mut status = json!({"model": {"name": MODEL, "type": "iaas", "controller": "dc1", "cloud": "dc1"}});
    let since = now.strftime("%d %b %Y %H:%M:%SZ").to_string();
    for (number, JujuMachine { application, unit, machine }) in machines.iter().enumerate() {
        let architecture = machine.architecture.trim_end_matches("/generic");
        let size = format!("arch={architecture} cores={} mem={}M", machine.cores, machine.memory_mib);
        status["machines"][number.to_string()] = json!({
            "instance-id": machine.id, "display-name": machine.name, "constraints": size,
            "hardware": format!("{size} availability-zone={}", machine.zone),
            "juju-status": {"current": if machine.status == Status::DEPLOYED { "started" } else { "pending" }, "since": since},
        });
        status["applications"][application]["units"][format!("{application}/{unit}")] =
            json!({"machine": number.to_string()});
    }
    status.to_string()
}

/// As from `kubectl get -o json`.
pub fn cluster_api(machines: &[ClusterMachine]) -> String {
    let cluster = object("MaasCluster", CLUSTER, json!({}), json!({"failureDomains": ["east", "west"]}));
    let plans = machines.iter().map(|machine| machine.nodes).unique().flat_map(Nodes::objects);
    let items =
        [cluster].into_iter().chain(plans).chain(machines.iter().flat_map(ClusterMachine::objects)).collect_vec();
    json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string()
}

fn object(kind: &str, name: &str, mut labels: Value, spec: Value) -> Value {
    let group = if kind.starts_with("Maas") { "infrastructure.cluster.x-k8s.io" } else { "cluster.x-k8s.io" };
    labels["cluster.x-k8s.io/cluster-name"] = CLUSTER.into();
    json!({
        "apiVersion": format!("{group}/v1beta1"), "kind": kind, "spec": spec,
        "metadata": {"name": name, "namespace": NAMESPACE, "labels": labels},
    })
}

impl Nodes {
    fn name(self) -> &'static str {
        self.deployment.unwrap_or("control-plane")
    }

    fn request(self) -> Value {
        json!({"resourcePool": self.pool, "minCPU": self.cores, "minMemory": self.memory_gib * 1024})
    }

    fn objects(self) -> impl Iterator<Item = Value> {
        let template =
            object("MaasMachineTemplate", self.name(), json!({}), json!({"template": {"spec": self.request()}}));
        let deployment = self.deployment.map(|name| {
            let spec =
                json!({"failureDomain": self.zone, "infrastructureRef": {"kind": "MaasMachineTemplate", "name": name}});
            object("MachineDeployment", name, json!({}), json!({"clusterName": CLUSTER, "template": {"spec": spec}}))
        });
        [template].into_iter().chain(deployment)
    }
}

impl ClusterMachine {
    /// The provider overwrites each `failureDomain` here with the zone that the machine turned out to have.
    fn objects(&self) -> [Value; 2] {
        let ClusterMachine { nodes, machine: Machine { id, zone, .. } } = self;
        let name = format!("{}-7c9f-{}", nodes.name(), &id[..4]);
        let labels = match nodes.deployment {
            Some(deployment) => json!({"cluster.x-k8s.io/deployment-name": deployment}),
            None => json!({"cluster.x-k8s.io/control-plane": ""}),
        };
        let spec = json!({
            "clusterName": CLUSTER, "failureDomain": zone, "providerID": format!("maas:///{zone}/{id}"),
            "infrastructureRef": {"kind": "MaasMachine", "name": name},
        });
        let mut provider = object("MaasMachine", &name, labels.clone(), nodes.request());
        provider["metadata"]["annotations"] = json!({"cluster.x-k8s.io/cloned-from-name": nodes.name()});
        provider["spec"]["systemID"] = json!(id);
        provider["spec"]["failureDomain"] = json!(zone);
        [object("Machine", &name, labels, spec), provider]
    }
}
