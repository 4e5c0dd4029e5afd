//! A typing mistake gets an error or a warning, never only a verdict.

use placewatch::placement::Verdict::*;
use placewatch::request::Problem::*;
use placewatch::request::Request;
use placewatch::request::juju::Verb;
use serde_json::json;

use crate::ask::{MAAS, NOVA, expect};
use crate::estates::{dc, ready};

#[test]
fn an_option_or_separator_that_the_tool_would_refuse_is_refused() {
    let boot = "openstack server create --flavor f";
    let problem = |query: &str, word: &str| {
        let error = Request::parse(query).unwrap_err();
        assert_eq!(&query[error.span], word, "{query}");
        error.problem
    };
    for (query, word, meant) in [
        ("juju add-machine --contraints cores=400", "--contraints", "--constraints"),
        ("juju deploy x --constraint=cores=4", "--constraint", "--constraints"),
        ("juju deploy x -constraints cores=4", "-constraints", "--constraints"),
        ("juju deploy x --chanel 8", "--chanel", "--channel"),
        ("juju add-unit x --num-unit 2", "--num-unit", "--num-units"),
        (&format!("{boot} --availabilty-zone az1 w"), "--availabilty-zone", "--availability-zone"),
        (&format!("{boot} --zone az1 w"), "--zone", "--availability-zone"),
        (&format!("{boot} --os-projet-name p w"), "--os-projet-name", "--os-project-name"),
        ("maas a machines allocate --zone=east", "--zone", "zone="),
        ("zone=east 16g", "16g", "mem=16G"),
        ("zone=east 5", "5", "count=5"),
    ] {
        let found = problem(query, word);
        assert!(
            matches!(&found, UnknownOption { suggestion, .. } | MissingKey { suggestion, .. } if suggestion == meant),
            "{found:?}"
        );
    }
    for (query, word) in [
        ("cores=4,mem=16G", "cores=4,mem=16G"),
        ("zone=east, pool=dev", "zone=east,"),
        ("tags=ssd,zone=east", "tags=ssd,zone=east"),
        ("juju deploy x --constraints cores=4,mem=1G", "cores=4,mem=1G"),
    ] {
        assert_eq!(problem(query, word), WrongSeparator, "{query}");
    }
    assert_eq!(
        problem("juju add-machine --to zone=a", "--to"),
        OptionNotForVerb { verb: Verb::AddMachine, option: "--to".into() }
    );
    let matches = vec!["--host", "--hostname"];
    assert_eq!(
        problem(&format!("{boot} --hos n w"), "--hos"),
        AmbiguousOption { tool: "openstack", option: "--hos".into(), matches }
    );
}

#[test]
fn real_options_pass_also_cut_short_and_others_are_warned_of() {
    let boot = "openstack --os-cloud c --os-project-domain-name d server create --flav m1 --avail az1 -fjson --wait w";
    let request = Request::parse(boot).unwrap();
    assert_eq!((request.requirements().unwrap().to_string(), request.warnings), ("zone=az1 flavor=m1".into(), vec![]));
    assert_eq!(
        Request::parse("juju add-machine -mshop -n3").unwrap().requirements().unwrap().to_string(),
        "count=3 model=shop"
    );
    expect(
        &MAAS,
        "maas a machines allocate --wibble",
        Unknown,
        &[json!({"kind": "unknown-option", "option": "--wibble"})],
    );
    expect(
        &NOVA,
        "openstack server create --flavor m1.small --wibble=1 w",
        Unknown,
        &[json!({"kind": "unknown-option", "option": "--wibble"})],
    );
}

#[test]
fn a_word_without_a_key_that_names_no_machine_is_invalid() {
    for (estate, query, hint) in [
        (&MAAS, "east", json!({"kind": "missing-key", "suggestion": "zone=east"})),
        (&MAAS, "cores=2 Prod", json!({"kind": "missing-key", "suggestion": "pool=prod"})),
        (&MAAS, "ssd", json!({"kind": "missing-key", "suggestion": "tags=ssd"})),
        (&MAAS, "cores=4 16G", json!({"kind": "missing-key", "suggestion": "mem=16G"})),
        (&MAAS, "cor", json!({"kind": "missing-key", "suggestion": "cores=…"})),
        (&MAAS, "smart-huski", json!({"kind": "no-such-name", "suggestion": "smart-husky"})),
        (&MAAS, "nobody", json!({"kind": "unknown-hostname-composes"})),
        (&NOVA, "m1.small", json!({"kind": "missing-key", "suggestion": "flavor=m1.small"})),
        (&NOVA, "nobody", json!({"kind": "missing-key", "suggestion": null})),
    ] {
        assert_eq!(expect(estate, query, Invalid, &[hint]).invalid_word(), query.rsplit(' ').next());
    }
    expect(
        &dc(&[], vec![ready("east", "west/dev")]),
        "east",
        Fits,
        &[json!({"kind": "ready-machine", "machine": "east"})],
    );
    expect(&MAAS, "juju add-machine nobody", Misplaced, &[json!({"kind": "composed-vm"})]);
    expect(&MAAS, "cores=4 55", Unknown, &[json!({"kind": "number-is-juju-machine", "number": "55"})]);
}

#[test]
fn a_size_that_seems_to_lack_its_unit_is_warned_of() {
    expect(
        &MAAS,
        "mem=16 root-disk=100",
        Fits,
        &[
            json!({"kind": "small-size", "warning": true, "suggestion": "16G"}),
            json!({"key": "root-disk", "suggestion": "100G"}),
        ],
    );
    expect(&MAAS, "juju add-machine --constraints mem=16", Fits, &[json!({"kind": "small-size", "suggestion": "16G"})]);
    expect(&MAAS, "maas a machines allocate mem=16", Fits, &[json!({"kind": "small-size", "suggestion": "16384"})]);
    for meant in ["mem=16M", "mem=4096", "root-disk=8192", "mem=0"] {
        assert!(Request::parse(meant).unwrap().warnings.is_empty(), "{meant}");
    }
}
