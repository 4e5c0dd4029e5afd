//! How long a placement answer takes, from the text to the room in each cell of the grid.

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use placewatch::live::Analysis;
use placewatch::placement::Verdict;
use placewatch::request::Request;

use crate::Options;
use crate::programs::{Simulator, loaded};
use crate::report::{at_most, heading, percentile};

const MAAS: [&str; 7] = [
    "cores=2",
    "zone=east pool=dev cores=8 mem=16G",
    "cores=4 tags=ssd,^gpu spaces=internal root-disk=100G",
    "cores=4 mem=8G count=50",
    "zone=east cores=100 mem=16G",
    "pool=dev cores=512 mem=4T tags=gpu",
    "maas admin machines allocate zone=west storage=root:50,data:500 interfaces=eth:space=storage",
];
const NOVA: [&str; 6] = [
    "flavor=m1.small",
    "flavor=m1.xlarge zone=az2 pool=ssd",
    "flavor=m1.large count=50",
    "flavor=m1.large group=group-1 count=3",
    "cores=512 mem=4T zone=az1",
    "openstack server create --flavor m1.medium --availability-zone az3 --image ubuntu-24.04 web",
];
const REPEATS: usize = 30;

pub async fn run(options: &Options) -> Result<()> {
    let [machines, hosts, servers] = [10_000, 2000, 50_000].map(|count| options.sized(count));
    let sizes = format!("--machines {machines} --hosts {hosts} --servers {servers} --seed {}", options.seed);
    let (_simulator, account) = Simulator::start(&sizes)?;
    heading(&format!("Median time of an answer, at {machines} machines or {hosts} hosts"));
    for (source, queries) in account.sources()?.iter().zip([MAAS.as_slice(), &NOVA]) {
        let estate = loaded(source).await?.estate().context("no estate")?;
        let analysis = Analysis::of(estate, &[], &Default::default(), None, Timestamp::now());
        for query in queries {
            let times = (0..REPEATS).map(|_| time(query, &analysis)).collect::<Result<_>>()?;
            at_most(&format!("{}: `{query}`", source.kind().name()), percentile(times, 0.5), Duration::from_millis(5));
        }
    }
    Ok(())
}

fn time(query: &str, analysis: &Analysis) -> Result<Duration> {
    let started = Instant::now();
    let answer = analysis.answer(&Request::parse(query)?);
    black_box(answer.room(&analysis.estate, &analysis.grid));
    ensure!(answer.verdict != Verdict::Invalid, "{query}: {}", answer.headline);
    Ok(started.elapsed())
}
