//! Migrations and drains on the real OpenStack of tests/lab. It moves the planted servers, so it runs after `live`.
#![allow(clippy::unwrap_used)]

#[allow(dead_code, reason = "the other live tests use the rest")]
#[path = "../live/lab.rs"]
mod lab;
#[path = "../support/shell.rs"]
mod shell;

use std::collections::BTreeSet;
use std::process::Command;

use itertools::Itertools;
use lab::{Lab, text};
use reqwest::Method;
use serde_json::{Value, json};
use shell::{column, eventually, items};

/// Findings that follow from the disabling of a host, and not from a move.
const OF_DISABLING: [&str; 2] = ["host-out", "host-disabled"];

fn host_of(server: &Value) -> String {
    text(&server["OS-EXT-SRV-ATTR:host"])
}

fn findings(lab: &Lab) -> Vec<Value> {
    items(&lab.run("check --json").json()["findings"]).to_vec()
}

fn keys(findings: &[Value]) -> BTreeSet<(String, String)> {
    let keys = findings.iter().map(|it| (text(&it["rule"]), text(&it["name"])));
    keys.filter(|(rule, _)| !OF_DISABLING.contains(&rule.as_str())).collect()
}

fn settled(lab: &Lab, id: &str) -> Value {
    eventually("the server settles", || lab.server(id).unwrap()["OS-EXT-STS:task_state"].is_null());
    lab.server(id).unwrap()
}

fn act(lab: &Lab, id: &str, action: Value) -> u16 {
    lab.send("compute", Method::POST, &format!("/servers/{id}/action"), action)
}

/// Lets Nova choose any host. That fails if the server stays, for whatever reason.
#[track_caller]
fn assert_nova_refuses(lab: &Lab, id: &str, blocked: &Value, may_restart: bool) {
    let before = lab.server(id).unwrap();
    let live =
        (before["status"] != "SHUTOFF").then(|| json!({"os-migrateLive": {"host": null, "block_migration": "auto"}}));
    let cold = (before["status"] == "SHUTOFF" || may_restart).then(|| json!({"migrate": null}));
    for action in live.into_iter().chain(cold) {
        act(lab, id, action);
        assert_eq!(
            host_of(&settled(lab, id)),
            host_of(&before),
            "Nova moved {}, which was called blocked: {blocked}",
            before["name"]
        );
    }
}

/// Runs every printed migration in the order of the report, with the real `openstack` client.
fn fix_by_printed_commands(lab: &Lab) -> usize {
    // The client's own way to wait never ends for a paused server.
    let moves_live = findings(lab).into_iter().find(|it| it["advice"][0]["live"] == true).unwrap();
    act(lab, &text(&moves_live["id"]), json!({"pause": null}));
    assert_eq!(settled(lab, &text(&moves_live["id"]))["status"], "PAUSED");

    let ways = findings(lab).into_iter().map(|it| (text(&it["id"]), it["advice"][0].clone()));
    let ways = ways.filter(|(_, way)| way["kind"] == "migrate").unique_by(|(id, _)| id.clone()).collect_vec();
    for (id, way) in &ways {
        let script = format!("eval \"$(tests/lab/lab env)\" && {}", text(&way["command"]));
        let output = Command::new("timeout").args(["120", "bash", "-c", &script]).output().unwrap();
        assert!(output.status.success(), "{way}: {}", String::from_utf8_lossy(&output.stderr));
        assert_eq!(host_of(&settled(lab, id)), text(&way["host"]), "{way}");
    }
    ways.len()
}

/// Carries out a command, and compares it with its dry run and with Nova. Returns how many moved, and how many did not.
fn carry_out(lab: &Lab, line: &str) -> (usize, usize) {
    lab.report_resources();
    let (before, planned) = (keys(&findings(lab)), lab.run(&format!("{line} --dry-run --json")).json());
    let statuses = items(&planned["results"])
        .iter()
        .map(|it| lab.server(&text(&it["id"])).unwrap()["status"].clone())
        .collect_vec();
    let done = lab.run(&format!("{line} --yes --anyway --json")).json();
    let routes = |document: &Value| {
        items(&document["results"]).iter().map(|it| ["id", "to", "how"].map(|key| it[key].clone())).collect_vec()
    };
    assert_eq!(routes(&done), routes(&planned), "{line}");

    let (mut moved, mut excused) = (0, BTreeSet::new());
    for (result, status) in items(&done["results"]).iter().zip(statuses).filter(|(it, _)| !it["to"].is_null()) {
        let server = lab.server(&text(&result["id"])).unwrap();
        assert_eq!(
            (&result["outcome"], host_of(&server), &server["status"]),
            (&json!("done"), text(&result["to"]), &status),
            "{line}: {result}"
        );
        moved += 1;
        excused.extend(column(&result["cautions"], "kind").contains(&"breaks-soft-policy").then_some("soft-policy"));
    }
    let opened = keys(&findings(lab)).into_iter().filter(|it| !before.contains(it) && !excused.contains(it.0.as_str()));
    assert_eq!(opened.collect_vec(), [], "{line} opened findings");

    lab.report_resources();
    let blocked = items(&done["results"]).iter().filter(|it| it["refusal"]["kind"] == "cannot-move").collect_vec();
    for result in &blocked {
        println!("  {}: {}", result["name"], result["detail"]);
        // The fake driver takes any move, but a real one takes none between two kinds of hypervisor or of CPU.
        let barrier = &result["refusal"]["obstacle"]["closest"][1];
        let is_platform = ["other-hypervisor", "other-architecture"].iter().any(|it| barrier["refusal"]["kind"] == *it);
        if line.starts_with("drain") && !is_platform {
            assert_nova_refuses(lab, &text(&result["id"]), result, line.contains("--cold"));
        }
    }
    println!("{line}: {moved} moved, {} blocked", blocked.len());
    (moved, blocked.len())
}

/// Boots servers with devices and with pins, and stops and pauses some.
fn add_variety(lab: &Lab, rng: &mut fastrand::Rng) {
    let (flavors, login) = (lab.get("compute", "/flavors"), lab.login("admin", "admin"));
    for name in ["pci.a10", "pci.nvme", "gpu.small", "gp.newhv", "m1.large", "m1.xlarge"] {
        let flavor = items(&flavors["flavors"]).iter().find(|it| it["name"] == name);
        flavor.and_then(|it| lab.boot(&login, json!({"server": {"name": name, "flavorRef": it["id"]}})).ok());
    }
    let servers = lab.get("compute", "/servers/detail?all_tenants=1&status=ACTIVE");
    for server in rng.choose_multiple(items(&servers["servers"]), 10) {
        act(lab, &text(&server["id"]), if rng.u8(..4) > 0 { json!({"os-stop": null}) } else { json!({"pause": null}) });
        settled(lab, &text(&server["id"]));
    }
}

#[test]
#[ignore = "needs the lab, and changes it for good"]
fn nova_takes_every_planned_move_and_refuses_every_blocked_one() {
    let lab = Lab::take();
    let mut rng = fastrand::Rng::with_seed(lab.seed());
    add_variety(&lab, &mut rng);
    lab.report_resources();

    let before = keys(&findings(&lab));
    let mut moved = if lab.seed() % 4 == 3 { fix_by_printed_commands(&lab) } else { 0 };
    println!("{moved} printed commands");
    assert!(keys(&findings(&lab)).is_subset(&before));
    let to_fix = |lab: &Lab| findings(lab).into_iter().filter(|it| it["remedy"] == "migrate").collect_vec();
    let ids = to_fix(&lab).iter().map(|it| text(&it["id"])).unique().join(" ");
    if !ids.is_empty() {
        moved += carry_out(&lab, &format!("migrate --cold {ids}")).0;
    }
    let can_be_fixed = to_fix(&lab).into_iter().filter(|it| it["advice"][0]["kind"] == "migrate");
    assert_eq!(can_be_fixed.collect_vec(), [] as [Value; 0]);

    let servers = lab.get("compute", "/servers/detail?all_tenants=1");
    let placed = items(&servers["servers"]).iter().filter(|it| it["host_status"] == "UP").collect_vec();
    let hosts = placed.iter().map(|it| host_of(it)).sorted().dedup().collect_vec();
    let zone = text(&rng.choice(&placed).unwrap()["OS-EXT-AZ:availability_zone"]);
    let with_device = placed.iter().find(|it| text(&it["name"]).starts_with("pci.")).map(|it| host_of(it));
    let chosen = rng.choose_multiple(hosts, 3).into_iter().chain(with_device).unique().join(" ");
    for (what, cold) in
        [(chosen.clone(), ""), (chosen, "--cold"), (format!("--zone {zone}"), rng.choice(["", "--cold"]).unwrap())]
    {
        moved += carry_out(&lab, &format!("drain {what} {cold}")).0;
        lab.run(&format!("enable {what} --yes")).exits(0);
    }
    assert!(moved >= 10, "only {moved} servers moved, which shows little");
}
