//! The real dashboard on the largest estate that it is made for.

use std::time::Duration;

use anyhow::Result;

use crate::Options;
use crate::programs::{Account, Simulator};
use crate::report::{at_most, figure, heading, mib, note, percentile};
use crate::screen::{Screen, await_cache, shows_capacity};

const DOWN: &str = "\x1b[B";
const RIGHT: &str = "\x1b[C";
const PAGE_DOWN: &str = "\x1b[6~";
const ESCAPE: &str = "\x1b";
const BACKSPACE: &str = "\x7f";
const FILTER: &str = "zone=az1 ^web a";
const QUERIES: [&str; 2] = ["zone=east pool=dev cores=16 mem=64G count=3", "flavor=m1.large zone=az1 count=3"];
const ROUNDS: usize = 5;
const MEMORY_LIMIT_MIB: f64 = 200.0;

pub async fn run(options: &Options) -> Result<()> {
    let simulate = |share: usize, churn: u32| {
        let [machines, hosts, servers] = [10_000, 2000, 50_000].map(|count| options.sized(count) / share);
        let seed = options.seed;
        Simulator::start(&format!(
            "--machines {machines} --hosts {hosts} --servers {servers} --seed {seed} --churn {churn}"
        ))
    };
    let [machines, hosts, servers] = [10_000, 2000, 50_000].map(|count| options.sized(count));
    heading(&format!("{machines} machines, {hosts} hosts and {servers} servers, simulated with no server delays"));
    let quarter = {
        let (_simulator, account) = simulate(4, 0)?;
        Cost::of(&account)?
    };
    let (simulator, account) = simulate(1, 0)?;
    let whole = Cost::of(&account)?;
    note("First read of both clouds: our CPU time", figure(whole.cpu_seconds, " s"));
    // Linear growth is 4x, and quadratic 16x.
    at_most(
        "CPU time, against a quarter of the estate",
        figure(whole.cpu_seconds / quarter.cpu_seconds, "x"),
        linear(),
    );
    at_most("Memory, against a quarter of the estate", figure(whole.peak_mib / quarter.peak_mib, "x"), linear());
    at_most("Peak memory, cold", mib(whole.peak_mib), mib(MEMORY_LIMIT_MIB));
    restart(&account)?;
    drop(simulator);

    let (_simulator, account) = simulate(1, 240)?;
    let mut screen = Screen::open(&account)?;
    screen.start(2)?;
    keys(&mut screen)?;
    at_most("Peak memory after those keys, with churn", mib(screen.peak_mib()?), mib(MEMORY_LIMIT_MIB));
    Ok(())
}

fn linear() -> crate::report::Figure {
    figure(5.0, "x")
}

/// Of a first read with no cache, which leaves one.
struct Cost {
    cpu_seconds: f64,
    peak_mib: f64,
}

impl Cost {
    fn of(account: &Account) -> Result<Cost> {
        let mut screen = Screen::open(account)?;
        screen.start(2)?;
        await_cache(account, 2)?;
        Ok(Cost { cpu_seconds: screen.cpu_seconds()?, peak_mib: screen.peak_mib()? })
    }
}

fn restart(account: &Account) -> Result<()> {
    let mut screen = Screen::open(account)?;
    let first_frame = screen.until(|text, _| text.contains("placewatch"))? - screen.started;
    at_most("First frame", first_frame, Duration::from_millis(50));
    note("Grid from the cache", screen.until(|text, _| shows_capacity(text))? - screen.started);
    screen.start(2)?;
    screen.idle(Duration::from_secs(5))?;
    let (cpu, bytes) = screen.idle(Duration::from_secs(60))?;
    at_most("Idle for a minute: share of a core", figure(cpu * 100.0, "%"), figure(1.0, "%"));
    at_most("Idle for a minute: to the terminal", figure(bytes, " bytes/s"), figure(100.0, " bytes/s"));
    at_most("Peak memory, from the cache", mib(screen.peak_mib()?), mib(MEMORY_LIMIT_MIB));
    Ok(())
}

/// Each series is pressed on both sources, while 4 machines a second change in each cloud.
fn keys(screen: &mut Screen) -> Result<()> {
    let moves = [[DOWN; 6].as_slice(), &[PAGE_DOWN, PAGE_DOWN, "G", "k", "g"]].concat();
    let view = |key: &'static str, more: &[&'static str]| [&[key], moves.as_slice(), more].concat();
    let grid = view("1", &[RIGHT, RIGHT, "\r", DOWN, "\r", PAGE_DOWN, "n", "n", ESCAPE, ESCAPE]);
    let typed = |opening: &[&'static str], text: &'static str| {
        let letters = text.split_inclusive(|_| true);
        opening.iter().copied().chain(letters.clone()).chain(letters.map(|_| BACKSPACE)).chain([ESCAPE]).collect()
    };
    let first_step: Vec<_> =
        ["1", "p"].into_iter().chain("cores=2 mem=4G count=100; ".split_inclusive(|_| true)).collect();
    let both = |keys: Vec<&'static str>| [keys.clone(), keys];
    let series = [
        ("grid", both(grid)),
        ("findings", both(view("2", &["n", "N", "v", "v"]))),
        ("machines, with sorting", both(view("3", &["s", "s", "S", "s", "S"]))),
        ("a machine's details", both(vec!["3", DOWN, "\r", DOWN, DOWN, ESCAPE, "G", "\r", DOWN, ESCAPE, "g"])),
        ("activity", both(view("4", &[]))),
        ("owners", both(view("5", &[]))),
        ("sources", both(view("6", &[]))),
        ("capacity, while it is counted", both(view("7", &["v", DOWN, "\r", ESCAPE, "v"]))),
        ("hosts, with sorting and details", both(view("8", &["s", "s", "S", "\r", DOWN, ESCAPE]))),
        ("typing a filter of hosts", both(typed(&["8", "/"], "zone=az1 ^state=down"))),
        ("typing a filter of machines", both(typed(&["3", "/"], FILTER))),
        ("typing a filter of findings", both(typed(&["2", "/"], FILTER))),
        ("typing a query", QUERIES.map(|query| typed(&["1", "p"], query))),
        ("typing a plan", QUERIES.map(|query| typed(&first_step, query))),
    ];
    for (name, by_source) in series {
        let mut times = Vec::new();
        for keys in by_source.iter().cycle().take(2 * ROUNDS) {
            for key in keys.iter().chain(&["1", "\t"]) {
                times.push(screen.press(key)?);
            }
        }
        at_most(&format!("Key to frame, p99: {name}"), percentile(times, 0.99), Duration::from_millis(10));
    }
    Ok(())
}
