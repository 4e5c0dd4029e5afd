//! What other versions and larger installations do, by their source code.

use jiff::civil::DateTime;
use jiff::{Timestamp, ToSpan};
use placewatch::cloud::Observation;
use placewatch::findings::{History, Review, Rule};
use placewatch::intent::Claims;
use placewatch::placement::{self, Context};
use placewatch::request::Request;
use placewatch::sim::{Fault, FaultKind};
use serde_json::{Value, json};

use crate::*;

#[tokio::test]
async fn events_in_an_old_regions_own_time_zone_are_dated_rightly() {
    const FORMAT: &str = "%a, %d %b. %Y %H:%M:%S";
    for minutes in [-8 * 60, 0, 5 * 60 + 45] {
        let sim = small().await;
        sim.edit(|state| {
            state.version = "3.5.8".into();
            state.allocate("idle01", "juju")
        });
        let localise = move |body: &mut Value| {
            for event in body["events"].as_array_mut().unwrap() {
                let time = DateTime::strptime(FORMAT, event["created"].as_str().unwrap()).unwrap() + minutes.minutes();
                event["created"] = json!(time.strftime(FORMAT).to_string());
            }
        };
        sim.inject(Fault::new(FaultKind::rewrite(localise)).on("events"));
        for need in [Need::Everything, Need::Machines(vec!["busy".into()])] {
            let estate = loaded_for(&sim.source("dc1"), need).await.estate().unwrap();
            let held = Timestamp::now().duration_since(estate.find("busy")[0].held_since.unwrap()).as_mins();
            assert!((55..65).contains(&held), "{held} minutes at an offset of {minutes}");
        }
    }
}

#[tokio::test]
async fn a_vm_host_on_a_controller_has_its_networks_and_its_findings() {
    let mut state = MaasState::default();
    state.add_host(VmHost { machine: Some("rack01".into()), ..VmHost::new("infra-1").at("east", "prod") });
    state.add(Machine::vm("astray", "infra-1").at("west", "prod").deployed("juju"));
    state.relabel("astray", "west", "prod");
    let sim = Sim::maas(state).await.unwrap();
    let vlan = json!({"vid": 0, "fabric": "fabric-0", "space": "oam", "dhcp_on": true});
    let controller = json!({"node_type": 4, "interface_set": [{"name": "br0", "type": "bridge", "vlan": vlan}]});
    sim.inject(Fault::new(FaultKind::Status(200, controller.to_string())).on("nodes/rack01/"));

    let request = Request::parse("maas a machines allocate interfaces=eth0:space=oam").unwrap();
    for need in [Need::Everything, Need::Answer(Box::new(request.clone()))] {
        let estate = loaded_for(&sim.source("dc1"), need).await.estate().unwrap();
        let answer =
            placement::answer(&request, &estate, &Context { claims: &Claims::default(), has_finding: &|_| false });
        assert_eq!(answer.hosts, ["infra-1"], "{}", answer.headline);
    }
    let estate = loaded_for(&sim.source("dc1"), Need::Machines(vec!["astray".into()])).await.estate().unwrap();
    let review = Review::of(&estate, &Claims::default(), &History::default(), Timestamp::now());
    assert!(review.findings.iter().any(|finding| finding.rule == Rule::ZoneLabel));
}

#[tokio::test]
async fn a_large_maas_without_vm_hosts_is_not_sent_their_filters() {
    let mut state = MaasState::default();
    state.has_vm_hosts = false;
    for number in 0..600 {
        state.add(Machine::metal(&format!("metal-{number}")).deployed(["juju", "capi"][number % 2]));
    }
    let sim = Sim::maas(state).await.unwrap();
    assert_eq!(loaded(&sim).await.estate().unwrap().machines.len(), 600);
    assert!(sim.requests().iter().flat_map(|request| &request.query).all(|(key, _)| !key.contains("pod")));
}

#[tokio::test]
async fn doctor_warns_an_admin_whom_rbac_may_confine() {
    let sim = small().await;
    sim.inject(Fault::new(FaultKind::rewrite(|user| user["is_local"] = json!(false))).on("whoami"));
    let steps = support::maas_client(&sim.source("dc1")).examine().await;
    assert!(steps.iter().any(|step| step.result == Ok(Observation::ExternalMaasAdmin)));
}
