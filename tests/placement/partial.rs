//! A command reads only part of a cloud, and must answer as the dashboard does.

use std::sync::Arc;

use placewatch::cloud::{self, Need};
use placewatch::config::Source;
use placewatch::estate::Estate;
use placewatch::placement::{Funnel, Verdict};
use placewatch::request::Request;
use placewatch::sim::maas::Machine;
use placewatch::sim::{MaasState, OpenStackState, Sim};
use serde_json::json;

use crate::ask::{ask, expect};

async fn read(source: &Source, need: Need) -> Arc<Estate> {
    let client = cloud::connect(source).unwrap();
    client.load(&need, &|| ()).await.unwrap();
    client.estate().unwrap()
}

async fn read_for(source: &Source, query: &str) -> Arc<Estate> {
    read(source, Need::Answer(Box::new(Request::parse(query).unwrap()))).await
}

async fn answers_alike(source: &Source, queries: impl Fn(&Estate) -> Vec<String>) {
    let whole = read(source, Need::Everything).await;
    for query in queries(&whole) {
        let (part, whole) = (ask(&*read_for(source, &query).await, &query), ask(&whole, &query));
        assert!(!whole.picks.is_empty(), "{query}: {}", whole.headline);
        assert_eq!((part.verdict, part.picks, part.hosts), (whole.verdict, whole.picks, whole.hosts), "{query}");
        // MAAS leaves out the Ready machines that do not match, so a funnel may start lower.
        let steps = |funnels: Vec<Funnel>| funnels.into_iter().map(|funnel| funnel.steps).collect::<Vec<_>>();
        assert_eq!(
            (part.machines, part.more, steps(part.funnels)),
            (whole.machines, whole.more, steps(whole.funnels)),
            "{query}"
        );
    }
}

#[tokio::test]
async fn maas_answers_alike() {
    let sim = Sim::maas(MaasState::generated(100, 5)).await.unwrap();
    let queries = |estate: &Estate| {
        let busy = estate.machines.iter().find(|machine| machine.phase.in_use()).unwrap();
        vec!["cores=2".into(), "count=60".into(), busy.name.to_string()]
    };
    answers_alike(&sim.source("dc1"), queries).await;
}

#[tokio::test]
async fn nova_answers_alike() {
    let sim = Sim::openstack(OpenStackState::generated(20, 100, 5)).await.unwrap();
    let queries = |estate: &Estate| {
        let groups = estate.nova().unwrap().groups.iter().take(2).map(|group| format!("group={}", group.id));
        groups.chain(["cores=2 count=5".into()]).collect()
    };
    answers_alike(&sim.source("cloud-a"), queries).await;
}

#[tokio::test]
async fn with_nothing_ready_a_command_still_counts_the_machines_by_status() {
    let mut world = MaasState::default();
    world.add(Machine::metal("a").deployed("juju"));
    world.add(Machine::metal("b").deployed("juju"));
    let sim = Sim::maas(world).await.unwrap();
    expect(&*read_for(&sim.source("dc1"), "").await, "", Verdict::NoFit, &[json!({"statuses": [["Deployed", 2]]})]);
}
