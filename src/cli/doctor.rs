//! `placewatch doctor`.

use anyhow::Result;
use futures_util::future::join_all;
use itertools::Itertools;
use serde_json::json;

use super::output::Stream;
use super::setup::Setup;
use super::status::Status;
use crate::cloud::Health;
use crate::live::{SourceState, read_intent};
use crate::text::DoctorLine;

pub async fn run(setup: Setup) -> Result<Status> {
    let overview = setup.live.overview();
    let examine = async |(position, source): (usize, &SourceState)| {
        let steps = match (setup.live.client(position), source.failure()) {
            (Some(client), _) => client.examine().await.iter().map(DoctorLine::of_step).collect(),
            (None, Some(failure)) => {
                vec![DoctorLine::bad_settings(&failure.reason)]
            }
            (None, None) => {
                vec![DoctorLine::snapshot()]
            }
        };
        (source.name.to_string(), source.kind.name(), steps)
    };
    let mut sections = join_all(overview.sources.iter().enumerate().map(examine)).await;
    let imports = join_all(setup.settings.intents.iter().cloned().map(read_intent)).await;
    let intent_steps = imports.into_iter().map(|import| match import {
        Ok(import) => DoctorLine::intent_read(&import.name, &import.summary()),
        Err(reason) => DoctorLine::intent_unread(&reason),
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
                    page.doctor_line(step);
                }
            }
        })?;
    }
    let failed = sections.iter().flat_map(|(_, _, steps)| steps).any(|step| step.health == Health::Failed);
    Ok(if failed { Status::Error } else { Status::Clean })
}
