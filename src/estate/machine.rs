//! A MAAS machine or a Nova server.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{CloudKind, MaasMachine, Nova, PINNED_ZONE_VERSION, Server, Text};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Machine {
    /// The system id or server UUID.
    pub id: Text,
    pub name: Text,
    /// The cloud's own word for the state.
    pub status: Text,
    pub phase: Phase,
    /// The zone and pool that the cloud reports. A VM really is where its host is: see `Estate::place_of`.
    pub zone: Option<Text>,
    pub pool: Option<Text>,
    pub host: Option<Text>,
    /// A MAAS user name or a project id.
    pub owner: Option<Text>,
    pub cores: u64,
    pub memory_mib: u64,
    pub locked: bool,
    pub tags: Vec<Text>,
    /// MAAS workload annotations or Nova metadata.
    pub marks: BTreeMap<Text, Text>,
    pub addresses: Vec<Text>,
    pub fault: Option<Text>,
    /// When it entered its state, by the cloud's clock.
    pub since: Option<Timestamp>,
    /// Its owner has held it at least since then, by the cloud's clock.
    pub held_since: Option<Timestamp>,
    pub detail: Detail,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Detail {
    Maas(Arc<MaasMachine>),
    Nova(Server),
}

/// Both clouds' states, reduced to what an operator watching a rollout tells apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    Failed,
    Deploying,
    Allocated,
    Releasing,
    Running,
    Stopped,
    Ready,
    /// New, commissioning, testing or retired: not in use, and not available.
    Preparing,
}

impl Phase {
    pub fn in_use(self) -> bool {
        matches!(self, Phase::Allocated | Phase::Deploying | Phase::Running | Phase::Stopped)
    }
}

impl Machine {
    /// It has no place, owner or size yet.
    pub fn running(id: Text, name: Text, status: &str, detail: Detail) -> Machine {
        Machine {
            id,
            name,
            status: status.into(),
            phase: Phase::Running,
            zone: None,
            pool: None,
            host: None,
            owner: None,
            cores: 0,
            memory_mib: 0,
            locked: false,
            tags: Vec::new(),
            marks: BTreeMap::new(),
            addresses: Vec::new(),
            fault: None,
            since: None,
            held_since: None,
            detail,
        }
    }

    pub fn cloud(&self) -> CloudKind {
        match self.detail {
            Detail::Maas(_) => CloudKind::Maas,
            Detail::Nova(_) => CloudKind::OpenStack,
        }
    }

    pub fn maas(&self) -> Option<&MaasMachine> {
        match &self.detail {
            Detail::Maas(machine) => Some(machine),
            Detail::Nova(_) => None,
        }
    }

    pub fn server(&self) -> Option<&Server> {
        match &self.detail {
            Detail::Maas(_) => None,
            Detail::Nova(server) => Some(server),
        }
    }

    /// The zone that Nova keeps the server in. An old API does not show it, so the server's own zone is assumed.
    pub fn pinned_zone(&self, nova: &Nova) -> Option<&Text> {
        let zone = if nova.microversion >= PINNED_ZONE_VERSION { &self.server()?.pinned_zone } else { &self.zone };
        zone.as_ref().filter(|zone| nova.zone_binds(zone) && !zone.starts_with("blazar"))
    }

    pub fn is_metal(&self) -> bool {
        self.maas().is_some() && self.host.is_none()
    }

    /// Whether `word` is its id, its name, or its name with the MAAS domain.
    pub fn answers_to(&self, word: &str) -> bool {
        let in_domain =
            |(name, domain): (&str, &str)| self.name == name && self.maas().is_some_and(|m| m.domain == domain);
        self.id == word || self.name == word || word.split_once('.').is_some_and(in_domain)
    }

    /// Whether Nova is migrating, resizing, rebuilding or shelving it. It may then be on two hosts.
    pub fn is_moving(&self) -> bool {
        let Some(server) = self.server().filter(|_| self.phase != Phase::Releasing) else { return false };
        let moves = |task: &Text| ["migrat", "resize", "rebuild", "shelv"].iter().any(|part| task.contains(part));
        matches!(self.status.as_str(), "MIGRATING" | "RESIZE" | "VERIFY_RESIZE" | "REVERT_RESIZE" | "REBUILD")
            || server.task.as_ref().is_some_and(moves)
    }

    /// Whether Nova counts it among its host's I/O operations.
    pub fn is_busy(&self) -> bool {
        const TASKS: [&str; 7] = [
            "resize_prep",
            "resize_migrating",
            "rebuilding",
            "image_snapshot",
            "image_backup",
            "rescuing",
            "unshelving",
        ];
        let task = self.server().and_then(|server| server.task.as_deref());
        self.status == "BUILD" || task.is_some_and(|task| TASKS.contains(&task))
    }

    /// Whether it has been allocated, deploying, releasing or moving for longer than that usually takes.
    pub fn is_stuck(&self, now: Timestamp) -> bool {
        let minutes = match self.phase {
            Phase::Allocated => 30,
            Phase::Deploying => 45,
            Phase::Releasing if self.status != "Disk erasing" => 15,
            // A person has to confirm it.
            _ if self.status == "VERIFY_RESIZE" => 24 * 60,
            _ if self.is_moving() => 2 * 60,
            _ => return false,
        };
        let since = if self.phase == Phase::Allocated { self.since.or(self.held_since) } else { self.since };
        since.is_some_and(|since| now.duration_since(since).as_mins() >= minutes)
    }
}
