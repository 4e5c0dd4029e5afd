//! One intent file, or one command's output, as it was read.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::document::{self, Format};
use super::error::Error;
use super::export::{Coverage, Entry, Export, Key, Role, Scope, Tracker};
use super::manifest::{Object, Origin};
use super::policy::Policy;
use super::{capi, juju, terraform};
use crate::estate::Text;

/// It holds only the fields that are used, because exports carry secrets.
#[derive(Debug, Serialize, Deserialize)]
pub struct Import {
    #[serde(deserialize_with = "crate::estate::read_without_secrets")]
    pub name: Text,
    content: Content,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Content {
    Policy(Arc<Policy>),
    Exports(Vec<Export>),
}

/// What one policy or export is, and how much it holds.
#[derive(Clone, Debug, PartialEq)]
pub enum Summary {
    Policy { rules: usize, ignores: usize },
    Juju { model: Text, machines: usize, complete: bool },
    ClusterApi { machines: usize, templates: usize, complete: bool },
    Terraform { machines: usize },
}

/// A machine that a Cluster API export lists.
pub(crate) struct ClusterMachine {
    pub name: Text,
    pub key: Key,
    pub namespace: Option<Text>,
    pub cluster: Text,
    pub role: Role,
    pub origin: Origin,
    pub created: Option<Timestamp>,
    pub is_leaving: bool,
}

impl Import {
    /// `complete` is the user's word that the export is not filtered. It was made no later than `received`.
    pub fn parse(name: &str, text: &str, complete: bool, received: Timestamp) -> Result<Import, Error> {
        let text = text.trim_start_matches('\u{feff}');
        let blank = Export::new(name.into(), complete, received);
        let read = |format| match format {
            Format::Policy => Policy::parse(name, text).map(Arc::new).map(Content::Policy),
            Format::Juju => juju::parse(text, &blank).map(Content::Exports),
            Format::Kubernetes => capi::parse(text, blank).map(|export| Content::Exports(vec![export])),
            Format::Terraform => terraform::parse(text, blank).map(|export| Content::Exports(vec![export])),
        };
        match document::format_of(name, text).and_then(read) {
            Ok(content) => Ok(Import { name: name.into(), content }),
            Err(problem) => Err(Error { file: name.into(), problem }),
        }
    }

    /// For the output of a command that is known to filter, whatever the user declared.
    pub fn note_filtered(&mut self) {
        if let Content::Exports(exports) = &mut self.content {
            exports.iter_mut().for_each(Export::note_cut);
        }
    }

    pub fn summaries(&self) -> Vec<Summary> {
        let of_export = |export: &Export| {
            let (machines, complete) = (export.entries.len(), export.coverage == Coverage::Complete);
            match &export.scope {
                Scope::Model(model) => Summary::Juju { model: model.clone(), machines, complete },
                Scope::Clusters(all) => Summary::ClusterApi { machines, templates: all.machine_templates(), complete },
                Scope::Resources => Summary::Terraform { machines },
            }
        };
        match &self.content {
            Content::Policy(policy) => vec![Summary::Policy { rules: policy.rules.len(), ignores: policy.ignores() }],
            Content::Exports(exports) => exports.iter().map(of_export).collect(),
        }
    }

    /// The ids of the machines that it lists.
    pub fn ids(&self) -> impl Iterator<Item = &Text> {
        self.exports().iter().flat_map(|export| &export.entries).filter_map(|entry| entry.id())
    }

    pub(crate) fn cluster_objects(&self) -> impl Iterator<Item = &Object> {
        self.exports().iter().flat_map(|export| &export.objects)
    }

    pub(crate) fn cluster_machines(&self) -> impl Iterator<Item = ClusterMachine> {
        let machine = |entry: &Arc<Entry>| {
            let Tracker::ClusterApi { namespace, cluster, role, machine } = entry.tracker.clone() else { return None };
            let name = machine.or(entry.id().cloned()).unwrap_or(cluster.clone());
            let (key, origin) = (entry.key.clone(), entry.origin.as_deref().cloned().unwrap_or_default());
            Some(ClusterMachine {
                name,
                key,
                namespace,
                cluster,
                role,
                origin,
                created: entry.created,
                is_leaving: entry.is_leaving,
            })
        };
        self.exports().iter().flat_map(|export| &export.entries).filter_map(machine)
    }

    pub(super) fn exports(&self) -> &[Export] {
        match &self.content {
            Content::Policy(_) => &[],
            Content::Exports(exports) => exports,
        }
    }

    pub(super) fn policy(&self) -> Option<&Arc<Policy>> {
        match &self.content {
            Content::Policy(policy) => Some(policy),
            Content::Exports(_) => None,
        }
    }
}
