//! Files as they arrive: saved on Windows, cut short, or the wrong file altogether.

use std::sync::Arc;

use placewatch::intent::{Cause, Import, MAX_BYTES, Problem, Summary};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::world::*;

const FIXTURES: [&str; 8] = [POLICY, JUJU_JSON, JUJU_YAML, MAAS_MANIFESTS, MAAS_MACHINES, CAPO, TF_STATE, TF_PLAN];

fn problem(text: &str) -> Problem {
    Import::parse("f", text, false, now()).unwrap_err().problem
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let estate = shop(vec![metal("abc123", "west/prod"), metal("wrk001", "west/prod").named("cp-1")]);
    for text in FIXTURES {
        let saved = import(&format!("\u{feff}{}", text.replace('\n', "\r\n")));
        assert_eq!(saved.summaries(), import(text).summaries());
        assert_eq!(review(&estate, &[saved]), review(&estate, &[import(text)]));
    }
}

#[test]
fn outputs_can_follow_one_another() {
    let two = format!("{JUJU_JSON}{}", JUJU_JSON.replace("shop", "mall"));
    assert_eq!(import(&two).summaries().len(), 2);
    assert_eq!(problem(&format!("{JUJU_JSON}{CAPO}")).cause, Cause::MixedTools);
}

#[test]
fn errors_give_the_position_and_the_cause() {
    for (text, position, cause) in [
        ("", None, Cause::Empty),
        ("{\n \"model\": {,", Some((2, 12)), Cause::Json("key must be a string".into())),
        ("Model  Controller  Cloud/Region\n", None, Cause::JujuTable),
        ("NAME   CLUSTER   PHASE\nm-1    blue      Running\n", None, Cause::UnknownKind),
        ("clouds:\n  a: {}\n", None, Cause::UnknownKind),
        ("applications: {}\nmachines: {}\n", None, Cause::JujuBundle),
        ("apiVersion: v1\nitems:\n- kind: Machine\n", None, Cause::ListWithoutKind),
        (r#"{"version": 3, "terraform_version": "0.11", "modules": []}"#, None, Cause::OldState),
        (&format!("\nWARNING the model is old\n{JUJU_JSON}"), Some((2, 1)), Cause::TextBeforeDocument),
        (&format!("Warning: v1beta1 is deprecated\n{CAPO}"), Some((1, 1)), Cause::TextBeforeDocument),
        (&format!("WARNING the model is old\n{JUJU_YAML}"), Some((1, 1)), Cause::TextBeforeDocument),
        ("\n[[rule]]\nmatch = { name = \"a\" }\n", Some((2, 1)), Cause::RuleAsksNothing),
        ("[[ignore]]\nmatch = {}\n", Some((2, 9)), Cause::EmptyMatch),
    ] {
        assert_eq!(problem(text), Problem { position, cause }, "{text}");
    }
    let rule = |body: &str| problem(&format!("[[rule]]\n{body}\n"));
    assert!(matches!(
        problem("model:\n  name: [a\nmachines: {}\n"),
        Problem { position: Some((3, _)), cause: Cause::Yaml(_) }
    ));
    assert!(matches!(
        rule("match = { name = 'a' }\nzone = 'east'"),
        Problem { position: Some((3, 1)), cause: Cause::Toml(_) }
    ));
    assert!(matches!(rule("match = { nmae = 'a' }").cause, Cause::UnknownMatchKey { key, .. } if key == "nmae"));
    assert!(matches!(rule("match = { name = '[a' }").cause, Cause::BadGlob { .. }));
}

#[test]
fn size_and_depth_have_limits() {
    assert_eq!(problem(&" ".repeat(MAX_BYTES + 1)).cause, Cause::TooLarge { limit_mib: 64 });
    assert_eq!(
        problem(&"[[ignore]]\nmatch = { name = 'a' }\n".repeat(1001)).cause,
        Cause::TooManyRules { limit: 1000 }
    );
    let deep = format!("{}{}", "[".repeat(5000), "]".repeat(5000));
    assert!(matches!(problem(&format!(r#"{{"kind": "List", "items": {deep}}}"#)).cause, Cause::Json(_)));
    assert!(matches!(problem(&format!("kind: List\nitems: {deep}")).cause, Cause::Yaml(_)));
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
            Ok(import) => review(&shop(vec![]), &[Arc::new(import)]).findings.iter().map(|f| f.evidence()).collect(),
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
    type IsOfTool = fn(&Summary) -> bool;
    let is_terraform: IsOfTool = |it| matches!(it, Summary::Terraform { .. });
    let tools: [(&str, IsOfTool); 4] = [
        ("juju-status", |it| matches!(it, Summary::Juju { .. })),
        ("capi", |it| matches!(it, Summary::ClusterApi { .. })),
        ("terraform", is_terraform),
        ("tfstate", is_terraform),
    ];
    let mut read = 0;
    for file in std::fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = file.file_name().into_string().unwrap();
        let outcome = Import::parse(&name, &std::fs::read_to_string(file.path()).unwrap(), true, now());
        let Some((_, is_of_tool)) = tools.iter().find(|(prefix, _)| name.starts_with(prefix)) else {
            println!("{}", outcome.expect_err("only exports are accepted"));
            continue;
        };
        let import = Arc::new(outcome.unwrap());
        println!("{name}: {}", import.summary());
        assert!(import.summaries().first().is_some_and(is_of_tool), "{name}");
        // None of them is filtered, so none may look it.
        let is_cut = |it: &Summary| matches!(it, Summary::Juju { complete: false, .. });
        assert!(!import.summaries().iter().any(is_cut), "{name}");

        let ids = import.ids().collect::<Vec<_>>();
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
