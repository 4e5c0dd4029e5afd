//! The choice of zones by Juju and by Cluster API.

use placewatch::intent::Claims;
use placewatch::placement::Note;
use placewatch::placement::Verdict::*;
use serde_json::json;

use crate::ask::{ask, ask_knowing, expect, zones};
use crate::estates::{cloud, dc, ready};
use crate::world::{Edit, JUJU_JSON, import, metal};

#[test]
fn an_empty_zone_is_skipped_unless_it_is_named() {
    let estate = dc(&[], vec![ready("a", "default/default")]);
    for query in ["", "juju add-machine", "juju bootstrap dc1", "juju deploy ubuntu"] {
        assert_eq!(
            zones(&expect(
                &estate,
                query,
                Fits,
                &[json!({"kind": "zones-without-room", "zones": ["azone", "east", "west"]})]
            )),
            ["default"]
        );
    }
    for query in ["zone=azone", "juju add-machine zone=azone"] {
        expect(
            &estate,
            query,
            NoFit,
            &[
                json!({"kind": "other-zones-have-room"}),
                json!({"kind": "named-zone-has-no-fallback"}),
                json!({"set": ["zone=default"], "result": {"machine": "a"}}),
            ],
        );
    }
}

#[test]
fn juju_takes_turns_and_moves_on_from_a_full_zone() {
    let places = ["east/dev", "east/dev", "east/dev", "west/dev"];
    let estate = dc(&[], ["a", "b", "c", "d"].into_iter().zip(places).map(|(id, place)| ready(id, place)).collect());
    assert_eq!(zones(&ask(&estate, "count=2")), ["east", "west"]);
    assert_eq!(zones(&ask(&estate, "count=2 spread=none")), ["east", "east"]);
    assert_eq!(
        zones(&expect(
            &estate,
            "juju add-machine -n 4",
            Fits,
            &[json!({"kind": "uneven-spread", "full_zones": ["west"]})]
        )),
        ["east", "east", "east", "west"]
    );
    expect(
        &estate,
        "count=5",
        NoFit,
        &[json!({"kind": "only-some", "placed": 4, "wanted": 5}), json!({"kind": "too-little-room-in-all-zones"})],
    );
    expect(
        &estate,
        "zones=west,azone count=2",
        NoFit,
        &[
            json!({"kind": "only-some", "placed": 1, "wanted": 2}),
            json!({"kind": "other-zones-have-room"}),
            json!({"set": ["zones=east"]}),
        ],
    );
}

#[test]
fn a_tie_shows_its_worst_draw() {
    let estate = dc(&[("west-prod", 8)], vec![ready("a", "east/dev")]);
    expect(
        &estate,
        "juju add-machine --constraints zones=east,west",
        Misplaced,
        &[
            json!({"kind": "tied-zones", "zones": ["east", "west"]}),
            json!({"kind": "composed-vm", "hosts": ["west-prod"]}),
        ],
    );
}

#[test]
fn a_spread_that_would_compose_needlessly_says_so() {
    let estate = dc(&[("west-prod", 8)], vec![ready("a", "east/dev"), ready("b", "east/dev")]);
    expect(&estate, "pool=dev count=2", Fits, &[]);
    expect(
        &estate,
        "pool=dev count=2 spread=juju",
        Misplaced,
        &[json!({"kind": "misplaced", "as_asked": 1, "wanted": 2}), json!({"set": ["spread=none"]})],
    );
    let warning = json!({"kind": "spread-assumed", "warning": true, "without_spread": "fits"});
    expect(&estate, "zones=east,west count=2", Misplaced, &[warning]);
}

#[test]
fn each_unit_has_its_own_directive_and_the_rest_are_spread() {
    let estate =
        dc(&[], vec![ready("a", "east/dev"), ready("b", "east/dev"), ready("c", "east/dev"), ready("d", "west/dev")]);
    let answer = expect(&estate, "juju deploy mysql -n 3 --to c,zone=east", Fits, &[]);
    assert_eq!(answer.picks.iter().map(|pick| pick.name.clone().unwrap()).collect::<Vec<_>>(), ["c", "a", "d"]);
    assert_eq!(answer.commands, ["juju deploy mysql -n 3 --to system-id=c,system-id=a,system-id=d"]);
    expect(
        &estate,
        "juju deploy mysql -n 2 --to zone=east,zone=azone",
        NoFit,
        &[json!({"kind": "nothing-for-directive", "directive": "zone=azone"})],
    );
}

#[test]
fn a_spread_starts_from_the_units_that_there_are() {
    let unit = |id, number| metal(id, "east/prod").juju(number).marked("juju-units-deployed", &format!("db/{number}"));
    let free = [("a", "east/prod"), ("b", "west/prod"), ("c", "west/prod")].map(|(id, place)| ready(id, place));
    let estate = dc(&[], [unit("x", 0), unit("y", 1)].into_iter().chain(free).collect());
    for query in ["app=db count=2", "juju add-unit db -n 2"] {
        assert_eq!(
            zones(&expect(
                &estate,
                query,
                Fits,
                &[json!({"kind": "existing-units", "app": "db", "zones": {"east": 2}})]
            )),
            ["west", "west"]
        );
    }
    for query in ["juju add-machine -m dc1:admin/shop -n 2", "model=admin/shop count=2"] {
        assert_eq!(zones(&ask(&estate, query)), ["west", "west"]);
    }
    assert_eq!(
        zones(&expect(&estate, "app=web count=2", Fits, &[json!({"kind": "no-known-units", "app": "web"})])),
        ["east", "west"]
    );
}

#[test]
fn a_new_unit_has_its_applications_constraints() {
    let listed = [("aaa111", "east/prod"), ("bbb222", "east/prod")].map(|(id, place)| metal(id, place));
    let estate = dc(&[], listed.into_iter().chain([ready("a", "west/prod")]).collect());
    let answer = ask_knowing(&estate, &Claims::of(&[import(JUJU_JSON)], &estate), "juju add-unit mysql");
    assert_eq!(answer.verdict, NoFit);
    let Some(Note::AppConstraints { machine, constraints }) = answer.notes.iter().find(|note| !note.is_warning())
    else {
        panic!("{answer:?}")
    };
    assert!(machine == "aaa111" && constraints.starts_with("zones=east arch=amd64 mem=8G"));
}

#[test]
fn cluster_api_stalls_where_nova_alone_would_not() {
    let estate = cloud(vec![]);
    assert_eq!(zones(&expect(&estate, "flavor=m1 spread=capi count=3", Fits, &[])), ["az1", "az1", "az2"]);
    let facts = [
        json!({"kind": "cluster-api-stalls", "zone": "az2"}),
        json!({"kind": "soft-anti-affinity-fits", "placed": 2, "hosts": 2, "zones": ["az1"]}),
        json!({"set": ["zones=az1"]}),
    ];
    expect(&estate, "flavor=big spread=capi count=2", NoFit, &facts);
    expect(&estate, "flavor=big spread=capi", NoFit, &[json!({"kind": "cluster-api-stalls", "zone": "az2"})]);
    assert_eq!(zones(&expect(&estate, "flavor=big spread=juju count=2", Fits, &[])), ["az1", "az1"]);

    let estate = dc(&[], vec![ready("a", "east/dev"), ready("b", "east/dev")]);
    expect(
        &estate,
        "spread=capi zones=east,west count=2",
        NoFit,
        &[
            json!({"kind": "cluster-api-stalls", "zone": "west"}),
            json!({"kind": "without-zones", "outcome": {"kind": "all-fit"}}),
        ],
    );
}
