//! What was asked for, and who tracks what: policy files and orchestrators' exports.

mod capi;
mod claim;
mod claims;
mod distribution;
mod document;
mod export;
mod join;
mod juju;
mod marks;
mod plans;
mod policy;
mod terraform;

use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use claim::{Claim, Doubt, Tracking};
pub use claims::{Absent, Claims, Group};
pub use distribution::{Distribution, host_name};
pub use policy::{Across, PolicyRule};

use crate::estate::words::counted;
use crate::estate::{Estate, Extent, Text};
use document::{Format, Problem};
use export::{Export, Scope};
use policy::Policy;

pub const MAX_BYTES: usize = 64 * 1024 * 1024;

/// One file, or one command's output. It holds only the fields that are used: exports carry secrets.
#[derive(Debug, Serialize, Deserialize)]
pub struct Import {
    pub name: Text,
    content: Content,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Content {
    Policy(Arc<Policy>),
    Exports(Vec<Export>),
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub struct Error {
    pub file: Text,
    /// The line and column, from 1.
    pub place: Option<(u64, u64)>,
    pub message: Text,
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.place {
            Some((line, column)) => write!(f, "{}, line {line}, column {column}: {}", self.file, self.message),
            None => write!(f, "{}: {}", self.file, self.message),
        }
    }
}

impl Import {
    /// `complete` is the user's word that the export is not filtered. It was made no later than `taken`.
    pub fn parse(name: &str, text: &str, complete: bool, taken: Timestamp) -> Result<Import, Error> {
        let text = text.trim_start_matches('\u{feff}');
        let blank = Export::new(name.into(), complete, taken);
        let read = |format| match format {
            Format::Policy => Policy::parse(name, text).map(Arc::new).map(Content::Policy),
            Format::Juju => juju::parse(text, &blank).map(Content::Exports),
            Format::Kubernetes => capi::parse(text, blank).map(|export| Content::Exports(vec![export])),
            Format::Terraform => terraform::parse(text, blank).map(|export| Content::Exports(vec![export])),
        };
        match document::format_of(name, text).and_then(read) {
            Ok(content) => Ok(Import { name: name.into(), content }),
            Err(Problem { place, message }) => Err(Error { file: name.into(), place, message: message.into() }),
        }
    }

    /// What it is and how much it holds.
    pub fn summary(&self) -> String {
        match &self.content {
            Content::Policy(policy) => policy.summary(),
            Content::Exports(exports) => exports.iter().map(Export::summary).join("; "),
        }
    }

    /// A few machines of each model or cluster. An estate that holds them can tell which marks are this export's.
    pub fn sample_ids(&self) -> Vec<Text> {
        self.exports().iter().flat_map(Export::sample_ids).collect()
    }

    fn exports(&self) -> &[Export] {
        match &self.content {
            Content::Policy(_) => &[],
            Content::Exports(exports) => exports,
        }
    }

    fn policy(&self) -> Option<&Arc<Policy>> {
        match &self.content {
            Content::Policy(policy) => Some(policy),
            Content::Exports(_) => None,
        }
    }
}

/// A sentence for each export that matches no machine. Silent until every estate is whole.
/// Each estate comes with the claims that these same imports made on it.
pub fn unmatched(imports: &[Arc<Import>], estates: &[(&Estate, &Claims)]) -> Vec<Text> {
    if estates.is_empty() || estates.iter().any(|(estate, _)| estate.extent != Extent::Whole) {
        return Vec::new();
    }
    let exports = imports.iter().flat_map(|import| import.exports()).collect_vec();
    let is_cluster = |export: &Export| matches!(export.scope, Scope::Clusters(_));
    let has_machines = exports.iter().any(|export| is_cluster(export) && !export.entries.is_empty());
    let sources = estates.iter().map(|(estate, _)| &estate.source).join(" or ");

    let mut sentences = Vec::new();
    for (position, export) in exports.iter().enumerate() {
        let file = &export.file;
        sentences.push(match export.entries.len() {
            _ if estates.iter().any(|(_, claims)| claims.matched.get(position) == Some(&true)) => continue,
            // Manifests serve the Machines in another export.
            0 if is_cluster(export) && has_machines => continue,
            0 if is_cluster(export) => {
                format!("{file} matches no machine: it has no Machines; add `kubectl get machines`")
            }
            0 => format!("{file} matches no machine: it lists none"),
            listed => format!("{file} matches no machine in {sources}: it lists {}", counted(listed, "other")),
        });
    }
    sentences.into_iter().map(Text::from).collect()
}

/// A sentence for each policy rule that covers no machine of these whole estates: a slip, or a rollout yet to come.
pub fn idle_rules<'a>(imports: &[Arc<Import>], claims: impl Iterator<Item = &'a Claims> + Clone) -> Vec<Text> {
    let governed = claims.flat_map(Claims::governed).filter(|(_, ids)| !ids.is_empty());
    let rules = imports.iter().flat_map(|import| {
        import.policy().into_iter().flat_map(|policy| &policy.rules).map(move |rule| (import, rule))
    });
    let idle = rules.filter(|(_, rule)| !governed.clone().any(|(used, _)| Arc::ptr_eq(used, rule)));
    idle.map(|(import, rule)| format!("{}: rule '{}' matches no machine", import.name, rule.name).into()).collect()
}
