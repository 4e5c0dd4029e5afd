//! How far a client has read, and what its estate lacks.

use std::fmt;

use super::words::few;
use crate::cloud::{GapCause, List, LongRead, Progress};
use crate::estate::words::counted;

impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Progress::Machines(read) => write!(f, "{} so far", counted(read, "machine")),
            Progress::SummariesLeft(left) => {
                write!(f, "details of {} not read yet", counted(left, "machine"))
            }
            Progress::Servers(read) => write!(f, "{} so far", counted(read, "server")),
            Progress::ProvidersLeft(left) => write!(f, "{} still to read", counted(left, "resource provider")),
            Progress::ChangesBehind(changes) => write!(f, "{} behind", counted(changes, "change")),
            Progress::EventsBehind => f.write_str("catching up on events"),
            Progress::ListsBehind => f.write_str("catching up on changes"),
        }
    }
}

impl fmt::Display for LongRead {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let progress = self.progress.map(|progress| format!(", {progress}")).unwrap_or_default();
        write!(f, "Reading {}: {} s{progress}", self.source, self.elapsed.as_secs())
    }
}

impl fmt::Display for GapCause {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        use GapCause::*;
        match self {
            Unread { list, error } => write!(f, "cannot read {list}: {error}"),
            BadRecords { list, ids, reason } => {
                write!(f, "cannot read {} of {list} ({}): {reason}", ids.len(), few(ids))
            }
            NotMaasAdmin { user } => {
                write!(f, "{user} is not an admin, so other users' machines are hidden and not checked")
            }
            MachinesInHiddenPools => {
                f.write_str("some resource pools are hidden from this account, so their machines are not checked")
            }
            HostsInHiddenPools => {
                f.write_str("some VM hosts may be in resource pools that are hidden from this account")
            }
            FromCache(cached) => write!(
                f,
                "still checking {} from the cache of {:.0}, so some edits and deletions may not show yet",
                counted(cached.machines, "machine"),
                cached.taken
            ),
            OnlyOwnProject { project } => {
                write!(f, "this account sees only project {project}, so other servers are not checked")
            }
            ComputeHostsHidden => f.write_str(
                "hosts are hidden without the admin role, so capacity is unknown, no host is predicted, \
                 and zones, traits, aggregates and leaks are not checked",
            ),
            OtherProjectsGroupsHidden => f.write_str("other projects' server groups are hidden without the admin role"),
            GroupsHidden => {
                f.write_str("server groups are hidden from this account, so their policies are not checked")
            }
            FlavorsHidden => f.write_str("flavors are hidden from this account, so a query cannot name a flavor"),
            CellDown { hosts: 0, servers } => {
                write!(f, "a Nova cell is down, so {} may be out of date", counted(servers, "server"))
            }
            CellDown { hosts, .. } => {
                write!(
                    f,
                    "a Nova cell is down, so the servers of {} may be out of date or missing",
                    counted(hosts, "host")
                )
            }
            UnusableServers { count, id, problem } => {
                let id = id.as_ref().map(|id| format!("{id}: ")).unwrap_or_default();
                write!(
                    f,
                    "cannot read {}, which may be out of date or missing ({id}{problem})",
                    counted(count, "server")
                )
            }
        }
    }
}

impl fmt::Display for List {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            List::Machines => "the machines",
            List::VmHosts => "the VM hosts",
            List::Tags => "the tags",
            List::Spaces => "the spaces",
            List::Subnets => "the subnets",
            List::BootImages => "the boot images",
            List::EraseSetting => "the disk erasing setting",
            List::MaasCatalog => "the zones, pools or settings",
            List::Servers => "the whole list of servers",
            List::ComputeHosts => "the hosts",
            List::Aggregates => "the aggregates",
            List::Capacity => "the hosts' capacity",
            List::PlacementAggregates => "Placement's aggregates",
            List::Zones => "the zones",
            List::Projects => "the project names",
            List::Flavors => "the flavors",
            List::Groups => "the server groups",
            List::Migrations => "the migrations",
            List::Allocations => "the allocations",
            List::Quotas => "the quotas",
            List::Rights => "this account's rights",
        })
    }
}
