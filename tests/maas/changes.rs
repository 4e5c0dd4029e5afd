//! What must not look like a change, and times that are older than the event log's first page.

use jiff::Timestamp;
use placewatch::findings::{History, Review, Rule};
use placewatch::history::{ChangeKind, changes};
use placewatch::intent::Claims;
use placewatch::sim::maas::Status;
use placewatch::sim::{Fault, FaultKind};

use crate::*;

fn findings(estate: &Estate) -> Vec<(String, Rule)> {
    let review = Review::of(estate, &Claims::of(&[], estate), &History::default(), Timestamp::now());
    review.findings.iter().map(|finding| (finding.name.to_string(), finding.rule)).collect()
}

fn kinds(old: &Estate, new: &Estate) -> Vec<ChangeKind> {
    let no_findings = Review::default();
    changes((old, &no_findings), (new, &no_findings)).iter().map(|change| change.kind()).collect()
}

#[tokio::test]
async fn a_renamed_zone_and_pool_relabel_nothing_whichever_reply_shows_them_first() {
    for first_read in [Some("rat001"), None] {
        let sim = small().await;
        let client = loaded(&sim).await;
        let before = client.estate().unwrap();
        sim.edit(|state| (state.rename_zone("west", "ouest"), state.rename_pool("dev", "test")));
        if let Some(id) = first_read {
            client.read_machine(&id.into()).await.unwrap();
        }
        for _ in 0..15 {
            let now = client.estate().unwrap();
            assert_eq!(findings(&now), findings(&before));
            assert!(kinds(&before, &now).iter().all(|kind| *kind == ChangeKind::Warning));
            pass(&*client, 5).await;
        }
        let after = client.estate().unwrap();
        assert_eq!(kinds(&before, &after), [ChangeKind::Warning; 2]);
        let fresh = loaded(&sim).await.estate().unwrap();
        assert_eq!((&after.zones, &after.hosts, &after.machines), (&fresh.zones, &fresh.hosts, &fresh.machines));

        sim.edit(|state| state.relabel("idle01", "ouest", "test"));
        client.read_machine(&"idle01".into()).await.unwrap();
        assert_eq!(kinds(&before, &client.estate().unwrap())[2..], [ChangeKind::Relabelled]);
    }
}

#[tokio::test]
async fn only_a_machine_that_is_certainly_deleted_is_gone() {
    let sim = small().await;
    let read = async || loaded(&sim).await.estate().unwrap();
    let before = read().await;

    let spoil = |body: &mut serde_json::Value| {
        let rows = body.as_array_mut().into_iter().flatten();
        rows.filter(|row| row["system_id"] == "idle01").for_each(|row| row["status"] = "odd".into());
    };
    sim.inject(Fault::new(FaultKind::rewrite(spoil)).on("machines/"));
    assert_eq!(kinds(&before, &*read().await), [ChangeKind::Warning]);
    sim.heal();

    sim.edit(|state| state.remove("idle01"));
    assert_eq!(kinds(&before, &*read().await), [ChangeKind::Gone]);

    let before = read().await;
    sim.edit(|state| state.hide_pool("dev"));
    assert_eq!(kinds(&before, &*read().await), [ChangeKind::Warning; 2]);
}

#[tokio::test]
async fn a_stuck_machine_is_found_behind_a_thousand_newer_events() {
    for noisy in ["busy01", "deploy"] {
        let sim = small().await;
        sim.edit(|state| {
            state.ago(3 * 24 * 60, |state| {
                state.allocate("idle01", "juju");
                state.add(Machine::metal("deploy").with_id("deploy"));
                state.allocate("deploy", "juju");
                state.set_status("deploy", Status::DEPLOYING);
            });
            let minutes = if noisy == "deploy" { 50 } else { 5 };
            state.ago(minutes, |state| (0..1100).for_each(|turn| state.lock(noisy, turn % 2 == 0).unwrap()));
        });
        let mut stuck = findings(&loaded(&sim).await.estate().unwrap());
        stuck.retain(|(_, rule)| *rule == Rule::Stuck);
        assert_eq!(stuck, ["deploy", "idle"].map(|name| (name.to_owned(), Rule::Stuck)), "{noisy}");
    }
}
