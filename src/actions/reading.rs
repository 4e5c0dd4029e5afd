//! The reads that plans and writes rest on.

use crate::cloud::Refresh;
use std::collections::HashMap;
use std::sync::Arc;

use super::Actions;
use crate::cloud::{Client, Reading};
use crate::estate::Text;
use crate::live::{Analysis, Live, Overview};

/// How much a plan reads before it is made.
#[derive(Clone, Copy, PartialEq)]
pub enum Reread {
    /// The machines, and every host.
    All,
    /// Nothing, since the caller has only just loaded them.
    Nothing,
}

/// A reading, judged as the published estates are.
pub(super) struct Fresh {
    pub analysis: Analysis,
    pub handovers: HashMap<Text, u64>,
}

impl Actions {
    pub(super) async fn read_for_plan(&self, source: usize, ids: &[Text], reread: Reread) -> Result<Fresh, Text> {
        // What an unread export tracks would look untracked.
        let tried = |overview: &Overview| overview.intents.iter().all(|it| it.import.is_some() || it.failure.is_some());
        self.live.subscribe().wait_for(tried).await.ok();
        if let Some(intent) = self.live.overview().intents.iter().find(|intent| intent.import.is_none()) {
            return Err(format!("the intent {} cannot be read", intent.name).into());
        }
        let client = answering(&self.live, source).await?;
        let reading = if reread == Reread::All {
            client.read_for_guards(ids, Refresh::WithAllHosts).await
        } else {
            client.read_for_guards(ids, Refresh::Nothing).await
        };
        self.judged(source, reading.map_err(|error| Text::from(error.to_string()))?).await
    }

    pub(super) async fn judged(&self, source: usize, Reading { estate, handovers }: Reading) -> Result<Fresh, Text> {
        let analysis = self.live.judge(source, estate).await.ok_or("the program is stopping")?;
        Ok(Fresh { analysis, handovers })
    }
}

/// The source's client, once it has read something. The screen can show a cache before that.
pub(super) async fn answering(live: &Live, source: usize) -> Result<&Arc<dyn Client>, Text> {
    let mut overviews = live.subscribe();
    loop {
        let failure = overviews.borrow_and_update().sources[source].failure().map(|failure| failure.reason.clone());
        match (live.client(source), failure) {
            (Some(client), _) if client.estate().is_some() => return Ok(client),
            (Some(_), None) => overviews.changed().await.map_err(|_| "the program is stopping")?,
            (_, failure) => return Err(failure.unwrap_or("it is a snapshot".into())),
        }
    }
}
