use placewatch::request::Directive;
use placewatch::rollout::{Action, BundleProblem, Cause};

use crate::reading::{Beside, Steps, read, read_with, refusal};

pub const BUNDLE: &str = include_str!("plans/bundle.yaml");

/// The steps of `a`, which has these units and this `to`, beside two units of `z`.
fn placed(units: u32, to: &str) -> Vec<String> {
    let rollout = read(&format!("applications:\n  z: {{num_units: 2}}\n  a: {{num_units: {units}, to: [{to}]}}"));
    rollout.labels().into_iter().filter(|label| !label.starts_with("+z")).collect()
}

#[test]
fn a_bundle_needs_its_machines_and_one_for_each_unplaced_unit() {
    let rollout = read(BUNDLE);
    assert_eq!(
        rollout.labels(),
        ["+machine 0", "+machine 1", "+machine 2", "+ceph/3", "api/0@machine 0", "api/1@ceph/3"]
    );
    assert_eq!(rollout.machines(), 4);
    // An application's constraints do not reach a machine that is listed.
    assert_eq!(
        ["+machine 0", "+machine 2", "+ceph/3"].map(|it| rollout.asks(it).mem_mib),
        [Some(32768), None, Some(16384)]
    );
    let Action::AddContainer { requirements, .. } = &rollout.step("api/0@machine 0").action else { unreachable!() };
    assert_eq!(requirements.spaces.wanted, ["internal"]);
    assert!(!format!("{rollout:?}").contains("hunter2"));
}

#[test]
fn the_last_placement_repeats_only_if_it_is_new_or_an_application() {
    assert_eq!(placed(2, "lxd:z/1"), ["a/0@z/1", "+a/1"]);
    assert_eq!(placed(3, "lxd:z"), ["a/0@z/0", "a/1@z/1", "+a/2"]);
    assert_eq!(placed(3, "z"), ["+a/2"]);
    assert_eq!(placed(2, "new"), ["+a/0", "+a/1"]);
    let rollout = read("applications: {a: {num_units: 2, to: ['lxd:new']}}");
    assert_eq!(rollout.asks("+a/1").directives, [Directive::Container { kind: "lxd".into(), host: None }]);
}

#[test]
fn an_overlay_counts_the_same_in_the_file_and_beside_it() {
    let overlay = "machines: {0: {constraints: cores=2}}\napplications:\n  api:\n  ceph: {num_units: 2, to: [0]}\n  web: {scale: 1}";
    let beside = read_with(BUNDLE, Beside { more_files: &[overlay], ..Beside::default() }).unwrap();
    assert_eq!(beside.labels(), ["+machine 0", "+ceph/1", "+web/0"]);
    assert_eq!((beside.asks("+machine 0").mem_mib, beside.asks("+ceph/1").mem_mib), (None, Some(16384)));
    assert_eq!(read(&format!("{BUNDLE}--- # overlay\n{overlay}\n---\nrelations: []\n---\n")), beside);
}

#[test]
fn an_empty_field_of_an_overlay_clears_the_bundles() {
    let bundle = "applications: {a: {num_units: 1, constraints: mem=1G, bindings: {x: one, y: two}}}\n---\napplications:\n  a:\n";
    let with = |field: &str| read(&format!("{bundle}    {field}")).asks("+a/0").clone();
    assert_eq!(with("constraints:").mem_mib, None);
    assert_eq!(with("bindings: {y: three}").spaces.wanted, ["one", "three"]);
    assert!(with("bindings:").spaces.is_empty());
}

#[test]
fn one_anchor_may_be_used_very_often() {
    let applications: String = (0..300).map(|n| format!("  a{n}: {{num_units: 1, constraints: *size}}\n")).collect();
    assert_eq!(read(&format!("variables: {{size: &size mem=2G}}\napplications:\n{applications}")).machines(), 300);
}

#[test]
fn what_juju_refuses_is_refused_with_its_line() {
    use BundleProblem::*;
    let (api, ceph) = (|| "api".into(), || "ceph".into());
    for (old, new, line, problem) in [
        ("\"1\", 2]", "\"1\", 7]", 12, MissingTarget { application: ceph(), target: "7".into() }),
        ("ceph/3", "ceph/4", 18, MissingTarget { application: api(), target: "lxd:ceph/4".into() }),
        ("lxd:0", "zone=east", 18, BadPlacement { application: api() }),
        ("num_units: 2", "num_units: 1", 18, MorePlacementsThanUnits { application: api(), units: 1 }),
        ("\"1\", 2]", "2]", 6, UnusedMachine { machine: "1".into() }),
        ("units: 4", "units: -4", 11, BadUnitCount),
        ("  0: {", "  first: {", 4, BadMachineNumber),
    ] {
        assert_eq!(refusal(&BUNDLE.replace(old, new)), (Some(line), Cause::Bundle(problem)));
    }
    assert!(
        matches!(refusal(&BUNDLE.replace("16G", "16GB")), (Some(13), Cause::Juju { owner, .. }) if owner == "ceph")
    );
    assert_eq!(refusal(&BUNDLE.replace("units: 4", "units: 4000000")), (Some(11), Cause::TooManyMachines));
    assert_eq!(refusal(&BUNDLE.replace("\"1\", 2]", "1, 2, api]")), (Some(18), Cause::Cycle { name: api() }));
    assert_eq!(refusal("bundle: kubernetes\napplications: {a: {scale: 1}}"), (None, Cause::Bundle(Kubernetes)));
}
