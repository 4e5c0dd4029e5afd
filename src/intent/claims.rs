//! Everything that the imports and the marks say about one estate.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use itertools::{Either, Itertools};

use super::absent::Absent;
use super::claim::{Claim, Tracking};
use super::export::{Coverage, Membership, Scope};
use super::import::Import;
use super::policy::{Policy, PolicyRule};
use super::{juju, matching};
use crate::estate::{Estate, Text};

#[derive(Clone, Debug, Default)]
pub struct Claims {
    by_id: HashMap<Text, Claim>,
    /// By the name and by the UUID of each Juju model, the ids of its machines. Made on first use.
    by_model: OnceLock<HashMap<Text, Vec<Text>>>,
    groups: Vec<Group>,
    absent: Vec<Absent>,
    policies: Vec<Arc<Policy>>,
    governed: Vec<(Arc<PolicyRule>, Vec<Text>)>,
    /// For each export, whether it lists any machine here.
    pub(super) matched: Vec<bool>,
    has_complete_export: bool,
}

/// An application, a control plane or a deployment.
#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    pub name: Text,
    /// Machine ids.
    pub members: Vec<Text>,
    pub control_plane: bool,
}

impl Claims {
    pub fn of(imports: &[Arc<Import>], estate: &Estate) -> Claims {
        // A machine whose annotations have not been read would look as if no orchestrator had marked it.
        let estate = &*estate.without_summaries();
        let exports = imports.iter().flat_map(|import| import.exports()).collect_vec();
        let matches = matching::match_all(&exports, estate);
        let mut ours = exports.iter().zip(&matches.matched).filter(|(_, matched)| **matched);
        let policies = imports.iter().filter_map(|import| import.policy()).cloned().collect_vec();
        let govern = |rule: &Arc<PolicyRule>| {
            let covered = estate.machines.iter().filter(|machine| rule.covers(estate, machine));
            (Arc::clone(rule), covered.map(|machine| machine.id.clone()).collect())
        };
        Claims {
            groups: groups(&matches.claims, estate),
            governed: policies.iter().flat_map(|policy| &policy.rules).map(govern).collect(),
            has_complete_export: ours
                .any(|(export, _)| export.coverage == Coverage::Complete && !matches!(export.scope, Scope::Resources)),
            by_id: matches.claims,
            by_model: OnceLock::new(),
            absent: matches.absent.into_iter().sorted_by_key(|absent| absent.id.clone()).collect(),
            matched: matches.matched,
            policies,
        }
    }

    pub fn get(&self, id: &str) -> Option<&Claim> {
        self.by_id.get(id)
    }

    /// The ids of the machines with this Juju number: several when the model is ambiguous.
    pub fn juju_machine(&self, model: Option<&str>, number: &str) -> Vec<&Text> {
        self.in_model(model, |_, own| own == juju::host_number(number)).into_iter().sorted().collect()
    }

    /// The ids of the machines that hold a unit of the application, directly or in a container. They are in no order.
    pub fn units_of(&self, model: Option<&str>, app: &str) -> Vec<&Text> {
        self.in_model(model, |claim, _| claim.workloads().iter().any(|unit| juju::application(unit) == app))
    }

    /// If no model is named, the models that have an export come before those known only from marks.
    fn in_model(&self, model: Option<&str>, wanted: impl Fn(&Claim, &Text) -> bool) -> Vec<&Text> {
        let model = model.map(juju::plain_model);
        let is_wanted = |claim: &Claim| claim.juju_number(model).is_some_and(|number| wanted(claim, number));
        let claims = match model {
            Some(model) => Either::Left(self.ids_in(model).iter().filter_map(|id| self.by_id.get_key_value(id))),
            None => Either::Right(self.by_id.iter()),
        };
        let mut found = claims.filter(|(_, claim)| claim.is_tracked() && is_wanted(claim)).collect_vec();
        if found.iter().any(|(_, claim)| claim.tracking == Tracking::Listed) {
            found.retain(|(_, claim)| claim.tracking != Tracking::Marked);
        }
        found.into_iter().map(|(id, _)| id).collect()
    }

    fn ids_in(&self, model: &str) -> &[Text] {
        let by_model = self.by_model.get_or_init(|| {
            let pairs =
                self.by_id.iter().flat_map(|(id, claim)| claim.juju_model_names().map(|name| (name, id.clone())));
            pairs.into_group_map()
        });
        by_model.get(model).map_or(&[], Vec::as_slice)
    }

    /// Sorted by name.
    pub fn groups(&self) -> &[Group] {
        &self.groups
    }

    /// Sorted by id. Empty unless the estate is complete.
    pub fn absent(&self) -> &[Absent] {
        &self.absent
    }

    pub fn absent_machine(&self, id: &Text) -> Option<&Absent> {
        self.absent.binary_search_by_key(&id, |absent| &absent.id).ok().map(|position| &self.absent[position])
    }

    /// Drops the absent machines that may be in another cloud.
    pub fn retain_absent(&mut self, is_gone: impl Fn(&Absent) -> bool) {
        self.absent.retain(is_gone);
    }

    /// Each policy rule, with the ids of the machines that it covers.
    pub fn governed(&self) -> &[(Arc<PolicyRule>, Vec<Text>)] {
        &self.governed
    }

    /// Whether an export lists any machine of this cloud.
    pub fn has_export(&self) -> bool {
        self.matched.contains(&true)
    }

    /// Whether one of the exports that list a machine here could prove a stray.
    pub fn has_complete_export(&self) -> bool {
        self.has_complete_export
    }

    /// The reason that an `[[ignore]]` gives for hiding the findings on this machine.
    pub fn reason_to_ignore(&self, estate: &Estate, id: &str, name: &str) -> Option<&Text> {
        let machine = || estate.machine(id).map(Arc::as_ref);
        self.policies.iter().find_map(|policy| policy.reason_to_ignore(estate, name, machine()))
    }
}

fn groups(claims: &HashMap<Text, Claim>, estate: &Estate) -> Vec<Group> {
    let mut members: HashMap<_, Vec<Text>> = HashMap::new();
    for machine in estate.machines.iter().filter(|machine| machine.owner.is_some()) {
        let Some(claim) = claims.get(&machine.id).filter(|claim| claim.is_tracked()) else { continue };
        let project = machine.server().and(machine.owner.as_ref());
        for group in claim.entries().flat_map(|entry| &entry.groups) {
            let members = members.entry((group, claim.model_uuid.as_ref(), project)).or_default();
            if members.last() != Some(&machine.id) {
                members.push(machine.id.clone());
            }
        }
    }
    let group = |((group, ..), members): ((&Membership, _, _), _)| Group {
        name: group.name.clone(),
        members,
        control_plane: group.control_plane,
    };
    members.into_iter().map(group).sorted_by(|a, b| (&a.name, &a.members).cmp(&(&b.name, &b.members))).collect()
}
