//! `place --plan`, several commands, and `without=`.

use serde_json::json;

use crate::clouds::Clouds;
use crate::shell::{Ran, column};

const BUNDLE: &str = "applications:\n  db:\n    charm: postgresql\n    num_units: 2\n    constraints: cores=1\n";

#[test]
fn a_file_and_standard_input_give_one_verdict_and_nothing_is_written() {
    let clouds = Clouds::start();
    let shell = clouds.shell();
    shell.write("both.txt", "maas admin machines allocate zone=west pool=dev\ncores=1 project=web\n");
    let report = shell.run("place --json --plan both.txt").exits(0).json();
    assert_eq!((&report["verdict"], column(&report["answers"], "source")), (&json!("fits"), vec!["maas", "openstack"]));
    let pick = &report["answers"][0]["picks"][0];
    assert_eq!((&pick["request"], &pick["machine"]), (&json!("line 1"), &json!("spare1")));
    let query = shell.run("place --json zone=west").json();
    assert!(query["answers"][0].as_object().unwrap().keys().all(|key| report["answers"][0].get(key).is_some()));

    let twice = "printf 'system-id=spare1\\nsystem-id=spare1\\n' | placewatch place --json --plan -";
    let report = Ran::from(shell.script(twice).output().unwrap()).exits(1).json();
    assert_eq!(
        (&report["verdict"], &report["answers"][0]["picks"][0]["request"]),
        (&json!("no-fit"), &json!("line 1"))
    );
    assert_eq!((clouds.maas.writes(), clouds.nova.writes()), (vec![], vec![]));
}

#[test]
fn every_command_counts_and_so_does_a_bundle_with_its_overlay() {
    let clouds = Clouds::start();
    let shell = clouds.shell();
    shell.write("bundle.yaml", BUNDLE);
    shell.write("more.yaml", "applications:\n  db:\n    num_units: 3\n");
    for (arguments, machines) in [
        ("'juju add-machine; juju add-machine -n 2'", 3),
        ("-- juju add-machine '&&' juju add-machine", 2),
        ("-- juju deploy ./bundle.yaml", 2),
        ("-- juju deploy ./bundle.yaml --overlay more.yaml", 3),
        ("--plan bundle.yaml --plan more.yaml", 3),
    ] {
        let report = shell.run(&format!("--source maas place --json {arguments}")).json();
        assert_eq!(column(&report["answers"][0]["picks"], "request").len(), machines, "{arguments}");
    }
}

#[test]
fn without_goes_with_every_form_of_request() {
    let clouds = Clouds::start();
    let shell = clouds.shell();
    shell.write("plan.txt", "cores=1 project=web\n");
    for form in ["cores=1 project=web", "--plan plan.txt", "-- juju add-machine"] {
        let report = shell.run(&format!("--source openstack place --json without=cmp-2 {form}")).exits(0).json();
        assert_eq!(report["answers"][0]["hosts"], json!(["cmp-1"]), "{form}");
    }
    shell.run("place --like api-1 without=zone:az1").exits(1);
    shell.run("place --plan plan.txt without=cmp-9").exits(1).prints("cmp-9");
}

#[test]
fn a_wrong_plan_or_argument_is_named() {
    let clouds = Clouds::start();
    let shell = clouds.shell();
    shell.write("plan.txt", "cores=1\ncores=many\n");
    shell.run("place --plan plan.txt").fails("plan.txt").warns("cores");
    shell.run("place --plan missing.json").fails("missing.json");
    shell.run("place -- juju deploy ./missing.yaml").fails("missing.yaml");
    shell.run("place --plan plan.txt cores=2").fails("--plan");
    let member = clouds.member();
    member.write("plan.txt", "cores=1\ncores=2\n");
    assert_eq!(member.run("place --json --plan plan.txt").exits(2).json()["verdict"], "unknown");
}
