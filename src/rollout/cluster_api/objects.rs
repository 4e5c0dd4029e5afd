//! Finds the objects that a manifest refers to, in the manifests or in the exports of today's cluster.

use std::collections::HashMap;
use std::mem::discriminant;

use itertools::Itertools;

use crate::estate::Text;
use crate::intent::ClusterMachine;
use crate::intent::manifest::{Domains, Object, Spec};

/// The objects of the manifests, and those of today's exports.
pub struct Objects<'a> {
    /// By name. The manifests' come first.
    all: HashMap<&'a Text, Vec<&'a Object>>,
    today: HashMap<&'a Text, Vec<&'a Object>>,
    /// By cluster, oldest first.
    machines: HashMap<&'a Text, Vec<&'a ClusterMachine>>,
    /// The Cluster of each control plane and of each provider's cluster, by that object's name.
    clusters: HashMap<&'a Text, Vec<&'a Object>>,
}

/// Manifests often leave the namespace to `kubectl apply`.
fn same_namespace(one: &Option<Text>, other: &Option<Text>) -> bool {
    one.is_none() || other.is_none() || one == other
}

/// What `pick` takes from the first object that has this name, in the namespace of `near`.
fn find<'a, T>(
    objects: &HashMap<&Text, Vec<&'a Object>>,
    near: &Object,
    name: &Text,
    pick: impl Fn(&'a Object) -> Option<T>,
) -> Option<T> {
    objects
        .get(name)?
        .iter()
        .copied()
        .filter(|object| same_namespace(&object.namespace, &near.namespace))
        .find_map(pick)
}

impl<'a> Objects<'a> {
    pub fn new(manifests: Vec<&'a Object>, today: Vec<&'a Object>, machines: &'a [ClusterMachine]) -> Objects<'a> {
        let all = || manifests.iter().chain(&today).copied();
        let parts = |object: &'a Object| match &object.spec {
            Spec::Cluster { control_plane, infrastructure, .. } => {
                control_plane.iter().chain(infrastructure).map(|name| (name, object)).collect()
            }
            _ => Vec::new(),
        };
        Objects {
            all: all().into_group_map_by(|object| &object.name),
            today: today.iter().copied().into_group_map_by(|object| &object.name),
            machines: machines.iter().into_group_map_by(|machine| &machine.cluster),
            clusters: all().flat_map(parts).into_group_map(),
        }
    }

    /// What `pick` takes from the object with this name: from the manifests' if there is one, else from today's.
    pub fn wanted<T>(&self, near: &Object, name: &Text, pick: impl Fn(&'a Object) -> Option<T>) -> Option<T> {
        find(&self.all, near, name, pick)
    }

    /// What `pick` takes from the object as it is today.
    pub fn today<T>(&self, object: &Object, pick: impl Fn(&'a Object) -> Option<T>) -> Option<T> {
        let same_kind = |it: &&Object| discriminant(&it.spec) == discriminant(&object.spec);
        find(&self.today, object, &object.name, |it| Some(it).filter(same_kind).and_then(&pick))
    }

    pub fn cluster_of(&self, part: &Object) -> Option<&'a Text> {
        find(&self.clusters, part, &part.name, |cluster| Some(&cluster.name))
    }

    pub fn machines(&self, near: &Object, cluster: &Text) -> impl Iterator<Item = &'a ClusterMachine> {
        let all = self.machines.get(cluster).into_iter().flatten().copied();
        all.filter(|machine| same_namespace(&machine.namespace, &near.namespace))
    }

    /// The zones of a cluster's control plane. `None` if the provider's cluster is in no file.
    pub fn domains(&self, near: &Object, cluster: &Text) -> Option<&'a Domains> {
        let name = find(&self.all, near, cluster, |object| match &object.spec {
            Spec::Cluster { infrastructure, .. } => infrastructure.as_ref(),
            _ => None,
        });
        let domains = |objects| find(objects, near, name.unwrap_or(cluster), |it| Some(&it.infrastructure()?.domains));
        // Only a cluster that runs has listed the cloud's zones.
        Some(match (domains(&self.all)?, domains(&self.today)) {
            (Domains::All(_), Some(today @ Domains::All(_))) => today,
            (domains, _) => domains,
        })
    }
}
