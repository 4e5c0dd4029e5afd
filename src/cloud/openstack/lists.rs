//! Reading Nova's and Keystone's smaller lists.

use std::collections::{BTreeMap, HashSet};
use std::convert::identity;

use itertools::Itertools;
use jiff::Timestamp;

use super::keystone::Entity;
use super::paging::{MAX_PAGES, Pager, require_all_decoded};
use super::reader::Reader;
use super::request::ApiRequest;
use super::request::Service::{Compute, Identity};
use super::schedule::Part;
use super::servers::changed_since;
use super::wire;
use crate::cloud::store::Sequence;
use crate::cloud::{Cause, Error};
use crate::estate::{Access, Extent, Flavor, Text};

/// The last version in which a hypervisor has the counts that the weighers read.
const COUNTS_VERSION: u16 = 87;
/// From here on, migrations have UUIDs and pages, and can be listed by time.
pub const MIGRATIONS_VERSION: u16 = 59;
/// The newest come first, and Nova keeps them for years.
const MAX_MIGRATION_PAGES: usize = 10;

impl Reader {
    pub async fn read_services(&self, sequence: Sequence) -> Result<(), Error> {
        let (mut services, bad) =
            self.session.all::<wire::ComputeService>(Compute.at("os-services"), "services").await?;
        services.retain(|service| service.binary == "nova-compute");
        let mut mirror = self.mirror();
        let hosts = |services: &[wire::ComputeService]| services.iter().map(|of| of.host.clone()).collect_vec();
        let (old_hosts, in_down_cells) = (hosts(mirror.services.items()), mirror.hosts_in_down_cells().count());
        let changed = mirror.services.set(sequence, Some(services));
        mirror.after_edit(changed, &[Part::Usage]);
        let is_back = mirror.hosts_in_down_cells().count() < in_down_cells;
        let hosts_changed = old_hosts != hosts(mirror.services.items());
        mirror.after_edit(hosts_changed, &[Part::Hypervisors, Part::Cells, Part::Providers]);
        mirror.has_unread_hosts |= hosts_changed && mirror.hypervisors.get().is_some() && mirror.lacks_a_hypervisor();
        mirror.after_edit(
            is_back,
            &[Part::Hypervisors, Part::Servers, Part::Groups, Part::Migrations, Part::Allocations],
        );
        if is_back {
            mirror.migrations_read_at = None;
        }
        bad
    }

    pub async fn read_hypervisors(&self, sequence: Sequence) -> Result<(), Error> {
        let providers_before = self.mirror().new_providers.clone();
        let query = Compute.at("os-hypervisors/detail").max_microversion(COUNTS_VERSION);
        let (mut hypervisors, bad) =
            self.session.all_by::<wire::Hypervisor>(query, "hypervisors", |of| Some(&of.id)).await?;
        self.edit(&[], |mirror| {
            // Nova leaves out the hosts of a cell that is down.
            let in_down_cells: HashSet<_> = mirror.hosts_in_down_cells().collect();
            let kept = mirror.hypervisors.items().iter().filter(|known| in_down_cells.contains(&known.service.host));
            hypervisors.extend(kept.cloned());
            let hypervisors = hypervisors.into_iter().unique_by(|hypervisor| hypervisor.id.clone()).collect();
            mirror.has_unread_hosts = false;
            mirror.new_providers.retain(|id| !providers_before.contains(id));
            mirror.hypervisors.set(sequence, Some(hypervisors)) || !providers_before.is_empty()
        });
        bad
    }

    pub async fn read_aggregates(&self, sequence: Sequence) -> Result<(), Error> {
        let (aggregates, bad) = self.session.all(Compute.at("os-aggregates"), "aggregates").await?;
        // With one left out, its hosts would seem to be in the wrong zone.
        bad?;
        self.edit(&[Part::AggregateMembers], |mirror| mirror.aggregates.set(sequence, Some(aggregates)));
        Ok(())
    }

    /// Only for an account that cannot read the aggregates, which otherwise give the zones.
    pub async fn read_zones(&self, sequence: Sequence) -> Result<(), Error> {
        if self.mirror().sees_hosts() {
            return Ok(());
        }
        let query = Compute.at("os-availability-zone");
        let (zones, bad) = self.session.all::<wire::Zone>(query, "availabilityZoneInfo").await?;
        let names = zones.into_iter().map(|zone| zone.name).filter(|name| !name.starts_with("blazar_"));
        self.edit(&[], |mirror| mirror.zones.set(sequence, Some(names.sorted().collect())));
        bad
    }

    pub async fn read_projects(&self, sequence: Sequence) -> Result<(), Error> {
        let (projects, bad) = match self.session.all::<Entity>(Identity.at("projects"), "projects").await {
            Err(error) if error.status() == Some(403) => {
                self.session.all(Identity.at("auth/projects"), "projects").await?
            }
            outcome => outcome?,
        };
        let names = projects.into_iter().map(|project| (project.id, project.name)).collect();
        self.edit(&[Part::Quotas], |mirror| mirror.projects.set(sequence, Some(names)));
        bad
    }

    pub async fn read_flavors(&self, sequence: Sequence) -> Result<(), Error> {
        let query = Compute.at("flavors/detail").with("is_public", "None");
        let (listed, bad) = self.session.all(query, "flavors").await?;
        let flavors =
            self.session.each(listed.into_iter().map(|flavor| self.with_specs_and_access(flavor)).collect()).await?;
        self.edit(&[], |mirror| mirror.flavors.set(sequence, Some(flavors)));
        bad
    }

    async fn with_specs_and_access(&self, mut flavor: wire::Flavor) -> Result<Flavor, Error> {
        if flavor.extra_specs.is_none() {
            let specs =
                self.session.find::<wire::Specs>(Compute.record("flavors", &flavor.id, "os-extra_specs")).await?;
            flavor.extra_specs = specs.map(|specs| specs.extra_specs);
        }
        let account = self.mirror().account.clone();
        let access = match flavor.is_public {
            Some(true) | None => Access::Public,
            // Others are shown a private flavor only if their project may use it.
            Some(false) if !account.admin => Access::Projects(account.project.into_iter().collect()),
            Some(false) => {
                let query = Compute.record("flavors", &flavor.id, "os-flavor-access");
                match self.session.all::<wire::Grant>(query, "flavor_access").await {
                    Ok((grants, Ok(()))) => {
                        Access::Projects(grants.into_iter().map(|to| to.tenant_id).sorted().collect())
                    }
                    Err(error) if !matches!(error.status(), Some(403 | 404)) => return Err(error),
                    _ => Access::Unknown,
                }
            }
        };
        Ok(flavor.with(access))
    }

    /// This list is cut at a limit that we cannot know, and has no link to the rest: only an empty page ends it.
    pub async fn read_groups(&self, sequence: Sequence) -> Result<(), Error> {
        let list = Compute.at("os-server-groups");
        let list = if self.mirror().account.admin { list.with("all_projects", true) } else { list };
        let (mut groups, mut bad, mut offset) = (BTreeMap::new(), Vec::new(), 0);
        for _ in 0..MAX_PAGES {
            let query = if offset == 0 { list.clone() } else { list.clone().with("offset", offset) };
            let page = self.session.get(&query).await?.list(Some("server_groups"), wire::Group::known).await?;
            let before = groups.len();
            offset += page.items.len() + page.bad.len();
            groups.extend(page.items.into_iter().flatten().map(|group| (group.id.clone(), group)));
            bad.extend(page.bad);
            if groups.len() == before {
                let groups = groups.into_values().sorted_by_key(|group| group.name.clone()).collect();
                self.edit(&[], |mirror| mirror.groups.set(sequence, Some(groups)));
                return require_all_decoded(&bad);
            }
        }
        Err(Cause::EndlessList { list: "server groups", pages: MAX_PAGES }.into())
    }

    /// Reads those that changed since the last read, or all of them if `migrations_read_at` is `None`.
    pub async fn read_migrations(&self, sequence: Sequence) -> Result<(), Error> {
        let began = Timestamp::now();
        let is_by_time = self.session.compute().await?.version >= MIGRATIONS_VERSION;
        let since = self.mirror().migrations_read_at.filter(|_| is_by_time);
        self.store_migrations(sequence, since.into_iter().fold(Compute.at("os-migrations"), changed_since)).await?;
        self.edit(&[], |mirror| {
            mirror.migrations_read_at = Some(self.session.in_nova_time(began));
            // Until the servers are all read, it is not known whose migrations matter.
            if mirror.extent == Some(Extent::Whole) {
                mirror.forget_old_migrations(self.session.in_nova_time(began));
            }
            since.is_none() && mirror.migrations.drop_unseen_since(sequence)
        });
        Ok(())
    }

    /// This finds what `read_migrations` can miss: a very old migration, and one so new that it has no time of change.
    pub async fn read_migrations_from(&self, host: &Text) -> Result<(), Error> {
        self.store_migrations(Sequence::next(), Compute.at("os-migrations").with("source_compute", host)).await
    }

    async fn store_migrations(&self, sequence: Sequence, query: ApiRequest) -> Result<(), Error> {
        let mut pager = Pager::new(query, "migrations");
        while !pager.done && pager.pages < MAX_MIGRATION_PAGES {
            // A record that cannot be decoded is skipped. Only the name of the server's previous host is lost.
            let page = pager.next(&self.session, identity::<wire::Migration>).await?;
            for migration in page.items {
                let key = migration.uuid.clone().filled().unwrap_or_else(|| migration.id.to_string().into());
                self.edit(&[], |mirror| mirror.migrations.set(sequence, key, Some(migration)));
            }
        }
        Ok(())
    }
}
