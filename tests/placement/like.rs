//! Asking again for what a machine asked.

use placewatch::estate::{Estate, Policy, Quota, VCPU};
use placewatch::intent::Claims;
use placewatch::placement::Verdict::*;
use placewatch::placement::{like, migration_target, replacement};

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
fn a_migration_keeps_to_the_pin_the_group_and_the_room() {
    let target = |estate: &Estate| migration_target(&estate.machines[0], estate).map(|host| host.name.to_string());
    let sized = |id, host| server(id, host).with_server(|server| std::sync::Arc::make_mut(&mut server.shape).vcpus = 2);
    assert_eq!(target(&cloud(vec![sized("a", "node1")])).unwrap(), "node2");
    let mut estate = cloud(vec![sized("a", "node1").pinned("az2"), sized("b", "node3")]);
    assert_eq!(target(&estate.clone()).unwrap(), "node3");
    estate = with_group(estate, Policy::AntiAffinity { per_host: 1 }, &["a", "b"]);
    assert_eq!(target(&estate).unwrap(), "node4");
    estate.hosts[3].stocks.iter_mut().filter(|stock| stock.class == VCPU).for_each(|stock| stock.used = 3);
    assert_eq!(target(&estate), None);
    assert_eq!(target(&dc(&[("east-prod", 8)], vec![vm("a", "east/prod", "east-prod")])), None);
}
