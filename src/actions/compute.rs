//! A MAAS machine can be a compute host of an OpenStack, which MAAS knows nothing of.

use crate::cloud::Refresh;
use std::sync::Arc;

use futures_util::future::join_all;
use itertools::Itertools;

use super::Actions;
use super::local_machine::same_host;
use super::reading::answering;
use crate::cloud::Need;
use crate::estate::words::counted;
use crate::estate::{CloudKind, Estate, Host, Machine, Phase, Text};
use crate::live::Live;

/// The hosts of one OpenStack source, or why they are not known.
pub(super) struct ComputeHosts {
    source: Text,
    watched: bool,
    estate: Result<Arc<Estate>, Text>,
}

/// Whether hosts that were read before must be read again.
pub(super) type IsStale<'a> = &'a (dyn Fn(&Estate) -> bool + Sync);

impl Actions {
    pub(super) async fn compute_hosts(&self, is_stale: IsStale<'_>) -> Vec<ComputeHosts> {
        let mut reads = Vec::new();
        for (live, watched) in [(&self.live, true), (&self.unwatched, false)] {
            let sources = live.overview().sources.into_iter().enumerate();
            for (position, source) in sources.filter(|(_, source)| source.kind == CloudKind::OpenStack) {
                reads.push(async move {
                    let estate = read(live, position, watched, is_stale).await;
                    ComputeHosts { source: source.name, watched, estate }
                });
            }
        }
        join_all(reads).await
    }
}

async fn read(live: &Live, source: usize, watched: bool, is_stale: IsStale<'_>) -> Result<Arc<Estate>, Text> {
    let state = live.overview().sources.swap_remove(source);
    let is_first_use = !watched && state.analysis.is_none() && state.failure().is_none();
    if is_first_use {
        live.read_source(source, &Need::Machines(Vec::new())).await;
    }
    let client = answering(live, source).await?;
    // A load passes over a list that fails. Reading again does not.
    let holds = |estate: &Arc<Estate>| estate.gaps.is_empty() && (is_first_use || !is_stale(estate));
    match client.estate().filter(holds) {
        Some(estate) => Ok(estate),
        None => client
            .read_for_guards(&[], Refresh::WithAllHosts)
            .await
            .map(|reading| reading.estate)
            .map_err(|error| Text::from(error.to_string())),
    }
}

/// The compute hosts with the machine's name, and their positions. One service can have many nodes.
pub(super) fn namesakes<'a>(estate: &'a Estate, machine: &Machine) -> Vec<(usize, &'a Host)> {
    let named = |host: &Host| {
        host.compute().is_some_and(|host| [&host.service, &host.node].iter().any(|name| same_host(name, &machine.name)))
    };
    estate.hosts.iter().enumerate().filter(|(_, host)| named(host)).collect()
}

impl ComputeHosts {
    /// An error refuses the release of this MAAS machine; a sentence goes into its plan.
    pub(super) fn judge(&self, machine: &Machine) -> Result<Option<String>, String> {
        let source = &self.source;
        let may_run = matches!(machine.phase, Phase::Running | Phase::Stopped);
        let estate = match &self.estate {
            Ok(estate) if estate.nova().is_some_and(|nova| nova.sees_hosts) => estate,
            Err(reason) if may_run && self.watched => {
                return Err(format!("it may be a compute host of {source}, which cannot be read: {reason}"));
            }
            _ => return Ok(may_run.then(|| format!("Not checked: whether it is a compute host of {source}."))),
        };
        let hosts = namesakes(estate, machine);
        let servers: usize = hosts.iter().map(|(position, _)| estate.guests(*position).len()).sum();
        // Placement counts the servers that have not been read, or that this account cannot see.
        let inventories = hosts.iter().flat_map(|(_, host)| &host.inventories).collect_vec();
        let load = match servers {
            _ if hosts.is_empty() => return Ok(None),
            1.. if estate.is_complete() => counted(servers, "server"),
            _ if servers > 0 || inventories.iter().any(|inventory| inventory.used > 0) => "servers".into(),
            _ if inventories.is_empty() && !estate.is_complete() => "an unknown load".into(),
            _ => return Ok(Some(format!("It is a compute host of {source}, with no servers."))),
        };
        Err(format!("it is a compute host of {source}, with {load} on it"))
    }
}
