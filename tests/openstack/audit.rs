//! What Nova and Placement hide from each other: the findings, and the repairs that are advised.

use jiff::{SignedDuration, Timestamp};
use placewatch::actions::Repair;
use placewatch::findings::{History, Review, Rule};
use placewatch::intent::Claims;
use placewatch::sim::openstack::{Flavor, Migration, SOFT_DELETED};

use crate::*;

/// Each finding's name, rule and repairs. `host-out` is left out.
fn found(estate: &Estate) -> Vec<(String, Rule, Vec<Repair>)> {
    let review = Review::of(estate, &Claims::of(&[], estate), &History::default(), Timestamp::now());
    let findings = review.findings.iter().filter(|finding| finding.rule != Rule::HostOut);
    findings.map(|finding| (finding.name.to_string(), finding.rule, Repair::of(finding, estate))).collect()
}

async fn found_in(sim: &Cloud) -> Vec<(String, Rule, Vec<Repair>)> {
    found(&loaded(sim).await.estate().unwrap())
}

fn provider_of(sim: &Cloud, host: &str) -> Text {
    sim.edit(|state| state.hosts[host].root.uuid.as_str().into())
}

/// A migration of `app` from node1, whose own allocation is there. It last changed `minutes` ago.
fn add_migration(state: &mut OpenStackState, kind: &str, status: &str, minutes: i64) {
    let uuid = state.leak("node1", &Flavor::new("moving", 1, 2, 20));
    let (server, time) =
        (state.server("app").unwrap().id.clone(), state.clock.now() - SignedDuration::from_mins(minutes));
    let [from, to, status, kind] = ["node1", "node3", status, kind].map(String::from);
    state.migrations.push(Migration { uuid, server, from, to, status, kind, time });
}

#[tokio::test]
async fn an_allocation_on_the_old_host_is_removed_with_its_devices() {
    let sim = serve(small_cloud()).await;
    let flavor = Flavor::new("gpu", 1, 2, 20).spec("resources:VGPU", "1");
    let server = sim.edit(|state| Text::from(state.boot(Server::new("train").on("node3").flavor(flavor))));
    let client = loaded(&sim).await;
    sim.edit(|state| state.evacuate("train", "node1"));
    let mut providers: Vec<Text> =
        sim.edit(|state| state.hosts["node3"].providers().map(|it| it.uuid.as_str().into()).collect());
    providers.sort();
    let repair = Repair::UnsetAllocation { server, providers, is_host_down: false };
    assert_eq!(found(&*after(INTERVAL * 12, &client).await), [("train".into(), Rule::OldAllocation, vec![repair])]);

    sim.edit(|state| state.update("train", |server| server.task = Some("migrating".into())));
    client.poll().await.unwrap();
    assert_eq!(found(&client.estate().unwrap()), []);
}

#[tokio::test]
async fn a_server_with_no_allocation_is_healed_after_any_that_it_has_elsewhere_is_removed() {
    let sim = serve(small_cloud()).await;
    sim.edit(|state| {
        state.lose_allocation("db-1");
        state.evacuate("job", "node2");
        state.lose_allocation("job");
        // These two are rightly without one, for now or for good.
        for (name, status) in [("building", "BUILD"), ("failed", "ERROR")] {
            state.boot(Server::new(name).on("node1").status(status));
            state.lose_allocation(name);
        }
    });
    let heal = |name: &str, other_providers| {
        (name.into(), Rule::NoAllocation, vec![Repair::HealAllocation { server: id_of(&sim, name), other_providers }])
    };
    let mut all = found_in(&sim).await;
    all.retain(|(_, rule, _)| *rule == Rule::NoAllocation);
    assert_eq!(all, [heal("db-1", vec![]), heal("job", vec![provider_of(&sim, "node3")])]);
    assert_eq!(all[1].2[0].commands().len(), 2);
}

#[tokio::test]
async fn a_leaked_and_a_missing_allocation_of_one_size_do_not_hide_each_other() {
    let sim = serve(small_cloud()).await;
    let client = loaded(&sim).await;
    sim.edit(|state| {
        let flavor = Flavor::clone(&state.server("db-1").unwrap().flavor);
        state.lose_allocation("db-1");
        state.leak("node1", &flavor);
    });
    after(INTERVAL * 24, &client).await;
    for all in [found_in(&sim).await, found(&*after(INTERVAL * 12, &client).await)] {
        let rules: Vec<_> = all.into_iter().map(|(_, rule, _)| rule).collect();
        assert!(rules.len() == 2 && rules.contains(&Rule::NoAllocation) && rules.contains(&Rule::LeakedAllocation));
    }
}

#[tokio::test]
async fn a_soft_deleted_server_is_no_leak_and_is_reported_until_it_is_restored() {
    let sim = serve(small_cloud()).await;
    let (client, server) = (loaded(&sim).await, id_of(&sim, "job"));
    sim.edit(|state| state.set_status("job", SOFT_DELETED));
    let expected = [("job".into(), Rule::SoftDeleted, vec![Repair::AwaitReclaim, Repair::ForceDelete { server }])];
    assert_eq!(found(&*after(INTERVAL * 12, &client).await), expected);
    assert_eq!(found_in(&sim).await, expected);
    sim.edit(|state| state.set_status("job", "ACTIVE"));
    assert_eq!(found(&*after(INTERVAL, &client).await), []);
}

#[tokio::test]
async fn a_migrations_allocation_is_a_leak_only_well_after_the_migration() {
    // The list of changes has none of those that are an hour old.
    for (status, minutes, is_leak) in [("accepted", 60, false), ("completed", 1, false), ("completed", 60, true)] {
        let sim = serve(small_cloud()).await;
        let client = loaded(&sim).await;
        sim.edit(|state| add_migration(state, "live-migration", status, minutes));
        let consumer = sim.edit(|state| state.migrations[0].uuid.clone());
        let repair = Repair::DeleteAllocation { consumer: consumer.as_str().into() };
        let expected = Vec::from_iter(is_leak.then_some((consumer, Rule::LeakedAllocation, vec![repair])));
        assert_eq!(found(&*after(INTERVAL * 12, &client).await), expected, "{status} {minutes}");
    }
}

#[tokio::test]
async fn a_host_is_unmapped_only_while_nova_lists_no_hypervisor_for_it() {
    let sim = serve(small_cloud()).await;
    let client = loaded(&sim).await;
    sim.edit(|state| state.add_host(Host::new("node4"), "az1", &[]));
    client.poll().await.unwrap();
    assert_eq!(found(&client.estate().unwrap()), []);

    let mut host = Host { unmapped: true, ..Host::new("node5") };
    host.root.name = "node5.example.com".into();
    sim.edit(|state| state.add_host(host, "az1", &[]));
    let expected = [("node5".into(), Rule::UnmappedHost, vec![Repair::DiscoverHosts])];
    assert_eq!(found_in(&sim).await, expected);
    after(INTERVAL * 12, &client).await;
    assert_eq!(found(&*after(INTERVAL * 12, &client).await), expected);

    sim.edit(|state| state.hosts.get_mut("node5").unwrap().unmapped = false);
    after(INTERVAL * 24, &client).await;
    let estate = after(INTERVAL * 12, &client).await;
    assert_eq!((found(&estate), estate.hosts.len()), (vec![], 5));
}

#[tokio::test]
async fn a_stale_provider_is_renamed_and_not_deleted() {
    let sim = serve(small_cloud()).await;
    sim.edit(|state| state.hosts.get_mut("node1").unwrap().new_node_id = Some("new-id".into()));
    let (provider, service) = (provider_of(&sim, "node1"), Some("node1".into()));
    let repair = Repair::RenameProvider { provider, new_name: "node1.old".into(), service };
    assert_eq!(found_in(&sim).await, [("node1".into(), Rule::StaleProvider, vec![repair])]);
}

#[tokio::test]
async fn a_stuck_server_gets_only_the_commands_that_nova_would_act_on() {
    let server = Text::from(small_cloud().server("app").unwrap().id.as_str());
    let delete = |is_host_up| Repair::DeleteAgain { server: server.clone(), is_host_up };
    let abort = |is_running| Repair::AbortMigration { server: server.clone(), migration: 1, is_running };
    let resize =
        vec![Repair::ConfirmResize { server: server.clone() }, Repair::RevertResize { server: server.clone() }];
    let restart = Repair::RestartCompute { host: "node3".into() };
    for (status, task, hours, migration, down, expected) in [
        ("ACTIVE", Some("deleting"), 1, None, None, Some(vec![restart, delete(true)])),
        ("ACTIVE", Some("deleting"), 1, None, Some("node3"), Some(vec![delete(false)])),
        ("MIGRATING", Some("migrating"), 1, Some("running"), None, None),
        ("MIGRATING", Some("migrating"), 3, Some("running"), None, Some(vec![abort(true)])),
        ("MIGRATING", Some("migrating"), 3, Some("queued"), None, Some(vec![abort(false)])),
        ("MIGRATING", Some("migrating"), 3, Some("accepted"), None, Some(vec![])),
        ("VERIFY_RESIZE", None, 23, Some("finished"), None, None),
        ("VERIFY_RESIZE", None, 25, Some("finished"), None, Some(resize)),
        ("VERIFY_RESIZE", None, 25, Some("finished"), Some("node1"), Some(vec![])),
    ] {
        let mut state = small_cloud();
        let updated = state.clock.now() - SignedDuration::from_hours(hours);
        let app = state.server_mut("app").unwrap();
        (app.status, app.task, app.updated) = (status.into(), task.map(Into::into), updated);
        let kind = if task.is_some() { "live-migration" } else { "resize" };
        migration.into_iter().for_each(|status| add_migration(&mut state, kind, status, hours * 60));
        down.into_iter().for_each(|host| state.hosts.get_mut(host).unwrap().down = true);
        let host = down.map(|host| (host.into(), Rule::HostDown, Vec::new()));
        let expected =
            Vec::from_iter(host.into_iter().chain(expected.map(|repairs| ("app".into(), Rule::Stuck, repairs))));
        assert_eq!(found_in(&serve(state).await).await, expected, "{status} {hours} {migration:?} {down:?}");
    }
}
