//! Each fault does to a plain HTTP client what it says.

use std::time::Duration;

use placewatch::sim::maas::{Machine, Status};
use placewatch::sim::{Fault, FaultKind, Gate, MaasState, Pace, Sim};
use reqwest::{Method, RequestBuilder};
use serde_json::json;

use crate::{ask, http};

async fn sim_with(fault: Fault) -> Sim<MaasState> {
    let mut state = MaasState::default();
    state.clock.pace = Pace::Instant;
    state.add(Machine::metal("node-1").with_id("abc123").deployed("juju"));
    let sim = Sim::maas(state).await.unwrap();
    sim.inject(fault);
    sim
}

fn release(sim: &Sim<MaasState>) -> RequestBuilder {
    ask(sim, Method::POST, "machines/abc123/?op=release").form(&[("comment", "a b")])
}

fn is_released(sim: &Sim<MaasState>) -> bool {
    sim.edit(|state| state.machine("abc123").unwrap().status == Status::READY)
}

#[tokio::test]
async fn the_server_acts_under_some_faults_and_not_under_others() {
    for (fault_kind, status, acts) in [
        (FaultKind::status(409), Some(409), false),
        (FaultKind::Throttle(7), Some(429), false),
        (FaultKind::ProxyPage(200), Some(200), false),
        (FaultKind::Redirect("/elsewhere".into()), Some(302), false),
        (FaultKind::Reset, None, false),
        (FaultKind::LoseReply, None, true),
        (FaultKind::ActThenFail(504), Some(504), true),
        (FaultKind::Delay(Duration::from_millis(1)), Some(200), true),
    ] {
        let sim = sim_with(Fault::new(fault_kind)).await;
        let reply = release(&sim).send().await.ok();
        assert_eq!((reply.map(|reply| reply.status().as_u16()), is_released(&sim)), (status, acts));
        assert_eq!(sim.writes().iter().map(|write| write.param("comment")).collect::<Vec<_>>(), [Some("a b")]);
    }
}

#[tokio::test]
async fn a_fault_strikes_only_the_chosen_requests() {
    let sim = sim_with(Fault::new(FaultKind::status(500)).on("GET zones").after(1).times(2)).await;
    let mut statuses = Vec::new();
    for path in ["zones/", "tags/", "zones/", "tags/", "zones/", "zones/"] {
        statuses.push(ask(&sim, Method::GET, path).send().await.unwrap().status().as_u16());
    }
    assert_eq!(statuses, [200, 200, 500, 200, 500, 200]);
}

#[tokio::test]
async fn a_gate_holds_a_request_before_or_after_the_server_acts() {
    for (hold, acts_first) in [(FaultKind::HoldRequest as fn(Gate) -> FaultKind, false), (FaultKind::HoldReply, true)] {
        let gate = Gate::default();
        let sim = sim_with(Fault::new(hold(gate.clone()))).await;
        let reply = tokio::spawn(release(&sim).send());
        gate.reached().await;
        assert_eq!((is_released(&sim), reply.is_finished()), (acts_first, false));
        gate.open();
        assert_eq!((reply.await.unwrap().unwrap().status().as_u16(), is_released(&sim)), (200, true));
    }
}

#[tokio::test]
async fn a_silent_server_times_out_and_heals() {
    let sim = sim_with(Fault::new(FaultKind::Hang)).await;
    assert!(release(&sim).timeout(Duration::from_millis(50)).send().await.unwrap_err().is_timeout());
    sim.heal();
    assert_eq!(ask(&sim, Method::GET, "zones/").send().await.unwrap().status(), 200);
}

#[tokio::test]
async fn a_body_can_be_cut_off_slow_or_endless() {
    let list =
        async |fault_kind| ask(&sim_with(Fault::new(fault_kind)).await, Method::GET, "machines/").send().await.unwrap();
    assert!(list(FaultKind::CutOff).await.bytes().await.is_err());
    let slow: serde_json::Value = list(FaultKind::SlowBody(Duration::from_millis(1))).await.json().await.unwrap();
    assert_eq!(slow[0]["hostname"], "node-1");
    let (mut endless, mut bytes) = (list(FaultKind::EndlessBody).await, 0);
    while bytes < 1 << 20 {
        bytes += endless.chunk().await.unwrap().unwrap().len();
    }
}

#[tokio::test]
async fn a_field_can_be_null_missing_unknown_or_retyped() {
    for (key, value) in
        [("zone", Some(json!(null))), ("zone", None), ("novel", Some(json!(1))), ("memory", Some(json!("a lot")))]
    {
        let sim = sim_with(Fault::new(FaultKind::field("node-1", key, value.clone()))).await;
        assert_eq!(crate::json(ask(&sim, Method::GET, "machines/")).await[0].get(key), value.as_ref());
    }
}

#[tokio::test]
async fn a_long_url_is_refused_and_the_load_is_tallied() {
    let sim = Sim::maas(MaasState::generated(10, 1)).await.unwrap();
    let long = format!("machines/?{}", "not_id=abc123&".repeat(600));
    assert_eq!(ask(&sim, Method::GET, &long).send().await.unwrap().status(), 414);
    crate::json(ask(&sim, Method::GET, "machines/")).await;
    let tally = crate::json(http().get(sim.url("/sim/tally"))).await;
    assert_eq!(tally["requests"], 2);
    // A real MAAS took 0.56 s over ten machines.
    assert!((0.45..0.65).contains(&tally["server_seconds"].as_f64().unwrap()), "{tally}");
}
