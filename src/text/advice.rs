//! What to do about a finding, and what each way destroys.

use itertools::Itertools;
use serde_json::{Value, json};

use super::page::Page;
use super::theme::PLAIN;
use super::words::few;
use crate::actions::{Advice, Fate, Forecast, Way};
use crate::estate::HostState;
use crate::estate::words::shell;
use crate::findings::{Facts, Finding, Kind, PlaceDoubt, Rule};
use crate::intent::{Across, Removal};
use crate::placement::{Answer, Verdict};

impl Page<'_> {
    pub fn advice(&mut self, advice: &Advice) {
        self.advice_with(advice, None);
    }

    /// `key_hint` stands in place of placewatch's own command, for a screen where a key starts the write.
    pub fn advice_with(&mut self, advice: &Advice, key_hint: Option<&str>) {
        for (rank, way) in advice.ways.iter().enumerate() {
            let lead = [self.theme.good.of(if rank == 0 { "→ " } else { "or " })];
            match key_hint.filter(|_| matches!(way, Way::Relabel { .. } | Way::Release { .. } | Way::Migrate { .. })) {
                Some(hint) => self.hang(lead, PLAIN, &format!("{} {hint}", way.text())),
                None => {
                    self.hang(lead, PLAIN, &way.text());
                    self.commands_of(way);
                }
            }
            if let Some(caution) = way.caution() {
                self.bullet((self.theme.warning, "▲"), &caution);
            }
        }
    }

    pub(super) fn commands_of(&mut self, way: &Way) {
        for command in way.commands() {
            self.command(&command);
        }
    }
}

impl Advice {
    pub fn json(&self) -> Value {
        let entry = |way: &Way| {
            let mut entry = json!(way);
            entry["text"] = json!([Some(way.text()), way.caution()].into_iter().flatten().join(" "));
            entry["commands"] = json!(way.commands());
            if let Way::Orchestrator { replacement, .. } = way {
                entry["replacement"] = json!(replacement.as_ref().map(|forecast| match forecast {
                    Forecast::Bad(answer) => answer.verdict,
                    Forecast::NotMade { .. } => Verdict::Unknown,
                }));
            }
            entry
        };
        self.ways.iter().map(entry).collect()
    }
}

impl Way {
    /// In the order in which to run them.
    pub fn commands(&self) -> Vec<String> {
        let preparation = match self {
            Way::Orchestrator { removal: Some(removal), .. } => removal.preparation(),
            Way::Repair { repair } => return repair.commands(),
            _ => Vec::new(),
        };
        preparation.into_iter().chain(self.command()).collect()
    }

    pub fn text(&self) -> String {
        match self {
            Way::Relabel { .. } => "Relabel it. It keeps running.".into(),
            Way::Release { fate: Fate::Ready | Fate::New, .. } => "Release it. What is installed on it is lost.".into(),
            Way::Release { fate: Fate::ReadyOrDeleted | Fate::ProbablyDeleted, .. } => {
                "Release it. MAAS may delete the VM and its disks.".into()
            }
            Way::Release { fate: Fate::Deleted, .. } => "Delete it. Its local disks are lost.".into(),
            Way::Release { fate: Fate::DeletedWithVolumes, .. } => {
                "Delete it. Volumes that are set to be deleted with it are lost.".into()
            }
            Way::Migrate { host, zone, live: true, .. } => format!("Migrate it to {host} in {zone}. It keeps running."),
            Way::Migrate { host, zone, live: false, .. } => {
                format!("Migrate it to {host} in {zone}. It stays stopped, and nothing is lost.")
            }
            Way::MigrateLater { host, after } => {
                format!("It can move to {host} after {}. Migrate them together, or check again then.", few(after))
            }
            Way::MigrateOthers { names, count } => {
                let more =
                    if *count > names.len() { format!(" and {} more", count - names.len()) } else { String::new() };
                format!("It can stay. Migrate {}{more} to fix this.", names.join(", "))
            }
            Way::CannotMigrate(blocked) => {
                format!("A migration would fix it, but {}.{}", blocked.obstacle, blocked.next_steps())
            }
            Way::Orchestrator { removal: Some(removal), .. } => removal_text(removal),
            Way::Orchestrator { orchestrator, removal: None, .. } => {
                format!("Fix it in {orchestrator}. placewatch knows no safe command for it.")
            }
            Way::OnlyControlPlane => {
                "It is the only working control-plane machine of its cluster. Removing it destroys \
                the cluster, so add control-plane machines first."
                    .into()
            }
            Way::Refused { verb, reason } if !verb.destroys() => {
                format!("A {} would fix it, but {reason}.{}", verb.word(), reason.next_step())
            }
            Way::Refused { reason, .. } => {
                format!("Do not remove it now, because {reason}.{}", reason.next_step())
            }
            Way::Evacuate { boots_from_volume, .. } => format!(
                "Bring the host back if you can. If it will not come back, fence it and then evacuate the server. That \
                 restarts it, and {}.",
                if *boots_from_volume {
                    "loses any local disks"
                } else {
                    "loses its disks unless they are on shared storage"
                }
            ),
            Way::Repair { repair } => repair.to_string(),
            Way::AwaitMove => "Wait. A move is under way, and this is checked again when it has ended.".into(),
            Way::ByHand { finding } => by_hand(finding).into(),
        }
    }

    pub fn caution(&self) -> Option<String> {
        match self {
            Way::Orchestrator { replacement: Some(Forecast::Bad(answer)), .. } => Some(replacement_text(answer)),
            Way::Orchestrator { replacement: Some(Forecast::NotMade { id }), .. } => Some(format!(
                "There are too many findings to predict every replacement. Check this one first: {}",
                shell(["placewatch", "place", "--like", id])
            )),
            Way::Migrate { cautions, .. } if !cautions.is_empty() => Some(cautions.iter().join(" ")),
            _ => None,
        }
    }
}

pub(super) fn replacement_text(answer: &Answer) -> String {
    let lead = match answer.verdict {
        Verdict::Fits => "A replacement would fit",
        Verdict::Misplaced => "A replacement would be misplaced too",
        Verdict::NoFit | Verdict::Invalid => "A replacement would fail",
        Verdict::Unknown => "It is not known where a replacement would land",
    };
    match answer.tied_zones().filter(|_| answer.verdict == Verdict::Fits) {
        Some(zones) => format!("{lead}. Its zone would be chosen at random from {}.", few(zones)),
        None => format!("{lead}: {}.", answer.headline.to_string().trim_end_matches('.')),
    }
}

fn removal_text(removal: &Removal) -> String {
    match removal {
        Removal::JujuRemove { workloads, .. } if workloads.is_empty() => {
            "Remove it in Juju. All that is on it is lost, and Juju does not replace it.".into()
        }
        Removal::JujuRemove { workloads, .. } => format!(
            "Remove it in Juju, which does not replace it. That destroys {} and all else on it. Remove units and \
             containers first. Juju may then remove the machine by itself.",
            few(workloads)
        ),
        Removal::JujuForget { number, .. } => format!(
            "Make Juju forget machine {number}. Keep --keep-instance, and do not remove its units on their own. \
             Otherwise Juju also releases whatever has this id now."
        ),
Removal::ClusterApiDelete { .. } => {
            "Delete its Machine object with kubectl. The node and its disks are lost, and Cluster API makes another."
                .into()
        }
        Removal::TerraformReplace { .. } => {
            "Have Terraform replace it. The machine and its disks are lost. Read the plan, which shows any other changes too."
                .into()
        }
        Removal::TerraformApply { .. } => {
            "Run Terraform again. It destroys the deposed object and its disks. Read the plan: a tainted new object is replaced too.".into()
        }
        Removal::TerraformPlan { .. } => "See what Terraform would do about it. This changes nothing.".into(),
    }
}

/// For a finding that has no command.
fn by_hand(finding: &Finding) -> &'static str {
    match &*finding.facts {
        _ if finding.repeat.is_some() => {
            "Another release will not help. Make room in the right place, or change the request."
        }
        Facts::Request { doubt: Some(doubt), .. } => match doubt {
            PlaceDoubt::MatchedByName => "Export again once the machine has an id.",
            PlaceDoubt::MaybeReused => "Check that the export is from the controller that runs this machine now.",
            PlaceDoubt::DeploymentChanged => "Let the rollout finish. Include MachineSets in the export to be sure.",
            PlaceDoubt::PlacedByName => "If that was meant, nothing is needed. Otherwise replace it in Juju.",
            PlaceDoubt::NoSuchPlace { .. } => "Check the spelling in the request or the rule.",
            PlaceDoubt::HostMachineIsThere { .. } | PlaceDoubt::HostRecordUnset { .. } => CORRECT_HOST_RECORD,
        },
        Facts::Request { .. } => "Nobody is using it. Change its zone or pool, or narrow the rule.",
        Facts::Spread { .. } if finding.kind == Kind::Advisory => {
            "Check again with an account that sees the whole cloud."
        }
        Facts::Spread { .. } => {
            "Leave this one. Moving the newest machines there is enough, and their findings say how."
        }
        Facts::Label { .. } | Facts::HostRecord { .. } => CORRECT_HOST_RECORD,
        Facts::Tenant { .. } => "Give the scheduler's settings with --nova-conf to find out.",
        Facts::ZoneChanged { .. } if finding.rule == Rule::ZoneDrift => {
            "Check that its application is still spread as you want. Juju goes on counting it in the old zone."
        }
        Facts::ZoneChanged { .. } => "Ask its owner whether the zone matters. If it does, migrate it back.",
        Facts::NotInExport { doubt: Some(doubt), .. } => doubt.next_step(),
        Facts::Failed { .. } => "Find the cause in the cloud's events and repair it. Its disks may hold data.",
        Facts::Stuck { status, .. }
            if matches!(status.as_str(), "MIGRATING" | "RESIZE" | "VERIFY_RESIZE" | "REVERT_RESIZE") =>
        {
            "Check that both hosts are up, and find out on which one the guest runs. Do not reset or reboot it before \
             that, because two copies of it would damage its disks."
        }
        Facts::Stuck { .. } => "Look at its events and its console to see where it stopped.",
        Facts::Host { health, vms, .. } => health.next_step(*vms),
        Facts::HostOut { state: HostState::Down, .. } => "Bring the host back. MAAS cannot move a VM.",
        Facts::HostOut { .. } => "Put the host back in service.",
        Facts::TwoTrackers { .. } => {
            "Export again. If the old entry stays, remove only its record (Juju's --keep-instance, or terraform state rm). \
             A plain removal would release this machine."
        }
        Facts::Together { across: Across::Hosts, .. } => "One host's failure stops them all. Put some on another host.",
        Facts::Together { across: Across::Zones, .. } => "One zone's failure stops them all. Put some in another zone.",
        Facts::OddPool { .. } => {
            "If that is not meant, replace it from the right pool. A policy rule can state the pool."
        }
        Facts::SameName { .. } => "Ask the project which one is in use. A retried create can leave a second server.",
        Facts::LeftOverVm { .. } => "If nobody wants it, delete it in MAAS. A release does nothing to it.",
        Facts::NoKnownOwner { .. } => {
            "Ask its owner whether it is in use. If it is, add its export or an [[ignore]] rule."
        }
        Facts::NotInExport { doubt: None, .. }
        | Facts::Pin { .. }
        | Facts::ServerGroup { .. }
        | Facts::Flavor { .. }
        | Facts::Allocation { .. }
        | Facts::OldAllocation { .. }
        | Facts::NoAllocation { .. }
        | Facts::SoftDeleted { .. }
        | Facts::UnmappedHost { .. }
        | Facts::StaleProvider { .. }
        | Facts::Gone { .. }
        | Facts::NotDeployed { .. }
        | Facts::Deposed { .. } => "Check it in the cloud and in its orchestrator before you change it.",
    }
}

const CORRECT_HOST_RECORD: &str = "Give the VM host record in MAAS the zone and pool where the host really is.";
