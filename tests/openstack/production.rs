//! What large, old or much altered clouds do, by their source code, and a small new one does not.

use placewatch::cloud::{Cause, GapCause, List};
use placewatch::estate::DISK;
use placewatch::intent::Claims;
use placewatch::placement::{self, Answer, Context, Verdict};
use placewatch::request::Request;
use placewatch::sim::openstack::Flavor;
use placewatch::sim::{Fault, FaultKind};
use serde_json::{Value, json};

use crate::*;

#[tokio::test]
async fn a_page_that_lost_a_record_and_so_its_link_is_not_the_last() {
    let mut state = OpenStackState::generated(70, 150, 1);
    state.page_limit = 60;
    let sim = serve(state).await;
    let whole = loaded(&sim).await.estate().unwrap();
    for (path, list) in [("servers/detail", "servers"), ("os-hypervisors", "hypervisors")] {
        let shorten = move |body: &mut Value| {
            if body[list].as_array().unwrap().len() == 60 {
                body[list].as_array_mut().unwrap().pop();
                body.as_object_mut().unwrap().remove(&format!("{list}_links"));
            }
        };
        sim.inject(Fault::new(FaultKind::rewrite(shorten)).on(path));
    }
    let estate = loaded(&sim).await.estate().unwrap();
    assert_eq!((estate.hosts.len(), names(&estate)), (70, names(&whole)));
}

#[tokio::test]
async fn a_list_of_projects_that_keystone_cuts_off_is_followed_or_told_of() {
    let sim = serve(small_cloud()).await;
    let cut_off = |next: Value| {
        let cut = move |body: &mut Value| {
            body["projects"].as_array_mut().unwrap().truncate(1);
            (body["truncated"], body["links"]) = (json!(true), json!({ "next": next }));
        };
        sim.inject(Fault::new(FaultKind::rewrite(cut)).on("v3/projects").times(1));
    };
    cut_off(Value::Null);
    let error: placewatch::cloud::Error = Cause::ListTruncated { records: 1 }.into();
    assert_eq!(loaded(&sim).await.estate().unwrap().gaps, [GapCause::unread(List::Projects, &error).into()]);
    cut_off(json!("https://keystone.invalid/v3/projects?marker=first&limit=1"));
    let estate = loaded(&sim).await.estate().unwrap();
    assert!(estate.is_complete() && estate.nova().unwrap().projects.len() == 3);
}

/// The verdict on a query, and its outcome as JSON.
async fn verdict(sim: &Cloud, query: &str) -> (Verdict, Value) {
    let answer = answer(sim, query).await;
    (answer.verdict, json!(answer.headline))
}

async fn answer(sim: &Cloud, query: &str) -> Answer {
    let request = Request::parse(query).unwrap();
    let estate = loaded_for(&sim.source("cloud"), Need::Answer(Box::new(request.clone()))).await.estate().unwrap();
    placement::answer(&request, &estate, &Context { claims: &Claims::of(&[], &estate), has_finding: &|_| false })
}

fn with_flavor() -> OpenStackState {
    let mut state = small_cloud();
    state.add_flavor(Flavor::new("one", 1, 1, 100));
    state
}

#[tokio::test]
async fn a_limit_of_zero_cores_may_be_a_unified_limit_that_is_not_set() {
    let mut state = with_flavor();
    state.project("web").max_cores = Some(0);
    let sim = serve(state).await;
    let (doubted, why) = verdict(&sim, "flavor=one project=web").await;
    assert_eq!(doubted, Verdict::Unknown);
    assert_eq!(why["conditions"], json!([{"kind": "zero-quota", "project": "web"}]));
    sim.edit(|state| state.project("web").max_servers = Some(0));
    assert_eq!(verdict(&sim, "flavor=one project=web").await.0, Verdict::Invalid);
}

#[tokio::test]
async fn a_host_that_placement_lacks_in_its_zone_is_used_only_with_no_zone() {
    let sim = serve(with_flavor()).await;
    let lost = sim.edit(|state| state.hosts["node3"].root.uuid.clone());
    let forget = move |body: &mut Value| {
        body["resource_providers"].as_array_mut().unwrap().retain(|of| of["root_provider_uuid"] != *lost);
    };
    sim.inject(Fault::new(FaultKind::rewrite(forget)).on("member_of"));
    let (refused, why) = verdict(&sim, "flavor=one zone=az2").await;
    assert_eq!(refused, Verdict::NoFit);
    assert_eq!(
        why["closest"],
        json!({"host": "node3", "refusal": {"kind": "missing-in-placement", "aggregate": "az2"}})
    );
    assert_eq!(answer(&sim, "flavor=one").await.hosts.len(), 3);
    sim.edit(|state| state.microversion = 87);
    assert_eq!(answer(&sim, "flavor=one zone=az2").await.hosts, ["node3"]);
}

#[tokio::test]
async fn disk_on_a_shared_provider_is_counted_once_for_the_hosts_that_it_serves() {
    let mut state = with_flavor();
    let mut ceph = Host::new("ceph").with(DISK, 350, 1.0);
    ceph.root.traits.push("MISC_SHARES_VIA_AGGREGATE".into());
    state.hosts.values_mut().for_each(|host| host.root.inventories.retain(|class, _| class != DISK));
    state.add_host(ceph, "az1", &[]);
    let sim = serve(state).await;
    let no_hypervisor = |body: &mut Value| drop(body["hypervisors"].as_array_mut().unwrap().pop());
    sim.inject(Fault::new(FaultKind::rewrite(no_hypervisor)).on("os-hypervisors"));
    let one = answer(&sim, "flavor=one").await;
    assert_eq!((one.verdict, one.hosts.len(), one.more), (Verdict::Fits, 2, 2));
    assert_eq!(verdict(&sim, "flavor=one count=3").await.0, Verdict::Fits);
    assert_eq!(verdict(&sim, "flavor=one count=4").await.1["placed"], 3);
    let (_, why) = verdict(&sim, "flavor=one zone=az2").await;
    assert_eq!(why["closest"], json!({"host": "node3", "refusal": {"kind": "no-inventory", "class": DISK}}));
}

#[tokio::test]
async fn a_role_that_sees_every_server_is_told_that_it_gets_only_its_own_groups() {
    let sim = serve(small_cloud()).await;
    let as_auditor = |body: &mut Value| body["token"]["roles"] = json!([{"id": "1", "name": "auditor"}]);
    sim.inject(Fault::new(FaultKind::rewrite(as_auditor)).on("auth/tokens"));
    assert!(loaded(&sim).await.estate().unwrap().is_complete());
    sim.inject(Fault::new(FaultKind::rewrite(|body| body["server_groups"] = json!([]))).on("os-server-groups"));
    assert_eq!(loaded(&sim).await.estate().unwrap().gaps, [GapCause::OtherProjectsGroupsHidden.into()]);
}
