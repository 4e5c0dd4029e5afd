//! Allocations that belong to no server and no migration.

use itertools::Itertools;

use super::capacity::provider;
use super::lists::MIGRATIONS_VERSION;
use super::reader::Reader;
use super::schedule::Part;
use super::{assemble, unexplained, wire};
use crate::cloud::Error;
use crate::cloud::store::Sequence;
use crate::estate::{Extent, Leak, Text};

impl Reader {
    pub async fn read_leaks(&self, sequence: Sequence) -> Result<(), Error> {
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
            unexplained::hosts(&estate).map(|host| (host.id.clone(), host.name.clone())).collect_vec()
        };
        let found = self.session.each(hosts.iter().map(|(id, name)| self.leaks_on(id, name)).collect()).await?;
        self.edit(&[], |mirror| mirror.leaks.set(sequence, Some(found.concat())));
        Ok(())
    }

    /// A consumer may be a server or a migration that began a moment ago, or one that is just ending. So a new one
    /// is a leak only if Nova does not know it, and the allocation is still there afterwards.
    async fn leaks_on(&self, id: &Text, host: &Text) -> Result<Vec<Leak>, Error> {
        let first = self.unexplained(id, host).await?;
        let (known, new): (Vec<_>, Vec<_>) =
            first.into_iter().partition(|leak| self.mirror().leaks.items().contains(leak));
        if new.is_empty() {
            return Ok(known);
        }
        self.read_migrations(Sequence::next()).await?;
        let mut confirmed = known;
        for leak in new {
            // A soft-deleted server is in no list, but correctly keeps its allocation.
            if !self.exists(&leak.consumer).await? {
                confirmed.push(leak);
            }
        }
        Ok(self.unexplained(id, host).await?.into_iter().filter(|leak| confirmed.contains(leak)).collect())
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
