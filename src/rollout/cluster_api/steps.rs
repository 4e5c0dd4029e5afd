//! Turns manifests into the steps that applying them causes.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;
use serde_json::Value;
use serde_saphyr::Spanned;

use super::difference::difference;
use super::objects::Objects;
use super::rolling_update::Move;
use crate::estate::{CloudKind, Text};
use crate::intent::manifest::{Domains, Infrastructure, MachineTemplate, Object, Replicas, Spec};
use crate::intent::{Import, Role};
use crate::request::{Directive, Request, RequestKind, Requirements, Spread, Unmodelled};
use crate::rollout::error::{Cause, Error, MAX_MACHINES, ManifestProblem, OtherFile, Position};
use crate::rollout::file::{PlanFile, position};
use crate::rollout::steps::{Action, Create, Format, Note, Rollout, Step, Target, Unknown};

struct Reader<'a> {
    objects: Objects<'a>,
    rollout: Rollout,
    /// For each new cluster, the step of its first control plane machine.
    first_machines: HashMap<(&'a Option<Text>, &'a Text), usize>,
}

pub fn parse(files: &[PlanFile], imports: &[Arc<Import>]) -> Result<Rollout, Error> {
    let mut manifests: Vec<(Object, &str, Option<Position>)> = Vec::new();
    for file in files {
        for document in file.documents::<Spanned<Value>>()? {
            let items = document.value["items"].as_array().map_or(std::slice::from_ref(&document.value), Vec::as_slice);
            manifests
                .extend(items.iter().filter_map(Object::of).map(|object| (object, file.name, position(&document))));
        }
    }
    if manifests.is_empty() {
        return Err(files[0].error(Cause::NotAPlan(OtherFile::Unknown)));
    }
    // As with `kubectl apply`, the last version of an object counts.
    manifests.reverse();
    let identity = |it: &Object| (it.namespace.clone(), it.name.clone(), std::mem::discriminant(&it.spec));
    let mut manifests = manifests.into_iter().unique_by(|(object, ..)| identity(object)).collect_vec();
    manifests.reverse();
    manifests.sort_by_key(|(object, ..)| matches!(object.spec, Spec::Deployment(_)));

    let machines = imports.iter().flat_map(|import| import.cluster_machines()).sorted_by_key(|it| it.created);
    let machines = machines.unique_by(|machine| machine.key.clone()).collect_vec();
    let today = imports.iter().flat_map(|import| import.cluster_objects()).collect_vec();
    let objects = Objects::new(manifests.iter().map(|(object, ..)| object).collect(), today, &machines);
    let mut reader =
        Reader { objects, rollout: Rollout::new(Format::ClusterApi, Vec::new()), first_machines: HashMap::new() };
    for (object, file, position) in &manifests {
        reader.add(object).map_err(|cause| cause.at(file, *position))?;
    }
    Ok(reader.rollout)
}

impl<'a> Reader<'a> {
    fn add(&mut self, object: &'a Object) -> Result<(), Cause> {
        let added = match &object.spec {
            Spec::Cluster { has_topology: true, .. } => Err(ManifestProblem::Topology),
            Spec::Other { kind } => Err(ManifestProblem::NotCounted { kind: kind.clone() }),
            Spec::ControlPlane(replicas) | Spec::Deployment(replicas) => self.add_set(object, replicas),
            Spec::Infrastructure(infrastructure) => self.add_bastion(object, infrastructure),
            Spec::Cluster { .. } | Spec::Template(_) => Ok(()),
        };
        added.map_err(|problem| Cause::Manifest { object: object.name.clone(), problem })?;
        if self.rollout.steps.len() > 2 * MAX_MACHINES { Err(Cause::TooManyMachines) } else { Ok(()) }
    }

    fn add_bastion(&mut self, object: &Object, infrastructure: &Infrastructure) -> Result<(), ManifestProblem> {
        let cluster = self.objects.cluster_of(object).unwrap_or(&object.name);
        let today = self.objects.today(object, Object::infrastructure);
        let exists = today.is_some_and(|today| today.bastion.is_some())
            || self.objects.machines(object, cluster).any(|machine| machine.role == Role::Bastion);
        if let Some(template) = infrastructure.bastion.as_ref().filter(|_| !exists) {
            let create = Create::from(request(template, None)?);
            self.rollout.steps.push(step(format!("{cluster}-bastion"), create.into(), template.cloud));
        }
        Ok(())
    }

    fn template(&self, object: &Object, replicas: &Replicas) -> Result<&'a MachineTemplate, ManifestProblem> {
        let is_known = |kind: &&Text| matches!(kind.as_str(), "MaasMachineTemplate" | "OpenStackMachineTemplate");
        if let Some(kind) = replicas.template_kind.as_ref().filter(|kind| !is_known(kind)) {
            return Err(ManifestProblem::OtherProvider { kind: kind.clone() });
        }
        let name = replicas.template.clone().unwrap_or_default();
        self.objects.wanted(object, &name, Object::template).ok_or(ManifestProblem::MissingTemplate { name })
    }

    fn add_set(&mut self, object: &'a Object, replicas: &'a Replicas) -> Result<(), ManifestProblem> {
        let is_control_plane = matches!(object.spec, Spec::ControlPlane(_));
        let cluster =
            replicas.cluster.as_ref().or(self.objects.cluster_of(object)).ok_or(ManifestProblem::MissingCluster)?;
        let template = self.template(object, replicas)?;
        let (mut update, is_in_doubt) = difference(&self.objects, object, replicas, cluster)?;
        let is_new_cluster = self.objects.machines(object, cluster).next().is_none();
        if is_new_cluster {
            self.rollout.note(Note::NewCluster { cluster: cluster.clone() });
        }

        let mut unknowns = Vec::from_iter(is_in_doubt.then(|| Unknown::CurrentTemplate { set: object.name.clone() }));
        // The zones to spread over, where the planner chooses among them. Empty for all of the cloud's.
        let mut spread_over = None;
        if is_control_plane && template.requirements.zones.is_empty() {
            let only_adds = update.outdated.is_empty() && update.current.len() <= update.wanted;
            match self.objects.domains(object, cluster) {
                Some(Domains::None) => {}
                Some(Domains::Listed(zones) | Domains::All(zones)) if only_adds => spread_over = Some(zones),
                Some(Domains::Listed(zones) | Domains::All(zones)) if !zones.is_empty() => update.zones = zones.clone(),
                _ => unknowns.push(Unknown::FailureDomains { cluster: cluster.clone() }),
            }
        }

        let peers =
            update.current.iter().filter(|_| spread_over.is_some()).map(|it| it.key.clone().into()).collect_vec();
        let (start, mut added) = (self.rollout.steps.len(), 0);
        for (next, after) in update.moves() {
            let mut step = match next {
                Move::Remove(machine) => {
                    step(machine.name.clone(), Action::Remove(machine.key.clone().into()), template.cloud)
                }
                Move::Add { zone } => {
                    let mut request = request(template, zone.or(replicas.zone.clone()))?;
                    if let (Some(zones), RequestKind::Line(asked)) = (spread_over, &mut request.kind) {
                        (asked.zones, asked.spread) = (zones.clone(), Some(Spread::ClusterApi));
                    }
                    let create = Create { set: Some(object.name.clone()), peers: peers.clone(), ..request.into() };
                    added += 1;
                    Step {
                        unknowns: unknowns.clone(),
                        ..step(format!("{}[{}]", object.name, added - 1), create.into(), template.cloud)
                    }
                }
            };
            step.after = after.into_iter().map(|earlier| start + earlier).collect();
            // The workers of a new cluster cannot start before it has a control plane.
            let key = (&object.namespace, cluster);
            match self.first_machines.get(&key) {
                Some(&first) if step.after.is_empty() => step.after.push(first),
                None if is_new_cluster && is_control_plane => drop(self.first_machines.insert(key, start)),
                _ => {}
            }
            self.rollout.steps.push(step);
        }
        Ok(())
    }
}

fn step(name: impl Into<Text>, action: Action, cloud: CloudKind) -> Step {
    Step { target: Target { kind: Some(cloud), ..Target::default() }, ..Step::new(name, action) }
}

/// A zone in the template comes before the one that Cluster API gives.
fn request(template: &MachineTemplate, zone: Option<Text>) -> Result<Request, ManifestProblem> {
    let mut asked = Requirements { spread: Some(Spread::None), ..template.requirements.clone() };
    if template.cloud == CloudKind::OpenStack && asked.flavor.is_none() {
        return Err(ManifestProblem::MissingFlavor);
    }
    asked.directives.extend(asked.zones.pop().or(zone).map(Directive::Zone));
    let option = |(name, value): &(Text, Text)| Unmodelled::Option { name: name.clone(), value: value.clone() };
    Ok(Request { unmodelled: template.unmodelled.iter().map(option).collect(), ..asked.into() })
}
