//! Cluster API's objects for MAAS and OpenStack, from `kubectl get` or from manifests.

use std::collections::HashMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use super::document::{self, Problem, amount_at, items_at, text_at, texts_at};
use super::export::{Entry, Export, Key, Role, Scope, Tracker};
use super::plans::{Lineage, Plan, PlanKind, Plans};
use crate::estate::{CloudKind, Text};
use crate::request::{Choice, Requirements};

/// A list or a single object. Items are cut down one at a time, so a long list is never held whole.
#[derive(Deserialize)]
#[serde(expecting = "a Kubernetes object")]
struct Document {
    items: Option<Vec<Item>>,
    #[serde(flatten)]
    object: serde_json::Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(from = "Value")]
enum Item {
    Layer(Kind, Name, Box<Layer>),
    Plan(PlanKind, Name, Box<Plan>),
    Other,
}

/// Each of these stands on the next, and an export may hold any of them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    Machine,
    Provider,
    Server,
}

/// A namespace and a name.
type Name = (Option<Text>, Text);

/// What one object says about a machine.
#[derive(Default)]
struct Layer {
    cloud: Option<CloudKind>,
    id: Option<Text>,
    machine: Option<Text>,
    /// The name of the object below it.
    below: Option<Text>,
    cluster: Option<Text>,
    control_plane: bool,
    template: Option<Text>,
    set: Option<Text>,
    deployment: Option<Text>,
    zone: Option<Text>,
    requirements: Option<Requirements>,
    is_leaving: bool,
}

pub fn parse(text: &str, mut export: Export) -> Result<Export, Problem> {
    let documents = document::decode::<Document>(text)?.into_iter();
    let items = documents.flat_map(|list| list.items.unwrap_or_else(|| vec![Value::Object(list.object).into()]));
    let mut plans = Plans::default();
    let mut layers = HashMap::new();
    let mut order = Vec::new();
    for item in items {
        match item {
            Item::Layer(kind, name, layer) => {
                order.push(name.clone());
                layers.insert((kind, name), layer);
            }
            Item::Plan(kind, (namespace, name), new) => {
                let plan = plans.entry(kind, namespace, name);
                match new.provider {
                    Some(provider) => plan.provider = Some(provider),
                    None => (plan.requirements, plan.template) = (new.requirements, new.template),
                }
            }
            Item::Other => {}
        }
    }
    let kinds = [Kind::Machine, Kind::Provider, Kind::Server];
    for (depth, &top) in kinds.iter().enumerate() {
        for (namespace, name) in &order {
            let Some(mut layer) = layers.remove(&(top, (namespace.clone(), name.clone()))) else { continue };
            let name = layer.below.take().unwrap_or(name.clone());
            for &kind in &kinds[depth + 1..] {
                if let Some(lower) = layers.remove(&(kind, (namespace.clone(), name.clone()))) {
                    *layer = layer.over(*lower);
                }
            }
            export.entries.extend(layer.entry(top, namespace.clone(), name).map(Arc::new));
        }
    }
    export.scope = Scope::Clusters(plans);
    Ok(export)
}

impl From<Value> for Item {
    fn from(object: Value) -> Item {
        let text = |pointer| text_at(&object, pointer);
        let (Some(kind), Some(name)) = (text("/kind"), text("/metadata/name")) else { return Item::Other };
        let name = (text("/metadata/namespace"), name);
        let (spec, template) = (&object["spec"], &object["spec"]["template"]["spec"]);
        let zones = |zones: Vec<Text>| Requirements { zones, ..Requirements::default() };
        let zone = || text_at(template, "/failureDomain").into_iter().collect();
        let layer = |depth, layer: Layer| Item::Layer(depth, name.clone(), Box::new(layer.over(Layer::of(&object))));
        let plan = |kind, plan| Item::Plan(kind, name.clone(), Box::new(plan));
        let wished = |requirements| Plan { requirements, ..Plan::default() };
        let parent = || Plan { template: text_at(template, "/infrastructureRef/name"), ..wished(zones(zone())) };
        let provider =
            |cloud, requirements| Layer { cloud: Some(cloud), requirements: Some(requirements), ..Layer::default() };
        match kind.as_str() {
            "Machine" => layer(Kind::Machine, Layer::machine(name.1.clone(), spec)),
            "MaasMachine" => layer(Kind::Provider, provider(CloudKind::Maas, maas_requirements(spec))),
            "OpenStackMachine" => layer(Kind::Provider, provider(CloudKind::OpenStack, nova_requirements(spec))),
            "OpenStackServer" => {
                let zone = text_at(spec, "/availabilityZone");
                layer(Kind::Server, Layer { zone, ..provider(CloudKind::OpenStack, nova_requirements(spec)) })
            }
            "MaasMachineTemplate" => {
                plan(PlanKind::Template, wished(Requirements { zones: zone(), ..maas_requirements(template) }))
            }
            "MachineSet" => plan(PlanKind::Set, parent()),
            "MachineDeployment" => plan(PlanKind::Deployment, parent()),
            "MaasCluster" => plan(PlanKind::Cluster, wished(zones(texts_at(spec, "/failureDomains")))),
            "Cluster" => match text_at(spec, "/infrastructureRef/name") {
                Some(provider) => plan(PlanKind::Cluster, Plan { provider: Some(provider), ..Plan::default() }),
                None => Item::Other,
            },
            _ => Item::Other,
        }
    }
}

fn maas_requirements(spec: &Value) -> Requirements {
    Requirements {
        pools: Choice::of(text_at(spec, "/resourcePool")),
        tags: Choice::of(texts_at(spec, "/tags")),
        cores: amount_at(spec, "/minCPU"),
        mem_mib: amount_at(spec, "/minMemory"),
        root_disk_mib: amount_at(spec, "/minDiskSize").map(|gb| gb.saturating_mul(1024)),
        ..Requirements::default()
    }
}

/// The flavor is a name or an id in v1beta1, and an object in v1beta2.
fn nova_requirements(spec: &Value) -> Requirements {
    let first = |pointers: &[&str]| pointers.iter().find_map(|pointer| text_at(spec, pointer));
    Requirements {
        flavor: first(&["/flavorID", "/flavor", "/flavor/id", "/flavor/filter/name"]),
        group: first(&["/serverGroup/id", "/serverGroup/filter/name", "/serverGroupID"]),
        root_on_volume: spec["rootVolume"].is_object(),
        ..Requirements::default()
    }
}

impl Layer {
    /// What every kind of object says in the same way.
    fn of(object: &Value) -> Layer {
        let metadata = &object["metadata"];
        let under = |map: &str, key: &str| &metadata[map][format!("cluster.x-k8s.io/{key}")];
        let label = |key| text_at(under("labels", key), "");
        let owner = |kind: &str| {
            let owner = items_at(metadata, "/ownerReferences").iter().find(|owner| owner["kind"] == kind);
            text_at(owner?, "/name")
        };
        let provider_id = || Text::from(text_at(object, "/spec/providerID")?.rsplit('/').next()?).filled();
        Layer {
            id: text_at(object, "/spec/systemID").or(text_at(object, "/status/instanceID")).or_else(provider_id),
            machine: owner("Machine"),
            cluster: label("cluster-name"),
            // The label counts by being there: its value is empty.
            control_plane: metadata["labels"].get("cluster.x-k8s.io/control-plane").is_some(),
            template: text_at(under("annotations", "cloned-from-name"), ""),
            set: owner("MachineSet").or(label("set-name")),
            deployment: label("deployment-name"),
            is_leaving: !metadata["deletionTimestamp"].is_null(),
            ..Layer::default()
        }
    }

    fn machine(name: Text, spec: &Value) -> Layer {
        let (kind, id) = (text_at(spec, "/infrastructureRef/kind"), text_at(spec, "/providerID"));
        let cloud = match (kind.as_deref(), id.as_ref().and_then(|id| id.split(':').next())) {
            (Some("MaasMachine"), _) | (_, Some("maas")) => Some(CloudKind::Maas),
            (Some("OpenStackMachine"), _) | (_, Some("openstack")) => Some(CloudKind::OpenStack),
            _ => None,
        };
        Layer {
            cloud,
            machine: Some(name),
            below: text_at(spec, "/infrastructureRef/name"),
            cluster: text_at(spec, "/clusterName"),
            zone: text_at(spec, "/failureDomain"),
            ..Layer::default()
        }
    }

    fn over(self, lower: Layer) -> Layer {
        Layer {
            cloud: self.cloud.or(lower.cloud),
            // The object nearest the cloud hears of a new id first.
            id: lower.id.or(self.id),
            machine: self.machine.or(lower.machine),
            below: self.below,
            cluster: self.cluster.or(lower.cluster),
            control_plane: self.control_plane || lower.control_plane,
            template: self.template.or(lower.template),
            set: self.set.or(lower.set),
            deployment: self.deployment.or(lower.deployment),
            zone: self.zone.or(lower.zone),
            requirements: self.requirements.or(lower.requirements),
            is_leaving: self.is_leaving || lower.is_leaving,
        }
    }

    /// `None` for another provider's machine.
    fn entry(self, top: Kind, namespace: Option<Text>, name: Text) -> Option<Entry> {
        let cloud = self.cloud?;
        let role = match self.control_plane {
            true => Role::ControlPlane,
            false if top == Kind::Server && name.ends_with("-bastion") => Role::Bastion,
            false => Role::Worker,
        };
        let cluster = self.cluster.unwrap_or_else(|| name.trim_end_matches("-bastion").into());
        let groups = role.group(&cluster, self.deployment.as_ref()).into_iter().collect();
        let (name_on_cloud, requirements, lineage) = match cloud {
            CloudKind::OpenStack => (
                name,
                Some(Requirements { zones: self.zone.into_iter().collect(), ..self.requirements.unwrap_or_default() }),
                None,
            ),
            CloudKind::Maas => {
                let lineage = Lineage {
                    namespace: namespace.clone(),
                    template: self.template,
                    set: self.set,
                    deployment: self.deployment,
                    cluster: self.control_plane.then(|| cluster.clone()),
                };
                (
                    format!("vm-{}", self.machine.as_ref().unwrap_or(&name)).into(),
                    self.requirements,
                    Some(Box::new(lineage)),
                )
            }
        };
        let tracker = Tracker::ClusterApi { namespace, cluster, role, machine: self.machine };
        let entry = Entry::new(tracker, self.id.map_or(Key::Name(name_on_cloud), Key::Id), Some(cloud));
        Some(Entry { requirements: requirements.map(Arc::new), lineage, groups, is_leaving: self.is_leaving, ..entry })
    }
}
