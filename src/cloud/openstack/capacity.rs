//! Reading capacity from Placement, in as few requests as it allows.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;

use super::ledger::Ticket;
use super::mirror::{Holding, Mirror};
use super::reader::{Reader, locked};
use super::schedule::Part;
use super::session::Query;
use super::session::Service::Placement;
use super::wire::{self, Level, Provider};
use crate::cloud::Error;
use crate::estate::{DISK, MEMORY, Text};

/// From here on, a summary has every class of every provider in a matching tree.
const SUMMARY_VERSION: u16 = 29;
/// When the summary leaves out more providers than this, a second summary is cheaper than reading each.
const FEW_OMISSIONS: usize = 8;

pub fn provider(id: &str, aspect: &str) -> Query {
    Placement.about("resource_providers", id, aspect)
}

impl Mirror {
    fn has_inventories_of(&self, provider: &Provider) -> bool {
        self.inventories.get(&provider.uuid).is_some_and(|read| read.generation >= provider.generation)
    }

    pub fn inventories_to_read(&self) -> impl Iterator<Item = &Provider> {
        self.providers.items().iter().filter(|provider| !self.has_inventories_of(provider))
    }
}

impl Reader {
    /// A search for the least of anything sums up, in one reply, every provider that has some left.
    pub async fn read_usage(&self, ticket: Ticket) -> Result<(), Error> {
        let mut summaries = BTreeMap::new();
        if self.session.placement().await?.version >= SUMMARY_VERSION {
            summaries = self.summaries(DISK).await?;
            let known = self.mirror().providers.items().len();
            if summaries.is_empty() || known > summaries.len() + FEW_OMISSIONS {
                summaries.extend(self.summaries(MEMORY).await?);
            }
        }
        let covered = summaries.keys().cloned().collect();
        let holdings = summaries.into_iter().map(|(id, summary)| {
            let traits = locked(&self.interner).traits(summary.traits);
            (id, Holding { levels: summary.resources, traits, generation: None })
        });
        let holdings = holdings.collect_vec();
        self.edit(&[Part::Providers, Part::Hypervisors, Part::Leaks], |mirror| {
            let changed = mirror.summarised.set(ticket, Some(covered));
            holdings
                .into_iter()
                .fold(changed, |changed, (id, new)| mirror.holdings.set(ticket, id, Some(new)) | changed)
        });
        Ok(())
    }

    async fn summaries(&self, class: &str) -> Result<BTreeMap<Text, wire::Summary>, Error> {
        let query = Placement.at("allocation_candidates").with("resources", format!("{class}:1"));
        Ok(self.session.json::<wire::Candidates>(query).await?.provider_summaries)
    }

    pub async fn read_providers(&self, ticket: Ticket) -> Result<(), Error> {
        if self.mirror().summarised.get().is_none() {
            return Ok(());
        }
        let query = Placement.at("resource_providers");
        let (providers, odd) = self.session.all::<Provider>(query, "resource_providers").await?;
        // A host without its provider would seem to have lost its traits.
        odd?;
        let ids: HashSet<Text> = providers.iter().map(|provider| provider.uuid.clone()).collect();
        self.edit(&[Part::Inventories], |mirror| {
            mirror.holdings.drop_if(ticket, |id| !ids.contains(id));
            mirror.inventories.drop_if(ticket, |id| !ids.contains(id));
            mirror.providers.set(ticket, Some(providers))
        });
        self.read_unsummarised(false).await
    }

    /// Reads one by one the providers that the summary leaves out: all, or those that may have changed.
    pub async fn read_unsummarised(&self, all: bool) -> Result<(), Error> {
        let (due, touched) = {
            let mut mirror = self.mirror();
            let touched = std::mem::take(&mut mirror.touched);
            let is_omitted = |of: &&Provider| mirror.summarised.get().is_some_and(|ids| !ids.contains(&of.uuid));
            let is_known =
                |of: &Provider| mirror.holdings.get(&of.uuid).and_then(|held| held.generation) == Some(of.generation);
            let omitted = mirror.providers.items().iter().filter(is_omitted);
            (omitted.filter(|of| all || !is_known(of) || touched.contains(&of.name)).cloned().collect_vec(), touched)
        };
        let outcome = self.session.each(due.iter().map(|provider| self.read_holding(provider)).collect()).await;
        outcome.map(drop).inspect_err(|_| self.mirror().touched.extend(touched))
    }

    async fn read_holding(&self, of: &Provider) -> Result<(), Error> {
        let ticket = Ticket::take();
        let Some(wire::Usages { usages }) = self.session.find(provider(&of.uuid, "usages")).await? else {
            return Ok(());
        };
        if !self.mirror().has_inventories_of(of) {
            self.read_inventory(&of.uuid).await?;
        }
        let generation = Some(of.generation);
        let known = self
            .mirror()
            .holdings
            .get(&of.uuid)
            .filter(|held| held.generation == generation)
            .map(|held| held.traits.clone());
        let traits = match known {
            Some(traits) => traits,
            None => {
                let Some(wire::Traits { traits }) = self.session.find(provider(&of.uuid, "traits")).await? else {
                    return Ok(());
                };
                locked(&self.interner).traits(traits)
            }
        };
        self.edit(&[Part::Hypervisors, Part::Leaks], |mirror| {
            let inventories = mirror.inventories.get(&of.uuid).into_iter().flat_map(|read| &read.inventories);
            let level = |(class, inventory): (&Text, &wire::Inventory)| {
                (class.clone(), Level { capacity: inventory.capacity(), used: usages.get(class).copied().unwrap_or(0) })
            };
            let holding = Holding { levels: inventories.map(level).collect(), traits, generation };
            mirror.holdings.set(ticket, of.uuid.clone(), Some(holding))
        });
        Ok(())
    }

    /// There is no bulk form, so each is kept until its provider's generation rises.
    pub async fn read_inventories(&self) -> Result<(), Error> {
        let ids = self.mirror().inventories_to_read().map(|provider| provider.uuid.clone()).collect_vec();
        self.session.each(ids.iter().map(|id| self.read_inventory(id)).collect()).await.map(drop)
    }

    async fn read_inventory(&self, id: &Text) -> Result<(), Error> {
        let ticket = Ticket::take();
        let inventories = self.session.find(provider(id, "inventories")).await?;
        self.edit(&[], |mirror| mirror.inventories.set(ticket, id.clone(), inventories));
        Ok(())
    }
}
