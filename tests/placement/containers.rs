//! Containers, and units on machines that are already there.

use placewatch::estate::Estate;
use placewatch::intent::Claims;
use placewatch::placement::Verdict::*;
use serde_json::json;

use crate::ask::{ask_knowing, expect};
use crate::estates::{cloud, dc, ready, wired};
use crate::world::{Edit, JUJU_JSON, import, metal, server};

fn hosts() -> Estate {
    let one = wired(metal("one", "east/dev").juju(34), &["oam", "undefined"]);
    let two = wired(metal("ccc333", "west/dev").named("two"), &["oam", "storage"]);
    dc(&[], vec![one, two, wired(ready("new", "east/dev"), &["oam", "storage"])])
}

#[test]
fn a_vm_must_fit_its_host_but_a_containers_size_is_only_a_limit() {
    let limit = |kind, value| json!({"kind": "container-limit-above-host", "has": {"kind": kind, "value": value}});
    expect(&hosts(), "lxd:one cores=5 mem=9G", Fits, &[limit("cores", 4), limit("memory-mib", 8192)]);
    expect(
        &hosts(),
        "lxd:one cores=4 mem=8G",
        Fits,
        &[json!({"kind": "containers", "count": 1, "machine": "one", "location": {"zone": "east", "pools": ["dev"]}})],
    );
    expect(
        &hosts(),
        "kvm:one cores=5",
        NoFit,
        &[json!({"kind": "container-too-big", "class": "VCPU", "has": 4, "needed": 5})],
    );
    expect(
        &hosts(),
        "lxd:one mem=9G virt-type=virtual-machine",
        NoFit,
        &[json!({"kind": "container-too-big", "class": "MEMORY_MB", "has": 8192, "needed": 9216})],
    );
    expect(&hosts(), "lxd:one zones=west", Misplaced, &[]);
    expect(&hosts(), "lxd:onee", Invalid, &[json!({"kind": "no-such-name", "suggestion": "one"})]);
    expect(&cloud(vec![server("vm", "node1")]), "lxd:vm", Fits, &[json!({"kind": "spaces-not-checked"})]);
}

#[test]
fn jujus_errors_about_spaces_are_foreseen() {
    expect(
        &hosts(),
        "lxd:two",
        NoFit,
        &[json!({"kind": "no-obvious-space", "machine": "two", "spaces": ["oam", "storage"]})],
    );
    expect(&hosts(), "lxd:ccc333 spaces=storage", Fits, &[]);
    expect(
        &hosts(),
        "lxd:two spaces=oam,public",
        NoFit,
        &[json!({"kind": "missing-spaces", "machine": "two", "missing": ["public"]})],
    );
    expect(
        &hosts(),
        "lxd:two spaces=storag",
        NoFit,
        &[
            json!({"kind": "no-obvious-space"}),
            json!({"kind": "unknown-space", "space": "storag", "suggestion": "storage"}),
        ],
    );
    expect(
        &hosts(),
        "juju deploy web --to lxd:34 --bind 'oam db=storage'",
        NoFit,
        &[json!({"kind": "missing-spaces", "missing": ["storage"]})],
    );
}

#[test]
fn a_container_on_a_new_machine_is_checked_against_the_pick() {
    expect(&hosts(), "juju add-machine lxd", NoFit, &[json!({"kind": "no-obvious-space", "machine": "new"})]);
    expect(
        &hosts(),
        "juju add-machine lxd --constraints spaces=oam",
        Fits,
        &[json!({"kind": "ready-machine", "machine": "new"})],
    );
}

#[test]
fn a_juju_number_is_read_from_marks_or_from_an_export() {
    let estate = hosts();
    expect(&estate, "lxd:34", Fits, &[json!({"kind": "containers", "machine": "one"})]);
    expect(&estate, "juju deploy web --to 34/lxd/1", Fits, &[json!({"kind": "units", "count": 1, "machine": "one"})]);
    expect(&estate, "lxd:34 model=other", Unknown, &[json!({"kind": "unknown-juju-machine", "number": "34"})]);
    expect(&estate, "lxd:2 spaces=oam", Unknown, &[json!({"kind": "unknown-juju-machine", "number": "2"})]);
    let claims = Claims::of(&[import(JUJU_JSON)], &estate);
    assert_eq!(ask_knowing(&estate, &claims, "lxd:2 spaces=oam").picks[0].name.as_deref(), Some("two"));

    let other =
        metal("b", "east/dev").marked("juju-model-uuid", "uuid-lab").marked("juju-machine-id", "lab-machine-34");
    let twins = dc(&[], vec![metal("a", "east/dev").juju(34), other]);
    expect(&twins, "lxd:34", Invalid, &[json!({"kind": "ambiguous-juju-machine", "machines": ["a", "b"]})]);
    expect(&twins, "juju add-machine -m lab lxd:34", Fits, &[json!({"kind": "containers", "machine": "b"})]);
}
