//! The sentences that a person must see around a write. No other file of this suite knows any wording.

use placewatch::sim::openstack::Host;
use placewatch::sim::{Fault, FaultKind, Gate};
use rustix::process::{Pid, Signal, kill_process};
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::clouds::{assert_has, maas, nova};
use crate::operator::Operator;
use crate::program::{Program, Ran};
use crate::rig::Rig;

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

#[tokio::test]
async fn a_move_says_what_cannot_be_undone() {
    let nova = nova().await;
    nova.edit(|cloud| {
        cloud.add_host(Host { hypervisor_version: 9_000_000, ..Host::new("cmp-9") }, "az1", &["fast"]);
    });
    let ran = Program::on(&maas(0).await).and(&nova).run("migrate --dry-run --to cmp-9 web-1").await;
    assert_has(&ran.out, "to pool fast");
    assert_has(&ran.out, "web-1 will be on a newer hypervisor, and can move back only with a restart.");
}

#[tokio::test]
async fn an_interrupted_drain_names_each_server_once_and_says_how_to_go_on() {
    let (maas, nova, gate) = (maas(0).await, nova().await, Gate::default());
    nova.edit(|cloud| ["etcd-1", "etcd-2"].map(|name| cloud.set_status(name, "SHUTOFF")));
    nova.inject(Fault::new(FaultKind::HoldReply(gate.clone())).on("POST /action"));
    let program = Program::on(&maas).and(&nova);
    let mut child = program.start("drain --yes cmp-1.cloud.example");
    gate.reached().await;
    kill_process(Pid::from_raw(child.id().unwrap() as i32).unwrap(), Signal::INT).unwrap();
    let mut warnings = BufReader::new(child.stderr.as_mut().unwrap()).lines();
    while !warnings.next_line().await.unwrap().unwrap().contains("No more moves start") {}
    gate.open();
    let ran = Ran::of(child).await;
    assert_has(&ran.out, "Run the same command again to go on.");
    assert!(ran.out.contains("nothing was sent") && !ran.out.contains('✖'), "{}", ran.out);
}

#[tokio::test]
async fn a_drain_that_leaves_a_server_ends_with_that() {
    let nova = nova().await;
    nova.edit(|cloud| cloud.set_status("web-2", "SUSPENDED"));
    let mut operator = Operator::at(Rig::on([nova.source("cloud")]).await).await;
    operator.types("8/cmp-2\rD").await;
    operator.types("cmp-2\r").await;
    let screen = operator.screen();
    assert_has(&screen, "Drain: 1 cannot move, 6 done");
    assert!(screen.find("These stay").unwrap() < screen.find("web-1").unwrap(), "{screen}");
}
