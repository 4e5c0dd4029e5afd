//! Files that are broken, too large, or of another kind.

use placewatch::intent::{self, MAX_BYTES};
use placewatch::rollout::{Cause, OtherFile};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use crate::bundles::BUNDLE;
use crate::manifests::MANIFESTS;
use crate::reading::{Beside, read, read_with, refusal};
use crate::terraform::CREATE;

#[test]
fn a_file_that_is_not_a_plan_is_named() {
    for (text, other) in [
        (include_str!("plans/main.tf"), OtherFile::TerraformSource),
        (r#"{"version": 4, "terraform_version": "1.9.0", "resources": []}"#, OtherFile::TerraformState),
        (r#"{"format_version": "1.0", "values": {}}"#, OtherFile::TerraformState),
        ("{\"@level\":\"info\"}\n{\"@level\":\"info\"}", OtherFile::TerraformLog),
        ("PK\u{3}\u{4}tfplan", OtherFile::TerraformArchive),
        ("model: {name: shop}\napplications: {}", OtherFile::JujuStatus),
        ("clouds: {}", OtherFile::Unknown),
    ] {
        assert_eq!(refusal(text).1, Cause::NotAPlan(other));
    }
    assert_eq!(refusal("\n# nothing\n").1, Cause::Empty);
    assert_eq!(refusal(&format!("{BUNDLE}---\n{MANIFESTS}")).1, Cause::MixedKinds);
    assert_eq!(refusal(&CREATE.repeat(2)).1, Cause::MixedKinds);
    assert_eq!(read_with(BUNDLE, Beside { more_files: &[CREATE], ..Beside::default() }).unwrap_err().file, "more");
}

#[test]
fn a_broken_or_oversized_file_is_refused() {
    assert!(matches!(refusal(&CREATE[..2000]), (Some(1), Cause::Document(intent::Cause::Json(_)))));
    assert!(matches!(refusal("applications:\n  a: [\n"), (Some(_), Cause::Document(intent::Cause::Yaml(_)))));
    assert_eq!(refusal(&" ".repeat(MAX_BYTES + 1)).1, Cause::Document(intent::Cause::TooLarge { limit_mib: 64 }));
    let nested = "[".repeat(1000) + &"]".repeat(1000);
    for text in [format!(r#"{{"errored": false, "configuration": {nested}}}"#), format!("kind: {nested}")] {
        assert!(matches!(refusal(&text), (Some(1), Cause::Document(_))), "{:?}", refusal(&text));
    }
}

#[test]
fn aliases_cannot_expand_without_end() {
    let level = |n: u32| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
    let text = format!("kind: Cluster\na0: &a0 x\n{}", (1..12).map(level).collect::<String>());
    assert!(matches!(refusal(&text), (Some(_), Cause::Document(intent::Cause::Yaml(_)))));
}

#[test]
fn a_file_from_windows_reads_the_same() {
    for text in [CREATE, BUNDLE, MANIFESTS, "cores=2\njuju add-machine \\\n -n 2\n"] {
        assert_eq!(read(&format!("\u{feff}{}", text.replace('\n', "\r\n"))), read(text));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    /// `read_with` checks the order of whatever is accepted.
    #[test]
    fn a_damaged_file_never_gives_its_secrets_away(file in 0..3usize, from: Index, to: Index, length in 1..12usize) {
        let mut text = [CREATE, BUNDLE, MANIFESTS][file].to_owned();
        let [from, to] = [from, to].map(|index| index.index(text.len() - length));
        let piece = text[from..from + length].to_owned();
        text.replace_range(to..to + length, &piece);
        let outcome = format!("{:?}", read_with(&text, Beside::default()));
        prop_assert!(!outcome.contains("hunter2"), "{outcome}");
    }
}
