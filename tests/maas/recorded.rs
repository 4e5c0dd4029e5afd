//! Against the replies of a real MAAS 3.7.3.

use placewatch::cloud::{Cause, Erase, ErrorBody, GapCause, Write, WriteError};
use placewatch::estate::{DiskRole, Extent, HostState, MEMORY, Phase, VCPU};
use serde_json::Value;

use crate::release;
use crate::support::*;

fn body(name: &str) -> Value {
    serde_json::from_str(maas_exchange(name)["body"].as_str().unwrap()).unwrap()
}

#[test]
fn machines_come_in_the_order_that_maas_lists_them() {
    let (estate, listed) = (recorded_maas(), body("machines"));
    let listed: Vec<_> = listed.as_array().unwrap().iter().map(|row| row["system_id"].as_str().unwrap()).collect();
    assert_eq!(estate.machines.iter().map(|machine| machine.id.as_str()).collect::<Vec<_>>(), listed);
    assert!(estate.is_complete());
    assert_eq!(estate.zones, ["azone", "default", "east", "west"]);
    assert_eq!(estate.pools, ["default", "dev", "prod"]);
    let architectures = estate.maas().unwrap().architectures.as_ref().unwrap();
    assert!(architectures.contains(&"amd64/generic".into()) && !architectures.iter().any(|name| name.contains("ga-")));
}

#[test]
fn a_vm_is_read_with_its_host_marks_and_times() {
    let estate = recorded_maas();
    let vm = estate.machine("kmqqbq").unwrap();
    assert_eq!((vm.name.as_str(), vm.phase, vm.cores, vm.memory_mib), ("usable-camel", Phase::Running, 7, 14336));
    assert_eq!(estate.host_of(vm).unwrap().name, "lxd-east-1");
    assert_eq!(vm.marks["role"], "control-plane");
    assert_eq!(vm.held_since.unwrap().to_string(), "2027-01-02T04:51:28Z");
    assert_eq!(vm.since.unwrap().to_string(), "2027-01-02T04:51:29Z");
    let detail = vm.maas().unwrap();
    assert!(!detail.commissioned);
    assert_eq!((detail.disks[0].bytes, detail.disks[0].role), (20_000_000_000, DiskRole::Root));
    assert_eq!(detail.interfaces[0].subnets, [1]);
    assert_eq!(detail.interfaces[0].vlan.as_ref().unwrap().space, "oam");
    let broken = estate.machines.iter().find(|machine| machine.status == "Broken").unwrap();
    assert_eq!(broken.fault.as_deref(), Some("DIMM B2 failed"));
}

#[test]
fn a_hosts_capacity_includes_overcommit() {
    let estate = recorded_maas();
    let figures = |name, class| {
        let inventory = estate.host(name).unwrap().inventories_of(class).next().unwrap();
        (inventory.used, inventory.capacity, inventory.limits.unwrap().physical)
    };
    assert_eq!(figures("lxd-east-2", MEMORY), (58368, 65536, 65536));
    assert_eq!(figures("lxd-west-2", VCPU), (32, 32, 16));
    assert_eq!(estate.hosts.len(), 8);
    assert!(estate.hosts.iter().all(|host| host.state == HostState::Up));
    assert_eq!(estate.host("virsh-legacy").unwrap().vm_host().unwrap().machine, None);
}

#[test]
fn a_non_admin_is_told_what_is_hidden() {
    let estate = recorded_maas_as("capi");
    assert_eq!((estate.machines.len(), estate.hosts.len(), estate.extent), (43, 8, Extent::Whole));
    assert!(!estate.account.admin && !estate.is_complete());
    assert_eq!(estate.gaps, [GapCause::NotMaasAdmin { user: "capi".into() }.into()]);
}

#[tokio::test]
async fn writes_send_exactly_what_was_asked() {
    let server = Server::start(|_| maas_reply(maas_exchange("release-erase"))).await;
    let client = maas_client(&maas_source(&server.url));
    let relabel = Write::Relabel { id: "abc123".into(), zone: "east".into(), pool: Some("a b".into()) };
    let erasing = [None, Some(Erase::Quick), Some(Erase::Secure), Some(Erase::Full)];
    for write in erasing.map(|erase| release("abc123", erase)).iter().chain([&relabel]) {
        client.write(write).await.unwrap();
    }
    let sent: Vec<_> = server.asked().iter().map(|it| format!("{} {} {}", it.method, it.path, it.body)).collect();
    let released = "POST /MAAS/api/2.0/machines/abc123/?op=release comment=a+stray+%26+more";
    let expected = [
        released.into(),
        format!("{released}&erase=true&quick_erase=true&secure_erase=false"),
        format!("{released}&erase=true&quick_erase=false&secure_erase=true"),
        format!("{released}&erase=true&quick_erase=false&secure_erase=false"),
        "PUT /MAAS/api/2.0/machines/abc123/ zone=east&pool=a+b".into(),
    ];
    assert_eq!(sent, expected);

    let signatures: Vec<_> = server.asked().iter().map(|it| it.headers["authorization"].clone()).collect();
    assert!(signatures[0].to_str().unwrap().contains(r#"oauth_signature="&TOKENSECRET""#));
    assert!(signatures.windows(2).all(|pair| pair[0] != pair[1]));
}

#[tokio::test]
async fn a_refused_write_says_why_and_never_shows_the_secret() {
    let cases = [
        ("release-locked", Some(Cause::LockedOrForbidden)),
        ("wrong-secret", Some(Cause::MaasKeyRefused)),
        // These are passed on in MAAS's own words.
        ("release-vm-host", None),
        ("release-new", None),
        ("not-found-release", None),
    ];
    for (name, cause) in cases {
        let server = Server::start(move |_| maas_reply(maas_exchange(name))).await;
        let outcome = maas_client(&maas_source(&server.url)).write(&release("abc123", None)).await;
        let Err(WriteError::Refused(error)) = outcome else { panic!("{name}: {outcome:?}") };
        match cause {
            Some(cause) => assert_eq!(*error.cause, cause),
            None => assert_eq!(
                error.body(),
                Some(&ErrorBody::Message(maas_exchange(name)["body"].as_str().unwrap().into()))
            ),
        }
        assert_eq!(server.asked().len(), 1);
    }
}

#[tokio::test]
async fn nothing_is_sent_when_read_only_or_for_an_id_that_is_a_path() {
    let server = Server::start(|_| reply(200, "{}")).await;
    let mut source = maas_source(&server.url);
    for id in ["", "..", "a/../b", "a?op=allocate"] {
        assert!(matches!(maas_client(&source).write(&release(id, None)).await, Err(WriteError::Refused(_))), "{id}");
    }
    source.read_only = true;
    assert!(matches!(maas_client(&source).write(&release("abc123", None)).await, Err(WriteError::Refused(_))));
    assert!(server.asked().is_empty());
}
