//! What Cluster API's objects ask for. Manifests and exports are read alike, so that a rollout can compare them.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::document::{amount_at, items_at, text_at, texts_at};
use crate::estate::{CloudKind, Text};
use crate::request::{Choice, Requirements};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Object {
    pub namespace: Option<Text>,
    pub name: Text,
    pub spec: Spec,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Spec {
    Cluster {
        control_plane: Option<Text>,
        infrastructure: Option<Text>,
        has_topology: bool,
    },
    /// A MaasCluster or an OpenStackCluster.
    Infrastructure(Infrastructure),
    ControlPlane(Replicas),
    Deployment(Replicas),
    /// Any other object that makes machines.
    Other {
        kind: Text,
    },
    Template(Box<MachineTemplate>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Infrastructure {
    pub domains: Domains,
    pub bastion: Option<Box<MachineTemplate>>,
}

/// The zones that a control plane is spread over.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Domains {
    None,
    Listed(Vec<Text>),
    /// Every zone of the cloud. Only the object's status names them.
    All(Vec<Text>),
}

/// A control plane or a deployment. Its numbers are as written, and may be percentages or mistakes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Replicas {
    pub cluster: Option<Text>,
    pub count: Option<Text>,
    /// The autoscaler's minimum.
    pub least: Option<Text>,
    /// How many machines its status counts.
    pub running: usize,
    pub template: Option<Text>,
    pub template_kind: Option<Text>,
    pub bootstrap: Option<Text>,
    pub version: Option<Text>,
    pub zone: Option<Text>,
    pub max_surge: Option<Text>,
    pub max_unavailable: Option<Text>,
    /// The `OnDelete` strategy, which replaces no machine by itself.
    pub waits_for_deletion: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MachineTemplate {
    pub cloud: CloudKind,
    pub requirements: Requirements,
    /// The fields that affect placement in a way that is not predicted, with a word for each one's value.
    pub unmodelled: Vec<(Text, Text)>,
}

/// What a machine was made from.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Origin {
    pub deployment: Option<Text>,
    pub template: Option<Text>,
    pub version: Option<Text>,
    pub zone: Option<Text>,
}

/// The fields moved between API versions, so most have several places.
fn first(value: &Value, pointers: &[&str]) -> Option<Text> {
    pointers.iter().find_map(|pointer| text_at(value, pointer))
}

fn is_written_by_hand(object: &Value) -> bool {
    ["/metadata/ownerReferences", "/metadata/creationTimestamp"]
        .iter()
        .all(|at| object.pointer(at).is_none_or(Value::is_null))
}

impl Object {
    pub fn of(object: &Value) -> Option<Object> {
        let (spec, template) = (&object["spec"], &object["spec"]["template"]["spec"]);
        let spec = match object["kind"].as_str()? {
            "Cluster" => Spec::Cluster {
                control_plane: text_at(spec, "/controlPlaneRef/name"),
                infrastructure: text_at(spec, "/infrastructureRef/name"),
                has_topology: spec["topology"].is_object(),
            },
            "MaasCluster" => {
                let zones = texts_at(spec, "/failureDomains");
                let domains = if zones.is_empty() { Domains::None } else { Domains::Listed(zones) };
                Spec::Infrastructure(Infrastructure { domains, bastion: None })
            }
            "OpenStackCluster" => Spec::Infrastructure(openstack_cluster(object)),
            "MachineDeployment" => Spec::Deployment(Replicas::of(object, template)),
            kind @ "MachinePool" => Spec::Other { kind: kind.into() },
            kind @ ("MachineSet" | "Machine") if is_written_by_hand(object) => Spec::Other { kind: kind.into() },
            "MaasMachineTemplate" => Spec::Template(Box::new(maas_template(template))),
            "OpenStackMachineTemplate" => Spec::Template(Box::new(openstack_template(template))),
            kind if kind.ends_with("ControlPlane") => {
                let places =
                    ["/machineTemplate/spec", "/machineTemplate", ""].into_iter().filter_map(|at| spec.pointer(at));
                // A hosted control plane has no machines.
                let mut places =
                    places.filter(|it| it.get("infrastructureRef").or(it.get("infrastructureTemplate")).is_some());
                Spec::ControlPlane(Replicas::of(object, places.next()?))
            }
            _ => return None,
        };
        Some(Object {
            namespace: text_at(object, "/metadata/namespace"),
            name: text_at(object, "/metadata/name")?,
            spec,
        })
    }

    pub fn infrastructure(&self) -> Option<&Infrastructure> {
        if let Spec::Infrastructure(infrastructure) = &self.spec { Some(infrastructure) } else { None }
    }

    pub fn replicas(&self) -> Option<&Replicas> {
        if let Spec::ControlPlane(replicas) | Spec::Deployment(replicas) = &self.spec { Some(replicas) } else { None }
    }

    pub fn template(&self) -> Option<&MachineTemplate> {
        if let Spec::Template(template) = &self.spec { Some(template) } else { None }
    }
}

impl Replicas {
    fn of(object: &Value, machine: &Value) -> Replicas {
        let spec = &object["spec"];
        let strategy = ["/rollout/strategy", "/strategy", "/rolloutStrategy"].iter().find_map(|at| spec.pointer(at));
        let strategy = strategy.unwrap_or(&Value::Null);
        Replicas {
            cluster: first(object, &["/spec/clusterName", "/metadata/labels/cluster.x-k8s.io~1cluster-name"]),
            count: text_at(spec, "/replicas"),
            least: text_at(
                object,
                "/metadata/annotations/cluster.x-k8s.io~1cluster-api-autoscaler-node-group-min-size",
            ),
            running: amount_at(object, "/status/replicas").unwrap_or(0) as usize,
            template: first(machine, &["/infrastructureRef/name", "/infrastructureTemplate/name"]),
            template_kind: first(machine, &["/infrastructureRef/kind", "/infrastructureTemplate/kind"]),
            bootstrap: text_at(machine, "/bootstrap/configRef/name"),
            version: text_at(machine, "/version").or(text_at(spec, "/version")),
            zone: text_at(machine, "/failureDomain"),
            max_surge: text_at(strategy, "/rollingUpdate/maxSurge"),
            max_unavailable: text_at(strategy, "/rollingUpdate/maxUnavailable"),
            waits_for_deletion: strategy["type"] == "OnDelete",
        }
    }
}

fn openstack_cluster(object: &Value) -> Infrastructure {
    let (spec, found) = (&object["spec"], &object["status"]["failureDomains"]);
    let domains = match texts_at(spec, "/controlPlaneAvailabilityZones") {
        zones if !zones.is_empty() => Domains::Listed(zones),
        _ if spec["controlPlaneOmitAvailabilityZone"] == true => Domains::None,
        // The status has a map in v1beta1, and a list in v1beta2.
        _ => Domains::All(match found.as_object() {
            Some(zones) => zones.keys().map(|zone| zone.as_str().into()).collect(),
            None => items_at(found, "").iter().filter_map(|zone| text_at(zone, "/name")).collect(),
        }),
    };
    let bastion = spec["bastion"].get("spec").filter(|_| spec["bastion"]["enabled"] != false).map(|machine| {
        let mut template = openstack_template(machine);
        template.requirements.zones.extend(text_at(spec, "/bastion/availabilityZone"));
        Box::new(template)
    });
    Infrastructure { domains, bastion }
}

fn openstack_template(spec: &Value) -> MachineTemplate {
    let mut requirements = Requirements {
        image: first(spec, &["/image/id", "/image/filter/name", "/imageUUID", "/image"]),
        root_volume_gib: amount_at(spec, "/rootVolume/sizeGiB").or(amount_at(spec, "/rootVolume/diskSize")),
        ..nova_requirements(spec)
    };
    let mut unmodelled = Vec::new();
    for hint in items_at(spec, "/schedulerHintAdditionalProperties") {
        match text_at(hint, "/name") {
            Some(name) if name == "reservation" => requirements.reservation = text_at(hint, "/value/string"),
            name => unmodelled.push(("schedulerHintAdditionalProperties".into(), name.unwrap_or_default())),
        }
    }
    if spec["image"].is_object() && requirements.image.is_none() {
        unmodelled.push(("image".into(), "with no name or id".into()));
    }
    let devices = items_at(spec, "/ports").iter().filter_map(|port| text_at(port, "/vnicType"));
    unmodelled.extend(devices.filter(|kind| *kind != "normal").map(|kind| ("vnicType".into(), kind)));
    MachineTemplate { cloud: CloudKind::OpenStack, requirements, unmodelled }
}

fn maas_template(spec: &Value) -> MachineTemplate {
    let zones = text_at(spec, "/failureDomain").into_iter().collect();
    // The provider asks MAAS for no disk size. It composes a VM itself, on a host of its own choice.
    let requirements = Requirements { zones, root_disk_mib: None, ..maas_requirements(spec) };
    let unmodelled = (spec["lxd"]["enabled"] == true).then(|| ("lxd.enabled".into(), "true".into()));
    MachineTemplate { cloud: CloudKind::Maas, requirements, unmodelled: unmodelled.into_iter().collect() }
}

pub(super) fn maas_requirements(spec: &Value) -> Requirements {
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
pub(super) fn nova_requirements(spec: &Value) -> Requirements {
    Requirements {
        flavor: first(spec, &["/flavorID", "/flavor", "/flavor/id", "/flavor/filter/name"]),
        group: first(spec, &["/serverGroup/id", "/serverGroup/filter/name", "/serverGroupID"]),
        root_on_volume: spec["rootVolume"].is_object(),
        ..Requirements::default()
    }
}
