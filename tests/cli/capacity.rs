//! `capacity`.

use serde_json::json;

use crate::clouds::Clouds;
use crate::shell::column;

#[test]
fn a_snapshot_gives_the_same_counts_and_losses_as_the_clouds() {
    let clouds = Clouds::start();
    let shell = clouds.shell();
    let report = shell.run("capacity --json").exits(0).json();
    assert_eq!(column(&report["sources"], "source"), ["maas", "openstack"]);
    assert_eq!(report["sources"][0]["losses"]["hosts"][0]["lost"], json!(["witty-wolf"]));
    let stuck = &report["sources"][1]["losses"]["hosts"][0]["stuck"];
    assert_eq!(
        (column(stuck, "name"), &stuck[0]["reason"]),
        (vec!["api-1"], &json!({"kind": "no-room", "zone": "az1"}))
    );

    shell.write("estate.json", shell.run("snapshot").exits(0).out);
    assert_eq!(shell.run("--snapshot estate.json capacity --json").exits(0).json(), report);
    shell.run("capacity").exits(0).prints("api-1").prints("witty-wolf");
    assert_eq!((clouds.maas.writes(), clouds.nova.writes()), (vec![], vec![]));
}

#[test]
fn a_query_narrows_it_and_a_wrong_one_is_named() {
    let clouds = Clouds::start();
    let shell = clouds.shell();
    let report = shell.run("capacity --json cores=1 zone=az2").exits(0).json();
    assert_eq!(column(&report["sources"], "source"), ["openstack"]);
    assert_eq!(column(&report["sources"][0]["sizes"][0]["zones"], "zone"), ["az2"]);
    shell.run("capacity flavor=m1.hgue").exits(1).prints("m1.huge");
    shell.run("capacity count=3").fails("count");
    assert_eq!(
        clouds.member().run("capacity --json").exits(2).json()["sources"][0]["error"]["kind"],
        "hosts-not-visible"
    );
}
