//! Placement's own aggregates: its copies of Nova's, and those through which storage is shared.

use std::collections::HashSet;

use itertools::Itertools;

use super::capacity::provider;
use super::mirror::{AggregateMembers, ProviderUsage};
use super::reader::Reader;
use super::request::Service::Placement;
use super::wire;
use crate::cloud::Error;
use crate::cloud::store::Sequence;
use crate::estate::{Scheduler, Text};

const SHARES: &str = "MISC_SHARES_VIA_AGGREGATE";

/// Whether the scheduler takes this aggregate's members from Placement. For other aggregates it uses Nova's list.
fn is_read_from_placement(aggregate: &wire::Aggregate, settings: &Scheduler) -> bool {
    aggregate.metadata.keys().any(|key| {
        *key == "availability_zone"
            || (settings.limit_tenants_to_placement_aggregate && key.starts_with("filter_tenant_id"))
            || (settings.enable_isolated_aggregate_filtering && key.starts_with("trait:"))
    })
}

impl Reader {
    pub async fn read_members(&self, sequence: Sequence) -> Result<(), Error> {
        let settings = self.session.login().scheduler.clone().unwrap_or_default();
        let matters = |of: &&wire::Aggregate| !of.hosts.is_empty() && is_read_from_placement(of, &settings);
        let aggregates = self.mirror().aggregates.items().iter().filter(matters).cloned().collect_vec();
        let read = async |of: wire::Aggregate| {
            let providers = self.trees_in(std::slice::from_ref(&of.uuid)).await?;
            Ok((of.name, AggregateMembers { hosts: of.hosts.into_iter().collect(), providers }))
        };
        let members = self.session.each(aggregates.into_iter().map(read).collect()).await?;
        self.edit(&[], |mirror| mirror.members.set(sequence, Some(members.into_iter().collect())));
        self.read_sharers(sequence).await
    }

    async fn read_sharers(&self, sequence: Sequence) -> Result<(), Error> {
        let sharing =
            |(id, held): (&Text, &ProviderUsage)| held.traits.iter().any(|name| name == SHARES).then(|| id.clone());
        let ids = self.mirror().usage.iter().filter_map(sharing).collect_vec();
        let read = async |id: Text| {
            let found = self.session.find::<wire::ProviderAggregates>(provider(&id, "aggregates")).await?;
            let aggregates = found.map(|found| found.aggregates).unwrap_or_default();
            Ok((id, if aggregates.is_empty() { HashSet::new() } else { self.trees_in(&aggregates).await? }))
        };
        let sharers = self.session.each(ids.into_iter().map(read).collect()).await?;
        self.edit(&[], |mirror| mirror.sharers.set(sequence, Some(sharers.into_iter().collect())));
        Ok(())
    }

    /// The root providers of the members of any of these aggregates.
    async fn trees_in(&self, aggregates: &[Text]) -> Result<HashSet<Text>, Error> {
        let query = Placement.at("resource_providers").with("member_of", format!("in:{}", aggregates.join(",")));
        let (providers, bad) = self.session.all::<wire::Provider>(query, "resource_providers").await?;
        bad.map(|()| providers.iter().map(|provider| provider.root().clone()).collect())
    }
}
