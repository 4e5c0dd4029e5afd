//! Hosts and machines that the account cannot see leave a gap, and never seem deleted.

use placewatch::cloud::{Check, GapCause, Observation, Refresh};
use placewatch::sim::maas::OtherVm;
use placewatch::sim::{Fault, FaultKind};
use serde_json::json;

use crate::*;

const BOTH: [Missing; 2] = [Missing::Machines, Missing::Hosts];

#[tokio::test]
async fn a_vm_host_that_may_be_unknown_is_a_gap_after_every_kind_of_read() {
    let undecodable = |field| Fault::new(FaultKind::field("lxd-2", field, None)).on("pods/");
    let faults = [Fault::new(FaultKind::status(403)).on("pods/"), undecodable("total"), undecodable("id")];
    for fault in faults.map(Some).into_iter().chain([None]) {
        let sim = small().await;
        match fault {
            Some(fault) => sim.inject(fault),
            None => sim.edit(|state| state.hide_pool("dev")),
        }
        for need in [Need::Everything, Need::Machines(vec!["busy".into()])] {
            let client = loaded_for(&sim.source("dc1"), need).await;
            for refresh in [Refresh::Nothing, Refresh::WithOwnHosts, Refresh::WithAllHosts] {
                let estate = client.read_for_guards(&["busy01".into()], refresh).await.unwrap().estate;
                assert!(estate.gap(Missing::Hosts).is_some(), "{refresh:?}: {:?}", estate.gaps);
            }
        }
    }
}

#[tokio::test]
async fn a_list_of_hosts_that_starts_to_fail_is_a_gap_until_it_answers() {
    for fault_kind in [FaultKind::status(500), FaultKind::ProxyPage(404), FaultKind::ProxyPage(410), FaultKind::Reset] {
        let sim = small().await;
        let client = loaded(&sim).await;
        sim.inject(Fault::new(fault_kind).on("pods/"));
        client.sweep(Duration::from_secs(60)).await.unwrap_err();
        assert_eq!(missing(&*client), [Missing::Hosts]);
        sim.heal();
        pass(&*client, 5).await;
        assert_eq!(missing(&*client), []);
    }
}

#[tokio::test]
async fn a_hidden_pool_is_found_by_its_host_its_vm_or_its_address() {
    let in_vault: [fn(&mut MaasState) -> String; 3] = [
        |state| {
            state.add_host(VmHost::new("lxd-3").at("east", "vault"));
            state.add(Machine::vm("secret", "lxd-3"))
        },
        |state| state.add(Machine::vm("secret", "lxd-1").at("east", "vault")),
        |state| state.add(Machine::metal("secret").at("east", "vault").deployed("juju")),
    ];
    for add in in_vault {
        let sim = small().await;
        let id = sim.edit(add).into();
        sim.edit(|state| state.hide_pool("vault"));
        let client = loaded(&sim).await;
        assert_eq!(missing(&*client), BOTH);
        pass(&*client, 600).await;
        assert_eq!(missing(&*client), BOTH);
        sim.forget();
        client.poll().await.unwrap();
        assert_eq!(sim.requests().len(), 2);
        assert_eq!(client.read_machine(&id).await.unwrap_err().status(), Some(403));

        sim.edit(|state| state.hidden_pools.clear());
        pass(&*client, 600).await;
        assert_eq!((missing(&*client), client.estate().unwrap().find("secret").len()), (vec![], 1));
    }
}

#[tokio::test]
async fn a_machine_that_moves_into_a_hidden_pool_is_not_gone() {
    let sim = small().await;
    sim.edit(|state| state.hide_pool("vault"));
    let (client, ids) = (loaded(&sim).await, ["idle01".into()]);
    sim.edit(|state| state.relabel("idle", "east", "vault"));
    client.sweep(Duration::from_secs(120)).await.unwrap();
    assert_eq!(missing(&*client), BOTH);
    for refresh in [Refresh::Nothing, Refresh::WithOwnHosts, Refresh::WithAllHosts] {
        assert_eq!(client.read_for_guards(&ids, refresh).await.unwrap_err().status(), Some(403));
    }
}

#[tokio::test]
async fn per_pool_permissions_hide_machines_from_a_local_user() {
    let sim = small().await;
    sim.edit(|state| {
        state.add(Machine::metal("secret").at("east", "vault").deployed("juju"));
        (state.version, state.hidden_pools) = ("3.8.0".into(), vec!["vault".into()]);
    });
    assert_eq!(missing(&*loaded(&sim).await), [Missing::Machines]);
}

#[tokio::test]
async fn foreign_vms_and_changes_between_two_requests_raise_no_alarm() {
    let sim = small().await;
    sim.edit(|state| {
        state.has_local_users = false;
        state.hosts[0].other_vms.push(OtherVm { id: 900, name: "foreign".into(), cores: 1, memory_mib: 1024 });
    });
    // Before each list of VMs, a host and two VMs appear without an event, and the previous ones are deleted.
    let editor = sim.clone();
    let replace = move || {
        editor.edit(|state| {
            let number = state.machines.last().unwrap().number;
            state.remove("brief");
            state.machines.retain(|machine| machine.name != "guest");
            state.add_host(VmHost::new(&format!("new-{number}")));
            state.silently(|state| state.add(Machine::vm("guest", &format!("new-{number}")).deployed("juju")));
            state.silently(|state| state.add(Machine::vm("brief", "lxd-1").deployed("juju")));
        });
    };
    sim.inject(Fault::new(FaultKind::before(replace)).on("virtual-machines/"));
    let client = loaded(&sim).await;
    for _ in 0..3 {
        assert_eq!(missing(&*client), []);
        client.sweep(Duration::from_secs(300)).await.unwrap();
    }
}

#[tokio::test]
async fn a_host_without_a_usable_record_is_not_a_hidden_pool() {
    let sim = small().await;
    sim.inject(Fault::new(FaultKind::field("lxd-2", "used", Some(json!("all")))).on("pods/"));
    assert_eq!(missing(&*loaded(&sim).await), [Missing::Hosts]);
}

#[tokio::test]
async fn the_doctor_says_whether_a_pool_is_hidden() {
    let sim = small().await;
    sim.edit(|state| state.add(Machine::metal("secret").at("east", "vault").deployed("juju")));
    for (pool, expected) in
        [("unused", Observation::NoHiddenPools), ("vault", Observation::Gap(GapCause::MachinesInHiddenPools))]
    {
        sim.edit(|state| state.hide_pool(pool));
        let steps = support::maas_client(&sim.source("dc1")).examine().await;
        assert_eq!(steps.into_iter().find(|step| step.check == Check::Pools).unwrap().result, Ok(expected));
    }
}

#[tokio::test]
async fn a_search_for_hidden_pools_that_fails_is_a_gap_until_it_succeeds() {
    let sim = small().await;
    sim.edit(|state| state.has_local_users = false);
    sim.inject(Fault::new(FaultKind::status(500)).on("op=ip_addresses"));
    let client = loaded(&sim).await;
    assert_eq!(missing(&*client), [Missing::Machines]);
    sim.heal();
    client.sweep(Duration::from_secs(300)).await.unwrap();
    assert_eq!(missing(&*client), []);
}
