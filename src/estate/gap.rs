//! What an estate lacks.

use std::ops::Deref;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Text;

/// Something that is hidden from this account or could not be read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gap {
    #[serde(rename = "lack")]
    pub missing: Missing,
    /// The cause as a sentence. Snapshots have always had it.
    pub text: Text,
    /// `None` in an old snapshot.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<GapCause>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Missing {
    /// The account is not an admin, and sees only part of the cloud.
    Rights,
    /// A machine or server may be unknown, or out of date.
    Machines,
    /// A host, or its zone, pool or capacity, may be unknown.
    Hosts,
    Flavors,
    Groups,
    Projects,
    /// Something that no verdict depends on.
    Details,
}

impl Missing {
    pub fn gap(self, text: impl Into<Text>) -> Gap {
        Gap { missing: self, text: text.into(), cause: None }
    }
}

impl Deref for Gap {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

/// An `error`, `reason` or `problem` is what the client reported, as text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum GapCause {
    Unread {
        list: List,
        error: Text,
    },
    /// These records could not be decoded. The reason is the first one's.
    BadRecords {
        list: List,
        ids: Vec<Text>,
        reason: Text,
    },

    NotMaasAdmin {
        user: Text,
    },
    MachinesInHiddenPools,
    HostsInHiddenPools,
    FromCache(CachedMachines),

    OnlyOwnProject {
        project: Text,
    },
    ComputeHostsHidden,
    OtherProjectsGroupsHidden,
    GroupsHidden,
    FlavorsHidden,
    /// How many hosts and servers are known to be in a cell that is down.
    CellDown {
        hosts: usize,
        servers: usize,
    },
    /// The id and the problem are those of one example.
    UnusableServers {
        count: usize,
        id: Option<Text>,
        problem: Text,
    },
}

/// The machines that a restart took from the cache, and that have not been read since.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct CachedMachines {
    pub machines: usize,
    /// How many of them are Ready.
    pub ready: usize,
    pub taken: Timestamp,
}

/// Something that a client reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum List {
    Machines,
    VmHosts,
    Tags,
    Spaces,
    Subnets,
    BootImages,
    EraseSetting,
    /// MAAS's zones, pools and other small lists, when the sweep reads them again.
    MaasCatalog,

    Servers,
    ComputeHosts,
    Aggregates,
    Capacity,
    PlacementAggregates,
    Zones,
    Projects,
    Flavors,
    Groups,
    Migrations,
    Allocations,
    Quotas,
    Rights,
}

impl List {
    fn missing(self) -> Missing {
        use List::*;
        match self {
            Machines | Servers => Missing::Machines,
            VmHosts | ComputeHosts | Aggregates | Capacity | PlacementAggregates | Zones => Missing::Hosts,
            Projects => Missing::Projects,
            Flavors => Missing::Flavors,
            Groups => Missing::Groups,
            Tags | Spaces | Subnets | BootImages | EraseSetting | MaasCatalog | Migrations | Allocations | Quotas
            | Rights => Missing::Details,
        }
    }
}

impl GapCause {
    pub fn unread(list: List, error: &impl ToString) -> GapCause {
        GapCause::Unread { list, error: error.to_string().into() }
    }

    pub fn unusable_servers(count: usize, id: Option<Text>, problem: &impl ToString) -> GapCause {
        GapCause::UnusableServers { count, id, problem: problem.to_string().into() }
    }
}

impl From<GapCause> for Gap {
    fn from(cause: GapCause) -> Gap {
        use GapCause::*;
        let missing = match &cause {
            Unread { list, .. } | BadRecords { list, .. } => list.missing(),
            NotMaasAdmin { .. } | OnlyOwnProject { .. } | ComputeHostsHidden => Missing::Rights,
            MachinesInHiddenPools | FromCache(_) | CellDown { .. } | UnusableServers { .. } => Missing::Machines,
            HostsInHiddenPools => Missing::Hosts,
            OtherProjectsGroupsHidden | GroupsHidden => Missing::Groups,
            FlavorsHidden => Missing::Flavors,
        };
        Gap { missing, text: cause.to_string().into(), cause: Some(cause) }
    }
}
