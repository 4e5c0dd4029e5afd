//! What shows only over time: loops, and pools that run dry.

use placewatch::estate::{Estate, Machine, Phase};
use placewatch::findings::{History, Repeat, RepeatCause, Review, Rule, Warning};
use placewatch::intent::Claims;

use crate::world::*;

const WORKERS_IN_DEV: &str = "[[rule]]\nname = 'workers'\nmatch = { name = 'w*' }\npools = ['dev']";

/// The review of the last estate, each having been seen that many minutes ago.
fn after(steps: Vec<(i64, Estate)>) -> Review {
    let (imports, mut history) = ([import(WORKERS_IN_DEV)], History::default());
    let mut last: Option<(Estate, Claims, Review)> = None;
    for (minutes, estate) in steps {
        if let Some((old, claims, review)) = &last {
            history.observe((old, claims, &review.findings), &estate, ago(minutes));
        }
        let claims = Claims::of(&imports, &estate);
        let review = Review::of(&estate, &claims, &history, ago(minutes));
        last = Some((estate, claims, review));
    }
    last.unwrap().2
}

fn astray(id: &str) -> Machine {
    vm(id, "east/prod", "east-prod")
}

fn series(steps: Vec<Vec<Machine>>) -> Review {
    after(steps.into_iter().map(|machines| (0, maas(machines))).collect())
}

#[test]
fn a_like_machine_that_comes_back_misplaced_is_a_loop() {
    let releasing = astray("w1").in_state("Releasing", Phase::Releasing, 12);
    let review = series(vec![vec![astray("w1")], vec![releasing], vec![], vec![astray("w2")], vec![astray("w2")]]);
    assert_eq!(verdicts(&review, Rule::PolicyPlace), ["w2 misplaced none"]);
    let repeat = Repeat { released: "w1".into(), releases: 1, cause: RepeatCause::ComposedInAnyPool };
    assert_eq!(review.findings[0].repeat, Some(repeat));
    assert_eq!(review.warnings, [Warning::Loop { names: texts(&["w2"]) }]);
    let twice = series(["w1", "w2", "w3"].map(|id| vec![astray(id)]).into());
    assert_eq!(twice.findings[0].repeat.as_ref().unwrap().releases, 2);
}

#[test]
fn a_label_can_still_be_fixed_in_a_loop() {
    let review = series(["w1", "w2"].map(|id| vec![vm(id, "default/prod", "east-prod").juju(1)]).into());
    assert_eq!(verdicts(&review, Rule::PolicyPlace), ["w2 misplaced none"]);
    assert_eq!(verdicts(&review, Rule::ZoneLabel), ["w2 mislabelled relabel"]);
}

#[test]
fn the_same_machine_can_come_back() {
    let machine = || metal("w1", "east/prod");
    let review = series(vec![vec![machine()], vec![machine().ready()], vec![machine()]]);
    assert_eq!(verdicts(&review, Rule::PolicyPlace), ["w1 misplaced none"]);
}

#[test]
fn an_older_unlike_or_much_later_machine_is_no_loop() {
    let start = || vec![astray("w1")];
    for review in [
        series(vec![vec![astray("w1"), astray("w2")], vec![astray("w2")]]),
        series(vec![start(), vec![astray("w2").with(|machine| machine.cores = 16)]]),
        series(vec![start(), vec![astray("w2").with(|machine| machine.owner = Some("alice".into()))]]),
        series(vec![vec![vm("w1", "east/dev", "east-dev")], vec![astray("w2")]]),
        after(vec![(200, maas(start())), (190, maas(vec![])), (0, maas(vec![astray("w2")]))]),
    ] {
        assert_eq!(verdicts(&review, Rule::PolicyPlace), ["w2 misplaced release"]);
    }
}

/// Ten machines in pool dev.
fn pool_with_ready(ready: usize) -> Estate {
    let machine = |n| metal(&format!("m{n}"), "east/dev");
    maas((0..10).map(|n| if n < ready { machine(n).ready() } else { machine(n) }).collect())
}

#[test]
fn a_pool_that_is_running_dry_is_warned_of() {
    let warnings = |steps: &[(i64, usize)]| {
        after(steps.iter().map(|&(minutes, ready)| (minutes, pool_with_ready(ready))).collect()).warnings
    };
    let soon =
        [Warning::PoolRunningOut { pool: "dev".into(), left: 3, taken: 4, minutes: 10, composes_elsewhere: true }];
    assert_eq!(warnings(&[(6, 7), (3, 5), (0, 3)]), soon);
    let dry = [Warning::PoolEmpty { pool: "dev".into(), composes_elsewhere: true }];
    assert_eq!(warnings(&[(1, 1), (0, 0)]), dry);
    assert_eq!(warnings(&[(1, 10), (0, 8)]), []);
    assert_eq!(warnings(&[(1, 0), (0, 0)]), []);
    assert_eq!(warnings(&[(3, 4), (2, 1), (0, 4)]), []);
    assert_eq!(warnings(&[(30, 4), (20, 1), (0, 1)]), []);
}

#[test]
fn without_vm_hosts_nothing_is_composed() {
    let mut steps = vec![(1, pool_with_ready(1)), (0, pool_with_ready(0))];
    steps.iter_mut().for_each(|(_, estate)| estate.hosts.clear());
    assert_eq!(after(steps).warnings, [Warning::PoolEmpty { pool: "dev".into(), composes_elsewhere: false }]);
}
