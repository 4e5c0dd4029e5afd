//! What the exports contribute to a write: they are read again first, and their secrets go nowhere.

use std::fs;

use placewatch::sim::{Fault, FaultKind, Gate, SimulatedCloud};
use serde_json::{Value, json};

use crate::clouds::{juju_status, maas, metal, nova, of_juju, written};
use crate::program::{Program, Ran};

#[tokio::test]
async fn an_export_that_changes_or_vanishes_after_the_plan_stops_the_write() {
    for (option, is_removed) in
        [("--intent status.json", false), ("--intent-cmd ./export", false), ("--intent status.json", true)]
    {
        let maas = maas(1).await;
        let (program, planning) = (Program::on(&maas), Gate::default());
        program.script("export", "cat status.json");
        maas.inject(Fault::new(FaultKind::HoldReply(planning.clone())).on("devices/"));
        let child = program.start(&format!("release --yes --json {option} --intent-complete stray-1"));
        planning.reached().await;
        let mut status: Value = serde_json::from_str(&juju_status(&maas)).unwrap();
        status["machines"]["10"] = json!({"instance-id": "id-stray-1"});
        program.file("status.json", &status.to_string());
        if is_removed {
            fs::remove_file(program.shell.home().join("status.json")).unwrap();
        }
        planning.open();
        let kind = Ran::of(child).await.result("stray-1")["refusal"]["kind"].clone();
        assert_eq!(
            (kind, maas.writes()),
            (json!(if is_removed { "unread" } else { "changed" }), Vec::new()),
            "{option}"
        );
    }
}

#[tokio::test]
async fn no_secret_of_a_command_or_an_annotation_is_stored_or_sent() {
    let maas = maas(0).await;
    let values = [
        ("database_url", "postgres://app:LEAK@db/app"),
        ("dsn", "app:LEAK@tcp(db)/app"),
        ("hook", "https://ci/run?job=1&access_token=LEAK"),
        ("settings", r#"{"user": "app", "password": "a LEAK"}"#),
        ("identity", "-----BEGIN OPENSSH PRIVATE KEY----- LEAK"),
        ("encryption-key", "LEAK"),
        ("links", r#"{"db":"app:LEAK@db","doc":"https://wiki"}"#),
        ("encoded", "postgres%3A%2F%2Fapp%3ALEAK%40db"),
        ("backup", "mysqldump -pLEAK app"),
        ("https://app:LEAK@db", "primary"),
        ("keystone", "https://keystone:5000/v3"),
    ];
    let stray = of_juju(metal("stray-1").deployed("juju"), 10);
    maas.edit(|cloud| {
        cloud.ago(20, |cloud| cloud.add(values.iter().fold(stray, |it, (key, value)| it.mark(key, value))))
    });
    let program = Program::on(&maas);
    program.script("get", "cat status.json");
    let lines = ["./get https://me:LEAK@vault/status", "./get LEAK", "TOKEN='a LEAK' ./get", "A=$(echo LEAK) ./get"];
    program
        .file("config.toml", &lines.map(|line| format!("[[intent]]\ncommand = {line:?}\ncomplete = true\n")).concat());
    let snapshot = program.run("snapshot --config config.toml").await.out;
    assert_eq!(program.run("release --yes --config config.toml stray-1").await.status, 0);
    let stored = format!("{snapshot}{}{:?}", fs::read_to_string(program.audit_path()).unwrap(), maas.writes());
    assert!(!stored.contains("LEAK") && stored.contains("https://keystone:5000/v3"), "{stored}");
}

#[tokio::test]
async fn the_printed_command_releases_a_stray_and_none_is_printed_for_a_compute_host() {
    let (maas, nova) = (maas(1).await, nova().await);
    maas.edit(|cloud| cloud.machine_mut("cmp-1").map(|it| *it = of_juju(it.clone(), 50)));
    let program = Program::on(&maas).and(&nova);
    let intent = crate::program::WITH_JUJU;
    let report: Value = serde_json::from_str(&program.run(&format!("check --json {intent}")).await.out).unwrap();
    let on = |name: &str| report["findings"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap();
    assert_eq!(
        (&on("cmp-1")["command"], &on("cmp-1")["advice"][0]["reason"]["kind"]),
        (&Value::Null, &json!("compute-host"))
    );
    assert_eq!(on("stray-1")["command"], "placewatch release id-stray-1");
    assert_eq!(program.run(&format!("release id-stray-1 --yes {intent}")).await.status, 0);
    assert_eq!(written(&maas), ["stray-1"]);
}

#[tokio::test]
async fn a_command_with_a_filter_proves_no_stray_though_its_output_looks_whole() {
    let program = Program::on(&maas(1).await);
    program.script("juju", "cat status.json");
    program.script("kubectl", "cat status.json");
    for (line, expected) in [
        ("./juju status -m prod --format json --relations 2>/dev/null | cat", 1),
        ("./juju status -m prod db --format=json", 0),
        ("./juju status --format json 0 1 2", 0),
        ("./juju status '*sql*' --format json", 0),
        ("./juju --debug status db --format json", 0),
        ("sh -c './juju status db --format json'", 0),
        ("sh -c './juju status --format json'", 1),
        ("./kubectl get machines -A -o json", 1),
        ("./kubectl get machines -l app=db -o json", 0),
    ] {
        program.file("config.toml", &format!("[[intent]]\ncommand = {line:?}\ncomplete = true\n"));
        let report: Value = serde_json::from_str(&program.run("check --json --config config.toml").await.out).unwrap();
        let strays =
            report["findings"].as_array().unwrap().iter().filter(|it| it["kind"] == "stray" && it["name"] == "stray-1");
        assert_eq!(strays.count(), expected, "{line}");
    }
}
