//! `placewatch doctor`.

use anyhow::Result;
use futures_util::future::join_all;
use itertools::Itertools;
use serde_json::json;

use super::Status;
use super::output::Stream;
use super::setup::Setup;
use crate::cloud::{Health, Step};
use crate::live::{SourceState, read_intent};
use crate::text::PLAIN;
use crate::text::page::Page;

pub async fn run(setup: Setup) -> Result<Status> {
    let overview = setup.live.overview();
    let examine = async |(position, source): (usize, &SourceState)| {
        let steps = match (setup.live.client(position), source.failure()) {
            (Some(client), _) => client.examine().await,
            (None, Some(failure)) => {
                vec![Step { name: "settings", health: Health::Failed, found: failure.reason.clone(), mend: None }]
            }
            (None, None) => {
                vec![Step { name: "snapshot", health: Health::Good, found: "no cloud is contacted".into(), mend: None }]
            }
        };
        (source.name.to_string(), source.kind.name(), steps)
    };
    let mut sections = join_all(overview.sources.iter().enumerate().map(examine)).await;
    let imports = join_all(setup.settings.intents.iter().cloned().map(read_intent)).await;
    let intent_steps = imports.into_iter().map(|import| match import {
        Ok(import) => Step {
            name: "read",
            health: Health::Good,
            found: format!("{}: {}", import.name, import.summary()).into(),
            mend: None,
        },
        Err(found) => Step { name: "read", health: Health::Failed, found, mend: None },
    });
    if !setup.settings.intents.is_empty() {
        sections.push(("intent".into(), "", intent_steps.collect()));
    }
    if setup.output.json {
        let sections = sections.iter().map(|(source, _, steps)| json!({"source": source, "steps": steps}));
        setup.output.document(&json!({"sources": sections.collect_vec()}))?;
    } else {
        setup.output.page(Stream::Out, |page| {
            for (name, kind, steps) in &sections {
                page.gap();
                page.line([page.theme.title.of(name), page.theme.dim.of(format!("  {kind}"))]);
                for step in steps {
                    write_step(page, step);
                }
            }
        })?;
    }
    let failed = sections.iter().flat_map(|(_, _, steps)| steps).any(|step| step.health == Health::Failed);
    Ok(if failed { Status::Error } else { Status::Clean })
}

fn write_step(page: &mut Page, step: &Step) {
    let theme = page.theme;
    let (ink, symbol) = match step.health {
        Health::Good => (theme.good, "✔"),
        Health::Limited => (theme.warning, "▲"),
        Health::Failed => (theme.misplaced, "✖"),
    };
    page.hang([ink.of(format!("  {symbol} {:10}", step.name))], PLAIN, &step.found);
    if let Some(mend) = &step.mend {
        page.hang([theme.accent.of(format!("{:>14}", "→ "))], PLAIN, mend);
    }
}
