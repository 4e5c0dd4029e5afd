//! Predict, then really boot.

use std::collections::BTreeMap;

use reqwest::Method;
use serde_json::{Value, json};

use crate::draw::Draw;
use crate::lab::{Lab, MEMBERS, text};
use crate::shell::items;

/// The size of the draw, unless `DRAW_REQUESTS` sets another. `DRAW_SEED` chooses other requests.
const REQUESTS: u64 = 80;
const READS_CLOUD_EVERY: u64 = 10;

#[test]
#[ignore = "needs the lab"]
fn nova_does_what_was_predicted() {
    let number = |name, default| std::env::var(name).map_or(default, |value| value.parse().unwrap());
    let lab = Lab::take();
    let (admin, members) = (lab.login("admin", "admin"), MEMBERS.map(|(project, user)| lab.login(project, user)));
    let mut draw = Draw::new(&lab, number("DRAW_SEED", 1));
    let (mut verdicts, mut wrong) = (BTreeMap::<String, usize>::new(), Vec::new());
    lab.shell.write("estate.json", lab.run("snapshot").exits(0).json().to_string());
    for index in 0..number("DRAW_REQUESTS", REQUESTS) {
        let boot = draw.next_boot();
        // Each boot is undone, so the snapshot stays true. It is much quicker, but it lacks other users' quotas.
        let source = if index % READS_CLOUD_EVERY == 0 || boot.command.contains("--os-username") {
            ""
        } else {
            "--snapshot estate.json"
        };
        let answer = lab.run(&format!("{source} place --json -- {}", boot.command)).json()["answers"][0].take();
        let outcome = lab.boot(boot.member.map_or(&admin, |member| &members[member]), boot.body);
        let disagreement = disagreement(&answer, &outcome);
        let line = format!("{}: {} {}", boot.command, text(&answer["verdict"]), answer["headline"]);
        println!("{line} ({})", disagreement.as_ref().map_or("agrees".into(), |real| format!("WRONG: {real}")));
        wrong.extend(disagreement.map(|real| format!("{line}, but {real}")));
        *verdicts.entry(text(&answer["verdict"])).or_default() += 1;
        lab.delete_booted();
    }
    println!("{verdicts:?}, {} wrong", wrong.len());
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(["fits", "invalid", "no-fit"].iter().all(|verdict| verdicts.contains_key(*verdict)));
}

/// What really happened, if it is not what the answer says.
fn disagreement(answer: &Value, outcome: &Result<Vec<Value>, Value>) -> Option<String> {
    let verdict = text(&answer["verdict"]);
    let servers = match outcome {
        Err(refusal) => return (verdict != "invalid").then(|| format!("the API refused it: {refusal}")),
        Ok(servers) => servers,
    };
    let conditions = items_or_none(&answer["outcome"]["conditions"]);
    let is_numa = |condition: &Value| condition["kind"] == "numa" || condition["kind"] == "pinning-without-pcpu";
    let numa_decides = verdict == "unknown" && !conditions.is_empty() && conditions.iter().all(is_numa);
    if let Some(failed) = servers.iter().find(|server| server["status"] != "ACTIVE") {
        return (verdict != "no-fit" && !numa_decides).then(|| format!("it failed: {}", failed["fault"]["message"]));
    }
    let hosts: Vec<_> = servers.iter().map(|server| &server["OS-EXT-SRV-ATTR:host"]).collect();
    let agrees = match numa_decides {
        true => hosts.iter().all(|host| items(&answer["hosts"]).contains(host)),
        false => verdict == "fits" && are_as_picked(&hosts, items(&answer["picks"])),
    };
    (!agrees).then(|| format!("it booted on {}, and the picks were {}", json!(hosts), answer["picks"]))
}

fn items_or_none(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn are_as_picked(hosts: &[&Value], picks: &[Value]) -> bool {
    // Database order breaks a tie, and what follows depends on it.
    let certain = picks.iter().position(|pick| items(&pick["hosts"]).len() > 1).map_or(picks.len(), |tie| tie + 1);
    picks.len() == hosts.len()
        && picks.iter().zip(hosts).take(certain).all(|(pick, host)| items(&pick["hosts"]).contains(host))
}

#[test]
#[ignore = "needs the lab"]
fn a_users_own_quota_is_what_nova_enforces() {
    let lab = Lab::take();
    let id = |list: &str, name: &str| text(&lab.get("identity", &format!("/{list}?name={name}"))[list][0]["id"]);
    let path = format!("/os-quota-sets/{}?user_id={}", id("projects", "web"), id("users", "alice"));
    let used = lab.get("compute", &path.replace('?', "/detail?"))["quota_set"]["instances"]["in_use"].as_u64().unwrap();
    assert_eq!(lab.send("compute", Method::PUT, &path, json!({"quota_set": {"instances": used + 1}})), 200);
    let answer = |count| lab.run(&format!("place --json flavor=m1.tiny project=web user=alice count={count}")).json();
    let verdicts = [1, 2].map(|count| text(&answer(count)["answers"][0]["verdict"]));
    let flavors = lab.get("compute", "/flavors");
    let tiny = items(&flavors["flavors"]).iter().find(|flavor| flavor["name"] == "m1.tiny").unwrap();
    let boots = |count| {
        let request =
            json!({"server": {"name": "probe", "flavorRef": tiny["id"], "min_count": count, "max_count": count}});
        lab.boot(&lab.login("web", "alice"), request).is_ok()
    };
    let outcomes = [2, 1].map(boots);
    assert_eq!(lab.send("compute", Method::DELETE, &path, json!({})), 202);
    assert_eq!((verdicts, outcomes), (["fits", "invalid"].map(String::from), [false, true]));
}

#[test]
#[ignore = "needs the lab"]
fn like_explains_a_boot_that_failed() {
    let lab = Lab::take();
    let report = lab.run(&format!("place --json --like {}", lab.planted("no-valid-host"))).exits(1).json();
    assert!(text(&report["like"]["fault"]).contains("No valid host"));
    assert_eq!(report["answers"][0]["verdict"], "no-fit");
    let reasons = items(&report["answers"][0]["reasons"]);
    assert!(reasons.iter().any(|row| row["refusal"] == json!({"kind": "lacks-trait", "key": "trait:CUSTOM_GPU"})));
}
