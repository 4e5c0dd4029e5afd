//! MAAS at 1,000 machines, against one plain list and against python-libmaas.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use placewatch::cloud::Client;
use placewatch::cloud::http::Http;
use placewatch::config::Network;
use placewatch::sim::{MaasState, Sim};
use reqwest::Method;
use reqwest::header::AUTHORIZATION;

use crate::Options;
use crate::programs::{Account, Simulator, loaded, one_interval};
use crate::report::{at_most, figure, heading, mib, note, versus};
use crate::screen::{Screen, await_cache, shows_capacity};

const LIBMAAS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/targets/libmaas.py");
/// One whole round of the sweep.
const IDLE_POLLS: u32 = 168;

pub async fn run(options: &Options) -> Result<()> {
    let machines = options.sized(1000);
    let (simulator, account) = match Account::inherited("MAAS_API_")? {
        Some(account) => (None, account),
        None => Simulator::start(&format!("--machines {machines} --hosts 0 --real-costs --seed {}", options.seed))
            .map(|(simulator, account)| (Some(simulator), account))?,
    };
    heading(if simulator.is_some() { "A simulated MAAS with 4 workers" } else { "The MAAS at MAAS_API_URL" });
    let list = plain_list(&account).await?;
    let peak = dashboard(&account, list).await?;
    commands(&account, &options.python, peak)?;
    let idle = if simulator.is_some() { simulated_idle(options).await? } else { real_idle(&account).await? };
    versus("Idle poll with its share of the sweep: server time", idle, list, 25.0);
    Ok(())
}

async fn dashboard(account: &Account, list: Duration) -> Result<f64> {
    let before = server_seconds(account).await?;
    let mut screen = Screen::open(account)?;
    let start = screen.start(1)?;
    versus("Cold: host capacity on screen", start.capacity, list, 15.0);
    versus("Cold: every misplaced VM on screen", start.all_misplaced, list, 3.0);
    versus("Cold: whole estate", start.whole, list, 2.5);
    if let Some((after, before)) = server_seconds(account).await?.zip(before) {
        let share = (after - before) / list.as_secs_f64();
        at_most("Cold: server time, against the list's", figure(share, "x"), figure(1.3, "x"));
    }
    await_cache(account, 1)?;
    let peak = screen.peak_mib()?;
    screen = Screen::open(account)?;
    let grid = screen.until(|text, _| shows_capacity(text))? - screen.started;
    versus("Restart with a cache: full grid", grid, list, 100.0);
    // Its first read would go on in the server, and slow whatever is timed next.
    note("Restart with a cache: confirmed", screen.start(1)?.whole);
    Ok(peak)
}

fn commands(account: &Account, python: &str, dashboard_peak: f64) -> Result<()> {
    let libmaas = |arguments: &[&str]| account.baseline(python, &[&[LIBMAAS], arguments].concat(), "");
    let (list, check) = (libmaas(&["list"])?, account.placewatch(&["check", "--json"])?);
    versus("Peak memory: dashboard; python-libmaas's list", mib(dashboard_peak), mib(list.peak_mib), 4.0);
    versus("`check`; its list", check.time, list.time, 2.0);
    let place = account.placewatch(&["place", "zone=east cores=4 mem=8G"])?;
    let room = libmaas(&["room"])?.time;
    versus("`place` in one zone; its Ready machines and VM hosts", place.time, room, 2.0);
    let anywhere = account.placewatch(&["place", "cores=4 mem=8G"])?;
    versus("`place` in any zone and pool; the same", anywhere.time, room, 2.0);
    let machine = check.first_finding()?;
    let release = account.placewatch(&["release", "--dry-run", &machine])?;
    versus("`release --dry-run`; its machine and VM hosts", release.time, libmaas(&["show", &machine])?.time, 2.0);
    Ok(())
}

/// The bytes are thrown away, so no client could be quicker.
async fn plain_list(account: &Account) -> Result<Duration> {
    let (url, key) = account.var("MAAS_API_URL").zip(account.var("MAAS_API_KEY")).context("no MAAS_API_KEY")?;
    let [consumer, token, secret] = key.split(':').collect::<Vec<_>>()[..] else { anyhow::bail!("an odd key") };
    let url = format!("{}/api/2.0/machines/", url.trim_end_matches('/').trim_end_matches("/api/2.0"));
    let token = oauth1_request::Token::from_parts(consumer, "", token, secret);
    let signature = oauth1_request::Builder::with_token(token, oauth1_request::PLAINTEXT).authorize("GET", &url, &());
    let request = http()?.request(Method::GET, url.parse()?).header(AUTHORIZATION, signature);
    let started = Instant::now();
    request.send().await?.error_for_status()?.bytes().await?;
    Ok(started.elapsed())
}

/// Only the simulator counts them.
async fn server_seconds(account: &Account) -> Result<Option<f64>> {
    let Some(url) = account.var("SIM_MAAS_TALLY") else { return Ok(None) };
    let tally: serde_json::Value = http()?.request(Method::GET, url.parse()?).send().await?.json().await?;
    Ok(tally["server_seconds"].as_f64())
}

fn http() -> Result<Http> {
    Ok(Http::new(&Network::default(), true)?)
}

/// This simulator counts its costs without waiting for them.
async fn simulated_idle(options: &Options) -> Result<Duration> {
    let sim = Sim::maas(MaasState::generated(options.sized(1000), options.seed)).await?;
    let client = loaded(&sim.source("maas")).await?;
    sim.forget();
    idle_round(&*client).await?;
    Ok(sim.tally().server_time / IDLE_POLLS)
}

/// With one request at a time, the server's time is at most the time that passes.
async fn real_idle(account: &Account) -> Result<Duration> {
    let mut source = account.sources()?.pop().context("no MAAS")?;
    source.network.max_requests = 1;
    let client = loaded(&source).await?;
    let started = Instant::now();
    idle_round(&*client).await?;
    Ok(started.elapsed() / IDLE_POLLS)
}

async fn idle_round(client: &dyn Client) -> Result<()> {
    for _ in 0..IDLE_POLLS {
        one_interval(client).await?;
    }
    Ok(())
}
