//! Cluster API's objects for MAAS and OpenStack, from `kubectl get` or from manifests.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use super::cluster_state::{ClusterFacts, Parent, has_more_pages, newest_time};
use super::document::{self, items_at, text_at, texts_at};
use super::error::Problem;
use super::export::{Entry, Export, Health, Key, Role, Scope, Site, Tracker};
use super::manifest::{self, Origin, maas_requirements, nova_requirements};
use super::templates::{Lineage, Template, TemplateKind, Templates};
use crate::estate::{CloudKind, Text};
use crate::request::Requirements;

/// A list or a single object. Items are cut down one at a time, so a long list is never held whole.
#[derive(Deserialize)]
#[serde(expecting = "a Kubernetes object")]
struct Document {
    items: Option<Vec<Object>>,
    #[serde(flatten)]
    rest: serde_json::Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(from = "Value")]
struct Object(ClusterFacts, Option<manifest::Object>, Item);

enum Item {
    Fields(Kind, Name, Box<Fields>),
    Template(TemplateKind, Name, Box<Template>),
    Other,
}

/// A Machine refers to a MaasMachine or an OpenStackMachine, and that to an OpenStackServer. An export may hold any of
/// the three.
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
struct Fields {
    cloud: Option<CloudKind>,
    id: Option<Text>,
    region: Option<Text>,
    machine: Option<Text>,
    /// The name of the provider's object that a Machine refers to.
    below: Option<Text>,
    cluster: Option<Text>,
    control_plane: bool,
    template: Option<Text>,
    set: Option<Text>,
    deployment: Option<Text>,
    zone: Option<Text>,
    version: Option<Text>,
    requirements: Option<Requirements>,
    is_leaving: bool,
    phase: Option<Text>,
    created: Option<Timestamp>,
    newest_time: Option<Timestamp>,
}

pub fn parse(text: &str, mut export: Export) -> Result<Export, Problem> {
    let (mut templates, mut objects, mut order) = (Templates::default(), HashMap::new(), Vec::new());
    let mut replicas = HashMap::new();
    for Document { items, rest } in document::decode::<Document>(text)? {
        if rest.get("metadata").is_some_and(has_more_pages) {
            export.note_cut();
        }
        for Object(facts, object, item) in items.unwrap_or_else(|| vec![Value::Object(rest).into()]) {
            export.objects.extend(object);
            if let Some(cluster) = facts.cluster {
                export.states.entry(cluster.clone()).or_default().is_paused |= facts.is_paused;
                replicas.extend(facts.replicas.into_iter().map(|(parent, count)| ((cluster.clone(), parent), count)));
            }
            match item {
                Item::Fields(kind, name, fields) => {
                    order.push(name.clone());
                    objects.insert((kind, name), fields);
                }
                Item::Template(kind, (namespace, name), new) => {
                    let known = templates.entry(kind, namespace, name);
                    match new.provider {
                        Some(provider) => known.provider = Some(provider),
                        None => (known.requirements, known.template) = (new.requirements, new.template),
                    }
                }
                Item::Other => {}
            }
        }
    }
    for (top, (namespace, name), fields) in merge(objects, &order) {
        let (time, parents) = (fields.newest_time, fields.parents());
        let Some(entry) = fields.entry(top, namespace, name) else { continue };
        if let Some(cluster) = entry.tracker.model_or_cluster() {
            // Only the machines' own times count: other objects may have been listed later than they were.
            let state = export.states.entry(cluster.clone()).or_default();
            state.newest_time = state.newest_time.max(time);
            for parent in parents {
                replicas.entry((cluster.clone(), parent)).and_modify(|left| *left = left.saturating_sub(1));
            }
        }
        export.entries.push(Arc::new(entry));
    }
    for ((cluster, _), unlisted) in replicas {
        export.states.entry(cluster).or_default().counts_more |= unlisted > 0;
    }
    Ok(Export { scope: Scope::Clusters(templates), ..export })
}

/// For each machine: the first kind of object that it has, the provider's name for it, and all its objects' fields.
fn merge(mut objects: HashMap<(Kind, Name), Box<Fields>>, order: &[Name]) -> Vec<(Kind, Name, Fields)> {
    let (kinds, mut machines) = ([Kind::Machine, Kind::Provider, Kind::Server], Vec::new());
    for (depth, &top) in kinds.iter().enumerate() {
        for (namespace, name) in order {
            let Some(mut fields) = objects.remove(&(top, (namespace.clone(), name.clone()))) else { continue };
            let name = (namespace.clone(), fields.below.take().unwrap_or(name.clone()));
            let lower = kinds[depth + 1..].iter().filter_map(|&kind| objects.remove(&(kind, name.clone())));
            let fields = lower.fold(*fields, |fields, lower| fields.or(*lower));
            machines.push((top, name, fields));
        }
    }
    machines
}

impl From<Value> for Object {
    fn from(object: Value) -> Object {
        Object(ClusterFacts::of(&object), manifest::Object::of(&object), object.into())
    }
}

impl From<Value> for Item {
    fn from(object: Value) -> Item {
        let text = |pointer| text_at(&object, pointer);
        let (Some(kind), Some(name)) = (text("/kind"), text("/metadata/name")) else { return Item::Other };
        let name = (text("/metadata/namespace"), name);
        let (spec, template) = (&object["spec"], &object["spec"]["template"]["spec"]);
        let zones = |zones: Vec<Text>| Requirements { zones, ..Requirements::default() };
        let zone = || text_at(template, "/failureDomain").into_iter().collect();
        let fields =
            |depth, fields: Fields| Item::Fields(depth, name.clone(), Box::new(fields.or(Fields::of(&object))));
        let asks = |kind, template| Item::Template(kind, name.clone(), Box::new(template));
        let asking = |requirements| Template { requirements, ..Template::default() };
        let parent = || Template { template: text_at(template, "/infrastructureRef/name"), ..asking(zones(zone())) };
        let provider =
            |cloud, requirements| Fields { cloud: Some(cloud), requirements: Some(requirements), ..Fields::default() };
        match kind.as_str() {
            "Machine" => fields(Kind::Machine, Fields::machine(name.1.clone(), spec)),
            "MaasMachine" => fields(Kind::Provider, provider(CloudKind::Maas, maas_requirements(spec))),
            "OpenStackMachine" => fields(Kind::Provider, provider(CloudKind::OpenStack, nova_requirements(spec))),
            "OpenStackServer" => {
                let zone = text_at(spec, "/availabilityZone");
                fields(Kind::Server, Fields { zone, ..provider(CloudKind::OpenStack, nova_requirements(spec)) })
            }
            "MaasMachineTemplate" => {
                asks(TemplateKind::Machine, asking(Requirements { zones: zone(), ..maas_requirements(template) }))
            }
            "MachineSet" => asks(TemplateKind::Set, parent()),
            "MachineDeployment" => asks(TemplateKind::Deployment, parent()),
            "MaasCluster" => asks(TemplateKind::Cluster, asking(zones(texts_at(spec, "/failureDomains")))),
            "Cluster" => match text_at(spec, "/infrastructureRef/name") {
                Some(provider) => {
                    asks(TemplateKind::Cluster, Template { provider: Some(provider), ..Template::default() })
                }
                None => Item::Other,
            },
            _ => Item::Other,
        }
    }
}

impl Fields {
    /// What every kind of object says in the same way.
    fn of(object: &Value) -> Fields {
        let metadata = &object["metadata"];
        let under = |map: &str, key: &str| &metadata[map][format!("cluster.x-k8s.io/{key}")];
        let label = |key| text_at(under("labels", key), "");
        let owner = |kind: &str| {
            let owner = items_at(metadata, "/ownerReferences").iter().find(|owner| owner["kind"] == kind);
            text_at(owner?, "/name")
        };
        let region = || {
            let id = text_at(object, "/spec/providerID")?;
            Text::from(id.strip_prefix("openstack://")?.split_once('/')?.0).filled()
        };
        let provider_id = || Text::from(text_at(object, "/spec/providerID")?.rsplit('/').next()?).filled();
        Fields {
            id: text_at(object, "/spec/systemID").or(text_at(object, "/status/instanceID")).or_else(provider_id),
            region: region(),
            phase: text_at(object, "/status/phase").filter(|_| object["kind"] == "Machine"),
            created: text_at(metadata, "/creationTimestamp").and_then(|time| time.parse().ok()),
            newest_time: newest_time(object),
            machine: owner("Machine"),
            cluster: label("cluster-name"),
            // The label counts by being there: its value is empty.
            control_plane: metadata["labels"].get("cluster.x-k8s.io/control-plane").is_some(),
            template: text_at(under("annotations", "cloned-from-name"), ""),
            set: owner("MachineSet").or(label("set-name")),
            deployment: label("deployment-name"),
            is_leaving: !metadata["deletionTimestamp"].is_null(),
            ..Fields::default()
        }
    }

    fn machine(name: Text, spec: &Value) -> Fields {
        let (kind, id) = (text_at(spec, "/infrastructureRef/kind"), text_at(spec, "/providerID"));
        let cloud = match (kind.as_deref(), id.as_ref().and_then(|id| id.split(':').next())) {
            (Some("MaasMachine"), _) | (_, Some("maas")) => Some(CloudKind::Maas),
            (Some("OpenStackMachine"), _) | (_, Some("openstack")) => Some(CloudKind::OpenStack),
            _ => None,
        };
        Fields {
            cloud,
            machine: Some(name),
            below: text_at(spec, "/infrastructureRef/name"),
            cluster: text_at(spec, "/clusterName"),
            zone: text_at(spec, "/failureDomain"),
            version: text_at(spec, "/version"),
            ..Fields::default()
        }
    }

    fn or(self, lower: Fields) -> Fields {
        Fields {
            cloud: self.cloud.or(lower.cloud),
            // The object nearest the cloud hears of a new id first.
            id: lower.id.or(self.id),
            region: self.region.or(lower.region),
            phase: self.phase.or(lower.phase),
            created: self.created.or(lower.created),
            newest_time: self.newest_time.max(lower.newest_time),
            machine: self.machine.or(lower.machine),
            below: self.below,
            cluster: self.cluster.or(lower.cluster),
            control_plane: self.control_plane || lower.control_plane,
            template: self.template.or(lower.template),
            set: self.set.or(lower.set),
            deployment: self.deployment.or(lower.deployment),
            zone: self.zone.or(lower.zone),
            version: self.version,
            requirements: self.requirements.or(lower.requirements),
            is_leaving: self.is_leaving || lower.is_leaving,
        }
    }

    fn parents(&self) -> Vec<Parent> {
        let (set, deployment) = (self.set.clone().map(Parent::Set), self.deployment.clone().map(Parent::Deployment));
        [set, deployment, Some(if self.control_plane { Parent::ControlPlane } else { Parent::Workers })]
            .into_iter()
            .flatten()
            .collect()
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
        let origin = Origin {
            deployment: self.deployment.clone(),
            template: self.template.clone(),
            version: self.version,
            zone: self.zone.clone(),
        };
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
        let health =
            self.phase.map_or(Health::Unknown, |phase| if phase == "Running" { Health::Up } else { Health::Down });
        let site = self.region.map(|region| Box::new(Site { region: Some(region), ..Site::default() }));
        Some(Entry {
            site,
            origin: Some(Box::new(origin)),
            health,
            created: self.created,
            requirements: requirements.map(Arc::new),
            lineage,
            groups,
            is_leaving: self.is_leaving,
            ..entry
        })
    }
}
