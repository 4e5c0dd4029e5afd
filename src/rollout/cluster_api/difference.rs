//! Compares a control plane or a deployment with the machines that it has today.

use itertools::Itertools;

use super::objects::Objects;
use super::rolling_update::{Limits, Update};
use crate::estate::Text;
use crate::intent::manifest::{Object, Replicas, Spec};
use crate::intent::{ClusterMachine, Role};
use crate::rollout::error::{MAX_MACHINES, ManifestProblem};

/// No etcd cluster is nearly this large, and choosing the zones costs more for each further machine.
const MAX_CONTROL_PLANE: usize = 99;

/// The machines that the set has today, sorted into those that stay and those that are replaced.
/// The second value says that some count as replaced only because the export does not show their template.
pub fn difference<'a>(
    objects: &Objects<'a>,
    object: &Object,
    replicas: &Replicas,
    cluster: &Text,
) -> Result<(Update<'a>, bool), ManifestProblem> {
    let is_control_plane = matches!(object.spec, Spec::ControlPlane(_));
    let today = objects.today(object, Object::replicas);
    let is_member = |machine: &&ClusterMachine| match is_control_plane {
        true => machine.role == Role::ControlPlane,
        false => machine.origin.deployment.as_ref() == Some(&object.name),
    };
    let members = objects.machines(object, cluster).filter(is_member).collect_vec();
    if today.is_some_and(|today| today.running > members.len()) {
        return Err(ManifestProblem::UnlistedMachines);
    }
    let members = members.into_iter().filter(|machine| !machine.is_leaving).collect_vec();

    let wanted = match replicas.count.as_ref().or(replicas.least.as_ref().filter(|_| members.is_empty())) {
        Some(count) => count.parse().or(Err(ManifestProblem::BadNumber { field: "replicas" }))?,
        None => members.len().max(1),
    };
    let limit = if is_control_plane { MAX_CONTROL_PLANE } else { MAX_MACHINES };
    if wanted > limit {
        return Err(ManifestProblem::TooManyReplicas { limit });
    }
    let is_outdated =
        |machine| if replicas.waits_for_deletion { Some(false) } else { is_outdated(machine, replicas, today) };
    let is_in_doubt = members.iter().any(|machine| is_outdated(machine).is_none());
    let (current, outdated) = members.iter().partition(|machine| is_outdated(machine) == Some(false));
    let limits = limits(replicas, wanted, is_control_plane)?;
    Ok((Update { wanted, limits, current, outdated, zones: Vec::new() }, is_in_doubt))
}

/// A number, or a percentage of `whole`.
fn amount(value: &Text, whole: usize, round: fn(f64) -> f64, field: &'static str) -> Result<usize, ManifestProblem> {
    let parsed = match value.strip_suffix('%') {
        Some(percent) => {
            percent.parse::<u32>().map(|percent| round(f64::from(percent) * whole as f64 / 100.0) as usize)
        }
        None => value.parse::<u32>().map(|number| number as usize),
    };
    parsed.map_err(|_| ManifestProblem::BadNumber { field })
}

fn limits(replicas: &Replicas, wanted: usize, is_control_plane: bool) -> Result<Limits, ManifestProblem> {
    let surge = replicas.max_surge.as_ref().map_or(Ok(1), |it| amount(it, wanted, f64::ceil, "maxSurge"))?;
    let surge = if is_control_plane { surge.min(1) } else { surge };
    let unavailable =
        replicas.max_unavailable.as_ref().map_or(Ok(0), |it| amount(it, wanted, f64::floor, "maxUnavailable"))?;
    // With no surge, one machine has to go before a new one can come.
    Ok(Limits { surge, unavailable: if surge == 0 { unavailable.max(1) } else { unavailable } })
}

/// `None` if the export does not show the machine's template.
fn is_outdated(machine: &ClusterMachine, wanted: &Replicas, today: Option<&Replicas>) -> Option<bool> {
    let differs =
        |now: Option<&Text>, then: &Option<Text>| now.zip(then.as_ref()).is_some_and(|(now, then)| now != then);
    let version = machine.origin.version.as_ref().or(today.and_then(|today| today.version.as_ref()));
    let template = machine.origin.template.as_ref().or(today.and_then(|today| today.template.as_ref()));
    // The MAAS provider overwrites a machine's zone, so the machine's own counts only without today's deployment.
    let has_moved =
        today.map_or(differs(machine.origin.zone.as_ref(), &wanted.zone), |today| today.zone != wanted.zone);
    let has_new_bootstrap = today.is_some_and(|today| differs(today.bootstrap.as_ref(), &wanted.bootstrap));
    let is_outdated =
        differs(version, &wanted.version) || differs(template, &wanted.template) || has_moved || has_new_bootstrap;
    (is_outdated || template.is_some()).then_some(is_outdated)
}
