//! PCI devices, NUMA nodes and bare-metal nodes on Nova.

use placewatch::estate::*;
use placewatch::placement::Verdict::*;
use placewatch::placement::{Failure, Fit, Note};
use serde_json::json;

use crate::ask::{ask, expect};
use crate::estates::{add_flavor, cloud, compute, enable, inventory, settings};
use crate::world::texts;

/// node1 has three cards and a plain disk. node2 has one card and an encrypted disk.
fn with_devices(aliases: &str) -> Estate {
    let mut estate = cloud(vec![]);
    let device = |class, more: &[&str]| Inventory {
        traits: texts(&[&["COMPUTE_MANAGED_PCI_DEVICE"], more].concat()),
        ..inventory(class, 1)
    };
    let card = device("CUSTOM_PCI_10DE_2236", &[]);
    estate.hosts[0].inventories.extend([card.clone(), card.clone(), card.clone(), device("CUSTOM_NVME_DISK", &[])]);
    estate.hosts[1].inventories.extend([card, device("CUSTOM_NVME_DISK", &["CUSTOM_ENCRYPTED"])]);
    let disk = PciAlias { name: "nvme".into(), resource_class: Some("nvme-disk".into()), ..PciAlias::default() };
    settings(&mut estate).pci_aliases = vec![
        PciAlias {
            name: "a10".into(),
            vendor_id: Some("10de".into()),
            product_id: Some("2236".into()),
            ..PciAlias::default()
        },
        PciAlias { name: "safe".into(), traits: Some("encrypted".into()), ..disk.clone() },
        disk,
    ];
    settings(&mut estate).pci_in_placement = true;
    enable(&mut estate, &["PciPassthroughFilter"]);
    add_flavor(&mut estate, "pci", 1, &[("pci_passthrough:alias", aliases)]);
    estate
}

#[test]
fn pci_devices_are_counted_where_placement_tracks_them() {
    for (aliases, hosts) in
        [("a10:3", &["node1"][..]), ("a10:1, safe:1", &["node2"]), ("a10:4", &[]), ("nvme:1,safe:1", &[])]
    {
        assert_eq!(ask(&with_devices(aliases), "flavor=pci").hosts, texts(hosts), "{aliases}");
    }
    let mut estate = with_devices("a10:1");
    expect(&estate, "flavor=pci count=4", Fits, &[json!({"more": 0})]);
    expect(&estate, "flavor=pci count=5", NoFit, &[json!({"kind": "all-or-none", "placed": 4})]);
    settings(&mut estate).multipliers = [("pci_weight_multiplier".into(), 9.0)].into();
    assert_eq!(ask(&estate, "flavor=m1").hosts, ["node3", "node4", "node2", "node1"], "free devices are kept free");
    expect(&with_devices("a10:4"), "flavor=pci", NoFit, &[json!({"closest": {"refusal": {"free": 3, "needed": 4}}})]);
    expect(&with_devices("t4:1"), "flavor=pci", Invalid, &[json!({"kind": "undefined-pci-alias", "alias": "t4"})]);

    settings(&mut estate).pci_in_placement = false;
    expect(&estate, "flavor=pci", Unknown, &[json!({"kind": "pci-devices"})]);
    settings(&mut estate).pci_aliases.clear();
    expect(&estate, "flavor=pci", Unknown, &[json!({"kind": "pci-devices"})]);
}

#[test]
fn where_numa_decides_no_room_is_promised() {
    let mut estate = cloud(vec![]);
    enable(&mut estate, &["NUMATopologyFilter"]);
    compute(&mut estate, 0).hypervisor_type = "VMware vCenter Server".into();
    add_flavor(&mut estate, "huge", 6, &[("hw:mem_page_size", "1GB")]);
    let left = json!({"kind": "pass-other-checks", "hosts": ["node2", "node3"]});
    let answer =
        expect(&estate, "flavor=huge", Unknown, &[left, json!({"kind": "otherwise", "outcome": {"more": null}})]);
    assert_eq!((answer.more, &answer.room_by_zone), (0, &None));
    assert_eq!(Vec::from_iter(answer.rows(&estate).map(|row| row.fit)), [Fit::Unknown, Fit::Unknown, Fit::No, Fit::No]);
    assert!(!answer.notes.iter().any(|note| matches!(note, Note::RoomByZone { .. })));
}

#[test]
fn pinning_may_fall_back_to_hosts_with_no_pcpu() {
    let mut estate = cloud(vec![]);
    add_flavor(&mut estate, "pinned", 6, &[("hw:cpu_policy", "dedicated")]);
    estate.hosts[3].inventories.push(inventory(PCPU, 4));
    expect(&estate, "flavor=pinned", Unknown, &[json!({"kind": "pinning-without-pcpu"})]);
    expect(&estate, "flavor=pinned host=node4", NoFit, &[json!({"class": PCPU, "most": 4, "needed": 6})]);
}

#[test]
fn the_api_refuses_specs_that_contradict_themselves() {
    for (key, value, kind) in [
        ("hw:numa_nodes", "2", "uneven-numa-nodes"),
        ("hw:numa_nodes", "0", "bad-extra-spec"),
        ("hw:cpu_policy", "pinned", "bad-extra-spec"),
        ("hw:cpu_thread_policy", "prefer", "needs-pinning"),
        ("pci_passthrough:alias", "a10", "bad-extra-spec"),
    ] {
        let mut estate = cloud(vec![]);
        add_flavor(&mut estate, "odd", 3, &[(key, value)]);
        expect(&estate, "flavor=odd", Invalid, &[json!({"kind": kind})]);
    }
}

#[test]
fn a_fault_that_the_answer_does_not_explain_is_called_out() {
    let mut estate = cloud(vec![]);
    add_flavor(&mut estate, "numa", 2, &[("hw:numa_nodes", "2")]);
    let first_note = |query, fault: &str| {
        let mut answer = ask(&estate, query);
        answer.compare_with(&Failure::Fault { machine: "a".into(), fault: fault.into() });
        answer.notes.remove(0)
    };
    let (machine, no_host) = (Text::from("a"), "No valid host was found.");
    assert_eq!(first_note("flavor=m1", no_host), Note::FitsDespiteNoValidHost { machine: machine.clone() });
    assert_eq!(first_note("flavor=m1", "Build aborted"), Note::FaultNotExplained { machine: machine.clone() });
    assert_eq!(
        first_note("flavor=numa", no_host),
        Note::SuspectedFilters { machine, filters: texts(&["NUMATopologyFilter"]) }
    );
    assert_eq!(first_note("flavor=big zone=az2", no_host), ask(&estate, "flavor=big zone=az2").notes[0]);
}

#[test]
fn ironic_nodes_have_their_own_names_and_reasons() {
    let mut estate = cloud(vec![]);
    for (at, (capacity, used)) in [(1, 0), (1, 0), (0, 0), (0, 1)].into_iter().enumerate() {
        estate.hosts[at].inventories = vec![Inventory { used, ..inventory("CUSTOM_GOLD", capacity) }];
        let name = estate.hosts[at].name.clone();
        let node = compute(&mut estate, at);
        (node.service, node.node, node.hypervisor_type) = ("conductor".into(), name, "ironic".into());
    }
    let zeros = ["resources:VCPU", "resources:MEMORY_MB", "resources:DISK_GB"].map(|key| (key, "0"));
    add_flavor(&mut estate, "gold", 8, &[&zeros[..], &[("resources:CUSTOM_GOLD", "1")]].concat());
    let reasons = [
        json!({"name": "node3", "refusal": {"kind": "node-reserved"}}),
        json!({"name": "node4", "refusal": {"kind": "node-in-use"}}),
    ];
    assert_eq!(expect(&estate, "flavor=gold count=3", NoFit, &reasons).hosts, ["node1", "node2"]);
}

#[test]
fn a_host_whose_provider_has_another_uuid_takes_nothing() {
    let mut estate = cloud(vec![]);
    compute(&mut estate, 0).other_node_id = Some("new-id".into());
    expect(&estate, "flavor=m1 host=node1", NoFit, &[json!({"kind": "stale-provider", "node": "new-id"})]);
}
