//! The rules for MAAS.

use placewatch::estate::{Extent, Machine, Phase};
use placewatch::findings::{Remedy, Rule, Unchecked};
use serde_json::json;

use crate::world::*;

#[test]
fn a_vm_under_the_wrong_label_wants_a_relabel_even_when_tracked() {
    let estate = maas(vec![vm("aaa111", "default/prod", "east-prod").named("witty-wolf").juju(0)]);
    let review = review(&estate, &[import(JUJU_JSON)]);
    let [found] = review.on("aaa111").collect::<Vec<_>>()[..] else { panic!("{review:#?}") };
    let expected = json!({
        "source": "dc1", "kind": "misplaced", "rule": "zone-label", "id": "aaa111", "name": "witty-wolf",
        "evidence": found.evidence(), "remedy": "relabel",
        "facts": {
            "axis": "zone", "doubt": null, "wanted": {"zones": ["east"], "pools": []},
            "actual": {"zone": "default", "pools": ["prod"], "host": "east-prod"},
        },
    });
    assert_eq!((serde_json::to_value(found).unwrap(), found.word()), (expected, "mislabelled"));
}

#[test]
fn a_request_is_judged_by_the_host_and_a_relabel_does_not_meet_it() {
    let review = review(&maas(vec![vm("aaa111", "east/prod", "west-prod")]), &[import(JUJU_JSON)]);
    let found: Vec<_> = review.on("aaa111").map(|finding| (finding.rule, finding.remedy)).collect();
    assert_eq!(found, [(Rule::WrongPlace, Remedy::Orchestrator), (Rule::ZoneLabel, Remedy::Orchestrator)]);
}

#[test]
fn a_doubtful_host_record_makes_only_advisories() {
    let estate = maas(vec![
        vm("aaa111", "east/dev", "default-default"),
        metal("hv-west-prod", "east/prod"),
        vm("bbb222", "east/prod", "west-prod"),
        metal("hv-east-dev", "default/dev"),
        vm("composed", "default/dev", "east-dev"),
    ]);
    let review = review(&estate, &[import(JUJU_JSON)]);
    let labels = ["composed mislabelled relabel", "aaa111 advisory none", "bbb222 advisory none"];
    assert_eq!(verdicts(&review, Rule::ZoneLabel), labels);
    assert_eq!(verdicts(&review, Rule::PoolLabel), ["aaa111 advisory none"]);
    assert_eq!(verdicts(&review, Rule::WrongPlace), ["aaa111 advisory none", "bbb222 advisory none"]);
    let record = facts(&review, "hv-west-prod", Rule::HostRecord);
    assert_eq!((&record["wanted"]["zones"][0], &record["actual"]["zone"]), (&json!("east"), &json!("west")));
}

#[test]
fn a_vm_waits_for_its_hosts_machine_to_be_read() {
    let mut estate = maas(vec![vm("aaa111", "east/prod", "west-prod"), metal("hv-west-prod", "east/prod")]);
    estate.machines.pop();
    estate.extent = Extent::Part;
    assert_eq!(review(&estate, &[import(JUJU_JSON)]).findings, []);
}

#[test]
fn stuck_failed_and_left_over_machines_are_advisories() {
    let since = |machine: Machine, minutes| machine.with(|machine| machine.since = Some(ago(minutes)));
    let allocated = |id, minutes| since(metal(id, "east/prod").in_state("Allocated", Phase::Allocated, 10), minutes);
    let mut estate = maas(vec![
        allocated("idle", 31),
        allocated("tracked", 31).juju(1),
        allocated("fresh", 29),
        metal("failed", "east/prod").in_state("Failed deployment", Phase::Failed, 11),
        metal("broken", "east/prod").in_state("Broken", Phase::Failed, 8),
        vm("dry-run", "east/prod", "east-prod").ready(),
        since(vm("awaited", "east/prod", "east-prod").ready(), 3),
    ]);
    let found = review(&estate, &[]);
    assert_eq!(verdicts(&found, Rule::Stuck), ["idle advisory release", "tracked advisory orchestrator"]);
    assert_eq!(verdicts(&found, Rule::Failed), ["broken advisory none", "failed advisory release"]);
    assert_eq!(verdicts(&found, Rule::LeftOverVm), ["dry-run advisory none"]);
    estate.clock_skew_seconds = -300;
    assert_eq!(verdicts(&review(&estate, &[]), Rule::Stuck), [""; 0]);
}

#[test]
fn peers_that_fail_together_are_advisories() {
    let unit = |machine: Machine, app: &str| machine.juju(0).marked("juju-units-deployed", &format!("{app}/0"));
    let mut estate = maas(vec![
        unit(vm("db1", "east/prod", "east-prod"), "db"),
        unit(vm("db2", "east/prod", "east-prod"), "db"),
        unit(metal("mq1", "west/prod"), "mq"),
        unit(metal("mq2", "west/prod"), "mq"),
        unit(metal("web1", "east/prod"), "web"),
        unit(metal("web2", "west/prod"), "web"),
        unit(metal("web3", "west/dev"), "web"),
    ]);
    let found = review(&estate, &[]);
    assert_eq!(verdicts(&found, Rule::OneHost), ["db1 advisory none", "db2 advisory none"]);
    assert_eq!(verdicts(&found, Rule::OneZone), ["mq1 advisory none", "mq2 advisory none"]);
    assert_eq!(verdicts(&found, Rule::OddPool), ["web3 advisory none"]);
    assert_eq!(
        facts(&found, "mq1", Rule::OneZone),
        json!({"group": "shop/mq", "members": 2, "across": "zones", "place": "west"})
    );
    estate.extent = Extent::Part;
    assert_eq!(review(&estate, &[]).findings, []);
}

#[test]
fn a_zone_that_changed_since_juju_took_the_machine_is_drift() {
    let estate = maas(vec![metal("ccc333", "east/prod")]);
    let drifted = review(&estate, &[import(JUJU_JSON)]);
    assert_eq!(facts(&drifted, "ccc333", Rule::ZoneDrift)["wanted"]["zones"], json!(["west"]));
    let relabelled = import(&JUJU_JSON.replace("zone=west", "zone=default"));
    assert_eq!(review(&estate, &[relabelled]).on("ccc333").count(), 0);
    assert_eq!(skipped(&review(&estate, &[]), Rule::WrongPlace), Some(Unchecked::NoRequests));
}
