//! `placewatch check`.

use anyhow::Result;
use itertools::Itertools;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::Status;
use super::output::Stream;
use super::setup::Setup;
use crate::actions::Advice;
use crate::cloud::Need;
use crate::estate::words::counted;
use crate::findings::{Finding, Kind, Remedy};
use crate::live::{Picture, World};
use crate::ui::PLAIN;
use crate::ui::page::Page;
use crate::ui::pages::notices;

pub async fn run(setup: Setup) -> Result<Status> {
    setup.live.read(&Need::Everything).await;
    let world = setup.live.world();
    let complete = world.sources.iter().all(|source| source.is_complete());
    let findings = world
        .pictures()
        .flat_map(|(_, picture)| picture.review.findings.iter().map(move |finding| (finding, picture.as_ref())));
    let findings = findings.sorted_by_key(|(finding, _)| (finding.kind, finding.rule)).collect_vec();
    if setup.output.json {
        setup.output.document(&document(&world, &findings, complete))?
    } else {
        setup.output.page(Stream::Out, |page| report(page, &world, &findings, complete))?
    }
    setup.output.warn_about(&world);
    Ok(match findings.first() {
        Some((finding, _)) if finding.kind != Kind::Advisory => Status::Wrong,
        _ if complete => Status::Clean,
        _ => Status::Error,
    })
}

fn document(world: &World, findings: &[(&Finding, &Picture)], complete: bool) -> Value {
    let with = |finding: &Finding, key: &str, value: Value| {
        let mut entry = json!(finding);
        entry[key] = value;
        entry
    };
    let pictures = || world.pictures().map(|(_, picture)| picture);
    let not_run = pictures().flat_map(|picture| {
        picture
            .review
            .not_run
            .iter()
            .map(|skipped| json!({"source": picture.estate.source, "rule": skipped.rule, "reason": skipped.reason}))
    });
    let ignored = pictures()
        .flat_map(|picture| &picture.review.ignored)
        .map(|(finding, reason)| with(finding, "reason", json!(reason)));
    let notices =
        world.sources.iter().flat_map(|source| notices(world, source, Timestamp::now())).map(|notice| notice.text);
    let findings =
        findings.iter().map(|(finding, picture)| with(finding, "command", json!(Advice::on(finding, picture).command)));
    json!({
        "complete": complete,
        "not_run": not_run.collect_vec(),
        "findings": findings.collect_vec(),
        "ignored": ignored.collect_vec(),
        "notices": notices.chain(world.unmatched.iter().chain(&world.idle_rules()).map(ToString::to_string)).collect_vec(),
    })
}

fn report(page: &mut Page, world: &World, findings: &[(&Finding, &Picture)], complete: bool) {
    let theme = page.theme;
    for (finding, picture) in findings {
        let (ink, symbol) = theme.kind(finding.kind);
        let heading = [
            theme.title.of(format!("{} ", finding.name)),
            theme.dim.of(&finding.id),
            theme.dim.of(format!("on {}, {}", finding.source, finding.rule)),
        ];
        page.flow(ink.of(format!("{symbol} {:11}  ", finding.word())), heading.map(|piece| vec![piece]));
        page.hang([PLAIN.of("  ")], PLAIN, &finding.evidence);
        if finding.remedy != Remedy::None {
            let advice = Advice::on(finding, picture);
            let way = advice.command.map_or(PLAIN.of(advice.text), |command| theme.accent.of(command));
            page.line([theme.good.of(format!("  {}: ", finding.remedy.word())), way]);
            if let Some(caution) = &advice.caution {
                page.hang([theme.warning.of("  ▲ ")], PLAIN, caution);
            }
        }
    }
    page.gap();
    for (_, picture) in world.pictures() {
        for skipped in &picture.review.not_run {
            page.hang(
                [theme.dim.of("· ")],
                theme.dim,
                &format!("not run on {}: {}: {}", picture.estate.source, skipped.rule, skipped.reason),
            );
        }
    }
    for idle in &world.idle_rules() {
        page.hang([theme.dim.of("· ")], theme.dim, idle);
    }
    summarise(page, world, findings, complete);
}

fn summarise(page: &mut Page, world: &World, findings: &[(&Finding, &Picture)], complete: bool) {
    let theme = page.theme;
    let total = |count: fn(&Picture) -> usize| world.pictures().map(|(_, picture)| count(picture)).sum::<usize>();
    let kinds = findings.iter().map(|(finding, _)| finding.kind).dedup_with_count();
    let mut counts = kinds.map(|(count, kind)| format!("{count} {}", kind.word())).collect_vec();
    if counts.is_empty() {
        counts.push("No findings".into());
    }
    let ignored = total(|picture| picture.review.ignored.len());
    if ignored > 0 {
        counts.push(format!("{ignored} ignored"));
    }
    let counts = counts.join(", ");
    let machines = counted(total(|picture| picture.estate.machines.len()), "machine");
    if complete {
        page.say(theme.title, &format!("{counts} in {machines}."))
    } else {
        page.say(
            theme.warning,
            &format!("Not complete: {} in the {machines} that could be read.", counts.to_lowercase()),
        )
    }
}
