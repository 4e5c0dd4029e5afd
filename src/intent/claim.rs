//! Who tracks one machine, and how sure that is.

use std::fmt;
use std::sync::Arc;

use jiff::Timestamp;

use super::export::{Entry, Resource, Role, Tracker};
use crate::estate::{CloudKind, Text};
use crate::request::Requirements;

#[derive(Clone, Debug)]
pub struct Claim {
    /// The orchestrator to go through.
    pub(super) entry: Arc<Entry>,
    /// Others that track it too, as Juju does under Terraform.
    pub(super) others: Vec<Arc<Entry>>,
    pub(super) tracking: Tracking,
    pub(super) requirements: Option<Arc<Requirements>>,
    pub(super) zone_in_doubt: bool,
    /// The Juju model's UUID: names repeat across controllers.
    pub(super) model_uuid: Option<Text>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Tracking {
    /// An export lists it.
    Listed,
    /// An export lists a machine of its name, with no id yet.
    Named,
    /// It has marks, and no export covers their model or cluster.
    Marked,
    /// An export lists it as `was`, but its marks show that it has changed hands since.
    Reused { file: Text, was: Text },
    /// It has the marks of an export that lacks it, and `doubt` keeps it from being a stray.
    Unlisted { file: Text, doubt: Doubt },
    /// A complete export of its own model or cluster, newer than the machine, lacks it.
    Stray { file: Text, taken: Timestamp },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Doubt {
    /// Only the model's name matches.
    MaybeAnotherModel,
    NotDeclaredComplete,
    CutShort,
    AgeUnknown,
    NewerThanExport,
}

impl Claim {
    pub(super) fn new(entry: Arc<Entry>, tracking: Tracking) -> Claim {
        Claim {
            requirements: entry.requirements.clone(),
            entry,
            others: Vec::new(),
            tracking,
            zone_in_doubt: false,
            model_uuid: None,
        }
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = &Entry> {
        std::iter::once(&self.entry).chain(&self.others).map(Arc::as_ref)
    }

    /// Its number, if it is in the Juju model with this name or UUID.
    pub(super) fn juju_number(&self, wanted: Option<&str>) -> Option<&Text> {
        let is_wanted = |name: &Text| {
            wanted.is_none_or(|wanted| name == wanted || self.model_uuid.as_ref().is_some_and(|uuid| uuid == wanted))
        };
        self.entries().find_map(|entry| match &entry.tracker {
            Tracker::Juju { model, number, .. } if is_wanted(model) => number.as_ref(),
            _ => None,
        })
    }

    pub fn tracking(&self) -> &Tracking {
        &self.tracking
    }

    pub fn orchestrator(&self) -> &'static str {
        match self.entry.tracker {
            Tracker::Juju { .. } => "Juju",
            Tracker::ClusterApi { .. } => "Cluster API",
            Tracker::Terraform { .. } => "Terraform",
        }
    }

    /// Short, and the same for every machine of a model or cluster.
    pub fn label(&self) -> &Text {
        &self.entry.label
    }

    /// What it asked the cloud for. Marks never say.
    pub fn requirements(&self) -> Option<&Requirements> {
        self.requirements.as_deref()
    }

    /// Whether the zone in the requirements may have been set after the machine was made.
    pub fn zone_in_doubt(&self) -> bool {
        self.zone_in_doubt
    }

    /// The zone that Juju saw when it took the machine.
    pub fn first_zone(&self) -> Option<&Text> {
        self.entries().find_map(|entry| entry.first_zone.as_ref())
    }

    /// The orchestrator's own way to remove or replace it. A stray has none: its number may be another machine's now.
    pub fn command(&self) -> Option<String> {
        self.entry.tracker.command().filter(|_| self.is_tracked())
    }

    /// What the orchestrator does when the machine is released behind its back.
    pub fn after_release(&self) -> &'static str {
        match (&self.entry.tracker, self.entry.cloud) {
            _ if !self.is_tracked() => "its orchestrator no longer tracks it, and will not notice",
            (Tracker::Juju { .. } | Tracker::Terraform { resource: Resource::JujuMachine, .. }, _) => {
                "Juju will not replace it: it stays in the model, down, with its units lost"
            }
            (Tracker::ClusterApi { .. }, Some(CloudKind::Maas)) => {
                "Cluster API will deploy it again or take another, which may land wrongly too"
            }
            (Tracker::ClusterApi { .. }, _) => "Cluster API will not rebuild it, though a health check may replace it",
            (Tracker::Terraform { resource: Resource::MaasInstance, .. }, _) => {
                "Terraform may not notice, and a later destroy releases it whoever holds it"
            }
            (Tracker::Terraform { .. }, _) => "Terraform will make it again on the next apply, if it is gone",
        }
    }

    pub fn is_controller(&self) -> bool {
        self.entries().any(|entry| entry.is_controller)
    }

    /// Only proof that it is a stray makes a machine untracked.
    pub fn is_tracked(&self) -> bool {
        !matches!(self.tracking, Tracking::Stray { .. })
    }

    /// Whether an export expects to find it deployed.
    pub fn is_expected(&self) -> bool {
        self.tracking == Tracking::Listed && self.entry.expects_deployment() && !self.entry.is_leaving
    }

    /// Cluster API keeps a deployment's workers in one zone by design.
    pub fn is_worker(&self) -> bool {
        matches!(self.entry.tracker, Tracker::ClusterApi { role: Role::Worker, .. })
    }

    /// Its Juju units and containers.
    pub fn workloads(&self) -> &[Text] {
        self.entries().map(|entry| entry.workloads.as_slice()).find(|all| !all.is_empty()).unwrap_or_default()
    }

    /// The name of an application, control plane or deployment that it is in.
    pub fn family(&self) -> Option<&Text> {
        self.entries().find_map(|entry| entry.groups.first()).map(|group| &group.name)
    }
}

impl fmt::Display for Claim {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.entry.tracker.fmt(f)
    }
}
