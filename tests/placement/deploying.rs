//! What can go wrong after MAAS has allocated a machine for Juju.

use placewatch::estate::{BootImage, Cloud, Estate};
use placewatch::placement::Verdict::*;
use serde_json::json;

use crate::ask::{MAAS, ask, expect};
use crate::estates::{dc, ready, with_detail};
use crate::world::{Edit, texts};

/// MAAS takes `arm` first. It has 24.04 for both machines, and 22.04 only for `amd`.
fn mixed() -> Estate {
    let machine = |id, architecture: &str, cores| {
        with_detail(ready(id, "east/dev"), |detail| detail.architecture = architecture.into())
            .with(|machine| machine.cores = cores)
    };
    let mut estate = dc(&[], vec![machine("arm", "arm64/generic", 2), machine("amd", "amd64/generic", 4)]);
    let Cloud::Maas(maas) = &mut estate.cloud else { panic!() };
    let images = [
        ("ubuntu/noble", "amd64/generic"),
        ("ubuntu/noble", "arm64/generic"),
        ("ubuntu/jammy", "amd64/generic"),
        ("custom/gpu", "arm64/generic"),
    ];
    maas.images = Some(images.map(|(name, own)| BootImage { name: name.into(), architectures: texts(&[own]) }).into());
    estate
}

#[test]
fn deploy_asks_for_amd64_unless_told_otherwise() {
    for (command, machine) in
        [("add-machine", "arm"), ("deploy ubuntu", "amd"), ("deploy x --constraints arch=arm64", "arm")]
    {
        expect(&mixed(), &format!("juju {command}"), Fits, &[json!({"kind": "ready-machine", "machine": machine})]);
    }
    expect(&mixed(), "juju deploy x -n 2", NoFit, &[json!({"kind": "juju-default-architecture"})]);
}

#[test]
fn the_base_needs_an_image_for_the_picks_architecture() {
    let lacking = [json!({"kind": "image-not-synced", "architecture": "arm64", "synced": ["ubuntu@24.04"]})];
    for query in ["juju add-machine --base ubuntu@22.04", "juju bootstrap c --bootstrap-series jammy", "base=jammy"] {
        assert_eq!(expect(&mixed(), query, NoFit, &lacking).picks, []);
    }
    expect(&mixed(), "juju deploy x --base ubuntu@22.04/stable", Fits, &[]);
    assert_eq!(expect(&mixed(), "base=noble", Fits, &[]).more, 1);
    let custom = ask(&mixed(), "juju add-machine --constraints image-id=gpu");
    assert_eq!((custom.picks.len(), custom.more), (1, 0));
    expect(
        &mixed(),
        "juju add-machine -n 2 --constraints image-id=gpu",
        NoFit,
        &[json!({"kind": "only-some", "placed": 1})],
    );
    expect(
        &mixed(),
        "juju add-machine",
        Fits,
        &[json!({"kind": "base-not-named", "synced": ["ubuntu@22.04", "ubuntu@24.04"]})],
    );
}

#[test]
fn the_images_of_a_real_maas_are_read() {
    expect(&MAAS, "base=ubuntu@24.04", Fits, &[]);
    expect(&MAAS, "base=ubuntu@20.04", NoFit, &[json!({"kind": "image-not-synced", "synced": ["ubuntu@24.04"]})]);
}

#[test]
fn a_base_that_cannot_be_checked_makes_a_fit_unknown() {
    expect(&mixed(), "base=centos@9", Unknown, &[json!({"key": "base"})]);
    expect(&dc(&[], vec![ready("a", "east/dev")]), "base=noble", Unknown, &[json!({"key": "base"})]);
}

#[test]
fn a_pick_with_a_power_error_is_warned_of() {
    let estate = dc(&[], vec![with_detail(ready("a", "east/dev"), |detail| detail.power_state = "error".into())]);
    expect(&estate, "juju add-machine", Fits, &[json!({"kind": "power-error", "warning": true, "machines": ["a"]})]);
}
