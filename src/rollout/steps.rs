//! The steps of a rollout, in terms common to every kind of plan file.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::estate::{CloudKind, Policy, Text};
use crate::intent::Key;
use crate::request::{Request, RequestKind, Requirements};

/// The set of the machines in a bundle's `machines` section. Juju starts them before they have units, and spreads them as one.
pub const LISTED_MACHINES: &str = "machines";

#[derive(Clone, Debug, PartialEq)]
pub struct Rollout {
    pub format: Format,
    /// In an order that respects every step's `after`.
    pub steps: Vec<Step>,
    /// They exist, with no members, before the first step that names them.
    pub groups: Vec<NewGroup>,
    pub notes: Vec<Note>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    Terraform,
    JujuBundle,
    ClusterApi,
    Lines,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    /// A resource address, a unit, a machine or a line. Both halves of a replacement have the same name.
    pub name: Text,
    pub action: Action,
    /// The positions of the earlier steps that must end first. Steps with no such path between them run in any order.
    pub after: Vec<usize>,
    pub target: Target,
    /// If there is any, the step's outcome cannot be predicted. Its request holds the values that are known.
    pub unknowns: Vec<Unknown>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Create(Box<Create>),
    /// A Juju container on the machine that the step at `host` creates. It takes no machine from the cloud.
    AddContainer {
        host: usize,
        requirements: Box<Requirements>,
    },
    Remove(MachineRef),
    /// A Nova resize. `flavor` is a name or an id, and is missing if it is unknown until apply.
    Resize {
        machine: MachineRef,
        flavor: Option<Text>,
    },
    /// Does nothing. It lets many steps wait for many others without an entry for each pair.
    Wait,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Create {
    /// Only a query or a command asks for more than one machine.
    pub request: Request,
    /// The resource, application, control plane or deployment that it is a replica of.
    /// Juju and Cluster API spread the machines of one set over the zones.
    pub set: Option<Text>,
    /// The machines of that set that exist already and count in the spread.
    pub peers: Vec<MachineRef>,
    /// For `maas_vm_host_machine`: the name or id of the VM host that composes it. MAAS allocates nothing.
    pub vm_host: Option<Text>,
}

/// How a plan names a machine that exists.
#[derive(Clone, Debug, PartialEq)]
pub enum MachineRef {
    /// A Nova UUID or a MAAS system id.
    Id(Text),
    Name(Text),
    /// A Juju machine number, in the model with this name or UUID.
    Juju {
        model: Text,
        number: Text,
    },
}

/// What the file says about the cloud that a step is sent to. The project is in the step's request.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Target {
    pub kind: Option<CloudKind>,
    /// The name of an entry in clouds.yaml.
    pub cloud: Option<Text>,
    pub region: Option<Text>,
}

/// A server group that the plan creates. A request names it by `address`, since it has no id yet.
#[derive(Clone, Debug, PartialEq)]
pub struct NewGroup {
    pub address: Text,
    pub policy: Policy,
}

/// Something that affects a step's outcome, and that the file does not tell.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Unknown {
    /// Terraform learns this attribute's value only during the apply.
    UntilApply { attribute: Text },
    /// Terraform marks the value as sensitive, so it is not read.
    Sensitive { attribute: Text },
    /// The provider's setting is an expression whose value is not in the plan.
    ProviderSetting { setting: Text },
    /// The step depends on something that the same plan changes, such as a flavor, a quota or a VM host.
    ChangedByPlan { resource: Text },
    /// The export does not show which template the machines of this set were made from, so they count as replaced.
    CurrentTemplate { set: Text },
    /// The files do not show the zones that this cluster's control plane may use.
    FailureDomains { cluster: Text },
}

/// Something that the reader should know about the whole file. It does not change the verdict.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Note {
    /// No export of the cluster was given, so every machine of the manifests counts as new.
    NewCluster { cluster: Text },
    /// The provider's entry of clouds.yaml is not here or names no project, so the login's own project is used.
    ProjectAssumed { cloud: Text },
    /// A Juju export was given, but a bundle is always counted as for an empty model.
    EmptyModel,
    /// The plan removes units of this application, and does not say which machines that frees.
    UnitsRemoved { resource: Text },
}

impl Rollout {
    pub fn new(format: Format, steps: Vec<Step>) -> Rollout {
        Rollout { format, steps, groups: Vec::new(), notes: Vec::new() }
    }

    pub(super) fn note(&mut self, note: Note) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    /// A Terraform provider may name only an entry of clouds.yaml. This gives its servers that entry's project.
    pub fn find_projects(&mut self, project_of_cloud: impl Fn(&str) -> Option<Text>) {
        let mut projects = BTreeMap::new();
        for step in &mut self.steps {
            if let (Action::Create(create), Some(cloud)) = (&mut step.action, &step.target.cloud)
                && let RequestKind::ServerCreate(Requirements { project: project @ None, .. }) =
                    &mut create.request.kind
            {
                *project = projects.entry(cloud.clone()).or_insert_with(|| project_of_cloud(cloud)).clone();
            }
        }
        let not_found = projects.into_iter().filter(|(_, project)| project.is_none());
        self.notes.extend(not_found.map(|(cloud, _)| Note::ProjectAssumed { cloud }));
    }

    pub fn requirements(&self) -> impl Iterator<Item = &Requirements> {
        self.steps.iter().filter_map(|step| step.create()?.request.requirements())
    }

    /// How many machines the steps ask for.
    pub fn machines(&self) -> usize {
        self.steps.iter().filter_map(Step::create).map(|create| create.request.count()).sum()
    }
}

impl Step {
    pub fn new(name: impl Into<Text>, action: Action) -> Step {
        Step { name: name.into(), action, after: Vec::new(), target: Target::default(), unknowns: Vec::new() }
    }

    pub fn create(&self) -> Option<&Create> {
        match &self.action {
            Action::Create(create) => Some(create),
            Action::AddContainer { .. } | Action::Remove(_) | Action::Resize { .. } | Action::Wait => None,
        }
    }
}

impl From<Request> for Create {
    fn from(request: Request) -> Create {
        Create { request, set: None, peers: Vec::new(), vm_host: None }
    }
}

impl From<Create> for Action {
    fn from(create: Create) -> Action {
        Action::Create(Box::new(create))
    }
}

impl From<Key> for MachineRef {
    fn from(key: Key) -> MachineRef {
        match key {
            Key::Id(id) => MachineRef::Id(id),
            Key::Name(name) => MachineRef::Name(name),
            Key::Number { model, number } => MachineRef::Juju { model, number },
        }
    }
}
