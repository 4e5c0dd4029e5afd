//! The policy file's rules and ignores.

use placewatch::estate::{Estate, Extent};
use placewatch::findings::{Review, Rule};

use crate::world::*;
use serde_json::json;

fn under(estate: &Estate, rule: &str) -> Review {
    review(estate, &[import(&format!("[[rule]]\nname = \"r\"\n{rule}"))])
}

#[test]
fn a_rule_covers_what_matches_every_key() {
    let estate = maas(vec![
        metal("cp-1", "east/prod"),
        metal("cp-2", "west/dev"),
        metal("cp-3", "west/dev").with(|machine| machine.owner = Some("alice".into())),
        metal("worker", "west/dev"),
    ]);
    let review = review(&estate, &[import(POLICY)]);
    assert_eq!(verdicts(&review, Rule::PolicyPlace), ["cp-2 misplaced release"]);
    assert_eq!(
        facts(&review, "cp-2", Rule::PolicyPlace)["asked_by"],
        json!({"policy-rule": "production control plane"})
    );
}

#[test]
fn every_match_key_works() {
    let tagged = server("a", "node3").marked("app.tier", "db").with(|machine| machine.tags = texts(&["x", "gold"]));
    let estate = nova(vec![tagged]);
    for (matcher, covered) in [
        ("project = 'web'", 1),
        ("project = 'web-id'", 1),
        ("owner = 'w*', source = 'cloud-?'", 1),
        ("tag = ['silver', 'gold']", 1),
        ("metadata.app.tier = 'db'", 1),
        ("'metadata.app.tier' = '{db,cache}'", 1),
        ("metadata.other = '*'", 0),
        ("source = 'dc1'", 0),
        ("name = 'A'", 0),
    ] {
        let found = verdicts(&under(&estate, &format!("match = {{ {matcher} }}\nzones = ['az1']")), Rule::PolicyPlace);
        assert_eq!(found, vec!["a misplaced migrate"; covered], "{matcher}");
    }
}

#[test]
fn a_misspelt_place_or_an_idle_machine_condemns_nothing() {
    let estate =
        maas(vec![metal("a", "east/prod"), metal("idle", "east/prod").ready(), metal("hv-east-prod", "east/prod")]);
    let misspelt = under(&estate, "match = { name = 'a' }\nzones = ['eats', 'west']");
    assert_eq!(verdicts(&misspelt, Rule::PolicyPlace), ["a advisory none"]);
    assert_eq!(
        facts(&misspelt, "a", Rule::PolicyPlace)["doubt"],
        json!({"kind": "no-such-place", "axis": "zone", "name": "eats"})
    );
    let all = verdicts(&under(&estate, "match = { name = '*' }\nzones = ['west']"), Rule::PolicyPlace);
    assert_eq!(all, ["a misplaced release", "hv-east-prod misplaced none", "idle advisory none"]);
}

#[test]
fn a_member_cannot_be_held_to_pools() {
    let review = under(&as_member(&nova(vec![server("a", "node2")])), "match = { name = 'a' }\npools = ['ssd']");
    assert_eq!(review.findings, []);
    assert!(skipped(&review, Rule::PolicyPlace).is_some());
}

#[test]
fn a_spread_allows_an_even_share_and_removes_only_the_newest_beyond_it() {
    let spread = |estate: &Estate| verdicts(&review(estate, &[import(POLICY)]), Rule::PolicySpread);
    let two = [metal("cp-1", "east/prod"), metal("cp-2", "east/prod").with(|m| m.held_since = Some(ago(5)))];
    let three = |place| maas([&two[..], &[metal("cp-3", place)]].concat());
    assert_eq!(spread(&three("west/prod")), [""; 0]);

    let mut crowded = three("east/prod");
    assert_eq!(spread(&crowded), ["cp-1 misplaced none", "cp-2 misplaced release", "cp-3 misplaced none"]);
    let wanted = json!({"across": "zones", "machines": 3, "places": 2, "most_in_one": 2});
    assert_eq!(facts(&review(&crowded, &[import(POLICY)]), "cp-1", Rule::PolicySpread)["wanted"], wanted);
    crowded.gaps.push(placewatch::estate::Missing::Rights.gap("some machines are hidden"));
    assert_eq!(spread(&crowded), ["cp-1 advisory none", "cp-2 advisory none", "cp-3 advisory none"]);
    crowded.extent = Extent::Part;
    assert_eq!(spread(&crowded), [""; 0]);

    let databases =
        [("a", "node1"), ("b", "node1"), ("c", "node2")].map(|(id, on)| server(id, on).marked("role", "db"));
    assert_eq!(spread(&nova(databases.into())), ["a misplaced migrate", "b misplaced none"]);
}

#[test]
fn ignored_findings_stay_countable() {
    let estate = maas(vec![vm("lab-1", "default/dev", "east-dev"), vm("app-1", "default/dev", "east-dev")]);
    let review = review(&estate, &[import(POLICY)]);
    assert_eq!(verdicts(&review, Rule::ZoneLabel), ["app-1 mislabelled relabel"]);
    let [(hidden, reason)] = &review.ignored[..] else { panic!("{review:#?}") };
    assert_eq!((hidden.id.as_str(), reason.as_str(), review.on("lab-1").count()), ("lab-1", "scratch VMs", 0));
}

#[test]
fn a_spread_counts_only_the_zones_that_its_pools_reach() {
    let places = ["east/prod", "east/prod", "west/prod", "west/prod", "north/dev", "south/dev"];
    let names = ["cp-1", "cp-2", "cp-3", "cp-4", "other-1", "other-2"];
    let mut estate = maas(names.iter().zip(places).map(|(name, place)| metal(name, place)).collect());
    estate.zones.extend(texts(&["north", "south"]));
    let spread = |limits: &str| under(&estate, &format!("match = {{ name = 'cp-*' }}\nspread = 'zones'\n{limits}"));
    assert_eq!(spread("pools = ['prod']").findings, []);
    assert_eq!(spread("pools = ['prod']\nzones = ['east', 'west', 'north', 'south']").findings, []);
    assert_eq!(verdicts(&spread(""), Rule::PolicySpread).len(), 4);
}
