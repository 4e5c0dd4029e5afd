//! What Cluster API's objects say about their cluster as a whole.

use jiff::Timestamp;
use serde_json::Value;

use super::document::{amount_at, items_at, text_at};
use super::export::full_cluster_name;
use crate::estate::Text;

const PAUSE_ANNOTATIONS: [&str; 2] = ["cluster.x-k8s.io/paused", "clusterctl.cluster.x-k8s.io/delete-for-move"];

/// What one object says about its cluster.
pub struct ClusterFacts {
    /// As `full_cluster_name` writes it.
    pub cluster: Option<Text>,
    pub is_paused: bool,
    /// How many machines a set, a deployment, a control plane or a cluster says that it has.
    pub replicas: Vec<(Parent, usize)>,
}

#[derive(PartialEq, Eq, Hash)]
pub enum Parent {
    Set(Text),
    Deployment(Text),
    ControlPlane,
    Workers,
}

impl ClusterFacts {
    pub fn of(object: &Value) -> ClusterFacts {
        let (kind, name) = (object["kind"].as_str().unwrap_or_default(), text_at(object, "/metadata/name"));
        let owners = items_at(object, "/metadata/ownerReferences");
        let cluster = text_at(object, "/metadata/labels/cluster.x-k8s.io~1cluster-name")
            .or_else(|| text_at(object, "/spec/clusterName"))
            .or_else(|| text_at(owners.iter().find(|owner| owner["kind"] == "Cluster")?, "/name"))
            .or_else(|| name.clone().filter(|_| kind.ends_with("Cluster")));
        let has_condition = |condition: &Value| condition["type"] == "Paused" && condition["status"] == "True";
        let parent = match kind {
            "MachineSet" => name.map(Parent::Set),
            "MachineDeployment" => name.map(Parent::Deployment),
            _ => kind.ends_with("ControlPlane").then_some(Parent::ControlPlane),
        };
        let counts = [
            (parent, "/status/replicas"),
            (Some(Parent::ControlPlane), "/status/controlPlane/replicas"),
            (Some(Parent::Workers), "/status/workers/replicas"),
        ];
        ClusterFacts {
            cluster: cluster.map(|it| full_cluster_name(text_at(object, "/metadata/namespace").as_ref(), &it)),
            is_paused: object["spec"]["paused"] == true
                || PAUSE_ANNOTATIONS.iter().any(|key| object["metadata"]["annotations"].get(key).is_some())
                || conditions(object).any(has_condition),
            replicas: counts
                .into_iter()
                .filter_map(|(parent, at)| Some((parent?, amount_at(object, at)? as usize)))
                .collect(),
        }
    }
}

fn conditions(object: &Value) -> impl Iterator<Item = &Value> {
    items_at(object, "/status/conditions").iter().chain(items_at(object, "/status/v1beta2/conditions"))
}

/// `deletionTimestamp` is left out, because a grace period puts it in the future.
pub fn newest_time(object: &Value) -> Option<Timestamp> {
    let own = [&object["metadata"]["creationTimestamp"], &object["status"]["lastUpdated"]];
    let edits = items_at(object, "/metadata/managedFields").iter().map(|edit| &edit["time"]);
    let times = own.into_iter().chain(edits).chain(conditions(object).map(|it| &it["lastTransitionTime"]));
    times.filter_map(|time| time.as_str()?.parse().ok()).max()
}

/// Whether a list is one page of several.
pub fn has_more_pages(metadata: &Value) -> bool {
    text_at(metadata, "/continue").is_some() || amount_at(metadata, "/remainingItemCount").is_some()
}
