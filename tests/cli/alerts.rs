//! `watch --exec`, `check --fail-on` and `metrics`.

use std::fs;

use placewatch::sim::maas::Machine;
use placewatch::sim::openstack::Host;
use placewatch::sim::{Fault, FaultKind};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::clouds::Clouds;
use crate::docs::blocks;
use crate::shell::{Ran, Shell, eventually, items};
use crate::watch::watching;

const ODD_HOST: &str = r#"cmp "3" \ {a="b"}"#;

fn lines_of(shell: &Shell, name: &str) -> Vec<Value> {
    let text = fs::read_to_string(shell.home().join(name)).unwrap_or_default();
    text.lines().map_while(|line| serde_json::from_str(line).ok()).collect()
}

#[test]
fn the_command_gets_each_chosen_change_on_its_input_and_never_in_its_words() {
    let clouds = Clouds::start();
    let shell = clouds.shell();
    let options = "--kind synced,host-down,misplaced --exec 'tee -a told'";
    let mut watch = watching(&shell, options, &["maas", "openstack"]);
    clouds.maas.edit(|state| state.add(Machine::vm("$(touch ran)", "lxd-1").composed().deployed("ops")));
    eventually("the finding is told", || lines_of(&shell, "told").len() == 3);
    clouds.nova.edit(|state| state.disable("cmp-1", None));
    clouds.nova.edit(|state| state.hosts.get_mut("cmp-2").unwrap().down = true);
    eventually("the host is told", || lines_of(&shell, "told").len() == 4);
    watch.signal(Signal::INT);
    assert_eq!(watch.status(), Some(0));

    let told = lines_of(&shell, "told");
    let brief = |line: &Value| json!([line["change"], line["facts"]["kind"], line["name"]]);
    assert_eq!(brief(&told[2]), json!(["finding-opened", "finding-opened", "$(touch ran)"]));
    assert_eq!(told[2]["facts"]["finding"]["facts"]["wanted"]["zones"], json!(["east"]));
    assert_eq!((brief(&told[3]), told.len()), (json!(["host", "host-down", "cmp-2"]), 4));
    assert!(!shell.home().join("ran").exists());
}

#[test]
fn a_command_that_fails_or_hangs_is_told_with_its_change_and_holds_up_no_poll() {
    let clouds = Clouds::start();
    let shell = clouds.shell();
    watching(&shell, "--exec 'exit 37'", &["maas"]).says(&["--exec", "37", "\"synced\""]);
    watching(&shell, "--exec 'sleep 600 | cat' --exec-timeout 50ms", &["maas"]).says(&["--exec", "50ms", "\"synced\""]);

    let mut watch = watching(&shell, "--exec 'sleep 600 | cat' --exec-timeout 1h", &["maas"]);
    clouds.maas.edit(|state| state.add(Machine::metal("late")));
    watch.until(&["\"appeared\"", "late"]);
    watch.signal(Signal::TERM);
    // This waits for the end of standard error, which the command shares. So the command has ended too.
    assert_eq!(watch.status(), Some(0));
    watch.says(&["--exec", " 2 "]);
    shell.run("watch --kind host-dwon").fails("host-down");
}

#[test]
fn check_fails_on_a_kind_or_worse_or_on_a_rule() {
    let (misplaced, advisory) = (Clouds::start(), Clouds::without_findings());
    for (clouds, fail_on, status) in [
        (&misplaced, "misplaced", 1),
        (&misplaced, "advisory", 1),
        (&misplaced, "host-down", 0),
        (&advisory, "misplaced", 0),
        (&advisory, "stray", 0),
        (&advisory, "advisory", 1),
        (&advisory, "stray,failed", 1),
        // No export was given, so this rule cannot run.
        (&advisory, "not-in-export", 2),
    ] {
        assert_eq!(clouds.shell().run(&format!("check --fail-on {fail_on}")).status, Some(status), "{fail_on}");
    }
    Shell::new().run("--demo check --fail-on advisroy").fails("advisroy");
}

fn with_an_odd_host_down() -> Clouds {
    let clouds = Clouds::start();
    clouds.nova.edit(|state| state.add_host(Host { down: true, ..Host::new(ODD_HOST) }, "az2", &[]));
    clouds
}

/// The value of the one series that has these labels, and maybe others.
fn value(report: &Value, name: &str, labels: Value) -> Option<u64> {
    let has_labels = |it: &&Value| labels.as_object().unwrap().iter().all(|(key, value)| it["labels"][key] == *value);
    let series = items(&report["metrics"]).iter().filter(|it| it["name"] == format!("placewatch_{name}"));
    let values: Vec<_> = series.filter(has_labels).map(|it| it["value"].as_u64().unwrap()).collect();
    assert!(values.len() < 2, "{name} {labels}");
    values.first().copied()
}

#[test]
fn the_metrics_agree_with_the_other_commands() {
    let clouds = with_an_odd_host_down();
    let shell = clouds.shell();
    let report = shell.run("metrics --json").exits(0).json();
    assert_eq!(value(&report, "findings", json!({"source": "openstack", "kind": "misplaced"})), Some(1));
    assert_eq!(value(&report, "findings", json!({"source": "maas", "kind": "stray"})), Some(0));
    assert_eq!(value(&report, "rule_findings", json!({"rule": "host-down"})), Some(1));
    assert_eq!(value(&report, "host_state", json!({"host": ODD_HOST, "state": "down"})), Some(1));
    assert_eq!(value(&report, "host_state", json!({"host": "cmp-1", "state": "down"})), Some(0));
    assert_eq!(value(&report, "pool_capacity", json!({"pool": "dev", "resource": "MACHINES"})), Some(1));

    // The host that is down adds nothing to its zone.
    let host = shell.run("hosts cmp-2 --json").json()["hosts"][0]["resources"]["VCPU"]["capacity"].as_u64();
    assert_eq!(value(&report, "zone_capacity", json!({"zone": "az2", "resource": "VCPU"})), host);
    let answer = shell.run("place --json flavor=m1.small").json();
    let room = answer["answers"][0]["room_by_zone"]["az1"].as_u64().unwrap();
    assert_eq!(value(&report, "room", json!({"zone": "az1", "flavor": "m1.small"})), Some(room));

    let line = r#"placewatch_host_state{host="cmp \"3\" \\ {a=\"b\"}",source="openstack",state="down",zone="az2"} 1"#;
    let text = shell.run("metrics").exits(0).prints(line).out;
    assert_eq!(text.lines().filter(|line| !line.starts_with('#')).count(), items(&report["metrics"]).len());
}

#[test]
fn what_cannot_be_read_has_no_figures() {
    let clouds = Clouds::start();
    let report = clouds.member().run("metrics --json").exits(0).json();
    assert_eq!(
        ["source_up", "source_complete", "room"].map(|it| value(&report, it, json!({}))),
        [Some(1), Some(0), None]
    );
    clouds.nova.inject(Fault::new(FaultKind::status(503)));
    let report = clouds.shell().run("metrics --json").exits(0).warns("503").json();
    let of_nova =
        ["source_up", "findings", "source_age_seconds"].map(|it| value(&report, it, json!({"source": "openstack"})));
    assert_eq!(of_nova, [Some(0), None, None]);
}

#[test]
#[ignore = "needs promtool, from Debian's prometheus package"]
fn promtool_accepts_the_metrics_and_the_manuals_alert_rules() {
    let clouds = with_an_odd_host_down();
    let shell = clouds.shell();
    let promtool = std::env::var("PROMTOOL").unwrap_or("promtool".into());
    let run = |arguments| Ran::from(shell.script(&format!("{promtool} {arguments}")).output().unwrap()).exits(0);
    let metrics = ["--demo metrics", "metrics"].map(|command| shell.run(command).exits(0).out);
    for text in &metrics {
        shell.write("placewatch.prom", text);
        run("check metrics < placewatch.prom");
    }
    let (_, rules) = blocks("yaml").into_iter().find(|(_, block)| block.contains("alert:")).unwrap();
    shell.write("rules.yml", &rules);
    run("check rules rules.yml");
    for name in rules.split(|c: char| c != '_' && !c.is_alphanumeric()).filter(|it| it.starts_with("placewatch_")) {
        assert!(metrics[0].contains(&format!("\n{name}{{")), "{name}");
    }
}
