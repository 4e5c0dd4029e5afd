//! The only placement tests that know the sentences. They check those that are put together from several values.

use placewatch::estate::Estate;
use placewatch::placement::planner::{Amount, PlanOutcome};
use placewatch::request::Request;
use placewatch::text::Theme;
use placewatch::text::page::Page;

use crate::ask::ask;
use crate::estates::{cloud, dc, ready};

fn maas() -> Estate {
    dc(&[("east-prod", 8), ("east-dev", 2)], vec![ready("a", "east/dev"), ready("b", "west/dev")])
}

#[test]
fn headlines() {
    let (maas, nova) = (maas(), cloud(vec![]));
    for (estate, query, headline) in [
        (&maas, "zone=west", "MAAS would allocate b, in zone west, pool dev; no more would fit"),
        (&maas, "pool=dev count=2", "2 machines fit: 1 in east, 1 in west; no more would fit"),
        (
            &maas,
            "zone=east cores=4 count=2",
            "1 of 2 would be misplaced; for example, MAAS would compose a VM on east-prod, in pool prod, labelled zone default",
        ),
        (
            &maas,
            "cores=9",
            "no Ready machine is left after checking cores=9 (b has 4 cores), and no VM host can compose one; closest match: east-prod has 8 cores free of 16 (9 needed)",
        ),
        (&maas, "zone=esat", "no zone named 'esat'; did you mean east?"),
        (&nova, "zone=mars", "no zone named 'mars'; choose from az1, az2"),
        (
            &nova,
            "cores=9",
            "Nova would boot big on node1, in zone az1; 1 more would fit (chosen flavor: big, 10 cores, 10G RAM)",
        ),
        (&nova, "cores=99 mem=1G", "no flavor has at least 99 cores, 1G RAM"),
    ] {
        assert_eq!(ask(estate, query).headline.to_string(), headline);
    }
}

#[test]
fn a_page_has_the_picks_the_alternatives_the_funnel_and_each_hosts_reason() {
    let (estate, theme) = (maas(), Theme::default());
    let (answer, mut page) = (ask(&estate, "zone=east pool=dev cores=4 count=2"), Page::printed(&theme, 200));
    page.answer(&answer, answer.rows(&estate), 10);
    let text = Vec::from_iter(page.lines.iter().map(ToString::to_string)).join("\n");
    for line in [
        "1 new VM on east-prod: zone default, pool prod (misplaced)",
        "▲ MAAS ignores pool=dev when it composes a VM.",
        "with count=1, MAAS would allocate a",
        "2 VM hosts → 2 with zone=east → 1 with room",
        "has room for 2, but is in the wrong pool",
    ] {
        assert!(text.contains(line), "no '{line}' in\n{text}");
    }
}

#[test]
fn a_suggested_name_is_quoted_so_that_it_can_be_typed_back() {
    let mut estate = maas();
    estate.zones.push("Hall B".into());
    assert_eq!(ask(&estate, "zone=HallB").headline.to_string(), "no zone named 'HallB'; did you mean 'Hall B'?");
}

#[test]
fn a_plan_counts_machines_and_containers_apart() {
    let (amount, wanted) =
        (|machines, containers| Amount { machines, containers }, Amount { machines: 3, containers: 19 });
    for (outcome, headline) in [
        (PlanOutcome::AllFit { wanted, removed: 0 }, "all 3 machines and all 19 containers fit"),
        (PlanOutcome::SomeFail { failed: amount(1, 6), wanted }, "1 of 3 machines and 6 of 19 containers would fail"),
        (PlanOutcome::SomeFail { failed: amount(0, 1), wanted }, "1 of 19 containers would fail"),
    ] {
        assert_eq!(outcome.to_string(), headline);
    }
}

#[test]
fn errors_in_a_query() {
    for (query, message) in [
        ("coers=4", "unknown key 'coers'; did you mean cores?"),
        ("mem=lots", "mem must be a size, such as 512M or 16G"),
        (
            "juju deploy x --constraints pool=dev",
            "Juju would refuse this: unknown constraint \"pool\": Juju cannot ask for a pool",
        ),
    ] {
        assert_eq!(Request::parse(query).unwrap_err().to_string(), message);
    }
}
