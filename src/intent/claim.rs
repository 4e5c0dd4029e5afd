//! Who tracks one machine, and how sure that is.

use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;
use serde::Serialize;

use super::export::{Entry, Resource, Role, Tracker};
use super::removal::Removal;
use crate::estate::{CloudKind, Text};
use crate::request::Requirements;

#[derive(Clone, Debug)]
pub struct Claim {
    /// The entry of the orchestrator that a user should go through.
    pub(super) entry: Arc<Entry>,
    /// Others that track it too, as Juju does under Terraform.
    pub(super) others: Vec<Arc<Entry>>,
    /// Entries that have its id but are about an earlier use of it.
    pub(super) outdated: Vec<Outdated>,
    pub(super) tracking: Tracking,
    pub(super) requirements: Option<Arc<Requirements>>,
    pub(super) zone_in_doubt: bool,
    /// The Juju model's UUID, since model names repeat across controllers.
    pub(super) model_uuid: Option<Text>,
    pub(super) is_only_control_plane: bool,
    pub(super) may_be_reused: bool,
}

#[derive(Clone, Debug)]
pub struct Outdated {
    pub file: Text,
    pub(super) entry: Arc<Entry>,
    pub(super) model_uuid: Option<Text>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Tracking {
    /// An export lists it.
    Listed,
    /// An export lists a machine with its name or address, and no id.
    Named,
    /// It has marks, and no export of their model or cluster was given.
    Marked,
    /// An export of its model or cluster lacks it, but that proves nothing.
    Unlisted { file: Text, doubt: Doubt },
    /// An export proves that its orchestrator has forgotten it. `made` is by the cloud's clock.
    Stray { file: Text, made: Timestamp },
}

/// Why an export that lacks a machine does not prove it a stray.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Doubt {
    /// It is in the cluster's security group, but the cluster's machines have other names.
    NotNamedLikeCluster,
    MaybeAnotherModel,
    NotDeclaredComplete,
    CutShort,
    Paused,
    /// The export has no time in it.
    Undated,
    /// The export's times are far in the future.
    ClockAhead,
    AgeUnknown,
    /// `made` is the time that the export can prove, by the cloud's clock.
    MaybeNewerThanExport {
        held_since: Timestamp,
        made: Timestamp,
    },
    CloudPartlyRead,
    /// The export lists this machine, which the cloud lacks or has given to someone else.
    Contradicted {
        machine: Text,
    },
    UnknownApplication {
        application: Text,
    },
    LacksMany {
        lacking: usize,
        total: usize,
    },
}

/// What an orchestrator does when its machine is released without it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reaction {
    JujuKeepsItDown,
    ClusterApiDeploysAgain,
    ClusterApiDoesNotRebuild,
    TerraformDoesNotNotice,
    TerraformCreatesAgain,
}

impl Claim {
    pub(super) fn new(entry: Arc<Entry>, tracking: Tracking) -> Claim {
        Claim {
            requirements: entry.requirements.clone(),
            entry,
            others: Vec::new(),
            outdated: Vec::new(),
            tracking,
            zone_in_doubt: false,
            model_uuid: None,
            is_only_control_plane: false,
            may_be_reused: false,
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

    /// The name and the UUID of its Juju model.
    pub(super) fn juju_model_names(&self) -> impl Iterator<Item = Text> {
        let names = self.entries().filter_map(|entry| match &entry.tracker {
            Tracker::Juju { model, .. } => Some(model),
            _ => None,
        });
        names.chain(&self.model_uuid).unique().cloned()
    }

    pub fn tracking(&self) -> &Tracking {
        &self.tracking
    }

    pub fn tracker(&self) -> &Tracker {
        &self.entry.tracker
    }

    pub fn orchestrator(&self) -> &'static str {
        self.tracker().orchestrator().into()
    }

    /// Short, and the same for every machine of a model or cluster.
    pub fn label(&self) -> &Text {
        &self.entry.label
    }

    /// What the orchestrator asked the cloud for. Only an export says that.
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

    pub fn outdated(&self) -> &[Outdated] {
        &self.outdated
    }

    /// The orchestrator's own way to remove or replace it, where that is safe and names it beyond doubt.
    pub fn removal(&self) -> Option<Removal> {
        let is_known = match self.tracking {
            // Terraform destroys by id, so either of two resources with one id would take the machine.
            Tracking::Listed => {
                !self.may_be_reused && self.outdated.iter().all(|it| !is_same_resource_kind(&it.entry, &self.entry))
            }
            Tracking::Marked => true,
            // A name is Cluster API's own key for a machine. An address may be another machine's too.
            Tracking::Named => self.entry.manual_hosts.is_empty(),
            // The orchestrator's own export lacks it, so the command would probably find nothing.
            Tracking::Unlisted { .. } | Tracking::Stray { .. } => false,
        };
        // Marks name only the units that the machine was made for, which may have changed since.
        let workloads = if self.tracking == Tracking::Listed { self.workloads() } else { &[] };
        (is_known && !self.is_only_control_plane && !self.is_controller())
            .then(|| Removal::of(&self.entry, self.model_uuid.as_ref(), workloads))?
    }

    /// For a machine that the orchestrator still lists, though nobody holds it.
    pub fn removal_of_record(&self) -> Option<Removal> {
        match self.tracker() {
            // Juju would release the id, whoever has taken it by then.
            Tracker::Juju { .. } => Removal::of_record(&self.entry, self.model_uuid.as_ref()),
            Tracker::ClusterApi { .. } | Tracker::Terraform { .. } => self.removal(),
        }
    }

    pub fn command(&self) -> Option<String> {
        self.removal().map(|removal| removal.command())
    }

    pub fn reaction_to_release(&self) -> Reaction {
        match (self.tracker(), self.entry.cloud) {
            (Tracker::Juju { .. }, _) => Reaction::JujuKeepsItDown,
            (Tracker::ClusterApi { .. }, Some(CloudKind::Maas)) => Reaction::ClusterApiDeploysAgain,
            (Tracker::ClusterApi { .. }, Some(CloudKind::OpenStack) | None) => Reaction::ClusterApiDoesNotRebuild,
            (Tracker::Terraform { resource, .. }, _) => match resource {
                Resource::JujuMachine => Reaction::JujuKeepsItDown,
                Resource::MaasInstance => Reaction::TerraformDoesNotNotice,
                Resource::MaasVm | Resource::Server => Reaction::TerraformCreatesAgain,
            },
        }
    }

    pub fn is_controller(&self) -> bool {
        self.entries().any(|entry| entry.is_controller)
    }

    /// Whether its cluster has no other control-plane machine, so that deleting it would end the cluster.
    pub fn is_only_control_plane(&self) -> bool {
        self.is_only_control_plane
    }

    /// Whether there are signs that the machine has been released and taken by someone else since Juju listed it.
    pub fn may_be_reused(&self) -> bool {
        self.may_be_reused
    }

    pub fn is_deposed(&self) -> bool {
        self.entry.is_deposed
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
        self.tracker().role() == Some(Role::Worker)
    }

    /// Its Juju units and containers.
    pub fn workloads(&self) -> &[Text] {
        self.entries().map(|entry| entry.workloads.as_slice()).find(|all| !all.is_empty()).unwrap_or_default()
    }

    /// The name of an application, control plane or deployment that it is in.
    pub fn group(&self) -> Option<&Text> {
        self.entries().find_map(|entry| entry.groups.first()).map(|group| &group.name)
    }
}

impl Outdated {
    pub fn tracker(&self) -> &Tracker {
        &self.entry.tracker
    }

    /// The way to make the orchestrator forget the entry and leave the machine alone.
    pub fn removal(&self) -> Option<Removal> {
        Removal::of_record(&self.entry, self.model_uuid.as_ref())
    }
}

pub(super) fn is_same_resource_kind(one: &Entry, other: &Entry) -> bool {
    matches!(one.tracker, Tracker::Terraform { resource, .. } if other.is(resource))
}
