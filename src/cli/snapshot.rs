//! `placewatch snapshot`.

use std::io;

use anyhow::Result;
use futures_util::future::join_all;
use itertools::Itertools;
use jiff::Timestamp;

use super::output;
use super::setup::Setup;
use super::status::Status;
use crate::cloud::Need;
use crate::live::{Snapshot, read_intent};

pub async fn run(setup: Setup) -> Result<Status> {
    let imports = join_all(setup.settings.intents.iter().cloned().map(read_intent)).await;
    let (imports, unread): (_, Vec<_>) = imports.into_iter().partition_result();
    for problem in &unread {
        setup.output.warn(&format!("left out of the snapshot: {problem}"));
    }
    setup.live.import(imports).await;
    setup.live.read(&Need::Everything).await;
    let overview = setup.live.overview();
    setup.output.warn_about(&overview);
    let snapshot = Snapshot::of_overview(&overview, Timestamp::now());
    if !snapshot.estates.is_empty() {
        output::unless_unread(snapshot.write(io::stdout().lock()))?;
    }
    Ok(if snapshot.unread.is_empty() && unread.is_empty() { Status::Clean } else { Status::Error })
}
