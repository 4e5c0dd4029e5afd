//! Each fault gives a clear state, keeps the last good data, and ends by itself.

use placewatch::cloud::{Cause, ErrorBody, ErrorKind, GapCause, List, Refresh, ReplyProblem, ServerProblem};
use placewatch::estate::{Extent, Gap, HostState, Missing};
use placewatch::sim::{Fault, FaultKind};
use serde_json::json;

use crate::*;

const MINUTE: Duration = Duration::from_secs(60);

#[tokio::test]
async fn a_failed_poll_loses_neither_the_estate_nor_a_change() {
    let status = |code, retry_after| ErrorKind::Status { code, retry_after };
    let faults = [
        (FaultKind::Reset, ErrorKind::Interrupted),
        (FaultKind::CutOff, ErrorKind::Interrupted),
        (FaultKind::ProxyPage(502), status(502, None)),
        (FaultKind::ProxyPage(200), ErrorKind::Reply),
        (FaultKind::status(500), status(500, None)),
        (FaultKind::Throttle(7), status(429, Some(Duration::from_secs(7)))),
        (FaultKind::Status(200, "{}".into()), ErrorKind::Reply),
    ];
    for (fault_kind, kind) in faults {
        let sim = serve(small_cloud()).await;
        let client = loaded(&sim).await;
        sim.edit(|state| state.lock("app", true));
        sim.inject(Fault::new(fault_kind).on("changes-since"));
        assert_eq!(client.poll().await.unwrap_err().kind, kind);
        assert_eq!(names(&client.estate().unwrap()), ["app", "db-1", "db-2", "job"], "{kind:?}");
        sim.heal();
        assert!(after(INTERVAL, &client).await.find("app")[0].locked);
    }
}

#[tokio::test]
async fn a_whole_list_that_never_ends_is_given_up_and_leaves_no_servers_behind() {
    let sim = serve(small_cloud()).await;
    let client = admin(&sim);
    sim.inject(Fault::new(FaultKind::EndlessPaging).on("servers/detail"));
    let error = client.load(&Need::Everything, &|| ()).await.unwrap_err();
    assert!(matches!(*error.cause, Cause::EndlessList { list: "servers", .. }), "{error:?}");
    assert_eq!(client.estate().unwrap().extent, Extent::Loading);
    sim.heal();
    client.load(&Need::Everything, &|| ()).await.unwrap();
    assert_eq!(client.estate(), loaded(&sim).await.estate());
}

#[tokio::test]
async fn a_failing_list_is_a_gap_until_it_answers() {
    for (path, list, hides_hosts) in [
        ("/placement", List::Capacity, true),
        ("os-aggregates", List::Aggregates, true),
        ("os-hypervisors", List::ComputeHosts, true),
        ("os-services", List::ComputeHosts, true),
        ("inventories", List::Capacity, false),
        ("os-server-groups", List::Groups, false),
        ("flavors", List::Flavors, false),
        ("/projects", List::Projects, false),
        ("os-migrations", List::Migrations, false),
    ] {
        let sim = serve(small_cloud()).await;
        sim.inject(Fault::new(FaultKind::status(503)).on(path));
        let client = loaded(&sim).await;
        let estate = after(INTERVAL, &client).await;
        let body = ErrorBody::Message("simulated failure 503".into());
        let error: placewatch::cloud::Error =
            Cause::Status { server: address(&sim), code: 503, retry_after: None, body }.into();
        assert_eq!(estate.gaps, [GapCause::unread(list, &error).into()], "{path}");
        // Half-read hosts would raise false findings.
        assert_eq!((estate.hosts.is_empty(), estate.machines.len()), (hides_hosts, 4), "{path}");
        sim.heal();
        let (recovered, fresh) = (after(MINUTE, &client).await, loaded(&sim).await.estate().unwrap());
        assert!(recovered.is_complete(), "{:?}", recovered.gaps);
        assert_eq!(recovered.hosts, fresh.hosts, "{path}");
    }
}

#[tokio::test]
async fn a_request_to_slow_down_is_passed_on_from_any_list() {
    let sim = serve(small_cloud()).await;
    let client = loaded(&sim).await;
    sim.inject(Fault::new(FaultKind::Throttle(7)).on("allocation_candidates"));
    let expected = ErrorKind::Status { code: 429, retry_after: Some(Duration::from_secs(7)) };
    assert_eq!(client.poll().await.unwrap_err().kind, expected);
}

#[tokio::test]
async fn a_placement_that_hangs_holds_up_only_one_poll() {
    let sim = serve(small_cloud()).await;
    let mut source = sim.source("cloud");
    source.network.timeout = Duration::from_secs(3);
    let client = loaded_for(&source, Need::Everything).await;
    sim.inject(Fault::new(FaultKind::Hang).on("/placement"));
    client.poll().await.unwrap();
    sim.forget();
    client.poll().await.unwrap();
    assert_eq!(requests_to(&sim, "allocation_candidates"), 0);
    let error: placewatch::cloud::Error =
        Cause::TimedOut { server: address(&sim), after: source.network.timeout }.into();
    assert_eq!(client.estate().unwrap().gaps, [GapCause::unread(List::Capacity, &error).into()]);
    sim.heal();
    assert!(after(MINUTE, &client).await.is_complete());
}

#[tokio::test]
async fn an_undecodable_server_is_named_and_keeps_its_last_record() {
    for (field, value) in
        [("locked", None), ("locked", Some(json!("no"))), ("flavor", Some(json!(null))), ("tags", Some(json!(7)))]
    {
        let sim = serve(small_cloud()).await;
        let (client, id) = (loaded(&sim).await, id_of(&sim, "app"));
        sim.inject(Fault::new(FaultKind::field("app", field, value)).on("servers"));
        let estate = after(QUARTER_HOUR, &client).await;
        assert_eq!(estate.machines.len(), 4);
        let error = client.read_machine(&id).await.unwrap_err();
        let gap = |problem| Gap::from(GapCause::unusable_servers(1, Some(id.clone()), &problem));
        match *error.cause {
            Cause::UnusableServer { problem, .. } => assert_eq!(estate.gaps, [gap(problem)]),
            Cause::BadReply { problem: ReplyProblem::Malformed(reason), .. } => {
                assert_eq!(estate.gaps, [gap(ServerProblem::Malformed(reason))])
            }
            other => panic!("{other:?}"),
        }
        client.read_for_guards(&[id], Refresh::WithAllHosts).await.unwrap_err();
        sim.heal();
        assert!(after(MINUTE, &client).await.is_complete());
    }
}

#[tokio::test]
async fn fields_that_do_not_matter_may_be_null_unknown_or_hostile() {
    let sim = serve(small_cloud()).await;
    let mangle = |body: &mut serde_json::Value| {
        for server in body["servers"].as_array_mut().unwrap() {
            for field in ["metadata", "tags", "addresses", "security_groups", "updated", "image", "hostId"] {
                server[field] = json!(null);
            }
            (server["novel"], server["status"], server["name"]) = (json!([1]), json!("NOVEL"), json!("a\x1b[2Jb"));
        }
    };
    sim.inject(Fault::new(FaultKind::rewrite(mangle)).on("servers/detail"));
    let estate = loaded(&sim).await.estate().unwrap();
    assert!(estate.is_complete());
    assert_eq!(names(&estate), ["a\u{fffd}[2Jb"; 4]);
}

#[tokio::test]
async fn a_cell_that_is_down_loses_no_server_and_its_changes_show_when_it_returns() {
    for (user, page_limit) in [("admin", 1000), ("admin", 1), ("member", 1000), ("member", 1)] {
        let mut state = small_cloud();
        state.page_limit = page_limit;
        let sim = serve(state).await;
        let source = sim.source_as("cloud", user, "web");
        let client = loaded_for(&source, Need::Everything).await;
        let (before, id) = (client.estate().unwrap(), id_of(&sim, "app"));
        sim.edit(|state| state.hosts.get_mut("node3").unwrap().cell_down = true);
        let estate = after(QUARTER_HOUR, &client).await;
        assert_eq!((names(&estate), estate.hosts.len()), (names(&before), before.hosts.len()), "{user} {page_limit}");
        assert_eq!(estate.gaps.last().unwrap().missing, Missing::Machines);
        assert!(estate.host("node3").is_none_or(|host| host.state == HostState::Down));
        assert_eq!(
            *client.read_machine(&id).await.unwrap_err().cause,
            Cause::UnusableServer { id, problem: ServerProblem::CellDown }
        );

        sim.edit(|state| {
            state.server_mut("app").unwrap().locked = true;
            state.hosts.get_mut("node3").unwrap().cell_down = false;
        });
        let estate = after(MINUTE, &client).await;
        assert_eq!(estate.gaps, before.gaps);
        assert!(estate.find("app")[0].locked);
    }
}

#[tokio::test]
async fn a_members_polls_ask_for_nothing_that_is_hidden() {
    let sim = serve(small_cloud()).await;
    let client = loaded_for(&sim.source_as("cloud", "member", "web"), Need::Everything).await;
    sim.forget();
    let estate = after(INTERVAL, &client).await;
    assert_eq!((names(&estate), sim.requests().len()), (vec!["app", "db-1", "db-2"], 1));
    assert_eq!(estate.zones, ["az1", "az2"]);
}

#[tokio::test]
async fn only_novas_own_404_means_that_a_server_is_gone() {
    let gateway = FaultKind::Status(404, json!({"message": "no Route matched with those values"}).to_string());
    for fault_kind in
        [FaultKind::ProxyPage(404), FaultKind::status(404), FaultKind::Status(404, String::new()), gateway]
    {
        let sim = serve(small_cloud()).await;
        let (client, id) = (loaded(&sim).await, id_of(&sim, "app"));
        sim.inject(Fault::new(fault_kind).on(&id));
        assert_eq!(client.read_machine(&id).await.unwrap_err().status(), Some(404));
        assert!(client.estate().unwrap().machine(&id).is_some());
    }
}

#[tokio::test]
async fn a_late_page_that_keeps_failing_stays_a_gap_while_the_first_pages_succeed() {
    let mut state = small_cloud();
    state.page_limit = 1;
    let sim = serve(state).await;
    let client = loaded(&sim).await;
    sim.inject(Fault::new(FaultKind::status(500)).on(&format!("marker={}", id_of(&sim, "db-2"))));
    let mut is_complete = Vec::new();
    for _ in 0..180 {
        is_complete.push(after(INTERVAL, &client).await.is_complete());
    }
    is_complete.dedup();
    assert_eq!(is_complete, [true, false]);
    sim.heal();
    assert!(after(3 * MINUTE, &client).await.is_complete());
}

#[tokio::test]
async fn a_new_host_or_a_cell_that_returns_is_a_change_behind_until_it_is_read() {
    let sim = serve(small_cloud()).await;
    sim.edit(|state| state.hosts.get_mut("node3").unwrap().cell_down = true);
    let client = loaded(&sim).await;
    let changes: [fn(&mut OpenStackState); 2] = [
        |state| state.hosts.get_mut("node3").unwrap().cell_down = false,
        |state| state.add_host(Host::new("node4"), "az1", &[]),
    ];
    for change in changes {
        assert_eq!(client.progress(), None);
        sim.edit(change);
        client.poll().await.unwrap();
        assert!(client.progress().unwrap().is_behind());
        client.sweep(MINUTE).await.unwrap();
    }
    assert_eq!(client.progress(), None);
}
