//! Compares Placement's allocations with Nova's servers and migrations.
//!
//! The two are read at different moments, and a server or a migration may begin or end in between. So whatever seems
//! wrong on a host is only a suspect. It counts if Nova and then Placement, asked again, still disagree.

use std::collections::{BTreeMap, HashMap, HashSet};

use itertools::Itertools;
use jiff::Timestamp;

use super::capacity::provider;
use super::lists::MIGRATIONS_VERSION;
use super::mirror::{Audit, Consumers, Mirror};
use super::reader::Reader;
use super::request::Service::Placement;
use super::schedule::Part;
use super::{assemble, unexplained, wire};
use crate::cloud::Error;
use crate::cloud::store::Sequence;
use crate::estate::{DISK, Estate, Extent, Host, Leak, Mismatch, MismatchKind, Text};

/// A consumer that holds `resources` on a host where it should not, or that holds nothing on its own host.
struct Suspect<'a> {
    consumer: Text,
    host: &'a Host,
    resources: BTreeMap<Text, u64>,
}

impl Suspect<'_> {
    fn mismatch(&self, name: &Text, kind: MismatchKind) -> Mismatch {
        Mismatch { server: self.consumer.clone(), name: name.clone(), host: self.host.name.clone(), kind }
    }
}

impl Mirror {
    /// Whether every server and migration that may hold an allocation can be listed.
    fn can_audit(&self) -> bool {
        self.account.admin
            && self.microversion >= MIGRATIONS_VERSION
            && !self.schedule.is_hidden(Part::Migrations)
            && self.hosts_in_down_cells().next().is_none()
    }
}

impl Reader {
    /// Notes who holds allocations on each host, so that `read_allocations` has to read only the hosts that differ.
    pub async fn read_all_consumers(&self) -> Result<(), Error> {
        let ids = {
            let mirror = self.mirror();
            let roots = mirror.providers.items().iter().filter(|it| *it.root() == it.uuid && mirror.can_audit());
            let is_used = |id: &Text| mirror.usage.get(id).is_some_and(|it| it.levels.values().any(|of| of.used > 0));
            roots.map(|it| it.uuid.clone()).filter(is_used).collect_vec()
        };
        self.session
            .each(ids.iter().map(|id| async { self.allocations_on(id).await.map(drop) }).collect())
            .await
            .map(drop)
    }

    /// By consumer. `None` if there is no such provider.
    async fn allocations_on(&self, id: &Text) -> Result<Option<BTreeMap<Text, wire::Allocation>>, Error> {
        let sequence = Sequence::next();
        let read = self.session.find::<wire::Allocations>(provider(id, "allocations")).await?;
        let consumers = read.as_ref().map(|it| Consumers::of(it.resource_provider_generation, it.allocations.keys()));
        self.mirror().consumers.set(sequence, id.clone(), consumers);
        Ok(read.map(|it| it.allocations))
    }

    pub async fn read_allocations(&self, sequence: Sequence) -> Result<(), Error> {
        let (positions, estate) = {
            let mirror = self.mirror();
            if !mirror.can_audit() {
                return Ok(());
            }
            let estate = assemble::estate(&mirror, &Text::default(), self.session.login(), Extent::Whole);
            (unexplained::hosts(&estate, &mirror), estate)
        };
        let reads = positions.iter().map(|&position| self.suspects_on(&estate, position));
        let suspects = self.session.each(reads.collect()).await?.into_iter().flatten();
        let (servers, others): (Vec<_>, Vec<_>) = suspects.partition(|it| estate.machine(&it.consumer).is_some());

        let mut audit = self.examine_unknown_consumers(others).await?;
        let mismatches = self.session.each(servers.iter().map(|it| self.examine_server(&estate, it)).collect()).await?;
        audit.mismatches.extend(mismatches.into_iter().flatten());
        let faulty: HashSet<_> =
            audit.leaks.iter().map(|it| &it.host).chain(audit.mismatches.iter().map(|it| &it.host)).collect();
        let balanced = positions.into_iter().filter(|&position| !unexplained::has_wrong_usage(&estate, position));
        audit.balanced_hosts =
            balanced.map(|position| estate.hosts[position].name.clone()).filter(|name| faulty.contains(name)).collect();
        self.edit(&[], |mirror| mirror.audit.set(sequence, Some(audit)));
        Ok(())
    }

    async fn suspects_on<'a>(&self, estate: &'a Estate, position: usize) -> Result<Vec<Suspect<'a>>, Error> {
        let host = &estate.hosts[position];
        let Some(allocations) = self.allocations_on(&host.id).await? else { return Ok(Vec::new()) };
        let guests = estate.guests(position).iter().map(|&guest| &estate.machines[guest]);
        let lacking =
            guests.filter(|it| unexplained::needs_allocation(estate, it) && !allocations.contains_key(&it.id));
        let mut suspects =
            lacking.map(|it| Suspect { consumer: it.id.clone(), host, resources: BTreeMap::new() }).collect_vec();

        let mirror = self.mirror();
        let shares_disk = mirror.sharers.get().is_some_and(|sharers| sharers.contains_key(&host.id));
        for (consumer, wire::Allocation { resources }) in allocations {
            let is_suspect = match estate.machine(&consumer) {
                Some(_) if shares_disk && resources.keys().all(|class| *class == DISK) => false,
                Some(machine) => unexplained::has_left(estate, machine, &host.name),
                None => !mirror.explains_allocation(&consumer, self.session.in_nova_time(Timestamp::now())),
            };
            suspects.extend(is_suspect.then_some(Suspect { consumer, host, resources }));
        }
        Ok(suspects)
    }

    /// Each is a soft-deleted server, a server or migration that has only just begun, or a leak.
    async fn examine_unknown_consumers(&self, suspects: Vec<Suspect<'_>>) -> Result<Audit, Error> {
        let known: HashSet<Text> =
            self.mirror().audit.get().iter().flat_map(|audit| &audit.leaks).map(|it| it.consumer.clone()).collect();
        let has_new = suspects.iter().any(|it| !known.contains(&it.consumer));
        let soft_deleted = if has_new { self.soft_deleted_names().await? } else { HashMap::new() };
        let (mut audit, mut leaks) = (Audit::default(), Vec::new());
        for suspect in suspects {
            match soft_deleted.get(&suspect.consumer) {
                Some(name) => {
                    let kind = MismatchKind::SoftDeleted { resources: suspect.resources.clone() };
                    audit.mismatches.push(suspect.mismatch(name, kind));
                }
                None => leaks.push(suspect),
            }
        }

        let new = leaks.iter().filter(|it| !known.contains(&it.consumer));
        let services = new.filter_map(|it| Some(&it.host.compute()?.service)).unique();
        self.session.each(services.map(|service| self.read_migrations_from(service)).collect()).await?;
        let confirm = |suspect: Suspect<'_>| {
            let Suspect { consumer, host, resources } = suspect;
            let (is_known, host) = (known.contains(&consumer), host.name.clone());
            async move {
                let is_leak = is_known || self.is_leak(&consumer).await?;
                Ok(is_leak.then_some(Leak { consumer, host, resources }))
            }
        };
        audit.leaks =
            self.session.each(leaks.into_iter().map(confirm).collect()).await?.into_iter().flatten().collect();
        Ok(audit)
    }

    async fn is_leak(&self, consumer: &Text) -> Result<bool, Error> {
        let is_explained = self.mirror().explains_allocation(consumer, self.session.in_nova_time(Timestamp::now()));
        Ok(!is_explained && !self.exists(consumer).await? && !self.allocations_of(consumer).await?.is_empty())
    }

    async fn examine_server(&self, estate: &Estate, suspect: &Suspect<'_>) -> Result<Option<Mismatch>, Error> {
        let Suspect { consumer, host, resources } = suspect;
        self.read_by_id(std::slice::from_ref(consumer)).await?;
        let unchanged = self.usable_server(consumer).ok().flatten().filter(|now| Some(now) == estate.machine(consumer));
        let Some(machine) = unchanged else { return Ok(None) };

        let allocations = self.allocations_of(consumer).await?;
        let mirror = self.mirror();
        let is_hosts = |id: &Text| mirror.providers.items().iter().any(|it| it.uuid == *id && *it.root() == host.id);
        let (providers, other_providers): (Vec<_>, Vec<_>) = allocations.keys().cloned().partition(is_hosts);
        let kind = match (resources.is_empty(), providers.contains(&host.id)) {
            (true, false) => MismatchKind::NoAllocation { other_providers: [providers, other_providers].concat() },
            (false, true) => {
                let held = providers.iter().flat_map(|id| allocations[id].resources.clone());
                MismatchKind::OldHost { resources: held.into_grouping_map().sum().into_iter().collect(), providers }
            }
            (true, true) | (false, false) => return Ok(None),
        };
        Ok(Some(suspect.mismatch(&machine.name, kind)))
    }

    /// By provider.
    async fn allocations_of(&self, consumer: &Text) -> Result<BTreeMap<Text, wire::Allocation>, Error> {
        Ok(self.session.json::<wire::Allocations>(Placement.record("allocations", consumer, "")).await?.allocations)
    }
}
