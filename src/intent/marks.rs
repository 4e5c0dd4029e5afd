//! Marks: the annotations, metadata, tags and security groups that orchestrators leave on their machines.

use super::export::{Entry, Key, Role, Tracker};
use super::juju;
use crate::estate::{CloudKind, Machine, Text};
use crate::request::juju::is_machine_number;

const MAAS_CLUSTER_TAG: &str = "maas-lxd-wlc-";

#[derive(Clone, Copy)]
pub enum Mark<'a> {
    Juju(JujuMark<'a>),
    /// `name` is the namespace and the cluster's name, joined by a hyphen.
    OpenStackCluster {
        name: &'a str,
        role: Role,
    },
    /// `id` comes from the namespace alone, so several clusters can share it.
    MaasControlPlane {
        id: &'a str,
    },
}

#[derive(Clone, Copy)]
pub struct JujuMark<'a> {
    pub uuid: Option<&'a Text>,
    pub model: Option<&'a str>,
    pub number: Option<&'a str>,
    pub is_controller: bool,
}

impl<'a> Mark<'a> {
    pub fn on(machine: &'a Machine) -> Option<Mark<'a>> {
        JujuMark::on(machine).map(Mark::Juju).or_else(|| match machine.server() {
            Some(server) => server.security_groups.iter().find_map(|group| Mark::of_security_group(group)),
            // Tags outlive a release.
            None if machine.owner.is_none() => None,
            None => {
                let ids = || machine.tags.iter().filter_map(|tag| tag.strip_prefix(MAAS_CLUSTER_TAG));
                ids().find(|id| *id != "cp").or(ids().next()).map(|id| Mark::MaasControlPlane { id })
            }
        })
    }

    fn of_security_group(group: &'a str) -> Option<Mark<'a>> {
        let (name, role) = group.strip_prefix("k8s-cluster-")?.rsplit_once("-secgroup-")?;
        let role = match role {
            "controlplane" => Role::ControlPlane,
            "worker" => Role::Worker,
            "bastion" => Role::Bastion,
            _ => return None,
        };
        Some(Mark::OpenStackCluster { name, role })
    }

    pub fn entry(self, machine: &Machine) -> Entry {
        let key = Key::Id(machine.id.clone());
        let (cluster, role, cloud) = match self {
            Mark::Juju(mark) => return mark.entry(machine, key),
            Mark::OpenStackCluster { name, role } => (name, role, CloudKind::OpenStack),
            Mark::MaasControlPlane { id } => (id, Role::ControlPlane, CloudKind::Maas),
        };
        let tracker = Tracker::ClusterApi { namespace: None, cluster: cluster.into(), role, machine: None };
        Entry { groups: role.group(cluster, None).into_iter().collect(), ..Entry::new(tracker, key, Some(cloud)) }
    }
}

impl<'a> JujuMark<'a> {
    pub fn on(machine: &'a Machine) -> Option<JujuMark<'a>> {
        let mark = |key: &str| machine.marks.get(key).filter(|value| !value.is_empty());
        let uuid = mark("juju-model-uuid");
        let (model, number) = mark("juju-machine-id").and_then(|id| id.rsplit_once("-machine-")).unzip();
        let is_controller = mark("juju-is-controller").is_some_and(|value| *value == "true");
        (uuid.is_some() || model.is_some() || is_controller).then_some(JujuMark { uuid, model, number, is_controller })
    }

    /// The units that the machine was made for. Juju never updates this.
    pub fn units(machine: &Machine) -> impl Iterator<Item = &str> {
        machine.marks.get("juju-units-deployed").into_iter().flat_map(|units| units.split_whitespace())
    }

    /// Whether the entry is about an earlier use of the machine. MAAS hands the same id out again.
    pub fn contradicts(&self, entry: &Entry) -> bool {
        match &entry.tracker {
            Tracker::Juju { model, number, .. } => {
                self.model.is_some() && (self.model, self.number) != (Some(model), number.as_deref())
            }
            _ => entry.cloud == Some(CloudKind::Maas) && entry.expects_deployment(),
        }
    }

    fn entry(self, machine: &Machine, key: Key) -> Entry {
        let model = self.model.or(self.uuid.map(Text::as_str)).unwrap_or("controller");
        let units: Vec<Text> = JujuMark::units(machine).map(Text::from).collect();
        let number = self.number.filter(|number| is_machine_number(number)).map(Text::from);
        Entry {
            groups: juju::groups(model, &units, self.is_controller),
            workloads: units,
            is_controller: self.is_controller,
            ..Entry::new(Tracker::Juju { controller: None, model: model.into(), number }, key, None)
        }
    }
}
