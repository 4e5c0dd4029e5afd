//! A MAAS machine can be a compute host of an OpenStack, which MAAS knows nothing of.

use std::sync::Arc;

use futures_util::future::join_all;
use itertools::Itertools;

use super::reading::loaded_client;
use super::refusal::{Reason, Unread};
use crate::cloud::{Need, Refresh};
use crate::estate::{CloudKind, Estate, Host, Machine, Phase, Text};
use crate::live::{Live, Overview, SourceState};

/// The hosts of one OpenStack source, or why they are not known.
pub(super) struct ComputeHosts {
    source: Text,
    estate: Result<Arc<Estate>, Unread>,
}

/// Whether hosts that were read before must be read again.
pub(super) type IsStale<'a> = &'a (dyn Fn(&Estate) -> bool + Sync);

/// `unwatched` has the sources that `--source` left out, which nothing else reads.
pub(super) async fn read_all(watched: &Live, unwatched: &Live, is_stale: IsStale<'_>) -> Vec<ComputeHosts> {
    let mut reads = Vec::new();
    for (live, is_watched) in [(watched, true), (unwatched, false)] {
        let sources = live.overview().sources.into_iter().enumerate();
        for (position, source) in sources.filter(|(_, source)| source.kind == CloudKind::OpenStack) {
            reads.push(async move {
                ComputeHosts { source: source.name, estate: read(live, position, is_watched, is_stale).await }
            });
        }
    }
    join_all(reads).await
}

async fn read(live: &Live, source: usize, is_watched: bool, is_stale: IsStale<'_>) -> Result<Arc<Estate>, Unread> {
    let state = live.overview().sources.swap_remove(source);
    // Nothing polls an unwatched source, so one that failed is tried again here.
    let is_first_use = !is_watched && state.analysis.is_none();
    if is_first_use {
        live.read_source(source, &Need::Machines(Vec::new())).await;
    }
    let client = loaded_client(live, source).await?;
    // A load goes on when one list fails. Reading again does not.
    let is_usable = |estate: &Arc<Estate>| estate.gaps.is_empty() && (is_first_use || !is_stale(estate));
    match client.estate().filter(is_usable) {
        Some(estate) => Ok(estate),
        None => client.read_for_guards(&[], Refresh::WithAllHosts).await.map(|it| it.estate).map_err(Unread::Cloud),
    }
}

/// The compute hosts with the machine's name, and their positions. One service can have many nodes.
pub(super) fn hosts_named_like<'a>(estate: &'a Estate, machine: &Machine) -> Vec<(usize, &'a Host)> {
    estate.compute_hosts_named(&machine.name).iter().map(|&at| (at, &estate.hosts[at])).collect()
}

/// For advice, from what has been read already.
pub(super) fn known_refusal(machine: &Machine, overview: &Overview) -> Option<Reason> {
    let clouds = overview.analyses().map(|(_, analysis)| &analysis.estate);
    let mut clouds =
        clouds.filter(|estate| machine.cloud() == CloudKind::Maas && estate.kind() == CloudKind::OpenStack);
    clouds.find_map(|estate| is_empty_host(estate, machine).err())
}

/// For advice that no guard of ours will check again. It also refuses when an OpenStack's hosts are not known.
pub(super) fn strict_refusal(machine: &Machine, overview: &Overview) -> Option<Reason> {
    let sources =
        overview.sources.iter().filter(|it| machine.cloud() == CloudKind::Maas && it.kind == CloudKind::OpenStack);
    let hosts = |source: &SourceState| {
        let unread = || Unread::Source(source.failure().map_or("it is still loading".into(), |it| it.reason.clone()));
        ComputeHosts {
            source: source.name.clone(),
            estate: source.analysis.as_ref().map(|it| it.estate.clone()).ok_or_else(unread),
        }
    };
    let is_deployed = machine.cloud() == CloudKind::Maas && matches!(machine.phase, Phase::Running | Phase::Stopped);
    let left_out = overview.left_out.first().filter(|_| is_deployed);
    let left_out = left_out.map(|source| Reason::ComputeHostsLeftOut { source: source.clone() });
    sources.map(hosts).find_map(|hosts| hosts.judge(machine).err()).or(left_out)
}

impl ComputeHosts {
    /// Gives the source's name if this MAAS machine is an empty compute host there.
    pub(super) fn judge(&self, machine: &Machine) -> Result<Option<&Text>, Reason> {
        let unread = |error| match machine.phase {
            Phase::Running | Phase::Stopped => Err(Reason::ComputeHostsUnread { source: self.source.clone(), error }),
            _ => Ok(None),
        };
        match &self.estate {
            Ok(estate) if estate.nova().is_some_and(|nova| nova.sees_hosts) => {
                Ok(is_empty_host(estate, machine)?.then_some(&self.source))
            }
            Ok(_) => unread(None),
            Err(cause) => unread(Some(cause.to_string().into())),
        }
    }
}

/// False if it is no compute host, and an error if it is one that is in use.
fn is_empty_host(estate: &Estate, machine: &Machine) -> Result<bool, Reason> {
    let (hosts, source) = (hosts_named_like(estate, machine), estate.source.clone());
    let servers: usize = hosts.iter().map(|(position, _)| estate.guests(*position).len()).sum();
    // Placement also counts the servers that have not been read, or that this account cannot see.
    let inventories = hosts.iter().flat_map(|(_, host)| &host.inventories).collect_vec();
    if servers > 0 || inventories.iter().any(|inventory| inventory.used > 0) {
        Err(Reason::ComputeHost { source, servers: (servers > 0 && estate.is_complete()).then_some(servers) })
    } else if !hosts.is_empty() && inventories.is_empty() && !estate.is_complete() {
        Err(Reason::ComputeHostsUnread { source, error: None })
    } else {
        Ok(!hosts.is_empty())
    }
}
