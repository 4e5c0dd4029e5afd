//! Commands read less than the whole estate, and still say the same.

use jiff::Timestamp;
use placewatch::estate::{Extent, Phase, Text};
use placewatch::intent::{Claims, Import};
use placewatch::placement::{self, Answer, Context, Verdict};
use placewatch::request::Request;
use placewatch::sim::maas::Status;
use serde_json::{Map, json};

use super::*;

fn answer(request: &Request, estate: &Estate) -> Answer {
    placement::answer(request, estate, &Context { claims: &Claims::default(), has_finding: &|_| false })
}

#[tokio::test]
async fn a_narrowed_list_gives_the_answer_of_the_whole_estate() {
    let queries = [
        "zone=east pool=prod",
        "zone=east pool=prod count=3",
        "zone=east count=200",
        "zones=east,west count=4 cores=8",
        "zones=east,west count=3 spread=capi",
        "pool=dev,prod mem=40G tags=ssd",
        "cores=64 count=2",
        "cores=3 zone=azone",
        "cores=1000",
        "zone=west spaces=oam cores=2",
        "zone=nowhere",
        "tags=unknown",
        "zone=east without=lxd-001",
        "juju deploy app -n 3 --to zone=east --constraints cores=2",
        "juju add-machine lxd --constraints cores=8",
        "juju add-machine --constraints 'virt-type=virtual-machine zones=east'",
        "maas p machines allocate zone=east zone=west cpu_count=16 cpu_count=4 tags=ssd",
        "maas p machines allocate pool=prod mem=2048.5 not_subnets=space:public",
        "maas p machines allocate cpu_count=many",
    ];
    let mut narrowed = 0;
    for seed in 1..=2 {
        let sim = Sim::maas(MaasState::generated(100, seed)).await.unwrap();
        let whole = loaded(&sim).await.estate().unwrap();
        for query in queries {
            let request = Request::parse(query).unwrap();
            let part = loaded_for(&sim.source("dc1"), Need::Answer(request.clone().into())).await.estate().unwrap();
            let (ours, expected) = (answer(&request, &part), answer(&request, &whole));
            let essence =
                |it: &Answer| (it.headline.clone(), it.picks.clone(), it.machines.clone(), it.commands.clone());
            assert_eq!(essence(&ours), essence(&expected), "{query}");
            for (zone, room) in ours.room_by_zone.iter().flatten() {
                assert_eq!(expected.room_by_zone.as_ref().unwrap()[zone], *room, "{query}");
            }
            if expected.verdict != Verdict::Fits {
                assert_eq!((ours.funnels, ours.alternatives), (expected.funnels, expected.alternatives), "{query}");
            }
            narrowed += usize::from(part.maas().unwrap().part.has_only_matching);
        }
    }
    assert!(narrowed >= 12, "{narrowed}");
}

#[tokio::test]
async fn a_query_for_a_zone_and_pool_costs_a_third_of_the_ready_list() {
    let sim = Sim::maas(MaasState::generated(600, 1)).await.unwrap();
    let cost = async |query| {
        sim.forget();
        loaded_for(&sim.source("dc1"), Need::Answer(Request::parse(query).unwrap().into())).await;
        sim.tally().server_time
    };
    assert!(cost("zone=east pool=prod").await * 3 < cost("arch=amd64").await);
}

/// The status of the generated Juju model, without the machines that are `left_out`.
fn juju_status(state: &MaasState, left_out: &[&str]) -> Arc<Import> {
    let (mut machines, mut applications) = (Map::new(), json!({}));
    for machine in state.machines.iter().filter(|it| !it.marks.is_empty() && !left_out.contains(&it.id.as_str())) {
        let (number, unit) = (machine.number.to_string(), &machine.marks["juju-units-deployed"]);
        applications[unit.split('/').next().unwrap()]["units"][unit] = json!({"machine": number});
        let agent = json!({"current": "started", "since": Timestamp::now().strftime("%d %b %Y %TZ").to_string()});
        machines.insert(number, json!({"instance-id": machine.id, "juju-status": agent}));
    }
    let status =
        json!({"model": {"name": "fleet", "type": "iaas"}, "machines": machines, "applications": applications});
    Arc::new(Import::parse("status.json", &status.to_string(), true, Timestamp::now()).unwrap())
}

async fn read_for_release(sim: &Sim<MaasState>, id: &Text, imports: &[Arc<Import>]) -> Arc<Estate> {
    let client = loaded_for(&sim.source("dc1"), Need::Machines(vec![id.clone()])).await;
    client.load_for_release(std::slice::from_ref(id), imports).await.unwrap();
    client.estate().unwrap()
}

fn juju_machines(sim: &Sim<MaasState>) -> Vec<Text> {
    sim.edit(|state| state.machines.iter().filter(|it| !it.marks.is_empty()).map(|it| it.id.as_str().into()).collect())
}

/// What a plan says of a replacement: the zones that tie if it fits, or else the outcome.
fn in_a_plan(forecast: Answer) -> Result<Vec<Text>, placement::Outcome> {
    let tied = forecast.tied_zones().filter(|_| forecast.verdict == Verdict::Fits).map(<[_]>::to_vec);
    tied.ok_or(forecast.headline.outcome)
}

#[tokio::test]
async fn of_zones_that_tie_a_plan_reads_only_enough_ready_machines_to_find_one_in_each() {
    let sim = Sim::maas(MaasState::generated(400, 3)).await.unwrap();
    let imports = [sim.edit(|state| juju_status(state, &[]))];
    let forecast = |estate: &Estate, id: &Text| {
        in_a_plan(placement::replacement(estate.machine(id).unwrap(), estate, &Claims::of(&imports, estate)))
    };
    let ready = |estate: &Estate| estate.machines.iter().filter(|it| it.phase == Phase::Ready).count();
    let whole = loaded(&sim).await.estate().unwrap();
    let id = juju_machines(&sim).into_iter().find(|id| forecast(&whole, id).is_ok()).unwrap();
    let part = read_for_release(&sim, &id, &imports).await;
    assert_eq!(forecast(&part, &id), forecast(&whole, &id));
    assert!(ready(&part) <= 15 && ready(&whole) > 60, "{} of {}", ready(&part), ready(&whole));

    // With no event to say so, the machines that were found are no longer Ready.
    let found = part.machines.iter().filter(|it| it.phase == Phase::Ready);
    sim.edit(|state| found.for_each(|it| state.machine_mut(&it.id).unwrap().status = Status::BROKEN));
    let (part, whole) = (read_for_release(&sim, &id, &imports).await, loaded(&sim).await.estate().unwrap());
    assert_eq!(forecast(&part, &id), forecast(&whole, &id));
    assert!(forecast(&part, &id).is_ok() && ready(&part) > 15);
}

#[tokio::test]
async fn a_plan_has_the_groups_and_the_forecast_of_the_whole_estate() {
    for seed in 1..=2 {
        let sim = Sim::maas(MaasState::generated(100, seed)).await.unwrap();
        let (whole, status) = (loaded(&sim).await.estate().unwrap(), sim.edit(|state| juju_status(state, &[])));
        for (id, imports) in juju_machines(&sim).iter().zip([vec![status], Vec::new()].iter().cycle()) {
            let essence = |estate: &Estate| {
                let claims = Claims::of(imports, estate);
                let groups = claims.groups().iter().filter(|group| group.members.contains(id)).cloned();
                let forecast = placement::replacement(estate.machine(id).unwrap(), estate, &claims);
                (groups.collect::<Vec<_>>(), claims.get(id).unwrap().command(), in_a_plan(forecast))
            };
            let part = read_for_release(&sim, id, imports).await;
            assert!(part.extent == Extent::Part && part.has_peers() && part.machines.len() < 70);
            assert_eq!(essence(&part), essence(&whole), "{id}");
        }
    }
}

#[tokio::test]
async fn a_listed_machine_that_has_left_the_model_is_read_too() {
    let sim = Sim::maas(MaasState::generated(100, 1)).await.unwrap();
    let (ids, imports) = (juju_machines(&sim), [sim.edit(|state| juju_status(state, &[]))]);
    let (first, last) = (&ids[0], ids.last().unwrap());
    let may_be_reused = async || {
        let estate = read_for_release(&sim, first, &imports).await;
        Claims::of(&imports, &estate).get(first).unwrap().may_be_reused()
    };
    assert!(!may_be_reused().await);
    sim.edit(|state| {
        let machine = state.machine_mut(last).unwrap();
        machine.agent = "another".into();
        machine.marks.insert("juju-model-uuid".into(), "another".into());
    });
    assert!(may_be_reused().await);
}

#[tokio::test]
async fn a_possible_stray_a_policys_spread_and_an_unknown_agent_need_the_whole_estate() {
    let sim = Sim::maas(MaasState::generated(100, 1)).await.unwrap();
    let id = &juju_machines(&sim)[0];
    let lacking = sim.edit(|state| juju_status(state, &[id]));
    assert_eq!(read_for_release(&sim, id, &[lacking]).await.extent, Extent::Whole);

    let policy = "[[rule]]\nname = 'all'\nmatch = { owner = 'juju' }\nspread = 'zones'";
    let policy = Arc::new(Import::parse("policy.toml", policy, false, Timestamp::now()).unwrap());
    assert_eq!(read_for_release(&sim, id, &[policy]).await.extent, Extent::Whole);

    sim.edit(|state| state.machine_mut(id).unwrap().agent.clear());
    assert_eq!(read_for_release(&sim, id, &[]).await.extent, Extent::Whole);
}
