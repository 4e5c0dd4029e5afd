//! Reading again before a deletion, and sending it once.

use placewatch::cloud::{Refresh, Write, WriteError};
use placewatch::estate::Phase;
use placewatch::sim::{Fault, FaultKind, Pace, SimulatedCloud};

use crate::*;

fn release(id: &Text) -> Write {
    Write::Release { id: id.clone(), comment: Text::default(), erase: None }
}

#[tokio::test]
async fn a_deletion_is_followed_until_the_server_is_gone() {
    let mut state = small_cloud();
    state.clock.pace = Pace::Manual;
    let sim = serve(state).await;
    let (client, id) = (loaded(&sim).await, id_of(&sim, "job"));
    client.write(&release(&id)).await.unwrap();
    assert_eq!(client.read_machine(&id).await.unwrap().unwrap().phase, Phase::Releasing);
    sim.edit(|state| state.finish_release(&id));
    assert_eq!(client.read_machine(&id).await.unwrap(), None);
    assert_eq!(names(&client.estate().unwrap()), ["app", "db-1", "db-2"]);
    assert_eq!(sim.writes().len(), 1);
}

#[tokio::test]
async fn a_deletion_is_never_sent_twice_and_its_outcome_is_told_truly() {
    for (fault_kind, is_unknown) in [
        (FaultKind::LoseReply, true),
        (FaultKind::ActThenFail(504), true),
        (FaultKind::status(500), true),
        (FaultKind::ProxyPage(200), true),
        (FaultKind::status(403), false),
        (FaultKind::status(404), false),
        (FaultKind::status(409), false),
    ] {
        let sim = serve(small_cloud()).await;
        sim.inject(Fault::new(fault_kind).on("DELETE"));
        let error = admin(&sim).write(&release(&id_of(&sim, "job"))).await.unwrap_err();
        assert_eq!((matches!(error, WriteError::Unknown(_)), sim.writes().len()), (is_unknown, 1), "{error}");
    }
}

#[tokio::test]
async fn a_deletion_that_was_refused_for_its_token_is_sent_with_a_new_one() {
    let sim = serve(small_cloud()).await;
    let (client, id) = (loaded(&sim).await, id_of(&sim, "job"));
    sim.edit(|state| state.expire_tokens());
    client.write(&release(&id)).await.unwrap();
    assert_eq!((sim.writes().len(), sim.edit(|state| state.logins)), (2, 2));
}

#[tokio::test]
async fn nothing_is_sent_when_read_only_or_when_the_login_fails() {
    let sim = serve(small_cloud()).await;
    let write = release(&id_of(&sim, "job"));
    let read_only = cloud::connect(&Source { read_only: true, ..sim.source("cloud") }).unwrap();
    assert!(matches!(read_only.write(&write).await, Err(WriteError::Refused(_))));
    sim.inject(Fault::new(FaultKind::status(500)).on("auth/tokens"));
    assert!(matches!(admin(&sim).write(&write).await, Err(WriteError::Refused(_))));
    assert!(sim.writes().is_empty());
}

#[tokio::test]
async fn an_id_cannot_name_another_path() {
    let sim = serve(small_cloud()).await;
    let (client, group) = (admin(&sim), sim.edit(|state| state.groups[0].id.clone()));
    for id in ["", ".", "..", &format!("../os-server-groups/{group}"), "x?y#z"] {
        client.write(&release(&id.into())).await.unwrap_err();
    }
    let is_one_server =
        |path: &str| path.split_once("/servers/").is_some_and(|(_, id)| !id.is_empty() && !id.contains('/'));
    assert!(
        sim.writes().iter().all(|write| is_one_server(&write.path) && write.query.is_empty()),
        "{:?}",
        sim.writes()
    );
}

#[tokio::test]
async fn a_read_for_guards_sees_silent_changes_to_the_server_its_peers_and_the_hosts() {
    let sim = serve(small_cloud()).await;
    let client = loaded(&sim).await;
    sim.edit(|state| {
        state.server_mut("db-1").unwrap().locked = true;
        state.migrate("db-2", "node1");
        state.move_host("node1", "az2");
        state.add_host(Host::new("node4"), "az2", &[]);
    });
    let estate = client.read_for_guards(&[id_of(&sim, "db-1")], Refresh::WithAllHosts).await.unwrap().estate;
    assert!(estate.find("db-1")[0].locked);
    let place = estate.place_of(estate.find("db-2")[0]);
    assert_eq!((place.zone.unwrap().as_str(), place.pools), ("az2", &["general".into()][..]));
    assert_eq!((estate.hosts.len(), estate.nova().unwrap().moves.len()), (4, 1));
}

#[tokio::test]
async fn a_read_for_guards_of_no_servers_gives_fresh_usage_or_fails() {
    let sim = serve(small_cloud()).await;
    let client = admin(&sim);
    let used = async || {
        client
            .read_for_guards(&[], Refresh::WithAllHosts)
            .await
            .map(|reading| reading.estate.host("node1").unwrap().inventories[0].used)
    };
    assert!(used().await.unwrap() > 0);
    sim.edit(|state| state.delete("db-1"));
    assert_eq!(used().await, Ok(0));
    sim.inject(Fault::new(FaultKind::status(503)).on("/placement"));
    assert_eq!(used().await.unwrap_err().status(), Some(503));
}
