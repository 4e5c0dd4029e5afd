//! `placewatch place --plan`, and `place` with several commands or a bundle.

use std::io;
use std::path::Path;

use anyhow::Result;
use futures_util::future::join_all;
use itertools::Itertools;

use super::output::Stream;
use super::question::PlanInput;
use super::setup::Setup;
use super::status::Status;
use crate::cloud::Need;
use crate::config::{Environment, project_of_cloud, read_text};
use crate::estate::CloudKind;
use crate::intent::MAX_BYTES;
use crate::placement::Note;
use crate::request::Outage;
use crate::rollout::{Action, Context, PlanFile, Rollout, Step};
use crate::text::plan_json;

pub async fn run(input: PlanInput, outages: &[Outage], setup: Setup) -> Result<Status> {
    let (live, output) = (&setup.live, &setup.output);
    let mut rollout = read(input, &setup)?;
    rollout.find_projects(|cloud| project_of_cloud(cloud, &Environment::current()));
    let may_be_for = |step: &Step, kind: CloudKind| {
        let is_own_step = !matches!(step.action, Action::Wait | Action::AddContainer { .. });
        is_own_step
            && step.target.kind.is_none_or(|own| own == kind)
            && step.create().is_none_or(|create| create.request.suits(kind))
    };
    let is_needed = |kind| rollout.steps.iter().any(|step| may_be_for(step, kind));
    let sources = live.overview().sources.iter().positions(|source| is_needed(source.kind)).collect_vec();
    let projects = rollout.steps.iter().filter_map(|step| step.create()?.request.requirements()?.project.clone());
    let need = Need::EverythingWithQuotas(projects.unique().collect());
    join_all(sources.iter().map(|source| live.read_source(*source, &need))).await;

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

fn read(input: PlanInput, setup: &Setup) -> Result<Rollout> {
    let texts: Vec<(String, String)> = match input {
        PlanInput::Commands(text) => vec![("the command line".into(), text)],
        PlanInput::Files(paths) => {
            let named =
                |path: &Path| if path == "/dev/stdin" { "standard input".into() } else { path.display().to_string() };
            paths.iter().map(|path| read_text(path, MAX_BYTES).map(|text| (named(path), text))).try_collect()?
        }
    };
    let files = texts.iter().map(|(name, text)| PlanFile { name, text }).collect_vec();
    let read =
        |name: &str| read_text(Path::new(name), MAX_BYTES).map_err(|error| io::Error::other(error.problem.to_string()));
    let imports = setup.live.overview().imports();
    Ok(Rollout::parse(files[0], Context { more_files: &files[1..], imports: &imports, read: &read })?)
}
