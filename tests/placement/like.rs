//! Asking again for what a machine asked.

use placewatch::estate::{Estate, Extent, Machine, Phase, Policy, Quota};
use placewatch::intent::Claims;
use placewatch::placement::Verdict::*;
use placewatch::placement::{Failure, failing_replacement, failure, like, replacement};
use serde_json::json;

use crate::ask::{MAAS, NOVA, ask, expect, zones};
use crate::estates::{add_image, cloud, dc, image, ready};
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
fn a_server_asks_for_its_own_image_while_glance_has_it() {
    let mut estate = cloud(vec![server("a", "node1").with_server(|server| server.image = Some("os-id".into()))]);
    let image_of = |estate: &Estate| like(&estate.machines[0], estate, &Claims::default()).image;
    assert_eq!(image_of(&estate).unwrap(), "os-id");
    add_image(&mut estate, image("other", &[]));
    assert_eq!(image_of(&estate), None);
    add_image(&mut estate, image("os", &[]));
    assert_eq!(image_of(&estate).unwrap(), "os");
}

#[test]
fn a_failed_boot_is_explained_by_asking_again() {
    let failed: Vec<_> =
        NOVA.machines.iter().filter(|server| server.status == "ERROR" && server.host.is_none()).collect();
    assert!(!failed.is_empty());
    for server in failed {
        expect(&NOVA, &request(&NOVA, &server.id), NoFit, &[json!({"kind": "no-valid-host"})]);
    }
}

#[test]
fn every_recorded_machine_gives_a_request_that_its_cloud_understands() {
    let mut nova = Estate::clone(&NOVA);
    nova_of(&mut nova).images = Some([].into());
    for estate in [&**MAAS, &nova] {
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
    assert_eq!(told.unwrap(), Failure::AfterPlacement { machine: "a".into(), fault: "Failed deployment".into() });
    let unplaced = failed(server("b", "node1")).with(|b| (b.host, b.fault) = (None, Some("No valid host".into())));
    assert_eq!(failure(&unplaced).unwrap(), Failure::Fault { machine: "b".into(), fault: "No valid host".into() });
    assert_eq!(failure(&metal("c", "east/dev")), None);
}

#[test]
fn a_replacement_that_would_fail_is_reported_for_a_whole_estate() {
    let failing = |estate: &Estate| {
        failing_replacement(&estate.machines[0], estate, &Claims::default()).map(|answer| answer.verdict)
    };
    let mut maas = dc(&[("east-prod", 0)], vec![vm("a", "default/prod", "east-prod")]);
    assert_eq!(failing(&maas), Some(Misplaced));
    maas.extent = Extent::Part;
    assert_eq!(failing(&maas), None);

    let mut nova = cloud(vec![server("a", "node1")]);
    assert_eq!(failing(&nova), None);
    nova_of(&mut nova).quotas.insert("web-id".into(), Quota { servers: Some(0), ..Quota::default() });
    assert_eq!(failing(&nova), None, "the release frees the quota");
    nova.hosts.iter_mut().for_each(|host| host.state = placewatch::estate::HostState::Down);
    assert_eq!(failing(&nova), Some(NoFit));
}

#[test]
fn a_replacement_is_spread_away_from_the_other_units() {
    let unit =
        |id, number, place| metal(id, place).juju(number).marked("juju-units-deployed", &format!("mysql/{number}"));
    let export = r#"{"model": {"name": "shop", "cloud": "dc1"}, "machines": {"0": {"instance-id": "a"}, "1": {"instance-id": "b"}},
        "applications": {"mysql": {"units": {"mysql/0": {"machine": "0"}, "mysql/1": {"machine": "1"}}}}}"#;
    for (zone, other_zone) in [("east/dev", "west"), ("west/dev", "east")] {
        let machines = vec![unit("a", 0, zone), unit("b", 1, zone), ready("c", &format!("{other_zone}/dev"))];
        let estate = dc(&[], machines);
        let answer = replacement(&estate.machines[0], &estate, &Claims::of(&[import(export)], &estate));
        assert_eq!(zones(&answer), [other_zone]);
    }
}
