//! Situations that operators have reported.

use placewatch::estate::{Phase, Policy};
use placewatch::findings::{Kind, Remedy, Rule, Unchecked};
use placewatch::intent::{Claims, Reaction};

use crate::world::*;
use serde_json::json;

#[test]
fn a_cluster_vm_lands_outside_its_templates_zone_and_pool() {
    let estate = maas(vec![vm("wrk001", "west/default", "west-default")]);
    let imports = [import(MAAS_MANIFESTS), import(MAAS_MACHINES)];
    let review = review(&estate, &imports);
    let found = finding(&review, "wrk001", Rule::WrongPlace);
    assert_eq!((found.kind, found.remedy), (Kind::Misplaced, Remedy::Orchestrator));
    let (wanted, actual) = (
        json!({"zones": ["east"], "pools": ["dev"]}),
        json!({"zone": "west", "pools": ["default"], "host": "west-default"}),
    );
    let expected =
        json!({"asked_by": {"orchestrator": "cluster-api"}, "wanted": wanted, "actual": actual, "doubt": null});
    assert_eq!(json!(found.facts), expected);
    let claims = Claims::of(&imports, &estate);
    let claim = claims.get("wrk001").unwrap();
    assert_eq!(claim.command().unwrap(), "kubectl -n team-a delete machine workers-7c9f-x2");
    assert_eq!(claim.reaction_to_release(), Reaction::ClusterApiDeploysAgain);
}

#[test]
fn two_anti_affine_servers_share_a_host() {
    let estate = nova(vec![server("a", "node3"), server("b", "node3"), server("c", "node1")]);
    let review = review(&with_group(estate, Policy::AntiAffinity { per_host: 1 }, &["a", "b", "c"]), &[]);
    assert_eq!(verdicts(&review, Rule::GroupPolicy), ["a misplaced migrate", "b misplaced migrate"]);
    let found = finding(&review, "a", Rule::GroupPolicy);
    assert_eq!(json!(found.facts)["actual"], json!([{"place": "node3", "count": 2, "names": ["a", "b"]}]));
    assert_eq!(found.peers, texts(&["b"]));
}

#[test]
fn affinity_is_split_and_soft_anti_affinity_shares() {
    let estate = nova(vec![server("a", "node1"), server("b", "node3"), server("c", "node3")]);
    let estate = with_group(with_group(estate, Policy::Affinity, &["a", "b"]), Policy::SoftAntiAffinity, &["b", "c"]);
    let review = review(&estate, &[]);
    assert_eq!(verdicts(&review, Rule::GroupPolicy), ["a misplaced migrate", "b misplaced migrate"]);
    assert_eq!(facts(&review, "a", Rule::GroupPolicy)["hosts"], 2);
    assert_eq!(verdicts(&review, Rule::SoftPolicy), ["b advisory migrate", "c advisory migrate"]);
}

#[test]
fn a_pinned_server_is_in_another_zone() {
    let pinned = review(&nova(vec![server("a", "node3").pinned("az1")]), &[]);
    let facts = facts(&pinned, "a", Rule::PinnedZone);
    assert_eq!((&facts["wanted"]["zones"][0], &facts["actual"]["zone"]), (&json!("az1"), &json!("az2")));
    assert_eq!(skipped(&pinned, Rule::PinnedZone), None);

    let mut old = nova(vec![server("a", "node3")]);
    nova_of(&mut old).microversion = 95;
    let old = review(&old, &[]);
    assert_eq!(old.findings, []);
    assert_eq!(skipped(&old, Rule::PinnedZone), Some(Unchecked::NovaTooOld { microversion: 95, needed: 96 }));
}

#[test]
fn of_two_namesakes_only_the_unlisted_one_is_in_question() {
    let namesake = |id| server(id, "node1").named("green-a").capo("worker");
    let estate = nova(vec![namesake("uuid-a"), namesake("uuid-twin")]);
    let listed = review(&estate, &[complete(CAPO)]);
    assert_eq!(verdicts(&listed, Rule::DuplicateName), ["uuid-twin advisory none"]);
    assert_eq!(listed.on("uuid-a").count(), 0);
    assert_eq!(verdicts(&review(&estate, &[import(CAPO)]), Rule::NotInExport), ["uuid-twin advisory none"]);
    assert_eq!(verdicts(&review(&estate, &[]), Rule::DuplicateName).len(), 2);
}

#[test]
fn terraform_tracks_a_ready_machine() {
    let estate = maas(vec![metal("abc123", "west/prod").ready()]);
    let review = review(&estate, &[import(TF_STATE)]);
    assert_eq!(verdicts(&review, Rule::NotDeployed), ["abc123 advisory orchestrator"]);
    assert!(Claims::of(&[import(TF_STATE)], &estate).get("abc123").unwrap().is_tracked());
}

#[test]
fn an_unmarked_machine_in_no_export_has_no_known_owner() {
    let estate =
        shop(vec![metal("lone", "east/dev"), metal("hv-east-dev", "east/dev"), metal("idle", "east/dev").ready()]);
    assert_eq!(verdicts(&review(&estate, &[complete(JUJU_JSON)]), Rule::NoKnownOwner), ["lone advisory none"]);
    assert_eq!(review(&estate, &[]).findings, []);
}

#[test]
fn a_server_that_found_no_host_shows_its_fault_and_is_nowhere() {
    let failed = server("gpu", "node3").pinned("az1").spec("trait:CUSTOM_GPU", "required");
    let failed = failed.in_state("ERROR", Phase::Failed, 0).with_server(|server| server.host_key = None);
    let failed = failed.with(|machine| (machine.host, machine.fault) = (None, Some("No valid host was found.".into())));
    let review = review(&nova(vec![failed]), &[]);
    let [found] = &review.findings[..] else { panic!("{review:#?}") };
    assert_eq!((found.kind, found.remedy), (Kind::Advisory, Remedy::Release));
    assert_eq!(json!(found.facts), json!({"status": "ERROR", "fault": "No valid host was found."}));
}
