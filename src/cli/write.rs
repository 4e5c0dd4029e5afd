//! `placewatch release` and `placewatch relabel`.

use std::io::{self, IsTerminal};
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use itertools::Itertools;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::arguments::{Consent, Relabel, Release};
use super::machine_lookup::{Found, find};
use super::output::Stream;
use super::prompt;
use super::setup::Setup;
use super::signals::interrupted;
use super::status::Status;
use crate::actions::{
    Authority, Confirmed, Detail, Effect, Ending, Options, Outcome, Plan, Reason, Stage, Target, Verb,
};
use crate::cloud::{Need, Refresh};
use crate::estate::Text;
use crate::estate::words::tallied;
use crate::findings::{Finding, Kind, Remedy};
use crate::intent::Tracking;
use crate::text::erasing;
use crate::text::page::{Page, widest};

pub struct WriteArguments {
    consent: Consent,
    options: Options,
    authority: Option<Authority>,
}

/// How one planned machine ended.
#[derive(Clone)]
struct Row {
    outcome: &'static str,
    detail: String,
    refusal: Option<Reason>,
}

impl From<Outcome> for Row {
    fn from(outcome: Outcome) -> Row {
        let (word, detail) = (outcome.ending.word(), outcome.to_string());
        let refusal = if let Detail::NotSent(reason) = outcome.detail { Some(reason) } else { None };
        Row { outcome: word, detail, refusal }
    }
}

impl From<Release> for WriteArguments {
    fn from(Release { consent, comment, erase }: Release) -> WriteArguments {
        WriteArguments { consent, options: Options { comment: comment.map(Text::from), erase }, authority: None }
    }
}

impl From<Relabel> for WriteArguments {
    fn from(Relabel { consent, by }: Relabel) -> WriteArguments {
        WriteArguments { consent, options: Options::default(), authority: by }
    }
}

pub async fn run(verb: Verb, arguments: WriteArguments, setup: Setup) -> Result<Status> {
    let WriteArguments { consent, options, authority } = arguments;
    let output = &setup.output;
    let (targets, refresh) = if consent.machines.is_empty() {
        // A script passes what `check` found, which may be nothing.
        output.warn("no machine was named, so there is nothing to do");
        (Vec::new(), Refresh::Nothing)
    } else {
        read(verb, &consent, &setup).await?
    };
    let mut plan = setup.actions.plan_after(refresh, verb, targets).await;
    if let Some(authority) = authority {
        plan.choose(authority);
    }
    let attended = !consent.yes && !consent.dry_run && io::stdin().is_terminal() && io::stderr().is_terminal();
    let stream = if output.json || (attended && !io::stdout().is_terminal()) { Stream::Err } else { Stream::Out };
    let show = |plan: &Plan| {
        if (output.json && !attended) || consent.machines.is_empty() {
            Ok(())
        } else {
            output.page(stream, |page| describe(page, plan, &options))
        }
    };
    if plan.needs_choice() && attended {
        show(&plan)?;
        if let Some(authority) = prompt::authority().await? {
            plan.choose(authority);
        }
    }
    plan.drop_undecided();
    if consent.yes && !consent.anyway {
        plan.keep_remedies();
    }
    show(&plan)?;

    let not_sent =
        |outcome, detail: &str| vec![Row { outcome, detail: detail.into(), refusal: None }; plan.items().len()];
    let confirmed = match plan.challenge() {
        None => Err((Status::Clean, Vec::new())),
        Some(_) if consent.dry_run => Err((Status::Clean, not_sent("planned", "a dry run: nothing was sent"))),
        Some(challenge) if attended => {
            let confirmed = plan.confirm(&prompt::answer(&challenge).await?, options);
            confirmed.ok_or_else(|| (Status::Wrong, not_sent("declined", "not confirmed: nothing was sent")))
        }
        Some(_) => {
            let confirmed = plan.confirm_unseen(consent.anyway, options).filter(|_| consent.yes);
            confirmed.ok_or_else(|| {
                (Status::Wrong, not_sent("refused", "no terminal to ask on, and no --yes: nothing was sent"))
            })
        }
    };
    let (status, results) = match confirmed {
        Ok(confirmed) => {
            let outcomes = carry_out(confirmed, &setup).await;
            let status = outcomes.iter().map(|outcome| status_of(outcome.ending)).max().unwrap_or(Status::Clean);
            (status, outcomes.into_iter().map(Row::from).collect())
        }
        Err((status, results)) => {
            if let Some(Row { detail, .. }) = results.first() {
                output.warn(detail);
            }
            (status, results)
        }
    };
    if output.json {
        output.document(&document(&plan, &results))?;
    } else if !results.is_empty() && results.len() + plan.refused.len() > 1 {
        let words = results.iter().map(|row| row.outcome).chain(plan.refused.iter().map(|it| it.ending().word()));
        let tally = tallied(words);
        output.page(Stream::Out, |page| page.say(page.theme.title, &tally))?;
    }
    let refusals = plan.refused.iter().map(|refusal| status_of(refusal.ending()));
    Ok(refusals.fold(status, Status::max))
}

fn describe(page: &mut Page, plan: &Plan, options: &Options) {
    page.say(page.theme.title, &plan.question());
    page.plan(plan);
    // The top of a long plan has scrolled away by the time that the question is asked.
    if plan.verb.destroys() && plan.items().len() > 1 {
        page.gap();
        page.say(page.theme.title, &plan.question());
        page.plan_warnings(plan);
    }
    if let Some(erase) = options.erase.filter(|_| !plan.items().is_empty()) {
        let on_maas = plan.items().iter().any(|item| item.machine.maas().is_some());
        page.say(page.theme.warning, if on_maas { erasing(erase) } else { "Only MAAS can erase disks." });
    }
}

/// Reads the named machines, and the whole estate only where the plan or a finding depends on it.
async fn read(verb: Verb, consent: &Consent, setup: &Setup) -> Result<(Vec<Target>, Refresh)> {
    let live = &setup.live;
    let words = consent.machines.iter().map(|word| Text::from(word.trim())).collect_vec();
    let imports = live.overview().imports();
    live.read(&Need::Machines(words.clone())).await;
    let overview = live.overview();
    let found: Vec<_> = words.iter().map(|word| find(&overview, word)).try_collect()?;
    let is_unattended = consent.yes && !consent.dry_run;
    let depends_on_others = |&(_, analysis, machine): &Found| {
        let claim = analysis.claims.get(&machine.id);
        let has_intent = !imports.is_empty() || claim.is_some();
        // Only all the machines together show whether an export that lacks this one can be trusted.
        let may_be_stray = !imports.is_empty()
            && claim.is_some_and(|claim| matches!(claim.tracking(), Tracking::Marked | Tracking::Unlisted { .. }));
        match analysis.finding(&machine.id) {
            _ if is_unattended && consent.anyway => false,
            _ if may_be_stray => true,
            // Nobody would replace it, and its plan says that it does not have to be removed.
            Some(Finding { remedy: Remedy::Relabel | Remedy::Migrate, .. }) if !has_intent => false,
            Some(Finding { kind: Kind::Misplaced, .. }) => !is_unattended,
            // A policy's spread shows only among all the machines.
            _ if is_unattended => !imports.is_empty(),
            _ => has_intent,
        }
    };
    let in_full = found.iter().filter(|found| verb.destroys() && depends_on_others(found));
    let in_full =
        in_full.map(|found| found.0).unique().filter(|source| !overview.sources[*source].read_only).collect_vec();
    for &source in &in_full {
        if io::stderr().is_terminal() {
            let note = format!("Reading all of {}, to see what else this affects…", overview.sources[source].name);
            setup.output.page(Stream::Err, |page| page.say(page.theme.dim, &note))?;
        }
        live.read_source(source, &Need::Everything).await;
    }
    setup.output.warn_about(&live.overview());
    let targets = found.into_iter().map(|(source, _, machine)| Target { source, id: machine.id.clone() }).collect();
    // A load goes on when one list fails, and a plan must not.
    let has_gaps = overview.analyses().any(|(_, analysis)| !analysis.estate.gaps.is_empty());
    Ok((targets, if in_full.is_empty() && !has_gaps { Refresh::Nothing } else { Refresh::WithAllHosts }))
}

async fn carry_out(confirmed: Confirmed, setup: &Setup) -> Vec<Outcome> {
    let names = confirmed.plan().items().iter().map(|item| item.machine.name.clone()).collect_vec();
    let (output, cancel) = (&setup.output, CancellationToken::new());
    let looks: Vec<AtomicUsize> = names.iter().map(|_| 0.into()).collect();
    let report = |position: usize, stage: Stage| {
        let is_news = match stage {
            Stage::Waiting | Stage::Checking => false,
            // Once, and only for a machine that the first look found still on its way.
            Stage::Following(_) => looks[position].fetch_add(1, Ordering::Relaxed) == 1,
            Stage::Ended(_) => true,
        };
        // A closed output must not stop a batch half way.
        if is_news && !output.json {
            output.page(Stream::Out, |page| page.stage(&names[position], widest(&names), &stage)).ok();
        }
    };
    let cancel_on_signal = async {
        interrupted().await;
        cancel.cancel();
        interrupted().await;
        std::process::exit(Status::Error as i32)
    };
    tokio::select! {
        biased;
        never = cancel_on_signal => never,
        outcomes = setup.actions.run(confirmed, &cancel, &report) => outcomes,
    }
}

fn status_of(ending: Ending) -> Status {
    match ending {
        Ending::Done => Status::Clean,
        Ending::Refused | Ending::Cancelled => Status::Wrong,
        Ending::Sent | Ending::Failed | Ending::Unknown => Status::Error,
    }
}

fn document(plan: &Plan, results: &[Row]) -> Value {
    let planned = plan.items().iter().zip(results).map(|(item, row)| {
        json!({
            "source": item.source, "id": item.target.id, "name": item.machine.name, "outcome": row.outcome,
            "detail": row.detail, "refusal": row.refusal, "finding": item.findings.first(), "fate": item.fate(),
            "effects": item.effect_lines(), "effect_facts": item.effects.iter().map(Effect::json).collect_vec(),
            "command": item.command(),
        })
    });
    let refused = plan.refused.iter().map(|refusal| {
        json!({
            "source": refusal.source, "id": refusal.target.id, "name": refusal.name, "outcome": refusal.ending(),
            "detail": refusal.reason.explanation(), "refusal": refusal.reason,
        })
    });
    json!({
        "action": plan.verb, "warnings": plan.warnings.iter().map(ToString::to_string).collect_vec(),
        "warning_facts": plan.warnings, "results": planned.chain(refused).collect_vec(),
    })
}
