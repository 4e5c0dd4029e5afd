//! What is read when, and at what cost.

use std::sync::{Arc, Mutex};

use jiff::SignedDuration;
use placewatch::estate::{Extent, HostState, VCPU};
use placewatch::request::Request;
use placewatch::sim::openstack::Flavor;
use placewatch::sim::{Fault, FaultKind, Gate};

use crate::*;

fn paged_cloud() -> OpenStackState {
    let mut state = settled(OpenStackState::generated(12, 60, 1));
    state.page_limit = 5;
    state
}

#[tokio::test]
async fn capacity_shows_before_any_server_or_inventory_is_read() {
    let sim = serve(small_cloud()).await;
    let (client, parts) = (admin(&sim), Mutex::new(Vec::new()));
    let note = || parts.lock().unwrap().push((client.estate().unwrap(), requests_to(&sim, "inventories")));
    client.load(&Need::Everything, &note).await.unwrap();
    let parts = parts.into_inner().unwrap();
    let (first, inventories) = &parts[0];
    assert_eq!((first.extent, first.machines.len(), *inventories), (Extent::Loading, 0, 0));
    let cpu = first.host("node1").unwrap().inventories_of(VCPU).next().unwrap();
    assert!(cpu.capacity == 128 && cpu.used > 0 && cpu.limits.is_none());
    let (last, _) = parts.last().unwrap();
    assert!(
        last.is_complete()
            && last.hosts.iter().flat_map(|host| &host.inventories).all(|inventory| inventory.limits.is_some())
    );
}

#[tokio::test]
async fn every_page_of_every_list_is_read() {
    let mut state = paged_cloud();
    for number in 0..12 {
        state.add_flavor(Flavor::new(&format!("extra-{number}"), 1, 1, 1));
        state.add_group(&format!("extra-{number}"), "affinity", &[]);
    }
    let sim = serve(state).await;
    let paged = loaded(&sim).await.estate().unwrap();
    sim.edit(|state| state.page_limit = 1000);
    assert_eq!(paged, loaded(&sim).await.estate().unwrap());
    assert_eq!((paged.hosts.len(), paged.machines.len()), (12, 60));
    assert_eq!(paged.nova().unwrap().groups.len(), sim.edit(|state| state.groups.len()));
}

#[tokio::test]
async fn an_idle_cloud_costs_few_requests_and_changes_nothing() {
    let sim = serve(paged_cloud()).await;
    let client = loaded(&sim).await;
    let before = client.estate().unwrap();
    sim.forget();
    let polls = 180;
    for _ in 0..polls {
        assert!(Arc::ptr_eq(&before, &after(INTERVAL, &client).await));
    }
    assert!(sim.requests().len() <= 5 * polls, "{} requests", sim.requests().len());
    assert_eq!(requests_to(&sim, "inventories") + requests_to(&sim, "allocations"), 0);
}

#[tokio::test]
async fn one_poll_shows_a_boot_a_deletion_a_move_and_a_host_going_down() {
    let sim = serve(small_cloud()).await;
    let client = loaded(&sim).await;
    let before = client.estate().unwrap();
    sim.edit(|state| {
        state.boot(Server::new("db-3").on("node1"));
        state.add_group("new", "affinity", &["db-3"]);
        state.delete("job");
        state.migrate("db-2", "node1");
        state.hosts.get_mut("node2").unwrap().down = true;
        state.move_host("node3", "az3");
    });
    client.poll().await.unwrap();
    let estate = client.estate().unwrap();
    assert_eq!(names(&estate), ["app", "db-1", "db-2", "db-3"]);
    assert!(Arc::ptr_eq(before.find("app")[0], estate.find("app")[0]));
    assert_eq!(estate.nova().unwrap().moves[&id_of(&sim, "db-2")].from, "node2");
    assert_eq!(estate.nova().unwrap().groups.len(), 2);
    let emptied = estate.host("node2").unwrap();
    assert_eq!((&emptied.state, emptied.inventories[0].used), (&HostState::Down, 0));
    assert_eq!(estate.host("node3").unwrap().zone, "az3");
}

#[tokio::test]
async fn changes_are_found_whatever_the_clouds_clock_says() {
    for hours in [-3, 3] {
        let mut state = small_cloud();
        state.clock.skew = SignedDuration::from_hours(hours);
        let sim = serve(state).await;
        let client = loaded(&sim).await;
        sim.edit(|state| state.lock("app", true));
        let estate = after(INTERVAL, &client).await;
        assert!(estate.find("app")[0].locked);
        assert!(estate.clock_skew_seconds.abs_diff(hours * 3600) <= 3);
    }
}

#[tokio::test]
async fn a_silent_change_shows_within_a_quarter_hour_at_a_page_a_sweep() {
    let sim = serve(paged_cloud()).await;
    let client = loaded(&sim).await;
    let (oldest, vanished) = sim.edit(|state| {
        state.servers[0].tags = vec!["silent".into()];
        (state.servers[0].id.clone(), state.servers.remove(1).id)
    });
    for _ in 0..180 {
        sim.forget();
        client.sweep(INTERVAL).await.unwrap();
        let is_page = |request: &&placewatch::sim::Logged| {
            request.path.ends_with("servers/detail") && request.param("limit").or(request.param("status")).is_none()
        };
        assert!(sim.requests().iter().filter(is_page).count() <= 1);
    }
    let estate = client.estate().unwrap();
    assert_eq!(estate.machine(&oldest).unwrap().tags, ["silent"]);
    assert!(estate.machine(&vanished).is_none());
}

#[tokio::test]
async fn a_late_reply_undoes_neither_a_change_nor_a_deletion() {
    let sim = serve(small_cloud()).await;
    let (client, gate) = (loaded(&sim).await, Gate::default());
    // The first request of a sweep to this path only asks after the account's rights.
    sim.inject(Fault::new(FaultKind::HoldReply(gate.clone())).on("servers/detail").after(1).times(1));
    let meanwhile = async {
        gate.reached().await;
        sim.edit(|state| (state.lock("app", true), state.delete("job"), state.boot(Server::new("new").on("node1"))));
        client.poll().await.unwrap();
        gate.open();
    };
    tokio::join!(client.sweep(QUARTER_HOUR), meanwhile).0.unwrap();
    let estate = client.estate().unwrap();
    assert_eq!(names(&estate), ["app", "db-1", "db-2", "new"]);
    assert!(estate.find("app")[0].locked);
}

#[tokio::test]
async fn an_answer_reads_only_the_group_and_the_servers_being_built() {
    let mut state = small_cloud();
    state.boot(Server::new("building").on("node3").status("BUILD"));
    state.project("ci").max_cores = Some(100);
    let sim = serve(state).await;
    let request = Request::parse("flavor=m1.small group=db project=ci").unwrap();
    let part = loaded_for(&sim.source("cloud"), Need::Answer(Box::new(request))).await.estate().unwrap();
    for list in sim.requests().into_iter().filter(|request| request.path.ends_with("servers/detail")) {
        // Given two statuses at once, Nova lists every active server.
        assert!(list.param("limit").is_some() || list.params("status").count() == 1, "{list:?}");
    }
    assert_eq!((part.extent, names(&part)), (Extent::Part, vec!["building", "db-1", "db-2"]));

    let whole = loaded(&sim).await.estate().unwrap();
    assert_eq!(part.hosts, whole.hosts);
    let job = whole.find("job")[0];
    let quota = part.nova().unwrap().quotas[job.owner.as_ref().unwrap()];
    assert_eq!((quota.cores, quota.servers), (Some(100 - job.cores), None));
}

#[tokio::test]
async fn the_logins_own_quota_is_read_beside_the_projects() {
    let sim = serve(small_cloud()).await;
    sim.inject(
        Fault::new(FaultKind::rewrite(|body| body["quota_set"]["cores"]["limit"] = 7.into())).on("user_id=id-admin"),
    );
    let estate = loaded(&sim).await.estate().unwrap();
    let (nova, project) = (estate.nova().unwrap(), estate.account.project.as_ref().unwrap());
    assert_eq!((nova.quotas[project].cores, nova.user_quotas[project]["id-admin"].cores), (None, Some(7)));
}

#[tokio::test]
async fn with_many_projects_a_quota_is_read_by_the_poll_after_it_is_wanted() {
    let mut state = small_cloud();
    (0..30).for_each(|number| state.project(&format!("team-{number}")).max_cores = Some(number + 1));
    let project = Text::from(state.project("team-6").id.as_str());
    let sim = serve(state).await;
    let client = loaded(&sim).await;
    assert_eq!(client.estate().unwrap().nova().unwrap().quotas.len(), 1);
    client.want_quotas(Request::parse("project=team-6").unwrap().requirements().unwrap());
    client.poll().await.unwrap();
    assert_eq!(client.estate().unwrap().nova().unwrap().quotas[&project].cores, Some(7));
    sim.forget();
    client.poll().await.unwrap();
    assert_eq!(requests_to(&sim, &format!("{project}/detail")), 0);
}

#[tokio::test]
async fn named_machines_come_with_their_namesakes_and_peers_and_no_others() {
    let mut state = small_cloud();
    for name in ["a.b (1)", "a.b (1)", "axb (1)", "db-10"] {
        state.boot(Server::new(name).on("node1"));
    }
    let sim = serve(state).await;
    let words = ["db-1".into(), "a.b (1)".into(), id_of(&sim, "job"), "detail".into(), "..".into(), "absent".into()];
    let estate = loaded_for(&sim.source("cloud"), Need::Machines(words.into())).await.estate().unwrap();
    assert_eq!(names(&estate), ["a.b (1)", "a.b (1)", "db-1", "db-2", "job"]);
    assert_eq!((estate.extent, estate.hosts.len()), (Extent::Part, 3));
}

#[tokio::test]
async fn servers_share_what_they_have_in_common() {
    let sim = serve(small_cloud()).await;
    let client = loaded(&sim).await;
    after(QUARTER_HOUR, &client).await;
    sim.edit(|state| state.boot(Server::new("later").on("node1")));
    let estate = after(INTERVAL, &client).await;
    let [one, other] = ["db-1", "later"].map(|name| estate.find(name)[0].server().unwrap());
    assert!(Arc::ptr_eq(&one.shape, &other.shape));
    let [one, other] = ["node1", "node2"].map(|name| estate.host(name).unwrap().compute().unwrap());
    assert!(Arc::ptr_eq(&one.traits, &other.traits));
}
