//! What a write changes besides its target, and the reads that tell so beforehand.

use std::collections::HashMap;

use placewatch::cloud::WriteError;
use placewatch::sim::{Fault, FaultKind, Pace, SECRET};

use crate::*;

fn relabel(id: &str, zone: &str, pool: Option<&str>) -> Write {
    Write::Relabel { id: id.into(), zone: zone.into(), pool: pool.map(Into::into) }
}

#[tokio::test]
async fn only_a_pool_edit_gives_a_host_a_new_certificate() {
    let sim = small().await;
    sim.edit(|state| state.host_mut("lxd-1").unwrap().certificate = None);
    let client = loaded(&sim).await;
    let has_certificate = async |id: &str| client.host_has_certificate(&id.into()).await.unwrap();
    assert_eq!((has_certificate("1").await, has_certificate("2").await), (false, true));

    client.write(&relabel("wolf01", "east", None)).await.unwrap();
    assert_eq!(client.read_machine(&"wolf01".into()).await.unwrap().unwrap().zone.as_deref(), Some("east"));
    assert!(!has_certificate("1").await);
    client.write(&relabel("wolf01", "east", Some("dev"))).await.unwrap();
    assert!(has_certificate("1").await);
}

#[tokio::test]
async fn set_zone_ignores_the_lock_and_refuses_a_bad_id_or_zone_or_a_non_admin() {
    let sim = small().await;
    sim.edit(|state| state.lock("wolf01", true));
    for (user, id, zone) in [("admin", "absent", "east"), ("admin", "wolf01", "north"), ("capi", "wolf01", "east")] {
        let outcome = support::maas_client(&sim.source_as("dc1", user)).write(&relabel(id, zone, None)).await;
        assert!(matches!(&outcome, Err(WriteError::Refused(error)) if error.status() == Some(400)), "{outcome:?}");
    }
    let zone_and_events = || sim.edit(|state| (state.machine("wolf01").unwrap().zone.clone(), state.events().count()));
    let (zone, events) = zone_and_events();
    assert_eq!(zone, "default");
    loaded(&sim).await.write(&relabel("wolf01", "east", None)).await.unwrap();
    assert_eq!(zone_and_events(), ("east".into(), events));
}

#[tokio::test]
async fn no_error_quotes_a_hosts_power_settings() {
    let leak = r#"{"certificate": "c", "key": "hunter2", "password": "hunter2"}"#;
    for (status, body) in [(500, leak), (200, r#""hunter2""#), (200, &leak[..45]), (200, "hunter2")] {
        let sim = small().await;
        sim.inject(Fault::new(FaultKind::Status(status, body.into())));
        let error = support::maas_client(&sim.source("dc1")).host_has_certificate(&"1".into()).await.unwrap_err();
        let shown = format!("{error} {error:?}");
        assert!(!shown.contains("hunter2") && !shown.contains(SECRET), "{shown}");
    }
}

#[tokio::test]
async fn child_devices_take_one_request_and_go_with_the_release() {
    let sim = small().await;
    for (parent, name) in [("busy", "lxd-b"), ("busy", "lxd-a"), ("witty-wolf", "other")] {
        sim.edit(|state| state.add_device(parent, name)).unwrap();
    }
    let (client, ids) = (support::maas_client(&sim.source("dc1")), ["busy01".into(), "idle01".into()]);
    let expected = HashMap::from([("busy01".into(), vec!["lxd-a".into(), "lxd-b".into()])]);
    assert_eq!((client.child_devices(&ids).await.unwrap(), sim.requests().len()), (expected, 1));
    sim.edit(|state| state.release("busy"));
    assert_eq!(client.child_devices(&ids).await.unwrap(), HashMap::new());
}

#[tokio::test]
async fn a_dynamic_vm_is_deleted_when_its_erasing_ends() {
    let sim = small().await;
    sim.edit(|state| state.clock.pace = Pace::Manual);
    let (client, id) = (loaded(&sim).await, "wolf01".into());
    client.write(&release("wolf01", Some(Erase::Quick))).await.unwrap();
    assert_eq!(client.read_machine(&id).await.unwrap().unwrap().status, "Disk erasing");
    sim.edit(SimulatedCloud::finish_releases);
    assert_eq!(client.read_machine(&id).await.unwrap(), None);
}
