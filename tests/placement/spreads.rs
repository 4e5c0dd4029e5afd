//! The choice of zones by Juju and by Cluster API.

use placewatch::intent::Claims;
use placewatch::placement::Verdict::*;

use crate::ask::{ask, ask_knowing, expect, text, zones};
use crate::estates::{cloud, dc, ready};
use crate::world::{Edit, JUJU_JSON, import, metal};

#[test]
fn an_empty_zone_is_skipped_unless_it_is_named() {
    let estate = dc(&[], vec![ready("a", "default/default")]);
    for query in ["", "juju add-machine", "juju bootstrap dc1", "juju deploy ubuntu"] {
        assert_eq!(zones(&expect(&estate, query, Fits, &["skipped, as nothing fits there: azone"])), ["default"]);
    }
    for query in ["zone=azone", "juju add-machine zone=azone"] {
        expect(&estate, query, NoFit, &["depends on the zone", "never falls back", "zone=default gets a"]);
    }
}

#[test]
fn juju_takes_turns_and_moves_on_from_a_full_zone() {
    let places = ["east/dev", "east/dev", "east/dev", "west/dev"];
    let estate = dc(&[], ["a", "b", "c", "d"].into_iter().zip(places).map(|(id, place)| ready(id, place)).collect());
    assert_eq!(zones(&ask(&estate, "count=2")), ["east", "west"]);
    assert_eq!(zones(&ask(&estate, "count=2 spread=none")), ["east", "east"]);
    assert_eq!(
        zones(&expect(&estate, "juju add-machine -n 4", Fits, &["room runs out in west"])),
        ["east", "east", "east", "west"]
    );
    expect(&estate, "count=5", NoFit, &["only 4 of 5 fit", "the zone is not the cause"]);
    expect(&estate, "zones=west,azone count=2", NoFit, &["only 1 of 2 fit", "depends on the zone", "zones=east fits"]);
}

#[test]
fn a_tie_shows_its_worst_draw() {
    let estate = dc(&[("west-prod", 8)], vec![ready("a", "east/dev")]);
    expect(&estate, "juju add-machine --constraints zones=east,west", Misplaced, &["broken at random", "on west-prod"]);
}

#[test]
fn a_spread_that_would_compose_needlessly_says_so() {
    let estate = dc(&[("west-prod", 8)], vec![ready("a", "east/dev"), ready("b", "east/dev")]);
    expect(&estate, "pool=dev count=2", Fits, &[]);
    expect(&estate, "pool=dev count=2 spread=juju", Misplaced, &["1 of 2 come as asked", "spread=none fits"]);
    let warning = "warning: Juju's spread over the zones is assumed; with spread=none it fits";
    expect(&estate, "zones=east,west count=2", Misplaced, &[warning]);
}

#[test]
fn each_unit_has_its_own_directive_and_the_rest_are_spread() {
    let estate =
        dc(&[], vec![ready("a", "east/dev"), ready("b", "east/dev"), ready("c", "east/dev"), ready("d", "west/dev")]);
    let answer = expect(&estate, "juju deploy mysql -n 3 --to c,zone=east", Fits, &[]);
    assert_eq!(answer.picks.iter().map(|pick| pick.name.clone().unwrap()).collect::<Vec<_>>(), ["c", "a", "d"]);
    assert_eq!(answer.commands, ["juju deploy mysql -n 3 --to system-id=c,system-id=a,system-id=d"]);
    expect(&estate, "juju deploy mysql -n 2 --to zone=east,zone=azone", NoFit, &["nothing fits zone=azone"]);
}

#[test]
fn a_spread_starts_from_the_units_that_there_are() {
    let unit = |id, number| metal(id, "east/prod").juju(number).marked("juju-units-deployed", &format!("db/{number}"));
    let free = [("a", "east/prod"), ("b", "west/prod"), ("c", "west/prod")].map(|(id, place)| ready(id, place));
    let estate = dc(&[], [unit("x", 0), unit("y", 1)].into_iter().chain(free).collect());
    for query in ["app=db count=2", "juju add-unit db -n 2"] {
        assert_eq!(zones(&expect(&estate, query, Fits, &["db already has 2 in east"])), ["west", "west"]);
    }
    assert_eq!(zones(&ask(&estate, "juju add-machine -m dc1:admin/shop -n 2")), ["west", "west"]);
    assert_eq!(zones(&expect(&estate, "app=web count=2", Fits, &["no machine of web is known"])), ["east", "west"]);
}

#[test]
fn a_new_unit_has_its_applications_constraints() {
    let listed = [("aaa111", "east/prod"), ("bbb222", "east/prod")].map(|(id, place)| metal(id, place));
    let estate = dc(&[], listed.into_iter().chain([ready("a", "west/prod")]).collect());
    let answer = ask_knowing(&estate, &Claims::of(&[import(JUJU_JSON)], &estate), "juju add-unit mysql");
    assert_eq!(answer.verdict, NoFit);
    assert!(text(&answer, &estate).contains("constraints as for aaa111: zones=east arch=amd64 mem=8G"));
}

#[test]
fn cluster_api_stalls_where_nova_alone_would_not() {
    let estate = cloud(vec![]);
    assert_eq!(zones(&expect(&estate, "flavor=m1 spread=capi count=3", Fits, &[])), ["az1", "az1", "az2"]);
    let phrases = [
        "Cluster API would stall in az2",
        "with no zones and soft anti-affinity, 2 of 2 fit, on 2 hosts in az1",
        "zones=az1 fits",
    ];
    expect(&estate, "flavor=big spread=capi count=2", NoFit, &phrases);
    expect(&estate, "flavor=big spread=capi", NoFit, &["would stall in az2"]);
    assert_eq!(zones(&expect(&estate, "flavor=big spread=juju count=2", Fits, &[])), ["az1", "az1"]);

    let estate = dc(&[], vec![ready("a", "east/dev"), ready("b", "east/dev")]);
    expect(
        &estate,
        "spread=capi zones=east,west count=2",
        NoFit,
        &["stall in west", "with no zones instead, 2 machines fit"],
    );
}
