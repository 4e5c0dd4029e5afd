//! `place`.

use placewatch::sim::{Fault, FaultKind};
use serde_json::json;

use crate::clouds::{Clouds, POLICY};
use crate::shell::{column, items};

#[test]
fn each_verdict_has_its_exit_status_and_nothing_is_written() {
    let clouds = Clouds::start();
    let shell = clouds.shell();
    for (query, verdicts, status) in [
        ("zone=west pool=dev", ["fits", "invalid"], 0),
        ("'zone=east pool=dev cores=8'", ["misplaced", "invalid"], 1),
        ("zone=east cores=500", ["no-fit", "invalid"], 1),
        ("zone=nowhere", ["invalid", "invalid"], 1),
        ("zone=az2 cores=1", ["invalid", "fits"], 0),
    ] {
        let report = shell.run(&format!("place --json {query}")).exits(status).json();
        assert_eq!(column(&report["answers"], "verdict"), verdicts, "{query}");
        assert_eq!(column(&report["answers"], "source"), ["maas", "openstack"]);
    }
    assert_eq!((clouds.maas.writes(), clouds.nova.writes()), (vec![], vec![]));
}

#[test]
fn the_answer_names_machines_hosts_and_picks() {
    let clouds = Clouds::start();
    let ask = |query: &str| clouds.shell().run(&format!("place --json {query}")).json()["answers"][0].take();
    let ready = ask("zone=west pool=dev");
    assert_eq!((&ready["machines"], &ready["hosts"]), (&json!(["spare1"]), &json!([])));
    assert_eq!((&ready["picks"][0]["machine"], &ready["picks"][0]["as_asked"]), (&json!("spare1"), &json!(true)));

    let composed = ask("zone=east pool=dev cores=8");
    assert_eq!((&composed["machines"], &composed["hosts"]), (&json!([]), &json!(["lxd-1"])));
    let pick = &composed["picks"][0];
    assert_eq!((&pick["zone"], &pick["pool"], &pick["as_asked"]), (&json!("default"), &json!("prod"), &json!(false)));
    assert_eq!(column(&composed["reasons"], "fit"), ["elsewhere", "no"]);
    assert_eq!(composed["reasons"][1]["refusal"], json!({"kind": "too-big", "class": "VCPU", "most": 4, "needed": 8}));
    assert_eq!((&composed["outcome"]["kind"], &composed["room_by_zone"]["east"]), (&json!("misplaced"), &json!(0)));
    assert!(composed["headline"].is_string() && composed["notes"][0]["text"].is_string());

    assert_eq!(ask("--source openstack flavor=m1.small")["hosts"], json!(["cmp-2", "cmp-1"]));
}

#[test]
fn a_pasted_command_goes_to_its_own_cloud_and_is_not_run() {
    let clouds = Clouds::start();
    let shell = clouds.shell();
    let report = shell.run("place --json -- maas admin machines allocate zone=west dry_run=true").exits(0).json();
    assert_eq!(column(&report["answers"], "source"), ["maas"]);
    assert_eq!(clouds.nova.requests(), []);

    let boot =
        "openstack server create --flavor m1.small --description 'Web server' --availability-zone az1 --wait web-9";
    for pasted in [format!("-- {boot}"), format!("-- \"{boot}\""), format!("\"{boot}\"")] {
        assert_eq!(
            shell.run(&format!("place --json {pasted}")).exits(0).json()["answers"][0]["hosts"],
            json!(["cmp-1"])
        );
    }
    shell.run("place --source maas -- juju add-machine -n 2 --constraints 'cores=2 mem=4G'").exits(0);
    shell.run(&format!("place --source maas -- {boot}")).fails("OpenStack");
    let report = shell.run("place --json --source maas juju add-machine -n 2").exits(0).json();
    assert_eq!(items(&report["answers"][0]["picks"]).len(), 2);
    assert_eq!((clouds.maas.writes(), clouds.nova.writes()), (vec![], vec![]));
}

#[test]
fn a_typing_mistake_is_pointed_at_before_any_cloud_is_asked() {
    let clouds = Clouds::start();
    let shell = clouds.shell();
    shell.run("place zone=east corse=3").fails("corse=3");
    shell.run("place -- juju add-machine --constraints mem=8g").fails("mem");
    shell.run("place cores=2 --like db-1").fails("--like");
    assert!(shell.run(&format!("place tags={}", "x".repeat(100_000))).exits(2).err.len() < 200);
    assert_eq!(clouds.maas.requests(), []);
}

#[test]
fn like_repeats_a_request_with_its_fault() {
    let clouds = Clouds::start();
    let shell = clouds.shell();
    shell.run("place --like too-big").exits(1).prints("flavor=m1.huge");
    let report = shell.run("place --like too-big --json").exits(1).json();
    assert_eq!((&report["like"]["name"], &report["answers"][0]["verdict"]), (&json!("too-big"), &json!("no-fit")));

    assert_eq!(
        shell.run("place --json --like 4x7bqp").prints("zone=east pool=prod").json()["like"]["name"],
        "witty-wolf"
    );
    shell.run("place --like nobody").fails("nobody");
    shell.write("policy.toml", POLICY);
    assert_eq!(shell.run("place --json --like db-1 --intent policy.toml").json()["like"]["id"], "dbone1");
}

#[test]
fn what_cannot_be_seen_is_unknown() {
    let clouds = Clouds::start();
    assert_eq!(clouds.member().run("place --json flavor=m1.small").exits(2).json()["answers"][0]["verdict"], "unknown");
    clouds.maas.inject(Fault::new(FaultKind::status(500)));
    let report = clouds.shell().run("place --json cores=1").exits(2).warns("500").json();
    assert_eq!(column(&report["answers"], "verdict"), ["unknown", "fits"]);
}
