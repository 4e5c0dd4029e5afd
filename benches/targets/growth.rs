//! Every command and the dashboard on a snapshot of the largest estate, against one of a tenth of it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use itertools::Itertools;
use placewatch::estate::{Aggregate, Cloud, Detail, Estate, Group, HostDetail, Image, Machine, Policy, Text};
use placewatch::live::Snapshot;

use crate::Options;
use crate::programs::{Account, Simulator};
use crate::report::{at_most, figure, heading};
use crate::screen::{Screen, shows_capacity};

const REPEATS: usize = 5;
/// Linear growth is 10x, and quadratic 100x.
const MOST_GROWTH: f64 = 15.0;

/// One cloud's snapshot.
struct Saved {
    estate: Arc<Estate>,
    path: String,
}

pub fn run(options: &Options) -> Result<()> {
    let account = Account::new(Vec::new())?;
    let [large, small] = [1, 10].map(|share| snapshots(options, share, &account));
    for (large, small) in large?.iter().zip(&small?) {
        heading(&format!("{}: ten times the estate, from a snapshot", large.estate.kind().name()));
        let compare = |work: &str, time: &dyn Fn(&Saved) -> Result<Duration>| {
            let least = |saved| (0..REPEATS).map(|_| time(saved)).process_results(|times| times.min());
            let (large, small) = least(large)?.zip(least(small)?).context("nothing was timed")?;
            let work = format!("{work} ({:.2} s)", large.as_secs_f64());
            at_most(&work, figure(large.div_duration_f64(small), "x"), figure(MOST_GROWTH, "x"));
            anyhow::Ok(())
        };
        for (at, (work, _)) in commands(large).iter().enumerate() {
            compare(work, &|saved| {
                let line = commands(saved).swap_remove(at).1;
                Ok(account.placewatch(&line.split(' ').collect_vec())?.time)
            })?;
        }
        compare("The dashboard, with every list sorted", &|saved| Ok(open(&account, saved)?.1))?;
        compare("The Capacity view", &|saved| capacity_view(open(&account, saved)?.0))?;
    }
    Ok(())
}

fn commands(Saved { estate, path }: &Saved) -> Vec<(&'static str, String)> {
    let hosts = estate.hosts.iter().step_by(20).map(|host| &host.name).join(" ");
    let machines = estate.machines.iter().step_by(100).map(|machine| &machine.id).join(" ");
    let (query, write) = if estate.nova().is_some() { ("flavor=m1.small", "migrate") } else { ("cores=2", "relabel") };
    let on_snapshot = [
        ("`check`", "check".to_owned()),
        ("`hosts`", "hosts".to_owned()),
        ("`metrics`", "metrics".to_owned()),
        ("`capacity`", "capacity".to_owned()),
        ("`place` for 50 machines", format!("place {query} count=50")),
        ("A drain of a twentieth of the hosts", format!("drain --dry-run {hosts}")),
        ("A drain of a zone", format!("drain --dry-run --zone {}", estate.hosts[0].zone)),
        ("`migrate` or `relabel` for a hundredth of the machines", format!("{write} --dry-run {machines}")),
    ];
    let on_snapshot = on_snapshot.into_iter().map(|(work, line)| (work, format!("--snapshot {path} {line}")));
    on_snapshot.chain([("`changes`", format!("changes {path} {path}"))]).collect()
}

fn open(account: &Account, saved: &Saved) -> Result<(Screen, Duration)> {
    let mut screen = Screen::with_options(account, &["--snapshot", &saved.path])?;
    let time = screen.until(|text, _| shows_capacity(text))? - screen.started;
    Ok((screen, time))
}

fn capacity_view(mut screen: Screen) -> Result<Duration> {
    let pressed = Instant::now();
    screen.press("7")?;
    Ok(screen.until(|text, _| text.contains("how many more fit") && !text.contains("Counting"))? - pressed)
}

fn snapshots(options: &Options, share: usize, account: &Account) -> Result<Vec<Saved>> {
    let [machines, hosts, servers] = [50_000, 2000, 50_000].map(|count| options.sized(count) / share);
    let sizes = format!("--machines {machines} --hosts {hosts} --servers {servers} --seed {}", options.seed);
    let (_simulator, clouds) = Simulator::start(&sizes)?;
    let mut snapshot: Snapshot = serde_json::from_str(&clouds.placewatch(&["snapshot"])?.output)?;
    let estates = std::mem::take(&mut snapshot.estates);
    let save = |estate: Arc<Estate>| {
        let estate = Arc::new(with_many_kinds(Arc::unwrap_or_clone(estate)));
        let path = account.home.path().join(format!("{}-{share}.json", estate.source));
        snapshot.estates = vec![estate.clone()];
        snapshot.save(&path)?;
        Ok(Saved { estate, path: path.display().to_string() })
    };
    estates.into_iter().map(save).collect()
}

/// The simulator has a few images, pools and projects at any size. In a real cloud, they grow with the rest.
/// Every ten servers get an image and a group of three. Every ten hosts get a pool, and some of those a project.
fn with_many_kinds(mut estate: Estate) -> Estate {
    let Some(base_image) = estate.nova().and_then(|nova| nova.images.as_ref()?.first().cloned()) else { return estate };
    let named = |prefix: &str, at: usize| Text::from(format!("{prefix}-{}", at / 10));
    let project = |host: usize| (host % 50 < 10).then(|| named("project", host));
    let mut aggregates = Vec::new();
    for (at, host) in estate.hosts.iter_mut().enumerate() {
        let metadata = BTreeMap::from_iter(project(at).map(|id| ("filter_tenant_id".into(), id)));
        aggregates.extend((at % 10 == 0).then(|| Arc::new(Aggregate { name: named("pool", at), metadata })));
        if let HostDetail::Nova(compute) = &mut host.detail {
            compute.aggregates.extend(aggregates.last().cloned());
            host.pools.push(named("pool", at));
        }
    }
    let owners = estate.machines.iter().map(|machine| project(estate.host_position(machine)?)).collect_vec();
    for ((at, machine), owner) in estate.machines.iter_mut().enumerate().zip(owners) {
        let machine = Arc::make_mut(machine);
        machine.owner = owner.or(machine.owner.take());
        if let Detail::Nova(server) = &mut machine.detail {
            server.image = Some(named("image", at));
        }
    }
    if let Cloud::Nova(nova) = &mut estate.cloud {
        let tens = estate.machines.chunks(10).zip((0..).step_by(10));
        nova.images =
            Some(tens.clone().map(|(_, at)| Image { id: named("image", at), ..base_image.clone() }).collect());
        let group = |(ten, at): (&[Arc<Machine>], usize)| Group {
            id: named("group", at),
            name: named("group", at),
            project: Text::default(),
            policy: Policy::AntiAffinity { per_host: 1 },
            members: ten.iter().take(3).map(|machine| machine.id.clone()).collect(),
        };
        nova.groups = tens.map(group).collect();
        nova.aggregates.extend(aggregates);
    }
    estate.forget_index();
    estate
}
