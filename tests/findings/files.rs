//! Files as they arrive: saved on Windows, cut short, or the wrong file altogether.

use std::sync::Arc;

use placewatch::intent::{Import, MAX_BYTES};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::world::*;

const FIXTURES: [&str; 8] = [POLICY, JUJU_JSON, JUJU_YAML, MAAS_MANIFESTS, MAAS_MACHINES, CAPO, TF_STATE, TF_PLAN];

fn error(text: &str) -> String {
    Import::parse("f", text, false, now()).unwrap_err().to_string()
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let estate = shop(vec![metal("abc123", "west/prod"), metal("wrk001", "west/prod").named("cp-1")]);
    for text in FIXTURES {
        let saved = import(&format!("\u{feff}{}", text.replace('\n', "\r\n")));
        assert_eq!(saved.summary(), import(text).summary());
        assert_eq!(review(&estate, &[saved]), review(&estate, &[import(text)]));
    }
}

#[test]
fn outputs_can_follow_one_another() {
    let two = format!("{JUJU_JSON}{}", JUJU_JSON.replace("shop", "mall"));
    assert_eq!(import(&two).summary(), "Juju model shop, 5 machines; Juju model mall, 5 machines");
    assert!(error(&format!("{JUJU_JSON}{CAPO}")).contains("mixes the exports"));
}

#[test]
fn errors_name_the_file_the_place_and_the_cause() {
    for (text, expected) in [
        ("", "f: it is empty"),
        ("{\n \"model\": {,", "f, line 2, column 12: bad JSON: key must be a string"),
        ("model:\n  name: [a\nmachines: {}\n", "f, line 3, column "),
        (r#"{"model": {"name": "m"}, "machines": []}"#, "bad JSON: expected a map"),
        ("Model  Controller  Cloud/Region\n", "use `juju status --format json`"),
        ("NAME   CLUSTER   PHASE\nm-1    blue      Running\n", "f: expected a policy file"),
        ("clouds:\n  a: {}\n", "f: expected a policy file"),
        ("applications: {}\nmachines: {}\n", "Juju bundle"),
        ("apiVersion: v1\nitems:\n- kind: Machine\n", "may have been cut short"),
        (r#"{"version": 3, "terraform_version": "0.11", "modules": []}"#, "older than version 4"),
        ("[[rule]]\nmatch = { name = \"a\" }\nzone = \"east\"\n", "f, line 3, column 1: unknown field `zone`"),
        ("[[rule]]\nmatch = { nmae = \"a\" }\n", "f, line 2, column 9: no match key named 'nmae'; did you mean name?"),
        ("[[rule]]\nmatch = { name = \"[a\" }\n", "bad glob for name"),
        ("\n[[rule]]\nmatch = { name = \"a\" }\n", "f, line 2, column 1: the rule asks for nothing"),
        ("[[ignore]]\nmatch = {}\n", "match is empty"),
    ] {
        assert!(error(text).contains(expected), "{text:?} gave {}", error(text));
    }
}

#[test]
fn size_and_depth_have_limits() {
    assert_eq!(error(&" ".repeat(MAX_BYTES + 1)), "f: it is over the limit of 64 MiB");
    assert!(error(&"[[ignore]]\nmatch = { name = \"a\" }\n".repeat(1001)).contains("limit of 1000 entries"));
    let deep = format!("{}{}", "[".repeat(5000), "]".repeat(5000));
    assert!(error(&format!(r#"{{"kind": "List", "items": {deep}}}"#)).contains("recursion limit"));
    assert!(error(&format!("kind: List\nitems: {deep}")).contains("bad YAML"));
}

#[test]
fn secrets_are_neither_kept_nor_quoted() {
    for text in FIXTURES {
        assert!(!format!("{:?}", import(text)).contains("PLANTED"));
    }
    for text in [
        "PLANTED:PLANTED:PLANTED",
        "export OS_PASSWORD=PLANTED",
        "OS_PASSWORD=PLANTED",
        r#"{"model": "PLANTED", "machines": {}}"#,
        "model: PLANTED\nmachines: {}",
        "kind: Secret\nmetadata: *PLANTED",
        "kind: Secret\nmetadata: !!int PLANTED",
        "kind: Secret\npassword: \"PLANTED\n  : [",
    ] {
        let outcome = format!("{:?}", Import::parse("f", text, false, now()));
        assert!(!outcome.contains("PLANTED"), "{outcome}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn damaged_files_give_printable_results(file in 0..8usize, at in 0..3000usize, cut in 0..20usize, junk in "[ -~\x1b\n]{0,4}") {
        let text = FIXTURES[file];
        let at = at % text.len();
        let damaged = format!("{}{junk}{}", &text[..at], &text[(at + cut).min(text.len())..]);
        let said = match Import::parse("f", &damaged, true, now()) {
            Ok(import) => review(&shop(vec![]), &[Arc::new(import)]).findings.iter().map(|f| f.evidence.as_str()).collect(),
            Err(error) => error.to_string(),
        };
        prop_assert!(!said.contains(char::is_control));
    }
}

/// `PLACEWATCH_SAMPLES` names a folder of other projects' exports.
#[test]
#[ignore = "needs the folder named by PLACEWATCH_SAMPLES"]
fn public_samples() {
    let folder = std::env::var("PLACEWATCH_SAMPLES").expect("PLACEWATCH_SAMPLES names a folder of exports");
    let tools =
        [("juju-status", "Juju model"), ("capi", "Cluster API"), ("terraform", "Terraform"), ("tfstate", "Terraform")];
    let mut read = 0;
    for file in std::fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = file.file_name().into_string().unwrap();
        let outcome = Import::parse(&name, &std::fs::read_to_string(file.path()).unwrap(), true, now());
        let Some((_, tool)) = tools.iter().find(|(prefix, _)| name.starts_with(prefix)) else {
            println!("{}", outcome.expect_err("only exports are accepted"));
            continue;
        };
        let import = Arc::new(outcome.unwrap());
        println!("{name}: {}", import.summary());
        assert!(import.summary().starts_with(tool));

        let ids = import.sample_ids();
        let estates = [
            maas(ids.iter().map(|id| metal(id, "east/prod")).collect()),
            nova(ids.iter().map(|id| server(id, "node1")).collect()),
        ];
        let claims = estates.map(|estate| placewatch::intent::Claims::of(std::slice::from_ref(&import), &estate));
        assert!(ids.iter().all(|id| claims.iter().any(|claims| claims.get(id).is_some())));
        read += 1;
    }
    assert!(read > 0, "the folder has no export");
}
