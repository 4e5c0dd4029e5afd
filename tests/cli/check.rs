//! `check` and `doctor`.

use placewatch::sim::maas::Machine;
use placewatch::sim::{Fault, FaultKind, SimulatedCloud};
use serde_json::json;

use crate::clouds::{API_2, Clouds, POLICY};
use crate::shell::{Shell, column, items};

#[test]
fn findings_come_worst_first_with_evidence_and_remedy() {
    let clouds = Clouds::start();
    let ran = clouds.shell().run("check").exits(1);
    assert_eq!(ran.err, "");
    ran.prints("witty-wolf").prints("placewatch relabel 4x7bqp");

    let report = clouds.shell().run("check --json").exits(1).json();
    let findings = &report["findings"];
    assert_eq!(report["complete"], true);
    assert_eq!(column(findings, "source"), ["openstack", "maas", "openstack"]);
    assert_eq!(column(findings, "kind"), ["misplaced", "misplaced", "advisory"]);
    assert_eq!(column(findings, "rule"), ["pinned-zone", "zone-label", "failed"]);
    assert_eq!(column(findings, "name"), ["api-2", "witty-wolf", "too-big"]);
    assert_eq!(column(findings, "remedy"), ["migrate", "relabel", "release"]);
    assert_eq!(column(findings, "id")[..2], [API_2, "4x7bqp"]);
    assert_eq!(findings[0]["facts"]["wanted"]["zones"], json!(["az2"]));
    assert_eq!((clouds.maas.writes(), clouds.nova.writes()), (vec![], vec![]));
}

#[test]
fn advisories_and_rules_that_did_not_run_leave_the_status_clean() {
    let clouds = Clouds::without_findings();
    clouds.nova.edit(|state| state.microversion = 90);
    clouds.shell().run("check").exits(0).prints("pinned-zone");
    let report = clouds.shell().run("check --json").exits(0).json();
    let skipped = items(&report["not_run"]).iter().find(|entry| entry["rule"] == "pinned-zone").unwrap();
    assert_eq!(skipped["source"], "openstack");
    assert!(skipped["reason"].as_str().unwrap().contains("2.96"));
}

#[test]
fn a_source_that_is_down_never_reads_as_clean_and_hides_no_finding() {
    for (clouds, status) in [(Clouds::without_findings(), 2), (Clouds::start(), 1)] {
        clouds.nova.inject(Fault::new(FaultKind::status(503)));
        clouds.shell().run("check").exits(status).warns("openstack: ").warns("503");
        let report = clouds.shell().run("check --json").exits(status).json();
        assert_eq!(report["complete"], false);
        assert!(report["notices"][0].as_str().unwrap().contains("503"));
    }
}

#[test]
fn an_account_that_cannot_see_everything_is_told_so() {
    let clouds = Clouds::without_findings();
    assert_eq!(clouds.member().run("check --json").exits(2).warns("web").json()["complete"], false);
    let report = Shell::with(clouds.maas.variables_as("guest")).run("check --json").exits(2).warns("maas: ").json();
    assert_eq!(report["complete"], false);
}

#[test]
fn a_policy_makes_findings_and_sets_known_ones_aside() {
    let clouds = Clouds::start();
    let shell = clouds.shell();
    shell.write("policy.toml", format!("{POLICY}[[ignore]]\nmatch = {{ name = 'witty-*' }}\nreason = 'ticket 12'\n"));
    let report = shell.run("check --json --source maas --intent policy.toml").exits(1).json();
    assert_eq!(column(&report["findings"], "name"), ["db-1"]);
    assert_eq!(column(&report["ignored"], "reason"), ["ticket 12"]);
    assert_eq!(shell.run("check --json --source maas --intent-cmd 'cat policy.toml'").exits(1).json(), report);
}

#[test]
fn only_an_export_declared_complete_makes_a_stray() {
    let clouds = Clouds::without_findings();
    let model = "0a1b2c3d-0000-4000-8000-00000000cafe";
    clouds.maas.edit(|state| {
        for number in 0..4 {
            let machine = Machine::metal(&format!("juju-{number}")).with_id(&format!("juju0{number}")).deployed("ops");
            let machine =
                machine.mark("juju-model-uuid", model).mark("juju-machine-id", &format!("shop-machine-{number}"));
            state.ago(600, |state| state.add(machine));
        }
    });
    let shell = clouds.shell();
    let agent = json!({"current": "started", "since": jiff::Timestamp::now()});
    let [a, b, c] = ["juju00", "juju02", "juju03"].map(|id| json!({"instance-id": id, "juju-status": agent}));
    let export = json!({"model": {"name": "shop"}, "machines": {"0": a, "2": b, "3": c}, "applications": {}});
    shell.write("status.json", export.to_string());
    for (option, status, kind) in [("", 0, "advisory"), ("--intent-complete", 1, "stray")] {
        let report = shell.run(&format!("check --json --intent status.json {option}")).exits(status).json();
        let finding = items(&report["findings"]).iter().find(|finding| finding["name"] == "juju-1").unwrap();
        assert_eq!((&finding["rule"], &finding["kind"]), (&json!("not-in-export"), &json!(kind)));
    }
    shell.run("check --intent-complete").exits(0).warns("--intent-complete");
}

#[test]
fn intent_that_cannot_be_used_is_named() {
    let clouds = Clouds::without_findings();
    let shell = clouds.shell();
    shell.write("policy.toml", "[[rule]]\nname = \n");
    shell.run("check --intent policy.toml").fails("policy.toml").warns(" 2");
    shell.run("check --intent absent.toml").fails("absent.toml");
    shell.run("check --intent-cmd 'echo no such model >&2; exit 3'").fails("no such model");
    shell.write("other.json", include_str!("../findings/fixtures/juju-status.json"));
    shell.run("check --intent other.json").warns("other.json");
}

#[test]
fn the_doctor_passes_healthy_sources_and_names_limits() {
    let clouds = Clouds::start();
    let shell = clouds.shell();
    shell.write("policy.toml", POLICY);

    let report = shell.run("doctor --json --intent policy.toml").exits(0).json();
    assert_eq!(column(&report["sources"], "source"), ["maas", "openstack", "intent"]);
    for source in &items(&report["sources"])[..2] {
        let steps = column(&source["steps"], "name");
        assert!(["reach", "TLS", "clock", "login", "role", "checks"].iter().all(|step| steps.contains(step)));
    }
    let report = clouds.member().run("doctor --json").exits(0).json();
    let role = items(&report["sources"][0]["steps"]).iter().find(|step| step["name"] == "role").unwrap();
    assert_eq!(role["health"], "limited");
}

#[test]
fn the_doctor_stops_at_the_step_that_fails_and_says_how_to_fix_it() {
    let clouds = Clouds::start();
    let shell = clouds.shell().set("MAAS_API_KEY", "not:the:key").set("OS_PASSWORD", "not-the-password");
    for source in items(&shell.run("doctor --json").exits(2).json()["sources"]) {
        let last = items(&source["steps"]).last().unwrap();
        assert_eq!((&last["name"], &last["health"]), (&json!("login"), &json!("failed")));
        assert!(last["mend"].is_string(), "{last}");
    }
    let keyless = Shell::with(clouds.nova.variables()).set("MAAS_API_URL", clouds.maas.url("/MAAS"));
    let report = keyless.run("doctor --json").exits(2).prints("MAAS_API_KEY").json();
    assert_eq!(column(&report["sources"][0]["steps"], "health"), ["failed"]);
    assert!(column(&report["sources"][1]["steps"], "name").contains(&"Placement"));
}
