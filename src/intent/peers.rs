//! The other machines that a machine's claim and its groups depend on. With them, the rest need not be read.

use std::sync::Arc;

use itertools::Itertools;

use super::claim::{Claim, Tracking};
use super::export::{Entry, Key};
use super::import::Import;
use super::juju;
use super::marks::JujuMark;
use crate::estate::{Machine, Text};

#[derive(Debug, Default, PartialEq)]
pub struct Peers {
    pub ids: Vec<Text>,
    /// Those that an export knows only by name.
    pub names: Vec<Text>,
    pub model: Option<JujuModel>,
}

/// Every machine of this model is a peer, except `others`.
#[derive(Debug, PartialEq)]
pub struct JujuModel {
    pub uuid: Text,
    /// The ids of the listed machines that run other applications. One matters only if it is no longer in the model,
    /// which casts doubt on the export.
    pub others: Vec<Text>,
}

impl Peers {
    /// `None` when only the whole estate will do.
    pub fn of(machine: &Machine, claim: Option<&Claim>, imports: &[Arc<Import>]) -> Option<Peers> {
        // A policy can spread any set of machines.
        let mut rules = imports.iter().filter_map(|import| import.policy()).flat_map(|policy| &policy.rules);
        if rules.any(|rule| rule.spread.is_some()) {
            return None;
        }
        let Some(claim) = claim else { return Some(Peers::default()) };
        let exports = imports.iter().flat_map(|import| import.exports()).collect_vec();
        let uuid = JujuMark::on(machine).and_then(|mark| mark.uuid);
        let is_certain = match claim.tracking() {
            Tracking::Listed => claim.outdated().is_empty(),
            // With an export that lacks it, it may be a stray. Only the whole estate can prove that.
            Tracking::Marked => exports.is_empty() && uuid.is_some(),
            Tracking::Named | Tracking::Unlisted { .. } | Tracking::Stray { .. } => false,
        };
        if !is_certain {
            return None;
        }
        let (mut peers, mut others) = (Peers::default(), Vec::new());
        // A machine without an application is spread among all the machines of its model.
        let needs_whole_model = uuid.is_none() || claim.requirements().is_none_or(|asked| asked.app.is_none());
        for entry in exports.iter().flat_map(|export| &export.entries) {
            let is_close = claim.entries().any(|own| shares_a_group(own, entry));
            if !is_close && !claim.entries().any(|own| shares_a_model(own, entry)) {
                continue;
            }
            match &entry.key {
                Key::Id(id) if is_close || needs_whole_model => peers.ids.push(id.clone()),
                Key::Id(id) => others.push(id.clone()),
                Key::Name(name) => peers.names.push(name.clone()),
                // It is found by its annotations, among the machines of the model.
                Key::Number { .. } if uuid.is_some() && entry.manual_hosts.is_empty() => {}
                Key::Number { .. } => return None,
            }
        }
        others.retain(|id| *id != machine.id);
        Some(Peers { model: uuid.map(|uuid| JujuModel { uuid: uuid.clone(), others }), ..peers })
    }
}

fn shares_a_group(one: &Entry, other: &Entry) -> bool {
    let runs = |app| other.workloads.iter().any(|unit| juju::application(unit) == app);
    one.groups.iter().any(|group| other.groups.contains(group))
        || shares_a_model(one, other) && one.workloads.iter().any(|unit| runs(juju::application(unit)))
}

fn shares_a_model(one: &Entry, other: &Entry) -> bool {
    one.tracker.model_or_cluster().is_some_and(|name| Some(name) == other.tracker.model_or_cluster())
}
