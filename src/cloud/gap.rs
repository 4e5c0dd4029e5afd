//! Why part of an estate is unknown.

use super::{Error, ServerProblem};
use crate::estate::{Gap, Missing, Text};

#[derive(Clone, Debug, PartialEq)]
pub enum GapCause {
    Unread {
        list: List,
        error: Error,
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
        problem: ServerProblem,
    },
}

/// Something that a client reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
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
    pub fn unread(list: List, error: &Error) -> GapCause {
        GapCause::Unread { list, error: error.clone() }
    }

    pub fn unusable_servers(count: usize, id: Option<Text>, problem: &ServerProblem) -> GapCause {
        GapCause::UnusableServers { count, id, problem: problem.clone() }
    }
}

impl From<GapCause> for Gap {
    fn from(cause: GapCause) -> Gap {
        use GapCause::*;
        let missing = match &cause {
            Unread { list, .. } | BadRecords { list, .. } => list.missing(),
            NotMaasAdmin { .. } | OnlyOwnProject { .. } | ComputeHostsHidden => Missing::Rights,
            MachinesInHiddenPools | CellDown { .. } | UnusableServers { .. } => Missing::Machines,
            HostsInHiddenPools => Missing::Hosts,
            OtherProjectsGroupsHidden | GroupsHidden => Missing::Groups,
            FlavorsHidden => Missing::Flavors,
        };
        missing.gap(cause.to_string())
    }
}
