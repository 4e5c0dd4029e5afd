//! Starts the mirror from the cache, so that only what has changed since has to be read before the source is live.

use itertools::Itertools;

use super::api::EVENTS_PER_PAGE;
use super::checkpoint::{Cached, Checkpoint, RowIds};
use super::reader::Reader;
use super::wire::{Event, Row};
use crate::cloud::Error;
use crate::cloud::http::Listing;
use crate::cloud::store::Sequence;

/// After more events than these pages hold, most machines have changed, and a first read is as quick.
const MOST_EVENT_PAGES: usize = 5;

impl Reader {
    pub fn checkpoint(&self) -> Option<Checkpoint> {
        let mirror = self.mirror();
        let current = mirror.machines.rows().filter(|row| !mirror.machines.is_stale(&row.machine.id));
        let ids = |row: &Row| {
            let ids =
                RowIds { rank: row.rank, host: row.host_id.clone(), vm: row.vm_id, labels: row.label_ids.clone() };
            (row.machine.id.clone(), ids)
        };
        Some(Checkpoint { newest_event: mirror.log.newest()?, rows: current.map(ids).collect() })
    }

    /// Puts the cached machines in the mirror, and marks those as stale that have had an event since.
    /// The zones and pools must have been read. Returns false if the cache is too old to be of use.
    pub async fn start_from(&self, Cached { estate, checkpoint, taken }: &Cached) -> Result<bool, Error> {
        let Some(checkpoint) = checkpoint else { return Ok(false) };
        let Some(events) = self.events_after(checkpoint.newest_event).await? else { return Ok(false) };
        let mut mirror = self.mirror();
        if mirror.account != estate.account {
            return Ok(false);
        }
        let rows = estate.machines.iter().filter(|it| !mirror.machines.contains(&it.id)).filter_map(|machine| {
            let RowIds { rank, host, vm, labels } = checkpoint.rows.get(&machine.id)?;
            let row = Row {
                machine: machine.clone(),
                rank: *rank,
                host_id: host.clone(),
                vm_id: *vm,
                label_ids: labels.clone(),
            };
            Some((machine.id.clone(), row))
        });
        let rows = rows.collect_vec();
        let ids = rows.iter().map(|(id, _)| id.clone()).collect();
        // Any reply from this run is newer.
        mirror.store_machines(Sequence::default(), Vec::new(), Listing::of(rows));
        (mirror.from_cache, mirror.cache_taken) = (ids, *taken);
        mirror.log.record(&events);
        for id in events.into_iter().filter_map(|event| event.node.filled()) {
            mirror.machines.mark_stale(id);
        }
        mirror.mark_stale_in_lost_places();
        Ok(true)
    }

    /// `None` if there are too many.
    async fn events_after(&self, mut after: u64) -> Result<Option<Vec<Event>>, Error> {
        let mut events = Vec::new();
        for _ in 0..MOST_EVENT_PAGES {
            let page = self.events(&format!("&after={after}")).await?;
            let is_last = page.items.len() + page.bad.len() < EVENTS_PER_PAGE;
            after = page.items.iter().map(|event| event.id).max().unwrap_or(after);
            events.extend(page.items);
            if is_last {
                return Ok(Some(events));
            }
        }
        Ok(None)
    }
}
