//! `placewatch migrate`, `placewatch drain` and `placewatch enable`.

use anyhow::{Result, bail};
use itertools::Itertools;

use super::arguments::{Consent, Drain, Enable, HostChoice, Migrate};
use super::consent::{Asker, Reached};
use super::machine_lookup::find;
use super::output::Stream;
use super::results::{Ended, Results, Row};
use super::setup::Setup;
use super::status::Status;
use crate::actions::{Ending, Options, Plan, PlanRequest, Target, Verb};
use crate::cloud::{Need, Refresh};
use crate::estate::words::counted;
use crate::estate::{CloudKind, Host, Text};
use crate::live::Overview;
use crate::text::PLAIN;
use crate::text::page::Page;
use crate::text::words::{few, no_such};

pub async fn migrate(Migrate { consent, servers, to, cold }: Migrate, setup: Setup) -> Result<Status> {
    if servers.is_empty() {
        // A script passes what `check` found, which may be nothing.
        setup.output.warn("no server was named, so there is nothing to do");
    }
    let overview =
        read(&setup, |kind| kind == CloudKind::OpenStack && !servers.is_empty(), Need::Machines(words(&servers))).await;
    setup.output.warn_about(&overview);
    let found = find(&overview, &words(&servers))?;
    let targets = found.iter().map(|(source, _, machine)| Target { source: *source, id: machine.id.clone() }).collect();
    let to = to.map(|word| find_host(&overview, &word)).transpose()?.map(|host| host.id);
    let request = PlanRequest { may_restart: cold, to, ..PlanRequest::new(Verb::Migrate, targets) };
    run(request, &consent, Options::default(), &setup).await
}

pub async fn drain(Drain { consent, hosts, cold, reason }: Drain, setup: Setup) -> Result<Status> {
    let (overview, targets) = read_hosts(&setup, &hosts).await?;
    setup.output.warn_about(&overview);
    let options = Options { comment: reason.map(Text::from).and_then(Text::filled), erase: None };
    run(PlanRequest { may_restart: cold, ..PlanRequest::new(Verb::Drain, targets) }, &consent, options, &setup).await
}

pub async fn enable(Enable { consent, hosts }: Enable, setup: Setup) -> Result<Status> {
    let overview = read(&setup, |_| false, Need::Machines(Vec::new())).await;
    let targets = host_targets(&overview, &hosts)?;
    run(PlanRequest::new(Verb::Enable, targets), &consent, Options::default(), &setup).await
}

fn words(words: &[String]) -> Vec<Text> {
    words.iter().map(|word| word.trim().into()).collect()
}

/// Reads the sources of some kinds whole, because every server counts for room and groups. The others give `least`.
async fn read(setup: &Setup, is_whole: impl Fn(CloudKind) -> bool, least: Need) -> Overview {
    let kinds = setup.live.overview().sources.into_iter().map(|source| source.kind).enumerate();
    let reads = kinds
        .map(|(source, kind)| setup.live.read_source(source, if is_whole(kind) { &Need::Everything } else { &least }));
    futures_util::future::join_all(reads).await;
    setup.live.overview()
}

async fn read_hosts(setup: &Setup, hosts: &HostChoice) -> Result<(Overview, Vec<Target>)> {
    let overview = read(setup, |_| false, Need::Machines(Vec::new())).await;
    let sources = host_targets(&overview, hosts)?.into_iter().map(|target| target.source).unique().collect_vec();
    if let [one, other, ..] = sources[..] {
        bail!(
            "the hosts are in {} and in {}; drain one cloud at a time",
            overview.sources[one].name,
            overview.sources[other].name
        );
    }
    for source in sources {
        setup.live.read_source(source, &Need::Everything).await;
    }
    let overview = setup.live.overview();
    let targets = host_targets(&overview, hosts)?;
    Ok((overview, targets))
}

fn host_targets(overview: &Overview, hosts: &HostChoice) -> Result<Vec<Target>> {
    let Some(zone) = hosts.zone.as_deref() else {
        return hosts.names.iter().map(|word| find_host(overview, word)).collect();
    };
    let zones = || overview.analyses().flat_map(|(_, analysis)| &analysis.estate.zones).unique().collect_vec();
    hosts_where(overview, &format!("zone '{zone}'"), |host| host.zone == zone, || no_such("zone", zone, zones()))
}

fn find_host(overview: &Overview, word: &str) -> Result<Target> {
    let word = word.trim();
    let names = || overview.analyses().flat_map(|(_, it)| &it.estate.hosts).map(|host| &host.name).collect_vec();
    let has_name = |host: &Host| host.name == word || host.compute().is_some_and(|it| it.node == word);
    Ok(hosts_where(overview, &format!("a host '{word}'"), has_name, || no_such("host", word, names()))?.swap_remove(0))
}

/// At least one, and all of one source. A compute host wins over the MAAS VM host of the same name.
fn hosts_where(
    overview: &Overview,
    what: &str,
    is_wanted: impl Fn(&Host) -> bool,
    not_found: impl Fn() -> String,
) -> Result<Vec<Target>> {
    let found = overview.analyses().flat_map(|(source, analysis)| {
        let wanted = analysis.estate.hosts.iter().filter(|host| is_wanted(host));
        wanted.map(move |host| Target { source, id: host.name.clone() })
    });
    let found = found.min_set_by_key(|target| overview.sources[target.source].kind == CloudKind::Maas);
    let sources = found.iter().map(|target| &overview.sources[target.source].name).unique().collect_vec();
    let mut unread = overview.sources.iter().filter(|it| sources.is_empty() || it.kind == CloudKind::OpenStack);
    let is_hidden = overview.analyses().any(|(_, it)| it.estate.nova().is_some_and(|nova| !nova.sees_hosts));
    match (&sources[..], unread.find_map(|source| Some((&source.name, &source.failure()?.reason)))) {
        ([], Some((source, reason))) => bail!("{source} cannot be read: {reason}"),
        (_, Some((source, reason))) => {
            bail!("{source} may also have {what}, and cannot be read: {reason}\nGive --source.")
        }
        ([], None) if is_hidden => bail!("this account cannot see the compute hosts; ask an admin"),
        ([], None) => bail!("there is {}", not_found()),
        ([_], None) => Ok(found),
        (several, None) => bail!("{} each have {what}; give --source", several.iter().join(" and ")),
    }
}

async fn run(request: PlanRequest, consent: &Consent, options: Options, setup: &Setup) -> Result<Status> {
    let (asker, output) = (Asker { consent, options, setup }, &setup.output);
    let mut plan = setup.actions.plan_after(Refresh::Nothing, request).await;
    let (mut results, mut reached) = asker.decide(&mut plan).await?;
    let has_run = reached != Reached::NotConfirmed;
    while reached == Reached::End
        && let Some(mut rest) = plan_the_rest(&plan, &results, setup).await
    {
        let is_new = !rest.items().is_empty();
        if is_new {
            output.warn("Some servers have not moved, so the rest was planned again.");
        }
        if is_new && asker.is_attended() {
            let later;
            (later, reached) = asker.decide(&mut rest).await?;
            results.extend(later, reached == Reached::NotConfirmed);
        } else {
            // `--yes` stood for the first plan, and a server goes to no host that was not confirmed.
            if is_new {
                asker.show(&rest)?;
                output.warn("Nothing more was sent. Run the command again to carry out the new plan.");
            }
            let unsent = Ended::unsent("refused", "it came after the plan was confirmed", Status::Wrong);
            results.extend(Results::of(&rest, vec![unsent; rest.names().len()]), true);
            break;
        }
    }
    if output.json {
        output.document(&results.document(&plan))?;
    } else if plan.request.verb.moves_servers() && has_run {
        output.page(Stream::Out, |page| summarise(page, &plan, &results))?;
    }
    let is_maas_preview = consent.dry_run
        && !plan.refused_hosts.is_empty()
        && plan.refused_hosts.iter().all(|it| it.cloud == CloudKind::Maas);
    Ok(if is_maas_preview && plan.refused.is_empty() { Status::Clean } else { results.status() })
}

async fn plan_the_rest(plan: &Plan, results: &Results, setup: &Setup) -> Option<Plan> {
    let is_left =
        |target: &Target| results.machines.iter().any(|row| row.target == *target && row.ended.status != Status::Clean);
    let request = plan.rest(is_left)?;
    for source in request.targets.iter().map(|target| target.source).unique() {
        setup.live.poll_once(source).await;
    }
    Some(setup.actions.plan(request).await)
}

fn summarise(page: &mut Page, plan: &Plan, results: &Results) {
    let theme = page.theme;
    let (moved, stayed): (Vec<&Row>, Vec<_>) =
        results.machines.iter().partition(|row| row.ended.status == Status::Clean);
    if results.machines.len() == 1 && plan.request.verb == Verb::Migrate {
        return;
    }
    page.line([PLAIN.of(" ")]);
    let stayed_count = if stayed.is_empty() { String::new() } else { format!(", and {} did not", stayed.len()) };
    page.say(theme.title, &format!("{} moved{stayed_count}.", counted(moved.len(), "server")));
    let (cancelled, failed): (Vec<&Row>, Vec<_>) =
        stayed.iter().partition(|row| row.ended.outcome == Ending::Cancelled.word());
    for row in failed {
        page.hang([theme.failed.of("✖ "), theme.title.of(format!("{}  ", row.name))], PLAIN, &row.ended.detail);
    }
    if !cancelled.is_empty() {
        page.say(
            PLAIN,
            &format!("You cancelled {}. Run the same command again to go on.", counted(cancelled.len(), "move")),
        );
    }
    let disabled =
        results.hosts.iter().filter(|row| row.ended.status == Status::Clean).map(|row| &row.name).collect_vec();
    if !disabled.is_empty() {
        let state = if results.status() == Status::Clean { "Empty and disabled" } else { "Still disabled" };
        page.say(PLAIN, &format!("{state}: {}. `placewatch enable` puts a host back in service.", few(disabled)));
    }
}
