//! The sentences that a person must see around a write. No other file of this suite knows any wording.

use crate::clouds::{assert_has, maas, nova};
use crate::program::Program;

#[tokio::test]
async fn a_plan_says_what_is_lost_and_a_refusal_says_why() {
    let (maas, nova) = (maas(0).await, nova().await);
    nova.edit(|cloud| {
        cloud.hosts.get_mut("cmp-2").unwrap().hypervisor_version = 9_000_000;
        cloud.set_status("web-2", "SUSPENDED")
    });
    let program = Program::on(&maas).and(&nova);
    for (line, sentences) in [
        ("release --dry-run --erase secure wolf", &["delete this VM", "secure erase"][..]),
        ("relabel wolf", &["no terminal"]),
        ("release --yes --anyway web", &["no machine in", "'web'"]),
        ("relabel --yes --read-only wolf", &["is read-only"]),
        (
            "migrate --dry-run web-1",
            &["has hypervisor version 8.2.2 (9.0.0 or later", "A cold migration to", "Add --cold"],
        ),
        ("migrate --dry-run --cold web-1 vault", &["This restarts 2 running servers", "It is locked: keys"]),
        ("drain --yes --cold cmp-2", &["would not empty its hosts", "SUSPENDED. Resume it first."]),
        ("drain --dry-run lxd-1", &["MAAS cannot migrate. Losing lxd-1 takes down 3 VMs in use."]),
    ] {
        let ran = program.run(line).await;
        sentences.iter().for_each(|words| assert_has(format!("{}{}", ran.out, ran.err), words));
    }
    assert_eq!((maas.writes(), nova.writes()), Default::default());
}
