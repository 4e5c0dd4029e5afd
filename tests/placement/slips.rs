//! A slip gets no confident answer.

use placewatch::placement::Verdict::*;
use placewatch::request::Request;

use crate::ask::{MAAS, NOVA, expect};
use crate::estates::{dc, ready};

#[test]
fn an_option_or_separator_that_the_tool_would_refuse_is_refused() {
    let boot = "openstack server create --flavor f";
    for (query, word, message) in [
        ("juju add-machine --contraints cores=400", "--contraints", "did you mean --constraints?"),
        ("juju deploy x --constraint=cores=4", "--constraint", "did you mean --constraints?"),
        ("juju deploy x -constraints cores=4", "-constraints", "did you mean --constraints?"),
        ("juju add-unit x --num-unit 2", "--num-unit", "did you mean --num-units?"),
        ("juju add-machine --to zone=a", "--to", "add-machine takes no --to"),
        (&format!("{boot} --availabilty-zone az1 w"), "--availabilty-zone", "did you mean --availability-zone?"),
        (&format!("{boot} --zone az1 w"), "--zone", "did you mean --availability-zone?"),
        (&format!("{boot} --os-projet-name p w"), "--os-projet-name", "did you mean --os-project-name?"),
        (&format!("{boot} --hos n w"), "--hos", "could be --host, --hostname"),
        ("maas a machines allocate --zone=east", "--zone", "did you mean zone=?"),
        ("cores=4,mem=16G", "cores=4,mem=16G", "separate keys with spaces"),
        ("zone=east, pool=dev", "zone=east,", "separate keys with spaces"),
        ("tags=ssd,zone=east", "tags=ssd,zone=east", "separate keys with spaces"),
        ("juju deploy x --constraints cores=4,mem=1G", "cores=4,mem=1G", "separate keys with spaces"),
        ("zone=east 16g", "16g", "did you mean mem=16G?"),
        ("zone=east 5", "5", "did you mean count=5?"),
    ] {
        let error = Request::parse(query).unwrap_err();
        assert_eq!(&query[error.span], word, "{query}");
        assert!(error.message.contains(message), "{query}: {}", error.message);
    }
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
    expect(&MAAS, "juju deploy x --chanel 8", Fits, &["warning: --chanel is no known option", "mean --channel?"]);
    expect(&MAAS, "maas a machines allocate --wibble", Fits, &["warning: --wibble is no known option"]);
    expect(&NOVA, "openstack server create --flavor m1.small --wibble=1 w", Fits, &["warning: --wibble is no known"]);
}

#[test]
fn a_bare_word_that_names_no_machine_is_invalid() {
    for (estate, query, hint) in [
        (&MAAS, "east", "did you mean zone=east?"),
        (&MAAS, "cores=2 Prod", "did you mean pool=prod?"),
        (&MAAS, "ssd", "did you mean tags=ssd?"),
        (&MAAS, "cores=4 16G", "did you mean mem=16G?"),
        (&MAAS, "cor", "did you mean cores=…?"),
        (&MAAS, "smart-huski", "did you mean smart-husky?"),
        (&MAAS, "nobody", "MAAS itself would try to compose a new VM"),
        (&NOVA, "m1.small", "did you mean flavor=m1.small?"),
        (&NOVA, "nobody", "a bare word is a MAAS hostname"),
    ] {
        assert_eq!(expect(estate, query, Invalid, &[hint]).culprit.as_deref(), query.rsplit(' ').next());
    }
    expect(&dc(&[], vec![ready("east", "west/dev")]), "east", Fits, &["would allocate east"]);
    expect(&MAAS, "juju add-machine nobody", Misplaced, &["would compose"]);
    expect(&MAAS, "cores=4 55", Unknown, &["55 is taken as Juju machine 55; for 55 machines, write count=55"]);
}

#[test]
fn a_size_that_seems_to_lack_its_unit_is_warned_of() {
    expect(&MAAS, "mem=16 root-disk=100", Fits, &["warning: mem=16 is 16 MiB; did you mean 16G?", "mean 100G?"]);
    expect(&MAAS, "juju add-machine --constraints mem=16", Fits, &["did you mean 16G?"]);
    expect(&MAAS, "maas a machines allocate mem=16", Fits, &["did you mean mem=16384?"]);
    for meant in ["mem=16M", "mem=4096", "root-disk=8192", "mem=0"] {
        assert!(Request::parse(meant).unwrap().warnings.is_empty(), "{meant}");
    }
}
