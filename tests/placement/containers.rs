//! Containers, and units on machines that are already there.

use placewatch::estate::Estate;
use placewatch::intent::Claims;
use placewatch::placement::Verdict::*;

use crate::ask::{ask_knowing, expect};
use crate::estates::{cloud, dc, ready, wired};
use crate::world::{Edit, JUJU_JSON, import, metal, server};

fn hosts() -> Estate {
    let one = wired(metal("one", "east/dev").juju(34), &["oam", "undefined"]);
    let two = wired(metal("ccc333", "west/dev").named("two"), &["oam", "storage"]);
    dc(&[], vec![one, two, wired(ready("new", "east/dev"), &["oam", "storage"])])
}

#[test]
fn a_container_must_fit_its_host() {
    expect(&hosts(), "lxd:one cores=4 mem=8G", Fits, &["Juju would put 1 container on one, in east / dev"]);
    expect(&hosts(), "lxd:one cores=5", NoFit, &["one has 4 cores, needs 5"]);
    expect(&hosts(), "lxd:one mem=9G", NoFit, &["one has 8G RAM, needs 9G"]);
    expect(&hosts(), "lxd:one zones=west", Misplaced, &[]);
    expect(&hosts(), "lxd:onee", Invalid, &["did you mean one?"]);
    expect(&cloud(vec![server("vm", "node1")]), "lxd:vm", Fits, &["spaces were not checked"]);
}

#[test]
fn jujus_errors_about_spaces_are_foreseen() {
    expect(&hosts(), "lxd:two", NoFit, &["no obvious space for container: two is in oam, storage"]);
    expect(&hosts(), "lxd:ccc333 spaces=storage", Fits, &[]);
    expect(&hosts(), "lxd:two spaces=oam,public", NoFit, &["two has no available device in space(s) public"]);
    expect(&hosts(), "lxd:two spaces=storag", NoFit, &["no obvious space", "drops the unknown space storag; did you"]);
    expect(&hosts(), "juju deploy web --to lxd:34 --bind 'oam db=storage'", NoFit, &["in space(s) storage"]);
}

#[test]
fn a_container_on_a_new_machine_is_checked_against_the_pick() {
    expect(&hosts(), "juju add-machine lxd", NoFit, &["no obvious space for container: new is in"]);
    expect(&hosts(), "juju add-machine lxd --constraints spaces=oam", Fits, &["MAAS would allocate new"]);
}

#[test]
fn a_juju_number_is_read_from_marks_or_from_an_export() {
    let estate = hosts();
    expect(&estate, "lxd:34", Fits, &["on one"]);
    expect(&estate, "juju deploy web --to 34/lxd/1", Fits, &["1 unit on one"]);
    expect(&estate, "lxd:34 model=other", Unknown, &["Juju machine 34 is not known"]);
    expect(&estate, "lxd:2 spaces=oam", Unknown, &["--intent"]);
    let claims = Claims::of(&[import(JUJU_JSON)], &estate);
    assert_eq!(ask_knowing(&estate, &claims, "lxd:2 spaces=oam").picks[0].name.as_deref(), Some("two"));

    let other =
        metal("b", "east/dev").marked("juju-model-uuid", "uuid-lab").marked("juju-machine-id", "lab-machine-34");
    let twins = dc(&[], vec![metal("a", "east/dev").juju(34), other]);
    expect(&twins, "lxd:34", Invalid, &["several models have a machine 34"]);
    expect(&twins, "juju add-machine -m lab lxd:34", Fits, &["on b"]);
}
