//! `placewatch release` and `placewatch relabel`.

use anyhow::Result;

use super::arguments::{Relabel, Release};
use super::consent::Asker;
use super::output::Stream;
use super::setup::Setup;
use super::status::Status;
use super::{prompt, release_reading};
use crate::actions::{Authority, Options, PlanRequest, Verb};
use crate::cloud::Refresh;
use crate::estate::Text;
use crate::text::words::tallied;

pub async fn release(Release { consent, machines, comment, erase }: Release, setup: Setup) -> Result<Status> {
    let options = Options { comment: comment.map(Text::from), erase };
    run(Verb::Release, &machines, None, Asker { consent: &consent, options, setup: &setup }).await
}

pub async fn relabel(Relabel { consent, machines, by }: Relabel, setup: Setup) -> Result<Status> {
    run(Verb::Relabel, &machines, by, Asker { consent: &consent, options: Options::default(), setup: &setup }).await
}

async fn run(verb: Verb, machines: &[String], authority: Option<Authority>, asker: Asker<'_>) -> Result<Status> {
    let (setup, output) = (asker.setup, &asker.setup.output);
    let (targets, refresh) = if machines.is_empty() {
        // A script passes what `check` found, which may be nothing.
        output.warn("no machine was named, so there is nothing to do");
        (Vec::new(), Refresh::Nothing)
    } else {
        release_reading::read(verb, machines, asker.consent, setup).await?
    };
    let mut plan = setup.actions.plan_after(refresh, PlanRequest::new(verb, targets)).await;
    if let Some(authority) = authority {
        plan.choose(authority);
    }
    if plan.needs_choice() && asker.is_attended() {
        asker.show(&plan)?;
        if let Some(authority) = prompt::authority().await? {
            plan.choose(authority);
        }
    }
    plan.drop_undecided();
    let (results, _) = asker.decide(&mut plan).await?;
    if output.json {
        output.document(&results.document(&plan))?;
    } else if !plan.items().is_empty() && results.machines.len() > 1 {
        let tally = tallied(results.machines.iter().map(|row| row.ended.outcome));
        output.page(Stream::Out, |page| page.say(page.theme.title, &tally))?;
    }
    Ok(results.status())
}
