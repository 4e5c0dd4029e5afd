//! Reading capacity from Placement, in as few requests as it allows.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;

use super::mirror::{Mirror, ProviderUsage};
use super::reader::Reader;
use super::request::ApiRequest;
use super::request::Service::Placement;
use super::schedule::Part;
use super::unmapped;
use super::wire::{self, Level, Provider};
use crate::cloud::Error;
use crate::cloud::lock::locked;
use crate::cloud::store::Sequence;
use crate::estate::{DISK, MEMORY, Text};

/// From here on, a summary has every class of every provider in a matching tree.
const SUMMARY_VERSION: u16 = 29;
/// When the summary leaves out more providers than this, a second summary is cheaper than reading each.
const FEW_OMISSIONS: usize = 8;

pub fn provider(id: &str, subpath: &str) -> ApiRequest {
    Placement.record("resource_providers", id, subpath)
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
    /// Asks for candidates with one unit of disk. The reply has a summary of every provider that has any disk left.
    pub async fn read_usage(&self, sequence: Sequence) -> Result<(), Error> {
        let mut summaries = BTreeMap::new();
        if self.session.placement().await?.version >= SUMMARY_VERSION {
            summaries = self.summaries(DISK).await?;
            let known = self.mirror().providers.items().len();
            if summaries.is_empty() || known > summaries.len() + FEW_OMISSIONS {
                summaries.extend(self.summaries(MEMORY).await?);
            }
        }
        let covered = summaries.keys().cloned().collect();
        let usage = summaries.into_iter().map(|(id, summary)| {
            let traits = locked(&self.interner).traits(summary.traits);
            (id, ProviderUsage { levels: summary.resources, traits, generation: None })
        });
        let usage = usage.collect_vec();
        self.edit(&[Part::Providers, Part::Hypervisors, Part::Allocations], |mirror| {
            let changed = mirror.summarised.set(sequence, Some(covered));
            usage.into_iter().fold(changed, |changed, (id, new)| mirror.usage.set(sequence, id, Some(new)) | changed)
        });
        Ok(())
    }

    async fn summaries(&self, class: &str) -> Result<BTreeMap<Text, wire::Summary>, Error> {
        let query = Placement.at("allocation_candidates").with("resources", format!("{class}:1"));
        Ok(self.session.json::<wire::Candidates>(query).await?.provider_summaries)
    }

    pub async fn read_providers(&self, sequence: Sequence) -> Result<(), Error> {
        if self.mirror().summarised.get().is_none() {
            return Ok(());
        }
        let query = Placement.at("resource_providers");
        let (providers, bad) = self.session.all::<Provider>(query, "resource_providers").await?;
        // A host without its provider would seem to have lost its traits.
        bad?;
        let ids: HashSet<Text> = providers.iter().map(|provider| provider.uuid.clone()).collect();
        self.edit(&[Part::Inventories, Part::Allocations], |mirror| {
            mirror.consumers.drop_if(sequence, |id| !ids.contains(id));
            mirror.usage.drop_if(sequence, |id| !ids.contains(id));
            mirror.inventories.drop_if(sequence, |id| !ids.contains(id));
            if let Some(old) = mirror.providers.get() {
                let old: HashSet<_> = old.iter().map(|provider| &provider.uuid).collect();
                mirror.new_providers.extend(ids.iter().filter(|id| !old.contains(id)).cloned());
            }
            // Nothing but the list of hypervisors shows that a host has been mapped to its cell.
            if !mirror.new_providers.is_empty() || !unmapped::hosts(mirror).is_empty() {
                mirror.schedule.mark_stale(&[Part::Hypervisors]);
            }
            mirror.providers.set(sequence, Some(providers))
        });
        self.read_unsummarised(false).await
    }

    /// Reads one by one the providers that the summary leaves out: all, or those that may have changed.
    pub async fn read_unsummarised(&self, all: bool) -> Result<(), Error> {
        let (due, changed_nodes) = {
            let mut mirror = self.mirror();
            let changed_nodes = std::mem::take(&mut mirror.changed_nodes);
            let is_omitted = |of: &&Provider| mirror.summarised.get().is_some_and(|ids| !ids.contains(&of.uuid));
            let is_known =
                |of: &Provider| mirror.usage.get(&of.uuid).and_then(|held| held.generation) == Some(of.generation);
            let omitted = mirror.providers.items().iter().filter(is_omitted);
            (
                omitted.filter(|of| all || !is_known(of) || changed_nodes.contains(&of.name)).cloned().collect_vec(),
                changed_nodes,
            )
        };
        let outcome = self.session.each(due.iter().map(|provider| self.read_provider_usage(provider)).collect()).await;
        outcome.map(drop).inspect_err(|_| self.mirror().changed_nodes.extend(changed_nodes))
    }

    async fn read_provider_usage(&self, of: &Provider) -> Result<(), Error> {
        let sequence = Sequence::next();
        let Some(wire::Usages { usages }) = self.session.find(provider(&of.uuid, "usages")).await? else {
            return Ok(());
        };
        if !self.mirror().has_inventories_of(of) {
            self.read_inventory(&of.uuid).await?;
        }
        let generation = Some(of.generation);
        let known = self
            .mirror()
            .usage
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
        self.edit(&[Part::Hypervisors, Part::Allocations], |mirror| {
            let inventories = mirror.inventories.get(&of.uuid).into_iter().flat_map(|read| &read.inventories);
            let level = |(class, inventory): (&Text, &wire::Inventory)| {
                (class.clone(), Level { capacity: inventory.capacity(), used: usages.get(class).copied().unwrap_or(0) })
            };
            let usage = ProviderUsage { levels: inventories.map(level).collect(), traits, generation };
            mirror.usage.set(sequence, of.uuid.clone(), Some(usage))
        });
        Ok(())
    }

    /// There is no bulk form, so each is kept until its provider's generation rises.
    pub async fn read_inventories(&self) -> Result<(), Error> {
        let ids = self.mirror().inventories_to_read().map(|provider| provider.uuid.clone()).collect_vec();
        self.session.each(ids.iter().map(|id| self.read_inventory(id)).collect()).await.map(drop)
    }

    async fn read_inventory(&self, id: &Text) -> Result<(), Error> {
        let sequence = Sequence::next();
        let inventories = self.session.find(provider(id, "inventories")).await?;
        self.edit(&[], |mirror| mirror.inventories.set(sequence, id.clone(), inventories));
        Ok(())
    }
}
