//! The dashboard's view of a MAAS with a password.

use std::sync::Arc;

use jiff::Timestamp;
use placewatch::findings::{Kind, Rule};
use placewatch::intent::Import;
use placewatch::live::{Freshness, Snapshot};
use placewatch::placement::{Outcome, Unknown};
use placewatch::request::Request;
use placewatch::sim::{Fault, FaultKind, Gate};

use super::*;

fn zone_of_idle(overview: &Overview) -> Option<&str> {
    overview.analysis(0)?.estate.find("idle").first()?.zone.as_deref()
}

#[tokio::test]
async fn summaries_show_label_findings_and_nothing_that_needs_the_rest() {
    let (sim, gate) = (maas().await, Gate::default());
    sim.edit(|cloud| cloud.add(Machine::metal("db").deployed("juju").mark("juju-machine-id", "shop-machine-1")));
    sim.inject(Fault::new(FaultKind::HoldRequest(gate.clone())).on("machines/?"));
    let live = Live::connect(vec![Ok(sim.source_with_password("dc1", "admin"))], None);
    let policy = "[[rule]]\nname = 'db'\nmatch = { name = 'db' }\nzones = ['east']";
    live.import(vec![Arc::new(Import::parse("policy.toml", policy, false, Timestamp::now()).unwrap())]).await;
    let _tasks = live.watch(INTERVAL, Vec::new());
    let findings = |overview: &Overview| -> Vec<_> {
        overview.analysis(0).unwrap().review.findings.iter().map(|finding| (finding.kind, finding.rule)).collect()
    };

    let overview = until(&live, |it| it.analysis(0).is_some_and(|it| it.estate.machines.len() == 4)).await;
    assert_eq!(findings(&overview), [(Kind::Misplaced, Rule::ZoneLabel)]);
    assert_eq!(overview.freshness(&overview.sources[0], Timestamp::now()), Freshness::Loading);
    for query in ["mem=1G", "juju add-machine lxd:1"] {
        let answer = overview.analysis(0).unwrap().answer(&Request::parse(query).unwrap());
        assert_eq!(answer.headline.outcome, Outcome::Unknown(Unknown::StillLoading { source: "dc1".into() }));
        assert!(answer.picks.is_empty() && answer.machines.is_empty() && answer.notes.is_empty(), "{answer:?}");
    }
    let snapshot = Snapshot::of_overview(&overview, Timestamp::now());
    assert_eq!((snapshot.estates.len(), snapshot.unread.len()), (0, 1));

    gate.open();
    assert!(findings(&synced(&live).await).contains(&(Kind::Misplaced, Rule::PolicyPlace)));
}

#[tokio::test]
async fn a_push_does_not_wait_for_the_next_poll() {
    let sim = maas().await;
    let live = Live::connect(vec![Ok(sim.source_with_password("dc1", "admin"))], None);
    let _tasks = live.watch(Duration::from_secs(3600), Vec::new());
    synced(&live).await;
    for zone in ["west", "east"] {
        sim.edit(|cloud| cloud.relabel("idle", zone, "dev"));
        until(&live, |overview| zone_of_idle(overview) == Some(zone)).await;
    }
    live.log_out().await;
    assert_eq!(sim.edit(|cloud| cloud.open_sessions()), 0);
}

#[tokio::test]
async fn a_lost_websocket_is_a_notice_and_no_gap_until_it_is_open_again() {
    let sim = maas().await;
    let (live, _tasks) = watch([sim.source_with_password("dc1", "admin")], None);
    synced(&live).await;
    sim.inject(Fault::new(FaultKind::ProxyPage(502)).on("/ws"));
    sim.edit(|cloud| cloud.close_websockets());
    let overview = until(&live, |overview| overview.sources[0].websocket_failure.is_some()).await;
    assert!(overview.sources[0].is_complete());
    sim.edit(|cloud| cloud.allocate("idle", "juju"));
    until(&live, |overview| status(overview, "idle").unwrap() == "Allocated").await;
    sim.heal();
    until(&live, |overview| overview.sources[0].websocket_failure.is_none()).await;
}

#[tokio::test]
async fn a_frame_that_is_not_understood_is_not_asked_for_again() {
    let sim = maas().await;
    sim.inject(Fault::new(FaultKind::Status(200, "[]".into())).on("machine.list"));
    let (live, _tasks) = watch([sim.source_with_password("dc1", "admin")], None);
    synced(&live).await;
    ten_polls(&live, 0).await;
    assert!(live.overview().sources[0].websocket_failure.is_some());
    assert_eq!(sim.requests().iter().filter(|request| request.path.ends_with("/ws")).count(), 1);
}
