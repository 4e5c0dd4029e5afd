//! What the client makes of a real cloud's replies.

use itertools::Itertools;
use placewatch::cloud::GapCause;
use placewatch::estate::{Access, Estate, HostState, Phase, Policy};
use serde_json::{Value, json};

use crate::support::{NovaRecording, recorded_nova, rows};

fn planted(how: &str) -> Value {
    let cases = rows("openstack/filters/cases.json").remove(0);
    cases.as_array().unwrap().iter().find(|case| case.to_string().contains(how)).unwrap().clone()
}

#[test]
fn every_server_is_on_its_host_with_its_pin() {
    let (estate, recording) = (recorded_nova("filters"), NovaRecording::of("filters"));
    let servers = recording.body("nova/servers")["servers"].as_array().unwrap();
    assert!(estate.is_complete(), "{:?}", estate.gaps);
    assert_eq!(estate.machines.len(), servers.len());
    for sent in servers {
        let machine = estate.machine(sent["id"].as_str().unwrap()).unwrap();
        let (server, host) = (machine.server().unwrap(), estate.host_of(machine));
        assert_eq!(json!(host.map(|host| &host.name)), sent["OS-EXT-SRV-ATTR:host"]);
        assert!(host.is_none_or(|host| json!(host.zone) == sent["OS-EXT-AZ:availability_zone"]));
        assert_eq!(json!(server.pinned_zone), sent["pinned_availability_zone"]);
        assert_eq!(json!(server.shape.specs), sent["flavor"]["extra_specs"]);
        assert_eq!(json!(machine.locked), sent["locked"]);
    }
    let failed = estate.find("train-2")[0];
    assert_eq!((failed.phase, failed.fault.as_deref()), (Phase::Failed, Some("No valid host was found.")));
    assert_eq!(estate.find("shelved-1")[0].phase, Phase::Stopped);
}

fn assert_capacity_is_placements(estate: &Estate, recording: &NovaRecording) {
    let providers = recording.body("placement/resource-providers")["resource_providers"].as_array().unwrap();
    assert_eq!(estate.hosts.len(), 16);
    for host in &estate.hosts {
        let tree = providers.iter().filter(|provider| provider["root_provider_uuid"] == host.id.as_str());
        let expected = tree.flat_map(|provider| {
            let part = |aspect| {
                &recording.body(&format!("placement/providers/{}/{aspect}", provider["name"].as_str().unwrap()))[aspect]
            };
            part("inventories").as_object().unwrap().iter().map(move |(class, of)| {
                let figure = |name: &str| of[name].as_f64().unwrap();
                let capacity = (figure("total") - figure("reserved")) * figure("allocation_ratio");
                (class.as_str(), capacity as u64, part("usages")[class].as_u64().unwrap(), figure("max_unit") as u64)
            })
        });
        let read =
            host.inventories.iter().map(|of| (of.class.as_str(), of.capacity, of.used, of.limits.unwrap().max_unit));
        assert_eq!(read.sorted().collect_vec(), expected.sorted().collect_vec(), "{}", host.name);
    }
}

#[test]
fn capacity_equals_each_providers_own_figures() {
    for corpus in ["filters", "prefilters"] {
        assert_capacity_is_placements(&recorded_nova(corpus), &NovaRecording::of(corpus));
    }
}

#[test]
fn providers_that_the_summary_omits_are_read_one_by_one() {
    let mut recording = NovaRecording::of("filters");
    recording.substitute("placement/candidates-disk1", "placement/candidates-none");
    assert_eq!(recording.read_as("admin", None).hosts, recorded_nova("filters").hosts);
}

#[test]
fn zones_pools_and_states_come_from_aggregates_and_services() {
    let estate = recorded_nova("filters");
    assert_eq!(estate.zones, ["nova", "rack-a", "rack-b", "rack-c"]);
    assert_eq!(estate.pools, ["empty", "fast-ssd", "general", "gpu", "tenant-research"]);
    assert_eq!(estate.host("cmp-x01").unwrap().zone, "nova");
    assert_eq!(estate.host("cmp-a05").unwrap().pools, ["fast-ssd", "gpu"]);
    assert_eq!(estate.host("cmp-c03").unwrap().state, HostState::Disabled(Some("DIMM replacement".into())));
    assert_eq!(estate.hosts.iter().filter(|host| host.state == HostState::Down).count(), 1);
    assert_eq!(estate.hosts[0].compute().unwrap().counts.unwrap().free_ram_mib, 85504);
}

#[test]
fn the_leak_the_moves_and_the_private_flavor_are_found() {
    let estate = recorded_nova("filters");
    let nova = estate.nova().unwrap();
    let [leak] = nova.leaks.as_slice() else { panic!("{:?}", nova.leaks) };
    assert!(planted(&leak.consumer).to_string().contains("leak"));
    assert_eq!((leak.host.as_str(), leak.resources["VCPU"]), ("cmp-a01", 4));
    assert_eq!(nova.moves.len(), 5);
    assert!(nova.moves.iter().all(|(id, moved)| estate.machine(id).unwrap().host.as_ref() == Some(&moved.to)));
    let private = nova.flavors.iter().find(|flavor| flavor.shape.name == "private.small").unwrap();
    let Access::Projects(ids) = &private.access else { panic!("{:?}", private.access) };
    assert_eq!(nova.project_name(&ids[0]), "ci");
    assert!(nova.groups.iter().any(|group| group.policy == Policy::AntiAffinity { per_host: 2 }));
}

#[test]
fn an_older_nova_gives_the_same_estate_without_pins() {
    let mut recording = NovaRecording::of("filters");
    recording.edit("nova/version-v2.1", |body| body["version"]["version"] = "2.60".into());
    recording.substitute("nova/flavors-newest", "nova/flavors");
    for name in ["nova/servers", "nova/server-groups", "nova/flavors"] {
        recording.substitute(name, &format!("{name}-2.60"));
    }
    let (old, new) = (recording.read_as("admin", None), recorded_nova("filters"));
    assert!(old.is_complete(), "{:?}", old.gaps);
    assert_eq!(old.nova().unwrap().microversion, 60);
    assert!(old.machines.iter().all(|machine| machine.server().unwrap().pinned_zone.is_none()));
    let outline = |estate: &Estate| {
        let nova = estate.nova().unwrap();
        let groups = nova.groups.iter().map(|group| (group.policy.name(), group.members.clone())).collect_vec();
        let hosts = estate.machines.iter().map(|machine| (machine.host.clone(), machine.cores)).collect_vec();
        (groups, hosts, nova.flavors.iter().map(|flavor| flavor.shape.swap_mib).collect_vec())
    };
    assert_eq!(outline(&old), outline(&new));
}

#[test]
fn a_member_gets_its_own_servers_and_is_told_what_is_hidden() {
    let estate = NovaRecording::of("filters").read_as("member", None);
    assert!(!estate.account.admin && !estate.nova().unwrap().sees_hosts && estate.hosts.is_empty());
    assert!(!estate.machines.is_empty() && !estate.nova().unwrap().groups.is_empty());
    assert!(estate.machines.iter().all(|machine| estate.owner_of(machine).unwrap() == "web"));
    assert_eq!(estate.zones, ["nova", "rack-a", "rack-b", "rack-c"]);
    assert_eq!(
        estate.gaps,
        [GapCause::OnlyOwnProject { project: "web".into() }, GapCause::ComputeHostsHidden].map(Into::into)
    );
}
