//! Predict, then really boot.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde_json::{Value, json};

use crate::lab::{Lab, MEMBERS, text};
use crate::shell::items;

/// On top of one request for each flavor.
const PLAIN_REQUESTS: usize = 14;

#[test]
#[ignore = "needs the lab"]
fn nova_does_what_was_predicted() {
    let lab = Lab::take();
    let logins = MEMBERS.map(|(project, user)| (project, lab.login(project, user)));
    let projects = lab.get("identity", "/projects");
    let groups = lab.get("compute", "/os-server-groups?all_projects=True");
    let flavors = lab.get("compute", "/flavors?is_public=None");
    let flavors = items(&flavors["flavors"]).iter().sorted_by_key(|flavor| text(&flavor["name"])).collect_vec();
    let plain = flavors.iter().filter(|flavor| matches!(flavor["name"].as_str(), Some("m1.small" | "m1.large")));

    let (mut rng, mut verdicts) = (fastrand::Rng::with_seed(1), BTreeSet::new());
    for flavor in flavors.iter().chain(plain.cycle().take(PLAIN_REQUESTS)) {
        let (project, login) = &logins[rng.usize(..logins.len())];
        let project_id = &items(&projects["projects"]).iter().find(|known| known["name"] == *project).unwrap()["id"];
        let own = items(&groups["server_groups"]).iter().filter(|group| group["project_id"] == *project_id);
        let group = rng.choice(own.sorted_by_key(|group| text(&group["name"]))).filter(|_| rng.u8(..3) == 0);
        let zone = rng.choice(["rack-a", "rack-b", "rack-c", "rack-z"]).filter(|_| rng.u8(..3) == 0);
        let count = rng.choice([1, 1, 1, 2, 3]).unwrap();

        let name = text(&flavor["name"]);
        let mut command = format!("openstack --os-project-name {project} server create --flavor {name} --image blank");
        command += &format!(" --min {count} --max {count}");
        let mut request =
            json!({"server": {"name": "probe", "flavorRef": flavor["id"], "min_count": count, "max_count": count}});
        if let Some(zone) = zone {
            command += &format!(" --availability-zone {zone}");
            request["server"]["availability_zone"] = json!(zone);
        }
        if let Some(group) = group {
            command += &format!(" --hint group={}", text(&group["id"]));
            request["os:scheduler_hints"] = json!({"group": group["id"]});
        }

        let answer = lab.run(&format!("place --json -- {command} probe")).json()["answers"][0].take();
        let outcome = lab.boot(login, request);
        println!("{command}: {}", answer["headline"]);
        assert_agrees(&answer, &outcome);
        verdicts.insert(text(&answer["verdict"]));
        lab.delete_booted();
    }
    assert_eq!(verdicts.iter().collect_vec(), ["fits", "invalid", "no-fit"]);
}

fn assert_agrees(answer: &Value, outcome: &Result<Vec<Value>, Value>) {
    let servers = match outcome {
        Err(refusal) => return assert_eq!(answer["verdict"], "invalid", "{refusal}"),
        Ok(servers) => servers,
    };
    if let Some(failed) = servers.iter().find(|server| server["status"] != "ACTIVE") {
        return assert_eq!(answer["verdict"], "no-fit", "{}", failed["fault"]["message"]);
    }
    assert_eq!((answer["verdict"].as_str(), items(&answer["picks"]).len()), (Some("fits"), servers.len()));
    for (pick, server) in items(&answer["picks"]).iter().zip(servers) {
        let (tied, host) = (items(&pick["hosts"]), &server["OS-EXT-SRV-ATTR:host"]);
        assert!(tied.contains(host), "it is on {host}, not on one of {tied:?}");
        // Database order breaks a tie, and what follows depends on it.
        if tied.len() > 1 {
            break;
        }
    }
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
