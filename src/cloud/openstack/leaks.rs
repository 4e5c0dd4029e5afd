//! Allocations that belong to no server and no migration.

use std::collections::HashSet;

use itertools::Itertools;

use super::capacity::provider;
use super::ledger::Ticket;
use super::lists::MIGRATIONS_VERSION;
use super::reader::Reader;
use super::schedule::Part;
use super::{assemble, wire};
use crate::cloud::Error;
use crate::estate::{Estate, Extent, Host, Leak, MEMORY, Machine, Text};

/// The hosts that hold more than their servers account for. Allocations cost a request a host, so no others are read.
fn suspects(estate: &Estate) -> impl Iterator<Item = &Host> {
    let claim = |machine: &Machine| {
        let stated = machine.server().and_then(|server| server.shape.specs.get("resources:MEMORY_MB")?.parse().ok());
        stated.unwrap_or(machine.memory_mib)
    };
    let is_suspect = move |&(position, host): &(usize, &Host)| match estate.guests(position) {
        [] => host.inventories.iter().any(|inventory| inventory.used > 0),
        guests => {
            let claimed = guests.iter().map(|&guest| claim(&estate.machines[guest])).fold(0, u64::saturating_add);
            host.inventories_of(MEMORY).map(|inventory| inventory.used).fold(0, u64::saturating_add) > claimed
        }
    };
    estate.hosts.iter().enumerate().filter(is_suspect).map(|(_, host)| host)
}

/// Those of the leaks that nothing read since has disproved.
pub fn standing(leaks: &[Leak], estate: &Estate) -> Vec<Leak> {
    if leaks.is_empty() {
        return Vec::new();
    }
    let hosts: HashSet<_> = suspects(estate).map(|host| &host.name).collect();
    leaks
        .iter()
        .filter(|leak| hosts.contains(&leak.host) && estate.machine(&leak.consumer).is_none())
        .cloned()
        .collect()
}

impl Reader {
    pub async fn read_leaks(&self, ticket: Ticket) -> Result<(), Error> {
        let hosts = {
            let mirror = self.mirror();
            let can_tell = mirror.account.admin
                && mirror.microversion >= MIGRATIONS_VERSION
                && !mirror.schedule.is_hidden(Part::Migrations)
                && mirror.hosts_in_down_cells().next().is_none();
            if !can_tell {
                return Ok(());
            }
            let estate = assemble::estate(&mirror, &Text::default(), self.session.login(), Extent::Whole);
            suspects(&estate).map(|host| (host.id.clone(), host.name.clone())).collect_vec()
        };
        let found = self.session.each(hosts.iter().map(|(id, name)| self.leaks_on(id, name)).collect()).await?;
        self.edit(&[], |mirror| mirror.leaks.set(ticket, Some(found.concat())));
        Ok(())
    }

    /// A consumer may be a server or a migration that began a moment ago, or one that is just ending. So a new one
    /// counts only when Nova denies it, and the allocation is still there afterwards.
    async fn leaks_on(&self, id: &Text, host: &Text) -> Result<Vec<Leak>, Error> {
        let first = self.unexplained(id, host).await?;
        let (known, new): (Vec<_>, Vec<_>) =
            first.into_iter().partition(|leak| self.mirror().leaks.items().contains(leak));
        if new.is_empty() {
            return Ok(known);
        }
        self.read_migrations(Ticket::take()).await?;
        let mut denied = known;
        for leak in new {
            // A soft-deleted server is in no list, and yet rightly keeps its allocation.
            if !self.exists(&leak.consumer).await? {
                denied.push(leak);
            }
        }
        Ok(self.unexplained(id, host).await?.into_iter().filter(|leak| denied.contains(leak)).collect())
    }

    async fn unexplained(&self, id: &Text, host: &Text) -> Result<Vec<Leak>, Error> {
        let held = self.session.find::<wire::Allocations>(provider(id, "allocations")).await?;
        let mirror = self.mirror();
        let is_owned = |consumer: &Text| {
            mirror.servers.get(consumer).is_some() || mirror.migrations.get(consumer).is_some_and(|of| !of.is_over())
        };
        let orphans = held.into_iter().flat_map(|held| held.allocations).filter(|(consumer, _)| !is_owned(consumer));
        Ok(orphans.map(|(consumer, held)| Leak { consumer, host: host.clone(), resources: held.resources }).collect())
    }
}
