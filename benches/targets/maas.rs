//! MAAS at 1,000 machines, against one plain list and against python-libmaas.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use placewatch::cloud::Client;
use placewatch::cloud::http::Http;
use placewatch::config::Network;
use placewatch::estate::{Machine, Phase};
use placewatch::live::Live;
use placewatch::sim::maas::PASSWORD;
use placewatch::sim::{MaasState, Sim};
use reqwest::Method;
use reqwest::header::AUTHORIZATION;
use serde_json::{Value, json};

use crate::Options;
use crate::programs::{Account, INTERVAL, Simulator, loaded, one_interval};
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
    let list = plain_list(&account, "").await?;
    let peak = dashboard(&account, list).await?;
    with_a_key(&account, list).await?;
    let with_password = match simulator {
        Some(_) => {
            let of_server = account.variables.iter().filter(|(name, _)| name.starts_with("MAAS_")).cloned();
            Some(Account::new(of_server.chain(simulated_password()).collect())?)
        }
        None => Account::inherited("MAAS_")?.filter(|account| account.var("MAAS_PASSWORD").is_some()),
    };
    if let Some(account) = with_password {
        websocket(&account, list)?;
    }
    pushes(options).await?;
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
    let live = screen.until(|text, _| text.contains("● live"))? - screen.started;
    versus("Restart with a cache: live", live, list, 4.0);
    // The rest of its read would go on in the server, and slow whatever is timed next.
    let checked = screen.until(|text, _| !text.contains("from the cache"))? - screen.started;
    note("Restart with a cache: every machine read again", checked);
    Ok(peak)
}

async fn with_a_key(account: &Account, list: Duration) -> Result<()> {
    let estate = loaded(&account.sources()?.pop().context("no MAAS")?).await?.estate().context("nothing was read")?;
    let ready = estate.machines.iter().find(|machine| machine.phase == Phase::Ready && machine.is_metal());
    let (zone, pool) = ready.and_then(|it| it.zone.as_ref().zip(it.pool.as_ref())).context("no machine is Ready")?;
    let ready_list = plain_list(account, "?status=ready").await?;
    let place = ["place", &format!("zone={zone} pool={pool} cores=2")];
    cost(account, "`place` in one zone and pool; the Ready list", &place, ready_list, 3.0).await?;

    let in_juju = estate.machines.iter().filter(|machine| machine.marks.contains_key("juju-units-deployed"));
    let Some(machine) = in_juju.clone().next_back() else { return Ok(()) };
    let release = ["release", "--dry-run", &machine.id];
    cost(account, "A release plan for a machine that Juju has marked", &release, list, 5.0).await?;
    let status = account.home.path().join("juju-status.json");
    let model = in_juju.filter(|other| other.marks.get("juju-model-uuid") == machine.marks.get("juju-model-uuid"));
    std::fs::write(&status, juju_status(model.map(AsRef::as_ref)).context("an odd Juju annotation")?.to_string())?;
    let intent = ["--intent", status.to_str().context("an odd path")?];
    cost(account, "The same with its model's status", &[&release[..], &intent].concat(), list, 5.0).await
}

/// What `juju status` would say of these machines.
fn juju_status<'a>(machines: impl Iterator<Item = &'a Machine>) -> Option<Value> {
    let mut status = json!({});
    for machine in machines {
        let (model, number) = machine.marks.get("juju-machine-id")?.rsplit_once("-machine-")?;
        status["model"] = json!({"name": model, "type": "iaas"});
        status["machines"][number] = json!({"instance-id": machine.id, "juju-status": {"current": "started"}});
        for unit in machine.marks.get("juju-units-deployed")?.split_whitespace() {
            status["applications"][unit.split('/').next()?]["units"][unit] = json!({"machine": number});
        }
    }
    Some(status)
}

/// The command's time, and the server's time for it where that is counted.
async fn cost(account: &Account, work: &str, arguments: &[&str], baseline: Duration, times: f64) -> Result<()> {
    let before = server_seconds(account).await?;
    versus(work, account.placewatch(arguments)?.time, baseline, times);
    if let Some((after, before)) = server_seconds(account).await?.zip(before) {
        versus("Its server time", Duration::from_secs_f64(after - before), baseline, times);
    }
    Ok(())
}

fn simulated_password() -> Vec<(String, String)> {
    vec![("MAAS_USERNAME".into(), "admin".into()), ("MAAS_PASSWORD".into(), PASSWORD.into())]
}

fn websocket(account: &Account, list: Duration) -> Result<()> {
    let mut screen = Screen::open(account)?;
    let grid = screen.until(|text, _| text.contains("not read yet"))? - screen.started;
    versus("With a password, cold: the whole grid, with every label finding", grid, list, 10.0);
    note("With a password, cold: whole estate", screen.start(1)?.whole);
    Ok(())
}

/// Always on the simulator, because the benchmarks change no real cloud.
async fn pushes(options: &Options) -> Result<()> {
    let sim = Sim::maas(MaasState::generated(options.sized(1000), options.seed)).await?;
    let live = Live::connect(vec![Ok(sim.source_with_password("maas", "admin"))], None);
    let (_tasks, mut overviews) = (live.watch(INTERVAL, Vec::new()), live.subscribe());
    overviews.wait_for(|overview| overview.sources[0].is_complete()).await?;
    sim.charge_real_costs(4);
    let ids = sim.edit(|state| state.machines.iter().rev().take(10).map(|it| it.id.clone()).collect::<Vec<_>>());
    let mut slowest = Duration::ZERO;
    for id in ids {
        tokio::time::sleep(Duration::from_millis(fastrand::u64(500..1500))).await;
        let started = Instant::now();
        sim.edit(|state| state.remove(&id));
        overviews.wait_for(|it| it.analysis(0).is_some_and(|it| it.estate.machine(&id).is_none())).await?;
        slowest = slowest.max(started.elapsed());
    }
    at_most("With a password: the slowest of 10 simulated deletions", slowest, Duration::from_secs(1));
    Ok(())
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
async fn plain_list(account: &Account, query: &str) -> Result<Duration> {
    let (url, key) = account.var("MAAS_API_URL").zip(account.var("MAAS_API_KEY")).context("no MAAS_API_KEY")?;
    let [consumer, token, secret] = key.split(':').collect::<Vec<_>>()[..] else { anyhow::bail!("an odd key") };
    let url = format!("{}/api/2.0/machines/{query}", url.trim_end_matches('/').trim_end_matches("/api/2.0"));
    let token = oauth1_request::Token::from_parts(consumer, "", token, secret);
    let signature = oauth1_request::Builder::with_token(token, oauth1_request::PLAINTEXT).authorize(
        "GET",
        url.split('?').next().unwrap_or_default(),
        &(),
    );
    let request = http()?.request(Method::GET, url.parse()?).header(AUTHORIZATION, signature);
    let started = Instant::now();
    request.send().await?.error_for_status()?.bytes().await?;
    Ok(started.elapsed())
}

/// Only the simulator counts them.
async fn server_seconds(account: &Account) -> Result<Option<f64>> {
    let Some(url) = account.var("SIM_MAAS_TALLY") else { return Ok(None) };
    let tally: Value = http()?.request(Method::GET, url.parse()?).send().await?.json().await?;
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
