//! What a write will do to one machine.

use std::fmt::{self, Display, Formatter};

use itertools::Itertools;
use serde_json::{Value, json};

use super::advice::replacement_text;
use super::finding::NO_KNOWN_OWNER;
use super::page::Page;
use crate::actions::{Effect, Fate, Item, Label, Operation, Severity, Unfinished, Warning, Way};
use crate::cloud::Erase;
use crate::estate::{MEMORY, VCPU, label, quantity};
use crate::placement::planner::moves::Move;

impl Page<'_> {
    pub(in crate::text) fn effect(&mut self, effect: &Effect) {
        let (theme, text) = (self.theme, effect.to_string());
        match effect.severity() {
            Severity::Loss => self.hang([theme.misplaced.of("! ")], theme.title, &text),
            Severity::Caution => self.bullet((theme.warning, "▲"), &text),
            Severity::Fact => self.bullet((theme.dim, "·"), &text),
        }
        if let Some(way) = effect.way() {
            self.commands_of(way);
        }
    }
}

impl Item {
    /// What will happen, in a few words.
    pub fn fate(&self) -> String {
        match &self.operation {
            Operation::Release(Fate::Ready) => "back to Ready".into(),
            Operation::Release(Fate::New) => "back to New".into(),
            Operation::Release(Fate::ReadyOrDeleted) => "Ready or deleted".into(),
            Operation::Release(Fate::ProbablyDeleted) => "probably deleted".into(),
            Operation::Release(Fate::Deleted | Fate::DeletedWithVolumes) => "deleted".into(),
            Operation::Relabel(new) => format!("{} → {new}", label(&self.machine)),
            Operation::RelabelEither { record, machine } => format!("{record}, or {machine}"),
            Operation::Migrate(Move { to, .. }) | Operation::FinishMigration(Unfinished { to, .. }) => {
                format!("moved to {to}")
            }
        }
    }
}

impl Effect {
    /// Its sentence, followed by its commands.
    pub fn lines(&self) -> Vec<String> {
        [self.to_string()].into_iter().chain(self.way().map(Way::commands).unwrap_or_default()).collect()
    }

    pub fn json(&self) -> Value {
        let mut entry = json!(self);
        (entry["severity"], entry["text"]) = (json!(self.severity()), json!(self.to_string()));
        entry
    }
}

impl Display for Label {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{} / {}", self.zone, self.pool)
    }
}

impl Display for Effect {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Effect::Removed { fate } => f.write_str(match fate {
                Fate::Ready => "MAAS powers it off and returns it to Ready. What is installed on it is lost.",
                Fate::New => "MAAS powers it off and returns it to New. What is installed on it is lost.",
                Fate::ReadyOrDeleted => "It should return to Ready, but MAAS may delete any VM and its disks.",
                Fate::ProbablyDeleted => "MAAS will probably delete this VM and its disks.",
                Fate::Deleted => "Nova deletes this server and its local disks.",
                Fate::DeletedWithVolumes => {
                    "Nova deletes this server, and the volumes that are set to be deleted with it."
                }
            }),
            Effect::DisksErased { ignores_method: false } => write!(f, "This MAAS erases the disks on every release."),
            Effect::DisksErased { ignores_method: true } => {
                write!(f, "This MAAS erases the disks on every release. Its own settings decide how.")
            }
            Effect::EraseSettingUnread => write!(f, "This MAAS may erase the disks. That setting could not be read."),
            Effect::Workloads { names } => write!(f, "It runs {}.", names.iter().join(", ")),
            Effect::ChildDevices { names } => {
                write!(f, "MAAS also deletes its child devices, such as containers: {}.", names.iter().join(", "))
            }
            Effect::ChildDevicesUnread => write!(f, "MAAS also deletes any child devices. They could not be listed."),
            Effect::EmptyComputeHost { source } => write!(f, "It is a compute host of {source}, with no servers."),
            Effect::GentlerWay { way } => write!(f, "It does not have to be removed. {}", way.text()),
            Effect::OtherWay { way } => write!(f, "{}", way.text()),
            Effect::Untracked => write!(f, "{NO_KNOWN_OWNER} It may still be in use."),
            Effect::Tracked { tracker, reaction } => write!(f, "It is {tracker}. {reaction}"),
            Effect::OrchestratorsWay { way: way @ Way::OnlyControlPlane } => write!(f, "{}", way.text()),
            Effect::OrchestratorsWay { way } => write!(f, "A better way: {}", way.text()),
            Effect::StrayProof { file, held_since, export_made } => {
                let [held, made] = [held_since, export_made].map(|time| time.strftime("%Y-%m-%d %H:%M UTC"));
                write!(f, "It has been in use since {held}. {file} is from {made} or later.")
            }
            Effect::Frees { cores, memory_mib, location, if_deleted } => {
                let size = format!("{} and {}", quantity(VCPU, *cores), quantity(MEMORY, *memory_mib));
                match &location.host {
                    Some(host) if *if_deleted => write!(f, "Unless it is deleted, it keeps its {size} on {host}."),
                    Some(host) => write!(f, "{host} gets back {size}."),
                    None => write!(f, "{} gets back a machine with {size}.", location.place()),
                }
            }
            Effect::Replacement { answer, .. } => write!(f, "{}", replacement_text(answer)),
            Effect::KeepsRunning => write!(f, "Only its zone and pool change. It keeps running."),
            Effect::ReplacesCertificate { host, is_certain } => write!(
                f,
                "{host} {} no certificate in MAAS. Changing a VM's pool makes MAAS store a new one. If LXD does not \
                 trust it, MAAS loses control of that host.",
                if *is_certain { "has" } else { "may have" }
            ),
        }
    }
}

impl Display for Warning {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Warning::StillLoading { source } => write!(
                f,
                "{source} is still loading, so this plan cannot say what is stray, what else is affected, or where a \
                 replacement would land."
            ),
            Warning::Incomplete { source } => {
                write!(f, "Some of {source} could not be read, so this plan may lack servers or hosts.")
            }
            Warning::SomeReplacementsUnknown { predicted, lost } => write!(
                f,
                "Replacements are predicted for only the first {predicted} of the {lost} VMs. The others may not fit."
            ),
            Warning::TakesGroup { group, members: 1, .. } => write!(f, "This is the only machine of {group}."),
            Warning::TakesGroup { group, taken, members } => {
                write!(f, "This takes {taken} of the {members} machines of {group}.")
            }
        }
    }
}

pub fn erasing(erase: Erase) -> &'static str {
    match erase {
        Erase::Quick => "The start and end of each disk will be erased.",
        Erase::Secure => "The disks will be erased with the drives' own secure erase.",
        Erase::Full => "The disks will be overwritten in full.",
    }
}
