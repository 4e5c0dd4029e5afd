//! `hosts`, and the findings about hosts.

use placewatch::sim::maas::VmHost;
use placewatch::sim::openstack::Host;
use serde_json::json;

use crate::clouds::Clouds;
use crate::shell::{Shell, column, items};

/// `cmp-2` is disabled and has a server. `cmp-3` is down and empty.
fn with_hosts_out() -> Clouds {
    let clouds = Clouds::without_findings();
    clouds.nova.edit(|state| {
        state.add_host(Host { down: true, ..Host::new("cmp-3") }, "az2", &[]);
        state.disable("cmp-2", Some("new disks")).unwrap();
    });
    clouds
}

#[test]
fn every_host_is_listed_with_the_worst_first_and_a_snapshot_agrees() {
    let clouds = with_hosts_out();
    let shell = clouds.shell();
    let report = shell.run("hosts --json").exits(0).json();
    let hosts = &report["hosts"];
    assert_eq!(column(hosts, "name"), ["lxd-1", "lxd-2", "cmp-3", "cmp-2", "cmp-1"]);
    assert_eq!(column(hosts, "state"), ["up", "up", "down", "disabled", "up"]);
    assert_eq!(column(hosts, "zone"), ["east", "west", "az2", "az2", "az1"]);
    assert_eq!((&hosts[1]["source"], &hosts[1]["pools"]), (&json!("maas"), &json!(["dev"])));
    assert_eq!(hosts[1]["resources"]["MEMORY_MB"], json!({"used": 0, "capacity": 8192, "physical": 8192}));
    assert_eq!((&hosts[3]["health"]["disabled_reason"], &hosts[3]["vms"]), (&json!("new disks"), &json!(1)));
    assert_eq!(hosts[0]["hypervisor"], json!({"type": "lxd", "version": "5.21.3"}));
    assert_eq!(hosts[4]["hypervisor"], json!({"type": "QEMU", "version": "8.2.2"}));

    shell.write("estate.json", shell.run("snapshot").exits(0).out);
    assert_eq!(shell.run("--snapshot estate.json hosts --json").exits(0).json(), report);
    assert_eq!((clouds.maas.writes(), clouds.nova.writes()), (vec![], vec![]));
}

#[test]
fn a_named_host_is_shown_in_full() {
    let clouds = with_hosts_out();
    let report = clouds.shell().run("hosts --json cmp-2 cmp-2").exits(0).json();
    let [host] = items(&report["hosts"]) else { panic!("{report}") };
    assert_eq!(column(&host["machines"], "name"), ["api-2"]);
    assert_eq!(column(&host["findings"], "rule"), ["host-disabled"]);
    assert!(column(&host["aggregates"], "name").contains(&"general"));
    clouds.shell().run("hosts cmp-2 cmp-9").fails("cmp-9");
}

#[test]
fn a_vm_host_and_its_machine_are_one_host() {
    let clouds = Clouds::start();
    let machine = clouds.maas.edit(|state| state.add_host_on_metal(VmHost::new("lxd-3").at("east", "prod")));
    let report = clouds.shell().run(&format!("hosts --json lxd-3 {machine}")).exits(0).json();
    assert_eq!(column(&report["hosts"], "name"), ["lxd-3"]);
    assert_eq!(report["hosts"][0]["machine"]["id"], machine);
}

#[test]
fn hidden_hosts_do_not_read_as_none() {
    let clouds = with_hosts_out();
    assert_eq!(clouds.member().run("hosts --json").exits(2).json(), json!({"complete": false, "hosts": []}));
    assert!(column(&clouds.member().run("check --json").json()["not_run"], "rule").contains(&"host-down"));
}

#[test]
fn a_host_that_is_out_of_service_is_an_advisory_even_when_empty() {
    let clouds = with_hosts_out();
    let report = clouds.shell().run("check --json").exits(0).json();
    assert_eq!(column(&report["findings"], "rule")[..2], ["host-down", "host-disabled"]);
    assert_eq!(column(&report["findings"], "name")[..2], ["cmp-3", "cmp-2"]);
    assert_eq!(report["findings"][0]["facts"]["vms"], 0);
}

#[test]
fn a_host_that_is_down_still_shows_that_it_is_disabled() {
    let clouds = with_hosts_out();
    clouds.nova.edit(|state| {
        state.hosts.get_mut("cmp-3").unwrap().is_fenced = true;
        state.disable("cmp-3", Some("retired"))
    });
    let host = clouds.shell().run("hosts --json cmp-3").json()["hosts"][0].take();
    let health =
        json!({"down": "forced-down", "is_disabled": true, "disabled_reason": "retired", "is_reserved": false});
    assert_eq!((&host["state"], &host["health"]), (&json!("down"), &health));
}

#[test]
fn a_hosts_child_providers_add_up_to_its_resources() {
    let host = Shell::new().run("--demo hosts --json gpu-a1").exits(0).json()["hosts"][0].take();
    let capacity = |it: &serde_json::Value| it["resources"]["VGPU"]["capacity"].as_u64().unwrap();
    assert_eq!(items(&host["providers"]).iter().map(capacity).sum::<u64>(), capacity(&host));
}
