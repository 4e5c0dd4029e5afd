//! A request, and the tool that it was written for.

use serde::Serialize;

use super::error::{Problem, Warning};
use super::requirements::{Directive, Requirements};
use crate::estate::{CloudKind, Text};

#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    pub kind: RequestKind,
    pub unmodelled: Vec<Unmodelled>,
    pub warnings: Vec<Warning>,
    pub juju: Option<JujuCommand>,
    /// What to treat as out of service.
    pub without: Vec<Outage>,
}

/// A host or a whole zone that is imagined to be out of service.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outage {
    Host(Text),
    Zone(Text),
}

impl Outage {
    /// Reads the value of `without=`, such as `node-1,zone:east`.
    pub fn list(value: &str) -> Result<Vec<Outage>, Problem> {
        let outage = |item: &str| match item.strip_prefix("zone:") {
            Some(zone) => Text::from(zone).filled().map(Outage::Zone),
            None => Text::from(item).filled().map(Outage::Host),
        };
        value.split(',').map(outage).collect::<Option<_>>().ok_or(Problem::BadOutage)
    }
}

/// A pasted juju command without its count and placement, quoted for a shell.
#[derive(Clone, Debug, PartialEq)]
pub enum JujuCommand {
    AddMachine(Text),
    /// A command that takes `--to`.
    WithTo(Text),
}

/// The tool that a request was written for. The same words mean different things to different tools.
#[derive(Clone, Debug, PartialEq)]
pub enum RequestKind {
    Line(Requirements),
    Juju(Requirements),
    ServerCreate(Requirements),
    /// The parameters of `maas PROFILE machines allocate`, in order.
    Allocate {
        profile: Text,
        params: Vec<(Text, Text)>,
    },
    /// `juju deploy` of a bundle file. The files are named, not read. Juju applies the overlays in order.
    Bundle {
        path: Text,
        overlays: Vec<Text>,
        model: Option<Text>,
    },
}

impl RequestKind {
    pub fn requirements_mut(&mut self) -> Option<&mut Requirements> {
        match self {
            RequestKind::Line(requirements)
            | RequestKind::Juju(requirements)
            | RequestKind::ServerCreate(requirements) => Some(requirements),
            RequestKind::Allocate { .. } | RequestKind::Bundle { .. } => None,
        }
    }
}

impl Request {
    pub fn requirements(&self) -> Option<&Requirements> {
        match &self.kind {
            RequestKind::Line(requirements)
            | RequestKind::Juju(requirements)
            | RequestKind::ServerCreate(requirements) => Some(requirements),
            RequestKind::Allocate { .. } | RequestKind::Bundle { .. } => None,
        }
    }

    /// How many machines it asks for.
    pub fn count(&self) -> usize {
        self.requirements().map_or(1, Requirements::count)
    }

    /// The same request, for a single machine.
    pub fn for_one_machine(&self) -> Request {
        let mut one = self.clone();
        if let Some(requirements) = one.kind.requirements_mut() {
            requirements.count = Some(1);
        }
        one
    }

    /// The file or name of the bundle that it deploys.
    pub fn bundle(&self) -> Option<&Text> {
        let named = self.unmodelled.iter().find_map(|part| match part {
            Unmodelled::Bundle { file } => Some(file),
            Unmodelled::Option { .. } | Unmodelled::UnknownOption { .. } | Unmodelled::MayBeBundle { .. } => None,
        });
        if let RequestKind::Bundle { path, .. } = &self.kind { Some(path) } else { named }
    }

    /// Whether a cloud of that kind could understand this request.
    pub fn suits(&self, kind: CloudKind) -> bool {
        match (&self.kind, kind) {
            (RequestKind::Allocate { .. }, CloudKind::Maas) | (RequestKind::ServerCreate(_), CloudKind::OpenStack) => {
                true
            }
            (RequestKind::Allocate { .. }, CloudKind::OpenStack) | (RequestKind::ServerCreate(_), CloudKind::Maas) => {
                false
            }
            (RequestKind::Juju(_) | RequestKind::Bundle { .. }, CloudKind::Maas | CloudKind::OpenStack) => true,
            (RequestKind::Line(requirements), CloudKind::Maas) => requirements.openstack_key().is_none(),
            (RequestKind::Line(requirements), CloudKind::OpenStack) => {
                requirements.maas_key().is_none() || requirements.openstack_key().is_some()
            }
        }
    }

    /// Whether the answer depends on machines that are already in use.
    pub fn builds_on_machines(&self) -> bool {
        let has_peers = |requirements: &Requirements| requirements.app.is_some() || requirements.model.is_some();
        self.requirements().is_some_and(|requirements| {
            has_peers(requirements) || requirements.directives.iter().any(Directive::is_existing)
        })
    }
}

impl From<Requirements> for Request {
    fn from(requirements: Requirements) -> Self {
        RequestKind::Line(requirements).into()
    }
}

impl From<RequestKind> for Request {
    fn from(kind: RequestKind) -> Self {
        Request { kind, unmodelled: Vec::new(), warnings: Vec::new(), juju: None, without: Vec::new() }
    }
}

/// A part of a request that affects placement in a way that is not predicted.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Unmodelled {
    Option {
        name: Text,
        value: Text,
    },
    UnknownOption {
        name: Text,
    },
    Bundle {
        file: Text,
    },
    /// It is predicted as a charm. Only Charmhub knows whether it is one.
    MayBeBundle {
        name: Text,
    },
}
