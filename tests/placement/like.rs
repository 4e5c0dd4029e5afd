//! Asking again for what a machine asked.

use placewatch::estate::{Estate, Machine, Phase, Policy, Quota};
use placewatch::intent::Claims;
use placewatch::placement::Verdict::*;
use placewatch::placement::{failure, like, replacement};

use crate::ask::{MAAS, NOVA, ask, expect};
use crate::estates::{cloud, dc};
use crate::world::{Edit, JUJU_JSON, import, metal, nova_of, server, vm, with_group};

fn request(estate: &Estate, id: &str) -> String {
    like(estate.machine(id).unwrap(), estate, &Claims::default()).to_string()
}

#[test]
fn a_machine_asks_for_its_imported_request_or_else_for_its_like() {
    let estate = dc(&[("west-prod", 8)], vec![vm("aaa111", "default/prod", "west-prod")]);
    assert_eq!(request(&estate, "aaa111"), "zone=west pool=prod cores=4 mem=8G");
    let claims = Claims::of(&[import(JUJU_JSON)], &estate);
    assert!(like(&estate.machines[0], &estate, &claims).to_string().starts_with("zones=east arch=amd64 mem=8G"));
}

#[test]
fn a_server_asks_for_what_nova_remembers() {
    let estate = with_group(cloud(vec![server("a", "node1").pinned("az2")]), Policy::Affinity, &["a"]);
    assert_eq!(request(&estate, "a"), "zone=az2 flavor=m1 project=web group=etcd");
}

#[test]
fn a_failed_boot_is_explained_by_asking_again() {
    let failed: Vec<_> =
        NOVA.machines.iter().filter(|server| server.status == "ERROR" && server.host.is_none()).collect();
    assert!(!failed.is_empty());
    for server in failed {
        expect(&NOVA, &request(&NOVA, &server.id), NoFit, &["no valid host for"]);
    }
}

#[test]
fn every_recorded_machine_gives_a_request_that_its_cloud_understands() {
    for estate in [&*MAAS, &*NOVA] {
        for machine in estate.machines.iter().filter(|machine| machine.phase.in_use()) {
            let answer = ask(estate, &request(estate, &machine.id));
            assert!(matches!(answer.verdict, Fits | Misplaced | NoFit), "{}: {}", machine.name, answer.headline);
        }
    }
}

#[test]
fn a_replacement_has_the_room_that_the_release_frees() {
    let again = |estate: &Estate| replacement(&estate.machines[0], estate, &Claims::default());
    let metal = again(&dc(&[], vec![metal("a", "east/dev")]));
    assert_eq!((metal.verdict, &metal.machines[..]), (Fits, &["a".into()][..]));
    let composed = again(&dc(&[("east-prod", 0)], vec![vm("a", "default/prod", "east-prod")]));
    assert_eq!((composed.verdict, &composed.hosts[..]), (Misplaced, &["east-prod".into()][..]));

    let mut estate = with_group(cloud(vec![server("a", "node1")]), Policy::AntiAffinity { per_host: 1 }, &["a"]);
    nova_of(&mut estate).quotas.insert("web-id".into(), Quota { servers: Some(0), ..Quota::default() });
    assert_eq!(again(&estate).hosts[0], "node1");
}

#[test]
fn a_failure_after_placement_is_not_blamed_on_it() {
    let failed = |machine: Machine| machine.in_state("Failed deployment", Phase::Failed, 11);
    let told = failure(&failed(metal("a", "east/dev")));
    assert_eq!(told.unwrap(), "a was placed, so placement is not why it failed: Failed deployment");
    let unplaced = failed(server("b", "node1")).with(|b| (b.host, b.fault) = (None, Some("No valid host".into())));
    assert_eq!(failure(&unplaced).unwrap(), "b failed with: No valid host");
    assert_eq!(failure(&metal("c", "east/dev")), None);
}
