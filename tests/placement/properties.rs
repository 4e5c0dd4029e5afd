//! What holds for any query.

use placewatch::estate::{Estate, Grid, Text};
use placewatch::placement::{Note, Verdict};
use placewatch::request::{ALLOCATE_KEYS, KEYS, Request, RequestKind, completions};
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::{Config, RngSeed};

use crate::ask::{MAAS, NOVA, ask, values};

const STARTS: [&str; 7] = [
    "",
    "",
    "",
    "maas a machines allocate",
    "juju add-machine",
    "juju deploy x -n 3",
    "openstack server create --flavor m1.small",
];
const OPTIONS: [&str; 9] =
    ["--to ", "--constraints ", "-n ", "--max ", "--availability-zone ", "--hint ", "--host ", "lxd:", ""];
const VALUES: [&str; 38] = [
    "",
    "0",
    "1",
    "3",
    "1000",
    "-1",
    "0.5",
    "1e300",
    "nan",
    "18446744073709551615",
    "8G",
    "8000000P",
    "east",
    "east,west",
    "^dev",
    "^",
    ",",
    "default",
    "rack-a",
    "rack-a:cmp-a01",
    "nova",
    "oam",
    "ssd",
    "m1.wide",
    "gpu.vgpu1",
    "web",
    "db-spread",
    "capi",
    "smart-husky",
    "amd64",
    "virtual-machine",
    "root:20(ssd),9",
    "a:space=oam;b:vid=0",
    "space:oam",
    "zone=east",
    "'a b'",
    "é\u{202e}",
    "\\",
];
const MAAS_PARAMS: [&str; 14] = [
    "zone=east",
    "pool=dev",
    "cpu_count=4",
    "mem=9000",
    "tags=ssd",
    "not_tags=gpu",
    "arch=amd64",
    "pod_type=ipmi",
    "storage=root:100,100",
    "interfaces=0:space=storage",
    "not_in_zone=west",
    "subnets=id:1",
    "fabrics=fabric-0",
    "vlans=0",
];

const PUNCTUATED: &str = "[a-z=^,:'\"\\\\ é\t-]{0,20}";
const PLACES: [&str; 4] = ["", "zone=rack-a", "zone=default", "pool=dev"];

fn candidates(params: &[&str]) -> Vec<Text> {
    ask(&MAAS, &format!("maas a machines allocate {}", params.join(" "))).machines
}

fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Config::default() }
}

fn query() -> impl Strategy<Value = String> {
    let keys = KEYS.iter().chain(&ALLOCATE_KEYS).map(|key| format!("{key}=")).chain(OPTIONS.map(String::from));
    let word = (select(keys.collect::<Vec<_>>()), select(&VALUES[..])).prop_map(|(key, value)| key + value);
    (select(&STARTS[..]), prop::collection::vec(word, 0..4))
        .prop_map(|(start, words)| format!("{start} {}", words.join(" ")))
}

/// Parses or points inside the query, and our own line reads back as itself.
fn check_parser(query: &str) {
    match Request::parse(query).map(|request| request.kind) {
        Ok(RequestKind::Line(requirements)) => {
            assert_eq!(Request::parse(&requirements.to_string()), Ok(requirements.into()), "{query:?}")
        }
        Ok(_) => {}
        Err(error) => assert!(query.get(error.span).is_some(), "{query:?}"),
    }
    for cursor in 0..=query.len() + 1 {
        assert!(completions(query, cursor, &MAAS).is_none_or(|(range, _)| query.get(range).is_some()), "{query:?}");
    }
}

fn check_answer(query: &str, estate: &Estate) {
    let Ok(request) = Request::parse(query) else { return };
    let (answer, wanted) = (ask(estate, query), request.requirements().map_or(1, |requirements| requirements.count()));
    let (context, grid) = (format!("{query:?}\n{}", values(&answer, estate)), Grid::of(estate));
    assert_eq!(answer.headline.outcome.verdict(), answer.verdict, "{context}");
    assert!([0, grid.cells.len()].contains(&answer.room(estate, &grid).len()));
    let as_asked = answer.picks.iter().filter(|pick| pick.as_asked).count();
    match answer.verdict {
        Verdict::Fits => assert_eq!((as_asked, answer.picks.len()), (wanted, wanted), "{context}"),
        Verdict::Misplaced => assert!(as_asked < wanted && answer.picks.len() == wanted, "{context}"),
        Verdict::NoFit => assert!(answer.picks.len() < wanted, "{context}"),
        Verdict::Invalid | Verdict::Unknown => {}
    }
}

#[test]
fn what_fuzzing_found_stays_fixed() {
    ["pool= juju count=3", "name=cores", "zone=a\u{feff}b\u{feff} count=ß"].into_iter().for_each(check_parser);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_parser_never_panics_and_round_trips(query in prop_oneof![query(), PUNCTUATED, ".{0,20}"]) {
        check_parser(&query);
    }

    #[test]
    fn an_answer_agrees_with_its_picks(query in query()) {
        check_answer(&query, &MAAS);
        check_answer(&query, &NOVA);
    }

    #[test]
    fn adding_a_constraint_never_adds_a_ready_candidate(params in subsequence(&MAAS_PARAMS[..], 1..6).prop_shuffle()) {
        let (narrow, mut wide) = (candidates(&params), candidates(&params[1..]));
        wide.retain(|id| narrow.contains(id));
        prop_assert_eq!(narrow, wide);
    }

    #[test]
    fn as_many_more_fit_as_are_promised(cores in 1..40u64, place in select(&PLACES[..])) {
        for estate in [&*MAAS, &*NOVA] {
            let query = |count| format!("{place} cores={cores} spread=none count={count}");
            let first = ask(estate, &query(1));
            if first.verdict == Verdict::Fits && first.more < 100 {
                prop_assert_eq!(ask(estate, &query(first.more + 1)).verdict, Verdict::Fits);
                // The promise is for one flavor, and another may be chosen past it.
                let past = ask(estate, &query(first.more + 2));
                let changed_flavor = past.notes.iter().any(|note| matches!(note, Note::FlavorSkipped { .. }));
                prop_assert!(past.verdict != Verdict::Fits || changed_flavor);
            }
        }
    }
}
