//! The reads that plans and writes depend on.

use std::collections::HashMap;
use std::sync::Arc;

use super::refusal::Unread;
use crate::cloud::{Client, Refresh};
use crate::estate::Text;
use crate::live::{Analysis, Live, Overview};

/// What was just read, analysed as the published estates are.
pub(super) struct Fresh {
    pub analysis: Analysis,
    pub handovers: HashMap<Text, u64>,
}

pub(super) async fn for_plan(live: &Live, source: usize, ids: &[Text], refresh: Refresh) -> Result<Fresh, Unread> {
    // A machine that an unread export tracks would look untracked.
    let all_tried = |now: &Overview| now.intents.iter().all(|it| it.import.is_some() || it.failure.is_some());
    live.subscribe().wait_for(all_tried).await.ok();
    if let Some(failure) = live.overview().intents.into_iter().find_map(|intent| intent.failure) {
        return Err(Unread::Intent(failure));
    }
    fresh(live, source, ids, refresh).await
}

pub(super) async fn fresh(live: &Live, source: usize, ids: &[Text], refresh: Refresh) -> Result<Fresh, Unread> {
    let reading = loaded_client(live, source).await?.read_for_guards(ids, refresh).await.map_err(Unread::Cloud)?;
    let analysis = live.analyse(source, reading.estate).await.ok_or(Unread::Stopping)?;
    Ok(Fresh { analysis, handovers: reading.handovers })
}

/// The source's client, once it has read something. The screen can show a cache before that.
pub(super) async fn loaded_client(live: &Live, source: usize) -> Result<&Arc<dyn Client>, Unread> {
    let mut overviews = live.subscribe();
    loop {
        let failure = overviews.borrow_and_update().sources[source].failure().map(|failure| failure.reason.clone());
        match (live.client(source), failure) {
            (Some(client), _) if client.estate().is_some() => return Ok(client),
            (Some(_), None) => overviews.changed().await.map_err(|_| Unread::Stopping)?,
            (_, Some(failure)) => return Err(Unread::Source(failure)),
            (None, None) => return Err(Unread::Snapshot),
        }
    }
}
