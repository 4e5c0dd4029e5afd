//! Pasted juju commands are read as Juju reads them.

use placewatch::placement::Verdict::*;
use placewatch::request::Problem::*;
use placewatch::request::juju::Verb::*;
use placewatch::request::{Request, RequestKind, Warning};
use serde_json::json;

use crate::ask::{MAAS, NOVA, expect};
use crate::estates::{dc, ready};

fn parse(command: &str) -> Request {
    Request::parse(&format!("juju {command}")).unwrap_or_else(|error| panic!("{command}: {error}"))
}

#[test]
fn switches_take_no_value_and_the_controller_gets_its_minimums() {
    for (command, meant) in [
        ("add-machine -v zone=a", "zone=a"),
        ("-q --logging-config x add-machine -B zone=a", "zone=a"),
        ("add-machine -vBn3", "count=3"),
        ("add-machine -vn 3 --base ubuntu@22.04", "base=ubuntu@22.04 count=3"),
        ("add-machine --wibble zone=a", "zone=a"),
        ("deploy x --revision -1 --to '' -- $APP", ""),
        ("bootstrap c --constraints mem=0 --config default-series=jammy", "base=jammy mem=3584M"),
        ("bootstrap c --constraints mem=8G --bootstrap-constraints instance-type=m1", "flavor=m1"),
        ("bootstrap c --constraints instance-type=m1 --bootstrap-constraints cores=4", "cores=4"),
        ("bootstrap c --constraints virt-type=virtual-machine", "cores=2 mem=3584M virt-type=virtual-machine"),
    ] {
        assert_eq!(parse(command).requirements().unwrap().to_string(), meant, "{command}");
    }
}

#[test]
fn what_juju_refuses_is_an_error() {
    let outside = || ConstraintOutsideQuotes { word: "cores=400".into() };
    for (command, word, problem) in [
        ("deploy mysql --constraints mem=8G cores=400", "cores=400", outside()),
        ("add-machine zone=a --constraints mem=8G cores=400", "cores=400", outside()),
        ("bootstrap c --constraints mem=8G cores=400", "cores=400", outside()),
        ("deploy mysql db extra", "extra", ExtraWord { tool: "juju" }),
        ("add-unit db 3", "3", ExtraWord { tool: "juju" }),
        ("add-machine n1 n2", "n2", ExtraWord { tool: "juju" }),
        ("deploy mysql db-1", "db-1", BadApplicationName),
        ("add-unit db/0", "db/0", BadApplicationName),
        ("deploy x --wibble 8", "--wibble", OptionNotForVerb { verb: Deploy, option: "--wibble".into() }),
        ("add-unit x --trust", "--trust", OptionNotForVerb { verb: AddUnit, option: "--trust".into() }),
        ("-m shop deploy x", "-m", OptionBeforeVerb { verb: Deploy, option: "-m".into() }),
        ("deploy x --constraints", "--constraints", OptionNeedsValue { option: "--constraints".into() }),
        ("deploy x -v --quiet", "--quiet", OptionsClash { one: "-v", other: "--quiet" }),
        ("deploy x --base ubuntu@22.04 --series jammy", "--series", OptionsClash { one: "--base", other: "--series" }),
        (
            "add-unit x -n 2 --attach-storage d/0",
            "--attach-storage",
            OptionsClash { one: "--attach-storage", other: "-n" },
        ),
        ("deploy x --base jammy", "jammy", BadBase),
        ("deploy x -n 2 --to 1,", "1,", EmptyDirective),
        ("add-machine 7", "7", DirectiveNotForVerb { verb: AddMachine }),
        ("add-machine n1,n2", "n1,n2", SeveralDirectives { verb: AddMachine }),
        ("bootstrap c --to lxd:1", "lxd:1", DirectiveNotForVerb { verb: Bootstrap }),
        ("bootstrap --clouds", "--clouds", OnlyPrints { option: "--clouds".into() }),
        ("deploy ./b.yaml -n 2", "-n", OptionNotForBundle { option: "-n".into() }),
    ] {
        let query = format!("juju {command}");
        let error = Request::parse(&query).unwrap_err();
        assert_eq!((&query[error.span], error.problem), (word, problem), "{query}");
    }
}

#[test]
fn an_unknown_option_makes_a_fit_unknown_and_hides_no_directive() {
    let estate = dc(&[], vec![ready("a", "east/dev")]);
    expect(&estate, "juju add-machine --wibble zone=east", Unknown, &[json!({"option": "--wibble"})]);
    expect(&estate, "juju add-machine --wibble zone=azone", NoFit, &[]);
}

#[test]
fn directives_beyond_the_units_are_warned_of() {
    assert_eq!(parse("add-unit x --to 1,2").warnings, [Warning::UnusedDirectives { directives: vec!["2".into()] }]);
}

#[test]
fn a_bundle_names_its_files_and_is_never_judged_as_one_machine() {
    let overlays = vec!["a.yaml".into(), "b.yaml".into()];
    assert_eq!(
        parse("deploy -m c:shop ./bundle.yaml --overlay a.yaml --trust --overlay=b.yaml").kind,
        RequestKind::Bundle { path: "./bundle.yaml".into(), overlays, model: Some("shop".into()) }
    );
    for bundle in ["./site.yaml", "openstack-base", "ch:mysql-bundle", "site --overlay a.yaml"] {
        for estate in [&**MAAS, &**NOVA, &dc(&[], vec![])] {
            expect(estate, &format!("juju deploy {bundle}"), Unknown, &[json!({"kind": "bundle"})]);
        }
    }
    let facts =
        [json!({"kind": "may-be-bundle", "name": "shop"}), json!({"kind": "otherwise", "outcome": {"kind": "fits"}})];
    expect(&MAAS, "juju deploy shop", Unknown, &facts);
    for charm in ["shop -n 1", "shop db", "./shop.charm", "mysql", "ch:ubuntu"] {
        expect(&MAAS, &format!("juju deploy {charm}"), Fits, &[]);
    }
}
