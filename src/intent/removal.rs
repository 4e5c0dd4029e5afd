//! The orchestrators' own commands for removing or replacing a machine.

use serde::Serialize;

use super::export::{Entry, Tracker};
use crate::estate::Text;
use crate::estate::words::shell;
use crate::request::juju::is_machine_number;

/// None of these carries `--force`: an orchestrator's own refusals are worth having.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "how", rename_all = "kebab-case")]
pub enum Removal {
    /// Juju releases the machine. It refuses while the machine holds these units or containers.
    JujuRemove {
        model: Text,
        number: Text,
        workloads: Vec<Text>,
    },
    /// Juju forgets its record, and leaves the machine as it is.
    JujuForget {
        model: Text,
        number: Text,
    },
    /// Cluster API releases the machine, and asks for another in the same way.
    ClusterApiDelete {
        namespace: Text,
        machine: Text,
    },
    TerraformReplace {
        address: Text,
    },
    /// Destroys the deposed object. `-replace` would destroy its healthy replacement too.
    TerraformApply {
        address: Text,
    },
    /// Changes nothing. Only Terraform knows for sure which cloud a resource is in.
    TerraformPlan {
        address: Text,
    },
}

impl Removal {
    pub(super) fn of(entry: &Entry, model_uuid: Option<&Text>, workloads: &[Text]) -> Option<Removal> {
        Some(match &entry.tracker {
            Tracker::Juju { .. } => {
                let (model, number) = juju_target(&entry.tracker, model_uuid)?;
                Removal::JujuRemove { model, number, workloads: workloads.to_vec() }
            }
            Tracker::ClusterApi { namespace, machine, .. } => Removal::ClusterApiDelete {
                namespace: namespace.clone()?,
                machine: machine.clone().filter(is_plain_argument)?,
            },
            Tracker::Terraform { address, .. } if entry.is_deposed => {
                Removal::TerraformApply { address: address.clone() }
            }
            Tracker::Terraform { address, .. } => Removal::TerraformReplace { address: address.clone() },
        })
    }

    /// For an entry whose machine is gone, or is no longer the orchestrator's. The id may be someone else's by now.
    pub(super) fn of_record(entry: &Entry, model_uuid: Option<&Text>) -> Option<Removal> {
        match &entry.tracker {
            Tracker::Juju { .. } => {
                juju_target(&entry.tracker, model_uuid).map(|(model, number)| Removal::JujuForget { model, number })
            }
            // Deleting the Machine would release its id, whoever holds that now.
            Tracker::ClusterApi { .. } => None,
            Tracker::Terraform { address, .. } => Some(Removal::TerraformPlan { address: address.clone() }),
        }
    }

    pub fn command(&self) -> String {
        match self {
            Removal::JujuRemove { model, number, .. } => shell(["juju", "remove-machine", "-m", model, number]),
            Removal::JujuForget { model, number } => {
                shell(["juju", "remove-machine", "-m", model, number, "--keep-instance"])
            }
            Removal::ClusterApiDelete { namespace, machine } => {
                shell(["kubectl", "-n", namespace, "delete", "machine", machine])
            }
            Removal::TerraformReplace { address } => shell(["terraform", "apply", &format!("-replace={address}")]),
            Removal::TerraformApply { address } => shell(["terraform", "apply", &format!("-target={address}")]),
            Removal::TerraformPlan { address } => shell(["terraform", "plan", &format!("-target={address}")]),
        }
    }

    pub fn destroys_machine(&self) -> bool {
        !matches!(self, Removal::JujuForget { .. } | Removal::TerraformPlan { .. })
    }

    /// What has to be run before `command`, for that to be accepted.
    pub fn preparation(&self) -> Vec<String> {
        let Removal::JujuRemove { model, workloads, .. } = self else { return Vec::new() };
        let names = workloads.iter().filter(|name| is_plain_argument(name)).map(Text::as_str);
        let (containers, units): (Vec<_>, Vec<_>) = names.partition(|name| is_machine_number(name));
        let steps =
            [("remove-unit", units), ("remove-machine", containers)].into_iter().filter(|(_, it)| !it.is_empty());
        steps.map(|(verb, names)| shell(["juju", verb, "-m", model].into_iter().chain(names))).collect()
    }
}

/// A model's name alone would mean the model of that name on whichever controller is current.
fn juju_target(tracker: &Tracker, model_uuid: Option<&Text>) -> Option<(Text, Text)> {
    let Tracker::Juju { controller, model, number } = tracker else { return None };
    let on_controller = || Some(format!("{}:{model}", controller.as_ref()?).into());
    Some((model_uuid.cloned().or_else(on_controller)?, number.clone().filter(|number| is_machine_number(number))?))
}

fn is_plain_argument(word: &Text) -> bool {
    !word.starts_with('-')
}
