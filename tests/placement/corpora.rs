//! Every request that was put to a real MAAS and a real Nova, and Juju's grammar case by case.

use placewatch::estate::Text;
use placewatch::estate::words::shell;
use placewatch::placement::{Invalid, Outcome, Verdict};
use placewatch::request::{Directive, juju};
use serde_json::{Value, json};

use crate::ask::{MAAS, NOVA, ask, sorted, values};
use crate::support::{recorded_nova, rows};

fn strings(list: &Value) -> Vec<&str> {
    list.as_array().into_iter().flatten().map(|item| item.as_str().unwrap()).collect()
}

#[test]
fn maas_allocates_as_predicted() {
    let rows = rows("maas/allocate.jsonl.gz");
    assert_eq!(rows.len(), 400);
    for row in rows {
        let params = row["params"].as_array().unwrap().iter().map(strings).collect::<Vec<_>>();
        let query = format!("maas admin machines allocate {}", shell(params.iter().map(|pair| pair.join("="))));
        let (answer, outcome) = (ask(&MAAS, &query), &row["outcome"]);
        let context = format!("{} {query}\n{}", row["id"], values(&answer, &MAAS));
        assert_eq!(answer.machines, strings(&row["candidates"]), "{context}");
        assert_eq!(sorted(&answer.hosts), sorted(strings(&row["eligible_hosts"])), "{context}");
        match outcome["kind"].as_str().unwrap() {
            "existing" => {
                assert_eq!(answer.verdict, Verdict::Fits, "{context}");
                assert_eq!(answer.picks[0].machine.as_deref(), outcome["system_id"].as_str(), "{context}");
            }
            "composed" => {
                let pick = &answer.picks[0];
                assert_eq!(pick.zone.as_deref(), outcome["zone"].as_str(), "{context}");
                assert!(pick.pools.contains(&outcome["pool"].as_str().unwrap().into()), "{context}");
                let asked =
                    |key: &str| params.iter().filter(|pair| pair[0] == key).map(|pair| pair[1]).collect::<Vec<_>>();
                let differs = |key: &str| {
                    let got = outcome[key].as_str().unwrap();
                    !(asked(key).is_empty() || asked(key).contains(&got))
                        || asked(&format!("not_in_{key}")).contains(&got)
                };
                let wrong = differs("zone") || differs("pool") || !asked("name").is_empty();
                let may_be_right = !wrong && answer.verdict == Verdict::Fits;
                assert!(answer.verdict == Verdict::Misplaced || may_be_right, "{context}");
            }
            "no_match" => assert_eq!(answer.verdict, Verdict::NoFit, "{context}"),
            _ => assert_eq!(answer.verdict, Verdict::Invalid, "{context}"),
        }
    }
}

fn nova_schedules_as_predicted(corpus: &str, size: usize) {
    let (estate, rows) = (recorded_nova(corpus), rows(&format!("openstack/{corpus}/requests.jsonl.gz")));
    assert_eq!(rows.len(), size);
    for row in rows {
        let request = &row["request"];
        let given = |pairs: &[(&str, &str)]| -> String {
            let word = |(field, prefix): &(&str, &str)| Some(format!(" {prefix}{}", request[field].as_str()?));
            pairs.iter().filter_map(word).collect()
        };
        let line = [
            ("flavor", "flavor="),
            ("availability_zone", "zone="),
            ("project", "project="),
            ("server_group", "group="),
        ];
        let options = [
            ("flavor_id", "--flavor "),
            ("availability_zone", "--availability-zone "),
            ("project", "--os-project-name "),
            ("server_group_id", "--hint group="),
        ];
        let count = &request["count"];
        let command = format!("openstack server create{} --min {count} --max {count} x", given(&options));
        for query in [format!("count={count}{}", given(&line)), command] {
            let answer = ask(&estate, &query);
            let context = format!("{} {query}\n{}", row["id"], values(&answer, &estate));
            let verdict = match row["outcome"].as_str().unwrap() {
                "scheduled" => Verdict::Fits,
                "no_valid_host" => Verdict::NoFit,
                _ => Verdict::Invalid,
            };
            assert_eq!(answer.verdict, verdict, "{context}");
            assert_eq!(sorted(&answer.hosts), sorted(strings(&row["passed"])), "{context}");
            let ranking = row["rounds"][0]["weights"].as_array().into_iter().flatten();
            let weight =
                |host: &Text| ranking.clone().find(|pair| pair[0] == host.as_str()).unwrap()[1].as_f64().unwrap();
            assert!(answer.hosts.is_sorted_by(|a, b| weight(a) >= weight(b) - 1e-9), "{context}");
            let chosen = if verdict == Verdict::Fits { strings(&row["chosen"]) } else { Vec::new() };
            assert_eq!(answer.picks.len(), chosen.len(), "{context}");
            for (pick, host) in answer.picks.iter().zip(chosen) {
                assert!(pick.hosts.contains(&host.into()), "{host} was chosen: {context}");
            }
            if row["emptied_by"] == "claim" {
                let placed = row["placed_before_failure"]
                    .as_array()
                    .map_or(row["placed_before_failure"].clone(), |hosts| json!(hosts.len()));
                let outcome = json!(answer.headline);
                assert_eq!((&outcome["kind"], &outcome["placed"]), (&json!("all-or-none"), &placed), "{context}");
            }
        }
    }
}

#[test]
fn nova_with_filters_schedules_as_predicted() {
    nova_schedules_as_predicted("filters", 150);
}

#[test]
fn nova_with_prefilters_schedules_as_predicted() {
    nova_schedules_as_predicted("prefilters", 50);
}

#[test]
fn juju_grammar_is_read_as_juju_reads_it() {
    for row in rows("juju-constraints.jsonl") {
        let input = row["input"].as_str().unwrap();
        if row["cloud"] == "openstack" {
            let answer = ask(&NOVA, &format!("juju add-machine {input}"));
            assert_eq!((answer.verdict, &row["error"]), (Verdict::Invalid, &json!("unknown-directive")));
            assert!(matches!(answer.headline.outcome, Outcome::Invalid(Invalid::UnknownDirective { .. })), "{input}");
            continue;
        }
        let read = match row["kind"].as_str().unwrap() {
            "constraints" => juju::constraints(input).map(|constraints| json!(constraints)),
            _ => juju::directive(input).map(|directive| match directive {
                Directive::Machine(machine) => json!({"type": "machine", "machine": machine}),
                Directive::Container { kind, host } => {
                    json!({"type": "new-container", "container": kind, "host": host})
                }
                Directive::Zone(zone) => json!({"type": "zone", "zone": zone}),
                Directive::SystemId(id) => json!({"type": "system-id", "system_id": id}),
                Directive::Hostname(name) => json!({"type": "hostname", "hostname": name}),
                Directive::ComputeHost { .. } => Value::Null,
            }),
        };
        match read {
            Ok(read) => assert_eq!(read, row["ok"], "{input}"),
            Err(error) => {
                assert_eq!(json!(error.kind), row["error"], "{input}");
                assert!(row["key"].is_null() || row["key"] == error.key.as_str(), "{input}");
            }
        }
    }
}
