//! What Cluster API's templates ask for.
//!
//! The MAAS provider overwrites a machine's `failureDomain` with the zone that it got, so the request
//! survives only in the objects that the machine was made from. They may be in another file.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::estate::Text;
use crate::request::Requirements;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TemplateKind {
    #[serde(rename = "template")]
    Machine,
    Set,
    Deployment,
    Cluster,
}

/// What a machine template, a set, a deployment or a cluster asks of its machines.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Template {
    #[serde(rename = "wish")]
    pub requirements: Requirements,
    /// The template of a set's or deployment's machines.
    pub template: Option<Text>,
    /// The provider's object for a cluster.
    pub provider: Option<Text>,
}

/// By kind, namespace and name.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "Vec<(TemplateKey, Template)>", into = "Vec<(TemplateKey, Template)>")]
pub struct Templates(HashMap<TemplateKey, Template>);

type TemplateKey = (TemplateKind, Option<Text>, Text);

impl From<Vec<(TemplateKey, Template)>> for Templates {
    fn from(templates: Vec<(TemplateKey, Template)>) -> Templates {
        Templates(templates.into_iter().collect())
    }
}

impl From<Templates> for Vec<(TemplateKey, Template)> {
    fn from(templates: Templates) -> Self {
        templates.0.into_iter().collect()
    }
}

/// The objects that a machine was made from.
#[derive(Debug, Serialize, Deserialize)]
pub struct Lineage {
    pub namespace: Option<Text>,
    pub template: Option<Text>,
    pub set: Option<Text>,
    pub deployment: Option<Text>,
    /// Only for a control plane: workers are not spread over the cluster's zones.
    pub cluster: Option<Text>,
}

pub struct Traced {
    pub requirements: Requirements,
    /// The deployment has moved on to another template, so its zone may have changed too.
    pub zone_in_doubt: bool,
}

impl Templates {
    /// A Cluster and its MaasCluster mostly share a name, and are then one entry.
    pub fn entry(&mut self, kind: TemplateKind, namespace: Option<Text>, name: Text) -> &mut Template {
        self.0.entry((kind, namespace, name)).or_default()
    }

    /// The namespaces and names of the MachineSets.
    pub fn sets(&self) -> impl Iterator<Item = (&Option<Text>, &Text)> {
        self.0.keys().filter(|(kind, ..)| *kind == TemplateKind::Set).map(|(_, namespace, name)| (namespace, name))
    }

    pub fn machine_templates(&self) -> usize {
        self.0.keys().filter(|(kind, ..)| *kind == TemplateKind::Machine).count()
    }

    /// Manifests often leave the namespace to `kubectl apply`.
    fn get(
        &self,
        kind: TemplateKind,
        namespace: &Option<Text>,
        name: &Text,
    ) -> impl Iterator<Item = &Template> + use<'_> {
        [namespace.clone(), None].map(|namespace| self.0.get(&(kind, namespace, name.clone()))).into_iter().flatten()
    }
}

impl Lineage {
    /// Fills in what the machine's own record has lost. Where several exports have an object, the first counts.
    pub fn trace(&self, own: Option<&Requirements>, templates: &[&Templates]) -> Traced {
        let all = |kind, name: &Option<Text>| -> Vec<&Template> {
            let named = name.iter().flat_map(|name| templates.iter().map(move |templates| (templates, name)));
            named.flat_map(|(templates, name)| templates.get(kind, &self.namespace, name)).collect()
        };
        let first = |kind, name: &Option<Text>| all(kind, name).first().copied();
        let parent = first(TemplateKind::Set, &self.set).or_else(|| first(TemplateKind::Deployment, &self.deployment));
        let parents_template = parent.and_then(|parent| parent.template.clone());
        let template = first(TemplateKind::Machine, &self.template.clone().or(parents_template.clone()));
        let provider = all(TemplateKind::Cluster, &self.cluster).iter().find_map(|found| found.provider.clone());
        let clusters = all(TemplateKind::Cluster, &provider.or(self.cluster.clone()));

        let mut requirements = own.or(template.map(|template| &template.requirements)).cloned().unwrap_or_default();
        if let Some(template) = template.filter(|_| requirements.pools.is_empty()) {
            requirements.pools = template.requirements.pools.clone();
        }
        let mut zones = template.into_iter().chain(parent).chain(clusters).map(|found| &found.requirements.zones);
        requirements.zones = zones.find(|zones| !zones.is_empty()).cloned().unwrap_or_default();
        let moved_on = self.template.as_ref().zip(parents_template).is_some_and(|(ours, theirs)| *ours != theirs);
        Traced {
            requirements,
            zone_in_doubt: moved_on && template.is_none_or(|template| template.requirements.zones.is_empty()),
        }
    }
}
