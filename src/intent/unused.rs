//! Exports and policy rules that match no machine. That is often a mistake, and would otherwise look like no findings.

use std::collections::HashSet;
use std::sync::Arc;

use itertools::Itertools;

use super::claims::Claims;
use super::export::{Export, Scope};
use super::import::Import;
use crate::estate::{Estate, Extent, Text};

#[derive(Clone, Debug, PartialEq)]
pub enum Unused {
    /// Cluster API objects, none of them a Machine.
    OnlyManifests {
        file: Text,
    },
    /// A Terraform plan whose machines do not exist yet.
    OnlyCreates {
        file: Text,
    },
    EmptyExport {
        file: Text,
    },
    OtherMachines {
        file: Text,
        listed: usize,
        sources: Vec<Text>,
    },
    Rule {
        file: Text,
        name: Text,
    },
}

/// Empty until every estate is whole. Each estate comes with the claims that these same imports made on it.
pub fn unused_exports(imports: &[Arc<Import>], estates: &[(&Estate, &Claims)]) -> Vec<Unused> {
    if estates.is_empty() || estates.iter().any(|(estate, _)| estate.extent != Extent::Whole) {
        return Vec::new();
    }
    let exports = imports.iter().flat_map(|import| import.exports()).collect_vec();
    let is_cluster = |export: &Export| matches!(export.scope, Scope::Clusters(_));
    let has_machines = exports.iter().any(|export| is_cluster(export) && !export.entries.is_empty());
    let unused = |(position, export): (usize, &&Export)| {
        let file = export.file.clone();
        let sources = estates.iter().map(|(estate, _)| estate.source.clone()).collect();
        match export.entries.len() {
            _ if estates.iter().any(|(_, claims)| claims.matched.get(position) == Some(&true)) => None,
            // Manifests give the requests of the Machines in another export.
            0 if is_cluster(export) => (!has_machines).then_some(Unused::OnlyManifests { file }),
            0 if export.creates_machines => Some(Unused::OnlyCreates { file }),
            0 => Some(Unused::EmptyExport { file }),
            listed => Some(Unused::OtherMachines { file, listed, sources }),
        }
    };
    exports.iter().enumerate().filter_map(unused).collect()
}

/// `claims` are those on every source, each read in full.
pub fn unused_rules<'a>(imports: &[Arc<Import>], claims: impl Iterator<Item = &'a Claims>) -> Vec<Unused> {
    let governed = claims.flat_map(Claims::governed).filter(|(_, ids)| !ids.is_empty());
    let used: HashSet<_> = governed.map(|(rule, _)| Arc::as_ptr(rule)).collect();
    let rules = imports.iter().flat_map(|import| {
        import.policy().into_iter().flat_map(|policy| &policy.rules).map(move |rule| (import, rule))
    });
    let unused = rules.filter(|(_, rule)| !used.contains(&Arc::as_ptr(rule)));
    unused.map(|(import, rule)| Unused::Rule { file: import.name.clone(), name: rule.name.clone() }).collect()
}
