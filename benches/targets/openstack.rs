//! A real OpenStack, against the official client.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::Options;
use crate::programs::{Account, INTERVAL, loaded};
use crate::report::{at_most, figure, heading, mib, note, percentile, versus};
use crate::screen::{Screen, await_cache};

/// One whole round of the sweep, with its pass through the server list.
const IDLE_POLLS: u32 = 168;

static REQUESTS: AtomicUsize = AtomicUsize::new(0);

/// The client logs one line for each request.
struct CountRequests;

impl<S: tracing::Subscriber> tracing_subscriber::Layer<S> for CountRequests {
    fn on_event(&self, _: &tracing::Event, _: tracing_subscriber::layer::Context<S>) {
        REQUESTS.fetch_add(1, Ordering::Relaxed);
    }
}

pub async fn run(options: &Options) -> Result<()> {
    let Some(account) = Account::inherited("OS_")? else {
        println!("\nOpenStack is left out: OS_CLOUD is not set");
        return Ok(());
    };
    let cli = |line: &str, input: &str| {
        account.baseline(&options.openstack, &line.split_whitespace().collect::<Vec<_>>(), input)
    };
    // These also warm the servers, for both sides alike.
    let providers = cli("resource provider list -f value -c uuid", "")?.output;
    let flavors = cli("flavor list -f value -c Name", "")?.output;
    let flavor = flavors.lines().next().context("no flavor")?;
    let machine = account.placewatch(&["check", "--json"])?.first_finding()?;

    heading("The OpenStack at OS_CLOUD");
    // One shell for all providers: a process for each would take minutes.
    let usages: String = providers.lines().map(|id| format!("resource provider usage show {id}\n")).collect();
    let capacity = cli("hypervisor list --long", "")?.time + cli("aggregate list --long", "")?.time;
    let usages = cli("", &usages)?;
    ensure!(usages.output.matches("resource_class").count() == providers.lines().count(), "a usage list failed");
    let capacity = capacity + usages.time;
    let servers = cli("server list --all-projects --long", "")?;

    let mut screen = Screen::open(&account)?;
    let start = screen.start(1)?;
    await_cache(&account, 1)?;
    versus("Capacity grid; hypervisor, aggregate and usage lists", start.capacity, capacity, 4.0);
    versus("Whole estate with findings; those and the server list", start.whole, capacity + servers.time, 2.0);
    versus("Peak memory: dashboard; the server list", mib(screen.peak_mib()?), mib(servers.peak_mib), 4.0);
    drop(screen);

    versus("`check`; the four lists", account.placewatch(&["check"])?.time, capacity + servers.time, 2.0);
    let lists = usages.time + cli("flavor list --long", "")?.time + servers.time;
    versus("`capacity`; the usage, flavor and server lists", account.placewatch(&["capacity"])?.time, lists, 2.0);
    let candidates = "allocation candidate list --resource VCPU=1 --resource MEMORY_MB=2048";
    let lookups = [&format!("flavor show {flavor}"), candidates, "aggregate list --long"].map(|line| cli(line, ""));
    let lookups = lookups.into_iter().map(|run| Ok(run?.time)).sum::<Result<Duration>>()?;
    let place = account.placewatch(&["place", &format!("flavor={flavor}")])?;
    versus("`place`; flavor, allocation candidates and aggregates", place.time, lookups, 2.0);
    let release = account.placewatch(&["release", "--dry-run", &machine])?;
    versus("`release --dry-run`; `server show`", release.time, cli(&format!("server show {machine}"), "")?.time, 2.0);
    idle(&account).await
}

async fn idle(account: &Account) -> Result<()> {
    let only_requests = Targets::new().with_target("placewatch::cloud::http", tracing::Level::INFO);
    tracing::subscriber::set_global_default(tracing_subscriber::registry().with(CountRequests).with(only_requests))?;
    let started = Instant::now();
    let client = loaded(&account.sources()?.pop().context("no OpenStack")?).await?;
    let full_read = started.elapsed();
    let (mut polls, mut most, started) = (Vec::new(), 0, Instant::now());
    for _ in 0..IDLE_POLLS {
        let (began, before) = (Instant::now(), REQUESTS.load(Ordering::Relaxed));
        client.poll().await?;
        polls.push(began.elapsed());
        most = most.max(REQUESTS.load(Ordering::Relaxed) - before);
        client.sweep(INTERVAL).await?;
    }
    at_most("Idle poll: requests", figure(most as f64, ""), figure(6.0, ""));
    versus("Idle poll: median time; our own full read", percentile(polls, 0.5), full_read, 20.0);
    note("Idle poll with its share of the sweep: mean time", started.elapsed() / IDLE_POLLS);
    Ok(())
}
