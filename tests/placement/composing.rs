//! A composed VM must meet the constraints that MAAS ignores, and a reason names only what the request allows.

use placewatch::estate::{Cloud, Estate, HostDetail, Subnet};
use placewatch::placement::Verdict::*;
use serde_json::json;

use crate::ask::{ask, expect};
use crate::estates::{dc, ready, wired};
use crate::world::{Edit, metal, texts};

/// east-prod runs amd64, boots from space oam, and has the tag gpu. east-dev runs arm64, and boots from oam or public.
fn two_hosts() -> Estate {
    let under = vec![
        wired(metal("hv-east-prod", "east/prod"), &["oam"]),
        wired(metal("hv-east-dev", "east/dev"), &["oam", "public"]),
    ];
    let mut estate = dc(&[("east-prod", 16), ("east-dev", 16)], under);
    for (host, (architecture, tags)) in
        estate.hosts.iter_mut().zip([("amd64/generic", &["gpu"][..]), ("arm64/generic", &[])])
    {
        let HostDetail::Maas(record) = &mut host.detail else { panic!() };
        (record.architectures, record.tags) = (texts(&[architecture]), texts(tags));
    }
    let Cloud::Maas(maas) = &mut estate.cloud else { panic!() };
    let subnet = |(id, space): (u64, &str)| Subnet {
        id,
        name: space.into(),
        cidr: format!("10.0.{id}.0/24").into(),
        space: space.into(),
        vid: Some(0),
    };
    maas.subnets = Some([(1, "oam"), (2, "public"), (3, "storage")].map(subnet).into());
    estate
}

#[test]
fn a_vm_that_may_break_a_constraint_is_misplaced_and_the_strict_command_avoids_its_host() {
    let estate = two_hosts();
    for (constraints, good_host) in [
        ("not_arch=amd64/generic", Some("east-dev")),
        ("not_tags=gpu not_tags=ssd", Some("east-dev")),
        ("subnets=oam", Some("east-prod")),
        ("not_subnets=public", Some("east-prod")),
        ("subnets=storage", None),
        ("vlans=vid:30", None),
        ("fabrics=other", None),
        ("cpu_count=2.5", None),
        ("cpu_speed=3000", None),
        ("devices=vendor_id=10de", None),
    ] {
        let query = format!("maas p machines allocate {constraints}");
        let answer = expect(&estate, &query, Misplaced, &[json!({"kind": "may-break"})]);
        let strict = answer.commands.first().map(|command| ask(&estate, command));
        assert_eq!(
            strict.map(|answer| (answer.verdict, answer.hosts)),
            good_host.map(|host| (Fits, texts(&[host]))),
            "{query}"
        );
    }
}

#[test]
fn a_vm_that_is_sure_to_meet_an_ignored_constraint_fits() {
    for constraints in
        ["not_arch=s390x/generic", "not_subnets=storage", "vlans=untagged", "subnets=public interfaces=a:space=public"]
    {
        expect(&two_hosts(), &format!("maas p machines allocate {constraints}"), Fits, &[]);
    }
    expect(&two_hosts(), "spaces=oam,^public", Fits, &[]);
}

#[test]
fn the_headline_blames_no_host_that_the_request_excludes() {
    let estate = dc(&[("east-prod", 8), ("east-dev", 2), ("west-prod", 9)], vec![]);
    let blames_dev = json!({"kind": "all-refuse", "closest": {"host": "east-dev"}});
    for constraints in ["pool=dev", "not_in_pool=prod", "zone=east not_pod=east-prod", "pod=east-dev"] {
        let query = format!("maas p machines allocate cpu_count=10 {constraints}");
        expect(&estate, &query, NoFit, std::slice::from_ref(&blames_dev));
    }
    expect(&estate, "maas p machines allocate tags=x pod=east-dev", NoFit, &[blames_dev]);
    expect(&estate, "zone=west pool=dev cores=10", NoFit, &[json!({"kind": "no-host-allowed"})]);
    expect(&estate, "zone=azone", NoFit, &[json!({"kind": "no-host-in-zone"})]);
}

#[test]
fn a_reason_gives_the_figure_of_the_closest_machine_that_the_request_allows() {
    let sized = |id, place, mib| ready(id, place).with(|machine| machine.memory_mib = mib);
    let estate =
        dc(&[], vec![sized("a", "east/dev", 2048), sized("b", "east/dev", 3072), sized("c", "west/dev", 3500)]);
    let closest = |machine, mib| json!({"closest": {"machine": machine, "has": {"kind": "memory-mib", "value": mib}}});
    expect(&estate, "maas p machines allocate mem=4096 zone=east", NoFit, &[closest("b", 3072)]);
    let note = json!({"kind": "machine-unsuitable", "has": [{"kind": "memory-mib", "value": 2048}]});
    expect(&estate, "juju bootstrap lab --to a", NoFit, &[closest("a", 2048), note]);
}

#[test]
fn a_suggestion_can_be_typed_back() {
    let mut estate = dc(&[], vec![ready("a", "Hall B/dev")]);
    estate.zones.push("Hall B".into());
    for start in ["", "maas p machines allocate", "juju add-machine"] {
        let suggested = &ask(&estate, &format!("{start} zone=east")).alternatives[0].set[0];
        expect(&estate, &format!("{start} {suggested}"), Fits, &[]);
    }
}
