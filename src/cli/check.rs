//! `placewatch check`.

use anyhow::Result;
use itertools::Itertools;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use super::fail_on::FailOn;
use super::output::{List, Stream};
use super::setup::Setup;
use super::status::Status;
use crate::actions::{Advice, Forecasts};
use crate::cloud::Need;
use crate::estate::words::counted;
use crate::findings::{Facts, Finding, Remedy, Rule};
use crate::live::{Analysis, Overview};
use crate::text::PLAIN;
use crate::text::notices;
use crate::text::page::Page;
use crate::text::words::few;

pub async fn run(fail_on: &[FailOn], setup: Setup) -> Result<Status> {
    setup.live.read(&Need::Everything).await;
    let overview = setup.live.overview();
    let complete = overview.is_complete();
    let findings = overview
        .analyses()
        .flat_map(|(_, analysis)| analysis.review.findings.iter().map(move |finding| (finding, analysis.as_ref())));
    let findings = findings.sorted_by_key(|(finding, _)| (finding.kind, finding.rule)).collect_vec();
    if setup.output.json {
        setup.output.document(&document(&overview, &findings, complete))?
    } else {
        setup.output.page(Stream::Out, |page| report(page, &overview, &findings, complete))?
    }
    setup.output.warn_about(&overview);
    let fails = findings.iter().any(|(finding, _)| fail_on.iter().any(|it| it.covers(finding)));
    // A rule that was asked for by name must not pass only because it could not run.
    let mut not_run = overview.analyses().flat_map(|(_, analysis)| &analysis.review.not_run);
    let is_known = complete && !not_run.any(|skipped| fail_on.contains(&FailOn::Rule(skipped.rule)));
    Ok(match (fails, is_known) {
        (true, _) => Status::Wrong,
        (false, true) => Status::Clean,
        (false, false) => Status::Error,
    })
}

#[derive(Serialize)]
struct Document<F, I> {
    complete: bool,
    not_run: Vec<Value>,
    findings: F,
    ignored: I,
    notices: Vec<String>,
}

fn with(finding: &Finding, key: &str, value: Value) -> Value {
    let mut entry = json!(finding);
    entry[key] = value;
    entry
}

fn document(overview: &Overview, findings: &[(&Finding, &Analysis)], complete: bool) -> impl Serialize {
    let analyses = move || overview.analyses().map(|(_, analysis)| analysis);
    let not_run =
        analyses().flat_map(|analysis| {
            analysis.review.not_run.iter().map(
                |skipped| json!({"source": analysis.estate.source, "rule": skipped.rule, "reason": skipped.reason.to_string()}),
            )
        });
    let ignored = move || {
        analyses()
            .flat_map(|analysis| &analysis.review.ignored)
            .map(|(finding, reason)| with(finding, "reason", json!(reason)))
    };
    let notices = overview
        .sources
        .iter()
        .flat_map(|source| notices(overview, source, Timestamp::now()))
        .map(|notice| notice.text);
    let findings = move || {
        let mut forecasts = Forecasts::default();
        findings.iter().map(move |(finding, analysis)| {
            let advice = Advice::among_many(finding, analysis, overview, &mut forecasts);
            // Scripts may run this field, so it never holds what a person has to decide on.
            let mut entry =
                with(finding, "command", json!(advice.command().filter(|_| finding.remedy != Remedy::None)));
            entry["advice"] = advice.json();
            entry
        })
    };
    let unused = overview.unmatched.iter().cloned().chain(overview.unused_rules());
    let notices = notices.chain(unused.map(|unused| unused.to_string())).collect();
    Document { complete, not_run: not_run.collect(), findings: List(findings), ignored: List(ignored), notices }
}

fn report(page: &mut Page, overview: &Overview, findings: &[(&Finding, &Analysis)], complete: bool) {
    let theme = page.theme;
    let (unowned, others): (Vec<_>, Vec<_>) = findings.iter().partition(|(it, _)| it.rule == Rule::NoKnownOwner);
    let mut forecasts = Forecasts::default();
    for (finding, analysis) in others {
        let (ink, symbol) = theme.kind(finding.kind);
        let heading = [
            theme.title.of(format!("{} ", finding.name)),
            theme.dim.of(&finding.id),
            theme.dim.of(format!("on {}, {}", finding.source, finding.rule)),
        ];
        page.flow(ink.of(format!("{symbol} {:11}  ", finding.word())), heading.map(|piece| vec![piece]));
        page.indented(|page| {
            page.say(PLAIN, &finding.evidence());
            page.advice(&Advice::among_many(finding, analysis, overview, &mut forecasts));
        });
    }
    report_unowned(page, overview, &unowned);
    page.gap();
    for (_, analysis) in overview.analyses() {
        for skipped in &analysis.review.not_run {
            page.hang(
                [theme.dim.of("· ")],
                theme.dim,
                &format!("not run on {}: {}: {}", analysis.estate.source, skipped.rule, skipped.reason),
            );
        }
    }
    for unused in &overview.unused_rules() {
        page.hang([theme.dim.of("· ")], theme.dim, &unused.to_string());
    }
    summarise(page, overview, findings, complete);
}

/// One line for each owner, so that these do not bury the other findings.
fn report_unowned(page: &mut Page, overview: &Overview, findings: &[(&Finding, &Analysis)]) {
    let (theme, Some((first, analysis))) = (page.theme, findings.first()) else { return };
    let (style, symbol) = theme.kind(first.kind);
    page.line([style.of(format!("{symbol} {:11}  ", first.word())), theme.dim.of(first.rule)]);
    let owner = |finding: &Finding| match &*finding.facts {
        Facts::NoKnownOwner { owner: Some(owner) } => format!("{owner} on {}", finding.source),
        _ => finding.source.to_string(),
    };
    let by_owner = findings.iter().map(|(finding, _)| (owner(finding), &finding.name)).into_group_map();
    page.indented(|page| {
        page.say(PLAIN, &first.evidence());
        for (owner, names) in by_owner.into_iter().sorted() {
            let lead = theme.title.of(format!("{owner}, {}: ", counted(names.len(), "machine")));
            page.hang([lead], PLAIN, &few(names));
        }
        page.advice(&Advice::on(first, analysis, overview));
    });
}

fn summarise(page: &mut Page, overview: &Overview, findings: &[(&Finding, &Analysis)], complete: bool) {
    let theme = page.theme;
    let total = |count: fn(&Analysis) -> usize| overview.analyses().map(|(_, analysis)| count(analysis)).sum::<usize>();
    let kinds = findings.iter().map(|(finding, _)| finding.kind).dedup_with_count();
    let mut counts = kinds.map(|(count, kind)| format!("{count} {}", kind.word())).collect_vec();
    if counts.is_empty() {
        counts.push("No findings".into());
    }
    let ignored = total(|analysis| analysis.review.ignored.len());
    if ignored > 0 {
        counts.push(format!("{ignored} ignored"));
    }
    let counts = counts.join(", ");
    let machines = counted(total(|analysis| analysis.estate.machines.len()), "machine");
    if complete {
        page.say(theme.title, &format!("{counts} in {machines}."))
    } else {
        page.say(
            theme.warning,
            &format!("Not complete: {} in the {machines} that could be read.", counts.to_lowercase()),
        )
    }
}
