//! `placewatch place --plan`, and `place` with several commands or a bundle.

use anyhow::Result;
use futures_util::future::join_all;
use itertools::Itertools;

use super::output::Stream;
use super::setup::Setup;
use super::status::Status;
use crate::cloud::Need;
use crate::config::read_text;
use crate::estate::CloudKind;
use crate::intent::MAX_BYTES;
use crate::live::PlanInput;
use crate::placement::Note;
use crate::request::Outage;
use crate::rollout::{Action, Step};
use crate::text::plan_json;

pub async fn run(input: PlanInput, outages: &[Outage], setup: Setup) -> Result<Status> {
    let (live, output) = (&setup.live, &setup.output);
    let rollout = input.read("the command line", &live.overview().imports(), &|path| read_text(path, MAX_BYTES))?;
    let may_be_for = |step: &Step, kind: CloudKind| {
        let is_own_step = !matches!(step.action, Action::Wait | Action::AddContainer { .. });
        is_own_step
            && step.target.kind.is_none_or(|own| own == kind)
            && step.create().is_none_or(|create| create.request.suits(kind))
    };
    let is_needed = |kind| rollout.steps.iter().any(|step| may_be_for(step, kind));
    let sources = live.overview().sources.iter().positions(|source| is_needed(source.kind)).collect_vec();
    live.want_quotas(rollout.requirements());
    join_all(sources.iter().map(|source| live.read_source(*source, &Need::Room))).await;

    let mut overview = live.overview();
    overview.sources = sources.iter().map(|source| overview.sources[*source].clone()).collect();
    let mut answer = overview.plan(&rollout, outages);
    if output.json {
        output.document(&plan_json(&answer))?;
    } else {
        // What could not be read is reported on standard error.
        for plan in &mut answer.answers {
            plan.notes.retain(|note| !matches!(note.about, Note::PartUnread { .. }));
        }
        output.page(Stream::Out, |page| page.plan_answer(&answer))?;
    }
    output.warn_about(&overview);
    Ok(answer.verdict.into())
}
