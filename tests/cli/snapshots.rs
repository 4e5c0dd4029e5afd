//! `snapshot` and `--snapshot`.

use placewatch::sim::{Fault, FaultKind};
use serde_json::json;

use crate::clouds::{Clouds, POLICY};
use crate::shell::{Shell, column};

/// Never regenerate it: it stands for the files that are already attached to tickets.
pub const FORMAT_1: &str = include_str!("fixtures/snapshot-1.json");

fn holding(snapshot: &str) -> Shell {
    let shell = Shell::new();
    shell.write("estate.json", snapshot);
    shell
}

#[test]
fn a_snapshot_gives_the_same_findings_and_answers_as_the_clouds() {
    let clouds = Clouds::start();
    let live = clouds.shell();
    let saved = holding(&live.run("snapshot").exits(0).out);
    for shell in [&live, &saved] {
        shell.write("policy.toml", POLICY);
    }
    for (command, part) in [
        ("check", "findings"),
        ("check --intent policy.toml --source maas", "findings"),
        ("check", "not_run"),
        ("place zone=east pool=dev cores=8", "answers"),
        ("place cores=1 count=3", "answers"),
        ("place --like too-big", "answers"),
    ] {
        let expected = live.run(&format!("--json {command}"));
        let ran = saved.run(&format!("--json --snapshot estate.json {command}"));
        let mut from_clouds = expected.json()[part].clone();
        // A snapshot has every Ready machine.
        for answer in from_clouds.as_array_mut().unwrap() {
            if let Some(notes) = answer.get_mut("notes").and_then(|notes| notes.as_array_mut()) {
                notes.retain(|note| note["kind"] != "only-matching-read");
            }
        }
        assert_eq!((&ran.json()[part], ran.status), (&from_clouds, expected.status), "{command}");
    }
}

#[test]
fn a_member_can_query_an_admins_snapshot() {
    let clouds = Clouds::start();
    let member = clouds.member();
    member.write("estate.json", clouds.shell().run("snapshot").out);
    clouds.nova.forget();
    let report = member.run("--snapshot estate.json --source openstack place --json flavor=m1.small project=web");
    assert_eq!(report.exits(0).json()["answers"][0]["hosts"], json!(["cmp-2", "cmp-1"]));
    assert_eq!(clouds.nova.requests(), []);
}

#[test]
fn what_a_snapshot_lacks_is_still_told_when_it_is_opened() {
    let clouds = Clouds::without_findings();
    let members = holding(&clouds.member().run("snapshot").warns("web").out);
    members.run("--snapshot estate.json check").exits(2).warns("web");

    clouds.nova.inject(Fault::new(FaultKind::status(503)));
    let partial = holding(&clouds.shell().run("snapshot").exits(2).warns("503").out);
    partial.run("--snapshot estate.json check").exits(2).warns("503");
    partial.run("--snapshot estate.json check --source maas").exits(0);
    clouds.shell().run("snapshot --source openstack").fails("503");
}

#[test]
fn a_snapshot_carries_its_intent() {
    let clouds = Clouds::start();
    let live = clouds.shell();
    live.write("policy.toml", POLICY);
    let saved = holding(&live.run("snapshot --intent policy.toml").exits(0).out);
    let expected = live.run("check --json --intent policy.toml").json();
    assert!(column(&expected["findings"], "rule").contains(&"policy-place"));
    assert_eq!(saved.run("check --json --snapshot estate.json").json()["findings"], expected["findings"]);
}

#[test]
fn a_snapshot_is_written_even_when_an_orchestrator_does_not_answer() {
    let clouds = Clouds::start();
    let shell = clouds.shell();
    shell.write(".config/placewatch/config.toml", "[[intent]]\ncommand = 'exit 1'\n");
    assert_eq!(shell.run("snapshot").exits(2).warns("exit").json()["placewatch_snapshot"], 1);
}

#[test]
fn format_1_still_opens_however_it_was_saved() {
    for text in [FORMAT_1.to_owned(), format!("\u{feff}{}", FORMAT_1.replace('\n', "\r\n"))] {
        let shell = holding(&text);
        let report = shell.run("--snapshot estate.json check --json").exits(1).json();
        assert_eq!(column(&report["findings"], "name"), ["api-2", "witty-wolf", "too-big"]);
        let report = shell.run("--snapshot estate.json place --json zone=east pool=dev cores=8").exits(1).json();
        assert_eq!(report["answers"][0]["hosts"], json!(["lxd-1"]));
    }
}

#[test]
fn format_1_still_opens_with_its_intent() {
    let packed = include_bytes!("fixtures/snapshot-1-with-intent.json.gz");
    let shell = holding(&std::io::read_to_string(flate2::read::GzDecoder::new(&packed[..])).unwrap());
    let report = shell.run("--snapshot estate.json check --json").exits(1).json();
    let rules = column(&report["findings"], "rule");
    assert_eq!(rules.len(), 12);
    assert!(rules.contains(&"wrong-place") && rules.contains(&"not-in-export"), "{rules:?}");
}

#[test]
fn a_snapshot_is_read_only_and_cannot_be_watched() {
    let shell = holding(FORMAT_1);
    let report = shell.run("--snapshot estate.json relabel witty-wolf --yes --json").exits(1).json();
    assert_eq!(report["results"][0]["refusal"]["kind"], "read-only");
    shell.run("--snapshot estate.json watch").fails("placewatch check");
}

#[test]
fn a_file_that_cannot_be_opened_is_named() {
    holding(&FORMAT_1[..FORMAT_1.len() / 2]).run("--snapshot estate.json check").fails("estate.json");
    Shell::new().run("--snapshot absent.json check").fails("absent.json");
}
