//! A plan of migrations, and why a server is left out of it.

use serde::Serialize;

use crate::estate::Text;
use crate::intent::Orchestrator;
use crate::placement::reasons::Unchecked;
use crate::placement::refusal::Refusal;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct MovePlan {
    /// Each is valid once those before it are done, with its server counted on both hosts.
    pub moves: Vec<Move>,
    pub blocked: Vec<Blocked>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Move {
    pub id: Text,
    pub from: Text,
    pub to: Text,
    /// The name of the compute service of `to`, and its zone and pools.
    pub service: Text,
    pub zone: Text,
    pub pools: Vec<Text>,
    /// Nova moves no server live to an older hypervisor, so such a move cannot be undone without a restart.
    pub to_newer_hypervisor: bool,
    pub how: Method,
    /// Whether it is the cold migration of a running server.
    pub restarts: bool,
    pub is_paused: bool,
    pub cautions: Vec<Caution>,
    /// The ids of the servers whose earlier moves may not run at the same time.
    pub waits_for: Vec<Text>,
    /// Whether its host takes it only after earlier moves. The other moves work in any order.
    pub needs_earlier_moves: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Method {
    Live,
    Cold,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Caution {
    /// Nova may refuse the host for a reason that no API shows.
    Unchecked { what: Unchecked },
    /// No host with room keeps to the group's soft policy.
    BreaksSoftPolicy { group: Text },
    /// Nova lets an admin migrate a locked server.
    Locked { reason: Option<Text> },
    /// A move between these two hosts failed a short time ago, and no other host takes the server.
    FailedBefore,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Blocked {
    #[serde(skip)]
    pub id: Text,
    pub obstacle: Obstacle,
    /// Each of these alone would let it move.
    pub would_help: Vec<Help>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Obstacle {
    /// This account cannot see the hosts.
    HostsHidden,
    OnNoHost,
    HostDown {
        host: Text,
    },
    BareMetal,
    Locked {
        reason: Option<Text>,
    },
    TaskUnderWay {
        task: Text,
    },
    /// Nova migrates only a server that is ACTIVE, PAUSED or SHUTOFF.
    Status {
        status: Text,
    },
    /// It rules out the only method that may be used.
    Hardware {
        hardware: Hardware,
        how: Method,
    },
    /// Before microversion 2.56, a cold migration cannot name its host.
    NovaTooOld,
    AlreadyThere {
        host: Text,
    },
    /// Nova keeps a member of an affinity group on the hosts of the group, and there is no other.
    Affinity {
        group: Text,
    },
    /// `limits` say where it may go. `closest` is `None` when no other host is there.
    NoHost {
        limits: Vec<Limit>,
        closest: Option<(Text, Barrier)>,
    },
    /// The only host that it may go to does not take it.
    NotOnThatHost {
        host: Text,
        barrier: Barrier,
    },
}

/// What a server has that a migration cannot carry.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Hardware {
    PciDevice(Text),
    EncryptedMemory,
    VirtualTpm,
    VirtualGpu,
    PersistentMemory,
    Accelerator,
}

/// The zones and pools that a server has to stay in. An empty list allows all.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Limit {
    pub set_by: LimitedBy,
    pub zones: Vec<Text>,
    pub pools: Vec<Text>,
    pub not_pools: Vec<Text>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum LimitedBy {
    Pin,
    /// This Nova does not show whether a server is pinned.
    PossiblePin,
    Orchestrator(Orchestrator),
    PolicyRule(Text),
}

/// Why one host does not take a server.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Barrier {
    Scheduler {
        refusal: Refusal,
    },
    OutsideLimit {
        limit: Box<Limit>,
    },
    /// Versions are as Nova packs them: 8002002 is 8.2.2.
    OlderHypervisor {
        has: u64,
        needed: u64,
    },
    OtherCell,
    NoKnownHugePages {
        size: Text,
    },
    /// `segment` is the name of Neutron's aggregate.
    OutsideSegment {
        segment: Text,
    },
    HasGroupMember {
        group: Text,
    },
    LacksGroupMember {
        group: Text,
    },
    /// The host, or its zone, has the most that the policy rule's even spread allows.
    HasEvenShare {
        rule: Text,
        most: usize,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Help {
    /// A cold migration to this host, which restarts the server.
    Cold {
        host: Text,
    },
    /// The move of another server from `from` to `to`, after which `from` takes this one.
    MoveFirst {
        id: Text,
        name: Text,
        from: Text,
        to: Text,
    },
    /// The host is disabled, and would take it.
    Enable {
        host: Text,
    },
    /// A host in this zone would take it, but for its limits.
    OtherZone {
        zone: Text,
    },
    OneMoreHost {
        like: Text,
    },
}

impl From<Refusal> for Barrier {
    fn from(refusal: Refusal) -> Barrier {
        Barrier::Scheduler { refusal }
    }
}
